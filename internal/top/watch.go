package top

import (
	"context"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/traffic"
	"kafka/internal/events"
	"kafka/internal/load/latency"
	"kafka/internal/load/metrics"
	"kafka/internal/runs/admin"
)

const (
	// timing is for how much of each pause the writes are timed.
	timing = time.Second
	// Listing every log costs a large cluster's brokers real work, so a pause is so many times as long as an
	// observation takes, up to longestBackoff. The quickest counts: a silent broker is no reason to see less.
	backoff        = 4
	longestBackoff = 15 * time.Second
)

// Watcher observes a cluster again and again, and changes nothing. It serves one goroutine.
type Watcher struct {
	Admin admin.Admin
	// Groups tells who reads each partition.
	Groups traffic.Source
	// Prometheus, unless nil, has measured reads and CPU.
	Prometheus *metrics.Prometheus
	// Events, unless nil, is the timeline. It must have a ledger of its own.
	Events *events.Feed
	// LoadPolicy gives an observation its policy, and returns what it had to warn of.
	LoadPolicy func(context.Context, *cluster.Cluster) (warnings []string)
	Interval   time.Duration
	// MinFree is the default of the policy's limits.min_free.
	MinFree float64

	builder Builder
	meter   traffic.Meter
	probe   *latency.Probe
	// due is when the next observation is to begin. It is zero until one has succeeded.
	due      time.Time
	quickest time.Duration

	readers background[traffic.History]
	metrics background[metrics.Reading]
	events  background[[]events.Event]
}

// Next waits until a frame is due, and returns it. The first is due at once, and has no rates.
// After an error it may be called again.
func (w *Watcher) Next(ctx context.Context) (Frame, error) {
	o, err := w.observe(ctx, cluster.Everything())
	if err != nil {
		return Frame{}, err
	}
	o.Notes = w.LoadPolicy(ctx, o.Cluster)
	o.MinFree = o.Cluster.Policy.MinFree(w.MinFree)
	frame := w.builder.Add(o)
	frame.Events = w.latestEvents()
	w.renewReads(ctx, o.Cluster)
	return frame, ctx.Err()
}

// Due returns when the next observation is to begin.
func (w *Watcher) Due() time.Time { return w.due }

// Once returns a single frame that has rates. That takes two observations, of which the first reads only sizes.
func (w *Watcher) Once(ctx context.Context) (Frame, error) {
	o, err := w.observe(ctx, cluster.Scope{Logs: cluster.AllLogs})
	if err != nil {
		return Frame{}, err
	}
	w.builder.moves.fill(&Frame{Time: o.Time}, o.Cluster)
	w.renewReads(ctx, o.Cluster)
	w.readers.await(ctx)
	w.metrics.await(ctx)
	w.events.await(ctx)
	return w.Next(ctx)
}

func (w *Watcher) observe(ctx context.Context, scope cluster.Scope) (Observation, error) {
	sampled := !w.due.IsZero()
	times, err := w.pause(ctx)
	if err != nil {
		return Observation{}, err
	}
	// Sizes are read as an observation begins, however long one silent broker makes it.
	began := w.Admin.Now()
	c, err := w.Admin.Observe(ctx, scope)
	if err != nil {
		w.due = w.Admin.Now().Add(w.Interval)
		return Observation{}, err
	}
	took := w.Admin.Now().Sub(began)
	if !sampled || took < w.quickest {
		w.quickest = took
	}
	w.due = began.Add(w.Interval)
	if sampled { // the first had to connect too
		w.due = began.Add(max(w.Interval, min(backoff*w.quickest, longestBackoff)))
	}
	w.meter.Measure(began, c)
	readers := w.readers.result()
	if readers != nil {
		readers.Apply(c)
	}
	w.metrics.result().Apply(c)
	var brokers map[int32]bool // all of them
	if sampled && !slices.ContainsFunc(c.Partitions, func(p cluster.Partition) bool { return p.BytesInPerSec > 0 }) {
		brokers = map[int32]bool{} // there is no write to time, and searching for one is costly
	}
	w.probe.Aim(c, brokers)
	return Observation{
		Time: began, Cluster: c, WritesKnown: sampled, ReadsKnown: sampled && readers != nil, Latency: times,
	}, nil
}

// pause waits until an observation is due, and times the writes of the last moments before it.
func (w *Watcher) pause(ctx context.Context) (latency.Reading, error) {
	if w.probe == nil {
		w.probe = latency.NewProbe(w.Admin)
		return latency.Reading{}, nil
	}
	if err := w.Admin.Sleep(ctx, max(w.due.Sub(w.Admin.Now())-timing, 0)); err != nil {
		return latency.Reading{}, err
	}
	briefly, cancel := context.WithTimeout(ctx, timing)
	defer cancel()
	if !w.readers.await(briefly) {
		// The probe would wait behind the requests for consumer groups, and blame a broker for it.
		return latency.Reading{}, ctx.Err()
	}
	began := w.Admin.Now()
	err := w.probe.Watch(ctx, timing)
	return w.probe.Read(began), err
}

// renewReads begins the readings that are due. Nothing may change c from here on.
func (w *Watcher) renewReads(ctx context.Context, c *cluster.Cluster) {
	w.renewEvents(ctx)
	w.readers.renew(w.Admin.Now(), func() *traffic.History {
		readers := traffic.NewHistory(w.Groups, w.Admin.Clock, 0)
		readers.Read(ctx, c)
		return readers
	})
	if w.Prometheus != nil {
		w.metrics.renew(w.Admin.Now(), func() *metrics.Reading { return w.Prometheus.Read(ctx, c, 0) })
	}
}
