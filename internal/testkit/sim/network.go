package sim

import (
	"slices"
	"time"

	"kafka/internal/cluster"
)

const (
	// slice is the step in which bytes cross a link.
	slice = 4 * time.Millisecond
	// These are Kafka's defaults.
	fetchBytes, responseBytes = 1 << 20, 10 << 20
	idleWait                  = 500 * time.Millisecond
)

// network moves every byte in fetches over links, in place of the even flow of copying.go. So a write waits behind a
// copy on the same fetcher thread, and a throttle lets bytes pass in bursts.
type network struct {
	at        time.Time
	threads   []*thread
	quotas    map[int32]*[2]quota
	producers map[int32]*producer
	writes    []write
}

// thread is one fetcher, and the response that is on its way to it.
type thread struct {
	cluster.Fetcher
	partitions []*Partition
	carries    []int64 // of each of them
	left       float64
	rests      time.Time // until
}

// UseLinks gives every broker a link that sends so many bytes a second, and times what its producers write.
func (s *Simulation) UseLinks(bytesPerSec int64) {
	s.network = &network{at: s.clock, quotas: map[int32]*[2]quota{}, producers: map[int32]*producer{}}
	for _, b := range s.Brokers {
		b.Sends, b.Receives = bytesPerSec, wireSpeed
		s.network.quotas[b.ID], s.network.producers[b.ID] = &[2]quota{}, &producer{}
	}
}

// carry lets the network run until some time.
func (s *Simulation) carry(until time.Time) {
	n := s.network
	if n == nil {
		return
	}
	sending, receiving := make([]float64, len(s.Brokers)+1), make([]float64, len(s.Brokers)+1)
	for ; !n.at.Add(slice).After(until); n.at = n.at.Add(slice) {
		s.produce()
		clear(sending)
		clear(receiving)
		for _, t := range n.threads {
			if t.left == 0 && !n.at.Before(t.rests) {
				s.respond(t)
			}
			if t.left > 0 {
				sending[t.Leader]++
				receiving[t.Follower]++
			}
		}
		for _, t := range n.threads {
			if t.left == 0 {
				continue
			}
			speed := min(float64(s.Broker(t.Leader).Sends)/sending[t.Leader],
				float64(s.Broker(t.Follower).Receives)/receiving[t.Follower])
			if t.left -= speed * slice.Seconds(); t.left <= 0 {
				s.receive(t)
			}
		}
	}
}

// findThreads starts a thread for each fetcher that has none.
func (s *Simulation) findThreads() {
	for _, p := range s.Partitions {
		for _, follower := range p.Replicas {
			fetcher := s.fetcherOf(p, follower)
			if s.fetches(p, follower) &&
				!slices.ContainsFunc(s.network.threads, func(t *thread) bool { return t.Fetcher == fetcher }) {
				s.network.threads = append(s.network.threads, &thread{Fetcher: fetcher})
			}
		}
	}
}

func (s *Simulation) fetcherOf(p *Partition, follower int32) cluster.Fetcher {
	thread := p.FetcherThread(max(s.Broker(follower).Fetchers, 1))
	return cluster.Fetcher{Leader: p.Leader, Follower: follower, Thread: thread}
}

func (s *Simulation) limitOn(p *Partition, follower int32, side side) (*quota, int64) {
	broker := p.ends(follower)[side]
	return &s.network.quotas[broker][side], limit(s.inForce(broker, side), p, broker, side)
}

// respond fills a response. A throttle holds back only replicas that are out of sync, and counts all that are listed.
func (s *Simulation) respond(t *thread) {
	now, live, counted := s.network.at, false, int64(0)
	t.partitions, t.carries = t.partitions[:0], t.carries[:0]
	for _, p := range s.Partitions {
		if p.Leader != t.Leader || p.copies[t.Follower].dir == "" || !s.fetches(p, t.Follower) ||
			s.fetcherOf(p, t.Follower) != t.Fetcher {
			continue
		}
		r := &p.copies[t.Follower]
		live = live || (p.BytesInPerSec > 0 && !r.lagging)
		if r.behind == 0 && !r.lagging {
			continue
		}
		sent, sendRate := s.limitOn(p, t.Follower, leaderSide)
		received, receiveRate := s.limitOn(p, t.Follower, followerSide)
		if r.lagging && (sent.exceeds(now, sendRate) || received.exceeds(now, receiveRate)) {
			continue
		}
		if bytes := min(r.behind, fetchBytes, responseBytes-int64(t.left)); bytes > 0 || r.lagging {
			t.partitions, t.carries, t.left = append(t.partitions, p), append(t.carries, bytes), t.left+float64(max(bytes, 1))
			if sendRate > 0 {
				counted += bytes
			}
		}
	}
	s.network.quotas[t.Leader][leaderSide].record(now, counted)
	if t.left == 0 && !live {
		t.rests = now.Add(idleWait)
	}
}

func (s *Simulation) receive(t *thread) {
	now := s.network.at
	for i, p := range t.partitions {
		r := &p.copies[t.Follower]
		if r.dir == "" || p.Leader != t.Leader {
			continue
		}
		if received, rate := s.limitOn(p, t.Follower, followerSide); rate > 0 {
			received.record(now, t.carries[i])
		}
		r.behind = max(r.behind-t.carries[i], 0)
		if r.lagging && t.carries[i] < fetchBytes && r.behind < fetchBytes {
			r.lagging, p.ISR = false, append(slices.Clone(p.ISR), t.Follower)
		}
	}
	t.left, t.rests = 0, now.Add(s.Broker(t.Follower).Slowness)
}

// quota is Kafka's: the bytes in its samples of a second each, over the time since the oldest began.
type quota struct{ samples []sample }

type sample struct {
	begun, last time.Time
	bytes       int64
}

func (q *quota) record(now time.Time, bytes int64) {
	if len(q.samples) == 0 || now.Sub(q.samples[len(q.samples)-1].begun) >= time.Second {
		q.samples = append(q.samples[max(len(q.samples)-11, 0):], sample{begun: now})
	}
	current := &q.samples[len(q.samples)-1]
	current.last, current.bytes = now, current.bytes+bytes
}

func (q *quota) exceeds(now time.Time, rate int64) bool {
	for len(q.samples) > 0 && now.Sub(q.samples[0].last) >= 11*time.Second {
		q.samples = q.samples[1:]
	}
	if rate == 0 || len(q.samples) == 0 {
		return false
	}
	var bytes int64
	for _, s := range q.samples {
		bytes += s.bytes
	}
	return float64(bytes) > float64(rate)*max(now.Sub(q.samples[0].begun), time.Second).Seconds()
}
