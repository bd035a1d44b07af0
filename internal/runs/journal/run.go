// Package journal is a run of moves as a value: the plan, the old placement, and how far each move got. It also keeps
// the file from which a host can undo one of its runs.
package journal

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

// Version is the format that this release writes.
const Version = 1

// State is how a run ended, or Unfinished.
type State string

// The states of a run.
const (
	Unfinished State = "unfinished"
	Finished   State = "done"
	Incomplete State = "incomplete" // it ended, but some moves were not made
	Detached   State = "detached"
	Stopped    State = "cancelled"
)

// Phase is how far one move got.
type Phase string

// The phases of a move.
const (
	Queued    Phase = "queued"
	Starting  Phase = "starting" // it may or may not have been submitted
	Started   Phase = "started"
	Done      Phase = "done"
	Cancelled Phase = "cancelled" // by someone else
	Changed   Phase = "changed"   // by someone else, so left alone
	Deleted   Phase = "deleted"   // its topic is gone
	Failed    Phase = "failed"
)

// CancelledByOther is the reason of a move that was seen in flight, and then back where it began.
const CancelledByOther = "someone else cancelled the move"

// InFlight reports whether the move has begun, or may have, and has not ended.
func (p Phase) InFlight() bool { return p == Starting || p == Started }

// Ended reports whether a run has nothing more to do for the move.
func (p Phase) Ended() bool { return p != Queued && !p.InFlight() }

// Placement is a partition's replicas in order, with their log dirs where those matter.
type Placement struct {
	Replicas []int32  `json:"replicas"`
	LogDirs  []string `json:"log_dirs,omitempty"`
}

// Move is one partition's part in a run.
type Move struct {
	cluster.TopicPartition
	// TopicID is "" where the cluster, or the release that wrote the journal, had none.
	TopicID   string    `json:"topic_id,omitempty"`
	From      Placement `json:"from"`
	To        Placement `json:"to"`
	Leader    int32     `json:"leader"` // before the move
	SizeBytes int64     `json:"size_bytes"`
	// Stage orders the moves of several plan files.
	Stage int `json:"stage,omitempty"`
	// AcceptsLoss allows an unclean election, should every old replica still be lost once the move has begun.
	AcceptsLoss bool `json:"accepts_loss,omitempty"`

	Status Status `json:"-"`
}

