package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/runs/marker"
)

const (
	// Lapse is how long a holder must have been silent before another may claim its run.
	Lapse = time.Minute
	// Lease is how long after a renewal a holder may change the cluster.
	Lease      = 20 * time.Second
	renewEvery = 5 * time.Second
)

// PausedWords say why a paused run waits.
const PausedWords = "someone has paused the run; kafka resume lets it go on"

// ErrReplaced means that the run's claim is another process's.
var ErrReplaced = errors.New("another process has taken the run over")

// Holder is this process's claim on a run.
type Holder struct {
	// Restraint, unless nil, says why the run may start nothing although nobody has paused it, or returns "".
	Restraint func() string

	ledger    *Ledger
	job       Job
	id, claim string
	unlock    func()
	seq       int
	terms     Terms
	// isVouched says that the run's terms have had a digest. isDisowned says that they have lost it.
	isVouched, isDisowned bool

	// pending holds the updates that the log may lack. changed says that it may lack the progress.
	pending []json.RawMessage
	changed bool
	// renewed is when the latest acknowledged renewal was sent.
	renewed time.Time
	// lapsed says that a lease has run out since the last search for a cancel that is not in the log.
	lapsed bool
	// cancelled is set for good once anything has shown that the run was, and stopping once the job knows.
	cancelled, stopping bool
	// lost is the claim that has replaced this one.
	lost *Claim
	left bool
}

// Orders are what a holder must heed in its next step.
type Orders struct {
	// Stop says that someone has cancelled the run.
	Stop bool
	// Blocked says why the holder may change nothing for now, and Paused why it may start nothing new.
	Blocked, Paused string
	// Behind says that what blocks it is another run, and no outage.
	Behind bool
}

func (l *Ledger) newHolder(id string, job Job) (*Holder, error) {
	h := &Holder{ledger: l, job: job, id: id, claim: NewName()}
	var err error
	if h.unlock, err = l.Locks.Lock(lockName(id, h.claim)); err != nil {
		return nil, exit.Journal.Errorf("nothing changed: %w", err)
	}
	return h, nil
}

// entry returns the run as the log had it when last read, or nil.
func (h *Holder) entry() *Entry { return h.ledger.State.Find(h.id) }

// won reports whether the claim was the run's latest when the log was last read.
func (h *Holder) won() bool { return h.entry() != nil && h.entry().Claim.Name == h.claim }

// Terms returns those that the holder last saw.
func (h *Holder) Terms() Terms { return h.terms }

// Record keeps updates for the log, which gets them before anything depends on them. With none, it gets the progress.
func (h *Holder) Record(updates ...json.RawMessage) {
	h.pending, h.changed = append(h.pending, updates...), true
}

func (h *Holder) progress() Progress {
	p := h.job.Progress()
	p.Waiting = Clip(p.Waiting, mostText)
	return p
}

// speak writes what is pending, and then a renewal or a last word. It reads the log through them.
func (h *Holder) speak(ctx context.Context, word record) error {
	sent := h.ledger.Now()
	h.lapsed = h.lapsed || !h.ledger.within(h.renewed, Lease)
	var batch []record
	bytes := 0
	for _, update := range h.pending {
		h.seq++
		batch = append(batch, record{Claim: h.claim, Seq: h.seq, Detail: update}.about(kindUpdate, h.id))
		if bytes += len(update); bytes > PartBytes/2 {
			if _, err := h.ledger.append(ctx, batch...); err != nil {
				return err
			}
			batch, bytes = nil, 0
		}
	}
	h.seq++
	word.Claim, word.Seq, word.Progress = h.claim, h.seq, new(h.progress())
	if err := h.ledger.put(ctx, append(batch, word)...); err != nil {
		return err
	}
	if h.won() && h.entry().Claim.Seq == h.seq {
		h.pending, h.changed, h.renewed = nil, false, sent
	}
	return nil
}

// owesWord reports whether there is more to do than read.
func (h *Holder) owesWord() bool {
	return h.won() && (h.changed || !h.ledger.within(h.renewed, renewEvery) || h.entry().Asked >= h.entry().Claim.Read)
}

// sync reads the log to its end, and writes what is owed. If the log has lost the run, it puts it back.
func (h *Holder) sync(ctx context.Context) (err error) {
	if !h.owesWord() {
		err = h.ledger.Refresh(ctx)
	}
	if err == nil && h.owesWord() {
		err = h.speak(ctx, record{kind: kindAlive, subject: h.id, name: h.claim})
	}
	if errors.Is(err, owntopic.ErrAbsent) && !h.cancelled {
		err = h.ledger.remake(ctx, h.job.Opening().Leaving)
	}
	e := h.entry()
	if err == nil && e == nil && !h.cancelled {
		e, err = h.putBack(ctx)
	}
	if err != nil || e == nil {
		return err
	}
	h.cancelled = h.cancelled || e.Outcome == Cancelled
	if e.Claim.Name != h.claim {
		h.lost = &e.Claim
	}
	if e == h.entry() {
		h.readTerms()
	}
	return nil
}

