package latency

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// InFlight is how many requests a producer sends before it waits. A broker serves them one after the other.
const InFlight = 5

// queueReach is how far before a reading's start the first of those requests is looked for.
const queueReach = 4 * time.Second

// Times sums up some waits. Polls are some time apart, so each is the least that it can have been.
type Times struct {
	// Median is by time, so that a stall counts for as long as it lasted, and not as one sample.
	Median, Worst time.Duration
	// Queued is the worst for a producer whose requests wait behind its own earlier ones. Through a stall that does
	// not let up, it is several times Worst.
	Queued time.Duration
	// Pending is the share of the time in which some write was waiting, and Stalled that in which it went on
	// waiting until the next poll, or for as long.
	Pending, Stalled float64
	// Delayed is the share of the time in which the leader's own answers were held up, as on a full link.
	Delayed float64
}

// Worse returns the worse of each figure.
func (t Times) Worse(other Times) Times {
	return Times{
		max(t.Median, other.Median), max(t.Worst, other.Worst), max(t.Queued, other.Queued),
		max(t.Pending, other.Pending), max(t.Stalled, other.Stalled), max(t.Delayed, other.Delayed),
	}
}

// point is an offset that was read at some moment between two times.
type point struct {
	asked, answered time.Time
	offset          int64
}

// series is in order of time.
type series []point

func (s series) since(t time.Time) series {
	return s[sort.Search(len(s), func(i int) bool { return !s[i].answered.Before(t) }):]
}

// uncommitted returns the log ends from the first that the high watermark had not reached by some time.
func (s series) uncommitted(watermarks series, t time.Time) series {
	recent := len(s) - len(s.since(t))
	if later := watermarks.since(t); len(later) > 0 {
		return s[sort.Search(recent, func(i int) bool { return s[i].offset > later[0].offset }):]
	}
	return s[recent:]
}

func (s series) grows() bool { return len(s) > 0 && s[len(s)-1].offset > s[0].offset }

// wait is how long what a leader had at one poll took to be reached.
type wait struct {
	begun  time.Time
	length time.Duration
	// pending says that it was not reached at the same poll, and outlasted that it was not at a later one.
	pending, outlasted bool
	// live says that something had been written since the poll before, or was waiting.
	live bool
}

func (w wait) end() time.Time { return w.begun.Add(w.length) }

// commitWaits counts the leader's own round trip, as a producer's write does.
func commitWaits(written, watermarks series) []wait {
	return waits(written, watermarks, func(write, lastBehind point) time.Duration {
		return lastBehind.answered.Sub(write.asked)
	})
}

// followWaits leaves out both round trips, so that a broker which is slow to answer makes no other look slow.
func followWaits(written, followed series) []wait {
	return waits(written, followed, func(write, lastBehind point) time.Duration {
		return max(lastBehind.asked.Sub(write.answered), 0)
	})
}

// waits returns one for each log end of the leader that the other series goes on beyond.
func waits(written, reached series, between func(write, lastBehind point) time.Duration) []wait {
	all := make([]wait, 0, len(written))
	next := 0 // the first point that has reached the write
	for i, write := range written {
		if len(reached) == 0 || reached[len(reached)-1].asked.Before(write.asked) {
			break
		}
		for next < len(reached) && reached[next].offset < write.offset {
			next++
		}
		w := wait{begun: write.asked, length: between(write, write), live: i > 0 && write.offset > written[i-1].offset}
		w.pending = next > 0 && !reached[next-1].asked.Before(write.asked) && reached[next-1].offset < write.offset
		if w.pending && reached[next-1].asked.After(write.answered) {
			w.length, w.outlasted, w.live = between(write, reached[next-1]), true, true
		}
		all = append(all, w)
	}
	return all
}

// timesOf sums up the waits that lasted to some time or beyond. It reports false if none of them was a write's.
func timesOf(all []wait, since time.Time) (t Times, known bool) {
	type weighted struct{ length, weight time.Duration }
	var samples []weighted
	var total, pending, stalled time.Duration
	for i, w := range all {
		if length, end := queued(all[i:]); !end.Before(since) {
			t.Queued = max(t.Queued, length)
		}
		if w.end().Before(since) {
			continue
		}
		// A broker that is slow to answer is polled less often, so a sample stands for the time until the next.
		weight := shortestPeriod
		if i+1 < len(all) {
			weight = all[i+1].begun.Sub(w.begun)
		}
		if w.pending {
			pending += weight
		}
		if w.outlasted || (w.pending && w.length > 2*shortestPeriod) {
			stalled += weight
		}
		samples, total = append(samples, weighted{w.length, weight}), total+weight
		t.Worst, known = max(t.Worst, w.length), known || w.live
	}
	t.Pending, t.Stalled = float64(pending)/float64(max(total, 1)), float64(stalled)/float64(max(total, 1))
	slices.SortFunc(samples, func(a, b weighted) int { return cmp.Compare(a.length, b.length) })
	for i, below := 0, time.Duration(0); i < len(samples) && below <= total/2; i++ {
		t.Median, below = samples[i].length, below+samples[i].weight
	}
	return t, known
}

// queued returns how long the first wait takes together with those that follow it with no pause, and when they end.
// A time in which nothing was polled neither counts nor interrupts them.
func queued(all []wait) (length time.Duration, end time.Time) {
	last := all[0]
	length = last.length
	for n := 1; n < InFlight && last.outlasted; n++ {
		all = all[sort.Search(len(all), func(i int) bool { return !all[i].begun.Before(last.end()) }):]
		if len(all) > 1 && all[0].pending && !all[0].outlasted {
			all = all[1:] // a write that just caught a fetch
		}
		if len(all) == 0 || !all[0].outlasted || all[0].begun.Sub(last.end()) > time.Second {
			break
		}
		length, last = length+min(all[0].begun.Sub(last.end()), shortestPeriod)+all[0].length, all[0]
	}
	return length, last.end()
}
