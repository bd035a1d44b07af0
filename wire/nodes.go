package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/cluster"
)

// Tether holds a connection to a node for as long as ctx lasts. Kafka tells no start time, so its breaking is the
// only sign of a quick restart. With login it logs in and keeps asking, so that nothing closes it for being idle.
// Without, it sends nothing, which suits a listener that this login is not for.
func (c *Client) Tether(ctx context.Context, at string, login bool) (broken func() bool, err error) {
	hold := c.holdSilently
	if login {
		hold = c.holdByAsking
	}
	untilBroken, err := hold(ctx, at)
	if err != nil {
		return nil, err
	}
	var broke atomic.Bool
	go func() {
		untilBroken()
		broke.Store(ctx.Err() == nil)
	}()
	return broke.Load, nil
}

func (c *Client) holdSilently(ctx context.Context, at string) (untilBroken func(), err error) {
	conn, err := (&net.Dialer{Timeout: c.patience()}).DialContext(ctx, "tcp", at)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return func() { _, _ = io.Copy(io.Discard, conn) }, nil
}

func (c *Client) holdByAsking(ctx context.Context, at string) (untilBroken func(), err error) {
	var held atomic.Bool
	dialOnce := kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		if held.Load() {
			return nil, net.ErrClosed
		}
		return c.config.dial(ctx, network, address)
	})
	config := c.config
	config.Trace = nil
	kafka, err := kgo.NewClient(append(config.options(), dialOnce, kgo.SeedBrokers(at))...)
	if err != nil {
		return nil, err
	}
	ask := func() error {
		_, err := send[*kmsg.MetadataResponse](ctx, c, kafka.SeedBrokers()[0], rosterRequest())
		return err
	}
	if err := ask(); err != nil {
		kafka.Close()
		return nil, err
	}
	held.Store(true)
	return func() {
		defer kafka.Close()
		for asking := true; asking; {
			asking = sleep(ctx, 250*time.Millisecond) && ask() == nil
		}
	}, nil
}

// Cordon returns the cordoned.log.dirs that is set on a broker itself, and whether that broker knows the key.
func (c *Client) Cordon(ctx context.Context, id int32) (own string, supported bool, err error) {
	config, err := c.brokerConfig(ctx, id, cluster.CordonKey)
	if err != nil {
		return "", false, fmt.Errorf("cannot read the cordon of broker %d: %w", id, err)
	}
	if config.Source == kmsg.ConfigSourceDynamicBrokerConfig {
		own = text(config.Value)
	}
	return own, config.Name != "", nil
}

// Unregister takes a broker off the list of a KRaft cluster. Kafka does so even if it runs and holds replicas.
func (c *Client) Unregister(ctx context.Context, id int32) error {
	request := kmsg.NewPtrUnregisterBrokerRequest()
	request.BrokerID = id
	response, err := askAny[*kmsg.UnregisterBrokerResponse](ctx, c, request)
	if err == nil {
		err = failure(response.ErrorCode, response.ErrorMessage, aclAlter)
	}
	// In a migration, a broker that is still in ZooKeeper mode does not know the request.
	if err != nil && !errors.Is(err, kerr.BrokerIDNotRegistered) && !errors.Is(err, errTooOld) {
		return fmt.Errorf("cannot unregister broker %d: %w", id, err)
	}
	return nil
}
