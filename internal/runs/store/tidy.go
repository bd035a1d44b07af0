package store

import (
	"context"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/ledger"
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
// default broker config. What fails is left for the next command.
func (s *Store) CatchUp(ctx context.Context, c *cluster.Cluster) {
	switch t := s.Topic; {
	case t.Unwritable != nil:
	case t.Exists:
		_ = t.Heed(ctx, c)
	case len(marker.Runs(c)) == 0 && len(c.Moving()) == 0:
		_ = t.Edit(ctx, marker.ForgetCancels(c))
	}
}
