package integration

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMaxMovesHoldsAndSmallMovesGoFirst(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, kraft)
	// By size: 3, 1, 4, 0, 2. All go to broker 4.
	old := c.createSized("orders", []ids{{1, 2}, {2, 3}, {3, 1}, {1, 3}, {2, 1}}, 5*mB, 3500*kB, 6*mB, 3*mB, 4500*kB)
	tiny := c.createSized("tiny", []ids{{1, 2}, {2, 3}, {3, 1}}, kB, kB, kB)
	target, tinyTarget := placement{}, placement{}
	for name, replicas := range old {
		target[name] = ids{4, replicas[0]}
	}
	for name, replicas := range tiny {
		tinyTarget[name] = ids{replicas[0], 4}
	}
	seen := c.watchMoves()
	run := c.startKafka("reassign", c.planFile(target.but(tinyTarget)), "--throttle", heldRate,
		"--max-moves", "2", "--yes")

	// The tiny ones take no slot, so they end while both slots are held.
	c.awaitSettled(tinyTarget)
	c.awaitMoving("orders-1", "orders-3")
	c.otherHost().kafka("throttle", "set", "3MB/s").wantCode(0)
	run.wait().wantCode(0)
	seen.stop()
	must(t, same("copies at once", seen.mostAtOnce(old), 2))
	c.awaitClean(target.but(tinyTarget))
}

func TestSlowMoveHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, zooKeeper)
	old := c.createSized("orders", []ids{{1}, {2}, {2}, {2}}, heldBytes, 1200*kB, 2*mB, slotBytes)
	quick := placement{"orders-1": {3}, "orders-2": {3}, "orders-3": {3}}
	target := quick.but(placement{"orders-0": {4}})
	seen := c.watchMoves()
	run := c.startKafka("reassign", c.planFile(target), "--throttle", heldRate, "--max-moves", "1", "--yes")
	c.awaitMoving("orders-0", "orders-3")

	c.otherHost().kafka("throttle", "set", "1MB/s", "--brokers", "2,3").wantCode(0)
	c.awaitSettled(quick)
	c.awaitHeld("orders-0", 4)
	c.release()
	run.wait().wantCode(0)
	seen.stop()
	must(t, same("copies at once", seen.mostAtOnce(old), 1))
	must(t, seen.inOrder([]string{"orders-3"}, []string{"orders-1"}, []string{"orders-2"}))
	c.awaitClean(target)
}

func TestFilesAndFoldersRunInOrder(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, zooKeeper)
	// Left to itself a run would take these at once, and the last first.
	old := c.createSized("orders", slices.Repeat([]ids{{1, 2}}, 4), 3*mB, 2*mB, 1500*kB, slotBytes)
	target := placement{}
	for i, file := range []string{"z.json", "todo/2.json", "todo/10.json", "a.json"} {
		c.writeFile(file, fmt.Sprintf(`{"partitions":[{"topic":"orders","partition":%d,"replicas":[3,1]}]}`, i))
		target[partitionName("orders", int32(i))] = ids{3, 1}
	}
	c.writeFile(filepath.Join("todo", "notes.txt"), "small topics first")
	seen := c.watchMoves()
	run := c.startKafka("reassign", "z.json", "todo", "a.json", "--throttle", heldRate, "--yes")
	c.awaitHeld("orders-0", 3)
	c.otherHost().kafka("verify", filepath.Join(c.home, "todo")).wantCode(3).wantWords("2 queued")

	c.otherHost().kafka("throttle", "set", "1MB/s").wantCode(0)
	run.wait().wantCode(0)
	seen.stop()
	must(t, seen.inOrder(slices.Collect(slices.Chunk(old.sortedNames(), 1))...))
	c.wantHistory("done")
	c.awaitClean(target)
}

func TestRunAdoptsARateFromAnotherHost(t *testing.T) {
	t.Parallel()
	const adopted = "60000"
	c := longRunCluster(t, kraft)
	c.createSized("first", []ids{{1}}, heldBytes)
	c.createSized("second", []ids{{3}}, heldBytes)
	first, second := placement{"first-0": {2}}, placement{"second-0": {4}}
	run := c.startKafka("reassign", c.planFile(first), c.planFile(second), "--headroom", heldRate, "--yes")
	c.awaitHeld("first-0", 2)

	other := c.otherHost()
	other.kafka("throttle", "set", adopted).wantCode(0)
	run.awaitOutput("Adopted")
	c.awaitRates(adopted, 1, 2)

	// It holds for brokers that the run had not yet used, and outlasts the process.
	other.kafka("throttle", "set", releaseRate, "--brokers", "1,2").wantCode(0)
	c.awaitMoving("second-0")
	c.awaitRates(adopted, 3, 4)
	must(t, run.cmd.Process.Kill())
	run.wait()
	run = c.startKafka("reassign", "--resume", "--yes")
	run.awaitOutput("Adopted")
	c.awaitRates(adopted, 3, 4)

	c.release()
	run.wait().wantCode(0)
	c.awaitClean(first.but(second))
}

