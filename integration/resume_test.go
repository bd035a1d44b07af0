package integration

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"kafka/internal/cluster"
)

// recorded grows with each record of a run.
func (c *testCluster) recorded() int64 {
	ends, _ := c.admin.ListEndOffsets(c.t.Context(), cluster.RunsTopic) // the first run makes the topic
	end, _ := ends.Lookup(cluster.RunsTopic, 0)
	return end.Offset
}

// killAfter kills a job some time after the topic has grown that often, and not before it has a run. A run records an
// event just before and after each change, so that is where a crash can hurt.
func (c *testCluster) killAfter(j *job, events int, delay time.Duration) result {
	c.t.Helper()
	hasRun := func() bool {
		files, _ := filepath.Glob(filepath.Join(c.env["KAFKA_STATE_DIR"], "*", "*.jsonl"))
		return len(files) > 0
	}
	deadline := time.Now().Add(patience)
	for size := c.recorded(); (events > 0 || !hasRun()) && !j.ended(); time.Sleep(4 * time.Millisecond) {
		if grown := c.recorded(); grown != size {
			size, events = grown, events-1
		}
		if time.Now().After(deadline) {
			c.t.Fatal("the run records nothing")
		}
	}
	time.Sleep(delay)
	_ = j.cmd.Process.Kill() // it may have ended
	return j.wait()
}

func TestKilledRunCarriesOnAsTheSameRun(t *testing.T) {
	t.Parallel()
	killAtRandom(t, longRunCluster(t, kraft), rand.New(rand.NewPCG(0, 9)))
}

func TestKilledRunsOverManySeeds(t *testing.T) {
	soak(t)
	t.Parallel()
	for seed := range uint64(20) {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			version := testedVersions[int(seed)%len(testedVersions)]
			killAtRandom(t, sharedCluster(t, version), rand.New(rand.NewPCG(seed+2, 9)))
		})
	}
}

func killAtRandom(t *testing.T, c *testCluster, random *rand.Rand) {
	var replicas []ids
	var sizes []int
	target := placement{}
	for i := range int32(10) {
		brokers := ids{1, 2, 3, 4}
		random.Shuffle(len(brokers), func(a, b int) { brokers[a], brokers[b] = brokers[b], brokers[a] })
		replicas, sizes = append(replicas, brokers[:3]), append(sizes, slotBytes+random.IntN(slotBytes))
		target[partitionName("orders", i)] = ids{brokers[3], brokers[2], brokers[random.IntN(2)]}
	}
	old := c.createSized("orders", replicas, sizes...)
	producer := c.startProducer("orders", trickle)
	seen := c.watchMoves()

	sameCommand := []string{"reassign", c.planFile(target), "--throttle", "800kB/s", "--max-moves", "1", "--yes"}
	// The first kill comes as soon as there is a run to resume.
	last := c.killAfter(c.startKafka(sameCommand...), 0, 0)
	kills := 0
	for ; last.code == -1 && kills < 15; kills++ {
		args := sameCommand
		if random.IntN(2) == 0 {
			args = []string{"reassign", "--resume", "--yes"}
		}
		last = c.killAfter(c.startKafka(args...), random.IntN(6),
			time.Duration(random.ExpFloat64()*float64(15*time.Millisecond)))
	}
	if last.code == -1 {
		last = c.kafka(sameCommand...)
	}
	last.wantCode(0)
	seen.stop()
	if t.Log(kills, "kills"); kills < 3 {
		t.Errorf("the run ended after only %d kills", kills)
	}
	must(t, same("copies at once", seen.mostAtOnce(old), 1))
	run := c.onlyRun()
	must(t, same("the run", []any{run.State, run.Done}, []any{"done", len(target)}))
	c.awaitClean(target)
	producer.stopAndCheck()
}

