package capacity

import (
	"math"
	"math/rand/v2"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/placement"
)

// A layout puts each of a pool's replicas, whole, on one disk. It is the proof that a loss can be survived, where the
// maximum flow only shows that it might. It is much quicker than the planner, since it need not copy little.
type layout struct {
	*pool
	now   *fleet
	gone  []int32
	homes *homes
	// Both by node.
	carried []carried
	limit   []demand
	// weight makes the resources comparable.
	weight demand
	// placed is by member.
	placed [][]replica

	nodes, buffer []int32
	random        *rand.Rand
}

// carried is one broker's load, and the room left on each of its disks.
type carried struct {
	demand
	free []int64
}

// A replica has its own size where it lies, and its leader's once it has been copied.
type replica struct {
	node, disk int32
	size       int64
}

// homes gives each class's home under one set of rules.
type homes struct {
	rules *placement.Rules
	known map[*class]*placement.Home
}

func homesWithout(c *cluster.Cluster, gone []int32) *homes {
	return &homes{placement.For(c, placement.Job{Leaving: gone}), map[*class]*placement.Home{}}
}

func (h *homes) of(c *class) *placement.Home {
	if h.known[c] == nil {
		h.known[c] = h.rules.Home(c.topic, c.factor)
	}
	return h.known[c]
}

// whereItLies returns a partition's replicas as observed. Those in an unknown log dir are dealt over the disks.
func (f *fleet) whereItLies(p *cluster.Partition, rules *placement.Rules) (lie []replica) {
	for _, n := range rules.Nodes(nil, p.Target()) {
		id := f.Brokers[n].ID
		log, storage := disks.Holding(f.Cluster, p, id), f.storage[id]
		r := replica{n, p.Partition % int32(max(len(storage.Disks), 1)), log.SizeBytes}
		if dir := storage.DirIndex(log.Dir); dir >= 0 && storage.Dirs[dir].Disk >= 0 {
			r.disk = int32(storage.Dirs[dir].Disk)
		}
		lie = append(lie, r)
	}
	return lie
}

// layOut starts from where the replicas lie, on the brokers of f.
func (p *pool) layOut(f *fleet, gone []int32) *layout {
	l := &layout{pool: p, now: f, gone: gone, homes: homesWithout(f.Cluster, gone)}
	l.buffer, l.random = make([]int32, 0, 16), rand.New(rand.NewPCG(1, 1))
	var sum demand
	for n, b := range f.Brokers {
		each := carried{demand: p.frozen[b.ID]}
		for _, disk := range f.storage[b.ID].Disks {
			room := placement.Room(disk, f.minFree)
			mayFill := func(path string) bool { return placement.MayFill(f.Cluster, b.ID, *b.LogDir(path)) }
			if !slices.ContainsFunc(disk.Paths, mayFill) {
				room = math.MinInt64 / 2
			}
			each.free = append(each.free, room)
		}
		l.carried = append(l.carried, each)
		l.limit = append(l.limit, p.limitsOf(f, b.ID))
		if l.homes.rules.Serves(int32(n)) {
			sum = sum.plus(l.limit[n])
			l.nodes = append(l.nodes, int32(n))
		}
	}
	for r := range networkOut {
		l.weight[r] = 1 / max(sum[r], 1)
	}
	all := make([]replica, 0, p.replicas)
	l.placed = make([][]replica, len(p.members))
	for i := range p.members {
		m := &p.members[i]
		all = append(all, m.lies...)
		l.placed[i] = all[len(all)-len(m.lies) : len(all) : len(all)]
		for _, r := range m.lies {
			l.carried[r.node].demand = l.carried[r.node].plus(m.costOf(r))
		}
	}
	return l
}

func (m *member) costOf(r replica) demand { return demand{1, float64(r.size), m.demand[networkIn]} }

// book adds a replica to its broker, or with a sign of -1 takes it off.
func (l *layout) book(m *member, r replica, sign int64) {
	on := &l.carried[r.node]
	for resource, amount := range m.costOf(r) {
		on.demand[resource] += float64(sign) * amount
	}
	if int(r.disk) < len(on.free) {
		on.free[r.disk] -= sign * r.size
	}
}

// strain is how much a replica would add to the fullness of a broker, which counts for more the fuller it is.
func (l *layout) strain(m *member, n int32) (sum float64) {
	on, limit := &l.carried[n].demand, &l.limit[n]
	for r := range networkOut {
		after := on[r] + m.demand[r]
		if m.demand[r] > 0 && after > limit[r] {
			return math.Inf(1)
		}
		if m.demand[r] > 0 {
			sum += m.demand[r] * l.weight[r] * after / limit[r]
		}
	}
	return sum
}

// A packing chooses among the brokers that have room.
type packing float64

const (
	emptiestFirst packing = 1
	// fullestFirst keeps the large pieces of room for the replicas that need them.
	fullestFirst packing = -1
)

// A search is for a copy that brings a partition nearer to its rules than its other replicas are alone.
type search struct {
	*member
	home   *placement.Home
	others []int32
	how    packing
	// lost is a broker that it may not go to, or -1.
	lost int32

	best  replica
	least float64
}

