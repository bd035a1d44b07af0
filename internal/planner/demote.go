package planner

import (
	"slices"

	"kafka/internal/cluster"
)

func (p *planning) isDemoted(n int32) bool { return slices.Contains(p.options.Demote, p.ids[n]) }

// canTakeOver reports whether the broker could be elected in place of a demoted one, once the plan has run.
func (p *planning) canTakeOver(each *part, n int32) bool {
	return p.mayLead(each, n) && !p.lags(each, n)
}

// mayLead reports whether the broker may be given the partition's leadership. A bar on replicas alone allows that.
func (p *planning) mayLead(each *part, n int32) bool {
	leader := each.home.Leader
	return leader.Takes(n) || p.rules.Barred(n) && leader.Admits(n) && !p.nodes[n].barredFromLeading && !p.isDemoted(n)
}

// standIn returns the demoted broker that leads the partition without being preferred and keeps its replica, or noNode.
func (p *planning) standIn(each *part) int32 {
	for i, n := range each.replicas {
		if i > 0 && p.ids[n] == each.Leader && p.isDemoted(n) {
			return n
		}
	}
	return noNode
}

// exposeStandIns puts a demoted broker first where it leads in place of one that cannot, so that the
// partition gets a new leader as any other of that broker's does: [1,2,3], with 1 dead, ends as [3,1,2].
func (p *planning) exposeStandIns() {
	for i := range p.parts {
		each := &p.parts[i]
		n := p.standIn(each)
		if n == noNode || each.hold != free || !p.lags(each, each.replicas[0]) && !p.isDead(each, each.replicas[0]) {
			continue
		}
		if slices.ContainsFunc(each.replicas, func(other int32) bool { return p.canTakeOver(each, other) }) {
			each.replicas, each.lead = append([]int32{n}, cluster.Without(each.replicas, []int32{n})...), n
		}
	}
}

// needsOnlyAnElection reports whether a demoted broker leads a partition whose order is right. It is
// planned as it stands, since a run elects the first replica of every entry.
func (p *planning) needsOnlyAnElection(each *part) bool {
	return each.hold == free && p.standIn(each) != noNode && p.canTakeOver(each, each.replicas[0]) &&
		slices.Equal(each.origin, each.replicas)
}

// stillLeading names the partitions that a demoted broker goes on leading, or stays the preferred leader of.
func (p *planning) stillLeading() []string {
	if len(p.options.Demote) == 0 {
		return nil
	}
	return p.byCause("a demoted broker is not relieved of %s", func(_ int, each *part) string {
		if len(each.replicas) == 0 {
			return ""
		}
		first := each.replicas[0]
		heirs := slices.DeleteFunc(slices.Clone(each.replicas), p.isDemoted)
		takesOver := !p.lags(each, first) && !p.isDead(each, first)
		switch {
		case !p.isDemoted(first) && (p.standIn(each) == noNode || takesOver && each.hold == free):
			return ""
		case len(each.replicas) == 1:
			return "they have no other replica; add one with --replication-factor 2"
		case len(heirs) == 0:
			return "all of their replicas are on demoted brokers; demote fewer"
		case !slices.ContainsFunc(heirs, each.home.Leader.Admits):
			return "the policy lets no other of their replicas lead; demote fewer, or change the policy"
		case !slices.ContainsFunc(heirs, func(n int32) bool { return !p.nodes[n].barredFromLeading }):
			return p.orRelease("their other replicas are on brokers that were demoted before; demote fewer")
		case !p.isDemoted(first) && takesOver && each.hold != alreadyMoving:
			return "it leads them without being preferred; `kafka leader-elect` hands that back"
		case each.hold == onCordoned:
			return "Kafka refuses even a reorder that names a cordoned broker; uncordon it"
		case each.hold != free:
			return whyHeld[each.hold]
		}
		return "no other replica is in sync; plan again when one is"
	})
}
