package policies

import (
	"context"
	"fmt"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
)

// Difference is a file held against the stored policy.
type Difference struct {
	ClusterID string `json:"cluster_id"`
	// Differs is set when they ask for different things. Comments and layout do not count.
	Differs bool `json:"differs"`
	Change
	// Origin tells who applied the stored policy.
	Origin string `json:"-"`
}

// Diff compares without the checks of an apply, so it needs no more than Read on the topic.
func (s *Source) Diff(ctx context.Context, c *cluster.Cluster, file *policy.Policy) (Difference, error) {
	if err := checkCluster(file, c); err != nil {
		return Difference{}, err
	}
	stored, err := s.InForce(ctx, c)
	if err != nil {
		return Difference{}, err
	}
	if s.Offline != nil {
		return Difference{}, fmt.Errorf("this host's copy of the policy may be outdated, so nothing was compared: %w",
			s.Offline)
	}
	d := Difference{ClusterID: c.ID, Change: diff(stored.Policy, file), Origin: stored.Origin()}
	d.Same, d.First = stored.Policy != nil && stored.Text == file.Text, stored.Policy == nil
	d.Differs = len(d.Removed)+len(d.Added) > 0 || d.Reordered
	return d, nil
}
