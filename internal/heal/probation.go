package heal

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
)

const (
	// firstProbation doubles with each relapse, up to longestProbation. A steady day forgives them.
	firstProbation   = 5 * time.Minute
	longestProbation = 160 * time.Minute
	mostRelapses     = 8
)

// Steadiness is how one broker has behaved.
type Steadiness struct {
	// Away says that it was down, slow or out of some ISR when last seen, and Leads that it led something.
	Away  bool `json:"away,omitempty"`
	Leads bool `json:"leads,omitempty"`
	// Returns counts the times that it has come back. Its probation lasts Until.
	Returns int       `json:"returns,omitempty"`
	Until   time.Time `json:"until,omitzero"`
	// Abandoned says that it went down with replicas, whose logs stay on its disks. Relieved is when it came back to
	// find them gone.
	Abandoned bool      `json:"abandoned,omitempty"`
	Relieved  time.Time `json:"relieved,omitzero"`
	// SlowSeen is when it was last seen to be slow, to within half a minute.
	SlowSeen time.Time `json:"slow_seen,omitzero"`
	// Paced is the rate that a healer has given its catching up.
	Paced int64 `json:"paced,omitempty"`
}

// condition is what one observation shows of a broker.
type condition struct{ down, lags, slow, holds, leads, preferred bool }

// conditionsIn leaves out our own topics, and the replicas that are still being copied or are on a failed disk.
func conditionsIn(c *cluster.Cluster, slow map[int32]string) map[int32]condition {
	found := make(map[int32]*condition, len(c.Brokers))
	for _, b := range c.Brokers {
		found[b.ID] = &condition{down: b.Down, slow: slow[b.ID] != ""}
	}
	for i := range c.Partitions {
		p := &c.Partitions[i]
		if cluster.IsOwnTopic(p.Topic) {
			continue
		}
		settled := !p.Moving() && p.Leader != cluster.NoLeader
		for n, id := range p.Replicas {
			if b := found[id]; b != nil {
				b.holds, b.leads, b.preferred = true, b.leads || p.Leader == id, b.preferred || (n == 0 && settled)
				b.lags = b.lags || (settled && !p.InSync(id) && len(c.Broker(id).FailedDirs()) == 0)
			}
		}
	}
	conditions := make(map[int32]condition, len(found))
	for id, b := range found {
		conditions[id] = *b
	}
	return conditions
}

// after returns the steadiness once the broker has been seen again. One that has lost all of its leaderships has been
// away, though no healer saw it go.
func (s Steadiness) after(seen condition, now time.Time) Steadiness {
	if seen.slow && now.Sub(s.SlowSeen) > 30*time.Second {
		s.SlowSeen = now
	}
	if seen.down || !seen.lags {
		s.Paced = 0
	}
	away := seen.down || seen.lags || now.Sub(s.SlowSeen) < slowLingers
	if !away && (s.Away || (s.Leads && !seen.leads && seen.preferred)) {
		if now.Sub(s.Until) > cluster.Day {
			s.Returns = 0
		}
		s.Until, s.Returns = now.Add(min(firstProbation<<s.Returns, longestProbation)), min(s.Returns+1, mostRelapses)
	}
	if !seen.down && !seen.holds && s.Abandoned {
		s.Relieved = now
	}
	s.Away, s.Leads, s.Abandoned = away, seen.leads, seen.down && (seen.holds || s.Abandoned)
	return s
}

// steadinessAfter returns every broker's. One that has yet to start for the first time has none, and one that the
// cluster has forgotten keeps its own for a month.
func steadinessAfter(known map[int32]Steadiness, seen map[int32]condition, now time.Time) map[int32]Steadiness {
	const remembered = 30 * cluster.Day
	all := map[int32]Steadiness{}
	for id, s := range known {
		if _, isListed := seen[id]; !isListed && !s.Away {
			s.Away, s.Leads, s.Until = true, false, now
		}
		if s.Abandoned || s.Until.IsZero() || now.Sub(s.Until) < remembered {
			all[id] = s
		}
	}
	for id, condition := range seen {
		if s, isKnown := known[id]; isKnown || !condition.down || condition.holds {
			all[id] = s.after(condition, now)
		}
	}
	return all
}

// onProbation returns the brokers that are up, and have not been steady for long enough.
func (j *judge) onProbation() []int32 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(j.steadiness)), func(id int32) bool {
		return !j.IsUp(id) || (!j.steadiness[id].Away && !j.Now.Before(j.steadiness[id].Until))
	})
}

// whyOnProbation is for a broker that is.
func (j *judge) whyOnProbation(id int32) string {
	if j.steadiness[id].Away {
		return fmt.Sprintf("broker %d is on probation until it has been steady for a while", id)
	}
	return fmt.Sprintf("broker %d has just returned, and is on probation for %s more",
		id, units.Duration(j.steadiness[id].Until.Sub(j.Now)))
}

// leftovers tells of the brokers that have come back within a day to find their replicas rebuilt elsewhere.
func (j *judge) leftovers() (notes []string) {
	for _, id := range slices.Sorted(maps.Keys(j.steadiness)) {
		if j.IsUp(id) && j.Now.Sub(j.steadiness[id].Relieved) < cluster.Day {
			notes = append(notes, fmt.Sprintf("broker %d is back, and its replicas were moved while it was down. Unless "+
				"its disks were wiped, their logs still take up room: under KRaft, delete the directories named *-stray "+
				"in its log dirs; under ZooKeeper, stop it and delete those of the partitions that it no longer holds", id))
		}
	}
	return notes
}
