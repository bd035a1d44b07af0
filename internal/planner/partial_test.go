package planner_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/formats/planfile"
	"kafka/internal/lists"
	"kafka/internal/placement/preflight"
	"kafka/internal/planner"
)

func TestAsMuchAsFits(t *testing.T) {
	const full = "/d=100GB:20GB"
	some := func(o options) options {
		o.AsMuchAsFits = true
		return o
	}
	dead, both := options{Remove: ids{1}}, options{Remove: ids{1, 2}}
	fiveOfSix := brokers("down", full, "/d=100GB:70GB") + topic("t", "size=10GB", times(6, "2,1")...)
	failedDisk := brokers("rack=a "+roomy, "rack=b /e=offline "+roomy, "rack=c "+roomy, "rack=a "+roomy) +
		"three-0 1,2,3 offline=2\ntwo-0 1,2 offline=2"
	tell(t, []story{
		{name: "five of six", cluster: fiveOfSix, options: some(dead),
			want: "t-1 2,3; t-2 2,3; t-3 3,2; t-4 3,2; t-5 3,2", says: "(t-0): no broker that may take them has room"},
		{name: "a refusal says how much", cluster: fiveOfSix, options: dead, want: "refused",
			says: "Of the 6 replicas to be moved (60 GB), 5 would fit (50 GB): all but those of t-0"},
		{name: "no other home in the rack", cluster: failedDisk, options: some(options{RemoveDisks: disk(2, "/e")}),
			want: "two-0 3,1", says: "(three-0): no other broker in the rack"},
		{name: "the last copy comes first", options: some(dead), want: "two-0 4,2", says: "(three-0): no broker",
			cluster: brokers("down", full, full, "/d=100GB:31GB") + "three-0 2,3,1 size=1GB\ntwo-0 2,1 size=11GB"},
		{name: "then the last that writes need", options: some(dead), want: "b-0 4,2,3", says: "(a-0): no broker",
			cluster: brokers("down", full, full, "/d=100GB:31GB") + "a-0 2,3,1 size=1GB\nb-0 2,3,1 size=11GB minisr=2"},
		{name: "every second copy before any third", options: some(both), want: "t-0 3,4,2; t-1 4,3,2",
			cluster: brokers("down", "down", full, "/d=100GB:40GB", full) + topic("t", "size=10GB", "3,1,2", "3,1,2"),
			says:    "has room"},
		{name: "frozen", policy: iced, cluster: brokers("down", roomy, roomy) + "old-0 2,1\nt-0 2,1",
			options: some(dead), want: "t-0 3,2", says: "(old-0): they are frozen"},
		{name: "writes go on", cluster: brokers(roomy, roomy) + "t-0 1 minisr=2\nu-0 1", options: some(dead),
			want: "u-0 2", says: "(t-0): a copy would stop writes"},
		{name: "nothing shrinks", policy: "topics: [{match: [t], replication_factor: 2}]", options: some(dead),
			cluster: brokers("down", roomy, roomy) + "t-0 2,3,1\n" + own + "-0 2,3,1", says: "has a replica already"},
		{name: "the limit on replicas holds", policy: "limits: {replicas: 1}", options: some(dead), want: "t-1 3,2",
			cluster: brokers("down", roomy, roomy) + "t-0 2,1 size=2GB\nt-1 2,1 size=1GB", says: "has room"},
	})
}

func TestAPartialRepairIsSafeAndLeavesNothingThatFits(t *testing.T) {
	forSeeds(t, 60, func(t *testing.T, r *rand.Rand) {
		c := shape{brokers: 5 + r.IntN(4), racks: oneOf(r, 0, 3, 4), topics: 6, factors: []int{2, 3, 4},
			widths: []int{2, 6}}.grow(r)
		room := map[int32]int64{}
		for i := range c.Brokers {
			room[c.Brokers[i].ID] = r.Int64N(12 * gb)
			dir := &c.Brokers[i].LogDirs[0]
			dir.TotalBytes, dir.UsableBytes = 1000*gb, 200*gb+room[c.Brokers[i].ID]
		}
		dead := oneOf(r, ids{1}, ids{1, 2})
		for _, id := range dead {
			kill(c, id)
		}
		result, err := planner.Plan(c, defaults(options{Remove: dead, AsMuchAsFits: true}))
		if err != nil {
			t.Fatal(err)
		}
		for _, problem := range preflight.Check(c, planfile.Entries(c, result.Assignments), 0.2) {
			if problem.Severity != preflight.Warning {
				t.Error(problem)
			}
		}
		after, left := applied(c, result.Assignments), lists.Set(cluster.PartitionsIn(result.Left))
		for i, p := range after.Partitions {
			stays := len(cluster.Without(p.Replicas, dead)) < len(p.Replicas)
			if len(p.Replicas) != len(c.Partitions[i].Replicas) || stays != left[p.TopicPartition] {
				t.Errorf("%v goes from %v to %v, and these are left: %v",
					p.TopicPartition, c.Partitions[i].Replicas, p.Replicas, result.Left)
			}
			for _, id := range cluster.Without(p.Replicas, c.Partitions[i].Replicas) {
				room[id] -= p.SizeBytes
			}
		}
		for _, setback := range result.Left {
			p := after.Partition(setback.TopicPartition)
			live := cluster.Without(p.Replicas, dead)
			for _, id := range cluster.Without(c.UpBrokers(), live) {
				newRack := c.Broker(id).Rack == "" || racksSpanned(c, append(slices.Clip(live), id)) > racksSpanned(c, live)
				if p.Leader != cluster.NoLeader && newRack && p.SizeBytes <= room[id] {
					t.Errorf("%v is left on %v, and fits on broker %d", setback, p.Replicas, id)
				}
			}
		}
	})
}