func TestSecondPacedRunIsRefused(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, zooKeeper)
	c.createSized("audit", []ids{{1, 2}}, kB)
	run := c.startHeldRun()
	id, plan, other := c.onlyRun().Run, c.planFile(placement{"audit-0": {2, 3}}), c.otherHost()
	c.unchanged(func() {
		other.kafka("reassign", plan, "--yes").wantCode(2).wantWords(id, "kafka cancel --all")
		other.kafka(run.args...).wantCode(2).wantWords(id)
		other.kafka("reassign", "--resume", "--yes").wantCode(2).wantWords(id)
		c.kafka("reassign", plan, "--yes").wantCode(2).wantWords(id)
		c.kafka(run.args...).wantCode(2).wantWords(id, "another process")
		other.kafka("status").wantWords(id)
	})
	other.wantHistory("running")

	follower := other.startKafka("verify", "--wait")
	c.release()
	run.wait().wantCode(0)
	follower.wait().wantCode(0)
	c.wantHistory("done")
	c.awaitClean(run.target)
	run.producer.stopAndCheck()
}

func TestRunsStartedAtOnceDoNoHarm(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, kraft)
	old := c.createSized("orders", []ids{{1, 2}}, heldBytes)
	producer := c.startProducer("orders", trickle)
	for range 3 {
		var runs []*job
		targets := []ids{{1, 3}, {1, 4}}
		for _, target := range targets {
			host := c.otherHost()
			runs = append(runs, host.startKafka("reassign", host.planFile(placement{"orders-0": target}), "--throttle",
				heldRate, "--yes"))
		}
		loser := -1
		eventually(t, func() error {
			loser = slices.IndexFunc(runs, (*job).ended)
			return same("one has stepped back", loser >= 0, true)
		})
		runs[loser].wait().wantCode(2)
		c.awaitHeld("orders-0", targets[1-loser][1])

		c.kafka("cancel", "--all", "--yes").wantCode(0)
		runs[1-loser].wait().wantCode(4)
		c.awaitClean(old)
	}
	producer.stopAndCheck()
}

// At replication factor 3, a leader sends all that is written to two followers and to the new
// replica, and all of it counts against its throttle.
func TestAutoFinishesWhatAFixedRateNeverDoes(t *testing.T) {
	soak(t)
	t.Parallel()
	const headroom, written = "150kB/s", 200 * kB
	start := func(t *testing.T, c *testCluster, flags ...string) (*job, *producer) {
		c.createSized("orders", []ids{{1, 2, 3}}, slotBytes)
		producer := c.startProducer("orders", written)
		return c.startKafka(slices.Concat([]string{"reassign", c.planFile(placement{"orders-0": {1, 2, 4}}), "--yes"},
			flags)...), producer
	}
	finish := func(c *testCluster, run *job, producer *producer) result {
		ended := run.wait().wantCode(0)
		c.awaitClean(placement{"orders-0": {1, 2, 4}})
		producer.stopAndCheck()
		return ended
	}

	t.Run("auto", func(t *testing.T) {
		t.Parallel()
		c := longRunCluster(t, kraft)
		run, producer := start(t, c, "--headroom", headroom)
		finish(c, run, producer).wantNoWords("never catch up")
	})

	t.Run("fixed", func(t *testing.T) {
		t.Parallel()
		c := longRunCluster(t, zooKeeper)
		run, producer := start(t, c, "--throttle", headroom)
		gap := func() int64 { return c.copyOn(1, "orders-0").size - c.copyOn(4, "orders-0").size }
		c.awaitMoving("orders-0") // a starved copy may get no byte at all
		cron := c.otherHost()
		cron.kafka("verify").wantCode(3)
		firstGap := gap()

		time.Sleep(30 * time.Second) // the least time over which a copy is judged
		verdict := cron.kafka("verify").wantCode(4).wantWords("orders-0", "never catch up")
		run.awaitOutput("never catch up")
		if gap() <= firstGap {
			t.Errorf("the copy was %d bytes behind, and is now %d behind", firstGap, gap())
		}

		advice := regexp.MustCompile(`kafka\s+(throttle\s+set\s+\S+/s)`)
		if !advice.MatchString(run.stderr.String()) || !advice.MatchString(verdict.stdout) {
			t.Fatal("the run and verify must both name a rate that would finish")
		}
		cron.kafka(strings.Fields(advice.FindStringSubmatch(verdict.stdout)[1])...).wantCode(0)
		finish(c, run, producer).wantNoWords("has not gained")
	})
}
