// Package cluster is a Kafka cluster as a plain value: what was observed at one
// moment, for the rest of the program to decide on without I/O.
package cluster

import (
	"cmp"
	"slices"
	"sort"

	"kafka/internal/formats/policy"
	"kafka/internal/lists"
)

// Unknown stands for a size that the broker did not report.
const Unknown int64 = -1

// Cluster is one observation. Brokers are sorted by id and Partitions by topic
// and number; call Sort after building one by hand.
type Cluster struct {
	ID string
	// Brokers holds every broker that is registered or holds a replica, up or down.
	Brokers    []Broker
	Partitions []Partition
	// Topics may lack a topic of which nothing special is known.
	Topics map[string]Topic
	// Strays are logs on disk that no partition's replica list accounts for.
	Strays  []Stray
	Configs Configs
	// Runs holds the unfinished run in the cluster's topic, where that was looked for, and after it any that a
	// repair has gone ahead of. RunsUnread says why it is in doubt.
	Runs       []Run
	RunsUnread error
	// Ledger is what else that topic says.
	Ledger Ledger
	// Retiring holds the brokers that kafka retire has marked in that topic. Some may have left Brokers.
	Retiring []int32
	// Barred says who may be given nothing more.
	Barred Barred
	// Quorum is nil under ZooKeeper, and where it was not asked for.
	Quorum *Quorum
	// UnseenVoters holds the controllers of a migration from ZooKeeper, where nobody would describe their quorum.
	UnseenVoters []int32
	// Policy is nil when there is none, or it was not read.
	Policy *policy.Policy
	// PolicyUnread says why the policy is unknown, where there may be one.
	PolicyUnread error
	// PolicyStored says that it is the cluster's own, and no file that stands in.
	PolicyStored bool
	// PolicySuspects names what in the policy's topic cannot be traced to a login with rights on the cluster.
	PolicySuspects []Suspect
	// ReadersUnread says why BytesOutPerSec may leave out some consumer groups.
	ReadersUnread string
	// Metered is set where Prometheus gave rates. MetricsUnread says why it was asked and gave none, or only some.
	Metered       bool
	MetricsUnread string
	// CPUUnfit says why the partitions have no CPU costs, though Prometheus answered.
	CPUUnfit string
}

// Broker is one Kafka server.
type Broker struct {
	ID      int32
	Rack    string // "" when it has none, or is down and the cluster forgot it
	Address string // host:port
	Down    bool   // fenced, or absent from metadata
	// LogDirs is sorted by path, and nil when they are unknown: never read nil as empty.
	LogDirs []LogDir
	// LogDirsError says why a broker that is up did not list its log dirs.
	LogDirsError string
	// IgnoresDefaultRates is set where a cluster-wide rate may limit nothing, as before Kafka 3.9.
	IgnoresDefaultRates bool
	// UncappedMinISR is set where min.insync.replicas holds even above the replica count, as before Kafka 3.7.
	UncappedMinISR bool
	// Controller marks the controller of a ZooKeeper cluster, where the quorum was asked for.
	Controller bool
	// SkipsTiered is set where a new replica starts at the last tiered offset.
	SkipsTiered bool
	// Replication is read with the configs.
	Replication Replication
	CPU         BrokerCPU
}

// LogDir is one of a broker's data directories, usually a disk.
type LogDir struct {
	Path        string
	TotalBytes  int64 // or Unknown
	UsableBytes int64 // or Unknown
	Offline     bool
	Cordoned    bool
}

// Topic holds the settings of a topic that bear on moving it.
type Topic struct {
	// ID tells a topic from an earlier one of its name. It is "" before Kafka 2.8.
	ID       string
	Internal bool
	MinISR   int // 0 when not read
	// Expires is set for a topic of ours whose cleanup.policy deletes old records.
	Expires bool
	// Constraints is Confluent's placement for the topic, or nil. Set it with Constrain.
	Constraints *policy.Constraints
	// Retention is read only with the rates.
	Retention Retention
}

// Stray is a log that its broker holds without being a replica.
type Stray struct {
	TopicPartition
	Log
	// Leftover is set where the cluster has said that its topic does not exist, which it hides from no login.
	Leftover bool
}

// Sort puts brokers and partitions in the order that lookups rely on.
func (c *Cluster) Sort() {
	slices.SortFunc(c.Brokers, func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) })
	for i := range c.Brokers {
		slices.SortFunc(c.Brokers[i].LogDirs, func(a, b LogDir) int { return cmp.Compare(a.Path, b.Path) })
	}
	slices.SortFunc(c.Partitions, func(a, b Partition) int { return a.Compare(b.TopicPartition) })
}

// Broker returns the broker with that id, or nil.
func (c *Cluster) Broker(id int32) *Broker {
	i := sort.Search(len(c.Brokers), func(i int) bool { return c.Brokers[i].ID >= id })
	if i == len(c.Brokers) || c.Brokers[i].ID != id {
		return nil
	}
	return &c.Brokers[i]
}

