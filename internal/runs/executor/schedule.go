package executor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/runs/executor/steering"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

const (
	// TinyBytes is the size under which a partition takes no slot, and goes in bulk.
	TinyBytes = 1_000_000
	mostBulk  = 1000
	// trafficWeight ranks a busy partition as if it were ten minutes of writes larger.
	trafficWeight = 600
)

// start is a move about to be submitted.
type start struct {
	move int
	was  *cluster.Partition
	dirs []cluster.DirMove
	// needs holds the topic and the brokers whose throttle must be in force first.
	needs []cluster.Resource
}

// hindrance is why a queued move cannot start, other than waiting its turn.
type hindrance struct {
	partition cluster.TopicPartition
	reason    string
	lacksRoom bool
}

func (h hindrance) String() string { return fmt.Sprintf("%s cannot start: %s", h.partition, h.reason) }

// scheduler fills the free slots of one step.
type scheduler struct {
	*pilot
	now   time.Time
	c     *cluster.Cluster
	draft *throttle.Draft
	room  *room
	// load counts the sizeable moves that each broker sends or receives; bulk counts all tiny ones.
	load map[int32]int
	bulk int
	// booked holds the bytes that each rate has yet to carry. It is nil unless the window will close.
	booked map[knob]int64
	// slots is nil unless the run is steered by latency.
	slots  *steering.Slots
	starts []start
}

// schedule chooses the queued moves to start now, and lists their throttles in the draft.
func (s *pilot) schedule(now time.Time, c *cluster.Cluster, draft *throttle.Draft) ([]start, []hindrance) {
	queue := s.queue(now)
	if len(queue) == 0 {
		return nil, nil
	}
	sc := scheduler{pilot: s, now: now, c: c, draft: draft, load: map[int32]int{}}
	inFlight := progress.Copies(c.Moving())
	sc.room = newRoom(c, inFlight, s.run.Settings.MinFree, s.floors)
	if !s.window.Closes.IsZero() {
		sc.booked = map[knob]int64{}
		sc.book(inFlight)
	}
	if s.helm != nil {
		sc.slots = s.helm.Slots()
	}
	sc.countInFlight()
	var hindrances []hindrance
	for _, i := range queue {
		if reason, lacksRoom := sc.try(i); reason != "" {
			hindrances = append(hindrances, hindrance{s.run.Moves[i].TopicPartition, reason, lacksRoom})
		}
	}
	return sc.starts, hindrances
}

// queue returns the moves that may start, in order: under-replicated ones, the least protected first; then
// those of the broker with most left to copy, since it sets the run's length;
// then the rest. Within each, quiet fetcher threads go first, and then small and quiet partitions.
func (s *pilot) queue(now time.Time) []int {
	stage := s.currentStage()
	busiest, _ := s.busiest()
	type entry struct {
		move, rank     int
		thread, weight int64
	}
	var entries []entry
	for i := range s.run.Moves {
		m, t := &s.run.Moves[i], &s.trackers[i]
		if m.Status.Phase != journal.Queued || !t.ready || now.Before(t.notBefore) ||
			(m.Stage > stage && !s.run.Settings.Detach) {
			continue
		}
		e := entry{move: i, rank: 2, weight: t.p.SizeBytes + trafficWeight*t.p.BytesInPerSec}
		if s.run.Settings.Detach {
			e.weight = -e.weight // should a throttle list fill, the tiny ones go unlisted
		} else if t.p.UnderReplicated() {
			e.rank = -1000 + len(t.p.ISR)
		} else if slices.Contains(s.brokersOf(i), busiest) {
			e.rank = 1
		}
		if s.helm != nil {
			e.thread = s.helm.Rank(s.copiesLeft(i))
		}
		entries = append(entries, e)
	}
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.thread, b.thread), cmp.Compare(a.weight, b.weight))
	})
	return lists.Map(entries, func(e entry) int { return e.move })
}

// currentStage is the first plan file that still has something to copy.
func (s *pilot) currentStage() int {
	stage := math.MaxInt
	for i := range s.run.Moves {
		if m := &s.run.Moves[i]; !m.Status.Phase.Ended() && s.trackers[i].placedAt.IsZero() {
			stage = min(stage, m.Stage)
		}
	}
	return stage
}

// busiest returns the broker that has most left to send, receive or copy between its disks, and how much.
func (s *pilot) busiest() (broker int32, bytes int64) {
	left := map[knob]int64{}
	for i := range s.run.Moves {
		for _, replica := range s.copiesLeft(i) {
			for _, k := range replica.Knobs() {
				if left[k] += replica.Left(); left[k] > bytes {
					broker, bytes = k.Broker, left[k]
				}
			}
		}
	}
	return broker, bytes
}

// copiesLeft returns the copies of an open move, begun or not.
func (s *pilot) copiesLeft(i int) []progress.Copy {
	m, t := &s.run.Moves[i], &s.trackers[i]
	if t.p == nil || m.Status.Phase.Ended() {
		return nil
	}
	copies := progress.Copies([]*cluster.Partition{t.p})
	if m.Status.Phase != journal.Started {
		for _, broker := range cluster.Without(m.To.Replicas, t.p.Replicas) {
			copies = append(copies, progress.Copy{TopicPartition: m.TopicPartition, From: t.p.Leader, To: broker,
				Dir: m.Target().DirOf(broker), SizeBytes: t.p.BytesToCopy(broker)})
		}
		for _, dir := range t.misplaced(m) {
			copies = append(copies, progress.Copy{TopicPartition: m.TopicPartition, From: dir.Broker, To: dir.Broker,
				Dir: dir.Dir, BetweenDirs: true, SizeBytes: t.p.SizeBytes})
		}
	}
	return copies
}

