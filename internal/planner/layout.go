package planner

import (
	"math"
	"slices"

	"kafka/internal/lists"
	"kafka/internal/placement"
)

// A layout is the problem that the search solves: items, each with a slot for
// every copy, to be spread over nodes. It serves for replicas on brokers, for
// leaders on brokers, and for logs on one broker's directories.
type layout struct {
	of    subject
	nodes []node
	items []item // those of one topic are neighbours
	slots []slot
	homes []int32 // holds the items' homes
	// all lists the nodes that count. No item can move from one of their groups to another, and group is by node.
	all, group []int32
	groups     [][]int32
	// edges is how many moves one lap over every slot weighs.
	edges float64

	measures []*measure
	topics   []topic
	// topicRule is how topics are held to their shares.
	topicRule topicRule
	// narrow forbids any copy beyond those that the slots already stand for.
	narrow bool
	// mendsNothing makes a placement that keeps more of the rules no reason to move.
	mendsNothing bool
	// budget caps copied.
	budget, copied int64
	// leadCost is the cost of taking an item off the node that leads it.
	leadCost float64
	// dearest is the highest cost of one copy.
	dearest float64

	incoming []int64   // by node: bytes copied to it
	onNode   [][]int32 // by node: its movable slots
	movable  []int32   // every movable slot
	weights  weights
	// touchedLoads is effectOf's buffer.
	touchedLoads []int64
}

// A subject is what the slots of a layout stand for.
type subject uint8

const (
	ofReplicas subject = iota
	ofLeaders
	ofLogs
)

type node struct {
	// counts is set where the rules apply to the node.
	counts bool
	// urgency multiplies the penalties of the node.
	urgency  float64
	rack     int32 // or placement.NoRack
	receives bool
	// barredFromLeading keeps off the node any partition that it would have to lead.
	barredFromLeading bool
	// room is how many bytes may be copied to the node, and fits how many in one piece.
	room, fits int64
}

const (
	noNode    = -1
	unlimited = math.MaxInt64 / 4
)

type item struct {
	part       *part
	rules      *placement.Home
	size, sent int64   // what a copy takes of room, and of the budget
	cost       float64 // of one copy, in average replicas
	home       []int32 // the nodes that have a copy already
	only       []int32 // if set, the only nodes that it may go to
	topic      int32
	lead       int32 // or noNode
	first, end int32 // its slots
	leadSlot   int32 // the one that starts on lead, or else the first
	// astray is set if it breaks its rules to begin with.
	astray bool
	// barred keeps it off the nodes that its partition is evicted from.
	barred bool
}

type slot struct {
	item, node int32
	// index is the slot's place in onNode, or pinned.
	index int32
}

const pinned = -1

// A move sends a slot to another node.
type move struct{ slot, to int32 }

// add appends an item that lies on the given nodes.
func (l *layout) add(it item, nodes []int32, canMove func(node int32) bool) {
	it.first, it.rules = int32(len(l.slots)), it.rules.With(nodes)
	it.astray = it.rules.Lacks(nodes) > 0
	for _, n := range nodes {
		s := slot{item: int32(len(l.items)), node: n}
		if !canMove(n) {
			s.index = pinned
		}
		l.slots = append(l.slots, s)
	}
	it.end = int32(len(l.slots))
	// The order of a replica list must not steer the search.
	slices.SortFunc(l.slots[it.first:], func(a, b slot) int { return int(a.node - b.node) })
	leads := slices.IndexFunc(l.slots[it.first:], func(s slot) bool { return s.node == it.lead })
	it.leadSlot = it.first + int32(max(leads, 0))
	if !slices.IsSorted(it.home) {
		l.homes = append(l.homes, it.home...)
		it.home = slices.Clip(l.homes[len(l.homes)-len(it.home):])
		slices.Sort(it.home)
	}
	l.items = append(l.items, it)
}

// index builds the running totals, once every item has been added.
func (l *layout) index() {
	l.incoming = make([]int64, len(l.nodes))
	l.onNode, l.movable = make([][]int32, len(l.nodes)), make([]int32, 0, len(l.slots))
	for i := range l.slots {
		s := &l.slots[i]
		it := &l.items[s.item]
		if !it.isHome(s.node) {
			l.incoming[s.node] += it.size
			l.copied += it.sent
		}
		if s.index != pinned {
			l.enlist(int32(i))
			l.movable = append(l.movable, int32(i))
			l.dearest = max(l.dearest, it.cost+l.leadCost)
			l.edges += float64(len(l.targets(int32(i))))
		}
	}
	l.indexTopics()
	l.findGroups()
}

