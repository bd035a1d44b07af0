package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/formats/units"
	"kafka/internal/placement"
)

const leaderTolerance = 0.05

// leaderSkew reports preferred leaders that are off their fair shares, where reordering a partition would help.
func (e *examination) leaderSkew() Finding {
	if e.brokersThat(func(b *Broker) bool { return b.Replicas > 0 && b.State == Down }) != nil {
		return Finding{}
	}
	// An empty broker has no share here, since no reordering could give it one.
	held := owntopic.ReplicasAfter(e.c, nil)
	rules := placement.For(e.c, placement.Job{Leaving: e.brokersThat(func(b *Broker) bool { return held[b.ID] == 0 })})
	var shares placement.Shares
	leads := map[int32]int{}
	for i := range e.c.Partitions {
		if p := &e.c.Partitions[i]; len(p.Target()) > 0 && !cluster.IsOwnTopic(p.Topic) {
			leader := rules.Nodes(nil, p.Target()[:1])
			if !slices.ContainsFunc(leader, rules.Barred) && !slices.ContainsFunc(leader, rules.BarredFromLeading) {
				shares.Add(rules.Home(p.Topic, len(p.Target())).Leader, 1)
			}
			leads[p.Target()[0]]++
		}
	}
	excess, skewed := map[int32]float64{}, map[int32]bool{}
	for n, b := range e.c.Brokers {
		if share := shares.Of(int32(n)); share > 0 { // one that may lead nothing is for the policy's findings
			excess[b.ID] = float64(leads[b.ID]) - share
			skewed[b.ID] = placement.Around(share, leaderTolerance, true).Beyond(float64(leads[b.ID])) != 0
		}
	}
	helps := func(p cluster.Partition) bool {
		if len(p.Replicas) == 0 || p.Moving() || cluster.IsOwnTopic(p.Topic) {
			return false
		}
		home, from := rules.Home(p.Topic, len(p.Replicas)), p.Replicas[0]
		_, shared := excess[from]
		return !home.Frozen && !home.Pinned && shared && slices.ContainsFunc(p.Replicas, func(to int32) bool {
			const rounding = 1e-6
			return (skewed[from] || skewed[to]) && excess[from] > excess[to]+1+rounding &&
				slices.ContainsFunc(rules.Nodes(nil, []int32{to}), home.Leader.Takes)
		})
	}
	brokers := e.brokersThat(func(b *Broker) bool { return skewed[b.ID] })
	if brokers == nil || !slices.ContainsFunc(e.c.Partitions, helps) {
		return Finding{}
	}
	sharers := slices.Sorted(maps.Keys(excess))
	byExcess := func(a, b int32) int { return cmp.Compare(excess[a], excess[b]) }
	top, bottom := slices.MaxFunc(sharers, byExcess), slices.MinFunc(sharers, byExcess)
	return Finding{
		Count: len(brokers), Brokers: brokers,
		Text: fmt.Sprintf("preferred leaders are uneven: broker %d has %s and broker %d has %s",
			top, units.Number(leads[top]), bottom, units.Number(leads[bottom])),
		Advice: "Even them, which copies nothing", Command: "kafka reassign --leaders-only",
	}
}
