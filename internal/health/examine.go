package health

import (
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/load/latency"
	"kafka/internal/placement"
)

// examination is what one pass over the partitions gathers.
type examination struct {
	c       *cluster.Cluster
	rules   *placement.Rules
	storage map[int32]*disks.Broker
	brokers []Broker
	byID    map[int32]*Broker
	moves   Moves
	// partitions holds those that each kind of finding is about.
	partitions   map[string][]*cluster.Partition
	mostReplicas int
	minFree      float64
	suspects     []latency.Suspect
}

func examine(c *cluster.Cluster) *examination {
	e := &examination{
		c: c, rules: placement.Of(c), storage: disks.Survey(c), brokers: make([]Broker, len(c.Brokers)),
		byID: map[int32]*Broker{}, partitions: map[string][]*cluster.Partition{},
	}
	for i := range c.Brokers {
		b := &c.Brokers[i]
		e.brokers[i] = newBroker(c, b, e.storage[b.ID])
		e.byID[b.ID] = &e.brokers[i]
	}
	for i := range c.Partitions {
		if p := &c.Partitions[i]; len(p.Target()) > 0 {
			e.countLoad(p)
			e.countMove(p)
			e.classify(p)
		}
	}
	return e
}

func (e *examination) countLoad(p *cluster.Partition) {
	e.mostReplicas = max(e.mostReplicas, len(p.Target()))
	for _, id := range p.Replicas {
		b := e.byID[id]
		if b == nil {
			continue
		}
		b.Replicas++
		if id == p.Leader {
			b.Leaders++
		}
		if id == p.Target()[0] {
			b.PreferredLeaders++
		}
		offline := p.Leader == cluster.NoLeader || slices.Contains(p.Offline, id)
		if p.Lags(id) || offline && !slices.Contains(p.Adding, id) {
			b.OutOfSync++
		}
	}
}

func (e *examination) countMove(p *cluster.Partition) {
	if p.Moving() {
		e.moves.Partitions++
	}
	for _, id := range cluster.Without(p.Adding, p.ISR) {
		e.moves.BytesLeft += max(p.BytesToCopy(id)-disks.Holding(e.c, p, id).SizeBytes, 0)
	}
	for _, log := range p.Logs {
		if log.Future {
			e.moves.DirMoves++
			e.moves.BytesLeft += max(disks.Holding(e.c, p, log.Broker).SizeBytes-log.SizeBytes, 0)
		}
	}
}

func (e *examination) classify(p *cluster.Partition) {
	note := func(kind string, applies bool) {
		if applies {
			e.partitions[kind] = append(e.partitions[kind], p)
		}
	}
	target, minISR := p.Target(), e.c.Topics[p.Topic].MinISR
	// A leader that has just died is still named for a moment.
	offline := !e.c.IsUp(p.Leader)
	note(OfflinePartitions, offline)
	note(UnderMinISR, !offline && len(p.ISR) < min(minISR, len(p.Replicas)))
	note(UnderReplicated, !offline && p.UnderReplicated())
	note(TooFewReplicas, len(target) < minISR)
	note(FragileTopics, len(target) >= minISR && e.c.SpareReplicas(p) < 1 && !cluster.IsOwnTopic(p.Topic))
	note(BlockedMoves, slices.ContainsFunc(p.Adding, func(id int32) bool { return !e.c.IsUp(id) }))
	for _, breach := range e.rules.Broken(p.Topic, target) {
		note(kindOfRule[breach.Rule], true)
	}
	note(NotPreferredLeader, !offline && !p.Moving() && p.Leader != target[0] && p.InSync(target[0]))
}

func (e *examination) brokersThat(test func(*Broker) bool) []int32 {
	var ids []int32
	for i := range e.brokers {
		if test(&e.brokers[i]) {
			ids = append(ids, e.brokers[i].ID)
		}
	}
	return ids
}

func (e *examination) waitingFor() string {
	if e.c.QuorumLost() {
		return "the controller quorum"
	}
	away := e.brokersThat(func(b *Broker) bool { return b.Replicas > 0 && (b.State == Down || b.State == Silent) })
	if len(away) > 0 {
		return units.Brokers(away) + " to come back"
	}
	if behind := lists.Sum(e.brokers, func(b Broker) int { return b.OutOfSync }); behind > 0 {
		lagging := e.brokersThat(func(b *Broker) bool { return b.OutOfSync > 0 })
		return fmt.Sprintf("%s on %s to catch up", units.Count(behind, "replica"), units.Brokers(lagging))
	}
	return ""
}
