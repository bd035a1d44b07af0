package cluster

import (
	"encoding/json"
	"time"

	"kafka/internal/formats/units"
)

// Run is a paced run that has not ended.
type Run struct {
	ID   string `json:"id"`
	Host string `json:"host"`
	// Standing is nil for a run that shows only a marker.
	*Standing
}

func (r Run) String() string { return "run " + r.ID + " from " + r.Host }

// Standing is what every host can tell of a run that is kept in the cluster.
type Standing struct {
	User    string `json:"user"`
	Request string `json:"request"`

	// Held says that a process on Holder is carrying it out. Heard is when one last said so.
	Held   bool      `json:"held"`
	Holder string    `json:"holder,omitempty"`
	Heard  time.Time `json:"heard"`
	// Queued says that it was recorded for someone to resume, and nobody has.
	Queued bool `json:"queued"`
	Paused bool `json:"paused"`
	// OutsideWindow says that none of its Windows is open.
	Windows       []string `json:"windows,omitempty"`
	OutsideWindow bool     `json:"outside_window"`
	// Waiting says why it starts nothing, or is empty.
	Waiting string `json:"waiting,omitempty"`
	// Resting says that it is meant to start nothing now.
	Resting bool `json:"-"`
	// Neglected is how long it could have advanced, and nobody has held it.
	Neglected time.Duration `json:"-"`
	// LetGo says that its last process ended in good order, as on Ctrl-C. Otherwise its claim Lapses by a broker's clock.
	LetGo  bool      `json:"-"`
	Lapses time.Time `json:"-"`
	// Remedy is set for a run that kafka heal began.
	Remedy *Remedy `json:"remedy,omitempty"`
	// Unverified says that it cannot be traced to a login with rights on the cluster, so nobody else carries it on.
	Unverified bool `json:"unverified,omitempty"`

	Moves       int   `json:"moves"`
	Done        int   `json:"done"`
	Left        int   `json:"left"`
	Bytes       int64 `json:"bytes"`
	CopiedBytes int64 `json:"copied_bytes"`
	// SecondsLeft counts the closed hours, and is -1 until it can be told.
	SecondsLeft int64 `json:"seconds_left"`

	// Restart is set for a rolling restart, which has no moves.
	Restart *Roll `json:"restart,omitempty"`
}

// Roll is how far a rolling restart has got.
type Roll struct {
	Nodes  []int32 `json:"nodes"`
	ByRack bool    `json:"by_rack,omitempty"`
	// Ordered says that Nodes is in the order that the operator gave.
	Ordered bool    `json:"ordered,omitempty"`
	Done    []int32 `json:"done"`
	// LastBack is when the latest of those was back, by the clock of the host that saw it.
	LastBack time.Time `json:"last_back,omitzero"`
	// Begun holds the nodes whose command may have been run. Went says that it has been, and that they were seen to go.
	Begun []int32 `json:"begun,omitempty"`
	Went  bool    `json:"went,omitempty"`
	// Places says where those are, since a cluster may forget that of a broker which is down.
	Places map[int32]Place `json:"places,omitempty"`
	// Absent holds the other nodes that were down from the start. The roll does not wait for them.
	Absent []int32 `json:"absent,omitempty"`
}

// RollStep is an update of a rolling restart. Its time is by the clock of the host that carried the restart out.
type RollStep struct {
	Nodes []int32   `json:"nodes"`
	Step  string    `json:"step"`
	At    time.Time `json:"at"`
}

// The steps of a turn. One that is taken again after a halt is recorded again.
const (
	StepBegun = "begun" // the command is about to be run
	StepWent  = "went"  // it has ended, and the nodes were seen to go
	StepBack  = "back"  // they are in sync
)

// Place is where a node is. Either part may be unknown.
type Place struct {
	Host string `json:"host"`
	Rack string `json:"rack"`
}

// Left returns the nodes that are not done, those begun included. Do not modify it.
func (r *Roll) Left() []int32 { return Without(r.Nodes, r.Done) }

// RestartJob is what the ledger calls a rolling restart. The detail of its progress is a Roll.
const RestartJob = "restart"

// IsRestart reports whether the run is a rolling restart.
func (r Run) IsRestart() bool { return r.Standing != nil && r.Restart != nil }

// ResumeRestart is what carries a rolling restart on.
const ResumeRestart = "kafka restart --resume --exec COMMAND"

// Remainder says what the run has left, as in "2 of 6 moves".
func (s *Standing) Remainder() string {
	if s.Restart != nil {
		return units.Number(len(s.Restart.Left())) + " of " + units.Count(len(s.Restart.Nodes), "node")
	}
	return units.Number(s.Left) + " of " + units.Count(s.Moves, "move")
}

// Remedy marks a run that kafka heal began.
type Remedy struct {
	Kind string `json:"kind"`
	// Causes names the sightings that it answers.
	Causes []string `json:"causes"`
	// Replaces is the run that it plans again.
	Replaces string `json:"replaces,omitempty"`
	// Partial says that the day's bytes did not cover the job.
	Partial bool `json:"partial,omitempty"`
}

// Ledger is what the topic of runs says beside its unfinished runs.
type Ledger struct {
	// Now is the time of its last record, by the clock of the broker that led it in Epoch.
	Now   time.Time
	Epoch int32
	// Turn rises with whatever outdates a decision.
	Turn int64
	// Recent has its latest runs of moves, oldest first. Notes has what their owners keep there, by name.
	Recent []RecentRun
	Notes  map[string]json.RawMessage
	// Unproven has the later versions of notes that have no digest. Suspects names those, and more.
	Unproven map[string]json.RawMessage
	Suspects []Suspect
	// AwaitsDigests says that the cluster shows no digest, though it has client quotas.
	AwaitsDigests bool
}

// RecentRun is a run of moves that the cluster's topic has lately seen. Its times are a broker's.
type RecentRun struct {
	ID, Request, State string
	Remedy             *Remedy
	// Undoes is the run that it rolls back.
	Undoes  string
	Bytes   int64
	Updated time.Time
	// Opposed is when a person cancelled it, or one of its moves, or else zero.
	Opposed time.Time
}

// Day is 24 hours.
const Day = 24 * time.Hour
