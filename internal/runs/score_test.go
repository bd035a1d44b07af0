package runs_test

import (
	"strings"
	"testing"

	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/testkit/sketch"
)

func TestADrainHasOneScoreAndSaysWhatStatusWillShow(t *testing.T) {
	c := sketch.Cluster("broker 1 /d=1TB:1TB\nbroker 2 /d=1TB:1TB\nbroker 3 /d=1TB:1TB\n" +
		"t-0 1,3 size=1GB\nt-1 2,3 size=1GB")
	for _, o := range []planner.Options{
		{Remove: []int32{3}, Topics: []string{"t"}}, {RemoveDisks: []planner.Disk{{Broker: 3, Dir: "/d"}}},
	} {
		review, err := runs.Plan(c, runs.Job{Planning: o})
		if err != nil {
			t.Fatal(err)
		}
		status := planner.Score(c, review.Plan, nil)
		notes := strings.Join(review.Notes, "\n")
		if review.ScoreAfter != 100 || status != 45 || !strings.Contains(notes, "without broker 3") ||
			!strings.Contains(notes, "will say 45") {
			t.Errorf("%+v scores %d where status says %d, with the notes %q", o, review.ScoreAfter, status, notes)
		}
	}
}
