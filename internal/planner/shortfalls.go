package planner

import (
	"cmp"
	"fmt"
	"slices"

	"kafka/internal/formats/units"
	"kafka/internal/placement"
)

// A goal is something that a job strives for, and may not reach. Several make a set.
type goal uint

const (
	racksSpread goal = 1 << iota
	policyKept
	networkKept
	disksRepaired
	bytesEven
	otherLoadEven
	topicsSpread
	topicLeadersSpread
	dirsEven

	wellPlaced = racksSpread | policyKept
)

// A shortfall is a goal that the plan misses.
type shortfall struct {
	goal goal
	load *quantity // for a goal that is about one
	text string
	// cause is what is said where no limit is to blame, or, if certain, in any case.
	cause   string
	certain bool
	// count is how many brokers, partitions or topics miss it, and excess how far the worst does, where that is known.
	count  int
	excess float64
}

// in returns the shortfall of the same goal among others, which is empty if they have none.
func (s shortfall) in(others []shortfall) shortfall {
	for _, other := range others {
		if other.goal == s.goal && other.load == s.load {
			return other
		}
	}
	return shortfall{}
}

func (s shortfall) clearlyUnder(other shortfall) bool {
	return s.count < other.count && s.excess <= other.excess || s.excess < 0.9*other.excess
}

// shortfalls lists the goals that the plan misses. What --max-bytes puts off is not among them.
func (p *planning) shortfalls() []shortfall {
	t := p.tally(p.parts, p.options)
	all := append(p.misplaced(t), p.unrepaired())
	if !p.cutShort {
		all = slices.Concat(all, []shortfall{p.overloaded()}, p.unevenLoads(t), p.unevenTopics(t), []shortfall{p.unevenDirs})
	}
	return slices.DeleteFunc(all, func(s shortfall) bool { return s.count == 0 })
}

// misplaced is about the rack rule and the policy, for the partitions that the job changes or is to mend.
func (p *planning) misplaced(t *tally) []shortfall {
	racks := shortfall{goal: racksSpread, cause: "no broker in another rack may receive them and has room"}
	policy := shortfall{goal: policyKept, cause: "no broker that the policy allows may receive them and has room"}
	var crowded, astray []int
	var example string
	for _, i := range t.astray {
		each := &p.parts[i]
		if !each.inScope() || each.hold == overBudget {
			continue
		}
		for _, breach := range p.rules.Broken(each.Topic, p.idsOf(each.replicas)) {
			leads := breach.Rule == placement.Demoted || breach.Rule == placement.LeaderRacks
			if breach.Rule == placement.RackSpread && (p.fixesRacks() || each.touched()) {
				crowded = append(crowded, i)
				if each.home.Pinned && !p.options.FixRacks && !p.options.FixPlacement && len(crowded) == 1 {
					racks.cause, racks.certain = "they are pinned; --fix-racks mends that", true
				}
			} else if breach.Rule != placement.RackSpread &&
				(p.fixesPlacement() || each.touched() || leads && p.options.LeadersOnly) {
				astray, example = append(astray, i), cmp.Or(example, each.String()+": "+breach.Text)
				switch ruled := p.rules.Home(each.Topic, len(each.replicas)); {
				case len(astray) > 1:
				case ruled.Obstacle != "":
					policy.cause, policy.certain = ruled.Obstacle+"; add a broker there, or change the policy", true
				case ruled.Factor < len(each.replicas) && p.options.keepsFactors():
					policy.certain = true
					policy.cause = "only a person may lower a replication factor; run kafka reassign --fix-placement"
				}
			}
		}
	}
	astray = slices.Compact(astray)
	racks.count, racks.text = len(crowded), fmt.Sprintf("racks: %s would be less even over racks than need be (%s)",
		units.Count(len(crowded), "partition"), p.partNames(crowded))
	policy.count, policy.text = len(astray), fmt.Sprintf("%s would still break the policy (%s)",
		units.Count(len(astray), "partition"), example)
	limit := shortfall{goal: policyKept, load: replicasHeld,
		cause: "no other broker may take them and has room; add one"}
	if over := p.overLimit(); p.fixesPlacement() && !p.cutShort {
		limit.count, limit.text = len(over), fmt.Sprintf("more replicas than the policy's limit of %s stay on %s",
			units.Number(p.rules.MostReplicas()), units.Brokers(p.idsOf(over)))
	}
	return []shortfall{racks, policy, limit}
}

