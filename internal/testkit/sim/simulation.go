package sim

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/runs/admin"
)

var epoch = time.Unix(1e9, 0)

// Simulation is a cluster, and the processes that use it. A test may read and set its fields at any moment.
type Simulation struct {
	Brokers    []*Broker
	Partitions []*Partition // sorted
	Topics     map[string]cluster.Topic
	Voters     []*Voter
	Random     *rand.Rand

	// ZooKeeper makes each broker apply configs after its Lateness, so that a move can overtake them.
	ZooKeeper bool
	// Lagging makes some looks trail the controller, and Trailing all of them.
	Lagging, Trailing bool
	// HidesRates shows a rate's key without its value, as Kafka 2.4 does.
	HidesRates bool
	// RefusesKey, unless empty, begins the config keys that a policy forbids.
	RefusesKey string
	// Unreadable, unless empty, is a topic whose config an ACL hides.
	Unreadable string
	// Outage is set while the controller is away.
	Outage bool
	Quotas Quotas

	// The test fails on a copy without a throttle if Throttled is set, and on a broker past a limit that is not 0.
	Throttled bool
	MaxMoves  int
	MinFree   float64

	// Meanwhile, unless nil, is called just before a change arrives, with the request's verb and its slice of items.
	Meanwhile func(sender *Actor, verb string, items any)
	// Submitted lists the partitions in the order that their copies began.
	Submitted []string

	t             testing.TB
	seed          uint64
	clock, ticked time.Time
	stored        map[cluster.Resource]*config
	lanes         [][2]lane // by broker id
	network       *network  // or nil
	actors        []*Actor
	spawned       int
	topicsMade    int
	story         []line
	active        *Voter
	leaderless    time.Time
	quorumEpoch   int32
}

// line is formatted only when a test fails.
type line struct {
	at     time.Time
	actor  int
	format string
	args   []any
}

// New returns an empty KRaft cluster whose brokers all have these log dirs. Copies must be throttled.
func New(t testing.TB, seed uint64, brokers int, dirs ...string) *Simulation {
	s := &Simulation{
		Topics: map[string]cluster.Topic{}, Random: rand.New(rand.NewPCG(seed, 0)), Throttled: true,
		t: t, seed: seed, clock: epoch, ticked: epoch,
		stored: map[cluster.Resource]*config{}, lanes: make([][2]lane, 1),
	}
	for range brokers {
		s.AddBroker("", dirs...)
	}
	return s
}

// AddBroker starts an empty broker with the next id.
func (s *Simulation) AddBroker(rack string, dirs ...string) *Broker {
	b := &Broker{
		ID: int32(len(s.Brokers) + 1), Rack: rack, Dirs: dirs, Capacity: 1e15,
		preferredDir: map[cluster.TopicPartition]string{}, applied: maps.Clone(s.stored),
	}
	s.Brokers, s.lanes = append(s.Brokers, b), append(s.lanes, [2]lane{})
	for _, p := range s.Partitions {
		p.copies = append(p.copies, replica{})
	}
	return b
}

// OnZooKeeper makes it a ZooKeeper cluster whose brokers all apply configs so late.
func (s *Simulation) OnZooKeeper(lateness time.Duration) {
	s.ZooKeeper = true
	for _, b := range s.Brokers {
		b.Lateness = lateness
	}
}

// Now returns the true time.
func (s *Simulation) Now() time.Time { return s.clock }

// Elapsed returns the time since the simulation began.
func (s *Simulation) Elapsed() time.Duration { return s.clock.Sub(epoch) }

// Log adds a line to the story that a failure prints. Its arguments must not change afterwards.
func (s *Simulation) Log(format string, args ...any) {
	s.story = append(s.story, line{s.clock, 0, format, args})
}

// Complain fails the test, with the end of the story.
func (s *Simulation) Complain(format string, args ...any) {
	s.t.Helper()
	var story strings.Builder
	for _, l := range s.story[max(len(s.story)-80, 0):] {
		fmt.Fprintf(&story, "\n%8.3f #%d %s", l.at.Sub(epoch).Seconds(), l.actor, fmt.Sprintf(l.format, l.args...))
	}
	s.t.Fatalf("seed %d at %s: %s%s", s.seed, s.clock.Sub(epoch), fmt.Sprintf(format, args...), &story)
}

// Want fails the test unless got and want print alike.
func (s *Simulation) Want(what string, got, want any) {
	s.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.Complain("%s: got %v, want %v", what, got, want)
	}
}