// readTerms takes from terms that have no digest only what restrains.
func (h *Holder) readTerms() {
	_, found := h.ledger.inForce(h.id)
	if h.isDisowned = h.isVouched && !found; found {
		h.terms = h.ledger.Terms(h.id)
	} else {
		h.terms.Paused = h.ledger.Terms(h.id).Paused
	}
}

// Orders reads the log to its end, and returns what it and the observation ask of the run.
func (h *Holder) Orders(ctx context.Context, c *cluster.Cluster) (Orders, error) {
	err := h.sync(ctx)
	// A cancel that could not be written to the topic stops the run, whether or not it can be now.
	h.cancelled = h.cancelled || h.ledger.IsCancelledIn(c, h.id)
	if err == nil {
		err = h.ledger.Heed(ctx, c)
	}
	switch {
	case h.cancelled:
		h.stopping = true
		return Orders{Stop: true}, nil
	case h.lost != nil:
		return Orders{}, fmt.Errorf("%w, on %s; kafka verify follows it", ErrReplaced, h.lost.By.Host)
	case ctx.Err() != nil || errors.Is(err, ErrNewer) || errors.Is(err, cluster.ErrDenied):
		return Orders{}, cmp.Or(ctx.Err(), err)
	case err != nil:
		return Orders{Blocked: err.Error()}, nil
	case h.isBehind():
		return Orders{Blocked: GoesFirst(h.ledger.State.First()), Behind: true}, nil
	}
	paused := h.whyPaused()
	// Such a run began while the topic was down, or cannot see it, and so cannot be told to wait.
	if marked := marker.Marked(c); paused == "" && len(marked) > 0 && h.ledger.inTopic && h.entry().HoldsCluster() {
		paused = marked[0].String() + " goes first"
	}
	return Orders{Paused: paused}, nil
}

func (h *Holder) whyPaused() string {
	switch {
	case h.terms.Paused:
		return PausedWords
	case h.isDisowned:
		return "its record in the topic " + cluster.RunsTopic + " has been tampered with; stop it with kafka cancel --all"
	case h.Restraint != nil:
		return h.Restraint()
	}
	return ""
}

// isBehind reports whether another run has gone ahead of this one.
func (h *Holder) isBehind() bool {
	return h.entry().HoldsCluster() && h.entry() != h.ledger.State.First()
}

// GoesFirst says that a run waits for that one.
func GoesFirst(e *Entry) string { return fmt.Sprintf("run %s (%s) goes first", e.ID, e.Request) }

// Permit writes what has been recorded, and reports whether the log has it and lets the holder act on it.
func (h *Holder) Permit(ctx context.Context) bool {
	// Were a pause or a cancel taken out of the log before it was read, only the digests would tell.
	if h.isVouched && h.ledger.Book.Read(ctx, false) != nil {
		return false
	}
	err := h.sync(ctx)
	if err != nil { // the first try fails once the leader has died
		err = h.sync(ctx)
	}
	// This process may have been frozen through an outage, with an old observation in hand.
	if err == nil && h.lapsed && h.ledger.inTopic {
		var c *cluster.Cluster
		if c, err = h.ledger.Observe(ctx, cluster.Scope{Topics: []string{}, Configs: true}); err == nil {
			h.lapsed, h.cancelled = false, h.cancelled || h.ledger.IsCancelledIn(c, h.id)
		}
	}
	return err == nil && !h.changed && h.holds() && h.whyPaused() == ""
}

func (h *Holder) holds() bool {
	return h.won() && !h.cancelled && !h.left && !h.isBehind() && h.ledger.within(h.renewed, Lease)
}

// End records how the run has ended. It may be called again, to add to that.
func (h *Holder) End(ctx context.Context, outcome Outcome) error {
	err := h.leave(ctx, record{Outcome: outcome})
	if err == nil {
		h.ledger.Prune(ctx)
		_ = h.ledger.Expire(ctx) // the next run tries again
	}
	return err
}

// Leave lets go of an unfinished run, so that another need not wait for the claim to lapse. With queued, it asks
// whoever runs unattended to go on with it.
func (h *Holder) Leave(ctx context.Context, queued bool) error {
	return h.leave(ctx, record{Queued: queued})
}

func (h *Holder) leave(ctx context.Context, word record) error {
	if !h.won() || (h.left && !h.changed) {
		return nil
	}
	if !word.Queued && h.entry().IsOpen() && (word.Outcome == Unfinished || word.Outcome == Detached) {
		_ = h.ledger.halt(ctx, h.id, true) // the record says so too, and only a forger could undo that
	}
	err := h.speak(ctx, word.about(kindLeave, h.id))
	h.left = h.left || err == nil
	return err
}

// Close frees the claim's lock.
func (h *Holder) Close() { h.unlock() }
