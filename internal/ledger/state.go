package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/lists"
)

// These bound a summary.
const (
	// MostUnfinished is a run, and those that have gone ahead of it and of each other.
	MostUnfinished = 4
	// A State keeps the latest few of the other runs, and more of them while they are under a day old.
	leastKept  = 4
	mostKept   = 16
	mostNotes  = 16
	keptHeeded = 16
)

// State is the fold of the log. It has the unfinished runs and the latest others, and the notes.
type State struct {
	// Through is the offset of the first record that it has not seen.
	Through int64 `json:"through"`
	// Now is the time of the last record, by the clock of the broker that led in Epoch.
	Now   time.Time `json:"now"`
	Epoch int32     `json:"epoch"`
	// Turn rises with whatever outdates a decision: a new note, and a run that opens, is cancelled or gets new terms.
	Turn int64 `json:"turn,omitempty"`
	// Horizon is past the opening of every run that has left Runs, so that none of them can open again.
	Horizon int64 `json:"horizon,omitempty"`

	Runs   []*Entry        `json:"runs"`
	Notes  map[string]Note `json:"notes,omitempty"`
	Heeded []string        `json:"heeded,omitempty"`
	Swept  time.Time       `json:"swept"`

	clusterID string
	// isUpgraded says that a record of this format has come, after which those of the old one count for nothing.
	isUpgraded bool
	// summarized is the offset of the summary that it was read from.
	summarized int64
	// newest is the highest format that the fold has met, where that is above ours.
	newest int
	// stray is the latest record of the fold that this program cannot have written here.
	stray cluster.Suspect
}

// Find returns the run with that id, or nil.
func (s *State) Find(id string) *Entry {
	if i := slices.IndexFunc(s.Runs, func(e *Entry) bool { return e.ID == id }); i >= 0 {
		return s.Runs[i]
	}
	return nil
}

// Holding returns the runs that hold the cluster: the one that goes first, and then those that it went ahead of.
func (s *State) Holding() []*Entry {
	entries := lists.Filter(s.Runs, (*Entry).HoldsCluster)
	slices.Reverse(entries)
	return entries
}

// First returns the run that goes first, or nil.
func (s *State) First() *Entry {
	if holding := s.Holding(); len(holding) > 0 {
		return holding[0]
	}
	return nil
}

// Silence is how long the run's holder has surely said nothing, by one broker's clock.
func (s *State) Silence(e *Entry) time.Duration { return s.Now.Sub(e.Claim.Quiet) }

// fold applies the records that the State has not seen. One that fails its checks counts for nothing, on every host.
func (s *State) fold(tail []owntopic.Record) {
	// This program ends each write with a summary, and writes none twice.
	lastSummary, summaries := int64(-1), map[string]bool{}
	for _, raw := range tail {
		if raw.Key == kindSummary && raw.Offset >= s.Through {
			if summaries[string(raw.Value)] && raw.Offset == s.summarized {
				s.blame(cluster.Forged, raw)
			}
			lastSummary, summaries[string(raw.Value)] = raw.Offset, true
		}
	}
	for _, raw := range tail {
		if raw.Offset < s.Through {
			continue
		}
		toApply := s.pass(raw)
		if raw.Value == nil || (!toApply && raw.Offset == s.summarized) {
			continue
		}
		switch r, err := s.decode(raw); {
		case errors.Is(err, errForeign):
			s.blame(cluster.Foreign, raw)
		case errors.Is(err, ErrNewer):
			s.newest = max(s.newest, r.Version)
			fallthrough
		case err != nil && !errors.Is(err, errNoEffect):
			s.blame(cluster.Forged, raw)
		case err == nil:
			s.isUpgraded = s.isUpgraded || r.Version == Version
			if toApply && !s.apply(r) && raw.Offset > lastSummary && !isBulk(r.kind) {
				s.blame(cluster.Forged, raw)
			}
		}
	}
}

func (s *State) blame(flaw cluster.Flaw, raw owntopic.Record) {
	s.stray = cluster.Suspect{Flaw: flaw, What: fmt.Sprintf("record %d of the topic %s", raw.Offset, cluster.RunsTopic)}
}

// pass moves the State past a record, whatever that holds. It reports whether there is anything in it to apply.
func (s *State) pass(raw owntopic.Record) bool {
	if raw.Epoch != s.Epoch || raw.Epoch < 0 {
		for _, e := range s.Runs {
			e.Claim.Quiet = raw.Time.UTC()
		}
	}
	s.Through, s.Now, s.Epoch = raw.Offset+1, raw.Time.UTC(), raw.Epoch
	if s.Swept.IsZero() {
		s.Swept = s.Now
	}
	kind, id := splitKey(raw.Key)
	if kind == kindOpen && raw.Value == nil {
		s.Runs = slices.DeleteFunc(s.Runs, func(e *Entry) bool { return e.ID == id && !e.IsUnfinished() })
	}
	return raw.Value != nil && kind != kindSummary
}

