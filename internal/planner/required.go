package planner

import (
	"cmp"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// hasToChange reports whether the flags name a change to the partition's brokers.
func (p *planning) hasToChange(each *part) bool {
	return len(each.replicas) != each.factor ||
		slices.ContainsFunc(each.replicas, func(n int32) bool { return p.mustLeave(each, n) })
}

// A seeder makes the required changes, each with the fewest copies, to the emptiest brokers.
type seeder struct {
	*planning
	nodes []node
	// By node: its loads, and its fair shares of them.
	bytes, copies         []int64
	fairBytes, fairCopies []float64
	budget                int64
}

// require returns the brokers of every part after the required changes; nil stands for no change.
func (p *planning) require(nodes []node) ([][]int32, error) {
	due := p.partsThat(func(each *part) bool {
		return each.hold == free && (p.hasToChange(each) || p.mends(each, each.replicas) || p.wantsRepair(each))
	})
	seeds := make([][]int32, len(p.parts))
	if len(due) == 0 && !p.options.requiresCopies() {
		return seeds, nil
	}
	bytes, copies := p.spreadOf(p.parts, bytesHeld, 0), p.spreadOf(p.parts, replicasHeld, 0)
	s := seeder{p, slices.Clone(nodes), bytes.load, copies.load, bytes.share, copies.share, p.budget}
	// The most urgent have first call on --max-bytes, and the largest on room.
	slices.SortStableFunc(due, func(a, b int) int {
		x, y := &p.parts[a], &p.parts[b]
		return cmp.Or(cmp.Compare(p.urgency(y), p.urgency(x)), cmp.Compare(y.size, x.size))
	})
	if p.options.AsMuchAsFits {
		s.ration(due, seeds)
	}
	for _, i := range due {
		each := &p.parts[i]
		from := s.unbook(i, seeds)
		if each.hold != free {
			continue
		}
		seed, err := s.seed(each, from)
		if err != nil {
			return nil, err
		}
		s.book(i, s.repair(each, seed), seeds)
	}
	s.shed(seeds)
	s.relieve(seeds)
	return seeds, nil
}

func (p *planning) urgency(each *part) int {
	if p.hasToChange(each) {
		return 1 + len(each.Offline)
	}
	return 0
}

// seed makes the required changes to a partition that is on these brokers so far.
func (s *seeder) seed(each *part, from []int32) ([]int32, error) {
	if each.own && s.fixesPlacement() {
		each.factor = max(each.factor, s.rules.OwnFactor())
		each.home = s.rules.Home(each.Topic, each.factor)
	}
	kept := slices.DeleteFunc(slices.Clone(from), func(n int32) bool { return s.mustLeave(each, n) })
	for len(kept) > each.factor {
		kept = s.dropOne(each, kept, each.home.Bound)
	}
	for _, n := range each.replicas {
		heir, named := s.heir(n)
		// An heir stands in only for a broker that the partition belonged on.
		// If the policy bars it there, that is refused.
		if named && len(kept) < each.factor && !slices.Contains(kept, heir) && !s.mustLeave(each, heir) &&
			(each.home.Admits(heir) || each.home.Admits(n) && !each.own) {
			kept = append(kept, heir)
		}
	}
	for len(kept) < each.factor && each.home.Lacks(kept) > 0 {
		n := s.bestTarget(each, kept)
		if (n == noNode || !s.fitsOn(each, n)) && s.makesDo(each, len(kept)) {
			break
		}
		if n == noNode {
			return nil, s.tooFewBrokers(each, len(kept))
		}
		kept = append(kept, n)
	}
	if s.mends(each, kept) {
		kept = s.mend(each, kept)
	}
	return kept, nil
}

// makesDo reports whether that many replicas will do for a partition that finds no place for another.
func (s *seeder) makesDo(each *part, replicas int) bool {
	if s.options.keepsFactors() && replicas < len(each.origin) {
		return false
	}
	shrinks := each.own && replicas > 0 // with the cluster
	hasEnough := each.home.Wanted > 0 && replicas >= each.home.Wanted
	return shrinks || hasEnough || s.rationed
}

// mend swaps replicas for those that the rules lack. The policy is met in full or not at all,
// since a partition that is half way into its pool may be on fewer racks than before.
func (s *seeder) mend(each *part, start []int32) []int32 {
	kept := start
	for lacks := each.home.Lacks(kept); lacks > 0; lacks-- {
		n := s.bestTarget(each, kept)
		if n != noNode && s.fitsOn(each, n) {
			if next := s.dropOne(each, append(slices.Clip(kept), n), true); each.home.Lacks(next) < lacks {
				kept = next
				continue
			}
		}
		if each.home.Bound {
			return start
		}
		break
	}
	return kept
}

// heir returns the broker that --replace names for n.
func (p *planning) heir(n int32) (int32, bool) {
	id, named := p.options.Replace[p.ids[n]]
	return p.indexOf[id], named
}

// isHeir reports whether --replace names n for one of the partition's brokers.
func (p *planning) isHeir(each *part, n int32) bool {
	return slices.ContainsFunc(each.replicas, func(old int32) bool {
		heir, named := p.heir(old)
		return named && heir == n
	})
}

// falseFirst orders false before true.
func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// emptier orders the brokers by bytes, or by replicas for a partition that has no bytes.
func (s *seeder) emptier(each *part, a, b int32) int {
	by := func(load []int64, fair []float64) int {
		return cmp.Compare(float64(load[a])*fair[b], float64(load[b])*fair[a])
	}
	if each.size == 0 {
		return by(s.copies, s.fairCopies)
	}
	return cmp.Or(by(s.bytes, s.fairBytes), by(s.copies, s.fairCopies))
}

// dropOne leaves out a replica: one that is out of sync if it can, and the leader last. Before
// those if rulesFirst, and else after, it looks for one that the rules can do without.
func (s *seeder) dropOne(each *part, kept []int32, rulesFirst bool) []int32 {
	without := func(n int32) []int32 { return cluster.Without(kept, []int32{n}) }
	unfit := func(n int32) bool { return !each.home.Admits(n) || !s.counts(n) && !s.rules.Barred(n) }
	return without(slices.MaxFunc(kept, func(a, b int32) int {
		rules := cmp.Compare(each.home.Lacks(without(b)), each.home.Lacks(without(a)))
		if rulesFirst && rules != 0 {
			return rules
		}
		return cmp.Or(
			falseFirst(unfit(a), unfit(b)),
			falseFirst(s.lags(each, a), s.lags(each, b)),
			falseFirst(s.ids[a] != each.Leader, s.ids[b] != each.Leader),
			rules,
			falseFirst(a != each.replicas[0], b != each.replicas[0]),
			s.emptier(each, a, b),
		)
	}))
}

func (s *seeder) fitsOn(each *part, n int32) bool {
	limit := int64(s.rules.MostReplicas())
	return slices.Contains(each.replicas, n) ||
		each.size <= min(max(0, s.nodes[n].room), s.nodes[n].fits) && (limit == 0 || s.copies[n] < limit || each.own)
}

// bestTarget picks a broker for one more replica. What the rules lack comes before
// room, so that a shortage is reported and not paid for with fault tolerance.
func (s *seeder) bestTarget(each *part, kept []int32) int32 {
	best, useless, bestFlaws := int32(noNode), int32(noNode), 0
	lacks, more := each.home.Lacks(kept), append(slices.Clip(kept), noNode)
	// The rules do not see the racks of replicas that have yet to leave, so those racks are kept as they were.
	misplaced := !s.fixesPlacement() &&
		slices.ContainsFunc(kept, func(n int32) bool { return !each.home.Admits(n) })
	for _, n := range s.all {
		if !each.home.Takes(n) {
			continue
		}
		home := slices.Contains(each.replicas, n)
		unasked := !home && !s.nodes[n].receives
		if unasked && !each.own || slices.Contains(kept, n) || s.mustLeave(each, n) {
			continue
		}
		sameRack := func(other int32) bool { return s.cluster.Brokers[other].Rack == s.cluster.Brokers[n].Rack }
		crowds := misplaced && lists.Count(kept, sameRack) >= max(1, lists.Count(each.replicas, sameRack))
		mustLead := s.nodes[n].barredFromLeading && !slices.ContainsFunc(kept, each.home.Leader.Takes)
		flaws := 0
		for _, flaw := range [...]bool{crowds, unasked, !s.fitsOn(each, n),
			each.size > s.nodes[n].fits, !home, mustLead} {
			if flaws *= 2; flaw {
				flaws++
			}
		}
		beats := func() bool {
			return best == noNode || flaws < bestFlaws || flaws == bestFlaws && s.emptier(each, n, best) < 0
		}
		if !beats() {
			continue // before the dearest test
		}
		if more[len(kept)] = n; useless != noNode && each.home.Alike(n, useless) || each.home.Lacks(more) >= lacks {
			flaws, useless = flaws+1<<8, n
		}
		if beats() {
			best, bestFlaws = n, flaws
		}
	}
	return best
}

// book adds a part's seed to seeds and to the running totals, unless --max-bytes does not allow it.
func (s *seeder) book(i int, seed []int32, seeds [][]int32) {
	each := &s.parts[i]
	if each.sent*int64(len(cluster.Without(seed, each.replicas))) > s.budget {
		each.hold, s.cutShort = overBudget, true
		return
	}
	s.enter(each, seed, 1)
	seeds[i], each.factor, each.home = seed, len(seed), s.rules.Keeping(each.Topic, len(seed))
}

// unbook takes back a part's seed, and returns it, or the part's brokers if it has none.
func (s *seeder) unbook(i int, seeds [][]int32) []int32 {
	seed := seeds[i]
	if seed == nil {
		return s.parts[i].replicas
	}
	s.enter(&s.parts[i], seed, -1)
	seeds[i] = nil
	return seed
}

// enter adds a seed to the running totals that many times.
func (s *seeder) enter(each *part, seed []int32, times int64) {
	for _, n := range cluster.Without(seed, each.replicas) {
		s.budget -= times * each.sent
		s.nodes[n].room -= times * each.size
		s.bytes[n] += times * each.bytesOn(n)
		s.copies[n] += times * replicasHeld.of(each)
	}
	for _, n := range cluster.Without(each.replicas, seed) {
		s.bytes[n] -= times * each.bytesOn(n)
		s.copies[n] -= times * replicasHeld.of(each)
	}
}

func (s *seeder) tooFewBrokers(each *part, found int) error {
	r := refusal{advice: "add a broker", cause: fmt.Sprintf("%s needs %s, and only %s could hold one",
		each.TopicPartition, units.Count(each.factor, "replica"), units.Count(found, "broker"))}
	if len(s.options.Onto) > 0 {
		r.advice += " and name it in --onto"
	}
	if each.home.Bound && each.home.Obstacle != "" {
		return refusal{r.cause + ": " + each.home.Obstacle, s.orRelease(r.advice + " there, or change the policy")}
	}
	if len(each.evicted) > 0 && s.inEmptiedDir(each, each.evicted[0]) {
		cause, advice := s.whyEvicted(each, each.evicted[0])
		return refusal{r.cause + ": " + cause, advice + r.advice}
	}
	for n, b := range s.cluster.Brokers {
		if b.Down && !s.leaving[n] {
			return refusal{r.cause, fmt.Sprintf("start broker %d, or %s", b.ID, r.advice)}
		}
	}
	r.advice = s.orRelease(r.advice)
	if len(s.options.Remove) > 0 {
		r.advice += ", or empty fewer brokers"
	}
	if found > 0 {
		r.advice += fmt.Sprintf(", or give --replication-factor %d", found)
	}
	return r
}

// whyEvicted says why a log in a dir that is being emptied cannot stay on its broker, and how it could.
func (p *planning) whyEvicted(each *part, n int32) (cause, advice string) {
	id := p.ids[n]
	switch {
	case p.cluster.Brokers[n].FailedDirs() != nil:
		return fmt.Sprintf("Kafka puts it in no other log dir of broker %d while the disk %s is offline",
				id, p.failedDisk(n)),
			fmt.Sprintf("mend that disk or take it out of log.dirs, and restart broker %d; or ", id)
	case p.isDead(each, n):
		return fmt.Sprintf("its replica on broker %d is offline", id), ""
	case !p.stores[n].isOpen() && slices.Contains(p.stores[n].barred, true):
		return fmt.Sprintf("the other log dirs of broker %d are marked to get no log", id),
			fmt.Sprintf("lift the mark with kafka release %d, or ", id)
	case !p.stores[n].isOpen():
		return fmt.Sprintf("the other log dirs of broker %d are cordoned", id), "uncordon one, or "
	case !p.movesLogs(n):
		return fmt.Sprintf("--onto leaves out broker %d and its other log dirs", id), ""
	}
	return fmt.Sprintf("the other log dirs of broker %d have no room for it with %s kept free",
			id, percent(p.options.MinFree)),
		"add disk space there, or "
}
