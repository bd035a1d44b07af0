package planner

// A search drives a layout to the best placement that it can find. All of its
// limits count work, never time, so that the result is the same on any machine.
type search struct {
	*walker
	// effort scales the limits on work, for when there are many layouts to solve.
	effort float64
	// topicsFirst lets a topic be uneven only where that meets a higher rule in full.
	topicsFirst bool
}

const (
	triesPerSlot = 30
	mostTries    = 40_000
	// With many slots each is a small part of a load, and prices leave little to mend.
	manySlots = 30_000
	// Layouts with few slots have dead ends, and time for fresh starts.
	restartSlots = 400
	mostRestarts = 10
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
		s.weights = s.gentle(slope)
		s.walk(s.batch())
	}
	s.weights = s.gentle(maxPrice)
	s.persist()
	s.weights = s.firm()
	s.persist()
	verdict := s.judge()
	if s.topicRule == topicsFree && verdict.off[copiesHeld] == 0 || verdict.off[bytesHeld]+verdict.off[copiesHeld]+verdict.off[soleCopies] == 0 {
		return
	}
	// The rules conflict: let the higher ones win, by large moves before small ones.
	kept := s.save()
	for _, force := range []float64{0.1, 1, 10, 1000} {
		s.weights = s.overruling(force)
		s.persist()
	}
	if !s.prefer(s.judge(), verdict) {
		s.restore(kept)
	}
}

// persist walks for as long as that mends something.
func (s *search) persist() {
	var total float64
	for batches := range 8 + len(s.movable)/500 {
		gain := s.walk(s.batch())
		total += gain
		s.findFaulty()
		// Once every node is in its bands, only topics are left to gain on, and slowly.
		if gain < max(0.01, total/200) || len(s.faulty) == 0 && (gain < s.weights.topic || batches >= 3) {
			return
		}
	}
}

// gentle weights trade bands against copies, and keep topics even.
func (s *search) gentle(slope float64) weights {
	w := weights{topic: s.topicWeight()}
	for q := range w.slope {
		w.slope[q] = slope
	}
	if s.narrow {
		w.pull = [quantities]float64{bytesHeld: 1, copiesHeld: 1, traffic: 1}
	}
	return w
}

// firm weights put every band above any copy, and still keep topics even.
func (s *search) firm() weights {
	w := s.gentle(maxPrice)
	unit := w.topic / 1000
	w.step[bytesHeld], w.step[traffic] = 30*unit, unit
	w.slope[copiesHeld], w.slope[soleCopies] = 8*unit, 4*unit
	return w
}

// overruling weights rank the rules in their order.
func (s *search) overruling(force float64) weights {
	w := s.firm()
	w.step[bytesHeld], w.slope[bytesHeld] = 100*w.topic, 10*force*w.topic
	w.slope[copiesHeld], w.slope[soleCopies] = 8*w.topic, 4*w.topic
	return w
}
