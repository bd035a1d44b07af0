// Package marks keeps what people have decided about brokers and partitions, as a note in the cluster's ledger.
package marks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/ledger"
	"kafka/internal/lists"
)

const (
	note     = "marks"
	keptGone = 200
	// keptMarks is far above a cluster's brokers. Only marks of brokers that have long gone pile up.
	keptMarks = 300
)

// Marks are all of a cluster's.
type Marks struct {
	// Bars is oldest first.
	Bars []Mark `json:"bars,omitempty"`
	// Holders lists the brokers that a healer has seen with replicas. One of them that has none was emptied by someone.
	Holders    []int32     `json:"holders,omitempty"`
	Placements []Placement `json:"placements,omitempty"`

	Retiring map[int32]Retirement `json:"retiring,omitempty"`
	// Gone holds the brokers whose retirement has ended, the latest last. It only tells a command that is run again from
	// a slip of the finger.
	Gone []int32 `json:"gone,omitempty"`
}

// The kinds of mark. Demoted bars leadership, and the others replicas.
const (
	Removed = "removed"
	Demoted = "demoted"
	// Emptied is for a broker that had replicas, and lost them all to no command that leaves a mark.
	Emptied = "emptied"
)

// Mark bars a broker, or one of its log dirs, until a person releases it.
type Mark struct {
	Kind   string `json:"kind"`
	Broker int32  `json:"broker"`
	Dir    string `json:"log_dir,omitempty"`
	// By is unknown for a broker that was found emptied, and so is Time until a healer has recorded that.
	By   string    `json:"by,omitempty"`
	Time time.Time `json:"time,omitzero"`
}

// Subject names the broker or the log dir.
func (m Mark) Subject() string {
	if m.Dir != "" {
		return fmt.Sprintf("log dir %d:%s", m.Broker, m.Dir)
	}
	return fmt.Sprint("broker ", m.Broker)
}

// String says what was decided, as a clause.
func (m Mark) String() string {
	text := m.Subject() + " was " + m.Kind
	if m.By != "" {
		text += " by " + m.By + " at " + m.Time.Local().Format(time.DateTime)
	}
	return text
}

// Bars says what the mark keeps off its subject.
func (m Mark) Bars() string {
	if m.Kind == Demoted {
		return "leadership"
	}
	return "replicas"
}

func (m Mark) barsTheSame(other Mark) bool {
	return m.Broker == other.Broker && m.Dir == other.Dir && m.Bars() == other.Bars()
}

// Retirement is the mark of a broker that kafka retire has begun with.
type Retirement struct {
	By   string    `json:"by"`
	Time time.Time `json:"time,omitzero"`
	// Cordon is the broker's own cordoned.log.dirs from before. It is nil where that has not been touched.
	Cordon *string `json:"cordon,omitempty"`
}

// Of returns the marks that an observation shows.
func Of(c *cluster.Cluster) Marks { return ledger.Observed[Marks](c, note) }

// In returns the marks as of the last reading of the ledger.
func In(l *ledger.Ledger) Marks { return ledger.Read[Marks](l, note) }

// Standing returns the marks that an observation has on its brokers, with those of the brokers that it shows emptied.
func Standing(c *cluster.Cluster) []Mark {
	m := Of(c)
	m.MarkEmptied(c, time.Time{})
	standing := append([]Mark{}, lists.Filter(m.Bars, func(mark Mark) bool { return c.Broker(mark.Broker) != nil })...)
	slices.SortStableFunc(standing, func(a, b Mark) int { return cmp.Compare(a.Broker, b.Broker) })
	return standing
}

// Show tells an observation that has the notes what they mean for plans.
func Show(c *cluster.Cluster) {
	c.Retiring, c.Barred = slices.Sorted(maps.Keys(Of(c).Retiring)), BarsOf(Standing(c))
}

// BarsOf returns what the marks keep plans from.
func BarsOf(marks []Mark) (barred cluster.Barred) {
	for _, mark := range marks {
		switch {
		case mark.Kind == Demoted:
			barred.Leaders = append(barred.Leaders, mark.Broker)
		case mark.Dir != "":
			barred.Dirs = append(barred.Dirs, cluster.BrokerDir{Broker: mark.Broker, Dir: mark.Dir})
		default:
			barred.Replicas = append(barred.Replicas, mark.Broker)
		}
	}
	return barred
}

// Update changes the marks, all at once or not at all. change may be called again, on the marks as they then are.
func Update(ctx context.Context, l *ledger.Ledger, change func(*Marks) error) error {
	return ledger.Update(ctx, l, note, func(m *Marks) error {
		if m.Retiring == nil {
			m.Retiring = map[int32]Retirement{}
		}
		return change(m)
	})
}

// WouldChange reports whether Update would write anything, as of the last reading of the ledger.
func WouldChange(l *ledger.Ledger, change func(*Marks) error) bool {
	return ledger.WouldChange(l, note, change)
}

// Add leaves a mark. One that bars the same stays as it is, unless it is only that of a broker found emptied.
func (m *Marks) Add(mark Mark) {
	if i := slices.IndexFunc(m.Bars, mark.barsTheSame); i < 0 {
		m.Bars = append(m.Bars[max(len(m.Bars)-keptMarks, 0):], mark)
	} else if m.Bars[i].Kind == Emptied && mark.Kind != Emptied {
		m.Bars[i] = mark
	}
}

// Lift takes marks away.
func (m *Marks) Lift(marks []Mark) {
	m.Bars = slices.DeleteFunc(m.Bars, func(mark Mark) bool { return slices.ContainsFunc(marks, mark.barsTheSame) })
	m.Holders = cluster.Without(m.Holders, BarsOf(marks).Replicas)
}

// MarkEmptied marks the holders that the observation shows with no replica. A partial one shows nothing.
func (m *Marks) MarkEmptied(c *cluster.Cluster, now time.Time) {
	if len(m.Holders) == 0 || len(c.HiddenTopics()) > 0 {
		return
	}
	holds := owntopic.ReplicasAfter(c, nil)
	for _, id := range m.Holders {
		if holds[id] == 0 && len(holds) > 0 {
			m.Add(Mark{Kind: Emptied, Broker: id, Time: now})
		}
	}
}

// EndRetirement drops the brokers' marks. gone says that they have left the cluster, and are not back in service.
func (m *Marks) EndRetirement(ids []int32, gone bool) {
	for _, id := range ids {
		delete(m.Retiring, id)
		m.Lift([]Mark{{Kind: Removed, Broker: id}})
	}
	if gone {
		all := slices.Concat(cluster.Without(m.Gone, ids), ids)
		m.Gone = all[max(len(all)-keptGone, 0):]
	}
}

// IsOpposedBy reports whether an entry of a plan gives the mark's subject what it bars.
func (m Mark) IsOpposedBy(c *cluster.Cluster, a cluster.Assignment) bool {
	p := c.Partition(a.TopicPartition)
	switch {
	case p == nil || !slices.Contains(a.Replicas, m.Broker):
		return false
	case m.Kind == Demoted:
		return a.Replicas[0] == m.Broker && slices.Index(p.Target(), m.Broker) != 0
	case m.Dir != "":
		current, future := c.DirsOf(a.TopicPartition, m.Broker)
		return a.DirOf(m.Broker) == m.Dir && cmp.Or(future, current) != m.Dir
	}
	return !slices.Contains(p.Replicas, m.Broker)
}
