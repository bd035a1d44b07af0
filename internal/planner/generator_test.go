package planner_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/planner"
)

const (
	gb       = 1_000_000_000
	hugeDisk = 1 << 55
)

func defaults(o planner.Options) planner.Options {
	o.Tolerance, o.MinFree = 0.05, 0.20
	return o
}

// A shape describes a cluster that has just grown: the last brokers are empty.
type shape struct {
	brokers, empty, racks, topics int
	factors, widths               []int // each topic draws one of each
}

var everydayWidths = []int{1, 1, 1, 2, 3, 3, 6, 6, 8, 12, 12, 16, 24, 30, 50, 64}

func oneOf[T any](r *rand.Rand, list ...T) T { return list[r.IntN(len(list))] }

// grow builds the shape, with replicas spread over racks and sizes that span orders of magnitude.
func (s shape) grow(r *rand.Rand) *cluster.Cluster {
	c := &cluster.Cluster{}
	for i := range s.brokers {
		b := cluster.Broker{ID: int32(i + 1),
			LogDirs: []cluster.LogDir{{Path: "/data", TotalBytes: hugeDisk, UsableBytes: hugeDisk}}}
		if s.racks > 0 {
			b.Rack = fmt.Sprint("rack", i%s.racks)
		}
		c.Brokers = append(c.Brokers, b)
	}
	old := c.Brokers[:s.brokers-s.empty]
	for t := range s.topics {
		name, factor, start := fmt.Sprintf("t%05d", t), min(oneOf(r, s.factors...), len(old)), r.IntN(len(old))
		typical := min(50, math.Exp(1.7*r.NormFloat64())) * gb * float64(min(1, r.IntN(10)))
		keptFor := oneOf[int64](r, 50_000, 200_000, 600_000)
		for i := range oneOf(r, s.widths...) {
			p := cluster.Partition{TopicPartition: cluster.TopicPartition{Topic: name, Partition: int32(i)}}
			p.SizeBytes = int64(typical * (0.6 + 0.8*r.Float64()))
			p.BytesInPerSec = p.SizeBytes / keptFor
			p.Replicas = []int32{old[(start+i)%len(old)].ID}
			for len(p.Replicas) < factor {
				b := old[r.IntN(len(old))]
				crowds := slices.ContainsFunc(p.Replicas, func(id int32) bool { return c.Brokers[id-1].Rack == b.Rack })
				if !slices.Contains(p.Replicas, b.ID) && (!crowds || len(p.Replicas) >= min(s.racks, len(old))) {
					p.Replicas = append(p.Replicas, b.ID)
				}
			}
			p.Leader, p.ISR = p.Replicas[0], p.Replicas
			c.Partitions = append(c.Partitions, p)
		}
	}
	return c
}

// oddCluster has mixed replication factors, and by chance missing, uneven or
// broken racks, giant partitions, partitions of one size, and unlike disks.
func oddCluster(r *rand.Rand) *cluster.Cluster {
	c := shape{
		brokers: 4 + r.IntN(5), empty: r.IntN(3), racks: r.IntN(5), topics: 1 + r.IntN(7),
		factors: oneOf(r, []int{1}, []int{2}, []int{3}, []int{1, 2, 3}, []int{2, 3}), widths: []int{1, 2, 3, 6, 10, 16},
	}.grow(r)
	some := func() *cluster.Broker { return &c.Brokers[r.IntN(len(c.Brokers))] }
	switch r.IntN(8) {
	case 0:
		some().Rack = ""
	case 1, 2:
		some().Rack = some().Rack
	case 3:
		some().LogDirs[0].TotalBytes *= 2
	}
	switch kind := r.IntN(6); kind {
	case 0:
		c.Partitions[r.IntN(len(c.Partitions))].SizeBytes = 2000 * gb
	case 1, 2:
		for i := range c.Partitions {
			c.Partitions[i].SizeBytes = int64(kind-1) * (gb + r.Int64N(1000))
		}
	}
	return c
}

// kill takes a broker down, as the controller would show it.
func kill(c *cluster.Cluster, id int32) {
	*c.Broker(id) = cluster.Broker{ID: id, Down: true}
	for i := range c.Partitions {
		p := &c.Partitions[i]
		if !slices.Contains(p.Replicas, id) {
			continue
		}
		p.ISR, p.Offline, p.Leader = cluster.Without(p.ISR, []int32{id}), append(p.Offline, id), cluster.NoLeader
		if len(p.ISR) > 0 {
			p.Leader = p.ISR[0]
		}
	}
}

// applied returns the cluster after the plan has run.
func applied(c *cluster.Cluster, plan []cluster.Assignment) *cluster.Cluster {
	after := &cluster.Cluster{Brokers: c.Brokers, Topics: c.Topics, Policy: c.Policy, Barred: c.Barred}
	after.Partitions = slices.Clone(c.Partitions)
	for _, a := range plan {
		p := after.Partition(a.TopicPartition)
		lagging, gone := cluster.Without(p.Replicas, p.ISR), cluster.Without(p.Replicas, a.Replicas)
		var logs []cluster.Log
		for _, id := range a.Replicas {
			if dir := a.DirOf(id); dir != "" {
				logs = append(logs, cluster.Log{Broker: id, Dir: dir, SizeBytes: p.BytesOn(id)})
			} else if log := p.LogOn(id); log != nil {
				logs = append(logs, *log)
			}
		}
		p.Replicas, p.Logs, p.Offline = a.Replicas, logs, cluster.Without(p.Offline, gone)
		p.ISR = cluster.Without(a.Replicas, lagging)
		p.Leader = p.ISR[0]
	}
	return after
}
