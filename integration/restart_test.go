package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/testkit/localkafka"
)

// rolling is a cluster under a producer and a consumer, whose nodes a shell command can restart.
type rolling struct {
	*testCluster
	command  string
	old      placement
	producer *producer
	stop     func()
	// lenient is for a cluster whose partitions are short of replicas already.
	lenient bool

	mu       sync.Mutex
	asked    []string // each command's id, host and rack
	down     ids
	mostDown int
	consumed map[string]bool
}

// threeControllers has brokers 1 and 4 in one rack.
func threeControllers(t *testing.T, version string) *testCluster {
	return ownCluster(t, localkafka.Options{Version: version, Brokers: 4, Controllers: 3, Racks: []string{"a", "b", "c"}})
}

func newRolling(t *testing.T, c *testCluster) *rolling {
	return newRollingOver(t, c, ids{1, 2, 3}, ids{2, 3, 4}, ids{3, 1, 2}, ids{4, 2, 3})
}

func newRollingOver(t *testing.T, c *testCluster, replicas ...ids) *rolling {
	r := &rolling{testCluster: c, consumed: map[string]bool{}}
	c.createTopic("orders", 0, replicas...)
	c.setConfig(topicScope("orders"), minInSync, "2")
	r.old, r.producer = c.placement(), c.startProducer("orders", trickle)

	dir := t.TempDir()
	r.command = fmt.Sprintf(`cd %q; echo "$KAFKA_BROKER_ID $KAFKA_BROKER_HOST $KAFKA_BROKER_RACK" >$$; mv $$ $$.ask
		while [ -e $$.ask ] || [ -e $$.busy ]; do sleep 0.1; done`, dir)
	var restarts sync.WaitGroup
	t.Cleanup(restarts.Wait)
	repeat(t, func() {
		asks, _ := filepath.Glob(filepath.Join(dir, "*.ask"))
		for _, ask := range asks {
			text, _ := os.ReadFile(ask)
			busy := strings.TrimSuffix(ask, "ask") + "busy"
			_ = os.Rename(ask, busy)
			restarts.Go(func() {
				r.bounce(strings.TrimSpace(string(text)))
				_ = os.Remove(busy)
			})
		}
		time.Sleep(50 * time.Millisecond)
	})
	consumer := c.newClient(kgo.ConsumeTopics("orders"), kgo.FetchMaxWait(200*time.Millisecond))
	r.stop = repeat(t, func() {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		fetches := consumer.PollFetches(ctx)
		r.mu.Lock()
		defer r.mu.Unlock()
		fetches.EachRecord(func(record *kgo.Record) { r.consumed[string(record.Key)] = true })
	})
	return r
}

// bounce restarts a node, and fails the test if any partition is short of replicas while it is down.
func (r *rolling) bounce(asked string) {
	var id int32
	_, _ = fmt.Sscan(asked, &id)
	r.mu.Lock()
	again := slices.Contains(r.down, id)
	r.asked, r.down = append(r.asked, asked), append(r.down, id)
	r.mostDown = max(r.mostDown, len(r.down))
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	if !again {
		if err := r.Stop(ctx, id); err != nil {
			r.t.Error(err)
		}
		r.checkAvailable(ctx)
		if err := r.Restart(ctx, id); err != nil && r.t.Context().Err() == nil {
			r.t.Error(err)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	at := slices.Index(r.down, id)
	r.down = slices.Delete(r.down, at, at+1)
}

func (r *rolling) checkAvailable(ctx context.Context) {
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, r.client)
	if err != nil {
		r.t.Error(err)
		return
	}
	for name, p := range partitionsIn(metadata) {
		running := slices.DeleteFunc(p.inSync, func(id int32) bool { return !r.Running(id) })
		if len(running) < 2 && !r.lenient {
			r.t.Errorf("%s is in sync only on %v", name, running)
		}
	}
}

func (r *rolling) commands() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.asked)
}

func (r *rolling) roll(on *shell, args ...string) *job {
	return on.startKafka(append([]string{"restart", "--yes", "--exec", r.command}, args...)...)
}

// finish waits for a roll, which may take longer than other commands.
func finish(roll *job) result {
	select {
	case <-roll.done:
	case <-time.After(4 * patience):
	}
	return roll.wait()
}

func (r *rolling) wantUnharmed() {
	r.awaitSettled(r.old)
	written := r.producer.stopAndCheck()
	eventually(r.t, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		return same("records consumed", len(r.consumed), written)
	})
	r.stop()
}

