package metrics

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"kafka/internal/lists"
)

const (
	hour = 3600
	// historyTime bounds the reading of a lookback, and mostPoints the values of one counter in it.
	historyTime = time.Minute
	mostPoints  = 1_000_000
	mostSteps   = 700
)

// A curve has a rate for each step of a history, oldest first, and NaN where there was no series.
type curve []float64

// A history is the rates over the lookback, or over as much of it as Prometheus has.
type history struct {
	// The first step ends at start, and the last before now. All are in seconds.
	start, step, now int64
	steps            int
	// topics sums each counter over our brokers.
	topics  [counters]map[string]curve
	brokers map[*target]*brokerHistory
}

type brokerHistory struct {
	counters [counters]curve
	busy     curve
}

// readHistory returns the newest days that it could read, even with an error.
func (r *reader) readHistory(ctx context.Context, ours, others []*target, lookback time.Duration) (*history, error) {
	ctx, cancel := context.WithTimeout(ctx, historyTime)
	defer cancel()
	names := identifying(ours, others)
	if names == nil {
		return nil, errors.New("no labels tell this cluster's series from the others")
	}
	s := slices.Concat(r.Selector, selecting(ours, names))
	span, err := r.findSpan(ctx, ours, s, int64(lookback.Seconds()))
	if err != nil {
		return nil, err
	}
	h := r.newHistory(ours, span)
	byKey := map[string]*brokerHistory{}
	for _, t := range ours {
		byKey[t.key(names)] = h.brokers[t]
	}
	queries := r.historyQueries(ours, s, strings.Join(names, ", "), max(h.step, r.window))
	perDay := max(int(24*hour/h.step), 1)
	for end := h.steps; end > 0; end -= perDay {
		answers, err := askAll(ctx, queries, func(ctx context.Context, query string) ([]series, error) {
			return r.queryRange(ctx, query, h.timeOf(max(end-perDay, 0)), h.timeOf(end-1), h.step)
		})
		if err != nil && end == h.steps {
			return nil, err
		} else if err != nil {
			return h, fmt.Errorf("%w; a shorter --lookback asks less of it", err)
		}
		h.take(answers, func(l labels) *brokerHistory { return byKey[l.key(names)] })
	}
	return h, nil
}

// findSpan returns for how many seconds of the lookback there are series. It narrows in on a young one.
func (r *reader) findSpan(ctx context.Context, ours []*target, s Selector, span int64) (int64, error) {
	const looks = 100
	counter := ours[0].dialect.of(bytesIn, s)
	if r.totalled {
		counter = ours[0].dialect.of(bytesIn, s, `topic=""`)
	}
	for {
		step := max(span/looks, r.interval)
		answer, err := r.queryRange(ctx, "count("+counter+")", r.now-span/step*step, r.now, step)
		if err != nil || len(answer) == 0 || len(answer[0].Values) == 0 {
			return r.window, err
		}
		found := min(r.now-int64(answer[0].Values[0].time)+step, span)
		if found > span/10 || step == r.interval {
			return max(found, r.window), nil
		}
		span = max(found, r.window)
	}
}

// newHistory takes the finest steps that keep the answers small. They divide the hours by the clock.
func (r *reader) newHistory(ours []*target, span int64) *history {
	topics := map[string]bool{}
	for _, t := range ours {
		for topic := range t.latest[bytesIn] {
			topics[topic] = true
		}
	}
	h := &history{now: r.now, brokers: map[*target]*brokerHistory{}}
	for _, h.step = range []int64{5, 15, 60, 300, 900, 1800, hour} {
		steps := int(span / h.step)
		if h.step >= r.interval && steps <= mostSteps && steps*(len(topics)+len(ours)) <= mostPoints {
			break
		}
	}
	// A step whose window reaches back before the series began would have too low a rate.
	last := r.now / h.step * h.step
	h.steps = max(int((span-max(h.step, r.window))/h.step), 1)
	h.start = last - int64(h.steps-1)*h.step
	for c := range counters {
		h.topics[c] = map[string]curve{}
	}
	for _, t := range ours {
		h.brokers[t] = &brokerHistory{}
	}
	return h
}

