package capacity_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kafka/internal/capacity"
	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/formats/snapshot"
	"kafka/internal/lists"
	"kafka/internal/placement"
	"kafka/internal/placement/preflight"
	"kafka/internal/planner"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sketch"
)

const gB = 1_000_000_000

var seeds = flag.Uint64("seeds", 24, "how many random clusters to hold against the planner")

// build gives each broker a disk of 1 TB in its rack, and deals partitions out evenly over the first few.
func build(racks string, used, factor int, sizes ...int64) *cluster.Cluster {
	var text strings.Builder
	held := make([]int64, len(racks))
	for i, size := range sizes {
		var ids []string
		for r := range factor {
			held[(i+r)%used] += size
			ids = append(ids, fmt.Sprint(1+(i+r)%used))
		}
		fmt.Fprintf(&text, "t%d-%d %s size=%dB minisr=2\n", i%3, i/3, strings.Join(ids, ","), size)
	}
	var brokers string
	for i, rack := range racks {
		free := max(1000*gB-held[i], 0)
		brokers += fmt.Sprintf("broker %d rack=%s /d=1000GB:%dB\n", i+1, strings.Trim(string(rack), "-"), free)
	}
	return sketch.Cluster(brokers + text.String())
}

func even(count int, gigabytes int64) []int64 { return slices.Repeat([]int64{gigabytes * gB}, count) }

func withPace(o capacity.Options) capacity.Options {
	o.Settings = journal.Settings{Throttle: journal.ThrottleFixed, Rate: 100e6, MaxMoves: 5, MinFree: 0.2}
	return o
}

func assess(t testing.TB, c *cluster.Cluster, o capacity.Options) *capacity.Report {
	t.Helper()
	r, err := capacity.Assess(c, withPace(o))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func under(t *testing.T, c *cluster.Cluster, text string) *cluster.Cluster {
	var err error
	if c.Policy, err = policy.Parse("policy.yaml", []byte(text)); err != nil {
		t.Fatal(err)
	}
	return c
}

func want(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: got %v, want %s", what, got, want)
	}
}

func TestVerdicts(t *testing.T) {
	sizeless := build("abcabc", 6, 3, even(6, 10)...)
	sizeless.Brokers[1].LogDirs[0].TotalBytes = cluster.Unknown
	for name, tc := range map[string]struct {
		c    *cluster.Cluster
		o    capacity.Options
		want string
	}{
		"each rack can lose one": {c: build("abcabc", 6, 3, even(60, 10)...), want: "right_sized map[] map[] false"},
		"no rack can": {c: build("abcabc", 6, 3, even(90, 10)...),
			want: "under_provisioned map[a:1 b:1 c:1] map[] false"},
		"as many as replicas": {c: build("---", 3, 3, even(3, 1)...), want: "under_provisioned map[:1] map[] false"},
		"nearly empty": {c: build("abcabcabcabc", 12, 3, even(60, 10)...),
			want: "over_provisioned map[] map[a:3 b:3 c:2] false"},
		"lopsided":                   {c: build("abcabcabc", 3, 3, even(90, 10)...), want: "right_sized map[] map[] true"},
		"a disk with no size":        {c: sizeless, want: "unknown map[] map[] false"},
		"a partition above any disk": {c: build("--", 2, 1, 900*gB), want: "under_provisioned map[] map[] true"},
		"a limit on replicas": {c: under(t, build("----", 4, 2, even(20, 1)...), "limits: {replicas: 10}"),
			want: "under_provisioned map[:1] map[] false"},
		"a pool is judged alone": {c: under(t, build("--------", 2, 2, even(4, 1)...),
			"pools: {vip: 1-2}\ntopics: [{match: ['t*'], pool: vip}]"), want: "under_provisioned map[:1] map[:5] false"},
		"growth": {build("abcabc", 6, 3, even(60, 10)...), capacity.Options{Growth: 2},
			"under_provisioned map[a:2 b:2 c:2] map[] false"},
		"more brokers": {build("abcabc", 6, 3, even(90, 10)...), capacity.Options{Add: map[string]int{"": 3}},
			"right_sized map[] map[] false"},
		"fewer brokers": {build("abcabcabc", 9, 3, even(90, 10)...), capacity.Options{Remove: []int32{9}},
			"under_provisioned map[c:1] map[] false"},
	} {
		r := assess(t, tc.c, tc.o)
		want(t, name, fmt.Sprint(r.Verdict, " ", r.Add, " ", r.Remove, " ", r.Rebalance), tc.want)
	}
}

