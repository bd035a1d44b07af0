package integration

import (
	"fmt"
	"strings"
	"testing"

	"kafka/internal/testkit/localkafka"
)

func TestATopicThatIsMadeAgainIsANewTopic(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, preferably(kraft))
	c.createSized("orders", []ids{{1}, {1}, {1}}, kB, heldBytes, heldBytes+mB)
	plan := c.planFile(placement{"orders-0": {2}, "orders-1": {2}, "orders-2": {2}})
	run := c.startKafka("reassign", plan, "--throttle", heldRate, "--max-moves", "1", "--yes")
	c.awaitHeld("orders-1", 2)
	eventually(t, func() error { return same("moves done", c.onlyRun().Done, 1) })
	must(t, run.cmd.Process.Kill())
	run.wait()
	_, err := c.admin.DeleteTopic(t.Context(), "orders")
	must(t, err)
	eventually(t, func() error {
		return same("it is on disk", strings.Contains(fmt.Sprint(c.replicasOnDisk()), "orders-"), false)
	})
	c.createTopic("orders", 0, ids{2}, ids{1}, ids{1})

	c.kafka("reassign", "--resume", "--yes").wantCode(0).wantWords("orders-2: the topic was deleted").
		wantNoWords("cancel")
	c.kafka("rollback", "--yes").wantCode(0)
	c.awaitClean(placement{"orders-0": {2}, "orders-1": {1}, "orders-2": {1}})
}

// Kafka refuses whatever names a cordoned dir, or a broker that has no other, and those are just what one drains.
func TestCancelBesideACordon(t *testing.T) {
	t.Parallel()
	const cordon = "cordoned.log.dirs"
	c := sharedCluster(t, kraft)
	c.createSized("orders", []ids{{3, 1}, {2, 1}}, heldBytes, heldBytes)
	from := c.copyOn(2, "orders-1").dir
	plan := c.writeFile("plan.json", `{"partitions":[{"topic":"orders","partition":0,"replicas":[4,1]},
		{"topic":"orders","partition":1,"replicas":[2,1],"log_dirs":["`+c.otherDir(2, "orders-1")+`","any"]}]}`)
	c.kafka("reassign", plan, "--throttle", heldRate, "--detach", "--yes").wantCode(0)
	c.setConfig(brokerScope(2), cordon, from)
	c.setConfig(brokerScope(3), cordon, "*")
	eventually(t, func() error { // the controller hears of it from the broker
		return same("seen", c.kafka("cancel", "--all", "--dry-run").mentions("1 move cannot be cancelled"), true)
	})

	c.kafka("cancel", "--all", "--yes").wantCode(4).
		wantWords("Cancelled 1 move", "orders-0: Kafka reorders nothing on cordoned broker 3", cordon+" on broker 2")
	c.awaitReplicas(placement{"orders-0": {1, 3}})

	// Its advice holds. Clearing the throttle of the copy between disks lets that end, and leaves no rate.
	c.setConfig(brokerScope(3), cordon, "")
	eventually(t, func() error {
		c.kafka("cancel", "--all", "--yes")
		return same("replicas", c.partitions()["orders-0"].replicas, ids{3, 1})
	})
	c.kafka("throttle", "clear", "--yes").wantCode(0).wantWords("Cleared")
	must(t, same("throttles", c.throttles(), configSet{}))
}

// otherDir returns the broker's log dir that does not hold the partition.
func (c *testCluster) otherDir(broker int32, partition string) string {
	dirs := c.Node(broker).LogDirs
	if c.copyOn(broker, partition).dir == dirs[0] {
		return dirs[1]
	}
	return dirs[0]
}

func TestRatesThatABrokerHides(t *testing.T) {
	t.Parallel()
	c := oldCluster(t, localkafka.HiddenRates)
	c.createSized("orders", []ids{{1}, {1}}, heldBytes, heldBytes)
	c.startHeld(placement{"orders-0": {2}})
	must(t, same("the rates of broker 2", c.throttles()[brokerScope(2)], bothRates(hiddenValue)))
	c.kafka("throttle").wantCode(0).wantWords("follower  unknown  in use")
	c.kafka("verify").wantCode(3).wantNoWords("No throttle limits")
	c.kafka("cancel", "--all", "--yes").wantCode(0).wantWords("Cleared throttles on brokers 1 and 2")
	c.awaitThrottles(nil)

	run := c.startKafka("reassign", c.planFile(placement{"orders-1": {3}}), "--throttle", heldRate, "--yes")
	c.awaitMoving("orders-1")
	c.release()
	run.wait().wantCode(0)
	c.awaitClean(placement{"orders-0": {1}, "orders-1": {3}})
}
