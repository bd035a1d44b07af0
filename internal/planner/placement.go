package planner

import (
	"cmp"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// Costs, in copies of an average replica's bytes.
const (
	// perCopyCost keeps the number of copies near its least too.
	perCopyCost = 0.15
	// bytesOnlyCopyCost only makes one large move beat many small ones.
	bytesOnlyCopyCost = 0.02
	// leaderCost, a share of either, moves a follower where that does as well as a leader.
	leaderCost = 0.2
)

// ontoUrgency puts the balance of the brokers being filled before that of the rest.
const ontoUrgency = 1e5

// place makes one round of changes to which brokers hold what. It reports whether
// it changed anything, and whether the rules are met, so that another would not.
func (p *planning) place() (moved, met bool, err error) {
	nodes := p.nodesWithRoomLeft()
	seeds, err := p.require(nodes)
	if err != nil {
		return false, false, err
	}
	if p.tight && !p.rationed {
		p.packSeeds(seeds)
	}
	l := p.placementLayout(nodes, seeds)
	if s := newSearch(l, 1); !p.tight {
		s.topicsFirst = p.topicsFirst()
		p.cutShort = s.solveWithin(p.budget) || p.cutShort
		if s.spreadFollowers(); p.options.SpreadTies {
			s.spreadTies()
		}
	}
	p.budget -= l.copied
	if err := p.checkRoom(l); err != nil {
		return false, false, err
	}
	var placed []int32
	for k := range l.items {
		it := &l.items[k]
		placed = l.nodesOf(placed[:0], it)
		moved = p.settleOn(it.part, placed) || moved
		if p.copiesFor != nil && len(placed) > 0 && p.canTakeOver(it.part, l.slots[it.leadSlot].node) {
			ballot{part: it.part, winner: l.slots[it.leadSlot].node}.crown()
		}
	}
	verdict := l.judge()
	eased := slices.ContainsFunc(l.measures, func(m *measure) bool { return m.eased })
	// Moves change the shares where replicas differ in size, and where some stay on a barred broker.
	settled := !eased && (!moved || len(p.barred) == 0 && (!p.sizesDiffer() || p.bytesAreEven()))
	return moved, verdict.flawless() && verdict.harm == 0 && settled, nil
}

// topicsFirst reports whether the job is on some topics, which are not to be made uneven for the others' sake.
func (p *planning) topicsFirst() bool {
	return len(p.options.Topics)+len(p.options.ExcludeTopics)+len(p.options.Partitions) > 0 &&
		p.anyPart(func(each *part) bool { return each.hold == notSelected && !each.own })
}

// nodesWithRoomLeft returns the brokers, less the room that earlier rounds took.
func (p *planning) nodesWithRoomLeft() []node {
	nodes := slices.Clone(p.nodes)
	for i := range p.parts {
		for _, n := range p.parts[i].replicas {
			if p.parts[i].isNewOn(n) {
				nodes[n].room -= p.parts[i].size
			}
		}
	}
	for n := range nodes {
		if len(p.options.Onto) > 0 && p.job != narrowJob && nodes[n].receives {
			nodes[n].urgency = ontoUrgency
		}
	}
	return nodes
}

// placementLayout returns the layout of the replicas.
func (p *planning) placementLayout(nodes []node, seeds [][]int32) *layout {
	o := p.options
	l := &layout{nodes: nodes, topicRule: topicsEven}
	l.narrow, l.mendsNothing = p.job == narrowJob, p.job == fillJob
	overhead := perCopyCost
	if o.BytesOnly {
		l.topicRule, overhead = topicsFree, bytesOnlyCopyCost
	}
	l.leadCost = leaderCost * overhead

	var bytes, copies float64
	for i := range p.parts {
		bytes += float64(p.parts[i].size) * float64(p.parts[i].factor)
		copies += float64(p.parts[i].factor)
	}
	l.items, l.slots = make([]item, 0, len(p.parts)), make([]slot, 0, int(copies))
	l.homes = make([]int32, 0, int(copies))
	for _, i := range p.searchOrder() {
		each := &p.parts[i]
		it := item{part: each, rules: each.home, size: each.size, sent: each.sent, barred: each.evicted != nil}
		it.cost = overhead + float64(each.sent)*copies/max(bytes, 1)
		if !o.BytesOnly {
			it.topic = each.topic
		}
		p.addPart(l, it, each, seeds[i])
	}
	l.index()
	p.capReplicas(l)
	for _, q := range quantities {
		var ceiling int64
		if q == replicasHeld {
			ceiling = int64(p.rules.MostReplicas())
		}
		switch {
		case q == bytesHeld:
			l.balance(q, p.bytesTolerance(), 0)
		case slices.Contains(p.copiesFor, q):
			l.rescue(q, o.Tolerance)
		case q.asked(o) && (!q.led || p.copiesFor != nil && q == leadersHeld):
			l.balance(q, o.Tolerance, ceiling)
		case ceiling > 0:
			l.limit(q, ceiling, func(int32) float64 { return float64(ceiling) })
		case q.asked(o) && q == leadersHeld && p.anyPart(isSole) &&
			p.anyPart(func(each *part) bool { return each.factor > 1 }):
			shares := p.spreadOf(p.parts, q, 0).share
			l.limit(soleCopies, 0, func(n int32) float64 { return placement.Around(shares[n], o.Tolerance, true).High })
		}
	}
	return l
}

// bytesTolerance aims a little inside the band where replicas differ in size, since each move then shifts the shares.
// That spares a second round.
func (p *planning) bytesTolerance() float64 {
	if p.sizesDiffer() && !p.bytesAreEven() {
		return 0.99 * p.options.Tolerance
	}
	return p.options.Tolerance
}

func (p *planning) sizesDiffer() bool {
	return p.anyPart(func(each *part) bool { return each.sizes != nil })
}

func (p *planning) bytesAreEven() bool {
	return len(p.spreadOf(p.parts, bytesHeld, p.options.Tolerance).outside) == 0
}

func isSole(each *part) bool { return soleCopies.of(each) > 0 }

// searchOrder puts the partitions that are best moved first: each topic's
// smallest, or the cluster's largest when only bytes matter.
func (p *planning) searchOrder() []int {
	order := lists.Indexes(p.parts)
	slices.SortFunc(order, func(i, j int) int {
		a, b := &p.parts[i], &p.parts[j]
		if p.options.BytesOnly {
			return cmp.Or(cmp.Compare(b.size, a.size), i-j)
		}
		return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.size, b.size), i-j)
	})
	return order
}

