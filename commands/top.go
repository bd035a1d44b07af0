package commands

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/commands/internal/screen"
	"kafka/internal/cluster"
	"kafka/internal/events"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/top"
	"kafka/render"
)

func (a *app) topCommand() *cli.Command {
	return &cli.Command{
		Name:  "top",
		Usage: "watch brokers, hot partitions and reassignments live",
		Description: `Fills the terminal with each broker's disk, writes, reads and commit time, the
hottest partitions and topics, and the reassignment in progress. It changes
nothing. For a hot partition or a slow broker, it shows the command that would
relieve it.

The arrow keys narrow the view to one broker, Esc shows all again, and q quits.

With --once or --json, or without a terminal, it measures for one interval and
prints one frame. It exits 0 whatever it finds: use kafka status for alerts.

Examples:
  kafka top
  kafka top --once --broker 3
  kafka top --json | jq '.partitions[0]'`,
		Flags: append([]cli.Flag{
			console.SwitchFlag("", "once", "print one frame and exit"),
			console.PresetFlag("", "interval", "`DURATION` between frames, 1s or more", "3s"),
			console.TextFlag("", "broker", "show only the partitions of this broker `ID`"),
		}, console.MetricsFlags()...),
		Action: a.top,
	}
}

func (a *app) top(c *cli.Context) error {
	flags := flagReader{Context: c}
	interval, only := parsed(&flags, "interval", units.ParseDuration), parsed(&flags, "broker", units.ParseIDs)
	switch {
	case flags.err != nil:
		return flags.err
	case interval < time.Second:
		return exit.Usage.Errorf("--interval must be 1s or more, since each frame has every broker list its logs")
	case len(only) > 1:
		return exit.Usage.Errorf("--broker takes one id")
	}
	once := c.Bool("once") || c.Bool("json") || !a.Out.IsTTY || !a.ReadsTerminal()
	if !once && c.Bool("verbose") {
		return exit.Usage.Errorf("--verbose would write over the screen; add --once, or drop it")
	}
	prometheus, err := console.Prometheus(c)
	if err != nil {
		return err
	}
	link, err := a.Connect(c)
	if err != nil {
		return err
	}
	defer link.Close()
	ctx, stop := context.WithCancel(c.Context)
	defer stop()
	watcher := a.topWatcher(link, interval)
	watcher.Prometheus = prometheus
	next := watcher.Next
	if once {
		next = watcher.Once
	}
	frame, err := next(ctx)
	if err != nil {
		return err
	}
	var broker *int32
	if len(only) > 0 {
		ids := lists.Map(frame.Brokers, func(b top.Broker) int32 { return b.ID })
		if !slices.Contains(ids, only[0]) {
			return exit.Refuse("--broker: the cluster has no broker %d, only %s", only[0], units.Brokers(ids))
		}
		broker = &only[0]
	}
	if !once {
		return screen.Show(ctx, a.In, a.Out, watcher, frame, broker)
	}
	frame = frame.NarrowedTo(broker)
	return a.Show(c, frame, func(t render.Terminal) { render.PrintTop(t, frame) })
}

func (a *app) topWatcher(link *console.Link, interval time.Duration) *top.Watcher {
	return &top.Watcher{
		Admin: admin.New(link.Onlooker()), Groups: link, Interval: interval, MinFree: runs.DefaultMinFree,
		Events: events.NewFeed(link.Apart().Runs(true).Topic.Ledger),
		LoadPolicy: func(ctx context.Context, state *cluster.Cluster) (warnings []string) {
			source := a.Policies(link, nil)
			source.Warn = func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }
			_ = source.Load(ctx, state) // with no stand-in, it fails only if ctx has ended
			return warnings
		},
	}
}
