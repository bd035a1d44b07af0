package planner

import (
	"math"
	"slices"
)

// slight is a difference in load, in average copies, that no later round would copy anything to mend.
const slight = 1.0 / maxPrice

// spreadTies sends each new copy to one of the nodes that serve as well as its own, chosen by its partition's place
// among the others.
// Plans that are made for one topic after another, before any has run, would otherwise all choose the same node.
func (s *search) spreadTies() {
	s.penalize(s.topicWeight(), func(*quantity) penalty { return penalty{} })
	for _, id := range s.movable {
		it, at := s.itemOf(id), s.slots[id].node
		if it.isHome(at) {
			continue
		}
		// The first copy may come to lead, so it can also change places with a later one.
		later := func(n int32) int {
			return slices.IndexFunc(s.slots[id:it.end],
				func(other slot) bool { return other.node == n && other.index != pinned })
		}
		var ties []int32
		for n := range int32(len(s.nodes)) {
			if m := (move{id, n}); !it.isHome(n) && (later(n) >= 0 || s.allowed(m) && s.isTie(m)) {
				ties = append(ties, n)
			}
		}
		// Multiples of the golden ratio spread well, whether the numbers run on or skip.
		_, turn := math.Modf(float64(it.part.topic+it.part.Partition.Partition) * math.Phi)
		to := ties[int(turn*float64(len(ties)))]
		if k := later(to); k > 0 {
			s.apply(move{id + int32(k), at})
		}
		s.apply(move{id, to})
	}
}

// isTie reports whether a move keeps racks, room and topics, and each load either in its bands or as even as it was.
func (l *layout) isTie(m move) bool {
	s := l.slots[m.slot]
	for _, each := range l.measures {
		amount := l.carried(each, m.slot, noNode)
		from, to := float64(each.load[s.node]), float64(each.load[m.to]+amount)
		inBands := each.bands[s.node].Beyond(from-float64(amount)) == 0 && each.bands[m.to].Beyond(to) == 0
		mirrored := (to-slight/each.unit)*each.perMean[m.to] <= from*each.perMean[s.node]
		if amount > 0 && !inBands && !mirrored {
			return false
		}
	}
	e := l.effectOf([]move{m})
	return l.affords(e) && e.coarse <= 0
}
