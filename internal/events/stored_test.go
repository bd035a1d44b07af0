package events

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs/admin"
	"kafka/internal/statedir"
)

func TestStoredRecordsTellTheirStory(t *testing.T) {
	t.Setenv("KAFKA_STATE_DIR", "testdata")
	l := &ledger.Ledger{Log: statedir.Open("stored").Log(), Admin: admin.New(nil), ClusterID: "abc"}
	all, err := NewFeed(l).Next(ctx)
	want(t, "the error", err, nil)
	lines := lists.Map(all, func(e Event) string {
		return fmt.Sprint(e.Time.Format("15:04 "), e.Kind, " ", e.Host, ": ", e.Message, e.Changes)
	})
	want(t, "the story", strings.Join(lines, "\n"), strings.Join([]string{
		"03:00 policy_changed kafka-1: a policy was applied: it is the first[+ heal.runs: true]",
		"03:01 broker_down kafka-1: broker 3 is down, with 8 replicas[]",
		"03:03 run_started kafka-1: run drain started, with 2 moves of 5 kB: reassign --remove 3[]",
		"03:03 data_loss kafka-1: run drain may bring back empty, with --accept-data-loss: orders-0[]",
		"03:04 run_ended kafka-1: run drain is incomplete: 2 of 2 moves made in 1m; " +
			"broker 3 still holds 1 partition: late-0[]",
		"03:05 stop_allowed kafka-1: node 2 was allowed to stop[]",
		`03:06 forged a\nb: \x1b[2Jgone[]`,
	}, "\n"))
	_, again := ledger.Read[board](l, boardNote).see(findings{found: []Fact{down}}, start.Add(4*time.Hour))
	want(t, "told again, and the next to post", []any{again, ledger.Read[posts](l, postsNote).Next}, "[[] 1000]")
}

func TestAHostsStoredFilesOpenWhole(t *testing.T) {
	t.Setenv("KAFKA_STATE_DIR", "testdata")
	dir := statedir.Open("stored")
	want(t, "last observed", LastObserved(files{}, dir), start)
	stored, _ := dir.ReadFile("host.json")
	var posted []string
	host := Host{Files: files{"a": stored}, File: "a", Post: func(_ context.Context, e Event) error {
		posted = append(posted, e.Message)
		return nil
	}}
	_, err := host.Tell(ctx, nil, atOnce, start.Add(time.Minute))
	want(t, "posted", []any{posted, err}, "[[no broker answers over, after 1m: no broker answers] <nil>]")
}
