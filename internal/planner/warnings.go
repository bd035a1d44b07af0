package planner

import (
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/traffic"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// warnings says where the flags may not do what was meant. The job that they do ask for is none the worse.
func (p *planning) warnings() []string {
	return slices.Concat(p.idleTopicFlags(), p.idleBalancing(), p.idleNames(), p.idleSwitches(), p.leftBehind(),
		p.networkUnchecked(), p.swollen(),
		p.byCause("a demoted broker leads %s without being preferred", func(_ int, each *part) string {
			if p.needsOnlyAnElection(each) {
				return "the plan keeps their order, and `kafka reassign` elects their first replica"
			}
			return ""
		}))
}

func (p *planning) idleTopicFlags() []string {
	var notes []string
	for _, pattern := range p.options.ExcludeTopics {
		if _, err := p.cluster.MatchTopics([]string{pattern}); err != nil {
			notes = append(notes, fmt.Sprintf("--exclude-topics protects nothing here: %v", err))
		}
	}
	selected, _ := SelectedTopics(p.cluster, p.options) // selectParts has checked the flags
	for _, pattern := range p.options.Topics {
		matched, _ := p.cluster.MatchTopics([]string{pattern})
		counts := false
		for topic := range matched {
			counts = counts || selected[topic]
		}
		if !counts {
			notes = append(notes, fmt.Sprintf("--topics %q selects nothing: all that it matches is excluded", pattern))
		}
	}
	excluded := lists.Filter(p.options.Partitions, func(tp cluster.TopicPartition) bool { return !selected[tp.Topic] })
	if len(excluded) > 0 {
		notes = append(notes, fmt.Sprintf("--partitions names %s, which the topic flags leave out",
			units.Some(cluster.Names(excluded), namesShown)))
	} else if len(p.options.Topics) == 0 && len(p.parts) > 0 && p.countHeld(notSelected) == len(p.parts) {
		notes = append(notes, "every topic is excluded, so nothing can move")
	}
	return notes
}

// idleBalancing says why balancing passes over what the flags name.
func (p *planning) idleBalancing() []string {
	o := p.options
	if len(o.Topics)+len(o.Partitions) == 0 || p.job == narrowJob && !o.LeadersOnly && !o.Disks {
		return nil
	}
	notes := p.byCause("balancing passes over %s", func(_ int, each *part) string {
		if each.home.Pinned && !each.touched() {
			return "they are pinned by " + p.cluster.RuleOf(each.Topic).String()
		}
		return ""
	})
	if len(notes) == 0 && len(o.Partitions) > 0 && p.job != narrowJob && !p.cutShort && len(p.assignments()) == 0 {
		notes = append(notes, "moving these partitions would even nothing; to move them regardless, "+
			"add --remove ID or --replace OLD=NEW")
	}
	return notes
}

// idleNames finds the brokers and log dirs that a narrow job names in vain. In a rebalance, the name keeps them so.
func (p *planning) idleNames() []string {
	o := p.options
	if p.job != narrowJob || o.LeadersOnly {
		return nil
	}
	holds, leads, used := map[int32]bool{}, map[int32]bool{}, map[Disk]bool{}
	for i := range p.parts {
		each := &p.parts[i]
		if each.hold == notSelected {
			continue
		}
		leads[each.Leader] = true
		for k, id := range each.Replicas {
			holds[id], leads[id] = true, leads[id] || k == 0
		}
		for _, d := range o.RemoveDisks {
			n := p.indexOf[d.Broker]
			dir := p.dirOf(each, n)
			used[d] = used[d] || !each.isNewOn(n) && (dir == noDir || p.stores[n].Dirs[dir].Path == d.Dir)
		}
	}
	var notes []string
	among := ""
	if p.countHeld(notSelected) > 0 {
		selected, _ := o.selection()
		among = " of the " + selected + " selected"
	}
	idle := func(flag string, ids []int32, busy map[int32]bool, what string) {
		if ids = slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return busy[id] }); len(ids) > 0 {
			notes = append(notes, fmt.Sprintf("%s finds no %s%s on %s", flag, what, among, units.Brokers(ids)))
		}
	}
	idle("--remove", o.Remove, holds, "replica")
	idle("--replace OLD=NEW", o.replaced(), holds, "replica")
	idle("--demote", slices.Sorted(slices.Values(o.Demote)), leads, "leader")
	for _, d := range o.RemoveDisks {
		if !used[d] {
			notes = append(notes, fmt.Sprintf("--remove finds no replica%s in %d:%s", among, d.Broker, d.Dir))
		}
	}
	return notes
}

func (p *planning) idleSwitches() []string {
	var notes []string
	o := p.options
	if o.Traffic {
		notes = traffic.Notes(p.cluster)
	}
	if o.Traffic && !p.anyPart(func(each *part) bool { return each.BytesInPerSec > 0 }) {
		notes = append(notes,
			"--traffic has nothing to go by: no writes were seen, or the snapshot was taken without it")
	} else if o.Traffic && !o.Disks && p.job != narrowJob {
		if skew := p.dirSkew(writesHeld, 2*o.Tolerance); skew.Sum > 0 {
			notes = append(notes, skew.Worst+"; add --disks to even them")
		}
	}
	hasChoice := func(n int32) bool { return p.nodes[n].receives && len(p.stores[n].Dirs) != 1 }
	if o.Disks && !slices.ContainsFunc(p.all, hasChoice) {
		notes = append(notes, "--disks has nothing to even: each broker that may receive has one log dir")
	}
	return notes
}

// leftBehind warns against switching off a broker or a disk that was emptied of some topics only.
func (p *planning) leftBehind() []string {
	var holders []int32 // one for each replica
	for _, i := range p.partsThat(func(each *part) bool { return each.hold == notSelected }) {
		holders = append(holders, p.staysOn(i)...)
	}
	if len(holders) == 0 {
		return nil
	}
	selected, _ := p.options.selection()
	return []string{fmt.Sprintf("only the %s selected are moved off %s: the others keep %s there", selected,
		units.Brokers(lists.Distinct(p.idsOf(holders))), units.Count(len(holders), "replica"))}
}

// swollen names the brokers whose replicas hold twice what their leaders do. A move does not mend the cause.
func (p *planning) swollen() (notes []string) {
	if !p.sizesDiffer() {
		return nil
	}
	own, leaders := make([]int64, len(p.nodes)), make([]int64, len(p.nodes))
	for i := range p.parts {
		for _, n := range p.parts[i].origin {
			own[n], leaders[n] = own[n]+p.parts[i].sizeOn(n), leaders[n]+p.parts[i].size
		}
	}
	for _, n := range p.all {
		if own[n] >= 2*leaders[n]+slightBytes && len(notes) < namesShown {
			notes = append(notes, fmt.Sprintf("the replicas on broker %d hold %s, and their leaders' logs %s; check that "+
				"it still compacts and deletes segments", p.ids[n], units.Size(own[n]), units.Size(leaders[n])))
		}
	}
	return notes
}
