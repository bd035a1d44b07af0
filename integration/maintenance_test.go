package integration

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"kafka/internal/lists"
	"kafka/internal/testkit/localkafka"
)

func TestOfTwoHostsThatAskAtOnceOneMayStop(t *testing.T) {
	t.Parallel()
	onSomeVersion(t, kraft, func(t *testing.T, c *testCluster) {
		c.createTopic("orders", 0, ids{1, 2, 3}, ids{2, 3, 1})
		c.setConfig(topicScope("orders"), minInSync, "2")
		asking := []*job{c.startKafka("ok-to-stop", "1"), c.otherHost().startKafka("ok-to-stop", "2")}
		codes := lists.Map(asking, func(j *job) int { return j.wait().code })
		must(t, same("exit codes", lists.Distinct(codes), "[0 4]"))
		winner := int32(slices.Index(codes, 0) + 1)
		asking[winner-1].wait().wantWords("the stop is reserved")
		c.kafka("status").wantCode(0).wantWords("Reserved", fmt.Sprint("node ", winner))

		// Nobody watches this restart.
		c.restartNodes(winner)
		c.kafka("status", "--wait").wantNoWords("Reserved")
		c.createTopic("scratch", 0, ids{3})
		c.kafka("ok-to-stop", "3").wantCode(4).wantWords("scratch-0", "--ignore-topics")
		c.kafka("ok-to-stop", "3", "--ignore-topics", "scratch").wantCode(0)
		c.otherHost().kafka("release", "3").wantCode(0).wantWords("Released node 3")
		c.kafka("ok-to-stop", "1", "--dry-run").wantCode(0)
	})
}

func TestARestartsCommandEndsWithTheRestart(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, preferably(kraft))
	order := c.kafka("restart", "--brokers", "4,1,3", "--dry-run", "--json").wantCode(0)
	var planned struct{ Order [][]struct{ ID int32 } }
	order.decode(&planned)
	if err := same("the order", planned.Order, "[[{4}] [{1}] [{3}]]"); err != nil {
		t.Error(err)
	}

	// A child of the command writes to a file for as long as it lives.
	pulse := filepath.Join(t.TempDir(), "pulse")
	command := fmt.Sprintf(
		`(for i in $(seq 300); do echo >>%q; sleep 0.1; done) >/dev/null 2>&1 & echo beating; wait`, pulse)
	beats := func() int {
		text, _ := os.ReadFile(pulse)
		return len(text)
	}
	isStill := func() error {
		before := beats()
		time.Sleep(time.Second)
		return same("beats", beats(), max(before, 1))
	}
	c.kafka("restart", "--brokers", "4", "--yes", "--max-wait", "1s", "--exec", command).wantCode(4)
	must(t, isStill())
	c.kafka("cancel", "--all", "--yes").wantCode(0)
	roll := c.startKafka("restart", "--brokers", "4", "--yes", "--exec", command, "--check", `test "$KAFKA_BROKER_ID" = 4`)
	roll.awaitOutput("beating")
	roll.signal(syscall.SIGKILL)
	roll.wait()
	must(t, isStill())
	c.kafka("cancel", "--all", "--yes").wantCode(0)
}

func TestSoakEightHostsLoopOverTheirStops(t *testing.T) {
	soak(t)
	t.Parallel()
	const hosts, rounds = 8, 2
	c := ownCluster(t, localkafka.Options{Version: preferably(kraft), Brokers: hosts})
	var replicas []ids
	for i := range int32(hosts) {
		replicas = append(replicas, ids{1 + i, 1 + (i+1)%hosts, 1 + (i+2)%hosts})
	}
	c.createTopic("orders", 0, replicas...)
	c.setConfig(topicScope("orders"), minInSync, "2")
	r := &rolling{testCluster: c}
	producer := c.startProducer("orders", trickle)
	var samples, noes atomic.Int32
	stopWatching := repeat(t, func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		r.checkAvailable(ctx)
		samples.Add(1)
		time.Sleep(200 * time.Millisecond)
	})
	var loops sync.WaitGroup
	for id := 1; id <= hosts; id++ {
		host := c.otherHost()
		loops.Go(func() {
			for stops := 0; stops < rounds && !t.Failed(); time.Sleep(time.Second) {
				if host.kafka("ok-to-stop", fmt.Sprint(id)).code != 0 {
					noes.Add(1)
					continue
				}
				r.bounce(fmt.Sprint(id))
				stops++
			}
		})
	}
	loops.Wait()
	stopWatching()
	producer.stopAndCheck()
	t.Logf("%d stops, at most %d at once, after %d noes; the ISRs were read %d times",
		len(r.commands()), r.mostDown, noes.Load(), samples.Load())
}

