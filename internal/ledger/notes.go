package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"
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

// note returns the latest version of a note, and the kind of the records that replace it.
func (s *State) note(name string) (Note, string) {
	if e := s.Find(name); e != nil {
		return e.Terms, kindTerms
	}
	return s.Notes[name], kindNote
}

// Read returns a note's value as of the last reading of the log. One that is absent, or is no T, is the zero value.
func Read[T any](l *Ledger, name string) T {
	note, _ := l.State.note(name)
	return Decode[T](note.Value)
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
		if won, err := l.replace(ctx, name, note); won || err != nil {
			return err
		}
	}
	return fmt.Errorf("other processes keep changing the note %s; run the command again", name)
}

func (l *Ledger) replace(ctx context.Context, name string, note Note) (won bool, err error) {
	old, kind := l.State.note(name)
	err = l.put(ctx, record{By: l.By, Replaces: old.Version, Note: &note}.about(kind, name))
	latest, _ := l.State.note(name)
	return latest.Version == note.Version, err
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

// Notes returns the value of each note.
func (l *Ledger) Notes() map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for name, note := range l.State.Notes {
		values[name] = note.Value
	}
	return values
}

// WouldChange reports whether Update would write anything, as of the last reading of the log.
func WouldChange[T any](l *Ledger, name string, change func(*T) error) bool {
	value := Read[T](l, name)
	before := JSON(value)
	return change(&value) != nil || !bytes.Equal(JSON(value), before)
}