func TestAClusterIsRolledByRack(t *testing.T) {
	soak(t)
	t.Parallel()
	if !slices.Contains(testedVersions, kraft) {
		t.Skip("KAFKA_TEST_VERSIONS leaves out " + kraft)
	}
	r := newRolling(t, threeControllers(t, kraft))
	var status struct{ Quorum struct{ Active, Voters any } }
	r.kafka("status", "--json").wantCode(0).decode(&status)
	must(t, same("voters", status.Quorum.Voters, "[9000 9001 9002]"))
	r.kafka("ok-to-stop", "--rack", "a", "--dry-run").wantCode(0)
	r.kafka("retire", "9001", "--yes").wantCode(4).wantWords("the quorum is static").wantNoWords("Retired")
	r.kafka("ok-to-stop", "--dry-run", "--server-config", r.Node(2).ConfigFile).wantCode(0).wantWords("node 2 can stop")
	r.kafka("ok-to-stop", "9000", "9001").wantCode(4).wantWords("quorum needs 2")
	r.kafka("restart", "--by-rack", "--dry-run").wantCode(0).wantWords("makes the topic", "(active)")

	r.kafka("restart", "--by-rack", "--yes", "--exec", "true", "--max-wait", "4s").wantCode(4).
		wantWords("has not restarted node 1,4")
	r.otherHost().kafka("reassign", "--remove", "4", "--yes").wantCode(2).wantWords("rolling restart")
	finish(r.roll(r.otherHost(), "--resume")).wantCode(0).wantWords("restarted 7 nodes")
	asked := r.commands()
	slices.Sort(asked[:2])
	must(t, same("the brokers' commands", asked[:4], "[1 127.0.0.1 a 4 127.0.0.1 a 2 127.0.0.1 b 3 127.0.0.1 c]"))
	must(t, same("the last command, and the most down", []any{asked[6:], r.mostDown},
		fmt.Sprintf("[[%v 127.0.0.1] 2]", status.Quorum.Active)))
	r.wantUnharmed()

	// Just after a kill, the cluster still shows both as sound.
	must(t, r.Kill(2))
	r.kafka("ok-to-stop", "1").wantCode(4).wantWords("broker 2 to be back")
	must(t, r.Kill(9000))
	r.kafka("ok-to-stop", "9001", "--timeout", "5s").wantCode(4).wantWords("quorum")
	must(t, r.Kill(9001))
	eventually(t, func() error {
		seen := r.kafka("status", "--timeout", "2s")
		return same("status", []any{seen.code, seen.mentions("quorum is lost"), seen.mentions("REPLICAS")}, "[4 true true]")
	})
}

func TestAZooKeeperClusterIsRolled(t *testing.T) {
	t.Parallel()
	r := newRolling(t, longRunCluster(t, zooKeeper))
	finish(r.roll(r.shell, "--brokers", "1,2")).wantCode(0)
	must(t, same("commands, and the most down", []int{len(r.commands()), r.mostDown}, []int{2, 1}))
	r.wantUnharmed()
}

func TestSoakARollIsKilledAndResumedElsewhere(t *testing.T) {
	soak(t)
	t.Parallel()
	for _, version := range testedVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			r := newRolling(t, threeControllers(t, version))
			roll := r.roll(r.shell)
			for range 2 {
				roll.awaitOutput("Restarting node")
				delay := rand.N(12 * time.Second)
				t.Logf("killing it after %s", delay)
				time.Sleep(delay)
				roll.signal(syscall.SIGKILL)
				roll = r.roll(r.otherHost(), "--resume")
				roll.awaitOutput("Resuming run")
			}
			finish(roll).wantCode(0)
			must(t, same("the most down", r.mostDown, 1))

			// A broker dies unasked.
			before := len(r.commands())
			roll = r.roll(r.shell, "--brokers", "1,2")
			roll.awaitOutput("Node 1 is back")
			must(t, r.Kill(4))
			roll.awaitOutput("node 4 is down")
			time.Sleep(localkafka.SessionTimeout)
			must(t, same("commands", len(r.commands()), before+1))
			r.restartNodes(4)
			finish(roll).wantCode(0)
			r.kafka("status", "--wait")
			r.kafka("leader-elect").wantCode(0)
			r.wantUnharmed()
		})
	}
}

func TestRetireEndsWithTheBrokerGone(t *testing.T) {
	t.Parallel()
	onEveryVersion(t, func(t *testing.T, c *testCluster) {
		c.createTopic("orders", heldBytes, ids{4, 1})
		c.kafka("retire", "4", "--dry-run").wantCode(0).wantWords("would mark broker 4", "1 copy")
		c.kafka("retire", "4").wantCode(2).wantWords("--yes")
		must(t, same("topics", c.topics(), "[orders]"))

		drain := c.startKafka("retire", "4", "--yes", "--throttle", heldRate)
		c.awaitMoving("orders-0")
		if c.KRaft() { // as where Kafka has no cordon
			c.awaitConfig(brokerScope(4), "cordoned.log.dirs", "*")
			c.setConfig(brokerScope(4), "cordoned.log.dirs", "")
		}
		eventually(t, func() error { return same("cordons", c.kafka("status").mentions("cordoned"), false) })
		c.createTopic("latecomer", 20*kB, ids{4, 2})
		c.release()
		drain.wait().wantCode(0).wantWords("broker 4 can be stopped")
		must(t, same("replicas on 4", replicasOn(c, 4), 0))
		c.otherHost().kafka("reassign", "--rebalance", "--yes").wantCode(0)
		c.otherHost().kafka("retire", "4", "--yes").wantCode(0).wantWords("broker 4 can be stopped")
		c.awaitThrottles(nil)

		c.stopBrokers(4)
		if c.KRaft() {
			c.kafka("status").wantCode(0).wantWords("still registered", "kafka retire 4")
		}
		c.otherHost().kafka("retire", "4", "--yes").wantCode(0).wantWords("no longer has broker 4")
		c.kafka("status").wantCode(0).wantWords("3 brokers")
		c.kafka("retire", "4").wantCode(0).wantWords("no longer has broker 4")
		if c.KRaft() {
			c.restartNodes(4)
			c.kafka("status").wantWords("cordoned")
			c.kafka("retire", "4", "--undo", "--yes").wantCode(0)
			c.awaitConfig(brokerScope(4), "cordoned.log.dirs", "")
		}
	})
}
