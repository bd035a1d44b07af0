package top

import (
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

// mostHot is how many partitions and topics a frame lists, for the cluster and for each broker.
const mostHot = 50

// ranking keeps the hottest of many items, without sorting them all. Of equal ones it keeps the first.
type ranking[T any] []ranked[T]

type ranked[T any] struct {
	heat, size int64
	item       T
}

func (r *ranking[T]) offer(heat, size int64, item T) {
	at := len(*r)
	for at > 0 && (heat > (*r)[at-1].heat || heat == (*r)[at-1].heat && size > (*r)[at-1].size) {
		at--
	}
	if at < mostHot {
		*r = slices.Insert((*r)[:min(len(*r), mostHot-1)], at, ranked[T]{heat, size, item})
	}
}

// tally gathers the partitions of the cluster or of one broker. They come sorted by topic.
type tally struct {
	partitions ranking[*cluster.Partition]
	topics     ranking[Topic]
	topic      Topic
	// led sums the partitions that a broker leads.
	led Rates
}

func (t *tally) add(p *cluster.Partition, rates Rates) {
	if p.Topic != t.topic.Name {
		t.endTopic()
		t.topic = Topic{Name: p.Topic, Rates: unknownRates}
	}
	t.topic.Partitions++
	t.topic.SizeBytes += max(p.SizeBytes, 0)
	t.topic.add(rates)
	t.partitions.offer(rates.Heat(), p.SizeBytes, p)
}

func (t *tally) endTopic() {
	if t.topic.Partitions > 0 {
		t.topics.offer(t.topic.Heat(), t.topic.SizeBytes, t.topic)
	}
	t.topic = Topic{}
}

// hot copies what it needs, so that a frame does not keep a whole observation in memory.
func (t *tally) hot(o Observation) Hot {
	t.endTopic()
	return Hot{
		Topics: lists.Map(t.topics, func(r ranked[Topic]) Topic { return r.item }),
		Partitions: lists.Map(t.partitions, func(r ranked[*cluster.Partition]) Partition {
			p, size := r.item, cluster.Unknown
			if o.Cluster.SizeKnown(p) {
				size = p.SizeBytes
			}
			return Partition{p.TopicPartition, p.Leader, slices.Clone(p.Replicas), size, o.ratesOf(p)}
		}),
	}
}

// known returns zero for each rate that has been measured.
func (o Observation) known() Rates {
	rates := unknownRates
	if o.WritesKnown {
		rates.In = 0
	}
	if o.ReadsKnown {
		rates.Out = 0
	}
	return rates
}

// ratesOf takes nothing from a leader that did not list its logs: the last rate seen may be long out of date.
func (o Observation) ratesOf(p *cluster.Partition) Rates {
	rates := o.known()
	if p.LogOn(p.Leader) == nil {
		return unknownRates
	}
	if o.WritesKnown {
		rates.In = p.BytesInPerSec
	}
	if o.ReadsKnown {
		rates.Out = p.BytesOutPerSec
	}
	return rates
}

// clusterLoad is one pass over the partitions.
type clusterLoad struct {
	total    Rates
	whole    tally
	onBroker map[int32]*tally
}

func measureLoad(o Observation) clusterLoad {
	c := o.Cluster
	load := clusterLoad{total: o.known(), onBroker: make(map[int32]*tally, len(c.Brokers))}
	for _, b := range c.Brokers {
		load.onBroker[b.ID] = &tally{led: unknownRates}
		if b.LogDirs != nil {
			load.onBroker[b.ID].led = o.known()
		}
	}
	for i := range c.Partitions {
		p := &c.Partitions[i]
		rates := o.ratesOf(p)
		load.total.add(rates)
		load.whole.add(p, rates)
		for _, id := range p.Replicas {
			on := load.onBroker[id]
			if on == nil {
				continue
			}
			on.add(p, rates)
			if id == p.Leader {
				on.led.add(rates)
			}
		}
	}
	return load
}
