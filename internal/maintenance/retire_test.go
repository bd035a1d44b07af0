package maintenance_test

import (
	"context"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/maintenance"
	"kafka/internal/runs"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/simhost"
)

func TestRetireDoesTheNextStepEachTime(t *testing.T) {
	for _, zooKeeper := range []bool{false, true} {
		s := newSite(t, 1, zooKeeper)
		var r *maintenance.Retirement
		s.Set(sim.BrokerResource(3), cluster.DiskRateKey, "1000")
		first := s.retire(s.host(), &r, 3)
		s.RunUntil("the drain to begin", func() bool { return len(s.Submitted) > 0 })
		s.Add("latecomer", sim.MB, 0, 3, 1, 2)
		first.Exits(exit.OK)
		s.Want("can stop, and holds", []any{r.CanStop, s.Holds(3)}, "[[3] 0]")
		s.Want("its rate, and its cordon", []any{s.Rate(3, cluster.DiskRateKey), len(s.Broker(3).Cordoned) > 0},
			[]any{0, !zooKeeper})
		s.retire(s.host(), &r, 3).Exits(exit.OK)
		s.Want("can stop", r.CanStop, "[3]")

		s.Fence(3)
		s.Broker(3).Unregistered = zooKeeper // which forgets a broker that is down
		s.Add("straggler", sim.MB, 0, 1, 3).Empty(3)
		for range 2 {
			s.retire(s.host(), &r, 3).Exits(exit.OK)
			s.Want("gone, and holds", []any{r.Gone, s.Holds(3), s.Broker(3).Unregistered}, "[[3] 0 true]")
		}
	}
}

func TestRetireRefusesBeforeItChangesAnything(t *testing.T) {
	s := newSite(t, 1, false)
	var r *maintenance.Retirement
	s.retire(s.host(), &r, 1, 2, 3, 4).Exits(exit.BadInput)
	s.retire(s.host(), &r, 7).Exits(exit.BadInput, "no broker 7")
	s.retire(s.host(), &r, 101).Exits(exit.NeedsPerson, "the quorum is static")
	s.Want("topics and configs", []any{len(s.Topics), s.Configs()}, "[1 map[]]")
}

func TestRetireNeverUnregistersABrokerThatRuns(t *testing.T) {
	s := newSite(t, 1, false)
	var r *maintenance.Retirement
	s.retire(s.host(), &r, 6).Exits(exit.OK)
	s.Broker(6).Fenced = true // it is only cut off from the controllers
	s.retire(s.host(), &r, 6).Exits(exit.NeedsPerson, "answers at")
}

func TestARetirementIsKilledAtRandomAndRunAgain(t *testing.T) {
	for seed := range 40 * *seeds {
		s := newSite(t, seed, false)
		var r *maintenance.Retirement
		for r == nil || len(r.Gone) == 0 {
			host := s.host()
			host.Fragility, r = 0.01, nil
			if p := s.retire(host, &r, 2).Finish(); p.Err == nil && len(r.CanStop) > 0 {
				s.Want("replicas on a broker that can stop", s.Holds(2), 0)
				s.Fence(2)
			} else if p.Err != nil && p.Err != sim.ErrUnreachable { //nolint:errorlint // that very value marks a crash
				s.Complain("%v", p.Err)
			}
		}
		s.Want("unregistered", s.Broker(2).Unregistered, true)
		s.KillAll()
	}
}

func TestUndoTakesARetirementBack(t *testing.T) {
	s := newSite(t, 1, false)
	var r *maintenance.Retirement
	s.Broker(6).Dirs = []string{"/a", "/b"}
	s.Set(sim.BrokerResource(6), cluster.CordonKey, "/b")
	drain := s.retire(s.host(), &r, 6)
	s.RunUntil("the drain to begin", func() bool { return len(s.Submitted) > 1 })
	s.host().Start(func(ctx context.Context, session *runs.Session, p *simhost.Process) error {
		_, err := maintenance.Unretire(ctx, session, p.Actor, []int32{6}, false)
		c, _ := session.Observe(ctx, cluster.Everything())
		s.Want("marks", c.Retiring, "[]")
		return err
	}).Exits(exit.OK)
	drain.Exits(exit.NeedsPerson)
	s.Want("its cordon and its replicas", []any{s.Broker(6).Cordoned, s.Holds(6)}, "[[/b] 5]")
}

