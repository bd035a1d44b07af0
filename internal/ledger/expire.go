package ledger

import (
	"context"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/lists"
)

const (
	// keepFor is how long the records of a run outlive it.
	keepFor    = 90 * cluster.Day
	sweepEvery = 7 * cluster.Day
)

// stored is a key that the log has.
type stored struct {
	key, kind, subject string
	at                 time.Time
	// version is a note's.
	version string
}

// Expire erases, once in a while, the runs that ended long ago and the versions of notes that have been replaced.
// The State's own runs stay, however old.
func (l *Ledger) Expire(ctx context.Context) error {
	if l.State.Now.Sub(l.State.Swept) < sweepEvery {
		return nil
	}
	keys, err := l.keys(ctx)
	if err != nil {
		return err
	}
	last := map[string]time.Time{}
	for _, k := range keys {
		last[k.subject] = k.at
	}
	return l.erase(ctx, lists.Filter(keys, func(k stored) bool {
		if k.kind == kindNote {
			inForce, _ := l.inForce(k.subject)
			isNeeded := k.version == inForce.Version || k.version == l.State.Notes[k.subject].Version
			return l.State.Now.Sub(k.at) > cluster.Day && !isNeeded
		}
		return l.State.Now.Sub(last[k.subject]) > keepFor && l.State.Find(k.subject) == nil
	}), record{kind: kindSwept})
}

// Erase takes a run that has ended out of the log.
func (l *Ledger) Erase(ctx context.Context, id string) error {
	keys, err := l.keys(ctx)
	if err != nil {
		return err
	}
	return l.erase(ctx, lists.Filter(keys, func(k stored) bool { return k.subject == id }))
}

// keys returns those that have a subject and are not erased, in the order of their last records.
func (l *Ledger) keys(ctx context.Context) ([]stored, error) {
	var all []stored
	latest := map[string]int{}
	_, err := l.Log.Read(ctx, 0, func(raw owntopic.Record) {
		k := stored{key: raw.Key, at: raw.Time}
		k.kind, k.subject = splitKey(raw.Key)
		if k.kind == kindNote {
			k.version = Decode[struct{ Note Note }](raw.Value).Note.Version
		}
		if i, seen := latest[raw.Key]; seen {
			all[i].subject = ""
		}
		if raw.Value != nil && k.subject != "" {
			latest[raw.Key], all = len(all), append(all, k)
		}
	})
	return slices.DeleteFunc(all, func(k stored) bool { return k.subject == "" }), err
}

// erase takes the openings out first, so that an erasure which is cut short leaves no half of a run.
func (l *Ledger) erase(ctx context.Context, keys []stored, then ...record) error {
	const keysAtOnce = 2000
	openings := lists.Filter(keys, func(k stored) bool { return k.kind == kindOpen })
	rest := lists.Filter(keys, func(k stored) bool { return k.kind != kindOpen })
	erasures := lists.Map(slices.Concat(openings, rest), func(k stored) owntopic.Record {
		return owntopic.Record{Key: k.key}
	})
	for batch := range slices.Chunk(erasures, keysAtOnce) {
		if _, err := l.Log.Append(ctx, batch...); err != nil {
			return err
		}
	}
	if err := l.Refresh(ctx); err != nil {
		return err
	}
	return l.put(ctx, then...)
}
