package preflight

import (
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/formats/units"
)

// checkPolicy makes the policy's checks that are about the plan as a whole.
func (k *checker) checkPolicy(moves []move) {
	var plan []cluster.Assignment
	limit := k.rules.MostReplicas()
	changes := slices.ContainsFunc(moves, func(m move) bool { return m.entry >= 0 && m.changes() })
	if changes && k.c.PolicyUnread != nil {
		k.add(NeedsForce, "", "the plan is not checked against the policy: %v; give it with --policy FILE",
			k.c.PolicyUnread).PolicyUnread = true
	}
	if changes {
		k.checkNetwork(moves)
	}
	if !changes || limit == 0 {
		return
	}
	for _, m := range moves {
		if m.entry >= 0 {
			plan = append(plan, m.to)
		}
	}
	before, after := owntopic.ReplicasAfter(k.c, nil), owntopic.ReplicasAfter(k.c, plan)
	for _, b := range k.c.Brokers {
		if after[b.ID] > max(limit, before[b.ID]) {
			k.add(NeedsForce, "", "broker %d would hold %s, and the policy's limit is %s; move less there",
				b.ID, units.Count(after[b.ID], "replica"), units.Number(limit))
		}
	}
}

// checkNetwork objects to each broker that the plan takes over limits.network, or further over. Where the limit is out
// of reach, a plan that spreads the excess and adds none passes.
func (k *checker) checkNetwork(moves []move) {
	if k.rules.MostNetwork() == 0 {
		return
	}
	network := k.rules.NewNetwork()
	add := func(p *cluster.Partition, replicas []int32, times int64) {
		network.Add(p, k.rules.Nodes(make([]int32, 0, 8), replicas), times)
	}
	for i := range k.c.Partitions {
		add(&k.c.Partitions[i], k.c.Partitions[i].Target(), 1)
	}
	before := network.Overloads()
	for _, m := range moves {
		add(m.p, m.p.Target(), -1)
		add(m.p, m.to.Replicas, 1)
	}
	for _, over := range network.Overloads().Beyond(before) {
		k.add(NeedsForce, "", "%s; move less there, or raise limits.network", over).OverNetwork = true
	}
}
