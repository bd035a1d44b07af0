package metrics

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/testkit/fakeprom"
	"kafka/internal/testkit/sketch"
)

func TestTheBusiestHourComesFromTheLookback(t *testing.T) {
	s := newSite()
	lastNight := func(ago int64) float64 {
		if ago > 10*hour && ago <= 11*hour {
			return 9 * mB
		}
		return mB
	}
	s.flows["orders"], s.flows["logs"] = flow{lastNight, 20_000, 2}, flow{fakeprom.Steady(mB), 20_000, 0}
	traced := &cluster.Writes{Mean: 5, Hourly: []int64{mB}}
	s.partition("logs").Writes = traced
	s.read(t, s.export(nil), Settings{})
	orders := s.partition("orders")
	wantNear(t, "the writes", orders.BytesInPerSec, 9*mB, 0.01)
	wantNear(t, "the reads", orders.BytesOutPerSec, 18*mB, 0.01)
	wantNear(t, "the mean", orders.Writes.Mean, mB*(1+8.0/48), 0.01)
	hours := orders.Writes.Hourly
	ago := len(hours) - 1 - slices.Index(hours, slices.Max(hours))
	if ago < 10 || ago > 11 || orders.Writes.Sampled != "" {
		t.Errorf("got %+v, with its peak %d hours ago", orders.Writes, ago)
	}
	if s.partition("logs").Writes != traced {
		t.Error("the log's own history was replaced")
	}
}

func TestHistoryReachesBackPastAPodsRestart(t *testing.T) {
	s := newSite()
	s.addresses("main-%d.brokers:9092")
	var server *fakeprom.Server
	for ip, rate := range map[string]func(int64) float64{"10.0.1.#:9404": daily(mB, 0), "10.0.2.#:9404": daily(5*mB, 0)} {
		s.labels = labelled("pod", "main-#", "instance", ip)
		s.flows["orders"] = flow{rate, 20_000, 2}
		from := 0
		if server != nil {
			from = len(server.Series)
		}
		server = s.export(server)
		for i, each := range server.Series[from:] {
			server.Series[from+i].At = func(ago int64) float64 {
				if old := ip == "10.0.2.#:9404"; old != (ago > hour) {
					return math.NaN()
				}
				return each.At(ago)
			}
		}
	}
	s.read(t, server, Settings{})
	wantNear(t, "yesterday's reads", s.partition("orders").BytesOutPerSec, 10*mB, 0.01)
}

func TestReadsGoToThePartitionsOfTheBrokersThatServeThem(t *testing.T) {
	c := sketch.Cluster("broker 1\nbroker 2\nt-0 1\nt-1 1\nt-2 2")
	for i, in := range []int64{100, 300, 400} {
		c.Partitions[i].BytesInPerSec = in
	}
	serving := func(out float64) *target {
		return &target{latest: [counters]map[string]float64{bytesIn: {"t": 400}, bytesOut: {"t": out}}}
	}
	(&Reading{targets: map[int32]*target{1: serving(1200), 2: serving(0)}}).Apply(c)
	got := fmt.Sprint(c.Partitions[0].BytesOutPerSec, c.Partitions[1].BytesOutPerSec, c.Partitions[2].BytesOutPerSec)
	if got != "300 900 0" {
		t.Errorf("got %s", got)
	}
}

