package sim

import (
	"context"
	"slices"
	"time"

	"kafka/internal/cluster"
)

// ReadEnds answers with offsets that count bytes. The answer waits in the queue of a link that is full.
func (a *Actor) ReadEnds(_ context.Context, query cluster.EndsQuery) <-chan cluster.Ends {
	answer := make(chan cluster.Ends, 1)
	var ends cluster.Ends
	if !a.Broker(query.Broker).Dead {
		ends.Took = time.Millisecond
		for _, tp := range query.Held {
			ends.LogEnds = append(ends.LogEnds, a.logEnd(a.Find(tp), query.Broker))
		}
		for _, tp := range query.Led {
			ends.HighWatermarks = append(ends.HighWatermarks, a.highWatermark(a.Find(tp)))
		}
	}
	if wait := a.queueOn(query.Broker); wait > 0 && ends.Took > 0 {
		ends.Took += wait
		a.network.answers = append(a.network.answers, lateAnswer{a.Now().Add(ends.Took), answer, ends})
	} else {
		answer <- ends
	}
	return answer
}

func (s *Simulation) logEnd(p *Partition, broker int32) int64 {
	if p == nil || p.copies[broker].dir == "" {
		return cluster.Unknown
	}
	behind := p.copies[broker].behind
	if s.network == nil && broker != p.Leader {
		behind += int64(float64(p.BytesInPerSec) * s.Broker(broker).Slowness.Seconds())
	}
	return max(p.SizeBytes-behind, 0)
}

func (s *Simulation) highWatermark(p *Partition) int64 {
	if p == nil {
		return cluster.Unknown
	}
	mark := p.SizeBytes
	for _, id := range p.Replicas {
		if slices.Contains(p.ISR, id) || (s.network != nil && s.network.caughtUp[followed{p, id}]) {
			mark = min(mark, s.logEnd(p, id))
		}
	}
	return mark
}

type lateAnswer struct {
	at   time.Time
	to   chan<- cluster.Ends
	ends cluster.Ends
}

func (n *network) deliverAnswers() {
	n.answers = slices.DeleteFunc(n.answers, func(a lateAnswer) bool {
		due := !n.at.Before(a.at)
		if due {
			a.to <- a.ends
		}
		return due
	})
}
