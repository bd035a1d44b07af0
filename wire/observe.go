package wire

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

// Observe reads the cluster into a value, with a few requests for each broker
// however many topics there are. A broker that does not answer is recorded in
// the result, and is no error.
func (c *Client) Observe(ctx context.Context, scope cluster.Scope) (*cluster.Cluster, error) {
	roster, err := c.refreshRoster(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the cluster at %s: %w", strings.Join(c.config.Bootstrap, ", "), err)
	}
	var (
		state         = &cluster.Cluster{ID: roster.clusterID}
		moves         []cluster.Partition
		fenced        []cluster.Broker
		logs          []logsAnswer
		topicConfigs  []configAnswer
		brokerConfigs []configAnswer
	)
	logsAtOnce := scope.Logs == cluster.AllLogs && scope.Topics == nil
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		if err = c.readPartitions(groupCtx, scope.Topics, state); err == nil && scope.Configs {
			topicConfigs, err = c.readSharedConfigs(groupCtx, state.TopicNames())
		}
		return err
	})
	var quorum *cluster.Quorum
	group.Go(func() (err error) {
		moves, quorum, err = c.readController(groupCtx, scope)
		return err
	})
	group.Go(func() error {
		fenced = c.readFenced(groupCtx)
		return nil
	})
	group.Go(func() error {
		if scope.Configs {
			brokerConfigs = c.readBrokerConfigs(groupCtx, roster.brokers)
		}
		return nil
	})
	group.Go(func() error {
		if logsAtOnce {
			logs = c.readLogs(groupCtx, roster.brokers, nil)
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	addMoves(state, moves, scope.Topics)
	addBrokers(state, roster.brokers, fenced)
	if state.Quorum = quorum; scope.Quorum && quorum == nil && state.Broker(roster.controller) != nil {
		state.Broker(roster.controller).Controller = true
	}
	manyDirs := addConfigs(state, slices.Concat(topicConfigs, brokerConfigs))
	if scope.Quorum && quorum == nil {
		c.addMigration(ctx, state, brokerConfigs)
	}

	if !logsAtOnce && scope.Logs != cluster.NoLogs {
		asked := roster.brokers
		if scope.Logs == cluster.LogsIfMoving && len(moves) == 0 && !mayRefill(state) {
			asked = slices.DeleteFunc(slices.Clone(asked), func(b cluster.Broker) bool {
				_, hasRate := state.Configs.Brokers[b.ID][cluster.DiskRateKey]
				return !manyDirs[b.ID] && !hasRate
			})
		}
		logs = c.readLogs(ctx, asked, logsFilter(state, scope.Topics))
	}
	if err := addLogs(state, logs); err != nil {
		return nil, err
	}
	if len(logs) > 0 {
		c.addTiers(ctx, state)
		c.markLeftovers(ctx, state)
	}
	c.addReleases(ctx, state)
	return state, ctx.Err()
}

// readController asks for what only the controller knows. Once the quorum is found lost, it waits for no moves.
func (c *Client) readController(
	ctx context.Context, scope cluster.Scope,
) (moves []cluster.Partition, quorum *cluster.Quorum, err error) {
	group, ctx := errgroup.WithContext(ctx)
	listing, listed := context.WithCancel(ctx)
	group.Go(func() (err error) {
		defer listed()
		if !scope.SkipMoves {
			moves, err = c.Moves(ctx)
		}
		return err
	})
	group.Go(func() error {
		// A leader outlives its majority by some seconds, in which it lists no moves.
		for again := scope.Quorum; again; again = sleep(listing, time.Second) {
			if quorum = c.readQuorum(ctx); quorum != nil && quorum.Lost != "" {
				return errQuorumLost
			}
		}
		return nil
	})
	if err = group.Wait(); errors.Is(err, errQuorumLost) {
		return nil, quorum, nil
	}
	return moves, quorum, err
}

// mayRefill reports whether a replica of a throttled topic is out of sync.
func mayRefill(state *cluster.Cluster) bool {
	for topic := range state.Configs.Topics {
		if slices.ContainsFunc(state.PartitionsOf(topic),
			func(p cluster.Partition) bool { return p.UnderReplicated() }) {
			return true
		}
	}
	return false
}

// readPartitions fills in the partitions and topics. A topic that does not exist is left out.
func (c *Client) readPartitions(ctx context.Context, topics []string, state *cluster.Cluster) error {
	request := kmsg.NewPtrMetadataRequest()
	if topics != nil {
		named := func(topic string) kmsg.MetadataRequestTopic { return kmsg.MetadataRequestTopic{Topic: &topic} }
		request.Topics = lists.Map(topics, named)
	}
	response, err := askAny[*kmsg.MetadataResponse](ctx, c, request)
	if err != nil {
		return fmt.Errorf("cannot read the topics: %w", err)
	}
	count := lists.Sum(response.Topics, func(topic kmsg.MetadataResponseTopic) int { return len(topic.Partitions) })
	state.Partitions = make([]cluster.Partition, 0, count)
	state.Topics = make(map[string]cluster.Topic, len(response.Topics))
	// Sorting topics and partitions apart is much cheaper than sorting the result.
	slices.SortFunc(response.Topics,
		func(a, b kmsg.MetadataResponseTopic) int { return strings.Compare(text(a.Topic), text(b.Topic)) })
	for _, topic := range response.Topics {
		name := text(topic.Topic)
		if topic.ErrorCode == kerr.TopicAuthorizationFailed.Code {
			return failure(topic.ErrorCode, nil, "Describe on topic "+name)
		}
		if _, twice := state.Topics[name]; twice || len(topic.Partitions) == 0 {
			continue
		}
		state.Topics[name] = cluster.Topic{ID: topicID(topic.TopicID), Internal: topic.IsInternal}
		slices.SortFunc(topic.Partitions,
			func(a, b kmsg.MetadataResponseTopicPartition) int { return int(a.Partition - b.Partition) })
		for _, p := range topic.Partitions {
			state.Partitions = append(state.Partitions, cluster.Partition{
				TopicPartition: cluster.TopicPartition{Topic: name, Partition: p.Partition},
				Replicas:       p.Replicas, ISR: p.ISR, Offline: p.OfflineReplicas,
				Leader: p.Leader, LeaderEpoch: p.LeaderEpoch,
			})
		}
	}
	return nil
}

// markLeftovers tells the logs of deleted topics from those of hidden ones. Asked by name, Kafka says which it is.
func (c *Client) markLeftovers(ctx context.Context, state *cluster.Cluster) {
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range state.HiddenTopics() {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	if len(request.Topics) == 0 {
		return
	}
	request.AllowAutoTopicCreation = false
	response, err := askAny[*kmsg.MetadataResponse](ctx, c, request)
	if err != nil {
		return // they count as hidden
	}
	deleted := map[string]bool{}
	for _, topic := range response.Topics {
		deleted[text(topic.Topic)] = topic.ErrorCode == kerr.UnknownTopicOrPartition.Code
	}
	for i := range state.Strays {
		state.Strays[i].Leftover = deleted[state.Strays[i].Topic]
	}
}

// topicID spells an id as Kafka's tools do.
func topicID(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// addMoves lays the controller's list over metadata, which may trail it.
func addMoves(state *cluster.Cluster, moves []cluster.Partition, topics []string) {
	var unlisted []cluster.Partition
	for _, move := range moves {
		if p := state.Partition(move.TopicPartition); p != nil {
			p.Replicas, p.Adding, p.Removing, p.Reassigning = move.Replicas, move.Adding, move.Removing, true
		} else if topics == nil {
			// Its throttle must outlive a broker that has not heard of the topic yet.
			unlisted = append(unlisted, move)
		}
	}
	if len(unlisted) > 0 {
		state.Partitions = append(state.Partitions, unlisted...)
		state.Sort()
	}
}

// addBrokers lists the live brokers, and as down every other one that is registered or holds a replica.
func addBrokers(state *cluster.Cluster, live, fenced []cluster.Broker) {
	known := map[int32]bool{}
	add := func(b cluster.Broker) {
		if !known[b.ID] {
			known[b.ID] = true
			state.Brokers = append(state.Brokers, b)
		}
	}
	for _, b := range slices.Concat(live, fenced) {
		add(b)
	}
	for i := range state.Partitions {
		for _, id := range state.Partitions[i].Replicas {
			add(cluster.Broker{ID: id, Down: true})
		}
	}
	slices.SortFunc(state.Brokers, func(a, b cluster.Broker) int { return int(a.ID - b.ID) })
}

// readFenced returns the brokers that are registered but down. Only newer KRaft
// clusters can say; for the rest, replica lists give those brokers away.
func (c *Client) readFenced(ctx context.Context) []cluster.Broker {
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeFencedBrokers = true
	response, err := askAny[*kmsg.DescribeClusterResponse](ctx, c, request)
	if err != nil {
		return nil
	}
	var fenced []cluster.Broker
	for _, b := range response.Brokers {
		if b.IsFenced {
			fenced = append(fenced,
				cluster.Broker{ID: b.NodeID, Rack: text(b.Rack), Address: address(b.Host, b.Port), Down: true})
		}
	}
	return fenced
}

// CheckAccess names the cluster ACLs that a move lacks, before anything changes.
// It passes where the cluster cannot say.
func (c *Client) CheckAccess(ctx context.Context, throttled bool) error {
	granted := c.grantedOnCluster(ctx)
	if granted < 0 {
		return ctx.Err()
	}
	need := func(operation kmsg.ACLOperation, acl string) error {
		if granted&(1<<operation) != 0 {
			return nil
		}
		return failure(kerr.ClusterAuthorizationFailed.Code, nil, acl)
	}
	if !throttled {
		return need(kmsg.ACLOperationAlter, aclAlter)
	}
	return errors.Join(need(kmsg.ACLOperationAlter, aclAlter),
		need(kmsg.ACLOperationAlterConfigs, aclAlterConfigs+"the cluster"))
}

// grantedOnCluster returns a bit for each operation that this login may do on the cluster, or less than 0.
func (c *Client) grantedOnCluster(ctx context.Context) int32 {
	request := kmsg.NewPtrDescribeClusterRequest()
	request.IncludeClusterAuthorizedOperations = true
	response, err := askAny[*kmsg.DescribeClusterResponse](ctx, c, request)
	if err != nil || response.ErrorCode != 0 {
		return -1
	}
	return response.ClusterAuthorizedOperations
}
