package planner_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/planner"
	"kafka/internal/testkit/sketch"
)

// evenCluster is one that a plan has balanced.
func evenCluster(t *testing.T, r *rand.Rand, s shape, o options) *cluster.Cluster {
	c := s.grow(r)
	return applied(c, plan(t, c, o).Assignments)
}

// evenWithin reports whether every broker's load is that near the mean.
func evenWithin[K comparable](load map[K]float64, tolerance float64) bool {
	var mean float64
	for _, each := range load {
		mean += each / float64(len(load))
	}
	for _, each := range load {
		if !within(tolerance, false)(each, mean) {
			return false
		}
	}
	return true
}

func TestAReplicaCountsWithItsOwnSize(t *testing.T) {
	three := brokers(roomy, roomy, roomy)
	tell(t, []story{
		{name: "a copy avoids the swollen broker", options: options{Remove: ids{1}}, want: "t-0 3",
			says: "the replicas on broker 2 hold 19 GB, and their leaders' logs 2 GB",
			cluster: three + "broker 4 " + roomy + "\nt-0 1 size=1GB\nu-0 4,2 size=2GB log=2:/d:19GB\nv-0 3 size=3GB\n" +
				"w-0 4 size=9GB"},
		{name: "a replica that is refilling counts in full", options: options{BytesOnly: true},
			cluster: three + topic("t", "size=1GB isr=1 log=2:/d:1MB", "1,2") + "u-0 2,3 size=1GB\nv-0 3,1 size=1GB"},
		{name: "a log needs its own size in another dir", options: options{RemoveDisks: disk(2, "/a")}, want: "t-0 1,3",
			says:    "still compacts",
			cluster: brokers(roomy, "/a=1TB:500GB /b=100GB:30GB", roomy) + "t-0 1,2 size=2GB log=2:/a:19GB"},
	})
	forSeeds(t, 8, func(t *testing.T, r *rand.Rand) {
		s := shape{brokers: 6, racks: oneOf(r, 0, 3), topics: 14, factors: []int{3}, widths: []int{8, 16}}
		c := evenCluster(t, r, s, options{})
		swollen, times := 1+r.Int32N(6), oneOf[int64](r, 2, 10)
		for i := range c.Partitions {
			p := &c.Partitions[i]
			for _, id := range p.Replicas {
				log := cluster.Log{Broker: id, Dir: "/data", SizeBytes: p.SizeBytes + p.SizeBytes*r.Int64N(20)/1000}
				if id == swollen && id != p.Leader {
					log.SizeBytes *= times
				}
				p.Logs = append(p.Logs, log)
			}
			p.SizeBytes = p.SizeOfLogs()
		}
		o := options{BytesOnly: r.IntN(2) == 0}
		result, after := settles(t, c, o)
		held := map[int32]float64{}
		for _, p := range after.Partitions {
			for _, id := range p.Replicas {
				held[id] += float64(p.BytesOn(id))
			}
		}
		if score := planner.Score(c, nil, nil); score == 100 {
			t.Errorf("the score misses broker %d", swollen)
		}
		// Racks hold one copy of everything each, so what stays swollen in one can only be evened within it.
		if !evenWithin(held, 0.05) && len(result.Unmet) == 0 || s.racks == 0 && !evenWithin(held, 0.05) {
			t.Errorf("%+v leaves %v, and says %q", o, held, result.Unmet)
		}
	})
}

func TestFailoverStaysAmongThoseThatMayLead(t *testing.T) {
	far, fix := inRacks("aabb")+"t-0 1,3,2\nt-1 2,4,1", options{FixPlacement: true}
	tell(t, []story{
		{name: "under --fix-placement", policy: sites, cluster: far, options: fix, want: "t-0 1,2,3; t-1 2,1,4"},
		{name: "in a rebalance", policy: sites, cluster: far, want: "t-0 1,2,3; t-1 2,1,4"},
		{name: "under --leaders-only", policy: sites, cluster: far, options: options{LeadersOnly: true},
			want: "t-0 1,2,3; t-1 2,1,4"},
		{name: "a drain orders only what it moves", policy: sites, cluster: far, options: options{Remove: ids{3}},
			want: "t-0 1,2,4"},
		{name: "a broker that the policy demotes", policy: "demoted: [2]", cluster: fourBrokers + "t-0 1,2,3",
			options: fix, want: "t-0 1,3,2"},
		{name: "one that --demote names", cluster: fourBrokers + "t-0 1,2,3,4", options: options{Demote: ids{1, 2}},
			want: "t-0 3,4,2,1", says: "no leader on broker 2"},
		{name: "not while a replica lags", policy: sites, cluster: inRacks("aab") + "t-0 1,3,2 isr=1,3", options: fix},
	})
}

