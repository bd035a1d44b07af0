package metrics

import (
	"maps"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// applyCPU fits the brokers' CPU to their work, and gives each partition its costs. Or else it says why not.
func (r *Reading) applyCPU(c *cluster.Cluster, topics []*topic) (whyNot string) {
	if len(r.unread) > 0 {
		return "Prometheus did not tell of every broker over the whole lookback"
	}
	if r.past == nil {
		return "there is no lookback to fit it over"
	}
	var samples []sample
	followed := r.heldBy(topics)
	for _, id := range slices.Sorted(maps.Keys(r.targets)) {
		b := r.past.brokers[r.targets[id]]
		switch {
		case b.busy == nil && r.targets[id].busy == 0:
			return "Prometheus has no process_cpu_seconds_total for " + units.Brokers([]int32{id})
		case b.counters[produces] == nil && b.counters[bytesIn].mean() > 0:
			return "Prometheus has no TotalProduceRequestsPerSec for " + units.Brokers([]int32{id})
		}
		// A broker that has just been added takes the costs that the others show.
		if own := b.samples(id, followed[id]); len(own) >= fewestSamples {
			samples = append(samples, own...)
		}
	}
	if len(samples) == 0 {
		return "Prometheus has too short a history"
	}
	m, whyNot := fit(samples)
	// The brokers may have been upgraded, reassigned or still warming up in the older half.
	newer := lists.Filter(samples, func(s sample) bool { return s.step >= r.past.steps/2 })
	if whyNot != "" && len(newer) >= fewestSamples*len(r.targets) {
		if again, stillWhyNot := fit(newer); stillWhyNot == "" {
			m, whyNot = again, ""
		}
	}
	if whyNot != "" {
		return whyNot
	}
	for id := range r.targets {
		if b := c.Broker(id); b != nil {
			b.CPU.Base = rounded(m.base)
		}
	}
	for _, t := range topics {
		for i, p := range t.measured {
			var led, follows work
			for k := range counters {
				led[k] = t.peak[k] * t.shares[k][i]
			}
			follows[followedBytes], follows[followedProduces] = led[bytesIn], led[produces]
			// A leader does all that a follower does.
			p.CPU = cluster.CPUCost{Leader: rounded(m.cost(led)), Follower: rounded(min(m.cost(follows), m.cost(led)))}
		}
	}
	return ""
}

// held is what is written to all of a broker's replicas at each step. Followers count none of it by topic.
type held struct{ bytes, produces curve }

// heldBy takes the replicas to have been where they are now. Leadership may have moved.
func (r *Reading) heldBy(topics []*topic) map[int32]held {
	all := map[int32]held{}
	for id := range r.targets {
		all[id] = held{make(curve, r.past.steps), make(curve, r.past.steps)}
	}
	for _, t := range topics {
		written, requests := r.past.topics[bytesIn][t.name], r.past.topics[produces][t.name]
		if written == nil {
			continue
		}
		byteShares, requestShares := map[int32]float64{}, map[int32]float64{}
		for i, p := range t.measured {
			for _, id := range p.Replicas {
				byteShares[id] += t.shares[bytesIn][i]
				requestShares[id] += t.shares[produces][i]
			}
		}
		for id, byteShare := range byteShares {
			on, requestShare := all[id], requestShares[id]
			for step := range on.bytes {
				on.bytes[step] += byteShare * written.at(step)
				on.produces[step] += requestShare * requests.at(step)
			}
		}
	}
	return all
}

func (b *brokerHistory) samples(id int32, all held) (samples []sample) {
	for step, busy := range b.busy {
		if !known(busy) {
			continue
		}
		s := sample{broker: id, step: step, cpu: busy * cluster.Core}
		for k := range counters {
			s.work[k] = b.counters[k].at(step)
		}
		s.work[followedBytes] = max(all.bytes[step]-s.work[bytesIn], 0)
		s.work[followedProduces] = max(all.produces[step]-s.work[produces], 0)
		samples = append(samples, s)
	}
	return samples
}
