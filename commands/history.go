package commands

import (
	"context"
	"errors"

	"github.com/urfave/cli/v2"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/store"
	"kafka/internal/statedir"
	"kafka/render"
)

func (a *app) historyCommand() *cli.Command {
	return &cli.Command{
		Name:      "history",
		Usage:     "list every host's runs, or show one",
		ArgsUsage: "[RUN]",
		Description: `Lists the runs in the cluster and in this host's journal, newest last, or shows
one: who began it and where, its moves, and why it waits. A run's id begins with
the time it started, in UTC. With no cluster, it shows what this host has.

Examples:
  kafka history
  kafka history --json`,
		Action: a.history,
	}
}

func (a *app) history(c *cli.Context) error {
	if c.NArg() > 1 {
		return exit.Usage.Errorf("history shows one run at a time")
	}
	id := c.Args().First()
	shared, err := a.runsInCluster(c, id)
	if err != nil {
		return err
	}
	summaries, err := a.runsOnHost(c.Context, id)
	if err != nil && len(shared) == 0 {
		return err
	}
	summaries = store.MergeHistories(summaries, shared)
	switch {
	case id == "":
		return a.Show(c, map[string]any{"runs": summaries}, func(t render.Terminal) { render.History(t, summaries) })
	case len(summaries) == 0:
		return exit.Refuse("this host has no run %q, and found none in the cluster; kafka history lists them", id)
	}
	return a.Show(c, summaries[0], func(t render.Terminal) { render.RunDetail(t, summaries[0], c.Bool("verbose")) })
}

// runsOnHost returns this host's runs on every cluster, or with an id that run and its moves.
func (a *app) runsOnHost(ctx context.Context, id string) (summaries []journal.Summary, err error) {
	dirs, err := statedir.All()
	for _, dir := range dirs {
		known, err := store.HostHistory(ctx, admin.New(nil).Clock, dir, id)
		if err != nil {
			a.Warn("%v", err)
		}
		summaries = append(summaries, known...)
	}
	return summaries, exit.Journal.Wrap(err)
}

// runsInCluster is runsOnHost for the cluster's topic. History is wanted in an outage too, so that is only a warning.
func (a *app) runsInCluster(c *cli.Context, id string) (summaries []journal.Summary, err error) {
	const patience = "3s"
	if _, err := a.Discover(c); err != nil {
		return nil, nil // with no cluster to ask, this host's runs are all there is
	}
	if !c.IsSet("timeout") {
		_ = c.Set("timeout", patience) // it is a duration
	}
	err = a.InSession(c, func(s *runs.Session) (err error) {
		summaries, err = s.Runs.History(c.Context, id)
		return err
	})
	if err != nil && c.Err() == nil && !errors.Is(err, owntopic.ErrAbsent) && !errors.Is(err, cluster.ErrDenied) {
		a.Warn("only this host's journal is shown, which may be behind: %v", err)
	}
	return summaries, c.Err()
}
