package commands

import (
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/maintenance"
	"kafka/internal/runs"
	"kafka/render"
)

func (a *app) releaseCommand() *cli.Command {
	return &cli.Command{
		Name:      "release",
		Usage:     "lift the marks and reservations of brokers",
		ArgsUsage: "IDS",
		Description: `Lifts the marks that --remove, --replace and --demote have left on these brokers
and their log dirs, and ends their reservations of ok-to-stop. It moves
nothing: kafka heal, or the next plan, may then use the brokers.

Examples:
  kafka release 4
  kafka release 4,5 --dry-run`,
		Flags: []cli.Flag{
			console.SwitchFlag("", "dry-run", "say what would be released, and change nothing"),
			yesFlag(""),
		},
		Action: a.release,
	}
}

func (a *app) release(c *cli.Context) error {
	if !c.Args().Present() {
		return exit.Usage.Errorf("name the brokers to release, as in kafka release 4; kafka status shows their marks")
	}
	ids, err := units.ParseIDs(strings.Join(c.Args().Slice(), ","))
	if err != nil {
		return exit.Usage.Wrap(err)
	}
	return a.InSession(c, func(s *runs.Session) error {
		released, err := maintenance.Release(c.Context, s, ids, c.Bool("dry-run"))
		if err != nil {
			return err
		}
		return a.Show(c, released, func(t render.Terminal) { render.Released(t, released) })
	})
}
