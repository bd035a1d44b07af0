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
const mostReserves = 6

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

// sendingExcess sums how far brokers are over the limit in what they send, each after its worst loss.
func (p *planning) sendingExcess() int64 {
	sending := lists.Filter(p.overloads(p.parts), func(o placement.Overload) bool { return o.Sends })
	return placement.Overloads(sending).Excess()
}

// fitFailover keeps what brokers send within the limit after the loss of any one. It first changes who takes over,
// which clients do not notice. If that is not enough, it chooses leaders again, and has each broker keep in reserve
// what it would then take over. A slight gain is not taken, or every plan would reorder something.
func (p *planning) fitFailover() {
	least := p.sendingExcess()
	if least == 0 {
		return
	}
	best := p.save()
	for try := 0; ; try++ {
		unrelieved := p.save()
		network := p.relieveSeconds(true)
		excess := p.sendingExcess()
		if excess < least*9/10 || excess == 0 {
			best, least = p.save(), excess
		}
		if excess == 0 || try == mostReserves {
			break
		}
		p.restore(unrelieved)
		p.raiseReserves(network, try > 0)
		if changed := p.chooseLeaders(); !changed && try > 0 {
			break
		}
		p.orderFollowers()
	}
	p.restore(best)
}

// raiseReserves sets aside what each broker would take over if failover were spread as well as it can be. Where that
// has been tried, it adds what the broker was still over the limit by.
func (p *planning) raiseReserves(tried *placement.Network, again bool) {
	saved := p.save()
	spread := p.relieveSeconds(false)
	p.restore(saved)
	if p.reserve == nil {
		p.reserve = make([]int64, len(p.nodes))
	}
	for n := range int32(len(p.nodes)) {
		ideal, _ := spread.WorstShift(n)
		shift, _ := tried.WorstShift(n)
		if again && tried.Out(n)+shift > p.rules.MostNetwork() {
			ideal = max(ideal, shift)
		}
		p.reserve[n] = max(p.reserve[n], ideal)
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
	hasRates := func(each part) bool { return each.Writes != nil || bytesSent.of(&each)+bytesReceived.of(&each) > 0 }
	if p.rules.MostNetwork() == 0 || p.options.Traffic || len(p.parts) == 0 || slices.ContainsFunc(p.parts, hasRates) {
		return nil
	}
	return []string{"the plan is not checked against limits.network, since no rates were read; " +
		"plan, or take the snapshot, with --traffic"}
}
