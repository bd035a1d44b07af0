// Package commands is the command line of kafka. Each command has a file: flags
// in, one call down, one result to render.
package commands

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/apache"
	"kafka/commands/help"
	"kafka/commands/internal/console"
	"kafka/internal/exit"
	"kafka/render"
)

const programDescription = `On a broker it needs no configuration: it reads the broker's own properties.
Elsewhere, give --bootstrap-server. Flags work before or after the command.

Any other NAME runs the plugin kafka-NAME or kafka-NAME.sh, such as Apache's
kafka-topics.sh, with the connection filled in.

Examples:
  kafka status
  kafka reassign --remove 3 --dry-run
  kafka verify --wait
  kafka help reassign`

// Streams are the standard streams of one invocation.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// app has a method for each command.
type app struct{ console.App }

// builtins lists the commands by job, in the order that help shows them.
func (a *app) builtins() []*cli.Command {
	return slices.Concat(
		group("See the cluster",
			a.statusCommand(),
			a.topCommand(),
			a.eventsCommand(),
			a.logDirsCommand(),
			a.capacityCommand(),
			a.snapshotCommand(),
		),
		group("Move partitions",
			a.reassignCommand(),
			a.planCommand(),
			a.leaderElectCommand(),
		),
		group("Follow, steer and undo moves",
			a.verifyCommand(),
			a.throttleCommand(),
			a.pauseCommand(),
			a.resumeCommand(),
			a.cancelCommand(),
			a.historyCommand(),
			a.rollbackCommand(),
		),
		group("Maintain brokers",
			a.okToStopCommand(),
			a.releaseCommand(),
			a.restartCommand(),
			a.retireCommand(),
		),
		group("Keep the cluster in shape",
			a.policyCommand(),
			a.healCommand(),
		),
		group("Stand in for Apache's scripts",
			apache.ReassignPartitions(&a.App),
			apache.LeaderElection(&a.App),
			apache.DescribeLogDirs(&a.App),
		),
		group("Set up",
			a.connectionCommand(),
			help.Plugins(&a.App),
			help.Completion(&a.App),
			help.Command(a.runPlugin),
		),
	)
}

func group(job string, commands ...*cli.Command) []*cli.Command {
	for _, command := range commands {
		command.Category = job
	}
	return commands
}

// Run runs one command line. argv[0] may name the command, as in kafka-verify.
func Run(ctx context.Context, argv []string, streams Streams, version string) error {
	a := &app{console.App{
		In: streams.In, Out: render.NewTerminal(streams.Out), Err: render.NewTerminal(streams.Err),
		Version: buildVersion(version),
	}}
	program := a.program()
	if len(argv) == 2 && argv[1] == help.CompleteWord {
		help.Complete(ctx, &a.App, program)
		return nil
	}
	typed := apache.RouteDescribe(program, argv[0], calledAs(program, argv))
	args, err := help.Arrange(program, typed)
	command, _ := help.Split(program, typed)
	out := &document{out: a.Out.W}
	inJSON := asksForJSON(typed) && (command == nil || !command.SkipFlagParsing)
	if inJSON && command != nil {
		a.Out.W = out
	}
	if err = exit.Usage.Wrap(err); err == nil {
		err = program.RunContext(ctx, append([]string{"kafka"}, args...))
	}
	if _, coded := errors.AsType[*exit.Error](err); err != nil && ctx.Err() != nil && !coded {
		err = exit.Signaled.Errorf("interrupted")
	}
	// A plugin that has run has only an exit code for us, and stdout was its own.
	if inJSON && (command != nil || (err != nil && err.Error() != "")) {
		return cmp.Or(err, out.end(err))
	}
	return err
}

// PrintError writes the error that Run returned, unless that only sets the exit code.
func PrintError(w io.Writer, err error) {
	if err != nil && err.Error() != "" {
		render.Failure(w, err.Error())
	}
}

func (a *app) program() *cli.App {
	program := &cli.App{
		Name:        "kafka",
		HelpName:    "kafka",
		Usage:       "move Apache Kafka partitions safely",
		UsageText:   "kafka COMMAND [FLAGS] [ARGUMENTS]",
		Version:     a.Version,
		Description: programDescription,
		Flags:       append(console.GlobalFlags(), cli.HelpFlag),
		Commands:    a.builtins(),
		Reader:      a.In, Writer: a.Out.W, ErrWriter: a.Err.W,
		OnUsageError:    usageError,
		CommandNotFound: func(c *cli.Context, _ string) { _ = cli.ShowAppHelp(c) }, // after --help
		ExitErrHandler:  func(*cli.Context, error) {},                              // main alone exits
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return a.runPlugin(c, c.Args().First(), c.Args().Tail())
			}
			return help.Overview(&a.App, c)
		},
	}
	for _, command := range program.Commands {
		command.OnUsageError, command.HideHelpCommand = usageError, true
		if !command.SkipFlagParsing {
			command.Flags = append(command.Flags, console.GlobalFlags()...)
		}
	}
	return program
}

// calledAs turns `kafka-verify ARGS` into `verify ARGS`.
func calledAs(program *cli.App, argv []string) []string {
	name, linked := strings.CutPrefix(strings.TrimSuffix(filepath.Base(argv[0]), ".sh"), "kafka-")
	if linked && program.Command(name) != nil {
		return slices.Concat([]string{name}, argv[1:])
	}
	return argv[1:]
}

func usageError(c *cli.Context, err error, _ bool) error {
	return exit.Usage.Errorf("%v; see %s --help", err, c.Command.HelpName)
}

// buildVersion falls back on what `go install` recorded.
func buildVersion(linked string) string {
	if linked != "" {
		return linked
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
