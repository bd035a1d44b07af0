package ledger

import (
	"cmp"
	"context"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/lists"
)

const (
	// keepFor is how long the records of a run outlive it, and how long a Timeline reaches back.
	keepFor    = 90 * cluster.Day
	sweepEvery = 7 * cluster.Day
	// Each note keeps so many bytes of replaced versions, and more of those with a notice. So do the other notices.
	keptVersionBytes = 1 << 20
	keptNoticeBytes  = 16 << 20
)

// stored is a key that the log has.
type stored struct {
	key, kind, subject string
	at                 time.Time
	bytes              int
	// version is a note's. It is "" for one that lost to another.
	version   string
	hasNotice bool
}

// Expire erases, once in a while, the runs that ended long ago, and the notices and replaced versions of notes that are
// too old or too many. The State's own runs stay, however old.
func (l *Ledger) Expire(ctx context.Context) error {
	if l.State.Now.Sub(l.State.Swept) < sweepEvery {
		return nil
	}
	keys, err := l.keys(ctx)
	if err != nil {
		return err
	}
	return l.erase(ctx, l.expired(keys), record{kind: kindSwept})
}

// expired returns the latest first. So a version of a note that lost goes before the one that beat it.
func (l *Ledger) expired(keys []stored) (gone []stored) {
	type shelf struct {
		subject   string
		hasNotice bool
	}
	// later has the time of a run's last record, and that of the version of a note that follows the one in hand.
	later, bytes := map[string]time.Time{}, map[shelf]int{}
	age := func(t time.Time) time.Duration { return l.State.Now.Sub(t) }
	for _, k := range slices.Backward(keys) {
		var isGone bool
		switch on := (shelf{k.subject, k.hasNotice}); {
		case k.kind == kindNote && k.version == "":
			isGone = true
		case k.hasNotice:
			bytes[on] += k.bytes
			isGone = age(k.at) > keepFor || bytes[on] > keptNoticeBytes
		case k.kind == kindNote:
			bytes[on] += k.bytes
			isGone = age(cmp.Or(later[k.subject], k.at)) > keepFor || bytes[on] > keptVersionBytes
			later[k.subject] = k.at
		default:
			later[k.subject] = cmp.Or(later[k.subject], k.at)
			isGone = age(later[k.subject]) > keepFor && l.State.Find(k.subject) == nil
		}
		if isGone && age(k.at) > cluster.Day && (k.version == "" || !l.isNeeded(k.subject, k.version)) {
			gone = append(gone, k)
		}
	}
	return gone
}

// isNeeded reports whether a version of a note is its latest, or the one in force.
func (l *Ledger) isNeeded(name, version string) bool {
	inForce, _ := l.inForce(name)
	return version != "" && (version == inForce.Version || version == l.State.Notes[name].Version)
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
	latest, notes := map[string]int{}, map[string]*versions{}
	_, err := l.Log.Read(ctx, 0, func(raw owntopic.Record) {
		k := stored{key: raw.Key, at: raw.Time, bytes: len(raw.Value)}
		k.kind, k.subject = splitKey(raw.Key)
		k.hasNotice = k.kind == kindNotice
		if k.kind == kindNote && raw.Value != nil {
			r := Decode[record](raw.Value)
			notes[k.subject] = cmp.Or(notes[k.subject], &versions{})
			if r.Note != nil && (notes[k.subject].wins(r.Replaces) || l.isNeeded(k.subject, r.Note.Version)) {
				k.version, k.hasNotice = r.Note.Version, r.Detail != nil
			}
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
