package executor

import (
	"context"
	"errors"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/progress"
)

// Claim is this process's right to carry the run out, in the ledger that keeps it.
type Claim interface {
	// Append keeps an event, which the ledger gets before anything depends on it.
	Append(journal.Event)
	// Orders returns what is asked of the run, as of an observation or later. An error ends the executor.
	Orders(context.Context, *cluster.Cluster) (journal.Orders, error)
	// Permit reports whether the moves that are starting have been recorded, and may be submitted.
	Permit(context.Context) bool
	// Report tells how the run is going.
	Report(progress.Reading)
	// Queue leaves the run for someone to resume, and End ends it.
	Queue(context.Context) error
	End(context.Context, journal.State) error
	// Close lets go of the run, whether or not it has ended.
	Close(context.Context)
}

// Unrecorded is the claim on a run that no ledger keeps.
type Unrecorded struct{}

func (Unrecorded) Append(journal.Event)                     {}
func (Unrecorded) Permit(context.Context) bool              { return true }
func (Unrecorded) Report(progress.Reading)                  {}
func (Unrecorded) Queue(context.Context) error              { return nil }
func (Unrecorded) End(context.Context, journal.State) error { return nil }
func (Unrecorded) Close(context.Context)                    {}

func (Unrecorded) Orders(context.Context, *cluster.Cluster) (journal.Orders, error) {
	return journal.Orders{}, nil
}

// Queue shows the run to every host, and starts nothing. work is how long it will take, or progress.Unknown.
func (e *Executor) Queue(ctx context.Context, c *cluster.Cluster, work time.Duration) error {
	if _, err := e.show(ctx, c); err != nil {
		return err
	}
	e.Claim.Report(progress.Reading{Work: work})
	return e.Claim.Queue(ctx)
}

// checkDetaching gives up on a ledger that a detached run would have to wait for.
func (e *Executor) checkDetaching(now time.Time, orders journal.Orders) error {
	if e.Run.Settings.Detach && e.blocking.Lasted(now, patience) {
		return errors.New(orders.Blocked)
	}
	return nil
}

// isBlocked reports whether the executor may change nothing for now, and says why once that has lasted.
func (e *Executor) isBlocked(now time.Time, orders journal.Orders) bool {
	lasts := e.blocking.Lasts(now, orders.Blocked != "", 2*admin.UsualLag)
	if lasts && !e.blocked {
		e.Watcher.Tell("Waiting: " + orders.Blocked + ". Moves in flight go on, and new ones start when that is over.")
	} else if !lasts && e.blocked {
		e.Watcher.Tell("Going on.")
	}
	e.blocked, e.pilot.governor.deaf = lasts, e.pilot.governor.deaf || (lasts && !orders.Behind)
	if orders.Behind {
		e.pilot.governor.inUse = nil // the repair's rates are no operator's, to be adopted
	}
	return orders.Blocked != ""
}

func (e *Executor) tires(now time.Time, waits bool) error {
	if e.idling.Lasts(now, waits && e.Impatient, idlePatience) {
		return ErrIdle
	}
	return nil
}
