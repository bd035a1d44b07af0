package planner

import "math"

type topicRule int

const (
	topicsFree   topicRule = iota
	topicsEven             // each node holds its share, rounded up or down
	topicsCapped           // no node holds more than its share, rounded up
)

// A topic is a run of neighbouring items.
type topic struct {
	first, end int32   // its slots
	movable    []int32 // those of them that can move
	// counts is by node. It is nil for a topic so small that counting is as quick,
	// which keeps memory in step with the replicas and not with topics times brokers.
	counts []int32
	// perShare is by peer group: the copies that fall to one share.
	perShare []float64
}

func (l *layout) indexTopics() {
	if len(l.items) == 0 {
		return
	}
	groups := len(l.peers.groups)
	l.topics = make([]topic, l.items[len(l.items)-1].topic+1)
	perShare := make([]float64, len(l.topics)*groups)
	for i := range l.items {
		it := &l.items[i]
		t := &l.topics[it.topic]
		if t.end == 0 {
			t.first = it.first
		}
		t.end = it.end
	}
	movable := l.movable
	for i := range l.topics {
		t := &l.topics[i]
		n := 0
		for n < len(movable) && movable[n] < t.end {
			n++
		}
		t.movable, movable = movable[:n], movable[n:]
		t.perShare = perShare[i*groups:][:groups]
		if int(t.end-t.first)*16 >= len(l.nodes) {
			t.counts = make([]int32, len(l.nodes))
		}
		for _, s := range l.slots[t.first:t.end] {
			if t.counts != nil {
				t.counts[s.node]++
			}
			if l.nodes[s.node].share > 0 {
				t.perShare[l.peers.group[s.node]]++
			}
		}
		for g, share := range l.peers.share {
			t.perShare[g] /= share
		}
	}
}

func (l *layout) topicCount(t *topic, n int32) int32 {
	if t.counts != nil {
		return t.counts[n]
	}
	var count int32
	for _, s := range l.slots[t.first:t.end] {
		if s.node == n {
			count++
		}
	}
	return count
}

// wholeAround returns the whole numbers next to x, which are equal if x is whole.
func wholeAround(x float64) (below, above int32) {
	return int32(math.Floor(x + 1e-9)), int32(math.Ceil(x - 1e-9))
}

// A topicShare is the fewest and most copies of a topic that a node should hold.
type topicShare struct{ low, high int32 }

func (l *layout) topicShare(t *topic, n int32) (share topicShare) {
	if l.topicRule == topicsFree {
		return topicShare{-1, math.MaxInt32 - 1}
	}
	share.low, share.high = wholeAround(t.perShare[l.peers.group[n]] * l.nodes[n].share)
	if l.topicRule == topicsCapped {
		share.low = 0
	}
	return share
}

// fault grows with the square of how far count is from the share, so that what
// cannot be even is still spread.
func (s topicShare) fault(count int32) float64 {
	off := float64(max(0, s.low-count, count-s.high))
	return off * (off + 1) / 2
}

func (l *layout) topicFaults() float64 {
	var sum float64
	for i := range l.topics {
		t := &l.topics[i]
		if len(t.movable) == 0 || l.topicRule == topicsFree {
			continue
		}
		for _, n := range l.peers.all {
			sum += l.topicShare(t, n).fault(l.topicCount(t, n)) * l.nodes[n].urgency
		}
	}
	return sum
}
