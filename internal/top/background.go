package top

import (
	"context"
	"time"
)

// renewEvery is how often the consumer groups are listed, and Prometheus is asked.
const renewEvery = 30 * time.Second

// background keeps the latest result of a reading that may take longer than a frame can wait.
type background[T any] struct {
	// latest is nil until a reading has ended, and pending unless one is under way.
	latest  *T
	pending chan *T
	began   time.Time
}

// renew starts a reading if one is due.
func (b *background[T]) renew(now time.Time, read func() *T) {
	if b.pending != nil || now.Sub(b.began) < renewEvery {
		return
	}
	b.began = now
	b.start(read)
}

func (b *background[T]) start(read func() *T) {
	pending := make(chan *T, 1)
	b.pending = pending
	go func() { pending <- read() }()
}

// await reports whether the reading under way, if any, has ended before the context does.
func (b *background[T]) await(ctx context.Context) bool {
	if b.pending != nil {
		select {
		case b.latest = <-b.pending:
			b.pending = nil
		case <-ctx.Done():
		}
	}
	return b.pending == nil
}

// result returns the latest result, without waiting.
func (b *background[T]) result() *T {
	if len(b.pending) > 0 {
		b.latest, b.pending = <-b.pending, nil
	}
	return b.latest
}
