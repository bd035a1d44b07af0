package planner

import (
	"math"
	"slices"
)

const (
	// The springs start as soft as the sweeps allow, so that even the largest
	// partitions follow the prices, and end this stiff, so that loads settle.
	stiffest = 100.0
	// pricingWork is how many moves all sweeps may weigh, counting one lap each. It sets their number, within these.
	pricingWork              = 1.5e7
	fewestSweeps, mostSweeps = 3, 30
	// A sweep follows chains of up to longestPath moves, in up to mostLaps laps over a topic's slots.
	longestPath, mostLaps = 6, 6
)

// findPrices moves the layout close to the cheapest one that keeps the rules, by
// the method of multipliers: each sweep solves every topic at the nodes' current
// prices, then shifts the prices of the nodes that are still outside their bands.
func (l *layout) findPrices(effort float64) {
	sweeps := int(max(fewestSweeps, min(mostSweeps, effort*pricingWork/l.edges)))
	laps, longest := mostLaps, longestPath
	if l.topicRule == topicsFree {
		laps = 1
	} else if l.edges > pricingWork {
		laps, longest = 2, 2
	}
	softest := max(1, min(4, 24/float64(sweeps)))
	l.weights = weights{topic: l.topicWeight(), stiffness: softest}
	for _, m := range l.measures {
		clear(m.shift)
	}
	// Copies that are paid for already go first, for moving them is free.
	narrow := l.narrow
	if l.narrow = true; narrow || slices.ContainsFunc(l.movable, l.isAway) {
		l.sweep(1, 1)
	}
	if l.narrow = narrow; !narrow {
		l.sweep(1, 1)
	}

	growth := math.Pow(stiffest/softest, 1/max(float64(sweeps), 8))
	for range sweeps {
		l.sweep(longest, laps)
		for _, m := range l.measures {
			for _, n := range l.all {
				m.shift[n] = l.price(m, n) / (m.unit * m.perMean[n] * l.weights.stiffness * growth)
			}
		}
		l.weights.stiffness *= growth
	}
}

// isAway reports whether the slot's item is to be copied, or to leave a node.
func (l *layout) isAway(s int32) bool {
	it := l.itemOf(s)
	return !it.isHome(l.slots[s].node) || int(it.end-it.first) < len(it.home)
}

// topicWeight outweighs any copy at any price.
func (l *layout) topicWeight() float64 { return 1e4 * max(l.dearest, 1) }
