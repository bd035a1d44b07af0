package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
	"kafka/internal/runs/store"
	"kafka/internal/runs/undo"
	"kafka/internal/throttle"
)

// RollBack undoes the run with that id, or with "" the latest: it stops the run, cancels
// its moves in flight, and moves the rest back as a run of its own.
func (s *Session) RollBack(ctx context.Context, id string, o Options) (outcome Outcome, err error) {
	c, err := s.SurveyWithPolicy(ctx, false)
	if err != nil {
		return outcome, err
	}
	c, known, err := s.current(ctx, c)
	if err != nil {
		return outcome, err
	}
	o = o.under(c.Policy)
	run, err := s.runToUndo(ctx, c, id)
	if err != nil {
		return outcome, err
	}
	if run.Unverified && (id == "" || !o.Forced) {
		return outcome, exit.Unsafe.Errorf("%w, or it is too old to have a digest; check it with kafka history %s, "+
			"and roll it back on the host that made it, or by its id with --force", store.Unverified(run), run.ID)
	}
	if begun := s.resumable(c, known, func(other *journal.Run) bool { return other.Undoes == run.ID }); begun != nil {
		return s.resume(ctx, c, begun, o)
	}
	if err := s.previewRollback(ctx, c, run, o); err != nil || o.DryRun {
		return outcome, err
	}
	if run.State == journal.Unfinished || marker.Has(c, run.ID) {
		if c, run, err = s.halt(ctx, c, run); err != nil {
			return outcome, err
		}
	}
	if c, err = s.cancelInFlight(ctx, c, run, o.Forced); err != nil {
		return outcome, err
	}
	s.veto(ctx, c, run.ID)
	back := undo.RollBack(c, run, o.Forced)
	d := undoing(c, run, back.Plan)
	if err := s.record(ctx, c, d, nil, false); err != nil {
		return outcome, err
	}
	outcome, err = s.moveBack(ctx, d.on(c), known, run, back.Plan, o)
	for _, group := range cluster.GroupSetbacks(back.LeftAlone) {
		s.Warn("left alone: %s", group)
		err = cmp.Or(err, exit.Silently(exit.NeedsPerson))
	}
	return outcome, err
}

// runToUndo returns the run with that id, or with "" the latest that a person began.
func (s *Session) runToUndo(ctx context.Context, c *cluster.Cluster, id string) (run *journal.Run, err error) {
	if id == "" {
		run, err = s.Runs.LatestByHand(ctx, c)
	} else {
		run, err = s.Runs.Find(ctx, c, id)
	}
	switch unread := c.RunsUnread; {
	case err != nil:
		return nil, err
	case run == nil && unread != nil:
		return nil, fmt.Errorf("this host's journal has no such run, and %w; try again later", unread)
	case run != nil && run.Home == journal.OwnFile && run.State == journal.Unfinished && unread != nil:
		s.Warn("%v, so how far the run got is judged from the cluster alone", unread)
	case run == nil && id == "":
		return nil, exit.Refuse("this host's journal has no run on cluster %s, and nor has the cluster; "+
			"roll back on the host that made it", c.ID)
	case run == nil:
		return nil, exit.Refuse("this host's journal has no run %q on cluster %s, and nor has the cluster; "+
			"kafka history lists them", id, c.ID)
	}
	return run, nil
}

func (s *Session) previewRollback(ctx context.Context, c *cluster.Cluster, run *journal.Run, o Options) error {
	back := undo.RollBack(c, run, o.Forced)
	s.Say("Undoing run %s (%s).", run.ID, run.Request)
	s.PreviewCancel(back.Cancellation, nil)
	p := propose(back.Plan, false)
	p.restores, p.decision = true, undoing(c, run, back.Plan)
	for _, group := range cluster.GroupSetbacks(back.LeftAlone) {
		p.unmet = append(p.unmet, "left alone: "+group.String())
	}
	r, err := s.preview(ctx, p.decision.on(c), p, o)
	if err != nil || o.DryRun {
		return err
	}
	atRest := back.Cancellation.Empty() && run.State != journal.Unfinished
	if atRest && r.Partitions == 0 && len(r.moves([]*journal.Run{run})) == 0 {
		return nil
	}
	if len(c.Runs) > 1 { // the moves back would be a run of their own, behind the other
		return executor.Busy(c.Runs[1])
	}
	if err = s.CheckFree(ctx, c, run.ID, o.Settings); err == nil {
		_, err = s.Confirm("Roll back?")
	}
	return err
}

