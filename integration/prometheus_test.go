package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafka/internal/lists"
	"kafka/internal/testkit/localkafka"
)

// The exporter reads only these beans, since a whole scrape costs a broker more CPU than the test's traffic.
const exportedBeans = `includeObjectNames: ["kafka.server:type=BrokerTopicMetrics,*", "kafka.log:type=Log,name=Size,*",
  "java.lang:type=OperatingSystem"]
`

// exporterRules names the meters with a rule that ends so, as the usual sets of rules do.
func exporterRules(meter, name, kind string) string {
	return exportedBeans + fmt.Sprintf(`lowercaseOutputName: true
rules:
  - {pattern: 'kafka.server<type=(\w+), name=%[1]s, topic=(.+)><>Count', name: %[2]s, type: %[3]s, labels: {topic: $3}}
  - {pattern: 'kafka.server<type=(\w+), name=%[1]s><>Count', name: %[2]s, type: %[3]s}
  - pattern: 'kafka.log<type=Log, name=Size, topic=(.+), partition=(\d+)><>Value'
    name: kafka_log_log_size
    labels: {topic: $1, partition: $2}
`, meter, name, kind)
}

// exportingCluster has the JMX exporter in each broker, on the broker's second port. It follows changes to the rules.
func exportingCluster(t *testing.T, rules string) (c *testCluster, rulesFile string) {
	agent, err := localkafka.Classpath(t.Context(), "io.prometheus.jmx:jmx_prometheus_javaagent:1.0.1")
	must(t, err)
	rulesFile = filepath.Join(t.TempDir(), "rules.yaml")
	must(t, os.WriteFile(rulesFile, []byte(rules), 0o644))
	// Each JVM starts in its node's directory, and so reads a file of its own.
	configure := func(node localkafka.Node, _ map[string]string) {
		flag := fmt.Sprintf("-javaagent:%s=127.0.0.1:%d:%s", agent, node.Ports[1], rulesFile)
		if node.ID >= localkafka.Controller {
			flag = ""
		}
		must(t, os.MkdirAll(node.Dir, 0o755))
		must(t, os.WriteFile(filepath.Join(node.Dir, "agent"), []byte(flag), 0o644))
	}
	options := localkafka.Options{Brokers: 3, Ports: 2, JVMArgs: []string{"@agent"}, Configure: configure}
	return ownCluster(t, options), rulesFile
}

func exporterOf(node localkafka.Node) string { return fmt.Sprint("127.0.0.1:", node.Ports[1]) }

// startPrometheus scrapes the brokers under these instance labels, and returns its URL.
func (c *testCluster) startPrometheus(instance func(localkafka.Node) string) (address string, stop func()) {
	config := "global: {scrape_interval: 2s}\nscrape_configs:\n  - job_name: kafka\n    static_configs:\n"
	for _, node := range c.Brokers() {
		config += fmt.Sprintf("      - {targets: [%q], labels: {instance: %q}}\n", exporterOf(node), instance(node))
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(c.t, err)
	must(c.t, free.Close())
	ctx, cancel := context.WithCancel(c.t.Context())
	server := exec.CommandContext(ctx, "prometheus", "--config.file", c.writeFile("prometheus.yaml", config),
		"--storage.tsdb.path", c.t.TempDir(), "--web.listen-address", free.Addr().String())
	must(c.t, server.Start())
	stop = func() {
		cancel()
		_ = server.Wait()
	}
	c.t.Cleanup(stop)
	return "http://" + free.Addr().String(), stop
}

// cpuSpread is the gap between the busiest broker and the idlest, in cores, over the last 30 s.
func cpuSpread(t *testing.T, prometheus string) float64 {
	query := url.Values{"query": {"rate(process_cpu_seconds_total[30s])"}}
	response, err := http.PostForm(prometheus+"/api/v1/query", query)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Data struct{ Result []struct{ Value [2]any } }
	}
	must(t, json.NewDecoder(response.Body).Decode(&answer))
	var cores []float64
	for _, each := range answer.Data.Result {
		value, err := strconv.ParseFloat(fmt.Sprint(each.Value[1]), 64)
		must(t, err)
		cores = append(cores, value)
	}
	must(t, same("brokers with CPU", len(cores), 3))
	t.Logf("the brokers take %.3f cores", cores)
	return slices.Max(cores) - slices.Min(cores)
}

// steadily calls write so many times a second, or as often as it can, until the test ends.
func (c *testCluster) steadily(perSecond int, write func(n int)) {
	go func() {
		began, pause := time.Now(), time.Second/time.Duration(perSecond)
		for n := 0; c.t.Context().Err() == nil; n++ {
			time.Sleep(time.Until(began.Add(time.Duration(n) * pause)))
			write(n)
		}
	}()
}

