package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster/owntopic"
	"kafka/internal/testkit/cases"
)

// TestCases folds records, one to a line, and tells the state that every host would read.
//
//	open r1 claim=a [detached] [shared] [turn-of=h1]     shared does not hold the cluster; turn-of is when h1 last read
//	claim r1 b replaces=a [shared]
//	renew r1 a done=1 [write=2]         write numbers the claim's writes, where they arrive out of order
//	release r1 a [done=1] [finished] [queued]
//	pause r1, resume r1 [as-of=h1], cancel r1
//	note marks to=x [as-of=h1]          as-of replaces the version that h1 last read, and not the latest
//	read h1
//	again 2                             the second record is written once more
//	wait for=10m, new-leader clock=5m   time passes; another broker leads the topic, with a clock that far ahead
//	raw KEY VALUE
func TestCases(t *testing.T) {
	cases.Run(t, func(c *cases.Case) {
		s := &story{now: cases.Now, read: map[string]*State{}}
		for _, l := range c.Lines {
			s.play(l)
		}
		if c.Question.Has("fold") {
			s.tell(c)
		}
	})
}

const movesOfARun = 3

type story struct {
	State
	now   time.Time
	epoch int32
	log   []owntopic.Record
	// read has the state that each process last read.
	read map[string]*State
	err  error
}

func (s *story) play(l *cases.Line) {
	switch verb := l.Word(0); verb {
	case "open":
		s.add(s.opening(l).about(kindOpen, l.Word(1)))
	case "claim":
		s.add(record{Claim: l.Word(2), Replaces: l.Text("replaces"), Exclusive: !l.Has("shared")}.about(kindClaim, l.Word(1)))
	case "renew":
		s.add(s.wordOf(l).about(kindAlive, l.Word(1)))
	case "release":
		s.add(s.wordOf(l).about(kindLeave, l.Word(1)))
	case "pause", "resume":
		s.replace(l, Terms{Paused: verb == "pause"})
	case "note":
		s.replace(l, l.Text("to"))
	case "cancel":
		s.add(record{Cancel: &Cancel{}}.about(kindCancel, l.Word(1)))
	case "read":
		s.read[l.Word(1)] = Decode[*State](JSON(s.State))
	case "again":
		s.put(s.log[cases.IDs(l.Word(1))[0]-1])
	case "wait":
		s.now = s.now.Add(l.Span("for"))
	case "new-leader":
		s.now, s.epoch = s.now.Add(l.Span("clock")), s.epoch+1
	case "raw":
		s.put(owntopic.Record{Key: l.Word(1), Value: []byte(l.From(2))})
	default:
		panic("there is no record " + verb)
	}
}

func (s *story) replace(l *cases.Line, value any) {
	old, kind := cmp.Or(s.read[l.Text("as-of")], &s.State).note(l.Word(1))
	s.add(record{Replaces: old.Version, Note: &Note{Version: NewName(), Value: JSON(value)}}.about(kind, l.Word(1)))
}

func (s *story) opening(l *cases.Line) record {
	r := record{Claim: l.Text("claim"), Run: &Entry{ID: l.Word(1), Exclusive: !l.Has("shared")}}
	if l.Has("detached") {
		r.Run.Outcome = Detached
	}
	if reader := l.Text("turn-of"); reader != "" {
		r.Turn = &s.read[reader].Turn
	}
	return r
}

func (s *story) wordOf(l *cases.Line) record {
	r := record{Claim: l.Word(2), Seq: cmp.Or(l.Int("write"), len(s.log)), Queued: l.Has("queued")}
	done := l.Int("done")
	if l.Has("finished") {
		r.Outcome, done = Done, movesOfARun
	}
	r.Progress = &Progress{Detail: JSON(done)}
	if done == movesOfARun {
		r.Progress.Outcome = Done
	}
	return r
}

func (s *story) add(r record) {
	r.After = s.Through
	s.put(r.encode())
}

func (s *story) put(raw owntopic.Record) {
	raw.Offset, raw.Time, raw.Epoch = s.Through, s.now, s.epoch
	s.log = append(s.log, raw)
	s.fold([]owntopic.Record{raw})
	if s.newest > 0 {
		s.err = ErrNewer
	}
}

func (s *story) tell(c *cases.Case) {
	if s.err != nil {
		c.Say("refused: %v", s.err)
		return
	}
	for _, e := range s.Runs {
		c.Say("%s: %s", e.ID, strings.Join(s.describe(e), ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Notes)) {
		c.Say("the note %s is %s", name, s.Notes[name].Value)
	}
}

func (s *story) describe(e *Entry) []string {
	words := []string{cmp.Or(string(e.Outcome), "unfinished")}
	add := func(holds bool, format string, args ...any) {
		if holds {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	held, done := e.IsUnfinished() && !e.Claim.Left, Decode[int](e.Progress.Detail)
	add(done > 0, "%d of %d moves done", done, movesOfARun)
	add(held, "held by %s", e.Claim.Name)
	add(held && s.Silence(e) > 0, "silent for %s", s.Silence(e))
	add(e.Claim.Queued, "queued")
	add(Decode[Terms](e.Terms.Value).Paused, "paused")
	add(slices.Index(s.Holding(), e) > 0, "waits for a later run")
	return words
}
