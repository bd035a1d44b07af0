package integration

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// hostLedger returns the path of the file that keeps this host's runs.
func (s *shell) hostLedger() string {
	s.t.Helper()
	files, err := filepath.Glob(filepath.Join(s.env["KAFKA_STATE_DIR"], "*", "ledger"))
	must(s.t, cmp.Or(err, same("journals", len(files), 1)))
	return files[0]
}

func (r result) wantEnding(state, unmet string) {
	r.t.Helper()
	var ending struct {
		State string
		Unmet []string
	}
	r.decode(&ending)
	if ending.State != state || !strings.Contains(strings.Join(ending.Unmet, "\n"), unmet) {
		r.t.Errorf("%s ended as %+v, want %s with %q unmet", r.command, ending, state, unmet)
	}
}

func TestADrainLooksAgainAtItsEnd(t *testing.T) {
	t.Parallel()
	onSomeVersion(t, kraft, func(t *testing.T, c *testCluster) {
		c.createSized("orders", []ids{{1, 2}, {1, 3}}, heldBytes, 20*kB)
		c.kafka("reassign", "--remove", "1", "--max-bytes", "1MB", "--yes", "--json").wantCode(0).
			wantEnding("done", "--max-bytes")
		drain := c.startKafka("reassign", "--remove", "1", "--throttle", heldRate, "--yes", "--json")
		c.awaitMoving("orders-0")
		c.createTopic("late", kB, ids{1})
		c.release()
		drain.wait().wantCode(4).wantWords("not done").wantEnding("incomplete",
			"broker 1 still holds 1 partition: late-0")
		c.wantHistory("done", "incomplete")
		c.kafka("reassign", "--remove", "1", "--yes").wantCode(0)
	})
}

func TestALostPartitionComesBackEmptyOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	onEveryVersion(t, func(t *testing.T, c *testCluster) {
		c.createTopic("lone", kB, ids{4})
		c.createTopic("other", kB, ids{4})
		c.createTopic("orders", kB, ids{1, 4})
		c.stopBrokers(4)
		c.kafka("reassign", "--remove", "4", "--yes", "--json").wantCode(4).wantWords("--accept-data-loss").
			wantEnding("incomplete", "lone-0")
		c.kafka("reassign", "--replace", "4=3", "--topics", "lone", "--yes", "--json").wantCode(4).
			wantEnding("incomplete", "lone-0")
		c.kafka("status").wantCode(4).wantWords("--remove 4 --accept-data-loss")

		plan := c.planFile(placement{"other-0": {2}})
		c.kafka("reassign", plan, "--force", "--yes").wantCode(2).wantWords("--accept-data-loss")
		execute := []string{"reassign-partitions", "--execute", "--reassignment-json-file", plan, "--additional"}
		c.kafka(execute...).wantCode(0).wantWords("come back empty: other-0")
		c.awaitMoving("other-0")
		c.kafka("leader-elect", "--unclean", "other-0", "--yes").wantCode(0)
		c.kafka(execute...).wantCode(0)
		c.awaitSettled(placement{"other-0": {2}})

		c.kafka("reassign", "--replace", "4=3", "--accept-data-loss", "--yes").wantCode(0).
			wantWords("come back empty: lone-0")
		c.awaitSettled(placement{"lone-0": {3}})
		c.fill(kB, "lone-0", "other-0")
	})
}

func TestPlanFilesMayMoveAPartitionInPhases(t *testing.T) {
	t.Parallel()
	onSomeVersion(t, zooKeeper, func(t *testing.T, c *testCluster) {
		c.createTopic("orders", 20*kB, ids{1, 2})
		for name, replicas := range map[string]string{"step1": "1,3", "step2": "4,3"} {
			c.writeFile("plans/"+name+".json",
				`{"partitions":[{"topic":"orders","partition":0,"replicas":[`+replicas+`]}]}`)
		}
		c.kafka("reassign", "plans", "--detach", "--yes").wantCode(2).wantWords("several plan files")
		c.kafka("reassign", "plans", "--yes").wantCode(0).wantWords("1,2 -> 1,3", "1,3 -> 4,3", "2 copies",
			"moved 1 partition")
		c.awaitSettled(placement{"orders-0": {4, 3}})
		c.kafka("verify", "plans").wantCode(0)
		c.kafka("reassign", "plans", "--yes").wantCode(0).wantWords("Nothing to move")
		c.kafka("rollback", "--yes").wantCode(0)
		c.awaitSettled(placement{"orders-0": {1, 2}})
	})
}

func TestARunTellsTheTruthOfItsMarkerAndJournal(t *testing.T) {
	t.Parallel()
	onSomeVersion(t, kraft, func(t *testing.T, c *testCluster) {
		c.env["KAFKA_RUNS"] = "local"
		old := c.createSized("orders", []ids{{1, 2}}, heldBytes)
		args := []string{"reassign", c.planFile(placement{"orders-0": {1, 3}}), "--throttle", heldRate, "--yes"}
		start := func() *job {
			run := c.startKafka(args...)
			run.awaitProgress()
			c.awaitHeld("orders-0", 3)
			return run
		}
		interrupt := func(run *job) {
			run.signal(os.Interrupt)
			run.wait().wantCode(130)
		}

		// A run that was detached in between is still the same run, and its marker is back.
		interrupt(start())
		c.kafka("reassign", "--resume", "--detach", "--yes").wantCode(0)
		run := start()
		eventually(t, func() error { return same("cluster-wide keys", len(c.markers()), 1) })
		c.wantHistory("running")
		c.setConfig(clusterScope, c.markers()[0], "")
		run.wait().wantCode(4).wantWords("marker was removed").wantNoWords("someone cancelled")

		interrupt(start())
		must(t, os.Truncate(c.hostLedger(), 50))
		c.kafka("reassign", "--resume", "--yes").wantCode(2).wantWords("damaged",
			"cancel --all").wantNoWords("--resume)")
		c.kafka("cancel", "--all", "--yes").wantCode(0)

		run = start()
		must(t, os.RemoveAll(c.env["KAFKA_STATE_DIR"]))
		c.release()
		run.wait().wantCode(0).wantWords("To undo it")
		c.kafka("rollback", "--yes").wantCode(0)
		c.awaitSettled(old)
	})
}

func (c *testCluster) markers() []string {
	keys := slices.Collect(maps.Keys(c.configs()[clusterScope]))
	return slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, "kafka.reassign.run.") })
}
