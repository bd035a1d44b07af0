package planner

import "math"

// A verdict is how far a layout is from its rules.
type verdict struct {
	overflow   int64
	racksShort int
	// off sums the strain on the nodes, in average copies.
	off    [quantities]float64
	topics float64
	// spread is what pull makes smaller.
	spread float64
	cost   float64
}

func (l *layout) judge() verdict {
	v := verdict{topics: l.topicFaults()}
	for _, n := range l.peers.all {
		v.overflow += l.overflow(n, 0)
		for _, m := range l.measures {
			v.off[m.quantity] += m.strain(n, m.load[n]) * l.nodes[n].urgency
			v.spread += float64(m.load[n]) * float64(m.load[n]) * m.perMean[n] * m.unit
		}
	}
	var copies []int32
	for i := range l.items {
		copies = l.nodesOf(copies[:0], &l.items[i])
		v.racksShort += l.peers.racksShort(l.nodes, copies)
	}
	for _, s := range l.movable {
		v.cost += l.costAt(l.itemOf(s), l.slots[s].node)
	}
	return v
}

func (v verdict) flawless() bool {
	return v.overflow == 0 && v.off == [quantities]float64{} && v.topics == 0
}

// prefer reports whether a is better than b: by the first rule on which they
// differ by enough to matter, else by cost. Ignoring slight gains is what keeps a
// cluster that cannot be balanced from being shuffled by every plan.
func (s *search) prefer(a, b verdict) bool {
	const rounding = 1e-6
	type test struct{ a, b, least float64 }
	// Of many faults, a tenth must go.
	faults := func(a, b float64) test { return test{a, b, max(rounding, min(a, b)/10)} }
	amount := func(q quantity) test {
		t := test{a.off[q], b.off[q], 0}
		if q.whole() {
			return faults(t.a, t.b)
		}
		if t.a > 0 && t.b > 0 {
			perNode := float64(len(s.slots)) / float64(len(s.peers.all))
			t.least = max(perNode/200, math.Abs(a.cost-b.cost)/maxPrice)
		}
		return t
	}
	tests := []test{{float64(a.overflow), float64(b.overflow), 0}, {float64(a.racksShort), float64(b.racksShort), 0}}
	topics := faults(a.topics, b.topics)
	if s.topicsFirst {
		for _, m := range s.measures {
			if m.quantity > copiesHeld || m.eased {
				break
			}
			if t := amount(m.quantity); t.a > 0 && t.b > 0 {
				break
			}
			tests = append(tests, amount(m.quantity))
		}
		tests = append(tests, topics)
	}
	tests = append(tests, amount(bytesHeld), amount(copiesHeld), amount(soleCopies), topics, amount(traffic))
	if s.narrow {
		tests = append(tests, test{a.cost + a.spread, b.cost + b.spread, rounding})
	}
	for _, t := range append(tests, test{a.cost, b.cost, rounding}) {
		if math.Abs(t.a-t.b) > t.least {
			return t.a < t.b
		}
	}
	return false
}
