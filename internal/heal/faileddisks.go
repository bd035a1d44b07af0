package heal

import (
	"fmt"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
)

const failedDisks = "failed_disks"

func (j *judge) findFailedDisks() (steps []Step) {
	for _, b := range j.Brokers {
		dirs := b.FailedDirs()
		if len(dirs) == 0 || b.Down {
			continue
		}
		// Kafka does not say which of several failed dirs had which replica.
		lost := j.partitionsThat(func(p *cluster.Partition) bool { return slices.Contains(p.Offline, b.ID) })
		if len(lost) > 0 {
			steps = append(steps, Step{
				Action: "rebuild them elsewhere",
				Reason: fmt.Sprintf("%s of broker %d has failed, with %s",
					units.Some(dirs, 3), b.ID, units.Count(len(lost), "replica")),
				cause: fmt.Sprint(failedDisks, "/", b.ID, ":", strings.Join(dirs, ",")),
				grace: graceOf(j.allows.FailedDisks), broker: b.ID, dir: dirs[0],
			})
		}
	}
	return steps
}
