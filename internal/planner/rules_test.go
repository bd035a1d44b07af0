package planner_test

import (
	"math"
	"slices"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/planner"
)

// broken lists the rules of docs/planning.md that a cluster with equal disks
// breaks, by number. It shares no code with the planner.
func broken(c *cluster.Cluster, gone ...int32) []int {
	var all []int32
	byRack := map[string][]int32{}
	for _, b := range c.Brokers {
		if !slices.Contains(gone, b.ID) {
			all, byRack[b.Rack] = append(all, b.ID), append(byRack[b.Rack], b.ID)
		}
	}
	racks, groups := len(byRack), [][]int32{all}
	if byRack[""] != nil {
		racks = 0
	} else if !slices.ContainsFunc(c.Partitions, func(p cluster.Partition) bool { return len(p.Replicas)%racks != 0 }) {
		groups = nil
		for _, group := range byRack {
			groups = append(groups, group)
		}
	}
	var rules []int
	note := func(rule int, ok bool) {
		if !ok && !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	for _, p := range c.Partitions {
		note(1, racksSpanned(c, p.Replicas) >= min(racks, len(p.Replicas)))
	}
	one := func(cluster.Partition) int64 { return 1 }
	rate := func(p cluster.Partition) int64 { return p.BytesInPerSec }
	everyone := [][]int32{all}
	note(2, within(loads(c.Partitions, false, func(p cluster.Partition) int64 { return p.SizeBytes }), groups, 0.05, false))
	note(3, within(loads(c.Partitions, false, one), groups, 0.05, true))
	note(4, within(loads(c.Partitions, true, one), everyone, 0.05, true))
	for _, topic := range c.TopicNames() {
		parts := c.PartitionsOf(topic)
		note(5, within(loads(parts, false, one), groups, 0, true))
		for _, led := range loads(parts, true, one) {
			note(6, led <= math.Ceil(float64(len(parts))/float64(len(all))))
		}
	}
	note(7, within(loads(c.Partitions, false, rate), groups, 0.05, false) && within(loads(c.Partitions, true, rate), everyone, 0.10, false))
	slices.Sort(rules)
	return rules
}

// balanced leaves traffic aside.
func balanced(c *cluster.Cluster, gone ...int32) bool {
	rules := broken(c, gone...)
	return len(rules) == 0 || rules[0] == 7
}

func racksSpanned(c *cluster.Cluster, replicas []int32) int {
	var racks []string
	for _, id := range replicas {
		if rack := c.Broker(id).Rack; !slices.Contains(racks, rack) {
			racks = append(racks, rack)
		}
	}
	return len(racks)
}

func loads(parts []cluster.Partition, leadersOnly bool, amount func(cluster.Partition) int64) map[int32]float64 {
	load := map[int32]float64{}
	for _, p := range parts {
		for i, id := range p.Replicas {
			if i == 0 || !leadersOnly {
				load[id] += float64(amount(p))
			}
		}
	}
	return load
}

func within(load map[int32]float64, groups [][]int32, tolerance float64, whole bool) bool {
	for _, group := range groups {
		var total float64
		for _, id := range group {
			total += load[id]
		}
		mean := total / float64(len(group))
		for _, id := range group {
			if off := math.Abs(load[id] - mean); off > mean*(tolerance+1e-8) && (!whole || off >= 1) {
				return false
			}
		}
	}
	return true
}

// A bill is what a plan costs.
type bill struct {
	bytes           int64
	copies, leaders int
}

func billOf(c *cluster.Cluster, plan []cluster.Assignment) (b bill) {
	for _, a := range plan {
		p := c.Partition(a.TopicPartition)
		added := len(cluster.Without(a.Replicas, p.Replicas))
		b.copies += added
		b.bytes += int64(added) * p.SizeBytes
		if a.Replicas[0] != p.Replicas[0] {
			b.leaders++
		}
	}
	return b
}

// plan plans with the default limits, and checks what must hold of every plan.
func plan(t testing.TB, c *cluster.Cluster, o planner.Options) planner.Result {
	t.Helper()
	result, err := planner.Plan(c, defaults(o))
	if err != nil {
		t.Fatal(err)
	}
	for i, a := range result.Assignments {
		p := c.Partition(a.TopicPartition)
		factor := len(p.Replicas)
		if o.ReplicationFactor > 0 {
			factor = o.ReplicationFactor
		}
		distinct := len(slices.Compact(slices.Sorted(slices.Values(a.Replicas))))
		switch {
		case i > 0 && result.Assignments[i-1].Compare(a.TopicPartition) >= 0:
			t.Fatalf("%v is out of order", a)
		case p.Moving() || p.Leader == cluster.NoLeader:
			t.Fatalf("%v is moving or offline", a)
		case distinct != factor || len(a.Replicas) != factor:
			t.Fatalf("%v should have %d replicas", a, factor)
		case slices.Equal(a.Replicas, p.Replicas) && a.LogDirs == nil:
			t.Fatalf("%v changes nothing", a)
		}
		for _, id := range a.Replicas {
			isNew := !slices.Contains(p.Replicas, id)
			if b := c.Broker(id); b.Cordoned() || slices.Contains(o.Remove, id) || isNew && (b.Down || o.Onto != nil && !slices.Contains(o.Onto, id)) {
				t.Fatalf("%v must not name broker %d", a, id)
			}
		}
	}
	return result
}
