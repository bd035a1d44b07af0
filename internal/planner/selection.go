package planner

import (
	"fmt"
	"path"
	"slices"

	"kafka/internal/cluster"
)

// internalTopics serves for snapshots that do not mark them.
var internalTopics = []string{"__consumer_offsets", "__transaction_state", "__share_group_state"}

// chooseTopics returns the topics that may change. An exclusion that matches
// nothing is no error, since one runbook serves many clusters.
func chooseTopics(c *cluster.Cluster, o *Options) (map[string]bool, error) {
	chosen, err := c.MatchTopics(o.Topics)
	if err != nil {
		return nil, fmt.Errorf("--topics: %w", err)
	}
	for _, pattern := range o.ExcludeTopics {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("--exclude-topics: %q is not a name or a glob; check its brackets", pattern)
		}
	}
	for _, name := range c.TopicNames() {
		excluded := slices.ContainsFunc(o.ExcludeTopics, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
		excluded = excluded || o.ExcludeInternal && (c.Topics[name].Internal || slices.Contains(internalTopics, name))
		chosen[name] = (len(o.Topics) == 0 || chosen[name]) && !excluded
	}
	return chosen, nil
}
