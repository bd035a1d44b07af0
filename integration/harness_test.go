package integration

import "testing"

// The other tests rely on these: that a small throttled move stays in flight, and that a reset
// leaves nothing behind.
func TestHarnessHoldsAMoveAndResets(t *testing.T) {
	t.Parallel()
	onSomeVersion(t, zooKeeper, func(t *testing.T, c *testCluster) {
		c.createTopic("orders", 2*mB, ids{1, 2})
		c.setConfig(topicScope("orders"), followerList, "0:3")
		c.setConfig(brokerScope(3), followerRate, "10000")
		c.setConfig(clusterScope, "some.unknown.key", "1")
		c.submit(placement{"orders-0": {1, 3}})
		c.awaitCopying(3, "orders-0")
		c.apache("reassign-partitions", "--list").wantCode(0).wantWords("orders-0")
		c.awaitThrottles(configSet{topicScope("orders"): {followerList: "0:3"}, brokerScope(3): {followerRate: "10000"}})

		// This leaves a stray replica on broker 4.
		c.createTopic("moved", 20*kB, ids{1, 4})
		c.stopBrokers(4)
		c.submit(placement{"moved-0": {1, 2}})
		c.awaitSettled(placement{"moved-0": {1, 2}})

		c.reset()
		must(t, same("brokers", c.liveBrokers(), ids{1, 2, 3, 4}))
		must(t, same("settings", c.configs(), configSet{}))
		must(t, same("partitions", c.placement(), placement{}))
	})
}
