package events

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs/store"
)

// Feed is a cluster's timeline. It serves one goroutine.
type Feed struct {
	timeline ledger.Timeline
	runs     runTeller
	// unsure holds the events of a reading that has not ended.
	unsure []Event
}

// NewFeed returns the timeline of that ledger, from its oldest record.
func NewFeed(l *ledger.Ledger) *Feed {
	return &Feed{timeline: ledger.Timeline{
		Ledger: l, Notes: []string{boardNote, marksNote, restraintsNote, reservationsNote},
		UpdatesOf: cluster.RestartJob, PartsWith: store.LossMark,
	}}
}

// Next returns the events that it has not returned yet, in the order of the log. After an error it may be called again.
func (f *Feed) Next(ctx context.Context) ([]Event, error) {
	lost, err := f.timeline.Read(ctx, f.add)
	if err != nil && !errors.Is(err, owntopic.ErrAbsent) {
		return nil, err
	}
	isLost, fresh := lists.Set(lost), f.unsure
	f.unsure = nil
	return slices.DeleteFunc(fresh, func(e Event) bool { return isLost[e.position/mostInRecord] }), nil
}

func (f *Feed) add(c *ledger.Change) {
	var facts []Fact
	by := c.By
	switch {
	case c.Run != nil:
		facts, by = f.runs.tell(c)
	case c.Note == marksNote:
		facts = ofMarks(c.Old, c.New)
	case c.Note == restraintsNote:
		facts = ofSnooze(c)
	case c.Note == reservationsNote && !f.runs.isRestarting: // which tells of its nodes itself
		facts = ofReservations(c)
	case c.Detail != nil:
		facts = ledger.Decode[[]Fact](c.Detail)
	}
	if c.Kind == ledger.Left && c.Before.Outcome == ledger.Done && c.Run.Outcome != ledger.Done {
		f.retract(c.Run.ID)
	}
	if len(f.unsure) == cap(f.unsure) { // append would grow it in small steps, and copy it each time
		f.unsure = slices.Grow(f.unsure, len(f.unsure))
	}
	for i, fact := range facts[:min(len(facts), mostInRecord)] {
		e := fact.by(by, c.At)
		if c.Kind == ledger.Opened && !c.Run.IsUnfinished() && fact.Kind != RunEnded {
			e.Time = c.Run.Started.UTC() // it ran while the topic was down
		}
		// The time tells it from the same place in a topic that was deleted.
		e.position = positionOf(c.Offset) + int64(i)
		e.Key = strconv.FormatInt(c.At.UnixMilli(), 36) + "-" + strconv.FormatInt(e.position, 36)
		f.unsure = append(f.unsure, e)
	}
}

// retract takes back, if that has not been returned yet, the end of a run that has since found its job undone.
func (f *Feed) retract(run string) {
	const nearby = 20
	from := max(len(f.unsure)-nearby, 0)
	if i := slices.IndexFunc(f.unsure[from:], func(e Event) bool { return e.Kind == RunEnded && e.Run == run }); i >= 0 {
		f.unsure = slices.Delete(f.unsure, from+i, from+i+1)
	}
}

// Since returns those of the events that are no older than that.
func Since(all []Event, since time.Time) []Event {
	return slices.DeleteFunc(all, func(e Event) bool { return e.Time.Before(since) })
}
