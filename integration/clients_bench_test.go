package integration

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/testkit/localkafka"
)

var (
	clientRows  = flag.String("rows", "", "a regular expression for the rows of BenchmarkClients, such as drain/slow")
	clientTools = flag.String("tools", "ours,previous,apache", "the tools that BenchmarkClients runs")
)

// A clientLayout is a plan beside live traffic. Brokers 1 to 3 each lead a live partition on both of the others.
type clientLayout struct {
	name     string
	from, to []ids
}

var clientLayouts = []clientLayout{
	{"pair", slices.Repeat([]ids{{1, 3}}, 5), slices.Repeat([]ids{{1, 2}}, 5)},
	{"fill", []ids{{1, 2}, {2, 3}, {3, 1}, {1, 3}, {2, 1}, {3, 2}},
		[]ids{{1, 4}, {2, 4}, {3, 4}, {1, 4}, {2, 4}, {3, 4}}},
	{"drain", []ids{{1, 2}, {1, 3}, {1, 4}, {1, 2}, {1, 3}, {1, 4}},
		[]ids{{3, 2}, {2, 3}, {2, 4}, {4, 2}, {4, 3}, {3, 4}}},
}

// A clientLink is what each broker can send, and the bytes that a row copies. An open one limits nothing, and shows
// what steering costs where nobody is hurt.
type clientLink struct {
	name              string
	bitsPerSec, bytes int
	noClients         bool
}

var clientLinks = []clientLink{
	{name: "slow", bitsPerSec: 48_000_000, bytes: 108 * mB},
	{name: "fast", bitsPerSec: 400_000_000, bytes: 600 * mB},
	{name: "open", bytes: 600 * mB},
	{name: "idle", bytes: 600 * mB, noClients: true},
}

// liveBytesPerSec is what the producer writes to each live partition. The partitions that move get a twentieth.
const liveBytesPerSec = 200 * kB

// BenchmarkClients moves partitions over limited links beside a producer with acks=all, and reports the producer's
// p99 and the move's duration for each tool. scripts/bench clients builds the previous release for it.
func BenchmarkClients(b *testing.B) {
	if !inPrivateNetwork(b, kraft, os.Args[1:]...) {
		return
	}
	rows, err := regexp.Compile(*clientRows)
	must(b, err)
	settings := map[string]string{"num.io.threads": "8", "num.network.threads": "3", "broker.session.timeout.ms": "9000"}
	maps.Copy(settings, kafkaDefaults)
	c := ownCluster(b, localkafka.Options{Version: kraft, Brokers: 4, Settings: settings})
	header := []any{"Move", "Link", "Idle p99"}
	for tool := range strings.SplitSeq(*clientTools, ",") {
		header = append(header, tool+" p99", tool+" s")
	}
	table := newMarkdownTable("What clients feel: a producer's p99 in ms, and the move's seconds", header...)
	for _, link := range clientLinks {
		for _, layout := range clientLayouts {
			if !rows.MatchString(layout.name + "/" + link.name) {
				continue
			}
			var idle []time.Duration
			var cells []any
			for tool := range strings.SplitSeq(*clientTools, ",") {
				if tool == "apache" && link.bitsPerSec == 0 { // there is no half of such a link
					cells = append(cells, "", "")
					continue
				}
				before, during, took := c.moveBesideProducer(layout, link, tool)
				idle, cells = append(idle, before), append(cells, inMillis(during), fmt.Sprintf("%.1f", took.Seconds()))
				fmt.Printf("%s/%s %s: p99 %s idle, %s in %s\n", layout.name, link.name, tool, before, during, took)
			}
			if slices.Sort(idle); len(idle) > 0 {
				table.row(append([]any{layout.name, link.name, inMillis(idle[len(idle)/2])}, cells...)...)
			}
		}
	}
	fmt.Print(table)
}

// moveBesideProducer times one tool from its start until Kafka lists no move. The first result is from before that.
func (c *testCluster) moveBesideProducer(
	layout clientLayout, link clientLink, tool string,
) (idle, p99, took time.Duration) {
	c.reset()
	emptied, halfLink := time.Now(), link.bitsPerSec/8/2
	c.createTopic("live", 0, ids{1, 2, 3}, ids{2, 3, 1}, ids{3, 1, 2})
	c.createTopic("orders", 0, layout.from...)
	target := placement{}
	for i, replicas := range layout.to {
		target[partitionName("orders", int32(i))] = replicas
		c.fill(link.bytes/len(layout.to), partitionName("orders", int32(i)))
	}
	plan := c.planFile(target)
	if link.bitsPerSec > 0 {
		defer c.limitLinks(link.bitsPerSec, 1, 2, 3, 4)()
	}
	written := slices.AppendSeq(slices.Repeat([]string{"live-0", "live-1", "live-2"}, 20), maps.Keys(target))
	producer := c.startTimedProducer(liveBytesPerSec*len(written)/20, written...)
	// Throttles remember 11 seconds, which must hold nothing of the last tool's.
	time.Sleep(max(time.Until(emptied.Add(13*time.Second)), 7*time.Second))
	if link.noClients {
		producer.stop()
	}

	began := time.Now()
	switch tool {
	case "ours":
		c.kafka("reassign", plan, "--yes").wantCode(0)
	case "previous":
		c.start(exec.Command(os.Getenv("KAFKA_TEST_OLD_BINARY"), "reassign", plan, "--yes")).wait().wantCode(0)
	case "apache":
		c.apache("reassign-partitions", "--execute", "--reassignment-json-file", plan, "--throttle", fmt.Sprint(halfLink)).
			wantCode(0)
	default:
		c.t.Fatalf("there is no tool %q", tool)
	}
	for len(c.moving()) > 0 {
		time.Sleep(100 * time.Millisecond)
	}
	ended := time.Now()
	producer.stop()
	c.awaitReplicas(target)
	return producer.p99(began.Add(-4*time.Second), began), producer.p99(began, ended), ended.Sub(began)
}
