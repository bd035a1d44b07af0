package maintenance_test

import (
	"context"
	"testing"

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
	s.retire(s.host(), &r, 101).Exits(exit.BadInput, "no broker 101")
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
