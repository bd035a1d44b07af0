package heal_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"kafka/internal/exit"
	"kafka/internal/lists"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/testkit/sim"
	"kafka/internal/throttle"
)

const relievesOutsideTheWindow = `heal: {slow_brokers: {after: 5m}, refills: true, leaders: true, balance: true}
runs: {window: ["12:00-12:01 UTC"]}`

func (s *site) orders() string {
	return fmt.Sprint(lists.Map(s.users(), func(p *sim.Partition) any { return []any{p.Leader, p.Replicas} }))
}

func TestABrokerThatHangsIsDemotedAndRestoredAfterItsProbation(t *testing.T) {
	s := newSite(t, 1, 6, relievesOutsideTheWindow)
	for topic, settings := range s.Topics {
		settings.MinISR = 2
		s.Topics[topic] = settings
	}
	s.cron(minute, minute)
	before := s.orders()
	s.Broker(5).Dead = true // and the cluster does not notice
	s.Want("the exit code within the grace", s.cron(minute, 4*minute), exit.OK)
	s.Want("replica orders within the grace", s.orders(), before)
	s.cron(minute, 4*minute)
	s.Want("its leaderships", s.leads(5), 0)
	s.healOn(0).Exits(exit.NeedsPerson, "still slow", "it can be stopped safely")

	s.Broker(5).Dead = false
	s.Want("the exit code once it is well", s.cron(minute, 6*minute), exit.OK)
	s.Want("its leaderships on probation", s.leads(5), 0)
	s.cron(minute, 5*minute)
	s.Want("replica orders", s.orders(), before)
	s.Want("copies", s.copies(), 0)
}

func TestOnlyOneSlowBrokerIsDemoted(t *testing.T) {
	s := newSite(t, 1, 6, relievesOutsideTheWindow)
	s.Broker(5).Dead = true
	s.cron(minute, 8*minute)
	s.Broker(5).Dead, s.Broker(6).Dead = false, true
	for range 20 {
		s.cron(minute, minute)
		if s.leads(5) == 0 && s.leads(6) == 0 {
			s.Complain("two brokers are demoted")
		}
	}
}

func TestASlowBrokerThatAPersonHasDemotedStaysDemoted(t *testing.T) {
	s := newSite(t, 1, 6, relievesOutsideTheWindow)
	s.Broker(5).Dead = true
	s.cron(minute, 8*minute)
	s.Broker(5).Dead = false
	s.reassign(planner.Options{Demote: []int32{5}}, func(o *runs.Options) { o.Given.Windows = true }).Exits(exit.OK)
	s.Want("the exit code", s.cron(5*minute, time.Hour), exit.OK)
	s.Want("its leaderships", s.leads(5), 0)
}

// refill brings broker 4 back far behind partitions that take 30 MB/s in all, and returns once a healer has paced it.
func (s *site) refill() (rate func() int64) {
	for range 3 {
		s.Add("busy", 1e5*sim.MB, 10*sim.MB, 5, 6, 4)
	}
	s.cron(minute, minute)
	s.Fence(4)
	s.RunFor(20 * minute)
	s.Revive(4)
	s.healOn(0).Finish().Says("GB behind")
	return func() int64 {
		rate, _ := throttle.OwnRate(s.State(), 4, throttle.Follower)
		return rate
	}
}

func TestARefillIsPacedAboveItsWritesUntilItHasCaughtUp(t *testing.T) {
	s := newSite(t, 1, 6, relievesOutsideTheWindow)
	rate := s.refill()
	s.Want("tens of MB/s", (rate()+5*sim.MB)/(10*sim.MB), 11) // its one source sends the writes twice
	for _, p := range s.users() {
		if p.Topic == "busy" {
			p.BytesInPerSec *= 3
		}
	}
	s.cron(minute, 3*minute)
	s.Want("it has risen with the writes", rate() > 200*sim.MB, true)
	s.cron(minute, 40*minute)
	s.wantWhole()
	s.Want("the rate afterwards", rate(), 0)
}

func TestARefillKeepsTheRateThatAPersonGaveIt(t *testing.T) {
	s := newSite(t, 1, 6, relievesOutsideTheWindow)
	rate := s.refill()
	s.do(func(ctx context.Context, session *runs.Session) error {
		_, err := session.SetRate(ctx, throttle.Change{Rate: 35 * sim.MB, Brokers: []int32{4}, CatchUp: true})
		return err
	}).Exits(exit.OK)
	s.cron(minute, 5*minute)
	s.Want("the rate", rate(), 35*sim.MB)
}
