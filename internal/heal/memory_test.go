package heal

import (
	"fmt"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/testkit/cases"
)

func TestTheGraceCountsOnlyTimeThatWasWatched(t *testing.T) {
	type sight struct {
		after time.Duration
		epoch int32
		back  bool
	}
	const m = time.Minute
	for name, test := range map[string]struct {
		sights []sight
		want   time.Duration
	}{
		"between observations":          {[]sight{{}, {after: 10 * m}, {after: 10 * m}}, 20 * m},
		"once the broker has been back": {[]sight{{}, {after: 10 * m, back: true}, {}}, 0},
		"or may have been, unseen":      {[]sight{{}, {after: m}, {after: 120 * m}}, 0},
		"where cron is always so rare":  {[]sight{{}, {after: 20 * m}, {after: 20 * m}}, 20 * m},
		"by another broker's clock":     {[]sight{{}, {after: m}, {after: 10 * m, epoch: 1}}, m},
	} {
		var memory Memory
		now := cases.Now
		for _, s := range test.sights {
			found := findings{faults: []string{"dead"}}
			if now = now.Add(s.after); s.back {
				found.faults = nil
			}
			memory.see(found, now, s.epoch)
		}
		if got := memory.sighting("dead").Watched; got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestOneHealerMayPlanUntilItsTimeOrItsTurnIsOver(t *testing.T) {
	for _, test := range []struct {
		after time.Duration
		turn  int64
		want  string
	}{{time.Second, 1, "first"}, {61 * time.Second, 1, "second"}, {time.Second, 2, "second"}} {
		var memory Memory
		memory.bid(attempt{trier: "first"}, cases.Now, 0)
		if memory.bid(attempt{trier: "second"}, cases.Now.Add(test.after), test.turn); memory.Trier != test.want {
			t.Errorf("%+v: %s may plan", test, memory.Trier)
		}
	}
}

func TestHealersRespectWhatAPersonCancelledOrRolledBack(t *testing.T) {
	var r marks.Restraints
	r.Learn([]cluster.RecentRun{
		{ID: "long ago", Opposed: cases.Now.Add(-25 * time.Hour)}, {ID: "withdrawn"}, {ID: "cancelled", Opposed: cases.Now},
		{ID: "undone"}, {ID: "rollback", Undoes: "undone", Updated: cases.Now},
	}, cases.Now)
	if got := lists.Map(r.Vetoes, func(v marks.Veto) string { return v.Run }); fmt.Sprint(got) != "[cancelled undone]" {
		t.Errorf("the vetoes are %v", got)
	}
}
