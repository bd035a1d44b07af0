package render

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"kafka/internal/health"
)

// Prometheus writes a report in the text format of node_exporter's textfile
// collector. Series grow with brokers and log dirs, never with topics. Every
// kind of finding is always there, so that an alert can compare it with zero.
func Prometheus(w io.Writer, r health.Report) error {
	g := gauges{out: bufio.NewWriter(w), cluster: r.ClusterID}
	g.single("up", upHelp, 1)
	g.single("at_risk", "1 when data or availability is at risk.", oneIf(r.AtRisk))
	g.single("in_sync", "1 when every replica is in sync and its broker answers.", oneIf(r.InSync))
	g.single("balance_score", "How even the cluster is, from 0 to 100.", int64(r.BalanceScore))
	g.single("topics", "Topics in the cluster.", int64(r.Topics))
	g.single("partitions", "Partitions in the cluster.", int64(r.Partitions))
	g.single("moving_partitions", "Partitions being moved between brokers.", int64(r.Moves.Partitions))
	g.single("moving_log_dir_replicas", "Replicas being moved between the log dirs of a broker.",
		int64(r.Moves.DirMoves))
	g.single("move_remaining_bytes", "Bytes that the moves in flight have yet to copy.", r.Moves.BytesLeft)

	counts := map[string]int{}
	for _, f := range r.Findings {
		counts[f.Kind] = f.Count
	}
	g.family("findings", "Partitions, brokers, disks, runs or settings that each kind of finding is about.")
	for _, kind := range health.Kinds() {
		g.sample(int64(counts[kind]), "kind", kind)
	}

	brokers := func(name, help string, value func(health.Broker) int64) {
		g.family("broker_"+name, help)
		for _, b := range r.Brokers {
			g.sample(value(b), "broker", fmt.Sprint(b.ID))
		}
	}
	// A dead broker's rack may be forgotten, so it is kept out of the other series' identity.
	g.family("broker_info", "Always 1; carries the broker's rack.")
	for _, b := range r.Brokers {
		g.sample(1, "broker", fmt.Sprint(b.ID), "rack", b.Rack)
	}
	brokers("up", "1 when the broker answers.",
		func(b health.Broker) int64 { return oneIf(b.State != health.Down && b.State != health.Silent) })
	brokers("replicas", "Replicas on the broker.", func(b health.Broker) int64 { return int64(b.Replicas) })
	brokers("out_of_sync_replicas", "Its replicas that are out of sync, other than those being added.",
		func(b health.Broker) int64 { return int64(b.OutOfSync) })
	brokers("leaders", "Partitions that the broker leads.", func(b health.Broker) int64 { return int64(b.Leaders) })
	brokers("size_bytes", "Bytes of logs on the broker.", func(b health.Broker) int64 { return b.SizeBytes })
	g.latency(r.Brokers)

	dirs := func(name, help string, value func(health.Dir) int64) {
		g.family("log_dir_"+name, help)
		for _, b := range r.Brokers {
			for _, dir := range b.Dirs {
				g.sample(value(dir), "broker", fmt.Sprint(b.ID), "path", dir.Path)
			}
		}
	}
	dirs("offline", "1 when the log dir has failed.", func(d health.Dir) int64 { return oneIf(d.Offline) })
	dirs("size_bytes", "Bytes of logs in the log dir.", func(d health.Dir) int64 { return d.SizeBytes })
	dirs("capacity_bytes", "Size of the log dir's disk.", func(d health.Dir) int64 { return d.TotalBytes })
	dirs("usable_bytes", "Free bytes on the log dir's disk.", func(d health.Dir) int64 { return d.UsableBytes })
	if q := r.Quorum; q != nil && q.Unread == "" {
		g.single("quorum_up", "1 when the controller quorum has an active controller.", oneIf(!q.Lost))
	}
	if r.Heal != nil {
		g.healing(*r.Heal)
	}
	if !r.HealObserved.IsZero() {
		g.single("heal_last_observed_timestamp_seconds", "When kafka heal on this host last observed the cluster.",
			r.HealObserved.Unix())
	}
	return g.out.Flush()
}

// latency leaves out what is unknown, so that no alert takes a broker without traffic for a quick one.
func (g *gauges) latency(brokers []health.Broker) {
	g.family("broker_slow", "1 when the broker makes writes wait; absent when there was nothing to judge by.")
	for _, b := range brokers {
		if b.Known() {
			g.sample(oneIf(b.Slow), "broker", fmt.Sprint(b.ID))
		}
	}
	seconds := func(name, help string, millis func(health.Broker) int64) {
		g.family("broker_"+name+"_seconds", help)
		for _, b := range brokers {
			if millis(b) >= 0 {
				g.write(fmt.Sprint(float64(millis(b))/1000), "broker", fmt.Sprint(b.ID))
			}
		}
	}
	seconds("commit", "The longest that a write which the broker leads was seen to wait for its followers.",
		func(b health.Broker) int64 { return b.CommitMillis })
	seconds("follow", "The longest that the broker was seen to take to fetch a write.",
		func(b health.Broker) int64 { return b.FollowMillis })
	seconds("answer", "The longest that the broker took to answer.",
		func(b health.Broker) int64 { return b.AnswerMillis })
}

const upHelp = "1 when the cluster could be read; 0 when not, and then there is no other series."

// PrometheusFailure replaces the report of a cluster that could not be read. Its id is not known, so the
// addresses tell it from the host's other clusters.
func PrometheusFailure(w io.Writer, bootstrap []string, kind string) error {
	g := gauges{out: bufio.NewWriter(w)}
	g.family("up", upHelp)
	g.sample(0, "bootstrap", strings.Join(bootstrap, ","), "error", kind)
	return g.out.Flush()
}

type gauges struct {
	out           *bufio.Writer // it keeps the first error for Flush
	cluster, name string
}

func (g *gauges) family(name, help string) {
	g.name = "kafka_status_" + name
	_, _ = fmt.Fprintf(g.out, "# HELP %s %s\n# TYPE %[1]s gauge\n", g.name, help)
}

func (g *gauges) single(name, help string, value int64) {
	g.family(name, help)
	g.sample(value)
}

// sample takes labels as names and values in turn, and leaves out a value that is unknown.
func (g *gauges) sample(value int64, labels ...string) {
	if value >= 0 {
		g.write(fmt.Sprint(value), labels...)
	}
}

func (g *gauges) write(value string, labels ...string) {
	pairs := []string{metricLabel("cluster_id", g.cluster)}
	for i := 0; i < len(labels); i += 2 {
		pairs = append(pairs, metricLabel(labels[i], labels[i+1]))
	}
	_, _ = fmt.Fprintf(g.out, "%s{%s} %s\n", g.name, strings.Join(pairs, ","), value)
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func metricLabel(name, value string) string {
	return name + `="` + labelEscapes.Replace(Text(value)) + `"`
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
