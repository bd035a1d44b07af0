package executor

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/sketch"
)

// copies starts a run that takes partitions of these sizes, each with some live writes, from broker 1 to 2.
func copies(t *testing.T, seed uint64, link int64, sizes ...int64) *sim.Simulation {
	s, _ := scene{seed, "pair", link, 1}.stage(t)
	var plan []cluster.Assignment
	for _, size := range sizes {
		p := s.Add("moved", size, 10_000, 1, 3)
		plan = append(plan, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: []int32{1, 2}})
	}
	operate(s, "run", plan, nil, byDefault())
	return s
}

func TestShortFetchesGoOneAtATimeAndLeaveLongerPauses(t *testing.T) {
	s := copies(t, 1, 50*mb, 1e10, 1e10, 1e10)
	s.RunFor(30 * time.Second)
	since := s.Now()
	speed := speedOver(s, 20*time.Second)
	s.Want("in flight", len(s.State().Moving()), 1)
	s.Want(fmt.Sprint("near half the link at ", speed), speed > 24*mb && speed < 29*mb, true)
	s.Want(fmt.Sprint("well within the budget at ", s.P99(since)), s.P99(since) < journal.DefaultMaxLatency/2, true)
}

func TestOnAQuietThreadShortFetchesGoInPairsThatEndTogether(t *testing.T) {
	for link, paired := range map[int64]bool{6 * mb: false, 50 * mb: true} {
		s, _ := scene{1, "fill", link, 1}.stage(t)
		s.Add("moved", 4*link, 10_000, 1, 2)
		s.Add("moved", 4*link+6*mb, 10_000, 1, 3)
		operate(s, "run", sketch.Plan("moved-0 1,4", "moved-1 1,4"), nil, byDefault())
		s.RunFor(4 * time.Second)
		s.Want(fmt.Sprint("paired at ", link), len(s.State().Moving()) == 2, paired)
		if paired {
			s.RunUntil("the first end", func() bool { return len(s.State().Moving()) < 2 })
			s.Want("the sender is let go", s.Rate(1, cluster.LeaderRateKey) >= 50*mb, true)
		}
	}
}

// An end may stall writes and copies alike. Copies that then caught up would stall the writes again.
func TestTimeLostAtTheEndOfAMoveIsNotMadeUpFor(t *testing.T) {
	s := copies(t, 1, 50*mb, 500*mb, 1e10)
	s.RunUntil("the first end", func() bool { return len(s.Submitted) == 2 && len(s.State().Moving()) == 1 })
	before := s.Rate(2, cluster.FollowerRateKey)
	s.Broker(2).Slowness = 700 * time.Millisecond
	s.RunFor(100 * time.Millisecond)
	s.Broker(2).Slowness = 0
	s.RunFor(600 * time.Millisecond)
	speed := speedOver(s, time.Second)
	s.Want(fmt.Sprintf("%d after the stall, and %d before", speed, before), speed < before*5/4, true)
}

func TestOneSlowStartDoesNotMakeCopiesOverlap(t *testing.T) {
	s := copies(t, 1, 6*mb, 30*mb, 40*mb)
	s.Meanwhile = func(a *sim.Actor, verb string, _ any) {
		if verb == "reassign" {
			s.Meanwhile = nil
			a.Wait(2 * time.Second)
		}
	}
	s.RunUntil("the second start", func() bool { return len(s.Submitted) == 2 })
	s.RunFor(time.Second)
	s.Want("in flight a second later", len(s.State().Moving()), 1)
}

func TestAStallAtTheEndOfOneMoveDoesNotSlowTheOthers(t *testing.T) {
	s := copies(t, 1, 50*mb, 200*mb, 1e10, 1e10, 1e10)
	s.RunFor(20 * time.Second)
	s.RunUntil("the first end", func() bool { return len(s.State().Moving()) < 4 })
	before := s.Rate(2, cluster.FollowerRateKey)
	s.Broker(3).Slowness = 800 * time.Millisecond
	s.RunFor(1200 * time.Millisecond)
	s.Broker(3).Slowness = 0
	s.RunFor(5 * time.Second)
	after := s.Rate(2, cluster.FollowerRateKey)
	s.Want(fmt.Sprintf("the rate of %d, and then %d", before, after), after >= before, true)
}

// A leader's window is full of zeros, so even a low rate lets several seconds' worth pass at once.
func TestANewSenderBeginsWithNoBurst(t *testing.T) {
	s, _ := scene{1, "pair", 500 * mb, 1}.stage(t)
	s.Add("large", 1e10, 0, 1, 2)
	operate(s, "run", sketch.Plan("large-0 1,4"), nil, byDefault())
	before := s.Used(4, "/a")
	s.RunUntil("the first bytes", func() bool { return s.Used(4, "/a") > before })
	s.RunFor(100 * time.Millisecond)
	copied := s.Used(4, "/a") - before
	s.Want(fmt.Sprint("a fetch or two: ", copied), copied < 3*mb, true)
}

