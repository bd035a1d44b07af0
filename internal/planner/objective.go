package planner

import "math"

// weights say what a broken rule costs, in copies of an average replica.
type weights struct {
	// topic is the cost of one fault in a topic's spread.
	topic float64
	// stiffness, if set, makes every band a spring: it is the price of a node that is
	// outside by its whole mean. Otherwise each measure's penalty applies.
	stiffness float64
}

// A penalty is what one measure costs while there are no springs.
type penalty struct {
	// slope is the cost of each average replica outside a band, and step that of being outside at all.
	slope, step float64
	// pull draws loads to the mean even inside their bands.
	pull float64
}

// penalize takes the springs away, and sets what faults cost.
func (l *layout) penalize(topic float64, of func(*quantity) penalty) {
	l.weights = weights{topic: topic}
	for _, m := range l.measures {
		m.penalty = of(m.quantity)
	}
}

// maxPrice is the most bytes that are worth copying to bring one byte into its
// band. Without it, a rule that cannot be met would justify any shuffle.
const maxPrice = 20

// price is what one more unit of the measure costs on the node, under springs.
func (l *layout) price(m *measure, n int32) float64 {
	stretch := m.bands[n].Beyond(float64(m.load[n]) + m.shift[n])
	return max(-maxPrice, min(maxPrice, stretch*m.perMean[n]*l.weights.stiffness)) * m.unit
}

// springEnergy is the integral of price.
func (l *layout) springEnergy(m *measure, n int32, load int64) float64 {
	stretch := math.Abs(m.bands[n].Beyond(float64(load) + m.shift[n]))
	rate := m.perMean[n] * l.weights.stiffness
	if stretch*rate > maxPrice {
		return maxPrice * (stretch - maxPrice/rate/2) * m.unit
	}
	return rate * stretch * stretch / 2 * m.unit
}

// strain is the distance outside the band, counted for more the further it is.
func (m *measure) strain(n int32, load int64) float64 {
	off := math.Abs(m.bands[n].Beyond(float64(load)))
	return off * (1 + 2*off*m.perMean[n]) * m.unit
}

// An effect is what a chain of moves changes. Less is better throughout.
type effect struct {
	// harm is above 0 if it breaks a rule of placement, and else below 0 if it mends one.
	harm     int
	overflow int64
	copied   int64
	cost     float64 // of copies and lost leaders
	// coarse is the penalty for counts and for being outside a band, and fine for how far outside.
	coarse, fine float64
	strain       float64 // fine, before it is weighted
}

// A touch is what a chain does to one node.
type touch struct {
	node     int32
	incoming int64
}

type topicTouch struct{ topic, node, count int32 }

// effectOf weighs a chain of allowed moves, each of a different item.
func (l *layout) effectOf(chain []move) (e effect) {
	touches, topicTouches := make([]touch, 0, 2*longestPath), make([]topicTouch, 0, 2*longestPath)
	width := len(l.measures)
	loads := l.touchedLoads[:0]
	for _, m := range chain {
		s := l.slots[m.slot]
		it := &l.items[s.item]
		l.addHarm(&e, int64(l.harm(m)))
		e.cost += l.costAt(it, m.to) - l.costAt(it, s.node)
		for end, n := range [2]int32{s.node, m.to} {
			sign := int64(2*end - 1)
			i := 0
			for i < len(touches) && touches[i].node != n {
				i++
			}
			if i == len(touches) {
				touches, loads = append(touches, touch{node: n}), append(loads, make([]int64, width)...)
			}
			for k, each := range l.measures {
				loads[i*width+k] += sign * l.carried(each, m.slot, n)
			}
			if !it.isHome(n) {
				touches[i].incoming += sign * it.size
				e.copied += sign * it.sent
			}
			topicTouches = addTopicTouch(topicTouches, topicTouch{it.topic, n, int32(sign)})
		}
	}
	for i, t := range touches {
		l.weighTouch(&e, t, loads[i*width:])
	}
	l.touchedLoads = loads
	for _, each := range topicTouches {
		if t := &l.topics[each.topic]; each.count != 0 && l.topicRule != topicsFree {
			count, share := l.topicCount(t, each.node), l.topicShare(t, each.node)
			faults := share.fault(count+each.count) - share.fault(count)
			e.coarse += l.weights.topic * l.nodes[each.node].urgency * faults
		}
	}
	return e
}

// addHarm lets no gain for one partition or broker pay for harm to another.
func (l *layout) addHarm(e *effect, harm int64) {
	if harm > 0 || harm < 0 && e.harm == 0 && !l.mendsNothing {
		e.harm = int(harm)
	}
}

func addTopicTouch(touches []topicTouch, t topicTouch) []topicTouch {
	for i := range touches {
		if touches[i].topic == t.topic && touches[i].node == t.node {
			touches[i].count += t.count
			return touches
		}
	}
	return append(touches, t)
}

// weighTouch takes the change in each load of the node, in the order of the measures.
func (l *layout) weighTouch(e *effect, t touch, loads []int64) {
	n := t.node
	e.overflow += l.overflow(n, t.incoming) - l.overflow(n, 0)
	for k, m := range l.measures {
		before, after := m.load[n], m.load[n]+loads[k]
		if before == after {
			continue
		}
		l.addHarm(e, m.over(after)-m.over(before))
		if l.weights.stiffness > 0 {
			e.coarse += l.springEnergy(m, n, after) - l.springEnergy(m, n, before)
			continue
		}
		e.fine += m.pull * float64(after-before) * float64(after+before) * m.perMean[n] * m.unit
		was, is := m.strain(n, before), m.strain(n, after)
		urgency := l.nodes[n].urgency
		if m.whole() {
			e.coarse += urgency * m.slope * (is - was)
			continue
		}
		e.strain += is - was
		e.fine += urgency * m.slope * (is - was)
		if was == 0 && is > 0 {
			e.coarse += urgency * m.step
		} else if was > 0 && is == 0 {
			e.coarse -= urgency * m.step
		}
	}
}

// affords reports whether the effect keeps to placement, room and the budget, which are never traded for anything.
func (l *layout) affords(e effect) bool {
	return e.harm <= 0 && e.overflow <= 0 && (e.copied <= 0 || l.copied+e.copied <= l.budget)
}

// try applies the chain if it mends a rule or a lack of room, or gains at least margin.
func (l *layout) try(chain []move, margin float64) (effect, bool) {
	e := l.effectOf(chain)
	mends := e.harm < 0 || e.overflow < 0
	gains := e.cost+e.coarse+e.fine <= -margin && (e.coarse < 0 || e.copied <= 0 || e.cost <= -e.strain*maxPrice)
	if !l.affords(e) || !mends && !gains {
		return e, false
	}
	for _, m := range chain {
		l.apply(m)
	}
	return e, true
}

// hasItem reports whether the chain moves a copy of the slot's item.
func (l *layout) hasItem(chain []move, s int32) bool {
	for _, m := range chain {
		if l.slots[m.slot].item == l.slots[s].item {
			return true
		}
	}
	return false
}
