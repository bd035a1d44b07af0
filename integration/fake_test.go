package integration

import (
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// fakeSize describes a fake cluster. Brokers count from 1 and lie in four racks. Every partition
// has three replicas, on neighbouring brokers.
type fakeSize struct{ brokers, topics, partitions, logDirs int }

// fakeCluster speaks Kafka's protocol on loopback, for sizes and faults that real brokers cannot
// give on one machine. It follows KRaft, except that every broker sees a change at once. A move
// that copies data stays in flight until finishMoves.
type fakeCluster struct {
	*shell
	size     fakeSize
	requests requestLog
	// unplugged makes every broker hang up on each request.
	unplugged atomic.Bool

	mu        sync.Mutex
	addresses []*net.TCPAddr // of broker 1 and up
	names     []string       // of the topics, sorted
	topics    map[string][]fakePartition
	configs   configSet
	faults    fakeFaults
	// These two are dropped on every change. They keep the fake's own CPU out of benchmarks.
	answers map[fakeQuestion][]byte
	held    map[int32][]*fakePartition
}

// fakeFaults are the ways in which a fake can misbehave.
type fakeFaults struct {
	// refused partitions fail to be moved, cancelled or elected.
	refused map[string]*kerr.Error
	// refusesUnknownKeys stands for a cluster with a policy on configs.
	refusesUnknownKeys bool
	// hung is a broker that accepts connections and answers nothing.
	hung int32
	// holdsElections answers each election just after its deadline, as a ZooKeeper controller
	// does about once in a thousand under load.
	holdsElections bool
	// slowLogDirs is how long each broker takes to list its log dirs. It answers other connections meanwhile.
	slowLogDirs time.Duration
	// tamper has the last word on each answer.
	tamper func(broker int32, response kmsg.Response)
}

type fakePartition struct {
	topic                           string
	number, leader, epoch           int32
	replicas, isr, adding, removing ids
	size                            int64
}

func (p *fakePartition) name() string { return partitionName(p.topic, p.number) }
func (p *fakePartition) moving() bool { return len(p.adding) > 0 }

// settle ends any move, with these replicas.
func (p *fakePartition) settle(replicas ids) {
	p.replicas, p.isr, p.adding, p.removing = replicas, replicas, nil, nil
	if p.epoch++; !slices.Contains(replicas, p.leader) {
		p.leader = replicas[0]
	}
}

// reassign starts a move. One that adds no replica ends at once.
func (p *fakePartition) reassign(target ids) {
	original := idsExcept(p.replicas, p.adding)
	if p.adding, p.removing = idsExcept(target, original), idsExcept(original, target); p.moving() {
		p.replicas = slices.Concat(target, p.removing)
	} else {
		p.settle(target)
	}
}

// cancel loses the old order, as Kafka does.
func (p *fakePartition) cancel() { p.settle(idsExcept(p.replicas, p.adding)) }

func idsExcept(all, drop ids) ids {
	return slices.DeleteFunc(slices.Clone(all), func(id int32) bool { return slices.Contains(drop, id) })
}

// newFake starts a fake that lasts until the test ends.
func newFake(t testing.TB, size fakeSize) *fakeCluster {
	t.Helper()
	f := &fakeCluster{size: size, topics: map[string][]fakePartition{}, configs: configSet{},
		answers: map[fakeQuestion][]byte{}}
	for n := range size.partitions {
		topic := fmt.Sprintf("topic%05d", n*size.topics/size.partitions)
		first := int32(n % size.brokers)
		p := fakePartition{topic: topic, number: int32(len(f.topics[topic])), size: int64(1+n*7919%101) * 10 * mB}
		p.settle(ids{f.after(first, 1), f.after(first, 2), f.after(first, 3)})
		f.topics[topic] = append(f.topics[topic], p)
	}
	f.names = slices.Sorted(maps.Keys(f.topics))
	for id := range int32(size.brokers) {
		f.addresses = append(f.addresses, serveLoopback(t, func(conn net.Conn) { f.serve(id+1, conn) }))
	}
	f.shell = newShell(t, f.addresses[0].String())
	return f
}

// after returns the broker that comes some steps after another, going round.
func (f *fakeCluster) after(broker, steps int32) int32 {
	return (broker+steps-1)%int32(f.size.brokers) + 1
}

// all yields every partition in order. The caller holds the lock.
func (f *fakeCluster) all(yield func(*fakePartition) bool) {
	for _, name := range f.names {
		for i := range f.topics[name] {
			if !yield(&f.topics[name][i]) {
				return
			}
		}
	}
}

func (f *fakeCluster) find(topic string, number int32) *fakePartition {
	if partitions := f.topics[topic]; number >= 0 && int(number) < len(partitions) {
		return &partitions[number]
	}
	return nil
}

func (f *fakeCluster) forgetAnswers() {
	clear(f.answers)
	f.held = nil
}

// change alters the fake behind the binary's back.
func (f *fakeCluster) change(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
	f.forgetAnswers()
}

func (f *fakeCluster) inject(faults fakeFaults) { f.change(func() { f.faults = faults }) }

func (f *fakeCluster) changeEach(do func(*fakePartition)) {
	f.change(func() {
		for p := range f.all {
			do(p)
		}
	})
}

func (f *fakeCluster) finishMoves() {
	f.changeEach(func(p *fakePartition) {
		if p.moving() {
			p.settle(idsExcept(p.replicas, p.removing))
		}
	})
}

// misplaceLeaders has every partition led by its second replica.
func (f *fakeCluster) misplaceLeaders() {
	f.changeEach(func(p *fakePartition) { p.leader = p.replicas[1] })
}

// where returns the replicas of the partitions for which the condition holds.
func (f *fakeCluster) where(holds func(*fakePartition) bool) placement {
	f.mu.Lock()
	defer f.mu.Unlock()
	found := placement{}
	for p := range f.all {
		if holds(p) {
			found[p.name()] = p.replicas
		}
	}
	return found
}

func (f *fakeCluster) placement() placement {
	return f.where(func(*fakePartition) bool { return true })
}
func (f *fakeCluster) moving() placement { return f.where((*fakePartition).moving) }

func (f *fakeCluster) misled() placement {
	return f.where(func(p *fakePartition) bool { return p.leader != p.replicas[0] })
}

// configured returns how many topics and brokers have a dynamic setting, the default included.
func (f *fakeCluster) configured() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.configs)
}

// swaps returns a plan that replaces the leader of one partition in n, evenly over the brokers.
func (f *fakeCluster) swaps(n int) placement {
	index := -1
	plan := f.where(func(*fakePartition) bool {
		index++
		return index/f.size.brokers%n == 0
	})
	for name, replicas := range plan {
		plan[name] = ids{f.after(replicas[2], 1), replicas[1], replicas[2]}
	}
	return plan
}
