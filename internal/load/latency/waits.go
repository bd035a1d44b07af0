package latency

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"kafka/internal/lists"
)

// inFlight is how many requests a producer sends before it waits. A broker serves them one after the other.
const inFlight = 5

// Times sums up some waits. Polls are some time apart, so each is the least that it can have been.
type Times struct {
	// Median is by time, so that a stall counts for as long as it lasted, and not as one sample.
	Median, Worst time.Duration
	// Queued is the worst for a producer whose requests wait behind its own earlier ones. Through a stall that does
	// not let up, it is several times Worst.
	Queued time.Duration
}

func (t Times) worse(other Times) Times {
	return Times{max(t.Median, other.Median), max(t.Worst, other.Worst), max(t.Queued, other.Queued)}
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

func (s series) grows() bool { return len(s) > 0 && s[len(s)-1].offset > s[0].offset }

// wait is how long what a leader had at one poll took to be reached.
type wait struct {
	begun  time.Time
	length time.Duration
	// outlasted says that a later poll found it still waiting.
	outlasted bool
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
		if next > 0 && reached[next-1].asked.After(write.answered) && reached[next-1].offset < write.offset {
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
	for i, w := range all {
		if w.end().Before(since) {
			continue
		}
		// A broker that is slow to answer is polled less often, so a sample stands for the time until the next.
		weight := shortestPeriod
		if i+1 < len(all) {
			weight = all[i+1].begun.Sub(w.begun)
		}
		samples, known = append(samples, weighted{w.length, weight}), known || w.live
		t.Worst, t.Queued = max(t.Worst, w.length), max(t.Queued, queued(all[i:]))
	}
	slices.SortFunc(samples, func(a, b weighted) int { return cmp.Compare(a.length, b.length) })
	half := time.Duration(lists.Sum(samples, func(s weighted) int64 { return int64(s.weight) })) / 2
	for _, s := range samples {
		if t.Median, half = s.length, half-s.weight; half <= 0 {
			break
		}
	}
	return t, known
}

// queued returns how long the first wait takes together with those that follow it with no pause.
func queued(all []wait) time.Duration {
	begun, last := all[0].begun, all[0]
	for range inFlight - 1 {
		all = all[sort.Search(len(all), func(i int) bool { return !all[i].begun.Before(last.end()) }):]
		if !last.outlasted || len(all) == 0 || !all[0].outlasted || all[0].begun.Sub(last.end()) > 2*longestPeriod {
			break
		}
		last = all[0]
	}
	return last.end().Sub(begun)
}
