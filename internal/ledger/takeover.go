package ledger

import (
	"context"
	"errors"
	"time"

	"kafka/internal/exit"
)

// ErrHeld is the refusal of a run whose holder is alive.
var ErrHeld = errors.New("is going on in another process")

// Ended is the refusal of a run that is no longer open.
func Ended(id string) error {
	return exit.Changed.Errorf("run %s has ended meanwhile; kafka history %[1]s shows how", id)
}

func (l *Ledger) held(e *Entry) error {
	advice := "kafka verify --wait follows it"
	if l.Terms(e.ID).Paused {
		advice = "it is paused, and kafka resume lets it go on"
	}
	return exit.RunActive.Errorf("run %s %w, on %s; %s", e.ID, ErrHeld, e.Claim.By.Host, advice)
}

func lockName(id, claim string) string { return id + "." + claim }

// DiedHere reports whether the run's latest claim was made on this host, by a process that is gone.
func (l *Ledger) DiedHere(e *Entry) bool {
	exists, held := l.Locks.Locked(lockName(e.ID, e.Claim.Name))
	return exists && !held
}

// LivesHere reports whether a process on this host holds the run.
func (l *Ledger) LivesHere(e *Entry) bool {
	_, held := l.Locks.Locked(lockName(e.ID, e.Claim.Name))
	return held && !e.Claim.Left
}

// Await reads until the condition holds, the run's holder is gone, or it has been silent for that long.
// It returns the run, or nil. The silence is one broker's to tell, or is watched from here: no two clocks are compared.
func (l *Ledger) Await(ctx context.Context, id string, silence time.Duration, holds func(*Entry) bool) (*Entry, error) {
	const poll = 100 * time.Millisecond
	var spoke int64
	var since time.Time
	for pause := poll; ; pause = min(pause*3/2, 10*poll) {
		e := l.State.Find(id)
		if e == nil || e.Claim.Left || holds(e) || l.DiedHere(e) {
			return e, nil
		}
		if since.IsZero() || e.Claim.Spoke != spoke {
			spoke, since = e.Claim.Spoke, l.Now().Add(-l.State.Silence(e))
		}
		if l.read.Sub(since) >= silence {
			return e, nil
		}
		if err := l.Sleep(ctx, pause); err != nil {
			return nil, err
		}
		if err := l.Refresh(ctx); err != nil {
			return nil, err
		}
	}
}

// AwaitRelease gives the holder of a run that was cancelled the time to let go.
func (l *Ledger) AwaitRelease(ctx context.Context, id string) {
	_, _ = l.Await(ctx, id, Lease, func(*Entry) bool { return false })
}

// AwaitSubmits waits for the changes that a holder recorded before it was last asked something. They may be on their
// way until its lease runs out.
func (l *Ledger) AwaitSubmits(ctx context.Context, id string) {
	_, _ = l.Await(ctx, id, Lease, func(e *Entry) bool { return !e.Progress.Submitting || e.Claim.Read > e.Asked })
}

// AwaitAnswer waits until the run's holder has acknowledged what it was last asked, or turns out to be gone.
func (l *Ledger) AwaitAnswer(ctx context.Context, id string, say func(string, ...any)) (answered bool, err error) {
	const promptly = 6 * time.Second
	if !l.State.Find(id).IsOpen() {
		return false, Ended(id)
	}
	at, asked, told := l.State.Find(id).Asked, l.Now(), false
	e, err := l.Await(ctx, id, Lapse, func(e *Entry) bool {
		answered = e.Claim.Read > at
		if !told && !answered && l.Now().Sub(asked) > promptly {
			told = true
			say("The process on %s that has run %s does not answer. It can be replaced after a minute of silence.",
				e.Claim.By.Host, id)
		}
		return answered || !e.IsUnfinished()
	})
	if err == nil && !e.IsOpen() {
		err = Ended(id)
	}
	return err == nil && answered && !e.Claim.Left, err
}

// Vacancy is a run whose holder was found to have let go, to have died, or to have let its claim lapse.
type Vacancy struct {
	id    string
	spoke int64
}

// AwaitVacancy fails with ErrHeld if a process is carrying the run out. It waits for a silent one's claim to lapse.
func (l *Ledger) AwaitVacancy(ctx context.Context, id string, say func(string, ...any)) (Vacancy, error) {
	e := l.State.Find(id)
	switch {
	case !e.IsOpen():
		return Vacancy{}, Ended(id)
	case l.LivesHere(e):
		return Vacancy{}, l.held(e)
	case e.Claim.Left || l.DiedHere(e):
		return Vacancy{id, e.Claim.Spoke}, nil
	}
	if err := l.put(ctx, record{By: l.By}.about(kindPing, id)); err != nil {
		return Vacancy{}, err
	}
	answered, err := l.AwaitAnswer(ctx, id, say)
	if err != nil {
		return Vacancy{}, err
	}
	if e = l.State.Find(id); answered {
		return Vacancy{}, l.held(e)
	}
	return Vacancy{id, e.Claim.Spoke}, nil
}

// Take claims a vacant run. With exclusive, one that did not hold the cluster does from then on.
func (l *Ledger) Take(ctx context.Context, v Vacancy, job Job, exclusive bool) (*Holder, error) {
	h, err := l.newHolder(v.id, job)
	if err != nil {
		return nil, err
	}
	err = l.Refresh(ctx)
	for try := 0; err == nil && !h.won(); try++ {
		switch e := h.entry(); {
		case !e.IsOpen():
			err = Ended(v.id)
		// A holder that has spoken since is alive after all, unless that was its last write from here, arriving late.
		case e.Claim.Spoke != v.spoke && !e.Claim.Left && !l.DiedHere(e):
			err = l.held(e)
		case try == 2:
			err = exit.RunActive.Errorf("other processes keep taking runs over; kafka verify shows which has %s", v.id)
		default:
			claim := record{Claim: h.claim, Replaces: e.Claim.Name, By: l.By, Exclusive: exclusive}
			err = h.confirm(ctx, l.put(ctx, claim.about(kindClaim, v.id)))
		}
	}
	if err != nil {
		h.unlock()
		return nil, err
	}
	h.isVouched = l.Book.Enforced() && !l.Proof(h.entry()).Unproven
	h.readTerms()
	return h, nil
}
