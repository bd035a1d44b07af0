package maintenance_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/maintenance"
	"kafka/internal/policies"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/testkit/sim"
)

func (s *site) checking(check func(*sim.Actor) error, ids ...int32) maintenance.RestartOptions {
	return maintenance.RestartOptions{
		Nodes: ids, Check: func(maintenance.Node) maintenance.Command { return s.run(check) },
	}
}

func TestACheckIsRetriedUntilItSucceeds(t *testing.T) {
	s := newSite(t, 1, false)
	failure := errCommand
	o := s.checking(func(*sim.Actor) error { return failure }, 1, 2)
	s.restart(s.host(), o).Exits(exit.NeedsPerson, "the check for node 1 failed")
	s.restart(s.host(), resume).Exits(exit.BadInput, "--check")
	roll := s.restart(s.host(), o)
	s.RunFor(5 * time.Minute)
	s.Want("commands", s.commands, "[]")
	failure = nil
	roll.Exits(exit.OK)
	s.Want("commands", s.commands, "[1 2]")
}

func TestTheSafetyCheckFollowsTheCheckAndALongWaitRepeatsThat(t *testing.T) {
	s := newSite(t, 1, false)
	checks := 0
	roll := s.restart(s.host(), s.checking(func(a *sim.Actor) error {
		a.Wait(time.Minute)
		if checks++; checks == 1 {
			s.stop(2)
		}
		return nil
	}, 1))
	s.RunFor(3 * time.Minute)
	s.Want("commands", s.commands, "[]")
	s.start(2)
	roll.Exits(exit.OK)
	s.Want("checks", checks, 2)
}

func TestAPauseOutlastsMaxWaitAndAResume(t *testing.T) {
	s := newSite(t, 1, false)
	host := s.host()
	o := maintenance.RestartOptions{Nodes: []int32{1, 2}, MaxWait: time.Minute, Pause: 5 * time.Minute, PauseGiven: true}
	roll := s.restart(host, o)
	s.RunFor(2 * time.Minute)
	roll.Interrupt()
	roll.Exits(exit.Interrupted, "pause between nodes")
	roll = s.restart(host, maintenance.RestartOptions{Resume: true, MaxWait: time.Minute})
	s.RunFor(3 * time.Minute)
	s.Want("commands", s.commands, "[1]")
	roll.Exits(exit.OK)
	s.Want("it paused once", s.Elapsed() < 7*time.Minute, true)
	s.as(func(ctx context.Context, session *runs.Session, _ *cluster.Cluster) error {
		kept, err := session.Runs.Topic.Load(ctx, session.Runs.Topic.State.Runs[0].ID)
		steps := lists.Map(lists.Map(kept[0].Updates, ledger.Decode[cluster.RollStep]), func(step cluster.RollStep) string {
			return fmt.Sprint(step.Nodes, step.Step)
		})
		s.Want("its records", steps, "[[1]begun [1]went [1]back [2]begun [2]went [2]back]")
		return err
	})
}

// The simulation begins at 01:46 UTC.
func TestARollKeepsToThePolicysWindowUnlessItIsGivenAnother(t *testing.T) {
	for _, given := range []bool{false, true} {
		s := newSite(t, 1, false)
		stored, err := policy.Parse("policy.yaml", []byte("runs: {window: 02:15-03:00 UTC}"))
		s.Want("the policy's error", err, nil)
		s.prepare = func(session *runs.Session) { session.Policies = &policies.Source{StandIn: stored, Warn: session.Warn} }
		s.restart(s.host(), maintenance.RestartOptions{Nodes: []int32{1}, WindowsGiven: given}).Exits(exit.OK)
		s.Want("it waited", s.Elapsed() > 28*time.Minute, !given)
	}
}

// stalling is a cluster in which one broker answers no poll.
type stalling struct {
	admin.Kafka
	broker *int32
}

func (k stalling) ReadEnds(ctx context.Context, query cluster.EndsQuery) <-chan cluster.Ends {
	if query.Broker == *k.broker {
		return nil
	}
	return k.Kafka.ReadEnds(ctx, query)
}

func TestASlowNodeIsNotBack(t *testing.T) {
	s := newSite(t, 1, false)
	slow := int32(5)
	s.prepare = func(session *runs.Session) { session.Kafka = stalling{session.Kafka, &slow} }
	roll := s.restart(s.host(), maintenance.RestartOptions{Nodes: []int32{5, 2}})
	s.RunFor(5 * time.Minute)
	s.Want("commands", s.commands, "[5]")
	slow = 0
	roll.Exits(exit.OK, "broker 5 is in sync, but slow")
}

func TestOnlyACommandThatHasDoneItsWorkIsSpared(t *testing.T) {
	s := newSite(t, 1, false)
	o := maintenance.RestartOptions{Nodes: []int32{1}, MaxWait: time.Minute}
	s.command = func(a *sim.Actor, _ int32) error { a.Wait(time.Hour); return nil }
	s.restart(s.host(), o).Exits(exit.NeedsPerson, "Ending the command")
	for _, code := range []int{exit.Interrupted, exit.NeedsPerson} {
		roll, before := s.restart(s.host(), o), len(s.commands)
		s.RunUntil("a command", func() bool { return len(s.commands) > before })
		if code == exit.Interrupted {
			roll.Interrupt()
		} else {
			s.cancel()
		}
		roll.Exits(code, "see that node 1 comes back")
	}
	s.command = func(*sim.Actor, int32) error { return nil }
	s.restart(s.host(), o).Exits(exit.NeedsPerson, "has not restarted")
	s.command = s.bounce
	s.restart(s.host(), o).Exits(exit.OK)
	s.Want("spared", s.closed, "[false false false false true]")
}

func TestIgnoredTopicsNeedNoForceAndAreKeptForAResume(t *testing.T) {
	s := newSite(t, 1, false)
	s.Add("fragile", 0, 0, 2)
	o := maintenance.RestartOptions{Nodes: []int32{2}, IgnoreTopics: []string{"fragil"}}
	s.restart(s.host(), o).Exits(exit.BadInput, "did you mean fragile")
	o.IgnoreTopics, s.forced = []string{"frag*"}, true
	s.command = func(*sim.Actor, int32) error { return errCommand }
	s.restart(s.host(), o).Exits(exit.NeedsPerson, "failed")
	s.command = s.bounce
	s.restart(s.host(), resume).Exits(exit.OK)
}