// unrepaired is about the replicas that balancing leaves on failed disks.
func (p *planning) unrepaired() shortfall {
	lost := p.partsThat(func(each *part) bool {
		return each.inScope() && each.hold != overBudget && p.wantsRepair(each)
	})
	var disks []string
	for _, i := range lost {
		for _, n := range p.parts[i].replicas {
			if p.onFailedDisk(&p.parts[i], n) && !slices.Contains(disks, p.failedDisk(n)) {
				disks = append(disks, p.failedDisk(n))
			}
		}
	}
	return shortfall{
		goal: disksRepaired, count: len(lost), cause: "every broker that may take a copy has one already; add a broker",
		text: fmt.Sprintf(
			"replicas of %s (%s) stay on the failed disk %s, offline until it is mended and its broker restarted",
			units.Count(len(lost), "partition"), p.partNames(lost), units.Some(disks, namesShown)),
	}
}

func (p *planning) unevenLoads(t *tally) []shortfall {
	var all []shortfall
	for _, s := range t.spreads {
		evens := s.led && p.evensAllLeaders() || !s.led && p.job != narrowJob
		if !evens || len(s.outside) == 0 {
			continue
		}
		short := shortfall{goal: otherLoadEven, load: s.quantity, count: len(s.outside), excess: s.excess}
		short.text = fmt.Sprintf("%s stay more than %s from even on %s (broker %d has %s, against a fair share of %s)",
			s.name, percent(s.slack*p.options.Tolerance), units.Brokers(p.idsOf(s.outside)),
			p.ids[s.worst], s.format(s.load[s.worst]), s.format(int64(s.share[s.worst]+0.5)))
		if short.cause = higherRules; s.quantity == bytesHeld {
			short.goal, short.cause = bytesEven,
				"no closer way was found to share out partitions this few and this unlike"
		}
		if giant := p.giant(&s); giant != nil {
			short.certain, short.cause = true, fmt.Sprintf("%s alone has %s, which is more than a broker's share",
				giant.TopicPartition, s.format(s.of(giant)))
		}
		all = append(all, short)
	}
	return all
}

const higherRules = "no closer way was found that keeps the rules which come first"

// giant returns the largest partition that alone overloads every broker that it is on, or nil.
func (p *planning) giant(s *spread) (largest *part) {
	for i := range p.parts {
		each := &p.parts[i]
		fits := func(n int32) bool { return float64(s.of(each)) <= s.share[n]*(1+s.slack*p.options.Tolerance) }
		blamed := func(n int32) bool { return slices.Contains(s.outside, n) }
		if !s.whole() && !slices.ContainsFunc(each.replicas, fits) && slices.ContainsFunc(each.replicas, blamed) &&
			(largest == nil || s.of(each) > s.of(largest)) {
			largest = each
		}
	}
	return largest
}

func (p *planning) unevenTopics(t *tally) []shortfall {
	about := func(applies bool, g goal, what string, topics []int) shortfall {
		topics = slices.DeleteFunc(topics, func(i int) bool {
			topic := p.parts[i:][:len(p.cluster.PartitionsOf(p.parts[i].Topic))]
			return !applies || !slices.ContainsFunc(topic, func(each part) bool { return each.inScope() })
		})
		return shortfall{
			goal: g, count: len(topics), cause: higherRules,
			text: fmt.Sprintf("the %s of %s stay uneven (%s)", what, units.Count(len(topics), "topic"),
				p.names(topics, func(each *part) string { return each.Topic })),
		}
	}
	return []shortfall{
		about(p.job != narrowJob && !p.options.BytesOnly, topicsSpread, "replicas", t.unevenTopics),
		about(p.evensAllLeaders(), topicLeadersSpread, "leaders", t.leaderHeavyTopics),
	}
}
