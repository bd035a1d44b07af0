package capacity

import (
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/placement/preflight"
	"kafka/internal/planner"
	"kafka/internal/runs"
)

// isSmall reports whether the planner has time to decide the close cases, at up to half a second for each refusal.
// They matter most there, since one replica is a large part of a disk.
func (p *pool) isSmall() bool {
	const mostBrokers, mostReplicas = 16, 500
	return len(p.Brokers) <= mostBrokers &&
		lists.Sum(p.Partitions, func(each cluster.Partition) int { return len(each.Replicas) }) <= mostReplicas
}

// undrainableByPlan is the planner's own word: a broker that it can empty neither now nor after a rebalance, or nil.
func (p *pool) undrainableByPlan(c *cluster.Cluster, brokers []cluster.Broker, gone []int32) (
	b *cluster.Broker, rebalanced bool,
) {
	if b = p.refused(c, brokers, gone); b == nil {
		return nil, false
	}
	even, err := planner.Plan(c, p.planning(gone, true))
	if err != nil || len(even.Assignments) == 0 {
		return b, false
	}
	return p.refused(preflight.After(c, even.Assignments), brokers, gone), true
}

func (p *pool) refused(c *cluster.Cluster, brokers []cluster.Broker, gone []int32) *cluster.Broker {
	for i, b := range brokers {
		if !planner.Fits(c, p.planning(append(slices.Clip(gone), b.ID), false)) {
			return &brokers[i]
		}
	}
	return nil
}

func (p *pool) planning(gone []int32, rebalance bool) planner.Options {
	return planner.Options{
		Remove: gone, Rebalance: rebalance, ExcludeTopics: p.frozenTopics,
		Tolerance: runs.DefaultTolerance, MinFree: p.minFree,
	}
}
