package owntopic

import (
	"cmp"
	"slices"
	"strconv"

	"kafka/internal/cluster"
)

const mostReplicas = 3

// Place returns where a topic of ours belongs, given where it is: on up to three brokers that are not leaving,
// across racks. An empty broker may be about to be switched off, so it is a last choice, and only for a new topic.
func Place(c *cluster.Cluster, current, leaving []int32) []int32 {
	return place(c, current, leaving, ReplicasAfter(c, nil))
}

func place(c *cluster.Cluster, current, leaving []int32, holds map[int32]int) []int32 {
	replicas := slices.Clone(cluster.Without(current, leaving))
	candidates := slices.DeleteFunc(c.UpBrokers(), func(id int32) bool {
		unfit := !c.Answers(id) || c.Broker(id).Cordoned() || (holds[id] == 0 && len(replicas) > 0) ||
			slices.Contains(c.Barred.Replicas, id)
		return unfit || slices.Contains(leaving, id) || slices.Contains(replicas, id)
	})
	demerits := func(id int32) (n int) {
		rack := c.Broker(id).Rack
		inRack := func(other int32) bool { return c.Broker(other) != nil && c.Broker(other).Rack == rack }
		if rack != "" && slices.ContainsFunc(replicas, inRack) {
			n++
		}
		if holds[id] == 0 {
			n += 2
		}
		return n
	}
	for len(replicas) < mostReplicas && len(candidates) > 0 {
		best := slices.MinFunc(candidates, func(a, b int32) int { return cmp.Compare(demerits(a), demerits(b)) })
		replicas, candidates = append(replicas, best), cluster.Without(candidates, []int32{best})
	}
	return replicas
}

// ReplicasAfter counts each broker's replicas of other people's topics, once the plan is carried out.
func ReplicasAfter(c *cluster.Cluster, plan []cluster.Assignment) map[int32]int {
	holds := map[int32]int{}
	count := func(topic string, replicas []int32, each int) {
		for _, id := range replicas {
			if !cluster.IsOwnTopic(topic) {
				holds[id] += each
			}
		}
	}
	for i := range c.Partitions {
		count(c.Partitions[i].Topic, c.Partitions[i].Target(), 1)
	}
	for _, a := range plan {
		if p := c.Partition(a.TopicPartition); p != nil {
			count(a.Topic, p.Target(), -1)
			count(a.Topic, a.Replicas, 1)
		}
	}
	return holds
}

// Emptied returns the brokers from which the plan takes every replica of other people's topics.
func Emptied(c *cluster.Cluster, plan []cluster.Assignment) (brokers []int32) {
	before, after := ReplicasAfter(c, nil), ReplicasAfter(c, plan)
	for _, b := range c.Brokers {
		if before[b.ID] > 0 && after[b.ID] <= 0 {
			brokers = append(brokers, b.ID)
		}
	}
	return brokers
}

// Upkeep returns what makes our topics fit the cluster, given a plan that is about to be carried out. The edits go
// first: min.insync.replicas falls before a topic shrinks, and rises only after it has grown. A topic that is moving,
// that the plan moves, or that would keep a replica which is out of sync, stays where it is.
func Upkeep(c *cluster.Cluster, plan []cluster.Assignment, leaving []int32) (
	edits []cluster.ConfigEdit, moves []cluster.Assignment,
) {
	for _, topic := range []string{cluster.RunsTopic, cluster.PolicyTopic} {
		p := c.Partition(cluster.TopicPartition{Topic: topic})
		if p == nil {
			continue
		}
		edits = append(edits, Preserve(c, topic)...)
		target := p.Target()
		lags := func(id int32) bool { return !p.InSync(id) || !c.Answers(id) }
		if i := slices.IndexFunc(plan, func(a cluster.Assignment) bool { return a.Topic == topic }); i >= 0 {
			target = plan[i].Replicas
		} else if !p.Moving() && c.Answers(p.Leader) && !slices.ContainsFunc(cluster.Without(target, leaving), lags) {
			placed := place(c, target, leaving, ReplicasAfter(c, plan))
			if len(placed) > 0 && !slices.Equal(placed, target) {
				target = placed
				moves = append(moves, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: placed})
			}
		}
		if want, has := MinISR(min(len(p.Original()), len(target))), c.Topics[topic].MinISR; has != 0 && has != want {
			resource := cluster.TopicResource(topic)
			edits = append(edits, cluster.ConfigEdit{Resource: resource, Key: minISRKey, Value: strconv.Itoa(want)})
		}
	}
	return edits, moves
}
