package runs_test

import (
	"context"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/sketch"
	"kafka/internal/throttle"
)

// stage is a cluster on which one host moves orders-0 from broker 1 to broker 4, which takes 90 s.
type stage struct {
	*sim.Simulation
	here, elsewhere host
	p               *sim.Partition
	job             runs.Job
}

func newStage(t *testing.T) *stage {
	s := &stage{Simulation: sim.New(t, 1, 4, "/a", "/b")}
	t.Cleanup(s.KillAll)
	s.here.topic, s.here.local = s.OwnTopic(cluster.RunsTopic), true
	s.elsewhere.topic, s.elsewhere.local = s.here.topic, true
	s.p = s.Add("orders", 900*mb, 0, 1)
	s.job = jobFor(sketch.Plan("orders-0 4"),
		journal.Settings{Throttle: journal.ThrottleFixed, Rate: 10 * mb, MaxMoves: 1})
	return s
}

func (s *stage) start() *sim.Actor {
	return s.Spawn(0, func(a *sim.Actor) {
		session := s.here.session(a)
		defer session.Runs.Dir.(*sim.Dir).Unlock()
		_, _ = session.Reassign(context.Background(), s.job)
	})
}

func (s *stage) kill(run *sim.Actor) {
	run.Fragility = 1
	s.RunUntil("the run to die", func() bool { return run.Ended })
}

// cancel and rollBack read that broker, or any with 0.
func (s *stage) cancel(from *host, reads int32) {
	s.Do(func(a *sim.Actor) {
		a.Reads = reads
		_, err := from.session(a).Cancel(context.Background(), runs.CancelOptions{})
		s.Want("the cancel's error", err, nil)
	})
}

func (s *stage) rollBack() {
	s.Do(func(a *sim.Actor) {
		_, err := s.here.session(a).RollBack(context.Background(), "", s.job.Options)
		s.Want("the rollback's exit code", exit.Code(err), exit.OK)
	})
}

func TestACancelTakesBackWhatARunSubmitsJustAfterIt(t *testing.T) {
	s := newStage(t)
	run := s.start()
	s.RunUntil("the marker", func() bool { return len(s.Configs()) > 0 })
	s.kill(run)
	s.Meanwhile = func(*sim.Actor, string, any) { // as the marker goes, the run's last request is still on its way
		s.Meanwhile = nil
		s.Spawn(300*time.Millisecond, func(*sim.Actor) { s.BeginThrottled(s.p, 4) })
	}
	s.cancel(&s.elsewhere, 0)
	s.RunFor(time.Second)
	s.Want("replicas", s.p.Replicas, []int32{1})
}

func TestACancelTakesAwayAMarkerThatItsBrokerDoesNotShowYet(t *testing.T) {
	s := newStage(t)
	s.OnZooKeeper(0)
	s.Broker(2).Lateness = time.Minute
	run := s.start()
	s.RunUntil("the marker", func() bool { return len(s.Configs()) > 0 })
	s.kill(run)
	s.cancel(&s.here, 2)
	s.Want("configs", s.Configs(), "map[]")
}

func TestACancelledRunIsNotResumedThoughABrokerStillShowsItsMarker(t *testing.T) {
	s := newStage(t)
	s.OnZooKeeper(0)
	s.Add("orders", 990*mb, 0, 1)
	s.job = jobFor(sketch.Plan("orders-0 4", "orders-1 4"), s.job.Settings)
	run := s.start()
	s.RunUntil("the move", s.p.Moving)
	s.kill(run)
	s.Broker(2).Lateness = time.Minute
	s.cancel(&s.here, 1)
	s.job.Resume = true
	s.start().Reads = 2
	s.RunFor(2 * time.Minute)
	s.Want("begun", s.Submitted, []string{"orders-0"})
}

func TestARunIsResumedThoughABrokerDoesNotShowItsMarkerYet(t *testing.T) {
	s := newStage(t)
	s.OnZooKeeper(0)
	s.Broker(2).Lateness = 3 * time.Second
	run := s.start()
	run.Reads = 1
	s.RunUntil("the move", s.p.Moving)
	s.kill(run)
	s.job.Resume = true
	run = s.start()
	run.Reads = 2
	s.RunUntil("the run", func() bool { return run.Ended })
	s.Want("state", s.here.latest().State, journal.Finished)
}

func TestARollbackLooksPastTheEndOfAMove(t *testing.T) {
	s := newStage(t)
	s.job.Detach = true
	run := s.start()
	s.RunUntil("the run to detach", func() bool { return run.Ended })
	s.RunUntil("the move to end", func() bool { return !s.p.Moving() })
	s.Trailing, s.job.Detach = true, false
	s.rollBack()
	s.Want("replicas", s.p.Replicas, []int32{1})
}

func TestARollbackWaitsToRestoreTheLogDirsOfABrokerThatIsAway(t *testing.T) {
	s := newStage(t)
	s.job.Files.Entries[0].Replicas, s.job.Files.Entries[0].LogDirs = []int32{1}, []string{"/b"}
	run := s.start()
	s.RunUntil("the run", func() bool { return run.Ended })
	s.Broker(1).Dead = true
	s.Spawn(20*time.Second, func(*sim.Actor) { s.Revive(1) })
	s.rollBack()
	s.Want("log dir", s.p.DirOn(1), "/a")
}

func TestThrottleSetTellsTheRunBeforeTheBrokers(t *testing.T) {
	s := newStage(t)
	s.start()
	s.RunFor(5 * time.Second)
	s.Do(func(a *sim.Actor) {
		s.Meanwhile = func(sender *sim.Actor, _ string, items any) {
			if sender == a && items.([]cluster.ConfigEdit)[0].Kind != cluster.DefaultConfig {
				a.Crash()
			}
		}
		_, _ = s.elsewhere.session(a).SetRate(t.Context(), throttle.Change{Rate: 20 * mb})
	})
	s.RunFor(3 * time.Second)
	s.Want("rate", s.Rate(4, cluster.FollowerRateKey), 20*mb)
}

func TestASecondCatchUpWaitsForItsBrokerOrFails(t *testing.T) {
	s := newStage(t)
	refilled := s.Add("orders", 9000*mb, 0, 1, 2)
	s.Fence(2)
	refilled.Empty(2)
	catchUp := func(code int) {
		s.Do(func(a *sim.Actor) {
			change := throttle.Change{Rate: mb, Brokers: []int32{2}, CatchUp: true}
			_, err := s.here.session(a).SetRate(t.Context(), change)
			s.Want("exit code", exit.Code(err), code)
		})
	}
	catchUp(exit.OK)
	catchUp(exit.Failed)
	s.Spawn(10*time.Second, func(*sim.Actor) { s.Revive(2) })
	catchUp(exit.OK)
	s.Want("rate", s.Rate(2, cluster.FollowerRateKey), mb)
}
