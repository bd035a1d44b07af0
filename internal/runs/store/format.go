package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs/journal"
)

// job is what a ledger calls a run of moves.
const job = "moves"

const (
	mostUnmet     = 8
	mostLost      = 20
	longestReason = 500
)

// head is what a ledger's summary says of a run, beyond what it says of any.
type head struct {
	ClusterID string          `json:"cluster_id"`
	Key       string          `json:"key"`
	Undoes    string          `json:"undoes,omitempty"`
	Remedy    *cluster.Remedy `json:"remedy,omitempty"`
	// Bytes is what a healer's run set out to copy.
	Bytes int64 `json:"bytes,omitempty"`
	// Lost names the first few of the partitions that it brings back empty.
	Lost []string `json:"lost,omitempty"`
	// Stranded marks a run that is kept on its host only because the topic was down.
	Stranded bool `json:"stranded,omitempty"`
}

// settings are those of a run's terms.
type settings struct {
	journal.Settings
	Rates journal.Rates `json:"rates,omitempty"`
}

// tally is the detail of a run's progress.
type tally struct {
	Moves       int   `json:"moves"`
	Done        int   `json:"done"`
	Left        int   `json:"left"`
	InFlight    int   `json:"in_flight"`
	Bytes       int64 `json:"bytes"`
	DoneBytes   int64 `json:"done_bytes"`
	CopiedBytes int64 `json:"copied_bytes"`
	// WorkSeconds is the time left without the closed hours, or -1.
	WorkSeconds int64 `json:"work_seconds"`
	// WorstLatencyMillis is the longest that a write was seen to take.
	WorstLatencyMillis int64 `json:"worst_latency_ms,omitempty"`
	// Opposed says that someone has cancelled a move of it.
	Opposed bool `json:"opposed,omitempty"`
	// Marked says that its marker was set, whose absence then means a cancel.
	Marked bool     `json:"marked,omitempty"`
	Reason string   `json:"reason,omitempty"`
	Unmet  []string `json:"unmet,omitempty"`
}

// part is some of a run's moves, from the index First on, with those of their statuses that are not queued.
type part struct {
	First   int              `json:"first,omitempty"`
	Moves   []journal.Move   `json:"moves,omitempty"`
	Updates []journal.Update `json:"updates,omitempty"`
	Goal    *journal.Goal    `json:"goal,omitempty"`
}

func outcomeOf(state journal.State) ledger.Outcome {
	if state == journal.Unfinished {
		return ledger.Unfinished
	}
	return ledger.Outcome(state)
}

// StateOf returns a run's outcome as commands show it.
func StateOf(outcome ledger.Outcome) journal.State {
	return cmp.Or(journal.State(outcome), journal.Unfinished)
}

// opening describes a run to a ledger.
func opening(run *journal.Run, stranded bool) ledger.Opening {
	h := head{ClusterID: run.ClusterID, Key: run.Key, Undoes: run.Undoes, Remedy: run.Remedy, Stranded: stranded}
	summary := run.Summarize(false)
	if h.Lost = summary.Lost[:min(len(summary.Lost), mostLost)]; run.Remedy != nil {
		h.Bytes = summary.Bytes
	}
	o := ledger.Opening{
		ID: run.ID, Job: job, Request: run.Request, By: ledger.Person{Host: run.Host, User: run.User},
		Started: run.Started, Exclusive: !run.Settings.Detach, Outcome: outcomeOf(run.State),
		Head:  ledger.JSON(h),
		Terms: ledger.Terms{Settings: ledger.JSON(settings{run.Settings, run.Rates})},
	}
	for next := 0; next < len(run.Moves); {
		p := part{First: next}
		for bytes := 0; next < len(run.Moves) && bytes < ledger.PartBytes; next++ {
			m := &run.Moves[next]
			bytes += guessBytes(m)
			if m.Status.Phase != journal.Queued {
				p.Updates = append(p.Updates, journal.Update{Move: next, Status: m.Status})
			}
		}
		p.Moves = run.Moves[p.First:next]
		if p.First == 0 {
			p.Goal = run.Goal
		}
		o.Parts = append(o.Parts, ledger.JSON(p))
	}
	return o
}

