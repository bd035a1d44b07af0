package heal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"kafka/internal/exit"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/store"
)

// take bids for the steps, and carries them out if it wins and a second observation agrees.
func (h *healer) take(ctx context.Context, j *judge, steps []Step) (won bool, err error) {
	l, clock := h.topic.Ledger, h.session.Clock
	a := attempt{trier: ledger.NewName(), causes: causesOf(steps)}
	for _, cause := range a.causes {
		a.rest = max(a.rest, restAfter(cmp.Or(j.Memory.sighting(cause), &Sighting{}).Tries))
	}
	err = ledger.Update(ctx, l, memoryNote, func(m *Memory) error {
		if l.State.Turn == j.Turn {
			m.bid(a, l.Time(), j.Turn)
		}
		return nil
	})
	if err != nil || ledger.Read[Memory](l, memoryNote).Trier != a.trier {
		h.reassess(j, nil)
		return false, err
	}
	turn, skew := j.Turn+1, l.Time().Sub(clock.Now())
	if err := clock.Sleep(ctx, admin.UsualLag); err != nil {
		return true, err
	}
	if j, err = h.observe(ctx, j.measuresTraffic(steps), a.trier, skew); err != nil {
		return true, err
	}
	steps = lists.Filter(h.report.Steps, func(step Step) bool {
		return step.State == Due && step.Action == steps[0].Action && slices.Contains(a.causes, step.cause)
	})
	if len(steps) == 0 || j.Turn != turn {
		a.rest = 0
	} else if err := h.carryOut(ctx, j, steps, &a); (h.report.Run != nil && a.problem == "") || ctx.Err() != nil {
		return true, err
	} else if err != nil {
		a.problem = err.Error()
	}
	return true, ledger.Update(ctx, l, memoryNote, func(m *Memory) error {
		m.giveUp(a, clock.Now().Add(skew))
		return nil
	})
}

// carryOut takes the steps. Where no run comes of them, it completes the attempt.
func (h *healer) carryOut(ctx context.Context, j *judge, steps []Step, a *attempt) error {
	var outcome runs.Outcome
	var err error
	if how := steps[0].how; how.act != nil {
		outcome, err = how.act(h, ctx, j, steps[0])
	} else {
		r, problem := exit.UnlessInterrupted(ctx, func() (proposal, error) { return j.plan(steps) })
		if problem != nil {
			return problem
		}
		if r.Review == nil {
			a.rest, a.settled = time.Hour, !r.partial
			return nil
		}
		outcome, err = h.begin(ctx, j, r)
		// A repair that does all that fits has not failed, though a person must see to the rest.
		if outcome.Run != nil && outcome.Run.Done == outcome.Run.Moves && len(r.left) > 0 {
			a.problem, err = r.remainder(), nil
		}
	}
	if isAnothers(err) {
		a.rest = 0
		return nil
	}
	if errors.Is(err, errNoNeed) {
		return nil
	}
	if h.report.Run = outcome.Run; err == nil || outcome.Run != nil {
		h.report.Did = append(h.report.Did, steps...)
	}
	return err
}

// isAnothers reports whether an error only says that another host has the job.
func isAnothers(err error) bool {
	kind := exit.KindOf(err)
	return kind == exit.RunActive || kind == exit.Changed || errors.Is(err, ledger.ErrReplaced)
}

func (h *healer) begin(ctx context.Context, j *judge, r proposal) (runs.Outcome, error) {
	h.session.Say("%s.", r.header.Request)
	if err := h.session.Preview(r.Review); err != nil {
		return runs.Outcome{}, err
	}
	unattended := h.unattended(j)
	var err error
	if unattended.Turn, err = h.disown(ctx, j, r.Plan); err != nil {
		return runs.Outcome{}, err
	}
	outcome, err := h.session.Begin(ctx, j.observed, r.header, r.Review, unattended)
	if outcome.Run != nil && isOwn(r.header.Remedy) {
		h.withdrawIfBroken(ctx, outcome.Run.ID, err)
	}
	return outcome, err
}

// withdrawIfBroken ends a healer's own run that cannot go on, so that its cause gets another try, with a new plan.
func (h *healer) withdrawIfBroken(ctx context.Context, id string, err error) {
	if err != nil && !isAnothers(err) && ctx.Err() == nil && exit.KindOf(err) != exit.Journal &&
		h.topic.State.Find(id).IsUnfinished() {
		_ = runs.Withdraw(ctx, h.topic.Ledger, id) // else the next healer carries it on, and does the same
	}
}

func (h *healer) unattended(j *judge) store.Unattended {
	l := h.topic.Ledger
	return store.Unattended{Turn: j.Turn, ByPerson: h.options.ByPerson, Restraint: func() string {
		if l.Time().Before(ledger.Read[marks.Restraints](l, marks.RestraintsNote).SnoozedUntil) {
			return "kafka heal is snoozed"
		}
		return ""
	}}
}
