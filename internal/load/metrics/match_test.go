package metrics

import (
	"fmt"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/testkit/fakeprom"
)

func TestEachDialectIsFound(t *testing.T) {
	lower := func(suffix string) func(string) (string, string) {
		return func(meter string) (string, string) {
			return "kafka_server_brokertopicmetrics_" + strings.ToLower(meter) + suffix, ""
		}
	}
	none := func(meter string) (string, string) { return "kafka_server_BrokerTopicMetrics_Count", meter + "PerSec" }
	for name, meter := range map[string]func(string) (string, string){
		"example": example, "Confluent": lower("persec"), "Strimzi's reporter": lower("persec_total"),
		"Bitnami": lower("persec_count"), "no rules": none,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite()
			server := s.export(nil, 1) // halfway through a change of rules
			s.meter = meter
			s.read(t, s.export(server, 2, 3), Settings{})
			s.wantMeasured(t)
		})
	}
}

// labelled makes labels from pairs in which # stands for the broker's id.
func labelled(pairs ...string) func(int32) fakeprom.Labels {
	return func(id int32) fakeprom.Labels {
		numbered := func(text string) string { return strings.ReplaceAll(text, "#", fmt.Sprint(id)) }
		return fakeprom.Labels{}.With(lists.Map(pairs, numbered)...)
	}
}

func TestSeriesAreMappedToBrokers(t *testing.T) {
	const inKubernetes = "main-%d.brokers.prod.svc:9092"
	for name, tc := range map[string]struct {
		address  string
		labels   []string
		sizes    bool
		settings Settings
		refusal  string
	}{
		"a short host name": {address: "Kafka-%d.example.com:9092", labels: []string{"instance", "kafka-#:9404"}},
		"an address":        {address: "10.0.0.%d:9092", labels: []string{"instance", "10.0.0.#:9404"}},
		"a pod": {address: inKubernetes,
			labels: []string{"instance", "10.1.1.#:9404", "pod", "main-#", "namespace", "prod"}},
		"a port":                       {address: "127.0.0.1:909%d", labels: []string{"instance", "localhost:909#"}},
		"one host, by what each leads": {address: "127.0.0.1:909%d", labels: []string{"instance", "127.0.0.1:707#"}},
		"an id, and the logs":          {address: "lb:909%d", labels: []string{"broker_id", "#"}, sizes: true},
		"an id, and a selector": {address: "lb:909%d", labels: []string{"broker_id", "#", "env", "prod"},
			settings: Settings{Selector: Selector{`env="prod"`}}},
		"a mapping": {address: "lb:909%d", labels: []string{"instance", "x#:1"},
			settings: Settings{Brokers: map[int32]string{1: "x1:1", 2: "x2", 3: "x3:1"}}},

		"an id alone":   {address: "lb:909%d", labels: []string{"broker_id", "#"}, refusal: "only the broker's id"},
		"a longer name": {address: "kafka-%d:9092", labels: []string{"instance", "kafka-#0:9404"}, refusal: "no label"},
		"another domain": {address: "k%d.prod.example:9092", labels: []string{"instance", "k#.test.example:1"},
			refusal: "no label"},
		"another namespace": {address: inKubernetes, labels: []string{"pod", "main-#", "namespace", "test"}, sizes: true,
			refusal: "no label"},
		"a selector of nothing": {address: "k%d:9092", labels: []string{"instance", "k#:1"},
			settings: Settings{Selector: Selector{`env="prod"`}}, refusal: "matches --metrics-selector"},
		"a wrong mapping": {address: "lb:909%d", labels: []string{"instance", "x#:1"}, sizes: true,
			settings: Settings{Brokers: map[int32]string{1: "x2:1", 2: "x3:1", 3: "x1:1"}}, refusal: "other logs"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite()
			s.addresses(tc.address)
			s.labels, s.sizes = labelled(tc.labels...), tc.sizes
			s.read(t, s.export(nil), tc.settings)
			if tc.refusal != "" {
				s.wantUnmeasured(t, tc.refusal)
				return
			}
			s.wantMeasured(t)
			if first, third := s.Broker(1).CPU.Used, s.Broker(3).CPU.Used; first < 5*third {
				t.Errorf("broker 1 takes %d and broker 3 %d, which is another's CPU", first, third)
			}
		})
	}
}

// twin is another cluster on hosts of the same names, where each topic has nine readers.
func twin(sizes bool, change func(*site)) *site {
	s := newSite()
	s.labels, s.sizes = labelled("instance", "kafka-#.example.com:9404", "job", "kafka", "env", "test"), sizes
	for topic, f := range s.flows {
		f.readers = 9
		s.flows[topic] = f
	}
	change(s)
	return s
}

func TestAnotherClustersSeriesAreNeverOurs(t *testing.T) {
	for name, tc := range map[string]struct {
		other  *site
		reason string
	}{
		"other topics": {twin(false, func(s *site) {
			for i := range s.Partitions {
				p := &s.Partitions[i]
				s.flows["other-"+p.Topic], p.Topic = s.flows[p.Topic], "other-"+p.Topic
			}
		}), "topics that this cluster lacks"},
		"the same topics, and other logs": {twin(true, func(s *site) {
			for _, p := range s.Partitions {
				p.Logs[0].SizeBytes, p.Logs[1].SizeBytes = mB, mB
			}
		}), "other logs"},
		"the same topics, and other rates": {twin(false, func(s *site) {
			for topic := range s.flows {
				s.flows[topic] = flow{fakeprom.Steady(mB / 50), 100, 9}
			}
		}), "far other write rates"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite()
			s.read(t, tc.other.export(nil), Settings{})
			s.wantUnmeasured(t, tc.reason)
			s.read(t, s.export(tc.other.export(nil)), Settings{})
			s.wantMeasured(t)
		})
	}
	t.Run("one that cannot be told apart", func(t *testing.T) {
		s := newSite()
		s.sizes = false
		server := s.export(twin(false, func(*site) {}).export(nil))
		s.read(t, server, Settings{})
		s.wantUnmeasured(t, "several targets fit")
		s.read(t, server, Settings{Selector: Selector{`env!="test"`}})
		s.wantMeasured(t)
	})
}

func TestABrokerThatTwoJobsScrapeCountsOnce(t *testing.T) {
	s := newSite()
	server := s.export(nil)
	s.labels = labelled("instance", "kafka-#.example.com:9404", "job", "again")
	s.read(t, s.export(server), Settings{})
	s.wantMeasured(t)
}

func TestABrokerWithoutSeriesIsUnknownAndNotIdle(t *testing.T) {
	s := newSite()
	c := s.read(t, s.export(nil, 1, 3), Settings{})
	orders := s.partition("orders")
	if !strings.Contains(c.MetricsUnread, "no series for broker 2") || orders.BytesInPerSec != mB ||
		orders.BytesOutPerSec != 7 || c.Broker(2).CPU != (cluster.BrokerCPU{}) || c.HasCPUCosts() ||
		c.Broker(1).CPU.Used == 0 {
		t.Errorf("got %q, %+v and %+v", c.MetricsUnread, *orders, c.Brokers)
	}
}

func TestSelectors(t *testing.T) {
	for text, want := range map[string]string{
		`env=prod`:                  `env="prod"`,
		` { a = "x,y" , b!~'k.*' }`: `a="x,y",b!~"k.*"`,
		`a="\"} or up{b=\""`:        `a="\"} or up{b=\""`,
		`a="x"} or up{`:             "", `prod`: "", `{}`: "", `a=~"("`: "", `a="x" b="y"`: "",
	} {
		if got, err := ParseSelector(text); strings.Join(got, ",") != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}
