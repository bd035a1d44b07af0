// Package owntopic is about the topics in which this program keeps its own state. Each is one compacted partition.
package owntopic

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"kafka/internal/cluster"
)

// A topic that cannot be used gives one of these, cluster.ErrDenied, or the error of a broker that does not answer.
var (
	ErrAbsent  = errors.New("it does not exist")
	ErrOffline = errors.New("it has no leader")
)

// MaxAppendBytes bounds the keys and values of one Append, well under the topic's max.message.bytes.
const MaxAppendBytes = 900_000

// CleanupKey is the one setting that a topic of ours cannot do without.
const CleanupKey = "cleanup.policy"

const (
	minISRKey    = "min.insync.replicas"
	timestampKey = "message.timestamp.type"
)

// Record is one entry of a log.
type Record struct {
	Key   string
	Value []byte // nil erases the key

	// The broker sets the rest. Two times can be compared only under the same leader epoch, which is negative
	// where the time is not the broker's.
	Offset int64
	Time   time.Time
	Epoch  int32
}

// Log is one of our topics: a real one, or a simulation. Only Create makes it. It serves one goroutine at a time.
type Log interface {
	// Create returns once the topic can be used, whoever made it.
	Create(ctx context.Context, replicas []int32, configs map[string]string) error
	// MayCreate returns the error that Create would, and changes nothing.
	MayCreate(ctx context.Context, replicas []int32, configs map[string]string) error
	// End returns the offset that the next record gets.
	End(ctx context.Context) (int64, error)
	// Read gives each the records from that offset to the end, in order, and returns the end.
	Read(ctx context.Context, from int64, each func(Record)) (end int64, err error)
	// Append writes all of the records or none, to every in-sync replica, and returns the offset of the first.
	// It sends them once. After an error they may have been written all the same.
	Append(ctx context.Context, records ...Record) (offset int64, err error)
}

// Create makes the topic on the brokers that Place chooses.
func Create(ctx context.Context, log Log, c *cluster.Cluster, leaving []int32) error {
	replicas := Place(c, nil, leaving)
	if len(replicas) == 0 {
		return errors.New("no broker can take a new topic")
	}
	return withAllowedConfigs(len(replicas), func(configs map[string]string) error {
		return log.Create(ctx, replicas, configs)
	})
}

// withAllowedConfigs tries fewer and fewer settings, since a managed cluster or a creation policy may refuse some.
func withAllowedConfigs(replicas int, try func(map[string]string) error) error {
	allowed := configs(replicas)
	err := try(allowed)
	for _, kept := range [][]string{
		{CleanupKey, timestampKey, minISRKey}, {CleanupKey, timestampKey}, {CleanupKey},
	} {
		if !errors.Is(err, cluster.ErrRefused) || errors.Is(err, cluster.ErrDenied) {
			break
		}
		maps.DeleteFunc(allowed, func(key, _ string) bool { return !slices.Contains(kept, key) })
		err = try(allowed)
	}
	return err
}

// Preserve returns the edit that keeps a topic of ours from deleting old records, if it would.
func Preserve(c *cluster.Cluster, topic string) []cluster.ConfigEdit {
	if !c.Topics[topic].Expires {
		return nil
	}
	return []cluster.ConfigEdit{{Resource: cluster.TopicResource(topic), Key: CleanupKey, Value: "compact"}}
}

// Adopt returns the edits that give our settings to a topic which someone else has made under one of our names.
func Adopt(p *cluster.Partition) (edits []cluster.ConfigEdit) {
	for key, value := range configs(len(p.Original())) {
		edits = append(edits, cluster.ConfigEdit{Resource: cluster.TopicResource(p.Topic), Key: key, Value: value})
	}
	return edits
}

// MayCreate tells whether Create would work, for a preview.
func MayCreate(ctx context.Context, log Log, c *cluster.Cluster, leaving []int32) error {
	replicas := Place(c, nil, leaving)
	return withAllowedConfigs(len(replicas), func(configs map[string]string) error {
		return log.MayCreate(ctx, replicas, configs)
	})
}

// MinISR returns the min.insync.replicas of a topic of ours with that many replicas.
func MinISR(replicas int) int {
	if replicas >= mostReplicas {
		return 2
	}
	return 1
}

// configs returns the settings of a topic of ours. They leave nothing that matters to the cluster's defaults.
func configs(replicas int) map[string]string {
	return map[string]string{
		minISRKey:                        strconv.Itoa(MinISR(replicas)),
		"unclean.leader.election.enable": "false",
		CleanupKey:                       "compact",
		timestampKey:                     "LogAppendTime",
		"compression.type":               "producer",
		"max.message.bytes":              "1048588",
		// The segment being written is never compacted.
		"segment.bytes": "16777216",
		"segment.ms":    "86400000",
	}
}
