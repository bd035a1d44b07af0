// Package load finds out what a cluster carries.
package load

import (
	"context"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/traffic"
	"kafka/internal/formats/units"
	"kafka/internal/load/metrics"
	"kafka/internal/runs/admin"
)

const (
	// trafficSpan is how long the cluster is sampled for its write rates.
	trafficSpan = 5 * time.Second
	// progressEvery is how often a long reading of history says how far it is.
	progressEvery = 3 * time.Second
)

// Source is where one command gets rates from. The zero value has only a live sample.
type Source struct {
	// Past tells of the load over Lookback.
	Past     traffic.Source
	Lookback Lookback
}

// Lookback says how far back rates are read, and where besides the logs.
type Lookback struct {
	Span time.Duration
	// Metrics is nil unless a Prometheus was named. MetricsUnusable says why its settings cannot work.
	Metrics         *metrics.Prometheus
	MetricsUnusable error
}

// Observe observes everything, with the rates. A failure of Prometheus is no error: the cluster's MetricsUnread has it.
func (s Source) Observe(
	ctx context.Context, a admin.Admin, say func(format string, args ...any),
) (*cluster.Cluster, error) {
	c, err := s.observeLogs(ctx, a, say)
	switch l := s.Lookback; {
	case err != nil:
		return nil, err
	case l.MetricsUnusable != nil:
		c.MetricsUnread = "cannot ask Prometheus: " + l.MetricsUnusable.Error()
	case l.Metrics != nil:
		say("Reading traffic and CPU from Prometheus at %s.", l.Metrics)
		l.Metrics.Read(ctx, c, l.Span).Apply(c)
	}
	return c, ctx.Err()
}

// observeLogs reads the logs' history while it takes the sample.
func (s Source) observeLogs(
	ctx context.Context, a admin.Admin, say func(format string, args ...any),
) (*cluster.Cluster, error) {
	if s.Past == nil || s.Lookback.Span == 0 {
		say("Sampling traffic for %s.", trafficSpan)
	} else {
		say("Sampling traffic for %s, and reading the last %s from the logs.", trafficSpan,
			units.Duration(s.Lookback.Span))
	}
	if s.Past == nil {
		return a.Sample(ctx, cluster.Everything(), trafficSpan)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	history, read := traffic.NewHistory(s.Past, a.Clock, s.Lookback.Span), make(chan error, 1)
	began := a.Now()
	var took time.Duration
	go func() {
		c, err := a.Observe(ctx, cluster.Scope{Logs: cluster.AllLogs, SkipMoves: true})
		if err == nil {
			history.Read(ctx, c)
		}
		took = a.Now().Sub(began)
		read <- err
	}()
	c, err := a.Sample(ctx, cluster.Everything(), trafficSpan)
	for waiting := true; waiting && err == nil; {
		select {
		case err = <-read:
			waiting = false
		case <-time.After(progressEvery):
			lookups, left := history.Progress()
			say("Still reading: %s made, %s to go.", units.Count(lookups, "lookup"), units.Count(left, "partition"))
		}
	}
	if err != nil {
		return nil, err
	}
	if lookups, _ := history.Progress(); lookups > 0 {
		say("Read the history with %s in %.1fs.", units.Count(lookups, "lookup"), took.Seconds())
	}
	history.Apply(c)
	return c, ctx.Err()
}
