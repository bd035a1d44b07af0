package metrics

import (
	"math"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

// A topic shares out what the brokers count for a whole topic. They count nothing by partition.
type topic struct {
	name string
	// measured holds the partitions whose leaders have series, and the rest the others.
	measured, rest []*cluster.Partition
	// For each counter: whether it has series, its latest rate, its peak, and each measured partition's share.
	seen         [counters]bool
	latest, peak [counters]float64
	shares       [counters][]float64
}

func (r *Reading) shareOut(c *cluster.Cluster, name string) *topic {
	t, partitions := &topic{name: name}, c.PartitionsOf(name)
	for i := range partitions {
		if r.targets[partitions[i].Leader] != nil {
			t.measured = append(t.measured, &partitions[i])
		} else {
			t.rest = append(t.rest, &partitions[i])
		}
	}
	for k := range counters {
		for _, each := range r.targets {
			rate, seen := each.latest[k][name]
			t.latest[k] += rate
			t.seen[k] = t.seen[k] || seen
		}
		t.peak[k] = t.latest[k]
		if r.past != nil && r.past.topics[k][name] != nil {
			t.seen[k], t.peak[k] = true, max(t.latest[k], r.past.busiest(r.past.topics[k][name]))
		}
	}
	t.shares[bytesIn] = sharesBy(
		lists.Map(t.measured, func(p *cluster.Partition) float64 { return float64(p.BytesInPerSec) }),
		lists.Map(t.measured, func(p *cluster.Partition) float64 { return float64(max(p.SizeBytes, 0)) }))
	for k := bytesOut; k < counters; k++ {
		t.shares[k] = sharesBy(t.weights(k, r.targets), t.shares[bytesIn])
	}
	return t
}

// weights scales each partition's writes by what its leader counts for each byte written. Unlike the leader's own
// rate, that still holds just after leadership has moved. They are all 0 where the present says little of the peak.
func (t *topic) weights(k counter, targets map[int32]*target) []float64 {
	weights := make([]float64, len(t.measured))
	if t.latest[k] < t.peak[k]/4 {
		return weights
	}
	led := map[int32]float64{}
	for _, p := range t.measured {
		led[p.Leader]++
	}
	for i, p := range t.measured {
		in, inSeen := targets[p.Leader].latest[bytesIn][t.name]
		rate, seen := targets[p.Leader].latest[k][t.name]
		switch {
		case in > 0:
			weights[i] = rate / in * t.shares[bytesIn][i] * t.latest[bytesIn]
		case seen || inSeen || t.latest[bytesIn] == 0:
			weights[i] = rate / led[p.Leader]
		default:
			weights[i] = t.shares[bytesIn][i] * t.latest[k]
		}
	}
	return weights
}

// sharesBy returns shares that sum to 1: by the weights, or if those are all 0 by the others, or else even.
func sharesBy(weights, others []float64) []float64 {
	for _, each := range [][]float64{weights, others} {
		if sum := lists.Sum(each, func(w float64) float64 { return w }); sum > 0 {
			return lists.Map(each, func(w float64) float64 { return w / sum })
		}
	}
	return slices.Repeat([]float64{1 / float64(len(weights))}, len(weights))
}

func rounded(rate float64) int64 { return int64(math.Round(rate)) }

// applyRates leaves what the logs told wherever there is no series: that is unknown, and not idle.
func (t *topic) applyRates(past *history) {
	if t.seen[bytesIn] && past != nil {
		t.applyWrites(past)
	}
	if !t.seen[bytesOut] {
		return
	}
	for i, p := range t.measured {
		p.BytesOutPerSec = rounded(t.peak[bytesOut] * t.shares[bytesOut][i])
	}
	for _, p := range t.rest {
		if t.peak[bytesIn] > 0 {
			p.BytesOutPerSec = max(p.BytesOutPerSec, rounded(float64(p.BytesInPerSec)*t.peak[bytesOut]/t.peak[bytesIn]))
		}
	}
}

// applyWrites keeps the logs' history, which is by partition, unless they have none or have lost the busiest hour.
func (t *topic) applyWrites(past *history) {
	const lostBeyond = 1.25
	written := past.topics[bytesIn][t.name]
	if written.since() == nil {
		return
	}
	logged := lists.Sum(t.measured, func(p *cluster.Partition) float64 { return float64(p.BytesInPerSec) })
	hours, mean := past.hourly(written, t.latest[bytesIn]), written.mean()
	for i, p := range t.measured {
		share, traced := t.shares[bytesIn][i], p.Writes != nil && p.Writes.Sampled == ""
		if traced && t.peak[bytesIn] <= lostBeyond*logged {
			continue
		}
		p.BytesInPerSec = max(p.BytesInPerSec, rounded(share*t.peak[bytesIn]))
		if hours != nil {
			hourly := lists.Map(hours, func(rate float64) int64 { return rounded(share * rate) })
			p.Writes = &cluster.Writes{Mean: rounded(share * mean), Hourly: hourly}
		}
	}
}
