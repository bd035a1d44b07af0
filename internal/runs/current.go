package runs

import (
	"context"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
)

// current returns the runs that bear on the cluster now, and the observation that they go with.
func (s *Session) current(ctx context.Context, c *cluster.Cluster) (*cluster.Cluster, []*journal.Run, error) {
	c, err := s.awaitLateMarker(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	known, unread := s.Runs.Current(ctx, c)
	if unread != nil {
		s.Warn("%v", unread)
	}
	return c, known, ctx.Err()
}

// awaitLateMarker gives a broker time to show the marker of a run that has only just been at work.
func (s *Session) awaitLateMarker(ctx context.Context, c *cluster.Cluster) (*cluster.Cluster, error) {
	e := s.Runs.LateMarker(ctx, c)
	if e == nil {
		return c, nil
	}
	lag := min(e.Updated.Add(admin.LongLag).Sub(s.Now()), admin.LongLag)
	if lag <= 0 {
		return c, nil
	}
	return observeUntil(ctx, s.Admin, c, lag, func(c *cluster.Cluster) bool { return marker.Has(c, e.ID) })
}

// resumable returns the latest of the known runs that matches and can be carried on, or nil.
func (s *Session) resumable(c *cluster.Cluster, known []*journal.Run, matches func(*journal.Run) bool) *journal.Run {
	for _, run := range slices.Backward(known) {
		var isOpen bool
		switch {
		case run.Home == journal.OwnFile: // the topic may have it, and then the refusal says so
			isOpen = run.State == journal.Unfinished && s.Runs.Topic.Unread != nil
		case run.State == journal.Detached:
			isOpen = executor.Continues(run, c)
		default:
			isOpen = run.State == journal.Unfinished
		}
		if isOpen && matches(run) {
			return run
		}
	}
	return nil
}

// goesFirst matches the run that holds the cluster, or any where none does. Hosts' clocks cannot tell which that is.
func goesFirst(c *cluster.Cluster) func(*journal.Run) bool {
	return func(run *journal.Run) bool { return len(c.Runs) < 2 || run.ID == c.Runs[0].ID }
}

// CheckFree fails if a run other than that one is unfinished, or this login may not do a job with those settings.
func (s *Session) CheckFree(ctx context.Context, c *cluster.Cluster, ownID string, settings journal.Settings) error {
	others := marker.Others(c, ownID)
	// A repair in an outage of the topic need not wait for the run there, which can start nothing.
	if len(c.Runs) > 0 && c.Runs[0].ID != ownID && s.Runs.Topic.Unwritable == nil && !marker.Has(c, ownID) {
		others = append(others, c.Runs...)
	}
	if len(others) > 0 && !settings.Detach {
		return s.busy(ctx, c, others[0])
	}
	throttled := settings.Throttle != journal.ThrottleOff
	if err := c.Configs.BrokersDenied(); throttled && err != nil {
		return err
	}
	return s.CheckAccess(ctx, throttled)
}

// busy is the refusal for an unfinished run. One that this host kept and has lost cannot be resumed anywhere.
func (s *Session) busy(ctx context.Context, c *cluster.Cluster, other cluster.Run) error {
	unfinished, _ := s.Runs.OnHost(ctx, c, other.ID)
	if other.Standing != nil || unfinished || other.Host != s.Runs.Topic.By.Host {
		return executor.Busy(other)
	}
	return exit.RunActive.Errorf("%s is unfinished, and its journal is not in this state directory, or is damaged; set "+
		"KAFKA_STATE_DIR to the one that has it, or stop it with kafka cancel --all and give its command again", other)
}

// tidy records the cancels that could not reach their ledgers, and returns the cluster without what is left of them.
func (s *Session) tidy(ctx context.Context, c *cluster.Cluster, known []*journal.Run) (*cluster.Cluster, error) {
	if err := s.Runs.RecordCancels(ctx, known); err != nil {
		return nil, err
	}
	s.Runs.CatchUp(ctx, c)
	stale := s.Runs.StaleMarkers(c)
	if len(stale) == 0 {
		return c, nil
	}
	if err := s.Edit(ctx, stale); err != nil {
		return nil, err
	}
	return observeAgain(ctx, s.Admin, c)
}
