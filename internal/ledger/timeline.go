package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"kafka/internal/cluster/owntopic"
)

// kindNotice is a record that changes no State, and is there for the Timeline alone. Its subject is its kind.
const kindNotice = "notice"

// Aside begins the name of a note on which no decision rests, so that writing it outdates none.
const Aside = "aside-"

// Notice records a value for the Timeline.
func (l *Ledger) Notice(ctx context.Context, notice any) error {
	return l.put(ctx, record{By: l.By, Detail: JSON(notice)}.about(kindNotice, kindNotice))
}

// ReplaceAside replaces the version of such a note that was last read, unless another writer has. A notice that is not
// nil counts only along with it.
func (l *Ledger) ReplaceAside(ctx context.Context, name string, value, notice any) (won bool, err error) {
	r := record{By: l.By, Replaces: l.State.Notes[name].Version, Note: &Note{Version: NewName(), Value: JSON(value)}}
	if !r.Note.isWhole() {
		return false, fmt.Errorf("the note %s would be over %d bytes", name, MostNoteBytes)
	}
	if notice != nil {
		r.Detail = JSON(notice)
	}
	err = l.put(ctx, r.about(kindNote, name))
	return l.State.Notes[name].Version == r.Note.Version, err
}

// ChangeKind says what a record did.
type ChangeKind int

// The kinds of change. The first six are about a run.
const (
	Opened ChangeKind = iota
	Claimed
	Updated
	NewTerms
	Stopped
	Left
	Noted
	Noticed
)

// Change is a record that counted.
type Change struct {
	Kind   ChangeKind
	Offset int64
	At     time.Time
	By     Person
	// Run is as the record left it, and is valid only during the call. Before is as the record found it.
	Run    *Entry
	Before Entry
	// Parts are those of an opening that the Timeline asks for.
	Parts []json.RawMessage
	// Note names the note whose value went from Old to New.
	Note     string
	Old, New json.RawMessage
	// Detail is an update, or a notice.
	Detail json.RawMessage
}

// Timeline reads a log from its beginning, and then what is added to it.
type Timeline struct {
	Ledger *Ledger
	// Notes names the notes to report, UpdatesOf the job whose updates are, and PartsWith is a text in the parts that are.
	Notes     []string
	UpdatesOf string
	PartsWith string

	next  int64
	runs  map[string]*replay
	notes map[string]*versions
	// opened has the openings that may have lost to another run's, by the run's id, and lost those that have.
	opened map[string]int64
	lost   []int64
}

// versions follows one note. Of the records that replace one version, the first wins.
type versions struct {
	replaced map[string]bool
	value    json.RawMessage
}

// wins reports whether a record that replaces that version is the first to.
func (v *versions) wins(replaces string) bool {
	if v.replaced == nil {
		v.replaced = map[string]bool{}
	}
	if v.replaced[replaces] {
		return false
	}
	v.replaced[replaces] = true
	return true
}

// Read gives each the changes that are new, and leaves the ledger's State just past them. It returns the offsets of the
// openings that turn out not to have counted, among all since the last call that did not fail.
func (t *Timeline) Read(ctx context.Context, each func(*Change)) (lost []int64, err error) {
	l := t.Ledger
	if err := l.Refresh(ctx); err != nil {
		return nil, err
	}
	if t.runs == nil || l.State.Through < t.next { // the topic has been made anew
		t.next, t.runs, t.notes, t.opened = 0, map[string]*replay{}, map[string]*versions{}, map[string]int64{}
	}
	if t.next < l.State.Through {
		const batchBytes = 1 << 20
		var batch []owntopic.Record
		size := 0
		_, err = l.Log.Read(ctx, t.next, func(raw owntopic.Record) {
			if raw.Offset >= t.next && raw.Offset < l.State.Through {
				t.next, batch, size = raw.Offset+1, append(batch, raw), size+len(raw.Value)
			}
			if size > batchBytes {
				t.add(batch, each)
				batch, size = batch[:0], 0
			}
		})
		t.add(batch, each)
	}
	if err != nil {
		return nil, err
	}
	for id, offset := range t.opened {
		if t.runs[id].run.HoldsCluster() && l.State.Find(id) == nil {
			t.lost = append(t.lost, offset)
			delete(t.runs, id)
		}
	}
	clear(t.opened)
	lost, t.lost, t.next = t.lost, nil, l.State.Through
	return lost, nil
}

