package sim

import (
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

const (
	// slice is the step in which bytes cross a link.
	slice = 4 * time.Millisecond
	// These are Kafka's defaults.
	fetchBytes, responseBytes = 1 << 20, 10 << 20
	replicaWait, fetchBackoff = 500 * time.Millisecond, time.Second
	// A follower needs appendTime for a large response, after the slice in which it arrives.
	appendTime = slice
	// A small response waits behind queueBytes of a large one on the leader's link.
	queueBytes = 256 << 10
	// newEpochAfter is how long the controller takes to end a move whose replica has caught up.
	newEpochAfter = 40 * time.Millisecond
)

// network moves every byte in fetches over links, in place of the even flow of copying.go. So a write waits behind a
// copy on the same fetcher thread, and a throttle lets bytes pass in bursts.
type network struct {
	at        time.Time
	threads   []*thread
	quotas    map[int32]*[2]quota
	producers map[int32]*producer
	writes    []write
	answers   []lateAnswer
	// newEpoch is when a follower that has caught up starts a partition afresh, and so forgets that it is in sync.
	newEpoch map[followed]time.Time
	// caughtUp holds those that reached the log end as it had been. Writes wait for them, though they are not yet in
	// the ISR, and so the leader's throttle may hold them back.
	caughtUp map[followed]bool
	// backsOff is until when a follower leaves a partition out of its fetches.
	backsOff map[followed]time.Time
}

type followed struct {
	*Partition
	by int32
}

// thread is one fetcher, with the fetch that waits at its leader or the response that is on its way back.
type thread struct {
	cluster.Fetcher
	asked []*Partition
	// The leader looks at a waiting fetch again when the size of its logs changes, and answers it by expires.
	size    int64
	expires time.Time

	carries []int64 // of each that was asked for
	left    float64
	large   bool
	arrives time.Time // at the earliest
	rests   time.Time // until
}

// UseLinks gives every broker a link that sends so many bytes a second, and times what its producers write.
func (s *Simulation) UseLinks(bytesPerSec int64) {
	s.network = &network{at: s.clock, quotas: map[int32]*[2]quota{}, producers: map[int32]*producer{}}
	s.network.newEpoch, s.network.caughtUp = map[followed]time.Time{}, map[followed]bool{}
	s.network.backsOff = map[followed]time.Time{}
	for _, b := range s.Brokers {
		b.Sends, b.Receives = bytesPerSec, wireSpeed
		s.network.quotas[b.ID], s.network.producers[b.ID] = &[2]quota{}, &producer{due: map[*Partition]int64{}}
	}
}

// BackOff has a follower wait, as it does when it asks for a partition before the leader knows of the move.
func (s *Simulation) BackOff(p *Partition, follower int32, wait time.Duration) {
	s.network.backsOff[followed{p, follower}] = s.clock.Add(wait)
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
		n.deliverAnswers()
		clear(sending)
		clear(receiving)
		for _, t := range n.threads {
			if len(t.asked) == 0 && !n.at.Before(t.rests) {
				s.ask(t)
			}
			if len(t.asked) > 0 && t.left == 0 {
				s.respond(t)
			}
			if t.left > 0 && !n.at.Before(t.arrives) {
				sending[t.Leader]++
				receiving[t.Follower]++
			}
		}
		for _, t := range n.threads {
			if t.left == 0 || n.at.Before(t.arrives) {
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

// ask sends a fetch. The follower's throttle leaves out what it does not know to be in sync.
func (s *Simulation) ask(t *thread) {
	now, follows := s.network.at, false
	for _, p := range s.Partitions {
		if p.Leader != t.Leader || p.copies[t.Follower].dir == "" || !s.fetches(p, t.Follower) ||
			s.fetcherOf(p, t.Follower) != t.Fetcher {
			continue
		}
		if follows = true; now.Before(s.network.backsOff[followed{p, t.Follower}]) {
			continue
		}
		at, awaited := s.network.newEpoch[followed{p, t.Follower}]
		unsure := awaited && !now.Before(at)
		if unsure || (p.copies[t.Follower].lagging && !s.network.caughtUp[followed{p, t.Follower}]) {
			if received, rate := s.limitOn(p, t.Follower, followerSide); received.exceeds(now, rate) {
				continue
			}
		}
		if t.asked = append(t.asked, p); unsure {
			delete(s.network.newEpoch, followed{p, t.Follower})
		}
	}
	if t.size, t.expires = -1, now.Add(replicaWait); follows && len(t.asked) == 0 {
		t.rests = now.Add(fetchBackoff)
	}
}

// respond fills a response if it is time. The leader's throttle holds back only replicas that are out of sync.
func (s *Simulation) respond(t *thread) {
	now, counted := s.network.at, int64(0)
	size := lists.Sum(t.asked, func(p *Partition) int64 { return p.SizeBytes })
	if size == t.size && now.Before(t.expires) {
		return
	}
	t.size, t.carries = size, t.carries[:0]
	for _, p := range t.asked {
		r := &p.copies[t.Follower]
		bytes := min(r.behind, fetchBytes, responseBytes-int64(t.left))
		sent, rate := s.limitOn(p, t.Follower, leaderSide)
		if r.lagging && sent.exceeds(now, rate) || bytes <= 0 && !r.lagging {
			t.carries = append(t.carries, -1)
			continue
		}
		if t.carries, t.left = append(t.carries, bytes), t.left+float64(max(bytes, 1)); rate > 0 {
			counted += bytes
		}
	}
	s.network.quotas[t.Leader][leaderSide].record(now, counted)
	t.large, t.arrives = t.left >= queueBytes, now
	if t.left == 0 && !now.Before(t.expires) {
		t.asked = t.asked[:0]
	} else if !t.large {
		t.arrives = now.Add(s.queueOn(t.Leader))
	}
}

// queueOn returns how long a small response of a broker waits behind a large one.
func (s *Simulation) queueOn(broker int32) time.Duration {
	sendsLarge := func(t *thread) bool { return t.Leader == broker && t.large && t.left > 0 }
	if s.network == nil || !slices.ContainsFunc(s.network.threads, sendsLarge) {
		return 0
	}
	return queueBytes * time.Second / time.Duration(s.Broker(broker).Sends)
}

func (s *Simulation) receive(t *thread) {
	now := s.network.at
	for i, p := range t.asked {
		r := &p.copies[t.Follower]
		if r.dir == "" || p.Leader != t.Leader || t.carries[i] < 0 {
			continue
		}
		if received, rate := s.limitOn(p, t.Follower, followerSide); rate > 0 {
			received.record(now, t.carries[i])
		}
		r.behind = max(r.behind-t.carries[i], 0)
		if !r.lagging || t.carries[i] == fetchBytes || r.behind >= fetchBytes {
			continue
		}
		replica := followed{p, t.Follower}
		if s.network.caughtUp[replica] = r.behind > 0 && !s.network.caughtUp[replica]; !s.network.caughtUp[replica] {
			r.lagging, p.ISR = false, append(slices.Clone(p.ISR), t.Follower)
			s.network.newEpoch[replica] = now.Add(newEpochAfter)
		}
	}
	if t.asked, t.left, t.rests = t.asked[:0], 0, now.Add(s.Broker(t.Follower).Slowness); t.large {
		t.rests = t.rests.Add(slice + appendTime)
	}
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