// findGroups joins the nodes between which something can move. Three replicas on three racks keep each rack apart.
func (l *layout) findGroups() {
	l.group, l.groups = make([]int32, len(l.nodes)), make([][]int32, len(l.nodes))
	for n := range int32(len(l.nodes)) {
		if l.group[n] = n; l.nodes[n].counts {
			l.all, l.groups[n] = append(l.all, n), []int32{n}
		}
	}
	seen := map[*placement.Home]bool{}
	for _, s := range l.movable {
		rules := l.itemOf(s).rules
		if seen[rules] {
			continue
		}
		seen[rules] = true
		for _, n := range l.all {
			if peers := rules.Peers(n); rules.Takes(n) && len(peers) > 0 && l.group[n] != l.group[peers[0]] {
				from, to := l.group[n], l.group[peers[0]]
				for _, member := range l.groups[from] {
					l.group[member] = to
				}
				l.groups[to], l.groups[from] = append(l.groups[to], l.groups[from]...), nil
			}
		}
	}
}

// around returns the node's group.
func (l *layout) around(n int32) []int32 { return l.groups[l.group[n]] }

func (it *item) isHome(n int32) bool { return slices.Contains(it.home, n) }

func (l *layout) itemOf(s int32) *item { return &l.items[l.slots[s].item] }

func (l *layout) slotsOf(it *item) []slot { return l.slots[it.first:it.end] }

// nodesOf appends the nodes that the item lies on.
func (l *layout) nodesOf(buffer []int32, it *item) []int32 {
	for _, s := range l.slotsOf(it) {
		buffer = append(buffer, s.node)
	}
	return buffer
}

// costAt is what it costs to have a copy of the item on the node.
func (l *layout) costAt(it *item, n int32) float64 {
	switch {
	case n == it.lead:
		return -l.leadCost
	case it.isHome(n):
		return 0
	}
	return it.cost
}

// targets lists the nodes worth trying for a slot; allowed has the last word.
func (l *layout) targets(s int32) []int32 {
	it := l.itemOf(s)
	if it.only != nil {
		return it.only
	}
	return it.rules.Peers(l.slots[s].node)
}

// allowed reports whether a move is possible, leaving aside racks and room.
func (l *layout) allowed(m move) bool {
	s := l.slots[m.slot]
	it, to := &l.items[s.item], &l.nodes[m.to]
	if s.index == pinned || !it.rules.Takes(m.to) {
		return false
	}
	for _, other := range l.slotsOf(it) {
		if other.node == m.to {
			return false
		}
	}
	if it.only != nil {
		return slices.Contains(it.only, m.to)
	}
	if it.isHome(m.to) {
		return true
	}
	if to.barredFromLeading && !slices.ContainsFunc(l.slotsOf(it), func(other slot) bool {
		return other.node != s.node && it.rules.Leader.Takes(other.node)
	}) {
		return false
	}
	return to.receives && it.size <= to.fits && (!it.barred || !slices.Contains(it.part.evicted, m.to)) &&
		(!l.narrow || !it.isHome(s.node))
}

// harm is how many more copies the item lacks after the move, to keep its rules: -1, 0 or 1.
func (l *layout) harm(m move) int {
	it := l.itemOf(m.slot)
	if it.rules.Alike(l.slots[m.slot].node, m.to) {
		return 0
	}
	nodes, before := l.nodesOf(make([]int32, 0, 8), it), 0
	if it.astray {
		before = it.rules.Lacks(nodes)
	}
	nodes[m.slot-it.first] = m.to
	if after := it.rules.Lacks(nodes); after != before || after == 0 {
		return after - before
	}
	return 1 // it might trade one broken rule for another
}

func (l *layout) apply(m move) {
	s := &l.slots[m.slot]
	it, from := &l.items[s.item], s.node
	if !it.isHome(from) {
		l.incoming[from] -= it.size
		l.copied -= it.sent
	}
	if !it.isHome(m.to) {
		l.incoming[m.to] += it.size
		l.copied += it.sent
	}
	for _, each := range l.measures {
		each.load[from] -= l.carried(each, m.slot, from)
		each.load[m.to] += l.carried(each, m.slot, m.to)
	}
	if counts := l.topics[it.topic].counts; counts != nil {
		counts[from]--
		counts[m.to]++
	}
	if s.node = m.to; l.onNode == nil { // a lane keeps no lists
		return
	}
	list := l.onNode[from]
	last := list[len(list)-1]
	list[s.index], l.slots[last].index = last, s.index
	l.onNode[from] = list[:len(list)-1]
	l.enlist(m.slot)
}

// enlist adds a slot to its node's list.
func (l *layout) enlist(id int32) {
	s := &l.slots[id]
	s.index = int32(len(l.onNode[s.node]))
	l.onNode[s.node] = append(l.onNode[s.node], id)
}

// save returns the node of every slot, for restore.
func (l *layout) save() []int32 {
	return lists.Map(l.slots, func(s slot) int32 { return s.node })
}

func (l *layout) restore(nodes []int32) {
	for _, s := range l.movable {
		if l.slots[s].node != nodes[s] {
			l.apply(move{s, nodes[s]})
		}
	}
}

// overflow is how many bytes more are copied to the node than it has room for.
func (l *layout) overflow(n int32, more int64) int64 {
	return max(0, l.incoming[n]+more-l.nodes[n].room)
}
