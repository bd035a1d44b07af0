package commands

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
	"kafka/internal/formats/units"
	"kafka/internal/policies"
	"kafka/internal/runs"
	"kafka/render"
)

func (a *app) policyCommand() *cli.Command {
	return &cli.Command{
		Name:      "policy",
		Usage:     "write, compare, show or store the rules that every plan obeys",
		ArgsUsage: "[show | init | diff FILE | apply FILE]",
		Description: `The policy says where topics may live, how reassignments are paced, and what
kafka heal may repair. It is stored in the cluster, so every host obeys it.

show prints the stored policy with its comments, ready to edit and apply again.

init prints a first policy for this cluster, and stores nothing. It proposes the
pools and pinned topics that today's placement suggests, and allows only
repairs.

diff lists what the file would change. The exit code is 4 if it asks for
anything else than the stored policy does. Comments and layout do not count.

apply checks a YAML or JSON file, shows what changes and what would have to
move, asks, and stores it. It starts no reassignment: kafka reassign
--fix-placement does.

Examples:
  kafka policy init > policy.yaml
  kafka policy init --snapshot cluster.json
  kafka policy diff policy.yaml
  kafka policy apply policy.yaml
  kafka policy show > policy.yaml`,
		Flags: []cli.Flag{
			console.SwitchFlag("", "dry-run", "apply: check and preview, and store nothing"), yesFlag(""),
			console.TextFlag("", "snapshot", "init: read this `FILE`, not the cluster"),
		},
		Action: a.policy,
	}
}

func (a *app) policy(c *cli.Context) error {
	verb := cmp.Or(strings.ToLower(c.Args().First()), "show")
	takesFile := verb == "apply" || verb == "diff"
	switch {
	case takesFile && c.NArg() != 2:
		return exit.Usage.Errorf("%s needs one file, as in: kafka policy %[1]s policy.yaml", verb)
	case !takesFile && (verb != "show" && verb != "init" || c.NArg() > 1):
		return exit.Usage.Errorf("kafka policy takes show, init, diff FILE or apply FILE, not %q",
			strings.Join(c.Args().Slice(), " "))
	case c.IsSet("snapshot") && verb != "init":
		return exit.Usage.Errorf("--snapshot goes with init, since %s needs the cluster itself; to try a policy "+
			"offline, run kafka plan --snapshot FILE --policy FILE", verb)
	case verb == "apply":
		return a.applyPolicy(c, c.Args().Get(1))
	case verb == "diff":
		return a.diffPolicy(c, c.Args().Get(1))
	case verb == "init":
		return a.initPolicy(c)
	}
	return a.showPolicy(c)
}

func (a *app) initPolicy(c *cli.Context) error {
	_, state, err := a.clusterToPlan(c, false)
	if err != nil {
		return err
	}
	if hidden := state.HiddenTopics(); len(hidden) > 0 {
		a.Warn("the brokers have logs of topics that this login cannot describe (%s); a pool would shut them out",
			units.Some(hidden, 3))
	}
	if state.Policy != nil || state.PolicyUnread != nil {
		a.Warn("the cluster has a policy already, which this one would replace; kafka policy diff FILE compares them")
	}
	first, err := policies.Propose(state)
	if err != nil {
		return err
	}
	return a.Show(c, first, func(t render.Terminal) { fmt.Fprint(t.W, first.Text) })
}

func (a *app) diffPolicy(c *cli.Context, path string) error {
	file, err := a.ReadPolicy(path)
	if err != nil {
		return err
	}
	return a.InSession(c, func(s *runs.Session) error {
		state, err := s.Survey(c.Context, false)
		if err != nil {
			return err
		}
		difference, err := s.Policies.Diff(c.Context, state, file)
		if err != nil {
			return err
		}
		err = a.Show(c, difference, func(t render.Terminal) { render.PolicyDifference(t, difference) })
		return cmp.Or(err, exit.If(difference.Differs, exit.NeedsPerson))
	})
}

func (a *app) showPolicy(c *cli.Context) error {
	return a.InSession(c, func(s *runs.Session) error {
		state, err := s.Survey(c.Context, false)
		if err != nil {
			return err
		}
		stored, err := s.Policies.InForce(c.Context, state)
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
