package wire

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

type logsAnswer struct {
	broker int32
	dirs   []kmsg.DescribeLogDirsResponseDir
	err    error
}

// logsFilter asks for the observed partitions only, when the scope names topics.
func logsFilter(state *cluster.Cluster, topics []string) []kmsg.DescribeLogDirsRequestTopic {
	if topics == nil {
		return nil
	}
	return byTopic[kmsg.DescribeLogDirsRequestTopic](cluster.PartitionsIn(state.Partitions))
}

func (c *Client) readLogs(
	ctx context.Context, brokers []cluster.Broker, filter []kmsg.DescribeLogDirsRequestTopic,
) []logsAnswer {
	return inParallel(brokers, func(b cluster.Broker) logsAnswer {
		request := kmsg.NewPtrDescribeLogDirsRequest()
		request.Topics = filter
		response, err := askBroker[*kmsg.DescribeLogDirsResponse](ctx, c, b.ID, request)
		if err == nil {
			err = failure(response.ErrorCode, nil, aclDescribe)
		}
		if err == nil && len(response.Dirs) == 0 {
			// An empty list must not pass for an empty broker. Old brokers also deny access this way.
			err = errors.New("it listed no log dirs")
		}
		if err != nil {
			return logsAnswer{broker: b.ID, err: err}
		}
		return logsAnswer{broker: b.ID, dirs: response.Dirs}
	})
}

// addLogs gives each broker its dirs, and each partition its logs and size.
func addLogs(state *cluster.Cluster, answers []logsAnswer) error {
	if len(answers) == 0 {
		return nil
	}
	partitionsOf := reserveLogs(state)
	for _, answer := range answers {
		if errors.Is(answer.err, cluster.ErrDenied) {
			return fmt.Errorf("cannot read log dirs: %w", answer.err)
		}
		broker := state.Broker(answer.broker)
		if answer.err != nil {
			broker.LogDirsError = answer.err.Error()
			continue
		}
		for _, dir := range answer.dirs {
			broker.LogDirs = append(broker.LogDirs, cluster.LogDir{
				Path: dir.Dir, TotalBytes: dir.TotalBytes, UsableBytes: dir.UsableBytes,
				Offline: dir.ErrorCode != 0, Cordoned: dir.IsCordoned,
			})
			for _, topic := range dir.Topics {
				partitions := partitionsOf[topic.Topic]
				for _, p := range topic.Partitions {
					log := cluster.Log{Broker: broker.ID, Dir: dir.Dir, SizeBytes: p.Size, OffsetLag: p.OffsetLag,
						Future: p.IsFuture}
					addLog(state, partitions, cluster.TopicPartition{Topic: topic.Topic, Partition: p.Partition}, log)
				}
			}
		}
		slices.SortFunc(broker.LogDirs, func(a, b cluster.LogDir) int { return strings.Compare(a.Path, b.Path) })
	}
	for i := range state.Partitions {
		state.Partitions[i].SizeBytes = state.Partitions[i].SizeOfLogs()
	}
	return nil
}

// reserveLogs makes room for every replica's log in one allocation, and indexes partitions by topic.
func reserveLogs(state *cluster.Cluster) map[string][]cluster.Partition {
	room := make([]cluster.Log, lists.Sum(state.Partitions, func(p cluster.Partition) int { return len(p.Replicas) }))
	partitionsOf := make(map[string][]cluster.Partition, len(state.Topics))
	first := 0
	for i := range state.Partitions {
		p := &state.Partitions[i]
		p.Logs, room = room[:0:len(p.Replicas)], room[len(p.Replicas):]
		if i+1 == len(state.Partitions) || state.Partitions[i+1].Topic != p.Topic {
			partitionsOf[p.Topic], first = state.Partitions[first:i+1], i+1
		}
	}
	return partitionsOf
}

