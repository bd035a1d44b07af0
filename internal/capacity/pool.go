package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// What a broker can run out of.
const (
	replicas = iota
	bytes
	networkIn
	networkOut
	resources
)

var lacking = [resources]string{
	"too few brokers are left for the replicas, within the policy", "the data does not fit on the others' disks",
	"the others' networks cannot take the writes", "the others' networks cannot serve the reads",
}

// demand is by resource, for one replica. Only a leader sends.
type demand [resources]float64

const (
	// levellings is how many rounds it takes for a layout to be nearly as even as it can be.
	levellings = 2
	// largePartitions is how many of a pool's partitions get the best place of all.
	largePartitions = 1000
)

// class is the partitions that have one home.
type class struct {
	topic  string
	factor int
	demand
}

// A member is a partition that may be moved.
type member struct {
	*cluster.Partition
	class  *class
	demand demand
	lies   []replica
	// small is set for all but the pool's largest partitions.
	small bool
}

// pool is the brokers and the topics of one pool.
type pool struct {
	*fleet
	name    string
	racks   []string
	classes []*class
	// members has the largest first. They have that many replicas in all, and each at most mostCopies.
	members              []member
	replicas, mostCopies int
	// frozen is what each broker cannot shed, and frozenTopics whose that is.
	frozen       map[int32]demand
	frozenTopics []string
	// largest has the most that one member needs of each resource.
	largest   demand
	bytes     int64
	limits    policy.Limits
	afterLoss map[int32]*homes
	// laidOut counts the replicas of all the layouts that have been tried.
	laidOut int
	// lopsided is set once the pool has been seen to survive a loss only after a rebalance.
	lopsided bool
}

