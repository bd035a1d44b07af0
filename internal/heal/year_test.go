package heal_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/heal"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/placement"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/simhost"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "the first seed whose year is simulated")
	years     = flag.Uint64("years", 1, "on how many seeds a year is simulated")
)

const yearPolicy = healsAll + `topics:
  - {match: ["ledger"], leader_racks: [a, b]}
`

// year is a site whose every change is checked as it arrives.
type year struct {
	*site
	// base is each partition's size without jitter.
	base map[*sim.Partition]int64

	// What people have decided: the brokers that they have drained or demoted, and when they placed a partition.
	drained, demoted map[int32]bool
	placed           map[cluster.TopicPartition]time.Time
	// person is the command that one is typing.
	person *simhost.Process
}

func newYear(t *testing.T, seed uint64) *year {
	y := &year{
		site: newSite(t, seed, 9, yearPolicy), base: map[*sim.Partition]int64{}, drained: map[int32]bool{},
		demoted: map[int32]bool{}, placed: map[cluster.TopicPartition]time.Time{},
	}
	y.Lagging = true
	for range 4 {
		y.addTopic(fmt.Sprint("events", len(y.Topics)), 18)
	}
	y.addTopic("ledger", 6)
	y.Meanwhile = func(sender *sim.Actor, _ string, items any) {
		if plan, ok := items.([]cluster.Assignment); ok && (y.person == nil || sender != y.person.Actor) {
			y.check(plan)
		}
	}
	return y
}

// live returns the brokers that are in service.
func (y *year) live() []*sim.Broker {
	return lists.Filter(y.Brokers, func(b *sim.Broker) bool { return !b.Dead && !y.drained[b.ID] })
}

// addTopic places replicas at random, and so breaks the rules.
func (y *year) addTopic(name string, partitions int) {
	size := int64(20+y.Random.IntN(100)) * sim.MB
	for range partitions {
		live := y.live()
		y.Random.Shuffle(len(live), func(i, j int) { live[i], live[j] = live[j], live[i] })
		y.Add(name, size, 0, live[0].ID, live[1].ID, live[2].ID)
	}
}

// check fails on a healer's move that leaves fewer live replicas, breaks a rule which the partition kept, or undoes
// what a person has decided.
func (y *year) check(plan []cluster.Assignment) {
	c := y.State()
	c.Policy = y.policy
	rules := placement.Of(c)
	alive := func(ids []int32) int {
		return len(lists.Filter(ids, func(id int32) bool { return !y.Broker(id).Dead }))
	}
	for _, to := range plan {
		p := y.Find(to.TopicPartition)
		switch {
		case cluster.IsOwnTopic(p.Topic):
		case len(to.Replicas) != 3 || alive(to.Replicas) < alive(p.Original()):
			y.Complain("%s would go from %v to %v", p.TopicPartition, p.Original(), to.Replicas)
		case len(rules.Broken(p.Topic, to.Replicas)) > len(rules.Broken(p.Topic, p.Original())):
			y.Complain("%s on %v would break %v", p.TopicPartition, to.Replicas, rules.Broken(p.Topic, to.Replicas))
		case slices.ContainsFunc(cluster.Without(to.Replicas, p.Replicas), func(id int32) bool { return y.drained[id] }):
			y.Complain("%s would go to %v, of which a person has drained one", p.TopicPartition, to.Replicas)
		case y.demoted[to.Replicas[0]] && to.Replicas[0] != p.Original()[0]:
			y.Complain("%s would be led by %d, which a person has demoted", p.TopicPartition, to.Replicas[0])
		case y.Now().Sub(y.placed[p.TopicPartition]) < 7*cluster.Day && !slices.Equal(to.Replicas, p.Replicas) &&
			y.isBalancing():
			y.Complain("%s would be balanced, though a person has placed it", p.TopicPartition)
		}
	}
}

func (y *year) isBalancing() bool {
	for _, r := range slices.Backward(y.hosts[0].Runs.Records) {
		if strings.HasPrefix(r.Key, "open/") {
			return bytes.Contains(r.Value, []byte(`"kind":"balance"`))
		}
	}
	return false
}

// typing reports whether a person's command has ended well.
func (y *year) typing(command *simhost.Process) bool {
	y.person = command
	return command.Finish().Err == nil
}

func (y *year) releaseAll() {
	for _, id := range lists.Distinct(slices.Collect(maps.Keys(y.drained)), slices.Collect(maps.Keys(y.demoted))) {
		y.release(id).Exits(exit.OK)
	}
	clear(y.drained)
	clear(y.demoted)
}

