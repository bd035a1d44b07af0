package top

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/lists"
	"kafka/internal/load/latency"
	"kafka/internal/testkit/sketch"
)

const (
	mB      = 1_000_000
	brokers = `
		broker 1 /d=1TB:500GB
		broker 2 /d=1TB:500GB
		broker 3 /d=1TB:500GB
	`
	partitions = `
		a-0 1,2 size=1GB
		a-1 2,3 size=2GB
		b-0 1,3 size=3GB
		c-0 3 size=4GB
	`
)

var noon = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

// seen is an observation in which the partitions, in order, are written at so many MB/s.
func seen(layout string, writes ...int64) Observation {
	c := sketch.Cluster(layout)
	for i, rate := range writes {
		c.Partitions[i].BytesInPerSec = rate * mB
	}
	return Observation{Time: noon, Cluster: c, WritesKnown: true, ReadsKnown: true, MinFree: 0.2}
}

func frameOf(o Observation) Frame { return new(Builder).Add(o) }

func want(t *testing.T, what string, got any, expected string) {
	t.Helper()
	if fmt.Sprint(got) != expected {
		t.Errorf("%s: got %v, want %s", what, got, expected)
	}
}

func TestTheHottestComeFirstAndCountOnTheirLeaders(t *testing.T) {
	o := seen(brokers+partitions, 5, 4, 0, 0)
	o.Cluster.Partitions[1].BytesOutPerSec = 8 * mB
	f := frameOf(o)
	want(t, "partitions", cluster.Names(f.Partitions), "[a-1 a-0 c-0 b-0]")
	want(t, "hottest topic", f.Topics[0], "{a 2 3000000000 {9000000 8000000}}")
	want(t, "brokers", lists.Map(f.Brokers, func(b Broker) Rates { return b.Rates }),
		"[{5000000 0} {4000000 8000000} {0 0}]")

	narrowed := f.NarrowedTo(new(int32(3)))
	want(t, "partitions of 3", cluster.Names(narrowed.Partitions), "[a-1 c-0 b-0]")
	want(t, "hottest topic of 3", narrowed.Topics[0], "{a 1 2000000000 {4000000 8000000}}")
	want(t, "the whole frame afterwards", len(f.Partitions), "4")
}

func TestARankingEqualsASort(t *testing.T) {
	c := sketch.Large(9, 3000)
	for i := range c.Partitions {
		c.Partitions[i].BytesInPerSec = int64(i * 7919 % 211)
	}
	f := frameOf(Observation{Cluster: c, WritesKnown: true})
	sorted := slices.SortedStableFunc(slices.Values(c.Partitions), func(a, b cluster.Partition) int {
		return slices.Compare([]int64{b.BytesInPerSec, b.SizeBytes}, []int64{a.BytesInPerSec, a.SizeBytes})
	})
	want(t, "partitions", cluster.Names(f.Partitions), fmt.Sprint(cluster.Names(sorted[:mostHot])))
}

func TestWhatWasNotMeasuredIsUnknownAndNotZero(t *testing.T) {
	first := seen(brokers + partitions)
	first.WritesKnown, first.ReadsKnown = false, false
	f := frameOf(first)
	want(t, "the first frame", []Rates{f.Rates, f.Brokers[0].Rates, f.Partitions[0].Rates, f.Topics[0].Rates},
		"[{-1 -1} {-1 -1} {-1 -1} {-1 -1}]")

	f = frameOf(seen(brokers+"broker 4 silent\nz-0 4,1 size=1GB", 9))
	want(t, "under a silent leader", []Rates{f.Brokers[3].Rates, f.Partitions[0].Rates}, "[{-1 -1} {-1 -1}]")
}

func TestTrendsAreBoundedAndAnOldFrameStaysAsItWas(t *testing.T) {
	var b Builder
	var frames []Frame
	for i := range int64(trendLength + 5) {
		frames = append(frames, b.Add(seen(brokers+partitions, i)))
	}
	want(t, "the third frame", frames[2].Brokers[0].WriteTrend, "[0 1000000 2000000]")
	last := frames[len(frames)-1].WriteTrend
	want(t, "the last", []int64{int64(len(last)), last[0], last[trendLength-1]}, "[20 5000000 24000000]")
}

