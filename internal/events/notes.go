package events

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"kafka/internal/formats/units"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/marks"
)

// Other packages' notes, whose successive versions tell a story.
const (
	marksNote        = "marks"
	restraintsNote   = "restraints"
	reservationsNote = "reservations"
)

const retiring = "retiring"

func ofMarks(old, fresh json.RawMessage) (facts []Fact) {
	before, after := ledger.Decode[marks.Marks](old), ledger.Decode[marks.Marks](fresh)
	tell := func(kind Kind, m marks.Mark, words string) {
		f := ofBroker(m.Broker)
		if m.Dir != "" {
			f = ofLogDir(m.Broker, m.Dir)
		}
		f.Kind, f.Message = kind, m.Subject()+words
		facts = append(facts, f)
	}
	for _, m := range onlyIn(before, after) {
		if m.Kind == retiring && slices.Contains(after.Gone, m.Broker) {
			tell(Unmarked, m, " is retired, and has left the cluster")
		} else {
			tell(Unmarked, m, " is no longer marked as "+m.Kind)
		}
	}
	for _, m := range onlyIn(after, before) {
		tell(Marked, m, " is marked as "+m.Kind)
	}
	return facts
}

// onlyIn returns the marks that the others lack, whoever set them and when.
func onlyIn(these, others marks.Marks) []marks.Mark {
	list := func(all marks.Marks) []marks.Mark {
		bare := lists.Map(all.Bars, func(m marks.Mark) marks.Mark {
			return marks.Mark{Kind: m.Kind, Broker: m.Broker, Dir: m.Dir}
		})
		for _, id := range slices.Sorted(maps.Keys(all.Retiring)) {
			bare = append(bare, marks.Mark{Kind: retiring, Broker: id})
		}
		return bare
	}
	known := lists.Set(list(others))
	return lists.Filter(list(these), func(m marks.Mark) bool { return !known[m] })
}

func ofReservations(c *ledger.Change) (facts []Fact) {
	type note struct{ Nodes []marks.Reservation }
	old := lists.Set(lists.Map(ledger.Decode[note](c.Old).Nodes, func(r marks.Reservation) string { return r.Name }))
	for _, r := range ledger.Decode[note](c.New).Nodes {
		if !old[r.Name] {
			f := ofBroker(r.Node)
			f.Kind, f.Message = StopAllowed, fmt.Sprintf("node %d was allowed to stop", r.Node)
			facts = append(facts, f)
		}
	}
	return facts
}

func ofSnooze(c *ledger.Change) []Fact {
	type snooze struct {
		Until time.Time `json:"snoozed_until"`
	}
	until := ledger.Decode[snooze](c.New).Until
	if until.Equal(ledger.Decode[snooze](c.Old).Until) {
		return nil
	}
	f := Fact{Kind: Snoozed, Subject: "snooze", Message: "the healers are not snoozed any more"}
	if span := until.Sub(c.At); span > 0 {
		f.Message = "the healers are snoozed for " + units.Duration(span.Round(time.Second))
	}
	return []Fact{f}
}
