package planner

import (
	"math"
	"slices"

	"kafka/internal/placement"
)

// A draft is the plan so far, to come back to. Replica lists are never changed in place, so it shares them.
type draft struct {
	parts    []part
	budget   int64
	cutShort bool
}

func (p *planning) save() draft { return draft{slices.Clone(p.parts), p.budget, p.cutShort} }

func (p *planning) restore(d draft) {
	copy(p.parts, d.parts)
	p.budget, p.cutShort = d.budget, d.cutShort
}

// mostCopyRounds is how often replicas are copied for the loads of leaders. Most are met by the first.
const mostCopyRounds = 4

// copyForLeaders copies replicas for the loads that changing leaders has left out of range. In such a round a leader's
// replica takes its leadership with it. The round stands only if it clearly helps.
func (p *planning) copyForLeaders() error {
	if p.job != rebalanceJob || !p.evensAllLeaders() || p.tight {
		return nil
	}
	missed, before := p.missedByLeaders()
	for round := 0; round < mostCopyRounds && len(missed) > 0 && !p.cutShort; round++ {
		saved := p.save()
		p.copiesFor = missed
		_, _, err := p.place()
		if p.copiesFor = nil; err == nil {
			err = p.arrange()
		}
		if err != nil {
			return err
		}
		still, after := p.missedByLeaders()
		forNetwork, overNetwork := slices.Contains(missed, bytesSent), slices.Contains(still, bytesSent)
		gains := clearlyLess(after, before) || p.cutShort && after < before
		if forNetwork != overNetwork {
			gains = forNetwork
		}
		if !gains {
			p.restore(saved)
			break
		}
		missed, before = still, after
	}
	return nil
}

// missedByLeaders returns the loads that are out of range and worth a copy, and how far out, in shares. The limit on
// the network comes alone, since it comes first.
func (p *planning) missedByLeaders() (missed []*quantity, excess float64) {
	if over := p.sendingExcess(); over > 0 {
		return []*quantity{bytesSent}, over
	}
	for _, q := range quantities {
		if !q.copies || !q.asked(p.options) {
			continue
		}
		s := p.spreadOf(p.parts, q, p.options.Tolerance)
		for _, n := range s.outside {
			band := placement.Around(s.share[n], q.slack*p.options.Tolerance, false)
			excess += math.Abs(band.Beyond(float64(s.load[n]))) / s.share[n]
		}
		if len(s.outside) > 0 {
			missed = append(missed, q)
		}
	}
	return missed, excess
}

// rescue adds the rule that the nodes outside their bands come in. The others may pass theirs by twice as much: a copy
// takes leadership only to a broker of the same rack, and changing leaders afterwards passes it on.
func (l *layout) rescue(q *quantity, tolerance float64) {
	m := l.track(q, 0)
	if m == nil {
		return
	}
	for _, n := range l.all {
		m.bands[n] = placement.Around(m.share[n], q.slack*tolerance, false)
		if m.bands[n].Beyond(float64(m.load[n])) == 0 {
			m.bands[n] = placement.Around(m.share[n], 3*q.slack*tolerance, false)
		}
	}
}
