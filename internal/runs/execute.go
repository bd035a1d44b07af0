package runs

import (
	"context"
	"errors"
	"fmt"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/ledger"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/store"
)

// carryOut executes or queues a run that this process has claimed.
func (s *Session) carryOut(
	ctx context.Context, c *cluster.Cluster, e *executor.Executor, r *Review, o Options,
) (Outcome, error) {
	if !o.Queue {
		return s.execute(ctx, c, e)
	}
	watcher, end := s.Watch()
	defer end()
	e.Watcher = watcher
	if err := e.Queue(ctx, c, r.work); err != nil {
		return Outcome{}, err
	}
	if e.NeedsMarker {
		s.Say("Note: the run is not kept in the cluster, so only this host can resume it.")
	}
	return queued(e.Run), nil
}

func queued(run *journal.Run) Outcome {
	summary := run.Summarize(true)
	summary.State = journal.InQueue
	return Outcome{Run: &summary}
}

// execute carries a claimed run out, and gives its end an exit code.
func (s *Session) execute(ctx context.Context, c *cluster.Cluster, e *executor.Executor) (Outcome, error) {
	run := e.Run
	var err error
	if run.Remedy != nil {
		if c, err = s.clearObstacles(ctx, c, e); err != nil {
			return Outcome{}, err
		}
	}
	if !e.Literal {
		c = s.tend(ctx, c, e.Admin, run)
	}
	watcher, end := s.Watch()
	e.Watcher = watcher
	err = e.Execute(ctx, c)
	end()
	untouched := run.State == journal.Unfinished && run.Count(journal.Queued) == len(run.Moves)
	switch {
	case err == nil:
		err = s.conclude(ctx, c, e)
	case errors.Is(err, ledger.ErrReplaced):
		return Outcome{}, exit.Stuck.Wrap(err)
	case errors.Is(err, executor.ErrIdle):
		return queued(run), nil
	case untouched && ctx.Err() == nil && !e.Impatient && e.Abandon(ctx) == nil:
		return Outcome{}, fmt.Errorf("no partition was moved: %w", err)
	}
	return Outcome{Run: new(run.Summarize(true))}, withExitCode(err, e)
}

// conclude looks at the cluster once the executor has ended, for why it was stopped or what it leaves undone.
func (s *Session) conclude(ctx context.Context, c *cluster.Cluster, e *executor.Executor) error {
	run := e.Run
	if run.State == journal.Stopped {
		if after, err := observeAgain(ctx, s.Admin, c); err == nil {
			e.Record(journal.Event{Reason: store.WhyStopped(run, after)})
		}
		return nil
	}
	if !e.Literal && movesOwnTopic(run) && run.State != journal.Detached {
		if after, err := observeAgain(ctx, s.Admin, c); err == nil {
			s.tend(ctx, after, s.Admin, run)
		}
	}
	return meetGoal(ctx, s.Admin, e)
}

func withExitCode(err error, e *executor.Executor) error {
	switch run := e.Run; {
	case errors.Is(err, context.Canceled):
		return exit.With(exit.Interrupted, errors.New("interrupted; kafka reassign --resume carries on"))
	case e.Literal || (err != nil && run.State == journal.Unfinished):
	case run.Count(journal.Failed) > 0:
		return &exit.Error{Code: exit.Failed, Cause: err}
	case err != nil:
	case run.State == journal.Stopped || run.Count(journal.Cancelled, journal.Changed) > 0:
		return exit.Silently(exit.NeedsPerson)
	}
	return err
}
