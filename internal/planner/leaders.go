package planner

import (
	"math"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// The costs of the leader flow. Each outweighs any sum of the next along a path.
const (
	greaterFaultCost = 1 << 36
	lesserFaultCost  = 1 << 22
	changeCost       = 1 << 8
	// A narrow job changes no leader for a topic's sake, but breaks ties by it, then by evenness.
	topicTieCost = changeCost / 4
	evenTieSteps = 16
)

// A ballot is a partition whose leader is to be chosen.
type ballot struct {
	*part
	candidates []int32
	winner     int32
}

// chooseLeaders reorders replicas to even the leaders, and reports whether it changed any.
func (p *planning) chooseLeaders() (changed bool) {
	for range mostRounds {
		ballots := p.ballots()
		if len(ballots) == 0 {
			break
		}
		p.elect(ballots)
		met := p.evenLedLoads(ballots)
		again := false
		for _, b := range ballots {
			again = b.crown() || again
		}
		if changed = changed || again; met || !again || p.limitBinds {
			break
		}
	}
	return changed
}

func (p *planning) evensAllLeaders() bool {
	return p.options.LeadersOnly || p.job == rebalanceJob && !p.options.BytesOnly
}

// keepsOrder reports whether --replace alone changes the partition, so that each newcomer just takes a place.
func (p *planning) keepsOrder(each *part) bool {
	return p.job == narrowJob && len(p.options.Replace) > 0 && len(each.replicas) == len(each.origin) &&
		!slices.ContainsFunc(cluster.Without(each.origin, each.replicas), func(n int32) bool {
			_, named := p.heir(n)
			return !named
		})
}

func (p *planning) ballots() []ballot {
	var ballots []ballot
	var pool []int32
	if p.evensAllLeaders() {
		ballots, pool = make([]ballot, 0, len(p.parts)), make([]int32, 0, 3*len(p.parts))
	}
	for i := range p.parts {
		each := &p.parts[i]
		if each.hold != free {
			continue
		}
		first, leader, touched := each.replicas[0], each.home.Leader, each.touched()
		unfit := !leader.Admits(first) && (p.fixesPlacement() || p.evensAllLeaders() || touched) ||
			p.nodes[first].barredFromLeading && touched
		underBar := p.nodes[first].barredFromLeading || p.rules.Barred(first)
		inScope := each.isBalanced() && !underBar &&
			(p.evensAllLeaders() && p.counts(first) || touched && !p.options.BytesOnly)
		if !p.isDemoted(first) && !unfit && (!inScope && each.lead != noNode || p.keepsOrder(each)) {
			continue
		}
		start := len(pool)
		// A broker with no share is a second choice, and one that lags is preferred only where there must be another.
		for choice := 0; len(pool) == start && (choice < 2 || choice == 2 && unfit); choice++ {
			for _, n := range each.replicas {
				if (leader.Takes(n) || choice > 0 && p.mayLead(each, n)) &&
					(choice == 2 || n == each.lead || !p.lags(each, n)) {
					pool = append(pool, n)
				}
			}
		}
		if len(pool) > start && each.own {
			ballot{part: each, winner: pool[start]}.crown()
		} else if len(pool) > start {
			ballots = append(ballots, ballot{part: each, candidates: slices.Clip(pool[start:])})
		}
	}
	return ballots
}

// crown puts the winner first, and a demoted leader last.
func (b ballot) crown() (changed bool) {
	b.lead = b.winner
	old := b.replicas[0]
	if old == b.winner {
		return false
	}
	order := append(make([]int32, 0, len(b.replicas)), b.winner)
	for _, n := range b.replicas {
		if n != b.winner && (n != old || b.home.Leader.Takes(old)) {
			order = append(order, n)
		}
	}
	if !b.home.Leader.Takes(old) {
		order = append(order, old)
	}
	b.replicas = order
	return true
}

// An election is the flow in which each partition sends one unit to its leader,
// through a vertex that caps that broker's share of the topic.
type election struct {
	network
	shares placement.Shares
	// All by node, whose number is also its vertex.
	fixed, open, led []int32 // leaders that stay, candidacies, and leaders so far
	// The same for the topic in hand, and the vertex that its partitions send to.
	topicFixed, topicOpen, gate []int32
	topicCost, brokerCost       int64
	// topicsFirst also has each broker lead its share of a topic, rounded down.
	topicsFirst bool
}

// elect sets the winners: within the rules if it can be, with the fewest changes.
func (p *planning) elect(ballots []ballot) {
	byNode := func() []int32 { return make([]int32, len(p.nodes)) }
	e := election{
		topicCost: lesserFaultCost, brokerCost: greaterFaultCost, topicsFirst: p.topicsFirst(),
		fixed: byNode(), open: byNode(), led: byNode(), topicFixed: byNode(), topicOpen: byNode(), gate: byNode(),
	}
	breaksTies := p.job == narrowJob && !p.options.LeadersOnly
	if e.topicsFirst {
		e.topicCost, e.brokerCost = e.brokerCost, e.topicCost
	} else if breaksTies {
		e.topicCost = topicTieCost
	}
	for range p.nodes {
		e.addVertex(0)
	}
	candidacies := lists.Sum(ballots, func(b ballot) int { return len(b.candidates) })
	e.arcs = make([]arc, 0, 3*candidacies)
	firstArcs := make([]int32, 0, len(ballots))
	for _, parts := range eachTopic(p.parts) {
		rest, open := ballots[len(firstArcs):], 0
		for open < len(rest) && rest[open].topic == parts[0].topic {
			open++
		}
		if !parts[0].own {
			firstArcs = e.addTopic(parts, rest[:open], firstArcs)
		}
	}
	e.addBrokers(len(ballots), p.options.Tolerance, breaksTies)
	e.solve()
	for i := range ballots {
		for k, n := range ballots[i].candidates {
			if e.carries(firstArcs[i] + 2*int32(k)) {
				ballots[i].winner = n
			}
		}
	}
}

// addTopic adds a topic's ballots, and appends the first arc of each.
func (e *election) addTopic(parts []part, ballots []ballot, firstArcs []int32) []int32 {
	shares := make(placement.Shares, 0, 2)
	for i, next := 0, 0; i < len(parts); i++ {
		leader, home := parts[i].carriers(true)
		if next < len(ballots) && ballots[next].part == &parts[i] {
			next, home = next+1, parts[i].home.Leader
		} else if len(leader) > 0 {
			e.fixed[leader[0]]++
			e.topicFixed[leader[0]]++
		}
		shares.Add(home, 1)
		e.shares.Add(home, 1)
	}
	shareOf := func(n int32) (low, high int32) {
		if low, high = placement.WholeAround(shares.Of(n)); !e.topicsFirst {
			low = 0
		}
		return low, high
	}
	var standing []int32
	for _, b := range ballots {
		for _, n := range b.candidates {
			if e.topicOpen[n]++; e.topicOpen[n] == 1 {
				standing = append(standing, n)
			}
			e.open[n]++
		}
	}
	for _, n := range standing {
		low, high := shareOf(n)
		if e.gate[n] = n; e.topicFixed[n]+e.topicOpen[n] > high || e.topicFixed[n] < low {
			e.gate[n] = e.addVertex(0)
		}
	}
	for _, b := range ballots {
		firstArcs = append(firstArcs, e.addBallot(b))
	}
	for _, n := range standing {
		if e.gate[n] != n {
			low, high := shareOf(n)
			e.addRising(e.gate[n], n, e.topicOpen[n], func(k int32) int64 {
				return e.topicCost * faultSlope(float64(e.topicFixed[n]+k), float64(low), float64(high))
			})
		}
		e.topicOpen[n] = 0
	}
	for i := range parts {
		if r := parts[i].replicas; len(r) > 0 {
			e.topicFixed[r[0]] = 0
		}
	}
	return firstArcs
}

// addBallot starts a partition at its present leader, or if that is gone, at the candidate that leads least.
func (e *election) addBallot(b ballot) (firstArc int32) {
	start, stays := b.lead, slices.Contains(b.candidates, b.lead)
	if !stays {
		leads := func(n int32) int { return int(e.led[n] + e.fixed[n]) }
		start = slices.MinFunc(b.candidates, func(x, y int32) int { return leads(x) - leads(y) })
	}
	e.led[start]++
	v, firstArc := e.addVertex(1), int32(len(e.arcs))
	for _, n := range b.candidates {
		switch {
		case n == start:
			e.addArc(v, e.gate[n], 1, 1, 0)
		case stays:
			e.addArc(v, e.gate[n], 1, 0, changeCost)
		default:
			e.addArc(v, e.gate[n], 1, 0, 0)
		}
	}
	return firstArc
}

func (e *election) addBrokers(ballots int, tolerance float64, breaksTies bool) {
	sink := e.addVertex(-int32(ballots))
	for n, share := range e.shares.ByNode(len(e.open)) {
		b := placement.Around(share, tolerance, true)
		_, above := placement.WholeAround(share)
		tieWidth := math.Ceil((b.High - b.Low + 1) / evenTieSteps)
		e.addRising(int32(n), sink, e.open[n], func(k int32) int64 {
			count := e.fixed[n] + k
			if fault := faultSlope(float64(count), b.Low, b.High); fault != 0 || !breaksTies {
				return e.brokerCost * fault
			}
			return int64(math.Floor(float64(count-above) / tieWidth))
		})
	}
}

// faultSlope is what the count-th leader adds to the faults of a band, which is negative while the band is not reached.
func faultSlope(count, low, high float64) int64 {
	return faultLevel(count-high) - faultLevel(low-count+1)
}

// faultLevel rises with the distance outside a band, so that what cannot be even is
// still spread. Far out it rises in wider steps, since the flow takes a phase for each.
func faultLevel(outside float64) int64 {
	const exact = 16
	if outside <= exact {
		return int64(max(0, outside))
	}
	return exact + int64(math.Ceil(8*math.Log2(outside/exact)))
}

// evenLedLoads changes winners to even the other loads of leaders, and reports whether all rules are met.
func (p *planning) evenLedLoads(ballots []ballot) (met bool) {
	beyondTheFlow := func(q *quantity) bool { return q == bytesSent || q.led && q != leadersHeld && q.asked(p.options) }
	if !slices.ContainsFunc(quantities, beyondTheFlow) && p.rules.MostNetwork() == 0 {
		return true
	}
	l := &layout{of: ofLeaders, topicRule: topicsCapped}
	for _, each := range p.nodes {
		each.receives, each.room, each.fits, each.rack = true, unlimited, unlimited, placement.NoRack
		l.nodes = append(l.nodes, each)
	}
	var slots []int
	for i := range p.parts {
		each := &p.parts[i]
		it := item{part: each, rules: each.home.Leader, cost: 1, topic: each.topic, lead: noNode, home: each.leader()}
		at, open := it.home, false
		if next := len(slots); next < len(ballots) && ballots[next].part == each {
			slots = append(slots, len(l.slots))
			it.home, it.only = nil, ballots[next].candidates
			if slices.Contains(it.only, each.lead) {
				it.home = []int32{each.lead}
			}
			at, open = []int32{ballots[next].winner}, len(it.only) > 1 && !p.isReservedFor(each)
		}
		l.add(it, at, func(int32) bool { return open })
	}
	l.index()
	p.capLeaders(l)
	for _, q := range quantities {
		if q.led && q.asked(p.options) {
			l.balance(q, p.options.Tolerance, 0)
		}
	}
	verdict := l.judge()
	overLimit := l.misses(verdict, func(q *quantity) bool { return q == bytesSent })
	p.limitBinds = p.options.Traffic && (p.reserve != nil || overLimit)
	if overLimit || p.reserve == nil && l.misses(verdict, beyondTheFlow) {
		s := newSearch(l, 1)
		s.topicsFirst = p.topicsFirst()
		s.solveWithin(unlimited)
	}
	for i, s := range slots {
		ballots[i].winner = l.slots[s].node
	}
	return l.judge().flawless()
}
