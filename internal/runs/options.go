package runs

import (
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/formats/units"
	"kafka/internal/formats/window"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/store"
)

// The defaults of --tolerance and --min-free, for the commands that lack those flags.
const (
	DefaultTolerance = 0.05
	DefaultMinFree   = 0.20
)

// Options say how to carry a run out.
type Options struct {
	journal.Settings
	// Given tells the settings that were named from defaults. Only they replace those of a run that is resumed.
	Given  Given
	DryRun bool
	// Resume carries on an unfinished run, and never starts one.
	Resume bool
	// Queue records the run for someone to resume, and starts nothing.
	Queue bool
	// Unattended is set where no person is there. It ends no pause, and leaves a run queued that cannot advance.
	Unattended *store.Unattended
}

// Given has a switch for each setting that has a default.
type Given struct{ Throttle, Headroom, DiskRate, MaxMoves, MinFree, Detach, Windows, MaxLatency bool }

// over returns the stored settings of a run, with the given ones in their place.
func (o Options) over(s journal.Settings) journal.Settings {
	if o.Given.Throttle {
		s.Throttle, s.Rate = o.Throttle, o.Rate
	}
	if o.Given.Headroom {
		s.Headroom = o.Headroom
	}
	if o.Given.DiskRate {
		s.DiskRate = o.DiskRate
	}
	if o.Given.MaxMoves {
		s.MaxMoves = o.MaxMoves
	}
	if o.Given.MaxLatency {
		s.MaxLatencyMillis = o.MaxLatencyMillis
	}
	if o.Given.MinFree {
		s.MinFree = o.MinFree
	}
	if o.Given.Windows {
		s.Windows = o.Windows
	}
	s.Detach, s.Forced = o.Detach || (s.Detach && o.Resume && !o.Queue && !o.Given.Windows), s.Forced || o.Forced
	return s
}

// under returns the options with the policy's defaults for those that were not given.
func (o Options) under(p *policy.Policy) Options {
	if p == nil {
		return o
	}
	// The policy's reader has checked these texts. A headroom that is typed asks for the auto throttle.
	if text := p.Runs.Throttle; text != "" && !o.Given.Throttle && !o.Given.Headroom {
		o.Throttle, o.Rate, _ = ParseThrottle(text)
	}
	if text := p.Runs.Headroom; text != "" && !o.Given.Headroom {
		o.Headroom, _ = units.ParseRate(text)
	}
	if text := p.Runs.DiskThrottle; text != "" && !o.Given.DiskRate {
		o.DiskRate, _ = ParseDiskRate(text)
	}
	if p.Runs.MaxMoves > 0 && !o.Given.MaxMoves {
		o.MaxMoves = p.Runs.MaxMoves
	}
	if text := p.Runs.MaxLatency; text != "" && !o.Given.MaxLatency {
		o.MaxLatencyMillis, _ = units.ParseMaxLatency(text)
	}
	if !o.Given.Windows && !o.Detach {
		// Where this host cannot name its zone, the run must fail on the text and not go without a window.
		o.Windows = p.Runs.Windows
		if windows, err := window.Parse(o.Windows); err == nil {
			o.Windows = windows.Texts()
		}
	}
	if !o.Given.MinFree {
		o.MinFree = p.MinFree(o.MinFree)
	}
	return o
}

func (j Job) under(p *policy.Policy) Job {
	if j.Options = j.Options.under(p); !j.Given.MinFree {
		j.Planning.MinFree = p.MinFree(j.Planning.MinFree)
	}
	return j
}

// ParseThrottle reads auto, off or a rate, as a flag or the policy gives it, into a run's Throttle and Rate.
func ParseThrottle(text string) (mode string, rate int64, err error) {
	if mode = strings.ToLower(strings.TrimSpace(text)); mode == journal.ThrottleAuto || mode == journal.ThrottleOff {
		return mode, 0, nil
	}
	rate, err = units.ParseRate(text)
	return journal.ThrottleFixed, rate, err
}

// ParseDiskRate reads the same words into a run's DiskRate.
func ParseDiskRate(text string) (int64, error) {
	mode, rate, err := ParseThrottle(text)
	if mode == journal.ThrottleOff {
		return -1, nil
	}
	return rate, err
}

// Under returns the settings of a new run: the flags that were given, then the policy's, then the defaults.
func (o Options) Under(c *cluster.Cluster) journal.Settings { return o.under(c.Policy).Settings }
