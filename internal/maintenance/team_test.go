package maintenance_test

import (
	"context"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/lists"
	"kafka/internal/maintenance"
	"kafka/internal/runs"
	"kafka/internal/testkit/sim"
)

func nodes(ids ...int32) maintenance.StopOptions { return maintenance.StopOptions{Nodes: ids} }

func (s *site) retiring() (ids []int32) {
	s.as(func(_ context.Context, _ *runs.Session, c *cluster.Cluster) error {
		ids = c.Retiring
		return nil
	})
	return ids
}

func TestOfTwoHostsThatAskAtOnceOneHearsYes(t *testing.T) {
	for seed := range 20 * *seeds {
		for _, pair := range [][]int32{{1, 2}, {102, 103}} {
			s := newSite(t, seed, false)
			var first, second *maintenance.Verdict
			asking := s.ask(s.host(), nodes(pair[0]), &first)
			s.ask(s.host(), nodes(pair[1]), &second).Exits(exit.OK)
			asking.Exits(exit.OK)
			s.Want("just one heard yes", first.OK != second.OK, true)
		}
	}
}

func TestACancelKeepsAResumedRollFromRunningItsCommand(t *testing.T) {
	for delay := range 40 {
		s := newSite(t, 1, false)
		s.command = func(_ *sim.Actor, id int32) error { s.stop(id); return errCommand }
		s.restart(s.host(), maintenance.RestartOptions{Nodes: []int32{5}}).Exits(exit.NeedsPerson)
		roll := s.restart(s.host(), resume)
		// The process freezes at some point of its wait for the earlier command, and the cancel comes meanwhile.
		s.RunFor(14*time.Second + time.Duration(delay)*100*time.Millisecond)
		for !roll.Ended && roll.Due() > 20*time.Millisecond {
			s.RunFor(5 * time.Millisecond)
		}
		s.RunFor(time.Duration(delay%8) * 10 * time.Millisecond)
		roll.Frozen = 3 * time.Minute
		s.RunFor(time.Second)
		before := len(s.commands)
		s.cancel()
		roll.Finish()
		s.Want("commands after the cancel", len(s.commands), before)
	}
}

func TestOfTwoRetirementsAtOnceTheLoserLeavesNoMark(t *testing.T) {
	for seed := range 10 * *seeds {
		s := newSite(t, seed, false)
		s.Add("wide", sim.MB, 0, 1, 2, 3, 4, 5)
		s.Add("wide", sim.MB, 0, 6, 2, 3, 4, 5)
		cordoned := func() int { return lists.Count(s.Brokers, func(b *sim.Broker) bool { return len(b.Cordoned) > 0 }) }
		// Were the loser killed at such a moment, no topic of five replicas could be made.
		s.Meanwhile = func(*sim.Actor, string, any) { s.Want("both are cordoned", cordoned() > 1, false) }
		var r1, r2 *maintenance.Retirement
		first := s.retire(s.host(), &r1, 3)
		s.RunFor(time.Duration(seed%10) * 40 * time.Millisecond)
		second := s.retire(s.host(), &r2, 4).Finish()
		s.Want("exit codes", lists.Distinct([]int{exit.Code(first.Finish().Err), exit.Code(second.Err)}), "[0 2]")
		s.Want("marked and cordoned", []int{len(s.retiring()), cordoned()}, "[1 1]")
	}
}

func TestAVoterOfAStaticQuorumIsNotCalledRetired(t *testing.T) {
	s := newSite(t, 1, false)
	s.AddVoters(5, 6)
	var r *maintenance.Retirement
	s.retire(s.host(), &r, 6).Finish()
	s.stop(6)
	last := s.retire(s.host(), &r, 6).Finish()
	s.Want("gone, and unregistered", []any{r.Gone, s.Broker(6).Unregistered}, "[[] true]")
	last.Exits(exit.NeedsPerson, "controller.quorum.voters")
}

func TestARollKeepsTheOrderGiven(t *testing.T) {
	s := newSite(t, 1, false)
	s.restart(s.host(), maintenance.RestartOptions{Nodes: []int32{5, 101, 1, 3}}).Exits(exit.OK)
	s.Want("the order", s.commands, "[5 101 1 3]")
}

func TestAFailedDiskIsNamedAndNotWaitedFor(t *testing.T) {
	s := newSite(t, 1, false)
	s.FailDir(3, "/a")
	v, _ := s.okToStop(maintenance.StopOptions{Nodes: []int32{2}, Wait: true, MaxWait: time.Hour})
	s.Want("the answer", v.Answer, maintenance.Never)
	s.Want("the cure", v.Reasons[0].Cure, "mend the failed log dir 3:/a, and restart broker 3 first")
}

func TestARestartMendsFailedDisksOnTwoBrokers(t *testing.T) {
	s := newSite(t, 1, false)
	s.FailDir(5, "/a")
	s.FailDir(6, "/a")
	s.command = func(a *sim.Actor, id int32) error {
		s.stop(id)
		a.Wait(time.Second)
		s.Broker(min(id, 6)).Failed = nil
		s.start(id)
		return nil
	}
	s.restart(s.host(), maintenance.RestartOptions{}).Exits(exit.OK)
	s.Want("the first two", s.commands[:2], "[5 6]")
}

func TestAnUnreadMinISRIsNoYes(t *testing.T) {
	s := newSite(t, 1, false)
	s.setMinISR("orders", 0)
	v, _ := s.okToStop(nodes(1))
	s.Want("the answer", v.Answer, maintenance.Wait)
}
