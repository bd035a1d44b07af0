package commands

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/runs"
	"kafka/internal/runs/executor"
	"kafka/internal/throttle"
	"kafka/render"
)

func (a *app) throttleCommand() *cli.Command {
	return &cli.Command{
		Name:      "throttle",
		Usage:     "show, set or clear replication throttles",
		ArgsUsage: "[show | set RATE | clear]",
		Description: `show lists every rate and list, and whether each is in use.

set changes the rate of the moves in flight, whoever started them. A running
kafka reassign adopts it for the rest of its run. With --catch-up it throttles
the out-of-sync replicas of --brokers instead, for refilling an emptied disk.

clear removes throttles, and asks first if a copy is using one. Standing policy
(* lists, their rates, and cluster-wide defaults) stays unless --all is given.

Examples:
  kafka throttle
  kafka throttle set 100MB/s
  kafka throttle set 30MB/s --catch-up --brokers 3
  kafka throttle clear`,
		Flags: []cli.Flag{
			listFlag("", "brokers", "only these brokers: `IDS`"),
			console.SwitchFlag("", "catch-up", "set: throttle the brokers' out-of-sync replicas"),
			console.SwitchFlag("", "disk", "set: only the rate between a broker's disks"),
			console.SwitchFlag("", "force", "set: accept a rate under 1 kB/s"),
			console.SwitchFlag("", "all", "clear: standing policy too"),
			yesFlag(""),
		},
		Action: a.throttle,
	}
}

func (a *app) throttle(c *cli.Context) error {
	flags := flagReader{Context: c}
	verb, change := cmp.Or(strings.ToLower(c.Args().First()), "show"), throttle.Change{
		Brokers: flags.ids("brokers"), DiskOnly: c.Bool("disk"), CatchUp: c.Bool("catch-up"),
	}
	err := cmp.Or(flags.err, checkThrottleUsage(c, verb))
	if err == nil && verb == "set" {
		change.Rate, err = rateToSet(c)
	}
	if err != nil {
		return err
	}
	return a.InSession(c, func(s *runs.Session) error {
		switch verb {
		case "set":
			set, err := s.SetRate(c.Context, change)
			if err != nil {
				return err
			}
			a.recordRate(c, s.Runs.Topic, change)
			return a.Show(c, set, func(t render.Terminal) { render.ThrottleSet(t, change, set.Effect, len(set.Runs)) })
		case "clear":
			return a.clearThrottles(c, s, change.Brokers)
		}
		survey, err := runs.Throttles(c.Context, s.Admin, change.Brokers)
		if err != nil {
			return err
		}
		return a.Show(c, survey, func(t render.Terminal) { render.Throttles(t, survey, c.Bool("verbose")) })
	})
}

func checkThrottleUsage(c *cli.Context, verb string) error {
	switch {
	case !slices.Contains([]string{"show", "set", "clear"}, verb) || (verb != "set" && c.NArg() > 1):
		return exit.Usage.Errorf("kafka throttle takes show, set RATE or clear, not %q",
			strings.Join(c.Args().Slice(), " "))
	case verb == "set" && c.NArg() < 2:
		return exit.Usage.Errorf("set needs a rate, as in: kafka throttle set 50MB/s")
	case verb != "set" && (c.Bool("catch-up") || c.Bool("disk")):
		return exit.Usage.Errorf("--catch-up and --disk go with: kafka throttle set RATE")
	case verb != "clear" && c.Bool("all"):
		return exit.Usage.Errorf("--all goes with: kafka throttle clear")
	case c.Bool("catch-up") && (!c.IsSet("brokers") || c.Bool("disk")):
		return exit.Usage.Errorf("--catch-up needs the brokers being refilled, and no --disk, as in: " +
			"kafka throttle set 30MB/s --catch-up --brokers 3")
	}
	return nil
}

func rateToSet(c *cli.Context) (int64, error) {
	rate, err := units.ParseRate(strings.Join(c.Args().Tail(), " "))
	if err == nil && rate < executor.LeastSensibleRate && !c.Bool("force") {
		err = fmt.Errorf("%s would all but stop every copy; "+
			"a bare number is bytes, so give a unit, such as %dMB/s, or add --force", units.Rate(rate), rate)
	}
	return rate, exit.Usage.Wrap(err)
}

func (a *app) clearThrottles(c *cli.Context, s *runs.Session, brokers []int32) error {
	result, err := s.ClearThrottles(c.Context, brokers, c.Bool("all"))
	if err != nil {
		render.Cleared(a.Err, result.Cleared)
		return err
	}
	if !result.Cleared.Empty() {
		a.recordThrottle(c, s.Runs.Topic, "throttles were cleared", brokers)
	}
	return a.Show(c, result, func(t render.Terminal) {
		if render.Cleared(t, result.Cleared); result.Cleared.Empty() {
			render.Say(t, "No throttle to clear.")
		}
		if len(result.Skipped) > 0 {
			render.Say(t, "Skipped "+units.Brokers(result.Skipped)+" (down).")
		}
	})
}
