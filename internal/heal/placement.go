package heal

import (
	"kafka/internal/cluster"
	"kafka/internal/placement"
	"kafka/internal/planner"
)

const misplacement = "placement"

func (j *judge) findMisplacement() []Step {
	rules, held := placement.Of(j.Cluster), map[int32]int{}
	movable := func(p *cluster.Partition) bool {
		return !cluster.IsOwnTopic(p.Topic) && !rules.Home(p.Topic, len(p.Replicas)).Frozen
	}
	found := j.partitionsThat(func(p *cluster.Partition) bool {
		overLimit := false
		for _, id := range p.Replicas {
			if rules.MostReplicas() > 0 && !cluster.IsOwnTopic(p.Topic) {
				held[id]++
				overLimit = overLimit || held[id] > rules.MostReplicas()
			}
		}
		return movable(p) && (overLimit || rules.Broken(p.Topic, p.Replicas) != nil)
	})
	steps := j.aboutPartitions(misplacement, "the policy or the rack rule is broken by %s (%s)",
		"mend them with the fewest copies", found)
	if probation := j.onProbation(); len(steps) > 0 && len(probation) > 0 { // it may be the only one that fits
		steps[0].State, steps[0].Why = Waiting, j.whyOnProbation(probation[0])
	}
	return steps
}

func (j *judge) fixPlacement([]Step) (proposal, error) {
	return j.propose(j.Cluster, planner.Options{FixPlacement: true})
}