// IsUp reports whether the broker exists and is not down.
func (c *Cluster) IsUp(id int32) bool {
	b := c.Broker(id)
	return b != nil && !b.Down
}

// Answers reports whether the broker is up and replied to what it was asked.
// A killed broker looks up for some seconds, but does not answer.
func (c *Cluster) Answers(id int32) bool {
	b := c.Broker(id)
	return b != nil && !b.Down && b.LogDirsError == "" && c.Configs.Silent[id] == ""
}

// PresumeDown marks as down the brokers that answered nothing, before the cluster notices.
func (c *Cluster) PresumeDown() {
	for i := range c.Brokers {
		b := &c.Brokers[i]
		b.Down = b.Down || (b.LogDirsError != "" && c.Configs.Silent[b.ID] != "")
	}
}

// Moving returns the partitions that are being moved, between brokers or log dirs.
func (c *Cluster) Moving() []*Partition {
	var moving []*Partition
	for i := range c.Partitions {
		if p := &c.Partitions[i]; p.Moving() || p.MovingDirs() {
			moving = append(moving, p)
		}
	}
	return moving
}

// UpBrokers returns the ids of the brokers that are up, in order.
func (c *Cluster) UpBrokers() []int32 {
	var ids []int32
	for i := range c.Brokers {
		if !c.Brokers[i].Down {
			ids = append(ids, c.Brokers[i].ID)
		}
	}
	return ids
}

// Partition returns the named partition, or nil.
func (c *Cluster) Partition(tp TopicPartition) *Partition {
	if i := c.search(tp); i < len(c.Partitions) && c.Partitions[i].TopicPartition == tp {
		return &c.Partitions[i]
	}
	return nil
}

// PartitionsOf returns a topic's partitions, which are none if it does not exist.
func (c *Cluster) PartitionsOf(topic string) []Partition {
	return c.Partitions[c.search(TopicPartition{topic, -1}):c.search(TopicPartition{topic + "\x00", -1})]
}

// search returns the index of the first partition that does not sort before tp.
func (c *Cluster) search(tp TopicPartition) int {
	return sort.Search(len(c.Partitions), func(i int) bool { return c.Partitions[i].Compare(tp) >= 0 })
}

// TopicNames returns every topic's name, in order.
func (c *Cluster) TopicNames() []string {
	var names []string
	for i := range c.Partitions {
		if topic := c.Partitions[i].Topic; len(names) == 0 || names[len(names)-1] != topic {
			names = append(names, topic)
		}
	}
	return names
}

// HiddenTopics returns the topics that have logs on disk and are absent from
// metadata. Kafka silently leaves out those that a login may not describe.
func (c *Cluster) HiddenTopics() []string {
	return TopicsIn(lists.Filter(c.Strays, func(s Stray) bool {
		return !s.Leftover && len(c.PartitionsOf(s.Topic)) == 0
	}))
}

// HasLogsOf reports whether some broker has a stray log of the topic, as when metadata trails its creation.
func (c *Cluster) HasLogsOf(topic string) bool {
	return slices.ContainsFunc(c.Strays, func(s Stray) bool { return s.Topic == topic })
}

// LogDir returns the broker's directory with that path, or nil.
func (b *Broker) LogDir(path string) *LogDir {
	for i := range b.LogDirs {
		if b.LogDirs[i].Path == path {
			return &b.LogDirs[i]
		}
	}
	return nil
}

// Cordoned reports whether every directory is cordoned. Kafka refuses any
// target that names such a broker, even a reorder.
func (b *Broker) Cordoned() bool {
	return len(b.LogDirs) > 0 && !slices.ContainsFunc(b.LogDirs, func(d LogDir) bool { return !d.Cordoned })
}

// FailedDirs returns the paths of the broker's log dirs that are offline. While there is one, Kafka moves no log
// between the broker's dirs, and makes none in place of those that were lost. It still takes new replicas.
func (b *Broker) FailedDirs() (paths []string) {
	for _, dir := range b.LogDirs {
		if dir.Offline {
			paths = append(paths, dir.Path)
		}
	}
	return paths
}

// DirsOf returns the log dir that a replica is in, and the one that it is being copied to. Either may be "".
func (c *Cluster) DirsOf(tp TopicPartition, broker int32) (current, future string) {
	p := c.Partition(tp)
	if p == nil {
		return "", ""
	}
	if log := p.LogOn(broker); log != nil {
		current = log.Dir
	}
	if log := p.FutureOn(broker); log != nil {
		future = log.Dir
	}
	return current, future
}

// SizeKnown reports whether a partition's size was seen. SizeBytes is also 0
// for a partition that no broker could tell of.
func (c *Cluster) SizeKnown(p *Partition) bool {
	if p.SizeBytes != 0 || len(p.Logs) > 0 {
		return p.SizeBytes >= 0
	}
	return slices.ContainsFunc(p.Original(), func(id int32) bool {
		return c.Answers(id) && !slices.Contains(p.Offline, id)
	})
}