func TestTheSenderIsSlowedWhereTheReceiverHasAStandingRate(t *testing.T) {
	s, _ := scene{1, "pair", 6 * mb, 1}.stage(t)
	s.Add("policy", mb, 0, 4, 2)
	s.Set(sim.TopicResource("policy"), cluster.FollowerListKey, "*")
	s.Set(sim.BrokerResource(2), cluster.FollowerRateKey, "90000000")
	s.Add("large", 1e12, 0, 1, 3)
	operate(s, "run", sketch.Plan("large-0 1,2"), nil, byDefault())
	s.RunFor(30 * time.Second)
	speed := speedOver(s, 30*time.Second)
	s.Want(fmt.Sprint("with pauses at ", speed), speed > 3*mb && speed < 4500_000, true)
	s.Want("the standing rate", s.Rate(2, cluster.FollowerRateKey), 90*mb)
}

// A process that is killed may leave a rate that shows late, or that other throttled replicas come to share.
func TestARateThatTheSteeringLeftIsNobodyElses(t *testing.T) {
	for _, shared := range []bool{false, true} {
		s, _ := longCopy(t, 1, 400*mb, byDefault())
		s.RunUntil("the first rate", func() bool { return s.Rate(2, cluster.FollowerRateKey) > 0 })
		left := fmt.Sprint(s.Rate(2, cluster.FollowerRateKey) + 1000)
		s.RunFor(20 * time.Second)
		if shared {
			s.BeginThrottled(s.Add("theirs", 1e12, 0, 3), 2)
		}
		s.Set(sim.BrokerResource(2), cluster.FollowerRateKey, left)
		s.RunFor(30 * time.Second)
		rate := s.Rate(2, cluster.FollowerRateKey)
		s.Want(fmt.Sprintf("back at the headroom from %s, with %d", left, rate), rate >= 50*mb, true)
	}
}

// A part of each pause would come back with every window of the quota, for as long as the run lasts.
func TestASteadyRunNeverPauses(t *testing.T) {
	s, _ := longCopy(t, 1, 30*mb, byDefault())
	s.RunFor(time.Minute)
	var speeds []int64
	for range 8 * 60 {
		speeds = append(speeds, speedOver(s, 2*time.Second))
	}
	slowest, fastest := slices.Min(speeds), slices.Max(speeds)
	s.Want(fmt.Sprintf("even between %d and %d", slowest, fastest), slowest > fastest*2/3, true)
}

func TestAFastLinkWithQuietThreadsIsNotSlowedAndSeldomAsked(t *testing.T) {
	s, _ := scene{1, "fill", 45 * mb, 1}.stage(t)
	s.Add("moved", 1e10, 10_000, 1, 2)
	s.Add("moved", 1e10, 10_000, 1, 3)
	o := operate(s, "run", sketch.Plan("moved-0 1,4", "moved-1 1,4"), nil, byDefault())
	s.RunFor(3 * time.Second)
	s.Want("the sender is at the headroom", s.Rate(1, cluster.LeaderRateKey) >= 50*mb, true)
	since, looks := s.Now(), len(o.readings)
	s.RunFor(3 * time.Second)
	s.Want(fmt.Sprint("a look a second: ", len(o.readings)-looks), len(o.readings)-looks <= 4, true)
	s.RunFor(time.Minute)
	s.Want("still at the headroom", s.Rate(1, cluster.LeaderRateKey) >= 50*mb, true)
	s.Want(fmt.Sprint("hardly felt at ", s.P99(since)), s.P99(since) < journal.DefaultMaxLatency/8, true)
}

func TestAFastSenderIsSlowedBeforeItsThreadTurnsLive(t *testing.T) {
	s, _ := scene{1, "fill", 45 * mb, 1}.stage(t)
	s.Add("moved", 200*mb, 200_000, 1, 2)
	s.Add("moved", 1e10, 10_000, 1, 3)
	operate(s, "run", sketch.Plan("moved-0 1,4", "moved-1 1,4"), nil, byDefault())
	s.RunFor(4 * time.Second)
	s.Want("free at first", s.Rate(1, cluster.LeaderRateKey) >= 50*mb, true)
	s.RunUntil("the first end", func() bool { return len(s.State().Moving()) < 2 })
	lowest := min(s.Rate(1, cluster.LeaderRateKey), s.Rate(4, cluster.FollowerRateKey))
	s.Want(fmt.Sprint("slowed by then: ", lowest), lowest < 45*mb, true)
}

func TestACopyThatBeginsLateDoesNotCatchUpInABurst(t *testing.T) {
	s := copies(t, 1, 6*mb, 80*mb, 1e10)
	s.RunUntil("the second start", func() bool { return len(s.Submitted) == 2 })
	before := s.Rate(2, cluster.FollowerRateKey)
	s.BackOff(s.Find(cluster.TopicPartition{Topic: "moved", Partition: 1}), 2, 1500*time.Millisecond)
	s.RunFor(1500 * time.Millisecond)
	speed := speedOver(s, 3*time.Second)
	s.Want(fmt.Sprintf("%d after the wait, and %d before", speed, before), speed < before*11/10, true)
}