func TestRetireTakesAVoterOutOfADynamicQuorum(t *testing.T) {
	for _, id := range []int32{101, 103, 6} {
		s := newSite(t, 1, false)
		s.AddVoters(6)
		s.MakeQuorumDynamic()
		var r *maintenance.Retirement
		s.retire(s.host(), &r, id).Exits(exit.OK)
		s.Want("can stop, and removed", []any{r.CanStop, s.Voter(id).Removed}, []any{[]int32{id}, true})
		s.retire(s.host(), &r, id).Exits(exit.OK)
		s.Want("can stop", r.CanStop, []int32{id})
		s.stop(id)
		for range 2 {
			s.retire(s.host(), &r, id).Exits(exit.OK)
			s.Want("gone, and forgotten", []any{r.Gone, s.Voter(id).Unregistered}, []any{[]int32{id}, true})
		}
		s.Want("marks and reservations", []any{s.retiring(), s.reserved()}, "[[] []]")
	}
}

func TestRetireKeepsAVoterThatTheRestNeed(t *testing.T) {
	s := newSite(t, 1, false)
	s.MakeQuorumDynamic()
	var r *maintenance.Retirement
	s.KillVoter(102) // which looks sound for a moment
	s.retire(s.host(), &r, 103).Exits(exit.NeedsPerson, "start controller 102")
	s.host().Start(func(ctx context.Context, session *runs.Session, p *simhost.Process) error {
		_, err := maintenance.Unretire(ctx, session, p.Actor, []int32{103}, false)
		return err
	}).Exits(exit.OK)
	s.retire(s.host(), &r, 103).Exits(exit.BadInput, "start controller 102")
	s.retire(s.host(), &r, 102).Exits(exit.OK)
	s.Want("gone", r.Gone, "[102]")
}

func TestRetireKeepsTheOnlyVoterThatTheBrokersKnow(t *testing.T) {
	s := newSite(t, 1, false)
	s.MakeQuorumDynamic()
	s.Voter(102).Unlisted, s.Voter(103).Unlisted = true, true
	var r *maintenance.Retirement
	s.retire(s.host(), &r, 101).Exits(exit.BadInput, "controller.quorum.bootstrap.servers")
	s.retire(s.host(), &r, 102).Exits(exit.OK)
}

func TestARetirementRacesAStopOfAnotherVoter(t *testing.T) {
	for seed := range 30 * *seeds {
		s := newSite(t, seed, false)
		s.MakeQuorumDynamic()
		var r *maintenance.Retirement
		var v *maintenance.Verdict
		retiring := s.retire(s.host(), &r, 103)
		s.RunFor(time.Duration(seed%30) * 15 * time.Millisecond)
		s.ask(s.host(), nodes(102), &v).Finish()
		if retiring.Finish(); v.OK {
			_ = s.Spawn(0, func(a *sim.Actor) { _ = s.bounce(a, 102) })
			s.RunFor(time.Minute)
		}
	}
}

func TestRetireLeavesExcludedTopicsAndSaysSo(t *testing.T) {
	s := newSite(t, 1, false)
	s.Add("audit", sim.MB, 0, 6, 1)
	s.excluded = []string{"audit"}
	var r *maintenance.Retirement
	s.retire(s.host(), &r, 6).Exits(exit.NeedsPerson, "--exclude-topics")
	s.Want("holding, and replicas", []any{r.Holding, s.Holds(6)}, "[[6] 1]")
	s.retire(s.host(), &r, 5).Exits(exit.BadInput, "kafka retire 5,6")
}

func TestARetirementWhoseDrainIsRefusedLeavesNoMark(t *testing.T) {
	s := newSite(t, 1, false)
	s.Meanwhile = func(*sim.Actor, string, any) { // the cordon
		s.Meanwhile = nil
		s.Add("everywhere", sim.MB, 0, 1, 2, 3, 4, 5, 6)
	}
	var r *maintenance.Retirement
	s.retire(s.host(), &r, 6).Exits(exit.BadInput, "everywhere")
	s.Want("marks and cordon", []any{s.retiring(), s.Broker(6).Cordoned}, "[[] []]")
}