func TestSoakAControllerIsAddedAndAnotherRetired(t *testing.T) {
	soak(t)
	t.Parallel()
	c := ownCluster(t, localkafka.Options{Version: kraft, Brokers: 1, Dynamic: true})
	quorum := func() (q struct{ Voters, Behind ids }) {
		var status struct {
			Quorum struct{ Voters, Behind ids }
		}
		c.kafka("status", "--json").decode(&status)
		return status.Quorum
	}
	c.kafka("retire", "9000", "--yes").wantCode(2).wantWords("no voter")
	for range 2 {
		node, err := c.AddController(t.Context())
		must(t, err)
		release, err := localkafka.Fetch(t.Context(), c.Version)
		must(t, err)
		c.start(release.Tool(t.Context(), localkafka.Quick, "metadata-quorum", "--command-config", node.ConfigFile,
			"--bootstrap-server", c.Bootstrap(), "add-controller")).wait().wantCode(0)
	}
	eventually(t, func() error { return same("the quorum", quorum(), "{[9000 9001 9002] []}") })

	// 9000 is the active controller, and the only one that the broker was started with.
	c.kafka("retire", "9000", "--yes").wantCode(2).wantWords("broker 1 would be cut off")
	c.restartNodes(1)
	c.kafka("retire", "9000", "--yes").wantCode(0).wantWords("node 9000 can be stopped")
	c.createTopic("before", 0, ids{1})
	must(t, c.Stop(t.Context(), 9000))
	c.kafka("retire", "9000", "--yes").wantCode(0).wantWords("no longer has node 9000")
	eventually(t, func() error { return same("the quorum", quorum(), "{[9001 9002] []}") })
	c.createTopic("after", 0, ids{1})
}

func TestSoakARestartInAMigrationHasTheControllers(t *testing.T) {
	soak(t)
	t.Parallel()
	c := ownCluster(t, localkafka.Options{Version: zooKeeper, Brokers: 1})
	metadata, err := c.admin.BrokerMetadata(t.Context())
	must(t, err)
	controller, err := c.BeginMigration(t.Context(), metadata.Cluster)
	must(t, err)
	eventually(t, func() error {
		preview := c.kafka("restart", "--dry-run", "--force")
		return same("the controller has a turn", preview.code == 0 && preview.mentions("controller (active)"), true)
	})
	c.kafka("ok-to-stop", fmt.Sprint(controller.ID)).wantCode(4).wantWords("the quorum needs 1")
}

func TestSoakARestartMendsFailedDisks(t *testing.T) {
	soak(t)
	t.Parallel()
	c := ownCluster(t, localkafka.Options{Version: preferably(kraft), Brokers: 3, LogDirs: 2})
	r := newRollingOver(t, c, ids{1, 2, 3}, ids{2, 3, 1}, ids{3, 1, 2}, ids{1, 3, 2})
	// The second dir holds no metadata log. A broker notices its loss at its next checkpoint.
	fail := func(id int32) (mend func()) {
		dir := c.Node(id).LogDirs[1]
		must(t, os.Rename(dir, dir+".away"))
		must(t, os.WriteFile(dir, nil, 0o644))
		eventually(t, func() error { return same("offline", c.kafka("status").mentions(fmt.Sprint(id, ":", dir)), true) })
		return func() {
			must(t, os.Remove(dir))
			must(t, os.Rename(dir+".away", dir))
		}
	}
	mendFirst := fail(3)
	eventually(t, func() error {
		answer := c.kafka("ok-to-stop", "2", "--dry-run")
		return same("the disk is named", answer.mentions("mend the failed log dir 3:"), true)
	})
	c.kafka("ok-to-stop", "2", "--wait").wantCode(4).wantNoWords("catch up")
	c.kafka("ok-to-stop", "3", "--dry-run").wantCode(0)
	mendSecond := fail(2)
	mendFirst()
	mendSecond()
	r.lenient = true
	finish(r.roll(c.shell, "--brokers", "2,3", "--force")).wantCode(0)
	must(t, same("commands", strings.Join(r.commands(), ";"), "2 127.0.0.1;3 127.0.0.1"))
	r.wantUnharmed()
}
