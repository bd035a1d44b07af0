package policies

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
)

// Change is a policy that is about to replace the stored one.
type Change struct {
	// Removed and Added are the statements that differ. Reordered is set when the rules that stay change places.
	Removed   []string `json:"removed"`
	Added     []string `json:"added"`
	Reordered bool     `json:"rules_reordered"`
	// Same is set when the very text is stored already, and First when no policy is.
	Same  bool `json:"unchanged"`
	First bool `json:"first"`

	end int64 // of the topic, when it was compared
}

// Compare holds c.Policy against the stored one, and checks that the topic can be made if it must be.
func (s *Source) Compare(ctx context.Context, c *cluster.Cluster) (Change, error) {
	value, end, err := s.read(ctx, c)
	if err == nil && !isThere(c) {
		err = owntopic.MayCreate(ctx, s.Log, c, c.Retired())
	}
	if err != nil {
		return Change{}, fmt.Errorf("nothing changed: %w", err)
	}
	stored, err := decode(value)
	if err != nil {
		s.warnOnce("this replaces a policy that cannot be read: %v", err)
	}
	change := diff(stored.Policy, c.Policy)
	change.Same, change.First, change.end = err == nil && stored.Text == c.Policy.Text, len(value) == 0, end
	if change.Same {
		copied, _ := s.Files.ReadFile(copyFile)
		s.keep(copied, value)
	}
	return change, nil
}

func diff(old, fresh *policy.Policy) Change {
	before, after := old.Statements(), fresh.Statements()
	split := func(statements, others []string) (shared, own []string) {
		left := map[string]int{}
		for _, statement := range others {
			left[statement]++
		}
		own = []string{}
		for _, statement := range statements {
			if left[statement]--; left[statement] < 0 {
				own = append(own, statement)
			} else {
				shared = append(shared, statement)
			}
		}
		return shared, own
	}
	keptBefore, removed := split(before, after)
	keptAfter, added := split(after, before)
	return Change{Removed: removed, Added: added, Reordered: !slices.Equal(keptBefore, keptAfter)}
}

// Store writes c.Policy, unless someone has applied another since the comparison. by says who does, and when.
func (s *Source) Store(ctx context.Context, c *cluster.Cluster, change Change, by Stored) error {
	end, err := s.Log.End(ctx)
	if errors.Is(err, owntopic.ErrAbsent) {
		if err = owntopic.Create(ctx, s.Log, c, c.Retired()); err == nil {
			end, err = s.Log.End(ctx)
		}
	}
	if err != nil {
		return fmt.Errorf("the policy was not stored: %w", err)
	}
	if end != change.end {
		return exit.Changed.Errorf("someone has applied a policy since the preview, and it stands; " +
			"see kafka policy show, then apply yours again")
	}
	by.Version, by.Text = recordVersion, c.Policy.Text
	value := by.encode()
	offset, err := s.Log.Append(ctx, owntopic.Record{Key: recordKey, Value: value})
	switch {
	case errors.Is(err, cluster.ErrDenied):
		return fmt.Errorf("the policy was not stored: %w", err)
	case err != nil:
		return fmt.Errorf("%w; kafka policy show tells whether the policy was stored all the same", err)
	case offset != end:
		s.warnOnce("someone applied a policy in the same moment, and this one has replaced it")
	}
	if err := s.Files.WriteFile(copyFile, value); err != nil {
		s.warnOnce("this host keeps no copy of the policy: %v", err)
	}
	return nil
}

// Review is a policy held against the stored one, and against the cluster.
type Review struct {
	ClusterID string `json:"cluster_id"`
	Stored    bool   `json:"stored"`
	Change
	Warnings []string `json:"warnings"`
}

// Review checks c.Policy, and tells what storing it would change.
func (s *Source) Review(ctx context.Context, c *cluster.Cluster) (Review, error) {
	warnings, err := Check(c)
	if err != nil {
		return Review{}, fmt.Errorf("the policy has problems, and nothing changed:\n%w", err)
	}
	change, err := s.Compare(ctx, c)
	return Review{ClusterID: c.ID, Change: change, Warnings: append([]string{}, warnings...)}, err
}
