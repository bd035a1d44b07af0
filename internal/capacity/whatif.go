package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
	"kafka/internal/formats/suggest"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement/preflight"
	"kafka/internal/planner"
	"kafka/internal/runs"
)

// WhatIf is a change that was supposed, and the rebalance that it would take.
type WhatIf struct {
	// Added counts the new brokers by rack, and AddedToPools those of them that join a pool.
	Added         map[string]int `json:"added"`
	AddedToPools  map[string]int `json:"added_to_pools,omitempty"`
	Removed       []int32        `json:"removed"`
	GrowthPercent float64        `json:"growth_percent"`
	// Problem says why there is no plan. Seconds is -1 without a throttle.
	Problem   string `json:"problem,omitempty"`
	CopyBytes int64  `json:"copy_bytes"`
	Seconds   int64  `json:"estimated_seconds"`
}

// suppose returns the fleet as it would be after the change, and rebalanced.
func (f *fleet) suppose(o Options) (*fleet, *WhatIf, error) {
	w := &WhatIf{
		Added: map[string]int{}, AddedToPools: map[string]int{}, Removed: append([]int32{}, o.Remove...),
		GrowthPercent: 100 * o.Growth,
	}
	for _, id := range o.Remove {
		if f.Broker(id) == nil {
			return nil, nil, exit.Refuse("--remove names broker %d, which the cluster does not have", id)
		}
	}
	byPool, err := f.additions(o)
	if err != nil {
		return nil, nil, err
	}
	for _, pool := range slices.Sorted(maps.Keys(byPool)) {
		f = f.with(pool, byPool[pool])
		for rack, count := range byPool[pool] {
			w.Added[rack] += count
			w.AddedToPools[pool] += count
		}
	}
	delete(w.AddedToPools, "")
	f = f.grown(1 + o.Growth)
	job := runs.Job{Options: o.Options}
	job.Planning = planner.Options{
		Rebalance: true, Remove: o.Remove, Tolerance: runs.DefaultTolerance, MinFree: o.MinFree,
	}
	if review, err := runs.Plan(f.Cluster, job); err != nil {
		w.Problem = err.Error()
	} else {
		w.CopyBytes, w.Seconds = review.CopyBytes, review.Seconds
		f.Cluster = preflight.After(f.Cluster, review.Plan)
	}
	f.Retiring = slices.Concat(f.Retiring, o.Remove)
	f.storage = disks.Survey(f.Cluster)
	return f, w, nil
}

// additions counts the new brokers by pool and rack. Those that name no rack go to their pool's smallest.
func (f *fleet) additions(o Options) (map[string]map[string]int, error) {
	byPool, anywhere := map[string]map[string]int{}, map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(o.Add)) {
		pool, rack, err := f.placeNamed(name, o.Add[name])
		if err != nil {
			return nil, err
		}
		if byPool[pool] == nil {
			byPool[pool] = map[string]int{}
		}
		if rack == "" {
			anywhere[pool] += o.Add[name]
		} else {
			byPool[pool][rack] += o.Add[name]
		}
	}
	for pool, count := range anywhere {
		brokers, added := f.serving(pool), byPool[pool]
		staying := lists.Filter(brokers, func(b cluster.Broker) bool { return !slices.Contains(o.Remove, b.ID) })
		racks := f.racksFor(pool)
		for range count {
			added[slices.MinFunc(racks, func(a, b string) int {
				return len(inRack(staying, a)) + added[a] - len(inRack(staying, b)) - added[b]
			})]++
		}
	}
	return byPool, nil
}

// placeNamed reads "", RACK, POOL or POOL/RACK. A rack that is yet to be built has a + before it.
func (f *fleet) placeNamed(name string, count int) (pool, rack string, err error) {
	rules := cmp.Or(f.Policy, &policy.Policy{})
	pools := slices.Sorted(maps.Keys(rules.Pools))
	racks := lists.Filter(racksOf(f.Brokers), func(rack string) bool { return rack != "" })
	rackless := len(racks) == 0
	for _, rule := range rules.Topics {
		racks = lists.Distinct(racks, slices.Collect(maps.Keys(rule.Racks)))
	}
	before, after, split := strings.Cut(name, "/")
	switch isPool, isRack := slices.Contains(pools, name), slices.Contains(racks, name); {
	case isPool && isRack:
		return "", "", exit.Refuse("--add names %q, which is both a rack and a pool; write /%[1]s=%[2]d for the rack, "+
			"or %[1]s/=%[2]d for the pool", name, count)
	case isPool:
		return name, "", nil
	case !isRack && split && (before == "" || slices.Contains(pools, before)):
		pool, rack = before, after
	default:
		rack = name
	}
	if pool == "" && len(pools) > 0 && len(f.serving("")) == 0 && !f.hasTopicsOutsidePools() {
		if len(pools) > 1 {
			return "", "", exit.Refuse("every broker is in a pool, so --add needs one: %s; write POOL=%d or POOL/RACK=%[2]d",
				units.Some(pools, 12), count)
		}
		pool = pools[0]
	}
	fresh, isNew := strings.CutPrefix(rack, "+")
	switch {
	case rack == "" || slices.Contains(racks, rack):
		return pool, rack, nil
	case isNew && fresh != "" && !rackless:
		return pool, fresh, nil
	}
	refusal := fmt.Sprintf("--add names %q, which is no rack or pool", rack)
	if near := suggest.Nearest(rack, slices.Concat(racks, pools)); near != "" {
		refusal += " (did you mean " + near + "?)"
	}
	if rackless {
		return "", "", exit.Refuse("%s; as for racks, the brokers have none, so give a number alone", refusal)
	}
	return "", "", exit.Refuse("%s. The racks are %s; for a new one, write %s", refusal, units.Some(racks, 12),
		units.ShellWord(fmt.Sprintf("%s+%s=%d", strings.TrimSuffix(name, rack), rack, count)))
}

func (f *fleet) hasTopicsOutsidePools() bool {
	return slices.ContainsFunc(f.TopicNames(), func(topic string) bool {
		return !cluster.IsOwnTopic(topic) && cmp.Or(f.RuleOf(topic), &policy.Rule{}).Pool == ""
	})
}
