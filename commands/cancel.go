package commands

import (
	"cmp"
	"errors"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/exit"
	"kafka/internal/runs"
	"kafka/internal/runs/marker"
	"kafka/render"
)

func (a *app) cancelCommand() *cli.Command {
	return &cli.Command{
		Name:      "cancel",
		Usage:     "cancel moves in flight, and put their replicas back",
		ArgsUsage: "[PLAN...]",
		Description: `Cancels the moves of some plans or topics, or all of them. It restores the old
replica order, clears those moves' throttles and leaves other moves alone.
--all also stops an unfinished run, from any host. Moves that have ended stay;
kafka rollback undoes those.

It never cancels a partition none of whose original replicas is in sync, since
that would take it offline. It cancels the rest and exits 4.

Examples:
  kafka cancel --all
  kafka cancel plan.json --yes
  kafka cancel --topics orders --dry-run`,
		Flags: []cli.Flag{
			console.SwitchFlag("", "all", "every move, and any unfinished run"),
			listFlag("", "topics", "the moves of these `TOPICS`: names or globs"),
			console.SwitchFlag("", "force", "cancel even under min.insync.replicas"),
			console.SwitchFlag("", "dry-run", "preview, and change nothing"),
			console.SwitchFlag("", "preserve-throttles", "clear no throttle"),
			yesFlag(""),
		},
		Action: a.cancel,
	}
}

func (a *app) cancel(c *cli.Context) error {
	topics := (&flagReader{Context: c}).list("topics")
	switch narrowed := c.Args().Present() || len(topics) > 0; {
	case narrowed && c.Bool("all"):
		return exit.Usage.Errorf("--all cannot go with a plan or --topics; give one or the other")
	case !narrowed && !c.Bool("all") && c.Bool("yes"):
		return exit.Usage.Errorf("--yes needs a plan, --topics or --all")
	}
	plan, err := a.planInArguments(c)
	if err != nil {
		return err
	}
	return a.InSession(c, func(s *runs.Session) error {
		result, err := s.Cancel(c.Context, runs.CancelOptions{
			Plan: plan, Topics: topics,
			Force: c.Bool("force"), DryRun: c.Bool("dry-run"), PreserveThrottles: c.Bool("preserve-throttles"),
		})
		switch {
		case result == nil:
			return err
		case c.Bool("dry-run"):
			return a.Show(c, result, func(t render.Terminal) {
				render.Say(t, s.Name)
				render.Say(t, "")
				console.PreviewCancel(c, t, result.Decided, result.StoppedRuns)
			})
		}
		a.recordCancel(c, s.Runs.Topic, result.Cancelled)
		if err := errors.Join(err, a.Show(c, result, func(t render.Terminal) {
			render.Cancelled(t, result.Cancelled)
			for _, id := range result.StoppedRuns {
				render.Say(t, "Stopped run "+id+"; kafka rollback undoes the moves that it finished.")
			}
			render.Cleared(t, result.Cleared)
		})); err != nil {
			return err
		}
		for _, run := range marker.Runs(result.After) {
			a.Say("Note: %s goes on with its queued moves; kafka cancel --all stops it.", run)
		}
		return cmp.Or(exit.Denied.Mark(exit.If(result.Denied, exit.Failed)), exit.Silently(result.ExitCode()))
	})
}
