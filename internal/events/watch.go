package events

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs/admin"
)

const (
	boardNote = ledger.Aside + "board"
	// mostContention is how often a healer may lose a note to others, who are then saying the same.
	mostContention = 5
)

// Sight is what a healer makes of one observation.
type Sight struct {
	Cluster *cluster.Cluster
	// Began is when the healer began to observe, by its own clock.
	Began time.Time
	// Healing says that the policy lets healers act.
	Healing bool
	// Calls are the reasons for which a person is needed, and Verdict judges those that are not among them.
	Calls   []Fact
	Verdict Verdict
	// Deeds are what the healer has done since its last sight, other than through a run.
	Deeds []Fact
	// Notes are the healer's. One that goes on from "broker 3 is back" is told with that broker's return.
	Notes []string
}

// Watch is one call of kafka heal, as a witness.
type Watch struct {
	Topic *ledger.Topic
	// Posts says that there is a webhook, for which the topic is used even with no policy.
	Posts bool

	// Told holds what this process was the first to record.
	Told []Event
	// Last is the latest sight, and Own what of it the host must say for itself.
	Last Sight
	Own  []Fact
	// isShared says that the cluster's board has the latest sight.
	isShared bool
}

// See records what has changed. Where nothing has, it sends nothing.
func (w *Watch) See(ctx context.Context, s Sight) {
	w.Last, w.Own, w.isShared = s, nil, false
	if w.Topic.Shunned || (!s.Healing && !w.Posts && s.Cluster.PolicyUnread == nil) {
		w.Own = s.Calls
		return
	}
	err := w.Topic.Unwritable
	if err == nil {
		err = w.share(ctx, s)
	}
	switch w.isShared = err == nil; {
	case w.isShared:
	case len(s.Calls) > 0:
		w.Own = []Fact{OfOutage(w.Topic.By.Host, errors.New(s.Calls[0].Message))}
	case !s.Healing && w.Topic.Unwritable != nil: // a healer would call a person, unless told to hold back
		w.Own = []Fact{OfOutage(w.Topic.By.Host, err)}
	}
}

// Verdict judges what the host has said for itself.
func (w *Watch) Verdict(f Fact) time.Duration {
	switch {
	case w.Last.Cluster == nil:
		return Undecided
	case f.Kind == NeedsPerson:
		return w.Last.Verdict(f)
	case f.Kind == Outage && !w.Topic.Shunned && w.Topic.Unwritable != nil:
		return Undecided
	}
	return 0
}

func (w *Watch) share(ctx context.Context, s Sight) error {
	l := w.Topic.Ledger
	seen := findings{found: slices.Concat(s.Calls, faultsOf(s.Cluster)), verdict: func(f Fact) time.Duration {
		if f.Kind == NeedsPerson {
			return s.Verdict(f)
		}
		return verdictOnFault(s.Cluster, f)
	}}
	judge := func(now time.Time) (after board, told []Fact, changed bool) {
		seen.age = l.Now().Sub(s.Began) + admin.LongLag
		before := ledger.Read[board](l, boardNote)
		after, told = before.see(seen, now)
		told = append(lists.Map(told, s.withNote), s.Deeds...)
		if len(told) > 0 {
			after.Told = ledger.NewName()
		}
		return after, told, !slices.Equal(ledger.JSON(before), ledger.JSON(after))
	}
	// This host's clock tells only whether to ask for a broker's.
	if _, _, changed := judge(latest(l.Now(), l.Time())); !changed {
		return nil
	}
	if err := w.Topic.Prepare(ctx, s.Cluster, nil); err != nil {
		return err
	}
	for range mostContention {
		after, told, changed := judge(l.Time())
		if !changed {
			return nil
		}
		var notice any
		if len(told) > 0 {
			notice = told
		}
		won, err := l.ReplaceAside(ctx, boardNote, after, notice)
		if won {
			w.Told = append(w.Told, lists.Map(told, func(f Fact) Event { return f.by(l.By, l.Time()) })...)
		}
		if won || err != nil {
			return err
		}
	}
	return errors.New("other processes keep changing the record of events")
}

func (s Sight) withNote(f Fact) Fact {
	for _, note := range s.Notes {
		if rest, isIts := f.restOf(note); isIts {
			f.Message += rest
		}
	}
	return f
}

// Close records the end of this host's outage, which no other can know of, and erases old events once in a while.
func (w *Watch) Close(ctx context.Context, own []Event) {
	if !w.isShared {
		return
	}
	for _, e := range own {
		if e.Kind == OutageEnded {
			_ = Record(ctx, w.Topic, e.Fact) // it has been told all the same
		}
	}
	if len(w.Told) > 0 {
		_ = w.Topic.Expire(ctx) // the next event tries again
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// restOf returns what a note adds to the news of the same broker's return.
func (f Fact) restOf(note string) (rest string, isIts bool) {
	if f.Kind != BrokerUp || f.Broker == nil {
		return "", false
	}
	return strings.CutPrefix(note, fmt.Sprintf("broker %d is back", *f.Broker))
}

// Repeats reports whether the message already has what a note says.
func (f Fact) Repeats(note string) bool {
	rest, isIts := f.restOf(note)
	return isIts && strings.HasSuffix(f.Message, rest)
}
