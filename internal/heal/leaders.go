package heal

import (
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/placement"
	"kafka/internal/planner"
)

const leaders = "leaders"

// misled returns the partitions whose preferred leader could lead, and does not, unless that is one of those.
func (j *judge) misled(barred []int32) []*cluster.Partition {
	rules := placement.Of(j.observed)
	return j.partitionsThat(func(p *cluster.Partition) bool {
		if len(p.Replicas) == 0 || p.Leader == p.Replicas[0] || !p.InSync(p.Replicas[0]) || cluster.IsOwnTopic(p.Topic) {
			return false
		}
		return !slices.Contains(barred, p.Replicas[0]) &&
			slices.ContainsFunc(rules.Nodes(nil, p.Replicas[:1]), rules.Home(p.Topic, len(p.Replicas)).Leader.Admits)
	})
}

func (j *judge) findWrongLeaders() []Step {
	const reason, action = "the preferred leader does not lead %s (%s)", "elect it"
	if due := j.misled(j.Barred.Leaders); len(due) > 0 {
		return j.aboutPartitions(leaders, reason, action, due)
	}
	waiting := j.misled(j.observed.Barred.Leaders)
	steps := j.aboutPartitions(leaders, reason, action, waiting)
	for i := range steps {
		steps[i].State, steps[i].Why = Waiting, j.whyOnProbation(waiting[0].Replicas[0])
	}
	return steps
}

func (j *judge) elect([]Step) (r proposal, err error) {
	var plan []cluster.Assignment
	undone := j.undoneTopics()
	for _, p := range j.misled(j.Barred.Leaders) {
		if !undone[p.Topic] {
			plan = append(plan, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: p.Replicas})
		}
	}
	r.header.Settings = j.Settings
	r.Review, err = j.check(j.Cluster, plan, j.Settings)
	return r, err
}

// undemoted returns the partitions that a demotion has missed: they were moving then, or have been made since.
func (j *judge) undemoted() []*cluster.Partition {
	demoted, rules := j.observed.Barred.Leaders, placement.Of(j.observed)
	return j.partitionsThat(func(p *cluster.Partition) bool {
		return len(p.Replicas) > 0 && slices.Contains(demoted, p.Replicas[0]) && !cluster.IsOwnTopic(p.Topic) &&
			len(cluster.Without(p.ISR, demoted)) > 0 && !rules.Home(p.Topic, len(p.Replicas)).Frozen
	})
}

func (j *judge) findDemotedLeaders() []Step {
	return j.aboutPartitions(leaders+"/demoted", "a demoted broker is the preferred leader of %s (%s)",
		"put another replica first", j.undemoted())
}

func (j *judge) demote([]Step) (proposal, error) {
	partitions := lists.Map(j.undemoted(), func(p *cluster.Partition) cluster.TopicPartition { return p.TopicPartition })
	r, err := j.propose(j.Cluster, planner.Options{Demote: j.observed.Barred.Leaders, Partitions: partitions})
	if err == nil && len(r.Plan) == 0 {
		r.Review = nil
	}
	return r, err
}
