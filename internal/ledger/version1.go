package ledger

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
)

// This file is the one place that reads version 1, and so the one that knows the jobs and the notes of that time.
// It turns each record into the one of today that has its effect. What a healer had just seen or tried is left out,
// since the next one sees it again.

const (
	kindMovesV1 = "moves"
	kindEventV1 = "event"
	// versionOfSummaryV1 is that of the notes in a summary, which had none.
	versionOfSummaryV1 = "v1"
)

var errNoEffect = errors.New("it has no effect today")

type recordV1 struct {
	After    int64
	Claim    string
	Seq      int
	Replaces string
	By       Person
	Run      *entryV1
	Goal     json.RawMessage
	Unmet    []string
	Settings json.RawMessage
	Progress json.RawMessage
	State    Outcome
	Queued   bool
	Wish     wishV1
	Updates  json.RawMessage
	Turn     *int64
	Snooze   time.Duration
	Note     json.RawMessage
	Summary  *struct {
		State
		Runs    []*entryV1 `json:"runs"`
		Notes   object     `json:"notes"`
		Healing object
	}
}

type entryV1 struct {
	Head     json.RawMessage
	Job      string
	From     int64
	State    Outcome
	Wishes   wishV1
	Progress json.RawMessage
	Hold     struct {
		Claim
		Name string `json:"claim"`
	}
	Wished  int64
	Updated time.Time
}

type wishV1 struct {
	Cancel, Pause, Paused, Resume, Unasked bool
	ForgetRates                            bool `json:"forget_rates"`
	Rates                                  []rateV1
}

type rateV1 struct {
	Disk        bool  `json:"disk,omitempty"`
	Broker      int32 `json:"broker"`
	BytesPerSec int64 `json:"bytes_per_sec"`
}

type object = map[string]json.RawMessage

// fromVersion1 converts a record that follows the State.
func (s *State) fromVersion1(raw owntopic.Record) (record, error) {
	var old recordV1
	if err := json.Unmarshal(raw.Value, &old); err != nil {
		return record{}, err
	}
	r := record{After: old.After, By: old.By, Claim: old.Claim, Replaces: old.Replaces, Queued: old.Queued}
	r.kind, r.subject = splitKey(raw.Key)
	version := fmt.Sprint("v1-", raw.Offset)
	e := s.Find(r.subject)
	switch {
	case r.kind == kindSummary && old.Summary != nil:
		r.Summary = old.state()
	case r.kind == kindMovesV1:
		r.kind, r.Detail = kindPart, raw.Value
	case r.kind == kindOpen && old.Run != nil:
		r.Run, r.Detail = old.Run.entry(), JSON(object{"goal": old.Goal})
		r.Turn = old.Turn
	case r.kind == kindEventV1:
		r.kind, r.Seq, r.Detail = kindUpdate, 2*old.Seq, old.Updates
	case (r.kind == kindAlive || r.kind == kindLeave) && old.Progress != nil:
		r.Seq, r.Outcome, r.Progress = 2*old.Seq+1, outcomeV1(old.State), new(progressV1(old.Progress, old.Unmet))
	case r.kind == kindClaim && e != nil:
		r.Note = &Note{Version: version, Value: old.Wish.over(e.Terms.Value, old.Settings)}
	case r.kind == "wish" && old.Wish.Cancel:
		r.kind, r.Cancel = kindCancel, &Cancel{Withdrawn: old.Wish.Unasked}
	case r.kind == "wish" && e != nil:
		r.kind, r.Replaces = kindTerms, e.Terms.Version
		r.Note = &Note{Version: version, Value: old.Wish.over(e.Terms.Value, nil)}
	case r.kind == "snooze":
		snooze := object{"snoozed_until": JSON(s.Now.Add(old.Snooze)), "snoozed_by": JSON(old.By.String())}
		r = s.changeV1(r, version, "restraints", snooze)
	case r.kind == kindNote:
		name, value := retirementV1(s.Notes["marks"].Value, strings.TrimPrefix(raw.Key, "note/"), old.Note)
		r = s.changeV1(r, version, "marks", object{name: value})
	case r.kind != kindHeeded && r.kind != kindSwept:
		return r, errNoEffect
	}
	return r, s.checkHeadsV1(r)
}

// checkHeadsV1 fails on a record with a run of another cluster. Nothing else in version 1 names its cluster.
func (s *State) checkHeadsV1(r record) error {
	for _, e := range append(slices.Clone(cmp.Or(r.Summary, &State{}).Runs), r.Run) {
		if e == nil {
			continue
		}
		head := Decode[struct {
			ClusterID string `json:"cluster_id"`
		}](e.Head)
		if s.isForeign(head.ClusterID) {
			return errForeign
		}
	}
	return nil
}

