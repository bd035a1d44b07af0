package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/trust"
)

// PartBytes is how large a part may be. It leaves room for sizes that were guessed too low.
const PartBytes = owntopic.MaxAppendBytes / 3

// ErrOutrun means that a run did not open, since another process changed the log first.
var ErrOutrun = exit.RunActive.Errorf("another host has just changed the record of runs; run the command again")

// Job is the work of a run, as its holder's ledger needs to know it.
type Job interface {
	// Opening describes the run as it stands. It is asked for again should the log lose the run.
	Opening() Opening
	Progress() Progress
}

// Opening is all that there is to know of a run.
type Opening struct {
	ID, Job, Request string
	By               Person
	Started          time.Time
	// Head goes into every summary. Parts hold the rest, which is read only by Load.
	Head      json.RawMessage
	Parts     []json.RawMessage
	Terms     Terms
	Exclusive bool
	// Outcome is set for a run that has ended before it comes to this log.
	Outcome Outcome
	// Leaving holds the brokers that the topic must keep off, should it have to be made again.
	Leaving []int32
}

// Open begins a run, and holds it. Given a turn, it opens only in that one, and then ahead of any others.
func (l *Ledger) Open(ctx context.Context, job Job, turn *int64) (*Holder, error) {
	opening := job.Opening()
	h, err := l.newHolder(opening.ID, job)
	if err != nil {
		return nil, err
	}
	h.terms = opening.Terms
	if err := h.open(ctx, opening, turn); err != nil {
		h.unlock()
		return nil, err
	}
	return h, nil
}

func (h *Holder) open(ctx context.Context, o Opening, turn *int64) error {
	l := h.ledger
	h.seq, h.pending = 0, nil
	e := &Entry{
		ID: o.ID, Job: o.Job, Request: Clip(o.Request, mostText), By: o.By, Started: o.Started, Head: o.Head,
		From: l.State.Through, Exclusive: o.Exclusive, Outcome: o.Outcome, Progress: h.progress(),
		Terms: Note{Version: NewName(), Value: JSON(h.terms)},
	}
	if !e.isWhole() {
		return errors.New("the run is too large to be recorded")
	}
	// A login or a cluster that keeps no digests has its runs all the same. Nobody else will carry them on.
	err := l.vouchForRun(ctx, Run{Entry: e, Parts: o.Parts})
	if err != nil && (ctx.Err() != nil || (l.Book.Enforced() && !trust.IsRefusal(err))) {
		return err
	}
	h.isVouched = err == nil
	for i, part := range o.Parts {
		r := record{kind: kindPart, subject: o.ID, name: fmt.Sprint(h.claim, ".", i), Claim: h.claim, Detail: part}
		if _, err := l.append(ctx, r); err != nil {
			return err
		}
	}
	opening := record{Claim: h.claim, By: l.By, Run: e, Turn: turn}
	err = h.confirm(ctx, l.put(ctx, opening.about(kindOpen, o.ID)))
	if err == nil && !h.won() {
		if l.State.Find(o.ID) == nil { // else someone could replay the opening
			_ = l.Book.Change(ctx, nil, slices.Concat(l.Book.Of(termsSubject+o.ID), l.Book.Of(runSubject+o.ID)))
		}
		return ErrOutrun
	}
	return err
}

// confirm looks whether a claim that got no answer arrived all the same.
func (h *Holder) confirm(ctx context.Context, err error) error {
	if err != nil && h.ledger.Refresh(ctx) == nil && h.won() {
		return nil
	}
	return err
}

// putBack is for a run that the State lacks: it ended while this process was frozen, or the log was deleted.
func (h *Holder) putBack(ctx context.Context) (*Entry, error) {
	found, err := h.ledger.Load(ctx, h.id)
	if err != nil {
		return nil, err
	}
	if len(found) > 0 {
		return found[0].Entry, nil
	}
	opening := h.job.Opening()
	if opening.Exclusive && h.ledger.State.First() != nil {
		return nil, errors.New("the record of runs was deleted, and another run has begun since")
	}
	err = h.open(ctx, opening, nil)
	return h.entry(), err
}
