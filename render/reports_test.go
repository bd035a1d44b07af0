package render

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"kafka/internal/health"
	"kafka/internal/health/diskusage"
	"kafka/internal/load/latency"
	"kafka/internal/placement/preflight"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sketch"
)

var rewriteReports = flag.Bool("rewrite-reports", false, "save the reports in testdata as they are now")

const troubledCluster = `
	broker 1001 rack=us-east-1a /var/lib/kafka/data1=1TB:150GB /var/lib/kafka/data2=1TB:900GB
	broker 1002 rack=us-east-1b /var/lib/kafka/data1=2TB:1.5TB /var/lib/kafka/data2=offline
	broker 1003 rack=us-east-1b /var/lib/kafka/data1=1TB:790GB /var/lib/kafka/data2=1TB:790GB
	broker 1004 down
	orders-0 1001,1002 size=300GB stray=1003:/var/lib/kafka/data2:2GB
	orders-1 1001,1004 size=30GB minisr=2
	orders-2 1001,1002 size=31GB
	orders-3 1001,1003,1002 size=40GB adding=1003 removing=1002 log=1003:/var/lib/kafka/data1:15GB
	audit-0 1001 size=8GB future=1001:/var/lib/kafka/data2:1GB
	com.example.payments.settlement.events.v2-12 1001,1002 size=3.25GB`

// sameAsSaved draws a report on an 80-column terminal, and compares it with testdata.
func sameAsSaved(t *testing.T, name string, draw func(Terminal)) {
	t.Helper()
	var out strings.Builder
	draw(Terminal{W: &out, IsTTY: true, Width: 80})
	path := filepath.Join("testdata", name+".txt")
	if *rewriteReports {
		if err := os.WriteFile(path, []byte(out.String()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != out.String() {
		t.Errorf("%s differs (%v); got\n%s", path, err, &out)
	}
	for line := range strings.SplitSeq(out.String(), "\n") {
		if utf8.RuneCountInString(line) > 80 || strings.HasSuffix(line, " ") {
			t.Errorf("%s: untidy line %q", name, line)
		}
	}
}

func TestPreviewReport(t *testing.T) {
	c := sketch.Cluster(troubledCluster)
	plan := sketch.Plan("orders-0 1001,1003", "orders-1 1001,1003", "orders-2 1001,1002 /var/lib/kafka/data2,any",
		"orders-3 1001,1003", "audit-0 1001", "com.example.payments.settlement.events.v2-12 1002,1001")
	sameAsSaved(t, "preview", Preview{
		Cluster: "Cluster sketch", State: c, Plan: plan, Impact: preflight.Measure(c, plan),
		ScoreBefore: 40, ScoreAfter: 75, Pace: "50 MB/s, about 2h", Notes: []string{"Broker 1004 is down."},
	}.Print)
}

func TestALargePreviewIsSummarisedUnlessAllIsAsked(t *testing.T) {
	c := sketch.Large(200, 1000)
	p := Preview{State: c}
	for i := range c.Partitions {
		p.Plan = append(p.Plan, c.Partitions[i].Placement(c.Partitions[i].Replicas[1:]))
	}
	p.Impact = preflight.Measure(c, p.Plan)
	var short, long strings.Builder
	p.Print(NewTerminal(&short))
	p.All = true
	p.Print(NewTerminal(&long))
	if strings.Count(short.String(), "\n") > 90 || !strings.Contains(short.String(), "990 more; --verbose") ||
		strings.Count(long.String(), "events.") != 1000 {
		t.Errorf("got\n%s", &short)
	}
}

func TestDiskUsageReports(t *testing.T) {
	c := sketch.Cluster(troubledCluster)
	sameAsSaved(t, "log-dirs", func(terminal Terminal) {
		DiskUsage(terminal, terminal, diskusage.Take(c, diskusage.Query{By: diskusage.ByBroker}))
		for _, q := range []diskusage.Query{
			{By: diskusage.ByDir},
			{By: diskusage.ByTopic},
			{By: diskusage.ByPartition, Brokers: []int32{1001, 1003}, Topics: []string{"orders", "audit"}},
		} {
			terminal.line("")
			DiskUsage(terminal, NewTerminal(io.Discard), diskusage.Take(c, q))
		}
	})
}

func TestStatusReport(t *testing.T) {
	report := health.Assess(sketch.Cluster(troubledCluster), latency.Reading{}, 40, 0.2)
	sameAsSaved(t, "status", func(terminal Terminal) { Status(terminal, report, false) })
}

func TestPrometheusEscapesLabelsAndOmitsTheUnknown(t *testing.T) {
	c := sketch.Cluster(troubledCluster)
	c.Brokers[0].Rack = "a\"} 1\nb\\"
	var out strings.Builder
	if err := Prometheus(&out, health.Assess(c, latency.Reading{}, 40, 0.2)); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"# TYPE kafka_status_at_risk gauge\nkafka_status_at_risk{cluster_id=\"sketch\"} 1\n",
		`kafka_status_findings{cluster_id="sketch",kind="under_min_isr"} 1`,
		`kafka_status_findings{cluster_id="sketch",kind="offline_partitions"} 0`,
		`kafka_status_broker_info{cluster_id="sketch",broker="1001",rack="a\"} 1\\nb\\"} 1`,
		`kafka_status_broker_up{cluster_id="sketch",broker="1004"} 0`,
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("missing %s in\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "} -1") || strings.Contains(out.String(), "orders") {
		t.Errorf("an unknown size or a topic got out:\n%s", &out)
	}
}

func BenchmarkDiskUsageOf600000Replicas(b *testing.B) {
	c := sketch.Large(200, 200_000)
	for _, by := range []diskusage.By{diskusage.ByBroker, diskusage.ByPartition} {
		b.Run(string(by), func(b *testing.B) {
			for b.Loop() {
				DiskUsage(NewTerminal(io.Discard), NewTerminal(io.Discard), diskusage.Take(c, diskusage.Query{By: by}))
			}
		})
	}
}

func TestARunThatGaveUpRecordsNamesThemAndOffersNoUndo(t *testing.T) {
	summary := journal.Summary{ID: "r", State: journal.Finished, Moves: 1, Done: 1, Lost: []string{"orders-3"}}
	for _, print := range []func(Terminal){
		func(t Terminal) { RunResult(t, summary) }, func(t Terminal) { RunDetail(t, summary, false) },
	} {
		var text strings.Builder
		if print(Terminal{W: &text}); !strings.Contains(text.String(), "orders-3") ||
			strings.Contains(text.String(), "To undo") {
			t.Errorf("got %s", &text)
		}
	}
}
