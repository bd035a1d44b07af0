package commands

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/exit"
	"kafka/internal/runs"
)

func (a *app) rollbackCommand() *cli.Command {
	return &cli.Command{
		Name:      "rollback",
		Usage:     "undo a run, finished or not",
		ArgsUsage: "[RUN]",
		Description: `Puts the partitions of a run back where they were, in their old order and log
dirs. It stops the run, cancels its moves in flight, and moves the rest back as
a run of its own. With no RUN it takes this host's latest, rollbacks aside.

A partition that someone has changed since is left alone, and the exit code is 4.

Examples:
  kafka rollback --dry-run
  kafka rollback --throttle 100MB/s --yes`,
		Flags:  append(runningFlags(), minFreeFlag(), console.PolicyFlag(planningCategory)),
		Action: a.rollback,
	}
}

func (a *app) rollback(c *cli.Context) error {
	options, err := runningOptions(c)
	if err != nil {
		return err
	}
	if c.NArg() > 1 {
		return exit.Usage.Errorf("rollback undoes one run at a time")
	}
	return a.InSession(c, func(s *runs.Session) error {
		outcome, err := s.RollBack(c.Context, c.Args().First(), options)
		return cmp.Or(a.showOutcome(c, outcome), err)
	})
}
