package apache

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/apache/dropin"
	"kafka/commands/internal/console"
	"kafka/internal/cluster"
	"kafka/internal/formats/planfile"
	"kafka/internal/lists"
	"kafka/render"
)

// LeaderElection returns the stand-in for kafka-leader-election.sh.
func LeaderElection(a *console.App) *cli.Command {
	return tool(a, leaderElection, &cli.Command{
		Name:  "leader-election",
		Usage: "stand in for Apache's kafka-leader-election.sh",
		Description: `Takes Apache's flags, prints its lines and keeps its exit codes, so that old
runbooks work. It never asks, even before an unclean election, which can lose
acknowledged records. Every error exits 1.

Examples:
  kafka leader-election --election-type preferred --all-topic-partitions
  kafka leader-election --election-type unclean --topic orders --partition 3`,
		Flags: []cli.Flag{
			console.TextFlag("", "election-type", "`TYPE`: preferred, or unclean where there is no leader"),
			console.SwitchFlag("", "all-topic-partitions", "every partition that needs it"),
			console.TextFlag("", "topic", "the `TOPIC` of one partition"),
			console.TextFlag("", "partition", "the `NUMBER` of that partition"),
			console.TextFlag("", "path-to-json-file", "a `FILE` that lists partitions"),
			console.TextFlag(console.ConnectionFlags, "admin.config", "the old name of --command-config `FILE`"),
			zooKeeperFlag(),
		},
	})
}

func leaderElection(a *console.App, c *cli.Context) error {
	kind := strings.ToUpper(c.String("election-type"))
	if err := checkElectionFlags(c, kind); err != nil {
		return usage(c, "%v", err)
	}
	partitions, err := namedPartitions(a, c)
	if err != nil {
		return err
	}
	if c.IsSet("admin.config") {
		render.ApacheText(a.Out.W, render.ApacheAdminConfig)
		if err := c.Set("command-config", c.String("admin.config")); err != nil {
			return err
		}
	}
	return inSession(a, c, func(t dropin.Tool) error { return t.ElectLeaders(c.Context, kind, partitions) })
}

func checkElectionFlags(c *cli.Context, kind string) error {
	selectors := lists.Filter([]string{"topic", "all-topic-partitions", "path-to-json-file"}, c.IsSet)
	switch {
	case kind != "PREFERRED" && kind != "UNCLEAN":
		return errors.New("--election-type must be given, as preferred or unclean")
	case len(selectors) != 1:
		return errors.New("give exactly one of --topic, --all-topic-partitions and --path-to-json-file")
	case c.IsSet("topic") != c.IsSet("partition"):
		return errors.New("--topic and --partition go together")
	case c.IsSet("admin.config") && c.IsSet("command-config"):
		return errors.New("--admin.config is the old name of --command-config; give one of them")
	}
	return nil
}

// namedPartitions returns those of --topic or the file, sorted, and nil for all.
func namedPartitions(a *console.App, c *cli.Context) ([]cluster.TopicPartition, error) {
	switch {
	case c.IsSet("topic"):
		partition, err := strconv.ParseInt(c.String("partition"), 10, 32)
		if err != nil {
			return nil, usage(c, "--partition takes a whole number, not %q", c.String("partition"))
		}
		return []cluster.TopicPartition{{Topic: c.String("topic"), Partition: int32(partition)}}, nil
	case c.IsSet("path-to-json-file"):
		partitions, err := console.ReadWith(a, c.String("path-to-json-file"), planfile.ParsePartitions)
		slices.SortFunc(partitions, cluster.TopicPartition.Compare)
		return append([]cluster.TopicPartition{}, partitions...), err
	}
	return nil, nil
}
