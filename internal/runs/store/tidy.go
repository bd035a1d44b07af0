package store

import (
	"context"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
)

// RecordCancels tells this host's ledger of those of the runs that were cancelled through their markers.
func (s *Store) RecordCancels(ctx context.Context, runs []*journal.Run) error {
	for _, run := range runs {
		if run.Home == journal.HostLedger && run.State == journal.Stopped && s.file.State.Find(run.ID).IsUnfinished() {
			if _, err := s.file.Cancel(ctx, run.ID, ledger.Cancel{Reason: run.Reason}); err != nil {
				return exit.Journal.Wrap(err)
			}
			s.CloseFile(run)
		}
	}
	return nil
}

// StaleMarkers returns the edits that take away the markers of this host's runs that have ended.
func (s *Store) StaleMarkers(c *cluster.Cluster) (edits []cluster.ConfigEdit) {
	for _, run := range marker.Marked(c) {
		if e := s.file.State.Find(run.ID); e != nil && !e.IsUnfinished() {
			edits = append(edits, marker.Remove(c, run.ID)...)
		}
	}
	return edits
}

// CatchUp gives the topic what it missed while it could not be written, if it can be now: the cancels that wait in the
// default broker config, and this host's runs of that time. What fails is left for the next command.
func (s *Store) CatchUp(ctx context.Context, c *cluster.Cluster) {
	switch t := s.Topic; {
	case t.Unwritable != nil:
	case t.Exists:
		_ = t.Heed(ctx, c)
		s.handOver(ctx, c)
		t.Prune(ctx)
	case len(marker.Runs(c)) == 0 && len(c.Moving()) == 0:
		_ = t.Edit(ctx, marker.ForgetCancels(c))
	}
}

// handOver moves the stranded runs that have ended into the topic, so that every host has them in its history.
func (s *Store) handOver(ctx context.Context, c *cluster.Cluster) {
	if s.Topic.Shunned || s.file.Refresh(ctx) != nil {
		return
	}
	ended := lists.Filter(s.file.State.Runs, func(e *ledger.Entry) bool {
		return !e.IsUnfinished() && headOf(e).Stranded && !s.file.LivesHere(e)
	})
	runs, _ := s.load(ctx, journal.HostLedger, lists.Map(ended, func(e *ledger.Entry) string { return e.ID })...)
	for _, run := range runs {
		if run.State == journal.Detached && executor.Continues(run, c) {
			continue
		}
		if s.Topic.State.Find(run.ID) == nil {
			run.Marked = false
			holder, err := s.Topic.Open(ctx, &Claim{run: run}, nil)
			if err != nil {
				return
			}
			holder.Close()
		}
		if s.Topic.Touch(ctx) != nil || s.file.Erase(ctx, run.ID) != nil {
			return
		}
	}
}
