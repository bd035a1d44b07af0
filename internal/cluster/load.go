package cluster

import "time"

// Writes is what was learnt of a partition's writes beyond their peak.
type Writes struct {
	// Hourly has bytes per second for each hour by the clock, oldest first. The last is the hour of the observation, so
	// all lists line up at their ends. A list starts late where retention has taken the hours before.
	Hourly []int64
	// Mean is the bytes per second over the long run, which is what fills a disk.
	Mean int64
	// Sampled says why there are no hours, or is "".
	Sampled WhySampled
}

// WhySampled is why a partition's log cannot tell of its busiest hour. Snapshots store the values.
type WhySampled string

// The reasons.
const (
	NotAsked    WhySampled = "no_lookback"
	Compacted   WhySampled = "compacted"
	FutureDated WhySampled = "future_dated"
	PastDated   WhySampled = "past_dated"
	TooYoung    WhySampled = "under_an_hour"
	NoConfig    WhySampled = "config_unread"
	Unanswered  WhySampled = "unanswered"
	AllTiered   WhySampled = "all_tiered"
	OverBudget  WhySampled = "lookup_limit"
)

// Forever is a retention that sets no limit.
const Forever = -1

// Retention says how much of each partition a topic keeps on a broker's own disk. The zero value is unknown.
type Retention struct {
	Known bool
	// Millis and Bytes may be Forever.
	Millis, Bytes     int64
	Compacted, Tiered bool
	// Kafka deletes only whole segments, which roll at the first of these limits. Each is 0 where unknown.
	SegmentMillis, SegmentBytes int64
	// CheckMillis is how often the brokers look for segments to delete, or 0 where unknown.
	CheckMillis int64
}

// Core is one busy processor, in the unit of every CPU figure: microseconds of CPU time a second.
const Core = 1_000_000

// CPUCost is what one replica of a partition costs its broker. Leader is the whole cost of the replica that leads.
// Both are 0 unless the brokers' CPU fits their traffic.
type CPUCost struct{ Leader, Follower int64 }

// BrokerCPU is what Prometheus tells of a broker's process. Each figure is 0 where unknown.
type BrokerCPU struct {
	// Used is the latest measurement, Base what the broker takes with no traffic, and Limit all of its processors.
	Used, Base, Limit int64
}

// HasCPUCosts reports whether the partitions have their costs in CPU.
func (c *Cluster) HasCPUCosts() bool {
	for i := range c.Partitions {
		if c.Partitions[i].CPU != (CPUCost{}) {
			return true
		}
	}
	return false
}

// An OffsetQuery asks a replica for its first record at or after a time, or for one of the offsets below.
type OffsetQuery struct {
	TopicPartition
	Millis int64
}

// What an OffsetQuery may ask for in place of a time.
const (
	EndOffset        = -1
	StartOffset      = -2
	LocalStartOffset = -4
	LastTieredOffset = -5
)

// An OffsetAnswer has an Offset below zero where there is no such record.
type OffsetAnswer struct {
	Offset int64
	Time   time.Time
	Failed bool
}

// A Group is a consumer group that may be reading.
type Group struct {
	// Assigned holds its members' partitions. Where those cannot be told, Committed has its offsets.
	Assigned  []TopicPartition
	Committed map[TopicPartition]int64
}
