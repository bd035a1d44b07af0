package wire

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/cluster"
)

const controllerEndpoint int8 = 2

// MovesFromController is Moves for a Config whose addresses are KRaft controllers.
// Those answer no metadata request, so no Client can be dialled to them.
func MovesFromController(ctx context.Context, config Config) ([]cluster.Partition, error) {
	var causes []error
	for _, seed := range config.Bootstrap {
		moves, err := movesThrough(ctx, config, seed)
		if err == nil || ctx.Err() != nil || isLoginRefused(err) {
			return moves, err
		}
		causes = append(causes, err)
	}
	return nil, unreachable(config.Bootstrap, causes)
}

// movesThrough asks one controller which is active, and that one for the moves.
func movesThrough(ctx context.Context, config Config, seed string) ([]cluster.Partition, error) {
	describe := kmsg.NewPtrDescribeClusterRequest()
	describe.EndpointType = controllerEndpoint
	quorum, err := askAddress[*kmsg.DescribeClusterResponse](ctx, config, seed, describe)
	if err == nil {
		err = failure(quorum.ErrorCode, quorum.ErrorMessage, aclAlter)
	}
	if err != nil {
		return nil, err
	}
	active := slices.IndexFunc(quorum.Brokers, func(b kmsg.DescribeClusterResponseBroker) bool { return b.NodeID == quorum.ControllerID })
	if active < 0 {
		return nil, errors.New("it knows of no active controller; try again")
	}
	request := kmsg.NewPtrListPartitionReassignmentsRequest()
	response, err := askAddress[*kmsg.ListPartitionReassignmentsResponse](ctx, config, address(quorum.Brokers[active].Host, quorum.Brokers[active].Port), request)
	if err == nil {
		err = failure(response.ErrorCode, response.ErrorMessage, aclDescribe)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the moves in flight: %w", err)
	}
	var moves []cluster.Partition
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			tp := cluster.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
			moves = append(moves, cluster.Partition{TopicPartition: tp, Replicas: p.Replicas, Adding: p.AddingReplicas, Removing: p.RemovingReplicas, Leader: cluster.NoLeader, Reassigning: true})
		}
	}
	slices.SortFunc(moves, func(a, b cluster.Partition) int { return a.Compare(b.TopicPartition) })
	return moves, nil
}

// askAddress sends one request over a connection of its own.
func askAddress[R kmsg.Response](ctx context.Context, config Config, at string, request kmsg.Request) (response R, err error) {
	kafka, err := kgo.NewClient(append(config.options(), kgo.SeedBrokers(at))...)
	if err != nil {
		return response, err
	}
	defer kafka.Close()
	return send[R](ctx, &Client{kafka: kafka, config: config}, kafka.SeedBrokers()[0], request)
}
