package health

import (
	"testing"

	"kafka/internal/load/latency"
	"kafka/internal/testkit/sketch"
)

func TestStatusJudgesRacksAsThePlannerDoes(t *testing.T) {
	const sites = "broker 1 rack=a\nbroker 2 rack=a\nbroker 3 rack=a\nbroker 4 rack=b\nbroker 5 rack=b\n"
	for text, want := range map[string]string{
		sites + "t-0 1,2,3,4":       RackViolations,
		sites + "broker 6\nt-0 1,2": RacklessBrokers,
	} {
		found := Assess(sketch.Cluster(text), latency.Reading{}, 100, 0.2).Findings
		if len(found) != 1 || found[0].Kind != want {
			t.Errorf("got %+v, want %s", found, want)
		}
	}
}
