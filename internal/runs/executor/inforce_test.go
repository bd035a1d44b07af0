package executor

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/sketch"
)

// awaitingRun moves orders-0 to broker 4, and calls meanwhile while it first waits for the brokers.
func awaitingRun(s *sim.Simulation, meanwhile func()) *journal.Run {
	s.OnZooKeeper(500 * time.Millisecond)
	sent := false
	s.Meanwhile = func(_ *sim.Actor, _ string, items any) {
		edits, _ := items.([]cluster.ConfigEdit)
		if !sent && slices.ContainsFunc(edits, func(e cluster.ConfigEdit) bool { return e.Key == cluster.SentinelKey }) {
			sent = true
			meanwhile()
		}
	}
	o := operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(10*mb, 1))
	run := o.finish()
	s.Want("error", o.err, nil)
	s.Want("sent", sent, true)
	s.Want("configs left", len(s.Configs()), 0)
	return run
}

func TestAPartitionChangedDuringASentinelIsLeftAlone(t *testing.T) {
	s := fourBrokers(t)
	p := s.Add("orders", 50*mb, 0, 1, 2)
	run := awaitingRun(s, func() { s.Settle(p, []int32{1}) })
	s.Want("phase", run.Moves[0].Status.Phase, journal.Changed)
	s.Want("begun", len(s.Submitted), 0)
}

func TestARunStoppedDuringASentinelStartsNothing(t *testing.T) {
	s := fourBrokers(t)
	s.Add("orders", 50*mb, 0, 1)
	run := awaitingRun(s, func() {
		for _, edit := range marker.Remove(s.State(), "run") {
			s.Set(edit.Resource, edit.Key, "")
		}
	})
	s.Want("state", run.State, journal.Stopped)
	s.Want("begun", len(s.Submitted), 0)
}

func TestAThrottleClearedDuringASentinelIsWrittenAgain(t *testing.T) {
	s := fourBrokers(t)
	s.Add("orders", 50*mb, 0, 1)
	run := awaitingRun(s, func() {
		s.Set(sim.TopicResource("orders"), cluster.LeaderListKey, "")
		s.Set(sim.BrokerResource(4), cluster.FollowerRateKey, "")
	})
	s.Want("state", run.State, journal.Finished)
}

func sentinelsIn(s *sim.Simulation) (brokers []int32) {
	for resource, settings := range s.Configs() {
		if settings[cluster.SentinelKey] != "" {
			brokers = append(brokers, resource.Broker)
		}
	}
	return brokers
}

// The simulation objects to a copy that begins before a broker has applied its throttle.
func TestAMoveWaitsForLateBrokersAndLeavesNoSentinel(t *testing.T) {
	for _, detach := range []bool{false, true} {
		s := fourBrokers(t)
		s.OnZooKeeper(2 * time.Second)
		s.Add("orders", 900*mb, 0, 1)
		s.Add("orders", 900*mb, 0, 1)
		settings := fixed(10*mb, 5)
		settings.Detach = true
		operate(s, "first", sketch.Plan("orders-0 4"), nil, settings).finish()
		settings.Detach = detach // the second run finds its rates in place
		operate(s, "second", sketch.Plan("orders-1 4"), nil, settings)
		s.RunUntil("both moves", func() bool { return len(s.Submitted) == 2 })
		s.Want("sentinels beside the moves", sentinelsIn(s), "[]")
	}
}

func TestAnInterruptedRunLeavesNoSentinel(t *testing.T) {
	s := fourBrokers(t)
	s.OnZooKeeper(3 * time.Second)
	s.Add("orders", 50*mb, 0, 1)
	o := operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(10*mb, 1))
	s.RunUntil("the sentinel", func() bool { return len(sentinelsIn(s)) > 0 })
	o.interrupt()
	s.Want("state", o.finish().State, journal.Unfinished)
	s.Want("sentinels", sentinelsIn(s), "[]")
	s.Want("begun", s.Submitted, "[]")
}

func TestABrokerThatAppliesNothingIsNamedAndHoldsOnlyItsOwnMoves(t *testing.T) {
	s := fourBrokers(t)
	s.OnZooKeeper(0)
	s.Add("orders", 50*mb, 0, 1)
	s.Add("orders", 5000*mb, 0, 2)
	s.Meanwhile = func(*sim.Actor, string, any) {
		if len(s.Configs()) > 0 { // the marker is in place
			s.Broker(4).Lateness, s.Meanwhile = 2*time.Minute, nil
		}
	}
	o := operate(s, "run", sketch.Plan("orders-0 4", "orders-1 3"), nil, fixed(10*mb, 1))
	s.RunFor(90 * time.Second)
	s.Want("begun", s.Submitted, []string{"orders-1"})
	s.Want("told", o.heard("Broker 4 has not applied its throttle"), true)
	s.Broker(4).Lateness = 0
	s.Want("state", o.finish().State, journal.Finished)
}

func TestWhereSentinelsAreRefusedARunSaysSoAndWaitsBlind(t *testing.T) {
	s := fourBrokers(t)
	s.OnZooKeeper(2 * time.Second)
	s.RefusesKey = cluster.SentinelKey
	s.Set(sim.BrokerResource(1), cluster.LeaderRateKey, "10000000")
	s.Set(sim.BrokerResource(1), cluster.FollowerRateKey, "10000000")
	s.Set(sim.BrokerResource(4), cluster.LeaderRateKey, "10000000")
	s.Set(sim.BrokerResource(4), cluster.FollowerRateKey, "10000000")
	s.Add("orders", 50*mb, 0, 1)
	o := operate(s, "run", sketch.Plan("orders-0 4"), nil, fixed(10*mb, 1))
	s.Want("state", o.finish().State, journal.Finished)
	s.Want("told", o.heard("since they cannot be asked"), true)
}

func TestCronLeavesALiveRunToClearItsOwnThrottles(t *testing.T) {
	s := fourBrokers(t)
	var plan []string
	for i := range 8 {
		s.Add("orders", int64(40+3*i)*mb, 0, 1)
		plan = append(plan, fmt.Sprintf("orders-%d 4", i))
	}
	o := operate(s, "run", sketch.Plan(plan...), nil, fixed(10*mb, 1))
	s.Meanwhile = func(sender *sim.Actor, verb string, _ any) { s.Want("the run sends "+verb, sender == o.Actor, true) }
	s.Spawn(time.Second, func(a *sim.Actor) {
		for ; !o.Ended; a.Wait(50 * time.Millisecond) {
			sweep(a)
		}
	})
	s.Want("state", o.finish().State, journal.Finished)
}
