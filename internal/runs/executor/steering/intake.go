package steering

import (
	"slices"

	"kafka/internal/lists"
	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

// Senders that are slowed for their writes share a flow of spreadFlow times what one could send alone, so that each
// has long pauses. Together they have up to spreadCopies copies for one receiver.
const spreadCopies, spreadFlow = 4, 0.9

// intake is what a receiver knows of its senders.
type intake struct {
	senders int
	// alone is the flow that writes allow one sender, or 0 until that is known. each is that sender's copies.
	alone float64
	each  int
	// narrow says that its senders slow each other down, so that its own link is what limits them.
	narrow bool
}

func (in intake) isSpread() bool { return in.senders > 1 && !in.narrow }

func (in intake) mostPacedSenders() int {
	if in.alone == 0 || in.narrow {
		return 1
	}
	return max(spreadCopies/max(in.each, 1), 2)
}

func (h *Helm) sender(id int32) *side   { return h.side(knob{Broker: id, Side: throttle.Leader}) }
func (h *Helm) receiver(id int32) *side { return h.side(knob{Broker: id, Side: throttle.Follower}) }

func (h *Helm) sendersOf(receiver int32) (senders []int32) {
	for _, replica := range h.copies {
		if replica.To == receiver && !replica.BetweenDirs {
			senders = append(senders, replica.From)
		}
	}
	return lists.Distinct(senders)
}

// surveyIntakes lets each receiver learn from the paces of its senders.
func (h *Helm) surveyIntakes() {
	seen := map[int32]bool{}
	for _, replica := range h.copies {
		if !replica.BetweenDirs && !seen[replica.To] {
			seen[replica.To] = true
			h.receiver(replica.To).learnFrom(lists.Map(h.sendersOf(replica.To), h.sender))
		}
	}
}

func (s *side) learnFrom(senders []*side) {
	var held []float64
	for _, from := range senders {
		if from.proven && !from.paced {
			s.alone = max(s.alone, from.flow) // writes have shared its thread at the full rate
		} else if from.held && from.gauge.rounds > 3 {
			held, s.each = append(held, min(from.flow, firstDuty*from.gauge.capacity())), from.together
		}
	}
	s.senders = len(senders)
	if len(held) > 0 && len(senders) == 1 {
		s.alone = held[0]
	} else if len(held) > 0 {
		s.alone = max(s.alone, slices.Min(held))
	}
	if len(senders) > 1 && !s.narrow && s.held && s.gauge.rounds > 5 &&
		firstDuty*s.gauge.capacity() < 1.2*s.alone {
		s.narrow = true
		for _, from := range senders { // what they have learnt is of each other
			from.flow, from.gauge, from.retreat = max(from.flow, s.alone), gauge{}, retreat{}
		}
	}
}

// inflow returns what a receiver may take, and what its senders would send it.
func (h *Helm) inflow(id int32) (flow, offered float64) {
	receiver, senders, slow := h.receiver(id), h.sendersOf(id), false
	for _, from := range senders {
		s := h.sender(from)
		offered += s.flowNow() / float64(max(h.receiversOf(from), 1))
		slow = slow || s.paced || (!s.proven && s.slowLink)
	}
	flow = min(offered, receiver.flowNow())
	if slow && !receiver.narrow && receiver.alone > 0 && len(senders) > 1 {
		flow = min(flow, spreadFlow*receiver.alone)
	}
	return flow, offered
}

// leftToSenders reports whether the senders' rates must set a receiver's flow. A thread with only copies sleeps for
// replica.fetch.backoff.ms when its own broker's rate stops it, and then catches up in one burst.
func (h *Helm) leftToSenders(receiver int32) bool {
	return slices.ContainsFunc(h.copies, func(replica progress.Copy) bool {
		if replica.To != receiver {
			return false
		}
		thread, fetched := h.threadOf(replica)
		return fetched && h.writes[thread] == 0
	})
}

// receiversOf counts the brokers to which a sender has more than a last fetch to send.
func (h *Helm) receiversOf(sender int32) int {
	receivers := map[int32]bool{}
	for _, replica := range h.copies {
		if replica.From == sender && !replica.BetweenDirs && float64(replica.Left()) > h.fetchBytes(replica.To) {
			receivers[replica.To] = true
		}
	}
	return len(receivers)
}
