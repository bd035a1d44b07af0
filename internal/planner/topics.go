package planner

import (
	"math"

	"kafka/internal/placement"
)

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
	shares placement.Shares
}

func (l *layout) indexTopics() {
	if len(l.items) == 0 {
		return
	}
	l.topics = make([]topic, l.items[len(l.items)-1].topic+1)
	for i := range l.items {
		it := &l.items[i]
		t := &l.topics[it.topic]
		if t.end == 0 {
			t.first = it.first
		}
		t.end = it.end
		t.shares.Add(it.rules, 1)
	}
	movable := l.movable
	for i := range l.topics {
		t := &l.topics[i]
		n := 0
		for n < len(movable) && movable[n] < t.end {
			n++
		}
		t.movable, movable = movable[:n], movable[n:]
		if n > 0 && int(t.end-t.first)*16 >= len(l.nodes) {
			t.counts = make([]int32, len(l.nodes))
			for _, s := range l.slots[t.first:t.end] {
				t.counts[s.node]++
			}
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

// A topicShare is the fewest and most copies of a topic that a node should hold.
type topicShare struct{ low, high int32 }

func (l *layout) topicShare(t *topic, n int32) (share topicShare) {
	if l.topicRule == topicsFree {
		return topicShare{-1, math.MaxInt32 - 1}
	}
	share.low, share.high = placement.WholeAround(t.shares.Of(n))
	if l.topicRule == topicsCapped {
		share.low = 0
	}
	return share
}

// fault grows with the square of how far count is from the share, so that what
// cannot be even is still spread.
func (s topicShare) fault(count int32) float64 {
	off := int64(max(s.low-count, count-s.high))
	if off <= 0 {
		return 0
	}
	return float64(off * (off + 1) >> 1)
}

func (l *layout) topicFaults() (sum float64) {
	for i := range l.topics {
		t := &l.topics[i]
		if len(t.movable) == 0 || l.topicRule == topicsFree {
			continue
		}
		for _, n := range l.all {
			sum += l.topicShare(t, n).fault(l.topicCount(t, n)) * l.nodes[n].urgency
		}
	}
	return sum
}
