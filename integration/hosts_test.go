package integration

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"kafka/internal/cluster"
)

const ownPartition = cluster.RunsTopic + "-0"

// standing is what verify says of an unfinished run.
type standing struct {
	ID, Request       string
	Held, Paused      bool
	Moves, Done, Left int
	SecondsLeft       int `json:"seconds_left"`
}

func (s *shell) standing() standing {
	s.t.Helper()
	var report struct{ Runs []standing }
	s.kafka("verify", "--json", "--preserve-throttles").decode(&report)
	if len(report.Runs) != 1 {
		s.t.Fatalf("verify shows %+v, want one run", report.Runs)
	}
	return report.Runs[0]
}

// passAround takes a run from host to host: start, end its process, take over, pause, resume, finish, roll back.
// Each step has a state directory of its own, and between is called between them.
func passAround(c *testCluster, ending os.Signal, between func()) {
	t := c.t
	run := c.startHeldRun()
	run.awaitOutput("makes the topic " + cluster.RunsTopic)
	between()
	eventually(t, func() error {
		seen := c.otherHost().standing()
		return same("the run", []any{seen.Held, seen.Done, seen.Left, seen.SecondsLeft > 120}, "[true 1 2 true]")
	})
	c.otherHost().kafka("status").wantWords("1 of 3 moves done", "is running it")
	c.otherHost().kafka("reassign", "--resume", "--yes").wantCode(2).wantWords("another process")
	run.signal(ending)
	run.wait()
	between()

	holder := c.otherHost().startKafka("reassign", "--resume", "--yes")
	holder.awaitProgress()
	c.otherHost().kafka("pause").wantCode(0).wantWords("cannot pause a copy", "throttle set")
	between()
	c.release()
	c.awaitSettled(run.target.but(placement{"orders-2": run.old["orders-2"]}))
	id := c.otherHost().standing().ID
	eventually(t, func() error { return same("history", c.otherHost().onlyRun(), pastRun{id, "paused", "", 3, 2}) })
	c.otherHost().kafka("history", id).wantCode(0).wantWords("orders-2", "queued", "kafka resume")
	c.otherHost().kafka("verify", "--quiet").wantCode(3).wantSilence()
	c.awaitMoving()

	c.otherHost().kafka("resume", "--yes").wantCode(0)
	holder.wait().wantCode(0).wantWords("moved 3 partitions")
	c.awaitClean(run.target)
	c.otherHost().kafka("rollback", "--yes").wantCode(0)
	between()
	c.awaitClean(run.old)
	c.wantHistory("done", "done")
	run.producer.stopAndCheck()
}

func TestARunPassesFromHostToHost(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, kraft)
	passAround(c, os.Interrupt, func() {
		must(t, same("cluster-wide settings", c.configs()[clusterScope], map[string]string{}))
	})
}

func TestSoakAKilledRunPassesFromHostToHost(t *testing.T) {
	soak(t)
	t.Parallel()
	onEveryVersion(t, func(_ *testing.T, c *testCluster) {
		passAround(c, syscall.SIGKILL, func() {
			alter := []string{"--alter", "--entity-type", "brokers", "--entity-default"}
			c.apache("configs", append(alter, "--add-config", "log.cleaner.backoff.ms=20000")...).wantCode(0)
			c.setConfig(clusterScope, "log.cleaner.backoff.ms", "")
		})
	})
}

func TestSoakAFrozenHolderIsReplacedByOneOfEight(t *testing.T) {
	soak(t)
	t.Parallel()
	c := longRunCluster(t, kraft)
	run := c.startHeldRun()
	run.signal(syscall.SIGSTOP)
	var rivals []*job
	for range 8 {
		rivals = append(rivals, c.otherHost().startKafka("reassign", "--resume", "--yes"))
	}
	eventually(t, func() error {
		return same("hosts still at it", len(slices.DeleteFunc(slices.Clone(rivals), (*job).ended)), 1)
	})
	run.signal(syscall.SIGCONT)
	run.wait().wantCode(4).wantWords("taken the run over")
	c.release()
	var codes []int
	for _, rival := range rivals {
		codes = append(codes, rival.wait().code)
	}
	must(t, same("exit codes", slices.Sorted(slices.Values(codes)), "[0 2 2 2 2 2 2 2]"))
	c.awaitClean(run.target)
	run.producer.stopAndCheck()
}

