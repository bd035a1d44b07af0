package planner

import (
	"math"
	"slices"
)

// A verdict is how far a layout is from its rules.
type verdict struct {
	overflow int64
	// harm counts the copies that the items lack to keep their rules, and those above a ceiling.
	harm int64
	// off sums the strain on the nodes, in average copies, for each of the measures.
	off    []float64
	topics float64
	// spread is what pull makes smaller.
	spread float64
	cost   float64
	// free is set if nothing is copied.
	free bool
}

func (l *layout) judge() verdict {
	v := verdict{off: make([]float64, len(l.measures)), topics: l.topicFaults(), free: !l.narrow}
	for _, n := range l.all {
		v.overflow += l.overflow(n, 0)
		for k, m := range l.measures {
			v.off[k] += m.strain(n, m.load[n]) * l.nodes[n].urgency
			v.harm += m.over(m.load[n])
			v.spread += float64(m.load[n]) * float64(m.load[n]) * m.perMean[n] * m.unit
		}
	}
	var copies []int32
	for i := range l.items {
		if it := &l.items[i]; it.astray && it.part.hold == free {
			copies = l.nodesOf(copies[:0], it)
			v.harm += int64(it.rules.Lacks(copies))
		}
	}
	for _, s := range l.movable {
		it, n := l.itemOf(s), l.slots[s].node
		v.cost, v.free = v.cost+l.costAt(it, n), v.free && it.isHome(n)
	}
	return v
}

func (v verdict) flawless() bool {
	return v.overflow == 0 && v.topics == 0 && !slices.ContainsFunc(v.off, func(off float64) bool { return off != 0 })
}

// misses reports whether a node is outside its band of a quantity that passes the test.
func (l *layout) misses(v verdict, test func(*quantity) bool) bool {
	for k, m := range l.measures {
		if v.off[k] > 0 && test(m.quantity) {
			return true
		}
	}
	return false
}

// prefer reports whether a is better than b: by the first rule on which they
// differ by enough to matter, else by cost. Ignoring slight gains is what keeps a
// cluster that cannot be balanced from being shuffled by every plan.
func (s *search) prefer(a, b verdict) bool {
	const rounding = 1e-6
	// A gain must exceed least. So must a loss, unless b is free: what one plan gave up, the next would buy back.
	type test struct{ a, b, least, leastLoss float64 }
	exact := func(a, b float64) test { return test{a, b, rounding, rounding} }
	// Of many faults, a tenth must go.
	faults := func(a, b float64) test { return test{a, b, max(rounding, min(a, b)/10), rounding} }
	// A load that stays outside must come nearer by half a percent of a node's, and at no more than maxPrice.
	amount := func(a, b, cost float64) test {
		if a == 0 || b == 0 {
			return test{a: a, b: b}
		}
		slight := float64(len(s.slots)) / float64(len(s.all)) / 200
		return test{a, b, max(slight, cost/maxPrice), slight}
	}
	tests := []test{exact(float64(a.overflow), float64(b.overflow)), exact(float64(a.harm), float64(b.harm))}
	topics := faults(a.topics, b.topics)
	for k, m := range s.measures {
		if m.yields || s.topicsFirst {
			tests = append(tests, topics)
		}
		if m.whole() {
			tests = append(tests, faults(a.off[k], b.off[k]))
		} else {
			tests = append(tests, amount(a.off[k], b.off[k], math.Abs(a.cost-b.cost)))
		}
	}
	if tests = append(tests, topics); s.narrow {
		tests = append(tests, exact(a.cost+a.spread, b.cost+b.spread))
	}
	for _, t := range append(tests, exact(a.cost, b.cost)) {
		if math.Abs(t.a-t.b) > t.least || b.free && t.a-t.b > t.leastLoss {
			return t.a < t.b
		}
	}
	return false
}
