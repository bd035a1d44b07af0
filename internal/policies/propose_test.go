package policies

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/planner"
	"kafka/internal/testkit/sketch"
)

// site writes a cluster for sketch.
type site struct{ strings.Builder }

func newSite(brokers, racks int) *site {
	s := &site{}
	for id := 1; id <= brokers; id++ {
		rack := ""
		if racks > 0 {
			rack = fmt.Sprint("rack=r", id%racks)
		}
		fmt.Fprintf(s, "broker %d %s /d=10TB:9TB\n", id, rack)
	}
	return s
}

// topic deals partitions round the brokers, as Kafka does.
func (s *site) topic(name string, partitions, factor int, brokers ...int32) *site {
	for i := range partitions {
		replicas := slices.Concat(brokers, brokers)[i%len(brokers):][:min(factor, len(brokers))]
		fmt.Fprintf(s, "%s-%d %s size=1GB\n", name, i, units.IDs(replicas))
	}
	return s
}

func (s *site) cluster() *cluster.Cluster {
	c := sketch.Cluster(s.String())
	for _, name := range c.TopicNames() {
		c.Topics[name] = cluster.Topic{Internal: strings.HasPrefix(name, "__")}
	}
	return c
}

func propose(t *testing.T, c *cluster.Cluster) *policy.Policy {
	t.Helper()
	p, err := Propose(c)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestWhatAPlacementSuggests(t *testing.T) {
	all := []int32{1, 2, 3, 4, 5, 6}
	usual := func(brokers int) *site {
		return newSite(brokers, 0).topic("a", 12, 3, all...).topic("b", 12, 2, all...)
	}
	for name, test := range map[string]struct {
		site *site
		want string
	}{
		"an even cluster":     {usual(6), ""},
		"no topics":           {newSite(3, 0), ""},
		"empty new brokers":   {usual(9), ""},
		"small topics":        {usual(6).topic("x", 1, 2, 1, 2).topic("y", 2, 2, 4, 5, 6), ""},
		"one stray partition": {usual(8).topic("x", 1, 1, 7), ""},
		"a cluster that grew": {usual(9).topic("new", 9, 3, 1, 2, 3, 4, 5, 6, 7, 8, 9), ""},
		"as old as Kafka's own topic": {
			usual(6).topic("__consumer_offsets", 6, 3, 1, 2, 3).topic("first", 6, 3, 1, 2, 3), ""},
		"a pool": {
			usual(9).topic("pay.in", 6, 2, 7, 8, 9).topic("pay.out", 1, 2, 7, 8).topic("ledger", 3, 3, 7, 8, 9).
				topic(cluster.RunsTopic, 1, 3, 1, 2, 7),
			`pools.pay: [7,8,9] topics: {"match":["ledger","pay.*"],"pool":"pay"}`},
		"a glob that would catch another topic": {
			usual(8).topic("pay.a", 6, 2, 7, 8).topic("pay.b", 6, 2, 7, 8).topic("pay.c", 6, 2, all...),
			`pools.pay: [7,8] topics: {"match":["pay.a","pay.b"],"pool":"pay"}`},
		"topics placed by hand": {
			usual(6).topic("legacy-a", 6, 2, 1, 2).topic("legacy-b", 4, 2, 1, 2),
			`topics: {"match":["legacy-*"],"pinned":true}`},
		"placed by hand before the cluster grew": {
			usual(9).topic("new", 9, 3, 1, 2, 3, 4, 5, 6, 7, 8, 9).topic("legacy", 6, 2, 1, 2),
			`topics: {"match":["legacy"],"pinned":true}`},
		"a pool that Kafka's own topic reaches into": {
			usual(8).topic("pay", 6, 2, 7, 8).topic("__consumer_offsets", 50, 3, 1, 2, 3, 4, 5, 6, 7, 8),
			`topics: {"match":["pay"],"pinned":true}`},
	} {
		placement := lists.Filter(propose(t, test.site.cluster()).Statements(), func(statement string) bool {
			return strings.HasPrefix(statement, "pools") || strings.HasPrefix(statement, "topics")
		})
		if got := strings.Join(placement, " "); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAFirstPolicyAllowsOnlyRepairsAndItsExamplesWork(t *testing.T) {
	c := newSite(3, 3).topic("a", 3, 2, 1, 2, 3).cluster()
	c.ID = "-x\nretired: 1"
	p := propose(t, newSite(3, 3).cluster())
	want := []string{`cluster_id: "sketch"`, `heal.dead_brokers: {"after":"30m0s","at_most":1}`,
		`heal.failed_disks: {"after":"30m0s"}`, "heal.full_disks: true"}
	if !slices.Equal(p.Statements(), want) {
		t.Errorf("got %q", p.Statements())
	}
	uncommented := regexp.MustCompile(`(?m)^#( ([a-z]+:)|(  .*))`).ReplaceAllString(p.Text, "$2$3")
	if p, err := policy.Parse("p", []byte(uncommented)); err != nil || len(p.Topics) != 2 || p.Heal.Balance == nil {
		t.Errorf("%v in\n%s", err, uncommented)
	}
	if p, err := Propose(c); err == nil {
		t.Errorf("a snapshot's text has become part of the policy:\n%s", p.Text)
	}
}

// oddSite has pools, topics placed by hand or at random, brokers that came late, and uneven or missing racks.
func oddSite(r *rand.Rand) *cluster.Cluster {
	brokers := 3 + r.IntN(12)
	s := newSite(brokers, r.IntN(4))
	for first, region := 1, 0; first <= brokers; region++ {
		var members []int32
		for ; first <= brokers && (len(members) < 2 || r.IntN(4) > 0); first++ {
			members = append(members, int32(first))
		}
		for topic := range r.IntN(6) {
			on := slices.Clone(members)
			if r.IntN(3) == 0 {
				r.Shuffle(len(on), func(i, j int) { on[i], on[j] = on[j], on[i] })
				on = on[:1+r.IntN(len(on))]
			}
			name := fmt.Sprint([]string{"pay.", "log_", "null-", "__"}[r.IntN(4)], region, "x", topic)
			s.topic(name, 1+r.IntN(12), 1+r.IntN(3), on...)
		}
	}
	c := s.cluster()
	if r.IntN(5) == 0 {
		dead := &c.Brokers[r.IntN(brokers)]
		*dead = cluster.Broker{ID: dead.ID, Down: true}
	}
	return c
}

func TestAFirstPolicyAsksForNoMove(t *testing.T) {
	fix := planner.Options{FixPlacement: true, Tolerance: 0.05, MinFree: 0.2}
	var pools, pinned, tidy int
	for seed := range uint64(300) {
		c := oddSite(rand.New(rand.NewPCG(seed, 1)))
		before, errBefore := planner.Plan(c, fix)
		c.Policy = propose(t, c)
		if warnings, err := Check(c); err != nil || len(warnings) > 0 {
			t.Fatalf("seed %d: %q, %v in\n%s", seed, warnings, err, c.Policy.Text)
		}
		after, err := planner.Plan(c, fix)
		if err != nil && errBefore == nil {
			t.Fatalf("seed %d: %v in\n%s", seed, err, c.Policy.Text)
		}
		// Rack awareness is no rule of the policy, and may ask for moves with or without it.
		anyway := lists.Set(cluster.PartitionsIn(before.Assignments))
		for _, move := range after.Assignments {
			if !anyway[move.TopicPartition] && errBefore == nil {
				t.Fatalf("seed %d: %v moves under\n%s", seed, move, c.Policy.Text)
			}
		}
		if errBefore == nil && len(anyway) == 0 {
			tidy++
			pools += len(c.Policy.Pools)
			pinned += lists.Count(c.Policy.Topics, func(rule policy.Rule) bool { return rule.Pinned })
		}
	}
	if tidy < 100 || pools < 30 || pinned < 15 {
		t.Errorf("too little was tried: %d tidy clusters, with %d pools and %d pinned rules", tidy, pools, pinned)
	}
}

func TestMoreRulesThanAPolicyHoldsAreLeftOut(t *testing.T) {
	c := newSite(4, 0).topic("__consumer_offsets", 4, 2, 1, 2).cluster()
	for i := range 1500 {
		name := cluster.TopicPartition{Topic: fmt.Sprint(strings.Repeat("x", 200), i)}
		c.Partitions = append(c.Partitions, cluster.Partition{TopicPartition: name, Replicas: []int32{3, 4}})
	}
	c.Sort()
	if p := propose(t, c); p.Pools != nil || !strings.Contains(p.Text, "more rules than a policy can hold") {
		t.Error(p.Text)
	}
}
