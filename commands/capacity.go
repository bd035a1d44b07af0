package commands

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/capacity"
	"kafka/internal/exit"
	"kafka/render"
)

func (a *app) capacityCommand() *cli.Command {
	const whatIf = "What if:"
	return &cli.Command{
		Name:  "capacity",
		Usage: "say whether the cluster is the right size",
		Description: `A cluster is big enough when any one broker's replicas fit on the others, within
the policy and --min-free. It is too big when a broker in every rack could go,
and they would still fit. This also shows what the loss of a broker or a rack
would do, and when each disk fills. With --metrics-url it shows CPU too. It
changes nothing, and exits 4 when the cluster is too small.

Examples:
  kafka capacity
  kafka capacity --growth 50 --add 3
  kafka capacity --metrics-url http://prometheus:9090
  kafka capacity --snapshot cluster.json --remove 7-9`,
		Flags: slices.Concat([]cli.Flag{
			console.TextFlag("", "snapshot", "judge this `FILE`, not the cluster"),
			console.PresetFlag("", "min-free", "`PERCENT` of a disk to keep free", "20"),
			console.PolicyFlag(""), console.LookbackFlag(""),
			listFlag(whatIf, "add", "`N` more brokers, or RACK=N, POOL=N, POOL/RACK=N"),
			listFlag(whatIf, "remove", "without these `IDS`"),
			console.TextFlag(whatIf, "growth", "`PERCENT` more data and traffic"),
		}, console.MetricsFlags(), paceFlags()),
		Action: a.capacity,
	}
}

func (a *app) capacity(c *cli.Context) error {
	options, err := runningOptions(c)
	flags := flagReader{Context: c, err: err}
	o := capacity.Options{
		Options: options, Add: map[string]int{}, Remove: flags.ids("remove"), Growth: parsed(&flags, "growth", parseGrowth),
	}
	total := 0
	for _, item := range flags.list("add") {
		at := strings.LastIndexByte(item, '=')
		count, err := parseCount(item[at+1:])
		if total += count; total > capacity.MostAdded {
			err = fmt.Errorf("the most is %d brokers", capacity.MostAdded)
		}
		flags.fail("add", err)
		o.Add[strings.TrimSpace(item[:max(at, 0)])] += count
	}
	if flags.err != nil {
		return flags.err
	}
	name, state, err := a.clusterToPlan(c, true)
	if err != nil {
		return err
	}
	report, err := exit.UnlessInterrupted(c.Context, func() (*capacity.Report, error) { return capacity.Assess(state, o) })
	if err != nil {
		return err
	}
	err = a.Show(c, report, func(t render.Terminal) { render.Capacity(t, name, *report, c.Bool("verbose")) })
	return cmp.Or(err, exit.If(report.Verdict == capacity.Under, exit.NeedsPerson))
}

func parseGrowth(text string) (float64, error) {
	percent, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "%")), 64)
	if inRange := percent > -100 && percent <= 1000; err != nil || !inRange {
		return 0, fmt.Errorf("%q is not a percentage above -100 and up to 1000", text)
	}
	return percent / 100, nil
}
