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
	// The receivers' rates set the flow, more evenly than a sender's can. That has some slack, as a backstop.
	senderSlack = 1.1
	senderAhead = 3 * Look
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
	flow, ahead := min(s.flowNow(), beyondLimit*float64(most)), Look
	switch k.Side {
	case throttle.Leader:
		flow, ahead = senderSlack*flow, senderAhead
	case throttle.Follower:
		senders := lists.Map(copies, func(replica progress.Copy) int32 { return replica.From })
		flow = min(flow, h.inflow(s, lists.Distinct(senders)))
	}
	untilNextLook := min(flow, 2*s.speed(h.now)) * Look.Seconds()
	for _, replica := range copies {
		s.inSync = max(s.inSync-float64(h.c.Partition(replica.TopicPartition).BytesInPerSec), 0)
		s.steady = s.steady || (flow > 0 && replica.CopiedBytes > 0 && float64(replica.Left()) > untilNextLook)
	}
	s.setGrant(float64(traffic) + flow)
	// Should the run be killed now, its copies must still end. In a pause that is all, since the mean would stop them
	// only as well as the broker's window is guessed.
	rate := float64(traffic) + floorOf(float64(most-traffic), false)
	if flow > 0 {
		rate = max(rate, s.rate(h.now, ahead, h.window(k), k.Side == throttle.Leader))
	}
	if rate+1000 >= float64(most) {
		return most
	}
	// Each change is a record in the cluster's metadata, and a notice that every ZooKeeper broker reads.
	if math.Abs(rate-float64(current)) < max(nearRate*rate, 1000) {
		return current
	}
	s.changed = h.now
	return int64(rate)/1000*1000 + lastDigits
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
