// Package top makes the frames of kafka top. A Builder turns successive observations into frames, with no I/O, and a
// Watcher makes those observations.
package top

import (
	"cmp"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/events"
	"kafka/internal/health"
	"kafka/internal/lists"
)

// Frame is one screen as a value. A rate is in bytes a second, and cluster.Unknown until it has been measured.
type Frame struct {
	ClusterID      string    `json:"cluster_id"`
	Time           time.Time `json:"time"`
	TopicCount     int       `json:"topic_count"`
	PartitionCount int       `json:"partition_count"`
	Rates
	Brokers []Broker `json:"brokers"`
	// Only is the broker to which Hot and Moves are narrowed, or nil.
	Only *int32 `json:"only_broker,omitempty"`
	Hot
	Runs []cluster.Run `json:"runs"`
	// Progress is nil when nothing moves and no run is unfinished.
	Progress *Progress `json:"progress"`
	// Moves has those with the most left to copy.
	Moves  []Move   `json:"moves"`
	Advice []Advice `json:"advice"`
	// Events are the latest of the timeline, oldest first.
	Events []events.Event `json:"events"`
	// Notes say what could not be seen.
	Notes []string `json:"notes"`

	// WriteTrend has the cluster's latest write rates, oldest first.
	WriteTrend []int64 `json:"-"`
	hotOn      map[int32]Hot
}

// Rates are what clients write and read. Replication is not counted.
type Rates struct {
	In  int64 `json:"bytes_in_per_sec"`
	Out int64 `json:"bytes_out_per_sec"`
}

var unknownRates = Rates{cluster.Unknown, cluster.Unknown}

// Heat is what "hottest" goes by.
func (r Rates) Heat() int64 { return max(r.In, 0) + max(r.Out, 0) }

// add sums what is known.
func (r *Rates) add(other Rates) {
	sum := func(a, b int64) int64 {
		if a < 0 || b < 0 {
			return max(a, b)
		}
		return a + b
	}
	r.In, r.Out = sum(r.In, other.In), sum(r.Out, other.Out)
}

// Broker is a broker as status reports it, with the rates of the partitions that it leads.
type Broker struct {
	health.Broker
	Rates
	// Marks say what people have decided about it, each in a word.
	Marks []string `json:"marks"`
	// CPUCores is how many processors its process keeps busy, or -1 without Prometheus.
	CPUCores float64 `json:"cpu_cores"`
	// The trends are oldest first, in bytes a second and in milliseconds.
	WriteTrend  []int64 `json:"-"`
	CommitTrend []int64 `json:"-"`
}

// Troubled reports whether the broker is down, silent, behind or slow.
func (b Broker) Troubled() bool {
	return b.State == health.Down || b.State == health.Silent || b.OutOfSync > 0 || b.Slow
}

// Hot has the hottest partitions and topics first. Among those that are equally hot, the largest comes first.
type Hot struct {
	Partitions []Partition `json:"partitions"`
	Topics     []Topic     `json:"topics"`
}

// Partition is one partition's load.
type Partition struct {
	cluster.TopicPartition
	Leader    int32   `json:"leader"`
	Replicas  []int32 `json:"replicas"`
	SizeBytes int64   `json:"size_bytes"`
	Rates
}

// Topic sums the partitions of a topic, or those of them that one broker holds.
type Topic struct {
	Name       string `json:"topic"`
	Partitions int    `json:"partitions"`
	SizeBytes  int64  `json:"size_bytes"`
	Rates
}

// Progress sums up a run, or else the moves in flight.
type Progress struct {
	Moves       int   `json:"moves"`
	Done        int   `json:"done"`
	InFlight    int   `json:"in_flight"`
	TotalBytes  int64 `json:"total_bytes"`
	CopiedBytes int64 `json:"copied_bytes"`
	Pace
	// Waiting says why nothing advances, or is "".
	Waiting string `json:"waiting,omitempty"`
}

// Pace is how fast a copy advances. Both are -1 until they can be told.
type Pace struct {
	BytesPerSec int64 `json:"bytes_per_sec"`
	SecondsLeft int64 `json:"seconds_left"`
}

// Move is a partition that is being reassigned. From and To are the same for a move between log directories.
type Move struct {
	cluster.TopicPartition
	From []int32 `json:"from"`
	To   []int32 `json:"to"`
	// SizeBytes and CopiedBytes count each of its new replicas.
	SizeBytes   int64 `json:"size_bytes"`
	CopiedBytes int64 `json:"copied_bytes"`
	Pace
}

// Advice is something that needs attention, and the command for it.
type Advice struct {
	Kind   string `json:"kind"`
	AtRisk bool   `json:"at_risk"`
	Text   string `json:"text"`
	// Command is "" where Text has it.
	Command string `json:"command"`
	// Brokers are those that it is about, if any.
	Brokers []int32 `json:"brokers,omitempty"`
}

// NarrowedTo returns the frame with only the partitions, topics and moves of one broker, and its advice first.
// Nil leaves it whole.
func (f Frame) NarrowedTo(only *int32) Frame {
	if only == nil {
		return f
	}
	broker := *only
	hot := f.hotOn[broker]
	f.Only, f.Hot = &broker, Hot{append([]Partition{}, hot.Partitions...), append([]Topic{}, hot.Topics...)}
	f.Moves = append([]Move{}, lists.Filter(f.Moves, func(m Move) bool {
		return slices.Contains(m.From, broker) || slices.Contains(m.To, broker)
	})...)
	f.Advice = firstThose(f.Advice, func(a Advice) bool { return slices.Contains(a.Brokers, broker) })
	return f
}

// fewBrokers fit on any screen.
const fewBrokers = 6

// Ranked returns the brokers in the order of a screen: by id if they are few, and otherwise the troubled and the
// hottest first, since the rest may be out of sight.
func (f Frame) Ranked() []Broker {
	if len(f.Brokers) <= fewBrokers {
		return f.Brokers
	}
	byHeat := func(a, b Broker) int { return cmp.Compare(b.Heat(), a.Heat()) }
	return firstThose(slices.SortedStableFunc(slices.Values(f.Brokers), byHeat), Broker.Troubled)
}

func firstThose[T any](items []T, test func(T) bool) []T {
	others := lists.Filter(items, func(item T) bool { return !test(item) })
	return append(append([]T{}, lists.Filter(items, test)...), others...)
}
