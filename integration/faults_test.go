package integration

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"kafka/internal/testkit/localkafka"
)

func TestRunOutlivesItsSource(t *testing.T) {
	soak(t)
	t.Parallel()
	c := longRunCluster(t, kraft)
	run := c.startHeldRun()
	cron := c.startCron(time.Second, 0, 3)

	c.killBrokers(3)
	run.awaitOutput("Paused: broker 3 is down")
	// The copy goes on from the new leader, under the same throttle.
	copied := c.copyOn(4, "orders-1").size
	eventually(t, func() error { return same("the copy has grown", c.copyOn(4, "orders-1").size > copied, true) })
	c.awaitHeld("orders-1", 4)

	// With its slot free, the queued move still waits for the broker.
	c.release()
	c.awaitSettled(placement{"orders-1": run.target["orders-1"]})
	eventually(t, func() error { return same("moves done", c.onlyRun().Done, 2) })
	c.otherHost().kafka("verify").wantCode(3).wantWords("unfinished")
	must(t, same("orders-2", c.placement()["orders-2"], run.old["orders-2"]))

	c.restartNodes(3)
	run.wait().wantCode(0).wantWords("going on", "moved 3 partitions")
	cron()
	c.awaitReplicas(run.target)
	c.awaitNoSettings()
	c.awaitSettled(placement{"orders-2": run.target["orders-2"]})
	run.producer.stopAndCheck()
}

func TestRunOutlivesItsTarget(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, zooKeeper)
	run := c.startHeldRun()
	cron := c.startCron(time.Second, 0, 3, 4)

	c.killBrokers(4)
	run.awaitOutput("orders-1 is stalled: broker 4")
	c.otherHost().kafka("verify").wantCode(4).wantWords("orders-1", "broker 4 is down", "kafka cancel --topics orders")

	c.restartNodes(4)
	c.awaitHeld("orders-1", 4)
	c.release()
	run.wait().wantCode(0).wantWords("moved 3 partitions")
	cron()
	c.awaitClean(run.target)
	run.producer.stopAndCheck()
}

func TestRunOutlivesTheKeeperOfMetadata(t *testing.T) {
	soak(t)
	t.Parallel()
	c := longRunCluster(t, kraft)
	run := c.startHeldRun()
	cron := c.startCron(time.Second, 0, 1, 3)

	must(t, c.Kill(localkafka.Controller))
	// Nothing can change now, and the operator is told so.
	c.otherHost().kafka("throttle", "set", "60000", "--timeout", "2s").wantCode(1)
	c.restartNodes(localkafka.Controller)

	c.awaitMoving("orders-1")
	c.release()
	run.wait().wantCode(0).wantWords("moved 3 partitions")
	cron()
	c.awaitReplicas(run.target)
	c.awaitNoSettings()
	run.producer.stopAndCheck()
}

// Under ZooKeeper a broker is the controller, and another takes its moves over. Under KRaft that
// broker only forwards requests.
func TestRunOutlivesTheControllingBroker(t *testing.T) {
	soak(t)
	t.Parallel()
	c := longRunCluster(t, zooKeeper)
	run := c.startHeldRun()
	cron := c.startCron(time.Second, 0, 1, 3, 4)

	controller := c.metadata().ControllerID
	c.killBrokers(controller)
	run.awaitOutput("Paused")
	c.restartNodes(controller)

	c.awaitHeld("orders-1", 4)
	c.release()
	run.wait().wantCode(0).wantWords("moved 3 partitions")
	cron()
	c.awaitReplicas(run.target)
	c.awaitNoSettings()
	run.producer.stopAndCheck()
}

func TestRunOutlivesADeletedTopic(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, kraft)
	c.createSized("doomed", []ids{{1, 2}, {1, 2}}, heldBytes, heldBytes+2*mB)
	c.createSized("orders", []ids{{1, 2}}, heldBytes+mB)
	producer := c.startProducer("orders", trickle)
	plan := c.planFile(placement{"doomed-0": {4, 2}, "doomed-1": {4, 2}, "orders-0": {4, 2}})
	run := c.startKafka("reassign", plan, "--throttle", heldRate, "--max-moves", "1", "--yes")
	c.awaitHeld("doomed-0", 4)

	// Under ZooKeeper the topic stays until its move in flight has ended.
	_, err := c.admin.DeleteTopic(t.Context(), "doomed")
	t.Log("deleting the topic:", err)
	if c.KRaft() {
		c.awaitHeld("orders-0", 4)
		c.otherHost().kafka("verify", plan).wantCode(4).wantWords("doomed-0", "deleted")
	}
	c.release()
	run.wait().wantCode(0).wantWords("doomed-1", "deleted")
	eventually(t, func() error { return same("topics", slices.Contains(c.topics(), "doomed"), false) })
	c.awaitClean(placement{"orders-0": {4, 2}})
	producer.stopAndCheck()
}

// Between two moves a run's throttles look stale, and cron may fire just then.
func TestVerifyInALoopUnthrottlesNoMove(t *testing.T) {
	soak(t)
	t.Parallel()
	const size, rate = 1500 * kB, 500 * kB
	c := longRunCluster(t, zooKeeper)
	old := c.createSized("orders", slices.Repeat([]ids{{1, 2}, {2, 1}}, 3), slices.Repeat([]int{size}, 6)...)
	target := placement{}
	for name, replicas := range old {
		target[name] = ids{4, replicas[0]}
	}
	producer := c.startProducer("orders", trickle)
	seen := c.watchMoves()
	crons := []func(){c.startCron(100*time.Millisecond, 0, 3), c.startCron(170*time.Millisecond, 0, 3)}

	c.kafka("reassign", c.planFile(target), "--throttle", "500kB/s", "--max-moves", "1",
		"--yes").wantCode(0).wantNoWords("Adopted", "someone", "Paused")
	seen.stop()
	for _, cron := range crons {
		cron()
	}
	// Unthrottled, such a copy takes a blink. A cleaner may win a race once, until either side looks again.
	hasty := slices.DeleteFunc(old.sortedNames(), func(name string) bool {
		t.Log(name, "moved for at most", seen.longestFlight(name))
		return seen.longestFlight(name) > time.Second*size/rate/3
	})
	must(t, cmp.Or(same("more than one move outran its throttle", len(hasty) > 1, false),
		same("copies at once", seen.mostAtOnce(old), 1)))
	c.awaitClean(target)
	producer.stopAndCheck()
}
