package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/formats/units"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/cases"
)

// TestCases folds records, one to a line, and tells the state that every host would read.
//
//	open r1 claim=a [detached] [restart=1,2] [undoes=r0]     a run of three moves
//	open r2 claim=b healer=h1 remedy=REMEDY [replaces=r1]    as of when that healer last read, or won a try
//	claim r1 b replaces=a [resume]
//	renew r1 a done=1 [write=2]         write numbers the claim's writes, where they arrive out of order
//	release r1 a [done=1] [finished] [queued]
//	pause r1, resume r1, cancel r1 [by-healer], rate r1 to=5MB [broker=2]
//	read h1, try h1                     a healer reads the log; it bids to plan a remedy
//	see [dead=4], snooze for=1h
//	wait for=10m, new-leader clock=5m   time passes; another broker leads the topic, with a clock that far ahead
//	raw KEY VALUE
func TestCases(t *testing.T) {
	cases.Run(t, func(c *cases.Case) {
		s := &story{now: cases.Now, turns: map[string]int64{}}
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
	// turns has the turn that each healer last read.
	turns map[string]int64
	err   error
}

func (s *story) play(l *cases.Line) {
	by := Person{"broker-1", "ops"}
	switch verb := l.Word(0); verb {
	case "open":
		s.add(key(kindOpen, l.Word(1)), s.opening(l))
	case "claim":
		s.add(key(kindClaim, l.Word(1)), record{
			Claim: l.Word(2), Replaces: l.Text("replaces"), Settings: &settings, Wish: Wish{Resume: l.Has("resume")},
		})
	case "renew":
		s.add(key(kindAlive, l.Word(1)), wordOf(l))
	case "release":
		s.add(key(kindLeave, l.Word(1)), wordOf(l))
	case "pause", "resume", "cancel":
		wish := Wish{Pause: verb == "pause", Resume: verb == "resume", Cancel: verb == "cancel", Unasked: l.Has("by-healer")}
		s.add(key(kindWish, l.Word(1)), record{Wish: wish})
	case "rate":
		rate := journal.Rate{Broker: cmp.Or(int32(l.Int("broker")), -1), BytesPerSec: l.Bytes("to")}
		s.add(key(kindWish, l.Word(1)), record{Wish: Wish{Rates: []journal.Rate{rate}}})
	case "read":
		s.turns[l.Word(1)] = s.Healing.Turn
	case "try":
		s.add(kindTry, record{Attempt: &Attempt{Name: l.Word(1), Turn: s.turns[l.Word(1)]}})
		if s.Healing.Trier == l.Word(1) {
			s.turns[l.Word(1)] = s.Healing.Turn
		}
	case "see":
		look := Look{Circumstances: l.Text("dead")}
		for _, id := range l.IDs("dead") {
			look.Faults = append(look.Faults, fmt.Sprint(cluster.HealDeadBrokers, "/", id))
		}
		s.add(kindLook, record{Look: &look})
	case "snooze":
		s.add(kindSnooze, record{By: by, Snooze: l.Span("for")})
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

func (s *story) opening(l *cases.Line) record {
	e := &Entry{
		Head:  journal.Run{Version: journal.Version, ID: l.Word(1), Settings: settings, Undoes: l.Text("undoes")},
		State: journal.Unfinished, Progress: Progress{Moves: movesOfARun, Left: movesOfARun},
	}
	r := record{Claim: l.Text("claim"), Run: e}
	if l.Has("detached") {
		e.State = journal.Detached
	}
	if nodes := l.IDs("restart"); nodes != nil {
		e.Job, e.Progress = RestartJob, Progress{Roll: &cluster.Roll{Nodes: nodes}}
	}
	if healer := l.Text("healer"); healer != "" {
		r.Turn, e.Head.Remedy = new(s.turns[healer]), &cluster.Remedy{Kind: l.Text("remedy"), Replaces: l.Text("replaces")}
	}
	return r
}

func wordOf(l *cases.Line) record {
	r := record{Claim: l.Word(2), Seq: l.Int("write"), State: journal.Unfinished, Queued: l.Has("queued")}
	done := l.Int("done")
	if l.Has("finished") {
		r.State, done = journal.Finished, movesOfARun
	}
	r.Progress = &Progress{Moves: movesOfARun, Done: done, Left: movesOfARun - done}
	return r
}

func (s *story) add(key string, r record) { s.put(encode(key, r)) }

func (s *story) put(raw owntopic.Record) {
	raw.Offset, raw.Time, raw.Epoch = s.Through, s.now, s.epoch
	s.err = cmp.Or(s.err, s.fold([]owntopic.Record{raw}))
}

func (s *story) tell(c *cases.Case) {
	if s.err != nil {
		c.Say("refused: %v", s.err)
		return
	}
	for _, e := range s.Runs {
		c.Say("%s: %s", e.Head.ID, strings.Join(s.describe(e), ", "))
	}
	h := s.Healing
	for _, seen := range h.Sightings {
		c.Say("%s has surely lasted %s", seen.Cause, seen.Watched)
	}
	for _, veto := range h.Vetoes {
		c.Say("a person undid %s", veto.Run)
	}
	if s.now.Before(h.Trying) {
		c.Say("healer %s may plan", h.Trier)
	}
	if s.now.Before(h.SnoozedUntil) {
		c.Say("snoozed for %s more", h.SnoozedUntil.Sub(s.now))
	}
}

func (s *story) describe(e *Entry) []string {
	words := []string{string(e.State)}
	add := func(holds bool, format string, args ...any) {
		if holds {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	held := e.IsUnfinished() && !e.Hold.Left
	add(e.Progress.Done > 0, "%d of %d moves done", e.Progress.Done, e.Progress.Moves)
	add(held, "held by %s", e.Hold.Claim)
	add(held && s.Silence(e) > 0, "silent for %s", s.Silence(e))
	add(e.Hold.Queued, "queued")
	add(e.Wishes.Paused, "paused")
	add(slices.Index(s.AllUnfinished(), e) > 0, "waits for a later run")
	for _, rate := range e.Wishes.Rates {
		add(rate.Broker < 0, "%s/s", units.Size(rate.BytesPerSec))
		add(rate.Broker >= 0, "%s/s on broker %d", units.Size(rate.BytesPerSec), rate.Broker)
	}
	return words
}
