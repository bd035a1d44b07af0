package commands

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/maintenance"
	"kafka/internal/maintenance/shell"
	"kafka/internal/runs"
	"kafka/render"
)

func (a *app) restartCommand() *cli.Command {
	return &cli.Command{
		Name:  "restart",
		Usage: "restart every node in turn, when each is safe",
		Description: `Shows the order and asks. Then, for each broker and controller: runs the check,
waits until it can stop, runs COMMAND with sh, sees that it went and came back
in sync and is not slow, and gives it its leaders back. The active controller
goes last. --brokers keeps the order given, so the first is a canary.

COMMAND must stop the node and start it again. It and the check get
KAFKA_BROKER_ID, KAFKA_BROKER_HOST and KAFKA_BROKER_RACK in their environment.
If it fails, or a wait runs out, the restart halts with exit code 4, and ends
all that COMMAND has started. No other run can begin meanwhile, and --resume
carries it on from any host.

Examples:
  kafka restart --exec 'ssh "$KAFKA_BROKER_HOST" sudo systemctl restart kafka'
  kafka restart --by-rack --dry-run
  kafka restart --exec ./bounce.sh --check ./no-alerts.sh --pause 5m
  kafka restart --resume --exec ./bounce.sh`,
		Flags: []cli.Flag{
			console.TextFlag("", "exec", "the `COMMAND` that restarts one node"),
			console.TextFlag("", "check", "a `COMMAND` that must succeed before each node"),
			listFlag("", "brokers", "only these `IDS`, of any nodes, in this order"),
			console.SwitchFlag("", "by-rack", "take a rack at a time, where that is safe"),
			&cli.DurationFlag{Name: "pause", Usage: "rest for `DURATION` between nodes", DefaultText: "0s"},
			&cli.GenericFlag{Name: "window", Value: &repeated{}, Usage: "stop nodes only within these `HOURS`, or off"},
			ignoreTopicsFlag(),
			console.SwitchFlag("", "resume", "carry on the restart that is unfinished"),
			&cli.DurationFlag{Name: "max-wait", Usage: "halt when a wait has taken `DURATION`", Value: 30 * time.Minute,
				DefaultText: "30m", Action: positiveMaxWait},
			console.SwitchFlag("", "dry-run", "show the order, and change nothing"),
			console.SwitchFlag("", "force", "go ahead although some topics cannot spare a broker"),
			yesFlag(""),
		},
		Action: a.restart,
	}
}

func (a *app) restart(c *cli.Context) error {
	flags := flagReader{Context: c}
	o := maintenance.RestartOptions{
		ByRack: c.Bool("by-rack"), Force: c.Bool("force"), DryRun: c.Bool("dry-run"), Resume: c.Bool("resume"),
		IgnoreTopics: flags.list("ignore-topics"), MaxWait: c.Duration("max-wait"), Pause: c.Duration("pause"),
		PauseGiven: c.IsSet("pause"), WindowsGiven: c.IsSet("window"), Start: a.starter(c.String("exec")),
	}
	if c.IsSet("brokers") {
		var err error
		o.Nodes, err = units.ParseIDsInOrder(strings.Join(flags.list("brokers"), ","))
		flags.fail("brokers", err)
	}
	if o.WindowsGiven {
		o.Windows = windowsOf(&flags)
	}
	if c.IsSet("check") {
		o.Check = a.starter(c.String("check"))
	}
	switch {
	case flags.err != nil:
		return flags.err
	case o.Pause < 0:
		return exit.Usage.Errorf("--pause cannot be negative; give a duration such as 5m")
	case o.Check != nil && strings.TrimSpace(c.String("check")) == "":
		return exit.Usage.Errorf("--check needs a COMMAND, since an empty one always succeeds")
	case strings.TrimSpace(c.String("exec")) == "" && !o.DryRun:
		return exit.Usage.Errorf("restart needs --exec COMMAND, which restarts the node in $KAFKA_BROKER_ID")
	}
	return a.OnLink(c, func(s *runs.Session, link *console.Link) error {
		o.Preview = func(r *maintenance.Restart) {
			if !o.DryRun {
				render.RestartOrder(a.Err, s.Name, *r)
			} else if !c.Bool("json") {
				render.RestartOrder(a.Out, s.Name, *r)
			}
		}
		result, err := maintenance.Roll(c.Context, s, link, o)
		if result == nil && err != nil {
			return err
		}
		shown := cmp.Or(result, &maintenance.Restart{ClusterID: link.ClusterID(), State: "finished"})
		return cmp.Or(a.Show(c, shown, func(t render.Terminal) { render.Restarted(t, result) }), err)
	})
}

// starter returns what starts one of the operator's commands for a node.
func (a *app) starter(command string) func(maintenance.Node) maintenance.Command {
	return func(n maintenance.Node) maintenance.Command {
		env := append(os.Environ(),
			fmt.Sprint("KAFKA_BROKER_ID=", n.ID), "KAFKA_BROKER_HOST="+n.Host, "KAFKA_BROKER_RACK="+n.Rack)
		return shell.Start(command, env, a.Err.W)
	}
}
