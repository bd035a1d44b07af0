package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// A Rule is a kind of rule that a replica list can break. All but RackSpread come from the policy.
type Rule string

// The rules.
const (
	Frozen      Rule = "frozen"
	Retired     Rule = "retired"
	Pool        Rule = "pool"
	RackCounts  Rule = "racks"
	Factor      Rule = "replication_factor"
	RackSpread  Rule = "rack_spread"
	LeaderRacks Rule = "leader_racks"
	Demoted     Rule = "demoted"
)

// A Breach is one rule that one partition breaks.
type Breach struct {
	Rule Rule
	Text string
	// Brokers lists those that should not hold, or lead. Where no one is to blame, degree says how far off it is.
	Brokers []int32
	degree  int
}

// Broken returns every rule that a replica list breaks. A frozen topic breaks none, wherever it lies.
func (r *Rules) Broken(topic string, replicas []int32) (breaches []Breach) {
	h, nodes := r.Keeping(topic, len(replicas)), r.Nodes(make([]int32, 0, 8), replicas)
	if len(nodes) == 0 || h.Holds(nodes) {
		return nil
	}
	blame := func(rule Rule, among []int32, test func(n int32) bool, format string, args ...any) {
		if ids := r.idsOf(among, test); len(ids) > 0 {
			text := fmt.Sprintf(format, append([]any{units.Brokers(ids)}, args...)...)
			breaches = append(breaches, Breach{Rule: rule, Text: text, Brokers: ids})
		}
	}
	retiredBy := "the policy has retired"
	if slices.ContainsFunc(nodes, func(n int32) bool { return slices.Contains(r.c.Retiring, r.c.Brokers[n].ID) }) {
		retiredBy = "kafka retire is emptying"
	}
	blame(Retired, nodes, r.Retired, "it is on %s, which %s", retiredBy)
	astray := func(n int32) bool { return r.poolOf[n] != h.rule.Pool && !cluster.IsOwnTopic(topic) && !r.Retired(n) }
	if h.rule.Pool != "" {
		blame(Pool, nodes, astray, "it is on %s, outside its pool, %q", h.rule.Pool)
	} else if i := slices.IndexFunc(nodes, astray); i >= 0 {
		blame(Pool, nodes, astray, "it is on %s, which the policy sets apart for the pool %q", r.poolOf[nodes[i]])
	}
	if len(h.rule.Racks) > 0 {
		breaches = append(breaches, r.miscounted(h, nodes)...)
	} else {
		breaches = append(breaches, r.crowded(h.With(nodes), nodes)...)
		if off := max(h.Wanted-h.Factor, h.Factor-h.Wanted); h.Wanted > 0 && off > 0 {
			text := fmt.Sprintf("it has %s, and %s wants %d", units.Count(h.Factor, "replica"), &h.rule, h.Wanted)
			breaches = append(breaches, Breach{Rule: Factor, Text: text, degree: off})
		}
	}
	blame(LeaderRacks, nodes[:1], func(n int32) bool {
		b := r.c.Brokers[n]
		return len(h.rule.LeaderRacks) > 0 && !slices.Contains(h.rule.LeaderRacks, b.Rack) && (b.Rack != "" || !b.Down)
	}, "its preferred leader, %s, is not in %s, as %s wants", strings.Join(h.rule.LeaderRacks, " or "), &h.rule)
	blame(Demoted, nodes[:1], func(n int32) bool { return slices.Contains(r.policy.Demoted, r.c.Brokers[n].ID) },
		"its preferred leader, %s, is demoted by the policy")
	return breaches
}

func (r *Rules) idsOf(nodes []int32, test func(n int32) bool) []int32 {
	return lists.Map(lists.Filter(nodes, test), func(n int32) int32 { return r.c.Brokers[n].ID })
}

// miscounted holds the replicas against the racks that their rule names.
func (r *Rules) miscounted(h *Home, nodes []int32) []Breach {
	held, forgotten, fitting := map[string]int{}, 0, 0
	for _, n := range nodes {
		if b := r.c.Brokers[n]; b.Down && b.Rack == "" {
			forgotten++
		} else if held[b.Rack]++; held[b.Rack] <= h.rule.Racks[b.Rack] {
			fitting++
		}
	}
	fitting = min(fitting+forgotten, h.Wanted)
	degree := h.Wanted + len(nodes) - 2*fitting
	if degree == 0 {
		return nil
	}
	text := fmt.Sprintf("it has %s, and %s wants %s", inRacks(held), &h.rule, inRacks(h.rule.Racks))
	return []Breach{{Rule: RackCounts, Text: text, degree: degree}}
}

func inRacks(counts map[string]int) string {
	words := lists.Map(slices.Sorted(maps.Keys(counts)), func(rack string) string {
		return fmt.Sprintf("%d in %q", counts[rack], rack)
	})
	return cmp.Or(strings.Join(words, " + "), "no replica in a known rack")
}

// crowded holds the replicas that may stay against the even spread, and names those in the fullest rack.
func (r *Rules) crowded(h *Home, nodes []int32) []Breach {
	nodes = lists.Filter(nodes, h.Admits)
	degree := len(nodes) - h.keepable(nodes, NoRack)
	nodes = slices.DeleteFunc(nodes, func(n int32) bool { return r.Rack(n) == NoRack })
	if degree == 0 || len(nodes) == 0 {
		return nil
	}
	together := func(n int32) int { return h.inRack(nodes, r.Rack(n)) }
	fullest := slices.MaxFunc(nodes, func(a, b int32) int { return together(a) - together(b) })
	ids := r.idsOf(nodes, func(n int32) bool { return r.Rack(n) == r.Rack(fullest) })
	text := fmt.Sprintf("brokers %s are in the same rack, %q", units.IDs(ids), r.c.Brokers[fullest].Rack)
	return []Breach{{Rule: RackSpread, Text: text, degree: degree}}
}

// Worsened returns the breaches that giving the partition these replicas would bring about or deepen.
// This program's own topics may go anywhere, so that they never stop a job.
func (r *Rules) Worsened(p *cluster.Partition, replicas []int32) []Breach {
	if cluster.IsOwnTopic(p.Topic) || slices.Equal(p.Target(), replicas) {
		return nil
	}
	if h := r.Home(p.Topic, len(replicas)); h.Frozen {
		return []Breach{{Rule: Frozen, Text: fmt.Sprintf("it is frozen by %s", &h.rule)}}
	}
	after := r.Broken(p.Topic, replicas)
	if after == nil {
		return nil
	}
	before := r.Broken(p.Topic, p.Target())
	return slices.DeleteFunc(after, func(now Breach) bool {
		return slices.ContainsFunc(before, func(was Breach) bool {
			return was.Rule == now.Rule && now.degree <= was.degree &&
				len(cluster.Without(now.Brokers, was.Brokers)) == 0
		})
	})
}
