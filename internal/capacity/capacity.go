// Package capacity says whether a cluster is the right size, what it survives, and when it is full. It does no I/O.
package capacity

import (
	"maps"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/traffic"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/planner"
	"kafka/internal/runs"
)

// The verdicts, in the order in which one pool's decides the cluster's.
const (
	Under      = "under_provisioned"
	Unknown    = "unknown"
	Over       = "over_provisioned"
	RightSized = "right_sized"
)

// lopsidedBeyond is how far from its share a broker must be for a rebalance to be advised.
const lopsidedBeyond = 0.1

// Options are a question. The rest is about the cluster as it would be.
type Options struct {
	// Options has MinFree, and the pace that a rebalance is timed at.
	runs.Options
	// Add has brokers by where they go: RACK, POOL, POOL/RACK, or "" for the smallest racks.
	Add    map[string]int
	Remove []int32
	// Growth is the fraction by which every size and rate grows.
	Growth float64
}

// Report is the answer. With a WhatIf, all of it is about the cluster after that.
type Report struct {
	ClusterID string `json:"cluster_id"`
	Verdict   string `json:"verdict"`
	// Add and Remove sum the pools'. Brokers without a rack are under "".
	Add    map[string]int `json:"add"`
	Remove map[string]int `json:"remove"`
	// Rebalance says that the load lies unevenly, whatever the cluster's size.
	Rebalance bool    `json:"rebalance"`
	MinFree   float64 `json:"min_free"`
	Pools     []Pool  `json:"pools"`
	// Peak is with every broker up, and nil without rates. NetworkLimit is the policy's, or 0.
	Peak         *Peak  `json:"peak"`
	NetworkLimit int64  `json:"network_limit_bytes_per_sec,omitempty"`
	WorstBroker  *Loss  `json:"worst_broker"`
	Racks        []Loss `json:"racks"`
	Disks        []Disk `json:"disks"`
	// CPU is nil without Prometheus.
	CPU    *CPUReport `json:"cpu"`
	WhatIf *WhatIf    `json:"what_if,omitempty"`
	// Unseen says what the figures leave out.
	Unseen []string `json:"unseen"`
}

// Pool is the verdict on brokers that share their topics with no others. That of the rest has the name "".
type Pool struct {
	Name    string         `json:"name"`
	Brokers []int32        `json:"brokers"`
	Verdict string         `json:"verdict"`
	Why     string         `json:"why"`
	Add     map[string]int `json:"add"`
	Remove  map[string]int `json:"remove"`
	// RoomBytes is what the brokers may hold in all, and RoomAfterLoss what fits without any one. Either may be -1.
	Bytes         int64 `json:"size_bytes"`
	RoomBytes     int64 `json:"room_bytes"`
	RoomAfterLoss int64 `json:"room_after_loss_bytes"`
}

// Assess answers for a full observation, or a snapshot.
func Assess(c *cluster.Cluster, o Options) (*Report, error) {
	if c.PolicyUnread != nil {
		return nil, exit.Refuse("the answer depends on the policy: %w; give it with --policy FILE", c.PolicyUnread)
	}
	r := &Report{ClusterID: c.ID, Add: map[string]int{}, Remove: map[string]int{}, MinFree: o.Under(c).MinFree}
	f := newFleet(c, r.MinFree)
	if len(o.Add)+len(o.Remove) > 0 || o.Growth != 0 {
		var err error
		if f, r.WhatIf, err = f.suppose(o); err != nil {
			return nil, err
		}
	}
	load := newLoad(f.Cluster)
	load.cpu = newProcessors(c, f.Cluster)
	for _, p := range f.pools(load) {
		judged := p.judge()
		r.Pools, r.Rebalance = append(r.Pools, judged), r.Rebalance || p.lopsided
		for rack, count := range judged.Add {
			r.Add[rack] += count
		}
		for rack, count := range judged.Remove {
			r.Remove[rack] += count
		}
	}
	r.Verdict = Unknown
	for _, verdict := range []string{RightSized, Over, Unknown, Under} {
		if slices.ContainsFunc(r.Pools, func(p Pool) bool { return p.Verdict == verdict }) {
			r.Verdict = verdict
		}
	}
	r.Rebalance = r.Rebalance ||
		(r.WhatIf == nil && planner.SkewOf(c, nil, planner.Options{Tolerance: lopsidedBeyond}).Worst != "")
	if c.Policy != nil {
		r.NetworkLimit = c.Policy.Limits.Network
	}
	r.Peak, r.WorstBroker, r.Racks = load.losses()
	r.Disks, r.CPU = f.forecast(), load.cpu.report()
	r.Unseen = unseen(f, r)
	return r, nil
}

func unseen(f *fleet, r *Report) []string {
	notes := []string{"memory and disk speed, which Kafka does not report"}
	if r.CPU == nil {
		notes[0] = "CPU, " + notes[0] + "; --metrics-url reads CPU from Prometheus"
	}
	add := func(applies bool, note string) {
		if applies {
			notes = append(notes, note)
		}
	}
	add(r.Peak == nil, "rates and retention, which this snapshot lacks; kafka snapshot --traffic records them")
	dated := slices.ContainsFunc(f.Partitions, func(p cluster.Partition) bool { return p.Writes != nil })
	add(r.Peak != nil && !dated, "retention, which this snapshot lacks; kafka snapshot --traffic records it")
	add(r.Peak != nil && !traffic.ReadsAreMeasured(f.Cluster), "readers that commit no offsets")
	add(r.Peak != nil, "fetches from followers, which count as the leader's")
	add(r.Peak != nil && r.NetworkLimit == 0, "how much the network can carry, unless the policy has limits.network")
	compacted := func(t cluster.Topic) bool { return t.Retention.Compacted }
	add(slices.ContainsFunc(slices.Collect(maps.Values(f.Topics)), compacted), "how compacted topics grow")
	segmentless := func(t cluster.Topic) bool { return t.Retention.Known && t.Retention.SegmentBytes == 0 }
	add(slices.ContainsFunc(slices.Collect(maps.Values(f.Topics)), segmentless),
		"segment.bytes and segment.ms, which this snapshot lacks; Kafka's defaults stand in")
	down := lists.Filter(f.Brokers, func(b cluster.Broker) bool { return b.Down })
	add(len(down) > 0, "the disks of "+units.Brokers(lists.Map(down, func(b cluster.Broker) int32 { return b.ID }))+
		", down now, whose replicas are counted on the others")
	add(len(f.HiddenTopics()) > 0, "topics that this login may not describe")
	return append(notes, traffic.Notes(f.Cluster)...)
}
