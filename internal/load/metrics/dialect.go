package metrics

import (
	"fmt"
	"slices"
	"strings"

	"kafka/internal/lists"
)

// A counter is one of the meters that a broker keeps for each topic, and for all together.
type counter int

// Requests count once for each partition that they name.
const (
	bytesIn counter = iota
	bytesOut
	produces
	fetches
	counters
)

var meterNames = [counters]string{"BytesIn", "BytesOut", "TotalProduceRequests", "TotalFetchRequests"}

// A dialect is how one set of exporter rules spells a meter: in the metric's name, or else in the label "name".
type dialect string

// dialects has the names that say "counter" first. Where one of them is there too, the last is a gauge.
var dialects = []dialect{
	"kafka_server_brokertopicmetrics_%s_total",       // the JMX exporter's example, and Strimzi's rules
	"kafka_server_brokertopicmetrics_%spersec_total", // Strimzi's own reporter
	"kafka_server_brokertopicmetrics_%spersec_count", // Bitnami's
	"kafka_server_BrokerTopicMetrics_%s_total",       // the example, in Kafka's letter case
	"kafka_server_BrokerTopicMetrics_Count",          // no rules, as on MSK
	"kafka_server_brokertopicmetrics_count",          // no rules, in lower case
	"kafka_server_brokertopicmetrics_%spersec",       // Confluent's
}

// of returns the selector of a counter's series.
func (d dialect) of(c counter, s Selector, more ...string) string {
	name, meter := string(d), meterNames[c]
	if !strings.Contains(name, "%s") {
		return named(name, s, append(more, `name="`+meter+`PerSec"`)...)
	}
	if name == strings.ToLower(name) {
		meter = strings.ToLower(meter)
	}
	return named(fmt.Sprintf(name, meter), s, more...)
}

func named(metric string, s Selector, more ...string) string {
	return metric + "{" + strings.Join(slices.Concat(s, more), ",") + "}"
}

func rate(selector string, seconds int64) string {
	return fmt.Sprintf("rate(%s[%ds])", selector, seconds)
}

// rates returns an expression for a counter in each of the targets' dialects.
func rates(targets []*target, c counter, seconds int64, s Selector, more ...string) string {
	spoken := lists.Distinct(lists.Map(targets, func(t *target) dialect { return t.dialect }))
	return strings.Join(lists.Map(spoken, func(d dialect) string { return rate(d.of(c, s, more...), seconds) }), " or ")
}

// busyCores prefers the broker's own bean: an exporter that runs beside the broker gives its own process.
func busyCores(seconds int64, s Selector) string {
	return rate(named("java_lang_OperatingSystem_ProcessCpuTime", s), seconds) + " / 1e9 or " +
		rate(named("java_lang_operatingsystem_processcputime", s), seconds) + " / 1e9 or " +
		rate(named("process_cpu_seconds_total", s), seconds)
}

func allCores(s Selector) string {
	return named("java_lang_OperatingSystem_AvailableProcessors", s) + " or " +
		named("java_lang_operatingsystem_availableprocessors", s)
}

// largestLogs returns the sizes of each target's largest logs, other than Kafka's own and ours.
func largestLogs(s Selector) string {
	const users, size = `topic!~"_.*"`, `name="Size"`
	return "topk without (name, topic, partition) (20, " + strings.Join([]string{
		named("kafka_log_log_size", s, users), named("kafka_log_Log_Size", s, users),
		named("kafka_log_Log_Value", s, users, size), named("kafka_log_log_value", s, users, size),
	}, " or ") + ")"
}
