package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"kafka/internal/cluster/owntopic"
	"kafka/internal/lists"
)

// Run is an entry with all that its records say.
type Run struct {
	*Entry
	Terms Terms
	// Parts are those of its Opening, and Updates what its holders have recorded since.
	Parts, Updates []json.RawMessage
	// Damage names a record of it that cannot be read, without which we would act on a part of the run.
	Damage error
	// Proof is by its parts too, and Sum is the same for the same run.
	Proof
	Sum string
}

// replay is the fold of one run's records alone, so that a history takes no longer than its log does to read.
type replay struct {
	state State
	run   Run
	// parts holds what each claim has written ahead of an opening, and seen the keys of that.
	parts map[string][]json.RawMessage
	seen  map[string]bool
}

// History returns every run that the log has, oldest first. The State must be fresh.
func (l *Ledger) History(ctx context.Context) ([]*Entry, error) {
	runs, err := l.replay(ctx, 0, func(kind, _ string) bool { return !isBulk(kind) })
	return lists.Map(runs, func(run Run) *Entry { return run.Entry }), err
}

// Load returns those of the runs that the log has, oldest first. The State must be fresh.
func (l *Ledger) Load(ctx context.Context, ids ...string) ([]Run, error) {
	from := l.State.Through
	for _, id := range ids {
		from = min(from, cmp.Or(l.State.Find(id), &Entry{}).From)
	}
	if len(ids) == 0 {
		return nil, nil
	}
	runs, err := l.replay(ctx, from, func(_, id string) bool { return slices.Contains(ids, id) })
	for _, id := range ids {
		found := slices.ContainsFunc(runs, func(run Run) bool { return run.ID == id })
		if e := l.State.Find(id); e != nil && !found {
			runs = append(runs, Run{Entry: e, Damage: errors.New("its records are gone")})
		}
	}
	for i := range runs {
		run := &runs[i]
		run.Sum = l.runSum(*run)
		run.Proof = l.proof(run.Entry, run.Sum)
		if run.Entry == l.State.Find(run.ID) {
			run.Terms = l.Terms(run.ID)
		}
	}
	return runs, err
}

func (l *Ledger) replay(ctx context.Context, from int64, wanted func(kind, id string) bool) ([]Run, error) {
	replays := map[string]*replay{}
	_, err := l.Log.Read(ctx, from, func(raw owntopic.Record) {
		kind, id := splitKey(raw.Key)
		if raw.Offset >= l.State.Through || id == "" || kind == kindNote || !wanted(kind, id) {
			return
		}
		if replays[id] == nil {
			replays[id] = &replay{state: *l.newState()}
		}
		replays[id].add(kind, raw)
	})
	var runs []Run
	for id, r := range replays {
		// An unfinished run that the State lacks has lost the cluster to another as it opened.
		current := l.State.Find(id)
		if r.run.Entry != nil && (current != nil || !r.run.HoldsCluster()) {
			r.run.Entry = cmp.Or(current, r.run.Entry)
			r.run.Terms = Decode[Terms](r.run.Entry.Terms.Value)
			runs = append(runs, r.run)
		}
	}
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.Opened, b.Opened) })
	return runs, err
}

func (r *replay) add(kind string, raw owntopic.Record) {
	if !r.state.pass(raw) {
		*r = replay{state: State{clusterID: r.state.clusterID}} // it has expired
		return
	}
	rec, err := r.state.decode(raw)
	switch {
	case err != nil && isBulk(kind) && !errors.Is(err, errMisplaced) && !errors.Is(err, errForeign):
		r.run.Damage = cmp.Or(r.run.Damage, fmt.Errorf("record %d: %w", raw.Offset, err))
	case err != nil:
	case rec.kind == kindPart:
		r.addPart(raw.Key, rec)
	case rec.kind == kindOpen:
		r.open(rec)
	case r.state.apply(rec) && rec.kind == kindUpdate:
		r.run.Updates = append(r.run.Updates, rec.Detail)
	}
}

func (r *replay) addPart(key string, part record) {
	if r.parts == nil {
		r.parts, r.seen = map[string][]json.RawMessage{}, map[string]bool{}
	}
	if !r.seen[key] {
		r.seen[key] = true
		r.parts[part.Claim] = append(r.parts[part.Claim], part.Detail)
	}
}

// open begins the run, or begins it anew if nothing came of an earlier opening, which may have lost.
func (r *replay) open(opening record) {
	if earlier := r.run.Entry; earlier != nil && (earlier.Claim.Seq > 0 || earlier.Claim.Name == opening.Claim) {
		return
	}
	r.state.Runs, opening.Turn = nil, nil
	r.state.open(opening)
	r.run.Entry, r.run.Parts, r.run.Updates = opening.Run, r.parts[opening.Claim], nil
	if opening.Detail != nil {
		r.run.Parts = append(r.run.Parts, opening.Detail)
	}
	r.parts = nil
}
