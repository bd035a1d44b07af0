package apache

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/apache/dropin"
	"kafka/commands/internal/console"
	"kafka/internal/formats/units"
)

// describeName is a command of its own, since it reads flags and fails as Apache's script does.
const describeName = "log-dirs --describe"

// DescribeFlags returns the flags of kafka-log-dirs.sh.
func DescribeFlags() []cli.Flag {
	const in = "Apache's:"
	return []cli.Flag{
		console.SwitchFlag(in, "describe", "print what kafka-log-dirs.sh does"),
		console.TextFlag(in, "broker-list", "describe only these `IDS`"),
		console.TextFlag(in, "topic-list", "describe only these `TOPICS`"),
	}
}

// DescribeLogDirs returns the stand-in for kafka-log-dirs.sh.
func DescribeLogDirs(a *console.App) *cli.Command {
	return tool(a, describeLogDirs, &cli.Command{
		Name:   describeName,
		Hidden: true,
		Usage:  "stand in for Apache's kafka-log-dirs.sh",
		Description: `Takes Apache's flags, and prints its two lines and then its JSON. Every error
exits 1.

Examples:
  kafka log-dirs --describe --topic-list orders | tail -n +3 | jq .`,
		Flags: DescribeFlags(),
	})
}

// RouteDescribe sends log-dirs to Apache's dialect when it has --describe, or is called by the script's name.
func RouteDescribe(program *cli.App, calledBy string, args []string) []string {
	at := console.CommandAt(slices.Concat(program.Flags, DescribeFlags()), args)
	describes := slices.Contains(args, "--describe") || slices.Contains(args, "-describe")
	if at < len(args) && args[at] == "log-dirs" && (describes || strings.HasSuffix(calledBy, "kafka-log-dirs.sh")) {
		return slices.Concat([]string{describeName}, args[:at], args[at+1:])
	}
	return args
}

func describeLogDirs(a *console.App, c *cli.Context) (err error) {
	if !c.Bool("describe") {
		return errors.New("--describe is required; for a table, run kafka log-dirs")
	}
	var brokers []int32
	if list := c.String("broker-list"); console.CommaList(list) != nil {
		if brokers, err = units.ParseIDs(list); err != nil {
			return fmt.Errorf("--broker-list: %w", err)
		}
	}
	link, err := a.Connect(c)
	if err != nil {
		return err
	}
	defer link.Close()
	topics := console.CommaList(c.String("topic-list"))
	return dropin.DescribeLogDirs(c.Context, link.Client, a.Out.W, a.Err.W, brokers, topics)
}
