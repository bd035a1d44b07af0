package planner

import "slices"

// A cycleFinder solves one topic as a minimum-cost flow, by cancelling negative
// cycles. Its graph has a vertex for each node and an edge for each move, priced
// linearly. A path is a chain of moves that takes a copy from its first node
// and leaves one more on its last; Bellman-Ford finds the paths and cycles that
// gain. Prices bend as loads change, so each chain is weighed exactly before it is made.
type cycleFinder struct {
	*layout
	topic *topic
	// counted is the measure of all copies, and priced those of amounts.
	counted  *measure
	priced   []*measure
	vertices []vertex // by node
	// prices is by node and then as priced, and load, as priced, is what the slot in hand carries.
	prices, load []float64
	ownSizes     bool
	// chain is the path to the slot in hand, last move first, and sources the node that each move leaves.
	chain   []move
	sources []int32
	// longest is the most moves in a chain.
	longest int
	now     int // how many slots of the topic have had a turn
}

type vertex struct {
	perCopy    float64
	give, take float64 // the cost of one copy of the topic fewer, and more
	distance   float64
	// bar is what a path must cost less than to be of any use here: to shorten the way, or to end with a gain.
	bar     float64
	via     int32 // the slot whose move gave distance, or noSlot
	changed int   // when distance last fell
}

const (
	noSlot = -1
	// leastGain, a share of a copy's cost, keeps copies from chasing every ripple in the prices.
	leastGain = 0.002
)

// sweep gives every topic up to that many laps over its slots.
func (l *layout) sweep(longest, laps int) {
	if l.edges > pricingWork {
		l.sweepInLanes(longest, laps)
	} else {
		l.solveTopics(l.topics, longest, laps)
	}
}

func (l *layout) solveTopics(topics []topic, longest, laps int) {
	f := cycleFinder{layout: l, vertices: make([]vertex, len(l.nodes)), longest: longest}
	for _, m := range l.measures {
		f.ownSizes = f.ownSizes || m.ownSizes
		if m.amount == nil && m.byLead == nil {
			f.counted = m
		} else if !m.whole() || m.byLead != nil {
			f.priced = append(f.priced, m)
		}
	}
	f.prices, f.load = make([]float64, len(l.nodes)*len(f.priced)), make([]float64, len(f.priced))
	for _, n := range f.all {
		f.reprice(n)
	}
	for i := range topics {
		if f.topic = &topics[i]; len(f.topic.movable) > 0 {
			f.solveTopic(laps)
		}
	}
}

func (f *cycleFinder) reprice(n int32) {
	for k, m := range f.priced {
		f.prices[int(n)*len(f.priced)+k] = f.price(m, n)
	}
	if f.counted != nil {
		f.vertices[n].perCopy = f.price(f.counted, n)
	}
}

// pickUp sets load to what the slot carries on the node.
func (f *cycleFinder) pickUp(s, n int32) {
	for k, m := range f.priced {
		f.load[k] = float64(f.carried(m, s, n))
	}
}

// loadPrice is the price on the node of what the slot in hand carries.
func (f *cycleFinder) loadPrice(n int32) (sum float64) {
	if len(f.load) == 1 {
		return f.load[0] * f.prices[n]
	}
	for k, load := range f.load {
		sum += load * f.prices[int(n)*len(f.load)+k]
	}
	return sum
}

func (f *cycleFinder) priceEnds(n int32) {
	v, count, share := &f.vertices[n], f.topicCount(f.topic, n), f.topicShare(f.topic, n)
	weight, now := f.weights.topic*f.nodes[n].urgency, share.fault(count)
	v.take = weight*(share.fault(count+1)-now) + v.perCopy
	v.give = weight*(share.fault(count-1)-now) - v.perCopy
	v.bar = max(v.distance, -v.take)
}

// forget drops the paths known among a group of nodes.
func (f *cycleFinder) forget(group []int32) {
	for _, n := range group {
		v := &f.vertices[n]
		v.distance, v.via, v.changed = v.give, noSlot, f.now
		v.bar = max(v.distance, -v.take)
	}
}

// solveTopic goes round the topic's slots until a whole lap finds nothing new.
func (f *cycleFinder) solveTopic(laps int) {
	for _, n := range f.all {
		f.priceEnds(n)
	}
	f.now = 0
	f.forget(f.all)
	slots := f.topic.movable
	for news := 0; f.now < laps*len(slots) && f.now <= news+len(slots); f.now++ {
		s := slots[f.now%len(slots)]
		if f.vertices[f.slots[s].node].changed > f.now-len(slots) && !f.stays(s) && f.relax(s) {
			news = f.now
		}
	}
}

