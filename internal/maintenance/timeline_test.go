package maintenance_test

import (
	"context"
	"fmt"
	"testing"

	"kafka/internal/events"
	"kafka/internal/exit"
	"kafka/internal/maintenance"
	"kafka/internal/runs"
	"kafka/internal/testkit/simhost"
)

func TestTheTimelineHasEachNodeOfARestart(t *testing.T) {
	s := newSite(t, 1, false)
	s.restart(s.host(), maintenance.RestartOptions{Nodes: []int32{1, 2}}).Exits(exit.OK)
	var story []string
	s.host().Start(func(ctx context.Context, session *runs.Session, _ *simhost.Process) error {
		all, err := events.NewFeed(session.Runs.Topic.Ledger).Next(ctx)
		for _, e := range all {
			story = append(story, string(e.Kind))
			if e.Broker != nil {
				story = append(story, fmt.Sprint(*e.Broker))
			}
		}
		return err
	}).Exits(exit.OK)
	s.Want("the story", story,
		"[run_started node_restarting 1 node_restarted 1 node_restarting 2 node_restarted 2 run_ended]")
}
