package commands

import (
	"errors"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/cluster"
	"kafka/internal/events"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/ledger"
	"kafka/internal/runs/admin"
	"kafka/render"
)

func (a *app) eventsCommand() *cli.Command {
	return &cli.Command{
		Name:  "events",
		Usage: "show what happened, when, and who did it",
		Description: `Prints the cluster's timeline, oldest first, the same on every host: brokers and
log directories that failed and came back, runs and restarts, what people asked
for, policy changes, and calls for a person. The cluster keeps 90 days of it.
Failures are there only where kafka heal runs, since it is what sees them.

With --follow, --json prints one event on each line.

Examples:
  kafka events
  kafka events --since "2026-03-14 02:00"
  kafka events --follow --json`,
		Flags: []cli.Flag{
			console.PresetFlag("", "since", "how far back: a `DURATION`, or a date and time", "7d"),
			console.SwitchFlag("", "follow", "go on printing events as they come", "f"),
		},
		Action: a.events,
	}
}

func (a *app) events(c *cli.Context) error {
	since, err := parseSince(c.String("since"), time.Now())
	if err != nil {
		return err
	}
	link, err := a.Connect(c)
	if err != nil {
		return err
	}
	defer link.Close()
	feed := events.NewFeed(link.Runs(true).Topic.Ledger)
	all, err := feed.Next(c.Context)
	if err != nil {
		return err
	}
	total, shown := len(all), events.Since(all, since)
	if c.Bool("follow") {
		return a.followEvents(c, admin.New(link), feed, shown)
	}
	if shown == nil {
		shown = []events.Event{}
	}
	result := struct {
		ClusterID string         `json:"cluster_id"`
		Events    []events.Event `json:"events"`
	}{link.ClusterID(), shown}
	return a.Show(c, result, func(t render.Terminal) { render.Events(t, shown, total-len(shown)) })
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if span, err := units.ParseDuration(text); err == nil {
		return now.Add(-span), nil
	}
	spelt := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, spelt, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, exit.Usage.Errorf("--since: %.60q is no length of time and no date; "+
		`write it like 12h, 30d, 2026-03-14 or "2026-03-14 02:00"`, text)
}

// followEvents outlasts a cluster that is away, and ends when its reader has.
func (a *app) followEvents(c *cli.Context, clock admin.Admin, feed *events.Feed, fresh []events.Event) error {
	out := a.Out
	if whole, ok := out.W.(*document); ok {
		out.W = whole.out // which would hold back the end of each line
	}
	table := render.EventTable{Terminal: out, JSON: c.Bool("json")}
	for failing := false; table.Print(fresh) == nil; {
		if err := clock.Sleep(c.Context, time.Second); err != nil {
			return err
		}
		var err error
		fresh, err = feed.Next(c.Context)
		if errors.Is(err, cluster.ErrDenied) || errors.Is(err, ledger.ErrNewer) || c.Err() != nil {
			return err
		}
		if err != nil && !failing {
			a.Say("Waiting for the cluster: %v", err)
		}
		failing = err != nil
	}
	return nil
}
