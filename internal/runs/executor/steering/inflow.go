package steering

import (
	"slices"
	"time"

	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

// lastMoment is how long before its end a copy stops counting against its sender's other receivers.
const lastMoment = 400 * time.Millisecond

// inflow is what a receiver may take, and what so many senders would send it.
type inflow struct {
	flow, offered float64
	senders       int
	// leftToSenders says that their rates must set that flow.
	leftToSenders bool
}

// inflowOf works all of them out once for the copies in flight, since each sender asks about each of its receivers.
func (h *Helm) inflowOf(receiver int32) inflow {
	if h.inflows == nil {
		h.inflows = map[int32]inflow{}
		served := h.served()
		for k := range h.sides {
			if k.Side == throttle.Follower {
				h.inflows[k.Broker] = h.shareOut(k.Broker, served)
			}
		}
	}
	return h.inflows[receiver]
}

// served returns the receivers to which each sender has more than its last moment to send.
func (h *Helm) served() map[int32]map[int32]bool {
	served := map[int32]map[int32]bool{}
	for _, replica := range h.copies {
		if replica.BetweenDirs {
			continue
		}
		if served[replica.From] == nil {
			served[replica.From] = map[int32]bool{}
		}
		if float64(replica.Left()) > max(h.fetchBytes(replica.To), h.sender(replica.From).flow*lastMoment.Seconds()) {
			served[replica.From][replica.To] = true
		}
	}
	return served
}

// shareOut gives a receiver its part of each sender's flow.
func (h *Helm) shareOut(id int32, served map[int32]map[int32]bool) inflow {
	receiver, senders, slow := h.receiver(id), h.sendersOf(id), false
	in := inflow{senders: len(senders), leftToSenders: h.isLeftToSenders(receiver)}
	for _, from := range senders {
		s, receivers := h.sender(from), len(served[from])
		if !served[from][id] {
			receivers++
		}
		in.offered += s.flowNow() / float64(receivers)
		slow = slow || s.paced || (!s.proven && s.slowLink && !s.inPairs)
	}
	in.flow = min(in.offered, receiver.flowNow())
	if slow && !receiver.narrow && receiver.alone > 0 && len(senders) > 1 {
		in.flow = min(in.flow, spreadPart*receiver.alone)
	}
	return in
}

// isLeftToSenders is true if a receiver's own rate is fixed, or would be exceeded most of the time, as with several
// slowed senders. It is also true if it has a thread with only copies, which sleeps for replica.fetch.backoff.ms when
// its own broker's rate stops it, and then catches up in one burst.
func (h *Helm) isLeftToSenders(receiver *side) bool {
	return receiver.fixed || (receiver.isSpread() && receiver.alone > 0) ||
		slices.ContainsFunc(receiver.inFlight, func(replica progress.Copy) bool {
			thread, _ := h.threadOf(replica)
			return h.writes[thread] == 0 && !h.sender(replica.From).fixed
		})
}
