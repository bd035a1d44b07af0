package steering

import (
	"slices"
	"time"
)

// A broker lets a throttled fetch pass while the mean of its last 11 seconds or so is under the rate. So a rate that
// is raised at once releases ten seconds' worth at the link's full speed, and one that is lowered at once stops the
// copy for seconds. Either pattern then repeats. To get an even flow, the rate must be that mean itself.

// A slow start holds that mean down, and each step by which it then rises is a burst. So a grant that is raised while
// the window is young counts from headStart earlier, and only later are the steps limited.
const young, headStart = 1450 * time.Millisecond, 150 * time.Millisecond

// quota follows what one of a broker's rates has counted.
type quota struct {
	spans []span
	// grant is the bytes per second that are meant to pass from the last span on.
	grant float64
	// steady says that a copy was under way then, to use the grant.
	steady bool
	// withheld is the bytes of the grant that the last rate left out.
	withheld float64
	// inherits says that the broker has counted bytes before the first observation, which spans still lack.
	inherits bool
	// falls says that an inherited mean is on its way down to the grant.
	falls bool
}

// span is the time between two observations.
type span struct {
	from, to time.Time
	// meant is what was granted, or what was counted where no copy was there to use more.
	meant, counted, copied float64
}

// add notes a span, in which in-sync replicas also fetched so many bytes that count against the rate.
func (q *quota) add(from, to time.Time, copied, inSync float64, window time.Duration) {
	s := span{from: from, to: to, meant: copied + inSync, counted: copied + inSync, copied: copied}
	if q.steady {
		s.meant = q.grant*to.Sub(from).Seconds() - q.withheld
	}
	if s.meant != 0 || s.counted > 0 {
		q.spans = append(q.spans, s)
	}
	for len(q.spans) > 0 && to.Sub(q.spans[0].to) > max(window+time.Second, speedSpan) {
		q.spans = q.spans[1:]
	}
}

// inherit fills the window before some time, as if so many bytes a second had been counted and copied.
func (q *quota) inherit(before time.Time, window time.Duration, counted, copied float64) {
	counted, copied = counted*window.Seconds(), copied*window.Seconds()
	earlier := span{from: before.Add(-window), to: before, meant: counted, counted: counted, copied: copied}
	q.spans, q.inherits = slices.Insert(q.spans, 0, earlier), false
}

// setGrant also withdraws what a much higher grant left unused, which would otherwise pass first.
func (q *quota) setGrant(grant float64) {
	if grant < 0.7*q.grant {
		q.withdraw(time.Time{})
	}
	if n := len(q.spans); n > 0 && grant > q.grant && q.steady && q.isYoung() {
		q.spans[n-1].meant += headStart.Seconds() * (grant - q.grant)
	}
	q.grant, q.withheld = grant, 0
}

func (q *quota) isYoung() bool {
	return len(q.spans) == 0 || q.spans[len(q.spans)-1].to.Sub(q.spans[0].from) < young
}

// keep notes that a rate stays as it is, as if it had been granted all along.
func (q *quota) keep(rate float64) {
	for i := range q.spans {
		q.spans[i].meant = rate * q.spans[i].to.Sub(q.spans[i].from).Seconds()
	}
	q.grant = rate
}

// forfeit gives up what a stall has left unused, and will until the next look. The copy would otherwise make up for it
// with no pause, while the writes are still queued, and again after each window.
func (q *quota) forfeit(now time.Time) {
	q.withdraw(now.Add(-3 * Look))
	if n := len(q.spans); n > 0 {
		q.spans[n-1].meant -= q.grant * Look.Seconds()
	}
}

// withdraw takes back what was granted and not used since some time.
func (q *quota) withdraw(since time.Time) {
	for i, s := range q.spans {
		if s.to.After(since) {
			q.spans[i].meant = s.counted
		}
	}
}

// rate returns the mean that lets the grant pass until the next look. A leader's window is always full, since
// every fetch counts in it, if only as nothing. A follower's begins with its oldest throttled fetch, so it
// shrinks when a pause reaches its far end. A rate that did not rise then would repeat the whole pause.
// It releases at most step bytes at once, beyond what the current rate does or what has passed already.
func (q *quota) rate(now time.Time, window time.Duration, full bool, current, step float64) float64 {
	end := now.Add(Look)
	start := end.Add(-window)
	first := slices.IndexFunc(q.spans, func(s span) bool { return s.to.After(start) && s.counted > 0 })
	if !full && first < 0 {
		start = now
	} else if !full && q.spans[first].from.After(start) {
		start = q.spans[first].from
	}
	bytes := q.grant*Look.Seconds() + q.sum(start, func(s span) float64 { return s.meant })
	seconds := max(end.Sub(start), time.Second).Seconds()
	if seconds > young.Seconds() {
		passed := min(q.mean(now, end.Sub(start)-time.Second/2), q.mean(now, end.Sub(start)+time.Second/2))
		q.withheld = max(bytes-max(current, passed)*seconds-step, 0)
	}
	return (bytes - q.withheld) / seconds
}

// mean returns the bytes per second that were counted over some time.
func (q *quota) mean(now time.Time, over time.Duration) float64 {
	return q.sum(now.Add(-over), func(s span) float64 { return s.counted }) / over.Seconds()
}

// speedSpan is long enough for a few fetches on a slow link.
const speedSpan = 2 * time.Second

// speed returns the bytes per second that were copied lately.
func (q *quota) speed(now time.Time) float64 {
	if len(q.spans) == 0 {
		return 0
	}
	over := min(speedSpan, max(now.Sub(q.spans[0].from), trial))
	return q.sum(now.Add(-over), func(s span) float64 { return s.copied }) / over.Seconds()
}

// burst is speed over a time in which a flow that has just been raised already shows.
func (q *quota) burst(now time.Time) float64 {
	const over = 800 * time.Millisecond
	return q.sum(now.Add(-over), func(s span) float64 { return s.copied }) / over.Seconds()
}

func (q *quota) sum(since time.Time, bytesOf func(span) float64) (bytes float64) {
	for _, s := range q.spans {
		if s.to.After(since) {
			bytes += bytesOf(s) * min(s.to.Sub(since).Seconds()/s.to.Sub(s.from).Seconds(), 1)
		}
	}
	return bytes
}
