package planner

import (
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// A fleet is the brokers as nodes. Its slices but all are in the order of the cluster's Brokers.
type fleet struct {
	rules   *placement.Rules
	ids     []int32
	indexOf map[int32]int32
	nodes   []node
	stores  []store
	leaving []bool
	// all lists the nodes that count, and barred those that would but for a bar.
	all, barred []int32
}

func newFleet(c *cluster.Cluster, o *Options) fleet {
	f := fleet{indexOf: make(map[int32]int32, len(c.Brokers))}
	// What each dir holds matters only where there is a choice of dirs, and takes a pass over every replica.
	surveyed := c
	if !slices.ContainsFunc(c.Brokers, func(b cluster.Broker) bool { return len(b.LogDirs) > 1 }) {
		surveyed = &cluster.Cluster{Brokers: c.Brokers}
	}
	survey, job := disks.Survey(surveyed), placement.Job{Demoted: o.Demote, IgnoreRacks: o.IgnoreRacks}
	for n, b := range c.Brokers {
		s := newStore(b.ID, survey[b.ID], o, &c.Barred)
		_, replaced := o.Replace[b.ID]
		leaving := replaced || slices.Contains(o.Remove, b.ID) || b.LogDirs != nil && !slices.Contains(s.emptied, false)
		// The rules know of bars, but not of the dirs being emptied.
		if leaving || !s.isOpen() && (slices.Contains(s.emptied, true) || !slices.Contains(s.barred, true)) {
			job.Leaving = append(job.Leaving, b.ID)
		}
		job.Capacities = append(job.Capacities, s.capacity())
		f.ids, f.indexOf[b.ID] = append(f.ids, b.ID), int32(n)
		f.stores, f.leaving = append(f.stores, s), append(f.leaving, leaving)
	}
	f.discountBarredDirs(job.Capacities)
	f.rules = placement.For(c, job)
	for n := range int32(len(f.ids)) {
		each := node{counts: f.rules.Serves(n), urgency: 1, rack: f.rules.Rack(n)}
		each.barredFromLeading = f.rules.BarredFromLeading(n)
		if f.rules.Barred(n) {
			f.barred = append(f.barred, n)
		}
		if each.counts {
			f.all, each.receives = append(f.all, n), len(o.Onto) == 0 || slices.Contains(o.Onto, f.ids[n])
		}
		f.nodes = append(f.nodes, each)
	}
	return f
}

// discountBarredDirs sizes a broker with a barred dir by what it holds, between its disks with that dir and without.
// So the bar is no reason to fill it, whether or not the dir's logs have left the broker, and none to empty it.
func (f *fleet) discountBarredDirs(capacities []float64) {
	var bytes, capacity float64
	for n := range f.stores {
		if s := &f.stores[n]; !slices.Contains(s.barred, true) && s.Bytes > 0 && !f.leaving[n] {
			bytes, capacity = bytes+float64(s.Bytes), capacity+capacities[n]
		}
	}
	for n := range f.stores {
		s := &f.stores[n]
		if !slices.Contains(s.barred, true) || bytes == 0 {
			continue
		}
		if filled := float64(s.Bytes) / bytes * capacity; filled < (1-scoreTolerance)*capacities[n] {
			capacities[n] = max(filled, s.capacityWithout(s.barred))
		}
	}
}

// orRelease adds to some advice that a mark could be lifted, where there is one.
func (p *planning) orRelease(advice string) string {
	ids := slices.Concat(p.idsOf(p.barred), p.cluster.Barred.Leaders)
	for _, dir := range p.cluster.Barred.Dirs {
		ids = append(ids, dir.Broker)
	}
	if len(ids) == 0 {
		return advice
	}
	return advice + ", or lift a mark with kafka release " + units.IDs(lists.Distinct(ids))
}

// counts reports whether the rules apply to the broker.
func (f *fleet) counts(n int32) bool { return f.nodes[n].counts }

func (f *fleet) idsOf(nodes []int32) []int32 {
	return lists.Map(nodes, func(n int32) int32 { return f.ids[n] })
}
