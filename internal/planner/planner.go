// Package planner decides where replicas should be, copying as little as it can.
//
// A plan is made in four stages:
//
//  1. Required changes (required.go). Replicas leave the brokers that are named,
//     reach the replication factor and keep the rules of package placement
//     (policy.go). This fixes how many copies a narrow job makes; where they
//     land is only a first guess.
//  2. Placement (placement.go). The replicas become a layout, and a search evens
//     it. Only the brokers' totals tie one topic to another, so each total gets a
//     price (prices.go), and each topic is then a small flow problem (cycles.go).
//     That ends near the bound of the linear relaxation, but a little outside the
//     bands; short random chains of moves (walk.go) close the gap under penalties
//     that rise by steps (search.go).
//  3. Leaders (leaders.go), by an exact minimum-cost flow (flow.go).
//     Among plans of equal cost, failover.go picks one that scatters each broker's load,
//     and network.go one that keeps limits.network when a broker is lost. Where leaders
//     alone cannot even CPU or keep that limit, replicas are copied for it (lastresort.go).
//  4. Log dirs (dirs.go), by the same search inside each broker.
//
// A copy costs its bytes plus 15% of an average replica's, which keeps the number of
// copies low too. Every limit counts work and never time, and the largest clusters are
// searched in two lanes whatever the number of cores, so a plan is the same anywhere.
//
// Where the rules cannot all be met, stages 2 and 3 run again on their own result
// until it stands, which is why a second plan is empty.
package planner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// Result is a plan, and where it falls short.
type Result struct {
	// Assignments holds the partitions that change, in order.
	Assignments []cluster.Assignment
	// Unmet names each rule that the plan does not meet, and why.
	Unmet []string
	// Warnings says where the flags may not do what was meant, as with a name that matches nothing.
	Warnings []string
	// Leaving lists the brokers that the job empties.
	Leaving []int32
	// Left holds each selected partition that stays on a broker or log dir that is being emptied, and why.
	Left []cluster.Setback
	// CutShort says that MaxBytes held something back.
	CutShort bool
}

// planning is the state of one plan.
type planning struct {
	fleet
	cluster *cluster.Cluster
	options *Options
	job     job
	parts   []part
	// dirs holds the log dirs that the plan chooses.
	dirs map[logOf]int
	// budget is what is left of --max-bytes, and cutShort is set once that has held something back.
	budget   int64
	cutShort bool
	approach
	// copiesFor holds the loads of leaders that replicas are being copied for, in the round at hand.
	copiesFor []*quantity
	// reserve is by node: what it must be able to send on top when another broker is lost. It may be nil.
	reserve []int64
	// keepsBusiest leaves the busiest partitions their leaders, once moving them has not made the reserves settle.
	keepsBusiest bool
	// limitBinds is set where limits.network overrules both the election and the rules of traffic. Electing again would
	// then only go round, and each round is a long search.
	limitBinds bool
	// whyLeft says why a partition stays on what is being emptied, where its hold does not.
	whyLeft map[*part]string
	// dirNotes says where log dirs were not evened, and unevenDirs where they were in part.
	dirNotes   []string
	unevenDirs shortfall
}

// An approach is how an attempt deals with a lack of room.
type approach struct {
	// tight gives up on evenness, and rationed on the required copies that do not fit.
	tight, rationed bool
}

// mostRounds is far above the two or three that a result takes to stand.
const mostRounds = 20

// Plan works out the moves that the options ask for. It does not modify c, and
// every error is the caller's to put right.
func Plan(c *cluster.Cluster, o Options) (Result, error) {
	if err := o.check(c); err != nil {
		return Result{}, err
	}
	p, err := solve(c, &o)
	if err != nil {
		return Result{}, withWhatFits(withAdvice(err, c, &o), c, o)
	}
	return Result{
		Assignments: p.assignments(), Unmet: p.unmet(), Warnings: p.warnings(), CutShort: p.cutShort,
		Left:    p.left(),
		Leaving: lists.Filter(p.ids, func(id int32) bool { return p.leaving[p.indexOf[id]] }),
	}, nil
}

