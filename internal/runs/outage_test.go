package runs_test

import (
	"context"
	"testing"
	"time"

	"kafka/internal/exit"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/simhost"
	"kafka/internal/testkit/sketch"
)

// moveOther returns the change that makes the site's job one of another topic.
func (s *site) moveOther() func(*runs.Job) {
	s.Add("other", 600*sim.MB, 0, 1)
	return func(job *runs.Job) { job.Files = jobFor(sketch.Plan("other-0 2"), job.Settings).Files }
}

func TestACancelOfSomeTopicsInAnOutageStopsNobodyElsesRun(t *testing.T) {
	s := newSite(t, 3)
	here := s.host()
	here.reassign(queued).Exits(exit.OK)
	s.host().resume().Exits(exit.OK) // so that this host's file of the run is stale
	s.host().rollBack().Exits(exit.OK)
	theirs := s.host().reassign(s.moveOther())
	s.RunUntil("their move", func() bool { return len(s.moving()) > 0 })
	s.moveTopicTo(5)
	s.Fence(5)
	here.Start(func(ctx context.Context, session *runs.Session, _ *process) error {
		_, err := session.Cancel(ctx, runs.CancelOptions{Topics: []string{"orders"}})
		return err
	}).Exits(exit.OK)
	s.Revive(5)
	theirs.Exits(exit.OK)
	s.Want("history", s.host().history(), "[done 6 done 6 done 1]")
}

// hesitant is a person who agrees once something else has happened.
type hesitant struct {
	runs.Console
	meanwhile func()
}

func (h hesitant) Confirm(string) (waited bool, err error) {
	h.meanwhile()
	return true, nil
}

func TestACancelStopsTheRunThoughTheOutageEndsAtItsPrompt(t *testing.T) {
	s := newSite(t, 3)
	theirs := s.host().reassign(s.moveOther())
	s.RunUntil("their move", func() bool { return len(s.moving()) > 0 })
	s.moveTopicTo(5)
	s.Fence(5)
	s.host().Start(func(ctx context.Context, session *runs.Session, p *process) error {
		person := hesitant{session.Console, func() {
			s.Revive(5)
			p.Wait(3 * time.Second)
		}}
		_, err := session.With(person).Cancel(ctx, runs.CancelOptions{})
		return err
	}).Exits(exit.OK)
	theirs.Exits(exit.NeedsPerson)
	s.Want("moving", s.moving(), "[]")
}

func TestEveryHostsHistoryHasADetachedRunBesideAPausedOne(t *testing.T) {
	s := newSite(t, 3)
	s.host().reassign(queued).Exits(exit.OK)
	s.host().pause().Exits(exit.OK)
	s.host().reassign(s.moveOther(), func(job *runs.Job) { job.Detach = true }).Exits(exit.OK)
	s.Want("history", s.host().history(), "[paused 0 detached 0]")
}

func TestEveryHostsHistoryGetsARunThatWasMadeInAnOutage(t *testing.T) {
	for _, backInTime := range []bool{true, false} {
		s := newSite(t, 3)
		here := s.host()
		here.reassign().Exits(exit.OK)
		s.moveTopicTo(5)
		s.Fence(5)
		repair := here.reassign(s.moveOther())
		if s.awaitSubmitted(7); backInTime {
			s.Revive(5)
		}
		if repair.Exits(exit.OK, "only this host"); !backInTime {
			s.Revive(5)
			here.verify().Exits(exit.OK)
		}
		here.verify()
		s.Want("history", s.host().history(), "[done 6 done 1]")
		s.host().rollBack().Exits(exit.OK, "Undoing")
		s.Want("the last to move", s.Submitted[len(s.Submitted)-1], "other-0")
	}
}

func TestEveryHostsHistorySaysWhatDataLossWasAccepted(t *testing.T) {
	s := newSite(t, 1)
	s.Add("lonely", sim.MB, 0, 5)
	s.Fence(5)
	s.host().reassign(func(job *runs.Job) {
		job.Files, job.Words, job.Planning = nil, "--remove 5", planner.Options{Remove: []int32{5}, AcceptLoss: true}
		job.Queue = true
	}).Exits(exit.OK)
	s.host().Start(func(ctx context.Context, session *runs.Session, _ *simhost.Process) error {
		all, err := session.Runs.History(ctx, "")
		s.Want("the run", []any{all[0].Request, all[0].Lost}, "[--remove 5 --accept-data-loss [lonely-0]]")
		return err
	}).Exits(exit.OK)
}
