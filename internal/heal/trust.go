package heal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/runs"
	"kafka/internal/trust"
)

// ConfirmCommand shows a person what the healers do not trust, and takes their word for it.
const ConfirmCommand = "kafka heal --confirm"

// whyUnverified says why the healer may not obey the topics of a cluster that shows no digest, or returns "".
func (h *healer) whyUnverified(ctx context.Context, c *cluster.Cluster) string {
	book := h.topic.Book
	if book.Enforced() || c.Policy == nil || c.Policy.Heal == (policy.Heal{}) || h.options.TrustTopics ||
		h.session.Policies.StandIn != nil {
		return ""
	}
	switch err := book.MayWrite(ctx); {
	case err == nil:
		return "the policy is unverified: it was stored before this cluster had digests; see it and confirm it with " +
			ConfirmCommand
	case !errors.Is(err, cluster.ErrNoQuotas):
		return "the policy cannot be verified: " + err.Error()
	case book.HasAuthorizer(ctx):
		return fmt.Sprintf("the policy cannot be verified, since %v; if only those who may move partitions can write to "+
			"the topics %s and %s, run kafka heal --trust-topics", err, cluster.PolicyTopic, cluster.RunsTopic)
	}
	return "" // anyone who can connect may move partitions anyway
}

// distrust says why a person must see to what our topics hold before a healer acts on it, or returns "".
func (j *judge) distrust() string {
	doubtful := lists.Filter(j.Suspects(), awaitsPerson)
	unverified := slices.IndexFunc(j.Runs, func(run cluster.Run) bool { return run.Unverified })
	switch {
	case isPolicyErased(j.Cluster):
		return "the policy has been erased; apply it again, or if that was meant, say so with " + ConfirmCommand
	case !j.isOn():
	case j.Unverified != "":
		return j.Unverified
	case len(doubtful) > 0:
		return strings.Join(lists.Map(doubtful, cluster.Suspect.String), "; ") +
			"; see what is stored and confirm it with " + ConfirmCommand
	case unverified >= 0:
		return "run " + j.Runs[unverified].ID + " is unverified: no login with rights on this cluster began it as it is; " +
			"stop it with kafka cancel --all, and see who may write to the topic " + cluster.RunsTopic
	}
	return ""
}

func isPolicyErased(c *cluster.Cluster) bool {
	return slices.ContainsFunc(c.PolicySuspects, func(s cluster.Suspect) bool { return s.Flaw == cluster.Erased })
}

func awaitsPerson(s cluster.Suspect) bool {
	return s.Flaw == cluster.Erased || s.Flaw == cluster.Inherited
}

// Confirmation is what a person vouches for.
type Confirmation struct {
	ClusterID string `json:"cluster_id"`
	// Needed is false where all is verified already.
	Needed    bool `json:"needed"`
	Confirmed bool `json:"confirmed"`
	// Policy is the text of the one in force.
	Policy   string        `json:"policy"`
	Marks    []marks.Mark  `json:"marks"`
	Retiring []int32       `json:"retiring"`
	Runs     []cluster.Run `json:"runs"`
	// Erased names what has gone, and is then no longer missed.
	Erased []string `json:"erased"`
}

// Confirm shows what the topics hold that has no digest of a person's, asks, and gives it one.
func Confirm(ctx context.Context, s *runs.Session, dryRun bool, show func(Confirmation)) (Confirmation, error) {
	book := s.Runs.Topic.Book
	inherited, unread := book.Inheritance(ctx)
	c, err := s.SurveyWithPolicy(ctx, false)
	if err != nil {
		return Confirmation{}, err
	}
	// What is vouched for must be what was shown, so it is read on both sides of that.
	again, err := book.Inheritance(ctx)
	if errors.Is(err, cluster.ErrNoQuotas) {
		unread, err = nil, nil
	}
	if err = errors.Join(unread, err, c.PolicyUnread, c.RunsUnread); err != nil {
		return Confirmation{}, fmt.Errorf("nothing was confirmed: %w", err)
	}
	if !slices.EqualFunc(inherited, again, func(a, b trust.Digest) bool { return a.Sum == b.Sum }) {
		return Confirmation{}, exit.Changed.Errorf("what is stored has just changed; run the command again")
	}
	erased := lists.Filter(c.Suspects(), func(s cluster.Suspect) bool { return s.Flaw == cluster.Erased })
	if !slices.ContainsFunc(inherited, func(d trust.Digest) bool { return d.Inherited }) {
		inherited = nil
	}
	r := Confirmation{
		ClusterID: c.ID, Needed: len(inherited)+len(erased) > 0, Marks: marks.Standing(c),
		Retiring: append([]int32{}, c.Retiring...), Runs: append([]cluster.Run{}, c.Runs...),
		Erased: lists.Map(erased, func(s cluster.Suspect) string { return s.What }),
	}
	if c.Policy != nil {
		r.Policy = c.Policy.Text
	}
	if show(r); !r.Needed || dryRun {
		return r, nil
	}
	if _, err := s.Confirm("Let the healers obey this?"); err != nil {
		return r, err
	}
	err = book.Confirm(ctx, inherited, lists.Map(erased, func(s cluster.Suspect) string { return s.Subject }))
	if r.Confirmed = err == nil; r.Confirmed && len(erased) > 0 {
		s.Policies.AcceptLoss()
	}
	return r, err
}
