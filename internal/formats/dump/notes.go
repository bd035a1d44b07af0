package dump

import (
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// notes says what the cluster lacks, the most important first.
func (r *reading) notes(c *cluster.Cluster) (notes []string) {
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	brokers := func(test func(cluster.Broker) bool) []int32 {
		return lists.Map(lists.Filter(c.Brokers, test), func(b cluster.Broker) int32 { return b.ID })
	}
	rackless := brokers(func(b cluster.Broker) bool { return b.Rack == "" })
	note(len(rackless) == len(c.Brokers),
		"racks are unknown, so a plan may put all replicas of a partition in one; give --rack NAME=IDS for each rack")
	note(len(rackless) > 0 && len(rackless) < len(c.Brokers), "the rack of %s is unknown", units.Brokers(rackless))

	down := brokers(func(b cluster.Broker) bool { return b.Down })
	note(len(down) > 0, "no ISR has %s, which the snapshot therefore records as down", units.Brokers(down))
	note(len(r.onlyInRacks) > 0, "only --rack names %s, which the snapshot records as up and empty",
		units.Brokers(r.onlyInRacks))

	unsized := lists.Count(c.Partitions, func(p cluster.Partition) bool { return p.SizeBytes == cluster.Unknown })
	silent := brokers(func(b cluster.Broker) bool { return !b.Down && b.LogDirs == nil })
	note(len(r.dirs) == 0, "sizes and log directories are unknown, and so is any broker that holds no replica; "+
		"add the output of kafka-log-dirs --describe")
	note(len(r.dirs) > 0 && unsized > 0, "the size of %s is unknown: kafka-log-dirs lists no log for them",
		units.Count(unsized, "partition"))
	note(len(r.dirs) > 0 && len(silent) > 0, "the log directories of %s are unknown", units.Brokers(silent))

	undescribed := lists.Filter(c.Strays, func(s cluster.Stray) bool { return c.Partition(s.TopicPartition) == nil })
	note(len(undescribed) > 0, "the snapshot leaves out the logs of %s, which only kafka-log-dirs lists",
		units.Some(cluster.TopicsIn(undescribed), 3))
	note(len(c.Strays) > len(undescribed), "the snapshot leaves out %s on brokers that are not replicas; "+
		"a reassignment may have run between the two commands", units.Count(len(c.Strays)-len(undescribed), "log"))

	bare := lists.Count(r.rows, func(entry row) bool { return entry.bare })
	note(bare > 0, "the leader and ISR of %s are unknown; the snapshot takes every replica to be in sync, "+
		"and the first to lead", units.Count(bare, "partition"))
	topics := c.TopicNames()
	headless := lists.Filter(topics, func(topic string) bool { return r.headers[topic].partitions == 0 })
	note(len(headless) > 0, "the partition count of %s is unknown, so partitions may be missing",
		units.Some(headless, 3))
	note(slices.ContainsFunc(topics, func(topic string) bool { return c.Topics[topic].MinISR == 0 }),
		"min.insync.replicas is unknown for each topic whose Configs do not show it")
	note(true, "the cluster id, the size and free space of disks, and traffic are unknown: "+
		"Apache's tools do not print them")
	return notes
}
