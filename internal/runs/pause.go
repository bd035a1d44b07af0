package runs

import (
	"context"
	"errors"
	"fmt"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/ledger"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/marker"
	"kafka/internal/runs/store"
)

// Pausing is the outcome of Pause, and of a Resume that a live process heard.
type Pausing struct {
	// Run is nil when there is none.
	Run *cluster.Run `json:"run"`
	// InFlight counts the moves that Kafka goes on with, whoever started them.
	InFlight int `json:"in_flight"`
}

// Pause holds back the queued moves of the cluster's run.
func (s *Session) Pause(ctx context.Context, dryRun bool) (Pausing, error) {
	c, err := s.Observe(ctx, admin.ThrottleScope())
	if err != nil {
		return Pausing{}, err
	}
	l, e := s.Runs.First(ctx, c)
	switch marked, t := marker.Marked(c), s.Runs.Topic; {
	case e == nil && len(marked) > 0:
		return Pausing{}, exit.RunActive.Errorf("%s is kept on that host, and not in the cluster, so it cannot be "+
			"paused from here; pause it there, or stop it with kafka cancel --all", marked[0])
	case len(marked) == 0 && t.Unwritable != nil && (e != nil || t.Unread != nil):
		return Pausing{}, fmt.Errorf("nothing is paused: %w; kafka cancel --all works without it", t.Unwritable)
	case e == nil:
		return Pausing{InFlight: len(c.Moving())}, nil
	case dryRun:
		return Pausing{new(store.Report(l, e)), len(c.Moving())}, nil
	}
	if err := l.SetTerms(ctx, e.ID, func(t *ledger.Terms) { t.Paused = true }); err != nil {
		return Pausing{}, fmt.Errorf("the run may not be paused: %w; kafka cancel --all works without it", err)
	}
	l.AwaitSubmits(ctx, e.ID)
	return s.pausing(ctx)
}

func (s *Session) pausing(ctx context.Context) (Pausing, error) {
	c, err := s.Observe(ctx, admin.ThrottleScope())
	if err != nil {
		return Pausing{}, err
	}
	result := Pausing{InFlight: len(c.Moving())}
	if l, e := s.Runs.First(ctx, c); e != nil {
		result.Run = new(store.Report(l, e))
	}
	return result, nil
}

// Resume lets the cluster's run go on, and returns once the process that holds it has heard. If none does, it
// carries on the unfinished run itself, and returns that outcome instead.
func (s *Session) Resume(ctx context.Context, o Options) (*Pausing, Outcome, error) {
	c, err := s.Observe(ctx, admin.ThrottleScope())
	if err != nil {
		return nil, Outcome{}, err
	}
	if l, e := s.Runs.First(ctx, c); e != nil && (len(marker.Marked(c)) > 0 || s.Runs.Topic.Unwritable == nil) {
		if result, err := s.unpause(ctx, c, l, store.Report(l, e), o); result != nil || err != nil {
			return result, Outcome{}, err
		}
	}
	o.Resume = true
	outcome, err := s.Reassign(ctx, Job{Options: o})
	return nil, outcome, err
}

// unpause returns nil if no process holds the run.
func (s *Session) unpause(
	ctx context.Context, c *cluster.Cluster, l *ledger.Ledger, run cluster.Run, o Options,
) (*Pausing, error) {
	if o.DryRun && run.Held {
		return &Pausing{&run, len(c.Moving())}, nil
	} else if o.DryRun {
		return nil, nil
	}
	if _, err := l.AwaitVacancy(ctx, run.ID, s.Say); !errors.Is(err, ledger.ErrHeld) {
		return nil, err
	}
	if o.Given != (Given{}) || o.Queue {
		return nil, exit.RunActive.Errorf("%s has a running process, which keeps its settings; "+
			"leave the flags out, or change its rate with kafka throttle set RATE", run)
	}
	if l.Terms(run.ID).Paused {
		s.Say("%s", s.Name)
		s.Say("Run %s (%s) is paused, with %s left.", run.ID, run.Request, run.Remainder())
		if _, err := s.Confirm("Let it go on?"); err != nil {
			return nil, err
		}
		if err := l.SetTerms(ctx, run.ID, func(t *ledger.Terms) { t.Paused = false }); err != nil {
			return nil, err
		}
		if answered, err := l.AwaitAnswer(ctx, run.ID, s.Say); !answered {
			return nil, err
		}
	}
	result, err := s.pausing(ctx)
	return &result, err
}
