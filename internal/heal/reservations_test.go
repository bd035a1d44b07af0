package heal_test

import (
	"context"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/maintenance"
	"kafka/internal/marks"
	"kafka/internal/runs"
)

func TestTheHealerErasesAReservationThatHasRunOut(t *testing.T) {
	s := newSite(t, 0, 4, "heal: {leaders: true}")
	for name, topic := range s.Topics {
		topic.MinISR = max(topic.MinISR, 1)
		s.Topics[name] = topic
	}
	s.do(func(ctx context.Context, session *runs.Session) error {
		_, err := maintenance.OKToStop(ctx, session, maintenance.StopOptions{Nodes: []int32{4}})
		return err
	}).Exits(exit.OK)
	for _, want := range []string{"[4]", "[]"} {
		s.cron(time.Minute, 4*time.Minute)
		s.do(func(ctx context.Context, session *runs.Session) error {
			_, err := session.Observe(ctx, cluster.Everything())
			s.Want("reserved", marks.Nodes(marks.Recorded(session.Runs.Topic.Ledger)), want)
			return err
		}).Exits(exit.OK)
	}
}
