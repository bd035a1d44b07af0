package marks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
	"kafka/internal/lists"
)

const (
	reservationsNote = "reservations"
	// ReservedFor is how long a node has to go.
	ReservedFor = 5 * time.Minute
	// mostSkew is added where two brokers' clocks have to be compared.
	mostSkew = 15 * time.Minute
	// longestStop ends a reservation whose node may have come back unseen, and be down for another reason now.
	longestStop = cluster.Day
)

// Stage is what has been seen of a node since it was reserved.
type Stage string

// The stages.
const (
	// Away is for a node that did not answer when it was reserved. Its return is no sign that its stop is over.
	Away Stage = "away"
	Up   Stage = "up"
	Went Stage = "went"
)

// Reservation says that a node has been allowed to stop. Until it ends, the node counts as gone.
type Reservation struct {
	Node int32  `json:"node"`
	By   string `json:"by"`
	// Name tells it from an earlier one of the node.
	Name  string    `json:"name"`
	Since time.Time `json:"since"`
	Stage Stage     `json:"stage"`
	// Counted is where its time is counted from, by the clock of the broker that led our topic in Epoch.
	Counted time.Time `json:"counted"`
	Epoch   int32     `json:"epoch"`

	// Led holds a few partitions that the node led, and Term the quorum's epoch if it led that. Kafka tells no start
	// time, so only these show a restart that nobody watched.
	Led  []Leadership `json:"led,omitempty"`
	Term *int32       `json:"term,omitempty"`
}

// Leadership is a partition as its preferred leader led it.
type Leadership struct {
	cluster.TopicPartition
	Replicas []int32 `json:"replicas"`
	Epoch    int32   `json:"epoch"`
	// Slack counts the stops of followers since, each of which raises the epoch before Kafka 3.6.
	Slack int32 `json:"slack,omitempty"`
}

// reservations is the note. Nodes is sorted.
type reservations struct {
	Nodes []Reservation `json:"nodes,omitempty"`
}

// Reserved returns the reservations that are in force, by node. now stands in for the brokers' clock.
// The observation needs the logs and the notes, and the quorum for a controller's reservation to end before its time.
func Reserved(c *cluster.Cluster, now time.Time) []Reservation {
	all := ledger.Observed[reservations](c, reservationsNote).Nodes
	return review(all, all, c, moment{now, c.Ledger.Epoch})
}

// Recorded returns the reservations that nobody has ended, as of the last reading of the log.
func Recorded(l *ledger.Ledger) []Reservation {
	return ledger.Read[reservations](l, reservationsNote).Nodes
}

// Nodes returns the reservations' nodes.
func Nodes(all []Reservation) []int32 {
	return lists.Map(all, func(r Reservation) int32 { return r.Node })
}

// NeedTending reports whether the observation shows a reserved node to have gone, or to be back.
func NeedTending(l *ledger.Ledger, c *cluster.Cluster) bool {
	all := Recorded(l)
	return !slices.EqualFunc(all, review(all, all, c, clockOf(l)), Reservation.isSame)
}

// Tend records which reserved nodes have gone, and ends the reservations that are over. It observes for itself, since
// only what is seen after a reservation was read can tell anything of it. It costs nothing where there is none.
func Tend(ctx context.Context, l *ledger.Ledger) error {
	if len(Recorded(l)) == 0 {
		return nil
	}
	if err := l.Touch(ctx); err != nil {
		return err
	}
	known, now := Recorded(l), clockOf(l)
	c, err := l.Observe(ctx, cluster.Everything().WithQuorum())
	if err != nil {
		return err
	}
	return ledger.Update(ctx, l, reservationsNote, func(all *reservations) error {
		all.Nodes = review(all.Nodes, known, c, now)
		return nil
	})
}

// Reserve reserves the nodes, unless allows objects to the reservations that there are. Of two callers at once, the
// later one's allows sees the other's. The log must just have been written, so that it tells the time.
func Reserve(
	ctx context.Context, l *ledger.Ledger, c *cluster.Cluster, ids []int32, allows func([]Reservation) bool,
) error {
	name := ledger.NewName()
	return ledger.Update(ctx, l, reservationsNote, func(all *reservations) error {
		if allows(all.Nodes) {
			now := clockOf(l)
			all.add(c, ids, Reservation{By: l.By.String(), Name: name, Since: now.Time, Counted: now.Time, Epoch: now.epoch})
		}
		return nil
	})
}

// Release ends the reservations of those nodes. The topic must exist.
func Release(ctx context.Context, l *ledger.Ledger, ids []int32) error {
	return ledger.Update(ctx, l, reservationsNote, func(all *reservations) error {
		all.drop(ids)
		return nil
	})
}

func (all *reservations) drop(ids []int32) {
	all.Nodes = lists.Filter(all.Nodes, func(r Reservation) bool { return !slices.Contains(ids, r.Node) })
}

func (all *reservations) add(c *cluster.Cluster, ids []int32, like Reservation) {
	all.drop(ids)
	for _, other := range all.Nodes {
		for i := range other.Led {
			led := &other.Led[i]
			led.Slack += int32(len(led.Replicas) - len(cluster.Without(led.Replicas, ids)))
		}
	}
	crowd := len(all.Nodes) + len(ids)
	for _, id := range ids {
		r := like
		r.Node, r.Stage = id, Away
		if runs(c, id) {
			r.seeUp(c, crowd)
		}
		all.Nodes = append(all.Nodes, r)
	}
	slices.SortFunc(all.Nodes, func(a, b Reservation) int { return cmp.Compare(a.Node, b.Node) })
}

// Stop is a reservation as reports show it.
type Stop struct {
	Node  int32     `json:"node"`
	By    string    `json:"by"`
	Since time.Time `json:"since"`
	// Went says that the node was seen to go, and is not back in sync yet.
	Went bool `json:"went"`
}

// Stops returns the reservations for a report.
func Stops(all []Reservation) []Stop {
	return lists.Map(all, func(r Reservation) Stop { return Stop{r.Node, r.By, r.Since, r.Stage == Went} })
}

// String says who has reserved which node, as a clause.
func (s Stop) String() string {
	return fmt.Sprintf("the stop of node %d was reserved by %s at %s", s.Node, s.By, s.Since.Local().Format(time.DateTime))
}
