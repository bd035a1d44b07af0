// Package sim is a simulated Kafka for tests. Processes run against it request by request in simulated time, so a
// seed decides how they interleave, and where they crash. It reads throttles with code of its own, so that it can
// catch the product out, and it fails the test at once on what must never happen.
package sim

import (
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
)

// MB is a megabyte.
const MB = 1_000_000

// Broker is one server.
type Broker struct {
	ID       int32
	Rack     string
	Dirs     []string
	Capacity int64 // of each dir
	// A killed broker is dead at once, and fenced when the cluster notices.
	Dead, Fenced bool
	// Unregistered takes it off the cluster's list while it holds no replica.
	Unregistered bool
	// Cordoned holds the dirs that take no replica.
	Cordoned []string
	// Failed holds the dirs that are offline.
	Failed []string
	// Lateness is how long it takes to apply a config under ZooKeeper.
	Lateness time.Duration
	// Slowness is how long it takes over each fetch as a follower, which writes then wait for.
	Slowness time.Duration
	// Sends and Receives are its link's bytes per second, and Fetchers its threads for each leader, under UseLinks.
	Sends, Receives int64
	Fetchers        int

	// preferredDir remembers where a replica that has not arrived should go.
	preferredDir map[cluster.TopicPartition]string
	applied      map[cluster.Resource]*config
	notices      []notice
	starts       int
}

// Partition is the controller's view of a partition, and its copies on disk.
type Partition struct {
	cluster.Partition
	// WasCancelled is set from a cancel on. The same target must not be submitted again.
	WasCancelled bool

	copies     []replica // by broker id
	abandoned  []int32
	overlooked bool
	// past holds its metadata one and two ticks ago.
	past        [2]metadata
	bare        time.Duration // for which a copy has run without a throttle
	leaderSince time.Time
}

// replica is what one broker holds of a partition.
type replica struct {
	dir     string // "" for none
	lagging bool
	behind  int64
	// future is the dir that it is being copied to.
	future       string
	futureBehind int64
}

// Broker returns the broker with that id, counting from 1.
func (s *Simulation) Broker(id int32) *Broker { return s.Brokers[id-1] }

// Find returns a partition, or nil.
func (s *Simulation) Find(tp cluster.TopicPartition) *Partition {
	if i, found := s.search(tp); found {
		return s.Partitions[i]
	}
	return nil
}

func (s *Simulation) search(tp cluster.TopicPartition) (int, bool) {
	return slices.BinarySearchFunc(s.Partitions, tp, func(p *Partition, tp cluster.TopicPartition) int {
		return p.Compare(tp)
	})
}

// Add gives a topic its next partition, in sync on the first dir of each broker.
func (s *Simulation) Add(topic string, size, traffic int64, replicas ...int32) *Partition {
	tp := cluster.TopicPartition{Topic: topic}
	for s.Find(tp) != nil {
		tp.Partition++
	}
	return s.AddNumbered(tp, size, traffic, replicas...)
}

// AddNumbered is Add with a partition number of the caller's own.
func (s *Simulation) AddNumbered(tp cluster.TopicPartition, size, traffic int64, replicas ...int32) *Partition {
	p := &Partition{copies: make([]replica, len(s.Brokers)+1)}
	p.TopicPartition, p.SizeBytes, p.BytesInPerSec = tp, size, traffic
	p.Replicas, p.ISR, p.Leader = replicas, slices.Clone(replicas), replicas[0]
	p.past = [2]metadata{p.metadata(), p.metadata()}
	for _, id := range replicas {
		p.copies[id].dir = s.Broker(id).Dirs[0]
	}
	if _, exists := s.Topics[tp.Topic]; !exists {
		s.topicsMade++
		s.Topics[tp.Topic] = cluster.Topic{ID: fmt.Sprint("id", s.topicsMade)}
	}
	at, _ := s.search(tp)
	s.Partitions = slices.Insert(s.Partitions, at, p)
	return p
}

// DeleteTopic removes a topic and its configs.
func (s *Simulation) DeleteTopic(topic string) {
	s.Partitions = slices.DeleteFunc(s.Partitions, func(p *Partition) bool { return p.Topic == topic })
	delete(s.Topics, topic)
	s.store(TopicResource(topic), nil, nil)
}

