package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/trust"
)

// mostContention is how often a writer may lose to another before it gives up.
const mostContention = 20

// Note is a small value that every summary carries along. It is replaced whole, and of two versions that replace the
// same one, the first in the log wins. The terms of a run are a note too, under the run's id.
type Note struct {
	Version string          `json:"version"`
	Value   json.RawMessage `json:"value,omitempty"`
	At      time.Time       `json:"at,omitzero"`
}

// Restrainable is the value of a note, some of which only restrains, and so needs no proof.
type Restrainable[T any] interface {
	// RestrainedBy returns the value with the restraints of a later version that has no digest.
	RestrainedBy(unproven T) T
}

// RestrainedBy lets anyone pause a run.
func (t Terms) RestrainedBy(unproven Terms) Terms {
	t.Paused = t.Paused || unproven.Paused
	return t
}

// note returns the latest version of a note, and the kind of the records that replace it.
func (s *State) note(name string) (Note, string) {
	if e := s.Find(name); e != nil {
		return e.Terms, kindTerms
	}
	return s.Notes[name], kindNote
}

// versions returns a note's value in force, and its latest if that is another. A run that has no terms in force is
// obeyed by nobody, so its latest serve.
func (l *Ledger) versions(name string) (inForce, unproven json.RawMessage) {
	latest, kind := l.State.note(name)
	if l.counts(name, latest) {
		return latest.Value, nil
	}
	if note, found := l.inForce(name); found || kind == kindNote {
		return note.Value, latest.Value
	}
	return latest.Value, nil
}

func valueOf[T any](inForce, unproven json.RawMessage) T {
	value := Decode[T](inForce)
	if r, ok := any(value).(Restrainable[T]); ok && unproven != nil {
		return r.RestrainedBy(Decode[T](unproven))
	}
	return value
}

// Read returns a note's value as of the last reading of the log. One that is absent, or is no T, is the zero value.
func Read[T any](l *Ledger, name string) T { return valueOf[T](l.versions(name)) }

// Observed is Read for the notes that an observation has.
func Observed[T any](c *cluster.Cluster, name string) T {
	return valueOf[T](c.Ledger.Notes[name], c.Ledger.Unproven[name])
}

// Decode reads JSON that anyone may have written. What is no T is the zero value.
func Decode[T any](text json.RawMessage) (value T) {
	if json.Unmarshal(text, &value) != nil {
		return *new(T)
	}
	return value
}

// Update changes a note, so that no other writer's change is lost: where another comes first, change is called again
// on that one's value. It may also be called again on its own result. Where it changes nothing, nothing is written.
func Update[T any](ctx context.Context, l *Ledger, name string, change func(*T) error) error {
	if err := l.Refresh(ctx); err != nil {
		return err
	}
	isRead := false
	for range mostContention {
		value := Read[T](l, name)
		before := JSON(value)
		if err := change(&value); err != nil {
			return err
		}
		note := Note{Version: NewName(), Value: JSON(value)}
		if bytes.Equal(note.Value, before) {
			return nil
		}
		if !note.isWhole() {
			return fmt.Errorf("the note %s would be over %d bytes", name, MostNoteBytes)
		}
		// An old book could take a version that was replayed for the one in force.
		if subject, _ := l.digestOf(name, note); subject != "" && l.Book != nil && !isRead {
			isRead = true
			if err := l.reverify(ctx); err != nil {
				return err
			}
			continue
		}
		onlyRestrains := func() bool {
			inForce, _ := l.versions(name)
			return !changes(valueOf[T](inForce, note.Value), change)
		}
		if won, err := l.replace(ctx, name, note, onlyRestrains); won || err != nil {
			return err
		}
	}
	return fmt.Errorf("other processes keep changing the note %s; run the command again", name)
}

// replace writes a version between the announcement of its digest and the commit.
func (l *Ledger) replace(
	ctx context.Context, name string, note Note, onlyRestrains func() bool,
) (won bool, err error) {
	old, kind := l.State.note(name)
	digest, err := l.vouch(ctx, name, note)
	if err != nil && (ctx.Err() != nil || (l.Book.Enforced() && !onlyRestrains())) {
		return false, err
	}
	// After an error the record may still arrive, so its digest stays.
	if err = l.put(ctx, record{By: l.By, Replaces: old.Version, Note: &note}.about(kind, name)); err != nil {
		return false, err
	}
	latest, _ := l.State.note(name)
	won = latest.Version == note.Version
	if digest != nil && won {
		l.Book.Commit(ctx, *digest)
	} else if digest != nil {
		_ = l.Book.Change(ctx, nil, []trust.Digest{*digest}) // else the next version drops it
	}
	return won, nil
}

// vouch announces a note's next version, if that needs proof. To pause a run is not to vouch for it, and a change of
// what was inherited or erased still awaits a person.
func (l *Ledger) vouch(ctx context.Context, name string, note Note) (*trust.Digest, error) {
	subject, sum := l.digestOf(name, note)
	base, found := l.inForce(name)
	e := l.State.Find(name)
	if subject == "" || l.Book == nil || (e != nil && !found) {
		return nil, nil
	}
	_, baseSum := l.digestOf(name, base)
	was, _ := l.Book.Find(subject, baseSum)
	digest := l.Book.Next(subject, sum)
	_, committed := l.Book.Committed(subject)
	predates := !l.Book.Enforced() && base.Version != "" && (e != nil || name == "marks")
	digest.Inherited = was.Inherited || predates || (committed && !found)
	if err := l.Book.Announce(ctx, baseSum, digest); err != nil {
		return nil, err
	}
	return &digest, nil
}

// Terms returns those of a run.
func (l *Ledger) Terms(id string) Terms { return Read[Terms](l, id) }

// SetTerms changes those of a run that is open.
func (l *Ledger) SetTerms(ctx context.Context, id string, change func(*Terms)) error {
	return Update(ctx, l, id, func(t *Terms) error {
		if !l.State.Find(id).IsOpen() {
			return Ended(id)
		}
		change(t)
		return nil
	})
}

// Notes returns each note's value in force, and the later values that have no digest.
func (l *Ledger) Notes() (inForce, unproven map[string]json.RawMessage) {
	inForce, unproven = map[string]json.RawMessage{}, map[string]json.RawMessage{}
	for name := range l.State.Notes {
		inForce[name], unproven[name] = l.versions(name)
	}
	for name := range provenNotes {
		inForce[name], unproven[name] = l.versions(name)
	}
	return inForce, unproven
}

// WouldChange reports whether Update would write anything, as of the last reading of the log.
func WouldChange[T any](l *Ledger, name string, change func(*T) error) bool {
	return changes(Read[T](l, name), change)
}

func changes[T any](value T, change func(*T) error) bool {
	before := JSON(value)
	return change(&value) != nil || !bytes.Equal(JSON(value), before)
}
