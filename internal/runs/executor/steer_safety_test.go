package executor

import (
	"fmt"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/progress"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/sketch"
)

// These stalls are too far apart for most pauses to meet one, so only copying less shows that they are not the run's.
func TestARunStopsSlowingDownForStallsThatItDoesNotCause(t *testing.T) {
	for apart := 5 * time.Second; apart < 16*time.Second; apart += 2 * time.Second {
		s, o := longCopy(t, 1, 400*mb, byDefault())
		s.Spawn(20*time.Second, func(a *sim.Actor) {
			for {
				s.Broker(3).Slowness = time.Second
				a.Wait(100 * time.Millisecond)
				s.Broker(3).Slowness = 0
				a.Wait(apart)
			}
		})
		s.RunFor(2 * time.Minute)
		speed := speedOver(s, 30*time.Second)
		s.Want(fmt.Sprintf("with stalls %s apart, over half of the headroom at %d", apart, speed), speed > 25*mb, true)
		s.RunUntil("the run to say so", func() bool { return o.heard("no quicker when the run copies less") })
	}
}

func TestACopyThatStandsStillDoesNotHoldTheOthersUp(t *testing.T) {
	for _, stopsAfter := range []time.Duration{0, 3 * time.Second} {
		s := copies(t, 1, 6*mb, 20*mb, 30*mb, 40*mb)
		s.RunFor(stopsAfter)
		s.BackOff(s.Find(cluster.TopicPartition{Topic: "moved"}), 2, time.Hour)
		s.RunFor(time.Minute)
		moving := s.State().Moving()
		s.Want("begun, and still moving", []any{len(s.Submitted), len(moving), moving[0].TopicPartition}, "[3 1 moved-0]")
	}
}

func TestACopyToADeadBrokerTakesNoPlace(t *testing.T) {
	s, _ := scene{1, "pair", 6 * mb, 1}.stage(t)
	s.BeginThrottled(s.Add("theirs", 1e10, 0, 1), 4)
	s.Fence(4)
	s.Add("large", 1e10, 0, 1, 3)
	operate(s, "run", sketch.Plan("large-0 1,2"), nil, byDefault())
	s.RunFor(5 * time.Second)
	s.Want("begun", s.Submitted, "[large-0]")
}

// Writes wait for a replica that has all but caught up.
func TestNoRateHoldsTheLastFetchBack(t *testing.T) {
	s := copies(t, 1, 3*mb, 20*mb)
	s.RunUntil("the last fetch", func() bool {
		inFlight := progress.Copies(s.State().Moving())
		return len(inFlight) > 0 && inFlight[0].Left() < mb
	})
	s.RunFor(300 * time.Millisecond)
	rate := s.Rate(2, cluster.FollowerRateKey)
	s.Want(fmt.Sprint("let go at ", rate), rate >= 50*mb, true)
}

// Nothing raises a rate once the process has died.
func TestTheCopiesOfARunThatIsKilledInAPauseGoOn(t *testing.T) {
	s, _ := longCopy(t, 1, 400*mb, byDefault())
	s.RunFor(15 * time.Second)
	s.Broker(1).Sends = 2 * mb
	s.RunUntil("a pause", func() bool { return s.Rate(2, cluster.FollowerRateKey) < 600_000 })
	s.KillAll()
	s.RunFor(15 * time.Second)
	left := func() int64 { return progress.Copies(s.State().Moving())[0].Left() }
	before := left()
	s.RunFor(time.Minute)
	s.Want(fmt.Sprint("gained in a minute: ", before-left()), before-left() > 20*mb, true)
}

// resumed kills a long copy's process once it has settled, and starts another after a while.
func resumed(t *testing.T, link int64, meanwhile func(*sim.Simulation)) *sim.Simulation {
	s, o := longCopy(t, 1, link, byDefault())
	s.RunFor(20 * time.Second)
	s.KillAll()
	meanwhile(s)
	s.RunFor(20 * time.Second)
	o.Actor = s.Spawn(0, func(*sim.Actor) { o.attempt() })
	return s
}

func TestClientsDoNotNoticeThatARunIsResumed(t *testing.T) {
	for link, most := range map[int64]time.Duration{
		6 * mb: 2 * journal.DefaultMaxLatency, 50 * mb: journal.DefaultMaxLatency / 2,
	} {
		s := resumed(t, link, func(*sim.Simulation) {})
		since := s.Now()
		speed := speedOver(s, 40*time.Second)
		s.Want(fmt.Sprintf("at %d of %d, a p99 of %s", speed, link, s.P99(since)),
			s.P99(since) < most && speed > link/2, true)
	}
}

func TestAResumedRunSlowsCopiesThatFillTheirLink(t *testing.T) {
	s := resumed(t, 50*mb, func(s *sim.Simulation) {
		s.Set(sim.BrokerResource(2), cluster.FollowerRateKey, "50000000")
	})
	s.RunFor(time.Minute)
	since := s.Now()
	speed := speedOver(s, 30*time.Second)
	s.Want(fmt.Sprintf("at %d, a p99 of %s", speed, s.P99(since)),
		s.P99(since) < journal.DefaultMaxLatency/2 && speed > 25*mb, true)
}

// More copies at once would gain nothing, and a write would wait for a fetch of each.
func TestALowFixedRateDoesNotLengthenTheStalls(t *testing.T) {
	for _, link := range []int64{6 * mb, 12 * mb} {
		for _, rate := range []int64{link / 4, link / 10} {
			s, _ := scene{1, "pair", link, 1}.stage(t)
			var plan []cluster.Assignment
			for range 5 {
				p := s.Add("large", 1e11, 0, 1, 3)
				plan = append(plan, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: []int32{1, 2}})
			}
			operate(s, "run", plan, nil, fixed(rate, 5))
			s.RunFor(2 * time.Minute)
			since := s.Now()
			speed := speedOver(s, 30*time.Second)
			s.Want(fmt.Sprintf("at %d of %d, a p99 of %s", speed, link, s.P99(since)),
				s.P99(since) < journal.DefaultMaxLatency && speed > rate, true)
		}
	}
}
