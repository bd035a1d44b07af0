package commands

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/maintenance"
	"kafka/internal/runs"
	"kafka/render"
)

func (a *app) okToStopCommand() *cli.Command {
	return &cli.Command{
		Name:      "ok-to-stop",
		Usage:     "say whether brokers or controllers can stop now",
		ArgsUsage: "[IDS]",
		Description: `Exits 0 only if, with those nodes gone, no partition goes offline or under its
min.insync.replicas, and the controllers keep a caught-up majority. Otherwise
it exits 4, with each reason and its cure. With no IDS and no --rack it asks
for this host's own node.

A yes reserves the stop: other hosts count the nodes as gone until they are
back in sync, or for 5 minutes if they never go. kafka release ends that.

Examples:
  kafka ok-to-stop && systemctl stop kafka
  kafka ok-to-stop 3,4 --dry-run
  kafka ok-to-stop --rack east --wait --max-wait 30m`,
		Flags: []cli.Flag{
			console.TextFlag("", "rack", "every broker of the rack `NAME`"),
			console.SwitchFlag("", "wait", "wait for a yes, unless only a change can bring one"),
			&cli.DurationFlag{Name: "max-wait", Usage: "give up waiting after `DURATION`", DefaultText: "never",
				Action: positiveMaxWait},
			ignoreTopicsFlag(),
			console.SwitchFlag("", "dry-run", "only ask, and reserve nothing"),
		},
		Action: a.okToStop,
	}
}

func ignoreTopicsFlag() cli.Flag {
	return listFlag("", "ignore-topics", "accept that these `TOPICS` go down: names or globs")
}

func (a *app) okToStop(c *cli.Context) error {
	ids, err := idsInArguments(c)
	switch {
	case err != nil:
		return err
	case ids != nil && c.IsSet("rack"):
		return exit.Usage.Errorf("IDS and --rack each name the nodes; give one or the other")
	}
	flags := flagReader{Context: c}
	o := maintenance.StopOptions{
		Nodes: ids, Rack: c.String("rack"), IgnoreTopics: flags.list("ignore-topics"), DryRun: c.Bool("dry-run"),
		Wait: c.Bool("wait"), MaxWait: c.Duration("max-wait"),
	}
	return a.OnLink(c, func(s *runs.Session, link *console.Link) error {
		if ids == nil && o.Rack == "" {
			own, err := link.Found.OwnNode(link.ClusterID())
			if o.Nodes = []int32{own}; err != nil {
				return err
			}
		}
		verdict, err := maintenance.OKToStop(c.Context, s, o)
		if err != nil {
			return err
		}
		err = a.Show(c, verdict, func(t render.Terminal) { render.StopVerdict(t, *verdict, c.Bool("verbose")) })
		return cmp.Or(err, exit.If(!verdict.OK, exit.NeedsPerson))
	})
}

// idsInArguments returns nil where there are no arguments.
func idsInArguments(c *cli.Context) ([]int32, error) {
	if !c.Args().Present() {
		return nil, nil
	}
	ids, err := units.ParseIDs(strings.Join(c.Args().Slice(), ","))
	return ids, exit.Usage.Wrap(err)
}
