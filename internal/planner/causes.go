package planner

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/formats/units"
)

// A limit is something that may keep a plan from a goal. Whether it does is found
// by planning again without it, so that advice to lift it is known to help.
type limit struct {
	inForce bool
	// cause and advice make up what is said. There is no advice against a higher rule.
	cause, advice string
	lift          func(*cluster.Cluster, *Options)
	// voids holds the goals that lifting it would not meet, but do away with.
	voids goal
}

// mostPartsForTrials keeps the trials to some seconds. Past it, and where the network limit makes each plan a long
// search, a note names the likeliest limit.
const mostPartsForTrials = 10_000

func (l limit) String() string {
	if l.advice == "" {
		return l.cause
	}
	return l.cause + "; " + l.advice
}

// try plans with the limit lifted.
func (l limit) try(c *cluster.Cluster, o Options) (*planning, error) {
	lifted := *c
	lifted.Brokers, lifted.Partitions = slices.Clone(c.Brokers), slices.Clone(c.Partitions)
	l.lift(&lifted, &o)
	return solve(&lifted, &o)
}

// explain gives each shortfall that has no cause yet the limit whose lifting mends it most.
func (p *planning) explain(shortfalls []shortfall) {
	if len(shortfalls) == 0 {
		return
	}
	left := slices.Clone(shortfalls) // what the best trial so far leaves of each
	limits := p.limits()
	// A giant is the likeliest cause of the rest, and the trials that keep it are the dearest.
	ofGiant := func(s shortfall) bool { return s.certain && s.goal == bytesEven }
	if last := len(limits) - 1; slices.ContainsFunc(shortfalls, ofGiant) {
		limits = slices.Concat(limits[last:], limits[:last])
	}
	for _, l := range limits {
		trial := sync.OnceValues(func() ([]shortfall, error) {
			o := *p.options
			o.MaxBytes = 0 // it only spreads a job over several plans
			tried, err := l.try(p.cluster, o)
			if err != nil {
				return nil, err
			}
			return tried.shortfalls(), nil
		})
		for i := range shortfalls {
			s := &shortfalls[i]
			if !l.inForce || l.voids&s.goal != 0 || s.certain || left[i].count == 0 {
				continue
			}
			if len(p.parts) > mostPartsForTrials || p.limitBinds {
				s.cause, s.certain = "probably because "+l.cause, true
			} else if found, err := trial(); err == nil && s.in(found).clearlyUnder(left[i]) {
				s.cause, left[i] = l.String(), s.in(found)
			}
		}
	}
}

