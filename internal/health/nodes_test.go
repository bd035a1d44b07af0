package health

import (
	"slices"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/load/latency"
	"kafka/internal/testkit/sketch"
)

func TestControllersThatAreBehindAreNamed(t *testing.T) {
	now := time.Unix(1_000_000, 0)
	for name, test := range map[string]struct {
		active int32
		want   string
	}{
		"the active one votes":         {101, "2 controllers of 3 down or behind: 102,103"},
		"the active one is on its way": {100, "3 controllers of 3 down or behind: 101,102,103"},
	} {
		c := sketch.Cluster("broker 1 /d=1TB:1TB\nt-0 1")
		c.Quorum = &cluster.Quorum{Now: now, Leader: test.active, Voters: []cluster.Voter{{ID: 101}, {ID: 102}, {ID: 103}}}
		findings := Assess(c, latency.Reading{}, 100, 0.2).Findings
		if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Text == test.want }) {
			t.Errorf("%s: got %+v, want %q", name, findings, test.want)
		}
	}
}
