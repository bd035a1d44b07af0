package executor

import (
	"slices"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/sketch"
)

// Each test here stages one race. The simulation itself objects to a copy that begins without its throttle.

// once calls do just before the first request with that verb arrives.
func once(s *sim.Simulation, verb string, do func(sender *sim.Actor)) {
	s.Meanwhile = func(sender *sim.Actor, sent string, _ any) {
		if sent == verb {
			s.Meanwhile = nil
			do(sender)
		}
	}
}

func unmark(s *sim.Simulation) {
	for _, edit := range marker.Remove(s.State(), "run") {
		s.Set(edit.Resource, edit.Key, "")
	}
}

func TestAMoveThatIsSubmittedAsTheRunIsStoppedIsTakenBack(t *testing.T) {
	s := fourBrokers(t)
	p := s.Add("orders", 900*mb, 0, 1)
	once(s, "reassign", func(*sim.Actor) { unmark(s) })
	s.Want("state", operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(mb, 1)).finish().State, journal.Stopped)
	s.Want("replicas", p.Replicas, []int32{1})
}

func TestAMarkerThatIsTakenAwayUnseenIsNotSetAgain(t *testing.T) {
	s := fourBrokers(t)
	s.OnZooKeeper(time.Second)
	s.Add("orders", 50*mb, 0, 1)
	o := operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(10*mb, 1))
	s.RunUntil("the marker", func() bool { return marker.Has(s.State(), "run") })
	unmark(s)
	o.finish()
	s.Want("begun", s.Submitted, "[]")
}

func TestABrokerThatHasNotHeardOfTheMarkerDoesNotStopTheRun(t *testing.T) {
	s := fourBrokers(t)
	s.OnZooKeeper(0)
	s.Broker(2).Lateness = 3 * time.Second
	s.Add("orders", 50*mb, 0, 1)
	o := operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(10*mb, 1))
	o.Reads = 1
	s.RunUntil("the marker", func() bool { return o.run().Marked })
	o.Reads = 2
	s.Want("state", o.finish().State, journal.Finished)
}

func TestOneLookWithoutTheMarkerDoesNotStopTheRun(t *testing.T) {
	s := fourBrokers(t)
	s.Add("orders", 200*mb, 0, 1)
	o := operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(10*mb, 1))
	for range 20 {
		s.RunFor(500 * time.Millisecond)
		unmark(s)
		s.RunFor(300 * time.Millisecond)
		edit := marker.Add(marker.Run{ID: "run", Host: "host"})[0]
		s.Set(edit.Resource, edit.Key, edit.Value)
		s.RunFor(1500 * time.Millisecond)
		if o.Ended {
			break
		}
	}
	s.Want("state", o.finish().State, journal.Finished)
}

func TestARunThatDiesAsItSubmitsNeverRepeatsACancelledMove(t *testing.T) {
	s := fourBrokers(t)
	p := s.Add("orders", 900*mb, 0, 1)
	once(s, "reassign", func(run *sim.Actor) {
		run.Fragility = 1
		s.Spawn(20*time.Millisecond, func(*sim.Actor) { run.Fragility, _ = 0, s.CancelMove(p.TopicPartition) })
	})
	run := operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(mb, 1)).finish()
	s.Want("phase", run.Moves[0].Status.Phase, journal.Cancelled)
}

// An older notice makes a broker read its config, and so show the sentinel, before it has come to the topic's.
func TestASentinelThatShowsEarlyIsNotEnough(t *testing.T) {
	s := fourBrokers(t)
	s.OnZooKeeper(0)
	s.Add("orders", 50*mb, 0, 1)
	o := operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(10*mb, 1))
	s.RunUntil("the marker", func() bool { return o.run().Marked })
	s.OnZooKeeper(2 * time.Second)
	s.Spawn(0, func(a *sim.Actor) {
		for _, id := range []int32{1, 4} {
			a.Notify(sim.BrokerResource(id))
		}
	})
	s.Want("state", o.finish().State, journal.Finished)
}

func TestASentinelThatWasLeftProvesNothing(t *testing.T) {
	s := fourBrokers(t)
	s.OnZooKeeper(0)
	s.Add("orders", 50*mb, 0, 1)
	s.Set(sim.BrokerResource(4), cluster.SentinelKey, "true")
	s.Set(sim.BrokerResource(4), cluster.FollowerRateKey, "10000000")
	s.Broker(4).Lateness = 2 * time.Second
	s.Do(func(a *sim.Actor) { a.Notify(sim.BrokerResource(4)) })
	o := operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(10*mb, 1))
	o.Reads = 1
	s.Want("state", o.finish().State, journal.Finished)
}

