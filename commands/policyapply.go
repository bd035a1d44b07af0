package commands

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/heal"
	"kafka/internal/policies"
	"kafka/internal/runs"
	"kafka/render"
)

// appliedPolicy is the result of policy apply.
type appliedPolicy struct {
	policies.Review
	// ToMove is the plan of --fix-placement under the new policy. It is nil if a warning says why there is none.
	ToMove *runs.Review `json:"to_move"`
	// Healing says what kafka heal would begin under it.
	Healing []string `json:"healing"`
}

func (a *app) applyPolicy(c *cli.Context, path string) error {
	p, err := a.ReadPolicy(path)
	if err != nil {
		return fmt.Errorf("the policy has problems, and nothing changed:\n%w", err)
	}
	return a.InSession(c, func(s *runs.Session) error {
		state, err := s.Survey(c.Context, false)
		if err != nil {
			return err
		}
		state.Policy = p
		var r appliedPolicy
		if r.Review, err = s.Policies.Review(c.Context, state); err != nil {
			return err
		}
		if r.ToMove, err = runs.PlanPlacementFix(state); err != nil {
			r.Warnings = append(r.Warnings, "the moves that it takes cannot be planned now: "+err.Error())
		}
		r.Healing = heal.Intentions(state, s.Now())
		a.previewPolicy(c, s.Name, r)
		if r.Stored = !c.Bool("dry-run") && !r.Stands; r.Stored {
			if err := a.Confirm(c, "Store this policy?"); err != nil {
				return err
			}
			by := policies.Stored{User: s.Runs.Topic.By.User, Host: s.Runs.Topic.By.Host, Time: s.Now()}
			if err := s.Policies.Store(c.Context, state, r.Change, by); err != nil {
				return err
			}
			a.recordPolicy(c, s.Runs.Topic, state, r.Change)
		}
		return a.Show(c, r, func(t render.Terminal) {
			if r.Stored {
				render.Say(t, "Stored the policy. Nothing was moved.")
			}
		})
	})
}

func (a *app) previewPolicy(c *cli.Context, cluster string, r appliedPolicy) {
	t := a.Err
	if c.Bool("dry-run") && !c.Bool("json") {
		t = a.Out
	}
	var toMove *render.Preview
	if r.ToMove != nil {
		toMove = new(console.Preview(c, "", r.ToMove))
		toMove.Pace = ""
	}
	render.PolicyChange(t, cluster, r.Change, toMove, r.Healing, r.Warnings)
}