func TestRacksBoundTheRoomAfterALoss(t *testing.T) {
	p := assess(t, build("abcabc", 6, 3, even(60, 10)...), capacity.Options{}).Pools[0]
	want(t, "data, room, and room after a loss", []int64{p.Bytes / gB, p.RoomBytes / gB, (p.RoomAfterLoss + gB/2) / gB},
		"[1800 4800 2400]")
}

func TestAWhatIfCostsWhatItsRebalanceDoes(t *testing.T) {
	w := assess(t, build("abcabc", 6, 3, even(90, 10)...), capacity.Options{Add: map[string]int{"a": 1}}).WhatIf
	if w.CopyBytes < 285*gB || w.CopyBytes > 300*gB || w.Seconds != w.CopyBytes/100e6 {
		t.Errorf("got %+v, want a third of the rack's 900 GB at 100 MB/s", w)
	}
}

// Two nightly jobs that never coincide, each read once. Broker 2 is second for both.
func nightly() *cluster.Cluster {
	c := sketch.Cluster(`broker 1 rack=a /d=1000GB:500GB
		broker 2 rack=b /d=1000GB:500GB
		broker 3 rack=a /d=1000GB:500GB
		early-0 1,2 minisr=2
		late-0 3,2
		lone-0 3`)
	for i, hourly := range [][]int64{{900, 0, 100}, {0, 700, 100}, {0, 0, 0}} {
		p := &c.Partitions[i]
		p.BytesInPerSec, p.BytesOutPerSec, p.Writes = slices.Max(hourly), slices.Max(hourly), &cluster.Writes{Hourly: hourly}
	}
	return c
}

func TestLossesSumTheHoursThatCoincide(t *testing.T) {
	r := assess(t, nightly(), capacity.Options{})
	want(t, "the peak", *r.Peak, "{900 1 1800 1}")
	want(t, "the worst broker", []any{r.WorstBroker.Brokers, r.WorstBroker.Offline}, "[[3] 1]")
	a := r.Racks[0]
	want(t, "without rack a", []any{a.Offline, a.Unwritable, *a.Peak}, "[1 1 {900 2 900 2}]")

	limited := func(limit string) string {
		c := nightly()
		c.Partitions = c.Partitions[:2]
		return assess(t, under(t, c, "limits: {network: "+limit+"}"), capacity.Options{}).Verdict
	}
	want(t, "verdicts by the network", []string{limited("1800B/s"), limited("800B/s")}, "[right_sized under_provisioned]")
	if r = assess(t, build("abc", 3, 2, gB), capacity.Options{}); r.Peak != nil || r.Disks[0].Outlook != capacity.Unknown {
		t.Errorf("with no rates, got %+v", r)
	}
}

// survives reports whether the planner can empty any one broker, with those added and those gone.
func survives(c *cluster.Cluster, added map[string]int, gone []int32, rebalanceFirst bool) bool {
	with := *c
	with.Brokers = slices.Clone(c.Brokers)
	for _, rack := range slices.Sorted(maps.Keys(added)) {
		for range added[rack] {
			with.Brokers = append(with.Brokers, cluster.Broker{ID: int32(len(with.Brokers) + 1), Rack: rack,
				LogDirs: []cluster.LogDir{{Path: "/d", TotalBytes: 1000 * gB, UsableBytes: 1000 * gB}}})
		}
	}
	c, o := &with, planner.Options{Tolerance: 0.05, MinFree: 0.2, Rebalance: true, Remove: gone}
	if rebalanceFirst {
		even, _ := planner.Plan(c, o)
		c = preflight.After(c, even.Assignments)
	}
	return !slices.ContainsFunc(c.Brokers, func(b cluster.Broker) bool {
		o.Rebalance, o.Remove = false, append(cluster.Without(slices.Clone(gone), []int32{b.ID}), b.ID)
		_, err := planner.Plan(c, o)
		return err != nil
	})
}

