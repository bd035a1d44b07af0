package integration

import (
	"fmt"
	"testing"
)

// A partition of heldBytes takes two minutes to copy at heldRate, so it stays in flight until a
// test raises the rate to releaseRate.
const (
	heldBytes   = 6 * mB
	heldRate    = "50000"
	releaseRate = "100000000"
)

// createOrders makes the topic that most tests move: 0:[1,2] 1:[2,3] 2:[3,1]. The named
// partitions get heldBytes more than the others.
func (c *testCluster) createOrders(large ...string) placement {
	c.t.Helper()
	c.createTopic("orders", 20*kB, ids{1, 2}, ids{2, 3}, ids{3, 1})
	c.fill(heldBytes, large...)
	return placement{"orders-0": {1, 2}, "orders-1": {2, 3}, "orders-2": {3, 1}}
}

// startHeld has the binary submit moves at heldRate and return. It returns the plan's path.
func (c *testCluster) startHeld(moves placement) string {
	c.t.Helper()
	plan := c.planFile(moves)
	c.kafka("reassign", plan, "--throttle", heldRate, "--detach", "--yes").wantCode(0)
	return plan
}

// bothRates is what a throttled broker has.
func bothRates(rate string) map[string]string {
	return map[string]string{leaderRate: rate, followerRate: rate}
}

// setConfigs sets every key of the set, topics first. A ZooKeeper broker applies configs late but in order,
// and only its own show that they are applied.
func (c *testCluster) setConfigs(set configSet) {
	c.t.Helper()
	for _, topics := range []bool{true, false} {
		for where, values := range set {
			for key, value := range values {
				if where.isTopic() == topics {
					c.setConfig(where, key, value)
				}
			}
		}
	}
}

// awaitRates waits until each of these brokers has both replication rates at this value.
func (c *testCluster) awaitRates(rate string, brokers ...int32) {
	c.t.Helper()
	for _, id := range brokers {
		c.awaitConfig(brokerScope(id), leaderRate, rate)
		c.awaitConfig(brokerScope(id), followerRate, rate)
	}
}

// unchanged fails the test if the commands in do change any placement, leader, move or setting.
func (c *testCluster) unchanged(do func()) {
	c.t.Helper()
	state := func() string { return fmt.Sprint(c.partitions(), c.moving(), c.configs()) }
	before := state()
	do()
	must(c.t, same("the cluster", state(), before))
}

// wantSilence is what cron needs of a run that went well.
func (r result) wantSilence() {
	r.t.Helper()
	if r.stdout+r.stderr != "" {
		r.t.Errorf("%s printed something", r.command)
	}
}

// plannedIn reads the partitions of a plan, or of a dry run's JSON.
func plannedIn(t testing.TB, r result) placement {
	t.Helper()
	var plan struct {
		Partitions []struct {
			Topic     string
			Partition int32
			Replicas  ids
		}
	}
	r.decode(&plan)
	planned := placement{}
	for _, p := range plan.Partitions {
		planned[partitionName(p.Topic, p.Partition)] = p.Replicas
	}
	return planned
}