func TestACopyBetweenLogDirsWaitsForItsRate(t *testing.T) {
	for seed := range uint64(30) {
		s := sim.New(t, seed, 1, "/a", "/b")
		s.Lagging = true
		p := s.Add("orders", 5*mb, 0, 1)
		s.RunFor(time.Duration(seed) * 17 * time.Millisecond)
		plan := []cluster.Assignment{{TopicPartition: p.TopicPartition, Replicas: []int32{1}, LogDirs: []string{"/b"}}}
		s.Want("state", operate(s, "run", plan, nil, fixed(10*mb, 1)).finish().State, journal.Finished)
	}
}

// While [1,2] -> [1,2,4] waits for broker 2, it has its target's replicas, and a trailing look still shows those.
func TestAGrowthThatIsCancelledIsNotTakenForDone(t *testing.T) {
	s := fourBrokers(t)
	p := s.Add("orders", 20*mb, 0, 1, 2)
	o := operate(s, "run", sketch.Plan("orders-0 1,2,4"), nil, fixed(10*mb, 1))
	s.RunUntil("the move", p.Moving)
	s.Fence(2)
	s.RunFor(10 * time.Second)
	s.Trailing = true
	s.RunUntil("the run's next look", func() bool { return o.Due() < 50*time.Millisecond })
	_ = s.CancelMove(p.TopicPartition)
	s.Want("phase", o.finish().Moves[0].Status.Phase, journal.Cancelled)
}

func TestAMoveWaitsWhileItsThrottleIsRefused(t *testing.T) {
	s := fourBrokers(t)
	s.RefusesKey = cluster.FollowerListKey
	s.Add("orders", 50*mb, 0, 1)
	o := operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(10*mb, 1))
	o.finish()
	s.Want("it gave up", o.err != nil, true)
	s.Want("begun", s.Submitted, "[]")
}

func TestACancelledMoveGetsItsOrderBack(t *testing.T) {
	s := fourBrokers(t)
	p := s.Add("orders", 900*mb, 0, 3, 1, 2)
	o := operate(s, "run", sketch.Plan("orders-0 4,2,1"), nil, fixed(mb, 1))
	s.RunUntil("the move", p.Moving)
	_ = s.CancelMove(p.TopicPartition)
	o.finish()
	s.Want("replicas", p.Replicas, []int32{3, 1, 2})
}

func TestARateThatACleanerTookComesBackAsLent(t *testing.T) {
	s := fourBrokers(t)
	s.Add("audit", 0, 0, 4)
	s.Set(sim.TopicResource("audit"), cluster.FollowerListKey, "*")
	policy := s.Configs()
	s.Add("orders", 900*mb, 0, 1)
	o := operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(10*mb, 1))
	s.RunFor(3 * time.Second)
	for _, edit := range marker.SetRate(s.State(), "run", false, nil, 20*mb) {
		s.Set(edit.Resource, edit.Key, edit.Value)
	}
	once(s, "configure", func(*sim.Actor) {
		for _, key := range []string{cluster.FollowerRateKey, cluster.LentPrefix + cluster.FollowerRateKey} {
			s.Set(sim.BrokerResource(4), key, "")
		}
	})
	o.finish()
	s.Want("configs left", s.Configs(), policy)
}

func TestAMoveThatBeginsAsTheRunClearsUpGetsItsThrottleBack(t *testing.T) {
	s := fourBrokers(t)
	s.Add("orders", 20*mb, 0, 1)
	theirs := s.Add("orders", 9000*mb, 0, 1)
	o := operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(10*mb, 1))
	s.RunUntil("the move", func() bool { return len(s.Submitted) > 0 })
	once(s, "configure", func(*sim.Actor) { s.BeginThrottled(theirs, 4) })
	o.finish()
	s.RunFor(5 * time.Second)
	s.Want("still held back", slices.Contains(theirs.Adding, 4), true)
}

func TestNoLogDirIsChosenForANameThatIsTooLong(t *testing.T) {
	s := sim.New(t, 1, 2, "/a", "/b")
	long := string(slices.Repeat([]byte{'x'}, 214))
	s.Add("full", 70*mb, 0, 2)
	s.Add(long, 50*mb, 0, 1)
	s.Broker(2).Capacity = 100 * mb
	o := operate(s, "run", sketch.Plan(long+"-0 2"), nil, fixed(10*mb, 1))
	s.Meanwhile = func(_ *sim.Actor, verb string, _ any) { s.Want("a log dir was named", verb == "move logs", false) }
	o.finish()
	s.Want("told", o.heard("no room"), true)
}
