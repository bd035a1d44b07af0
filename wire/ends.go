package wire

import (
	"context"
	"errors"
	"sync"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

// ReadEnds asks a broker how far its logs reach, in two requests at most. It returns at once, so that a broker that
// stalls does not keep the others from being asked. The channel gets one answer.
func (c *Client) ReadEnds(ctx context.Context, query cluster.EndsQuery) <-chan cluster.Ends {
	answer := make(chan cluster.Ends, 1)
	go func() {
		var ends cluster.Ends
		var marksTook time.Duration
		var marks sync.WaitGroup
		marks.Go(func() { ends.HighWatermarks, marksTook = c.readEnds(ctx, query.Broker, asConsumer, query.Led) })
		ends.LogEnds, ends.Took = c.readEnds(ctx, query.Broker, asDebugger, query.Held)
		marks.Wait()
		ends.Took = max(ends.Took, marksTook)
		ends.Greeted = c.config.greetings.take(c.roster.Load().addressOf(query.Broker))
		answer <- ends
	}()
	return answer
}

func (c *Client) readEnds(
	ctx context.Context, broker, as int32, partitions []cluster.TopicPartition,
) (offsets []int64, took time.Duration) {
	if len(partitions) == 0 {
		return nil, 0
	}
	queries := lists.Map(partitions, func(tp cluster.TopicPartition) cluster.OffsetQuery {
		return cluster.OffsetQuery{TopicPartition: tp, Millis: cluster.EndOffset}
	})
	began := time.Now()
	answers, err := c.askOffsets(ctx, broker, as, queries)
	if timeout, silent := errors.AsType[timeoutError](err); silent {
		took = timeout.after
	} else if err == nil {
		took = time.Since(began)
	}
	return lists.Map(answers, func(a cluster.OffsetAnswer) int64 {
		if a.Failed {
			return cluster.Unknown
		}
		return a.Offset
	}), took
}

// greetings holds, for each address, the longest wait for the first bytes of a connection. An observation outwaits a
// broker that is frozen, so whatever is measured next begins as it thaws. This wait is the only trace of the freeze.
type greetings struct {
	mutex   sync.Mutex
	longest map[string]time.Duration
}

func (g *greetings) note(address string, wait time.Duration) {
	if g == nil {
		return
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.longest[address] = max(g.longest[address], wait)
}

func (g *greetings) take(address string) time.Duration {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	wait := g.longest[address]
	delete(g.longest, address)
	return wait
}
