package runs

import (
	"errors"
	"strings"
	"testing"

	"kafka/internal/formats/policy"
	"kafka/internal/planner"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sketch"
)

func TestAFlagBeatsThePolicysDefault(t *testing.T) {
	p, err := policy.Parse("p", []byte(
		"limits: {min_free: 0%}\nruns: {throttle: 9MB/s, headroom: 8MB/s, disk_throttle: off, max_moves: 2}"))
	if err != nil {
		t.Fatal(err)
	}
	typed := Job{Planning: planner.Options{MinFree: 0.3}}
	typed.Throttle, typed.Headroom, typed.DiskRate, typed.MaxMoves, typed.MinFree = journal.ThrottleAuto, 1, 1, 1, 0.3
	key := typed.Key()

	got := typed.under(p)
	if got.Throttle != journal.ThrottleFixed || got.Rate != 9e6 || got.Headroom != 8e6 || got.DiskRate != -1 ||
		got.MaxMoves != 2 || got.MinFree != 0 || got.Planning.MinFree != 0 || got.Key() != key {
		t.Errorf("with no flag: got %+v", got)
	}
	typed.Given = Given{Headroom: true, DiskRate: true, MaxMoves: true, MinFree: true}
	got = typed.under(p)
	if got.Throttle != journal.ThrottleAuto || got.Headroom != 1 || got.DiskRate != 1 || got.MaxMoves != 1 ||
		got.MinFree != 0.3 || got.Planning.MinFree != 0.3 {
		t.Errorf("with flags: got %+v", got)
	}
}

func TestAnUnreadPolicyStopsANewPlanButNoRunThatWasAgreed(t *testing.T) {
	c := sketch.Cluster("broker 1 /a=1TB:1TB\nbroker 2 /a=1TB:1TB\nt-0 1")
	c.PolicyUnread = errors.New("it has no leader")
	if _, err := Plan(c, Job{}); err == nil || !strings.Contains(err.Error(), "--policy FILE") {
		t.Errorf("got %v", err)
	}
	for _, agreed := range []bool{false, true} {
		r, err := propose(sketch.Plan("t-0 2"), agreed).review(c, Options{})
		if err != nil || (r.verdict(false) == nil) != agreed {
			t.Errorf("agreed is %v: got %+v, %v", agreed, r, err)
		}
	}
}
