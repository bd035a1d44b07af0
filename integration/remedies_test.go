package integration

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/lists"
	"kafka/internal/testkit/localkafka"
)

func (c *testCluster) applyPolicyText(text string) {
	c.kafka("policy", "apply", c.writeFile("policy.yaml", text), "--yes").wantCode(0)
}

// healUntil calls heal until the check passes, and returns all that it has said.
func (c *testCluster) healUntil(check func() error) (said result) {
	c.t.Helper()
	eventually(c.t, func() error {
		earlier := said.stdout
		said = c.kafka("heal")
		said.stdout = earlier + said.stdout
		return check()
	})
	return said
}

// ordersOn counts the partitions of orders that a broker has a replica of, and those that it leads.
func (c *testCluster) ordersOn(broker int32) (replicas, leaders int) {
	for name, p := range c.partitions() {
		if strings.HasPrefix(name, "orders-") && slices.Contains(p.replicas, broker) {
			replicas++
			leaders += lists.Count(ids{p.leader}, func(id int32) bool { return id == broker })
		}
	}
	return replicas, leaders
}

func (c *testCluster) hasNoOrders(broker int32) func() error {
	return func() error {
		replicas, _ := c.ordersOn(broker)
		return same("replicas", replicas, 0)
	}
}

func TestHealElectsPlacesAndBalancesAndLeavesAPersonsWorkAlone(t *testing.T) {
	t.Parallel()
	onSomeVersion(t, kraft, func(t *testing.T, c *testCluster) {
		producer := c.createHealedOrders(50 * kB)
		swapped := placement{"orders-0": {2, 1, 3}, "orders-1": {3, 2, 4}, "orders-2": {4, 3, 1}, "orders-3": {1, 4, 2}}
		c.submit(swapped)
		c.awaitReplicas(swapped)
		c.applyPolicyText("heal: {leaders: true}")
		c.kafka("heal").wantCode(0).wantWords("Acted", "elect it")
		c.awaitSettled(swapped)

		c.applyPolicyText("retired: [4]\nheal: {placement: true}")
		c.healUntil(c.hasNoOrders(4)).wantWords("mend them")

		const balances = "heal: {leaders: true, balance: {outside: 10%}}"
		c.kafka("policy", "apply", c.writeFile("policy.yaml", balances), "--yes").wantCode(0).
			wantWords("kafka heal will act").wantNoWords("Nothing has to move")
		isFilled := func() error {
			replicas, leaders := c.ordersOn(4)
			return same("replicas and leaders on 4", []int{replicas, leaders}, []int{3, 1})
		}
		c.healUntil(isFilled).wantWords("rebalance")

		c.kafka("reassign", "--remove", "4", "--demote", "3", "--yes").wantCode(0)
		c.otherHost().kafka("status").wantWords("broker 4 was removed by", "broker 3 was demoted by", "kafka release 4")
		for range 3 {
			c.kafka("heal").wantCode(0)
		}
		_, leaders := c.ordersOn(3)
		must(t, same("leaders on the demoted broker", leaders, 0))
		must(t, c.hasNoOrders(4)())
		c.kafka("release", "3,4", "--yes").wantCode(0).wantWords("Released broker 4")
		c.healUntil(isFilled)
		c.awaitThrottles(nil)
		producer.stopAndCheck()
	})
}

func TestHealCarriesOnAQueuedRun(t *testing.T) {
	t.Parallel()
	onSomeVersion(t, zooKeeper, func(_ *testing.T, c *testCluster) {
		producer := c.createHealedOrders(50 * kB)
		c.applyPolicyText("heal: {runs: true}")
		c.otherHost().kafka("reassign", "--remove", "4", "--queue", "--yes").wantCode(0)
		c.healUntil(c.hasNoOrders(4)).wantWords("carry it on")
		producer.stopAndCheck()
	})
}

func TestHealRebuildsAFailedDiskAndCallsNobody(t *testing.T) {
	t.Parallel()
	onSomeVersion(t, kraft, func(t *testing.T, c *testCluster) {
		c.createTopic("orders", 50*kB, ids{1, 2, 3}, ids{2, 4, 3})
		c.setConfig(topicScope("orders"), minInSync, "2")
		c.applyPolicyText("heal: {failed_disks: {after: 3s}}")
		c.kafka("heal").wantCode(0)
		// It follows our own topics too, and so holds up their writes for half a minute.
		dir := c.Node(3).LogDirs[1]
		c.kafka("reassign", "--remove", "3:"+c.Node(3).LogDirs[0], "--yes").wantCode(0)
		producer := c.startProducer("orders", trickle)

		must(t, os.Rename(dir, dir+".failed"))
		must(t, os.WriteFile(dir, nil, 0o644))
		defer func() {
			c.killBrokers(3)
			must(t, os.Remove(dir))
			must(t, os.Rename(dir+".failed", dir))
		}()
		c.healUntil(c.hasNoOrders(3)).wantWords("has failed", "Acted").wantNoWords("Needs a person")
		producer.stopAndCheck()
	})
}

