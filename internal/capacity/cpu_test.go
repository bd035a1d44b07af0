package capacity_test

import (
	"testing"

	"kafka/internal/capacity"
	"kafka/internal/cluster"
	"kafka/internal/testkit/sketch"
)

// At half of their peak, over a base of 0.1 cores. Broker 2 follows the dear partition.
func measured() *cluster.Cluster {
	c := sketch.Cluster(`broker 1 rack=a /d=1TB:1TB
		broker 2 rack=b /d=1TB:1TB
		broker 3 rack=c /d=1TB:1TB
		cheap-0 2,3 size=1GB
		dear-0 1,2 size=1GB`)
	c.Partitions[0].CPU = cluster.CPUCost{Leader: 400_000, Follower: 200_000}
	c.Partitions[1].CPU = cluster.CPUCost{Leader: 2_000_000, Follower: 400_000}
	for i, used := range []int64{1_100_000, 500_000, 200_000} {
		c.Brokers[i].CPU = cluster.BrokerCPU{Used: used, Base: 100_000, Limit: 4 * cluster.Core}
	}
	return c
}

func TestCPUNowAndAfterALoss(t *testing.T) {
	r := assess(t, measured(), capacity.Options{})
	want(t, "now, and after the worst loss", []any{*r.CPU.Now, *r.CPU.Lost, *r.CPU.AfterLoss}, "[{1 1.1 4} 1 {2 1.3 4}]")
	want(t, "without rack b", *r.Racks[1].CPU, "{1 1.1 4}")
	want(t, "with twice the traffic", assess(t, measured(), capacity.Options{Growth: 1}).CPU.Now.Cores > 2, "true")

	unfit := measured()
	unfit.Partitions[0].CPU, unfit.Partitions[1].CPU = cluster.CPUCost{}, cluster.CPUCost{}
	unfit.Brokers[2].CPU = cluster.BrokerCPU{}
	r = assess(t, unfit, capacity.Options{})
	want(t, "with no fit", []any{*r.CPU.Now, r.CPU.AfterLoss, r.WorstBroker.CPU, r.CPU.Unknown},
		"[{1 1.1 4} <nil> <nil> [3]]")
	want(t, "without Prometheus", assess(t, nightly(), capacity.Options{}).CPU, "<nil>")
}