func guessBytes(m *journal.Move) int {
	const fields, eachReplica = 200, 14
	bytes := fields + len(m.Topic) + len(m.Status.Reason)
	for _, p := range []journal.Placement{m.From, m.To} {
		bytes += eachReplica * len(p.Replicas)
		for _, dir := range p.LogDirs {
			bytes += len(dir)
		}
	}
	return bytes
}

// count returns what the run alone can tell of its progress.
func count(run *journal.Run) tally {
	s := run.Summarize(false)
	opposed := func(m journal.Move) bool { return m.Status.Reason == journal.CancelledByOther }
	return tally{
		Moves: s.Moves, Done: s.Done, Left: run.Open(), InFlight: s.InFlight, Bytes: s.Bytes, DoneBytes: s.DoneBytes,
		CopiedBytes: s.DoneBytes, WorkSeconds: -1, Opposed: slices.ContainsFunc(run.Moves, opposed), Marked: run.Marked,
		Reason: run.Reason, WorstLatencyMillis: s.WorstLatencyMillis,
		// The last few tell how the run ended.
		Unmet: lists.Map(run.Unmet[max(len(run.Unmet)-mostUnmet, 0):], func(note string) string {
			return ledger.Clip(note, longestReason)
		}),
	}
}

func tallyOf(e *ledger.Entry) tally { return ledger.Decode[tally](e.Progress.Detail) }

func headOf(e *ledger.Entry) head { return ledger.Decode[head](e.Head) }

// header returns a run without its moves.
func header(e *ledger.Entry, terms ledger.Terms) *journal.Run {
	h, t, s := headOf(e), tallyOf(e), ledger.Decode[settings](terms.Settings)
	run := &journal.Run{
		Version: journal.Version, ID: e.ID, ClusterID: h.ClusterID, Host: e.By.Host, User: e.By.User, Started: e.Started,
		Request: e.Request, Key: h.Key, Undoes: h.Undoes, Remedy: h.Remedy, Settings: s.Settings, Rates: s.Rates,
		Unmet: t.Unmet, Shared: true, State: StateOf(e.Outcome), Reason: t.Reason, Marked: t.Marked, Updated: e.Updated,
		WorstLatency: time.Duration(max(t.WorstLatencyMillis, 0)) * time.Millisecond,
	}
	if e.Cancel != nil {
		run.Reason = cmp.Or(e.Cancel.Reason, run.Reason)
	}
	return run
}

// assemble returns a run with its moves.
func assemble(stored ledger.Run) (*journal.Run, error) {
	if stored.Job != job {
		return nil, errors.New("it is no run of moves")
	}
	run := header(stored.Entry, stored.Terms)
	var updates []journal.Update
	for _, text := range stored.Parts {
		var p part
		if err := json.Unmarshal(text, &p); err != nil {
			return nil, err
		}
		if p.First == len(run.Moves) {
			run.Moves, updates = append(run.Moves, p.Moves...), append(updates, p.Updates...)
		}
		run.Goal = cmp.Or(run.Goal, p.Goal)
	}
	for _, text := range stored.Updates {
		var more []journal.Update
		if err := json.Unmarshal(text, &more); err != nil {
			return nil, err
		}
		updates = append(updates, more...)
	}
	if want := tallyOf(stored.Entry).Moves; stored.Damage != nil || len(run.Moves) != want {
		return nil, cmp.Or(stored.Damage, fmt.Errorf("it has %d of its %d moves", len(run.Moves), want))
	}
	if err := apply(run.Moves, updates); err != nil {
		return nil, err
	}
	return run, check(run)
}

func apply(moves []journal.Move, updates []journal.Update) error {
	for i := range moves {
		moves[i].Status = journal.Status{Phase: journal.Queued}
	}
	for _, u := range updates {
		switch {
		case u.Move < 0 || u.Move >= len(moves):
			return fmt.Errorf("there is no move %d", u.Move)
		case !slices.Contains(phases, u.Phase):
			return errors.New("a move's phase is unknown")
		}
		if moves[u.Move].Status.Phase != journal.Cancelled { // no later record undoes a person's cancel
			moves[u.Move].Status = u.Status
		}
	}
	return nil
}
