package planner

import "slices"

// peers sorts the nodes that count into groups that can carry equal loads.
type peers struct {
	all    []int32
	groups [][]int32
	group  []int32   // by node; 0 for a node that does not count
	share  []float64 // by group: the sum of its nodes' shares
	racks  int       // how many racks the nodes that count are in
}

// newPeers makes each rack a group if every factor is a multiple of the number
// of racks, for the rack rule then fixes what each rack holds.
func newPeers(nodes []node, factors []int) peers {
	p := peers{group: make([]int32, len(nodes))}
	var racks []int32
	for n, each := range nodes {
		if each.share > 0 {
			p.all = append(p.all, int32(n))
			if each.rack != noRack && !slices.Contains(racks, each.rack) {
				racks = append(racks, each.rack)
			}
		}
	}
	p.racks = len(racks)
	byRack := p.racks > 0 && len(factors) > 0 && !slices.ContainsFunc(factors, func(f int) bool { return f%p.racks != 0 })
	if !byRack {
		racks = []int32{noRack}
	}
	p.groups, p.share = make([][]int32, len(racks)), make([]float64, len(racks))
	for _, n := range p.all {
		if byRack {
			p.group[n] = int32(slices.Index(racks, nodes[n].rack))
		}
		g := p.group[n]
		p.groups[g] = append(p.groups[g], n)
		p.share[g] += nodes[n].share
	}
	return p
}

// around returns the node's group.
func (p *peers) around(n int32) []int32 { return p.groups[p.group[n]] }

// means returns what each node would carry if its group's load were even.
func (p *peers) means(nodes []node, load []int64) []float64 {
	means := make([]float64, len(nodes))
	for g, group := range p.groups {
		var total float64
		for _, n := range group {
			total += float64(load[n])
		}
		for _, n := range group {
			means[n] = total * nodes[n].share / p.share[g]
		}
	}
	return means
}

// racksShort is how many more racks the copies could span. A copy in an
// unknown rack is given the benefit of the doubt.
func (p *peers) racksShort(nodes []node, copies []int32) int {
	if p.racks == 0 {
		return 0
	}
	spanned := 0
	for i, n := range copies {
		if !inRackOf(nodes, n, copies[:i]) {
			spanned++
		}
	}
	return max(0, min(len(copies), p.racks)-spanned)
}

// inRackOf reports whether n shares its rack with another of the copies.
func inRackOf(nodes []node, n int32, copies []int32) bool {
	rack := nodes[n].rack
	return rack != noRack && slices.ContainsFunc(copies, func(other int32) bool { return other != n && nodes[other].rack == rack })
}
