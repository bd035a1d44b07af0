package cluster

import (
	"cmp"
	"slices"
	"strconv"

	"kafka/internal/lists"
)

// NoLeader is the leader of a partition that is offline.
const NoLeader int32 = -1

// AnyDir leaves the choice of a replica's log dir to its broker.
const AnyDir = "any"

// TopicPartition names a partition.
type TopicPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

// String gives Kafka's own spelling, "orders-0".
func (tp TopicPartition) String() string {
	return tp.Topic + "-" + strconv.Itoa(int(tp.Partition))
}

// Steerable reports whether Kafka takes a log dir for the partition. It needs room for a suffix in a file's name.
func (tp TopicPartition) Steerable() bool {
	const longestName, suffix = 255, len(".0123456789abcdef0123456789abcdef-future")
	return len(tp.Topic) < 200 || len(tp.String())+suffix <= longestName
}

// Compare orders by topic, then by number.
func (tp TopicPartition) Compare(other TopicPartition) int {
	if tp.Topic != other.Topic {
		return cmp.Compare(tp.Topic, other.Topic)
	}
	return cmp.Compare(tp.Partition, other.Partition)
}

// Assignment says where a partition should be: one entry of a plan.
type Assignment struct {
	TopicPartition
	// Replicas is in order; the first is the preferred leader.
	Replicas []int32 `json:"replicas"`
	// LogDirs is nil, or has a path or AnyDir for each replica.
	LogDirs []string `json:"log_dirs,omitempty"`
}

// DirOf returns the directory asked for on that broker, or "" if any will do.
func (a Assignment) DirOf(broker int32) string {
	if i := slices.Index(a.Replicas, broker); i >= 0 && i < len(a.LogDirs) && a.LogDirs[i] != AnyDir {
		return a.LogDirs[i]
	}
	return ""
}

// Partition is one partition as observed. During the move [1,2] -> [1,3],
// Replicas is [1,3,2], Adding is [3] and Removing is [2].
type Partition struct {
	TopicPartition
	Replicas []int32
	Adding   []int32
	Removing []int32
	ISR      []int32
	// Offline lists the replicas whose broker or log dir is down.
	Offline []int32
	Leader  int32
	// LeaderEpoch rises with each election, and when a move is cancelled.
	LeaderEpoch int32
	// Reassigning is set while the controller lists a move, which may add and remove nothing.
	Reassigning bool
	observers   uint16 // how many of the last replicas are
	// SizeBytes is what a replica holds: the leader's log, else the largest. BytesToCopy may be less.
	SizeBytes                     int64
	BytesInPerSec, BytesOutPerSec int64
	CPU                           CPUCost
	// Writes is nil unless the rates were read, and Tier unless a copy may skip some of the log.
	Writes *Writes
	Tier   *Tier
	// Logs holds the copies on the disks that were asked, in no order.
	Logs []Log
}

// Log is one broker's copy of a partition on disk.
type Log struct {
	Dir       string
	SizeBytes int64
	OffsetLag int64
	Broker    int32
	// Future marks the growing copy of a move between the broker's own directories.
	Future bool
}

// Moving reports whether the partition is being reassigned between brokers.
func (p *Partition) Moving() bool {
	return p.Reassigning || len(p.Adding) > 0 || len(p.Removing) > 0
}

// Target returns the replicas once any move in flight has ended. Do not modify it.
func (p *Partition) Target() []int32 { return Without(p.Replicas, p.Removing) }

// Original returns the replicas before any move in flight, though Kafka has
// lost their order. Do not modify it.
func (p *Partition) Original() []int32 { return Without(p.Replicas, p.Adding) }

// InSync reports whether the broker is in the ISR.
func (p *Partition) InSync(broker int32) bool { return slices.Contains(p.ISR, broker) }

// UnderReplicated reports whether a replica is out of sync, other than an observer or one that a move is adding.
func (p *Partition) UnderReplicated() bool { return slices.ContainsFunc(p.Replicas, p.Lags) }

// LogOn returns the log that the broker serves, or nil.
func (p *Partition) LogOn(broker int32) *Log { return p.findLog(broker, false) }

// FutureOn returns the log that the broker is copying to another of its directories, or nil.
func (p *Partition) FutureOn(broker int32) *Log { return p.findLog(broker, true) }

func (p *Partition) findLog(broker int32, future bool) *Log {
	for i := range p.Logs {
		if p.Logs[i].Broker == broker && p.Logs[i].Future == future {
			return &p.Logs[i]
		}
	}
	return nil
}

// MovingDirs reports whether a replica is being copied between its broker's directories.
func (p *Partition) MovingDirs() bool {
	return slices.ContainsFunc(p.Logs, func(l Log) bool { return l.Future })
}

// Placement returns where the given replicas of the partition lie, with the
// log dirs that are known.
func (p *Partition) Placement(replicas []int32) Assignment {
	a := Assignment{TopicPartition: p.TopicPartition, Replicas: replicas}
	if len(p.Logs) == 0 {
		return a
	}
	a.LogDirs = make([]string, len(replicas))
	for i, broker := range replicas {
		a.LogDirs[i] = AnyDir
		if log := p.LogOn(broker); log != nil {
			a.LogDirs[i] = cmp.Or(log.Dir, AnyDir)
		}
	}
	return a
}

// Without returns the ids that are not in drop, in order. It may return ids itself.
func Without(ids, drop []int32) []int32 {
	if len(drop) == 0 {
		return ids
	}
	return lists.Filter(ids, func(id int32) bool { return !slices.Contains(drop, id) })
}

// SameBrokers reports whether two replica lists differ at most in order.
func SameBrokers(a, b []int32) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(id int32) bool { return !slices.Contains(b, id) })
}
