package integration

import (
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"kafka/internal/lists"
)

// healers are three hosts that each call heal every two seconds.
type healers struct {
	mu      sync.Mutex
	running map[*exec.Cmd]bool
	output  sharedText
	stops   []func()
}

func (c *testCluster) startHealers(flags ...string) *healers {
	h := &healers{running: map[*exec.Cmd]bool{}}
	binary := kafkaBinary(c.t)
	for range 3 {
		host := c.otherHost()
		h.stops = append(h.stops, repeat(c.t, func() {
			cmd := exec.CommandContext(c.t.Context(), binary, append([]string{"heal", "--quiet"}, flags...)...)
			cmd.Env, cmd.Stdout, cmd.Stderr = host.environ(), &h.output, &h.output
			if cmd.Start() == nil {
				h.mu.Lock()
				h.running[cmd] = true
				h.mu.Unlock()
				_ = cmd.Wait()
				h.mu.Lock()
				delete(h.running, cmd)
				h.mu.Unlock()
			}
			time.Sleep(2 * time.Second)
		}))
	}
	c.t.Cleanup(func() { c.t.Log(h.output.String()) })
	return h
}

// killAll kills each healer that runs, the one that holds a run among them.
func (h *healers) killAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for cmd := range h.running {
		_ = cmd.Process.Kill()
	}
}

func (h *healers) stop() {
	for _, stop := range h.stops {
		stop()
	}
}

func (c *testCluster) applyHealing(grace time.Duration, more string) {
	text := fmt.Sprintf("heal:\n  dead_brokers: {after: %s, at_most: 1}\n%s", grace, more)
	c.kafka("policy", "apply", c.writeFile("policy.yaml", text), "--yes").wantCode(0)
}

func (c *testCluster) awaitRebuilt(dead int32) {
	eventually(c.t, func() error {
		for name, p := range c.partitions() {
			if slices.Contains(p.replicas, dead) || len(p.inSync) != 3 {
				return fmt.Errorf("%s is on %v, and in sync on %v", name, p.replicas, p.inSync)
			}
		}
		return nil
	})
	eventually(c.t, func() error {
		return same("runs", lists.Map(c.pastRuns(), func(run pastRun) string { return run.State }), "[done]")
	})
}

func (c *testCluster) createHealedOrders(bytes int) *producer {
	c.createTopic("orders", bytes, ids{1, 2, 3}, ids{2, 3, 4}, ids{3, 4, 1}, ids{4, 1, 2})
	c.setConfig(topicScope("orders"), minInSync, "2")
	return c.startProducer("orders", trickle)
}

func TestHealRebuildsABrokerThatIsDeadForGood(t *testing.T) {
	t.Parallel()
	onSomeVersion(t, kraft, func(t *testing.T, c *testCluster) {
		producer := c.createHealedOrders(200 * kB)
		before := c.placement()
		c.kafka("heal").wantCode(0)
		c.applyHealing(time.Hour, "")
		h := c.startHealers()

		c.stopBrokers(4)
		eventually(t, func() error { return same("it waits", c.kafka("status").mentions("the policy waits 1h"), true) })
		c.kafka("status", "--prometheus").wantWords(`remedy="dead_brokers",state="waiting"} 1`)
		c.restartNodes(4)
		c.kafka("status", "--wait").wantCode(0)
		eventually(t, func() error {
			return same("cron has mailed the return", result{stdout: h.output.String()}.mentions("broker 4 is back"), true)
		})
		c.kafka("heal", "--quiet").wantCode(0).wantSilence()
		c.awaitReplicas(before)

		c.applyHealing(5*time.Second, "")
		c.killBrokers(1) // which leads both of our topics
		c.awaitRebuilt(1)
		h.stop()
		must(t, same("it said why", result{stdout: h.output.String()}.mentions("broker 1 is dead"), true))
		c.kafka("status").wantWords("last did", "broker 1 is dead")
		c.awaitThrottles(nil)
		producer.stopAndCheck()
	})
}

func TestHealMovesNothingWithTwoDead(t *testing.T) {
	t.Parallel()
	c := longRunCluster(t, zooKeeper)
	c.createTopic("orders", 20*kB, ids{1, 3}, ids{2, 4})
	c.applyHealing(time.Second, "")
	c.kafka("heal").wantCode(0)
	before := c.placement()
	c.stopBrokers(3, 4)
	h := c.startHealers()
	time.Sleep(5 * time.Second)
	h.stop()
	c.kafka("heal").wantCode(4).wantWords("brokers 3 and 4", "at most 1")
	c.kafka("heal", "--quiet").wantCode(4).wantSilence()
	must(t, same("cron has mailed it", result{stdout: h.output.String()}.mentions("at most 1"), true))
	c.kafka("heal", "--snooze", "1h").wantCode(0)
	c.otherHost().kafka("heal", "--quiet").wantCode(0).wantSilence()
	must(t, same("placement", c.placement(), before))
}

func TestSoakAnotherHostFinishesAKilledHealersRepair(t *testing.T) {
	soak(t)
	t.Parallel()
	onEveryVersion(t, func(_ *testing.T, c *testCluster) {
		producer := c.createHealedOrders(heldBytes)
		c.applyHealing(5*time.Second, "runs: {throttle: "+heldRate+", max_moves: 1}\n")
		first := c.startHealers()
		c.killBrokers(4)
		eventually(c.t, func() error { return same("moving", len(c.moving()) > 0, true) })
		first.killAll()
		first.stop()
		others := c.startHealers()
		c.release()
		c.awaitRebuilt(4)
		others.stop()
		producer.stopAndCheck()
	})
}

// BenchmarkIdleHeal sets a heal that finds nothing to do beside status, both under a policy that names every remedy.
func BenchmarkIdleHeal(b *testing.B) {
	c := sharedCluster(b, preferably(kraft))
	table := newMarkdownTable("A heal with nothing to do", "Partitions", "status, ms", "heal, ms", "Ratio")
	c.applyHealing(time.Hour, "  runs: true\n  failed_disks: {after: 30m}\n  full_disks: true\n  placement: true\n"+
		"  leaders: true\n  balance: {outside: 10%}\n")
	made := 0
	for _, topics := range []int{5, 250} {
		for ; made < topics; made++ {
			c.createTopic(fmt.Sprint("events", made), 0, ids{1, 2}, ids{2, 3}, ids{3, 4}, ids{4, 1})
		}
		c.kafka("heal").wantCode(0).wantWords("Nothing needs healing")
		costs := map[string][]cost{}
		for range 41 {
			for _, command := range []string{"status", "heal"} {
				ended, spent := c.measure(b.Context(), kafkaBinary(b), command)
				ended.wantCode(0)
				costs[command] = append(costs[command], spent)
			}
		}
		status, heal := medianCost(costs["status"]).wall, medianCost(costs["heal"]).wall
		table.row(4*topics, inMillis(status), inMillis(heal), timesOver(heal, status))
	}
	fmt.Print(table)
}
