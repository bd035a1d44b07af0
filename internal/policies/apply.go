package policies

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
)

const erasuresAtOnce = 500

// Change is a policy that is about to replace the stored one.
type Change struct {
	// Removed and Added are the statements that differ. Reordered is set when the rules that stay change places.
	Removed   []string `json:"removed"`
	Added     []string `json:"added"`
	Reordered bool     `json:"rules_reordered"`
	// Same is set when the very text is stored already, and First when no policy is.
	Same  bool `json:"unchanged"`
	First bool `json:"first"`

	// Stands is set where there is nothing to write: the text is the same, and so is all else in order.
	Stands bool `json:"-"`

	replaces []byte // the record in force, when it was compared
}

// Compare holds c.Policy against the stored one, and checks that it could be stored.
func (s *Source) Compare(ctx context.Context, c *cluster.Cluster) (Change, error) {
	t, err := s.read(ctx, c)
	if err == nil && !isThere(c) {
		err = owntopic.MayCreate(ctx, s.Log, c, c.Retired())
	}
	if err != nil {
		return Change{}, fmt.Errorf("nothing changed: %w", err)
	}
	value := t.inForce().Value
	stored, err := decode(value)
	if err != nil {
		s.warnOnce("this replaces a policy that cannot be read: %v", err)
	}
	change := diff(stored.Policy, c.Policy)
	change.Same, change.First, change.replaces = err == nil && stored.Text == c.Policy.Text, len(value) == 0, value
	if change.Same {
		copied, _ := s.Files.ReadFile(copyFile)
		s.keep(copied, value)
	}
	inOrder := change.Same && len(t.suspects()) == 0 && !c.Topics[cluster.PolicyTopic].Expires
	if change.Stands = inOrder && s.Book.Enforced(); change.Stands {
		return change, nil
	}
	err = s.Book.MayWrite(ctx)
	if errors.Is(err, cluster.ErrNoQuotas) && !s.Book.Enforced() {
		change.Stands, err = inOrder, nil
	}
	if err != nil {
		return Change{}, fmt.Errorf("nothing changed, since a policy counts only with its digest, "+
			"a client quota, which takes the ACL AlterConfigs on the cluster: %w", err)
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
	before, err := s.prepare(ctx, c)
	if err != nil {
		return fmt.Errorf("the policy was not stored: %w", err)
	}
	if !bytes.Equal(before.inForce().Value, change.replaces) {
		return exit.Changed.Errorf("someone has applied a policy since the preview, and it stands; " +
			"see kafka policy show, then apply yours again")
	}
	by.Version, by.ClusterID, by.Text = recordVersion, s.ClusterID, c.Policy.Text
	record := owntopic.Record{Key: recordKey + "/" + rand.Text()[:16], Value: by.encode()}
	digest := s.Book.Next(subject, before.sum(record.Value))
	unannounced := s.Book.Announce(ctx, before.inForce().digest.Sum, digest)
	if unannounced != nil && (s.Book.Enforced() || !errors.Is(unannounced, cluster.ErrNoQuotas)) {
		return fmt.Errorf("the policy was not stored: %w", unannounced)
	}
	switch _, err := s.Log.Append(ctx, record, superseded); {
	case errors.Is(err, cluster.ErrDenied):
		return fmt.Errorf("the policy was not stored: %w", err)
	case err != nil:
		return fmt.Errorf("%w; kafka policy show tells whether the policy was stored all the same", err)
	}
	if winner := s.sweep(ctx, c); winner != "" && winner != record.Key {
		return exit.Changed.Errorf("someone applied a policy in the same moment, and it stands; " +
			"see kafka policy show, then apply yours again")
	}
	if err := s.Files.WriteFile(copyFile, record.Value); err != nil {
		s.warnOnce("this host keeps no copy of the policy: %v", err)
	}
	return nil
}

// prepare sees to it that the topic is there and keeps its records, whoever made it. It returns what that holds.
func (s *Source) prepare(ctx context.Context, c *cluster.Cluster) (*contents, error) {
	_, err := s.Log.End(ctx)
	if errors.Is(err, owntopic.ErrAbsent) {
		err = owntopic.Create(ctx, s.Log, c, c.Retired())
	} else if edits := owntopic.Preserve(c, cluster.PolicyTopic); err == nil && edits != nil {
		if err = s.Admin.Write(ctx, edits); err != nil {
			err = fmt.Errorf("it would expire, since its topic needs cleanup.policy=compact: %w", err)
		}
	}
	if err != nil {
		return nil, err
	}
	return s.read(ctx, c)
}

// sweep commits the record in force, erases the others, and returns its key. Of two applies at once both choose the
// same, or the later finds the earlier committed. What fails here is left for the next apply.
func (s *Source) sweep(ctx context.Context, c *cluster.Cluster) (winner string) {
	t, err := s.read(ctx, c)
	chosen := t.inForce()
	if err != nil || chosen.Value == nil {
		return ""
	}
	if chosen.digest.Pending {
		s.Book.Commit(ctx, chosen.digest)
	}
	var erasures []owntopic.Record
	for _, key := range slices.Sorted(maps.Keys(t.versions)) {
		if key == recordKey && key != chosen.Key {
			erasures = append(erasures, superseded)
		} else if key != chosen.Key {
			erasures = append(erasures, owntopic.Record{Key: key})
		}
	}
	for batch := range slices.Chunk(erasures, erasuresAtOnce) {
		_, _ = s.Log.Append(ctx, batch...)
	}
	return chosen.Key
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
