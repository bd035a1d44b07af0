package planner_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/formats/snapshot"
	"kafka/internal/planner"
)

func forSeeds(t *testing.T, seeds int, test func(t *testing.T, r *rand.Rand)) {
	t.Parallel()
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(t, rand.New(rand.NewPCG(uint64(seed), 7)))
		})
	}
}

// settles plans, checks that a second plan is empty, and returns the first with the cluster that it leaves.
func settles(t *testing.T, c *cluster.Cluster, o planner.Options) (planner.Result, *cluster.Cluster) {
	t.Helper()
	result := plan(t, c, o)
	after := applied(c, result.Assignments)
	if again := plan(t, after, o); len(again.Assignments) > 0 {
		t.Errorf("a second plan has %s, with %+v", describe(again.Assignments), o)
	}
	return result, after
}

func equalDisks(c *cluster.Cluster) bool {
	return !slices.ContainsFunc(c.Brokers,
		func(b cluster.Broker) bool { return b.LogDirs != nil && b.LogDirs[0].TotalBytes != hugeDisk })
}

func TestAGrownClusterIsBalancedByFillingTheNewBrokers(t *testing.T) {
	forSeeds(t, 4, func(t *testing.T, r *rand.Rand) {
		c := shape{brokers: 12, empty: 3, racks: oneOf(r, 0, 3, 4), topics: 60, factors: []int{3},
			widths: everydayWidths}.grow(r)
		o := planner.Options{Traffic: r.IntN(2) == 0}
		result, after := settles(t, c, o)
		if !balanced(after) || o.Traffic && len(broken(after)) > 0 || len(result.Unmet) > 0 {
			t.Errorf("rules %v are broken, and it says %q", broken(after), result.Unmet)
		}
		before, score := planner.Score(c, nil, nil), planner.Score(c, result.Assignments, nil)
		if before > 50 || score != 100 {
			t.Errorf("the score goes from %d to %d", before, score)
		}
		// The new brokers must lead 95% of a quarter of the partitions.
		changes, least := billOf(c, result.Assignments).leaders, 0.95*float64(len(c.Partitions))/4
		if float64(changes) > 1.15*least {
			t.Errorf("%d leaders change where about %.0f must", changes, least)
		}
	})
}

func TestBytesOnlyCopiesLittleMoreThanTheNewBrokersLack(t *testing.T) {
	forSeeds(t, 3, func(t *testing.T, r *rand.Rand) {
		c := shape{brokers: 9, empty: 3, racks: 3, topics: 60, factors: []int{3}, widths: everydayWidths}.grow(r)
		result, after := settles(t, c, planner.Options{BytesOnly: true})
		var lack float64
		for _, p := range c.Partitions {
			lack += 0.95 * float64(p.SizeBytes)
		}
		b := billOf(c, result.Assignments)
		if slices.Contains(broken(after), 2) || float64(b.bytes) > 1.01*lack || b.copies > len(c.Partitions)/3 {
			t.Errorf("%+v for a lack of %.0f breaks rules %v", b, lack, broken(after))
		}
	})
}

func TestOddClustersSettleAndSayWhatIsUnmet(t *testing.T) {
	forSeeds(t, 60, func(t *testing.T, r *rand.Rand) {
		c := oddCluster(r)
		o := oneOf(r, planner.Options{}, planner.Options{}, planner.Options{Traffic: true},
			planner.Options{Rebalance: true, Remove: []int32{1}})
		if o.Remove != nil && r.IntN(2) == 0 {
			kill(c, 1)
		}
		result, after := settles(t, c, o)
		if slices.ContainsFunc(c.Partitions, func(p cluster.Partition) bool { return p.Leader == cluster.NoLeader }) {
			if len(result.Unmet) == 0 {
				t.Error("offline partitions go unmentioned")
			}
			return
		}
		if slices.Contains(broken(after, o.Remove...), 1) {
			t.Error("the rack rule is broken")
		}
		if !equalDisks(c) {
			return
		}
		isBalanced := balanced(after, o.Remove...)
		if score := planner.Score(c, result.Assignments, o.Remove); (score == 100) != isBalanced {
			t.Errorf("the score is %d with rules %v broken", score, broken(after, o.Remove...))
		}
		if !isBalanced && len(result.Unmet) == 0 {
			t.Errorf("rules %v go unmentioned", broken(after, o.Remove...))
		}
	})
}