// changeV1 returns the record that gives some fields of a note new values.
func (s *State) changeV1(r record, version, name string, fields object) record {
	note := s.Notes[name]
	r.kind, r.subject, r.Replaces = kindNote, name, note.Version
	r.Note = &Note{Version: version, Value: merged(note.Value, fields)}
	return r
}

func merged(text json.RawMessage, fields object) json.RawMessage {
	all := object{}
	_ = json.Unmarshal(text, &all) // it may be absent
	if all == nil {
		all = object{}
	}
	for name, value := range fields {
		all[name] = value
		if value == nil {
			delete(all, name)
		}
	}
	return JSON(all)
}

// retirementV1 returns the field of the marks that the note retired/ID or gone changes.
func retirementV1(marks json.RawMessage, name string, value json.RawMessage) (string, json.RawMessage) {
	id, isMark := strings.CutPrefix(name, "retired/")
	if !isMark {
		return name, value
	}
	return "retiring", merged(Decode[object](marks)["retiring"], object{id: value})
}

func (old recordV1) state() *State {
	s := old.Summary.State
	s.Notes = map[string]Note{}
	for _, run := range old.Summary.Runs {
		if run != nil {
			s.Runs = append(s.Runs, run.entry())
		}
	}
	var marks json.RawMessage
	for name, note := range old.Summary.Notes {
		field, value := retirementV1(marks, name, note)
		marks = merged(marks, object{field: value})
	}
	memory, restraints := old.Summary.Healing, object{}
	s.Turn = Decode[int64](memory["turn"])
	for _, field := range []string{"snoozed_until", "snoozed_by", "vetoes"} {
		if memory[field] != nil {
			restraints[field] = memory[field]
			delete(memory, field)
		}
	}
	notes := object{"marks": marks, "heal": JSON(memory), "restraints": JSON(restraints)}
	for name, value := range notes {
		if len(Decode[object](value)) > 0 {
			s.Notes[name] = Note{Version: versionOfSummaryV1, Value: value, At: s.Now}
		}
	}
	return &s
}

func (old *entryV1) entry() *Entry {
	head := Decode[struct {
		ID, Request string
		Person
		Started  time.Time
		Settings json.RawMessage
		Unmet    []string
	}](old.Head)
	e := &Entry{
		ID: head.ID, Job: "moves", Request: head.Request, By: head.Person, Started: head.Started, Head: old.Head,
		From: old.From, Opened: old.From, Outcome: outcomeV1(old.State), Progress: progressV1(old.Progress, head.Unmet),
		Claim: old.Hold.Claim, Asked: old.Wished, Updated: old.Updated,
		Terms: Note{Version: versionOfSummaryV1, Value: old.Wishes.over(nil, head.Settings)},
	}
	e.Exclusive, e.Claim.Name, e.Claim.Seq = e.Outcome != Detached, old.Hold.Name, 2*old.Hold.Seq
	if old.Job != "" {
		e.Job = old.Job
	}
	return e
}

func outcomeV1(state Outcome) Outcome {
	if state == "unfinished" {
		return Unfinished
	}
	return state
}

func progressV1(text json.RawMessage, unmet []string) Progress {
	old := Decode[struct {
		Moves, Done, Left, Starting int
		Waiting                     string
		Resting                     bool
		Roll                        *cluster.Roll
	}](text)
	p := Progress{Waiting: old.Waiting, Resting: old.Resting, Submitting: old.Starting > 0}
	p.Detail = merged(text, object{"unmet": JSON(unmet)})
	if old.Roll != nil {
		p.Detail, old.Left = JSON(old.Roll), len(old.Roll.Left())
	}
	if old.Left == 0 && old.Done < old.Moves {
		p.Outcome = Incomplete
	} else if old.Left == 0 {
		p.Outcome = Done
	}
	return p
}

// over returns a run's terms with the wish granted, and with new settings unless those are nil.
func (w wishV1) over(text, settings json.RawMessage) json.RawMessage {
	terms := Decode[Terms](text)
	terms.Paused = w.Pause || w.Paused || (terms.Paused && !w.Resume)
	rates := Decode[struct{ Rates []rateV1 }](terms.Settings).Rates
	if w.ForgetRates {
		rates = nil
	}
	for _, rate := range w.Rates {
		rates = slices.DeleteFunc(rates, func(old rateV1) bool {
			return old.Disk == rate.Disk && (old.Broker == rate.Broker || rate.Broker < 0)
		})
		rates = append(rates, rate)
	}
	if settings != nil {
		terms.Settings = settings
	}
	terms.Settings = merged(terms.Settings, object{"rates": JSON(rates)})
	return JSON(terms)
}
