package commands

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/runs/admin"
	"kafka/render"
)

func (a *app) leaderElectCommand() *cli.Command {
	return &cli.Command{
		Name:      "leader-elect",
		Usage:     "give partitions their preferred leaders",
		ArgsUsage: "[PARTITION...]",
		Description: `Makes the first replica of each partition its leader, and waits until the
brokers show it. With no partition or topic named, it covers the cluster.

--unclean brings a named partition that has no leader back online on any live
replica. That can lose acknowledged records, so it asks first.

Examples:
  kafka leader-elect
  kafka leader-elect --topics 'orders*'
  kafka leader-elect --unclean orders-3`,
		Flags: []cli.Flag{
			console.SwitchFlag("", "all", "every partition, which is the default"),
			listFlag("", "topics", "only these `TOPICS`: names or globs"),
			listFlag("", "partitions", "only these `PARTITIONS`, such as orders-0"),
			console.SwitchFlag("", "unclean", "elect an out-of-sync replica where there is no leader"),
			yesFlag(""),
		},
		Action: a.leaderElect,
	}
}

func (a *app) leaderElect(c *cli.Context) error {
	flags := flagReader{Context: c}
	topics, names := flags.list("topics"), append(flags.list("partitions"), c.Args().Slice()...)
	switch {
	case c.Bool("all") && len(topics)+len(names) > 0:
		return exit.Usage.Errorf("--all cannot go with topics or partitions; give one or the other")
	case c.Bool("unclean") && (len(names) == 0 || len(topics) > 0):
		return exit.Usage.Errorf("--unclean can lose records, so name each partition, as in: " +
			"kafka leader-elect --unclean orders-0")
	}
	link, err := a.Connect(c)
	if err != nil {
		return err
	}
	defer link.Close()
	var unclean admin.Consent
	if c.Bool("unclean") {
		unclean = func(state *cluster.Cluster, leaderless []*cluster.Partition, topics []string) error {
			eligible, err := link.EligibleLeaders(c.Context, topics)
			if err != nil {
				return err
			}
			a.Say("%s", link.Name)
			render.UncleanPreview(a.Err, state, leaderless, eligible)
			return a.Confirm(c, "Elect uncleanly for "+units.Count(len(leaderless), "partition")+"?")
		}
	}
	election, err := admin.New(link).ElectNamed(c.Context, topics, names, unclean)
	if err != nil {
		return err
	}
	a.recordElection(c, link.Runs(console.KeepsRunsLocal()).Topic, election)
	err = a.Show(c, election, func(t render.Terminal) { render.Election(t, election, c.Bool("verbose")) })
	return cmp.Or(err, exit.Denied.Mark(exit.If(election.Denied, exit.Failed)),
		exit.If(len(election.Failed) > 0, exit.Failed))
}
