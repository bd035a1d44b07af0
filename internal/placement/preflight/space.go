package preflight

import (
	"cmp"
	"container/heap"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kafka/internal/formats/units"
)

// checkSpace judges each disk that the plan copies to.
func (k *checker) checkSpace(moves []move, minFree float64) {
	l := newLedger(k.c, moves, minFree)
	floor := strconv.FormatFloat(minFree*100, 'g', 4, 64) + "%"
	var tight []*account
	for _, broker := range k.c.Brokers {
		for i := range l[broker.ID].accounts {
			a := &l[broker.ID].accounts[i]
			switch {
			case !a.Known() || a.plannedIn == 0 || a.roomAtPeak() >= 0:
			case a.roomAfter() < 0 && a.plannedIn > a.plannedOut:
				k.add(NeedsForce, a.name(), "%s is free and %s would be added, which is %s too much to keep %s "+
					"free; move less there, or %s", units.Size(a.UsableBytes),
					units.Size(max(a.in-a.out, a.plannedIn-a.plannedOut)), units.Size(-a.roomAfter()), floor,
					a.wayToFit(a.in-a.out)).LacksRoom = true
			default:
				tight = append(tight, a)
			}
		}
	}
	stuck := rehearse(l, moves, tight)
	for _, a := range tight {
		switch m := stuck[a]; {
		case m != nil:
			k.add(NeedsForce, a.name(), "%s (%s) does not fit with %s kept free, and the moves that would make room "+
				"are waiting for room too; %s", m.p.TopicPartition, units.Size(m.p.SizeBytes), floor,
				a.wayToFit(m.p.SizeBytes)).LacksRoom = true
		case a.roomAfter() < 0:
			k.add(Warning, a.name(), "it stays under %s free, though the plan takes as much off it as it adds", floor)
		default:
			k.add(Warning, a.name(), "it would pass %s free by %s if every copy ran at once; a paced run makes "+
				"room first, --detach does not", floor, units.Size(-a.roomAtPeak()))
		}
	}
	k.checkSizesKnown(l, moves)
	k.checkPartitionSizes(moves)
}

// wayToFit advises a lower floor only where the bytes would fit with none.
func (a *account) wayToFit(bytes int64) string {
	if bytes <= a.UsableBytes {
		return "lower --min-free"
	}
	return "add disk space"
}

func (a *account) name() string {
	return fmt.Sprintf("broker %d, %s", a.broker, strings.Join(a.Paths, " + "))
}

func (k *checker) checkSizesKnown(l ledger, moves []move) {
	receives := map[int32]bool{}
	for i := range moves {
		for _, t := range moves[i].transfers {
			if t.kind != release && !t.started {
				receives[t.broker] = true
			}
		}
	}
	var unknown []string
	for _, b := range k.c.Brokers {
		if total, _ := l[b.ID].Space(); total < 0 && receives[b.ID] && !b.Down {
			unknown = append(unknown, strconv.Itoa(int(b.ID)))
		}
	}
	if len(unknown) > 0 {
		k.add(Warning, "", "free space is not checked on %s of unknown disk size (%s); "+
			"Kafka reports that from 3.3 on, and kafka-log-dirs leaves it out",
			units.Count(len(unknown), "broker"), units.Some(unknown, 8))
	}
}

// rehearse runs the moves one at a time, small ones first, each as soon as the
// tight disks have room for it. It returns the smallest move that each of those
// disks is left waiting on, as when two full disks would swap partitions.
func rehearse(l ledger, moves []move, tight []*account) map[*account]*move {
	if len(tight) == 0 {
		return nil
	}
	stages := map[*account]*stage{}
	for _, a := range tight {
		// A disk that starts or ends under its floor is held to that level instead.
		stages[a] = &stage{room: a.room - min(0, a.room, a.roomAfter())}
	}
	stageOf := func(t *transfer) *stage { return stages[l[t.broker].accountOf(t)] }
	var freed []*stage
	try := func(m *move) {
		for i := range m.transfers {
			t := &m.transfers[i]
			if s := stageOf(t); s != nil && t.kind != release && !t.started && t.bytes > max(s.room, 0) {
				heap.Push(s, waiter{m, t.bytes})
				return
			}
		}
		for i := range m.transfers {
			t := &m.transfers[i]
			switch s := stageOf(t); {
			case s == nil:
			case t.kind == release:
				s.room += t.bytes
				freed = append(freed, s)
			default:
				s.room -= t.bytes
			}
		}
	}
	order := make([]*move, len(moves))
	for i := range moves {
		order[i] = &moves[i]
	}
	slices.SortStableFunc(order, func(a, b *move) int { return cmp.Compare(a.queueSize(), b.queueSize()) })
	for _, m := range order {
		try(m)
		for len(freed) > 0 {
			s := freed[len(freed)-1]
			freed = freed[:len(freed)-1]
			for s.Len() > 0 && s.waiting[0].bytes <= s.room {
				try(heap.Pop(s).(waiter).move)
			}
		}
	}
	stuck := map[*account]*move{}
	for a, s := range stages {
		if s.Len() > 0 {
			stuck[a] = s.waiting[0].move
		}
	}
	return stuck
}

// queueSize puts moves in flight before all others.
func (m *move) queueSize() int64 {
	if m.p.Moving() || m.p.MovingDirs() {
		return -1
	}
	return m.p.SizeBytes
}

type waiter struct {
	move  *move
	bytes int64
}

// stage is a disk in a rehearsal, with a heap of the moves that wait for it.
type stage struct {
	room    int64
	waiting []waiter
}

func (s *stage) Len() int           { return len(s.waiting) }
func (s *stage) Less(i, j int) bool { return s.waiting[i].bytes < s.waiting[j].bytes }
func (s *stage) Swap(i, j int)      { s.waiting[i], s.waiting[j] = s.waiting[j], s.waiting[i] }
func (s *stage) Push(w any)         { s.waiting = append(s.waiting, w.(waiter)) }

func (s *stage) Pop() any {
	last := s.waiting[len(s.waiting)-1]
	s.waiting = s.waiting[:len(s.waiting)-1]
	return last
}
