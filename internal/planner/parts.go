package planner

import (
	"iter"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// A part is a partition while it is being planned. Its brokers are nodes of the fleet.
type part struct {
	*cluster.Partition
	// size is what a new replica comes to hold, and sent what it has to copy.
	size, sent int64
	// sizes is as origin: what each replica holds. It is nil where all hold size.
	sizes []int64
	// home is where it may live, with factor replicas.
	home *placement.Home
	// origin is where it is, or is already moving to; replicas is where the plan has it so far.
	origin, replicas []int32
	// evicted lists brokers that it must leave though they stay in service.
	evicted []int32
	// stays lists those that it was to leave, and cannot.
	stays  []int32
	topic  int32
	factor int
	// lead is the broker that can lead it without a change, or noNode.
	lead int32
	hold hold
	// fragile is set where a copy would stop writes, so that it gets only those that the flags name.
	fragile bool
	// own marks this program's topics, which balancing leaves out of its sums.
	own bool
}

// A hold is why a partition gets no new assignment.
type hold uint8

const (
	free hold = iota
	notSelected
	alreadyMoving
	offline
	onCordoned
	overBudget
	frozen
	kept
)

// readParts returns the cluster's partitions, each at its entry in plan if it has one.
func (f *fleet) readParts(c *cluster.Cluster, plan []cluster.Assignment) []part {
	byPartition := func(a, b cluster.Assignment) int { return a.Compare(b.TopicPartition) }
	if !slices.IsSortedFunc(plan, byPartition) {
		plan = slices.SortedStableFunc(slices.Values(plan), byPartition)
	}
	parts := make([]part, len(c.Partitions))
	nodes := make([]int32, 0, 3*len(parts))
	topic, receivers := int32(-1), f.unlikeReceivers(c)
	for i := range parts {
		p := &c.Partitions[i]
		if i == 0 || p.Topic != c.Partitions[i-1].Topic {
			topic++
		}
		ids := p.Target()
		for ; len(plan) > 0 && plan[0].Compare(p.TopicPartition) <= 0; plan = plan[1:] {
			if plan[0].TopicPartition == p.TopicPartition {
				ids = plan[0].Replicas
			}
		}
		start := len(nodes)
		nodes = f.rules.Nodes(nodes, ids)
		origin := slices.Clip(nodes[start:])
		parts[i] = part{
			Partition: p, size: max(p.SizeBytes, 0), sent: max(p.MostToCopy(receivers), 0),
			origin: origin, replicas: origin, topic: topic, factor: len(origin),
			home: f.rules.Keeping(p.Topic, len(origin)), own: cluster.IsOwnTopic(p.Topic),
		}
		if slices.ContainsFunc(p.Logs, func(log cluster.Log) bool { return log.SizeBytes != p.SizeBytes }) {
			parts[i].sizes = lists.Map(origin, func(n int32) int64 { return p.BytesOn(f.ids[n]) })
		}
	}
	return parts
}

// unlikeReceivers returns one broker that may receive and skips what is tiered, and one that does not, if there are.
func (f *fleet) unlikeReceivers(c *cluster.Cluster) (ids []int32) {
	for _, skips := range []bool{false, true} {
		is := func(n int32) bool { return f.nodes[n].receives && c.Brokers[n].SkipsTiered == skips }
		if i := slices.IndexFunc(f.all, is); i >= 0 {
			ids = append(ids, f.ids[f.all[i]])
		}
	}
	return ids
}

// sizeOn returns what the partition holds, or would, on the broker.
func (p *part) sizeOn(n int32) int64 {
	if i := slices.Index(p.origin, n); p.sizes != nil && i >= 0 {
		return p.sizes[i]
	}
	return p.size
}

// bytesOn is sizeOn as the balance counts it.
func (p *part) bytesOn(n int32) int64 {
	if p.own {
		return 0
	}
	return p.sizeOn(n)
}

// inScope reports whether the job is about the partition at all.
func (p *part) inScope() bool { return p.hold != notSelected && p.hold != kept }

// isBalanced reports whether the partition may be changed only to even the loads.
func (p *part) isBalanced() bool { return p.hold == free && !p.own && !p.home.Pinned }

// touched reports whether the plan changes which brokers hold the partition.
func (p *part) touched() bool { return !cluster.SameBrokers(p.origin, p.replicas) }

// carriers returns the brokers that carry a quantity of the partition, and the home that shares it out.
func (p *part) carriers(led bool) ([]int32, *placement.Home) {
	if led {
		return p.leader(), p.home.Leader.With(p.leader())
	}
	return p.replicas, p.home.With(p.replicas)
}

// eachTopic yields the index of each topic's first partition, and its partitions.
func eachTopic(parts []part) iter.Seq2[int, []part] {
	return func(yield func(int, []part) bool) {
		for first, end := 0, 1; end <= len(parts); end++ {
			if end == len(parts) || parts[end].topic != parts[first].topic {
				if !yield(first, parts[first:end]) {
					return
				}
				first = end
			}
		}
	}
}

// leader returns the preferred leader, as a list that is empty if there is none.
func (p *part) leader() []int32 { return p.replicas[:min(1, len(p.replicas))] }

func (p *part) isNewOn(n int32) bool { return !slices.Contains(p.origin, n) }

// lags reports whether the broker has a replica that is out of sync.
func (f *fleet) lags(p *part, n int32) bool { return !p.isNewOn(n) && !p.InSync(f.ids[n]) }

// mustLeave reports whether the flags take the partition off the broker.
func (f *fleet) mustLeave(p *part, n int32) bool {
	return (f.leaving[n] || slices.Contains(p.evicted, n)) && !slices.Contains(p.stays, n)
}

// inOrderOf returns the brokers of to in the order of from, each newcomer in
// the place of one that left, of its own rack if there is one: [1,2,3] and {1,3,4} give [1,4,3].
func inOrderOf(nodes []node, from, to []int32) []int32 {
	if cluster.SameBrokers(from, to) {
		return from
	}
	ordered := slices.Clone(from)
	newcomers := slices.Clone(cluster.Without(to, from))
	for _, anyRack := range []bool{false, true} {
		for i, old := range ordered {
			k := slices.IndexFunc(newcomers, func(n int32) bool { return anyRack || nodes[n].rack == nodes[old].rack })
			if k >= 0 && !slices.Contains(to, old) {
				ordered[i] = newcomers[k]
				newcomers = slices.Delete(newcomers, k, k+1)
			}
		}
	}
	return append(slices.DeleteFunc(ordered, func(n int32) bool { return !slices.Contains(to, n) }), newcomers...)
}
