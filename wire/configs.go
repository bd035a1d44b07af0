package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/formats/policy"
	"kafka/internal/lists"
)

const (
	minISRKey  = "min.insync.replicas"
	logDirsKey = "log.dirs"
	logDirKey  = "log.dir"

	fetchersKey     = "num.replica.fetchers"
	fetchBytesKey   = "replica.fetch.max.bytes"
	quotaSamplesKey = "replication.quota.window.num"
	quotaSecondsKey = "replication.quota.window.size.seconds"
)

// wantedKeys keeps answers small. The default config is read whole, since a marker's name is its content.
var wantedKeys = map[cluster.ResourceKind][]string{
	cluster.TopicConfig: {cluster.LeaderListKey, cluster.FollowerListKey, minISRKey, policy.ConstraintsKey},
	cluster.BrokerConfig: {
		cluster.LeaderRateKey, cluster.FollowerRateKey, cluster.DiskRateKey, logDirsKey, logDirKey,
		cluster.LentPrefix + cluster.LeaderRateKey, cluster.LentPrefix + cluster.FollowerRateKey, cluster.SentinelKey,
		skipTieredKey, fetchersKey, fetchBytesKey, quotaSamplesKey, quotaSecondsKey,
		migrationKey, rolesKey, votersKey,
	},
}

type configAnswer struct {
	cluster.Resource
	configs []kmsg.DescribeConfigsResponseResourceConfig
	err     error
}

func wireName(r cluster.Resource) (kmsg.ConfigResourceType, string) {
	switch r.Kind {
	case cluster.TopicConfig:
		return kmsg.ConfigResourceTypeTopic, r.Topic
	case cluster.BrokerConfig:
		return kmsg.ConfigResourceTypeBroker, strconv.Itoa(int(r.Broker))
	}
	return kmsg.ConfigResourceTypeBroker, ""
}

func resourceOf(kind kmsg.ConfigResourceType, name string) cluster.Resource {
	if kind == kmsg.ConfigResourceTypeTopic {
		return cluster.TopicResource(name)
	}
	id, err := strconv.ParseInt(name, 10, 32)
	if err != nil {
		return cluster.Resource{Kind: cluster.DefaultConfig}
	}
	return cluster.BrokerResource(int32(id))
}

// askOwner sends a config request to a broker that can answer for the resource.
func askOwner[R kmsg.Response](ctx context.Context, c *Client, r cluster.Resource, request kmsg.Request) (R, error) {
	if r.Kind == cluster.BrokerConfig {
		return askBroker[R](ctx, c, r.Broker, request)
	}
	return askAny[R](ctx, c, request)
}

func (c *Client) describeConfigs(
	ctx context.Context, resources []cluster.Resource, keys map[cluster.ResourceKind][]string,
) ([]configAnswer, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, r := range resources {
		resource := kmsg.DescribeConfigsRequestResource{ConfigNames: keys[r.Kind]}
		resource.ResourceType, resource.ResourceName = wireName(r)
		if cluster.IsOwnTopic(r.Topic) && resource.ConfigNames != nil {
			resource.ConfigNames = slices.Concat(resource.ConfigNames, []string{owntopic.CleanupKey})
		}
		request.Resources = append(request.Resources, resource)
	}
	response, err := askOwner[*kmsg.DescribeConfigsResponse](ctx, c, resources[0], request)
	if err != nil {
		return nil, err
	}
	if len(response.Resources) != len(resources) {
		return nil, fmt.Errorf("the broker described %d of %d resources", len(response.Resources), len(resources))
	}
	answers := make([]configAnswer, len(resources))
	for i, described := range response.Resources {
		r := resourceOf(described.ResourceType, described.ResourceName)
		answers[i] = configAnswer{Resource: r, configs: described.Configs}
		if described.ErrorCode != 0 {
			answers[i].err = failure(described.ErrorCode, described.ErrorMessage, aclDescribeConfigs+aclResource(r))
		}
	}
	return answers, nil
}

