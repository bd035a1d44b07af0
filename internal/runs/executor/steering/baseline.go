package steering

import (
	"time"

	"kafka/internal/load/latency"
)

const (
	// A pause lasts so long. What is seen in its first part is left over from the copy.
	pauseSpan, pauseLeftover = 2200 * time.Millisecond, 700 * time.Millisecond
	// The time between pauses doubles from the first to the second.
	firstInterval, longestInterval = 6 * time.Second, 15 * time.Minute
	// forgetting is how long it takes until a long wait that has not recurred counts for a third.
	forgetting = 2 * time.Minute
)

// baseline is what writes meet whatever the run does. It is measured before the first copy. That may go out of date,
// so a side that is slowed down pauses to measure it again when it is in doubt. It does not otherwise, since a part
// of each pause comes back with every window of the quota, and the fetches crowd into the rest.
type baseline struct {
	latency.Times
	// raised says that it has proved worse than it was thought to be, so that backing off was of no use.
	raised bool

	measured time.Time
	interval time.Duration
	// During a pause, sum has the longest waits, and the shares times the seconds that were watched.
	pausing bool
	sum     latency.Times
	watched time.Duration
}

func newBaseline(now time.Time, calm latency.Times) baseline {
	return baseline{Times: withQueue(calm), measured: now, interval: firstInterval}
}

// withQueue allows for the queue behind stalls that never let up, which a short measurement sees too little of.
func withQueue(t latency.Times) latency.Times {
	if t.Stalled > 0.5 {
		t.Queued = max(t.Queued, latency.InFlight*t.Worst)
	}
	return t
}

func (b *baseline) pause(now time.Time) {
	b.pausing, b.measured, b.sum, b.watched = true, now, latency.Times{}, 0
	b.interval = min(2*b.interval, longestInterval)
}

// watch takes an observation during a pause. It reports whether the pause has ended with the baseline worse.
func (b *baseline) watch(now time.Time, s sight) (worse bool) {
	if now.Sub(b.measured) > pauseLeftover && s.copied == 0 && s.known {
		b.sum.Worst, b.sum.Queued = max(b.sum.Worst, s.times.Worst), max(b.sum.Queued, s.times.Queued)
		b.sum.Pending += s.times.Pending * s.span.Seconds()
		b.sum.Stalled += s.times.Stalled * s.span.Seconds()
		b.sum.Delayed += s.times.Delayed * s.span.Seconds()
		b.watched += s.span
	}
	if b.pausing = now.Sub(b.measured) < pauseSpan; b.pausing || b.watched < pauseSpan/3 {
		return false
	}
	b.sum.Pending, b.sum.Stalled = b.sum.Pending/b.watched.Seconds(), b.sum.Stalled/b.watched.Seconds()
	b.sum.Delayed /= b.watched.Seconds()
	was := b.Times
	b.Times = withQueue(b.sum)
	worse = b.Pending > was.Pending+0.25 || b.Stalled > was.Stalled+0.2 || b.Queued > was.Queued+s.budget
	if !worse {
		b.interval = min(4*b.interval, longestInterval)
	}
	b.raised = worse || (b.raised && b.Queued > s.budget/2)
	return worse
}

// forget lets the longest wait sink toward what has been seen for a while.
func (b *baseline) forget(seen, over time.Duration) {
	if seen < b.Queued {
		b.Queued -= time.Duration(float64(b.Queued-seen) * min(over.Seconds()/forgetting.Seconds(), 1))
	}
}

// lower takes a moment between two fetches. If that is quieter than the baseline, the baseline was taken in a bad one.
func (b *baseline) lower(t latency.Times) {
	const weight = 0.25
	b.Pending -= weight * max(b.Pending-t.Pending, 0)
	b.Stalled -= weight * max(b.Stalled-t.Stalled, 0)
	b.Delayed -= weight * max(b.Delayed-t.Delayed, 0)
}
