package commands

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
	"kafka/render"
)

func (a *app) reassignCommand() *cli.Command {
	return &cli.Command{
		Name:      "reassign",
		Usage:     "preview, move, elect leaders and clear the throttles",
		ArgsUsage: "[PLAN...]",
		Description: `Checks a plan against the cluster, shows it and asks. Then it moves a few
partitions at a time under a throttle, elects their leaders and cleans up.
It times live writes, and slows down where they wait behind its copies.

A PLAN is a file in Apache's format, a folder of them, or - for stdin. Several
run in order. With none, the planning flags make one, and with none of those it
is a full rebalance.

It is safe to interrupt: moves in flight stay throttled, and the same command
or --resume carries on.

Examples:
  kafka reassign
  kafka reassign plan.json --throttle 50MB/s --yes
  kafka reassign --remove 3 --dry-run
  kafka reassign --topics 'orders*' --replication-factor 3
  kafka reassign --resume`,
		Flags: slices.Concat(planningFlags(), console.MetricsFlags(), runningFlags(), []cli.Flag{
			minFreeFlag(), console.PolicyFlag(planningCategory),
			lossFlag(),
			console.SwitchFlag(runningCategory, "resume", "carry on the run that was interrupted"),
		}),
		Action: a.reassign,
	}
}

func (a *app) reassign(c *cli.Context) error {
	files, words := c.Args().Slice(), planningWords(c)
	switch {
	case len(files) > 0 && len(words) > 0:
		return exit.Usage.Errorf("%s makes a plan of its own, so it cannot go with a plan file; give one or the other",
			words[0])
	case c.Bool("accept-data-loss") && c.Bool("detach"):
		return exit.Usage.Errorf("--accept-data-loss takes several steps, which --detach would not wait for; " +
			"drop --detach")
	case c.Bool("yes") && len(files)+len(words) == 0 && !c.Bool("resume") && !c.Bool("dry-run"):
		return exit.Usage.Errorf("--yes needs a plan, a planning flag or --resume; " +
			"for a full rebalance, add --rebalance")
	}
	job, err := jobOf(c)
	if err != nil {
		return err
	}
	if len(files) > 0 {
		if job.Files, err = a.readArguments(c); err != nil {
			return err
		}
		if job.Files.Unreadable != nil && len(job.Files.Entries) == 0 {
			return job.Files.Unreadable
		}
	}
	err = a.InSession(c, func(s *runs.Session) error {
		outcome, err := s.Reassign(c.Context, job)
		return cmp.Or(a.showOutcome(c, outcome), err)
	})
	if job.Files != nil && exit.Code(err) == exit.Failed {
		return cmp.Or(job.Files.Unreadable, err)
	}
	return err
}

// jobOf reads the planning and running flags.
func jobOf(c *cli.Context) (runs.Job, error) {
	planning, badPlanning := planningOptions(c)
	options, badOption := runningOptions(c)
	words := strings.Join(slices.Concat(planningWords(c), lists.Map(c.Args().Slice(), units.ShellWord)), " ")
	return runs.Job{Words: words, Planning: planning, Options: options}, errors.Join(badPlanning, badOption)
}

// showOutcome prints how a run ended. An unfinished one is no result, except in JSON.
func (a *app) showOutcome(c *cli.Context, outcome runs.Outcome) error {
	switch run := outcome.Run; {
	case run != nil && run.State == journal.Unfinished && !c.Bool("json"):
		render.RunResult(a.Err, *run)
	case run != nil:
		result := struct {
			*journal.Summary
			Notes []string `json:"notes,omitempty"`
		}{run, outcome.Notes}
		return a.Show(c, result, func(t render.Terminal) { render.RunResult(t, *run) })
	case outcome.Nothing != "":
		result := struct {
			State      journal.State        `json:"state"`
			ClusterID  string               `json:"cluster_id"`
			Partitions []cluster.Assignment `json:"partitions"`
			Notes      []string             `json:"notes,omitempty"`
			Unmet      []string             `json:"unmet"`
		}{journal.Finished, outcome.ClusterID, []cluster.Assignment{}, outcome.Notes, append([]string{}, outcome.Unmet...)}
		if outcome.Incomplete {
			result.State = journal.Incomplete
		}
		return a.Show(c, result, func(t render.Terminal) { render.Say(t, outcome.Nothing) })
	}
	return nil
}
