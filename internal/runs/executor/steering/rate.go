package steering

import (
	"cmp"
	"math"
	"slices"
	"time"

	"kafka/internal/lists"
	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

const (
	// A rise of the rate may release this part of a pause's worth: of a round, or of one fetch if that is more.
	// Where fetches are short, it may release what the link carries in budgetStep of the budget.
	roundStep, fetchStep, budgetStep = 0.3, 0.75, 0.09
	// A rate that is under farBehind of the flow catches up by larger steps.
	farBehind = 0.8
	// Between these parts of the flow, a receiver's rate is left alone. No flow is as even as that of a fixed rate.
	leastKept, mostKept = 0.95, 1.2
	// A rate that was found too high falls on to this part. Stopping short would repeat the faster seconds for good.
	fallen = 1.02
	// A cut is deep if so many times the new flow has been passing.
	deepCut = 4
	// A leader's rate releases a whole window's worth at once, so its floor is lower than that of its flow.
	leastLeaderRate = 30_000
	// stalledAfter is longer than a copy takes to begin.
	stalledAfter = 1300 * time.Millisecond
	// nearRate is the share by which a rate may be off. The broker multiplies that by its window.
	nearRate = 0.005
)

// Rate returns the rate that gives a side its flow, beside the live traffic that counts against it. It keeps the
// current rate while that is near, and is never above most. Call it once a step, after the step's copies are started.
func (h *Helm) Rate(k knob, traffic, current, most int64) int64 {
	s := h.side(k)
	s.inSync, s.rated = float64(traffic), true
	for _, replica := range s.inFlight {
		s.inSync = max(s.inSync-float64(h.c.Partition(replica.TopicPartition).BytesInPerSec), 0)
	}
	if s.inherits && !h.takeOver(k, current) {
		return min(cmp.Or(current, most), most)
	}
	flow, sets := h.flowOf(k)
	left := float64(lists.Sum(s.inFlight, progress.Copy.Left))
	// Where a burst does no harm, the limit is set in one change, and not by way of the mean.
	if s.landing = h.lands(k, left); !sets || s.landing || (s.isFree() && flow >= float64(most-traffic)) {
		return most
	}
	flow = min(flow, beyondLimit*float64(most))
	// The mean only nears the broker's, so copies that stand still would do so until its window is empty.
	s.steady = flow > 0 && (h.now.Sub(s.moved) > stalledAfter || slices.ContainsFunc(s.inFlight, isUnderWay))
	s.setGrant(float64(traffic) + flow)
	// Should the run be killed now, its copies must still end. In a pause that is all, since the mean would stop them
	// only as well as the broker's window is guessed.
	rate, was := float64(traffic)+floorOf(float64(most-traffic), false), float64(current)
	if flow > 0 {
		if k.Side == throttle.Leader {
			rate = min(rate, float64(traffic)+leastLeaderRate)
		}
		step, inRounds := h.mostStep(k, was, flow)
		s.falls = s.falls && was > fallen*s.grant
		isNear := was > leastKept*s.grant && was < mostKept*s.grant && !s.falls
		if h.isHeldUp(s) {
			s.forfeit(h.now)
		} else if inRounds && !s.isYoung() && isNear && current <= most {
			s.keep(was)
			return current
		}
		// After a deep cut, each second that leaves the window would release a burst. A receiver waits those out.
		if k.Side == throttle.Follower && deepCut*s.grant < s.mean(h.now, h.window(k)) &&
			left > flow*h.window(k).Seconds() {
			s.keep(s.grant)
		}
		rate = max(rate, s.rate(h.now, h.window(k), k.Side == throttle.Leader, was, step))
	}
	if rate+1000 >= float64(most) {
		return most
	}
	// Each change is a record in the cluster's metadata, and has the broker log its whole configuration.
	if math.Abs(rate-was) < max(nearRate*rate, 1000) && s.withheld == 0 {
		return current
	}
	s.changed = h.now
	return int64(rate)/1000*1000 + lastDigits
}

// takeOver works out what the quota of a side had counted before this process began, as when a run is resumed. A
// start from nothing would leave a gap in the flow, which comes back with every window. It reports false while it is
// too early to tell.
func (h *Helm) takeOver(k knob, current int64) bool {
	s, watched := h.side(k), h.now.Sub(h.begun)
	// A rate that was steered can stay until the flow is past its early guesses.
	if watched < speedSpan || (Lowered(current) && watched < early+2*trial) {
		return false
	}
	counted := s.mean(h.now, watched)
	if Lowered(current) {
		counted = float64(current) // it was the mean when it was set, and has kept it there
	} else {
		s.falls = true
	}
	s.inherit(h.begun, h.window(k), counted, max(counted-s.inSync, 0))
	return true
}

// isHeldUp reports whether a side's copies stand still since the next is slow to begin, or a move has ended.
func (h *Helm) isHeldUp(s *side) bool {
	return (!s.steady && !s.isYoung() && h.now.Sub(s.moved) > 2*Look) ||
		slices.ContainsFunc(s.inFlight, func(replica progress.Copy) bool { return h.sender(replica.From).blocked })
}

// lands reports whether a side's copies are at their end. Writes wait for a replica that has all but caught up, so no
// rate may hold its last fetch back.
func (h *Helm) lands(k knob, left float64) bool {
	s := h.side(k)
	last := h.fetchBytes(k.Broker) * float64(len(s.inFlight))
	// A pair on a quiet thread is let go sooner and until the second has ended too, so that both end within a moment.
	if k.Side == throttle.Leader && (s.landing || (!s.proven && len(s.inFlight) > 1)) {
		last = max(last, s.speed(h.now)*(joinsWithin+Look).Seconds())
	}
	return left < last && !slices.ContainsFunc(s.inFlight, isEmpty)
}

func isEmpty(replica progress.Copy) bool    { return replica.CopiedBytes == 0 }
func isUnderWay(replica progress.Copy) bool { return !isEmpty(replica) && replica.Left() > 0 }

// mostStep returns the bytes that a rise of a rate may release. That is limited only for a receiver whose senders'
// rounds must keep their pauses.
func (h *Helm) mostStep(k knob, rate, flow float64) (step float64, inRounds bool) {
	const leastIdle = 0.3
	if k.Side != throttle.Follower {
		return math.Inf(1), false
	}
	for _, id := range h.sendersOf(k.Broker) {
		s := h.sender(id)
		if s.round == 0 {
			return math.Inf(1), false
		}
		capacity := s.gauge.capacity()
		inPause := max(roundStep*s.round, fetchStep*h.fetchBytes(k.Broker)) * max(1-rate/capacity, leastIdle)
		step += max(inPause, budgetStep*h.budget.Seconds()*capacity)
	}
	return step + max(farBehind*flow-rate, 0)*Look.Seconds(), true
}

// flowOf returns the flow of a side, and whether its rate is to set that. One end of a copy does, and where it can
// the receiver, whose quota is more even. A side with no copy only stands by, in case leadership moves.
func (h *Helm) flowOf(k knob) (flow float64, sets bool) {
	s := h.side(k)
	switch {
	case len(s.inFlight) == 0:
		return 0, false
	case k.Side == throttle.Follower:
		in := h.inflowOf(k.Broker)
		return in.flow, !in.leftToSenders
	case k.Side == throttle.Leader:
		receivers := lists.Distinct(lists.Map(s.inFlight, func(replica progress.Copy) int32 { return replica.To }))
		for _, id := range receivers {
			in, offer := h.inflowOf(id), s.flowNow()/float64(len(receivers))
			if in.flow < in.offered {
				offer = min(offer, in.flow/float64(in.senders))
			}
			flow, sets = flow+offer, sets || in.leftToSenders
		}
		return flow, sets
	}
	return s.flowNow(), true
}

// lastDigits end every rate that is lowered for the latency. Such a rate fits only its moment, so another process,
// as after a crash, must not take it for an operator's and keep it.
const lastDigits = 731

// Lowered reports whether a run has set the rate for the latency.
func Lowered(rate int64) bool { return rate%1000 == lastDigits }

// window is the mean length of a broker's quota window, which grows for a second and then drops its oldest sample.
func (h *Helm) window(k knob) time.Duration {
	return h.c.ReplicationOf(k.Broker).QuotaWindow + time.Second/2
}
