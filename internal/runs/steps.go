package runs

import (
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/lists"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
)

// mostSteps bounds the passes over the cluster that a review makes.
const mostSteps = 100

// steps splits the entries so that each step names a partition once: the first has the first entry of every
// partition, the next their second ones, and so on. Two entries of one file stay together, to be refused.
func (f *Files) steps(c *cluster.Cluster) []Files {
	if len(f.Stages) == 0 || slices.Min(f.Stages) == slices.Max(f.Stages) {
		return []Files{*f}
	}
	// A partition that has reached a later entry is not taken through the earlier ones again.
	reached := map[cluster.TopicPartition]int{}
	for i, e := range f.Entries {
		if p := c.Partition(e.TopicPartition); p != nil && slices.Equal(p.Target(), e.Replicas) {
			reached[e.TopicPartition] = f.Stages[i]
		}
	}
	type place struct{ stage, step int }
	steps, last := []Files{{}}, map[cluster.TopicPartition]place{}
	for i, e := range f.Entries {
		if f.Stages[i] < reached[e.TopicPartition] {
			continue
		}
		at, seen := last[e.TopicPartition]
		if seen && at.stage != f.Stages[i] {
			at.step++
		}
		if at.step == len(steps) {
			steps = append(steps, Files{})
		}
		last[e.TopicPartition] = place{f.Stages[i], at.step}
		step := &steps[at.step]
		step.Entries, step.Stages = append(step.Entries, e), append(step.Stages, f.Stages[i])
	}
	return steps
}

func checkSteps(steps []Files, o Options) error {
	switch last := steps[len(steps)-1]; {
	case len(steps) > mostSteps:
		return exit.Refuse("%s is in more than %d plan files; run fewer at once",
			last.Entries[0].TopicPartition, mostSteps)
	case len(steps) > 1 && o.Detach:
		return exit.Refuse("%s is in several plan files, which --detach cannot run one after another; "+
			"leave --detach out, or run one file at a time", last.Entries[0].TopicPartition)
	}
	return nil
}

// outlook returns one entry for each partition: the one that c shows it moving to, or else its last. Nil stays nil.
func outlook(c *cluster.Cluster, plan []cluster.Assignment) []cluster.Assignment {
	kept, index := plan[:0:0], make(map[cluster.TopicPartition]int, len(plan))
	for _, a := range plan {
		i, seen := index[a.TopicPartition]
		if !seen {
			index[a.TopicPartition], kept = len(kept), append(kept, a)
		} else if p := c.Partition(a.TopicPartition); p == nil || !p.Moving() ||
			!slices.Equal(p.Target(), kept[i].Replicas) {
			kept[i] = a
		}
	}
	return kept
}

// checkedStep is a step with its log dirs chosen, and the cluster that it begins from.
type checkedStep struct {
	from   *cluster.Cluster
	plan   []cluster.Assignment
	stages []int
}

// moves turns a reviewed plan into a run's moves. Earlier runs may know where a move in flight began.
func (r *Review) moves(earlier []*journal.Run) (moves []journal.Move) {
	known := journal.LastMoves(earlier)
	for _, step := range r.steps {
		moves = append(moves, executor.Moves(step.from, step.plan, step.stages, known)...)
	}
	lost := lists.Set(r.Lost)
	for i := range moves {
		moves[i].AcceptsLoss = lost[moves[i].TopicPartition] && moves[i].Leader == cluster.NoLeader
	}
	return moves
}
