// Package placement says where a replica may live, what each broker's fair share is, and whether there is room.
// The planner, preflight, status and the executor all ask here, so they cannot disagree.
//
// A node is a broker's index in the cluster's Brokers.
package placement

import (
	"math"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/formats/policy"
)

// NoRack is the rack of a broker that has none, or is down and forgotten.
const NoRack = -1

// mostOwnReplicas is the replication factor of this program's topics, where the cluster has the brokers.
const mostOwnReplicas = 3

// A Job is what one plan adds to the cluster's own rules.
type Job struct {
	// Leaving brokers have no share of anything, and Demoted ones none of leading.
	Leaving, Demoted []int32
	// IgnoreRacks lifts the even spread over racks, but not the racks that the policy names.
	IgnoreRacks bool
	// Capacities is by node: the size of its disks, or 0 if that is unknown. With none, brokers are alike.
	Capacities []float64
}

// Rules are the rules of one cluster. They keep what they work out, so they serve one goroutine.
type Rules struct {
	// Racks names the racks by their numbers.
	Racks []string
	// Rackless lists the brokers whose missing rack turns the even spread off, where others have one.
	Rackless []int32

	c      *cluster.Cluster
	job    Job
	policy policy.Policy
	nodeOf map[int32]int32
	// All by node.
	rackOf []int32
	poolOf []string
	serves []bool
	// barred marks the brokers that would serve but for a bar.
	barred []bool

	spreads bool
	homes   map[homeKey]*Home
	// topic and rule are the last looked up. Partitions come in order, so that saves nearly every match.
	topic string
	rule  *policy.Rule
}

type homeKey struct {
	rule   *policy.Rule
	factor int
	own    bool
	// keeps is set where the partition keeps that many replicas, though its rule says another number.
	keeps bool
}

// Of returns the rules of a cluster as it stands.
func Of(c *cluster.Cluster) *Rules { return For(c, Job{}) }

// For returns the rules of a cluster during a job.
func For(c *cluster.Cluster, job Job) *Rules {
	count := len(c.Brokers)
	r := &Rules{c: c, job: job, homes: map[homeKey]*Home{}, nodeOf: make(map[int32]int32, count)}
	r.rackOf, r.poolOf, r.serves = slices.Repeat([]int32{NoRack}, count), make([]string, count), make([]bool, count)
	r.barred = make([]bool, count)
	if c.Policy != nil {
		r.policy = *c.Policy
	}
	r.policy.Retired = c.Retired()
	for n, b := range c.Brokers {
		r.nodeOf[b.ID] = int32(n)
		if b.Rack != "" {
			if !slices.Contains(r.Racks, b.Rack) {
				r.Racks = append(r.Racks, b.Rack)
			}
			r.rackOf[n] = int32(slices.Index(r.Racks, b.Rack))
		}
		open := len(b.LogDirs) == 0 || slices.ContainsFunc(b.LogDirs, TakesLogs)
		r.serves[n] = !b.Down && open && !slices.Contains(job.Leaving, b.ID) && !r.Retired(int32(n))
		if r.serves[n] && b.Rack == "" {
			r.Rackless = append(r.Rackless, b.ID)
		}
		r.spreads = r.spreads || r.serves[n] && b.Rack != "" && !job.IgnoreRacks
		// A bar comes after the racks have been judged, so that it turns no rule on.
		shut := len(b.LogDirs) > 0 && !slices.ContainsFunc(b.LogDirs, func(d cluster.LogDir) bool {
			return MayFill(c, b.ID, d)
		})
		if r.serves[n] && (shut || slices.Contains(c.Barred.Replicas, b.ID)) {
			r.serves[n], r.barred[n] = false, true
		}
	}
	for pool, ids := range r.policy.Pools {
		for _, n := range r.Nodes(nil, ids) {
			r.poolOf[n] = pool
		}
	}
	if !r.spreads {
		r.Rackless = nil
	}
	r.spreads = r.spreads && r.Rackless == nil
	return r
}