// Fits reports whether Plan would find a plan. It is much quicker, since any will do and no reason is sought.
func Fits(c *cluster.Cluster, o Options) bool {
	return o.check(c) == nil && slices.ContainsFunc([]approach{{tight: true}, {}}, func(how approach) bool {
		_, err := attempt(c, &o, how)
		return err == nil
	})
}

// solve makes the most even plan that it can, or failing that, any that fits.
func solve(c *cluster.Cluster, o *Options) (*planning, error) {
	p, err := attempt(c, o, approach{})
	if !errors.As(err, &refusal{}) {
		return p, err
	}
	if packed, stillErr := attempt(c, o, approach{tight: true}); stillErr == nil {
		return packed, nil
	}
	if o.AsMuchAsFits {
		return attempt(c, o, approach{rationed: true})
	}
	return nil, err
}

func attempt(c *cluster.Cluster, o *Options, how approach) (*planning, error) {
	// A broker's room is the sum of its disks', which its copies may not pack
	// into. It is then offered less, and the plan is made again.
	roomCaps := map[int32]int64{}
	for try := 0; ; try++ {
		p, err := newPlanning(c, o, roomCaps)
		if err == nil {
			p.approach = how
			err = p.run()
		}
		if err != nil {
			return nil, err
		}
		packed := p.chooseDirs()
		if len(packed) == 0 {
			p.evenDirs()
			return p, nil
		}
		for n, bytes := range packed {
			roomCaps[n] = int64(float64(bytes) * max(0, 1-float64(try*try)/100))
		}
	}
}

func newPlanning(c *cluster.Cluster, o *Options, roomCaps map[int32]int64) (*planning, error) {
	p := &planning{fleet: newFleet(c, o), cluster: c, options: o, job: o.job(), dirs: map[logOf]int{}}
	p.whyLeft = map[*part]string{}
	p.budget = min(cmp.Or(o.MaxBytes, unlimited), unlimited)
	p.parts = p.readParts(c, nil)
	if err := p.selectParts(); err != nil {
		return nil, err
	}
	if err := p.checkBrokers(); err != nil {
		return nil, err
	}
	if err := p.obeyPolicy(); err != nil {
		return nil, err
	}
	p.reserveForMoves()
	p.emptyDirs()
	p.holdCordoned()
	for n := range p.nodes {
		each := &p.nodes[n]
		each.room, each.fits = p.stores[n].space()
		if limit, capped := roomCaps[int32(n)]; capped {
			each.room = min(each.room, limit)
		}
	}
	return p, nil
}

func (p *planning) run() error {
	if err := p.arrange(); err != nil {
		return err
	}
	if err := p.copyForLeaders(); err != nil {
		return err
	}
	p.dropIdleReorders()
	return p.checkPolicy()
}

// arrange places the replicas and orders them.
func (p *planning) arrange() error {
	for range mostRounds {
		moved, met, err := p.place()
		for again := moved; err == nil && again && !p.tight && p.offerRoomAgain(); {
			again, met, err = p.place()
		}
		if err != nil {
			return err
		}
		p.exposeStandIns()
		reordered := p.chooseLeaders() && !p.limitBinds
		if met || p.job == narrowJob || p.tight || p.cutShort || !moved && !reordered {
			break
		}
	}
	p.orderFollowers()
	p.fitFailover()
	return nil
}

// selectParts holds the partitions that are to be left alone.
func (p *planning) selectParts() error {
	o := p.options
	selected, err := Selection(p.cluster, o)
	if err != nil {
		return err
	}
	keep := lists.Set(o.Keep)
	for i := range p.parts {
		each := &p.parts[i]
		each.fragile = !each.own && p.cluster.CopyStopsWrites(each.Partition)
		switch {
		case !selected(each.TopicPartition):
			each.hold = notSelected
		case keep[each.TopicPartition]:
			each.hold = kept
		case each.Moving() || each.MovingDirs():
			each.hold = alreadyMoving
		case each.Leader == cluster.NoLeader && !p.givesUp(each) || len(each.origin) == 0:
			each.hold = offline
		}
	}
	return nil
}

