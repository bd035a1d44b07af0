package executor

import (
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/runs/journal"
)

// yielding returns a move's target with no demoted broker in front, and whether that differs.
func (s *pilot) yielding(m *journal.Move) (cluster.Assignment, bool) {
	a := m.Target().Yielding(s.orders.Demoted)
	return a, !s.literal && !slices.Equal(a.Replicas, m.To.Replicas)
}

// heedDemotions gives that target to the moves that have not begun, and to those whose partition has it already. One
// that is in flight keeps its own, since a retarget would corrupt it, and is reordered once it has ended.
func (s *pilot) heedDemotions(c *cluster.Cluster) {
	for i := 0; len(s.orders.Demoted) > 0 && i < len(s.run.Moves); i++ {
		m := &s.run.Moves[i]
		a, differs := s.yielding(m)
		p := m.In(c)
		if !differs || p == nil || m.Status.Phase.Ended() {
			continue
		}
		if slices.Equal(p.Target(), a.Replicas) || (m.Status.Phase == journal.Queued && !m.Underway(p)) {
			m.To = journal.Placement{Replicas: a.Replicas, LogDirs: a.LogDirs}
		}
	}
}
