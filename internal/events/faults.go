package events

import (
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
)

func ofBroker(id int32) Fact { return Fact{Subject: fmt.Sprint("broker/", id), Broker: &id} }

func ofLogDir(id int32, dir string) Fact {
	return Fact{Subject: fmt.Sprint("log_dir/", id, ":", dir), Broker: &id, LogDir: dir}
}

// faultsOf returns the brokers that are down and hold replicas, but for those that a rolling restart has stopped, and
// the log dirs that have failed.
func faultsOf(c *cluster.Cluster) (faults []Fact) {
	for i := range c.Brokers {
		b := &c.Brokers[i]
		if b.Down && !isRestarting(c, b.ID) {
			if held := replicasOn(c, b.ID); held > 0 {
				f := ofBroker(b.ID)
				f.Kind, f.Message = BrokerDown, fmt.Sprintf("broker %d is down, with %s", b.ID, units.Count(held, "replica"))
				faults = append(faults, f)
			}
		}
		for _, dir := range b.FailedDirs() {
			f := ofLogDir(b.ID, dir)
			f.Kind, f.Message = LogDirFailed, fmt.Sprintf("%s of broker %d has failed", dir, b.ID)
			faults = append(faults, f)
		}
	}
	return faults
}

func replicasOn(c *cluster.Cluster, id int32) (held int) {
	for i := range c.Partitions {
		if slices.Contains(c.Partitions[i].Replicas, id) {
			held++
		}
	}
	return held
}

func isRestarting(c *cluster.Cluster, id int32) bool {
	return slices.ContainsFunc(c.Runs, func(r cluster.Run) bool {
		return r.IsRestart() && slices.Contains(r.Restart.Begun, id)
	})
}

// verdictOnFault lets only the broker itself end one. To have been emptied is not to be back.
func verdictOnFault(c *cluster.Cluster, f Fact) time.Duration {
	if f.Broker == nil {
		return 0
	}
	if !c.Answers(*f.Broker) || c.Broker(*f.Broker).LogDirs == nil {
		return Undecided
	}
	return 0
}
