package console

import (
	"github.com/urfave/cli/v2"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/policies"
	"kafka/internal/runs/admin"
	"kafka/internal/statedir"
)

// PolicyFlag is for every command that plans or checks.
func PolicyFlag(category string) cli.Flag {
	return TextFlag(category, "policy", "use this `FILE`, not the stored policy")
}

// ReadPolicy reads a policy from a file, or stdin for "-".
func (a *App) ReadPolicy(path string) (*policy.Policy, error) {
	name, text, err := a.readUpTo(path, policy.MaxBytes)
	if err != nil {
		return nil, err
	}
	return policy.Parse(name, text)
}

// StandIn reads the file of --policy, if that is given.
func (a *App) StandIn(c *cli.Context) (*policy.Policy, error) {
	if !c.IsSet("policy") {
		return nil, nil
	}
	return a.ReadPolicy(c.String("policy"))
}

// Policies returns where a command on that link gets the policy from.
func (a *App) Policies(link *Link, standIn *policy.Policy) *policies.Source {
	return policies.In(policies.Source{
		Log: link.OwnTopic(cluster.PolicyTopic), Admin: admin.New(link), Book: link.book, ClusterID: link.ClusterID(),
		Files: statedir.Open(link.ClusterID()), StandIn: standIn, Warn: a.Warn,
	})
}