// limits lists what may stand in the plan's way: what passes, then flags, then higher rules.
func (p *planning) limits() []limit {
	o := p.options
	selected, flags := o.selection()
	return slices.Concat(p.partitionLimits(), []limit{
		{
			inForce: !p.fixesRacks(), voids: ^racksSpread,
			lift:  func(_ *cluster.Cluster, o *Options) { o.FixRacks = true },
			cause: "this job copies only what it must, to where it is told", advice: "--fix-racks mends that",
		},
		{
			inForce: !p.fixesPlacement() && !o.LeadersOnly, voids: ^policyKept,
			lift:  func(_ *cluster.Cluster, o *Options) { o.FixPlacement = true },
			cause: "this job copies only what it must", advice: "--fix-placement mends that",
		},
		{
			inForce: p.job != rebalanceJob && !o.LeadersOnly || o.BytesOnly, voids: ^networkKept,
			lift:  func(_ *cluster.Cluster, o *Options) { o.Rebalance, o.BytesOnly = true, false },
			cause: "this job changes only what it must", advice: "a full --rebalance mends that",
		},
		{
			inForce: o.LeadersOnly,
			lift:    func(_ *cluster.Cluster, o *Options) { o.LeadersOnly, o.Rebalance = false, true },
			cause:   "a broker leads only what it holds, and --leaders-only copies nothing", advice: "use --rebalance",
		},
		{
			inForce: p.countHeld(notSelected) > 0,
			voids:   wellPlaced | disksRepaired | topicsSpread | topicLeadersSpread,
			lift: func(_ *cluster.Cluster, o *Options) {
				o.Topics, o.ExcludeTopics, o.ExcludeInternal, o.Partitions = nil, nil, false, nil
			},
			cause:  "the " + selected + " that are left out stay where they are",
			advice: "drop " + flags + " to move them too",
		},
		{
			inForce: p.countHeld(kept) > 0, voids: wellPlaced, cause: "the partitions that are kept stay where they are",
			lift: func(_ *cluster.Cluster, o *Options) { o.Keep = nil },
		},
		{
			inForce: p.anyPart(func(each *part) bool { return each.home.Pinned }), voids: wellPlaced,
			cause: "pinned topics stay where they are",
			lift: changingPolicy(func(lifted *policy.Policy) {
				for i := range lifted.Topics {
					lifted.Topics[i].Pinned = false
				}
			}),
		},
		ontoLimit(o, dirsEven),
		{
			inForce: p.countHeld(frozen) > 0, voids: wellPlaced, cause: "frozen topics stay where they are",
			lift: changingPolicy(func(lifted *policy.Policy) {
				for i := range lifted.Topics {
					lifted.Topics[i].Frozen = false
				}
			}),
		},
		{
			inForce: p.rules.MostReplicas() > 0, voids: policyKept,
			cause: "the policy's limit on replicas comes first", advice: "raise limits.replicas",
			lift: changingPolicy(func(lifted *policy.Policy) { lifted.Limits.Replicas = 0 }),
		},
		{
			inForce: p.rules.MostNetwork() > 0, voids: wellPlaced | networkKept,
			cause: "the policy's limit on the network comes first", advice: "raise limits.network",
			lift: changingPolicy(func(lifted *policy.Policy) { lifted.Limits.Network = 0 }),
		},
	}, roomLimits(o, p.lackOfRoom()), []limit{
		{
			inForce: p.racksDiffer() || p.unrepaired().count > 0 && p.rules.Spreads(), voids: wellPlaced | dirsEven,
			lift:  func(_ *cluster.Cluster, o *Options) { o.IgnoreRacks = true },
			cause: "the spread of each partition over racks comes first",
		},
		{
			inForce: !o.LeadersOnly, voids: wellPlaced | networkKept | disksRepaired | bytesEven | dirsEven,
			cause: "even bytes come first",
			lift: changing(func(*cluster.Partition) bool { return true },
				func(p *cluster.Partition) {
					p.SizeBytes, p.Tier, p.Logs = 0, nil, slices.Clone(p.Logs)
					for i := range p.Logs {
						p.Logs[i].SizeBytes = 0
					}
				}),
		},
	})
}

// racksDiffer reports whether some racks have more brokers than others.
func (p *planning) racksDiffer() bool {
	sizes := map[int32]int{}
	for _, n := range p.all {
		sizes[p.nodes[n].rack]++
	}
	return len(slices.Compact(slices.Collect(maps.Values(sizes)))) > 1
}

// partitionLimits lists the states that keep partitions from being moved or led.
func (p *planning) partitionLimits() []limit {
	some := func(count int, state string) string { return units.Count(count, "partition") + " " + state }
	revive := func(p *cluster.Partition) { p.ISR, p.Offline, p.Leader = p.Replicas, nil, p.Replicas[0] }
	moving, leaderless, cordoned := p.countHeld(alreadyMoving), p.countHeld(offline), p.countHeld(onCordoned)
	lagging := len(p.partsThat(func(each *part) bool { return each.hold == free && each.UnderReplicated() }))
	fragile := len(p.partsThat(func(each *part) bool { return each.hold == free && each.fragile }))
	return []limit{
		{
			inForce: moving > 0, cause: some(moving, "on the move cannot be changed"),
			advice: "plan again when that has ended",
			lift:   changing(func(p *cluster.Partition) bool { return p.Moving() || p.MovingDirs() }, arrive),
		},
		{
			inForce: leaderless > 0, cause: some(leaderless, "with no leader cannot be copied"),
			advice: "bring back what holds them",
			lift:   changing(func(p *cluster.Partition) bool { return p.Leader == cluster.NoLeader }, revive),
		},
		{
			inForce: fragile > 0, cause: some(fragile, "would take no writes during a copy"),
			advice: "lower min.insync.replicas",
			lift: func(c *cluster.Cluster, _ *Options) {
				c.Topics = maps.Clone(c.Topics)
				for name, topic := range c.Topics {
					topic.MinISR = 0
					c.Topics[name] = topic
				}
			},
		},
		{
			inForce: lagging > 0, voids: disksRepaired, advice: "plan again when they are in sync",
			cause: "replicas of " + some(lagging, "are out of sync, so they cannot lead, and hold back copies"),
			lift:  changing(func(p *cluster.Partition) bool { return !p.Moving() && p.UnderReplicated() }, revive),
		},
		{
			inForce: cordoned > 0, cause: some(cordoned, "on a cordoned broker cannot be changed"),
			advice: "uncordon it",
			lift:   changingDirs(func(d *cluster.LogDir) { d.Cordoned = false }),
		},
	}
}

