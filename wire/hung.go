package wire

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/cluster"
)

// A broker that is slow over a large answer deserves the whole timeout. One that is frozen does not, and it stays on
// the roster for many seconds. A trivial request on a connection of its own tells them apart.

// slowAfter is how long a request goes unanswered before its broker is knocked at.
const slowAfter = 500 * time.Millisecond

// knock is a trivial request that a broker has yet to answer.
type knock struct {
	hung  chan struct{} // closed when patience has run out, and another broker answers
	ended chan struct{}
}

// patience is how long a knock may take.
func (c *Client) patience() time.Duration {
	return max(c.config.Timeout/4, min(c.config.Timeout, 3*time.Second))
}

// unlessHung returns a context that ends, with a timeoutError as its cause, once the broker is known to be hung.
func (c *Client) unlessHung(ctx context.Context, id int32) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	at, silence := c.roster.Load().addressOf(id), timeoutError{c.patience()}
	if p, found := c.knocks.Load(at); found && isClosed(p.(*knock).hung) {
		cancel(silence)
	}
	go func() {
		for wait := slowAfter; at != "" && sleep(ctx, wait); wait = c.patience() {
			p := c.knock(id, at)
			select {
			case <-p.hung:
				cancel(silence)
			case <-p.ended:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// knock joins the broker's knock, or starts one. It lasts until the broker stirs or leaves the roster.
func (c *Client) knock(id int32, at string) *knock {
	p := &knock{hung: make(chan struct{}), ended: make(chan struct{})}
	if running, found := c.knocks.LoadOrStore(at, p); found {
		return running.(*knock)
	}
	ctx, stop := context.WithCancel(c.kafka.Context())
	go func() {
		for errors.As(c.ping(ctx, at), new(timeoutError)) {
			if c.roster.Load().addressOf(id) != at {
				break
			}
		}
		c.knocks.Delete(at)
		close(p.ended)
		stop()
	}()
	go func() {
		for sleep(ctx, c.patience()) {
			if c.anotherAnswers(ctx, id) {
				close(p.hung)
				return
			}
		}
	}()
	return p
}

// anotherAnswers rules out that the silence is of this host, its network or its login.
func (c *Client) anotherAnswers(ctx context.Context, id int32) bool {
	others := slices.DeleteFunc(c.roster.Load().from(c.reader.Load()),
		func(b cluster.Broker) bool { return b.ID == id })
	answered, _ := race(ctx, c.config.Timeout, len(others), func(ctx context.Context, i int) (bool, error) {
		return true, c.ping(ctx, others[i].Address)
	}, nil)
	return answered
}

func (c *Client) ping(ctx context.Context, at string) error {
	_, err := askAddress[*kmsg.MetadataResponse](ctx, c.config, at, rosterRequest())
	return err
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
