package planner

import (
	"math"

	"kafka/internal/placement"
)

// A tally measures a placement against the rules as they are written.
type tally struct {
	spreads []spread // as quantities
	// These list parts: each one that breaks a rule of placement, and the first of each topic that is uneven.
	astray, unevenTopics, leaderHeavyTopics []int
	topics                                  int
}

// A spread is one load over the brokers.
type spread struct {
	*quantity
	load  []int64
	share []float64
	// outside lists the nodes that are not in their band. Of those, worst is furthest, by excess of its share.
	outside []int32
	worst   int32
	excess  float64
}

func (f *fleet) spreadOf(parts []part, q *quantity, tolerance float64) spread {
	s := spread{quantity: q, load: make([]int64, len(f.nodes))}
	var shares placement.Shares
	for i := range parts {
		q.spreadOver(&parts[i], parts[i].replicas, s.load, &shares)
	}
	s.share = shares.ByNode(len(f.nodes))
	for _, n := range f.all {
		off := math.Abs(placement.Around(s.share[n], q.slack*tolerance, q.whole()).Beyond(float64(s.load[n])))
		// What lies on a broker with no share is frozen there, or counted as astray.
		if off == 0 || s.share[n] == 0 {
			continue
		}
		s.outside = append(s.outside, n)
		if excess := off / s.share[n]; excess > s.excess {
			s.worst, s.excess = n, excess
		}
	}
	return s
}

// tally measures the quantities that the options ask for.
func (f *fleet) tally(parts []part, o *Options) *tally {
	t := &tally{}
	for _, q := range quantities {
		if q.asked(o) {
			t.spreads = append(t.spreads, f.spreadOf(parts, q, o.Tolerance))
		}
	}
	counts := make([]int32, len(f.nodes))
	for first, topic := range eachTopic(parts) {
		for i := range topic {
			if !topic[i].home.Holds(topic[i].replicas) {
				t.astray = append(t.astray, first+i)
			}
		}
		if topic[0].own || topic[0].home.Frozen || topic[0].home.Pinned {
			continue
		}
		if over, under := f.judgeTopic(topic, false, counts); over || under {
			t.unevenTopics = append(t.unevenTopics, first)
		}
		if over, _ := f.judgeTopic(topic, true, counts); over {
			t.leaderHeavyTopics = append(t.leaderHeavyTopics, first)
		}
		t.topics++
	}
	return t
}

// judgeTopic reports whether any broker has more or less than its share of a topic. A small topic takes
// time that does not grow with the brokers. counts is by node, and is left as it came, empty.
func (f *fleet) judgeTopic(topic []part, led bool, counts []int32) (over, under bool) {
	shares, holders := make(placement.Shares, 0, 2), make([]int32, 0, 64)
	for i := range topic {
		carriers, home := topic[i].carriers(led)
		shares.Add(home, 1)
		for _, n := range carriers {
			if counts[n]++; counts[n] == 1 {
				holders = append(holders, n)
			}
		}
	}
	judged := holders
	if owed, _ := placement.WholeAround(shares.Most()); owed > 0 {
		judged = f.all
	}
	for _, n := range judged {
		if share := shares.Of(n); share > 0 {
			low, high := placement.WholeAround(share)
			over, under = over || counts[n] > high, under || counts[n] < low
		}
	}
	for _, n := range holders {
		counts[n] = 0
	}
	return over, under
}