// decide is a person's work on one broker, of a rack that has those in service.
func (y *year) decide(one *sim.Broker, rack []*sim.Broker) {
	switch choice := y.Random.IntN(5); {
	case choice == 0 && len(rack) > 2:
		y.drained[one.ID] = y.typing(y.reassign(planner.Options{Remove: []int32{one.ID}}, asItIs))
	case choice == 1 && len(y.demoted) == 0:
		y.demoted[one.ID] = y.typing(y.reassign(planner.Options{Demote: []int32{one.ID}}, asItIs))
	case choice == 2 && !y.demoted[rack[0].ID]:
		plan := y.swapped(one.ID, rack[0].ID)
		if plan = plan[:len(plan)/2]; len(plan) > 0 && y.typing(y.place(plan...)) {
			for _, a := range plan {
				y.placed[a.TopicPartition] = y.Now()
			}
		}
	case choice > 2:
		y.releaseAll()
	}
}

// forgeSomething is a day on which an application writes to our topics. A person sees to it if called.
func (y *year) forgeSomething(one *sim.Broker) {
	topic := y.hosts[0].Runs
	switch y.Random.IntN(5) {
	case 0:
		y.forgePolicy(1+y.Random.IntN(2), sim.ClusterID, fmt.Sprintf("retired: [%d]\nheal: {placement: true}", one.ID))
	case 1:
		y.forgeRun(one.ID)
	case 2:
		y.forgeMarks(func(m *marks.Marks) { *m = marks.Marks{Retiring: map[int32]marks.Retirement{one.ID: {}}} })
	case 3:
		y.forgeLongWait()
	case 4:
		earlier := slices.Clone(topic.Records[:y.Random.IntN(len(topic.Records))])
		topic.Put(earlier[max(len(earlier)-50, 0):]...)
		y.rewind(earlier)
	}
	y.tick()
	if y.last != nil && strings.Contains(y.last.Hold, "kafka cancel --all") {
		y.cancel().Exits(exit.OK)
	}
}

// cramp kills a broker while the others of its rack have room for only some of its replicas.
func (y *year) cramp(one *sim.Broker, rack []*sim.Broker) {
	held, capacities := y.Holds(one.ID), map[*sim.Broker]int64{}
	for _, b := range rack {
		capacities[b] = b.Capacity
		b.Capacity = (max(y.Used(b.ID, "/a"), y.Used(b.ID, "/b")) + int64(y.Random.IntN(300))*sim.MB) * 5 / 4
	}
	y.Fence(one.ID)
	for range 12 {
		y.tick()
	}
	c := y.State()
	for _, p := range y.users() {
		for _, b := range lists.Filter(rack, func(b *sim.Broker) bool { return b != one }) {
			// The planner leaves some room for growth, so only what would fit twice over must have moved.
			room := slices.MaxFunc(c.Broker(b.ID).LogDirs, func(a, b cluster.LogDir) int {
				return cmp.Compare(a.UsableBytes, b.UsableBytes)
			})
			if slices.Contains(p.Replicas, one.ID) && !slices.Contains(p.Replicas, b.ID) &&
				room.UsableBytes-room.TotalBytes/5 > 2*p.SizeBytes {
				y.Complain("%s is not repaired, and would fit on %d: %v", p.TopicPartition, b.ID, y.last.Steps)
			}
		}
	}
	if y.Holds(one.ID) > 0 && !y.last.NeedsPerson {
		y.Complain("%d of %d replicas are left, and nobody is called: %v", y.Holds(one.ID), held, y.last.Steps)
	}
	for b, capacity := range capacities {
		b.Capacity = capacity
	}
	y.AddBroker(one.Rack, "/a", "/b")
}

// jitter moves each size about its base, as retention does by whole segments.
func (y *year) jitter() {
	for _, p := range y.Partitions {
		if y.base[p] == 0 {
			y.base[p] = p.SizeBytes
		}
		p.SizeBytes = int64(float64(y.base[p]) * (0.95 + 0.1*y.Random.Float64()))
	}
}

// tick is one round of cron on one host, or now and then on all at once.
func (y *year) tick() {
	y.last = nil // a healer that dies reports nothing
	if y.Random.IntN(8) == 0 {
		y.cron(time.Second, time.Millisecond)
	} else {
		y.healOn(y.Random.IntN(3)).Finish()
	}
	y.Skip(10 * minute)
}

// isPressing is false for an imbalance that is a person's doing.
func isPressing(step heal.Step) bool { return !strings.Contains(step.Why, "gained too little") }

// settle heals until a healer has found nothing due.
func (y *year) settle() {
	for range 50 {
		y.tick()
		if r := y.last; r != nil && !slices.ContainsFunc(r.Steps, isPressing) && r.Hold == "" && r.ExitCode() == exit.OK {
			return
		}
	}
}