func (h *history) timeOf(step int) int64 { return h.start + int64(step)*h.step }

// historyQueries returns two for each counter, by topic and by broker, and last the one for CPU. While a pod restarts
// it may be two targets, of which the busier counts.
func (r *reader) historyQueries(ours []*target, s Selector, broker string, window int64) (queries []string) {
	for c := range counters {
		each := fmt.Sprintf("max by (%s, topic) (%s)", broker, rates(ours, c, window, s, `topic!=""`))
		total := fmt.Sprintf("sum by (%s) (%s)", broker, each)
		if r.totalled {
			total = fmt.Sprintf("max by (%s) (%s)", broker, rates(ours, c, window, s, `topic=""`))
		}
		queries = append(queries, "sum by (topic) ("+each+")", total)
	}
	return append(queries, fmt.Sprintf("max by (%s) (%s)", broker, busyCores(window, s)))
}

// take stores the answers to historyQueries.
func (h *history) take(answers [][]series, brokerOf func(labels) *brokerHistory) {
	for c := range counters {
		for _, s := range answers[2*c] {
			h.topics[c][s.Labels["topic"]] = h.filled(h.topics[c][s.Labels["topic"]], s.Values)
		}
		for _, s := range answers[2*c+1] {
			if b := brokerOf(s.Labels); b != nil {
				b.counters[c] = h.filled(b.counters[c], s.Values)
			}
		}
	}
	for _, s := range answers[2*counters] {
		if b := brokerOf(s.Labels); b != nil {
			b.busy = h.filled(b.busy, s.Values)
		}
	}
}

func (h *history) filled(c curve, points []point) curve {
	if c == nil {
		c = slices.Repeat(curve{math.NaN()}, h.steps)
	}
	for _, p := range points {
		if step := int(math.Round((p.time - float64(h.start)) / float64(h.step))); step >= 0 && step < h.steps {
			c[step] = p.value
		}
	}
	return c
}

// at is 0 where there was no series.
func (c curve) at(step int) float64 {
	if c == nil || math.IsNaN(c[step]) {
		return 0
	}
	return c[step]
}

func known(rate float64) bool { return !math.IsNaN(rate) }

// since drops the steps before the series began.
func (c curve) since() curve {
	if first := slices.IndexFunc(c, known); first >= 0 {
		return c[first:]
	}
	return nil
}

// mean passes over the gaps, which are unknown and not idle.
func (c curve) mean() float64 {
	sum, count := 0.0, 0
	for _, rate := range c {
		if known(rate) {
			sum += rate
			count++
		}
	}
	return sum / float64(max(count, 1))
}

// busiest returns the rate of the busiest hour, or the mean of a series that is younger.
func (h *history) busiest(c curve) (most float64) {
	c = c.since()
	width := min(int(hour/h.step), len(c))
	for first := 0; first+width <= len(c) && width > 0; first++ {
		most = max(most, c[first:first+width].mean())
	}
	return most
}

// hourly returns the rate of each hour by the clock, up to the present one. It is nil for under an hour.
func (h *history) hourly(c curve, latest float64) []float64 {
	c = c.since()
	if int64(len(c))*h.step < hour {
		return nil
	}
	first, mean := h.steps-len(c), c.mean()
	hourOf := func(step int) int64 { return (h.timeOf(first+step) - 1) / hour }
	hours := lists.Map(lists.GroupBy(lists.Indexes(c), hourOf), func(steps []int) float64 {
		if some := c[steps[0] : steps[0]+len(steps)]; slices.ContainsFunc(some, known) {
			return some.mean()
		}
		return mean
	})
	if hourOf(len(c)-1) < h.now/hour {
		hours = append(hours, latest)
	}
	return hours
}
