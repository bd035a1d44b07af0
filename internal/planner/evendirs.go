package planner

import (
	"fmt"
	"slices"

	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// evenDirs does --disks.
func (p *planning) evenDirs() {
	if !p.options.Disks {
		return
	}
	logs := p.logsAmongDirs()
	var unknown, uneven []int32
	for _, n := range p.all {
		unplaced := slices.ContainsFunc(logs[n], func(log logOf) bool {
			return p.plannedDir(log) == noDir && p.parts[log.part].hold == free && !p.isDead(&p.parts[log.part], n)
		})
		logs[n] = slices.DeleteFunc(logs[n], p.isOutOfSum)
		if p.nodes[n].receives && len(p.stores[n].Dirs) == 0 || unplaced && len(logs[n]) == 0 {
			unknown = append(unknown, p.ids[n])
		}
		if len(logs[n]) == 0 {
			continue
		}
		if p.movesLogs(n) {
			p.evenDirsOf(n, logs[n])
		}
		switch excess := p.dirExcess(n, logs[n]); {
		case excess == 0:
		case p.movesLogs(n):
			uneven, p.unevenDirs.excess = append(uneven, p.ids[n]), p.unevenDirs.excess+excess
		default:
			p.dirNotes = append(p.dirNotes, fmt.Sprintf("log dirs were not evened on broker %d: Kafka moves no log "+
				"between them while %s is offline; mend that disk and restart the broker", p.ids[n], p.failedDisk(n)))
		}
	}
	if len(unknown) > 0 {
		p.dirNotes = append(p.dirNotes, fmt.Sprintf("log dirs were not evened on %s: which dir holds which replica "+
			"is unknown", units.Brokers(unknown)))
	}
	p.unevenDirs = shortfall{
		goal: dirsEven, count: len(uneven), excess: p.unevenDirs.excess, cause: "the logs are too few or too large",
		text: fmt.Sprintf("log dirs stay more than %s from even on %s",
			percent(p.options.Tolerance), units.Brokers(uneven)),
	}
}

// logsAmongDirs lists, by node, the logs of the brokers that have a choice of dirs.
func (p *planning) logsAmongDirs() [][]logOf {
	return p.logsByNode(func(_ *part, n int32) bool { return p.nodes[n].receives && len(p.stores[n].Dirs) > 1 })
}

// isOutOfSum reports whether the log counts for no dir that is to be even.
func (p *planning) isOutOfSum(log logOf) bool {
	dir := p.plannedDir(log)
	return dir == noDir || p.stores[log.node].barred[dir]
}

// dirExcess is how far the broker's worst dir is outside the tolerance, as a part of its share.
func (p *planning) dirExcess(n int32, logs []logOf) (worst float64) {
	for _, m := range p.dirLayout(n, logs, false).measures {
		_, excess := m.furthest(p.options.Tolerance)
		worst = max(worst, excess)
	}
	return worst
}

// furthest returns the node that is furthest outside the tolerance, and by what part of its share. Of two that are as
// far, it is the one with too much.
func (m *measure) furthest(tolerance float64) (worst int, excess float64) {
	for n, share := range m.share {
		if share == 0 {
			continue
		}
		beyond := placement.Around(share, tolerance, false).Beyond(float64(m.load[n])) / share
		if off := max(beyond, -beyond*(1-1e-6)); off > excess {
			worst, excess = n, off
		}
	}
	return worst, excess
}

// dirSkew measures one quantity over the dirs of each broker that has several disks, and can move logs between them.
// It sums over the brokers, so that evening any of them is a gain.
func (p *planning) dirSkew(q *quantity, tolerance float64) (skew Skew) {
	for n, logs := range p.logsAmongDirs() {
		logs = slices.DeleteFunc(logs, p.isOutOfSum)
		if len(logs) < 2 || len(p.stores[n].Disks) < 2 || !p.movesLogs(int32(n)) {
			continue
		}
		for _, m := range p.dirLayout(int32(n), logs, false).measures {
			if dir, excess := m.furthest(tolerance); m.quantity == q {
				where := fmt.Sprint(p.ids[n], ":", p.stores[n].Dirs[dir].Path)
				skew.add(q, " over log dirs", where, m.load[dir], m.share[dir], excess)
			}
		}
	}
	return skew
}

// evenDirsOf evens one broker's dirs.
func (p *planning) evenDirsOf(n int32, logs []logOf) {
	store := &p.stores[n]
	for round := range mostRounds {
		l := p.dirLayout(n, logs, round == 0)
		paidFor, moved := l.copied, false
		cutShort := newSearch(l, min(1, 4/float64(len(p.all)))).solveWithin(p.budget + paidFor)
		p.budget -= l.copied - paidFor
		for k, log := range logs {
			from, to := p.plannedDir(log), int(l.slots[k].node)
			if from == to {
				continue
			}
			origin := p.dirOf(&p.parts[log.part], n)
			if from != origin {
				store.reserve(from, -l.items[k].size)
			}
			if to != origin {
				store.reserve(to, l.items[k].size)
			}
			p.dirs[log], moved = to, true
		}
		even := l.judge().flawless() && !slices.ContainsFunc(l.measures, func(m *measure) bool { return m.eased })
		if p.cutShort = p.cutShort || cutShort; even || cutShort || !moved && round > 0 {
			break
		}
	}
}

// dirLayout makes one broker's dirs the nodes. In the first round, a log that is
// to be copied anyway is at home nowhere, so that it goes where it is most use.
func (p *planning) dirLayout(n int32, logs []logOf, first bool) *layout {
	store := &p.stores[n]
	nodes, capacities := make([]node, len(store.Dirs)), make([]float64, len(store.Dirs))
	for dir := range nodes {
		if nodes[dir] = (node{urgency: 1, rack: placement.NoRack, fits: unlimited}); store.open[dir] {
			nodes[dir].counts, nodes[dir].receives, capacities[dir] = true, true, store.dirCapacity(dir)
			nodes[dir].room = store.roomIn(dir) / int64(len(store.Disks[store.Dirs[dir].Disk].Paths))
		}
	}
	l, rules := &layout{of: ofLogs, nodes: nodes}, placement.Among(store.open, capacities)
	bytes := float64(p.bytesOf(logs))
	for _, log := range logs {
		each, dir := &p.parts[log.part], []int32{int32(p.plannedDir(log))}
		size := p.sizeOf(log)
		it := item{part: each, rules: rules, size: size, sent: size, home: dir, lead: noNode}
		it.cost = bytesOnlyCopyCost + float64(size)*float64(len(logs))/max(bytes, 1)
		if first && int(dir[0]) != p.dirOf(each, n) {
			it.home = nil
			nodes[dir[0]].room += size
		}
		movable := each.hold == free && !each.home.Pinned && each.Steerable() &&
			(size > 0 || p.options.Traffic && writesHeld.of(each) > 0)
		l.add(it, dir, func(dir int32) bool { return movable && store.open[dir] })
	}
	l.index()
	for _, q := range dirQuantities(p.options) {
		l.balance(q, p.options.Tolerance, 0)
	}
	return l
}

// dirQuantities lists the loads that fall on a disk, and that the options want even.
func dirQuantities(o *Options) []*quantity {
	return lists.Filter([]*quantity{bytesHeld, writesHeld}, func(q *quantity) bool { return q.asked(o) })
}
