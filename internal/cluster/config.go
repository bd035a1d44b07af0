package cluster

import (
	"maps"
	"slices"
	"strconv"
)

// The dynamic configs that make up a throttle.
const (
	LeaderListKey   = "leader.replication.throttled.replicas"
	FollowerListKey = "follower.replication.throttled.replicas"
	LeaderRateKey   = "leader.replication.throttled.rate"
	FollowerRateKey = "follower.replication.throttled.rate"
	DiskRateKey     = "replica.alter.log.dirs.io.max.bytes.per.second"
)

// CordonKey lists the log dirs of a broker that take no new replica, or is "*" for all of them.
const CordonKey = "cordoned.log.dirs"

// LentPrefix, put before a rate's key, makes a broker key which says that a run
// set the rate. Without it a rate beside a `*` list would pass for standing policy.
const LentPrefix = "kafka.reassign.lent."

// SentinelKey is a broker key that means nothing. A run sets and deletes it to learn
// when the broker has applied what was written before.
const SentinelKey = "kafka.reassign.probe"

// Settings maps the dynamic keys that are set on one resource to their values.
// Kafka hides the value of a key that it does not know.
type Settings map[string]string

// Configs holds the dynamic configs that bear on moves.
type Configs struct {
	// Topics has an entry only for a topic with a throttle list.
	Topics map[string]Settings
	// Brokers has an entry for every broker that answered.
	Brokers map[int32]Settings
	// Silent says why a broker that seems up did not answer.
	Silent map[int32]string
	// Default is the cluster-wide default broker config.
	Default Settings
	// Denied is set when an ACL hid some of these, so that they are incomplete.
	Denied error
	// Unreadable says why for each topic that is hidden, where nothing else is.
	Unreadable map[string]error
}

// DeniedFor is Denied for a job on these topics only. Nil means all of them.
func (c Configs) DeniedFor(topics map[string]bool) error {
	if c.Unreadable == nil || topics == nil {
		return c.Denied
	}
	for _, topic := range slices.Sorted(maps.Keys(c.Unreadable)) {
		if topics[topic] {
			return c.Unreadable[topic]
		}
	}
	return nil
}

// BrokersDenied is Denied for what is no topic's: rates and run markers.
func (c Configs) BrokersDenied() error { return c.DeniedFor(map[string]bool{}) }

// ResourceKind tells which kind of resource a config belongs to.
type ResourceKind int

// The kinds of resource.
const (
	TopicConfig ResourceKind = iota
	BrokerConfig
	DefaultConfig
)

// Resource is what a config belongs to.
type Resource struct {
	Kind   ResourceKind
	Topic  string
	Broker int32
}

// TopicResource names a topic's config.
func TopicResource(topic string) Resource { return Resource{Kind: TopicConfig, Topic: topic} }

// BrokerResource names a broker's config.
func BrokerResource(id int32) Resource { return Resource{Kind: BrokerConfig, Broker: id} }

func (r Resource) String() string {
	switch r.Kind {
	case TopicConfig:
		return "topic " + r.Topic
	case BrokerConfig:
		return "broker " + strconv.Itoa(int(r.Broker))
	}
	return "the cluster-wide default"
}

// ConfigEdit sets one key, or deletes it when Value is empty.
type ConfigEdit struct {
	Resource
	Key   string
	Value string
}

// ShowsAll reports whether the edits have taken effect, as far as Kafka lets us see.
func (c Configs) ShowsAll(edits []ConfigEdit) bool {
	return !slices.ContainsFunc(edits, func(e ConfigEdit) bool { return !c.shows(e) })
}

func (c Configs) shows(e ConfigEdit) bool {
	settings := [...]Settings{TopicConfig: c.Topics[e.Topic], BrokerConfig: c.Brokers[e.Broker],
		DefaultConfig: c.Default}[e.Kind]
	value, set := settings[e.Key]
	hidden := set && value == "" && e.Kind != TopicConfig
	return set == (e.Value != "") && (value == e.Value || hidden)
}