func TestInterruptedRunStaysThrottledAndResumes(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, zooKeeper)
	// If these tests run under nohup, their children would ignore the signal too.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	run := c.startHeldRun()
	cron := c.otherHost()

	executor := run.job
	for _, interruption := range []os.Signal{os.Interrupt, syscall.SIGHUP, syscall.SIGTERM} {
		executor.awaitProgress()
		c.wantHistory("running")
		executor.signal(interruption)
		executor.wait().wantCode(130).wantWords("kafka reassign --resume", "kafka cancel --all", "still throttled")
		c.wantHistory("interrupted")
		c.kafka("verify").wantCode(3).wantWords("interrupted", "kafka reassign --resume")
		cron.kafka("verify").wantCode(3).wantWords("unfinished")
		c.awaitHeld("orders-1", 4)
		executor = c.startKafka("reassign", "--resume", "--yes")
	}
	executor.awaitProgress()
	executor.signal(syscall.SIGKILL)
	executor.wait()

	// Under nohup a dropped session ends nothing.
	executor = c.start(exec.Command("nohup", slices.Concat([]string{"kafka"}, run.args)...))
	executor.awaitProgress()
	executor.signal(syscall.SIGHUP)
	c.release()
	executor.wait().wantCode(0).wantWords("Resuming", "moved 3 partitions")
	c.wantHistory("done")
	c.awaitClean(run.target)
	run.producer.stopAndCheck()
}

func TestResumeLeavesAloneWhatChangedMeanwhile(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, kraft)
	run := c.startHeldRun()
	run.signal(os.Interrupt)
	run.wait().wantCode(130)
	c.release()
	theirs := placement{"orders-2": {3, 2}}
	c.submit(theirs)
	c.awaitSettled(theirs)

	c.kafka("reassign", "--resume", "--yes").wantCode(4).wantWords("orders-2", "left alone")
	c.wantHistory("incomplete")
	c.awaitClean(run.target.but(theirs))
	run.producer.stopAndCheck()
}

func TestUnwritableJournalStopsTheRunBeforeItStarts(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, kraft)
	c.createOrders()
	plan := c.planFile(placement{"orders-0": {4, 1}})
	c.env["KAFKA_STATE_DIR"] = filepath.Join(c.writeFile("not-a-directory", ""), "state")
	c.unchanged(func() {
		c.kafka("reassign", plan, "--yes").wantCode(2).wantWords("journal", "KAFKA_STATE_DIR", "nothing changed")
		c.kafka("reassign", plan, "--yes", "--detach").wantCode(2).wantWords("journal", "KAFKA_STATE_DIR")
		c.kafka("reassign", plan, "--dry-run").wantCode(0)
		c.kafka("verify").wantCode(0)
		c.kafka("cancel", "--all", "--yes").wantCode(0)
	})
}

func TestCronCleansUpAfterADetachedRun(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, kraft)
	c.createOrders("orders-0", "orders-1")
	producer := c.startProducer("orders", trickle)
	target := placement{"orders-0": {1, 4}, "orders-1": {2, 4}}
	detach := []string{"reassign", c.planFile(target), "--throttle", heldRate, "--max-moves", "1", "--detach", "--yes"}
	c.kafka(detach...).wantCode(0).wantWords("kafka verify")
	c.awaitMoving("orders-0", "orders-1")
	must(t, same("cluster-wide settings", c.configs()[clusterScope], map[string]string{}))

	cron := c.otherHost()
	c.unchanged(func() {
		cron.kafka("verify", "--quiet").wantCode(3).wantSilence()
		c.kafka(detach...).wantCode(0)
	})
	c.awaitRates(heldRate, 1, 2, 4)
	c.release()
	c.awaitSettled(target)
	c.awaitNoMoves()
	c.awaitRates(releaseRate, 1, 2, 4)
	cron.kafka("verify", "--quiet").wantCode(0).wantSilence()
	c.awaitClean(target)
	c.onlyRun()
	producer.stopAndCheck()
}
