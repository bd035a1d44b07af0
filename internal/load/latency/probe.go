// Package latency measures how long a write with acks=all waits, from the offsets of live partitions. It writes
// nothing, and needs only Describe on the topics.
//
// Commit time is how long a leader's high watermark takes to pass its log end. Follow time is the same for one
// follower's log end. Both need live traffic, and are unknown without it.
package latency

import (
	"context"
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
)

const (
	// Glance is how long a command may measure without anyone noticing the wait.
	Glance = 420 * time.Millisecond

	// Each broker is polled as often as these allow, with two requests at most.
	requestsPerSec = 500
	shortestPeriod = 25 * time.Millisecond
	longestPeriod  = 200 * time.Millisecond
	// memory is how far back a reading can reach.
	memory = 15 * time.Second
)

// Cluster is what a probe needs of Kafka and the clock. An admin.Admin is one.
type Cluster interface {
	ReadEnds(context.Context, cluster.EndsQuery) <-chan cluster.Ends
	Now() time.Time
	Sleep(context.Context, time.Duration) error
}

// Probe polls the offsets of a sample of partitions, and keeps the last seconds of answers.
type Probe struct {
	cluster Cluster
	queries []cluster.EndsQuery
	pending map[int32]poll
	trace   trace
}

// poll is a query that its broker has yet to answer. Until then it gets no other.
type poll struct {
	cluster.EndsQuery
	asked  time.Time
	answer <-chan cluster.Ends
}

// NewProbe returns a probe that watches nothing until it is aimed.
func NewProbe(c Cluster) *Probe {
	return &Probe{cluster: c, pending: map[int32]poll{}, trace: newTrace()}
}

// Measure watches all brokers for a while. c needs no more than the partitions' metadata.
func Measure(ctx context.Context, kafka Cluster, c *cluster.Cluster, span time.Duration) (Reading, error) {
	probe, began := NewProbe(kafka), kafka.Now()
	if probe.Aim(c, nil); len(probe.queries) == 0 {
		return Reading{}, nil
	}
	err := probe.Watch(ctx, span)
	return probe.Read(began), err
}

// Aim chooses what to watch in a new observation: the partitions that these brokers hold, or with nil all brokers.
func (p *Probe) Aim(c *cluster.Cluster, brokers map[int32]bool) {
	sample := choose(c, brokers)
	p.queries = queriesFor(c, sample)
	p.trace.aim(sample)
}

// Watch polls until the span has passed. It waits for no broker: a late answer is kept for the next call.
func (p *Probe) Watch(ctx context.Context, span time.Duration) error {
	if len(p.queries) == 0 {
		return p.cluster.Sleep(ctx, span)
	}
	period := time.Duration(2*len(p.queries)) * time.Second / requestsPerSec
	period = min(max(period, shortestPeriod), longestPeriod)
	for end, left := p.cluster.Now().Add(span), span; left > 0; left = end.Sub(p.cluster.Now()) {
		p.collect()
		now := p.cluster.Now()
		for _, query := range p.queries {
			if _, waits := p.pending[query.Broker]; !waits {
				p.pending[query.Broker] = poll{query, now, p.cluster.ReadEnds(ctx, query)}
			}
		}
		if err := p.cluster.Sleep(ctx, min(period, left)); err != nil {
			return err
		}
	}
	p.collect()
	p.trace.forget(p.cluster.Now().Add(-memory))
	return nil
}

func (p *Probe) collect() {
	for _, broker := range slices.Sorted(maps.Keys(p.pending)) {
		select {
		case ends := <-p.pending[broker].answer:
			p.trace.add(p.pending[broker].EndsQuery, p.pending[broker].asked, ends)
			delete(p.pending, broker)
		default:
		}
	}
}

// Read returns the waits that have lasted to some time or beyond, with their whole length.
func (p *Probe) Read(since time.Time) Reading {
	p.collect()
	unanswered := map[int32]time.Duration{}
	for broker, poll := range p.pending {
		unanswered[broker] = p.cluster.Now().Sub(poll.asked)
	}
	return p.trace.read(since, unanswered)
}
