package planner_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/formats/planfile"
	"kafka/internal/placement/preflight"
	"kafka/internal/planner"
	"kafka/internal/testkit/sketch"
)

func TestBars(t *testing.T) {
	three := brokers(roomy, roomy, roomy)
	noReplicas, noLeaders := cluster.Barred{Replicas: ids{3}}, cluster.Barred{Leaders: ids{3}}
	noDir, twoDirs := cluster.Barred{Dirs: disk(2, "/b")}, brokers(roomy, "/a=1TB:500GB /b=1TB:990GB")
	tell(t, []story{
		{name: "an emptied broker stays empty", barred: noReplicas,
			cluster: three + topic("t", "size=1GB", "1", "2", "1", "2")},
		{name: "a full one stays full", barred: noReplicas, cluster: three + topic("t", "size=1GB", "3", "3", "3")},
		{name: "a drain goes round it", barred: noReplicas, cluster: three + "t-0 1\nbig-0 2 size=9GB",
			options: options{Remove: ids{1}}, want: "t-0 2"},
		{name: "or is refused", barred: noReplicas, cluster: three + "t-0 1,2", options: options{Remove: ids{1}},
			want: "refused", says: "kafka release 3"},
		{name: "it cannot be named", barred: noReplicas, cluster: three + "t-0 1", options: options{Onto: ids{3}},
			want: "refused", says: "kafka release 3"},
		{name: "it keeps its lead in a move", barred: noReplicas, cluster: three + "t-0 3,1",
			options: options{Remove: ids{1}}, want: "t-0 3,2"},
		{name: "and takes one that must go", barred: noReplicas, cluster: three + "t-0 1,3",
			options: options{Demote: ids{1}}, want: "t-0 3,1"},
		{name: "a demoted broker gets no lead", barred: noLeaders, options: options{LeadersOnly: true},
			cluster: three + topic("t", "", "1,3", "1,3", "2,3", "2,3")},
		{name: "and loses none", barred: noLeaders, options: options{LeadersOnly: true},
			cluster: three + topic("t", "", "3,1", "3,2", "3,1")},
		{name: "unless the partition moves", barred: noLeaders, cluster: three + "t-0 3,1",
			options: options{Remove: ids{1}}, want: "t-0 2,3"},
		{name: "nor does an heir", barred: noLeaders, cluster: three + "t-0 1,2",
			options: options{Replace: map[int32]int32{1: 3}}, want: "t-0 2,3"},
		{name: "a sole replica would lead", barred: noLeaders,
			cluster: three + topic("t", "size=1GB", "1", "1", "2", "2")},
		{name: "a second demotion", barred: noLeaders, cluster: three + "t-0 1,3", options: options{Demote: ids{1}},
			says: "kafka release 3"},
		{name: "a copy avoids the dir", barred: noDir, cluster: twoDirs + "t-0 1 size=1GB",
			options: options{Remove: ids{1}}, want: "t-0 2 /a"},
		{name: "so does --disks", barred: noDir, cluster: twoDirs + topic("t", "size=1GB", "2", "2"),
			options: options{Disks: true}},
	})
}

func TestAnEmptiedDirIsNoReasonToRebalance(t *testing.T) {
	const dirs = "/a=1TB:800GB /b=1TB:900GB"
	for name, second := range map[string]int{"its logs stayed on the broker": 4, "they left it": 2} {
		c := sketch.Cluster(brokers(dirs, dirs) + topic("t", "size=1GB", append(times(4, "1"), times(second, "2")...)...))
		c.Barred.Dirs = disk(2, "/b")
		if skew := planner.SkewOf(c, nil, defaults(options{BytesOnly: true})); skew.Sum > 0 {
			t.Errorf("%s: %+v", name, skew)
		}
	}
}

func TestNoPlanGoesAgainstABar(t *testing.T) {
	forSeeds(t, 40, func(t *testing.T, r *rand.Rand) {
		c := shape{brokers: 7, empty: r.IntN(2), racks: oneOf(r, 0, 3), topics: 6, factors: []int{1, 2, 3},
			widths: []int{3, 8}}.grow(r)
		c.Barred = cluster.Barred{Replicas: ids{1 + r.Int32N(7)}, Leaders: oneOf(r, ids{2}, ids{2, 3})}
		o := oneOf(r, options{}, options{Traffic: true}, options{LeadersOnly: true}, options{FixPlacement: true},
			options{Remove: ids{4}}, options{ReplicationFactor: 3})
		result, _ := settles(t, c, o)
		for _, a := range result.Assignments {
			was, barred := c.Partition(a.TopicPartition).Replicas, c.Barred.Replicas[0]
			if slices.Contains(was, barred) != slices.Contains(a.Replicas, barred) && !slices.Contains(o.Remove, barred) {
				t.Errorf("%+v takes %v to %v under %+v", o, was, a.Replicas, c.Barred)
			}
			if slices.Contains(c.Barred.Leaders, a.Replicas[0]) && a.Replicas[0] != was[0] {
				t.Errorf("%+v takes %v to %v under %+v", o, was, a.Replicas, c.Barred)
			}
		}
		for _, problem := range preflight.Check(c, planfile.Entries(c, result.Assignments), 0.2) {
			if problem.Severity != preflight.Warning && o.Remove == nil {
				t.Error(problem)
			}
		}
	})
}

func TestWhatAPersonEmptiedOrDemotedLeavesTheScoreWhole(t *testing.T) {
	forSeeds(t, 3, func(t *testing.T, r *rand.Rand) {
		c := shape{brokers: 7, topics: 12, factors: []int{3}, widths: []int{12, 30}}.grow(r)
		c = applied(c, plan(t, c, options{Rebalance: true, Remove: ids{1}, Demote: ids{2}}).Assignments)
		unmarked := planner.Score(c, nil, nil)
		c.Barred = cluster.Barred{Replicas: ids{1}, Leaders: ids{2}}
		score, skew := planner.Score(c, nil, nil), planner.SkewOf(c, nil, defaults(options{}))
		if again := plan(t, c, options{}).Assignments; unmarked > 50 || score != 100 || skew.Sum > 0 || again != nil {
			t.Errorf("the score goes from %d to %d, with %+v and the plan %v", unmarked, score, skew, again)
		}
	})
}
