package executor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/load/latency"
	"kafka/internal/runs/executor/steering"
	"kafka/internal/runs/journal"
)

const (
	// A run times writes for so long before its first copy.
	baselineSpan = 500 * time.Millisecond
	// harmlessBytes is too little to be worth a baseline. Kafka lets the first fetches pass whatever the rate.
	harmlessBytes = 2 * TinyBytes
	// unthrottledLimit stands for the rate of a side that has none. Beyond it, only more copies at once are of use.
	unthrottledLimit = 50_000_000
)

// newHelm returns nil for a run that is not steered by latency.
func newHelm(run *journal.Run) *steering.Helm {
	var bytes int64
	for i := range run.Moves {
		if m := &run.Moves[i]; !m.Status.Phase.Ended() {
			bytes += max(m.CopyBytes(), m.SizeBytes*int64(min(len(m.To.LogDirs), 1)))
		}
	}
	if budget := run.Settings.LatencyBudget(); budget > 0 && bytes > harmlessBytes {
		return steering.New(budget)
	}
	return nil
}

// measure gives the pilot the traffic, and what writes have met since the last observation.
func (e *Executor) measure(now time.Time, c *cluster.Cluster) {
	s := e.pilot
	s.meter.Measure(now, c)
	if s.helm == nil {
		return
	}
	if e.probe == nil {
		e.probe = latency.NewProbe(e.Admin)
	}
	// At first the rates are unknown, and after that a probe of partitions with no writes would only cost requests.
	watched := s.scope.Brokers
	if !s.baselined.IsZero() && !slices.ContainsFunc(c.Partitions, isLive) {
		watched = map[int32]bool{}
	}
	e.probe.Aim(c, watched)
	since := s.timed
	if s.baselined.IsZero() {
		since = s.begun
	}
	s.times, s.timed = e.probe.Read(since), now
}

func isLive(p cluster.Partition) bool { return p.BytesInPerSec > 0 && !cluster.IsOwnTopic(p.Topic) }

// rest is the sleep between two observations, in which writes are timed. least is for the sake of a large cluster.
func (e *Executor) rest(ctx context.Context, pause, least time.Duration) error {
	if e.probe == nil {
		return e.Sleep(ctx, max(pause, least))
	}
	if e.pilot.baselined.IsZero() || e.pilot.helm.Hurries() {
		// That is so however much has just changed, since nothing is timed during an observation.
		return e.probe.Watch(ctx, max(steering.Look, least/2))
	}
	if e.pilot.helm.Coasts() {
		pause = Poll
	}
	span := max(pause, least)
	if held, _ := e.pilot.helm.Brokers(); len(held) > 0 || span <= steering.Look {
		return e.probe.Watch(ctx, span)
	}
	// While all is well, a part of the time shows any stall that matters.
	if err := e.probe.Watch(ctx, steering.Look); err != nil {
		return err
	}
	return e.Sleep(ctx, span-steering.Look)
}

// steer updates the paces. It reports false while the baseline is still being taken.
func (s *pilot) steer(now time.Time, c *cluster.Cluster) (ready bool) {
	if s.helm == nil {
		return true
	}
	if s.baselined.IsZero() {
		// The copies of a run that is resumed are in flight already, and what they cause is no baseline.
		if s.run.Count(journal.Starting, journal.Started) == 0 {
			s.helm.Calm(s.times)
		}
		if now.Sub(s.begun) < baselineSpan {
			return false
		}
		s.baselined = now
	}
	s.helm.Steer(now, c, s.times, func(k knob) int64 {
		if rate := s.allowedRate(k); rate > 0 {
			return rate
		}
		return unthrottledLimit
	})
	return true
}

// steered lowers an automatic rate to what writes allow.
func (s *pilot) steered(k knob, traffic, current, most int64) int64 {
	switch {
	case s.helm == nil:
		return most
	case s.baselined.IsZero() && current > 0:
		return min(current, most)
	case s.baselined.IsZero():
		return most
	}
	return s.helm.Rate(k, traffic, current, most)
}

// latencyNotices tells why the run has slowed, and where that was of no use.
func (s *pilot) latencyNotices(notices map[string]string) {
	if s.helm == nil {
		return
	}
	held, elsewhere := s.helm.Brokers()
	if len(held) > 0 {
		notices[onceKey+"slowed"] = fmt.Sprintf("Slowing down on %s, where writes wait behind the copies. "+
			"--max-latency (%s) is how much the run may add to them.", units.Brokers(held),
			units.Latency(s.run.Settings.LatencyBudget()))
	}
	if len(elsewhere) > 0 {
		notices[fmt.Sprint(onceKey, "elsewhere", elsewhere)] = fmt.Sprintf("Writes on %s are no quicker when the run "+
			"copies less, so it has stopped slowing down for that; kafka status may name a slow broker.",
			units.Brokers(elsewhere))
	}
}
