package journal

import (
	"time"

	"kafka/internal/cluster"
)

// The states that tell an Unfinished run's cases apart.
const (
	Running     State = "running"
	Interrupted State = "interrupted"
	InQueue     State = "queued"
	Paused      State = "paused"
)

// Summary is a run as commands report it.
type Summary struct {
	ID        string    `json:"run"`
	ClusterID string    `json:"cluster_id"`
	State     State     `json:"state"`
	Reason    string    `json:"reason,omitempty"`
	Host      string    `json:"host"`
	User      string    `json:"user"`
	Request   string    `json:"request"`
	Undoes    string    `json:"undoes,omitempty"`
	Started   time.Time `json:"started"`
	Updated   time.Time `json:"updated"`
	// Remedy is set for a run that kafka heal began.
	Remedy *cluster.Remedy `json:"remedy,omitempty"`

	Moves     int   `json:"moves"`
	Done      int   `json:"done"`
	InFlight  int   `json:"in_flight"`
	Bytes     int64 `json:"bytes"`
	DoneBytes int64 `json:"done_bytes"`
	// WorstLatencyMillis is the longest that a write with acks=all was seen to take while it copied. 0 is unknown.
	WorstLatencyMillis int64 `json:"worst_latency_ms,omitempty"`

	// Standing is set for an unfinished run in the cluster.
	Standing *cluster.Standing `json:"standing,omitempty"`
	// Restart is set for a rolling restart that the cluster's topic has.
	Restart *cluster.Roll `json:"restart,omitempty"`

	// Lost names the partitions that it brings back empty. A list of runs has only the first few.
	Lost []string `json:"lost,omitempty"`

	Unmet []string `json:"unmet"`
	// Partitions is also a plan's list.
	Partitions []MoveSummary `json:"partitions,omitempty"`
}

// MoveSummary is one move of a Summary.
type MoveSummary struct {
	cluster.Assignment
	OldReplicas []int32 `json:"old_replicas"`
	SizeBytes   int64   `json:"size_bytes"`
	Phase       Phase   `json:"phase"`
	Reason      string  `json:"reason,omitempty"`
}

// Summarize sums the run up, with its moves or without.
func (r *Run) Summarize(withMoves bool) Summary {
	s := Summary{
		ID: r.ID, ClusterID: r.ClusterID, State: r.State, Host: r.Host, User: r.User, Request: r.Request,
		Undoes: r.Undoes, Remedy: r.Remedy,
		Started: r.Started, Updated: r.Updated, Moves: len(r.Moves), Done: r.Count(Done),
		Reason: r.Reason, Unmet: append([]string{}, r.Unmet...), WorstLatencyMillis: r.WorstLatency.Milliseconds(),
	}
	for i := range r.Moves {
		m := &r.Moves[i]
		if s.Bytes += m.CopyBytes(); m.Status.Phase == Done {
			s.DoneBytes += m.CopyBytes()
		}
		if m.AcceptsLoss {
			s.Lost = append(s.Lost, m.String())
		}
		phase := m.Status.Phase
		if phase.InFlight() && r.State == Stopped && r.Reason == "" {
			phase = Cancelled
		} else if phase.InFlight() {
			s.InFlight++
		}
		if withMoves {
			s.Partitions = append(s.Partitions, MoveSummary{
				Assignment: m.Target(), OldReplicas: m.From.Replicas, SizeBytes: m.SizeBytes, Phase: phase,
				Reason: m.Status.Reason,
			})
		}
	}
	return s
}
