package planner_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/formats/planfile"
	"kafka/internal/formats/policy"
	"kafka/internal/placement/preflight"
	"kafka/internal/planner"
)

// busiest returns the most that any broker receives or sends, with none or any one down. It tries each loss in turn.
func busiest(c *cluster.Cluster) (in, out int64) {
	for _, lost := range append(c.UpBrokers(), -1) {
		received, sent := map[int32]int64{}, map[int32]int64{}
		for _, p := range c.Partitions {
			live := cluster.Without(p.Replicas, ids{lost})
			for i, id := range live {
				if received[id] += p.BytesInPerSec; i == 0 {
					sent[id] += p.BytesOutPerSec + p.BytesInPerSec*int64(len(live)-1)
				}
				in, out = max(in, received[id]), max(out, sent[id])
			}
		}
	}
	return in, out
}

// busyCluster has rates that have nothing to do with its sizes. It also returns a broker's mean rates.
func busyCluster(r *rand.Rand, s shape, readers ...int64) (c *cluster.Cluster, in, out int64) {
	c = s.grow(r)
	for _, topic := range c.TopicNames() {
		rate, groups, partitions := 100_000+r.Int64N(900_000), oneOf(r, readers...), c.PartitionsOf(topic)
		for i := range partitions {
			p := &partitions[i]
			p.BytesInPerSec = rate/4 + r.Int64N(rate*2)
			p.BytesOutPerSec = groups * p.BytesInPerSec
			in += p.BytesInPerSec * int64(len(p.Replicas))
			out += p.BytesOutPerSec + p.BytesInPerSec*int64(len(p.Replicas)-1)
		}
	}
	return c, in / int64(s.brokers), out / int64(s.brokers)
}

func limited(c *cluster.Cluster, limit int64) {
	c.Policy = &policy.Policy{Limits: policy.Limits{Network: limit}}
}

func TestARebalanceKeepsTheNetworkLimitWithAnyBrokerDown(t *testing.T) {
	forSeeds(t, 12, func(t *testing.T, r *rand.Rand) {
		s := shape{brokers: 9, empty: r.IntN(3), racks: oneOf(r, 0, 3), topics: 20, factors: []int{oneOf(r, 2, 3, 3)},
			widths: []int{3, 8, 16}}
		c, in, out := busyCluster(r, s, oneOf(r, []int64{0}, []int64{1, 2, 9})...)
		limit := max(in*103/100, out*122/100)
		if s.factors[0] == 2 { // failover follows the copies, and cannot be steered
			limit = max(in*103/100, out*135/100)
		}
		limited(c, limit)
		result, after := settles(t, c, options{Traffic: r.IntN(2) == 0})
		if in, out := busiest(after); max(in, out) > limit || !balanced(after) {
			t.Errorf("%d in and %d out against %d, with rules %v broken; it says %q",
				in, out, limit, broken(after), result.Unmet)
		}
	})
}

func TestALimitOutOfReachIsNamedAndShufflesNothing(t *testing.T) {
	forSeeds(t, 4, func(t *testing.T, r *rand.Rand) {
		s := shape{brokers: 6, empty: 1, topics: 8, factors: []int{3}, widths: []int{3, 8}}
		c, _, out := busyCluster(r, s, 2, 5)
		limited(c, out*oneOf[int64](r, 50, 101)/100)
		result, _ := settles(t, c, options{})
		if !strings.Contains(strings.Join(result.Unmet, "\n"), "limits.network is passed on") {
			t.Errorf("it says %q", result.Unmet)
		}
		if problems := preflight.Check(c, planfile.Entries(c, result.Assignments), 0.2); len(problems) > 0 {
			t.Errorf("a plan that eases the brokers has the problems %v", problems)
		}
	})
}

func TestNarrowJobsHeedTheNetworkLimit(t *testing.T) {
	rated := func(text string, rates ...int64) *cluster.Cluster {
		c := under(t, "limits: {network: 100MB/s}", text)
		for i, rate := range rates {
			c.Partitions[i].BytesInPerSec, c.Partitions[i].BytesOutPerSec = rate*1e6, rate*1e6
		}
		return c
	}
	three := brokers(roomy, roomy, roomy)
	drain := options{Remove: ids{1}}
	c := rated(three+"a-0 1 size=1GB\nb-0 2\nc-0 3 size=50GB", 60, 60, 0)
	if got := plan(t, c, drain); describe(got.Assignments) != "a-0 3" || got.Unmet != nil {
		t.Errorf("the copy should go to the fuller broker, which has the bandwidth: %+v", got)
	}

	c = rated(three+"a-0 1\nb-0 2\nc-0 3", 60, 60, 60)
	got := plan(t, c, drain)
	problems := preflight.Check(c, planfile.Entries(c, got.Assignments), 0.2)
	if len(got.Unmet) != 1 || len(problems) != 2 || problems[0].Severity != preflight.NeedsForce {
		t.Errorf("a drain that cannot keep the limit says %q, and has the problems %v", got.Unmet, problems)
	}

	// Broker 2 sends 80 MB/s, and would take over a-0 and its 40.
	c = rated(fourBrokers+"a-0 1,2,3\nb-0 2\nc-0 3\nd-0 4", 20, 80, 0, 0)
	if skew := planner.SkewOf(c, nil, options{Traffic: true, Tolerance: 10}); !strings.Contains(skew.Worst,
		"broker 2 would send 120 MB/s with broker 1 down") {
		t.Errorf("the skew is %+v", skew)
	}
	if got := plan(t, c, options{LeadersOnly: true}); describe(got.Assignments) != "a-0 1,3,2" {
		t.Errorf("another follower should come second: %+v", got)
	}

	if got := plan(t, rated(three+"a-0 1"), drain); len(got.Warnings) != 1 {
		t.Errorf("with no rates it warns %q", got.Warnings)
	}
}
