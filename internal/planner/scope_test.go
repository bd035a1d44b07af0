package planner_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/lists"
	"kafka/internal/planner"
)

// A story is one job on one cluster, with the plan or "refused", and some words of its notes or its error.
type story struct {
	name, policy, cluster string
	barred                cluster.Barred
	options               options
	want, says            string
}

func tell(t *testing.T, stories []story) {
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			c := under(t, s.policy, s.cluster)
			c.Barred = s.barred
			result, err := planner.Plan(c, defaults(s.options))
			got, says := describe(result.Assignments), strings.Join(slices.Concat(result.Unmet, result.Warnings), "\n")
			if err != nil {
				got, says = "refused", err.Error()
			}
			if got != s.want || !strings.Contains(says, s.says) || s.says == "" && says != "" {
				t.Errorf("got %q and %q\nwant %q and %q", got, says, s.want, s.says)
			}
		})
	}
}

func named(names ...string) []cluster.TopicPartition {
	return lists.Map(names, func(name string) cluster.TopicPartition {
		tp, _ := cluster.ParsePartition(name)
		return tp
	})
}

func TestAJobOnSomePartitions(t *testing.T) {
	piled := brokers(roomy, roomy) + topic("t", "size=1GB", "1", "1", "1", "1")
	tell(t, []story{
		{name: "a drain", cluster: fourBrokers + orders, options: options{Remove: ids{3}, Partitions: named("orders-1")},
			want: "orders-1 2,4", says: "only the partitions selected are moved off broker 3: the others keep 1 replica"},
		{name: "a rebalance", cluster: piled, options: options{Partitions: named("t-1", "t-3")}, want: "t-1 2; t-3 2"},
		{name: "too few to balance", cluster: piled, options: options{Partitions: named("t-3")}, want: "t-3 2",
			says: "drop --partitions"},
		{name: "nothing to gain", cluster: brokers(roomy, roomy) + topic("t", "", "1", "2"),
			options: options{Partitions: named("t-0")}, says: "add --remove ID or --replace"},
		{name: "excluded", cluster: piled + "u-0 2", says: "which the topic flags leave out",
			options: options{Remove: ids{1}, Partitions: named("t-0"), Topics: []string{"u"}}},
		{name: "no such partition", cluster: piled, options: options{Partitions: named("t-4")}, want: "refused",
			says: "the topic's last is t-3"},
		{name: "no such topic", cluster: fourBrokers + orders, options: options{Partitions: named("order-1")},
			want: "refused", says: "did you mean orders?"},
		{name: "frozen", policy: iced, cluster: fourBrokers + "old-0 1\nold-1 1",
			options: options{Partitions: named("old-1")}, want: "refused", says: "frozen"},
		{name: "the kept count as load", cluster: piled, options: options{Keep: named("t-0", "t-2")},
			want: "t-1 2; t-3 2"},
		{name: "the kept are not drained", cluster: brokers(roomy, roomy) + "t-0 1\nt-1 1",
			options: options{Remove: ids{1}, Keep: named("t-0")}, want: "t-1 2", says: "(t-0): they are to be kept"},
	})
}

func TestPinnedTopics(t *testing.T) {
	const pin = "topics: [{match: [pin], pinned: true}]"
	pair := brokers(roomy, roomy)
	tell(t, []story{
		{name: "are not balanced", policy: pin, cluster: pair + topic("pin", "size=1GB", "1", "1"),
			says: "pinned topics stay where they are"},
		{name: "count as load", policy: pin, cluster: pair + "pin-0 1 size=1GB\nt-0 1 size=1GB", want: "t-0 2"},
		{name: "keep their leaders", policy: pin, cluster: pair + topic("pin", "", "1,2", "1,2"),
			options: options{LeadersOnly: true, Topics: []string{"pin"}}, says: "pinned by the rule for pin"},
		{name: "keep their dirs", policy: pin, options: options{Disks: true}, says: "pinned topics stay",
			cluster: brokers("/a=1TB:800GB /b=1TB:900GB") + topic("pin", "size=1GB", "1", "1")},
		{name: "are drained", policy: pin, cluster: brokers(roomy, roomy, roomy) + topic("pin", "", "1,2", "1,2"),
			options: options{Remove: ids{2}}, want: "pin-0 1,3; pin-1 1,3"},
		{name: "are demoted", policy: pin, cluster: pair + "pin-0 1,2", options: options{Demote: ids{1}},
			want: "pin-0 2,1"},
		{name: "leave a failed disk", policy: pin, want: "pin-0 1,3",
			cluster: brokers(roomy, roomy+" /e=offline", roomy) + "pin-0 1,2 offline=2"},
		{name: "leave a retired broker", policy: pin + "\nretired: [2]",
			cluster: brokers(roomy, roomy, roomy) + "pin-0 1,2", want: "pin-0 1,3"},
		{name: "keep their racks in a rebalance", policy: pin, cluster: inRacks("aab") + "pin-0 1,2",
			says: "they are pinned; --fix-racks"},
		{name: "get their racks fixed", policy: pin, cluster: inRacks("aab") + "pin-0 1,2",
			options: options{FixPlacement: true}, want: "pin-0 1,3"},
	})
}

