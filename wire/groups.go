package wire

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/cluster"
	"kafka/internal/connect/security"
	"kafka/internal/formats/units"
)

// groupsAtOnce is how many groups' offsets are asked for before the first answer. Thousands may be abandoned.
const groupsAtOnce = 16

// Version 7 is the last to ask for one group, and names its topics.
type offsetsOfOneGroup struct{ *kmsg.OffsetFetchRequest }

func (offsetsOfOneGroup) MaxVersion() int16 { return 7 }

// coordinated is the groups of one broker, as far as they could be read.
type coordinated struct {
	client *Client
	broker int32
	groups []cluster.Group
	denied int
	err    error
}

// Groups returns the consumer groups and the share groups. The error says which are missing.
func (c *Client) Groups(ctx context.Context) (groups []cluster.Group, err error) {
	denied := 0
	for _, found := range inParallel(c.LiveBrokers(), func(id int32) *coordinated { return c.groupsOn(ctx, id) }) {
		groups, denied, err = append(groups, found.groups...), denied+found.denied, cmp.Or(err, found.err)
	}
	if denied > 0 {
		err = fmt.Errorf("this login needs the ACL Describe on %s", units.Count(denied, "consumer group"))
		if security.IsIAM(c.config.SASL) {
			err = fmt.Errorf("%w, which in IAM is kafka-cluster:DescribeGroup", err)
		}
	}
	return groups, err
}

func (c *Client) groupsOn(ctx context.Context, broker int32) *coordinated {
	found := &coordinated{client: c, broker: broker}
	listed, err := askBroker[*kmsg.ListGroupsResponse](ctx, c, broker, kmsg.NewPtrListGroupsRequest())
	if !found.answered(err) || !found.took(listed.ErrorCode) {
		return found
	}
	var classic, modern, shared, others []string
	for _, g := range listed.Groups {
		switch kind := strings.ToLower(g.GroupType); {
		case g.GroupState == "Dead":
		case kind == "share":
			shared = append(shared, g.Group)
		case g.GroupState == "Empty": // consumers that choose their own partitions are no members, and may commit
			others = append(others, g.Group)
		case kind == "consumer":
			modern = append(modern, g.Group)
		case g.ProtocolType == "consumer":
			classic = append(classic, g.Group)
		default:
			others = append(others, g.Group)
		}
	}
	others = append(others, found.describeClassic(ctx, classic)...)
	found.describeModern(ctx, modern)
	found.describeShared(ctx, shared)
	found.readCommitted(ctx, others)
	return found
}

func (f *coordinated) answered(err error) bool {
	if err != nil {
		f.err = fmt.Errorf("broker %d did not tell of its consumer groups: %w", f.broker, err)
	}
	return err == nil
}

func (f *coordinated) took(code int16) bool {
	switch code {
	case kerr.GroupAuthorizationFailed.Code:
		f.denied++
	case kerr.GroupIDNotFound.Code:
	default:
		return f.answered(failure(code, nil, aclDescribe))
	}
	return false
}

func assign(g *cluster.Group, topic string, partitions []int32) {
	for _, n := range partitions {
		g.Assigned = append(g.Assigned, cluster.TopicPartition{Topic: topic, Partition: n})
	}
}

// describeClassic returns the groups whose members have no assignment.
func (f *coordinated) describeClassic(ctx context.Context, names []string) (rest []string) {
	if len(names) == 0 {
		return nil
	}
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = names
	response, err := askBroker[*kmsg.DescribeGroupsResponse](ctx, f.client, f.broker, request)
	if !f.answered(err) {
		return nil
	}
	for _, described := range response.Groups {
		if !f.took(described.ErrorCode) || described.State == "Dead" {
			continue
		}
		var g cluster.Group
		for _, member := range described.Members {
			var assignment kmsg.ConsumerMemberAssignment
			if assignment.ReadFrom(member.MemberAssignment) == nil {
				for _, topic := range assignment.Topics {
					assign(&g, topic.Topic, topic.Partitions)
				}
			}
		}
		if len(g.Assigned) == 0 {
			rest = append(rest, described.Group)
		} else {
			f.groups = append(f.groups, g)
		}
	}
	return rest
}

func (f *coordinated) describeModern(ctx context.Context, names []string) {
	if len(names) == 0 {
		return
	}
	request := kmsg.NewPtrConsumerGroupDescribeRequest()
	request.Groups = names
	response, err := askBroker[*kmsg.ConsumerGroupDescribeResponse](ctx, f.client, f.broker, request)
	if !f.answered(err) {
		return
	}
	for _, described := range response.Groups {
		var g cluster.Group
		for _, member := range described.Members {
			for _, topic := range member.TargetAssignment.TopicPartitions {
				assign(&g, topic.Topic, topic.Partitions)
			}
		}
		if f.took(described.ErrorCode) {
			f.groups = append(f.groups, g)
		}
	}
}

func (f *coordinated) describeShared(ctx context.Context, names []string) {
	if len(names) == 0 {
		return
	}
	request := kmsg.NewPtrShareGroupDescribeRequest()
	request.GroupIDs = names
	response, err := askBroker[*kmsg.ShareGroupDescribeResponse](ctx, f.client, f.broker, request)
	if !f.answered(err) {
		return
	}
	for _, described := range response.Groups {
		var g cluster.Group
		for _, member := range described.Members {
			for _, topic := range member.Assignment.TopicPartitions {
				assign(&g, topic.Topic, topic.Partitions)
			}
		}
		if f.took(described.ErrorCode) {
			f.groups = append(f.groups, g)
		}
	}
}

// readCommitted stops at the first request that the broker does not answer.
func (f *coordinated) readCommitted(ctx context.Context, names []string) {
	type answer struct {
		*kmsg.OffsetFetchResponse
		err error
	}
	ask := func(group string) answer {
		request := kmsg.NewPtrOffsetFetchRequest()
		request.Group = group
		response, err := askBroker[*kmsg.OffsetFetchResponse](ctx, f.client, f.broker, offsetsOfOneGroup{request})
		return answer{response, err}
	}
	for some := range slices.Chunk(names, groupsAtOnce) {
		for _, each := range inParallel(some, ask) {
			if !f.answered(each.err) {
				return
			}
			if f.took(each.ErrorCode) {
				f.groups = append(f.groups, committedIn(each.OffsetFetchResponse))
			}
		}
	}
}

func committedIn(response *kmsg.OffsetFetchResponse) cluster.Group {
	g := cluster.Group{Committed: map[cluster.TopicPartition]int64{}}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode == 0 && p.Offset > 0 {
				g.Committed[cluster.TopicPartition{Topic: topic.Topic, Partition: p.Partition}] = p.Offset
			}
		}
	}
	return g
}
