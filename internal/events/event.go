// Package events tells people what has happened. A Feed makes one timeline of the ledger's records. A Watch adds what
// only a healer sees, once for the cluster, and a Courier posts the timeline to a webhook. A Host speaks for itself
// where the cluster's topic cannot.
//
// Anyone who may write to the topic may have written any of this, so all text is cleaned and bounded as it is read.
package events

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"kafka/internal/formats/units"
	"kafka/internal/ledger"
)

// Kind says what sort of thing happened. Scripts match on these names.
type Kind string

// What healers see and do.
const (
	BrokerDown   Kind = "broker_down"
	BrokerUp     Kind = "broker_up"
	LogDirFailed Kind = "log_dir_failed"
	LogDirBack   Kind = "log_dir_back"
	NeedsPerson  Kind = "needs_person"
	Resolved     Kind = "resolved"
	HealerActed  Kind = "healer_acted"
)

// What one host says for itself.
const (
	Outage        Kind = "outage"
	OutageEnded   Kind = "outage_ended"
	WebhookFailed Kind = "webhook_failed"
)

// The life of a run.
const (
	RunStarted     Kind = "run_started"
	RunQueued      Kind = "run_queued"
	RunPaused      Kind = "run_paused"
	RunResumed     Kind = "run_resumed"
	RunInterrupted Kind = "run_interrupted"
	RunTakenOver   Kind = "run_taken_over"
	RunEnded       Kind = "run_ended"
	NodeRestarting Kind = "node_restarting"
	NodeRestarted  Kind = "node_restarted"
)

// What people ask for, beside runs.
const (
	DataLoss        Kind = "data_loss"
	Marked          Kind = "marked"
	Unmarked        Kind = "unmarked"
	StopAllowed     Kind = "stop_allowed"
	Snoozed         Kind = "snoozed"
	PolicyChanged   Kind = "policy_changed"
	Confirmed       Kind = "confirmed"
	ThrottleChanged Kind = "throttle_changed"
	MovesCancelled  Kind = "moves_cancelled"
	LeadersElected  Kind = "leaders_elected"
)

// These bound what is read and written.
const (
	longestName    = 300
	longestMessage = 1500
	mostInRecord   = 500
	mostChanges    = 100
)

// Fact is what happened, as a notice in the ledger has it.
type Fact struct {
	Kind Kind `json:"kind"`
	// Subject is the same for the events about one thing, such as a failure and its end.
	Subject string `json:"subject"`
	Message string `json:"message"`
	Broker  *int32 `json:"broker,omitempty"`
	LogDir  string `json:"log_dir,omitempty"`
	Run     string `json:"run,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	// Changes are the statements of a policy that went, after "- ", and that came, after "+ ".
	Changes []string `json:"changes,omitempty"`
}

// Event is a fact with its time, and who recorded it.
type Event struct {
	// Key is the same wherever and however often the event is read or posted.
	Key  string    `json:"key"`
	Time time.Time `json:"time"`
	Fact
	User string `json:"user"`
	Host string `json:"host"`

	// position is its place in the log.
	position int64
}

func positionOf(offset int64) int64 { return offset * mostInRecord }

func clean(text string, most int) string { return ledger.Clip(units.Printable(text), most) }

func (f Fact) cleaned() Fact {
	f.Kind, f.Message = Kind(clean(string(f.Kind), 20)), clean(f.Message, longestMessage)
	f.Subject, f.LogDir = clean(f.Subject, longestName), clean(f.LogDir, longestName)
	f.Run, f.Remedy, f.Outcome = clean(f.Run, 64), clean(f.Remedy, 64), clean(f.Outcome, 64)
	changes := f.Changes
	f.Changes = nil
	for i, change := range changes {
		if i == mostChanges-1 && len(changes) > mostChanges {
			f.Changes = append(f.Changes, "and "+units.Number(len(changes)-i)+" more")
			break
		}
		f.Changes = append(f.Changes, clean(change, longestName))
	}
	return f
}

// by returns the fact as an event that has no key yet.
func (f Fact) by(p ledger.Person, at time.Time) Event {
	return Event{Time: at.UTC(), Fact: f.cleaned(), User: clean(p.User, 64), Host: clean(p.Host, 253)}
}

// Record adds a fact to the timeline. It fails where the topic does not exist.
func Record(ctx context.Context, topic *ledger.Topic, f Fact) error {
	if topic.Shunned {
		return nil
	}
	if topic.Unwritable != nil {
		return topic.Unwritable
	}
	return topic.Notice(ctx, []Fact{f.cleaned()})
}

// OfPolicy is the fact that a policy was applied.
func OfPolicy(first, reordered bool, removed, added []string) Fact {
	f := Fact{Kind: PolicyChanged, Subject: "policy"}
	for _, statement := range removed {
		f.Changes = append(f.Changes, "- "+statement)
	}
	for _, statement := range added {
		f.Changes = append(f.Changes, "+ "+statement)
	}
	var how string
	switch {
	case first:
		how = "it is the first"
	case reordered:
		how = "its rules are in another order"
	case f.Changes == nil:
		how = "only comments or layout differ"
	}
	f.Message = "a policy was applied: " + cmp.Or(how, fmt.Sprintf("%d removed, %d added", len(removed), len(added)))
	return f
}
