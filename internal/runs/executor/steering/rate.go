package steering

import (
	"math"
	"slices"
	"time"

	"kafka/internal/lists"
	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

const (
	// One end's rate sets the flow: where it can, the receiver's, which is more even. The other is a backstop, which
	// is written again only when it is off by backstopDrift of its flow.
	backstopSlack                = 1.15
	backstopAhead, backstopDrift = 1400 * time.Millisecond, 600 * time.Millisecond
	// A rise of the rate may take this part of the pause between two rounds.
	stepPart = 0.75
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
	copies := lists.Filter(h.copies, func(replica progress.Copy) bool {
		return (replica.From == k.Broker || replica.To == k.Broker) && slices.Contains(replica.Knobs(), k)
	})
	if len(copies) == 0 {
		return most // it only stands by, in case leadership moves
	}
	flow, backstop := h.flowOf(k, copies)
	flow, ahead := min(flow, beyondLimit*float64(most)), Look
	if backstop {
		flow, ahead = backstopSlack*flow, backstopAhead
	}
	untilNextLook := min(flow*Look.Seconds(), 2*s.lastCopied())
	for _, replica := range copies {
		s.inSync = max(s.inSync-float64(h.c.Partition(replica.TopicPartition).BytesInPerSec), 0)
		s.steady = s.steady || (flow > 0 && replica.CopiedBytes > 0 && float64(replica.Left()) > untilNextLook)
	}
	// The mean only nears the broker's, so copies that stand still would do so until its window is empty.
	s.steady = s.steady || (flow > 0 && (backstop || h.now.Sub(s.moved) > stalledAfter))
	s.setGrant(float64(traffic) + flow)
	// Should the run be killed now, its copies must still end. In a pause that is all, since the mean would stop them
	// only as well as the broker's window is guessed.
	rate := float64(traffic) + floorOf(float64(most-traffic), false)
	if flow > 0 {
		step := math.Inf(1)
		if !backstop && k.Side == throttle.Follower {
			step = h.mostStep(k.Broker, float64(current))
		}
		rate = max(rate, s.rate(h.now, ahead, h.window(k), k.Side == throttle.Leader, float64(current), step))
	}
	if rate+1000 >= float64(most) {
		return most
	}
	// Each change is a record in the cluster's metadata, and has the broker log its whole configuration.
	near := max(nearRate*rate, 1000)
	if backstop && Lowered(current) {
		near = max(near, flow*backstopDrift.Seconds()/h.window(k).Seconds())
	}
	if math.Abs(rate-float64(current)) < near && s.withheld == 0 {
		return current
	}
	s.changed = h.now
	return int64(rate)/1000*1000 + lastDigits
}

// mostStep returns the bytes that a rise of a receiver's rate may release, so that its rounds keep their pauses.
func (h *Helm) mostStep(receiver int32, rate float64) (step float64) {
	const leastIdle = 0.3
	for _, id := range h.sendersOf(receiver) {
		s := h.sender(id)
		if s.round == 0 {
			return math.Inf(1)
		}
		step += stepPart * s.round * max(1-rate/s.gauge.capacity(), leastIdle)
	}
	return step
}

// flowOf returns the flow of a side with these copies, and whether the rates at their other ends keep to it.
func (h *Helm) flowOf(k knob, copies []progress.Copy) (flow float64, backstop bool) {
	flow = h.side(k).flowNow()
	switch k.Side {
	case throttle.Follower:
		flow, _ = h.inflow(k.Broker)
		return flow, h.leftToSenders(k.Broker)
	case throttle.Leader:
		receivers := lists.Distinct(lists.Map(copies, func(replica progress.Copy) int32 { return replica.To }))
		if !slices.ContainsFunc(receivers, h.leftToSenders) {
			return flow, true
		}
		taken := lists.Sum(receivers, func(id int32) float64 {
			takes, offered := h.inflow(id)
			return takes / max(offered, 1)
		})
		return flow * taken / float64(len(receivers)), false
	}
	return flow, false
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