func TestMovesGetARateAndATimeLeft(t *testing.T) {
	var b Builder
	at := func(seconds int, line string) Frame {
		o := seen(brokers + line)
		o.Time = noon.Add(time.Duration(seconds) * time.Second)
		return b.Add(o)
	}
	const moving = "a-0 1,3,2 size=1GB adding=3 removing=2 log=3:/d:"
	want(t, "at first", at(0, moving+"100MB").Moves[0].Pace, "{-1 -1}")
	f := at(10, moving+"200MB")
	move := Move{cluster.TopicPartition{Topic: "a"}, []int32{1, 2}, []int32{1, 3}, 1000 * mB, 200 * mB, Pace{10 * mB, 80}}
	if !reflect.DeepEqual(f.Moves, []Move{move}) {
		t.Errorf("got %+v", f.Moves)
	}
	want(t, "the sum", *f.Progress, "{1 0 1 1000000000 200000000 {10000000 80} }")
	if f = at(20, "a-0 1,3 size=1GB"); f.Progress != nil || len(f.Moves) > 0 {
		t.Errorf("afterwards: %+v", f)
	}
	want(t, "the next move's total", at(30, "b-0 1,3,2 size=5GB adding=3 removing=2").Progress.TotalBytes, "5000000000")
}

func TestNoMoveIsSaidToOutlastItsRun(t *testing.T) {
	var b Builder
	var f Frame
	for i, copied := range []string{"1MB", "2MB"} {
		o := seen(brokers + "a-0 1,3,2 size=1GB adding=3 removing=2 log=3:/d:" + copied)
		o.Time = noon.Add(time.Duration(i) * 10 * time.Second)
		o.Cluster.Runs = []cluster.Run{{ID: "r", Standing: &cluster.Standing{Held: true, SecondsLeft: 30}}}
		f = b.Add(o)
	}
	want(t, "the pace", f.Moves[0].Pace, "{100000 30}")
}

func TestAdviceNamesTheCommandThatRelieves(t *testing.T) {
	ruled := func(o Observation, rule policy.Rule) Observation {
		rule.Match = []string{"a"}
		o.Cluster.Policy = &policy.Policy{Topics: []policy.Rule{rule}}
		return o
	}
	faint := seen(brokers + partitions)
	faint.Cluster.Partitions[0].BytesInPerSec = leastHeat - 1
	running := seen(brokers+partitions, 9, 1, 8, 1)
	running.Cluster.Runs = []cluster.Run{{ID: "r", Standing: &cluster.Standing{Held: true}}}
	slow := seen(brokers + partitions)
	slow.Latency = latency.Reading{Answer: map[int32]time.Duration{1: time.Millisecond, 2: 3 * time.Second,
		3: time.Millisecond}}
	for name, test := range map[string]struct {
		Observation
		want string
	}{
		"even":                {seen(brokers+partitions, 5, 9, 5, 9), ""},
		"next to no traffic":  {faint, ""},
		"two on one leader":   {seen(brokers+partitions, 9, 1, 8, 1), "--partitions a-0 --traffic --lookback 0"},
		"hot anywhere":        {seen(brokers+partitions, 9, 1, 0, 1), "--partitions a-0 --demote 1"},
		"with a sole replica": {seen(brokers+partitions, 1, 1, 0, 9), "--partitions c-0 --remove 3"},
		"frozen": {ruled(seen(brokers+partitions, 9, 1, 8, 1), policy.Rule{Frozen: true}),
			"--partitions b-0 --traffic --lookback 0"},
		"moving already": {seen(brokers+"a-0 1,3,2 adding=3 removing=2", 9), ""},
		"during a fault": {seen(brokers+partitions+"d-0 2,3 isr=2", 9, 1, 8, 1), ""},
		"during a run":   {running, ""},
		"a slow broker":  {slow, "--demote 2"},
	} {
		commands := lists.Map(frameOf(test.Observation).Advice, func(a Advice) string { return a.Command })
		want(t, name, strings.ReplaceAll(strings.Join(commands, "; "), "kafka reassign ", ""), test.want)
	}
}

func TestBrokersShowTheirMarks(t *testing.T) {
	o := seen(brokers + partitions)
	o.Cluster.Retiring, o.Cluster.Policy = []int32{3}, &policy.Policy{Demoted: []int32{2, 3}}
	want(t, "marks", lists.Map(frameOf(o).Brokers, func(b Broker) []string { return b.Marks }),
		"[[] [demoted] [retiring demoted]]")
}

func TestOfManyBrokersTheTroubledAndTheHottestComeFirst(t *testing.T) {
	c := sketch.Large(9, 90)
	c.Brokers[7].Down = true
	c.Partitions[4].BytesInPerSec = mB
	ranked := frameOf(Observation{Cluster: c, WritesKnown: true}).Ranked()
	want(t, "order", lists.Map(ranked, func(b Broker) int32 { return b.ID }), "[7 4 0 1 2 3 5 6 8]")
}