// search looks for a place for one replica of a member, or with at -1 for one more.
func (l *layout) search(i, at int, homes *homes, how packing) search {
	m := &l.members[i]
	l.buffer = nodesBut(l.buffer[:0], l.placed[i], at)
	return search{m, homes.of(m.class), l.buffer, how, -1, replica{node: -1}, math.Inf(1)}
}

// try goes through the candidates from a random one on, and reports whether it has a place. A small partition takes
// the best of the first few with room, which among thousands comes out as even as the best of all.
func (l *layout) try(s *search, candidates []int32) bool {
	const few = 4
	size, lacks := int64(s.demand[bytes]), s.home.Lacks(s.others)
	start, seen := l.random.IntN(max(len(candidates), 1)), 0
	for i := range candidates {
		n := candidates[(start+i)%len(candidates)]
		if s.small && seen >= few && s.best.node >= 0 {
			break
		}
		strain := l.strain(s.member, n)
		if math.IsInf(strain, 1) || !s.home.Takes(n) || n == s.lost || slices.Contains(s.others, n) {
			continue
		}
		seen++
		if strain*float64(s.how) >= s.least {
			continue
		}
		if disk := l.diskFor(n, size, s.how); disk >= 0 && s.home.Lacks(append(s.others, n)) < lacks {
			s.best, s.least = replica{n, disk, size}, strain*float64(s.how)
		}
	}
	return s.best.node >= 0
}

func (l *layout) diskFor(n int32, size int64, how packing) int32 {
	free, best := l.carried[n].free, -1
	for disk, room := range free {
		if room >= size && (best < 0 || float64(room-free[best])*float64(how) > 0) {
			best = disk
		}
	}
	return int32(best)
}

// nodesBut appends the nodes of all replicas but one.
func nodesBut(nodes []int32, all []replica, skip int) []int32 {
	for i, r := range all {
		if i != skip {
			nodes = append(nodes, r.node)
		}
	}
	return nodes
}

// settle moves the replicas that are on brokers out of service, or break a rule. It reports whether all found room.
func (l *layout) settle() bool {
	for i := range l.members {
		l.dropMisplaced(i)
	}
	for i := range l.members {
		for m := &l.members[i]; len(l.placed[i]) < l.homes.of(m.class).Factor; {
			s := l.search(i, -1, l.homes, emptiestFirst)
			if !l.try(&s, l.nodes) {
				return false
			}
			l.book(m, s.best, 1)
			l.placed[i] = append(l.placed[i], s.best)
		}
	}
	return true
}

func (l *layout) dropMisplaced(i int) {
	m := &l.members[i]
	home := l.homes.of(m.class)
	l.placed[i] = slices.DeleteFunc(l.placed[i], func(r replica) bool {
		if !home.Takes(r.node) {
			l.book(m, r, -1)
		}
		return !home.Takes(r.node)
	})
	lacksBut := func(at int) int { return home.Lacks(nodesBut(l.buffer[:0], l.placed[i], at)) }
	lacks := lacksBut(-1)
	for at := len(l.placed[i]) - 1; at >= 0 && len(l.placed[i])+lacks > home.Factor; at-- {
		if lacksBut(at) == lacks {
			l.book(m, l.placed[i][at], -1)
			l.placed[i] = slices.Delete(l.placed[i], at, at+1)
		}
	}
}

// level moves each replica, the largest first, to where it strains least. That is what a rebalance does for room.
func (l *layout) level() {
	for i := range l.members {
		m := &l.members[i]
		if l.homes.of(m.class).Pinned {
			continue
		}
		for at, old := range l.placed[i] {
			l.book(m, old, -1)
			s := l.search(i, at, l.homes, emptiestFirst)
			l.try(&s, []int32{old.node})
			if l.try(&s, s.home.Peers(old.node)) {
				l.placed[i][at] = s.best
			}
			l.book(m, l.placed[i][at], 1)
		}
	}
}

// A holding is one replica of one member.
type holding struct{ member, at int32 }

// undrainable returns a broker whose replicas do not fit on the others, or nil.
func (l *layout) undrainable() *cluster.Broker {
	held := make([][]holding, len(l.carried))
	for i, all := range l.placed {
		for at, r := range all {
			held[r.node] = append(held[r.node], holding{int32(i), int32(at)})
		}
	}
	staying := l.staying(l.now, l.gone)
	for n, b := range l.now.Brokers {
		homes := l.homes
		if len(held[n]) > 0 && len(inRack(staying, b.Rack)) <= l.mostCopies { // its loss may change the racks' quotas
			homes = homesWithout(l.now.Cluster, append(slices.Clip(l.gone), b.ID))
		}
		if !l.drains(int32(n), held[n], homes, emptiestFirst) && !l.drains(int32(n), held[n], homes, fullestFirst) {
			return &l.now.Brokers[n]
		}
	}
	return nil
}

// drains reports whether the others have room for a broker's replicas. It leaves the layout as it was.
func (l *layout) drains(n int32, held []holding, homes *homes, how packing) bool {
	copies := make([]replica, 0, len(held))
	for _, h := range held {
		s := l.search(int(h.member), int(h.at), homes, how)
		s.lost = n
		if !l.try(&s, s.home.Peers(n)) && !l.try(&s, l.nodes) {
			break
		}
		l.book(s.member, s.best, 1)
		copies = append(copies, s.best)
	}
	for i, r := range copies {
		l.book(&l.members[held[i].member], r, -1)
	}
	return len(copies) == len(held)
}
