package console

import (
	"cmp"
	"time"

	"github.com/urfave/cli/v2"

	"kafka/internal/cluster/traffic"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/load"
)

// LookbackFlag is for every command that reads rates.
func LookbackFlag(category string) cli.Flag {
	flag := PresetFlag(category, "lookback", "find the busiest hour in this `DURATION`, or 0",
		units.Duration(traffic.DefaultLookback)).(*cli.StringFlag)
	flag.Action = func(c *cli.Context, _ string) error {
		_, err := lookbackSpan(c)
		return cmp.Or(needsLiveRates(c, "lookback"), err)
	}
	return flag
}

// needsLiveRates refuses a flag that says how to read rates, where none are read.
func needsLiveRates(c *cli.Context, flag string) error {
	if lacksTraffic(c) {
		return exit.Usage.Errorf("--%s says how --traffic is measured; add --traffic, or drop it", flag)
	}
	if c.IsSet("snapshot") {
		return exit.Usage.Errorf("a snapshot's rates are fixed; give --%s to `kafka snapshot --traffic`", flag)
	}
	return nil
}

func lacksTraffic(c *cli.Context) bool {
	return FindFlag(c.Command.Flags, "traffic") != nil && !c.Bool("traffic")
}

// lookback reads the flags and variables that say where past rates come from, if the command reads any.
func lookback(c *cli.Context) (l load.Lookback, err error) {
	l.Span, err = lookbackSpan(c)
	if err != nil || FindFlag(c.Command.Flags, "metrics-url") == nil || lacksTraffic(c) {
		return l, err
	}
	l.Metrics, err = Prometheus(c)
	if c.Command.Name == "heal" { // a token file that is gone must not stop a repair
		l.MetricsUnusable, err = err, nil
	}
	return l, err
}

func lookbackSpan(c *cli.Context) (time.Duration, error) {
	if !c.IsSet("lookback") {
		return traffic.DefaultLookback, nil
	}
	d, err := units.ParseDuration(c.String("lookback"))
	switch {
	case err != nil:
		return 0, exit.Usage.Errorf("--lookback: %w", err)
	case d != 0 && (d < time.Hour || d > traffic.MostLookback):
		return 0, exit.Usage.Errorf("--lookback must be from 1h to %s, or 0 for the live sample alone",
			units.Duration(traffic.MostLookback))
	}
	return d, nil
}