// readSharedConfigs reads every topic and the cluster-wide default in one request.
func (c *Client) readSharedConfigs(ctx context.Context, topics []string) ([]configAnswer, error) {
	resources := append([]cluster.Resource{{Kind: cluster.DefaultConfig}}, lists.Map(topics, cluster.TopicResource)...)
	answers, err := c.describeConfigs(ctx, resources, wantedKeys)
	if err != nil {
		return nil, fmt.Errorf("cannot read the topics' configs: %w", err)
	}
	for _, a := range answers {
		// A list that was not read must not pass for an empty one, which we would overwrite.
		if a.err != nil && !errors.Is(a.err, cluster.ErrDenied) && !errors.Is(a.err, kerr.UnknownTopicOrPartition) {
			return nil, fmt.Errorf("cannot read the config of %s: %w", a.Resource, a.err)
		}
	}
	return answers, nil
}

func (c *Client) readBrokerConfigs(ctx context.Context, brokers []cluster.Broker) []configAnswer {
	return inParallel(brokers, func(b cluster.Broker) configAnswer {
		resource := cluster.BrokerResource(b.ID)
		answers, err := c.describeConfigs(ctx, []cluster.Resource{resource}, wantedKeys)
		if err != nil {
			return configAnswer{Resource: resource, err: err}
		}
		return answers[0]
	})
}

// addConfigs records the dynamic configs, and returns the brokers that have several log dirs.
func addConfigs(state *cluster.Cluster, answers []configAnswer) (manyDirs map[int32]bool) {
	configs := cluster.Configs{Topics: map[string]cluster.Settings{}, Brokers: map[int32]cluster.Settings{},
		Silent: map[int32]string{}}
	manyDirs, unreadable := map[int32]bool{}, map[string]error{}
	constraints := policy.ConstraintsReader{}
	for _, a := range answers {
		switch {
		case errors.Is(a.err, cluster.ErrDenied):
			configs.Denied = fmt.Errorf("cannot read throttles: %w", a.err)
			unreadable[a.Topic] = configs.Denied
		case a.err != nil && a.Kind == cluster.BrokerConfig:
			configs.Silent[a.Broker] = a.err.Error()
		case a.err != nil: // the topic has just been deleted
		case a.Kind == cluster.DefaultConfig:
			configs.Default = a.settings(kmsg.ConfigSourceDynamicDefaultBrokerConfig)
		case a.Kind == cluster.BrokerConfig:
			configs.Brokers[a.Broker] = a.settings(kmsg.ConfigSourceDynamicBrokerConfig)
			delete(configs.Brokers[a.Broker], skipTieredKey)
			delete(configs.Brokers[a.Broker], fetchersKey)
			state.Broker(a.Broker).Replication = a.replication()
			state.Broker(a.Broker).SkipsTiered = a.value(skipTieredKey) == "true"
			dirs := a.value(logDirsKey) + a.value(logDirKey)
			manyDirs[a.Broker] = dirs == "" || strings.Contains(dirs, ",")
		default:
			topic := state.Topics[a.Topic]
			topic.MinISR, _ = strconv.Atoi(a.value(minISRKey))
			topic.Expires = strings.Contains(a.value(owntopic.CleanupKey), "delete")
			state.Topics[a.Topic] = topic
			state.Constrain(a.Topic, constraints.Read(a.value(policy.ConstraintsKey)))
			if lists := a.settings(kmsg.ConfigSourceDynamicTopicConfig); len(lists) > 0 {
				configs.Topics[a.Topic] = lists
			}
		}
	}
	if len(unreadable) > 0 && unreadable[""] == nil { // a broker's config has no topic
		configs.Unreadable = unreadable
	}
	state.Configs = configs
	return manyDirs
}

// settings returns the keys set on the resource itself, and not inherited.
func (a configAnswer) settings(own kmsg.ConfigSource) cluster.Settings {
	settings := cluster.Settings{}
	for _, config := range a.configs {
		if config.Source == own && !slices.Contains(
			[]string{minISRKey, policy.ConstraintsKey, owntopic.CleanupKey}, config.Name) {
			settings[config.Name] = text(config.Value)
		}
	}
	return settings
}

func (a configAnswer) replication() cluster.Replication {
	number := func(key string) int64 {
		n, _ := strconv.ParseInt(a.value(key), 10, 32) // 0 stands for unread
		return max(n, 0)
	}
	return cluster.Replication{
		Fetchers: int(number(fetchersKey)), FetchBytes: number(fetchBytesKey),
		QuotaWindow: time.Duration(number(quotaSamplesKey)*number(quotaSecondsKey)) * time.Second,
	}
}

