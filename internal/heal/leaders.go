package heal

import (
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/placement"
)

const leaders = "leaders"

// misled returns the partitions whose preferred leader could lead, and does not.
func (j *judge) misled() []*cluster.Partition {
	rules := placement.Of(j.Cluster)
	return j.partitionsThat(func(p *cluster.Partition) bool {
		if len(p.Replicas) == 0 || p.Leader == p.Replicas[0] || !p.InSync(p.Replicas[0]) || cluster.IsOwnTopic(p.Topic) {
			return false
		}
		return slices.ContainsFunc(rules.Nodes(nil, p.Replicas[:1]), rules.Home(p.Topic, len(p.Replicas)).Leader.Admits)
	})
}

func (j *judge) findWrongLeaders() []Step {
	return j.aboutPartitions(leaders, "the preferred leader does not lead %s (%s)", "elect it", j.misled())
}

func (j *judge) elect([]Step) (r proposal, err error) {
	var plan []cluster.Assignment
	undone := j.undoneTopics()
	for _, p := range j.misled() {
		if !undone[p.Topic] {
			plan = append(plan, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: p.Replicas})
		}
	}
	r.header.Settings = j.Settings
	r.Review, err = j.check(j.Cluster, plan, j.Settings)
	return r, err
}
