package marks

import (
	"context"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
	"kafka/internal/lists"
)

const (
	// RestraintsNote is the name of the Restraints in the ledger. Their times are a broker's.
	RestraintsNote = "restraints"
	keptVetoes     = 32
)

// Restraints are what people have done to hold the healers back.
type Restraints struct {
	SnoozedUntil time.Time `json:"snoozed_until,omitzero"`
	SnoozedBy    string    `json:"snoozed_by,omitempty"`
	// Unverified says that the snooze came with no digest.
	Unverified bool   `json:"unverified,omitempty"`
	Vetoes     []Veto `json:"vetoes,omitempty"`
}

// RestrainedBy lets anyone begin or lengthen a snooze.
func (r Restraints) RestrainedBy(unproven Restraints) Restraints {
	if unproven.SnoozedUntil.After(r.SnoozedUntil) {
		r.SnoozedUntil, r.SnoozedBy, r.Unverified = unproven.SnoozedUntil, ledger.Clip(unproven.SnoozedBy, 200), true
	}
	return r
}

// Veto is a run that a person cancelled or rolled back. It holds for a day.
type Veto struct {
	Run string    `json:"run"`
	At  time.Time `json:"at"`
	// Remedy is the run's own, if it has one and was still in sight.
	Remedy *cluster.Remedy `json:"remedy,omitempty"`
}

// Learn takes in the cancels and the rollbacks that the ledger shows.
func (r *Restraints) Learn(recent []cluster.RecentRun, now time.Time) {
	veto := func(id string, at time.Time) {
		known := slices.ContainsFunc(r.Vetoes, func(old Veto) bool { return old.Run == id && at.Sub(old.At) < time.Hour })
		if known || now.Sub(at) > cluster.Day {
			return
		}
		v := Veto{Run: id, At: at}
		if i := slices.IndexFunc(recent, func(run cluster.RecentRun) bool { return run.ID == id }); i >= 0 {
			v.Remedy = recent[i].Remedy
		}
		r.Vetoes = slices.DeleteFunc(r.Vetoes, func(old Veto) bool { return old.Run == id || now.Sub(old.At) > cluster.Day })
		r.Vetoes = append(r.Vetoes[max(len(r.Vetoes)-keptVetoes, 0):], v)
	}
	for _, run := range recent {
		if !run.Opposed.IsZero() {
			veto(run.ID, run.Opposed)
		}
		if run.Undoes != "" {
			veto(run.Undoes, run.Updated)
		}
	}
}

// RecordVetoes says that a person has cancelled or rolled back those of the observation's runs. The healers would
// learn that from the runs' own records too, but those have no digest, and so could be forged away.
func RecordVetoes(ctx context.Context, l *ledger.Ledger, c *cluster.Cluster, ids ...string) error {
	opposed := lists.Map(ids, func(id string) cluster.RecentRun { return cluster.RecentRun{ID: id, Undoes: id} })
	return ledger.Update(ctx, l, RestraintsNote, func(r *Restraints) error {
		for i := range opposed {
			opposed[i].Updated = l.Time()
		}
		r.Learn(slices.Concat(c.Ledger.Recent, opposed), l.Time())
		return nil
	})
}