func TestEveryOtherJobSettles(t *testing.T) {
	forSeeds(t, 40, func(t *testing.T, r *rand.Rand) {
		c := oddCluster(r)
		last := int32(len(c.Brokers))
		o := oneOf(r, planner.Options{BytesOnly: true}, planner.Options{Onto: []int32{last}},
			planner.Options{Topics: []string{"t00000"}},
			planner.Options{LeadersOnly: true}, planner.Options{LeadersOnly: true, Traffic: true},
			planner.Options{Demote: []int32{1}},
			planner.Options{Rebalance: true, ReplicationFactor: 2})
		result, _ := settles(t, c, o)
		if (o.LeadersOnly || o.Demote != nil) && billOf(c, result.Assignments).copies > 0 {
			t.Errorf("%+v copies: %v", o, result.Assignments)
		}
		if o.Topics != nil &&
			slices.ContainsFunc(result.Assignments, func(a cluster.Assignment) bool { return a.Topic != o.Topics[0] }) {
			t.Errorf("other topics move: %v", result.Assignments)
		}
	})
}

func TestNarrowJobsCopyOnlyWhatTheyMust(t *testing.T) {
	forSeeds(t, 80, func(t *testing.T, r *rand.Rand) {
		c := oddCluster(r)
		o := oneOf(r, planner.Options{Remove: []int32{2}},
			planner.Options{Replace: map[int32]int32{2: int32(len(c.Brokers))}},
			planner.Options{ReplicationFactor: 1 + r.IntN(4)}, planner.Options{FixRacks: true})
		if o.Remove != nil && r.IntN(2) == 0 {
			kill(c, 2)
		}
		_, after := settles(t, c, o)
		for i, p := range c.Partitions {
			now := after.Partitions[i].Replicas
			must := max(0, o.ReplicationFactor-len(p.Replicas))
			switch {
			case o.FixRacks && !slices.ContainsFunc(c.Brokers, func(b cluster.Broker) bool { return b.Rack == "" }):
				must = min(len(now), racksSpanned(c, c.UpBrokers())) - racksSpanned(c, p.Replicas)
			case (o.Remove != nil || o.Replace != nil) && slices.Contains(p.Replicas, 2) &&
				p.Leader != cluster.NoLeader:
				if must = 1; slices.Contains(now, 2) || o.Replace != nil && !slices.Contains(now, o.Replace[2]) {
					t.Errorf("%+v takes %v to %v", o, p.Replicas, now)
				}
			}
			untouched := must == 0 && len(now) == len(p.Replicas)
			if len(cluster.Without(now, p.Replicas)) != must || untouched && !slices.Equal(now, p.Replicas) {
				t.Errorf("%+v takes %v to %v, and must copy %d", o, p.Replicas, now, must)
			}
			if o.ReplicationFactor > 0 && !slices.Contains(now, p.Leader) {
				t.Errorf("%v loses its leader in %v", p.Replicas, now)
			}
		}
		if o.FixRacks && slices.Contains(broken(after), 1) {
			t.Error("the racks are not fixed")
		}
	})
}

func TestRemovingChoosesEvenTargets(t *testing.T) {
	forSeeds(t, 2, func(t *testing.T, r *rand.Rand) {
		c := shape{brokers: 9, racks: 3, topics: 40, factors: []int{3}, widths: everydayWidths}.grow(r)
		c = applied(c, plan(t, c, planner.Options{}).Assignments)
		_, after := settles(t, c, planner.Options{Remove: []int32{7, 8, 9}})
		if rules := broken(after, 7, 8, 9); len(rules) > 0 && rules[0] <= 5 {
			t.Errorf("rules %v are broken", rules)
		}
	})
}

