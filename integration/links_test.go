package integration

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafka/internal/testkit/localkafka"
)

// privateNetworkVariable is set for a test binary that was started under unshare --net.
const privateNetworkVariable = "KAFKA_TEST_PRIVATE_NETWORK"

// inPrivateNetwork runs the test again in a network of its own, where links can be limited. It reports whether this
// is that run. The outer one has then passed or failed with it, and has nothing left to do.
func inPrivateNetwork(t testing.TB, version string, arguments ...string) bool {
	t.Helper()
	if os.Getenv(privateNetworkVariable) != "" {
		loopback, err := net.InterfaceByName("lo")
		must(t, err)
		if loopback.Flags&net.FlagUp != 0 {
			t.Fatal("the loopback is up already, so this network is not private")
		}
		configureNetwork(t, "ip link set lo up mtu 1500")
		return true
	}
	_, err := localkafka.Fetch(t.Context(), version) // there is no way out from in there
	must(t, err)
	takeOwnPlace(t)
	again := exec.CommandContext(t.Context(), "unshare",
		slices.Concat([]string{"--map-root-user", "--net", os.Args[0]}, arguments)...)
	again.Env = append(os.Environ(), privateNetworkVariable+"=1", "KAFKA_TEST_BINARY="+kafkaBinary(t))
	again.Stdout, again.Stderr = os.Stdout, os.Stderr
	must(t, again.Run())
	return false
}

func configureNetwork(t testing.TB, format string, args ...any) {
	t.Helper()
	words := strings.Fields(fmt.Sprintf(format, args...))
	if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %v: %s", words, err, output)
	}
}

// limitLinks gives each of the brokers a link that sends so many bits a second, until lift is called.
func (c *testCluster) limitLinks(bitsPerSec int, brokers ...int32) (lift func()) {
	c.t.Helper()
	if os.Getenv(privateNetworkVariable) == "" {
		c.t.Fatal("links can be limited only in a private network")
	}
	configureNetwork(c.t, "tc qdisc add dev lo root handle 1: htb")
	for _, id := range brokers {
		configureNetwork(c.t, "tc class add dev lo parent 1: classid 1:%d htb rate %dbit burst 64kb quantum 1514",
			id, bitsPerSec)
		configureNetwork(c.t, "tc qdisc add dev lo parent 1:%d bfifo limit 256kb", id)
		configureNetwork(c.t, "tc filter add dev lo parent 1: protocol ip u32 match ip sport %d 0xffff flowid 1:%d",
			c.Node(id).Ports[0], id)
	}
	return func() { configureNetwork(c.t, "tc qdisc del dev lo root") }
}

// timedProducer writes with acks=all at a steady rate, whether or not its writes return, and times each.
type timedProducer struct {
	mu     sync.Mutex
	writes []timedWrite
	stop   func()
}

type timedWrite struct {
	sent time.Time
	took time.Duration
}

// startTimedProducer writes records of 2 kB to the partitions in turn, at this many bytes a second in all.
func (c *testCluster) startTimedProducer(bytesPerSec int, partitions ...string) *timedProducer {
	client, p := c.newClient(kgo.ProducerBatchMaxBytes(1_000_000), kgo.ProducerLinger(0)), &timedProducer{}
	value, stopping := make([]byte, 2*kB), make(chan struct{})
	var writing sync.WaitGroup
	writing.Go(func() {
		ticks := time.NewTicker(time.Second * time.Duration(len(value)) / time.Duration(bytesPerSec))
		defer ticks.Stop()
		for n := 0; ; n++ {
			select {
			case <-stopping:
				return
			case <-ticks.C:
			}
			topic, partition := splitPartitionName(partitions[n%len(partitions)])
			sent := time.Now()
			writing.Add(1)
			client.Produce(c.t.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: value},
				func(*kgo.Record, error) {
					defer writing.Done()
					p.mu.Lock()
					defer p.mu.Unlock()
					p.writes = append(p.writes, timedWrite{sent, time.Since(sent)})
				})
		}
	})
	p.stop = sync.OnceFunc(func() {
		close(stopping)
		writing.Wait()
		client.Close()
	})
	c.t.Cleanup(p.stop)
	return p
}

// p99 is over the writes that were sent between two times, and have returned.
func (p *timedProducer) p99(from, to time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	var times []time.Duration
	for _, w := range p.writes {
		if !w.sent.Before(from) && w.sent.Before(to) {
			times = append(times, w.took)
		}
	}
	if len(times) == 0 {
		return -1
	}
	slices.Sort(times)
	return times[len(times)*99/100]
}
