package planner

import "slices"

// A search drives a layout to the best placement that it can find. All of its
// limits count work, never time, so that the result is the same on any machine.
type search struct {
	*walker
	// effort scales the limits on work, for when there are many layouts to solve.
	effort float64
	// topicsFirst puts even topics before every load.
	topicsFirst bool
}

const (
	// A batch of the walk tries this many chains for each slot that can move, up to mostTries.
	triesPerSlot, mostTries = 30, 40_000
	// Past manySlots each is a small part of a load, and prices leave little to mend, so a batch is a quarter.
	manySlots = 30_000
	// Small layouts have dead ends, and time for fresh starts: they share restartSlots slots of work among those.
	restartSlots, mostRestarts = 400, 10
)

func newSearch(l *layout, effort float64) *search {
	return &search{walker: newWalker(l), effort: effort}
}

// solve improves the layout, or leaves it as it is if that gains too little.
func (s *search) solve() {
	if len(s.movable) == 0 {
		return
	}
	start, before := s.save(), s.judge()
	if before.flawless() && s.copied == 0 && !s.narrow && before.cost == s.leastCost() {
		return
	}
	s.findPrices(s.effort)
	s.settle()
	best, verdict := s.save(), s.judge()
	for range min(mostRestarts, restartSlots/len(s.movable)) {
		s.shake(2 + len(s.movable)/3)
		s.settle()
		if again := s.judge(); s.prefer(again, verdict) {
			best, verdict = s.save(), again
		}
		s.restore(best)
	}
	if !s.prefer(verdict, before) {
		s.restore(start)
	}
}

// leastCost is the cost with every item at home.
func (l *layout) leastCost() (sum float64) {
	for _, s := range l.movable {
		if l.slots[s].node == l.itemOf(s).lead {
			sum -= l.leadCost
		}
	}
	return sum
}

func (s *search) batch() int {
	tries := min(triesPerSlot*float64(len(s.movable))+100, s.effort*mostTries)
	if len(s.movable) > manySlots {
		tries /= 4
	}
	return int(tries)
}

// settle brings every node inside its bands. Penalties rise by steps, so that the
// cheap repairs are made first.
func (s *search) settle() {
	for _, slope := range []float64{2, 6} {
		s.penalize(s.topicWeight(), s.gentle(slope))
		s.walk(s.batch())
	}
	s.penalize(s.topicWeight(), s.gentle(maxPrice))
	s.persist()
	s.penalize(s.topicWeight(), s.firm)
	s.persist()
	verdict := s.judge()
	if s.topicRule == topicsFree || s.topicsFirst || !s.misses(verdict, func(q *quantity) bool { return !q.yields }) {
		return
	}
	// The rules conflict: let the higher ones win, by large moves before small ones.
	kept := s.save()
	for _, force := range []float64{0.1, 1, 10, 1000} {
		s.penalize(s.topicWeight(), s.overruling(force))
		s.persist()
	}
	if !s.prefer(s.judge(), verdict) {
		s.restore(kept)
	}
}

// persist walks for as long as a batch mends half a percent of what all have mended.
func (s *search) persist() {
	total, least := 0.0, 1.0/200
	if len(s.movable) > manySlots && slices.ContainsFunc(s.measures, func(m *measure) bool { return m.eased }) {
		least = 1.0 / 3 // the rules are out of reach, and in a large layout crumbs never run out
	}
	for batches := range 8 + len(s.movable)/500 {
		gain := s.walk(s.batch())
		total += gain
		s.findFaulty()
		// Once every node is in its bands, only topics are left to gain on, and slowly.
		if gain < max(0.01, total*least) || len(s.faulty) == 0 && (gain < s.weights.topic || batches >= 3) {
			return
		}
	}
}

// gentle penalties trade bands against copies. A narrow job's copies are paid for, so it also seeks the mean.
func (s *search) gentle(slope float64) func(*quantity) penalty {
	return func(q *quantity) penalty {
		if s.narrow && q != soleCopies {
			return penalty{slope: slope, pull: 1}
		}
		return penalty{slope: slope}
	}
}

// firm penalties put every band above any copy, and still below an even topic.
func (s *search) firm(q *quantity) penalty {
	p, cost := s.gentle(maxPrice)(q), q.firmness*(s.topicWeight()/1000)
	if q.whole() {
		p.slope = cost
	} else {
		p.step = cost
	}
	return p
}

// overruling penalties rank the rules in their order. Force is what a little nearness to a band is worth.
func (s *search) overruling(force float64) func(*quantity) penalty {
	return func(q *quantity) penalty {
		p, topic := s.firm(q), s.topicWeight()
		if q.whole() {
			p.slope = q.firmness * topic
		} else if !q.yields {
			rank := q.firmness / bytesHeld.firmness
			p.step, p.slope = 100*rank*topic, 10*rank*force*topic
		}
		return p
	}
}
