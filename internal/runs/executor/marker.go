package executor

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
)

// Busy is the refusal of a second paced run.
func Busy(other marker.Run) error {
	if other.IsRestart() {
		return exit.RunActive.Errorf("%s is a rolling restart that is unfinished; wait for it (kafka verify --wait), "+
			"finish it on any host (%s), or stop it (kafka cancel --all)", other, cluster.ResumeRestart)
	}
	where := "on that host"
	if other.Standing != nil {
		where = "on any host"
	}
	return exit.RunActive.Errorf("%s is unfinished, and paced runs go one at a time; wait for it (kafka verify "+
		"--wait), finish it %s (kafka reassign --resume), or stop it (kafka cancel --all)", other, where)
}

// show gives the run its marker, if it needs one. It reports whether that has outdated the observation.
func (e *Executor) show(ctx context.Context, c *cluster.Cluster) (outdated bool, err error) {
	if !e.NeedsMarker || e.Run.Settings.Detach || e.Run.Marked {
		return false, nil
	}
	return e.mark(ctx, c)
}

// orders returns the ledger's, and what other hosts ask through the marker: they take it away to cancel the run.
func (e *Executor) orders(ctx context.Context, c *cluster.Cluster) (journal.Orders, error) {
	orders, err := e.Claim.Orders(ctx, c)
	if e.NeedsMarker {
		orders.Stop, orders.Rates = orders.Stop || e.unmarked(c), nil
		if marker.Has(c, e.Run.ID) { // without its marker the run is ending, and its rates have gone with it
			orders.Rates = marker.Rates(c, e.Run.ID)
		}
	}
	return orders, err
}

// unmark waits for the marker to go, since a command that still saw it would take the run for interrupted.
func (e *Executor) unmark(ctx context.Context, c *cluster.Cluster) error {
	switch {
	case !e.NeedsMarker:
		return nil
	case e.Run.Marked:
		e.Claim.Permit(ctx) // the ledger must have the last moves first, or a crash here would pass for a cancel
		return e.Edit(ctx, marker.Remove(c, e.Run.ID, e.Run.Host))
	}
	return e.Edit(ctx, marker.Remove(c, e.Run.ID))
}

// mark shows the run to every host, and reports whether the cluster took the
// marker. Two runs that mark at once both see the other, or the later one does;
// whoever sees another steps back, and tries again after a pause of its own length.
func (e *Executor) mark(ctx context.Context, c *cluster.Cluster) (marked bool, err error) {
	id, add := e.Run.ID, marker.Add(marker.Run{ID: e.Run.ID, Host: e.Run.Host})
	for try := 1; ; try++ {
		others := marker.Others(c, id)
		if len(others) > 0 {
			return false, errors.Join(Busy(others[0]), e.Write(ctx, marker.Remove(c, id)))
		}
		if err = c.Configs.BrokersDenied(); err == nil {
			err = e.Write(ctx, add)
		}
		if errors.Is(err, cluster.ErrRefused) {
			e.Watcher.Tell(fmt.Sprintf("Warning: the cluster refused the run's marker, "+
				"so other hosts cannot see or stop its queued moves: %v.", err))
			return false, nil
		}
		written := err == nil // one that got no answer may have arrived all the same
		if c, err = e.AwaitEdits(ctx, add, admin.WorstLag); err != nil {
			return false, err
		}
		switch seen := marker.Has(c, id); {
		case seen && len(marker.Others(c, id)) == 0:
			e.Record(journal.Event{Marked: true})
			return true, nil
		case try == 4 || (written && !seen): // someone may have cancelled the run already
			err := errors.New("the cluster does not show the run's marker; try again")
			return false, errors.Join(err, e.Write(ctx, marker.Remove(c, id, e.Run.Host)))
		case seen:
			pause := time.Duration(100+crc32.ChecksumIEEE(fmt.Append(nil, id, try))%900) * time.Millisecond
			if err := errors.Join(e.Write(ctx, marker.Remove(c, id)), e.Sleep(ctx, pause)); err != nil {
				return false, err
			}
			if c, err = e.AwaitEdits(ctx, marker.Remove(c, id), admin.LongLag); err != nil {
				return false, err
			}
		}
	}
}

// unmarked reports whether someone has told the run to stop.
func (e *Executor) unmarked(c *cluster.Cluster) bool {
	return e.Run.Marked && !marker.Has(c, e.Run.ID) && e.Run.Open() > 0
}

// stopLag is how long an order to stop must last. A ZooKeeper broker may not have heard of a new marker yet.
func (e *Executor) stopLag(now time.Time) time.Duration {
	if e.unmarking.Open() && e.Run.Marked && now.Sub(e.pilot.begun) < admin.LongLag && e.appliesLate() {
		return admin.LongLag
	}
	return admin.UsualLag
}
