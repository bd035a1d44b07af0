// Package wire speaks Kafka's protocol: requests, routing, batching, retries,
// and Kafka's errors in plain words. It serves the kafka command, and nothing
// else imports the protocol's packages.
package wire

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
)

// Config says how to reach a cluster.
type Config struct {
	Bootstrap []string
	TLS       *tls.Config    // nil for plain text
	SASL      sasl.Mechanism // nil for no login
	Timeout   time.Duration  // for one request, retries included
	Trace     io.Writer      // gets a line for each request, unless nil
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
}

// Dial connects, and checks that the cluster is new enough.
func Dial(ctx context.Context, config Config) (*Client, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(config.Bootstrap...),
		kgo.ClientID("kafka-reassign"),
		kgo.DialTimeout(config.Timeout),
		kgo.RequestTimeoutOverhead(min(max(config.Timeout, time.Second), 15*time.Minute)),
		kgo.RetryTimeout(config.Timeout),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return min(time.Duration(tries)*50*time.Millisecond, time.Second) }),
		kgo.BrokerMaxReadBytes(1 << 30),
		kgo.DisableClientMetrics(),
	}
	if config.TLS != nil {
		options = append(options, kgo.DialTLSConfig(config.TLS))
	}
	if config.SASL != nil {
		options = append(options, kgo.SASL(config.SASL))
	}
	if config.Trace != nil {
		options = append(options, kgo.WithHooks(&tracer{out: config.Trace}))
	}
	kafka, err := kgo.NewClient(options...)
	if err != nil {
		return nil, fmt.Errorf("cannot use the address %s: %w", strings.Join(config.Bootstrap, ","), err)
	}
	c := &Client{kafka: kafka, config: config}
	if _, err := c.refreshRoster(ctx); err != nil {
		c.Close()
		return nil, fmt.Errorf("cannot reach the cluster at %s: %w", strings.Join(config.Bootstrap, ", "), err)
	}
	return c, nil
}

// Close ends every connection.
func (c *Client) Close() { c.kafka.Close() }

// explain puts a failure to reach or log in to a broker in an operator's words.
// Every transport error passes through it.
func (c *Client) explain(err error) error {
	return err
}
