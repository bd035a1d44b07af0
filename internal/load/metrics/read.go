package metrics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

const (
	// queriesAtOnce spares a Prometheus that dashboards and alerts need too.
	queriesAtOnce = 3
	// In seconds. A rate needs a few samples, and Prometheus scrapes each minute unless it is told otherwise.
	shortestWindow, usualInterval = 20, 60
	samplesInWindow               = 4
)

// A Reading is what Prometheus told of one cluster.
type Reading struct {
	targets map[int32]*target
	// past is nil where no history was read.
	past *history
	// unread says what is missing, and why.
	unread []string
}

// A reader is the state of one reading.
type reader struct {
	*Prometheus
	// now is the server's time. It and the rest are in seconds.
	now, interval, window int64
	// totalled is set where the brokers' series for all topics together are kept.
	totalled bool
}

// Read finds the series of c's brokers, and reads their latest rates and those of the lookback, which may be 0.
// c needs its logs, to tell its series from another cluster's. What cannot be read is no error: Apply records it.
func (p *Prometheus) Read(ctx context.Context, c *cluster.Cluster, lookback time.Duration) *Reading {
	defer p.web.CloseIdleConnections()
	r, reading := &reader{Prometheus: p}, &Reading{}
	others, missing, err := r.readLatest(ctx, c, reading)
	if err != nil {
		return &Reading{unread: []string{fmt.Sprintf("cannot read Prometheus at %s: %v", p, err)}}
	}
	if len(missing) > 0 {
		ids := slices.Sorted(maps.Keys(missing))
		reading.unread = append(reading.unread, fmt.Sprintf(
			"Prometheus at %s has no series for %s (%s); name the series with --metrics-selector or --metrics-brokers",
			p, units.Brokers(ids), units.Printable(missing[ids[0]])))
	}
	ours := slices.Collect(maps.Values(reading.targets))
	if dropped := droppedSeries(ours, c); dropped != "" {
		reading.unread = append(reading.unread, fmt.Sprintf("Prometheus at %s has no %s", p, dropped))
	}
	if lookback > 0 && len(ours) > 0 {
		if reading.past, err = r.readHistory(ctx, ours, others, lookback); err != nil {
			reading.unread = append(reading.unread, fmt.Sprintf("cannot read the whole lookback from %s: %v", p, err))
		}
	}
	return reading
}

// droppedSeries names what the exporter's rules or Prometheus must have left out, or returns "".
func droppedSeries(ours []*target, c *cluster.Cluster) string {
	var reads, topics bool
	for _, t := range ours {
		reads = reads || len(t.latest[bytesOut]) > 0
		topics = topics || slices.ContainsFunc(slices.Collect(maps.Keys(t.latest[bytesIn])), telling)
	}
	written := func(p cluster.Partition) bool { return telling(p.Topic) && writesNow(&p) > 0 }
	switch {
	case len(ours) > 0 && !reads:
		return "series of BytesOutPerSec"
	case len(ours) > 0 && !topics && slices.ContainsFunc(c.Partitions, written):
		return "series by topic"
	}
	return ""
}

func (r *reader) readLatest(
	ctx context.Context, c *cluster.Cluster, into *Reading,
) (others []*target, missing map[int32]string, err error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.Timeout, 15*time.Second))
	defer cancel()
	all, err := r.discover(ctx)
	if err != nil {
		return nil, nil, err
	}
	candidates := lists.Filter(all, func(t *target) bool {
		return slices.ContainsFunc(c.UpBrokers(), func(id int32) bool { return t.likeness(c.Broker(id), r.Brokers) > unlike })
	})
	if len(candidates) > 0 {
		if err := r.findInterval(ctx, candidates); err != nil {
			return nil, nil, err
		}
		if err := r.readTargets(ctx, candidates); err != nil {
			return nil, nil, err
		}
	}
	// A target that has just come up has no rate yet, which is not a rate of 0.
	candidates = lists.Filter(candidates, func(t *target) bool { return len(t.latest[bytesIn]) > 0 })
	const observing = 10 // the seconds between the observation and the query
	into.targets, missing = newWitness(c, r.window, r.interval+observing).match(candidates, r.Settings)
	ours := lists.Set(slices.Collect(maps.Values(into.targets)))
	return lists.Filter(all, func(t *target) bool { return !ours[t] }), missing, nil
}

// askAll runs the queries, a few at a time, and returns the answers in their order.
func askAll(
	ctx context.Context, queries []string, ask func(context.Context, string) ([]series, error),
) ([][]series, error) {
	answers := make([][]series, len(queries))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(queriesAtOnce)
	for i, query := range queries {
		group.Go(func() (err error) {
			answers[i], err = ask(ctx, query)
			return err
		})
	}
	return answers, group.Wait()
}