// stays reports whether a narrow job has nowhere to send the slot.
func (f *cycleFinder) stays(s int32) bool {
	it := f.itemOf(s)
	return f.narrow && it.isHome(f.slots[s].node) && !f.leftHome(it)
}

// leftHome reports whether some node that has a copy of the item is to lose it.
func (l *layout) leftHome(it *item) bool {
	kept := 0
	for _, s := range l.slotsOf(it) {
		if it.isHome(s.node) {
			kept++
		}
	}
	return kept < len(it.home)
}

// relax follows every edge of one slot, and reports whether it learnt or changed anything.
func (f *cycleFinder) relax(s int32) (news bool) {
	whole := f.trace(s)
	at := f.slots[s].node
	it, from := f.itemOf(s), &f.vertices[at]
	f.pickUp(s, at)
	base := from.distance - f.costAt(it, at) - f.loadPrice(at)
	margin := leastGain * (1 + it.cost)
	extends := whole && len(f.chain) < f.longest
	best, bestTo := -margin, int32(noNode)
	// Homes are few and cheaper, so they go first and the long loop need not look for them.
	var homes []int32
	if f.leftHome(it) {
		homes = it.home
	}
	for pass, targets := range [2][]int32{homes, f.targets(s)} {
		cost := base + it.cost
		if pass == 1 && f.ownSizes {
			f.pickUp(s, noNode)
		}
		for i := 0; i < len(targets); i++ {
			if pass == 0 {
				cost = base + f.costAt(it, targets[i])
				f.pickUp(s, targets[i])
			} else if i += f.hopeless(targets[i:], cost+margin/2); i == len(targets) {
				break
			}
			to := targets[i]
			v := &f.vertices[to]
			distance := cost + f.loadPrice(to)
			shorter, closes := distance < v.distance-margin, distance+v.take < best
			if !shorter && !closes || to == at {
				continue
			}
			if k := slices.Index(f.sources, to); k >= 0 {
				if shorter && f.passable(move{s, to}) && f.commit(k+1, to, margin) {
					return true
				}
				continue
			}
			if useful := shorter && extends || closes && whole; !useful || !f.passable(move{s, to}) {
				continue
			}
			if shorter && extends {
				v.distance, v.via, v.changed, news = distance, s, f.now, true
				v.bar = max(v.distance, -v.take)
			}
			if closes {
				best, bestTo = distance+v.take, to
			}
		}
	}
	return bestTo != noNode && f.commit(len(f.chain), bestTo, margin) || news
}

// hopeless counts the first targets at which a path of that cost is of no use. It is the hottest loop, so the usual
// case, of bytes alone, has one of its own.
func (f *cycleFinder) hopeless(targets []int32, cost float64) int {
	vertices, prices := f.vertices, f.prices
	if len(f.load) == 1 {
		load := f.load[0]
		for i, to := range targets {
			if cost+load*prices[to] < vertices[to].bar {
				return i
			}
		}
		return len(targets)
	}
	for i, to := range targets {
		if cost+f.loadPrice(to) < vertices[to].bar {
			return i
		}
	}
	return len(targets)
}

func (f *cycleFinder) passable(m move) bool {
	it, from := f.itemOf(m.slot), f.slots[m.slot].node
	return f.group[m.to] == f.group[from] && f.allowed(m) && (f.overflow(m.to, it.size) == 0 || it.isHome(m.to)) &&
		(it.rules.Alike(from, m.to) || f.harm(m) <= 0)
}

// trace sets chain to the path that ends with a move of the slot, and reports
// whether that is whole: it stops short of moving an item twice.
func (f *cycleFinder) trace(s int32) (whole bool) {
	f.chain, f.sources = f.chain[:0], f.sources[:0]
	for to := int32(noNode); s != noSlot; s = f.vertices[to].via {
		if len(f.chain) == f.longest || f.hasItem(f.chain, s) {
			return false
		}
		f.chain = append(f.chain, move{s, to})
		to = f.slots[s].node
		f.sources = append(f.sources, to)
	}
	return true
}

// commit tries the last moves of the chain, ending at the given node.
func (f *cycleFinder) commit(moves int, to int32, margin float64) bool {
	f.chain[0].to = to
	if _, done := f.try(f.chain[:moves], margin/2); !done {
		return false
	}
	for _, n := range append(f.sources[:moves], to) {
		f.reprice(n)
		f.priceEnds(n)
	}
	f.forget(f.around(to))
	return true
}
