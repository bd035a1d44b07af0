// Package planner decides where replicas should be.
package planner

import (
	"errors"
	"slices"

	"kafka/internal/cluster"
)

// Disk names one log dir of one broker.
type Disk struct {
	Broker int32
	Dir    string
}

// Options are the planning flags.
type Options struct {
	// Topics and ExcludeTopics hold names or globs. No Topics means all.
	Topics, ExcludeTopics []string
	ExcludeInternal       bool
	Onto, Remove, Demote  []int32
	RemoveDisks           []Disk
	Replace               map[int32]int32 // old -> new
	ReplicationFactor     int             // 0 keeps each partition's own

	LeadersOnly, BytesOnly, FixRacks, Disks, Rebalance, Traffic bool

	IgnoreRacks bool
	Tolerance   float64 // a fraction
	MaxBytes    int64   // 0 is no limit
	MinFree     float64 // a fraction
}

// Result is a plan, and where it falls short.
type Result struct {
	// Assignments holds the partitions that change, in order.
	Assignments []cluster.Assignment
	// Unmet names each rule that the plan does not meet, and why.
	Unmet []string
}

// Plan evens replica counts, and empties the brokers in Remove and Replace.
func Plan(c *cluster.Cluster, o Options) (Result, error) {
	count := map[int32]int{}
	for i := range c.Partitions {
		for _, b := range c.Partitions[i].Target() {
			count[b]++
		}
	}
	leaves := func(b int32) bool { _, old := o.Replace[b]; return old || slices.Contains(o.Remove, b) }
	narrow := !o.Rebalance && len(o.Remove)+len(o.Replace) > 0
	var result Result
	for i := range c.Partitions {
		p := &c.Partitions[i]
		if p.Moving() {
			continue
		}
		replicas := slices.Clone(p.Replicas)
		for k, from := range replicas {
			to := int32(-1)
			for _, b := range c.UpBrokers() {
				if !leaves(b) && !slices.Contains(replicas, b) && (to < 0 || count[b] < count[to]) {
					to = b
				}
			}
			if to < 0 && leaves(from) {
				return Result{}, errors.New("too few brokers would be left; add one, or name fewer in --remove")
			}
			if to >= 0 && (leaves(from) || !narrow && count[from] > count[to]+1) {
				replicas[k] = to
				count[from]--
				count[to]++
			}
		}
		if !slices.Equal(replicas, p.Replicas) {
			result.Assignments = append(result.Assignments, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: replicas})
		}
	}
	return result, nil
}

// Score returns the 0-100 balance of c with plan applied, ignoring the leaving brokers.
func Score(c *cluster.Cluster, plan []cluster.Assignment, leaving []int32) int {
	target := map[cluster.TopicPartition][]int32{}
	for _, a := range plan {
		target[a.TopicPartition] = a.Replicas
	}
	count := map[int32]int{}
	for i := range c.Partitions {
		replicas, planned := target[c.Partitions[i].TopicPartition]
		if !planned {
			replicas = c.Partitions[i].Target()
		}
		for _, b := range replicas {
			count[b]++
		}
	}
	least, most := len(c.Partitions), 0
	for _, b := range cluster.Without(c.UpBrokers(), leaving) {
		least, most = min(least, count[b]), max(most, count[b])
	}
	if most-least <= 1 {
		return 100
	}
	return 100 * least / most
}
