// Package throttle holds the rules for replication throttles: which ones a move
// needs, which are stale, and which are the operator's standing policy.
//
// A throttle has two halves. A topic lists the replicas that are throttled, and
// each broker has a rate that its listed replicas share. Either half alone limits nothing.
package throttle

import (
	"maps"
	"slices"
	"strconv"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

// Side is one of a broker's three rates.
type Side int

// The sides. Leader and Follower also name a topic's two lists.
const (
	Leader Side = iota
	Follower
	Disk
)

// Replication holds the sides that limit copies between brokers.
var Replication = []Side{Leader, Follower}

// Sides holds every side.
var Sides = []Side{Leader, Follower, Disk}

func (s Side) String() string { return [...]string{"leader", "follower", "disk"}[s] }

func (s Side) rateKey() string {
	return [...]string{cluster.LeaderRateKey, cluster.FollowerRateKey, cluster.DiskRateKey}[s]
}

func (s Side) lentKey() string {
	const lent = cluster.LentPrefix
	return [...]string{lent + cluster.LeaderRateKey, lent + cluster.FollowerRateKey, lent + cluster.DiskRateKey}[s]
}

func (s Side) listKey() string { return [...]string{cluster.LeaderListKey, cluster.FollowerListKey}[s] }

// Draft is a cluster's throttles, open for editing. Edits gives the difference.
type Draft struct {
	observed *cluster.Cluster
	lists    map[string][2]*list
	brokers  map[int32]cluster.Settings // only those that answered
	defaults cluster.Settings
	// joining holds the brokers that each covered partition is copied to.
	joining map[cluster.TopicPartition][]int32
	// starred holds the brokers that host a topic throttled with "*"; soonStarred those that are getting one.
	starred, soonStarred map[int32]bool
	// swept holds the topics where a list left empty is deleted.
	swept   map[string]bool
	rewrite map[cluster.Resource]bool
}

// NewDraft starts from the throttles that c has.
func NewDraft(c *cluster.Cluster) *Draft {
	d := &Draft{
		observed: c, lists: map[string][2]*list{}, brokers: map[int32]cluster.Settings{},
		joining: map[cluster.TopicPartition][]int32{}, starred: map[int32]bool{}, soonStarred: map[int32]bool{},
		swept: map[string]bool{}, rewrite: map[cluster.Resource]bool{}, defaults: maps.Clone(c.Configs.Default),
	}
	for id, settings := range c.Configs.Brokers {
		d.brokers[id] = cluster.Settings{}
		maps.Copy(d.brokers[id], settings)
	}
	for _, topic := range slices.AppendSeq(slices.Collect(maps.Keys(c.Configs.Topics)),
		maps.Keys(c.Configs.Unreadable)) {
		if !d.isStarred(topic) {
			continue
		}
		for _, p := range c.PartitionsOf(topic) {
			mark(d.starred, p.Original())
			mark(d.soonStarred, p.Adding)
		}
	}
	return d
}

func mark(set map[int32]bool, ids []int32) {
	for _, id := range ids {
		set[id] = true
	}
}

func (d *Draft) listsOf(topic string) [2]*list {
	lists, known := d.lists[topic]
	if !known {
		settings := d.observed.Configs.Topics[topic]
		lists = [2]*list{parseList(settings[Leader.listKey()]), parseList(settings[Follower.listKey()])}
		d.lists[topic] = lists
	}
	return lists
}

// isStarred also holds for a topic whose lists cannot be read, so that a rate which may be its policy is spared.
func (d *Draft) isStarred(topic string) bool {
	lists := d.listsOf(topic)
	return lists[Leader].all || lists[Follower].all || d.observed.Configs.Unreadable[topic] != nil
}

// Cover lists the replicas that a copy of p to the joining brokers needs: those
// that may send it, and those that receive it. It reports false, and adds
// nothing, when a list would grow too long.
func (d *Draft) Cover(p *cluster.Partition, joining []int32) bool {
	if len(joining) == 0 {
		return true
	}
	lists := d.listsOf(p.Topic)
	sending := cluster.Without(p.Replicas, joining)
	if slices.Contains(joining, p.Leader) { // it caught up, took over, and now feeds the others
		sending = slices.Concat(sending, []int32{p.Leader})
	}
	if !lists[Leader].fits(p.Partition, sending) || !lists[Follower].fits(p.Partition, joining) {
		return false
	}
	for side, brokers := range [][]int32{Leader: sending, Follower: joining} {
		for _, broker := range brokers {
			lists[side].add(entry{p.Partition, broker})
		}
	}
	d.joining[p.TopicPartition] = joining
	if d.isStarred(p.Topic) {
		mark(d.soonStarred, joining)
	}
	return true
}

// Listed reports whether the replica counts against its broker's rate on that side.
func (d *Draft) Listed(tp cluster.TopicPartition, broker int32, side Side) bool {
	lists, known := d.lists[tp.Topic]
	return known && lists[side].has(entry{tp.Partition, broker})
}

// Hidden stands for a rate that is set, on a broker that does not show its value: Kafka 2.4 and 2.5.0.
const Hidden = cluster.Unknown

// OwnRate returns the rate that was observed on the broker itself.
func OwnRate(c *cluster.Cluster, broker int32, side Side) (rate int64, set bool) {
	return rateIn(c.Configs.Brokers[broker], side)
}

// RateInForce returns the broker's own rate, else the cluster-wide default if the broker heeds that.
func RateInForce(c *cluster.Cluster, broker int32, side Side) (rate int64, set bool) {
	rate, set = OwnRate(c, broker, side)
	if b := c.Broker(broker); set || (b != nil && b.IgnoresDefaultRates) {
		return rate, set
	}
	return rateIn(c.Configs.Default, side)
}

func rateIn(settings cluster.Settings, side Side) (int64, bool) {
	value, set := settings[side.rateKey()]
	if set && value == "" {
		return Hidden, true
	}
	rate, err := strconv.ParseInt(value, 10, 64)
	return rate, err == nil
}

// Standing reports whether the rate in force is the operator's policy for a "*" list.
func (d *Draft) Standing(broker int32, side Side) bool {
	_, set := RateInForce(d.observed, broker, side)
	_, lent := d.observed.Configs.Brokers[broker][side.lentKey()]
	return side != Disk && d.starred[broker] && set && !lent
}

// SetRate sets a rate on the operator's word, policy or not. It reports false
// for a broker that is down or silent, whose config cannot be written.
func (d *Draft) SetRate(broker int32, side Side, rate int64) bool {
	settings, answered := d.brokers[broker]
	if answered {
		settings[side.rateKey()] = strconv.FormatInt(rate, 10)
	}
	return answered
}

// LendRate sets a rate for as long as a move needs it, and leaves standing policy alone.
func (d *Draft) LendRate(broker int32, side Side, rate int64) {
	if rate == Hidden || d.Standing(broker, side) || !d.SetRate(broker, side, rate) {
		return
	}
	if side != Disk && (d.starred[broker] || d.soonStarred[broker]) {
		d.brokers[broker][side.lentKey()] = "true"
	}
}

// dropRates removes the named brokers' sentinels, and those of their rates that are not to be kept.
func (d *Draft) dropRates(named func(int32) bool, keep func(int32, Side) bool) {
	for _, id := range lists.Filter(slices.Collect(maps.Keys(d.brokers)), named) {
		delete(d.brokers[id], cluster.SentinelKey)
		for _, side := range Sides {
			if !keep(id, side) {
				delete(d.brokers[id], side.rateKey())
				delete(d.brokers[id], side.lentKey())
			}
		}
	}
}

// Sentinels returns an edit for each of the brokers that changes what it shows, and limits nothing.
func Sentinels(brokers []int32, value string) []cluster.ConfigEdit {
	return lists.Map(brokers, func(id int32) cluster.ConfigEdit {
		return cluster.ConfigEdit{Resource: cluster.BrokerResource(id), Key: cluster.SentinelKey, Value: value}
	})
}

// Traffic returns, for each side and broker, the producers' bytes
// per second that count against its rate. Kafka never holds back an in-sync
// follower, but charges what it fetches all the same. The Disk side is empty.
func (d *Draft) Traffic() [3]map[int32]int64 {
	traffic := [3]map[int32]int64{Leader: {}, Follower: {}, Disk: {}}
	charge := func(p *cluster.Partition, broker int32, side Side) {
		if d.Listed(p.TopicPartition, broker, side) {
			traffic[side][broker] += p.BytesInPerSec
		}
	}
	for topic := range d.lists {
		partitions := d.observed.PartitionsOf(topic)
		for i := range partitions {
			p := &partitions[i]
			if p.BytesInPerSec == 0 {
				continue
			}
			for _, follower := range slices.Concat(p.Replicas,
				cluster.Without(d.joining[p.TopicPartition], p.Replicas)) {
				if follower != p.Leader && d.observed.IsUp(follower) {
					charge(p, p.Leader, Leader)
					charge(p, follower, Follower)
				}
			}
		}
	}
	return traffic
}

// Rewrite has a resource's throttle written even where the observation agrees
// with it, since the observation may predate our own last edit.
func (d *Draft) Rewrite(resources ...cluster.Resource) {
	for _, resource := range resources {
		d.rewrite[resource] = true
	}
}

// Edits returns what must be written to turn the observed throttles into the draft.
func (d *Draft) Edits() []cluster.ConfigEdit {
	var edits []cluster.ConfigEdit
	for _, topic := range slices.Sorted(maps.Keys(d.lists)) {
		resource := cluster.TopicResource(topic)
		for _, side := range Replication {
			was, wasSet := d.observed.Configs.Topics[topic][side.listKey()]
			now := d.lists[topic][side].String()
			changed := now != was && now != parseList(was).String()
			if changed || (now == "" && wasSet && d.swept[topic]) || (now != "" && now != "*" && d.rewrite[resource]) {
				edits = append(edits, cluster.ConfigEdit{Resource: resource, Key: side.listKey(), Value: now})
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(d.brokers)) {
		edits = append(edits, d.rateEdits(cluster.BrokerResource(id), d.observed.Configs.Brokers[id], d.brokers[id])...)
	}
	defaults := cluster.Resource{Kind: cluster.DefaultConfig}
	return append(edits, d.rateEdits(defaults, d.observed.Configs.Default, d.defaults)...)
}

func (d *Draft) rateEdits(resource cluster.Resource, was, now cluster.Settings) (edits []cluster.ConfigEdit) {
	for _, side := range Sides {
		key := side.rateKey()
		_, wasSet := was[key]
		value, set := now[key]
		written := set != wasSet || value != was[key] ||
			(value != "" && d.rewrite[resource] && !d.Standing(resource.Broker, side))
		if written {
			edits = append(edits, cluster.ConfigEdit{Resource: resource, Key: key, Value: value})
		}
		// Kafka hides this key's value, so only its presence can be compared. A cleaner may just have taken it.
		_, wasLent := was[side.lentKey()]
		if value, lent := now[side.lentKey()]; lent != wasLent || (value != "" && written) {
			edits = append(edits, cluster.ConfigEdit{Resource: resource, Key: side.lentKey(), Value: value})
		}
	}
	_, wasSentinel := was[cluster.SentinelKey]
	if _, sent := now[cluster.SentinelKey]; wasSentinel && !sent {
		edits = append(edits, cluster.ConfigEdit{Resource: resource, Key: cluster.SentinelKey})
	}
	return edits
}
