package events

import (
	"slices"
	"time"

	"kafka/internal/formats/units"
	"kafka/internal/ledger"
	"kafka/internal/lists"
)

const (
	// remindEvery is how often a call for a person is repeated.
	remindEvery = time.Hour
	// What has come back mostReturns times, each within flapMemory of its end, is flapping. It ends only once it has been
	// gone for flapSettle, and nothing is said of it meanwhile.
	mostReturns = 3
	flapMemory  = 6 * time.Hour
	flapSettle  = time.Hour
	// These keep a board within a note. forgetAfter is for a broker that never returns.
	mostConditions = 80
	keptMessage    = 300
	forgetAfter    = 90 * 24 * time.Hour
)

// Undecided is a Verdict on what may be there still.
const Undecided time.Duration = -1

// Verdict says for how long a condition that was not found must stay away to be over, or Undecided.
type Verdict func(Fact) time.Duration

// board is what has been said to be wrong, so that only a change is said again.
type board struct {
	Conditions []condition `json:"conditions,omitempty"`
	// Told is new with each write that comes with events. Nobody can foresee it, and so none can be marked as posted.
	Told string `json:"told,omitempty"`
}

type condition struct {
	Fact
	Since time.Time `json:"since"`
	Said  time.Time `json:"said"`
	// Gone is when it was first missed. Ended says that its end has been told.
	Gone    time.Time `json:"gone,omitzero"`
	Ended   bool      `json:"ended,omitempty"`
	Returns int       `json:"returns,omitempty"`
}

// findings are those of one observation.
type findings struct {
	// found has the calls for a person first.
	found   []Fact
	verdict Verdict
	// age is how old the observation may be. It contradicts nothing that has been recorded since.
	age time.Duration
}

// isWithin is false for a time to come, so that no record, forged or by another clock, holds for longer than that.
func isWithin(t, now time.Time, span time.Duration) bool { return !t.After(now) && now.Sub(t) < span }

func (k Kind) isRepeated() bool { return k == NeedsPerson || k.isHourly() }

// isHourly reports whether every host says it for itself, and so at most hourly.
func (k Kind) isHourly() bool { return k == Outage || k == WebhookFailed }

// see returns the board after an observation, and what there is to tell. With no change, it is the same board.
func (b board) see(seen findings, now time.Time) (after board, told []Fact) {
	old := b.Conditions[:min(len(b.Conditions), 2*mostConditions)]
	found, changed := map[string]bool{}, false
	keep := func(before, c condition, facts []Fact) {
		changed = changed || facts != nil || c.Ended != before.Ended || !c.Gone.Equal(before.Gone)
		told, after.Conditions = append(told, facts...), append(after.Conditions, c)
	}
	for _, f := range seen.found {
		if f = f.cleaned(); found[f.Subject] || len(found) == mostConditions {
			continue
		}
		found[f.Subject] = true
		c := condition{Ended: true}
		if i := slices.IndexFunc(old, func(c condition) bool { return c.Subject == f.Subject }); i >= 0 {
			c = old[i]
		}
		before := c
		facts := c.find(f, now, seen.age)
		keep(before, c, facts)
	}
	for i, c := range old {
		if !found[c.Subject] {
			found[c.Subject] = true
			facts := c.miss(seen, now)
			keep(old[i], c, facts)
		}
	}
	if !changed {
		return b, nil
	}
	after.Told = b.Told
	after.prune(now)
	return after, told
}

func (b *board) prune(now time.Time) {
	b.Conditions = lists.Filter(b.Conditions, func(c condition) bool {
		return (!c.Ended && now.Sub(c.Since) < forgetAfter) || now.Sub(c.Said).Abs() < flapMemory
	})
	b.Conditions = b.Conditions[:min(len(b.Conditions), mostConditions)]
	for i := range b.Conditions {
		c := &b.Conditions[i]
		c.Fact = c.cleaned()
		c.Message, c.Changes = ledger.Clip(c.Message, keptMessage), nil
	}
}

func (c *condition) find(f Fact, now time.Time, age time.Duration) []Fact {
	isFresh := isWithin(c.Said, now, remindEvery)
	switch {
	case c.Ended && (isWithin(c.Gone, now, age) || (f.Kind.isHourly() && isFresh)):
		return nil
	case c.Ended:
		returns := 0
		if isWithin(c.Gone, now, flapMemory) {
			returns = min(max(c.Returns, 0)+1, mostReturns)
		}
		*c = condition{Fact: f, Since: now, Said: now, Returns: returns}
		if returns == mostReturns {
			f.Message += "; this keeps coming back, so its end is told only after an hour without it"
		}
	case f.Kind.isRepeated() && !isFresh:
		c.Fact, c.Said, c.Gone = f, now, time.Time{}
		if c.Since.Before(now) {
			f.Message = "still, after " + units.Duration(now.Sub(c.Since)) + ": " + f.Message
		}
	default:
		c.Gone = time.Time{}
		return nil
	}
	return []Fact{f}
}

func (c *condition) miss(seen findings, now time.Time) []Fact {
	if c.Ended || isWithin(c.Since, now, seen.age) {
		return nil
	}
	settle := seen.verdict(c.Fact)
	if settle == Undecided {
		return nil
	}
	if c.Returns >= mostReturns {
		settle = flapSettle
	}
	if c.Gone.IsZero() || c.Gone.After(now) {
		c.Gone = now
	}
	if now.Sub(c.Gone) < settle {
		return nil
	}
	c.Ended = true
	if !c.Kind.isHourly() {
		c.Said = now
	}
	return endOf(c.Fact, max(c.Gone.Sub(c.Since), 0))
}

func endOf(f Fact, lasted time.Duration) []Fact {
	after := "after " + units.Duration(lasted)
	switch {
	case f.Kind == BrokerDown && f.Broker != nil:
		f.Kind, f.Message = BrokerUp, units.Brokers([]int32{*f.Broker})+" is back, "+after
	case f.Kind == LogDirFailed && f.Broker != nil:
		f.Kind, f.Message = LogDirBack, f.LogDir+" of "+units.Brokers([]int32{*f.Broker})+" is no longer offline, "+after
	case f.Kind == NeedsPerson:
		f.Kind, f.Message = Resolved, "over, "+after+": "+f.Message
	case f.Kind == Outage:
		f.Kind, f.Message = OutageEnded, "over, "+after+": "+f.Message
	default:
		return nil
	}
	return []Fact{f.cleaned()}
}