// pools returns those that have brokers or topics, by name. Rates are those of each pool's busiest hours.
func (f *fleet) pools(l *load) (all []*pool) {
	members := map[string][]int{"": nil}
	for name := range cmp.Or(f.Policy, &policy.Policy{}).Pools {
		members[name] = nil
	}
	topicOf := func(i int) string { return f.Partitions[i].Topic }
	for _, topic := range lists.GroupBy(lists.Indexes(f.Partitions), topicOf) {
		if name := f.Partitions[topic[0]].Topic; !cluster.IsOwnTopic(name) {
			pool := cmp.Or(f.RuleOf(name), &policy.Rule{}).Pool
			members[pool] = append(members[pool], topic...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if len(members[name])+len(f.serving(name)) > 0 {
			all = append(all, f.newPool(name, members[name], l))
		}
	}
	return all
}

func (f *fleet) newPool(name string, members []int, l *load) *pool {
	p := &pool{fleet: f, name: name, racks: f.racksFor(name), frozen: map[int32]demand{}}
	p.afterLoss = map[int32]*homes{}
	if p.limits = cmp.Or(f.Policy, &policy.Policy{}).Limits; l.hours == 0 {
		p.limits.Network = 0
	}
	rules, byHome := placement.Of(f.Cluster), map[*placement.Home]*class{}
	inHour, outHour := l.busiest(members)
	for _, i := range members {
		each := &f.Partitions[i]
		target, size := each.Target(), max(each.SizeBytes, 0)
		d := demand{1, float64(size), l.in(each, inHour), sent(each, l.in(each, outHour), len(target))}
		lies := f.whereItLies(each, rules)
		p.bytes += lists.Sum(lies, func(r replica) int64 { return r.size })
		home := rules.Home(each.Topic, len(target))
		if home.Frozen {
			p.freeze(lies, d)
			p.frozenTopics = append(p.frozenTopics, each.Topic)
			continue
		}
		if byHome[home] == nil {
			byHome[home] = &class{topic: each.Topic, factor: len(target)}
			p.classes = append(p.classes, byHome[home])
			p.racks = lists.Distinct(p.racks, slices.Collect(maps.Keys(cmp.Or(f.RuleOf(each.Topic), &policy.Rule{}).Racks)))
			p.mostCopies = max(p.mostCopies, home.Factor)
		}
		byHome[home].demand = byHome[home].plus(d)
		p.members = append(p.members, member{Partition: each, class: byHome[home], demand: d, lies: lies})
		p.replicas += len(lies)
		for r := range d {
			p.largest[r] = max(p.largest[r], d[r])
		}
	}
	p.frozenTopics = slices.Compact(p.frozenTopics)
	slices.SortStableFunc(p.members, func(a, b member) int { return cmp.Compare(p.bulk(b.demand), p.bulk(a.demand)) })
	for i := range p.members {
		p.members[i].small = i >= largePartitions
	}
	return p
}

// bulk is how hard a replica is to place, beside the pool's others.
func (p *pool) bulk(d demand) float64 {
	if p.limits.Network == 0 {
		return d[bytes]
	}
	return max(d[bytes]/max(p.largest[bytes], 1), d[networkIn]/max(p.largest[networkIn], 1))
}

// limitsOf returns what a broker may carry.
func (p *pool) limitsOf(f *fleet, id int32) demand {
	network := cmp.Or(float64(p.limits.Network), math.Inf(1))
	return demand{cmp.Or(float64(p.limits.Replicas), math.Inf(1)), float64(f.room[id]), network, network}
}

func (d demand) plus(more demand) demand {
	for r := range d {
		d[r] += more[r]
	}
	return d
}

func (p *pool) freeze(lies []replica, d demand) {
	for _, r := range lies {
		id := p.Brokers[r.node].ID
		d[bytes] = float64(r.size)
		p.frozen[id] = p.frozen[id].plus(d)
		d[networkOut] = 0
	}
}

// shortage is how far a pool is from surviving the loss of any one broker. Its why is "" if it does.
type shortage struct {
	why string
	// size is the part of the load that finds no place even if split at will. The worst loss is in rack.
	size float64
	rack string
}

func (p *pool) staying(f *fleet, gone []int32) []cluster.Broker {
	return lists.Filter(f.serving(p.name), func(b cluster.Broker) bool { return !slices.Contains(gone, b.ID) })
}

// shortfall judges the pool's topics on the brokers of f, without those that are gone.
func (p *pool) shortfall(f *fleet, gone []int32) shortage {
	short, brokers := p.unplaced(f, gone, whole), p.staying(f, gone)
	if short.why != "" {
		return short
	}
	most := p.limitsOf(f, brokers[len(brokers)-1].ID)
	switch {
	case p.largest[bytes] > most[bytes]:
		return shortage{why: "its largest partition does not fit on any broker", size: 1}
	case p.largest[networkIn] > most[networkIn] || p.largest[networkOut] > most[networkOut]:
		return shortage{why: "its busiest partition alone passes limits.network", size: 1}
	}
	p.laidOut += p.replicas
	l := p.layOut(f, gone)
	settled := l.settle()
	if settled && l.undrainable() == nil {
		return shortage{}
	}
	var stuck *cluster.Broker
	rebalanced := true
	if p.isSmall() {
		stuck, rebalanced = p.undrainableByPlan(f.Cluster, brokers, gone)
	} else {
		for range levellings {
			l.level()
		}
		if !settled && !l.settle() {
			return shortage{why: "the room on its brokers is in pieces too small for its replicas", rack: brokers[0].Rack}
		}
		stuck = l.undrainable()
	}
	if stuck != nil {
		const why = "without broker %d, the room on the others is in pieces too small for its replicas"
		return shortage{why: fmt.Sprintf(why, stuck.ID), rack: stuck.Rack}
	}
	p.lopsided = p.lopsided || (rebalanced && f == p.fleet && gone == nil)
	return shortage{}
}

// unplaced takes each rack's largest broker away in turn, and lets partitions be split at will. Of each broker's
// limits, usable says what counts.
func (p *pool) unplaced(f *fleet, gone []int32, usable func(demand) demand) (short shortage) {
	brokers := p.staying(f, gone)
	if len(brokers) == 0 {
		return shortage{why: "it has no broker in service", size: math.MaxFloat32}
	}
	worst := 0.0
	for _, rack := range racksOf(brokers) {
		mates := inRack(brokers, rack)
		lost := mates[len(mates)-1].ID
		homes := p.homesAfterLoss(f, gone, lost)
		for r := range resources {
			if r >= networkIn && p.limits.Network == 0 {
				break
			}
			var shares placement.Shares
			total := 0.0
			for _, c := range p.classes {
				home := homes.of(c)
				if r == networkOut {
					home = home.Leader
				}
				shares.Add(home, c.demand[r])
				total += c.demand[r] * float64(home.Factor)
			}
			left := shares.Unplaced(lists.Map(f.Brokers, func(b cluster.Broker) float64 {
				return usable(p.limitsOf(f, b.ID))[r] - p.frozen[b.ID][r]
			}))
			if left == 0 {
				continue
			}
			if short.size += left / total; left/total > worst*(1+1e-9) {
				worst, short.why = left/total, fmt.Sprintf("without broker %d, %s", lost, lacking[r])
				short.rack = rack
			}
		}
	}
	return short
}

// homesAfterLoss keeps those of the pool as it is, which are asked for again and again.
func (p *pool) homesAfterLoss(f *fleet, gone []int32, lost int32) *homes {
	if f != p.fleet || len(gone) > 0 {
		return homesWithout(f.Cluster, append(slices.Clip(gone), lost))
	}
	if p.afterLoss[lost] == nil {
		p.afterLoss[lost] = homesWithout(f.Cluster, []int32{lost})
	}
	return p.afterLoss[lost]
}

func whole(limits demand) demand { return limits }

// roomAfterLoss returns how far the pool's data could grow and still fit without any one broker. Racks can make
// that much less than the sum of the others' room.
func (p *pool) roomAfterLoss() int64 {
	const fullest = 1000
	needed := placement.Level(1, fullest, func(part float64) float64 {
		unlimited := math.Inf(1)
		if p.unplaced(p.fleet, nil, func(room demand) demand {
			return demand{unlimited, part * room[bytes], unlimited, unlimited}
		}).why != "" {
			return 0
		}
		return 1
	})
	if needed == fullest {
		return 0
	}
	return int64(float64(p.bytes) / needed)
}
