package preflight

import (
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
)

// Impact is what a plan has left to do. Here and below, a sum of bytes is
// cluster.Unknown if any of its parts is.
type Impact struct {
	// Partitions counts those that change. In JSON, "partitions" is a plan's list.
	Partitions int   `json:"changed_partitions"`
	Unchanged  int   `json:"unchanged_partitions"`
	Copies     int   `json:"copies"`
	CopyBytes  int64 `json:"copy_bytes"`
	// CrossRackBytes is the part of CopyBytes that goes from a leader to a broker in another rack.
	CrossRackBytes int64          `json:"cross_rack_bytes"`
	DirMoves       int            `json:"dir_moves"`
	DirMoveBytes   int64          `json:"dir_move_bytes"`
	LeaderChanges  int            `json:"leader_changes"`
	Brokers        []BrokerImpact `json:"brokers"`
	// Changes lists the entries that change something, in the plan's order.
	Changes []Change `json:"-"`

	UnsizedCopies   Unsized `json:"-"`
	UnsizedDirMoves Unsized `json:"-"`
}

// Change is one entry's share of an Impact.
type Change struct {
	Entry int // index in the plan
	Bytes int64
	// DirMoves names the brokers that copy between their own directories.
	DirMoves []int32
	// From is the partition as an earlier step leaves it, or nil in the first.
	From *cluster.Partition
}

// BrokerImpact is one broker before, at peak and after. The peak is the worst
// order: everything arrives before anything leaves. Peak and after include the
// moves in flight; the traffic is the plan's alone. Leaders are preferred ones.
type BrokerImpact struct {
	ID   int32  `json:"id"`
	Rack string `json:"rack"`
	Down bool   `json:"down"`
	Fill

	ReplicasBefore int `json:"replicas_before"`
	ReplicasPeak   int `json:"replicas_peak"`
	ReplicasAfter  int `json:"replicas_after"`
	LeadersBefore  int `json:"leaders_before"`
	LeadersPeak    int `json:"leaders_peak"`
	LeadersAfter   int `json:"leaders_after"`

	InBytes      int64 `json:"in_bytes"`
	OutBytes     int64 `json:"out_bytes"` // what it sends as the current leader
	DirMoveBytes int64 `json:"dir_move_bytes"`

	// Dirs is set when the plan sends data to a named one of several directories.
	Dirs []DirImpact `json:"log_dirs,omitempty"`
}

// DirImpact is one log dir. The path "any" holds the copies whose directory Kafka will choose.
type DirImpact struct {
	Path string `json:"path"`
	Fill
}

// Fill is the bytes of a broker or a directory over a plan.
type Fill struct {
	CapacityBytes int64 `json:"capacity_bytes"` // or cluster.Unknown
	FreeBytes     int64 `json:"free_bytes"`     // now, or cluster.Unknown
	BytesBefore   int64 `json:"bytes_before"`
	BytesPeak     int64 `json:"bytes_peak"`
	BytesAfter    int64 `json:"bytes_after"`
}

func newFill(capacity, free, bytes int64) Fill {
	return Fill{CapacityBytes: capacity, FreeBytes: free, BytesBefore: bytes, BytesPeak: bytes, BytesAfter: bytes}
}

func (f *Fill) apply(t transfer) {
	if t.kind == release {
		f.BytesAfter -= t.bytes
		return
	}
	f.BytesPeak += t.bytes
	f.BytesAfter += t.bytes
}

// tally is a BrokerImpact while it is summed.
type tally struct {
	*BrokerImpact
	storage  *disks.Broker
	dirs     []DirImpact // as storage.Dirs, then "any"
	namesDir bool
	unsized  unsizedLogs
}

type tallies map[int32]*tally

// of lends a throwaway tally for a broker that does not exist.
func (ts tallies) of(id int32) *tally {
	if t := ts[id]; t != nil {
		return t
	}
	return newTally(&BrokerImpact{}, &disks.Broker{})
}

func newTally(b *BrokerImpact, storage *disks.Broker) *tally {
	t := &tally{BrokerImpact: b, storage: storage}
	total, usable := storage.Space()
	b.Fill = newFill(total, usable, storage.Bytes)
	for _, dir := range storage.Dirs {
		t.dirs = append(t.dirs, DirImpact{dir.Path, newFill(dir.TotalBytes, dir.UsableBytes, dir.Bytes)})
	}
	t.dirs = append(t.dirs, DirImpact{cluster.AnyDir, newFill(cluster.Unknown, cluster.Unknown, 0)})
	return t
}

