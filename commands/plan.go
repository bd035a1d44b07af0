package commands

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/planfile"
	"kafka/internal/policies"
	"kafka/internal/runs"
	"kafka/render"
)

func (a *app) planCommand() *cli.Command {
	return &cli.Command{
		Name:  "plan",
		Usage: "write a plan, and change nothing",
		Description: `Writes a plan in Apache's format to stdout, and its preview to stderr. With no
planning flag it plans a full rebalance. --snapshot plans from a file that
kafka snapshot wrote, and needs no cluster.

Examples:
  kafka plan > plan.json
  kafka plan --remove 3 > plan.json
  kafka plan --snapshot cluster.json --max-bytes 2TB`,
		Flags: slices.Concat(planningFlags(), console.MetricsFlags(), paceFlags(), []cli.Flag{
			minFreeFlag(), console.PolicyFlag(planningCategory), lossFlag(),
			console.TextFlag(planningCategory, "snapshot", "plan from this `FILE`, not the cluster"),
		}),
		Action: a.plan,
	}
}

func (a *app) plan(c *cli.Context) error {
	job, err := jobOf(c)
	if err != nil {
		return err
	}
	name, state, err := a.clusterToPlan(c, c.Bool("traffic"))
	if err != nil {
		return err
	}
	r, err := exit.UnlessInterrupted(c.Context, func() (*runs.Review, error) { return runs.Plan(state, job) })
	if err != nil {
		return err
	}
	console.Preview(c, name, r).Print(a.Err)
	if objections := r.Objections(false); objections != nil {
		for objection := range strings.SplitSeq(objections.Error(), "\n") {
			a.Warn("kafka reassign will need --force for this plan: %s", objection)
		}
	}
	if c.Bool("json") {
		return render.JSON(a.Out.W, r)
	}
	return planfile.Write(a.Out.W, r.Entries)
}

func (a *app) clusterToPlan(c *cli.Context, traffic bool) (name string, state *cluster.Cluster, err error) {
	if !c.IsSet("snapshot") {
		err = a.InSession(c, func(s *runs.Session) error {
			name = s.Name
			state, err = s.SurveyToPlan(c.Context, traffic)
			return err
		})
		return name, state, err
	}
	standIn, err := a.StandIn(c)
	if err != nil {
		return "", nil, err
	}
	var file string
	state, err = exit.UnlessInterrupted(c.Context, func() (read *cluster.Cluster, err error) {
		var text []byte
		if file, text, err = a.ReadText(c.String("snapshot")); err == nil {
			read, err = parseSnapshot(file, text)
		}
		return read, exit.With(exit.BadInput, err)
	})
	if err == nil {
		err = (&policies.Source{StandIn: standIn, Warn: a.Warn}).Load(c.Context, state)
	}
	if err != nil {
		return "", nil, err
	}
	return strings.TrimSpace("Cluster "+state.ID) + " from the snapshot " + file, state, nil
}
