package planner

import (
	"slices"
	"sync"
)

const (
	// laneCount is fixed, so that a plan does not depend on the number of cores.
	laneCount = 2
	// Lanes compare loads this often in a sweep, so that they do not both fill the same gap.
	laneMeetings = 80
)

// sweepInLanes is sweep for the largest layouts. Topics share nothing but the
// nodes' totals, so each lane solves its own against a copy of those.
func (l *layout) sweepInLanes(longest, laps int) {
	stretch := len(l.movable)/(laneCount*laneMeetings) + 1
	for rest := l.topics; len(rest) > 0; {
		var lanes [laneCount]*layout
		var group sync.WaitGroup
		for i := range lanes {
			count := 0
			for slots := 0; count < len(rest) && slots < stretch; count++ {
				slots += len(rest[count].movable)
			}
			lane, topics := l.newLane(), rest[:count]
			lanes[i], rest = lane, rest[count:]
			group.Go(func() { lane.solveTopics(topics, longest, laps) })
		}
		group.Wait()
		l.join(lanes[:])
	}
	for n := range l.onNode {
		l.onNode[n] = l.onNode[n][:0]
	}
	for _, s := range l.movable {
		l.enlist(s)
	}
}

// newLane returns a view with totals of its own, and its share of the room and the budget that are left.
func (l *layout) newLane() *layout {
	lane := *l
	lane.onNode, lane.incoming, lane.nodes, lane.measures = nil, slices.Clone(l.incoming), slices.Clone(l.nodes), nil
	lane.touchedLoads = nil
	lane.budget -= max(0, l.budget-l.copied) / laneCount * (laneCount - 1)
	for n := range lane.nodes {
		lane.nodes[n].room -= max(0, l.nodes[n].room-l.incoming[n]) / laneCount * (laneCount - 1)
	}
	for _, m := range l.measures {
		own := *m
		own.load = slices.Clone(m.load)
		lane.measures = append(lane.measures, &own)
	}
	return &lane
}

// join adds what each lane changed to the totals.
func (l *layout) join(lanes []*layout) {
	merge := func(total *int64, in func(*layout) int64) {
		before := *total
		for _, lane := range lanes {
			*total += in(lane) - before
		}
	}
	merge(&l.copied, func(lane *layout) int64 { return lane.copied })
	for n := range l.nodes {
		merge(&l.incoming[n], func(lane *layout) int64 { return lane.incoming[n] })
		for k, m := range l.measures {
			merge(&m.load[n], func(lane *layout) int64 { return lane.measures[k].load[n] })
		}
	}
}