// halt stops a run, and waits for its holder to let go. It returns the cluster and the run as they then are.
func (s *Session) halt(
	ctx context.Context, c *cluster.Cluster, run *journal.Run,
) (*cluster.Cluster, *journal.Run, error) {
	if err := s.Runs.Stop(s.Say).Run(ctx, c, run.ID); err != nil {
		return nil, nil, err
	}
	s.Runs.AwaitRelease(ctx, run)
	c, err := observeAgain(ctx, s.Admin, c)
	previewed := run
	if err == nil {
		run, err = s.runToUndo(ctx, c, run.ID) // its holder may have begun more moves
	}
	if err == nil && run.Unverified && run.Sum != previewed.Sum {
		err = store.Unverified(run)
	}
	if err == nil && run.Home != journal.OwnFile {
		s.Runs.CloseFile(run)
	}
	return c, run, err
}

// cancelInFlight cancels a run's moves in flight and clears its throttles. It returns the cluster afterwards.
func (s *Session) cancelInFlight(
	ctx context.Context, c *cluster.Cluster, run *journal.Run, force bool,
) (*cluster.Cluster, error) {
	back := undo.RollBack(c, run, force)
	if back.Cancellation.Empty() && run.State != journal.Stopped {
		return observePast(ctx, s.Admin, c, run)
	}
	cancelled, after, err := s.CancelMoves(ctx, c, back.Request)
	if err == nil {
		_, err = s.Sweep(ctx, after, throttle.Scope{Topics: run.Topics()})
	}
	if err == nil {
		c, err = observePast(ctx, s.Admin, c, run)
	}
	if err != nil {
		return nil, err
	}
	if !back.Cancellation.Empty() {
		cancelled.Refused = nil // the caller lists what is left alone
		s.Cancelled(cancelled)
		if run.State == journal.Detached {
			s.Runs.Retract(ctx, run)
			s.Runs.CloseFile(run)
		}
	}
	return c, exit.If(len(cancelled.Failed) > 0, exit.Failed)
}

// observePast observes until the cluster agrees with the run, or has differed for a moment. An observation that trails
// the end of a move shows it as changed by someone else, or as never made.
func observePast(
	ctx context.Context, a admin.Admin, earlier *cluster.Cluster, run *journal.Run,
) (*cluster.Cluster, error) {
	return observeUntil(ctx, a, earlier, admin.UsualLag, func(c *cluster.Cluster) bool {
		return !slices.ContainsFunc(run.Moves, func(m journal.Move) bool {
			p := m.In(c)
			begun := p != nil && m.Status.Phase != journal.Queued
			return begun && !m.Underway(p) && !slices.Equal(p.Replicas, m.To.Replicas)
		})
	})
}

// moveBack makes the rest of a rollback as a run of its own. The prompt and the cancels took time, so it checks anew.
func (s *Session) moveBack(
	ctx context.Context, c *cluster.Cluster, known []*journal.Run, run *journal.Run, plan []cluster.Assignment, o Options,
) (Outcome, error) {
	r, err := propose(plan, true).review(c, o)
	if err != nil {
		return Outcome{}, err
	}
	request := "rollback " + run.ID
	header := journal.Run{
		Request: request, Key: request, Undoes: run.ID, Settings: r.consent(o.Settings), Moves: r.moves(append(known, run)),
	}
	if c, err = s.tidy(ctx, c, known); err != nil {
		return Outcome{}, err
	}
	if len(header.Moves) == 0 {
		return Outcome{ClusterID: c.ID, Nothing: "Nothing more to move back."}, nil
	}
	return s.launch(ctx, c, header, r, o)
}
