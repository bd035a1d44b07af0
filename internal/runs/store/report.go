package store

import (
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/window"
	"kafka/internal/ledger"
	"kafka/internal/runs/journal"
)

const (
	// Patience is how long a run may go unheld before a person should look.
	Patience    = 15 * time.Minute
	longestWork = 10 * 365 * cluster.Day
)

// Report returns an unfinished run as reports show it. This host's clock decides nothing else.
func Report(l *ledger.Ledger, e *ledger.Entry) cluster.Run {
	now, terms, t, claim, dead := l.Now(), l.Terms(e.ID), tallyOf(e), e.Claim, l.DiedHere(e)
	texts := ledger.Decode[settings](terms.Settings).Windows
	windows, _ := window.Parse(texts) // whoever carries the run on is told of a bad one
	moment := windows.At(now)
	st := &cluster.Standing{
		User: e.By.User, Request: e.Request, Heard: claim.Heard,
		Held: !claim.Left && !dead && now.Sub(claim.Heard) < ledger.Lapse, Queued: claim.Queued, Paused: terms.Paused,
		Windows: texts, OutsideWindow: !moment.Open,
		Moves: t.Moves, Done: t.Done, Left: t.Left, Bytes: t.Bytes, CopiedBytes: t.CopiedBytes, SecondsLeft: -1,
		Restart: rollOf(e), Remedy: headOf(e).Remedy, LetGo: claim.Left,
	}
	proof := l.Proof(e)
	if st.Unverified = proof.Unproven; proof.Halted {
		st.Queued, st.LetGo = false, true
	}
	if !dead {
		st.Lapses = claim.Quiet.Add(ledger.Lapse)
	}
	behind := e.HoldsCluster() && e != l.State.First()
	switch {
	case st.Paused:
		st.Waiting = ledger.PausedWords
	case behind:
		st.Waiting = ledger.GoesFirst(l.State.First())
	case st.OutsideWindow:
		st.Waiting = "its window opens " + moment.Opens.Local().Format("Mon 2006-01-02 15:04 MST")
	case st.Held:
		st.Waiting = strings.TrimPrefix(e.Progress.Waiting, ledger.PausedWords) // which a resume has outdated
	default:
		st.Neglected = neglect(windows, now, claim.Heard)
	}
	st.Resting = st.Paused || st.OutsideWindow || behind || (st.Held && e.Progress.Resting)
	if st.Held {
		st.Holder = claim.By.Host
	}
	if work := time.Duration(t.WorkSeconds) * time.Second; e.Job == job && work >= 0 && work < longestWork {
		st.SecondsLeft = int64(windows.Finish(now, work).Sub(now).Seconds())
	}
	return cluster.Run{ID: e.ID, Host: e.By.Host, Standing: st}
}

func rollOf(e *ledger.Entry) *cluster.Roll {
	if e.Job != cluster.RestartJob {
		return nil
	}
	return new(ledger.Decode[cluster.Roll](e.Progress.Detail))
}

// neglect returns for how long nobody has held a run whose window is open. Cron gets its time after each opening.
func neglect(windows window.Set, now, heard time.Time) time.Duration {
	if lately := now.Add(-Patience); heard.Before(lately) {
		if then := windows.At(lately); !then.Open {
			return now.Sub(then.Opens)
		}
	}
	return now.Sub(heard)
}

// recent takes the head's word where the run has used up less of a budget than that, since only the head has a digest.
func recent(l *ledger.Ledger, e *ledger.Entry) cluster.RecentRun {
	h, t := headOf(e), tallyOf(e)
	if l.Proof(e).Unproven {
		h.Remedy = nil
	}
	r := cluster.RecentRun{
		ID: e.ID, Request: e.Request, State: string(StateOf(e.Outcome)), Remedy: h.Remedy, Undoes: h.Undoes,
		Bytes: max(t.Bytes, h.Bytes), Updated: e.Updated,
	}
	if e.Updated.Before(e.Started.Add(-Patience)) {
		r.Updated = e.Started
	}
	switch {
	case e.Cancel != nil && !e.Cancel.Withdrawn:
		r.Opposed = e.Cancel.At
	case t.Opposed && !slices.Contains([]ledger.Outcome{ledger.Unfinished, ledger.Cancelled}, e.Outcome):
		r.Opposed = e.Updated
	}
	return r
}

// summarize returns a run as history lists it.
func summarize(l *ledger.Ledger, e *ledger.Entry) journal.Summary {
	s, t := header(e, ledger.Terms{}).Summarize(false), tallyOf(e)
	s.Moves, s.Done, s.Bytes, s.DoneBytes, s.Restart = t.Moves, t.Done, t.Bytes, t.DoneBytes, rollOf(e)
	s.Lost = headOf(e).Lost
	if e.Outcome != ledger.Cancelled {
		s.InFlight = t.InFlight
	}
	if !e.IsUnfinished() {
		return s
	}
	switch s.Standing = Report(l, e).Standing; {
	case s.Standing.Paused:
		s.State = journal.Paused
	case s.Standing.Held:
		s.State = journal.Running
	case s.Standing.Queued:
		s.State = journal.InQueue
	default:
		s.State = journal.Interrupted
	}
	return s
}
