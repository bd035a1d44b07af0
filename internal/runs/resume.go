package runs

import (
	"cmp"
	"context"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/ledger"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
	"kafka/internal/runs/store"
)

func (s *Session) nothingToResume(ctx context.Context, c *cluster.Cluster, dryRun bool) (Outcome, error) {
	latest, err := s.Runs.Latest(ctx, c)
	switch {
	case err != nil && len(c.Runs) > 0:
		return Outcome{}, exit.RunActive.Errorf("%w; stop it with kafka cancel --all", err)
	case !dryRun:
		if c, err = s.tidy(ctx, c, latest); err != nil {
			return Outcome{}, err
		}
	}
	if runs := marker.Runs(c); len(runs) > 0 {
		return Outcome{}, s.busy(ctx, c, runs[0])
	}
	outcome := Outcome{ClusterID: c.ID, Nothing: "There is no unfinished run to resume."}
	if len(latest) == 0 {
		return outcome, nil
	}
	switch last := latest[len(latest)-1]; {
	case last.State == journal.Unfinished && len(s.Runs.Topic.State.Runs) == 0 && !isMade(last, c):
		return Outcome{}, exit.Stuck.Errorf("run %s (%s) was kept in the topic %s, which has been deleted, "+
			"so nothing tells whether someone has cancelled it; the command that began it plans the rest afresh",
			last.ID, last.Request, cluster.RunsTopic)
	case last.State != journal.Stopped:
	case last.Reason == "":
		s.Say("Run %s was cancelled.", last.ID)
	default:
		s.Say("Run %s has stopped: %s. The command that began it plans the rest afresh.", last.ID, last.Reason)
	}
	return outcome, nil
}

func isMade(run *journal.Run, c *cluster.Cluster) bool {
	return !slices.ContainsFunc(unmade(c, run), func(a cluster.Assignment) bool {
		return !slices.Equal(c.Partition(a.TopicPartition).Replicas, a.Replicas)
	})
}

// resume checks what is left of a run again, asks, and carries it on.
func (s *Session) resume(ctx context.Context, c *cluster.Cluster, run *journal.Run, o Options) (Outcome, error) {
	var vacancy ledger.Vacancy
	var err error
	began := s.Now()
	if !o.DryRun {
		vacancy, err = s.Runs.AwaitVacancy(ctx, run, s.Say)
	}
	if err == nil && s.Now().Sub(began) > admin.LongLag {
		c, err = observeAgain(ctx, s.Admin, c)
	}
	if err != nil {
		return Outcome{}, err
	}
	was, settings := run.Settings, o.over(run.Settings)
	// A rate that is typed now outranks one that the run adopted earlier.
	newRate := settings.Throttle != was.Throttle || settings.Rate != was.Rate || settings.Headroom != was.Headroom
	inForce := Options{Settings: settings, Given: o.Given}
	if adopted := store.Rates(c, run)[marker.Target{Broker: marker.AllBrokers}]; adopted > 0 && !newRate {
		inForce.Throttle, inForce.Rate = journal.ThrottleFixed, adopted
	}
	r, err := s.previewRest(c, run, inForce)
	if err != nil || o.DryRun {
		return Outcome{}, err
	}
	if err = s.CheckFree(ctx, c, run.ID, settings); err == nil {
		c, err = s.agree(ctx, c, "Carry on?")
	}
	if err != nil {
		return Outcome{}, err
	}
	if o.Forced {
		settings = r.consent(settings)
	}
	if settings.Detach {
		settings.Windows = nil
	}
	e, err := s.Runs.Take(ctx, c, run, store.Takeover{
		Holding: s.holding(c, run, o), Vacancy: vacancy, Settings: settings, ForgetRates: newRate,
	})
	if err != nil {
		return Outcome{}, err
	}
	defer e.Claim.Close(ctx)
	if c, err = observeAgain(ctx, s.Admin, c); err != nil {
		return Outcome{}, err
	}
	return s.carryOut(ctx, c, e, r, o)
}

// previewRest shows what a run has left, and fails unless that may run.
func (s *Session) previewRest(c *cluster.Cluster, run *journal.Run, o Options) (*Review, error) {
	plan, stages := executor.Remaining(run, c)
	rest := propose(plan, true)
	rest.Stages, rest.restores = stages, run.Undoes != ""
	rest.acceptsLoss = slices.ContainsFunc(run.Moves, func(m journal.Move) bool { return m.AcceptsLoss })
	r, err := rest.review(c, o)
	if err != nil {
		return nil, err
	}
	// The ledger does not know of the moves that ended while nobody was watching.
	s.Say("Resuming run %s (%s): %s of %s left.",
		run.ID, run.Request, units.Number(len(r.Changes)), units.Count(len(run.Moves), "move"))
	r.noteWindows(s.Now(), o.Settings)
	return r, cmp.Or(s.Preview(r), r.verdict(o.Forced))
}
