package top

import (
	"context"
	"errors"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/load/metrics"
	"kafka/internal/runs/admin"
	"kafka/internal/testkit/fakeprom"
	"kafka/internal/testkit/sketch"
)

// site is a cluster in which a-0 is written at 1 MB/s and read by one group, with its clock. It can change nothing.
type site struct {
	admin.Kafka
	elapsed atomic.Int64 // nanoseconds
	// took is how long an observation takes, and failure what it ends with.
	took    time.Duration
	failure error
	// groupsAnswer is closed once the consumer groups may answer.
	groupsAnswer chan struct{}
}

func (s *site) Now() time.Time { return noon.Add(time.Duration(s.elapsed.Load())) }

func (s *site) Sleep(_ context.Context, d time.Duration) error {
	s.elapsed.Add(int64(d))
	return nil
}

func (s *site) Observe(context.Context, cluster.Scope) (*cluster.Cluster, error) {
	c := sketch.Cluster("broker 1 /d=1TB:1TB\na-0 1 size=50GB")
	c.Brokers[0].Address = "kafka-1:9092"
	c.Partitions[0].Logs[0].SizeBytes += int64(s.Now().Sub(noon).Seconds() * mB)
	s.elapsed.Add(int64(s.took))
	return c, s.failure
}

func (s *site) ReadEnds(context.Context, cluster.EndsQuery) <-chan cluster.Ends {
	answer := make(chan cluster.Ends, 1)
	answer <- cluster.Ends{}
	return answer
}

// groups is the site's consumer groups.
type groups struct{ answer chan struct{} }

func (groups) Retention(context.Context, []string) map[string]cluster.Retention { return nil }

func (groups) Offsets(context.Context, int32, []cluster.OffsetQuery) []cluster.OffsetAnswer {
	return nil
}

func (g groups) Groups(ctx context.Context) ([]cluster.Group, error) {
	select {
	case <-g.answer:
	case <-ctx.Done():
	}
	return []cluster.Group{{Assigned: []cluster.TopicPartition{{Topic: "a"}}}}, nil
}

func watch() (*site, *Watcher) {
	s := &site{groupsAnswer: make(chan struct{})}
	return s, &Watcher{
		Admin: admin.Admin{Kafka: s, Clock: s}, Groups: groups{s.groupsAnswer}, Interval: 3 * time.Second,
		LoadPolicy: func(context.Context, *cluster.Cluster) []string { return nil },
	}
}

func next(t *testing.T, w *Watcher) Frame {
	t.Helper()
	f, err := w.Next(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestFramesComeLessOftenOnALargeClusterButNotForASilentBroker(t *testing.T) {
	for _, test := range []struct {
		took [2]time.Duration
		gap  string
	}{
		{[2]time.Duration{0, 0}, "3s"},
		{[2]time.Duration{2 * time.Second, 2 * time.Second}, "8s"},
		{[2]time.Duration{0, 2 * time.Second}, "3s"},
		{[2]time.Duration{5 * time.Second, 5 * time.Second}, "15s"},
	} {
		s, w := watch()
		close(s.groupsAnswer)
		s.took = test.took[0]
		next(t, w)
		s.took = test.took[1]
		second, third := next(t, w), next(t, w)
		want(t, "the gap", third.Time.Sub(second.Time), test.gap)
		want(t, "the rates", third.Rates, "{1000000 1000000}")
	}
}

func TestFramesWaitForNoConsumerGroupAndOutlastAFailure(t *testing.T) {
	s, w := watch()
	next(t, w)
	want(t, "while the groups are silent", next(t, w).Rates, "{1000000 -1}")
	close(s.groupsAnswer)
	s.failure = errors.New("lost")
	if _, err := w.Next(t.Context()); err == nil || !w.Due().After(s.Now()) {
		t.Errorf("got %v, and would try again at once", err)
	}
	s.failure = nil
	want(t, "afterwards", next(t, w).Rates, "{1000000 1000000}")
}

func TestPrometheusGivesMeasuredReadsAndCPU(t *testing.T) {
	server, broker := &fakeprom.Server{Now: noon.Unix()}, fakeprom.Labels{"instance": "kafka-1:9404"}
	server.Add("process_cpu_seconds_total", broker, fakeprom.Steady(1.5))
	server.Add("kafka_log_log_size", broker.With("topic", "a", "partition", "0"), fakeprom.Steady(50e9))
	for _, labels := range []fakeprom.Labels{broker, broker.With("topic", "a")} {
		server.Add("kafka_server_brokertopicmetrics_bytesin_total", labels, fakeprom.Steady(mB))
		server.Add("kafka_server_brokertopicmetrics_bytesout_total", labels, fakeprom.Steady(7*mB))
	}
	web := httptest.NewServer(server)
	defer web.Close()
	s, w := watch()
	close(s.groupsAnswer)
	var err error
	if w.Prometheus, err = metrics.New(metrics.Settings{URL: web.URL}); err != nil {
		t.Fatal(err)
	}
	f, err := w.Once(t.Context())
	want(t, "the frame", []any{f.Rates, f.Brokers[0].CPUCores, f.Notes, err}, "[{1000000 7000000} 1.5 [] <nil>]")
}