func TestDisksAreEvenedByWrites(t *testing.T) {
	forSeeds(t, 8, func(t *testing.T, r *rand.Rand) {
		dirs, text := []string{"/a", "/b", "/c"}[:2+r.IntN(2)], "broker 1"
		for i, dir := range dirs {
			text += fmt.Sprintf(" %s=1TB:%dGB", dir, 800+i)
		}
		for i := range 24 * len(dirs) {
			text += fmt.Sprintf("\nt-%d 1 size=1GB log=1:%s:1GB", i, dirs[i%len(dirs)])
		}
		c := sketch.Cluster(text)
		for i := range c.Partitions {
			if p := &c.Partitions[i]; p.LogOn(1).Dir == "/a" {
				p.BytesInPerSec = 500_000 + r.Int64N(500_000)
			}
		}
		if says := plan(t, c, options{Traffic: true}).Warnings; len(says) != 1 ||
			!strings.Contains(says[0], "1:/a has") || !strings.Contains(says[0], "add --disks") {
			t.Errorf("without --disks it says %q", says)
		}
		o := options{Traffic: true, Disks: true, Rebalance: r.IntN(2) == 0}
		result, after := settles(t, c, o)
		bytes, writes := map[string]float64{}, map[string]float64{}
		for _, p := range after.Partitions {
			bytes[p.LogOn(1).Dir] += float64(p.SizeBytes)
			writes[p.LogOn(1).Dir] += float64(p.BytesInPerSec)
		}
		if !evenWithin(bytes, 0.05) || !evenWithin(writes, 0.05) || len(result.Assignments) > 12*len(dirs) {
			t.Errorf("%d moves leave the bytes %v and the writes %v", len(result.Assignments), bytes, writes)
		}
		before, then := planner.SkewOf(c, nil, defaults(o)), planner.SkewOf(c, result.Assignments, defaults(o))
		if !strings.Contains(before.Worst, "write rates are uneven over log dirs") || then.Sum > 0 {
			t.Errorf("the skew goes from %+v to %+v", before, then)
		}
	})
}

func cpuOf(c *cluster.Cluster) map[int32]float64 {
	load := map[int32]float64{}
	for _, p := range c.Partitions {
		load[p.Replicas[0]] += float64(p.CPU.Leader)
		for _, id := range p.Replicas[1:] {
			load[id] += float64(p.CPU.Follower)
		}
	}
	return load
}

func TestCPUIsEvenedByLeadersWhereThatIsEnough(t *testing.T) {
	forSeeds(t, 6, func(t *testing.T, r *rand.Rand) {
		s := shape{brokers: oneOf(r, 3, 6), racks: 3, topics: 120, factors: []int{3}, widths: []int{1, 1, 2}}
		c := s.grow(r)
		for i := range c.Partitions {
			c.Partitions[i].SizeBytes, c.Partitions[i].BytesInPerSec = gb, 1_000_000
		}
		c = applied(c, plan(t, c, options{Traffic: true}).Assignments)
		for i := range c.Partitions {
			p := &c.Partitions[i]
			if p.CPU = (cluster.CPUCost{Leader: 1000, Follower: 300}); p.Leader == 1 {
				p.CPU = cluster.CPUCost{Leader: 8000 + r.Int64N(4000), Follower: 600}
			}
		}
		o := options{Traffic: true}
		if skew := planner.SkewOf(c, nil, defaults(o)); !strings.Contains(skew.Worst, "CPU loads are uneven: broker 1") {
			t.Errorf("the skew is %+v", skew)
		}
		result, after := settles(t, c, o)
		copies := billOf(c, result.Assignments).copies
		// Of six brokers, the other in broker 1's rack has none of its partitions, and needs copies:
		// about 8, and as many may have to go the other way.
		if !evenWithin(cpuOf(after), 0.10) || len(broken(after)) > 0 || (copies > 0) != (s.brokers == 6) || copies > 24 {
			t.Errorf("%d copies leave %v with rules %v broken, and it says %q",
				copies, cpuOf(after), broken(after), result.Unmet)
		}
		if left := plan(t, c, options{}).Assignments; left != nil {
			t.Errorf("without --traffic it plans %v", left)
		}
	})
}

func TestNothingIsCopiedForCPUThatCannotBeEven(t *testing.T) {
	c := sketch.Cluster(fourBrokers + topic("t", "size=1GB", "1,2", "2,3", "3,4", "4,1"))
	for i := range c.Partitions {
		c.Partitions[i].CPU, c.Partitions[i].BytesInPerSec = cluster.CPUCost{Leader: 1000}, 1000
	}
	c.Partitions[0].CPU.Leader = cluster.Core
	result := plan(t, c, options{Traffic: true})
	if result.Assignments != nil || !slices.ContainsFunc(result.Unmet, func(note string) bool {
		return strings.Contains(note, "t-0 alone has 1.00 cores")
	}) {
		t.Errorf("got %+v", result)
	}
}
