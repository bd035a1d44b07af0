package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/cluster"
)

const (
	metadataTopic = "__cluster_metadata"
	votersKey     = "controller.quorum.voters"
	observerLag   = 3 * time.Second
)

// errQuorumLost ends the requests that only an active controller could answer.
var errQuorumLost = errors.New("the quorum is lost")

func quorumRequest() *kmsg.DescribeQuorumRequest {
	request := kmsg.NewPtrDescribeQuorumRequest()
	request.Topics = []kmsg.DescribeQuorumRequestTopic{
		{Topic: metadataTopic, Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}},
	}
	return request
}

// readQuorum returns nil under ZooKeeper. A broker holds the request for as long as there is no active controller,
// and every other on that connection, so it gets one of its own.
func (c *Client) readQuorum(ctx context.Context) *cluster.Quorum {
	if c.hasNoQuorum.Load() {
		return nil
	}
	request := quorumRequest()
	deadline := time.Now().Add(c.config.Timeout)
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	brokers := c.roster.Load().from(c.reader.Load())
	for unreached := 0; limited.Err() == nil; {
		broker := brokers[unreached]
		watched, stop := c.unlessHung(limited, broker.ID)
		response, err := askAddress[*kmsg.DescribeQuorumResponse](watched, c.config, broker.Address, request)
		stop()
		switch {
		case errors.Is(err, errTooOld):
			c.hasNoQuorum.Store(true)
			return nil
		case err == nil:
			q, err := quorumIn(response)
			if err == nil {
				c.addVoterAddresses(ctx, broker.ID, q)
				return q
			} else if !isLeaderless(err) {
				return &cluster.Quorum{Unread: err.Error()}
			}
			sleep(limited, 100*time.Millisecond)
		case time.Now().Before(deadline) && ctx.Err() == nil:
			if unreached++; unreached == len(brokers) {
				return &cluster.Quorum{Unread: failureAt(broker, err).Error()}
			}
		}
	}
	return &cluster.Quorum{Lost: fmt.Sprintf("no active controller answered within %s", c.config.Timeout)}
}

func isLeaderless(err error) bool {
	return errors.Is(err, kerr.NotLeaderForPartition) || errors.Is(err, kerr.NotController) ||
		errors.Is(err, kerr.RequestTimedOut)
}

func quorumIn(response *kmsg.DescribeQuorumResponse) (*cluster.Quorum, error) {
	if err := failure(response.ErrorCode, response.ErrorMessage, aclDescribe); err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return nil, errNoAnswer
	}
	p := response.Topics[0].Partitions[0]
	if err := failure(p.ErrorCode, p.ErrorMessage, aclDescribe); err != nil {
		return nil, err
	}
	q := &cluster.Quorum{Leader: p.LeaderID, Epoch: p.LeaderEpoch}
	for _, state := range p.CurrentVoters {
		voter := cluster.Voter{ID: state.ReplicaID, Directory: state.ReplicaDirectoryID}
		if state.LastCaughtUpTimestamp > 0 {
			voter.CaughtUp = time.UnixMilli(state.LastCaughtUpTimestamp)
		}
		if voter.ID == q.Leader { // which is caught up with itself as it answers
			q.Now = voter.CaughtUp
		}
		q.Voters = append(q.Voters, voter)
	}
	slices.SortFunc(q.Voters, func(a, b cluster.Voter) int { return cmp.Compare(a.ID, b.ID) })
	for _, state := range p.Observers {
		// The leader lists one for five minutes after its last fetch.
		if state.LastFetchTimestamp > q.Now.Add(-observerLag).UnixMilli() && !q.Now.IsZero() {
			q.Observers = append(q.Observers, state.ReplicaID)
		}
	}
	for _, node := range response.Nodes {
		if voter := q.Voter(node.NodeID); voter != nil && len(node.Listeners) > 0 {
			voter.Address = address(node.Listeners[0].Host, int32(node.Listeners[0].Port))
		}
	}
	return q, nil
}

// addVoterAddresses reads from a broker's config what the quorum tells only from Kafka 3.9.
func (c *Client) addVoterAddresses(ctx context.Context, broker int32, q *cluster.Quorum) {
	if !slices.ContainsFunc(q.Voters, func(v cluster.Voter) bool { return v.Address == "" }) {
		return
	}
	config, _ := c.brokerConfig(ctx, broker, votersKey) // only a restart needs them, and says so
	fillAddresses(q, votersIn(text(config.Value)))
}

// brokerConfig reads one key of a broker. The result has no name if the broker knows no such key.
func (c *Client) brokerConfig(
	ctx context.Context, id int32, key string,
) (config kmsg.DescribeConfigsResponseResourceConfig, err error) {
	answers, err := c.describeConfigs(ctx, []cluster.Resource{cluster.BrokerResource(id)},
		map[cluster.ResourceKind][]string{cluster.BrokerConfig: {key}})
	if err != nil {
		return config, err
	}
	for _, described := range answers[0].configs {
		if described.Name == key && !described.IsSensitive { // which is how a stored key that it does not know shows
			config = described
		}
	}
	return config, answers[0].err
}
