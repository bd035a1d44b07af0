package placement

import (
	"fmt"
	"maps"
	"slices"

	"kafka/internal/formats/policy"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// A Home is where the partitions of one rule and replication factor may live.
type Home struct {
	Factor int
	// Wanted is the replication factor of the rule, or 0. Only a home from Keeping has another Factor.
	Wanted int
	// Leader is the home of the preferred leader: one copy, which no rack limits.
	Leader *Home
	// Frozen partitions are never moved or reordered, and Pinned ones never balanced.
	Frozen, Pinned bool
	// Bound partitions are held by more than the even spread over racks.
	Bound bool
	// Obstacle says why the brokers in service cannot meet the rule, or is "".
	Obstacle string

	rule policy.Rule
	// All by node. A broker that is admitted may keep a replica, and one that also serves may take one.
	admits, serves []bool
	rackOf, kinds  []int32
	capacities     []float64 // or nil
	parts          []float64 // its fair part of one partition
	// Both by rack.
	quotas  []quota
	members [][]int32 // those that take replicas
	// flexible holds the members of the racks whose quotas leave a choice, and least sums what the racks must hold.
	flexible []int32
	least    int
	most     float64 // of parts
	// leaderRacks has the racks with a broker that may lead. It is nil if any replica may, or none.
	leaderRacks []int32
	// variants caches With. It is nil in a variant.
	variants map[string]*Home
}

// A quota is the fewest and the most replicas of one partition in a rack.
type quota struct{ low, high int }

// Among returns the home of single copies that any open node may hold, by its capacity.
func Among(open []bool, capacities []float64) *Home { return single(open, open, capacities) }

func single(admits, serves []bool, capacities []float64) *Home {
	h := &Home{Factor: 1, admits: admits, serves: serves, rackOf: make([]int32, len(admits)), capacities: capacities}
	h.gather(1)
	h.setQuotas(evenQuotas(h.sizes(), 1))
	h.shareOut(h.quotas, 1)
	h.setKinds()
	return h
}

func (r *Rules) home(key homeKey) *Home {
	if h := r.homes[key]; h != nil {
		return h
	}
	count := len(r.serves)
	h := &Home{Factor: key.factor, admits: make([]bool, count), serves: r.serves, capacities: r.job.Capacities}
	if key.rule != nil {
		h.rule, h.Frozen, h.Pinned, h.Wanted = *key.rule, key.rule.Frozen, key.rule.Pinned, key.rule.Factor()
	}
	if h.Wanted > 0 && !key.keeps {
		h.Factor = h.Wanted
	}
	mayLead, leads := make([]bool, count), slices.Clone(r.serves)
	for n, b := range r.c.Brokers {
		// Whether a broker that is down stands in the right rack may be unknown. It gets the benefit of the doubt.
		forgotten := b.Down && b.Rack == ""
		inRacks := len(h.rule.Racks) == 0 || h.rule.Racks[b.Rack] > 0 || forgotten
		h.admits[n] = inRacks && !r.Retired(int32(n)) && (key.own || r.poolOf[n] == h.rule.Pool)
		inRacks = len(h.rule.LeaderRacks) == 0 || slices.Contains(h.rule.LeaderRacks, b.Rack) || forgotten
		mayLead[n] = h.admits[n] && inRacks && !slices.Contains(r.policy.Demoted, b.ID)
		leads[n] = leads[n] && !slices.Contains(r.job.Demoted, b.ID) && !r.BarredFromLeading(int32(n))
	}
	if h.Factor == 1 { // a sole replica leads
		h.serves = slices.Clone(r.serves)
		for _, n := range r.Nodes(nil, r.c.Barred.Leaders) {
			h.serves[n] = false
		}
	}
	h.Leader = single(mayLead, leads, nil)
	if h.rackOf = r.rackOf; !r.spreads && len(h.rule.Racks) == 0 {
		h.rackOf = make([]int32, count)
	}
	h.gather(max(1, len(r.Racks)))
	quotas := evenQuotas(h.sizes(), h.Factor)
	if len(h.rule.Racks) > 0 {
		for rack, name := range r.Racks {
			quotas[rack] = quota{h.rule.Racks[name], h.rule.Racks[name]}
			if quotas[rack].low > 0 {
				quotas[rack].high += h.Factor - h.Wanted
			}
		}
	}
	h.setQuotas(quotas)
	h.shareOut(quotas, h.Factor)
	h.Bound = h.Wanted > 0 || slices.Contains(mayLead, false)
	for rack, members := range h.members {
		if !slices.Equal(mayLead, h.admits) && slices.ContainsFunc(members, h.Leader.Admits) {
			h.leaderRacks = append(h.leaderRacks, int32(rack))
		}
	}
	h.setKinds()
	h.Obstacle = r.obstacle(h)
	r.homes[key] = h
	return h
}

func (r *Rules) obstacle(h *Home) string {
	place := "the cluster"
	if h.rule.Pool != "" {
		place = fmt.Sprintf("the pool %q", h.rule.Pool)
	} else if len(r.policy.Pools) > 0 {
		place = "the cluster outside its pools"
	}
	lack := func(place string, brokers, replicas int) string {
		return fmt.Sprintf("%s has %s in service, too few for %s",
			place, units.Count(brokers, "broker"), units.Count(replicas, "replica"))
	}
	for _, name := range slices.Sorted(maps.Keys(h.rule.Racks)) {
		brokers := 0
		if rack := slices.Index(r.Racks, name); rack >= 0 {
			brokers = len(h.members[rack])
		}
		if brokers < h.rule.Racks[name] {
			return lack(fmt.Sprintf("rack %q of %s", name, place), brokers, h.rule.Racks[name])
		}
	}
	switch members := slices.Concat(h.members...); {
	case len(members) < h.Factor:
		return lack(place, len(members), h.Factor)
	case !slices.ContainsFunc(members, h.Leader.Admits):
		return "no broker in service in " + place + " may lead: each is demoted, or outside leader_racks"
	}
	return ""
}

func (h *Home) gather(racks int) {
	h.members, h.variants = make([][]int32, racks), map[string]*Home{}
	for n, rack := range h.rackOf {
		if h.Takes(int32(n)) {
			h.members[rack] = append(h.members[rack], int32(n))
		}
	}
}

func (h *Home) sizes() []int {
	return lists.Map(h.members, func(members []int32) int { return len(members) })
}

// evenQuotas splits replicas over racks as evenly as their sizes allow: four on two racks are 2+2, three are 1+2.
func evenQuotas(sizes []int, factor int) []quota {
	quotas := make([]quota, len(sizes))
	for most, seats := 1, 0; seats < factor && most <= factor; most++ {
		seats = 0
		for rack, size := range sizes {
			quotas[rack] = quota{min(most-1, size), min(most, size)}
			seats += quotas[rack].high
		}
		for rack := range quotas {
			if seats <= factor {
				quotas[rack].low = quotas[rack].high
			}
		}
	}
	return quotas
}

func (h *Home) setQuotas(quotas []quota) {
	h.quotas, h.least, h.flexible = quotas, 0, nil
	for rack, q := range quotas {
		if h.least += q.low; q.low < q.high {
			h.flexible = append(h.flexible, h.members[rack]...)
		}
	}
	slices.Sort(h.flexible)
}

// With returns the home of a partition that keeps these replicas. That differs where some are on brokers out of
// service: those still count in their racks, and only the others are shared out, each within the rack that it is in.
func (h *Home) With(nodes []int32) *Home {
	if h.variants == nil || !slices.ContainsFunc(nodes, h.Spares) {
		return h
	}
	sizes, held := h.sizes(), make([]quota, len(h.quotas))
	for _, n := range nodes {
		if rack := h.rackOf[n]; h.Takes(n) {
			held[rack] = quota{held[rack].low + 1, held[rack].high + 1}
		} else if h.admits[n] && rack != NoRack {
			sizes[rack]++
		}
	}
	key := fmt.Sprint(sizes, held)
	if h.variants[key] == nil {
		variant := *h
		if variant.variants = nil; len(h.rule.Racks) == 0 {
			variant.setQuotas(evenQuotas(sizes, h.Factor))
		}
		variant.shareOut(held, h.Factor)
		h.variants[key] = &variant
	}
	return h.variants[key]
}

// Admits reports whether the policy lets the broker hold a replica.
func (h *Home) Admits(n int32) bool { return h.admits[n] }

// Takes reports whether the broker may receive a replica.
func (h *Home) Takes(n int32) bool { return h.admits[n] && h.serves[n] }

// Spares reports whether a replica on the broker breaks no rule, though the broker may get none and has no share.
func (h *Home) Spares(n int32) bool { return h.admits[n] && !h.serves[n] }

// Peers returns the brokers that a replica on n could go to and leave the racks even. Do not modify it.
func (h *Home) Peers(n int32) []int32 {
	if rack := h.rackOf[n]; rack != NoRack && h.quotas[rack].low == h.quotas[rack].high {
		return h.members[rack]
	}
	return h.flexible
}

// Alike reports whether a replica does as well on either broker, wherever the others are.
func (h *Home) Alike(a, b int32) bool { return h.kinds[a] == h.kinds[b] }

// setKinds numbers the nodes by all that the rules see of them.
func (h *Home) setKinds() {
	h.kinds = make([]int32, len(h.admits))
	for n, rack := range h.rackOf {
		if h.kinds[n] = 4 * rack; h.admits[n] {
			h.kinds[n]++
		}
		if h.leaderRacks != nil && h.Leader.admits[n] {
			h.kinds[n] += 2
		}
	}
}

// Lacks returns the fewest copies that take a partition from these brokers to a placement that keeps the rules,
// with a replica that may lead. Dropping a replica is free, so the list may be of any length.
func (h *Home) Lacks(nodes []int32) int {
	h = h.With(nodes)
	if h.leaderRacks == nil || slices.ContainsFunc(nodes, h.Leader.Admits) {
		return h.Factor - h.keepable(nodes, NoRack)
	}
	kept := 0
	for _, rack := range h.leaderRacks {
		kept = max(kept, h.keepable(nodes, rack)-1)
	}
	return h.Factor - kept
}

// Holds reports whether a replica list, with its leader first, keeps the rules.
func (h *Home) Holds(nodes []int32) bool {
	counted := len(nodes) == h.Factor && (h.Wanted == 0 || h.Wanted == h.Factor)
	return h.Frozen || counted && h.Lacks(nodes) == 0 && (len(nodes) == 0 || h.Leader.admits[nodes[0]])
}

// keepable returns how many of the replicas, and of one more in the extra rack, can be part of a placement that
// keeps the quotas. One whose rack is unknown is taken to be wherever it is needed.
func (h *Home) keepable(nodes []int32, extra int32) int {
	fitting, needed := 0, h.least
	count := func(rack int32, before int) {
		if rack == NoRack || before < h.quotas[rack].high {
			fitting++
		}
		if rack == NoRack || before < h.quotas[rack].low {
			needed--
		}
	}
	if extra != NoRack {
		count(extra, h.inRack(nodes, extra))
	}
	for i, n := range nodes {
		if h.admits[n] {
			count(h.rackOf[n], h.inRack(nodes[:i], h.rackOf[n]))
		}
	}
	return min(fitting, h.Factor-max(0, needed))
}

func (h *Home) inRack(nodes []int32, rack int32) (count int) {
	for _, n := range nodes {
		if h.rackOf[n] == rack && h.admits[n] {
			count++
		}
	}
	return count
}