// discover returns every Kafka broker that Prometheus scrapes, each in the first dialect that it speaks.
func (r *reader) discover(ctx context.Context) ([]*target, error) {
	answers, err := askAll(ctx, lists.Map(dialects, func(d dialect) string {
		return "count without (topic) (" + d.of(bytesIn, r.Selector) + ")"
	}), r.query)
	if err != nil {
		return nil, err
	}
	found := map[string]*target{}
	for i, answer := range answers {
		for _, s := range answer {
			r.now = int64(s.Value.time)
			if found[s.Labels.id()] == nil {
				found[s.Labels.id()] = &target{labels: s.Labels.ofTarget(), dialect: dialects[i]}
			}
		}
	}
	switch {
	case len(found) == 0 && r.Selector != nil:
		return nil, errors.New("no series of Kafka's BrokerTopicMetrics matches --metrics-selector")
	case len(found) == 0:
		return nil, errors.New("it has no series of Kafka's BrokerTopicMetrics; have it scrape the brokers' JMX exporters")
	}
	return lists.Map(slices.Sorted(maps.Keys(found)), func(id string) *target { return found[id] }), nil
}

// findInterval learns from raw samples how often the targets are scraped. It goes by the slowest.
func (r *reader) findInterval(ctx context.Context, targets []*target) error {
	s := selecting(targets, labelNames(targets))
	spoken := lists.Distinct(lists.Map(targets, func(t *target) dialect { return t.dialect }))
	rawSamples := func(d dialect) string { return d.of(bytesIn, s, `topic=""`) + "[10m]" }
	answers, err := askAll(ctx, lists.Map(spoken, rawSamples), r.query)
	for _, each := range slices.Concat(answers...) {
		var gaps []float64
		drops := 0
		for i := 1; i < len(each.Values); i++ {
			gaps = append(gaps, each.Values[i].time-each.Values[i-1].time)
			if each.Values[i].value < each.Values[i-1].value {
				drops++
			}
		}
		if drops > max(2, len(gaps)/10) {
			return fmt.Errorf("%s is not a counter; have the exporter's rules keep the meters' Count",
				r.quote(each.Labels["__name__"]))
		}
		r.totalled = true
		if len(gaps) > 0 {
			r.interval = max(r.interval, int64(math.Round(median(gaps))), 1)
		}
	}
	r.interval = cmp.Or(r.interval, usualInterval)
	r.window = max(samplesInWindow*r.interval, shortestWindow)
	return err
}

// readTargets fills in the targets' latest figures.
func (r *reader) readTargets(ctx context.Context, targets []*target) error {
	s := selecting(targets, labelNames(targets))
	queries := []string{largestLogs(s), busyCores(r.window, s), allCores(s)}
	for c := range counters {
		queries = append(queries, rates(targets, c, r.window, s))
	}
	answers, err := askAll(ctx, queries, r.query)
	if err != nil {
		return err
	}
	byID := map[string]*target{}
	for _, t := range targets {
		byID[t.id()] = t
		t.logs = map[cluster.TopicPartition]float64{}
		for c := range counters {
			t.latest[c] = map[string]float64{}
		}
	}
	each := func(answer []series, take func(t *target, l labels, value float64)) {
		for _, s := range answer {
			if t := byID[s.Labels.id()]; t != nil && !math.IsNaN(s.Value.value) {
				take(t, s.Labels, s.Value.value)
			}
		}
	}
	each(answers[0], func(t *target, l labels, size float64) {
		if n, err := strconv.ParseInt(l["partition"], 10, 32); err == nil {
			t.logs[cluster.TopicPartition{Topic: l["topic"], Partition: int32(n)}] = size
		}
	})
	each(answers[1], func(t *target, _ labels, cores float64) { t.busy = cores })
	each(answers[2], func(t *target, _ labels, cores float64) { t.cores = cores })
	for c, answer := range answers[3:] {
		each(answer, func(t *target, l labels, rate float64) { t.latest[c][l["topic"]] = rate })
	}
	return nil
}

// Apply gives c the rates and the CPU, and records what is missing. A nil reading changes nothing.
func (r *Reading) Apply(c *cluster.Cluster) {
	if r == nil {
		return
	}
	c.Metered, c.MetricsUnread = len(r.targets) > 0, strings.Join(r.unread, "; ")
	if !c.Metered {
		return
	}
	for id, t := range r.targets {
		if b := c.Broker(id); b != nil {
			b.CPU = cluster.BrokerCPU{Used: int64(t.busy * cluster.Core), Limit: int64(t.cores * cluster.Core)}
		}
	}
	topics := lists.Map(c.TopicNames(), func(name string) *topic { return r.shareOut(c, name) })
	for _, t := range topics {
		t.applyRates(r.past)
	}
	c.CPUUnfit = r.applyCPU(c, topics)
}

// median reorders its values, of which there must be some.
func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
