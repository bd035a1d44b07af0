package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
)

const (
	// electionTime is how long the quorum has no leader after the loss of one.
	electionTime = 2 * time.Second
	// fetchWait is how long the leader holds a voter's fetch, and so may credit it to one that has since died.
	fetchWait = 500 * time.Millisecond
)

// Voter is a KRaft controller. It may have a broker's id, and then it is that process.
type Voter struct {
	ID   int32
	Dead bool
	// Removed is set once it has left a dynamic quorum, and Unregistered once the cluster has forgotten it.
	Removed, Unregistered bool
	// Unlisted says that the brokers' properties do not name it.
	Unlisted  bool
	directory [16]byte

	// since is when it died, or when it will have caught up after a start. shown is the last that the leader knows.
	since, shown time.Time
	starts       int
}

// AddVoters gives the cluster its controllers. With none it has one, 9000, that is away only in an Outage.
func (s *Simulation) AddVoters(ids ...int32) {
	for _, id := range ids {
		s.Voters = append(s.Voters, &Voter{ID: id})
	}
	s.active = s.Voters[0]
}

// MakeQuorumDynamic lets voters be removed.
func (s *Simulation) MakeQuorumDynamic() {
	for i, v := range s.Voters {
		v.directory[0] = byte(i + 1)
	}
}

// ControllersOf returns the controllers that a broker's properties name.
func (a *Actor) ControllersOf(ctx context.Context, _ int32) (addresses []string, err error) {
	for _, v := range a.Voters {
		if !v.Unlisted {
			addresses = append(addresses, nodeAddress(v.ID))
		}
	}
	return addresses, ctx.Err()
}

// RemoveVoter takes a voter out of the quorum. It fails the test if that costs the majority.
func (a *Actor) RemoveVoter(ctx context.Context, voter cluster.Voter) error {
	return Change(ctx, a, "remove voter", []int32{voter.ID}, func(id int32) error {
		v := a.Voter(id)
		if v.Removed || v.directory != voter.Directory || v.directory == [16]byte{} {
			return cluster.ErrRefused
		}
		if v.Removed = true; !a.HasMajority() {
			a.Complain("voter %d was removed, and the rest have no majority", id)
		}
		if v == a.active {
			a.active, a.leaderless = nil, a.clock
		}
		return nil
	}, func(id int32) int32 { return id })[voter.ID]
}

// UnregisterController fails the test if the controller runs or votes.
func (a *Actor) UnregisterController(ctx context.Context, id int32) error {
	return Change(ctx, a, "unregister controller", []int32{id}, func(id int32) error {
		if v := a.Voter(id); v != nil {
			if v.Unregistered = true; !v.Dead || !v.Removed {
				a.Complain("controller %d was unregistered while it ran or voted", id)
			}
		}
		return nil
	}, func(id int32) int32 { return id })[id]
}

// Voter returns the voter with that id, or nil.
func (s *Simulation) Voter(id int32) *Voter {
	if i := slices.IndexFunc(s.Voters, func(v *Voter) bool { return v.ID == id }); i >= 0 {
		return s.Voters[i]
	}
	return nil
}

// KillVoter ends a controller.
func (s *Simulation) KillVoter(id int32) {
	v := s.Voter(id)
	if s.follows(v) {
		v.shown = s.clock.Add(time.Duration(s.Random.Int64N(int64(fetchWait))))
	}
	if v.Dead, v.since = true, s.clock; v == s.active || !s.HasMajority() {
		s.active, s.leaderless = nil, s.clock
	}
}

// ReviveVoter starts a controller, which takes that long to catch up.
func (s *Simulation) ReviveVoter(id int32, catchUp time.Duration) {
	v := s.Voter(id)
	v.Dead, v.since, v.starts = false, s.clock.Add(catchUp), v.starts+1
}

func (s *Simulation) follows(v *Voter) bool { return !v.Dead && !v.Removed && !v.since.After(s.clock) }

// HasMajority reports whether most voters are alive and caught up.
func (s *Simulation) HasMajority() bool {
	sound, voting := 0, 0
	for _, v := range s.Voters {
		if !v.Removed {
			voting++
		}
		if s.follows(v) {
			sound++
		}
	}
	return len(s.Voters) == 0 || sound > voting/2
}

// ActiveVoter returns the quorum's leader, or nil. It holds an election that is due.
func (s *Simulation) ActiveVoter() *Voter {
	if s.active == nil && len(s.Voters) > 0 && s.HasMajority() && s.clock.Sub(s.leaderless) >= electionTime {
		for s.quorumEpoch++; s.active == nil || !s.follows(s.active); {
			s.active = s.Voters[s.Random.IntN(len(s.Voters))]
		}
		for _, v := range s.Voters {
			v.shown = time.Time{}
		}
	}
	return s.active
}

func (s *Simulation) controllerAway() bool {
	return s.Outage || (len(s.Voters) > 0 && s.ActiveVoter() == nil)
}

func (s *Simulation) viewQuorum() *cluster.Quorum {
	const onlyVoter = 9000
	switch {
	case s.ZooKeeper:
		return nil
	case s.controllerAway():
		return &cluster.Quorum{Lost: "no active controller answered"}
	case len(s.Voters) == 0:
		return &cluster.Quorum{Leader: onlyVoter, Now: s.clock,
			Voters: []cluster.Voter{{ID: onlyVoter, Address: nodeAddress(onlyVoter), CaughtUp: s.clock}}}
	}
	skew := time.Duration(s.active.ID%3-1) * s.brokerSkew()
	q := &cluster.Quorum{Leader: s.active.ID, Epoch: s.quorumEpoch, Now: s.clock.Add(skew)}
	for _, v := range s.Voters {
		if v.Removed {
			if !v.Dead {
				q.Observers = append(q.Observers, v.ID)
			}
			continue
		}
		shown := cluster.Voter{ID: v.ID, Address: nodeAddress(v.ID), Directory: v.directory}
		if v == s.active {
			shown.CaughtUp = q.Now
		} else if s.follows(v) {
			shown.CaughtUp = s.clock.Truncate(fetchWait).Add(skew)
		} else if !v.shown.IsZero() {
			shown.CaughtUp = q.Now.Add(min(v.shown.Sub(s.clock), 0))
		}
		q.Voters = append(q.Voters, shown)
	}
	slices.SortFunc(q.Voters, func(a, b cluster.Voter) int { return int(a.ID - b.ID) })
	return q
}

func nodeAddress(id int32) string { return fmt.Sprintf("node%d:9092", id) }
