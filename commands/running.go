package commands

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/formats/window"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
)

const runningCategory = "Running:"

// paceFlags set how fast a plan is copied, and so how long a preview says it takes.
func paceFlags() []cli.Flag {
	const in = runningCategory
	return []cli.Flag{
		console.PresetFlag(in, "throttle", "`RATE` for each broker, auto or off", journal.ThrottleAuto),
		console.PresetFlag(in, "headroom", "`RATE` that auto adds to traffic", "50MB/s"),
		console.TextFlag(in, "disk-throttle", "`RATE` between a broker's disks, or off"),
		console.PresetFlag(in, "max-moves", "`N` moves at a time on a broker", "5"),
		console.PresetFlag(in, "max-latency", "`DURATION` it may add to writes, or off", journal.DefaultMaxLatency.String()),
	}
}

func runningFlags() []cli.Flag {
	const in = runningCategory
	return append(paceFlags(),
		console.SwitchFlag(in, "dry-run", "preview and check, and change nothing"),
		console.SwitchFlag(in, "detach", "submit everything and return"),
		console.SwitchFlag(in, "queue", "record the run for whoever resumes it, and return"),
		windowFlag(),
		console.SwitchFlag(in, "force", "go ahead although a safety check objects"),
		yesFlag(in),
	)
}

func windowFlag() cli.Flag {
	return &cli.GenericFlag{
		Category: runningCategory, Name: "window", Value: &repeated{}, Usage: "start moves only within these `HOURS`, or off",
	}
}

func runningOptions(c *cli.Context) (runs.Options, error) {
	flags := flagReader{Context: c}
	var s journal.Settings
	var err error
	s.Throttle, s.Rate, err = runs.ParseThrottle(c.String("throttle"))
	flags.fail("throttle", err)
	s.Headroom = parsed(&flags, "headroom", units.ParseRate)
	s.DiskRate = parsed(&flags, "disk-throttle", runs.ParseDiskRate)
	s.MaxMoves = parsed(&flags, "max-moves", parseCount)
	s.MaxLatencyMillis = parsed(&flags, "max-latency", units.ParseMaxLatency)
	s.MinFree = parsed(&flags, "min-free", units.ParsePercent)
	s.Detach, s.Forced = c.Bool("detach"), c.Bool("force")
	if c.IsSet("window") {
		s.Windows = windowsOf(&flags)
	}
	if s.Detach && (c.Bool("queue") || len(s.Windows) > 0) {
		return runs.Options{}, exit.Usage.Errorf(
			"--detach submits everything now, so it cannot go with --queue or --window; give one or the other")
	}
	if s.Detach && c.IsSet("max-latency") && s.MaxLatencyMillis > 0 {
		return runs.Options{}, exit.Usage.Errorf(
			"--detach leaves nothing running that could keep to --max-latency; give one or the other")
	}
	return runs.Options{Settings: s, Queue: c.Bool("queue"), DryRun: c.Bool("dry-run"), Resume: c.Bool("resume"),
		Given: runs.Given{
			Throttle: c.IsSet("throttle"), Headroom: c.IsSet("headroom"), DiskRate: c.IsSet("disk-throttle"),
			MaxMoves: c.IsSet("max-moves"), MinFree: c.IsSet("min-free"), Detach: c.IsSet("detach"),
			Windows: c.IsSet("window"), MaxLatency: c.IsSet("max-latency"),
		}}, flags.err
}

// repeated is the value of a flag that may be given several times, and whose commas are its own.
type repeated []string

func (r *repeated) Set(text string) error {
	*r = append(*r, text)
	return nil
}

func (r *repeated) String() string { return strings.Join(*r, "; ") }

// windowsOf returns each --window with its zone, so that every host reads it alike.
func windowsOf(flags *flagReader) []string {
	texts := *flags.Generic("window").(*repeated)
	if len(texts) == 1 && strings.EqualFold(strings.TrimSpace(texts[0]), "off") {
		return nil
	}
	windows, err := window.Parse(texts)
	if err != nil {
		flags.err = errors.Join(flags.err, exit.Usage.Errorf("--window: %w", err))
	}
	return windows.Texts()
}
