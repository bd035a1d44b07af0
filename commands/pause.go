package commands

import (
	"cmp"
	"slices"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/runs"
	"kafka/render"
)

func (a *app) pauseCommand() *cli.Command {
	return &cli.Command{
		Name:  "pause",
		Usage: "start no more of the run's moves",
		Description: `Tells the cluster's run to start nothing new, from any host. It does not ask.
Moves in flight finish, since Kafka cannot pause a copy; kafka throttle set
slows them. The run stays paused until kafka resume.

Examples:
  kafka pause
  kafka pause && kafka throttle set 1MB/s`,
		Flags:  []cli.Flag{console.SwitchFlag("", "dry-run", "say what would pause, and change nothing")},
		Action: a.pause,
	}
}

func (a *app) pause(c *cli.Context) error {
	return a.InSession(c, func(s *runs.Session) error {
		result, err := s.Pause(c.Context, c.Bool("dry-run"))
		if err != nil {
			return err
		}
		return a.Show(c, result, func(t render.Terminal) { render.Paused(t, result.Run, result.InFlight) })
	})
}

func (a *app) resumeCommand() *cli.Command {
	return &cli.Command{
		Name:  "resume",
		Usage: "let a paused run go on, or take an idle one over",
		Description: `Lets the cluster's run go on, from any host, and returns once the process that
is running it has heard. If there is none, this is kafka reassign --resume:
it checks what is left, asks, and does the work here.

If its process was killed on another host, taking over waits up to a minute.

Examples:
  kafka resume
  kafka resume --throttle 100MB/s --yes`,
		Flags:  slices.Concat(runningFlags(), []cli.Flag{minFreeFlag()}),
		Action: a.resume,
	}
}

func (a *app) resume(c *cli.Context) error {
	options, err := runningOptions(c)
	if err != nil {
		return err
	}
	return a.InSession(c, func(s *runs.Session) error {
		heard, outcome, err := s.Resume(c.Context, options)
		if heard == nil || err != nil {
			return cmp.Or(a.showOutcome(c, outcome), err)
		}
		return a.Show(c, heard, func(t render.Terminal) { render.Resumed(t, heard.Run) })
	})
}
