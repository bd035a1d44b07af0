package steering

import (
	"math"
	"time"

	"kafka/internal/load/latency"
)

const (
	// gaugeMemory is how long it takes until a measurement counts for a third.
	gaugeMemory = 6 * time.Second
	// doubt is added to the time that writes waited, so that the first few fetches cannot promise much.
	doubt = 25 * time.Millisecond
	// unseen is how much of a stall passes before a poll has found a write that outlasts the next poll.
	unseen = 28 * time.Millisecond
	// On a busy machine, writes and answers wait for up to these shares of the time more than in the baseline.
	pendingNoise, delayedNoise = 0.06, 0.05
)

// gauge tells how long one round of fetches keeps writes waiting, from the share of the time in which they wait.
// Unlike the length of the stalls, that shows also where each is shorter than the time between two polls.
type gauge struct {
	// All fade with age. rounds are fetches of one thread, and the rest is in seconds.
	bytes, rounds, seconds, pending, stalled, delayed, longest float64
	// best is the highest that its speed has been, as far as that left writes their pauses.
	best float64
	// stallsMost is that of the last sight with a copy.
	stallsMost bool
}

func (g *gauge) add(s sight, baseline latency.Times) {
	seconds := s.span.Seconds()
	fade, rounds := math.Exp(-seconds/gaugeMemory.Seconds()), s.copied/s.round()
	stalled := beyond(s.times.Stalled, baseline.Stalled)
	pending := 2 * stalled // of a busy partition some write is always pending, so that says nothing
	if baseline.Pending < 0.6 && s.stallsMost {
		pending = beyond(s.times.Pending, baseline.Pending)
	} else if baseline.Pending < 0.6 {
		pending = max(beyond(s.times.Pending, baseline.Pending+pendingNoise), 0)
	}
	g.delayed = fade*g.delayed + beyond(s.times.Delayed, baseline.Delayed+delayedNoise)*seconds
	g.bytes, g.rounds, g.seconds = fade*g.bytes+s.copied, fade*g.rounds+rounds, fade*g.seconds+seconds
	g.pending, g.stalled = fade*g.pending+pending*seconds, fade*g.stalled+stalled*seconds
	g.longest, g.best = max(fade*g.longest, s.times.Worst.Seconds()), max(g.best, min(g.speed(), duty*g.capacity()))
	if s.copies > 0 {
		g.stallsMost = s.stallsMost
	}
}

// beyond returns the part of the baseline's free time that a share takes up. It is below 0 for a quieter moment.
func beyond(share, baseline float64) float64 {
	return max((share-baseline)/max(1-baseline, 0.4), -0.15)
}

// busy returns the seconds for which the rounds kept writes waiting. Noise can only add to the measures of writes.
func (g *gauge) busy() float64 {
	busy, missed := max(g.pending, g.stalled), g.rounds*unseen.Seconds()
	// Where few writes wait for a whole round, each is still slower while the link is full, which only pending shows.
	if byStalls := min(g.stalled, g.rounds*g.longest) + missed; g.stallsMost && (g.stalled >= missed || byStalls < busy) {
		busy = byStalls
	}
	// Polls are seldom on a full link, and miss a part of each stall. But then they are held up themselves.
	return max(busy, g.delayed, 0) + doubt.Seconds()
}

// capacity is the bytes per second at which writes would never stop waiting.
func (g *gauge) capacity() float64 { return g.bytes / g.busy() }

func (g *gauge) roundTime() time.Duration {
	return time.Duration(g.busy() / max(g.rounds, 1) * float64(time.Second))
}

func (g *gauge) speed() float64 { return g.bytes / max(g.seconds, trial.Seconds()) }

// seldomStalls is false on a full link, even where the producers' queues stay short, and in the first second.
func (g *gauge) seldomStalls() bool { return g.stalled < (g.seconds-1)/8 }

// neverRests reports whether some write has been waiting all the time, or for much longer than the rounds explain.
func (g *gauge) neverRests() bool {
	explained := max(1.3*g.busy(), 1.6*g.stalled, 0.7*g.seconds) // a queue takes a while to empty after a long stall
	return g.seconds > gaugeMemory.Seconds()/2 && g.pending > min(0.95*g.seconds, explained)
}

// saturated is a gauge that has seen one second of rounds with no pause.
func saturated(s sight, speed float64, longest time.Duration) gauge {
	return gauge{
		bytes: speed, rounds: speed / s.round(), seconds: 1, pending: 1, stalled: 1, longest: longest.Seconds(),
		stallsMost: s.stallsMost,
	}
}
