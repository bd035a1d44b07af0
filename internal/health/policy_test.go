package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"kafka/internal/formats/policy"
	"kafka/internal/load/latency"
	"kafka/internal/testkit/sketch"
)

func TestEachBrokenRuleIsAFindingWithItsCure(t *testing.T) {
	for _, tc := range []struct{ text, kind, want string }{
		{"retired: 3", OnRetiredBrokers, "[3] 1 partition on retired brokers: b-0"},
		{"pools: {p: 3-4}\ntopics: [{match: b, pool: p}]", PoolViolations, `[2 4] 2 partitions in the wrong pool`},
		{"topics: [{match: a, racks: {x: 2}}]", WrongRackCounts, `a-0: it has 1 in "x" + 1 in "y"`},
		{"topics: [{match: a, replication_factor: 3}]", WrongFactors, "a-0: it has 2 replicas, and the rule for a"},
		{"topics: [{match: a, racks: {x: 3}}]", WrongRackCounts, "too few for 3 replicas. Add brokers"},
		{"topics: [{match: '*', leader_racks: y}]", OutsideLeaderRacks, "[1] 2 partitions with a preferred"},
		{"demoted: 2", DemotedLeaders, "[2] 1 partition with a demoted"},
		{"limits: {replicas: 1}", TooManyReplicas, "[1 2] brokers 1 and 2 over the policy's limit of 1 replica"},
		{"retired: 3\ntopics: [{match: b, frozen: true}]", OnRetiredBrokers, ""},
	} {
		c := sketch.Cluster(`
			broker 1 rack=x
			broker 2 rack=y
			broker 3 rack=x
			broker 4 rack=y
			a-0 1,2
			a-1 1,4
			b-0 2,3`)
		var err error
		if c.Policy, err = policy.Parse("p", []byte(tc.text)); err != nil {
			t.Fatal(err)
		}
		r, got := Assess(c, latency.Reading{}, 100, 0.2), ""
		if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Kind == tc.kind }); i >= 0 {
			f := r.Findings[i]
			got = fmt.Sprint(f.Brokers, " ", f.Text, " ", f.Advice, " ", f.Command)
		}
		if !strings.Contains(got, tc.want) || strings.HasSuffix(got, "--fix-placement") != (tc.want != "") || r.AtRisk {
			t.Errorf("%s: got %q", tc.text, got)
		}
	}
}

func TestAnUnreadPolicyIsAFinding(t *testing.T) {
	c := sketch.Cluster("broker 1\na-0 1")
	c.PolicyUnread = errors.New("it has no leader")
	if f := Assess(c, latency.Reading{}, 100, 0.2).Findings; len(f) != 1 || f[0].Kind != UnreadPolicy {
		t.Errorf("got %+v", f)
	}
}

func TestLeadersAreHeldAgainstTheirFairShares(t *testing.T) {
	const layout = "broker 1\nbroker 2\nbroker 3\nt-0 1,3\nt-1 1,3\nt-2 1,2\nt-3 2,3\nt-4 2,3\nt-5 2,1"
	for text, want := range map[string]bool{
		"version: 1":                         true,
		"demoted: 3":                         false,
		"topics: [{match: t, frozen: true}]": false,
	} {
		c, err := sketch.Cluster(layout), error(nil)
		if c.Policy, err = policy.Parse("p", []byte(text)); err != nil {
			t.Fatal(err)
		}
		if got := examine(c).leaderSkew(); (got.Count > 0) != want {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}
