package ledger

import (
	"encoding/json"
	"slices"
	"time"
)

// Outcome is how a run has ended.
type Outcome string

// The outcomes.
const (
	Unfinished Outcome = ""
	Done       Outcome = "done"
	Incomplete Outcome = "incomplete"
	Cancelled  Outcome = "cancelled"
	// Detached is for a run whose work Kafka goes on with. It alone can be claimed again.
	Detached Outcome = "detached"
)

func (o Outcome) isKnown() bool {
	return slices.Contains([]Outcome{Unfinished, Done, Incomplete, Cancelled, Detached}, o)
}

// Entry is one run.
type Entry struct {
	ID string `json:"id"`
	// Job names the kind of run, whose owner alone can read Head, Terms.Settings and Progress.Detail.
	Job     string          `json:"job"`
	Request string          `json:"request"`
	By      Person          `json:"by"`
	Started time.Time       `json:"started"`
	Head    json.RawMessage `json:"head,omitempty"`
	// From is an offset before all of the run's records, and Opened is that of its opening.
	From   int64 `json:"from"`
	Opened int64 `json:"opened,omitempty"`
	// Exclusive says that it keeps other such runs out while it is unfinished. Ahead says that it went ahead of some.
	Exclusive bool `json:"exclusive,omitempty"`
	Ahead     bool `json:"ahead,omitempty"`

	Terms    Note     `json:"terms"`
	Progress Progress `json:"progress"`
	Outcome  Outcome  `json:"outcome,omitempty"`
	Cancel   *Cancel  `json:"cancel,omitempty"`

	Claim Claim `json:"claim,omitzero"`
	// Asked is the offset of the latest record that the holder is to acknowledge.
	Asked   int64     `json:"asked,omitempty"`
	Updated time.Time `json:"updated,omitzero"`
}

// Terms are what can be changed of a run while it goes on.
type Terms struct {
	Paused   bool            `json:"paused,omitempty"`
	Settings json.RawMessage `json:"settings,omitempty"`
}

// Progress is how far a run has got, as its holder last said.
type Progress struct {
	// Waiting says why it starts nothing. Resting says that it is meant to.
	Waiting string `json:"waiting,omitempty"`
	Resting bool   `json:"resting,omitempty"`
	// Submitting says that the holder may be sending a change just now.
	Submitting bool `json:"submitting,omitempty"`
	// Outcome is set once no work is left, so that a cancel which comes then changes nothing.
	Outcome Outcome         `json:"outcome,omitempty"`
	Detail  json.RawMessage `json:"detail,omitempty"`
}

// Cancel is how a run was cancelled.
type Cancel struct {
	At time.Time `json:"at,omitzero"`
	// Withdrawn marks a run that had lost its use, which is no person's objection.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Reason is set where nothing shows that a person meant it.
	Reason string `json:"reason,omitempty"`
}

// Claim is the latest claim on a run that won.
type Claim struct {
	Name string `json:"name"`
	By   Person `json:"by"`
	Seq  int    `json:"seq"`
	// Spoke is the offset of its latest renewal, and Read how far its holder had read by then.
	Spoke int64 `json:"spoke"`
	Read  int64 `json:"read"`
	// Heard is the time of that renewal. Quiet is that, or when the present leader's clock took over.
	Heard time.Time `json:"heard"`
	Quiet time.Time `json:"quiet"`
	// Left says that the holder has let go, and Queued that it did so for another to go on.
	Left   bool `json:"left,omitempty"`
	Queued bool `json:"queued,omitempty"`
}

// IsUnfinished reports whether the run has yet to end.
func (e *Entry) IsUnfinished() bool { return e != nil && e.Outcome == Unfinished }

// HoldsCluster reports whether the run keeps others from beginning.
func (e *Entry) HoldsCluster() bool { return e.IsUnfinished() && e.Exclusive }

// IsOpen reports whether the run can still be claimed or cancelled.
func (e *Entry) IsOpen() bool { return e != nil && (e.Outcome == Unfinished || e.Outcome == Detached) }