func (s *pilot) brokersOf(i int) []int32 { return brokersIn(s.copiesLeft(i)) }

// brokersIn returns the brokers that send or receive the copies, each once.
func brokersIn(copies []progress.Copy) []int32 {
	var brokers []int32
	for _, replica := range copies {
		brokers = append(brokers, replica.From, replica.To)
	}
	slices.Sort(brokers)
	return slices.Compact(brokers)
}

// countInFlight counts everyone's moves, and those of ours that may yet land.
func (sc *scheduler) countInFlight() {
	for _, p := range sc.c.Moving() {
		sc.occupy(p, brokersIn(progress.Copies([]*cluster.Partition{p})))
	}
	for i := range sc.run.Moves {
		if p := sc.trackers[i].p; sc.run.Moves[i].Status.Phase == journal.Starting && p != nil && !p.Moving() {
			sc.occupy(p, sc.brokersOf(i))
			sc.slots.Reserve(sc.copiesLeft(i))
			for _, replica := range sc.copiesLeft(i) {
				sc.room.charge(replica.To, replica.Dir, replica.Left())
			}
		}
	}
}

func goesInBulk(p *cluster.Partition, brokers []int32) bool {
	return p.SizeBytes < TinyBytes || len(brokers) == 0
}

func (sc *scheduler) occupy(p *cluster.Partition, brokers []int32) {
	if goesInBulk(p, brokers) {
		sc.bulk++
		return
	}
	for _, broker := range brokers {
		sc.load[broker]++
	}
}

func (sc *scheduler) hasSlot(p *cluster.Partition, brokers []int32) bool {
	switch {
	case sc.run.Settings.Detach || p.Moving():
		return true
	case goesInBulk(p, brokers):
		return sc.bulk < mostBulk
	}
	return !slices.ContainsFunc(brokers, func(broker int32) bool { return sc.load[broker] >= sc.run.Settings.MaxMoves })
}

// try starts a move if it can. Otherwise it says why not, unless the move only waits its turn.
func (sc *scheduler) try(i int) (reason string, lacksRoom bool) {
	m, p := &sc.run.Moves[i], sc.trackers[i].p
	copies := sc.copiesLeft(i)
	if m.AcceptsLoss && sc.c.Lost(p) {
		copies = nil
	}
	brokers := brokersIn(copies)
	if reason := sc.unavailable(p, brokers, sc.trackers[i].unseen(m)); reason != "" {
		return reason, false
	}
	if !sc.hasSlot(p, brokers) || (!p.Moving() && !sc.slots.Admit(copies)) {
		if p.UnderReplicated() { // keep its place, or small moves would take each slot as it frees
			sc.occupy(p, brokers)
			sc.slots.Reserve(copies)
		}
		return "", false
	}
	copies = slices.DeleteFunc(copies,
		func(replica progress.Copy) bool { return slices.Contains(p.Adding, replica.To) && !replica.BetweenDirs })
	if !sc.fitsWindow(copies) {
		return overruns, false
	}
	for n, replica := range copies {
		dir, err := sc.room.place(replica)
		if err != nil && !sc.run.Settings.Detach {
			return err.Error(), true
		}
		copies[n].Dir = cmp.Or(dir, replica.Dir)
	}
	// When the list is full, a paced run waits. A detached one cannot, and lets tiny partitions go unlisted.
	if sc.throttles() && !sc.draft.Cover(p, m.Joining()) && (!sc.run.Settings.Detach || p.SizeBytes >= TinyBytes) {
		return fmt.Sprintf("the list of throttled replicas of %s is full", m.Topic), false
	}
	begin := start{move: i, was: p, needs: lists.Map(brokers, cluster.BrokerResource)}
	if len(brokers) > 0 {
		begin.needs = append(begin.needs, cluster.TopicResource(m.Topic))
	}
	for _, replica := range copies {
		sc.room.charge(replica.To, replica.Dir, replica.Left())
		if replica.Dir != "" {
			begin.dirs = append(begin.dirs,
				cluster.DirMove{TopicPartition: m.TopicPartition, Broker: replica.To, Dir: replica.Dir})
		}
	}
	sc.book(copies)
	sc.slots.Start(copies)
	sc.occupy(p, brokers)
	sc.starts = append(sc.starts, begin)
	return "", false
}

// unavailable says which of the brokers that a move needs is missing.
func (sc *scheduler) unavailable(p *cluster.Partition, brokers, unseen []int32) string {
	for _, broker := range slices.Concat(brokers, unseen) {
		switch {
		case broker == cluster.NoLeader:
			return "it has no leader to copy from"
		case !sc.c.IsUp(broker):
			return fmt.Sprintf("broker %d is down", broker)
		case !sc.c.Answers(broker):
			return fmt.Sprintf("broker %d does not answer", broker)
		}
	}
	if len(unseen) > 0 {
		return fmt.Sprintf("broker %d does not list its log", unseen[0])
	}
	if len(brokers) > 0 && p.LogOn(p.Leader) == nil && p.SizeBytes == 0 && !sc.run.Settings.Detach {
		return "its size is not known yet"
	}
	return ""
}
