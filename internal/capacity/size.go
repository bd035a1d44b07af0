package capacity

import (
	"maps"
	"math"
	"slices"
	"sort"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// judge finds the fewest brokers that the pool lacks, or the most that it can spare.
func (p *pool) judge() Pool {
	brokers := p.serving(p.name)
	r := Pool{
		Name: p.name, Brokers: lists.Distinct(idsOf(brokers)), Add: map[string]int{}, Remove: map[string]int{},
		Bytes: p.bytes, Verdict: RightSized, Why: "any one broker's replicas fit on the others",
	}
	for _, b := range brokers {
		room, known := p.room[b.ID]
		if !known {
			r.Verdict, r.RoomBytes, r.RoomAfterLoss = Unknown, cluster.Unknown, cluster.Unknown
			r.Why = "the size of the disks of " + units.Brokers([]int32{b.ID}) +
				" is unknown, as it is before Kafka 3.3 and in the output of kafka-log-dirs"
			return r
		}
		r.RoomBytes += room
	}
	if r.RoomAfterLoss = r.RoomBytes; p.bytes > 0 {
		r.RoomAfterLoss = min(p.roomAfterLoss(), r.RoomBytes)
	}
	if short := p.shortfall(p.fleet, nil); short.why != "" {
		r.Verdict, r.Why = Under, short.why
		if r.Add = p.toAdd(short); len(r.Add) == 0 {
			r.Why += ", and more brokers of this size would not help"
		}
	} else if doubt := p.doubt(); doubt != "" {
		r.Verdict, r.Why = Unknown, doubt
	} else if r.Remove = p.toRemove(brokers); len(r.Remove) > 0 {
		r.Verdict, r.Why = Over, "with fewer brokers in every rack, any one's replicas would still fit on the others"
	}
	return r
}

// doubt says why data that fits may not be all that there is, or returns "".
func (p *pool) doubt() string {
	for i := range p.members {
		if each := p.members[i].Partition; !p.SizeKnown(each) {
			return "the size of " + each.String() + " is unknown"
		}
	}
	hidden, ids := lists.Set(p.HiddenTopics()), idsOf(p.serving(p.name))
	for _, stray := range p.Strays {
		if hidden[stray.Topic] && stray.SizeBytes > 0 && slices.Contains(ids, stray.Broker) {
			return "its brokers hold logs of " + stray.Topic + ", a topic that this login may not describe"
		}
	}
	return ""
}

func idsOf(brokers []cluster.Broker) []int32 {
	return lists.Map(brokers, func(b cluster.Broker) int32 { return b.ID })
}

// mostLaidOut bounds the replicas that are laid out in search of a count that is better by one. Only a cluster with so
// many replicas that each is a small part of a disk reaches it, and there the maximum flow has all but found the count.
const mostLaidOut = 500_000

// toAdd adds each broker where it helps most, and then takes back any that later ones have made needless.
func (p *pool) toAdd(short shortage) map[string]int {
	const mostInVain = 20
	added := map[string]int{}
	for inVain := 0; short.why != ""; {
		total := lists.Sum(p.racks, func(rack string) int { return added[rack] })
		brokers := len(p.serving(p.name)) + total
		if total >= MostAdded || inVain >= mostInVain {
			return map[string]int{}
		}
		before := short.size
		switch {
		case short.size > 0:
			// Far from enough, a rack gets a safe part of what it lacks at once.
			stride := short.size / float64(len(p.racks)) * float64(brokers) / float64(int(resources)*len(p.racks))
			added = changed(added, p.helpsMost(added, short.rack), max(int(min(stride, float64(brokers))), 1))
		case p.laidOut < mostLaidOut:
			added = changed(added, short.rack, 1)
		default:
			for _, rack := range lists.Distinct(p.likeliestRacks(added, short.rack)) {
				added = changed(added, rack, 1)
			}
			inVain += mostInVain / 4
		}
		short = p.shortfall(p.with(p.name, added), nil)
		if short.why != "" && short.size >= before {
			inVain++
		}
	}
	for _, rack := range p.racks {
		for added[rack] > 0 && p.laidOut < mostLaidOut &&
			p.shortfall(p.with(p.name, changed(added, rack, -1)), nil).why == "" {
			added = changed(added, rack, -1)
		}
	}
	return added
}

func changed(counts map[string]int, rack string, by int) map[string]int {
	counts = maps.Clone(counts)
	counts[rack] += by
	if counts[rack] == 0 {
		delete(counts, rack)
	}
	return counts
}

// likeliestRacks returns the racks by how few they have had added. Of many it returns two, and the worst loss's.
func (p *pool) likeliestRacks(added map[string]int, worst string) []string {
	const few = 6
	racks := slices.Clone(p.racks)
	slices.SortStableFunc(racks, func(a, b string) int { return added[a] - added[b] })
	if len(racks) > few {
		return append(racks[:2], worst)
	}
	return racks
}

// helpsMost returns the rack in which one more broker leaves the least without a place.
func (p *pool) helpsMost(added map[string]int, worst string) (rack string) {
	least := math.Inf(1)
	for _, each := range p.likeliestRacks(added, worst) {
		if size := p.unplaced(p.with(p.name, changed(added, each, 1)), nil, whole).size; size < least*(1-1e-9) {
			rack, least = each, size
		}
	}
	return rack
}

// toRemove is empty unless a broker of every rack can go. No rack loses its last, and frozen topics keep theirs.
func (p *pool) toRemove(brokers []cluster.Broker) map[string]int {
	var spare [][]int32
	var first []int32
	for _, rack := range racksOf(brokers) {
		all := idsOf(inRack(brokers, rack))
		free := lists.Filter(all, func(id int32) bool { return p.frozen[id] == demand{} })
		if len(free) == 0 || len(all) == 1 {
			return map[string]int{}
		}
		spare = append(spare, free[:min(len(free), len(all)-1)])
		first = append(first, free[0])
	}
	survives := func(gone []int32) bool { return p.shortfall(p.fleet, gone).why == "" }
	might := func(gone []int32) bool { return p.unplaced(p.fleet, gone, whole).why == "" }
	if !might(first) {
		return map[string]int{}
	}
	// The flow gives an order, and a bound that is seldom far off: so the search steps back from there.
	rounds := func(count int) []int32 {
		return slices.Concat(lists.Map(spare, func(ids []int32) []int32 { return ids[:min(count, len(ids))] })...)
	}
	fewest := len(slices.MinFunc(spare, func(a, b []int32) int { return len(a) - len(b) }))
	gone := first
	for round := range sort.Search(fewest, func(i int) bool { return !might(rounds(i + 1)) }) {
		gone = append(gone, cluster.Without(rounds(round+1), gone)...)
	}
	gone = inTurns(gone, spare, might)
	for step := 1; !survives(gone); step *= 2 {
		if len(gone) == len(first) {
			return map[string]int{}
		}
		gone = gone[:max(len(gone)-step, len(first))]
	}
	removed := map[string]int{}
	for _, id := range inTurns(gone, spare, func(gone []int32) bool { return p.laidOut < mostLaidOut && survives(gone) }) {
		removed[p.Broker(id).Rack]++
	}
	return removed
}

// inTurns lets each rack give up its next spare broker, for as long as that is allowed.
func inTurns(gone []int32, spare [][]int32, allowed func(gone []int32) bool) []int32 {
	left := lists.Map(spare, func(ids []int32) []int32 { return cluster.Without(ids, gone) })
	for more := true; more; {
		more = false
		for rack, ids := range left {
			left[rack] = nil
			if len(ids) > 0 && allowed(append(slices.Clip(gone), ids[0])) {
				gone = append(slices.Clip(gone), ids[0])
				left[rack], more = ids[1:], true
			}
		}
	}
	return gone
}