func TestCPUCostsFollowRequestsAndNotBytes(t *testing.T) {
	for name, bytes := range map[string]func(phase int64) func(int64) float64{
		"topics that peak at other hours": func(phase int64) func(int64) float64 { return daily(mB, phase) },
		"topics that peak together":       func(int64) func(int64) float64 { return daily(mB, 0) },
		"steady topics":                   func(int64) func(int64) float64 { return fakeprom.Steady(mB) },
	} {
		t.Run(name, func(t *testing.T) {
			s, random := newSite(), rand.New(rand.NewPCG(1, 1))
			for i, p := range s.Partitions {
				f := s.flows[p.Topic]
				f.bytes = bytes(int64(i) * 3 * hour)
				s.flows[p.Topic] = f
			}
			s.withCPU = func(id int32, ago int64, micros float64) float64 {
				if id == 3 && ago > day && ago < day+3*hour { // a compaction
					return micros + cluster.Core
				}
				return micros * (0.95 + random.Float64()/10)
			}
			if c := s.read(t, s.export(nil), Settings{}); c.CPUUnfit != "" {
				t.Fatal(c.CPUUnfit)
			}
			clicks, logs := s.partition("clicks").CPU, s.partition("logs").CPU
			wantNear(t, "the unbatched leader", clicks.Leader, mB*(perRequest/200.0+perByte), 0.1)
			wantNear(t, "its follower", clicks.Follower, mB*(perFollowedRequest/200.0+perByte), 0.15)
			wantNear(t, "the base", s.Broker(1).CPU.Base, idleCPU, 0.15)
			if logs.Leader > clicks.Leader/30 || logs.Follower > logs.Leader || logs.Leader == 0 {
				t.Errorf("a batched topic costs %+v, and an unbatched one %+v", logs, clicks)
			}
		})
	}
}

func TestAPoorFitSetsNoCosts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, cpu := range map[string]func(id int32, ago int64, micros float64) float64{
		"noise":     func(int32, int64, float64) float64 { return cluster.Core * random.Float64() },
		"constant":  func(int32, int64, float64) float64 { return cluster.Core },
		"no series": func(int32, int64, float64) float64 { return math.NaN() },
		"a quiet broker that is busy with something else": func(id int32, _ int64, micros float64) float64 {
			return micros + float64(id/3)*2*cluster.Core
		},
	} {
		s := newSite()
		s.withCPU = cpu
		c := s.read(t, s.export(nil), Settings{})
		if t.Log(name, ": ", c.CPUUnfit); c.HasCPUCosts() || strings.TrimSpace(c.CPUUnfit) == "" {
			t.Errorf("%s: got the costs %+v", name, s.partition("clicks").CPU)
		}
		s.wantMeasured(t)
	}
}

func TestSeriesThatAreDroppedAreSaidToBeMissing(t *testing.T) {
	for want, dropped := range map[string]func(fakeprom.Labels) bool{
		"no series of BytesOutPerSec": func(l fakeprom.Labels) bool { return strings.Contains(l["__name__"], "bytesout") },
		"no series by topic":          func(l fakeprom.Labels) bool { return l["topic"] != "" && l["partition"] == "" },
	} {
		s := newSite()
		server := s.export(nil)
		server.Series = slices.DeleteFunc(server.Series, func(s fakeprom.Series) bool { return dropped(s.Labels) })
		c := s.read(t, server, Settings{})
		if !strings.Contains(c.MetricsUnread, want) || s.partition("orders").BytesOutPerSec != 7 {
			t.Errorf("got %q, want %s", c.MetricsUnread, want)
		}
	}
}

func TestABrokerThatWasJustAddedDoesNotSpoilTheFit(t *testing.T) {
	s := newSite()
	server := s.export(nil)
	s.Brokers = append(s.Brokers, cluster.Broker{ID: 4, Address: "kafka-4.example.com:9092"})
	for metric, rate := range map[string]float64{
		"kafka_server_brokertopicmetrics_bytesin_total": 0, "process_cpu_seconds_total": 0.9,
	} {
		server.Add(metric, s.labels(4), func(ago int64) float64 {
			if ago > 120 {
				return math.NaN()
			}
			return rate
		})
	}
	if c := s.read(t, server, Settings{}); !c.HasCPUCosts() {
		t.Error(c.MetricsUnread, c.CPUUnfit)
	}
}

func TestTheFitForgetsWhatTheBrokersNoLongerAre(t *testing.T) {
	s := newSite()
	s.withCPU = func(id int32, ago int64, micros float64) float64 {
		if ago > 30*hour { // older machines
			return micros + float64(id)*cluster.Core
		}
		return micros
	}
	s.read(t, s.export(nil), Settings{})
	wantNear(t, "the unbatched leader: "+s.CPUUnfit, s.partition("clicks").CPU.Leader, mB*perRequest/200, 0.1)
}
