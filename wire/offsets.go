package wire

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/cluster"
)

// Kafka lets only a partition's leader answer a consumer, and any replica answer a debugger.
const (
	asConsumer = -1
	asDebugger = -2
)

// Offsets asks a leader about its partitions, each at most once, in one request. The answers are in the same order.
func (c *Client) Offsets(ctx context.Context, leader int32, queries []cluster.OffsetQuery) []cluster.OffsetAnswer {
	return c.listOffsets(ctx, leader, asConsumer, queries)
}

func (c *Client) listOffsets(
	ctx context.Context, broker, as int32, queries []cluster.OffsetQuery,
) []cluster.OffsetAnswer {
	answers, _ := c.askOffsets(ctx, broker, as, queries) // each answer says whether it failed
	return answers
}

func (c *Client) askOffsets(
	ctx context.Context, broker, as int32, queries []cluster.OffsetQuery,
) ([]cluster.OffsetAnswer, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.ReplicaID, request.TimeoutMillis = as, c.timeoutMillis()/2
	answers := make([]cluster.OffsetAnswer, len(queries))
	topicAt, queryAt := map[string]int{}, make(map[cluster.TopicPartition]int, len(queries))
	for i, query := range queries {
		at, listed := topicAt[query.Topic]
		if !listed {
			at, topicAt[query.Topic] = len(request.Topics), len(request.Topics)
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: query.Topic})
		}
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = query.Partition, query.Millis
		request.Topics[at].Partitions = append(request.Topics[at].Partitions, partition)
		queryAt[query.TopicPartition], answers[i].Failed = i, true
	}
	response, err := askBroker[*kmsg.ListOffsetsResponse](ctx, c, broker, request)
	if err != nil {
		return answers, err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			i, asked := queryAt[cluster.TopicPartition{Topic: topic.Topic, Partition: p.Partition}]
			if asked && p.ErrorCode == 0 {
				answers[i] = cluster.OffsetAnswer{Offset: p.Offset, Time: time.UnixMilli(p.Timestamp)}
			}
		}
	}
	return answers, nil
}
