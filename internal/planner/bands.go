package planner

import (
	"math"
	"slices"

	"kafka/internal/placement"
)

// setBands gives each node the band around its fair share. Where no placement
// can meet those, it uses bands around the most even loads that there can be, so
// that one stuck broker does not keep the others from being evened.
func (l *layout) setBands(m *measure, tolerance float64) {
	for n, share := range m.share {
		m.bands[n] = placement.Around(share, tolerance, m.whole())
	}
	reach, giant := l.reachOf(m)
	level := l.levels(m, reach)
	m.eased = slices.ContainsFunc(l.all, func(n int32) bool {
		return math.Abs(m.bands[n].Beyond(reach[n].Clamp(level[n])))*m.perMean[n] > 1e-6
	})
	for _, n := range l.all {
		b, stuck := &m.bands[n], reach[n].Low
		if giant[n] {
			// Some slack lets it keep its share of the small partitions.
			stuck += tolerance / m.perMean[n]
		}
		if m.eased {
			*b = placement.Around(min(level[n], reach[n].High), tolerance, m.whole())
			b.High = max(b.High, stuck)
		}
		if m.ceiling > 0 {
			b.Low, b.High = min(b.Low, float64(m.ceiling)), min(b.High, float64(m.ceiling))
		}
	}
}

// reachOf returns the least and the most that each node can come to carry, and whether
// it holds a giant: an item that overfills any node of its group.
func (l *layout) reachOf(m *measure) (reach []placement.Band, giant []bool) {
	reach, giant = make([]placement.Band, len(l.nodes)), make([]bool, len(l.nodes))
	largest, roomiest := make([]float64, len(l.nodes)), make([]float64, len(l.groups))
	for _, n := range l.all {
		roomiest[l.group[n]] = max(roomiest[l.group[n]], m.bands[n].High)
	}
	var loose float64 // one copy of every item that can move
	for i := range l.items {
		var most int64
		for id := l.items[i].first; id < l.items[i].end; id++ {
			s := l.slots[id]
			if here := l.carried(m, id, s.node); s.index == pinned {
				reach[s.node].Low += float64(here)
			} else {
				// A log that is large only where it lies is no giant, since a copy would not be.
				copied := l.carried(m, id, noNode)
				largest[s.node], most = max(largest[s.node], float64(min(here, copied))), max(most, here, copied)
			}
		}
		loose += float64(most)
	}
	for _, n := range l.all {
		b := &reach[n]
		b.Low += float64(m.base[n])
		b.High = b.Low + loose
		if !l.nodes[n].receives && !l.narrow {
			b.High = float64(m.load[n])
		} else if m.quantity == bytesHeld && !l.narrow {
			b.High = min(b.High, float64(m.load[n]+max(0, l.nodes[n].room-l.incoming[n])))
		}
		if m.ceiling > 0 {
			b.High = min(b.High, float64(m.ceiling))
		}
		if giant[n] = largest[n] > roomiest[l.group[n]]; giant[n] {
			b.Low += largest[n]
		}
	}
	return reach, giant
}

// levels pours each group's load over its nodes like water, and returns the level at each.
func (l *layout) levels(m *measure, reach []placement.Band) []float64 {
	level := make([]float64, len(l.nodes))
	for _, group := range l.groups {
		var total, deepest float64
		for _, n := range group {
			if total += float64(m.load[n]); m.share[n] > 0 {
				deepest = max(deepest, 1/m.share[n])
			}
		}
		depth := placement.Level(total, total*deepest, func(depth float64) (held float64) {
			for _, n := range group {
				held += reach[n].Clamp(depth * m.share[n])
			}
			return held
		})
		for _, n := range group {
			level[n] = depth * m.share[n]
		}
	}
	return level
}
