package commands

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/exit"
	"kafka/internal/maintenance"
	"kafka/internal/runs"
	"kafka/render"
)

func (a *app) retireCommand() *cli.Command {
	const in = runningCategory
	return &cli.Command{
		Name:      "retire",
		Usage:     "take brokers or controllers out, to the end",
		ArgsUsage: "IDS",
		Description: `Does the next step each time that it is run. First it marks the brokers, so that
no plan refills them, cordons them where Kafka can, empties them, and says that
they can be stopped. Once they are stopped, it unregisters them. It never
unregisters a broker that runs.

A node that votes is taken out of a dynamic quorum before it is stopped, if the
rest keep a caught-up majority. For a static quorum it says what to change, and
exits 4.

Examples:
  kafka retire 3
  kafka retire 3,4 --throttle 100MB/s --yes
  kafka retire 3 --undo`,
		Flags: append(paceFlags(),
			listFlag(planningCategory, "exclude-topics", "leave these `TOPICS` where they are for now"),
			console.TextFlag(planningCategory, "replication-factor", "give every partition `N` replicas"),
			lossFlag(), minFreeFlag(), console.PolicyFlag(planningCategory),
			console.SwitchFlag("", "undo", "take the retirement back"),
			console.SwitchFlag(in, "dry-run", "preview and check, and change nothing"),
			windowFlag(),
			console.SwitchFlag(in, "force", "go ahead although a safety check objects"),
			yesFlag(in),
		),
		Action: a.retire,
	}
}

func (a *app) retire(c *cli.Context) error {
	ids, badIDs := idsInArguments(c)
	job, err := jobOf(c)
	if err = cmp.Or(badIDs, err); err != nil {
		return err
	}
	if job.Planning.Tolerance = runs.DefaultTolerance; len(ids) == 0 {
		return exit.Usage.Errorf("retire needs the brokers' ids, as in kafka retire 3")
	}
	job.Words = strings.Join(planningWords(c), " ")
	return a.OnLink(c, func(s *runs.Session, link *console.Link) (err error) {
		var result *maintenance.Retirement
		if c.Bool("undo") {
			result, err = maintenance.Unretire(c.Context, s, link, ids, job.DryRun)
		} else {
			result, err = maintenance.Retire(c.Context, s, link, ids, job)
		}
		if result == nil {
			return err
		}
		return cmp.Or(a.Show(c, result, func(t render.Terminal) {
			if result.Plan != nil {
				console.Preview(c, s.Name, result.Plan).Print(t)
			}
			render.Retired(t, *result, err == nil)
		}), err)
	})
}
