package traffic

import (
	"cmp"
	"slices"
	"time"

	"kafka/internal/cluster"
)

const (
	// A busy hour seldom starts on the hour, so the likeliest are looked at again in ticks.
	tick         = 5 * time.Minute
	ticksPerHour = int(time.Hour / tick)
	mostCloseUps = 3
	// clockSkew is how far ahead of our clock a record may be dated.
	clockSkew = 10 * time.Minute
)

// A window is the time that is looked back on. Its ticks count from the full hour at or before its start.
type window struct {
	from, now, origin time.Time
	hours             int
}

func newWindow(now time.Time, lookback time.Duration) *window {
	w := &window{from: now.Add(-lookback), now: now}
	w.origin = w.from.Truncate(time.Hour)
	w.hours = int(now.Sub(w.origin)/time.Hour) + 1
	return w
}

// timeOf keeps within the window.
func (w *window) timeOf(ticks int) time.Time {
	switch t := w.origin.Add(time.Duration(ticks) * tick); {
	case t.Before(w.from):
		return w.from
	case t.After(w.now):
		return w.now
	default:
		return t
	}
}

// A curve is one partition's offsets over time. It says which lookup it needs next, and is told the answer.
type curve struct {
	*window
	cluster.TopicPartition
	retention cluster.Retention
	// bytes is the size of the leader's log, which holds the offsets from start to end.
	bytes, start, end int64
	// first is the first record in the window.
	first   cluster.OffsetAnswer
	stage   stage
	sampled cluster.WhySampled
	// runs holds the offsets at evenly spaced ticks: first on each hour, then the close-ups. Those before run are full.
	runs []run
	run  int
}

type run struct {
	firstTick, step int
	offsets         []int64 // its capacity is the number wanted
}

func (r *run) nextTick() int { return r.firstTick + r.step*len(r.offsets) }

// The stages, each named after what it looks up. An idle log needs only the first.
type stage int

const (
	firstInWindow stage = iota
	anyInFuture
	logEnd
	logStart
	surveyed
	tracing
	finished
)

// question returns what to look up next, if anything.
func (c *curve) question() (millis int64, wanted bool) {
	switch c.stage {
	case firstInWindow:
		return c.from.UnixMilli(), true
	case anyInFuture:
		return c.now.Add(clockSkew).UnixMilli(), true
	case logEnd:
		return cluster.EndOffset, true
	case logStart:
		if c.retention.Tiered {
			return cluster.LocalStartOffset, true
		}
		return cluster.StartOffset, true
	case tracing:
		return c.timeOf(c.runs[c.run].nextTick()).UnixMilli(), true
	}
	return 0, false
}

func (c *curve) giveUp(why cluster.WhySampled) { c.stage, c.sampled = finished, why }

func (c *curve) hear(answer cluster.OffsetAnswer) {
	switch {
	case answer.Failed:
		c.giveUp(cluster.Unanswered)
	case c.stage == firstInWindow && answer.Offset < 0:
		c.stage = finished
	case c.stage == firstInWindow:
		c.first, c.stage = answer, anyInFuture
	case c.stage == anyInFuture && answer.Offset >= 0:
		c.giveUp(cluster.FutureDated)
	case c.stage == anyInFuture:
		c.stage = logEnd
	case c.stage == logEnd:
		c.end, c.stage = answer.Offset, logStart
	case c.stage == logStart:
		c.hearStart(answer.Offset)
	default:
		c.record(answer)
	}
}

func (c *curve) hearStart(offset int64) {
	switch c.start, c.stage = offset, surveyed; {
	case c.retention.Tiered && (c.bytes == 0 || c.end <= c.start):
		c.giveUp(cluster.AllTiered)
	case c.end <= c.start || c.holdsNoOlder() && c.now.Sub(c.first.Time) < time.Hour:
		c.giveUp(cluster.TooYoung)
	}
}

// holdsNoOlder reports whether the log begins inside the window, or for a tiered one, may.
func (c *curve) holdsNoOlder() bool { return c.first.Offset <= c.start }

// written is the bytes of the whole window.
func (c *curve) written() float64 { return c.bytesOf(c.end - c.first.Offset) }

func (c *curve) bytesOf(records int64) float64 {
	return float64(max(records, 0)) * float64(c.bytes) / float64(max(c.end-c.start, 1))
}

// trace starts on the hours of a log that has been surveyed.
func (c *curve) trace() {
	c.stage, c.runs = tracing, []run{{step: ticksPerHour, offsets: make([]int64, 0, c.hours+1)}}
	c.record(c.first)
}

