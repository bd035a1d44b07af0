package planner

import (
	"cmp"
	"fmt"
	"slices"

	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// fixesPlacement reports whether the job mends what breaks the policy. Any other only makes nothing worse.
func (p *planning) fixesPlacement() bool { return p.job == rebalanceJob || p.options.FixPlacement }

func (p *planning) fixesRacks() bool { return p.fixesPlacement() || p.options.FixRacks }

// mends reports whether the job is to bring the partition from these brokers back within its rules.
func (p *planning) mends(each *part, nodes []int32) bool {
	ofPolicy := func(b placement.Breach) bool { return b.Rule != placement.RackSpread }
	switch {
	case each.fragile || !p.fixesRacks():
		return false
	case each.home.Pinned && !p.options.FixPlacement && !p.options.FixRacks:
		return each.home.Lacks(nodes) > 0 && slices.ContainsFunc(p.rules.Broken(each.Topic, p.idsOf(nodes)), ofPolicy)
	case p.fixesPlacement():
		return each.home.Lacks(nodes) > 0 || each.own && len(nodes) < p.rules.OwnFactor()
	}
	aboutRacks := func(b placement.Breach) bool {
		return b.Rule == placement.RackSpread || b.Rule == placement.RackCounts
	}
	return each.home.Lacks(nodes) > 0 && slices.ContainsFunc(p.rules.Broken(each.Topic, p.idsOf(nodes)), aboutRacks)
}

// obeyPolicy holds the frozen partitions, and gives the others their replication factors.
func (p *planning) obeyPolicy() error {
	o := p.options
	var needed, overruled []string
	thawed := false
	for i := range p.parts {
		switch each := &p.parts[i]; {
		case !each.inScope():
		case each.home.Frozen:
			if each.hold = frozen; p.namesChange(each) && !o.AsMuchAsFits {
				needed = append(needed, each.Topic)
			}
		default:
			thawed = true
			if p.setFactor(each); p.isOverruled(each) {
				overruled = append(overruled, each.Topic)
			}
		}
	}
	if !thawed && len(o.Topics)+len(o.Partitions) > 0 && (p.job != narrowJob || o.LeadersOnly || o.Disks) {
		for _, i := range p.partsThat(func(each *part) bool { return each.hold == frozen }) {
			needed = append(needed, p.parts[i].Topic)
		}
	}
	if needed = lists.Distinct(needed); len(needed) > 0 {
		return fmt.Errorf("this job cannot be done without moving %s, frozen by %s; change that, or leave out what is "+
			"frozen with --exclude-topics", units.Some(needed, 12), p.cluster.RuleOf(needed[0]))
	}
	if len(overruled) > 0 && len(o.Topics)+len(o.Partitions) > 0 {
		rule := p.cluster.RuleOf(overruled[0])
		return fmt.Errorf("--replication-factor %d cannot apply to %s: %s gives it %s; change that instead",
			o.ReplicationFactor, units.Some(slices.Compact(overruled), 12), rule, units.Count(rule.Factor(), "replica"))
	}
	return nil
}

// namesChange reports whether the flags ask for a change to the partition in so many words.
func (p *planning) namesChange(each *part) bool {
	factor := p.options.ReplicationFactor
	return factor > 0 && factor != len(each.origin) || slices.ContainsFunc(each.leader(), p.isDemoted) ||
		slices.ContainsFunc(each.origin, func(n int32) bool { return p.leaving[n] || p.inEmptiedDir(each, n) })
}

// isOverruled reports whether the partition's rule gives it another number of replicas than --replication-factor.
func (p *planning) isOverruled(each *part) bool {
	factor := p.options.ReplicationFactor
	return factor > 0 && !each.own && p.rules.Home(each.Topic, factor).Factor != factor
}

func (p *planning) setFactor(each *part) {
	if each.hold != free {
		return
	}
	if factor := p.options.ReplicationFactor; factor > 0 && !each.own && !p.isOverruled(each) {
		each.factor, each.home = factor, p.rules.Home(each.Topic, factor)
	}
	if !p.fixesPlacement() || each.fragile {
		return
	}
	// Where the rule's factor is out of reach, or is not to be reached, the rest of the rule may still be met.
	ruled := p.rules.Home(each.Topic, each.factor)
	if ruled.Obstacle == "" && (ruled.Factor > each.factor || !p.options.keepsFactors()) {
		each.factor, each.home = ruled.Factor, ruled
	} else if each.home.Obstacle != "" && !each.own {
		return
	}
	each.evicted = append(each.evicted, lists.Filter(each.origin, p.rules.Retired)...)
}

// shed takes the smallest partitions that it can off the brokers that hold more replicas than the policy's limit.
func (s *seeder) shed(seeds [][]int32) {
	limit := int64(s.rules.MostReplicas())
	if limit == 0 || !s.options.FixPlacement || s.job != narrowJob {
		return // a rebalance finds a cheaper way
	}
	order := s.partsThat(func(each *part) bool { return each.hold == free && !each.fragile && !each.own })
	slices.SortStableFunc(order, func(a, b int) int {
		x, y := &s.parts[a], &s.parts[b]
		return cmp.Or(falseFirst(x.home.Pinned, y.home.Pinned), cmp.Compare(x.size, y.size))
	})
	for _, i := range order {
		each := &s.parts[i]
		over := func(n int32) bool { return s.copies[n] > limit && s.counts(n) }
		if seeds[i] == nil && slices.ContainsFunc(each.replicas, over) {
			if seed := s.evict(each, each.replicas, over); len(each.evicted) > 0 {
				s.book(i, seed, seeds)
			}
		}
	}
}

// checkPolicy refuses a plan whose required changes found no place within the policy.
func (p *planning) checkPolicy() error {
	gained := make([]int, len(p.nodes))
	for i := range p.parts {
		each := &p.parts[i]
		if each.own || slices.Equal(each.origin, each.replicas) {
			continue
		}
		for _, n := range each.replicas {
			gained[n]++
		}
		for _, n := range each.origin {
			gained[n]--
		}
		if !each.home.Bound || each.home.Holds(each.replicas) {
			continue
		}
		for _, breach := range p.rules.Worsened(each.Partition, p.idsOf(each.replicas)) {
			if breach.Rule == placement.RackSpread {
				continue
			}
			cause := fmt.Sprintf("%s cannot be placed as asked without breaking the policy: on %s, %s",
				each.TopicPartition, units.IDs(p.idsOf(each.replicas)), breach.Text)
			if each.home.Obstacle != "" {
				cause += ", and " + each.home.Obstacle
			}
			return refusal{cause, "use a broker that the policy allows, or change the policy"}
		}
	}
	for _, n := range p.overLimit() {
		if gained[n] > 0 {
			return refusal{fmt.Sprintf("the cluster is too small: "+
				"broker %d would hold more than the policy's limit of %s",
				p.ids[n], units.Count(p.rules.MostReplicas(), "replica")), "add a broker, or raise limits.replicas"}
		}
	}
	return nil
}

// overLimit lists the brokers that hold more replicas than the policy allows.
func (p *planning) overLimit() []int32 {
	limit := int64(p.rules.MostReplicas())
	if limit == 0 {
		return nil
	}
	held := p.spreadOf(p.parts, replicasHeld, 0).load
	return lists.Filter(p.all, func(n int32) bool { return held[n] > limit })
}