// DirOn returns the log dir in which a broker keeps the partition, or "".
func (p *Partition) DirOn(id int32) string { return p.copies[id].dir }

// Copying reports whether the partition is moving, or a replica of it is catching up or changing its dir.
func (p *Partition) Copying() bool {
	return p.Moving() || slices.ContainsFunc(p.copies, func(r replica) bool { return r.lagging || r.future != "" })
}

// Empty drops a replica's data, as a new disk does.
func (p *Partition) Empty(id int32) {
	p.ISR, p.copies[id].lagging, p.copies[id].behind = cluster.Without(p.ISR, []int32{id}), true, p.SizeBytes
}

// Settle ends any move of the partition, on these replicas.
func (s *Simulation) Settle(p *Partition, replicas []int32) {
	dropped := cluster.Without(p.Replicas, replicas)
	for _, id := range dropped {
		p.copies[id] = replica{}
	}
	p.Replicas, p.ISR, p.Adding, p.Removing = replicas, cluster.Without(p.ISR, dropped), nil, nil
	if len(dropped) > 0 {
		p.LeaderEpoch++
	}
	if !slices.Contains(replicas, p.Leader) {
		s.electAny(p)
	}
}

// Overlook leaves the partition as an unclean election of its target does: in sync there, and still listed as moving.
func (s *Simulation) Overlook(p *Partition, target []int32) {
	p.Adding, p.Removing, p.ISR, p.Leader, p.overlooked = target, p.Replicas, target, target[0], true
	p.Replicas = slices.Concat(target, p.Removing)
	for _, id := range target {
		p.copies[id].dir = s.Broker(id).Dirs[0]
	}
}

// finish ends a move once its target is in sync.
func (s *Simulation) finish(p *Partition) {
	awaited := func(id int32) bool { return !p.InSync(id) && !slices.Contains(p.Removing, id) }
	if p.Moving() && !p.overlooked && !slices.ContainsFunc(p.Replicas, awaited) {
		s.Settle(p, p.Target())
	}
}

func (s *Simulation) electAny(p *Partition) {
	p.Leader, p.leaderSince = cluster.NoLeader, s.ticked
	p.LeaderEpoch++
	for _, id := range p.Replicas {
		if p.InSync(id) && !s.Broker(id).Fenced && !s.isOffline(p, id) {
			p.Leader = id
			return
		}
	}
}

// Fence kills a broker, and lets the cluster notice.
func (s *Simulation) Fence(id int32) {
	s.Broker(id).Dead, s.Broker(id).Fenced = true, true
	for _, p := range s.Partitions {
		s.drop(p, id)
	}
}

func (s *Simulation) drop(p *Partition, id int32) {
	if p.InSync(id) && len(p.ISR) > 1 {
		p.ISR, p.copies[id].lagging, p.copies[id].behind = cluster.Without(p.ISR, []int32{id}), true, 1
	}
	if p.Leader == id {
		s.electAny(p)
	}
}

// FailDir takes one of a broker's dirs offline for good, with its replicas.
func (s *Simulation) FailDir(id int32, dir string) {
	s.Broker(id).Failed = append(s.Broker(id).Failed, dir)
	for _, p := range s.Partitions {
		if s.isOffline(p, id) {
			s.drop(p, id)
		}
	}
}

func (s *Simulation) isOffline(p *Partition, id int32) bool {
	return slices.Contains(s.Broker(id).Failed, p.copies[id].dir)
}

// Revive starts a broker again. It reads every config as it starts.
func (s *Simulation) Revive(id int32) {
	b := s.Broker(id)
	b.Dead, b.Fenced, b.Unregistered, b.starts = false, false, false, b.starts+1
	s.applyConfigs(b, s.clock.Add(time.Hour))
	for _, p := range s.Partitions {
		if p.Leader == cluster.NoLeader && p.InSync(id) {
			s.electAny(p)
		}
	}
}

// Used returns the bytes in a broker's dir.
func (s *Simulation) Used(id int32, dir string) (bytes int64) {
	for _, p := range s.Partitions {
		r := &p.copies[id]
		if r.dir == dir {
			bytes += max(p.SizeBytes-r.behind, 0)
		}
		if r.future == dir {
			bytes += max(p.SizeBytes-r.futureBehind, 0)
		}
	}
	return bytes
}
