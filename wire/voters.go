package wire

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

const (
	migrationKey = "zookeeper.metadata.migration.enable"
	rolesKey     = "process.roles"
	bootstrapKey = "controller.quorum.bootstrap.servers"
)

// RemoveVoter takes a controller out of a dynamic quorum. Kafka does so whatever state the others are in.
func (c *Client) RemoveVoter(ctx context.Context, voter cluster.Voter) error {
	request := kmsg.NewPtrRemoveRaftVoterRequest()
	request.ClusterID, request.VoterID, request.VoterDirectoryID = new(c.ClusterID()), voter.ID, voter.Directory
	response, err := askAny[*kmsg.RemoveRaftVoterResponse](ctx, c, request)
	if err == nil {
		err = failure(response.ErrorCode, response.ErrorMessage, aclAlter)
	}
	if err != nil {
		return fmt.Errorf("cannot remove voter %d: %w", voter.ID, err)
	}
	return nil
}

// UnregisterController makes the cluster forget a controller, if it has had one of that id, and can.
func (c *Client) UnregisterController(ctx context.Context, id int32) error {
	request := kmsg.NewPtrUnregisterControllerRequest()
	request.ControllerID = id
	response, err := askAny[*kmsg.UnregisterControllerResponse](ctx, c, request)
	if err == nil {
		err = failure(response.ErrorCode, response.ErrorMessage, aclAlter)
	}
	if err == nil || errors.Is(err, errTooOld) || errors.Is(err, kerr.UnsupportedVersion) ||
		errors.Is(err, kerr.ControllerIDNotRegistered) {
		return nil
	}
	return fmt.Errorf("cannot unregister controller %d: %w", id, err)
}

// ControllersOf returns the addresses at which a broker looks for the active controller when it knows of none.
func (c *Client) ControllersOf(ctx context.Context, id int32) ([]string, error) {
	config, err := c.brokerConfig(ctx, id, bootstrapKey)
	addresses := strings.Fields(strings.ReplaceAll(text(config.Value), ",", " "))
	if err == nil && len(addresses) == 0 {
		config, err = c.brokerConfig(ctx, id, votersKey)
		addresses = lists.Map(votersIn(text(config.Value)), func(v cluster.Voter) string { return v.Address })
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the %s of broker %d: %w", bootstrapKey, id, err)
	}
	return addresses, nil
}

// votersIn reads controller.quorum.voters.
func votersIn(config string) (voters []cluster.Voter) {
	for item := range strings.SplitSeq(config, ",") {
		name, at, _ := strings.Cut(strings.TrimSpace(item), "@")
		if id, err := strconv.ParseInt(name, 10, 32); err == nil {
			voters = append(voters, cluster.Voter{ID: int32(id), Address: at})
		}
	}
	return voters
}

func fillAddresses(q *cluster.Quorum, configured []cluster.Voter) {
	for _, known := range configured {
		if voter := q.Voter(known.ID); voter != nil && voter.Address == "" {
			voter.Address = known.Address
		}
	}
}

// addMigration finds the controllers of a cluster that is leaving ZooKeeper. A broker that is still in ZooKeeper mode
// cannot describe the quorum, so it asks those in KRaft mode, or with none the controllers themselves.
func (c *Client) addMigration(ctx context.Context, state *cluster.Cluster, brokerConfigs []configAnswer) {
	var voters []cluster.Voter
	var addresses []string
	for _, a := range brokerConfigs {
		inKRaft := a.value(rolesKey) != ""
		if inKRaft && len(addresses) < mostTries {
			addresses = append(addresses, state.Broker(a.Broker).Address)
		}
		if voters == nil && (inKRaft || a.value(migrationKey) == "true") {
			voters = votersIn(a.value(votersKey))
		}
	}
	if addresses == nil {
		addresses = lists.Map(voters, func(v cluster.Voter) string { return v.Address })
	}
	ctx, cancel := context.WithTimeout(ctx, c.patience())
	defer cancel()
	answers := inParallel(addresses, func(at string) *cluster.Quorum {
		response, err := askAddress[*kmsg.DescribeQuorumResponse](ctx, c.config, at, quorumRequest())
		if err != nil {
			return nil
		}
		q, _ := quorumIn(response) // only the active controller answers
		return q
	})
	if i := slices.IndexFunc(answers, func(q *cluster.Quorum) bool { return q != nil }); i >= 0 {
		state.Quorum = answers[i]
		fillAddresses(state.Quorum, voters)
		return
	}
	for _, voter := range voters {
		state.UnseenVoters = append(state.UnseenVoters, voter.ID)
	}
}
