package steering

import (
	"math"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

// A copy is started before the last one ends, by as long as that one took to begin, within these bounds.
const leastHandOver, mostHandOver = 300 * time.Millisecond, 3 * time.Second

// Slots admits the copies of one step. A nil one admits all.
type Slots struct {
	helm    *Helm
	sides   map[knob]load
	threads map[cluster.Fetcher]load
}

// load is what some copies put into one round of fetches, and what they have left in all.
type load struct {
	round, left float64
	// staying counts those that have more than their last fetches left.
	staying int
	// turnsLive says that one of them has live writes, which its thread goes on fetching once it is in sync.
	turnsLive bool
	// paced says that one of them is slowed for its sender's writes.
	paced bool
}

// Slots begins with the copies in flight.
func (h *Helm) Slots() *Slots {
	s := &Slots{helm: h, sides: map[knob]load{}, threads: map[cluster.Fetcher]load{}}
	s.Reserve(h.copies)
	return s
}

// Reserve counts copies as if they were in flight.
func (s *Slots) Reserve(copies []progress.Copy) {
	if s == nil {
		return
	}
	for _, replica := range copies {
		left, fetch := float64(replica.Left()), s.helm.fetchBytes(replica.To)
		live, sender := s.helm.c.Partition(replica.TopicPartition).BytesInPerSec > 0, s.helm.side(replica.Knobs()[0])
		paced := sender.paced || (live && !sender.proven && sender.slowLink)
		add := func(l load, round float64) load {
			if left > 2*fetch {
				l.staying++
			}
			return load{l.round + round, l.left + left, l.staying, l.turnsLive || live, l.paced || paced}
		}
		place := min(left, fetch)
		if live && !isEmpty(replica) && s.helm.inflowOf(replica.To).leftToSenders {
			place, left = fetch, math.Inf(1) // another copy would use up the quota that its last fetch needs
		}
		if s.ridesAlong(replica) {
			place = 0
		}
		for _, k := range replica.Knobs() {
			s.sides[k] = add(s.sides[k], place)
		}
		if thread, fetched := s.helm.threadOf(replica); fetched {
			s.threads[thread] = add(s.threads[thread], min(left, fetch))
		}
	}
}

// Start is Reserve for copies that the step starts.
func (s *Slots) Start(copies []progress.Copy) {
	if s == nil {
		return
	}
	for _, replica := range copies {
		for _, k := range replica.Knobs() {
			s.helm.learnFromOthers(k)
		}
	}
	if len(copies) > 0 && s.helm.awaited == nil {
		s.helm.awaited, s.helm.started = &copies[0], s.helm.now
	}
	s.Reserve(copies)
	s.helm.add(copies)
}

// Admit reports whether each of a move's copies has a place at its sender, its receiver and its thread.
func (s *Slots) Admit(copies []progress.Copy) bool {
	if s == nil {
		return true
	}
	h := s.helm
	for _, replica := range copies {
		if s.ridesAlong(replica) {
			continue
		}
		fetch := h.fetchBytes(replica.To)
		// While a receiver has other senders, a pause of one is no pause of its quota.
		handOver := h.handOver.Seconds()
		if h.receiver(replica.To).isSpread() {
			handOver = 0
		}
		fits := func(l load, most int, at *side) bool {
			// The spare quarter lets small partitions past a large one.
			return l.round+min(float64(replica.Left()), fetch) <= (float64(most)+0.25)*fetch ||
				l.left <= min(at.flow, at.speed(h.now))*handOver
		}
		for _, k := range replica.Knobs() {
			most := h.side(k).copies
			if k.Side == throttle.Follower && (s.sides[k].paced || (h.side(k).narrow && h.side(k).paced)) {
				most = h.side(k).mostPacedSenders()
			}
			if !fits(s.sides[k], most, h.side(k)) {
				return false
			}
		}
		if thread, fetched := h.threadOf(replica); fetched && (h.writes[thread] > 0 || s.threads[thread].turnsLive) {
			sender := h.sender(replica.From)
			if !fits(s.threads[thread], sender.perThread, sender) {
				return false
			}
		}
	}
	return true
}

// ridesAlong reports whether a copy would be the second of a pair, which takes no place of its own.
func (s *Slots) ridesAlong(replica progress.Copy) bool {
	thread, fetched := s.helm.threadOf(replica)
	return fetched && s.threads[thread].staying == 1 && s.helm.sender(replica.From).inPairs
}

// Rank is low for copies that should go first: those on threads with no live writes, and then those that follow on
// to the same receiver, whose quota makes up for no pause.
func (h *Helm) Rank(copies []progress.Copy) (rank int64) {
	for _, replica := range copies {
		thread, fetched := h.threadOf(replica)
		if !fetched || h.writes[thread] == 0 {
			continue
		}
		if s := h.sides[knob{Broker: replica.To, Side: throttle.Follower}]; s != nil && s.speed(h.now) > 0 {
			rank = max(rank, 1)
		} else {
			rank = max(rank, 1+h.writes[thread])
		}
	}
	return rank
}

// timeHandOver notes when a copy that was started has its first bytes. One slow step or late observation says
// nothing of the next start, so it takes two long ones to believe them.
func (h *Helm) timeHandOver() {
	if h.awaited == nil {
		return
	}
	took := h.now.Sub(h.started)
	p := h.c.Partition(h.awaited.TopicPartition)
	if p == nil || took > mostHandOver {
		h.awaited = nil
	} else if log := p.LogOn(h.awaited.To); log != nil && log.SizeBytes > 0 {
		h.handOver = max(min(took, h.tookLast)-Look, leastHandOver)
		h.tookLast, h.awaited = took, nil
	}
}