// writeEqualBytes sends one topic a small record in each request, and the others as many bytes in few requests.
// They keep in step with it, so that their bytes stay equal on a machine that is too busy for its pace.
func (c *testCluster) writeEqualBytes(unbatched string, batched ...string) {
	const requestBytes, header, times = 400, 70, 20
	client, ctx := c.newClient(kgo.ProducerLinger(0)), c.t.Context()
	c.steadily(100, func(n int) {
		client.ProduceSync(ctx, &kgo.Record{Topic: unbatched, Value: make([]byte, requestBytes-header)})
		for _, topic := range batched {
			if n%times == 0 {
				client.Produce(ctx, &kgo.Record{Topic: topic, Value: make([]byte, times*requestBytes-header)}, nil)
			}
		}
	})
}

func TestPrometheusMeasuresReadersAndCPU(t *testing.T) {
	soak(t)
	t.Parallel()
	c, rulesFile := exportingCluster(t, exporterRules(`(\w+)PerSec`, "kafka_server_$1_$2_total", "COUNTER"))
	// Each broker leads the same bytes. Three topics of broker 1 are unbatched.
	for i, followers := range []ids{{2, 3}, {3, 2}, {2, 3}} {
		topics := []string{fmt.Sprint("unbatched", 3*i), fmt.Sprint("batched", 3*i+1), fmt.Sprint("batched", 3*i+2)}
		for n, topic := range topics {
			shifted := func(id int32) int32 { return 1 + (id-1+int32(n))%3 }
			c.createTopic(topic, 0, lists.Map(append(ids{1}, followers...), shifted))
		}
		c.writeEqualBytes(topics[0], topics[1:]...)
		// The topic that is read keeps to the clock, however busy the machine. Each broker leads one like it.
		steady, client := fmt.Sprint("steady", i), c.newClient()
		c.createTopic(steady, 0, ids{1 + int32(i), 1 + int32(i+1)%3, 1 + int32(i+2)%3})
		c.steadily(5, func(int) { client.Produce(t.Context(), &kgo.Record{Topic: steady, Value: make([]byte, 8*kB)}, nil) })
	}
	var read atomic.Int64
	reader := c.newClient(kgo.ConsumeTopics("steady1"))
	go func() {
		for t.Context().Err() == nil {
			reader.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) { read.Add(int64(len(r.Value))) })
		}
	}()
	wantReader := func(dialect string, after time.Duration, flags ...string) {
		began, before := time.Now(), read.Load()
		time.Sleep(after)
		truth := float64(read.Load()-before) / time.Since(began).Seconds()
		rates := ratesIn(c.kafka(append([]string{"snapshot", "--traffic"}, flags...)...).wantCode(0).wantNoWords("no series"))
		t.Logf("%s: the reader takes %.0f B/s, and is measured at %.0f", dialect, truth, rates["steady1"].Out)
		if math.Abs(rates["steady1"].Out/truth-1) > 0.15 || rates["steady2"].Out != 0 {
			t.Errorf("%s: got %+v", dialect, rates)
		}
	}

	time.Sleep(30 * time.Second) // the JVMs compile
	prometheus, stop := c.startPrometheus(localkafka.Node.Addr)
	wantReader("the example's rules, by port", 75*time.Second, "--metrics-url", prometheus)
	c.kafka("capacity", "--metrics-url", prometheus).wantWords("MOST CPU")
	c.kafka("plan", "--traffic", "--tolerance", "10").wantCode(0).wantWords("Changes  none") // by bytes, all is even
	before := cpuSpread(t, prometheus)
	c.kafka("reassign", "--traffic", "--tolerance", "10", "--metrics-url", prometheus, "--yes").wantCode(0)
	time.Sleep(50 * time.Second)
	if after := cpuSpread(t, prometheus); after > before/2 {
		t.Errorf("the spread of CPU went from %.3f to %.3f cores", before, after)
	}
	c.kafka("capacity", "--metrics-url", prometheus)
	stop()

	must(t, os.WriteFile(rulesFile, []byte(exportedBeans), 0o644))
	prometheus, stop = c.startPrometheus(exporterOf)
	wantReader("no rules, by host", 30*time.Second, "--metrics-url", prometheus)
	stop()

	must(t, os.WriteFile(rulesFile, []byte(exporterRules(`(\w+)`, "kafka_server_$1_$2", "UNTYPED")), 0o644))
	prometheus, _ = c.startPrometheus(func(node localkafka.Node) string { return fmt.Sprint("exporter", node.Ports[1]) })
	mapping := lists.Map(c.Brokers(), func(n localkafka.Node) string { return fmt.Sprint(n.ID, "=exporter", n.Ports[1]) })
	wantReader("Confluent's rules, by a mapping", 30*time.Second, "--metrics-url", prometheus,
		"--metrics-brokers", strings.Join(mapping, ","))
}
