package integration

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"kafka/internal/testkit/localkafka"
)

type timedStatus struct {
	Brokers []struct {
		ID     int32
		Commit int64 `json:"commit_ms"`
		Follow int64 `json:"follow_ms"`
	}
	Findings []struct {
		Kind, Text string
		AtRisk     bool `json:"at_risk"`
		Brokers    ids
	}
}

func (c *testCluster) timedStatus() (status timedStatus) {
	c.t.Helper()
	c.kafka("status", "--json").decode(&status)
	return status
}

func (s timedStatus) slow() ids {
	for _, f := range s.Findings {
		if f.Kind == "slow_brokers" && !f.AtRisk {
			return f.Brokers
		}
	}
	return nil
}

// startLiveTraffic makes each of brokers 1 to 3 lead a live partition that the others follow.
func (c *testCluster) startLiveTraffic(bytesPerSec int) *timedProducer {
	c.createTopic("live", 0, ids{1, 2, 3}, ids{2, 3, 1}, ids{3, 1, 2})
	return c.startTimedProducer(bytesPerSec, "live-0", "live-1", "live-2")
}

func (c *testCluster) awaitNamedSlow(broker int32) {
	c.t.Helper()
	began := time.Now()
	eventually(c.t, func() error { return same("slow brokers", c.timedStatus().slow(), ids{broker}) })
	c.t.Logf("broker %d was named after %s", broker, time.Since(began))
}

// freezeInBursts stops a broker for a second in every two, which is too short for the cluster to notice.
func (c *testCluster) freezeInBursts(broker int32) {
	var freezing sync.WaitGroup
	freezing.Go(func() {
		for c.t.Context().Err() == nil {
			_ = c.Pause(broker) // should it fail, nobody is named
			time.Sleep(time.Second)
			_ = c.Resume(broker)
			time.Sleep(time.Second)
		}
	})
	c.t.Cleanup(freezing.Wait)
}

func TestStatusTimesWritesAndNamesABrokerThatFreezes(t *testing.T) {
	t.Parallel()
	onEveryVersion(t, func(t *testing.T, c *testCluster) {
		c.createTopic("idle", kB, ids{1, 2, 3}, ids{4, 1, 2})
		for _, b := range c.timedStatus().Brokers {
			must(t, same(fmt.Sprint("times of idle broker ", b.ID), []int64{b.Commit, b.Follow}, []int64{-1, -1}))
		}
		c.startLiveTraffic(200 * kB)
		eventually(t, func() error {
			var timed ids
			for _, b := range c.timedStatus().Brokers {
				if b.Commit >= 0 && b.Follow >= 0 {
					timed = append(timed, b.ID)
				}
			}
			return same("brokers that were timed", timed, ids{1, 2, 3})
		})
		c.freezeInBursts(2)
		c.awaitNamedSlow(2)
	})
}

func TestStatusNamesABrokerBehindASlowLink(t *testing.T) {
	soak(t)
	t.Parallel()
	for _, version := range testedVersions {
		t.Run(version, func(t *testing.T) {
			if !inPrivateNetwork(t, version, "-test.v", "-test.run", "^"+t.Name()+"$") {
				return
			}
			c := ownCluster(t, localkafka.Options{Version: version, Brokers: 3, Settings: kafkaDefaults})
			producer := c.startLiveTraffic(600 * kB)
			time.Sleep(5 * time.Second) // for the JVMs to warm up
			began, named := time.Now(), ids{}
			const calls = 30
			for range calls {
				named = slices.Concat(named, c.timedStatus().slow())
			}
			t.Logf("healthy: the producer's p99 was %s, and %d calls named %v", producer.p99(began, time.Now()), calls, named)
			if len(named) > calls/10 { // a busy machine does freeze a broker now and then
				t.Errorf("%d calls on a healthy cluster named %v", calls, named)
			}
			defer c.limitLinks(3_000_000, 3)()
			c.awaitNamedSlow(3)
		})
	}
}

func TestARunTimesWritesAndKeepsTheWorst(t *testing.T) {
	t.Parallel()
	onEveryVersion(t, func(t *testing.T, c *testCluster) {
		c.startLiveTraffic(200 * kB)
		c.createTopic("orders", 3*mB, ids{1, 3}, ids{1, 3})
		target := placement{"orders-0": {1, 2}, "orders-1": {1, 2}}
		plan := c.planFile(target)
		c.kafka("reassign", plan, "--yes", "--max-latency", "250").wantCode(2).wantWords("--max-latency", "250ms")
		c.kafka("reassign", plan, "--yes", "--max-latency", "1s", "--detach").wantCode(2).wantWords("--max-latency")
		c.kafka("reassign", plan, "--yes", "--max-latency", "2s").wantCode(0).
			wantWords("adds 2s to writes", "num.replica.fetchers=2", "The slowest write took")
		c.awaitClean(target)
		c.otherHost().kafka("history", "--json").wantCode(0).wantWords("worst_latency_ms")
	})
}
