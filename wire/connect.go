// Package wire speaks Kafka's protocol: requests, routing, batching, retries,
// and Kafka's errors in plain words. It serves the kafka command, and nothing
// else imports the protocol's packages.
package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"kafka/internal/connect/security"
)

// Config says how to reach a cluster.
type Config struct {
	Bootstrap []string
	TLS       *security.TLS  // nil for plain text
	SASL      sasl.Mechanism // nil for no login
	Username  string         // who logs in, for messages
	Timeout   time.Duration  // for one request, retries included
	Trace     io.Writer      // gets a line for each request, unless nil

	ClientID string // what brokers know us by in logs and quotas; "kafka-reassign" if empty
	// CanonicalNames has each bootstrap name replaced by the own names of the hosts that it stands for.
	CanonicalNames bool

	greetings *greetings // nil where there is no Client to ask for them
}

// Client is a connection to one cluster.
type Client struct {
	kafka  *kgo.Client
	config Config
	// roster is the latest list of live brokers.
	roster atomic.Pointer[roster]
	// reader is the broker that last answered a read. Staying with one keeps
	// what we see from going back in time.
	reader atomic.Int32
	// knocks holds a *knock for each address whose broker is slow to answer.
	knocks sync.Map
	// hasNoQuorum is set once the brokers have shown that they use ZooKeeper.
	hasNoQuorum atomic.Bool
}

// Dial connects through the first address that answers. A dead one costs little, and a failure names the
// cause at each.
func Dial(ctx context.Context, config Config) (*Client, error) {
	config.greetings = &greetings{longest: map[string]time.Duration{}}
	return throughAnyAddress(ctx, config, dialOne, (*Client).Close)
}

func throughAnyAddress[R any](ctx context.Context, config Config,
	try func(context.Context, Config, string) (R, error), discard func(R),
) (R, error) {
	if config.CanonicalNames {
		config.Bootstrap = canonicalAddresses(ctx, config.Bootstrap, config.Timeout)
	}
	addresses := config.Bootstrap
	result, causes := race(ctx, config.Timeout, len(addresses), func(ctx context.Context, i int) (R, error) {
		return try(ctx, config, addresses[i])
	}, discard)
	switch refused := slices.IndexFunc(causes, isLoginRefused); {
	case len(addresses) == 0:
		return result, errors.New("cannot reach the cluster: it has no address")
	case causes == nil:
		return result, nil
	case ctx.Err() != nil:
		return result, ctx.Err()
	case refused >= 0:
		return result, fmt.Errorf("cannot log in at %s: %w", addresses[refused], causes[refused])
	case len(causes) == 1:
		return result, fmt.Errorf("cannot reach the cluster at %s: %w", addresses[0], causes[0])
	}
	for i, cause := range causes {
		causes[i] = fmt.Errorf("  %s: %w", addresses[i], cause)
	}
	return result, fmt.Errorf("cannot reach the cluster at any of its addresses:\n%w", errors.Join(causes...))
}

func dialOne(ctx context.Context, config Config, address string) (*Client, error) {
	kafka, err := kgo.NewClient(append(config.options(), kgo.SeedBrokers(address))...)
	if err != nil {
		return nil, err
	}
	c := &Client{kafka: kafka, config: config}
	// Asking the seed itself leaves out kgo's retries, which would hide the cause behind a timeout.
	if _, err = kafka.SeedBrokers()[0].Request(ctx, rosterRequest()); err != nil {
		err = c.explainFirstContact(err)
	} else if _, err = c.refreshRoster(ctx); err == nil && len(config.Bootstrap) > 1 {
		err = kafka.UpdateSeedBrokers(config.Bootstrap...)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	for _, broker := range c.roster.Load().brokers {
		if broker.Address == address {
			c.reader.Store(broker.ID)
		}
	}
	return c, nil
}

func (config Config) options() []kgo.Opt {
	options := []kgo.Opt{
		kgo.ClientID(cmp.Or(config.ClientID, "kafka-reassign")),
		kgo.Dialer(config.dial),
		kgo.RequestTimeoutOverhead(min(max(config.Timeout, time.Second), 15*time.Minute)),
		kgo.RetryTimeout(config.Timeout),
		kgo.RetryBackoffFn(func(tries int) time.Duration {
			return min(time.Duration(tries)*50*time.Millisecond, time.Second)
		}),
		kgo.BrokerMaxReadBytes(1 << 30),
		kgo.MaxDecompressBatchBytes(mostBatchBytes),
		kgo.DisableClientMetrics(),
	}
	if config.SASL != nil {
		options = append(options, kgo.SASL(timedLogin{config.SASL, config.Timeout * 3 / 4}))
	}
	if config.Trace != nil {
		options = append(options, kgo.WithHooks(&tracer{out: config.Trace}))
	}
	return options
}

// Close ends every connection.
func (c *Client) Close() { c.kafka.Close() }
