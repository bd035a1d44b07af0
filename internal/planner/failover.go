package planner

import "slices"

// pairs counts the partitions that one broker leads and another follows. When a broker stops, each of its partitions
// goes to the next replica, so its load scatters only if those are many different brokers.
type pairs map[[2]int32]int32

const (
	// The search weighs swapsPerCopy trades for each new copy, up to mostSwaps. Very many copies scatter by themselves.
	swapsPerCopy, mostSwaps = 150, 60_000
	// nearby is how far in the list of new copies one of the same topic is sought.
	nearby = 32
)

// spreadFollowers has new copies trade brokers where that pairs each leader with more followers. The same
// partitions are copied, so it costs nothing, and no trade is made that takes a load further from its band.
func (s *search) spreadFollowers() {
	paired := pairs{}
	var fresh []int32
	for i := range s.items {
		it := &s.items[i]
		led := slices.ContainsFunc(s.slotsOf(it), func(each slot) bool { return each.node == it.lead })
		for id := it.first; led && id < it.end; id++ {
			if each := s.slots[id]; each.node != it.lead {
				if paired[[2]int32{it.lead, each.node}]++; each.index != pinned && !it.isHome(each.node) {
					fresh = append(fresh, id)
				}
			}
		}
	}
	s.penalize(s.topicWeight(),
		func(q *quantity) penalty { return penalty{slope: s.firm(q).slope, step: s.firm(q).step} })
	for try := range min(mostSwaps, swapsPerCopy*len(fresh)) {
		i, among := s.below(len(fresh)), fresh
		if try%3 > 0 {
			among = fresh[max(0, i-nearby):min(len(fresh), i+nearby)]
		}
		s.trade(paired, fresh[i], s.pick(among))
	}
}

func (s *search) trade(paired pairs, a, b int32) {
	x, y, leadA, leadB := s.slots[a].node, s.slots[b].node, s.itemOf(a).lead, s.itemOf(b).lead
	ax, ay, bx, by := [2]int32{leadA, x}, [2]int32{leadA, y}, [2]int32{leadB, x}, [2]int32{leadB, y}
	chain := [...]move{{a, y}, {b, x}}
	if leadA == leadB || x == y || s.group[x] != s.group[y] || paired[ay]+paired[bx]+2 > paired[ax]+paired[by] ||
		s.itemOf(a).isHome(y) || s.itemOf(b).isHome(x) || !s.allowed(chain[0]) || !s.allowed(chain[1]) {
		return
	}
	if e := s.effectOf(chain[:]); s.affords(e) && e.coarse <= 0 && e.fine <= 0 {
		s.apply(chain[0])
		s.apply(chain[1])
		paired[ax], paired[by], paired[ay], paired[bx] = paired[ax]-1, paired[by]-1, paired[ay]+1, paired[bx]+1
	}
}

// orderFollowers puts the followers that may lead before those that may not, since Kafka fails over down the list. In
// each list that changes anyway, it also puts second the follower that least often takes over from its leader.
func (p *planning) orderFollowers() {
	paired := pairs{}
	for i := range p.parts {
		if r := p.parts[i].replicas; len(r) > 1 && !p.parts[i].own {
			paired[[2]int32(r)]++
		}
	}
	for i := range p.parts {
		each := &p.parts[i]
		if len(each.replicas) < 3 || each.own || each.hold != free {
			continue
		}
		changes := !slices.Equal(each.replicas, each.origin)
		// Under ZooKeeper even a new order waits for a replica that lags.
		mends := each.home.Bound && (p.fixesPlacement() || p.evensAllLeaders()) && !each.UnderReplicated()
		if changes && p.keepsOrder(each) || !changes && !mends {
			continue
		}
		paired[[2]int32(each.replicas)]--
		unfit := func(n int32) bool {
			return !each.home.Leader.Admits(n) || changes && (p.isDemoted(n) || p.nodes[n].barredFromLeading)
		}
		if slices.ContainsFunc(each.replicas[1:], unfit) {
			each.replicas = slices.Clone(each.replicas)
			slices.SortStableFunc(each.replicas[1:], func(a, b int32) int { return falseFirst(unfit(a), unfit(b)) })
		}
		for k := 2; changes && !each.home.Pinned && k < len(each.replicas); k++ {
			r := each.replicas
			if p.canTakeOver(each, r[k]) && paired[[2]int32{r[0], r[k]}] < paired[[2]int32(r)] {
				each.replicas = withSecond(r, k)
			}
		}
		paired[[2]int32(each.replicas)]++
	}
}

// withSecond returns a list with its k-th replica second: [1,2,3,4] and 3 give [1,4,2,3].
func withSecond(replicas []int32, k int) []int32 {
	return slices.Concat(replicas[:1], replicas[k:k+1], replicas[1:k], replicas[k+1:])
}
