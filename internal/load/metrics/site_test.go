package metrics

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/testkit/fakeprom"
	"kafka/internal/testkit/sketch"
)

const (
	day = 24 * hour
	mB  = 1e6
	// What the made-up brokers take, in microseconds. The proportions are not the usual ones.
	idleCPU, perRequest, perByte, perFollowedRequest = 100_000, 200, 0.002, 40
)

// A flow is one topic's traffic at so many seconds ago. Its readers read each byte that many times.
type flow struct {
	bytes      func(ago int64) float64
	batchBytes float64
	readers    float64
}

// A site is a cluster, and how its brokers appear in Prometheus. Each topic has one partition.
type site struct {
	*cluster.Cluster
	flows   map[string]flow
	labels  func(id int32) fakeprom.Labels
	meter   func(meter string) (metric, name string)
	sizes   bool
	withCPU func(id int32, ago int64, micros float64) float64
}

func example(meter string) (metric, name string) {
	return "kafka_server_brokertopicmetrics_" + strings.ToLower(meter) + "_total", ""
}

func daily(peak float64, phase int64) func(int64) float64 {
	return func(ago int64) float64 { return peak * (0.6 + 0.4*math.Cos(2*math.Pi*float64(ago+phase)/day)) }
}

// newSite has topics of equal bytes. That of broker 1 is unbatched, and that of broker 2 has two readers.
func newSite() *site {
	s := &site{
		Cluster: sketch.Cluster(`broker 1 /d=1TB:1TB
			broker 2 /d=1TB:1TB
			broker 3 /d=1TB:1TB
			clicks-0 1,2 size=50GB
			orders-0 2,3 size=60GB
			logs-0 3,1 size=70GB`),
		flows: map[string]flow{
			"clicks": {daily(mB, 0), 200, 0}, "orders": {daily(mB, 0), 20_000, 2}, "logs": {daily(mB, 0), 20_000, 0},
		},
		labels: func(id int32) fakeprom.Labels {
			return fakeprom.Labels{"job": "kafka", "instance": fmt.Sprintf("kafka-%d.example.com:9404", id)}
		},
		meter: example, sizes: true, withCPU: func(_ int32, _ int64, micros float64) float64 { return micros },
	}
	s.addresses("kafka-%d.example.com:9092")
	for i := range s.Partitions {
		p := &s.Partitions[i]
		p.BytesInPerSec, p.BytesOutPerSec, p.Writes = mB, 7, &cluster.Writes{Mean: mB, Sampled: cluster.Compacted}
	}
	return s
}

func (s *site) addresses(format string) {
	for i := range s.Brokers {
		s.Brokers[i].Address = fmt.Sprintf(format, s.Brokers[i].ID)
	}
}

// export adds the series of those brokers, or of all.
func (s *site) export(to *fakeprom.Server, ids ...int32) *fakeprom.Server {
	if to == nil {
		to = &fakeprom.Server{Now: 1_800_000_000 + 1234}
	}
	if ids == nil {
		ids = s.UpBrokers()
	}
	for _, id := range ids {
		labels := s.labels(id)
		var led, followed flow
		var ledTopic string
		for _, p := range s.Partitions {
			if log := p.LogOn(id); log != nil && s.sizes {
				to.Add("kafka_log_log_size", labels.With("topic", p.Topic, "partition", "0"),
					fakeprom.Steady(float64(log.SizeBytes)))
			}
			if p.Leader == id {
				led, ledTopic = s.flows[p.Topic], p.Topic
			} else if p.InSync(id) {
				followed = s.flows[p.Topic]
			}
		}
		for meter, times := range map[string]float64{
			"BytesIn": 1, "BytesOut": led.readers, "TotalProduceRequests": 1 / led.batchBytes, "TotalFetchRequests": 0,
		} {
			metric, name := s.meter(meter)
			for _, topic := range []string{"", ledTopic} {
				to.Add(metric, labels.With("name", name, "topic", topic), func(ago int64) float64 { return times * led.bytes(ago) })
			}
		}
		to.Add("process_cpu_seconds_total", labels, func(ago int64) float64 {
			micros := idleCPU + led.bytes(ago)*(perRequest/led.batchBytes+perByte*(1+led.readers)) +
				followed.bytes(ago)*(perFollowedRequest/followed.batchBytes+perByte)
			return s.withCPU(id, ago, micros) / cluster.Core
		})
	}
	return to
}

// read gives the site's cluster what a server tells of two days.
func (s *site) read(t *testing.T, server http.Handler, settings Settings) *cluster.Cluster {
	t.Helper()
	web := httptest.NewServer(server)
	defer web.Close()
	settings.URL = web.URL
	p, err := New(settings)
	if err != nil {
		t.Fatal(err)
	}
	p.Read(t.Context(), s.Cluster, 48*time.Hour).Apply(s.Cluster)
	return s.Cluster
}

func (s *site) partition(topic string) *cluster.Partition { return &s.PartitionsOf(topic)[0] }

func wantNear(t *testing.T, what string, got int64, want, within float64) {
	t.Helper()
	if math.Abs(float64(got)-want) > within*want {
		t.Errorf("%s: got %d, want %.0f", what, got, want)
	}
}

// wantMeasured checks that every broker was found.
func (s *site) wantMeasured(t *testing.T) {
	t.Helper()
	if !s.Metered || s.MetricsUnread != "" {
		t.Fatalf("not measured: %s", s.MetricsUnread)
	}
	wantNear(t, "the reads", s.partition("orders").BytesOutPerSec, 2*mB, 0.01)
	wantNear(t, "the reads of a topic without readers", s.partition("logs").BytesOutPerSec, 0, 0)
}

// wantUnmeasured checks that nothing was taken, and that the reason is given.
func (s *site) wantUnmeasured(t *testing.T, reason string) {
	t.Helper()
	if s.Metered || !strings.Contains(s.MetricsUnread, reason) || s.partition("orders").BytesOutPerSec != 7 {
		t.Errorf("metered is %v, and unread %q; want only %q", s.Metered, s.MetricsUnread, reason)
	}
}