func TestCountsAgreeWithThePlanner(t *testing.T) {
	verdicts := map[string]int{}
	// On the first two, a quick layout and the planner disagree: it evens better, and it packs worse.
	tried := []uint64{137, 316}
	for seed := range *seeds {
		tried = append(tried, seed)
	}
	for _, seed := range lists.Distinct(tried) {
		random := rand.New(rand.NewPCG(seed, 0))
		racks := strings.Repeat([]string{"-", "abc", "abcd", "ab"}[seed%4], 12)
		brokers, factor := 4+random.IntN(9), 1+random.IntN(3)
		if seed%4 == 1 {
			brokers = 3 * (1 + random.IntN(4))
		}
		sizes, total := make([]int64, brokers*(4+random.IntN(20))), 0.0
		weights := make([]float64, len(sizes))
		for i := range weights {
			weights[i] = 0.3 + random.Float64()
			total += weights[i]
		}
		fullness := 0.3 + 0.48*random.Float64()
		for i := range sizes {
			sizes[i] = int64(weights[i] / total * fullness * 1000 * gB * float64(brokers) / float64(factor))
		}
		c := build(racks[:brokers], brokers, factor, sizes...)
		c.Topics = nil
		overFloor := slices.ContainsFunc(c.Brokers, func(b cluster.Broker) bool { return b.LogDirs[0].UsableBytes < 200*gB })
		astray := slices.ContainsFunc(c.Partitions, func(p cluster.Partition) bool {
			return placement.Of(c).Broken(p.Topic, p.Replicas) != nil
		})
		r := assess(t, c, capacity.Options{})
		verdicts[r.Verdict]++
		holds := func(added map[string]int, gone ...int32) bool {
			return survives(c, added, gone, false) || survives(c, added, gone, true)
		}
		var gone []int32
		for left, i := maps.Clone(r.Remove), 0; i < brokers; i++ {
			if left[c.Brokers[i].Rack]--; left[c.Brokers[i].Rack] >= 0 {
				gone = append(gone, c.Brokers[i].ID)
			}
		}
		if !holds(r.Add, gone...) {
			t.Errorf("seed %d: %s, and with %v added and %v gone some plan is refused", seed, r.Verdict, r.Add, gone)
		}
		for rack := range r.Add {
			fewer := maps.Clone(r.Add)
			// Emptying one broker does not relieve the others, so the planner lets by what is amiss already.
			if fewer[rack]--; !overFloor && !astray && holds(fewer) {
				t.Errorf("seed %d: it asks for %v, and %v will do", seed, r.Add, fewer)
			}
		}
	}
	if t.Log(verdicts); len(verdicts) < 3 {
		t.Errorf("the seeds try too little: %v", verdicts)
	}
}

// BenchmarkSnapshot reads and judges 100,000 replicas, each with a week of hours.
func BenchmarkSnapshot(b *testing.B) {
	c := sketch.Large(60, 33_334)
	for i := range c.Partitions {
		p := &c.Partitions[i]
		p.BytesInPerSec, p.Writes = 50_000, &cluster.Writes{Mean: 20_000, Hourly: make([]int64, 169)}
		for hour := range p.Writes.Hourly {
			p.Writes.Hourly[hour] = int64((i+hour)%24) * 2000
		}
		c.Topics[p.Topic] = cluster.Topic{Retention: cluster.Retention{Known: true, Millis: 6e8, Bytes: cluster.Forever}}
	}
	judgeSnapshot(b, c)
}

// crowded has that many replicas of uneven sizes on brokers of 1 TB, which they fill that far.
func crowded(brokers, racks, replicas int, fullness float64) *cluster.Cluster {
	random := rand.New(rand.NewPCG(1, 2))
	c := sketch.Large(brokers, replicas/3)
	held := make([]int64, brokers)
	for i := range c.Partitions {
		p := &c.Partitions[i]
		p.SizeBytes = int64((0.2 + 1.6*random.Float64()) * fullness * 1000 * gB * float64(brokers) / float64(replicas))
		p.Logs = nil
		for _, id := range p.Replicas {
			held[id] += p.SizeBytes
		}
	}
	for n := range c.Brokers {
		c.Brokers[n].Rack = fmt.Sprint("r", n%racks)
		c.Brokers[n].LogDirs = []cluster.LogDir{{Path: "/d", TotalBytes: 1000 * gB, UsableBytes: max(1000*gB-held[n], 0)}}
	}
	return c
}

// BenchmarkSizes reads and judges clusters that have brokers to spare, just enough, and too few.
func BenchmarkSizes(b *testing.B) {
	for _, size := range [][3]int{
		{150, 16, 4}, {480, 16, 4}, {1000, 6, 3}, {1000, 24, 4},
		{4400, 15, 3}, {10_000, 12, 4}, {30_000, 36, 36}, {100_000, 60, 3}, {100_000, 200, 4},
	} {
		for _, fullness := range []float64{0.1, 0.6, 0.75, 0.95} {
			name := fmt.Sprintf("%d replicas on %d brokers in %d racks, %.0f%% full", size[0], size[1], size[2], 100*fullness)
			b.Run(name, func(b *testing.B) { judgeSnapshot(b, crowded(size[1], size[2], size[0], fullness)) })
		}
	}
}

func judgeSnapshot(b *testing.B, c *cluster.Cluster) {
	var text strings.Builder
	if err := snapshot.Write(&text, c); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		read, err := snapshot.Parse("cluster.json", []byte(text.String()))
		if err != nil {
			b.Fatal(err)
		}
		assess(b, read, capacity.Options{})
	}
}
