package policies

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/lists"
)

// coincidence is the probability below which a placement is taken to be somebody's intent.
const coincidence = 0.05

// footprint is where one topic lies once its moves have ended.
type footprint struct {
	topic   string
	brokers []int32 // sorted
	// factors has the replica count of each partition.
	factors  []int
	internal bool
	// ruleless topics can get no rule: it would replace their own constraints, or could not name them.
	ruleless bool
}

// group is some topics, and every broker that has a replica of one.
type group []footprint

func (g group) brokers() []int32 {
	return lists.Distinct(lists.Map(g, func(f footprint) []int32 { return f.brokers })...)
}

func (g group) topics() []string { return lists.Map(g, func(f footprint) string { return f.topic }) }

func (g group) userPartitions() int {
	users := lists.Filter(g, func(f footprint) bool { return !f.internal })
	return lists.Sum(users, func(f footprint) int { return len(f.factors) })
}

func (g group) internals() int { return lists.Count(g, func(f footprint) bool { return f.internal }) }

// A region is a pool, or the cluster outside its pools, with those of its topics that were placed by hand.
type region struct{ topics, pinned group }

// layout is what today's placement suggests.
type layout struct {
	pools []region
	rest  region
}

// readLayout finds pools in brokers that share no topic with the others, and pins the topics that keep to a few
// of their region's brokers. Every replica is in its home under the result, so it asks for no move.
func readLayout(c *cluster.Cluster) (l layout) {
	all := footprints(c)
	islands := islandsOf(all)
	if len(islands) == 0 {
		return l
	}
	// New topics go outside the pools, so that is where Kafka's own topics are, or else the most brokers.
	slices.SortStableFunc(islands, func(a, b group) int {
		return cmp.Or(b.internals()-a.internals(), len(b.brokers())-len(a.brokers()), len(b)-len(a))
	})
	rest, inUse := islands[0], len(all.brokers())
	for _, island := range islands[1:] {
		ruleless := slices.ContainsFunc(island, func(f footprint) bool { return f.ruleless })
		if !ruleless && island.chanceWithin(inUse) < coincidence {
			l.pools = append(l.pools, region{island, placedByHand(island)})
		} else {
			rest = append(rest, island...)
		}
	}
	l.rest = region{rest, placedByHand(rest)}
	return l
}

func footprints(c *cluster.Cluster) (all group) {
	for _, topic := range lists.Filter(c.TopicNames(), isUsers) {
		partitions := c.PartitionsOf(topic)
		targets := lists.Map(partitions, func(p cluster.Partition) []int32 { return p.Target() })
		all = append(all, footprint{
			topic: topic, brokers: lists.Distinct(targets...), internal: c.Topics[topic].Internal,
			factors:  lists.Map(targets, func(target []int32) int { return len(target) }),
			ruleless: c.Topics[topic].Constraints != nil || !policy.IsTopicName(topic),
		})
	}
	return all
}

// islandsOf splits the topics into groups that have no broker in common.
func islandsOf(all group) []group {
	parent := map[int32]int32{}
	root := func(id int32) int32 {
		for {
			above, found := parent[id]
			if !found {
				return id
			}
			if higher, found := parent[above]; found {
				parent[id] = higher
			}
			id = above
		}
	}
	all = lists.Filter(all, func(f footprint) bool { return len(f.brokers) > 0 })
	for _, f := range all {
		for _, id := range f.brokers[1:] {
			if a, b := root(f.brokers[0]), root(id); a != b {
				parent[b] = a
			}
		}
	}
	islands := lists.GroupBy(all, func(f footprint) int32 { return root(f.brokers[0]) })
	return lists.Map(islands, func(island []footprint) group { return island })
}

// chanceWithin bounds the probability that partitions thrown at random on so many brokers keep to as few as these do.
func (g group) chanceWithin(brokers int) float64 {
	used, byFactor := len(g.brokers()), map[int]int{}
	for _, f := range g {
		for _, factor := range f.factors {
			byFactor[factor]++
		}
	}
	logChance := logChoose(brokers, used)
	for _, factor := range slices.Sorted(maps.Keys(byFactor)) {
		logChance += float64(byFactor[factor]) * (logChoose(used, factor) - logChoose(brokers, factor))
	}
	return math.Exp(logChance)
}

func logChoose(n, k int) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// placedByHand returns the topics that keep to too few of the group's brokers for chance. A topic that is older than
// some brokers looks the same, and pinning it would defeat the first rebalance. So where the group seems to have
// grown, the topics on its older brokers are compared only with each other.
func placedByHand(g group) group {
	brokers, tries := len(g.brokers()), float64(len(g))
	confined := group(lists.Filter(g, func(f footprint) bool {
		return group{f}.chanceWithin(brokers)*tries < coincidence
	}))
	if len(confined) == 0 {
		return nil
	}
	widest := slices.MaxFunc(confined, func(a, b footprint) int { return len(a.brokers) - len(b.brokers) })
	for _, older := range [][]int32{widest.brokers, confined.brokers()} {
		old, _ := g.splitBy(older)
		if len(older) < brokers && (2*old.userPartitions() > g.userPartitions() || old.internals() > 0) {
			_, elsewhere := confined.splitBy(older)
			return append(placedByHand(old), elsewhere.pinnable()...)
		}
	}
	if 2*confined.userPartitions() > g.userPartitions() {
		return nil // pinning most of a cluster is no first policy
	}
	return confined.pinnable()
}

// splitBy tells the topics that lie wholly on these brokers from the others.
func (g group) splitBy(brokers []int32) (within, others group) {
	among := lists.Set(brokers)
	for _, f := range g {
		if slices.ContainsFunc(f.brokers, func(id int32) bool { return !among[id] }) {
			others = append(others, f)
		} else {
			within = append(within, f)
		}
	}
	return within, others
}

func (g group) pinnable() group {
	return lists.Filter(g, func(f footprint) bool { return !f.ruleless && !f.internal })
}