// record takes the answer for the next tick, which is also that of every later one up to the record's own time.
func (c *curve) record(answer cluster.OffsetAnswer) {
	if answer.Offset < 0 || answer.Offset > c.end {
		answer = cluster.OffsetAnswer{Offset: c.end, Time: c.now}
	}
	r := &c.runs[c.run]
	for r.offsets = append(r.offsets, answer.Offset); len(r.offsets) < cap(r.offsets); {
		switch at := c.timeOf(r.nextTick()); {
		case !at.Before(c.now):
			r.offsets = append(r.offsets, c.end)
		case !at.After(answer.Time):
			r.offsets = append(r.offsets, answer.Offset)
		default:
			return
		}
	}
	if c.run == 0 {
		c.runs = append(c.runs, closeUps(r.offsets)...)
	}
	if c.run++; c.run == len(c.runs) {
		c.stage = finished
	}
}

// closeUps returns runs over the pairs of hours that may share a burst which is busier than any whole hour.
func closeUps(offsets []int64) (runs []run) {
	hours := len(offsets) - 1
	in := func(hour int) int64 {
		if hour < 0 || hour >= hours {
			return 0
		}
		return offsets[hour+1] - offsets[hour]
	}
	// A pair holds such a burst, and another hour like those on either side.
	promise := func(hour int) int64 {
		around := in(hour-1) + in(hour+2)
		if hour > 1 && hour+3 < hours { // the window cuts its first and last hours short
			around /= 2
		}
		return in(hour) + in(hour+1) - around
	}
	var best int64
	for hour := range hours {
		best = max(best, in(hour))
	}
	var pairs []int
	for hour := range hours - 1 {
		if promise(hour) > best+best/20+1 {
			pairs = append(pairs, hour)
		}
	}
	slices.SortStableFunc(pairs, func(a, b int) int { return cmp.Compare(promise(b), promise(a)) })
	for _, hour := range pairs[:min(len(pairs), mostCloseUps)] {
		runs = append(runs, run{firstTick: hour * ticksPerHour, step: 1, offsets: make([]int64, 0, 2*ticksPerHour+1)})
	}
	return runs
}

// writes returns the bytes per second of the busiest hour, and what else the curve tells. live is the sampled rate.
func (c *curve) writes(live int64) (peak int64, w *cluster.Writes) {
	switch {
	case c.sampled == cluster.OverBudget && c.stage == surveyed:
		return max(live, c.mean()), &cluster.Writes{Mean: c.mean(), Sampled: c.sampled}
	case c.sampled == cluster.TooYoung && c.trimmed() && c.end > c.start && c.now.Sub(c.first.Time) > memory:
		// Retention keeps it short, and it still spans more time than the sample.
		mean := perSecond(c.written(), c.now.Sub(c.first.Time))
		return max(live, mean), &cluster.Writes{Mean: mean, Sampled: c.sampled}
	case c.sampled == cluster.TooYoung && c.end > c.start && c.now.Sub(c.first.Time) > tick:
		// The sample may have fallen between two bursts, of a topic that is filling its disks.
		mean := perSecond(c.written(), c.now.Sub(c.first.Time))
		return live, &cluster.Writes{Mean: max(live, mean), Sampled: c.sampled}
	case c.sampled != "":
		return live, &cluster.Writes{Mean: live, Sampled: c.sampled}
	case c.runs == nil && live > 0:
		return live, &cluster.Writes{Mean: live, Sampled: cluster.PastDated}
	case c.runs == nil:
		return 0, &cluster.Writes{}
	}
	for _, r := range c.runs {
		for i, span := 0, ticksPerHour/r.step; i+span < len(r.offsets); i++ {
			peak = max(peak, perSecond(c.bytesOf(r.offsets[i+span]-r.offsets[i]), time.Hour))
		}
	}
	w = &cluster.Writes{Mean: c.mean(), Hourly: make([]int64, c.hours)}
	for hour, offsets := 0, c.runs[0].offsets; hour < c.hours; hour++ {
		span := c.timeOf((hour + 1) * ticksPerHour).Sub(c.timeOf(hour * ticksPerHour))
		w.Hourly[hour] = min(peak, perSecond(c.bytesOf(offsets[hour+1]-offsets[hour]), max(span, time.Hour/2)))
	}
	w.Hourly[c.hours-1] = max(w.Hourly[c.hours-1], live)
	if c.trimmed() {
		w.Hourly = w.Hourly[min(max(int(c.first.Time.Sub(c.origin)/time.Hour), 0), c.hours-1):]
	}
	return max(peak, live), w
}

// trimmed reports whether retention may have taken records that were written inside the window.
func (c *curve) trimmed() bool { return c.first.Offset > 0 && c.first.Offset == c.start }

func (c *curve) mean() int64 {
	span := c.now.Sub(c.from)
	if c.first.Offset == 0 || c.trimmed() {
		age := c.now.Sub(c.first.Time)
		// The oldest of its daily bursts may be up to a day younger than its retention.
		if kept := c.retention.Millis; c.trimmed() && kept > 0 && c.retention.Bytes == cluster.Forever {
			age = max(age, time.Duration(min(kept, (age+24*time.Hour).Milliseconds()))*time.Millisecond)
		}
		span = min(span, age)
	}
	return perSecond(c.written(), max(span, time.Hour))
}

func perSecond(bytes float64, span time.Duration) int64 { return int64(bytes/span.Seconds() + 0.5) }