// RunUntil runs the processes until the condition holds.
func (s *Simulation) RunUntil(what string, done func() bool) {
	s.t.Helper()
	for deadline := s.clock.Add(2 * time.Hour); !done(); {
		if s.clock.After(deadline) {
			s.Complain("still waiting for %s", what)
		}
		if len(s.actors) == 0 {
			s.advance(s.clock.Add(Tick))
			continue
		}
		a := slices.MinFunc(s.actors, func(a, b *Actor) int { return a.wake.Compare(b.wake) })
		s.advance(a.wake)
		if _, alive := a.next(); !alive {
			s.actors = slices.DeleteFunc(s.actors, func(other *Actor) bool { return other == a })
		}
	}
}

func (s *Simulation) advance(to time.Time) {
	for s.clock = to; !s.ticked.Add(Tick).After(to); {
		s.carry(s.ticked.Add(Tick))
		s.pass()
	}
	s.carry(to)
}

// RunFor lets time pass.
func (s *Simulation) RunFor(span time.Duration) {
	s.t.Helper()
	over := false
	s.Spawn(span, func(*Actor) { over = true })
	s.RunUntil("time to pass", func() bool { return over })
}

// Skip is RunFor at no cost. Once nothing runs or can be copied, the rest of the span passes with no writes.
func (s *Simulation) Skip(span time.Duration) {
	s.t.Helper()
	end := s.clock.Add(span)
	copies := func(p *Partition) bool {
		return slices.ContainsFunc(p.Replicas, func(id int32) bool {
			return (p.copies[id].lagging && s.fetches(p, id)) || (p.copies[id].future != "" && !s.Broker(id).Dead)
		})
	}
	for s.RunFor(3 * Tick); s.clock.Before(end) && (len(s.actors) > 0 || slices.ContainsFunc(s.Partitions, copies)); {
		s.RunFor(time.Second)
	}
	if rest := end.Sub(s.clock).Truncate(Tick); rest > 0 {
		s.clock, s.ticked = s.clock.Add(rest), s.ticked.Add(rest)
		s.story = s.story[max(len(s.story)-80, 0):]
	}
}

// Do runs a process to its end, beside the others.
func (s *Simulation) Do(body func(*Actor)) {
	s.t.Helper()
	a := s.Spawn(0, body)
	s.RunUntil("a process to end", func() bool { return a.Ended })
}

// KillAll ends every process.
func (s *Simulation) KillAll() {
	for _, a := range s.actors {
		a.stop()
	}
	s.actors = nil
}

// Actor is one process. It implements admin.Kafka and admin.Clock.
type Actor struct {
	*Simulation
	// Fragility is the chance of a crash before or after any request.
	Fragility float64
	Ended     bool
	// Reads, unless 0, is the one broker that it asks for what any broker can tell.
	Reads  int32
	Rights Rights

	number  int
	wake    time.Time
	crashed bool
	asked   *Broker
	yield   func(struct{}) bool
	next    func() (struct{}, bool)
	stop    func()
}

type crash struct{}

// Spawn starts a process after a delay.
func (s *Simulation) Spawn(delay time.Duration, body func(*Actor)) *Actor {
	s.spawned++
	a := &Actor{Simulation: s, number: s.spawned, wake: s.clock.Add(delay)}
	a.next, a.stop = iter.Pull(func(yield func(struct{}) bool) {
		a.yield = yield
		a.Survives(func() { body(a) })
		a.Ended = true
	})
	s.actors = append(s.actors, a)
	return a
}

// Survives reports whether the work ran to its end without a crash.
func (a *Actor) Survives(work func()) (survived bool) {
	defer func() {
		a.crashed, a.asked = false, nil
		if cause := recover(); cause != nil && cause != (crash{}) {
			panic(fmt.Sprintf("%v\n%s", cause, debug.Stack())) // the coroutine's stack would be lost
		}
	}()
	work()
	return true
}

// Crash ends the work that the process is doing, like kill -9: deferred calls send nothing more.
func (a *Actor) Crash() {
	if !a.crashed {
		a.Log("crash")
	}
	a.crashed = true
	panic(crash{})
}

// Log adds a line about this process to the story.
func (a *Actor) Log(format string, args ...any) {
	a.story = append(a.story, line{a.clock, a.number, format, args})
}

// Admin returns the process's hold on the cluster.
func (a *Actor) Admin() admin.Admin { return admin.Admin{Kafka: a, Clock: a} }

// Sleep lets the other processes run.
func (a *Actor) Sleep(ctx context.Context, d time.Duration) error {
	if ctx.Err() == nil {
		a.Wait(d)
	}
	return ctx.Err()
}

// Wait is Sleep with no context.
func (a *Actor) Wait(d time.Duration) {
	if a.wake = a.clock.Add(d); a.crashed || !a.yield(struct{}{}) {
		a.Crash()
	}
}

// Travel is half of a round trip, at whose end the process may be dead.
func (a *Actor) Travel() {
	a.Wait(time.Duration(1+a.Random.IntN(15)) * time.Millisecond)
	if a.Fragility > 0 && a.Random.Float64() < a.Fragility {
		a.Crash()
	}
}
