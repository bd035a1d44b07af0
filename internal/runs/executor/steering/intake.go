package steering

import (
	"slices"

	"kafka/internal/lists"
	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

const (
	// Senders that are slowed for their writes share a part of what one could send alone. Their quotas are uneven, so
	// each needs long pauses. Together they have up to spreadCopies copies for one receiver.
	spreadPart, spreadCopies = 0.9, 4
	// lookWeight is how far one observation moves that shared flow.
	lookWeight = 0.12
)

// intake is what a receiver knows of its senders.
type intake struct {
	senders int
	// alone is the flow that writes allow one sender, or 0 until that is known. paired is that sender's inPairs.
	alone  float64
	paired bool
	// first is alone as one sender showed it. Several that slow each other down say nothing against that.
	first float64
	// narrow says that its senders slow each other down, so that its own link is what limits them.
	narrow bool
}

func (in intake) isSpread() bool { return in.senders > 1 && !in.narrow }

func (in intake) mostPacedSenders() int {
	switch {
	case in.alone == 0 || in.narrow:
		return 1
	case in.paired:
		return spreadCopies / 2
	}
	return spreadCopies
}

func (h *Helm) sender(id int32) *side   { return h.side(knob{Broker: id, Side: throttle.Leader}) }
func (h *Helm) receiver(id int32) *side { return h.side(knob{Broker: id, Side: throttle.Follower}) }

func (h *Helm) sendersOf(receiver int32) []int32 {
	copies := h.receiver(receiver).inFlight
	return lists.Distinct(lists.Map(copies, func(replica progress.Copy) int32 { return replica.From }))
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
		} else if from.held && from.gauge.rounds > 3 && !from.landing {
			held, s.paired = append(held, min(worthRaising*from.flow, duty*from.gauge.capacity())), from.inPairs
		}
	}
	s.senders = len(senders)
	if len(held) > 0 {
		slices.Sort(held)
		usual := held[(len(held)-1)/2]
		if len(senders) == 1 || s.alone == 0 {
			s.alone, s.first = usual, usual
		}
		if usual > s.alone || !s.narrow {
			s.alone = max(s.alone+lookWeight*(usual-s.alone), s.first)
		}
	}
	if len(senders) < 2 || s.gauge.rounds <= 5 {
		return
	}
	if takes := duty * s.gauge.capacity(); s.narrow {
		s.narrow = takes < 2*s.alone
	} else if s.held && takes < 1.2*s.alone {
		s.narrow = true
		for _, from := range senders { // what they have learnt is of each other
			from.flow, from.gauge, from.retreat = max(from.flow, s.alone), gauge{}, retreat{}
		}
	}
}