func TestNightsOfMaxBytesAddUpToTheFullPlan(t *testing.T) {
	forSeeds(t, 2, func(t *testing.T, r *rand.Rand) {
		c := shape{brokers: 9, empty: 3, racks: 3, topics: 30, factors: []int{3}, widths: everydayWidths}.grow(r)
		full := billOf(c, plan(t, c, planner.Options{}).Assignments).bytes
		o := planner.Options{MaxBytes: full * 2 / 5}
		var total int64
		for night := range 3 {
			result := plan(t, c, o)
			copied, before := billOf(c, result.Assignments).bytes, planner.Score(c, nil, nil)
			total, c = total+copied, applied(c, result.Assignments)
			if copied > o.MaxBytes || planner.Score(c, nil, nil) <= before ||
				night < 2 && (copied < o.MaxBytes*95/100 || len(result.Unmet) != 1) {
				t.Errorf("night %d copies %d of %d, takes the score from %d to %d, and says %q",
					night, copied, o.MaxBytes, before, planner.Score(c, nil, nil), result.Unmet)
			}
		}
		if !balanced(c) || total > full*105/100 {
			t.Errorf("%d bytes against %d leave rules %v broken", total, full, broken(c))
		}
	})
}

// A cluster this wide is searched in lanes.
func TestALargePlanIsTheSameOnOneCore(t *testing.T) {
	c := shape{brokers: 240, empty: 20, topics: 1600, factors: []int{3},
		widths: everydayWidths}.grow(rand.New(rand.NewPCG(1, 1)))
	if edges := 3 * len(c.Partitions) * len(c.Brokers); edges < 16e6 {
		t.Fatalf("%d edges are too few for lanes", edges)
	}
	first := plan(t, c, planner.Options{BytesOnly: true})
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if !reflect.DeepEqual(first, plan(t, c, planner.Options{BytesOnly: true})) {
		t.Error("one core gave another plan")
	}
	if slices.Contains(broken(applied(c, first.Assignments)), 2) {
		t.Error("bytes are uneven")
	}
}

func TestThePlanIgnoresOrderAndLeavesItsInputAlone(t *testing.T) {
	text := func(c *cluster.Cluster) string {
		var out bytes.Buffer
		if err := snapshot.Write(&out, c); err != nil {
			t.Error(err)
		}
		return out.String()
	}
	forSeeds(t, 8, func(t *testing.T, r *rand.Rand) {
		c := oddCluster(r)
		before := text(c)
		first := plan(t, c, planner.Options{Rebalance: true, Remove: []int32{1}, Demote: []int32{2, 3}})
		if text(c) != before {
			t.Fatal("planning changed the cluster")
		}
		r.Shuffle(len(c.Brokers), reflect.Swapper(c.Brokers))
		r.Shuffle(len(c.Partitions), reflect.Swapper(c.Partitions))
		shuffled, err := snapshot.Parse("shuffled", []byte(text(c)))
		if err != nil {
			t.Fatal(err)
		}
		second := plan(t, shuffled, planner.Options{Rebalance: true, Remove: []int32{1}, Demote: []int32{3, 2}})
		if !reflect.DeepEqual(first, second) {
			t.Errorf("%v\nbecame\n%v", first, second)
		}
	})
}

func TestTrafficEvensWhatConsumersRead(t *testing.T) {
	forSeeds(t, 3, func(t *testing.T, r *rand.Rand) {
		c := shape{brokers: 9, empty: 3, racks: 3, topics: 50, factors: []int{3}, widths: []int{12, 16, 30}}.grow(r)
		for _, topic := range c.TopicNames() {
			groups, partitions := oneOf[int64](r, 0, 1, 1, 2, 10), c.PartitionsOf(topic)
			for i := range partitions {
				partitions[i].BytesOutPerSec = groups * partitions[i].BytesInPerSec
			}
		}
		if result, after := settles(t, c, planner.Options{Traffic: true}); len(broken(after)) > 0 {
			t.Errorf("rules %v are broken, and it says %q", broken(after), result.Unmet)
		}
	})
}