func TestSoakARunOutlivesItsTopic(t *testing.T) {
	soak(t)
	t.Parallel()
	onEveryVersion(t, func(t *testing.T, c *testCluster) {
		// Brokers 1 and 2 do the moving, and 3 and 4 hold nothing but our topic.
		c.createSized("orders", []ids{{1}, {1}, {1}, {1}}, heldBytes, heldBytes+kB, heldBytes+2*kB, heldBytes+3*kB)
		plan := c.planFile(placement{"orders-0": {1, 2}, "orders-1": {1, 2}, "orders-2": {1, 2}, "orders-3": {1, 2}})
		holder := c.startKafka("reassign", plan, "--throttle", heldRate, "--max-moves", "1", "--yes")
		c.awaitMoving("orders-0")
		finishOne := func(next string) {
			c.otherHost().kafka("pause").wantCode(0)
			c.release()
			c.awaitMoving()
			c.otherHost().kafka("throttle", "set", heldRate).wantCode(0)
			c.otherHost().kafka("resume", "--yes").wantCode(0)
			c.awaitMoving(next)
		}
		finishOne("orders-1")
		_, err := c.admin.DeleteTopics(t.Context(), cluster.RunsTopic)
		must(t, err)
		time.Sleep(2 * time.Second) // for every broker to have forgotten it
		eventually(t, func() error {
			runs := c.otherHost().pastRuns()
			return same("history", fmt.Sprint(len(runs) == 1 && runs[0].Done == 1 && runs[0].State == "running"), true)
		})

		c.setConfig(topicScope(cluster.RunsTopic), minInSync, "1")
		c.submit(placement{ownPartition: {3, 4}})
		c.awaitReplicas(placement{ownPartition: {3, 4}})
		leader := c.ownTopic().leader
		c.killBrokers(leader)
		finishOne("orders-2")

		c.killBrokers(7 - leader)
		holder.awaitOutput("Waiting: ")
		c.otherHost().kafka("verify").wantCode(3).wantWords("offline")
		c.otherHost().kafka("throttle", "set", "60000").wantCode(0)
		holder.signal(syscall.SIGSTOP) // so that it hears of the cancel only once the topic is back
		c.otherHost().kafka("cancel", "--all", "--yes").wantCode(0).wantWords("cancelled 1 move",
			"default broker config")
		c.restartNodes(3, 4)
		c.awaitPartition(ownPartition, func(p partitionState) error { return same("in sync", p.inSync, ids{3, 4}) })
		holder.signal(syscall.SIGCONT)
		holder.wait().wantCode(4).wantWords("cancelled")
		c.otherHost().kafka("resume", "--yes").wantCode(0).wantWords("no unfinished run")
		c.otherHost().kafka("verify").wantCode(0)
		c.awaitClean(placement{"orders-0": {1, 2}, "orders-1": {1, 2}, "orders-2": {1}, "orders-3": {1}})
		c.otherHost().wantHistory("cancelled")
	})
}

// ownTopic returns the state of the partition that holds the runs.
func (c *testCluster) ownTopic() partitionState { return partitionsIn(c.metadata())[ownPartition] }

// KAFKA_TEST_OLD_BINARY may name an earlier release, to begin the run with.
func TestSoakARunWithAMarkerIsResumedAndRolledBack(t *testing.T) {
	soak(t)
	t.Parallel()
	c := longRunCluster(t, zooKeeper)
	old := c.createOrders("orders-1")
	target := placement{"orders-0": {2, 1}, "orders-1": {4, 2}}
	program := cmp.Or(os.Getenv("KAFKA_TEST_OLD_BINARY"), kafkaBinary(t))
	c.env["KAFKA_RUNS"] = "local"
	first := c.start(exec.Command(program, "reassign", c.planFile(target), "--throttle", heldRate, "--yes"))
	c.awaitHeld("orders-1", 4)
	first.signal(syscall.SIGKILL)
	first.wait()
	delete(c.env, "KAFKA_RUNS")
	c.otherHost().kafka("reassign", "--resume", "--yes").wantCode(2).wantWords("is unfinished")
	c.kafka("resume", "--yes", "--throttle", releaseRate).wantCode(0)
	c.awaitClean(target)
	must(t, same("topics", c.topics(), "[orders]"))
	c.kafka("rollback", "--yes").wantCode(0)
	c.awaitClean(old)
	c.wantHistory("done", "done")
}

func TestSoakADrainShrinksOurTopic(t *testing.T) {
	soak(t)
	t.Parallel()
	onEveryVersion(t, func(t *testing.T, c *testCluster) {
		c.createTopic("orders", 20*kB, ids{1}, ids{2}, ids{3}, ids{4})
		c.kafka("reassign", c.planFile(placement{"orders-0": {2}, "orders-1": {1}}), "--yes").wantCode(0)
		must(t, same("its replicas", c.ownTopic().replicas, ids{1, 2, 3}))
		c.kafka("reassign", "--remove", "1,2,3", "--yes").wantCode(0)
		c.awaitReplicas(placement{ownPartition: {4}})
		c.awaitConfig(topicScope(cluster.RunsTopic), minInSync, "1")
		c.kafka("reassign", "--rebalance", "--yes").wantCode(0)
		must(t, same("its replicas", len(c.ownTopic().replicas), 3))
		c.awaitConfig(topicScope(cluster.RunsTopic), minInSync, "2")
	})
}
