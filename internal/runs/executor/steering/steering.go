// Package steering decides how fast a run copies, from the time that live writes take. It does no I/O.
//
// A follower fetches a copy and its live partitions through the same thread, so a write waits for the copy's fetches.
// Fewer copies at once make each such stall shorter, and a lower flow leaves pauses between them. Each side of each
// broker has a pace of its own for both:
//
//   - Where there are live writes, it starts with one copy of four fetches a second, and may quadruple at every look.
//   - Where each fetch keeps writes waiting, it copies for about two thirds of the time, so that producers can empty
//     their queues in between. If fetches are short, so are the pauses, and it copies for only half of the time.
//   - Where no live partition shares the thread and the link is fast, it needs no pauses and copies at the limit.
//   - Once the rate is at its limit and writes are well, it doubles the copies at once. A fetcher thread with live
//     partitions is counted apart, and threads with none go first.
//   - When writes take too long, it halves the copies at once and lowers the rate.
//   - If that does not help, it stops copying for two seconds, and goes back to its earlier rate if writes are as slow.
package steering

import (
	"cmp"
	"math"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/load/latency"
	"kafka/internal/runs/progress"
)

const (
	// Look is the time between observations while a rate is changing, or a copy is about to end.
	Look = 250 * time.Millisecond
	// startFetches is the first flow, in fetches a second.
	startFetches = 4
	// joinsWithin is how long before its end a copy is taken to be about to join the ISR.
	joinsWithin = 750 * time.Millisecond
	// A flow may rise to this many times the limit, at which it has no effect.
	beyondLimit = 16
	// The floor is one part in so many of the limit, and for a partition that lacks a replica the second.
	floorPart, repairFloorPart = 100, 10
	leastFloor                 = 100_000
)

type knob = progress.Knob

// Helm steers one run. All that it knows can be lost, and is then learnt again.
type Helm struct {
	budget time.Duration
	c      *cluster.Cluster
	// begun is the time of the first observation, and now that of the latest.
	begun, now time.Time
	// calm is what writes met before the first copy.
	calm   latency.Reading
	sides  map[knob]*side
	copies []progress.Copy
	// advances also has the copies that stand still.
	advances map[copyKey]advance
	// inflows is nil until it is asked for, and again when copies are added.
	inflows map[int32]inflow
	// emptied says that the last copy has just ended, which the metadata may show only a moment later.
	emptied bool
	// writes has the live bytes per second that each thread fetches for replicas in sync, and mostWrites those of
	// each leader's busiest thread.
	writes     map[cluster.Fetcher]int64
	mostWrites map[int32]int64
	live       map[int32]bool

	// handOver is how long a copy takes to begin, and tookLast how long the last one seemed to.
	handOver, tookLast time.Duration
	// awaited, unless nil, is one that is being timed since started.
	awaited *progress.Copy
	started time.Time

	recent [2]time.Duration
	worst  time.Duration
}

// side is all that is known of one side of one broker.
type side struct {
	pace
	quota
	intake
	inFlight []progress.Copy
	// inSync is the live bytes per second that count against its rate, other than those of the copies.
	inSync float64
	// rated says that the last step set its rate by the flow, and changed is when that rate last had to change.
	rated   bool
	changed time.Time
	// fixed says that it has copies under a rate which is not the steering's to set.
	fixed bool
	// landing says that the last step let its copies go, since they are at their end.
	landing bool
	// moved is when it last copied something, or had nothing to copy.
	moved time.Time
}

// flowNow is 0 during a pause.
func (s *side) flowNow() float64 {
	if s.baseline.pausing {
		return 0
	}
	return min(s.flow, cmp.Or(s.ceiling, s.flow))
}

// New returns a Helm that lets a run add so much to the time that a write takes.
func New(budget time.Duration) *Helm {
	return &Helm{budget: budget, sides: map[knob]*side{}, handOver: leastHandOver}
}

// Calm takes what writes meet with none of the run's copies.
func (h *Helm) Calm(r latency.Reading) { h.calm = r }

// Steer takes an observation with its traffic, and the waits since the last one. limit gives the most that a side
// may copy in a second, whatever writes meet.
func (h *Helm) Steer(now time.Time, c *cluster.Cluster, r latency.Reading, limit func(knob) int64) {
	last, before := h.now, h.copies
	h.c, h.now, h.copies = c, now, nil
	h.surveyWrites()
	for _, s := range h.sides {
		s.inFlight = nil
	}
	h.add(h.advancing())
	if last.IsZero() {
		h.begun = now
		for _, s := range h.sides {
			s.inherits = slices.ContainsFunc(s.inFlight, isUnderWay)
		}
	}
	h.emptied = len(before) > 0 && len(h.copies) == 0
	h.timeHandOver()
	sights := h.sights(before)
	follows := followTimes(r)
	for k, s := range h.sides {
		seen := sights[k]
		if !last.IsZero() && now.After(last) {
			seen.span = now.Sub(last)
			s.add(last, now, seen.copied, s.inSync*seen.span.Seconds(), h.window(k))
		}
		if seen.copied > 0 || seen.copies == 0 {
			s.moved = now
		}
		seen.fixed, s.fixed = !s.rated, !s.rated && seen.copies > 0
		s.steady, s.inSync, s.rated = false, 0, false
		seen.times, seen.known = timesAt(k, r, follows)
		seen.speed, seen.burst = s.speed(now), s.burst(now)
		seen.limit, seen.budget, seen.fetch = float64(limit(k)), h.budget, h.fetchBytes(k.Broker)
		seen.floor = floorOf(seen.limit, seen.repairs)
		s.steer(now, seen)
	}
	h.surveyIntakes()
	if len(before) > 0 {
		h.note(last, r)
	}
}

