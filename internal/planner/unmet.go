package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// namesShown is how many partitions or topics a message names.
const namesShown = 3

func percent(fraction float64) string { return strconv.FormatFloat(100*fraction, 'g', 4, 64) + "%" }

// unmet says what the plan leaves undone of the job, then which of the job's rules it does not meet.
func (p *planning) unmet() []string {
	notes := slices.Concat(p.unfinished(), p.unlocated(), p.spared(), p.stillLeading(), p.racksIgnored())
	shortfalls := p.shortfalls()
	p.explain(shortfalls)
	for _, s := range shortfalls {
		notes = append(notes, s.text+": "+s.cause)
	}
	if p.cutShort {
		next := "plan again when these moves have ended"
		if p.budget == p.options.MaxBytes {
			next = "no copy that is left fits in it, so raise it"
		}
		notes = append(notes, fmt.Sprintf("--max-bytes %s does not cover the whole job; %s",
			units.Size(p.options.MaxBytes), next))
	}
	return append(notes, p.dirNotes...)
}

func (p *planning) partsThat(test func(*part) bool) (parts []int) {
	for i := range p.parts {
		if test(&p.parts[i]) {
			parts = append(parts, i)
		}
	}
	return parts
}

func (p *planning) anyPart(test func(*part) bool) bool {
	for i := range p.parts {
		if test(&p.parts[i]) {
			return true
		}
	}
	return false
}

func (p *planning) countHeld(why hold) int {
	return len(p.partsThat(func(each *part) bool { return each.hold == why }))
}

func (p *planning) partNames(parts []int) string { return p.names(parts, (*part).String) }

func (p *planning) names(parts []int, name func(*part) string) string {
	names := make([]string, len(parts))
	for k, i := range parts[:min(len(parts), namesShown+1)] {
		names[k] = name(&p.parts[i])
	}
	return units.Some(names, namesShown)
}

// byCause makes a note for each cause that is given for a selected partition. The format takes the partitions.
func (p *planning) byCause(format string, causeOf func(i int, each *part) string) []string {
	var causes []string
	parts := map[string][]int{}
	for i := range p.parts {
		if p.parts[i].hold == notSelected {
			continue
		}
		if cause := causeOf(i, &p.parts[i]); cause != "" {
			if parts[cause] = append(parts[cause], i); len(parts[cause]) == 1 {
				causes = append(causes, cause)
			}
		}
	}
	for i, cause := range causes {
		some := fmt.Sprintf("%s (%s)", units.Count(len(parts[cause]), "partition"), p.partNames(parts[cause]))
		causes[i] = fmt.Sprintf(format, some) + ": " + cause
	}
	return causes
}

// whyHeld gives the cause of each hold, and what ends it.
var whyHeld = map[hold]string{
	alreadyMoving: "they are already moving; plan again when that has ended",
	offline: "they are offline, with no leader to copy from; bring back a broker that holds them, " +
		"or if their records are gone for good, add --accept-data-loss",
	onCordoned: "Kafka refuses any target that names a cordoned broker, and no other can stand in; uncordon it",
	overBudget: "--max-bytes leaves no room for them",
	frozen:     "they are frozen",
	kept:       "they are to be kept where they are",
}

// unfinished names the partitions that the flags would change, and the plan cannot.
func (p *planning) unfinished() []string {
	factor := p.options.ReplicationFactor
	return p.byCause("the job is not done for %s", func(i int, each *part) string {
		if p.isOverruled(each) {
			return "their rule sets their replication factor; change that instead"
		}
		if each.hold == frozen && p.fixesPlacement() && slices.ContainsFunc(each.replicas, p.rules.Retired) {
			return "they are frozen on a retired broker; change the policy"
		}
		if factor > 0 && len(each.replicas) != factor && !each.own || len(p.staysOn(i)) > 0 {
			return p.whyUnfinished(each)
		}
		return ""
	})
}

func (p *planning) whyUnfinished(each *part) string {
	return cmp.Or(p.whyLeft[each], whyHeld[cmp.Or(each.hold, overBudget)])
}

// staysOn returns the brokers on which the plan leaves the partition in what is to be emptied.
func (p *planning) staysOn(i int) []int32 {
	each := &p.parts[i]
	return lists.Filter(each.replicas, func(n int32) bool {
		_, sent := p.dirs[logOf{i, n}]
		return p.leaving[n] || p.inEmptiedDir(each, n) && (!sent || each.hold != free)
	})
}

func (p *planning) unlocated() []string {
	return p.byCause("the log dir being emptied may still hold %s", func(_ int, each *part) string {
		for _, n := range each.replicas {
			if slices.Contains(p.stores[n].emptied, true) && !each.isNewOn(n) && !p.leaving[n] && !p.isDead(each, n) &&
				p.dirOf(each, n) == noDir {
				return "which dir holds them is unknown"
			}
		}
		return ""
	})
}

// spared names the partitions that balancing passes over, so that their writes go on.
func (p *planning) spared() []string {
	return p.byCause("no copy is made of %s", func(_ int, each *part) string {
		passedOver := each.fragile && each.hold == free && each.stays == nil && !each.touched()
		if passedOver && (p.job != narrowJob || p.fixesRacks()) {
			return "that would stop writes with acks=all; " +
				"lower min.insync.replicas to the replica count to let them move"
		}
		return ""
	})
}

func (p *planning) racksIgnored() []string {
	changed := p.anyPart(func(each *part) bool { return each.touched() })
	switch {
	case len(p.rules.Rackless) > 0 && (p.fixesRacks() || changed):
		return []string{fmt.Sprintf("racks were ignored, because no rack is set on %s; set broker.rack there",
			units.Brokers(p.rules.Rackless))}
	case p.options.FixRacks && len(p.rules.Racks) == 0:
		return []string{"there are no racks to fix: no broker has broker.rack set"}
	}
	return nil
}
