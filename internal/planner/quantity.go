package planner

import (
	"fmt"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/placement"
)

// A quantity is a load that brokers should carry evenly. The search, the score and
// the notes on what is unmet all read this table, so a new rule of balance is one more row.
type quantity struct {
	name string
	// amount is what a partition puts on a broker, or nil for one each.
	amount func(*part) int64
	// text writes an amount. It is nil for a count, which is whole and has a band to match.
	text func(int64) string
	// led is set where the preferred leader carries amount. The other replicas carry following, or with nil nothing.
	led       bool
	following func(*part) int64
	// copies is set where replicas are copied for it, if changing leaders is not enough.
	copies bool
	// asked reports whether the options want it even.
	asked func(*Options) bool
	// slack multiplies the tolerance, and points is its part of the score.
	slack, points float64
	// firmness ranks it among the quantities where not all can be met. One that yields also ranks below even topics.
	firmness float64
	yields   bool
	// Under --max-bytes, worth is its weight in choosing among the full plan's moves, and mend in spending the rest.
	worth, mend float64
}

var (
	bytesHeld = &quantity{
		name: "bytes", amount: func(p *part) int64 { return p.size }, text: units.Size,
		asked: func(*Options) bool { return true }, slack: 1, points: 35, firmness: 30, worth: 1, mend: maxPrice,
	}
	replicasHeld = &quantity{
		name: "replica counts", asked: wantsCounts, slack: 1, points: 15, firmness: 8, worth: 0.05, mend: 1,
	}
	leadersHeld = &quantity{name: "leader counts", led: true, asked: wantsCounts, slack: 1, points: 15, firmness: 8}

	writesHeld = &quantity{
		name: "write rates", amount: writeRate, text: units.Rate,
		asked: wantsTraffic, slack: 1, firmness: 1, yields: true, worth: 0.2, mend: 2,
	}

	// quantities is in the order of the rules.
	quantities = []*quantity{bytesHeld, replicasHeld, leadersHeld, writesHeld, {
		name: "CPU loads", amount: leaderCPU, following: followerCPU, text: cores, led: true, copies: true,
		asked: wantsTraffic, slack: 2, firmness: 2, yields: true, worth: 0.2, mend: 2,
	}, {
		name: "led write rates", amount: writeRate, text: units.Rate, led: true,
		asked: wantsTraffic, slack: 2, firmness: 1, yields: true,
	}, {
		name: "read rates", amount: readRate, text: units.Rate, led: true,
		asked: wantsTraffic, slack: 2, firmness: 0.5, yields: true,
	}}

	// soleCopies is no rule, but leadersHeld rests on it: a partition with one replica is led where it lies.
	soleCopies = &quantity{firmness: 4, amount: func(p *part) int64 {
		if p.hold == free && p.factor == 1 || p.hold != free && len(p.replicas) == 1 {
			return 1
		}
		return 0
	}}
)

func wantsCounts(o *Options) bool  { return !o.BytesOnly }
func wantsTraffic(o *Options) bool { return o.Traffic }
func writeRate(p *part) int64      { return max(p.BytesInPerSec, 0) }
func readRate(p *part) int64       { return max(p.BytesOutPerSec, 0) }
func leaderCPU(p *part) int64      { return p.CPU.Leader }
func followerCPU(p *part) int64    { return p.CPU.Follower }

func cores(micros int64) string { return fmt.Sprintf("%.2f cores", float64(micros)/cluster.Core) }

func (q *quantity) whole() bool { return q.text == nil }

func (q *quantity) of(p *part) int64 {
	switch {
	case p.own:
		return 0
	case q.amount == nil:
		return 1
	}
	return q.amount(p)
}

// split returns what each replica of the partition carries, and what its preferred leader carries on top.
func (q *quantity) split(p *part) (each, leader int64) {
	switch {
	case !q.led:
		return q.of(p), 0
	case q.following != nil && !p.own:
		each = q.following(p)
	}
	return each, q.of(p) - each
}

// spreadOver adds the partition, on these replicas, to the loads by node and to the shares.
func (q *quantity) spreadOver(p *part, replicas []int32, load []int64, shares *placement.Shares) {
	each, leader := q.split(p)
	if ownSizes := q == bytesHeld && p.sizes != nil; each > 0 || ownSizes {
		var sum int64
		for _, n := range replicas {
			if ownSizes {
				each = p.bytesOn(n)
			}
			load[n], sum = load[n]+each, sum+each
		}
		shares.Add(p.home.With(replicas), float64(sum)/float64(max(len(replicas), 1)))
	}
	if leader > 0 && len(replicas) > 0 {
		load[replicas[0]] += leader
		shares.Add(p.home.Leader.With(replicas[:1]), float64(leader))
	}
}

func (q *quantity) format(amount int64) string {
	if q.whole() {
		return units.Number(int(amount))
	}
	return q.text(amount)
}