// arrive ends a partition's moves.
func arrive(p *cluster.Partition) {
	p.Replicas, p.ISR = p.Target(), p.Target()
	p.Adding, p.Removing, p.Reassigning = nil, nil, false
	p.Logs = slices.DeleteFunc(slices.Clone(p.Logs), func(log cluster.Log) bool { return log.Future })
}

func changing(which func(*cluster.Partition) bool, change func(*cluster.Partition)) func(*cluster.Cluster, *Options) {
	return func(c *cluster.Cluster, _ *Options) {
		for i := range c.Partitions {
			if p := &c.Partitions[i]; len(p.Replicas) > 0 && which(p) {
				change(p)
			}
		}
	}
}

func changingPolicy(change func(*policy.Policy)) func(*cluster.Cluster, *Options) {
	return func(c *cluster.Cluster, _ *Options) {
		if c.Policy != nil {
			lifted := *c.Policy
			lifted.Topics, c.Policy = slices.Clone(lifted.Topics), &lifted
			change(&lifted)
		}
	}
}

func changingDirs(change func(*cluster.LogDir)) func(*cluster.Cluster, *Options) {
	return func(c *cluster.Cluster, _ *Options) {
		for i := range c.Brokers {
			b := &c.Brokers[i]
			b.LogDirs = slices.Clone(b.LogDirs)
			for k := range b.LogDirs {
				change(&b.LogDirs[k])
			}
		}
	}
}

func ontoLimit(o *Options, voids goal) limit {
	return limit{
		inForce: len(o.Onto) > 0, voids: voids, lift: func(_ *cluster.Cluster, o *Options) { o.Onto = nil },
		cause: "only the brokers in --onto may receive replicas", advice: "name more brokers in --onto",
	}
}

// roomLimits tries half of --min-free, then none, then larger disks. lack says where room is short, if anywhere.
func roomLimits(o *Options, lack string) []limit {
	var limits []limit
	for _, lower := range slices.Compact([]float64{math.Floor(o.MinFree*50) / 100, 0}) {
		limits = append(limits, limit{
			inForce: lack != "" && o.MinFree > 0, cause: lack, advice: "lower --min-free to " + percent(lower),
			lift: func(_ *cluster.Cluster, o *Options) { o.MinFree = lower },
		})
	}
	return append(limits, limit{
		inForce: lack != "", cause: lack, advice: "add disk space",
		lift: changingDirs(func(d *cluster.LogDir) { d.UsableBytes += unlimited >> 8 }),
	})
}

// lackOfRoom names the brokers that have no room for some partition, and what is missing for their shares.
func (p *planning) lackOfRoom() string {
	var largest, missing int64
	for i := range p.parts {
		largest = max(largest, p.parts[i].size)
	}
	var full, tight []int32
	bytes := p.spreadOf(p.parts, bytesHeld, 0)
	for n, each := range p.nodesWithRoomLeft() {
		room := min(each.room, each.fits)
		if !each.receives || room >= largest && !p.stores[n].lacksRoomFor(largest) {
			continue
		}
		tight = append(tight, p.ids[n])
		wanted := int64(bytes.share[n]*(1-p.options.Tolerance)) - bytes.load[n]
		if wanted > room && p.job != narrowJob {
			full, missing = append(full, p.ids[n]), missing+wanted-room+p.stores[n].deficit()
		}
	}
	keep := percent(p.options.MinFree)
	switch {
	case len(full) > 0:
		return fmt.Sprintf("%s of disk is missing on %s to take an even share and keep %s free",
			units.Size(missing), units.Brokers(full), keep)
	case len(tight) > 0:
		return fmt.Sprintf("there is too little room on %s to keep %s free", units.Brokers(tight), keep)
	}
	return ""
}

// A refusal is a job for which there are too few brokers, or too little room.
type refusal struct{ cause, advice string }

func (r refusal) Error() string { return r.cause + "; " + r.advice }

// withAdvice adds to a refusal the first change of flags that gets past it.
func withAdvice(err error, c *cluster.Cluster, o *Options) error {
	var r refusal
	if !errors.As(err, &r) {
		return err
	}
	room := roomLimits(o, r.cause)
	for _, l := range append([]limit{ontoLimit(o, 0)}, room[:len(room)-1]...) {
		if !l.inForce {
			continue
		}
		if _, err := l.try(c, *o); err == nil {
			return refusal{r.cause, l.advice + ", or " + r.advice}
		}
	}
	return r
}
