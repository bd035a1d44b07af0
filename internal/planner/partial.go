package planner

import (
	"cmp"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// Why a partition stays on what is being emptied.
const (
	noRoom       = "no broker that may take them has room; add a broker, or disk space"
	noOtherHome  = "no other broker in the rack may take them, and any other rack would break the rules; add one there"
	noBrokerLeft = "every broker that may hold them has a replica already; add a broker"
	stopsWrites  = "a copy would stop writes with acks=all; lower min.insync.replicas to let them move"
)

// ration seeds the copies of AsMuchAsFits. Every partition that is down to one replica in sync gets its second before
// any gets a third. What finds no place stays where it is.
func (s *seeder) ration(due []int, seeds [][]int32) {
	var waiting []int
	for _, i := range due {
		each := &s.parts[i]
		leaves := lists.Filter(each.replicas, func(n int32) bool { return s.mustLeave(each, n) })
		if len(leaves) == 0 {
			continue
		}
		slices.SortStableFunc(leaves, func(a, b int32) int { return falseFirst(!s.lags(each, a), !s.lags(each, b)) })
		if each.stays = leaves; each.fragile {
			s.whyLeft[each] = stopsWrites
		} else {
			waiting = append(waiting, i)
		}
	}
	// With as many in sync, the one that needs more for its writes comes first.
	protection := func(i int) [2]int {
		each := &s.parts[i]
		copies := max(len(cluster.Without(seeds[i], each.origin)), len(cluster.Without(each.replicas, each.origin)))
		return [2]int{len(each.ISR) + copies, -s.cluster.Topics[each.Topic].MinISR}
	}
	for len(waiting) > 0 {
		least := protection(slices.MinFunc(waiting, func(a, b int) int {
			x, y := protection(a), protection(b)
			return slices.Compare(x[:], y[:])
		}))
		turn := lists.Filter(waiting, func(i int) bool { return protection(i) == least })
		s.copyOnce(turn, seeds)
		waiting = slices.DeleteFunc(waiting, func(i int) bool {
			return len(s.parts[i].stays) == 0 || s.whyLeft[&s.parts[i]] != ""
		})
	}
	for _, i := range due {
		each := &s.parts[i]
		if len(each.stays) == 0 {
			each.stays = nil
		} else if slices.ContainsFunc(each.stays, func(n int32) bool { return s.cluster.Brokers[n].Cordoned() }) {
			each.hold = onCordoned
		}
	}
}

// offerRoomAgain puts back in line the partitions that found no room, since evening the copies may have made some.
// It reports whether there are any.
func (p *planning) offerRoomAgain() (offered bool) {
	for each, why := range p.whyLeft {
		if why == noRoom && p.job == narrowJob {
			delete(p.whyLeft, each)
			each.stays, offered = nil, true
		}
	}
	return offered
}

// copyOnce replaces one replica of each part. The largest go first, which packs best. If some are left over all the
// same, the smallest do, which saves the most.
func (s *seeder) copyOnce(turn []int, seeds [][]int32) {
	slices.SortStableFunc(turn, func(a, b int) int { return cmp.Compare(s.parts[b].size, s.parts[a].size) })
	earlier := lists.Map(turn, func(i int) [2][]int32 { return [2][]int32{seeds[i], s.parts[i].stays} })
	for _, i := range turn {
		s.replaceOne(i, seeds)
	}
	if !slices.ContainsFunc(turn, func(i int) bool { return s.whyLeft[&s.parts[i]] == noRoom }) {
		return
	}
	for k, i := range turn {
		s.rebook(i, earlier[k][0], seeds)
		s.parts[i].stays = earlier[k][1]
		delete(s.whyLeft, &s.parts[i])
	}
	for _, i := range slices.Backward(turn) {
		s.replaceOne(i, seeds)
	}
}

func (s *seeder) rebook(i int, seed []int32, seeds [][]int32) {
	s.unbook(i, seeds)
	if seeds[i] = seed; seed != nil {
		s.enter(&s.parts[i], seed, 1)
	}
}

// replaceOne takes the part off the first broker that it can leave, or notes why there is none.
func (s *seeder) replaceOne(i int, seeds [][]int32) {
	each, now, why := &s.parts[i], seeds[i], ""
	if now == nil {
		now = each.replicas
	}
	if each.sent > s.budget {
		s.whyLeft[each], s.cutShort = whyHeld[overBudget], true
		return
	}
	for _, n := range each.stays {
		others := cluster.Without(now, []int32{n})
		to, whyNot := s.standInFor(each, n, now, others)
		if to != noNode {
			each.stays = cluster.Without(each.stays, []int32{n})
			s.rebook(i, append(others, to), seeds)
			return
		}
		why = cmp.Or(why, whyNot)
	}
	s.whyLeft[each] = why
}

// standInFor returns a broker that can take n's replica and break no rule further, or noNode and the reason.
func (s *seeder) standInFor(each *part, n int32, now, others []int32) (to int32, why string) {
	why = noBrokerLeft
	if each.home.Bound && each.home.Obstacle != "" {
		why = each.home.Obstacle + "; add a broker there, or change the policy"
	}
	serves := func(to int32) bool {
		switch {
		case to == noNode || !each.home.Takes(to) || slices.Contains(now, to) || s.mustLeave(each, to) ||
			!s.nodes[to].receives && !each.own:
		case s.worsens(each, now, append(slices.Clip(others), to)):
			if why == noBrokerLeft {
				why = noOtherHome
			}
		case s.rationed && !s.fitsOn(each, to):
			why = noRoom
		default:
			return true
		}
		return false
	}
	if heir, named := s.heir(n); named && serves(heir) {
		return heir, ""
	}
	if best := s.bestTarget(each, others); serves(best) {
		return best, ""
	}
	if rest := lists.Filter(s.all, serves); len(rest) > 0 {
		return slices.MinFunc(rest, func(a, b int32) int { return s.emptier(each, a, b) }), ""
	}
	return noNode, why
}

// worsens reports whether the partition keeps its rules less well on next than on now, in the best order.
func (s *seeder) worsens(each *part, now, next []int32) bool {
	if each.own {
		return false
	}
	if each.home.Lacks(next) > each.home.Lacks(now) {
		return true
	}
	if !each.home.Bound {
		return false
	}
	leader := each.home.Leader
	next = slices.SortedStableFunc(slices.Values(next), func(a, b int32) int {
		return falseFirst(!leader.Admits(a), !leader.Admits(b))
	})
	return slices.ContainsFunc(s.rules.Worsened(each.Partition, s.idsOf(next)),
		func(b placement.Breach) bool { return b.Rule != placement.RackSpread })
}

// left returns the selected partitions that stay on what is being emptied.
func (p *planning) left() (left []cluster.Setback) {
	if !p.options.drains() {
		return nil
	}
	for i := range p.parts {
		if each := &p.parts[i]; each.hold != notSelected && len(p.staysOn(i)) > 0 {
			left = append(left, each.Because(p.whyUnfinished(each)))
		}
	}
	return left
}

// withWhatFits adds to the refusal of a drain how much of it could be done.
func withWhatFits(err error, c *cluster.Cluster, o Options) error {
	if !o.drains() || o.AsMuchAsFits {
		return err
	}
	o.AsMuchAsFits, o.MaxBytes, o.Disks = true, 0, false
	p, stillErr := attempt(c, &o, approach{tight: true, rationed: true})
	if stillErr != nil {
		return err
	}
	var all, fit, allBytes, fitBytes int64
	var left []int
	for i := range p.parts {
		each := &p.parts[i]
		if each.hold == notSelected || each.own {
			continue
		}
		due := int64(lists.Count(each.origin, func(n int32) bool { return p.leaving[n] || p.inEmptiedDir(each, n) }))
		moved := due - int64(len(p.staysOn(i)))
		all, allBytes = all+due, allBytes+due*each.size
		fit, fitBytes = fit+moved, fitBytes+moved*each.size
		if moved < due {
			left = append(left, i)
		}
	}
	switch {
	case len(left) == 0:
		return err
	case fit == 0:
		return fmt.Errorf("%w. None of the %s to be moved would fit", err, units.Count(int(all), "replica"))
	}
	return fmt.Errorf("%w. Of the %s to be moved (%s), %s would fit (%s): all but those of %s", err,
		units.Count(int(all), "replica"), units.Size(allBytes), units.Number(int(fit)), units.Size(fitBytes),
		p.partNames(left))
}
