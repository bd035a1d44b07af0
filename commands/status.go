package commands

import (
	"cmp"
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/cluster"
	"kafka/internal/events"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/heal"
	"kafka/internal/health"
	"kafka/internal/load/latency"
	"kafka/internal/marks"
	"kafka/internal/planner"
	"kafka/internal/policies"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/statedir"
	"kafka/render"
)

func (a *app) statusCommand() *cli.Command {
	return &cli.Command{
		Name:  "status",
		Usage: "show brokers, balance, and what needs attention",
		Description: `Shows brokers, racks, disks, the balance score and the moves in flight, then
each finding with the command that mends it. It changes nothing. The exit
code is 4 when data or availability is at risk.

For under half a second it also times live writes, from their offsets, and
warns of a broker that makes them wait.

--wait returns once every replica is in sync and its broker answers, and
keeps trying while the cluster cannot be reached.

--prometheus prints metrics for node_exporter's textfile collector. It exits
0 whatever it finds, so that bad news is published too. If it cannot read the
cluster, it prints only kafka_status_up, as 0.

Examples:
  kafka status
  systemctl restart kafka && kafka status --wait --max-wait 30m
  kafka status --prometheus > kafka.tmp && mv kafka.tmp kafka.prom`,
		Flags: []cli.Flag{
			console.SwitchFlag("", "wait", "return when every replica is in sync"),
			&cli.DurationFlag{Name: "max-wait", Usage: "give up waiting after `DURATION`", DefaultText: "never",
				Action: positiveMaxWait},
			console.SwitchFlag("", "prometheus", "print Prometheus's text format"),
			console.PresetFlag("", "min-free", "warn of a disk with under `PERCENT` free", "20"),
			console.PolicyFlag(""),
		},
		Action: a.status,
	}
}

func (a *app) status(c *cli.Context) error {
	flags := flagReader{Context: c}
	minFree := parsed(&flags, "min-free", units.ParsePercent)
	switch {
	case flags.err != nil:
		return flags.err
	case c.Bool("prometheus") && c.Bool("json"):
		return exit.Usage.Errorf("--prometheus and --json are two formats; give one")
	}
	standIn, err := a.StandIn(c)
	if err != nil {
		return err
	}
	source := &policies.Source{}
	var kafka admin.Admin
	var times latency.Reading
	complete := func(ctx context.Context, state *cluster.Cluster) (err error) {
		if times, err = latency.Measure(ctx, kafka, state, latency.Glance); err != nil {
			return err
		}
		return source.Load(ctx, state)
	}
	watch := health.Watch{Say: a.Say, Complete: complete, Dial: func() (health.Link, error) {
		link, err := a.Connect(c)
		if err != nil {
			return nil, err
		}
		source, kafka = a.Policies(link, standIn), admin.New(link)
		return link.Onlooker(), nil
	}}
	state, err := watch.Look(c.Context, c.Bool("wait"), c.Duration("max-wait"))
	if err != nil && c.Bool("prometheus") && c.Err() == nil {
		a.Warn("%v", err)
		var bootstrap []string
		if found, err := a.Discover(c); err == nil {
			bootstrap = found.Bootstrap
		}
		return render.PrometheusFailure(a.Out.W, bootstrap, string(exit.KindOf(err)))
	}
	if err != nil {
		return err
	}
	runs.WarnOfHiddenTopics(a.Warn, state)
	if !c.IsSet("min-free") {
		minFree = state.Policy.MinFree(minFree)
	}
	report := health.Assess(state, times, planner.Score(state, nil, nil), minFree)
	report.Reservations = marks.Stops(marks.Reserved(state, time.Now()))
	report.Heal = heal.Outlook(state, time.Now(), minFree)
	if dir := statedir.Open(state.ID); report.Heal != nil {
		report.HealObserved = events.LastObserved(dir, dir.Shared())
	}
	if c.Bool("prometheus") {
		return render.Prometheus(a.Out.W, report)
	}
	err = a.Show(c, report, func(t render.Terminal) { render.Status(t, report, c.Bool("verbose")) })
	return cmp.Or(err, exit.If(report.AtRisk, exit.NeedsPerson))
}
