package heal

import (
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
)

const offlinePartitions = "offline_partitions"

// findOfflinePartitions has no remedy to offer: only a person may choose between waiting and losing records.
func (j *judge) findOfflinePartitions() []Step {
	// Under ZooKeeper a broker is gone a moment before others are elected in its place.
	offline := j.partitionsThat(func(p *cluster.Partition) bool {
		return !j.IsUp(p.Leader) && !slices.ContainsFunc(p.ISR, func(id int32) bool {
			return j.IsUp(id) && !slices.Contains(p.Offline, id) && len(j.Broker(id).FailedDirs()) == 0
		})
	})
	if len(offline) == 0 || !j.isOn() {
		return nil
	}
	return []Step{{
		Reason: fmt.Sprintf("there is no leader for %s (%s)",
			units.Count(len(offline), "partition"), units.Some(cluster.Names(offline), 3)),
		Action: "elect one", State: NeedsPerson,
		Why: "no replica that was in sync is up; kafka status says which brokers to start",
	}}
}
