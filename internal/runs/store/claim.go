package store

import (
	"context"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
	"kafka/internal/marks"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/progress"
)

// updatesAtOnce keeps a record small, though each update may carry a reason.
const updatesAtOnce = 500

// Unattended says how a run is held when no person is there.
type Unattended struct {
	// Turn is the one in which a new run was decided on.
	Turn int64
	// Restraint says why the run is to start nothing for now, or returns "".
	Restraint func() string
	// ByPerson reports whether a person has interrupted the process. If not, the run is left queued for the next.
	ByPerson func() bool
}

// Claim is this process's claim on a run of moves.
type Claim struct {
	store      *Store
	holder     *ledger.Holder
	run        *journal.Run
	unattended *Unattended
	// leaving holds the brokers that the topic must keep off.
	leaving []int32
	// stranded is as in head. adopted marks a run of an earlier release, of which a host may have several.
	stranded, adopted bool

	reading progress.Reading
	// earlier is the last holder's tally, which stands until this one has measured.
	earlier tally
	ended   journal.State
}

// executor returns what carries the run out under the claim.
func (c *Claim) executor() *executor.Executor {
	if c.unattended != nil {
		c.holder.Restraint = c.unattended.Restraint
	}
	return &executor.Executor{
		Admin: c.holder.Fenced(), Run: c.run, Claim: c,
		NeedsMarker: c.run.Home == journal.HostLedger, Impatient: c.unattended != nil,
	}
}

// Opening describes the run as it stands.
func (c *Claim) Opening() ledger.Opening {
	o := opening(c.run, c.stranded)
	o.Leaving, o.Exclusive = c.leaving, o.Exclusive && !c.adopted
	return o
}

// Progress tells how far the run has got.
func (c *Claim) Progress() ledger.Progress {
	t, r := count(c.run), c.reading
	if r.TotalBytes > 0 {
		t.Bytes, t.CopiedBytes = r.TotalBytes, r.CopiedBytes
	} else if c.earlier.Moves > 0 && c.earlier.Done == t.Done {
		t.Bytes, t.CopiedBytes = c.earlier.Bytes, c.earlier.CopiedBytes
	}
	if r.Work >= 0 && (r.Total > 0 || r.Work > 0) {
		t.WorkSeconds = int64(r.Work.Seconds())
	} else if c.earlier.Moves > 0 {
		t.WorkSeconds = c.earlier.WorkSeconds
	}
	p := ledger.Progress{
		Waiting: r.Why, Resting: r.Resting, Submitting: c.run.Count(journal.Starting) > 0, Detail: ledger.JSON(t),
	}
	if t.Left == 0 {
		p.Outcome = outcomeOf(c.run.Outcome())
	}
	return p
}

// Append keeps an event for the ledger.
func (c *Claim) Append(event journal.Event) {
	for batch := range slices.Chunk(slices.Clone(event.Moves), updatesAtOnce) {
		for i := range batch {
			batch[i].Reason = ledger.Clip(batch[i].Reason, longestReason)
		}
		c.holder.Record(ledger.JSON(batch))
	}
	if event.Marked || event.Reason != "" || len(event.Unmet) > 0 || (event.State != "" && event.State != c.ended) {
		c.holder.Record()
	}
}

// Report gives the next renewal its figures.
func (c *Claim) Report(reading progress.Reading) {
	if (reading.Why == "") != (c.reading.Why == "") {
		c.holder.Record()
	}
	c.reading = reading
}

// Orders returns what the ledger and the observation ask of the run.
func (c *Claim) Orders(ctx context.Context, state *cluster.Cluster) (journal.Orders, error) {
	o, err := c.holder.Orders(ctx, state)
	orders := journal.Orders{Stop: o.Stop, Blocked: o.Blocked, Paused: o.Paused, Behind: o.Behind}
	if c.run.Home == journal.TopicLedger {
		orders.Demoted = marks.BarsOf(marks.In(c.store.Topic.Ledger).Bars).Leaders
	}
	if rates := ledger.Decode[settings](c.holder.Terms().Settings).Rates; checkRates(rates) == nil {
		c.run.Rates = rates
	}
	if !o.Stop && o.Blocked == "" {
		orders.Rates = c.run.Rates.ByTarget()
	}
	return orders, err
}

// Permit reports whether the moves that are starting may be submitted.
func (c *Claim) Permit(ctx context.Context) bool { return c.holder.Permit(ctx) }

// Queue lets go of a run that is for another to carry out.
func (c *Claim) Queue(ctx context.Context) error { return c.holder.Leave(ctx, true) }

// End records how the run has ended.
func (c *Claim) End(ctx context.Context, state journal.State) error {
	c.reading.Why, c.run.Marked = "", c.run.Marked && state != journal.Detached
	err := c.holder.End(ctx, outcomeOf(state))
	if err == nil {
		c.ended = state
	}
	return err
}

// Close lets go of the run. What cannot be written now, the next holder finds out from the cluster.
func (c *Claim) Close(ctx context.Context) {
	defer c.holder.Close()
	ctx, c.reading.Why = context.WithoutCancel(ctx), ""
	if c.run.State == journal.Unfinished {
		_ = c.holder.Leave(ctx, c.unattended != nil && !c.unattended.ByPerson())
		return
	}
	_ = c.End(ctx, c.run.State)
	_ = journal.Save(c.store.Dir, c.run)
}
