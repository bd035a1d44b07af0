package planner

// A cycleFinder solves one topic as a minimum-cost flow, by cancelling negative
// cycles. Its graph has a vertex for each node and an edge for each move, priced
// linearly. A path is a chain of moves that takes a copy from its first node
// and leaves one more on its last; Bellman-Ford finds the paths and cycles that
// gain. Prices bend as loads change, so each chain is weighed exactly before it is made.
type cycleFinder struct {
	*layout
	topic *topic
	// All by node.
	perByte, perRate, perCopy []float64
	give, take                []float64 // the cost of one copy of the topic fewer, and more
	distance                  []float64
	via                       []int32 // the slot whose move gave distance, or noSlot
	changed                   []int   // when distance last fell
	chain                     []move
}

const noSlot = -1

// How long a chain may be.
type chainReach bool

const (
	direct  chainReach = false
	chained chainReach = true
)

const (
	// leastGain keeps copies from chasing every ripple in the prices.
	leastGain   = 0.002
	longestPath = 6
)

func newCycleFinder(l *layout) *cycleFinder {
	byNode := func() []float64 { return make([]float64, len(l.nodes)) }
	return &cycleFinder{
		layout: l, perByte: byNode(), perRate: byNode(), perCopy: byNode(), give: byNode(), take: byNode(),
		distance: byNode(), via: make([]int32, len(l.nodes)), changed: make([]int, len(l.nodes)),
	}
}

func (f *cycleFinder) sweep(reach chainReach, laps int) {
	for _, n := range f.peers.all {
		f.reprice(n)
	}
	for i := range f.topics {
		if f.topic = &f.topics[i]; len(f.topic.movable) > 0 {
			f.solveTopic(reach, laps)
		}
	}
}

func (f *cycleFinder) reprice(n int32) {
	for _, m := range f.measures {
		switch m.quantity {
		case bytesHeld:
			f.perByte[n] = f.price(m, n)
		case traffic:
			f.perRate[n] = f.price(m, n)
		case copiesHeld:
			f.perCopy[n] = f.price(m, n)
		}
	}
}

func (f *cycleFinder) priceEnds(n int32) {
	count := f.topicCount(f.topic, n)
	now := f.topicFault(f.topic, n, count)
	f.take[n] = f.weights.topic*(f.topicFault(f.topic, n, count+1)-now) + f.perCopy[n]
	if count > 0 {
		f.give[n] = f.weights.topic*(f.topicFault(f.topic, n, count-1)-now) - f.perCopy[n]
	} else {
		f.give[n] = 2 * f.weights.topic
	}
}

// forget drops the paths known among a group of nodes.
func (f *cycleFinder) forget(group []int32, now int) {
	for _, n := range group {
		f.distance[n], f.via[n], f.changed[n] = f.give[n], noSlot, now
	}
}

// solveTopic goes round the topic's slots until a whole lap finds nothing new.
func (f *cycleFinder) solveTopic(reach chainReach, laps int) {
	for _, n := range f.peers.all {
		f.priceEnds(n)
	}
	f.forget(f.peers.all, 0)
	slots := f.topic.movable
	for now, news := 0, 0; now < laps*len(slots) && now <= news+len(slots); now++ {
		s := slots[now%len(slots)]
		from := f.slots[s].node
		if f.changed[from] <= now-len(slots) || f.narrow && f.stays(s) {
			continue
		}
		if f.relax(s, reach, now) {
			news = now
		}
	}
}

// stays reports whether a narrow job has nowhere to send the slot.
func (f *cycleFinder) stays(s int32) bool {
	it := f.itemOf(s)
	return len(it.home) <= int(it.end-it.first) && it.isHome(f.slots[s].node) && !f.leftHome(it)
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
func (f *cycleFinder) relax(s int32, reach chainReach, now int) (news bool) {
	it, from := f.itemOf(s), f.slots[s].node
	size, rate := float64(it.size), float64(it.rate)
	base := f.distance[from] - f.costAt(it, from) - size*f.perByte[from] - rate*f.perRate[from]
	margin := leastGain * (1 + it.cost)
	best, bestTo := -margin, int32(noNode)
	// Homes are few and cheaper, so they go first and the long loop need not look for them.
	for pass, targets := range [2][]int32{it.home, f.targets(s)} {
		cost := it.cost
		for _, to := range targets {
			if pass == 0 {
				cost = f.costAt(it, to)
			}
			distance := base + cost + size*f.perByte[to] + rate*f.perRate[to]
			shorter := reach == chained && distance < f.distance[to]-margin
			if !shorter && distance+f.take[to] >= best || !f.passable(move{s, to}) {
				continue
			}
			if !f.trace(move{s, to}) {
				continue
			}
			if f.slots[f.chain[len(f.chain)-1].slot].node == to {
				if shorter && f.commit(margin, now) {
					return true
				}
				continue
			}
			if shorter {
				f.distance[to], f.via[to], f.changed[to], news = distance, s, now, true
			}
			if distance+f.take[to] < best {
				best, bestTo = distance+f.take[to], to
			}
		}
	}
	return bestTo != noNode && f.trace(move{s, bestTo}) && f.commit(margin, now) || news
}

func (f *cycleFinder) passable(m move) bool {
	it := f.itemOf(m.slot)
	return f.peers.group[m.to] == f.peers.group[f.slots[m.slot].node] && f.allowed(m) && f.racksLost(m) <= 0 &&
		(it.isHome(m.to) || f.overflow(m.to, it.size) == 0)
}

// trace sets chain to the path that ends with the move, last move first. It stops
// early where the path closes into a cycle, and fails if it moves an item twice.
func (f *cycleFinder) trace(last move) bool {
	f.chain = append(f.chain[:0], last)
	for n := f.slots[last.slot].node; n != last.to && f.via[n] != noSlot; n = f.slots[f.via[n]].node {
		if len(f.chain) == longestPath || f.hasItem(f.chain, f.via[n]) {
			return false
		}
		f.chain = append(f.chain, move{f.via[n], n})
	}
	return true
}

func (f *cycleFinder) commit(margin float64, now int) bool {
	start := f.slots[f.chain[len(f.chain)-1].slot].node
	if _, done := f.try(f.chain, margin/2); !done {
		return false
	}
	f.reprice(start)
	f.priceEnds(start)
	for _, m := range f.chain {
		f.reprice(m.to)
		f.priceEnds(m.to)
	}
	f.forget(f.peers.around(start), now)
	return true
}
