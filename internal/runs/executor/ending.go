package executor

import (
	"context"
	"errors"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
	"kafka/internal/runs/undo"
)

// stop ends a run that was cancelled. The host that did so cancels
// the moves that it saw, but cannot have seen our last ones.
func (e *Executor) stop(ctx context.Context, c *cluster.Cluster) error {
	var err error
	if len(e.justSubmitted) > 0 && len(marker.Runs(c)) == 0 {
		_, _, err = e.CancelMoves(ctx, c, e.cancelRequest(e.justSubmitted))
	}
	if e.NeedsMarker && marker.Has(c, e.Run.ID) { // a resume has set it again while the cancel was under way
		err = errors.Join(err, e.Edit(ctx, marker.Remove(c, e.Run.ID)))
	}
	err = errors.Join(err, e.tidyAfterCancel(ctx))
	e.Record(journal.Event{State: journal.Stopped})
	return err
}

// tidyAfterCancel lets the other host finish, and then does what only our journal allows.
func (e *Executor) tidyAfterCancel(ctx context.Context) error {
	_, _ = e.Await(ctx, cluster.Scope{}, admin.LongLag, func(c *cluster.Cluster) bool {
		return !slices.ContainsFunc(e.Run.Moves, func(m journal.Move) bool { return m.Underway(m.In(c)) })
	})
	if err := e.Sleep(ctx, admin.UsualLag); err != nil {
		return err
	}
	begun := lists.Filter(lists.Indexes(e.Run.Moves), func(i int) bool { return e.Run.Moves[i].Status.Phase.InFlight() })
	c, err := e.Observe(ctx, admin.ThrottleScope())
	if err == nil {
		c, err = e.restoreOrder(ctx, c, begun)
	}
	if err == nil {
		_, err = e.Sweep(ctx, c, e.pilot.scope)
	}
	return err
}

// restoreOrder gives the old replica order back to those of the moves that someone without our journal cancelled.
func (e *Executor) restoreOrder(ctx context.Context, c *cluster.Cluster, moves []int) (*cluster.Cluster, error) {
	disordered := lists.Filter(moves, func(i int) bool { return undo.LostOrder(e.Run.Moves[i].In(c), &e.Run.Moves[i]) })
	if len(disordered) == 0 {
		return c, nil
	}
	_, after, err := e.CancelMoves(ctx, c, e.cancelRequest(disordered))
	return after, err
}

func (e *Executor) cancelRequest(moves []int) undo.Request {
	request := undo.Request{Plan: map[cluster.TopicPartition]cluster.Assignment{},
		Known: map[cluster.TopicPartition]*journal.Move{}}
	for _, i := range moves {
		m := &e.Run.Moves[i]
		request.Plan[m.TopicPartition], request.Known[m.TopicPartition] = m.Target(), m
	}
	return request
}

// end lets go of the cluster, and records how the run has ended.
func (e *Executor) end(ctx context.Context, c *cluster.Cluster, state journal.State) error {
	for try := 1; ; try++ {
		err := e.unmark(ctx, c)
		if err == nil {
			err = e.Claim.End(ctx, state)
		}
		if err == nil {
			e.Record(journal.Event{State: state})
			return nil
		}
		if try == 5 || e.Sleep(ctx, Poll) != nil {
			return err
		}
	}
}

// Abandon ends a run that failed before it began any move, so that it leaves no marker or throttle behind.
func (e *Executor) Abandon(ctx context.Context) error {
	c, err := e.Observe(ctx, cluster.Everything())
	if err != nil {
		return err
	}
	_, _ = e.Sweep(ctx, c, e.pilot.scope) // what stopped the run may stop this too; kafka verify then does it
	return e.end(ctx, c, journal.Stopped)
}