// givesUp reports whether the partition's records are lost, and the flags take it off every broker that had them.
func (p *planning) givesUp(each *part) bool {
	return p.options.AcceptLoss && p.cluster.Lost(each.Partition) &&
		!slices.ContainsFunc(each.origin, func(n int32) bool {
			return !p.leaving[n] && !p.inEmptiedDir(each, n)
		})
}

func (p *planning) checkBrokers() error {
	if len(p.all) == 0 && (len(p.barred) == 0 || p.options.drains() && !p.options.AsMuchAsFits) {
		return errors.New("no broker would be left to hold replicas: all are down, cordoned or to be emptied; " +
			p.orRelease("add one, or empty fewer brokers"))
	}
	if factor := p.options.ReplicationFactor; factor > len(p.all)+len(p.barred) {
		return fmt.Errorf("--replication-factor %d needs as many brokers, and only %d can hold replicas; "+
			"add brokers, or ask for fewer replicas", factor, len(p.all)+len(p.barred))
	}
	if !slices.ContainsFunc(slices.Concat(p.all, p.barred), func(n int32) bool { return !p.isDemoted(n) }) {
		return errors.New("--demote leaves no broker to lead; name fewer")
	}
	if p.job != rebalanceJob {
		return nil
	}
	holds := make([]bool, len(p.nodes))
	for i := range p.parts {
		for _, n := range p.parts[i].origin {
			holds[n] = holds[n] || p.parts[i].inScope() && !p.parts[i].own && !p.parts[i].home.Frozen
		}
	}
	var down []int32
	for n, b := range p.cluster.Brokers {
		if b.Down && holds[n] && !p.leaving[n] && !p.rules.Retired(int32(n)) {
			down = append(down, b.ID)
		}
	}
	if len(down) > 0 {
		return fmt.Errorf("cannot rebalance with replicas on %s, down now; start what is down, or move its "+
			"replicas with --remove %s or --replace %d=NEW", units.Brokers(down), units.IDs(down), down[0])
	}
	return nil
}

// holdCordoned deals with Kafka's refusal of any target that names a cordoned
// broker. A partition on one is left alone, unless it has to change: then it leaves that broker too.
func (p *planning) holdCordoned() {
	cordoned := make([]bool, len(p.nodes))
	for n := range cordoned {
		cordoned[n] = p.cluster.Brokers[n].Cordoned() && !p.leaving[n]
	}
	isCordoned := func(n int32) bool { return cordoned[n] }
	for i := range p.parts {
		each := &p.parts[i]
		if each.hold != free || !slices.ContainsFunc(each.origin, isCordoned) {
			continue
		}
		places := lists.Count(p.all, func(n int32) bool {
			return each.home.Takes(n) && !p.mustLeave(each, n) && (p.nodes[n].receives || !each.isNewOn(n))
		})
		if !p.hasToChange(each) || places < each.factor && !each.own {
			each.hold = onCordoned
			continue
		}
		each.evicted = append(each.evicted, lists.Filter(each.origin, isCordoned)...)
	}
}

func (p *planning) assignments() []cluster.Assignment {
	var plan []cluster.Assignment
	for i := range p.parts {
		each := &p.parts[i]
		dirs := p.dirsOf(i)
		if each.hold == free && (dirs != nil || !slices.Equal(each.origin, each.replicas)) ||
			p.needsOnlyAnElection(each) {
			ids := p.idsOf(each.replicas)
			plan = append(plan, cluster.Assignment{TopicPartition: each.TopicPartition, Replicas: ids, LogDirs: dirs})
		}
	}
	return plan
}