func TestAReplicationFactorInThePolicy(t *testing.T) {
	const two, racks = "topics: [{match: [t], replication_factor: 2}]", "topics: [{match: [t], racks: {a: 1, b: 1}}]"
	fix, keep := options{FixPlacement: true}, options{FixPlacement: true, KeepFactors: true}
	tell(t, []story{
		{name: "is raised across racks", policy: two, cluster: inRacks("aab") + "t-0 1", options: keep, want: "t-0 1,3"},
		{name: "is lowered", policy: two, cluster: inRacks("aab") + "t-0 1,2,3", options: fix, want: "t-0 1,3"},
		{name: "is kept", policy: two, cluster: inRacks("abc") + "t-0 1,2,3", options: keep, says: "only a person"},
		{name: "is kept while racks are mended", policy: two, cluster: inRacks("abac") + "t-0 1,2,3", options: keep,
			want: "t-0 1,2,4", says: "only a person"},
		{name: "is kept while named racks are mended", policy: racks, cluster: inRacks("aaab") + "t-0 1,2,3",
			options: keep, want: "t-0 1,4,3", says: "only a person"},
		{name: "is kept on the way into a pool", options: keep, want: "t-0 3,4", says: "only a person",
			policy:  "pools: {p: [3, 4]}\ntopics: [{match: [t], pool: p, replication_factor: 1}]",
			cluster: fourBrokers + "t-0 3,1"},
		{name: "is not lowered by a drain", policy: two, cluster: fourBrokers + "t-0 1,2,3",
			options: options{Remove: ids{3}}, want: "t-0 1,2,4", says: "--fix-placement mends"},
		{name: "nor raised", policy: two, cluster: brokers(roomy, roomy, roomy) + "t-0 1\nbig-0 3 size=1GB",
			options: options{Remove: ids{1}}, want: "t-0 2", says: "--fix-placement mends"},
		{name: "beats the flag", policy: two, cluster: fourBrokers + "t-0 1,2", want: "refused",
			options: options{ReplicationFactor: 3, Topics: []string{"t"}}, says: "gives it 2 replicas"},
		{name: "may be out of reach", policy: two, cluster: brokers(roomy) + "t-0 1", options: fix,
			says: "too few for 2 replicas"},
	})
}

func TestNoFactorIsLoweredUnderKeepFactors(t *testing.T) {
	forSeeds(t, 30, func(t *testing.T, r *rand.Rand) {
		c := shape{brokers: 7, racks: 3, topics: 4, factors: []int{1, 2, 3, 4}, widths: []int{2, 5}}.grow(r)
		rule := oneOf(r, policy.Rule{ReplicationFactor: 2}, policy.Rule{Racks: map[string]int{"rack0": 1, "rack1": 1}})
		rule.Match = []string{"*"}
		c.Policy = &policy.Policy{Topics: []policy.Rule{rule}}
		o := oneOf(r, options{FixPlacement: true}, options{Rebalance: true}, options{FixPlacement: true, Remove: ids{1}})
		o.KeepFactors = true
		_, after := settles(t, c, o)
		for i, p := range c.Partitions {
			if now := after.Partitions[i].Replicas; len(now) != max(2, len(p.Replicas)) {
				t.Errorf("%+v takes %v to %v", o, p.Replicas, now)
			}
		}
	})
}