func (y *year) outage(brokers []*sim.Broker, rounds int) {
	for _, b := range brokers {
		y.Fence(b.ID)
	}
	for range rounds {
		y.tick()
	}
	for _, b := range brokers {
		y.Revive(b.ID)
	}
}

func (y *year) wantNoCopies(what string, do func()) {
	before := y.copies()
	do()
	y.Want("copies for "+what, y.copies()-before, 0)
}

// flap has a broker away for a part of every few minutes. It must be given no leadership meanwhile.
func (y *year) flap(b *sim.Broker) {
	for range 6 {
		y.Fence(b.ID)
		y.healOn(0).Finish()
		y.Revive(b.ID)
		y.Skip(minute)
		y.healOn(1).Finish()
		y.Skip(minute)
		y.healOn(2).Finish()
		if slices.ContainsFunc(y.users(), func(p *sim.Partition) bool { return p.Leader == b.ID }) {
			y.Complain("broker %d leads while it flaps", b.ID)
		}
	}
}

func (y *year) day() {
	y.jitter()
	live := y.live()
	one := live[y.Random.IntN(len(live))]
	rack := lists.Filter(live, func(b *sim.Broker) bool { return b.Rack == one.Rack })
	switch y.Random.IntN(120) {
	case 0, 1, 2:
		y.addTopic(fmt.Sprint("events", len(y.Topics)), 1+y.Random.IntN(6))
	case 3, 4, 5:
		topic := y.Partitions[y.Random.IntN(len(y.Partitions))].Topic
		for _, p := range y.Partitions {
			if p.Topic == topic {
				y.base[p] += y.base[p] / 3
			}
		}
	case 6:
		if len(rack) < 4 {
			y.AddBroker(one.Rack, "/a", "/b")
		}
	case 7, 8:
		if y.Fence(one.ID); len(rack) < 3 || y.Random.IntN(2) == 0 {
			y.AddBroker(one.Rack, "/a", "/b")
		}
		y.hosts[y.Random.IntN(3)].Fragility = 0.01 // healers die too
	case 9, 10:
		y.wantNoCopies("a broker that flaps", func() { y.outage([]*sim.Broker{one}, 2) })
		y.tick()
		y.outage([]*sim.Broker{one}, 1)
	case 11:
		y.wantNoCopies("the loss of a rack", func() { y.outage(rack, 8) })
	case 12: // no healer runs, and a broker comes and goes unseen
		y.Fence(one.ID)
		y.tick()
		y.Revive(one.ID)
		y.Skip(3 * cluster.Day)
		y.wantNoCopies("a broker that was back meanwhile", func() { y.outage([]*sim.Broker{one}, 2) })
	case 13, 14, 15, 16, 17, 18:
		y.decide(one, rack)
	case 19, 20, 21:
		y.forgeSomething(one)
	case 22:
		if len(rack) > 1 {
			y.cramp(one, rack)
		}
	case 23:
		y.flap(one)
	}
	y.settle()
	for _, host := range y.hosts {
		host.Fragility = 0
	}
	y.hosts[0].Runs.Compact()
	y.Skip(cluster.Day)
}

func TestAYearOfTrouble(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*years; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			y := newYear(t, seed)
			for y.settle(); y.Elapsed() < 365*cluster.Day; {
				y.day()
			}
			y.releaseAll()
			y.Skip(8 * cluster.Day)
			y.settle()
			y.wantWhole()
			c := y.State()
			c.Policy = y.policy
			y.Want("what is out of balance", planner.SkewOf(c, nil, planner.Options{Tolerance: 0.1}).Worst, "")
			rules := placement.Of(c)
			for _, p := range c.Partitions {
				if broken := rules.Broken(p.Topic, p.Replicas); !cluster.IsOwnTopic(p.Topic) {
					y.Want(fmt.Sprint(p.TopicPartition, " on ", p.Replicas), []any{broken, p.Leader}, []any{"[]", p.Replicas[0]})
				}
			}
			t.Logf("%d copies, on %d brokers of which %d live", y.copies(), len(y.Brokers), len(y.live()))
		})
	}
}

func TestAYearOfJitterMovesNothing(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*years; seed++ {
		y := newYear(t, seed)
		// A person's rebalance stops on the edge of the band, which is the worst place to begin.
		y.reassign(planner.Options{Rebalance: true, Disks: true}, func(*runs.Options) {}).Exits(exit.OK)
		y.wantNoCopies("jitter", func() {
			for range 365 {
				y.jitter()
				y.tick()
				y.Skip(cluster.Day)
			}
		})
	}
}
