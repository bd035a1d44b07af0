package planner

import (
	"cmp"
	"fmt"
	"slices"

	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// These are no rules of balance. limits.network caps them, and they come before every quantity that is.
var (
	bytesReceived = &quantity{
		amount: func(p *part) int64 { return placement.Received(p.Partition) }, text: units.Rate,
		firmness: 300, worth: 2, mend: maxPrice,
	}
	bytesSent = &quantity{
		amount: func(p *part) int64 { return placement.Sent(p.Partition, p.factor) }, text: units.Rate, led: true,
		firmness: 300, worth: 2, mend: maxPrice,
	}
)

// mostReserves is how often leaders are chosen anew to leave room for a failover.
const mostReserves = 8

// capReplicas adds the limit to a layout of replicas.
func (p *planning) capReplicas(l *layout) {
	if limit := float64(p.rules.MostNetwork()); limit > 0 {
		l.cap(bytesReceived, p.options.Tolerance, func(int32) float64 { return limit })
	}
	if slices.Contains(p.copiesFor, bytesSent) {
		p.capLeaders(l)
	}
}

// capLeaders adds the limit on what brokers send.
func (p *planning) capLeaders(l *layout) {
	limit := p.rules.MostNetwork()
	if limit == 0 {
		return
	}
	l.cap(bytesSent, p.options.Tolerance, func(n int32) float64 {
		if p.reserve == nil {
			return float64(limit)
		}
		return float64(max(0, limit-p.reserve[n]))
	})
}

func (f *fleet) networkOf(parts []part, replicas func(*part) []int32) *placement.Network {
	network := f.rules.NewNetwork()
	for i := range parts {
		network.Add(parts[i].Partition, replicas(&parts[i]), 1)
	}
	return network
}

func planned(p *part) []int32 { return p.replicas }

// overloads lists where the parts, as planned, pass the limit.
func (f *fleet) overloads(parts []part) placement.Overloads {
	if f.rules.MostNetwork() == 0 {
		return nil
	}
	return f.networkOf(parts, planned).Overloads()
}

// sendingExcess is the most that a broker sends beyond the limit after a loss, as a part of the limit.
func (p *planning) sendingExcess() (excess float64) {
	for _, over := range p.overloads(p.parts) {
		if over.Sends {
			excess = max(excess, float64(over.Rate-over.Limit)/float64(over.Limit))
		}
	}
	return excess
}

// clearlyLess reports whether an excess is gone, or has fallen by a fifth and by 5 points. A slighter gain is not
// taken, or each plan would find another.
func clearlyLess(after, before float64) bool {
	return after == 0 && before > 0 || after < before-max(before/5, 0.05)
}

// fitFailover keeps what brokers send within the limit after the loss of any one. It first changes who takes over,
// which clients do not notice. If that is not enough, it chooses leaders again, and has each broker keep in reserve
// what it would then take over.
func (p *planning) fitFailover() {
	before := p.sendingExcess()
	if before == 0 {
		return
	}
	best, least := p.save(), before
	for try := 0; ; try++ {
		unrelieved := p.save()
		network := p.relieveSeconds(true)
		excess := p.sendingExcess()
		if excess < least && clearlyLess(excess, before) {
			best, least = p.save(), excess
		}
		if excess == 0 || try == mostReserves {
			break
		}
		p.restore(unrelieved)
		p.setReserves(network, try > 0)
		p.keepsBusiest = try >= mostReserves/2
		if changed := p.chooseLeaders(); !changed && try > 0 {
			break
		}
		p.orderFollowers()
	}
	p.restore(best)
	p.keepsBusiest = false
}

// dropIdleReorders takes back a plan that only reorders, and gains nothing by it. The election knows nothing of the
// limit, so where that has cost a rule of balance, each plan would mend the rule and then give it up in another place.
func (p *planning) dropIdleReorders() {
	if p.rules.MostNetwork() == 0 || len(p.options.Demote) > 0 ||
		p.anyPart(func(each *part) bool { return each.touched() }) {
		return
	}
	faults := func() (astray int, excess, uneven float64) {
		t := p.tally(p.parts, p.options)
		uneven = float64(len(t.leaderHeavyTopics)) / float64(max(t.topics, 1))
		return len(t.astray), p.sendingExcess(), uneven + lists.Sum(t.spreads, func(s spread) float64 { return s.excess })
	}
	reordered := p.save()
	astray, excess, uneven := faults()
	for i := range p.parts {
		p.parts[i].replicas = p.parts[i].origin
	}
	p.orderFollowers()
	wasAstray, wasExcess, wasUneven := faults()
	if astray < wasAstray || clearlyLess(excess, wasExcess) || excess <= wasExcess && clearlyLess(uneven, wasUneven) {
		p.restore(reordered)
	}
}

// isReservedFor reports whether the partition is so busy that the reserves would be wrong if its leader changed.
func (p *planning) isReservedFor(each *part) bool {
	const partOfLimit = 12
	return p.keepsBusiest && bytesSent.of(each) > p.rules.MostNetwork()/partOfLimit
}

// setReserves sets aside what each broker would take over if failover were spread as well as it can be. Where that
// has been tried, a broker that was still over the limit keeps what it took over in that trial.
func (p *planning) setReserves(tried *placement.Network, again bool) {
	saved := p.save()
	spread := p.relieveSeconds(false)
	p.restore(saved)
	p.reserve = make([]int64, len(p.nodes))
	for n := range int32(len(p.nodes)) {
		ideal, _ := spread.WorstShift(n)
		shift, _ := tried.WorstShift(n)
		if again && tried.Out(n)+shift > p.rules.MostNetwork() {
			ideal = max(ideal, shift)
		}
		p.reserve[n] = ideal
	}
}

// relieveSeconds hands failovers to other followers, as long as that lowers the higher of the two. With onlyOver it
// does so where a broker would pass the limit, and otherwise it evens what each takes over.
func (p *planning) relieveSeconds(onlyOver bool) *placement.Network {
	network := p.networkOf(p.parts, planned)
	open := p.partsThat(func(each *part) bool {
		reorders := p.evensAllLeaders() && each.isBalanced() && !each.UnderReplicated() ||
			!slices.Equal(each.replicas, each.origin) && !p.keepsOrder(each)
		return reorders && len(each.replicas) > 2 && bytesSent.of(each) > 0 &&
			!slices.ContainsFunc(each.replicas, func(n int32) bool { return p.cluster.Brokers[n].Down })
	})
	slices.SortStableFunc(open, func(a, b int) int {
		return cmp.Compare(bytesSent.of(&p.parts[b]), bytesSent.of(&p.parts[a]))
	})
	level := func(n, lost int32) int64 {
		if onlyOver {
			return network.Out(n) + network.Shift(n, lost)
		}
		return network.Shift(n, lost)
	}
	for pass, changed := 0, true; changed && pass < mostRounds; pass++ {
		changed = false
		for _, i := range open {
			each := &p.parts[i]
			for k := 2; k < len(each.replicas); k++ {
				r := each.replicas
				now, then := level(r[1], r[0]), level(r[k], r[0])+placement.Sent(each.Partition, len(r)-1)
				if then < now && (!onlyOver || now > p.rules.MostNetwork()) && p.canTakeOver(each, r[k]) {
					each.replicas, changed = withSecond(r, k), true
					network.Add(each.Partition, r, -1)
					network.Add(each.Partition, each.replicas, 1)
				}
			}
		}
	}
	return network
}

// overloaded is about the limit, where the job is to keep it, or has passed it further.
func (p *planning) overloaded() shortfall {
	over := p.overloads(p.parts)
	if len(over) > 0 && !p.fixesPlacement() && !p.evensAllLeaders() {
		over = over.Beyond(p.networkOf(p.parts, func(each *part) []int32 { return each.origin }).Overloads())
	}
	if len(over) == 0 {
		return shortfall{}
	}
	brokers := lists.Distinct(lists.Map(over, func(o placement.Overload) int32 { return o.Broker }))
	return shortfall{
		goal: networkKept, count: len(over), excess: float64(over.Excess()),
		text:  fmt.Sprintf("limits.network is passed on %s (%s)", units.Brokers(brokers), over.Worst()),
		cause: "no placement was found that keeps it; add a broker or partitions, or raise the limit",
	}
}

// networkUnchecked says so where the policy has a limit, and no rates were read to hold the plan against it.
func (p *planning) networkUnchecked() []string {
	hasRates := func(each *part) bool { return each.Writes != nil || bytesSent.of(each)+bytesReceived.of(each) > 0 }
	if p.rules.MostNetwork() == 0 || p.options.Traffic || len(p.parts) == 0 || p.anyPart(hasRates) {
		return nil
	}
	return []string{"the plan is not checked against limits.network, since no rates were read; " +
		"plan, or take the snapshot, with --traffic"}
}