// Nodes appends the node of each broker that the cluster has.
func (r *Rules) Nodes(nodes, ids []int32) []int32 {
	for _, id := range ids {
		if n, known := r.nodeOf[id]; known {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// Serves reports whether the broker is in service: up, staying, not barred, and with a log dir that takes logs.
func (r *Rules) Serves(n int32) bool { return r.serves[n] }

// Barred reports whether only a bar keeps the broker out of service. It keeps what it holds and leads.
func (r *Rules) Barred(n int32) bool { return r.barred[n] }

// BarredFromLeading reports whether the broker may get no leadership, though it keeps what it has.
func (r *Rules) BarredFromLeading(n int32) bool {
	return slices.Contains(r.c.Barred.Leaders, r.c.Brokers[n].ID)
}

// Retired reports whether the policy, or kafka retire, wants the broker empty.
func (r *Rules) Retired(n int32) bool { return slices.Contains(r.policy.Retired, r.c.Brokers[n].ID) }

// Pool returns the name of the broker's pool, or "".
func (r *Rules) Pool(n int32) string { return r.poolOf[n] }

// Spreads reports whether replicas are to be even over racks.
func (r *Rules) Spreads() bool { return r.spreads }

// Rack returns the number of the broker's rack, or NoRack if it has none or racks are ignored.
func (r *Rules) Rack(n int32) int32 {
	if !r.spreads {
		return NoRack
	}
	return r.rackOf[n]
}

// MostReplicas is how many replicas a broker may hold, or 0 for any number.
func (r *Rules) MostReplicas() int { return r.policy.Limits.Replicas }

// OwnFactor is how many replicas this program's topics should have.
func (r *Rules) OwnFactor() (factor int) {
	for n, b := range r.c.Brokers {
		if !slices.Contains(r.job.Leaving, b.ID) && !r.Retired(int32(n)) && !r.barred[n] {
			factor++
		}
	}
	return min(factor, mostOwnReplicas)
}

// Home returns where a partition of the topic may live, with that many replicas unless its rule says how many.
func (r *Rules) Home(topic string, factor int) *Home { return r.home(r.keyOf(topic, factor)) }

// Keeping is Home for a partition that keeps its number of replicas, whatever its rule says. One with fewer than the
// rule's racks ask for has the rule's home, any part of which it may fill.
func (r *Rules) Keeping(topic string, factor int) *Home {
	key := r.keyOf(topic, factor)
	wanted := key.rule.Factor()
	key.keeps = wanted > 0 && (factor > wanted || factor < wanted && len(key.rule.Racks) == 0)
	return r.home(key)
}

func (r *Rules) keyOf(topic string, factor int) homeKey {
	if topic != r.topic {
		r.topic, r.rule = topic, r.c.RuleOf(topic)
	}
	return homeKey{rule: r.rule, factor: factor, own: cluster.IsOwnTopic(topic)}
}

// Obstacle says why the brokers in service cannot meet a rule with that many replicas, or returns "".
// A nil rule stands for the topics that have none.
func (r *Rules) Obstacle(rule *policy.Rule, factor int) string {
	return r.home(homeKey{rule: rule, factor: factor}).Obstacle
}

// TakesLogs reports whether a log dir can receive a replica.
func TakesLogs(dir cluster.LogDir) bool { return !dir.Offline && !dir.Cordoned }

// MayFill reports whether a log dir can receive a replica, and is not barred.
func MayFill(c *cluster.Cluster, broker int32, dir cluster.LogDir) bool {
	return TakesLogs(dir) && !c.Barred.Dir(broker, dir.Path)
}

// Room returns how many bytes a disk of known size can take and keep minFree of it free. It may be negative.
func Room(disk disks.Disk, minFree float64) int64 {
	return disk.UsableBytes - int64(math.Round(minFree*float64(disk.TotalBytes)))
}
