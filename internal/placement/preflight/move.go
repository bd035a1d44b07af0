// Package preflight judges a plan against a cluster before anything changes:
// what is wrong with it, which disks it should use, and what it will cost.
package preflight

import (
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
)

type transferKind int8

const (
	copyIn  transferKind = iota // from the leader, to a new replica
	dirIn                       // from another directory of the same broker
	release                     // deleted when the move ends
)

// transfer is bytes that have yet to arrive at a broker, or to leave it.
type transfer struct {
	dir     string // "" when Kafka chooses, or did not say
	bytes   int64
	skipped int64 // of bytes: left in remote storage, so that the replica only grows to hold as much
	broker  int32
	kind    transferKind
	started bool // it goes on with or without the plan
	unsized bool // the partition's size is unknown, and bytes is 0
}

// move is what is left to do for one partition.
type move struct {
	p         *cluster.Partition
	to        cluster.Assignment
	entry     int // index in the plan, or -1 for a move in flight that the plan does not name
	transfers []transfer
	unsized   bool
}

// movesOf returns the plan's moves and then the others in flight. It passes
// over unknown partitions, and entries that repeat one.
func movesOf(c *cluster.Cluster, plan []cluster.Assignment) []move {
	moves := make([]move, 0, len(plan))
	planned := make(map[*cluster.Partition]bool, len(plan))
	find := finderIn(c)
	for i, a := range plan {
		if p := find(a.TopicPartition); p != nil && !planned[p] && len(a.Replicas) > 0 {
			planned[p] = true
			moves = append(moves, newMove(c, p, a, i))
		}
	}
	for _, p := range c.Moving() {
		if !planned[p] {
			moves = append(moves, newMove(c, p, cluster.Assignment{Replicas: p.Target()}, -1))
		}
	}
	return moves
}

// finderIn is c.Partition for a plan's entries, in which those of one topic are mostly neighbours.
func finderIn(c *cluster.Cluster) func(cluster.TopicPartition) *cluster.Partition {
	var topic []cluster.Partition
	return func(tp cluster.TopicPartition) *cluster.Partition {
		if len(topic) == 0 || topic[0].Topic != tp.Topic {
			topic = c.PartitionsOf(tp.Topic)
		}
		if i := int(tp.Partition); i >= 0 && i < len(topic) && topic[i].Partition == tp.Partition {
			return &topic[i]
		}
		return c.Partition(tp)
	}
}

func newMove(c *cluster.Cluster, p *cluster.Partition, to cluster.Assignment, entry int) move {
	m := move{p: p, to: to, entry: entry, unsized: !c.SizeKnown(p)}
	for _, id := range to.Replicas {
		if slices.Contains(p.Replicas, id) {
			m.keep(c, id)
		} else {
			m.add(transfer{kind: copyIn, broker: id, dir: to.DirOf(id), bytes: p.SizeBytes})
		}
	}
	for _, id := range cluster.Without(p.Replicas, to.Replicas) {
		m.release(disks.Holding(c, p, id), slices.Contains(p.Removing, id))
		if future := p.FutureOn(id); future != nil {
			m.release(*future, false)
		}
	}
	return m
}

// keep adds what is left to do for a replica that the partition has already.
func (m *move) keep(c *cluster.Cluster, id int32) {
	p, want := m.p, m.to.DirOf(id)
	future := p.FutureOn(id)
	if want == "" && future == nil && len(p.Adding) == 0 {
		return
	}
	log := disks.Holding(c, p, id)
	if slices.Contains(p.Adding, id) && !p.InSync(id) {
		if log.Dir == "" {
			log.Dir = want
		}
		m.add(transfer{kind: copyIn, broker: id, dir: log.Dir, bytes: p.SizeBytes - log.SizeBytes, started: true})
		log.SizeBytes = max(log.SizeBytes, p.SizeBytes)
	}
	if future != nil {
		if want == "" || want == future.Dir {
			m.add(transfer{kind: dirIn, broker: id, dir: future.Dir, bytes: log.SizeBytes - future.SizeBytes,
				started: true})
			m.release(log, true)
			return
		}
		m.release(*future, false)
	}
	if want != "" && want != log.Dir && (log.Dir != "" || !mayAlreadyBeIn(c.Broker(id), want)) {
		m.add(transfer{kind: dirIn, broker: id, dir: want, bytes: log.SizeBytes})
		m.release(log, false)
	}
}

// mayAlreadyBeIn reports whether a log that was not listed is missing because the path cannot be seen.
func mayAlreadyBeIn(b *cluster.Broker, path string) bool {
	if b == nil || b.Down {
		return true
	}
	dir := b.LogDir(path)
	return dir != nil && dir.Offline
}

func (m *move) add(t transfer) {
	t.bytes, t.unsized = max(t.bytes, 0), m.unsized
	if t.kind == copyIn {
		t.skipped = min(t.bytes, m.p.SizeBytes-m.p.BytesToCopy(t.broker))
	}
	m.transfers = append(m.transfers, t)
}

func (m *move) release(log cluster.Log, started bool) {
	m.add(transfer{kind: release, broker: log.Broker, dir: log.Dir, bytes: log.SizeBytes, started: started})
}

// planned reports whether the plan asks for the transfer.
func (m *move) planned(t transfer) bool {
	return m.entry >= 0 && (t.kind != dirIn || m.to.DirOf(t.broker) != "")
}

// changes reports whether the partition is not yet as its entry asks.
func (m *move) changes() bool {
	return m.p.Moving() || !slices.Equal(m.p.Replicas, m.to.Replicas) ||
		slices.ContainsFunc(m.transfers, func(t transfer) bool { return m.to.DirOf(t.broker) != "" })
}

// leaderBefore is the preferred leader. A move in flight has overwritten that, so the actual one stands in.
func leaderBefore(p *cluster.Partition) int32 {
	if p.Moving() || len(p.Replicas) == 0 {
		return p.Leader
	}
	return p.Replicas[0]
}