// It mounts a small file system, and so needs root.
func TestSoakHealRelievesAFullDisk(t *testing.T) {
	soak(t)
	t.Parallel()
	c := sharedCluster(t, preferably(kraft))
	dir := c.Node(4).LogDirs[1]
	shell := func(script string) {
		if output, err := exec.Command("sh", "-ec", script, "sh", dir).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", script, err, output)
		}
	}
	c.stopBrokers(4)
	shell(`cp "$1/meta.properties" "$1.meta"; mount -t tmpfs -o size=40m disk "$1"; mv "$1.meta" "$1/meta.properties"`)
	defer func() {
		c.killBrokers(4)
		shell(`umount -l "$1"`)
	}()
	c.restartNodes(4)
	producer := c.createHealedOrders(3 * mB)
	c.kafka("reassign", "--remove", "4:"+c.Node(4).LogDirs[0], "--topics", "orders", "--yes").wantCode(0)
	c.applyPolicyText("heal: {full_disks: true}")
	c.kafka("heal").wantCode(0).wantNoWords("Acted")

	inDir := func() int {
		return lists.Count(c.replicasOnDisk(), func(r replicaOnDisk) bool {
			return r.dir == dir && strings.HasPrefix(r.partition, "orders-")
		})
	}
	shell(`head -c 24m /dev/zero >"$1/ballast"`) // which leaves under 20% free, and one replica would mend that
	c.healUntil(func() error { return same("some have left", inDir() < 3, true) }).wantWords("under 20%", "Acted")
	must(t, same("replicas that stay", inDir(), 2))
	producer.stopAndCheck()
}

func TestLogsOfADeletedTopicHideNothing(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, zooKeeper) // where a broker keeps what was moved off it while it was down
	c.createTopic("orders", 10*kB, ids{1, 2})
	c.applyHealing(time.Hour, "")
	c.stopBrokers(4)
	must(t, os.Mkdir(c.Node(4).LogDirs[0]+"/deleted-0", 0o755))
	c.restartNodes(4)
	defer c.stopBrokers(4) // so that the next test's reset removes the log
	c.kafka("log-dirs", "--by", "partition").wantWords("deleted-0")
	c.kafka("heal").wantCode(0).wantNoWords("cannot be seen")
	c.kafka("ok-to-stop", "3").wantCode(0)
}

func TestSoakHealDemotesABrokerThatFreezes(t *testing.T) {
	soak(t)
	t.Parallel()
	onEveryVersion(t, func(t *testing.T, c *testCluster) {
		producer := c.createHealedOrders(50 * kB)
		c.applyPolicyText("heal: {slow_brokers: {after: 15s}}")
		c.kafka("heal").wantCode(0)
		c.freezeInBursts(4)
		began := time.Now()
		c.healUntil(func() error {
			_, leaders := c.ordersOn(4)
			return same("its leaderships", leaders, 0)
		}).wantWords("broker 4 is slow", "take leadership off it")
		t.Logf("it was demoted after %s", time.Since(began))
		for broker := range int32(3) {
			_, leaders := c.ordersOn(broker + 1)
			must(t, same("another broker still leads", leaders > 0, true))
		}
		producer.stopAndCheck()
	})
}

// The healer is far more eager than by default. The freezes at the end show that it could have demoted.
func TestSoakAHealthyBusyClusterHasNobodyDemoted(t *testing.T) {
	soak(t)
	t.Parallel()
	c := ownCluster(t, localkafka.Options{Version: preferably(kraft), Brokers: 4, Settings: kafkaDefaults})
	r := newRolling(t, c)
	c.createTopic("busy", 0, ids{1, 2, 3}, ids{2, 3, 4}, ids{3, 4, 1}, ids{4, 1, 2})
	c.setConfig(topicScope("busy"), "segment.bytes", "10000000")
	c.setConfig(topicScope("busy"), "retention.bytes", "10000000")
	c.startTimedProducer(400*kB, "busy-0", "busy-1", "busy-2", "busy-3")
	c.applyPolicyText("heal: {slow_brokers: {after: 1m}}")
	healer, calls, suspicions := c.otherHost(), 0, 0
	stopHealing := repeat(t, func() {
		said := healer.kafka("heal")
		if calls++; said.mentions("is slow") {
			suspicions++
		}
		if said.mentions("Acted") {
			t.Errorf("the healer acted: %s", said.stdout)
		}
		time.Sleep(10 * time.Second)
	})
	finish(r.roll(c.shell, "--brokers", "1-4")).wantCode(0)
	c.createTopic("lopsided", 20*mB, slices.Repeat([]ids{{1, 2}}, 12)...)
	finish(c.startKafka("reassign", "--rebalance", "--yes")).wantCode(0)
	time.Sleep(30 * time.Minute)
	stopHealing()
	t.Logf("%d of %d calls suspected a broker", suspicions, calls)

	c.applyPolicyText("heal: {slow_brokers: {after: 15s}}")
	c.freezeInBursts(4)
	c.healUntil(func() error {
		return same("broker 4 leads", c.partitions()["busy-3"].leader == 4 || c.partitions()["orders-3"].leader == 4, false)
	}).wantWords("Acted", "broker 4 is slow")
}

func TestSoakHealPacesABrokerThatIsFarBehind(t *testing.T) {
	soak(t)
	t.Parallel()
	// Each fetch waits its full time, so that catching up takes a while, as on a real link.
	c := ownCluster(t, localkafka.Options{Version: preferably(kraft), Brokers: 3, Settings: map[string]string{
		"replica.fetch.min.bytes": "100000000", "replica.fetch.wait.max.ms": "200",
	}})
	c.createTopic("orders", 0, ids{1, 2, 3})
	c.stopBrokers(3)
	c.fill(9*mB, "orders-0")
	c.applyPolicyText("runs: {throttle: 200kB/s}\nheal: {refills: true}")
	producer := c.startProducer("orders", trickle)
	c.restartNodes(3)
	c.healUntil(func() error { return same("paced", c.throttles()[brokerScope(3)][followerRate] != "", true) }).
		wantWords("broker 3 is", "pace its catching up")
	c.healUntil(func() error { return same("throttles", len(c.throttles()), 0) })
	c.kafka("status", "--wait").wantCode(0)
	producer.stopAndCheck()
}
