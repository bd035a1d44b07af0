package planner

import "kafka/internal/placement"

// A measure tracks one quantity on every node.
type measure struct {
	*quantity
	// byItem is what a copy carries, as a rule. The copy that leads carries byLead on top, unless that is nil,
	// and with ownSizes a replica carries its own size where it is. layout.carried knows of both.
	byItem, byLead []int64
	ownSizes       bool
	// base is by node: the part of its load that no item of the layout stands for.
	base  []int64
	load  []int64          // by node
	bands []placement.Band // by node
	// share is by node: its fair share.
	share []float64
	// ceiling, if set, is a load that no move takes a node over.
	ceiling int64
	// eased is set when the rule cannot be met, and bands are the nearest that might be.
	eased bool
	// unit turns a load into average copies, in which all costs are reckoned.
	unit float64
	// perMean is by node: one over its share.
	perMean []float64
	// shift is by node: what is added to its load when it is priced. It is the
	// Lagrange multiplier of the node's band, as a load.
	shift []float64
	penalty
}

// track returns a measure without bands, or nil if no item has any of the quantity.
func (l *layout) track(q *quantity, ceiling int64) *measure {
	nodes := len(l.nodes)
	m := &measure{
		quantity: q, ceiling: ceiling, byItem: make([]int64, len(l.items)), load: make([]int64, nodes),
		bands: make([]placement.Band, nodes), perMean: make([]float64, nodes), shift: make([]float64, nodes),
		base: make([]int64, nodes),
	}
	if q.led && l.of == ofReplicas {
		m.byLead = make([]int64, len(l.items))
	}
	var total float64
	var shares placement.Shares
	for i := range l.items {
		it := &l.items[i]
		l.weigh(m, i, &shares)
		var sum int64
		for s := it.first; s < it.end; s++ {
			amount := l.carried(m, s, l.slots[s].node)
			m.load[l.slots[s].node], sum = m.load[l.slots[s].node]+amount, sum+amount
		}
		if total += float64(sum); m.byLead != nil && it.end > it.first {
			sum -= m.byLead[i]
		}
		shares.Add(it.rules, float64(sum)/float64(max(it.end-it.first, 1)))
	}
	for n, base := range m.base {
		m.load[n] += base
	}
	if total == 0 {
		return nil
	}
	if m.unit = 1; !q.whole() {
		m.unit = float64(len(l.slots)) / total
	}
	m.share = shares.ByNode(nodes)
	for n, share := range m.share {
		m.perMean[n] = 1 / max(share, 1)
	}
	l.measures = append(l.measures, m)
	return m
}

// weigh sets what an item carries, and shares out whatever its own home does not.
func (l *layout) weigh(m *measure, i int, shares *placement.Shares) {
	p := l.items[i].part
	each, leader := m.split(p)
	switch l.of {
	case ofReplicas:
		m.byItem[i], m.ownSizes = each, m.ownSizes || m.quantity == bytesHeld && p.sizes != nil
		if leader > 0 {
			m.byLead[i] = leader
			shares.Add(p.home.Leader.With(p.leader()), float64(leader))
		}
	case ofLeaders:
		if m.byItem[i] = leader; each > 0 {
			shares.Add(p.home.With(p.replicas), float64(each))
			for _, n := range p.replicas {
				m.base[n] += each
			}
		}
	case ofLogs:
		if m.byItem[i] = each; m.quantity == bytesHeld && !p.own {
			m.byItem[i] = l.items[i].size
		}
	}
}

// carried returns what a slot puts on a node, or with noNode on one that it has to be copied to.
func (l *layout) carried(m *measure, s, n int32) int64 {
	if m.byLead == nil && !m.ownSizes {
		return m.byItem[l.slots[s].item]
	}
	return l.carriedUnevenly(m, s, n)
}

func (l *layout) carriedUnevenly(m *measure, s, n int32) int64 {
	i := l.slots[s].item
	switch it := &l.items[i]; {
	case m.ownSizes:
		return it.part.bytesOn(n)
	case m.byLead != nil && s == it.leadSlot:
		return m.byItem[i] + m.byLead[i]
	}
	return m.byItem[i]
}

// balance adds the rule that each node carry its fair share of the quantity.
func (l *layout) balance(q *quantity, tolerance float64, ceiling int64) {
	if m := l.track(q, ceiling); m != nil {
		l.setBands(m, q.slack*tolerance)
	}
}

// limit adds the rule that no node carry more of the quantity than its most.
func (l *layout) limit(q *quantity, ceiling int64, most func(n int32) float64) {
	if m := l.track(q, ceiling); m != nil {
		for _, n := range l.all {
			m.bands[n].High = most(n)
		}
	}
}

// cap is limit for a load that may be too much for the nodes together. Each group that has too much is evened instead.
func (l *layout) cap(q *quantity, tolerance float64, most func(n int32) float64) {
	m := l.track(q, 0)
	if m == nil {
		return
	}
	for _, group := range l.groups {
		var load, room, sharers float64
		for _, n := range group {
			if m.share[n] > 0 {
				load, room, sharers = load+float64(m.load[n]), room+most(n), sharers+1
			}
		}
		for _, n := range group {
			if m.bands[n].High = most(n); load > room {
				m.bands[n].High += (load*(1+tolerance/2) - room) / sharers
			}
		}
	}
}

// over is how far a load is above the ceiling.
func (m *measure) over(load int64) int64 {
	if m.ceiling == 0 {
		return 0
	}
	return max(0, load-m.ceiling)
}
