package sim

import (
	"context"
	"maps"
	"slices"

	"kafka/internal/cluster"
)

// metadata is what a broker knows of a partition.
type metadata struct {
	replicas, isr []int32
	leader, epoch int32
}

func (p *Partition) metadata() metadata { return metadata{p.Replicas, p.ISR, p.Leader, p.LeaderEpoch} }

// State returns all of the cluster as it is now, with no lag.
func (s *Simulation) State() *cluster.Cluster { return s.view(cluster.Everything(), nil, false) }

func isAlive(b *Broker) bool { return !b.Dead }

// Observe asks a live broker, mostly the same one, for metadata and shared configs, and the controller for its moves.
func (a *Actor) Observe(ctx context.Context, scope cluster.Scope) (*cluster.Cluster, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	a.Travel()
	defer a.Travel()
	if a.controllerAway() && (!scope.Quorum || a.ZooKeeper) {
		return nil, ErrUnreachable
	}
	for _, b := range a.Brokers {
		a.applyConfigs(b, a.clock)
	}
	for a.asked == nil || a.asked.Dead || a.Random.IntN(50) == 0 {
		if a.asked = a.Brokers[a.Random.IntN(len(a.Brokers))]; !slices.ContainsFunc(a.Brokers, isAlive) {
			return nil, ErrUnreachable
		}
	}
	if a.Reads != 0 {
		a.asked = a.Broker(a.Reads)
	}
	return a.view(scope, a.asked, a.Trailing || (a.Lagging && a.Random.IntN(3) == 0)), nil
}

// view returns the cluster as the protocol shows it. With no broker asked, it shows the configs as stored.
func (s *Simulation) view(scope cluster.Scope, asked *Broker, trailing bool) *cluster.Cluster {
	c := &cluster.Cluster{ID: ClusterID, Topics: map[string]cluster.Topic{}}
	if scope.Quorum {
		c.Quorum = s.viewQuorum()
		scope.SkipMoves = scope.SkipMoves || c.QuorumLost()
	}
	withLogs := scope.Logs != cluster.NoLogs
	for _, b := range s.Brokers {
		if !b.Unregistered || s.Holds(b.ID) > 0 {
			c.Brokers = append(c.Brokers, s.viewBroker(b, withLogs))
		}
	}
	if scope.Topics == nil {
		c.Partitions = make([]cluster.Partition, 0, len(s.Partitions))
	}
	for _, p := range s.Partitions {
		if scope.Topics != nil && !slices.Contains(scope.Topics, p.Topic) {
			continue
		}
		known := p.metadata()
		if trailing {
			known = p.past[1]
		}
		shown := cluster.Partition{
			TopicPartition: p.TopicPartition,
			Replicas:       known.replicas, ISR: known.isr, Leader: known.leader, LeaderEpoch: known.epoch,
		}
		if p.Moving() && !scope.SkipMoves {
			shown.Replicas, shown.Adding, shown.Removing, shown.Reassigning = p.Replicas, p.Adding, p.Removing, true
		}
		if withLogs {
			s.viewLogs(p, &shown)
		}
		c.Partitions, c.Topics[p.Topic] = append(c.Partitions, shown), s.Topics[p.Topic]
	}
	if scope.Configs {
		s.viewConfigs(c, asked)
	}
	return c
}

func (s *Simulation) viewBroker(b *Broker, withLogs bool) cluster.Broker {
	shown := cluster.Broker{ID: b.ID, Rack: b.Rack, Address: nodeAddress(b.ID), Down: b.Fenced}
	shown.Replication.Fetchers = b.Fetchers
	if withLogs && b.Dead && !b.Fenced {
		shown.LogDirsError = "refused"
	}
	for i, dir := range b.Dirs {
		if withLogs && !b.Dead {
			total := b.Capacity + int64(i) // disks differ by a byte, or they would pass for one
			shown.LogDirs = append(shown.LogDirs, cluster.LogDir{
				Path: dir, TotalBytes: total, UsableBytes: total - s.Used(b.ID, dir),
				Cordoned: slices.Contains(b.Cordoned, dir), Offline: slices.Contains(b.Failed, dir),
			})
		}
	}
	return shown
}

func (s *Simulation) viewLogs(p *Partition, shown *cluster.Partition) {
	shown.Logs = make([]cluster.Log, 0, len(shown.Replicas))
	for _, id := range shown.Replicas {
		r := &p.copies[id]
		if s.isOffline(p, id) {
			shown.Offline = append(shown.Offline, id)
		}
		if s.Broker(id).Dead || r.dir == "" || s.isOffline(p, id) {
			continue
		}
		size := max(p.SizeBytes-r.behind, 0)
		shown.Logs = append(shown.Logs, cluster.Log{Broker: id, Dir: r.dir, SizeBytes: size})
		shown.SizeBytes = max(shown.SizeBytes, size)
		if r.future != "" {
			copied := max(size-r.futureBehind, 0)
			shown.Logs = append(shown.Logs, cluster.Log{Broker: id, Dir: r.future, SizeBytes: copied, Future: true})
		}
	}
}

func (s *Simulation) viewConfigs(c *cluster.Cluster, asked *Broker) {
	knownTo := func(b *Broker) map[cluster.Resource]*config {
		if asked == nil {
			return s.stored
		}
		return b.applied
	}
	c.Configs = cluster.Configs{
		Topics: map[string]cluster.Settings{}, Brokers: map[int32]cluster.Settings{}, Silent: map[int32]string{},
		Default: s.shown(knownTo(asked)[DefaultResource]),
	}
	for _, b := range s.Brokers {
		if !b.Dead {
			c.Configs.Brokers[b.ID] = s.shown(knownTo(b)[BrokerResource(b.ID)])
		} else if !b.Fenced {
			c.Configs.Silent[b.ID] = "refused"
		}
	}
	topics := knownTo(asked)
	if s.ZooKeeper { // a broker reads these from ZooKeeper, so it shows them before it has applied them
		topics = s.stored
	}
	for topic := range c.Topics {
		if topic == s.Unreadable {
			c.Configs.Denied = cluster.ErrDenied
			c.Configs.Unreadable = map[string]error{topic: cluster.ErrDenied}
		} else if lists := topics[TopicResource(topic)].all(); len(lists) > 0 {
			c.Configs.Topics[topic] = maps.Clone(lists)
		}
	}
}
