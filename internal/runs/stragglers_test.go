package runs

import (
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/undo"
	"kafka/internal/testkit/sim"
)

func TestACancelsSecondPassKeepsTheFailuresOfItsFirst(t *testing.T) {
	s := sim.New(t, 1, 3, "/a")
	s.Throttled = false
	failed, late := s.Add("orders", sim.MB, 0, 1), s.Add("orders", 1e6*sim.MB, 0, 1)
	s.Do(func(a *sim.Actor) {
		a.Reassign(t.Context(), []cluster.Assignment{{TopicPartition: late.TopicPartition, Replicas: []int32{2}}})
		result := admin.Cancelled{Failed: []cluster.Setback{failed.Because("its old order was not restored")}}
		_, err := cancelStragglers(t.Context(), a.Admin(), s.State(), undo.Request{}, &result)
		s.Want("the error, the moves and the failures", []any{err, len(result.Moves), len(result.Failed)}, "[<nil> 1 1]")
	})
}
