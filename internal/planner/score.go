package planner

import (
	"fmt"
	"math"
	"slices"

	"kafka/internal/cluster"
)

// scoreTolerance is the default of --tolerance, so that scores can be compared.
const scoreTolerance = 0.05

// Score returns the balance of c with plan applied, from 0 to 100, ignoring the
// leaving brokers. It is 100 only when every rule of docs/planning.md is met. Rules about partitions or topics lose
// points by the fraction that break them, and those about brokers by how far the worst is out of range.
func Score(c *cluster.Cluster, plan []cluster.Assignment, leaving []int32) int {
	f := newFleet(c, &Options{Remove: leaving})
	parts := f.readParts(c, plan)
	if len(parts) == 0 {
		return 100
	}
	if len(f.all) == 0 {
		return 0
	}
	t := f.tally(parts, &Options{Tolerance: scoreTolerance})
	lost := 20 * float64(len(t.astray)) / float64(len(parts))
	for _, s := range t.spreads {
		lost += s.points * min(1, s.excess)
	}
	lost += float64(10*len(t.unevenTopics)+5*len(t.leaderHeavyTopics)) / float64(max(t.topics, 1))
	if lost == 0 {
		return 100
	}
	return min(99, int(100-lost))
}

// Skew is how far brokers are outside a band around their fair shares.
type Skew struct {
	// Sum adds up the worst excess in each quantity, as a part of that broker's share. It is 0 when all are inside.
	Sum float64
	// Worst says in words who is furthest out.
	Worst string
	worst float64
}

// slightBytes are too few to be worth evening.
const slightBytes = 1_000_000

// SkewOf measures c with plan applied, in the quantities and by the tolerance of the options. With Traffic it also
// counts how far limits.network is passed, and with Disks how uneven each broker's own log dirs are.
func SkewOf(c *cluster.Cluster, plan []cluster.Assignment, o Options) (skew Skew) {
	p := &planning{fleet: newFleet(c, &o), cluster: c, options: &o}
	p.parts = p.readParts(c, plan)
	for _, q := range quantities {
		if !q.asked(&o) {
			continue
		}
		if s := p.spreadOf(p.parts, q, o.Tolerance); s.excess > 0 {
			skew.add(q, "", fmt.Sprint("broker ", p.ids[s.worst]), s.load[s.worst], s.share[s.worst], s.excess)
		}
	}
	if over := p.overloads(p.parts); o.Traffic && len(over) > 0 {
		excess := float64(over.Worst().Rate)/float64(p.rules.MostNetwork()) - 1
		skew.join(Skew{excess, over.Worst().String(), excess})
	}
	if o.Disks {
		p.adoptDirs(plan)
		for _, q := range dirQuantities(&o) {
			skew.join(p.dirSkew(q, o.Tolerance))
		}
	}
	return skew
}

// add counts one load that may be outside its band.
func (s *Skew) add(q *quantity, over, where string, load int64, share, excess float64) {
	if excess == 0 || q == bytesHeld && excess*share < slightBytes {
		return
	}
	s.join(Skew{excess, fmt.Sprintf("%s are uneven%s: %s has %s, and its share is %s",
		q.name, over, where, q.format(load), q.format(int64(math.Round(share)))), excess})
}

func (s *Skew) join(other Skew) {
	if s.Sum += other.Sum; other.worst > s.worst {
		s.Worst, s.worst = other.Worst, other.worst
	}
}

// adoptDirs takes the log dirs that a plan names as chosen.
func (p *planning) adoptDirs(plan []cluster.Assignment) {
	p.dirs = map[logOf]int{}
	for _, a := range plan {
		i, found := slices.BinarySearchFunc(p.parts, a.TopicPartition,
			func(each part, tp cluster.TopicPartition) int { return each.Compare(tp) })
		for _, n := range p.rules.Nodes(nil, a.Replicas) {
			if dir := p.stores[n].DirIndex(a.DirOf(p.ids[n])); found && dir != noDir {
				p.dirs[logOf{i, n}] = dir
			}
		}
	}
}