func addLog(state *cluster.Cluster, ofTopic []cluster.Partition, tp cluster.TopicPartition, log cluster.Log) {
	var p *cluster.Partition
	if n := int(tp.Partition); n >= 0 && n < len(ofTopic) && ofTopic[n].Partition == tp.Partition {
		p = &ofTopic[n]
	} else {
		p = state.Partition(tp)
	}
	if p == nil || !slices.Contains(p.Replicas, log.Broker) {
		state.Strays = append(state.Strays, cluster.Stray{TopicPartition: tp, Log: log})
		return
	}
	p.Logs = append(p.Logs, log)
}

// MoveLogs puts replicas in the given log dirs. A broker that lacks the replica
// remembers the directory for when it arrives, so that counts as success.
func (c *Client) MoveLogs(ctx context.Context, moves []cluster.DirMove) cluster.Failures {
	failures := cluster.Failures{}
	byBroker := lists.GroupBy(moves, func(m cluster.DirMove) int32 { return m.Broker })
	move := func(moves []cluster.DirMove) cluster.Failures { return c.moveLogsOn(ctx, moves) }
	for _, failed := range inParallel(byBroker, move) {
		maps.Copy(failures, failed)
	}
	return failures
}

func (c *Client) moveLogsOn(ctx context.Context, moves []cluster.DirMove) cluster.Failures {
	broker := moves[0].Broker
	request := kmsg.NewPtrAlterReplicaLogDirsRequest()
	for _, inDir := range lists.GroupBy(moves, func(m cluster.DirMove) string { return m.Dir }) {
		topics := byTopic[kmsg.AlterReplicaLogDirsRequestDirTopic](cluster.PartitionsIn(inDir))
		request.Dirs = append(request.Dirs, kmsg.AlterReplicaLogDirsRequestDir{Dir: inDir[0].Dir, Topics: topics})
	}
	response, err := askBroker[*kmsg.AlterReplicaLogDirsResponse](ctx, c, broker, request)
	failures := unanswered(moves, err)
	if err == nil {
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode == kerr.ReplicaNotAvailable.Code {
					p.ErrorCode = 0
				}
				answer(failures, topic.Topic, p.Partition, failure(p.ErrorCode, nil, aclAlter))
			}
		}
	}
	for tp, err := range failures {
		failures[tp] = fmt.Errorf("broker %d: %w", broker, err)
	}
	return failures
}

// LiveBrokers returns the ids of the brokers that were up at the last look, in order. It costs no request.
func (c *Client) LiveBrokers() []int32 {
	ids := (&cluster.Cluster{Brokers: c.roster.Load().brokers}).UpBrokers()
	slices.Sort(ids)
	return ids
}

// ObserveLogs reads what some live brokers have on disk of some topics (nil: all), and
// asks no other broker. The result has no partitions, so every log is among its Strays.
func (c *Client) ObserveLogs(ctx context.Context, brokers []int32, topics []string) (*cluster.Cluster, error) {
	state := &cluster.Cluster{ID: c.ClusterID()}
	for _, id := range brokers {
		state.Brokers = append(state.Brokers, cluster.Broker{ID: id})
	}
	state.Sort()
	if err := addLogs(state, c.readLogs(ctx, state.Brokers, c.filterFor(ctx, topics))); err != nil {
		return nil, err
	}
	if topics != nil {
		wanted := lists.Set(topics)
		state.Strays = slices.DeleteFunc(state.Strays, func(s cluster.Stray) bool { return !wanted[s.Topic] })
	}
	return state, ctx.Err()
}

// filterFor asks for everything when a topic is deleted or hidden from this login, since its logs may still be there.
func (c *Client) filterFor(ctx context.Context, topics []string) []kmsg.DescribeLogDirsRequestTopic {
	var named cluster.Cluster
	if topics == nil || c.readPartitions(ctx, topics, &named) != nil || len(named.Topics) < len(topics) {
		return nil
	}
	return logsFilter(&named, topics)
}
