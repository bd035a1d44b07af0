package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/ledger"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
)

// Holding says how a run is to be held.
type Holding struct {
	// Leaving holds the brokers that the topic must keep off.
	Leaving []int32
	// Unattended is nil where a person is there. A run that nobody attends is always kept in the topic.
	Unattended *Unattended
	Say        func(format string, args ...any)
}

// Begin puts a new run in the topic, or where that cannot be used, in this host's ledger.
func (s *Store) Begin(
	ctx context.Context, c *cluster.Cluster, run *journal.Run, how Holding,
) (*executor.Executor, error) {
	claim := &Claim{store: s, run: run, unattended: how.Unattended, leaving: how.Leaving}
	run.Home = journal.HostLedger
	if t := s.Topic; !t.Shunned && (t.Exists || !run.Settings.Detach) {
		existed := t.Exists
		err := t.Prepare(ctx, c, how.Leaving)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil:
			run.Home = journal.TopicLedger
		case how.Unattended != nil:
			return nil, fmt.Errorf("no partition was moved: %w", err)
		// A login that may not make the topic has nothing to be told.
		case !run.Settings.Detach && (existed || !errors.Is(err, cluster.ErrDenied)):
			how.Say("Note: only this host will keep the run, since %s.", whyNot(err))
		}
		claim.stranded = err != nil && !errors.Is(err, cluster.ErrDenied)
	}
	l := s.ledgerOf(run)
	var turn *int64
	if how.Unattended != nil {
		turn = &how.Unattended.Turn
	}
	var err error
	switch claim.holder, err = l.Open(ctx, claim, turn); {
	case errors.Is(err, ledger.ErrOutrun) && l.State.First() != nil:
		return nil, executor.Busy(s.shown(l, l.State.First()))
	case exit.KindOf(err) == exit.Journal || errors.Is(err, ledger.ErrOutrun):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("no partition was moved: %w; run the command again", err)
	}
	if err := journal.Save(s.Dir, run); err != nil {
		run.State = journal.Stopped
		claim.Close(ctx)
		return nil, exit.Journal.Errorf("nothing changed: %w", err)
	}
	return claim.executor(), nil
}

// shown returns a run as other hosts see it.
func (s *Store) shown(l *ledger.Ledger, e *ledger.Entry) cluster.Run {
	if l == s.file {
		return cluster.Run{ID: e.ID, Host: e.By.Host}
	}
	return Report(l, e)
}

func whyNot(err error) string {
	if errors.Is(err, cluster.ErrDenied) {
		return "this login may not read and write the topic " + cluster.RunsTopic
	}
	return strings.Replace(err.Error(), "cannot ", "it cannot ", 1)
}

// AwaitVacancy fails if a process is carrying the run out. It waits for a silent one's claim to lapse.
func (s *Store) AwaitVacancy(ctx context.Context, run *journal.Run, say func(string, ...any)) (ledger.Vacancy, error) {
	if err := s.Topic.Unwritable; run.Home != journal.HostLedger && err != nil {
		return ledger.Vacancy{}, fmt.Errorf("run %s is kept in the cluster, and %w; try again later, "+
			"or stop it with kafka cancel --all", run.ID, err)
	}
	return s.ledgerOf(run).AwaitVacancy(ctx, run.ID, say)
}

// Takeover is what changes as a run is taken over.
type Takeover struct {
	Holding
	Vacancy     ledger.Vacancy
	Settings    journal.Settings
	ForgetRates bool
}

// Take makes this process the one that carries the run out, and brings the run up to date. A person's takeover ends
// a pause.
func (s *Store) Take(
	ctx context.Context, c *cluster.Cluster, run *journal.Run, t Takeover,
) (*executor.Executor, error) {
	l := s.ledgerOf(run)
	claim := &Claim{store: s, run: run, unattended: t.Unattended, leaving: t.Leaving}
	var err error
	if claim.holder, err = l.Take(ctx, t.Vacancy, claim, !t.Settings.Detach); err != nil {
		return nil, err
	}
	e := l.State.Find(run.ID)
	claim.earlier, claim.stranded = tallyOf(e), headOf(e).Stranded
	if t.Unattended == nil {
		_ = l.Confirm(ctx, run.ID) // else no healer carries it on, should this process die
	}
	err = l.SetTerms(ctx, run.ID, func(terms *ledger.Terms) {
		stored := ledger.Decode[settings](terms.Settings)
		if stored.Settings = t.Settings; t.ForgetRates {
			stored.Rates = nil
		}
		terms.Settings, terms.Paused = ledger.JSON(stored), terms.Paused && t.Unattended != nil
	})
	if err == nil && t.ForgetRates {
		err = l.Edit(ctx, marker.ForgetRates(c, run.ID))
	}
	if err == nil {
		err = s.reload(ctx, run) // the last holder may have recorded more since it was read
		run.Settings = t.Settings
	}
	if err == nil {
		err = exit.Journal.Wrap(journal.Save(s.Dir, run))
	}
	if err != nil {
		claim.Close(ctx)
		return nil, err
	}
	return claim.executor(), nil
}

func (s *Store) reload(ctx context.Context, run *journal.Run) error {
	fresh, err := s.load(ctx, run.Home, run.ID)
	if err != nil {
		return err
	}
	if len(fresh) == 0 {
		return fmt.Errorf("the record of run %s is gone; run the command again", run.ID)
	}
	if fresh[0].Unverified || fresh[0].Sum != run.Sum {
		return Unverified(run)
	}
	if fresh[0].Goal == nil { // the first release stored none
		fresh[0].Goal = run.Goal
	}
	*run = *fresh[0]
	return nil
}

// Rates returns those that operators have given the run.
func Rates(c *cluster.Cluster, run *journal.Run) map[marker.Target]int64 {
	if run.Home == journal.HostLedger {
		return marker.Rates(c, run.ID)
	}
	return run.Rates.ByTarget()
}
