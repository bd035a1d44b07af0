package traffic

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
)

var reasons = map[cluster.WhySampled]string{
	cluster.Compacted:   "compacted",
	cluster.FutureDated: "with records dated in the future",
	cluster.PastDated:   "whose new records are dated before --lookback",
	cluster.TooYoung:    "with under an hour of records",
	cluster.NoConfig:    "whose topic's config is unread, which takes the ACL DescribeConfigs",
	cluster.Unanswered:  "whose leader did not answer",
	cluster.AllTiered:   "with no record left on disk to size the tiered ones by",
	cluster.OverBudget:  "past the limit on lookups, which a shorter --lookback would spare",
}

// Notes says where the rates of c rest on less than was asked for.
func Notes(c *cluster.Cluster) (notes []string) {
	counts, total := map[cluster.WhySampled]int{}, 0
	for i := range c.Partitions {
		if w := c.Partitions[i].Writes; w != nil && w.Sampled != "" && w.Sampled != cluster.NotAsked {
			counts[w.Sampled]++
			total++
		}
	}
	var causes []string
	for _, why := range slices.Sorted(maps.Keys(counts)) {
		causes = append(causes, units.Number(counts[why])+" "+cmp.Or(reasons[why], string(why)))
	}
	if total > 0 {
		notes = append(notes, fmt.Sprintf("writes are sampled live, not read from history, for %s of %s: %s",
			units.Count(total, "partition"), units.Number(len(c.Partitions)), strings.Join(causes, "; ")))
	}
	if c.ReadersUnread != "" && !ReadsAreMeasured(c) {
		notes = append(notes, "reads may be missing: "+c.ReadersUnread)
	}
	if c.MetricsUnread != "" {
		notes = append(notes, c.MetricsUnread+". The rates that it lacks come from the logs")
	}
	if c.CPUUnfit != "" {
		notes = append(notes, "CPU has no good fit to the traffic, so it is not balanced or foreseen: "+c.CPUUnfit)
	}
	return notes
}

// ReadsAreMeasured reports whether every broker's reads come from Prometheus, and so count every reader.
func ReadsAreMeasured(c *cluster.Cluster) bool { return c.Metered && c.MetricsUnread == "" }
