package commands

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/heal"
	"kafka/internal/runs"
	"kafka/render"
)

func (a *app) healCommand() *cli.Command {
	return &cli.Command{
		Name:  "heal",
		Usage: "for cron: repair what the policy allows",
		Description: `Checks the cluster once, clears stale throttles as verify does, and carries out
at most one reassignment. It does only what the policy's heal section allows,
and never asks. With no policy it says what it would do. It is safe to run every
minute, on every broker at once.

Exits 0 when nothing needs a person, 3 while moves go on, and 4 when a person
is needed.

With a webhook, the healers post each failure, repair and call for a person
once for the cluster. Others on the host can see a command line, so prefer
KAFKA_NOTIFY_URL, or KAFKA_NOTIFY_URL_FILE, to --notify-url.

Examples:
  kafka heal --dry-run
  kafka heal --dry-run --policy policy.yaml
  kafka heal --quiet
  kafka heal --snooze 2h`,
		Flags: slices.Concat([]cli.Flag{
			console.SwitchFlag("", "dry-run", "say what it would do and why, and change nothing"),
			console.SwitchFlag("", "quiet", "print on a change, and hourly while a person is needed", "q"),
			console.TextFlag("", "notify-url", "post events to this webhook `URL`"),
			console.SwitchFlag("", "ok-while-moving", "exit 0 in place of 3, as a Kubernetes job needs"),
			console.TextFlag("", "snooze", "suspend healing everywhere for `DURATION`; 0 resumes it"),
			console.SwitchFlag("", "confirm", "review and accept unverified or erased records"),
			yesFlag(""),
			console.SwitchFlag("", "trust-topics", "obey the stored policy on a cluster without quotas"),
			console.PolicyFlag(""),
			console.PresetFlag("", "min-free", "`PERCENT` of a disk to keep free", "20"),
		}, console.MetricsFlags(), paceFlags()),
		Action: a.heal,
	}
}

func (a *app) heal(c *cli.Context) error {
	options, err := runningOptions(c)
	switch {
	case err != nil:
		return err
	case c.IsSet("snooze") && c.Bool("confirm"):
		return exit.Usage.Errorf("--snooze and --confirm are two jobs; give one")
	case c.IsSet("policy") && (!c.Bool("dry-run") || c.Bool("confirm")):
		return exit.Usage.Errorf("the healers obey only the stored policy, so --policy needs --dry-run; " +
			"store the file with kafka policy apply FILE")
	case c.IsSet("snooze"):
		return a.snooze(c)
	case c.Bool("confirm"):
		return a.confirmStored(c)
	}
	byPerson := func() bool { return strings.HasPrefix(fmt.Sprint(context.Cause(c.Context)), os.Interrupt.String()) }
	o := heal.Options{Options: options, Quiet: c.Bool("quiet"), TrustTopics: c.Bool("trust-topics"), ByPerson: byPerson}
	err = a.healAndTell(c, o, func(s *runs.Session, report *heal.Report) error {
		return a.Show(c, report, func(t render.Terminal) {
			if report.Plan != nil {
				console.Preview(c, s.Name, report.Plan).Print(t)
			}
			render.Healing(t, *report, c.Bool("quiet"), c.Bool("verbose"))
		})
	})
	if exit.Code(err) == exit.Pending && c.Bool("ok-while-moving") {
		return nil
	}
	return err
}

func (a *app) snooze(c *cli.Context) error {
	span, err := units.ParseDuration(c.String("snooze"))
	switch {
	case err != nil:
		return exit.Usage.Errorf("--snooze: %w", err)
	case span < 0 || span > heal.LongestSnooze:
		return exit.Usage.Errorf("--snooze takes 0 to %s; for longer, take heal out of the policy",
			units.Duration(heal.LongestSnooze))
	case c.Bool("dry-run"):
		return exit.Usage.Errorf("--snooze has no dry run; kafka status shows a snooze that is in force")
	}
	return a.InSession(c, func(s *runs.Session) error {
		until, err := heal.Snooze(c.Context, s.Admin, s.Runs.Topic, span)
		if err != nil {
			return err
		}
		return a.Show(c, map[string]time.Time{"snoozed_until": until}, func(t render.Terminal) { render.Snoozed(t, span) })
	})
}

func (a *app) confirmStored(c *cli.Context) error {
	return a.InSession(c, func(s *runs.Session) error {
		r, err := heal.Confirm(c.Context, s, c.Bool("dry-run"), func(r heal.Confirmation) {
			render.ToConfirm(a.Err, s.Name, r)
		})
		if err != nil {
			return err
		}
		if r.Confirmed {
			a.recordConfirmation(c, s.Runs.Topic, r)
		}
		return a.Show(c, r, func(t render.Terminal) {
			if r.Confirmed {
				render.Say(t, "Confirmed. The healers obey it from their next call.")
			}
		})
	})
}