// Status is what events have said of a move.
type Status struct {
	Phase Phase `json:"phase"`
	// Epoch is the partition's leader epoch when the move was Starting.
	Epoch  int32  `json:"leader_epoch,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Source returns the old placement as a plan entry.
func (m *Move) Source() cluster.Assignment { return m.assign(m.From) }

// Target returns the new placement as a plan entry.
func (m *Move) Target() cluster.Assignment { return m.assign(m.To) }

func (m *Move) assign(p Placement) cluster.Assignment {
	return cluster.Assignment{TopicPartition: m.TopicPartition, Replicas: p.Replicas, LogDirs: p.LogDirs}
}

// Joining returns the brokers that get a new copy.
func (m *Move) Joining() []int32 { return cluster.Without(m.To.Replicas, m.From.Replicas) }

// In returns the move's partition, or nil if its topic is gone. A new topic of the same name is another topic.
func (m *Move) In(c *cluster.Cluster) *cluster.Partition {
	if id := c.Topics[m.Topic].ID; id != m.TopicID && id != "" && m.TopicID != "" {
		return nil
	}
	return c.Partition(m.TopicPartition)
}

// Underway reports whether p is moving to this move's target.
func (m *Move) Underway(p *cluster.Partition) bool {
	return p != nil && p.Moving() && slices.Equal(p.Target(), m.To.Replicas)
}

// Run is a plan that is carried out. As JSON it is the first line of its file.
type Run struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	ClusterID string    `json:"cluster_id"`
	Host      string    `json:"host"`
	User      string    `json:"user"`
	Started   time.Time `json:"started"`
	// Request is what was asked for, in words. Key is the same for the same request.
	Request string `json:"request"`
	Key     string `json:"key"`
	// Job is set only in the file that release 8d60361 wrote for a rolling restart.
	Job string `json:"job,omitempty"`
	// Undoes is the run that this one rolls back.
	Undoes string `json:"undoes,omitempty"`
	// Remedy is set for a run that kafka heal began.
	Remedy   *cluster.Remedy `json:"remedy,omitempty"`
	Settings Settings        `json:"settings"`
	Moves    []Move          `json:"moves"`
	Goal     *Goal           `json:"goal,omitempty"`
	// Unmet is where the plan falls short, and then what the run left undone.
	Unmet []string `json:"unmet,omitempty"`
	// Shared says that a ledger has the run. Earlier releases kept a run in the file itself where it is not set.
	Shared bool `json:"shared,omitempty"`

	State   State     `json:"-"`
	Reason  string    `json:"-"`
	Marked  bool      `json:"-"`
	Rates   Rates     `json:"-"`
	Updated time.Time `json:"-"`
	// WorstLatency is the longest that a write was seen to take while the run copied. 0 is unknown.
	WorstLatency time.Duration `json:"-"`
	// Home is where the run was read from.
	Home Home `json:"-"`
	// Unverified says that no login with rights on the cluster is known to have begun it as it is. Sum is the same
	// for two readings of one run.
	Unverified bool   `json:"-"`
	Sum        string `json:"-"`
}

// Home is where a run is kept.
type Home int

// A run lives in one ledger. Its file stands in only where no ledger that has it can be read.
const (
	OwnFile Home = iota
	HostLedger
	TopicLedger
)

// Event is a change of a run, and a later line of its file.
type Event struct {
	Time time.Time `json:"time"`
	// Marked says that the run's marker is in the cluster. Its absence then means a cancel.
	Marked bool  `json:"marked,omitempty"`
	Shared bool  `json:"shared,omitempty"`
	State  State `json:"state,omitempty"`
	// Reason says why the run stopped, where nothing shows that it was cancelled.
	Reason   string    `json:"reason,omitempty"`
	Settings *Settings `json:"settings,omitempty"`
	Moves    []Update  `json:"moves,omitempty"`
	Unmet    []string  `json:"unmet,omitempty"`
}

// Update gives a move, by its index in the header, a new status.
type Update struct {
	Move int `json:"move"`
	Status
}

// NewID returns a run id that sorts by time.
func NewID(now time.Time) string {
	salt := make([]byte, 2)
	_, _ = rand.Read(salt) // it never fails
	return now.UTC().Format("20060102-150405-") + hex.EncodeToString(salt)
}

// Begin puts the run in the state that a header alone describes.
func (r *Run) Begin() {
	r.State, r.Marked, r.Updated = Unfinished, false, r.Started
	for i := range r.Moves {
		r.Moves[i].Status = Status{Phase: Queued}
	}
}

// Apply folds an event into the run.
func (r *Run) Apply(e Event) {
	// A run that detaches takes its marker away, and needs a new one if it is resumed.
	r.Updated, r.Marked = e.Time, (r.Marked || e.Marked) && e.State != Detached
	r.Reason = cmp.Or(e.Reason, r.Reason)
	r.State = cmp.Or(e.State, r.State)
	r.Shared = r.Shared || e.Shared
	r.Unmet = slices.Concat(r.Unmet,
		lists.Filter(e.Unmet, func(note string) bool { return !slices.Contains(r.Unmet, note) }))
	if e.Settings != nil {
		r.Settings = *e.Settings
	}
	for _, update := range e.Moves {
		r.Moves[update.Move].Status = update.Status
	}
}

// Count returns how many moves are in one of the phases.
func (r *Run) Count(phases ...Phase) int {
	count := 0
	for i := range r.Moves {
		if slices.Contains(phases, r.Moves[i].Status.Phase) {
			count++
		}
	}
	return count
}

// Topics returns the topics that the run moves.
func (r *Run) Topics() map[string]bool { return lists.Set(cluster.TopicsIn(r.Moves)) }

// Open returns how many moves have not ended.
func (r *Run) Open() int { return r.Count(Queued, Starting, Started) }

// Outcome returns the state of a run that goes no further.
func (r *Run) Outcome() State {
	switch {
	case r.Open() > 0:
		return Stopped
	case r.Count(Done, Deleted) < len(r.Moves):
		return Incomplete
	}
	return Finished
}

// LastMoves returns, for each partition, the latest move that one of the runs began. Runs are oldest first.
func LastMoves(runs []*Run) map[cluster.TopicPartition]*Move {
	moves := map[cluster.TopicPartition]*Move{}
	for _, run := range runs {
		for i := range run.Moves {
			if m := &run.Moves[i]; m.Status.Phase != Queued {
				moves[m.TopicPartition] = m
			}
		}
	}
	return moves
}

// Chains returns the indexes of each partition's moves. Plan files that work in phases
// give a partition several, each beginning where the one before it ends.
func Chains(moves []Move) [][]int {
	return lists.GroupBy(lists.Indexes(moves), func(i int) cluster.TopicPartition { return moves[i].TopicPartition })
}

// CopyBytes returns how much the move copies, between brokers and between log dirs.
func (m *Move) CopyBytes() int64 {
	copies := lists.Count(m.To.Replicas, func(broker int32) bool {
		return !slices.Contains(m.From.Replicas, broker) || m.Target().DirOf(broker) != ""
	})
	return int64(copies) * m.SizeBytes
}
