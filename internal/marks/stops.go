package marks

import (
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
)

// moment is a time by the clock of the broker that led our topic in that epoch.
type moment struct {
	time.Time
	epoch int32
}

func clockOf(l *ledger.Ledger) moment { return moment{l.Time(), l.State.Epoch} }

func (r Reservation) isSame(other Reservation) bool {
	return r.Node == other.Node && r.Name == other.Name && r.Stage == other.Stage
}

// review returns what an observation makes of the reservations. It tells only of those that were known before it.
func review(all, known []Reservation, c *cluster.Cluster, now moment) (left []Reservation) {
	for _, r := range all {
		if !slices.ContainsFunc(known, r.isSame) || r.outlasts(c, now, len(all)) {
			left = append(left, r)
		}
	}
	return left
}

// outlasts brings the reservation up to date, and reports whether it is still in force.
func (r *Reservation) outlasts(c *cluster.Cluster, now moment, crowd int) bool {
	switch {
	case r.Stage == Away && runs(c, r.Node):
		r.seeUp(c, crowd)
	case r.Stage == Up && (isDown(c, r.Node) || r.showsRestart(c)):
		r.Stage = Went
	}
	age := now.Sub(r.Counted)
	if now.epoch != r.Epoch {
		age -= mostSkew
	}
	if now.epoch > r.Epoch {
		r.Counted, r.Epoch = now.Time, now.epoch
	}
	if r.Stage != Went || (c.Broker(r.Node) == nil && c.Quorum.Voter(r.Node) == nil) {
		return age < ReservedFor
	}
	return !isBack(c, r.Node) && now.Sub(r.Since) < longestStop
}

// seeUp notes what the node leads. Where a crowd is reserved, each has less room in the note.
func (r *Reservation) seeUp(c *cluster.Cluster, crowd int) {
	most := min(max(120/crowd, 1), 3)
	r.Stage, r.Led, r.Term = Up, nil, nil
	for i := 0; i < len(c.Partitions) && len(r.Led) < most; i++ {
		if p := &c.Partitions[i]; p.Leader == r.Node && len(p.Replicas) > 0 && p.Replicas[0] == r.Node && !p.Moving() {
			r.Led = append(r.Led, Leadership{TopicPartition: p.TopicPartition, Replicas: p.Replicas, Epoch: p.LeaderEpoch})
		}
	}
	if c.Quorum != nil && c.IsActiveController(r.Node) && c.Broker(r.Node) == nil {
		r.Term = new(c.Quorum.Epoch)
	}
}

// showsRestart reports whether the node has lost all that it led, be it only for a while. A preferred leader does not
// otherwise, unless its partition is reassigned.
func (r *Reservation) showsRestart(c *cluster.Cluster) (shown bool) {
	for _, led := range r.Led {
		p := c.Partition(led.TopicPartition)
		if p == nil || !slices.Equal(p.Replicas, led.Replicas) {
			continue
		}
		isLost, wasRegained := p.Leader != r.Node && p.LeaderEpoch > led.Epoch, p.LeaderEpoch >= led.Epoch+led.Slack+2
		if !isLost && !wasRegained {
			return false
		}
		shown = true
	}
	return shown || (r.Term != nil && c.Quorum != nil && c.Quorum.Epoch > *r.Term)
}

// runs reports whether the node answers as a broker, or else keeps up as a voter.
func runs(c *cluster.Cluster, id int32) bool {
	if c.Broker(id) != nil {
		return c.Answers(id)
	}
	return c.Quorum.Voter(id) != nil && !slices.Contains(c.Quorum.Behind(), id)
}

// isDown takes only the cluster's word: this host may be cut off, and a new leader has not heard from its voters yet.
func isDown(c *cluster.Cluster, id int32) bool {
	if b := c.Broker(id); b != nil {
		return b.Down
	}
	voter := c.Quorum.Voter(id)
	return voter != nil && !voter.CaughtUp.IsZero() && !runs(c, id)
}

// isBack reports whether the node runs, and has every replica in sync that can be.
func isBack(c *cluster.Cluster, id int32) bool {
	if q := c.Quorum; !runs(c, id) || (q.Voter(id) != nil && !q.Now.IsZero() && slices.Contains(q.Behind(), id)) {
		return false
	}
	for i := range c.Partitions {
		p := &c.Partitions[i]
		if slices.Contains(p.Replicas, id) && p.Leader != cluster.NoLeader && p.Lags(id) && !c.OnFailedDisk(p, id) {
			return false
		}
	}
	return true
}