// addPart adds a partition to the layout, at its seed if it has one.
func (p *planning) addPart(l *layout, it item, each *part, seed []int32) {
	it.home, it.lead = each.replicas, noNode
	if len(each.replicas) > 0 {
		it.lead = each.replicas[0]
	}
	// A partition with a dead replica is not put through more than it has to be.
	keepsDead := slices.ContainsFunc(each.replicas, func(n int32) bool {
		return p.isDead(each, n) && (seed == nil || slices.Contains(seed, n))
	})
	optional := each.isBalanced() && p.job != narrowJob && !each.fragile && !keepsDead && each.stays == nil
	if seed == nil {
		l.add(it, each.replicas, func(n int32) bool { return optional && p.counts(n) && !each.home.Spares(n) })
		return
	}
	it.home = slices.DeleteFunc(slices.Clone(each.replicas), func(n int32) bool {
		return !slices.Contains(seed, n) && (p.mustLeave(each, n) || p.lags(each, n) || !each.home.Takes(n))
	})
	if !it.isHome(it.lead) {
		it.lead = noNode
	}
	hasSpare := len(cluster.Without(it.home, seed)) > 0
	l.add(it, seed, func(n int32) bool {
		switch {
		case each.own || !p.counts(n) || each.home.Spares(n):
			return false
		case optional:
			return true
		case it.isHome(n):
			return hasSpare && p.job == narrowJob && p.ids[n] != each.Leader
		}
		return !p.isHeir(each, n)
	})
}

func (p *planning) isDead(each *part, n int32) bool {
	return p.cluster.Brokers[n].Down || slices.Contains(each.Offline, p.ids[n])
}

// settleOn gives the partition its new brokers, and reports whether they differ.
func (p *planning) settleOn(each *part, placed []int32) bool {
	if len(placed) == 0 {
		return false
	}
	before := each.replicas
	if each.lead = before[0]; cluster.SameBrokers(before, placed) {
		return false
	}
	inherited := slices.Clone(before)
	for i, n := range inherited {
		if heir, named := p.heir(n); named && slices.Contains(placed, heir) && !slices.Contains(inherited, heir) {
			inherited[i] = heir
		}
	}
	each.replicas = inOrderOf(p.nodes, inherited, placed)
	if each.lead = inherited[0]; !slices.Contains(placed, each.lead) {
		each.lead = noNode
	}
	return true
}

// checkRoom refuses a plan whose required copies do not fit.
func (p *planning) checkRoom(l *layout) error {
	var missing int64
	var full []int32
	for _, n := range l.all {
		if over := l.overflow(n, 0); over > 0 {
			missing, full = missing+over, append(full, p.ids[n])
		}
	}
	keep := percent(p.options.MinFree)
	if missing > 0 {
		return refusal{fmt.Sprintf("the cluster is too small: %s is missing on %s to take these replicas and keep %s "+
			"of each disk free", units.Size(missing), units.Brokers(full), keep), p.orRelease("add disk space there")}
	}
	for _, s := range l.slots {
		if it, fits := &l.items[s.item], l.nodes[s.node].fits; it.size > fits && !it.isHome(s.node) {
			return refusal{fmt.Sprintf("%s (%s) fits in no log dir that could take it: %s is missing on broker %d to "+
				"keep %s of the disk free", it.part.TopicPartition, units.Size(it.size), units.Size(it.size-fits),
				p.ids[s.node], keep), "add disk space there"}
		}
	}
	return nil
}
