package placement

import (
	"cmp"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// MostNetwork is how many bytes a second a broker may carry each way, or 0 for any number.
func (r *Rules) MostNetwork() int64 { return r.policy.Limits.Network }

// Received is what each replica of a partition takes in, in bytes a second.
func Received(p *cluster.Partition) int64 { return max(p.BytesInPerSec, 0) }

// Sent is what its leader sends, to consumers and to the rest of that many replicas.
func Sent(p *cluster.Partition, replicas int) int64 {
	return max(p.BytesOutPerSec, 0) + Received(p)*int64(max(replicas-1, 0))
}

// A Network sums what each broker carries while the preferred leaders lead, and with any one broker down. A loss adds
// nothing to what the others receive, since a follower has the writes already.
type Network struct {
	rules *Rules
	// All by node. shifts has, for each other node, what the loss of that one adds to out.
	in, out []int64
	shifts  []map[int32]int64
}

// NewNetwork returns one that carries nothing.
func (r *Rules) NewNetwork() *Network {
	nodes := len(r.serves)
	w := &Network{rules: r, in: make([]int64, nodes), out: make([]int64, nodes)}
	for range nodes {
		w.shifts = append(w.shifts, map[int32]int64{})
	}
	return w
}

// Add books a partition on these replicas that many times, which may be -1.
func (w *Network) Add(p *cluster.Partition, nodes []int32, times int64) {
	isDown := func(n int32) bool { return w.rules.c.Brokers[n].Down }
	if slices.ContainsFunc(nodes, isDown) {
		nodes = slices.DeleteFunc(slices.Clone(nodes), isDown)
	}
	if len(nodes) == 0 || Sent(p, 2) == 0 || cluster.IsOwnTopic(p.Topic) {
		return
	}
	leader := nodes[0]
	w.out[leader] += times * Sent(p, len(nodes))
	for i, n := range nodes {
		if w.in[n] += times * Received(p); i > 0 {
			w.shifts[leader][n] -= times * Received(p)
		}
	}
	if len(nodes) > 1 {
		w.shifts[nodes[1]][leader] += times * Sent(p, len(nodes)-1)
	}
}

// Out returns what a broker sends with every broker up.
func (w *Network) Out(n int32) int64 { return w.out[n] }

// Shift returns what the loss of another broker adds to that. It may be negative.
func (w *Network) Shift(n, lost int32) int64 { return w.shifts[n][lost] }

// WorstShift returns the most that one loss adds, and whose loss that is, or 0 and -1.
func (w *Network) WorstShift(n int32) (most int64, lost int32) {
	lost = -1
	for other, shift := range w.shifts[n] {
		if shift > most || shift == most && other < lost {
			most, lost = shift, other
		}
	}
	return most, lost
}

// An Overload is one broker over limits.network, in one direction.
type Overload struct {
	Node, Broker int32
	Sends        bool
	Rate, Limit  int64
	// Lost is the broker whose loss it takes, or -1.
	Lost int32
}

func (o Overload) String() string {
	verb, when := "receive", ""
	if o.Sends {
		verb = "send"
	}
	if o.Lost >= 0 {
		when = fmt.Sprintf(" with broker %d down", o.Lost)
	}
	return fmt.Sprintf("broker %d would %s %s%s, and the policy's limit is %s",
		o.Broker, verb, units.Rate(o.Rate), when, units.Rate(o.Limit))
}

// Overloads is in the order of the brokers.
type Overloads []Overload

// Overloads lists what is over the limit, each at its worst.
func (w *Network) Overloads() (all Overloads) {
	limit, brokers := w.rules.MostNetwork(), w.rules.c.Brokers
	for n := range int32(len(brokers)) {
		if w.in[n] > limit {
			all = append(all, Overload{Node: n, Broker: brokers[n].ID, Rate: w.in[n], Limit: limit, Lost: -1})
		}
		shift, lost := w.WorstShift(n)
		if lost >= 0 {
			lost = brokers[lost].ID
		}
		if rate := w.out[n] + shift; rate > limit {
			all = append(all, Overload{Node: n, Broker: brokers[n].ID, Sends: true, Rate: rate, Limit: limit, Lost: lost})
		}
	}
	return all
}

// Excess sums how far they are over the limit.
func (all Overloads) Excess() int64 {
	return lists.Sum(all, func(o Overload) int64 { return o.Rate - o.Limit })
}

// Worst returns the highest, of at least one.
func (all Overloads) Worst() Overload {
	return slices.MaxFunc(all, func(a, b Overload) int { return cmp.Compare(a.Rate, b.Rate) })
}

// Beyond returns those that are new or higher than before, unless the excess has not grown in all, nor at its worst.
func (all Overloads) Beyond(before Overloads) Overloads {
	if len(all) == 0 || all.Excess() <= before.Excess() && all.Worst().Rate <= before.Worst().Rate {
		return nil
	}
	return lists.Filter(all, func(now Overload) bool {
		return !slices.ContainsFunc(before, func(was Overload) bool {
			return was.Node == now.Node && was.Sends == now.Sends && was.Rate >= now.Rate
		})
	})
}
