package cluster

import (
	"slices"
	"time"
)

// Quorum is the KRaft controllers, as the active one sees them. All of its times are by that one's clock.
type Quorum struct {
	// Lost says why no active controller answered, and Unread why one that did was not understood, or refused.
	// With either, the rest is empty.
	Lost, Unread string

	Leader, Epoch int32
	// Now is zero before Kafka 3.3, which tells no times.
	Now time.Time
	// Voters is sorted by id. Observers have fetched the log in the last seconds, and have no vote: brokers that
	// run, be they fenced, and controllers yet to join.
	Voters    []Voter
	Observers []int32
}

// IsDynamic reports whether voters can be added and removed, which takes kraft.version 1. Only then do they have
// directory ids.
func (q *Quorum) IsDynamic() bool {
	return len(q.Voters) > 0 && !slices.ContainsFunc(q.Voters, func(v Voter) bool { return v.Directory == [16]byte{} })
}

// Voter is one controller.
type Voter struct {
	ID      int32
	Address string // host:port, or "" where the cluster does not tell
	// CaughtUp is when it last had all of the leader's log, and zero if it never has under this leader.
	CaughtUp  time.Time
	Directory [16]byte
}

// voterLag is how long ago a sound voter may have been caught up. It fetches twice a second.
const voterLag = 2 * time.Second

// QuorumLost reports whether the quorum was asked for, and has no active controller. Moves are then unknown.
func (c *Cluster) QuorumLost() bool { return c.Quorum != nil && c.Quorum.Lost != "" }

// Voter returns the voter with that id, or nil. A nil quorum has none.
func (q *Quorum) Voter(id int32) *Voter {
	if q != nil {
		if i := slices.IndexFunc(q.Voters, func(v Voter) bool { return v.ID == id }); i >= 0 {
			return &q.Voters[i]
		}
	}
	return nil
}

// Majority is how many voters it takes to elect a leader, and to change anything.
func (q *Quorum) Majority() int { return len(q.Voters)/2 + 1 }

// Behind returns the voters that are down or lag. One that was killed a moment ago is not among them yet.
func (q *Quorum) Behind() []int32 { return q.BehindSince(q.Now.Add(-voterLag)) }

// BehindSince returns the voters that have not been caught up at any time from then on.
func (q *Quorum) BehindSince(then time.Time) (ids []int32) {
	for _, v := range q.Voters {
		if v.ID != q.Leader && (v.CaughtUp.IsZero() || v.CaughtUp.Before(then)) {
			ids = append(ids, v.ID)
		}
	}
	return ids
}

// IsActiveController reports whether that node is, in an observation with the quorum.
func (c *Cluster) IsActiveController(id int32) bool {
	if c.Quorum != nil {
		return c.Quorum.Voter(id) != nil && c.Quorum.Leader == id
	}
	return c.Broker(id) != nil && c.Broker(id).Controller
}
