package sim

import (
	"slices"
	"time"
)

const (
	writeEvery = 3 * slice
	// A producer has so many requests in flight, which a broker serves one after the other.
	requestsInFlight = 5
	// A partition with little traffic is in few of them, since its records are no smaller.
	recordBytes = 2000
)

// producer writes with acks=all to the live partitions that one broker leads.
type producer struct {
	// batch holds the times of the writes that wait for a request, and requests those of each request in flight.
	batch    []time.Time
	requests [][]time.Time
	// served is set once the first request has been appended.
	served bool
	// due is the bytes that have yet to make up a record.
	due map[*Partition]int64
}

type write struct {
	sent time.Time
	took time.Duration
}

func (s *Simulation) produce() {
	n := s.network
	for _, b := range s.Brokers {
		pr := n.producers[b.ID]
		isLive := func(p *Partition) bool { return p.Leader == b.ID && p.BytesInPerSec > 0 }
		if n.at.Sub(epoch)%writeEvery < slice && slices.ContainsFunc(s.Partitions, isLive) {
			pr.batch = append(pr.batch, n.at)
		}
		if pr.served && !slices.ContainsFunc(s.Partitions, func(p *Partition) bool {
			return isLive(p) && s.highWatermark(p) < p.SizeBytes
		}) {
			for _, sent := range pr.requests[0] {
				n.writes = append(n.writes, write{sent, n.at.Sub(sent)})
			}
			pr.requests, pr.served = pr.requests[1:], false
		}
		if len(pr.batch) > 0 && len(pr.requests) < requestsInFlight {
			pr.requests, pr.batch = append(pr.requests, pr.batch), nil
		}
		if pr.served || len(pr.requests) == 0 {
			continue
		}
		pr.served = true
		for _, p := range s.Partitions {
			if isLive(p) {
				bytes := pr.due[p] + int64(float64(p.BytesInPerSec)*writeEvery.Seconds()*float64(len(pr.requests[0])))
				pr.due[p] = bytes % recordBytes
				p.append(bytes - pr.due[p])
			}
		}
	}
}

func (p *Partition) append(bytes int64) {
	p.SizeBytes += bytes
	for _, id := range p.Replicas {
		if id != p.Leader {
			p.copies[id].behind += bytes
		}
	}
}

// P99 returns the time within which 99 in 100 of the writes sent since then returned. It needs UseLinks.
func (s *Simulation) P99(since time.Time) time.Duration {
	var times []time.Duration
	for _, w := range s.network.writes {
		if !w.sent.Before(since) {
			times = append(times, w.took)
		}
	}
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return times[len(times)*99/100]
}
