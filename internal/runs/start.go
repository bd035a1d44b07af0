package runs

import (
	"cmp"
	"context"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
	"kafka/internal/runs/store"
)

// Outcome is how a request ended: with a run, with a reason why none was needed, or with neither after a dry run.
// It can come beside an error.
type Outcome struct {
	Run *journal.Summary
	// ClusterID goes with Nothing.
	ClusterID, Nothing string
	// Unmet goes with Nothing, and so does Incomplete, which says that the job is not done all the same.
	Unmet      []string
	Incomplete bool
	// Notes says where the planning flags may not have done what was meant.
	Notes []string
}

// Reassign carries on the unfinished run that the job asks for, or else previews the job, asks, and runs it.
func (s *Session) Reassign(ctx context.Context, job Job) (Outcome, error) {
	survey := s.SurveyToPlan
	if job.Resume || job.Planning.OnlyDemotes() {
		survey = s.SurveyWithPolicy
	}
	c, err := survey(ctx, job.Planning.Traffic)
	if err != nil {
		return Outcome{}, err
	}
	c, known, err := s.current(ctx, c)
	if err != nil {
		return Outcome{}, err
	}
	job = job.under(c.Policy)
	unreadable := cmp.Or(job.Files, &Files{}).Unreadable
	header := journal.Run{Request: job.request(), Key: job.Key(), Goal: GoalOf(job.Planning)}
	matches := job.isSameAs(header.Key)
	if job.Resume && job.Words == "" {
		matches = goesFirst(c)
	}
	switch run := s.resumable(c, known, matches); {
	case unreadable != nil && job.Resume:
		return Outcome{}, unreadable
	case unreadable == nil && run != nil:
		run.Goal = cmp.Or(run.Goal, header.Goal) // the first release stored none
		return s.resume(ctx, c, run, job.Options)
	case job.Resume:
		return s.nothingToResume(ctx, c, job.DryRun)
	}
	// A demotion copies nothing, and so goes beside any run. That one puts its own moves in order.
	if job.Files == nil && job.Planning.OnlyDemotes() && len(marker.Runs(c)) > 0 && !job.Queue {
		job.Detach, job.Windows = true, nil
	}
	var lifted *cluster.Cluster
	p, err := exit.UnlessInterrupted(ctx, func() (p *proposal, err error) {
		p, lifted, err = job.propose(c)
		return p, err
	})
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := s.start(ctx, lifted, known, header, p, job.Options)
	outcome.Notes = p.warnings
	return outcome, err
}

// CheckJob fails if a run that the job would not carry on is unfinished, or this login may not do the job.
func (s *Session) CheckJob(ctx context.Context, c *cluster.Cluster, job Job) error {
	c, known, err := s.current(ctx, c)
	if err != nil {
		return err
	}
	own := cmp.Or(s.resumable(c, known, job.isSameAs(job.Key())), &journal.Run{})
	return s.CheckFree(ctx, c, own.ID, job.under(c.Policy).Settings)
}

func (s *Session) start(
	ctx context.Context, c *cluster.Cluster, known []*journal.Run, header journal.Run, p *proposal, o Options,
) (Outcome, error) {
	r, err := s.preview(ctx, c, p, o)
	if err != nil || o.DryRun {
		return Outcome{}, err
	}
	header.Settings, header.Unmet, header.Moves = r.consent(o.Settings), r.Unmet, r.moves(known)
	if len(r.Lost) > 0 {
		header.Request += " --accept-data-loss"
	}
	if len(header.Moves) == 0 {
		if err := s.record(ctx, c, p.decision, r.Plan, false); err != nil {
			return Outcome{}, err
		}
		return nothingToMove(c, header)
	}
	if c, err = s.tidy(ctx, c, known); err == nil {
		err = s.CheckFree(ctx, c, "", o.Settings)
	}
	if err == nil {
		c, err = s.agree(ctx, c, "Move "+units.Count(len(journal.Chains(header.Moves)), "partition")+"?")
	}
	if err == nil && c != r.State {
		err = cmp.Or(s.Policies.Load(ctx, c), p.recheck(p.decision.on(c), r, o))
	}
	if err == nil {
		err = s.record(ctx, c, p.decision, r.Plan, !o.Detach)
	}
	if err != nil {
		return Outcome{}, err
	}
	return s.launch(ctx, c, header, r, o)
}

func nothingToMove(c *cluster.Cluster, header journal.Run) (Outcome, error) {
	var left []string
	if header.Goal != nil {
		left = shortOf(header.Goal, c, header.Settings.Detach)
	}
	err := judgeGoal(header.Goal, left)
	return Outcome{
		ClusterID: c.ID, Nothing: "Nothing to move.", Unmet: slices.Concat(header.Unmet, left), Incomplete: err != nil,
	}, err
}

// recheck makes sure that the plan which was agreed to still holds.
func (p *proposal) recheck(c *cluster.Cluster, agreed *Review, o Options) error {
	if _, err := p.check(c, o); err != nil {
		return err
	}
	for _, a := range agreed.Plan {
		if tp := a.TopicPartition; !slices.Equal(agreed.State.Partition(tp).Target(), c.Partition(tp).Target()) {
			return exit.Changed.Errorf(
				"someone has moved %s since the preview, and nothing changed; run the command again", tp)
		}
	}
	return nil
}

// newRun completes a header that has the request, the settings and the moves.
func (s *Session) newRun(c *cluster.Cluster, run journal.Run) *journal.Run {
	by := s.Runs.Topic.By
	run.Version, run.ClusterID, run.Host, run.User = journal.Version, c.ID, by.Host, by.User
	run.ID, run.Started = journal.NewID(s.Now()), s.Now()
	run.Begin()
	return &run
}

func (s *Session) holding(c *cluster.Cluster, run *journal.Run, o Options) store.Holding {
	return store.Holding{Leaving: leavingBrokers(c, run), Unattended: o.Unattended, Say: s.Say}
}

// launch records a new run, and then carries it out.
func (s *Session) launch(
	ctx context.Context, c *cluster.Cluster, header journal.Run, r *Review, o Options,
) (Outcome, error) {
	run := s.newRun(c, header)
	e, err := s.Runs.Begin(ctx, c, run, s.holding(c, run, o))
	if err != nil {
		return Outcome{}, err
	}
	defer s.handOver(ctx, run)
	defer e.Claim.Close(ctx)
	return s.carryOut(ctx, c, e, r, o)
}

// handOver gives the topic a run that had to do without it, should it be back.
func (s *Session) handOver(ctx context.Context, run *journal.Run) {
	if t := s.Runs.Topic; run.Home != journal.HostLedger || !t.Exists || t.Shunned || run.Settings.Detach {
		return
	}
	if c, err := s.Observe(ctx, admin.ThrottleScope()); err == nil {
		s.Runs.CatchUp(ctx, c)
	}
}
