package heal

import (
	"fmt"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
)

const offlinePartitions = "offline_partitions"

// findOfflinePartitions has no remedy to offer: only a person may choose between waiting and losing records.
func (j *judge) findOfflinePartitions() []Step {
	offline := j.partitionsThat(func(p *cluster.Partition) bool { return !j.IsUp(p.Leader) })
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