func (a configAnswer) value(key string) string {
	for _, config := range a.configs {
		if config.Name == key {
			return text(config.Value)
		}
	}
	return ""
}

// AppliesConfigsLate reports whether the brokers keep their configs in ZooKeeper, where a
// move can overtake the config that was written before it. In doubt it says so too.
func (c *Client) AppliesConfigsLate(ctx context.Context) bool {
	response, err := askAny[*kmsg.ApiVersionsResponse](ctx, c, versionsRequest())
	// Only a ZooKeeper broker takes its controller's orders on a client's listener.
	return err != nil || slices.ContainsFunc(response.ApiKeys, func(api kmsg.ApiVersionsResponseApiKey) bool {
		return api.ApiKey == kmsg.LeaderAndISR.Int16()
	})
}

// Configure applies the edits, and returns the error of each resource that failed.
// It only ever sets and deletes: APPEND corrupts lists on older brokers.
func (c *Client) Configure(ctx context.Context, edits []cluster.ConfigEdit) map[cluster.Resource]error {
	var shared [][]cluster.ConfigEdit
	var requests [][][]cluster.ConfigEdit // a request is a list of resources, each with its edits
	for _, ofResource := range lists.GroupBy(edits, func(e cluster.ConfigEdit) cluster.Resource { return e.Resource }) {
		if ofResource[0].Kind == cluster.BrokerConfig {
			requests = append(requests, [][]cluster.ConfigEdit{ofResource})
		} else {
			shared = append(shared, ofResource)
		}
	}
	requests = append(requests, batchConfigs(shared)...)
	failures := map[cluster.Resource]error{}
	alter := func(r [][]cluster.ConfigEdit) map[cluster.Resource]error { return c.alterConfigs(ctx, r) }
	for _, failed := range inParallel(requests, alter) {
		maps.Copy(failures, failed)
	}
	return failures
}

// batchConfigs splits resources under the controller's caps on records and on the bytes of one batch.
func batchConfigs(resources [][]cluster.ConfigEdit) (batches [][][]cluster.ConfigEdit) {
	const maxBytes = 2 << 20
	first, records, bytes := 0, 0, 0
	for i, edits := range resources {
		for _, edit := range edits {
			records, bytes = records+1, bytes+len(edit.Topic)+len(edit.Key)+len(edit.Value)
		}
		if records >= maxRecords || bytes >= maxBytes || i+1 == len(resources) {
			batches = append(batches, resources[first:i+1])
			first, records, bytes = i+1, 0, 0
		}
	}
	return batches
}

func (c *Client) alterConfigs(ctx context.Context, resources [][]cluster.ConfigEdit) map[cluster.Resource]error {
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	for _, edits := range resources {
		resource := kmsg.NewIncrementalAlterConfigsRequestResource()
		resource.ResourceType, resource.ResourceName = wireName(edits[0].Resource)
		for _, edit := range edits {
			config := kmsg.NewIncrementalAlterConfigsRequestResourceConfig()
			config.Name, config.Op = edit.Key, kmsg.IncrementalAlterConfigOpDelete
			if edit.Value != "" {
				config.Op, config.Value = kmsg.IncrementalAlterConfigOpSet, &edit.Value
			}
			resource.Configs = append(resource.Configs, config)
		}
		request.Resources = append(request.Resources, resource)
	}
	response, err := askOwner[*kmsg.IncrementalAlterConfigsResponse](ctx, c, resources[0][0].Resource, request)
	failures := map[cluster.Resource]error{}
	for _, edits := range resources {
		failures[edits[0].Resource] = cmp.Or(err, errNoAnswer)
	}
	if err != nil {
		return failures
	}
	for _, altered := range response.Resources {
		r := resourceOf(altered.ResourceType, altered.ResourceName)
		// A topic that has just been deleted needs no throttle, and has none to clear.
		if altered.ErrorCode == 0 || altered.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			delete(failures, r)
		} else {
			failures[r] = failure(altered.ErrorCode, altered.ErrorMessage, aclAlterConfigs+aclResource(r))
		}
	}
	return failures
}
