// Package apache reads the command lines of Apache's scripts. It serves the kafka command alone.
package apache

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"kafka/commands/apache/dropin"
	"kafka/commands/internal/console"
	"kafka/internal/connect/discovery"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/runs"
	"kafka/render"
)

type action func(*console.App, *cli.Context) error

// tool turns a command into a stand-in for one of Apache's scripts. It reads
// its flags as they do, and every failure exits 1.
func tool(a *console.App, action action, command *cli.Command) *cli.Command {
	command.SkipFlagParsing = true
	command.Flags = append(command.Flags, console.SwitchFlag("", "version", "print the version"))
	for _, global := range console.GlobalFlags() {
		if name := global.Names()[0]; name != "timeout" && name != "json" {
			command.Flags = append(command.Flags, global)
		}
	}
	command.Action = func(c *cli.Context) error {
		err := run(a, c, action)
		if err != nil && c.Err() != nil {
			return exit.With(exit.Interrupted, errors.New("interrupted"))
		}
		return exit.With(exit.Failed, err)
	}
	return command
}

func run(a *console.App, c *cli.Context, action action) error {
	ignored, err := readFlags(c)
	switch {
	case err != nil:
		return usage(c, "%v", err)
	case c.Bool("help") || !c.Args().Present():
		cli.HelpPrinter(a.Err.W, cli.CommandHelpTemplate, c.Command)
		return exit.Silently(exit.Failed)
	case c.Bool("version"):
		fmt.Fprintln(a.Out.W, a.Version)
		return nil
	case len(ignored) > 0:
		a.Warn("ignoring what belongs to no flag: %s", units.Some(ignored, 5))
	}
	if c.IsSet("zookeeper") {
		if err := acceptZooKeeper(a, c); err != nil {
			return err
		}
	}
	return action(a, c)
}

func inSession(a *console.App, c *cli.Context, work func(dropin.Tool) error) error {
	return a.InSession(c, func(s *runs.Session) error { return work(dropin.Tool{Session: s, Out: a.Out.W}) })
}

func usage(c *cli.Context, format string, args ...any) error {
	return fmt.Errorf("%s; see kafka %s --help", fmt.Sprintf(format, args...), c.Command.Name)
}

// failOnStdout reports an error where kafka-reassign-partitions does.
func failOnStdout(a *console.App, c *cli.Context, err error) error {
	if _, noCluster := errors.AsType[*discovery.NotFoundError](err); err == nil || noCluster || c.Err() != nil {
		return err
	}
	failure, known := errors.AsType[*dropin.Failure](err)
	if !known {
		failure = &dropin.Failure{Text: "Error: " + err.Error()}
	}
	render.ApacheText(a.Out.W, failure.Text)
	return &exit.Error{Code: exit.Failed, Cause: failure.Cause}
}
