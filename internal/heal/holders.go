package heal

import (
	"context"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/lists"
	"kafka/internal/marks"
)

// noteHolders marks the brokers that someone has emptied, and lists those that have replicas. It waits for moves to
// end, since they may yet be cancelled, or be a healer's.
func (j *judge) noteHolders(m *marks.Marks, now time.Time) {
	if j.isBusy() {
		return
	}
	holds := owntopic.ReplicasAfter(j.Cluster, nil)
	if len(holds) == 0 { // the topics have been deleted, which says nothing of any broker
		m.Holders = nil
	}
	m.MarkEmptied(j.Cluster, now)
	holders := lists.Filter(j.UpBrokers(), func(id int32) bool { return holds[id] > 0 })
	m.Holders = cluster.Without(lists.Distinct(m.Holders, holders), marks.BarsOf(m.Bars).Replicas)
}

// disown takes off that list the brokers that a remedy is about to empty, which is no person's decision. It returns
// the turn after that.
func (h *healer) disown(ctx context.Context, j *judge, plan []cluster.Assignment) (turn int64, err error) {
	emptied, turn := owntopic.Emptied(j.Cluster, plan), j.Turn
	change := func(m *marks.Marks) error {
		if h.topic.State.Turn == j.Turn {
			m.Holders = cluster.Without(m.Holders, emptied)
		}
		return nil
	}
	if marks.WouldChange(h.topic.Ledger, change) {
		turn, err = turn+1, marks.Update(ctx, h.topic.Ledger, change)
	}
	return turn, err
}
