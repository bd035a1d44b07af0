package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/store"
)

// CheckLiteral makes the checks for Submit.
func (s *Session) CheckLiteral(ctx context.Context, c *cluster.Cluster, job Job) (*Review, error) {
	r, err := (&proposal{Files: *job.Files, acceptsLoss: true}).check(c, job.Options)
	if err == nil && job.DiskRate > 0 {
		err = c.Configs.BrokersDenied()
	}
	if err != nil {
		return nil, err
	}
	return r, s.CheckFree(ctx, c, "", job.Settings)
}

// Submit starts a checked plan as Apache's --execute would, and returns the moves that did not start. It never
// asks, it needs no journal, and it sets and clears only the kinds of throttle that the job names.
func (s *Session) Submit(ctx context.Context, job Job, r *Review) (refused []cluster.Setback, err error) {
	c, known, err := s.current(ctx, r.State)
	if err != nil {
		return nil, err
	}
	moves := slices.DeleteFunc(r.moves(known), func(m journal.Move) bool {
		return slices.Equal(m.From.Replicas, m.To.Replicas) && m.To.LogDirs == nil // it needs only an election
	})
	if len(moves) == 0 {
		return nil, nil
	}
	header := journal.Run{Request: job.Words, Key: job.Key(), Settings: r.consent(job.Settings), Moves: moves}
	if s.Runs.Topic.Exists {
		if err := s.record(ctx, c, job.decide(c), r.Plan, false); err != nil {
			return nil, err
		}
	}
	e := s.claimLiteral(ctx, c, s.resumable(c, known, job.isSameAs(header.Key)), header)
	defer e.Claim.Close(ctx)
	e.Literal = true
	if outcome, err := s.execute(ctx, c, e); err != nil && outcome.Run != nil {
		return nil,
			fmt.Errorf("%w\nsome moves may have begun; run the command again with --additional to submit the rest", err)
	} else if err != nil {
		return nil, err
	}
	for _, m := range e.Run.Moves {
		if m.Status.Phase.Ended() && m.Status.Phase != journal.Done {
			refused = append(refused, m.Because(m.Status.Reason))
		}
	}
	return refused, nil
}

// claimLiteral records a run, and warns where a native one would stop: Apache's tool needs no writable directory.
// A plan that is submitted again for a new rate stays the same run, so that a rollback undoes all of it.
func (s *Session) claimLiteral(
	ctx context.Context, c *cluster.Cluster, same *journal.Run, header journal.Run,
) *executor.Executor {
	how := store.Holding{Say: s.Say}
	if same != nil && same.Settings.Detach && isAllUnderway(c, same, header.Moves) {
		if vacancy, err := s.Runs.AwaitVacancy(ctx, same, s.Say); err == nil {
			takeover := store.Takeover{Holding: how, Vacancy: vacancy, Settings: header.Settings}
			if e, err := s.Runs.Take(ctx, c, same, takeover); err == nil {
				return e
			}
		}
	}
	e, err := s.Runs.Begin(ctx, c, s.newRun(c, header), how)
	if err != nil {
		s.Warn("going on, but kafka rollback may not be able to undo this: %v", err)
		return &executor.Executor{Admin: s.Admin, Run: s.newRun(c, header), Claim: executor.Unrecorded{}}
	}
	return e
}

// isAllUnderway reports whether the run has all of the moves in flight, with nothing of them left to submit.
func isAllUnderway(c *cluster.Cluster, run *journal.Run, moves []journal.Move) bool {
	open := journal.LastMoves([]*journal.Run{run})
	for _, m := range moves {
		if known := open[m.TopicPartition]; known == nil || known.Status.Phase != journal.Started {
			return false
		}
		for _, broker := range m.To.Replicas {
			current, future := c.DirsOf(m.TopicPartition, broker)
			if dir := m.Target().DirOf(broker); dir != "" && cmp.Or(future, current) != dir {
				return false
			}
		}
	}
	return executor.Continues(run, c)
}