func (t *Timeline) add(batch []owntopic.Record, each func(*Change)) {
	notes := t.decodeNotes(batch)
	for i, raw := range batch {
		switch kind, subject := splitKey(raw.Key); {
		case notes[i] != nil:
			t.addNote(raw, notes[i], each)
		case raw.Value != nil && subject != "" && kind != kindNotice && kind != kindNote:
			t.addToRun(kind, subject, raw, each)
		}
	}
}

// decodeNotes returns the notices and the wanted notes, each in its place. They are most of a long timeline, and need
// no State to be read, so all cores share them.
func (t *Timeline) decodeNotes(batch []owntopic.Record) []*record {
	notes, workers := make([]*record, len(batch)), min(runtime.GOMAXPROCS(0), len(batch))
	var all sync.WaitGroup
	for first := range workers {
		all.Go(func() {
			for i := first; i < len(batch); i += workers {
				kind, subject := splitKey(batch[i].Key)
				if kind != kindNotice && (kind != kindNote || !slices.Contains(t.Notes, subject)) {
					continue
				}
				if r, err := t.Ledger.newState().decode(batch[i]); err == nil {
					notes[i] = &r
				}
			}
		})
	}
	all.Wait()
	return notes
}

func (t *Timeline) addNote(raw owntopic.Record, r *record, each func(*Change)) {
	c := Change{Kind: Noticed, Offset: raw.Offset, At: raw.Time.UTC(), By: r.By, Detail: r.Detail}
	if r.kind == kindNote {
		v := t.notes[r.subject]
		// Where the earlier versions have expired, the first that is left is what the next is held against.
		isBaseline := v == nil && r.Replaces != "" && t.Ledger.State.Now.Sub(raw.Time) > keepFor
		if v == nil {
			v = &versions{}
			t.notes[r.subject] = v
		}
		if !v.wins(r.Replaces) {
			return
		}
		c.Kind, c.Note, c.Old, c.New = Noted, r.subject, v.value, r.Note.Value
		v.value = c.New
		if isBaseline {
			return
		}
	}
	each(&c)
}

var changeKinds = map[string]ChangeKind{
	kindClaim: Claimed, kindUpdate: Updated, kindTerms: NewTerms, kindCancel: Stopped, kindLeave: Left,
}

func (t *Timeline) addToRun(kind, id string, raw owntopic.Record, each func(*Change)) {
	r := t.runs[id]
	isPart := kind == kindPart || kind == kindMovesV1
	switch {
	case isPart && !bytes.Contains(raw.Value, []byte(t.PartsWith)):
		return
	case r == nil && (isPart || kind == kindOpen):
		r = &replay{state: *t.Ledger.newState()}
		t.runs[id] = r
	case r == nil || (isBulk(kind) && !isPart && (r.run.Entry == nil || r.run.Job != t.UpdatesOf)):
		return
	}
	r.state.pass(raw)
	rec, err := r.state.decode(raw)
	c := Change{Offset: raw.Offset, At: raw.Time.UTC(), By: rec.By, Run: r.run.Entry, Detail: rec.Detail}
	switch {
	case err != nil:
	case rec.kind == kindPart:
		r.addPart(raw.Key, rec)
	case rec.kind == kindOpen:
		r.open(rec)
		if r.run.Entry != rec.Run {
			return
		}
		if earlier, doubted := t.opened[id]; doubted {
			t.lost = append(t.lost, earlier)
		}
		t.opened[id] = raw.Offset
		c.Kind, c.Run, c.Parts, r.run.Parts = Opened, rec.Run, r.run.Parts, nil
		each(&c)
	case c.Run != nil:
		var isTold bool
		c.Before = *c.Run
		c.Kind, isTold = changeKinds[rec.kind]
		if r.state.apply(rec) && isTold {
			each(&c)
		}
	}
}
