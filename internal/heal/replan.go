package heal

import (
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/placement/preflight"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
)

// replan returns the rest of a person's run, with the dead brokers out of it. The run's request is not planned anew:
// each partition still goes where the person saw it going, but for the replicas that can no longer be there.
func (j *judge) replan(steps []Step) (proposal, error) {
	run := j.Loaded[steps[0].run]
	dead := j.stalling(run)
	from := j.unstranded(func(_ *cluster.Partition, id int32) bool { return slices.Contains(dead, id) })
	var intended []cluster.Assignment
	touched := map[cluster.TopicPartition]bool{}
	for _, chain := range journal.Chains(run.Moves) {
		at := slices.IndexFunc(chain, func(i int) bool { return isUnmade(&run.Moves[i]) })
		if at < 0 {
			continue
		}
		m, last := &run.Moves[chain[at]], &run.Moves[chain[len(chain)-1]]
		p, names := m.In(from), slices.Concat(m.From.Replicas, m.To.Replicas, last.To.Replicas)
		touched[m.TopicPartition] = len(cluster.Without(names, dead)) < len(names)
		switch {
		case p == nil || (p.Moving() && !m.Underway(p)):
		case m.Underway(p):
			intended = append(intended, m.Target())
		case touched[m.TopicPartition]:
			intended = append(intended, cluster.Assignment{
				TopicPartition: m.TopicPartition, Replicas: rebase(p.Replicas, m.From.Replicas, last.To.Replicas, dead),
			})
		case !m.Status.Phase.Ended() && cluster.SameBrokers(p.Replicas, m.From.Replicas):
			intended = append(intended, last.Target())
		}
	}
	from = withBrokers(from, j.downIn(run))
	after := preflight.After(from, intended)
	after.Retiring = slices.Concat(after.Retiring, j.draining())
	after.Barred = j.observed.Barred // this is a repair, which cannot wait for a probation to end
	o := planner.Options{
		Remove: dead, FixPlacement: true, KeepFactors: true, Tolerance: runs.DefaultTolerance, MinFree: run.Settings.MinFree,
	}
	for _, a := range intended {
		if touched[a.TopicPartition] {
			o.Topics = append(o.Topics, a.Topic)
		}
	}
	var result planner.Result
	var err error
	if o.Topics != nil {
		o.Topics = lists.Distinct(o.Topics)
		result, err = runs.MakePlan(after, o)
	}
	for i, a := range intended {
		at, found := slices.BinarySearchFunc(result.Assignments, a.TopicPartition, cluster.Assignment.Compare)
		if found && touched[a.TopicPartition] && !from.Partition(a.TopicPartition).Moving() {
			intended[i] = result.Assignments[at]
		}
		if !from.Partition(a.TopicPartition).Moving() {
			intended[i] = intended[i].Yielding(after.Barred.Leaders)
		}
	}
	r := proposal{header: journal.Run{Settings: run.Settings, Goal: run.Goal}}
	if err == nil {
		r.Review, err = j.check(from, intended, run.Settings)
	}
	return r, err
}

// rebase returns a move's target for a partition that is no longer where the move began. Brokers that a repair has
// brought in stand in for the dead ones. A dead one may be left, for the planner to replace.
func rebase(now, from, to, dead []int32) []int32 {
	standIns := cluster.Without(now, slices.Concat(from, to))
	return lists.Map(to, func(id int32) int32 {
		if slices.Contains(dead, id) && len(standIns) > 0 {
			id, standIns = standIns[0], standIns[1:]
		}
		return id
	})
}

// withBrokers returns the cluster with those brokers as down, where it has forgotten them.
func withBrokers(c *cluster.Cluster, ids []int32) *cluster.Cluster {
	with := *c
	with.Brokers = slices.Clone(c.Brokers)
	for _, id := range ids {
		if c.Broker(id) == nil {
			with.Brokers = append(with.Brokers, cluster.Broker{ID: id, Down: true})
		}
	}
	slices.SortFunc(with.Brokers, func(a, b cluster.Broker) int { return int(a.ID - b.ID) })
	return &with
}