// apply folds in the record that pass has just passed, and reports whether it counted.
func (s *State) apply(r record) bool {
	switch r.kind {
	case kindOpen:
		return s.open(r)
	case kindNote:
		return s.replaceNote(r)
	case kindHeeded:
		s.Heeded = append(s.Heeded[max(len(s.Heeded)-keptHeeded+1, 0):], r.subject)
		return true
	case kindSwept:
		s.Swept = s.Now
		return true
	}
	e := s.Find(r.subject)
	return e != nil && s.applyToRun(e, r)
}

func (s *State) open(r record) bool {
	e := r.Run
	if s.Find(e.ID) != nil || r.After < s.Horizon || !s.admits(e, r.Turn) {
		return false
	}
	first := s.First()
	e.Ahead = first != nil && e.HoldsCluster()
	if e.Ahead {
		first.Asked = s.Through - 1 // so that its holder says when it has stopped submitting
	}
	e.Claim = Claim{Name: r.Claim, By: r.By, Left: !e.IsUnfinished()}
	e.Opened, e.Asked, e.Terms.At = s.Through-1, 0, s.Now
	s.hear(e, r)
	s.Runs = append(s.Runs, e)
	s.Turn++
	s.forgetOldRuns()
	return true
}

// admits reports whether a run may open. The first of two gets the cluster. Only a run that was decided on in this very
// turn may go ahead of others, since whoever decided that has seen them as they are.
func (s *State) admits(e *Entry, turn *int64) bool {
	if turn != nil && *turn != s.Turn {
		return false
	}
	others := len(s.Holding())
	return !e.HoldsCluster() || others == 0 || (turn != nil && others < MostUnfinished)
}

func (s *State) forgetOldRuns() {
	others := len(s.Runs) - len(s.Holding())
	s.Runs = slices.DeleteFunc(s.Runs, func(e *Entry) bool {
		isOld := others > mostKept || (others > leastKept && !e.IsUnfinished() && s.Now.Sub(e.Updated) > cluster.Day)
		if e.HoldsCluster() || !isOld {
			return false
		}
		others--
		s.Horizon = max(s.Horizon, e.Opened+1)
		return true
	})
}

func (s *State) applyToRun(e *Entry, r record) bool {
	// A write that got no answer is not sent again, but its content is. It may arrive after that.
	latest := r.Claim == e.Claim.Name && r.Seq > e.Claim.Seq
	current := latest && !e.Claim.Left
	switch {
	case r.kind == kindPing && e.IsUnfinished():
		e.Asked = s.Through - 1
	case r.kind == kindTerms && r.Replaces == e.Terms.Version:
		e.Terms, e.Asked = s.stamp(r), s.Through-1
		s.Turn++
	case r.kind == kindCancel && e.IsOpen():
		r.Cancel.At = s.Now
		e.Outcome, e.Cancel = cmp.Or(e.Progress.Outcome, Cancelled), r.Cancel
		e.Asked, e.Updated = s.Through-1, s.Now
		s.Turn++
	case r.kind == kindClaim && e.IsOpen() && r.Replaces == e.Claim.Name:
		return s.claim(e, r)
	case r.kind == kindUpdate && current:
		e.Claim.Seq = r.Seq
	case r.kind == kindAlive && current:
		e.Progress = *r.Progress
		s.hear(e, r)
	case r.kind == kindLeave && latest: // a second one adds what the run turned out to have left undone
		e.Progress, e.Claim.Left, e.Claim.Queued = *r.Progress, true, r.Queued
		if r.Outcome != Unfinished && (e.IsUnfinished() || r.Outcome != Detached) {
			e.Outcome = r.Outcome
		}
		s.hear(e, r)
	default:
		return false
	}
	return true
}

// claim gives the run a new holder, unless the run would then share the cluster with another.
func (s *State) claim(e *Entry, r record) bool {
	if r.Exclusive && !e.HoldsCluster() && s.First() != nil {
		return false
	}
	e.Exclusive = r.Exclusive || e.HoldsCluster()
	e.Outcome, e.Claim = Unfinished, Claim{Name: r.Claim, By: r.By}
	if r.Note != nil { // version 1 gave new terms with the claim
		e.Terms = s.stamp(r)
	}
	s.hear(e, r)
	return true
}

func (s *State) hear(e *Entry, r record) {
	e.Claim.Seq, e.Claim.Spoke, e.Claim.Read = r.Seq, s.Through-1, r.After
	e.Claim.Heard, e.Claim.Quiet, e.Updated = s.Now, s.Now, s.Now
}

func (s *State) replaceNote(r record) bool {
	if r.Replaces != s.Notes[r.subject].Version {
		return false
	}
	if s.Notes == nil {
		s.Notes = map[string]Note{}
	}
	s.Notes[r.subject] = s.stamp(r)
	if !strings.HasPrefix(r.subject, Aside) {
		s.Turn++
	}
	if len(s.Notes) > mostNotes {
		older := func(a, b string) int { return s.Notes[a].At.Compare(s.Notes[b].At) }
		delete(s.Notes, slices.MinFunc(slices.Sorted(maps.Keys(s.Notes)), older))
	}
	return true
}

func (s *State) stamp(r record) Note {
	note := *r.Note
	note.At = s.Now
	return note
}
