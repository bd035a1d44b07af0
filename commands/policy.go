package commands

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
	"kafka/internal/runs"
	"kafka/render"
)

func (a *app) policyCommand() *cli.Command {
	return &cli.Command{
		Name:      "policy",
		Usage:     "show or store the rules that every plan obeys",
		ArgsUsage: "[show | apply FILE]",
		Description: `The policy says what you want of the cluster: pools of brokers, racks and
frozen topics, limits, and defaults for runs. It is kept in the cluster, so
every host plans by it.

show prints it with its comments, ready to edit and apply again.

apply checks a YAML or JSON file, shows what changes and what would have to
move, asks, and stores it. It moves nothing: kafka reassign --fix-placement
does.

Examples:
  kafka policy show > policy.yaml
  kafka policy apply policy.yaml --dry-run
  kafka policy apply policy.yaml`,
		Flags: []cli.Flag{
			console.SwitchFlag("", "dry-run", "apply: check and preview, and store nothing"), yesFlag(""),
		},
		Action: a.policy,
	}
}

func (a *app) policy(c *cli.Context) error {
	switch verb := strings.ToLower(c.Args().First()); {
	case verb == "apply" && c.NArg() == 2:
		return a.applyPolicy(c, c.Args().Get(1))
	case verb == "apply":
		return exit.Usage.Errorf("apply needs one file, as in: kafka policy apply policy.yaml")
	case cmp.Or(verb, "show") != "show" || c.NArg() > 1:
		return exit.Usage.Errorf("kafka policy takes show or apply FILE, not %q", strings.Join(c.Args().Slice(), " "))
	}
	return a.InSession(c, func(s *runs.Session) error {
		if err := s.Survey(c.Context, false); err != nil {
			return err
		}
		stored, err := s.Policies.InForce(c.Context, s.State)
		if err != nil {
			return err
		}
		if stored.Policy == nil {
			a.Say("No policy is stored, so the cluster is one pool.")
		} else {
			a.Say("This is the policy that %s.", stored.Origin())
		}
		shown := cmp.Or(stored.Policy, &policy.Policy{Text: "version: 1\n"})
		return a.Show(c, shown, func(t render.Terminal) { fmt.Fprint(t.W, shown.Text) })
	})
}
