package steering

import (
	"slices"

	"kafka/internal/throttle"
)

// A receiver whose senders are slowed for their writes takes a fifth more from two than from one.
// Each then has long pauses, and the bursts of the receiver's quota are spread over their links.
const spreadSenders, spreadFlow = 2, 1.2

// intake is what a receiver knows of its senders.
type intake struct {
	senders int
	// alone is the flow that writes allow one sender, or 0 until that is known.
	alone float64
	// narrow says that its senders slow each other down, so that its own link is what limits them.
	narrow bool
}

func (in intake) isSpread() bool { return in.senders > 1 && !in.narrow }

func (in intake) mostPacedSenders() int {
	if in.alone == 0 || in.narrow {
		return 1
	}
	return spreadSenders
}

// inflow returns what a receiver may take from these senders, and learns from their paces.
func (h *Helm) inflow(receiver *side, senders []int32) (flow float64) {
	var held []float64
	slow := false
	for _, id := range senders {
		s := h.side(knob{Broker: id, Side: throttle.Leader})
		flow += s.flowNow() / float64(max(h.receiversOf(id), 1))
		slow = slow || s.paced || (!s.proven && s.slowLink)
		if s.proven && !s.paced {
			receiver.alone = max(receiver.alone, s.flow) // writes have shared its thread at the full rate
		} else if s.held && !s.proven && s.gauge.rounds > 3 {
			held = append(held, min(s.flow, firstDuty*s.fastest))
		} else if s.held && s.gauge.rounds > 3 {
			held = append(held, min(s.flow, firstDuty*s.gauge.capacity()))
		}
	}
	receiver.senders = len(senders)
	if len(held) > 0 && len(senders) == 1 {
		receiver.alone = held[0]
	} else if len(held) > 0 {
		receiver.alone = max(receiver.alone, slices.Min(held))
	}
	if len(senders) > 1 && !receiver.narrow && receiver.held && receiver.gauge.rounds > 5 &&
		firstDuty*receiver.gauge.capacity() < spreadFlow*receiver.alone {
		receiver.narrow = true
		for _, id := range senders { // what they have learnt is of each other
			s := h.side(knob{Broker: id, Side: throttle.Leader})
			s.flow, s.gauge, s.retreat = max(s.flow, receiver.alone), gauge{}, retreat{}
		}
	}
	if slow && !receiver.narrow && receiver.alone > 0 && len(senders) > 1 {
		return min(flow, spreadFlow*receiver.alone)
	}
	return flow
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
