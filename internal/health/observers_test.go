package health

import (
	"context"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/load/latency"
	"kafka/internal/testkit/sketch"
)

// observed shows a topic's observers only to those who read its configs, as a broker does.
type observed struct{}

func (observed) Close() {}

func (observed) Observe(_ context.Context, scope cluster.Scope) (*cluster.Cluster, error) {
	c := sketch.Cluster("broker 1 rack=a /d=1TB:1TB\nbroker 2 rack=b /d=1TB:1TB\nt-0 1,2 isr=1")
	if scope.Configs {
		c.Constrain("t", policy.ConstraintsReader{}.Read(`{"version":1,`+
			`"replicas":[{"count":1,"constraints":{"rack":"a"}}],`+
			`"observers":[{"count":1,"constraints":{"rack":"b"}}]}`))
	}
	return c, nil
}

func TestNobodyWaitsForAnObserver(t *testing.T) {
	watch := Watch{
		Dial: func() (Link, error) { return observed{}, nil },
		Say:  func(format string, args ...any) { t.Errorf(format, args...) },
	}
	c, err := watch.Look(t.Context(), true, time.Nanosecond)
	if err != nil {
		t.Fatal(err)
	}
	if r := Assess(c, latency.Reading{}, 100, 0.2); !r.InSync || r.AtRisk || r.Brokers[1].OutOfSync > 0 {
		t.Errorf("got %+v", r)
	}
}