func (h *Helm) add(copies []progress.Copy) {
	h.copies, h.inflows = append(h.copies, copies...), nil
	for _, replica := range copies {
		for _, k := range replica.Knobs() {
			h.side(k).inFlight = append(h.side(k).inFlight, replica)
		}
	}
}

func floorOf(limit float64, repairs bool) float64 {
	part := float64(floorPart)
	if repairs {
		part = repairFloorPart
	}
	return min(max(limit/part, leastFloor), limit)
}

func (h *Helm) surveyWrites() {
	h.writes, h.mostWrites, h.live = map[cluster.Fetcher]int64{}, map[int32]int64{}, map[int32]bool{}
	for i := range h.c.Partitions {
		p := &h.c.Partitions[i]
		if p.BytesInPerSec == 0 || cluster.IsOwnTopic(p.Topic) {
			continue
		}
		for _, broker := range p.ISR {
			h.live[broker] = true
			if broker != p.Leader {
				thread := h.c.FetcherOf(p, broker)
				h.writes[thread] += p.BytesInPerSec
				h.mostWrites[p.Leader] = max(h.mostWrites[p.Leader], h.writes[thread])
			}
		}
	}
}

// threadOf reports false for a copy between log dirs, which no fetcher carries.
func (h *Helm) threadOf(replica progress.Copy) (cluster.Fetcher, bool) {
	if replica.BetweenDirs {
		return cluster.Fetcher{}, false
	}
	return h.c.FetcherOf(h.c.Partition(replica.TopicPartition), replica.To), true
}

func (h *Helm) fetchBytes(broker int32) float64 { return float64(h.c.ReplicationOf(broker).FetchBytes) }

// side starts gently where there are writes to hurt, and otherwise with no limit.
func (h *Helm) side(k knob) *side {
	if s := h.sides[k]; s != nil {
		return s
	}
	s := &side{pace: pace{flow: 1e15, copies: unlimited, perThread: 1, since: h.now}}
	s.changed, s.moved = h.now, h.now
	if h.live[k.Broker] {
		s.flow, s.copies, s.paced = startFetches*h.fetchBytes(k.Broker), 1, true
	}
	calm, _ := timesAt(k, h.calm, followTimes(h.calm))
	s.baseline, h.sides[k] = newBaseline(h.now, calm), s
	return s
}

// learnFromOthers lets a side that has yet to copy begin at half of what the slowest of its kind has come to.
func (h *Helm) learnFromOthers(k knob) {
	s, slowest, fastest, inPairs := h.side(k), math.Inf(1), 0.0, true
	for other, known := range h.sides {
		if other.Side == k.Side && known.gauge.bytes > 0 {
			slowest, fastest = min(slowest, known.flow, known.gauge.capacity()), max(fastest, known.fastest)
			inPairs = inPairs && known.inPairs
		}
	}
	if s.gauge.bytes == 0 && !s.proven && !math.IsInf(slowest, 1) {
		s.flow, s.fastest, s.inPairs = max(s.flow, slowest/2), max(s.fastest, fastest), inPairs
	}
}

// Held returns the flow to which writes keep a side down, or 0.
func (h *Helm) Held(k knob) int64 {
	if s := h.sides[k]; s != nil && s.held {
		return int64(s.flow)
	}
	return 0
}

// Coasts reports whether no copy needs a look for a while, even after a change. Each look costs the brokers CPU.
func (h *Helm) Coasts() bool {
	return len(h.copies) > 0 && !slices.ContainsFunc(h.copies, h.needsLook)
}

func (h *Helm) needsLook(replica progress.Copy) bool {
	sender := h.side(replica.Knobs()[0])
	return !sender.isFree() || sender.endsWithin(h.now, replica, 2*joinsWithin)
}

// endsWithin takes the side's copies to advance alike.
func (s *side) endsWithin(now time.Time, replica progress.Copy, span time.Duration) bool {
	return float64(replica.Left())*float64(len(s.inFlight)) < s.speed(now)*span.Seconds()
}

// Hurries reports whether the next observation is due within a Look.
func (h *Helm) Hurries() bool {
	for _, replica := range lists.Filter(h.copies, h.needsLook) {
		for _, k := range replica.Knobs() {
			s := h.side(k)
			endsSoon := float64(replica.Left()) < (2*time.Second+h.handOver).Seconds()*s.speed(h.now)
			if h.live[k.Broker] && (endsSoon || s.baseline.pausing || h.now.Sub(s.changed) < 4*time.Second) {
				return true
			}
		}
	}
	return h.emptied
}

// Brokers returns those that the run is slowed for, and those whose writes were as slow when it had backed off.
func (h *Helm) Brokers() (held, elsewhere []int32) {
	for _, replica := range h.copies {
		for _, k := range replica.Knobs() {
			if s := h.side(k); s.held {
				held = append(held, k.Broker)
			} else if s.baseline.raised {
				elsewhere = append(elsewhere, k.Broker)
			}
		}
	}
	return lists.Distinct(held), lists.Distinct(elsewhere)
}

// Latency returns the longest that a write took in the last seconds, and since the first copy. 0 is unknown.
func (h *Helm) Latency() (latest, worst time.Duration) { return max(h.recent[0], h.recent[1]), h.worst }

// note keeps the worst commit of this span of time and of the one before, so that a figure stays up to be read.
func (h *Helm) note(last time.Time, r latency.Reading) {
	if !last.Truncate(speedSpan).Equal(h.now.Truncate(speedSpan)) {
		h.recent = [2]time.Duration{0, h.recent[0]}
	}
	for _, times := range r.Commit {
		h.recent[0], h.worst = max(h.recent[0], times.Queued), max(h.worst, times.Queued)
	}
}
