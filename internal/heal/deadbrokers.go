package heal

import (
	"fmt"
	"maps"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/runs/undo"
)

const deadBrokers = "dead_brokers"

func brokerCause(id int32) string { return fmt.Sprint(deadBrokers, "/", id) }

// findDeadBrokers has a step for each broker that is down, and that holds replicas or is in an unfinished run.
func (j *judge) findDeadBrokers() (steps []Step) {
	named := lists.Set(j.dead)
	for _, run := range j.Runs {
		for _, id := range j.downIn(j.Loaded[run.ID]) {
			named[id] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(named)) {
		held := len(j.partitionsThat(func(p *cluster.Partition) bool { return slices.Contains(p.Replicas, id) }))
		step := Step{
			Action: "rebuild them elsewhere",
			Reason: fmt.Sprintf("broker %d is dead, with %s", id, units.Count(held, "replica")),
			cause:  brokerCause(id), grace: graceOf(j.allows.DeadBrokers), broker: id,
		}
		switch {
		case held == 0:
			step.Action, step.State, step.Why = "keep runs off it", Waiting, "only an unfinished run names it"
		case j.isStarting(id) && j.isRipe(step.cause, *step.grace):
			step.State, step.Why = NeedsPerson, "its process runs, and may be recovering its logs; "+
				"if it will not come back, stop it, and it is repaired"
			fallthrough
		case j.isStarting(id):
			step.Reason = fmt.Sprintf("broker %d is fenced, with %s", id, units.Count(held, "replica"))
		}
		steps = append(steps, step)
	}
	return steps
}

// isStarting reports whether a broker that is down reads the quorum's log, as it does while it recovers its own.
func (j *judge) isStarting(id int32) bool {
	q := j.Quorum
	return q != nil && (slices.Contains(q.Observers, id) ||
		(q.Voter(id) != nil && !q.Now.IsZero() && !slices.Contains(q.Behind(), id)))
}

// unstranded returns the cluster as it is once the moves that wait for a lost replica have been cancelled.
func (j *judge) unstranded(lost func(p *cluster.Partition, broker int32) bool) *cluster.Cluster {
	c := *j.Cluster
	c.Partitions = slices.Clone(c.Partitions)
	for _, back := range undo.Cancel(j.Cluster, runs.Stranded(j.Cluster, lost)).Moves {
		p := c.Partition(back.TopicPartition)
		p.Logs = lists.Filter(p.Logs, func(log cluster.Log) bool { return !slices.Contains(p.Adding, log.Broker) })
		p.ISR, p.Offline = cluster.Without(p.ISR, p.Adding), cluster.Without(p.Offline, p.Adding)
		p.Replicas, p.Adding, p.Removing, p.Reassigning = back.Replicas, nil, nil, false
	}
	return &c
}

// rebuild empties dead brokers or failed disks, as far as it can. Its first choice is an empty broker in the same rack.
func (j *judge) rebuild(steps []Step) (proposal, error) {
	var o planner.Options
	for _, step := range steps {
		if step.dir == "" {
			o.Remove = append(o.Remove, step.broker)
		}
		for _, dir := range j.Broker(step.broker).FailedDirs() {
			o.RemoveDisks = append(o.RemoveDisks, planner.Disk{Broker: step.broker, Dir: dir})
		}
	}
	c := j.unstranded(func(p *cluster.Partition, id int32) bool {
		return slices.ContainsFunc(steps, func(step Step) bool {
			return step.broker == id && (step.dir == "" || slices.Contains(p.Offline, id))
		})
	})
	// A move that was only adding a dead broker needs nothing but its cancel, which the run makes too.
	var back []cluster.Assignment
	for _, was := range j.Moving() {
		if p := c.Partition(was.TopicPartition); was.Moving() && !p.Moving() {
			back = append(back, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: p.Replicas})
		}
	}
	var choices []func() (proposal, error)
	for _, onto := range j.lastResorts(c) {
		replacing := o
		replacing.Replace = heirs(onto, o.Remove)
		replacing.Remove = cluster.Without(o.Remove, slices.Collect(maps.Keys(replacing.Replace)))
		if len(replacing.Replace) > 0 {
			choices = append(choices, func() (proposal, error) { return j.propose(onto, replacing, back...) })
		}
		choices = append(choices, func() (proposal, error) { return j.propose(onto, o, back...) })
	}
	return j.firstWhole(choices...)
}

// heirs gives each dead broker an empty one of its rack and pool, where there is one.
func heirs(c *cluster.Cluster, dead []int32) map[int32]int32 {
	held, rules, chosen := owntopic.ReplicasAfter(c, nil), placement.Of(c), map[int32]int32{}
	for _, id := range dead {
		for n, b := range c.Brokers {
			if held[b.ID] == 0 && rules.Serves(int32(n)) && b.Rack == c.Broker(id).Rack &&
				rules.Pool(int32(n)) == rules.Pool(rules.Nodes(nil, []int32{id})[0]) {
				chosen[id], held[b.ID] = b.ID, 1
				break
			}
		}
	}
	return chosen
}