// Measure sums up a plan. A move that is under way counts what it has left to copy.
func Measure(c *cluster.Cluster, plan []cluster.Assignment) Impact {
	impact := Impact{Brokers: make([]BrokerImpact, len(c.Brokers))}
	storage, brokers := disks.Survey(c), tallies{}
	for i, b := range c.Brokers {
		impact.Brokers[i] = BrokerImpact{ID: b.ID, Rack: b.Rack, Down: b.Down}
		brokers[b.ID] = newTally(&impact.Brokers[i], storage[b.ID])
	}
	for i := range c.Partitions {
		brokers.countStanding(&c.Partitions[i], c.SizeKnown(&c.Partitions[i]))
	}
	for _, m := range movesOf(c, plan) {
		brokers.countMove(&m)
		if m.entry >= 0 {
			impact.countEntry(&m, brokers)
		}
	}
	for _, t := range brokers {
		if t.namesDir && len(t.storage.Dirs) > 1 {
			t.Dirs = slices.DeleteFunc(t.dirs, func(d DirImpact) bool {
				return d.Path == cluster.AnyDir && d.BytesPeak == 0
			})
		}
		t.unsized.blur(&t.Fill)
		for i := range t.Dirs {
			t.unsized.blur(&t.Dirs[i].Fill)
		}
	}
	return impact
}

func (ts tallies) countStanding(p *cluster.Partition, sizeKnown bool) {
	for _, id := range p.Original() {
		t := ts.of(id)
		t.ReplicasBefore++
		t.ReplicasPeak++
		t.ReplicasAfter++
		if !sizeKnown {
			t.unsized.held++
		}
	}
	t := ts.of(leaderBefore(p))
	t.LeadersBefore++
	t.LeadersPeak++
	t.LeadersAfter++
}

func (ts tallies) countMove(m *move) {
	before := m.p.Original()
	for _, id := range cluster.Without(m.to.Replicas, before) {
		ts.of(id).ReplicasPeak++
		ts.of(id).ReplicasAfter++
	}
	for _, id := range cluster.Without(before, m.to.Replicas) {
		ts.of(id).ReplicasAfter--
	}
	if old := leaderBefore(m.p); len(m.to.Replicas) > 0 && m.to.Replicas[0] != old {
		ts.of(old).LeadersAfter--
		ts.of(m.to.Replicas[0]).LeadersPeak++
		ts.of(m.to.Replicas[0]).LeadersAfter++
	}
	for _, transfer := range m.transfers {
		t := ts.of(transfer.broker)
		t.apply(transfer)
		if transfer.unsized && transfer.kind == release {
			t.unsized.leaving++
		} else if transfer.unsized {
			t.unsized.arriving++
		}
		if i := t.storage.DirIndex(transfer.dir); i >= 0 {
			t.dirs[i].apply(transfer)
		} else if transfer.kind != release {
			t.dirs[len(t.dirs)-1].apply(transfer)
		}
	}
}

func (impact *Impact) countEntry(m *move, brokers tallies) {
	if !m.changes() {
		impact.Unchanged++
		return
	}
	impact.Partitions++
	if m.to.Replicas[0] != leaderBefore(m.p) {
		impact.LeaderChanges++
	}
	change := Change{Entry: m.entry}
	for _, t := range m.transfers {
		if t.kind == release || !m.planned(t) {
			continue
		}
		target := brokers.of(t.broker)
		target.namesDir = target.namesDir || m.to.DirOf(t.broker) != ""
		sum(&change.Bytes, t)
		if t.kind == copyIn {
			impact.Copies++
			impact.UnsizedCopies.count(t)
			sum(&impact.CopyBytes, t)
			sum(&target.InBytes, t)
			source := brokers.of(m.p.Leader)
			sum(&source.OutBytes, t)
			if source.Rack != target.Rack && source.Rack != "" && target.Rack != "" {
				sum(&impact.CrossRackBytes, t)
			}
		} else {
			impact.DirMoves++
			impact.UnsizedDirMoves.count(t)
			sum(&impact.DirMoveBytes, t)
			sum(&target.DirMoveBytes, t)
			change.DirMoves = append(change.DirMoves, t.broker)
		}
	}
	impact.Changes = append(impact.Changes, change)
}
