package latency

import (
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

// Pair is a leader and one of its followers.
type Pair struct{ Leader, Follower int32 }

// Reading is what a probe has seen. What a map lacks is unknown: there was no traffic, or no answer.
type Reading struct {
	// Commit has the commit time of each leader, and Follow the follow time of each pair that is in sync.
	Commit map[int32]Times
	Follow map[Pair]Times
	// Answer has the longest that each broker took to answer, or has been silent for.
	Answer map[int32]time.Duration
	// Still has, for a follower that is behind its leader, how long none of its logs has grown, in sync or not.
	Still map[Pair]time.Duration
}

// trace holds the answers that a probe has had.
type trace struct {
	logs    map[cluster.TopicPartition]*logTrace
	answers map[int32][]answer
}

// logTrace is the offsets of one partition under one leader.
type logTrace struct {
	leader     int32
	isr        []int32
	watermarks series
	ends       map[int32]series // of each replica, the leader's too
}

type answer struct {
	at   time.Time
	took time.Duration
}

func newTrace() trace {
	return trace{logs: map[cluster.TopicPartition]*logTrace{}, answers: map[int32][]answer{}}
}

// aim forgets the partitions and replicas that have left the sample, since they would seem to have stopped.
func (t *trace) aim(sample []*cluster.Partition) {
	logs := make(map[cluster.TopicPartition]*logTrace, len(sample))
	for _, p := range sample {
		log := &logTrace{leader: p.Leader, isr: p.ISR, ends: map[int32]series{}}
		was := t.logs[p.TopicPartition]
		if was == nil || was.leader != p.Leader {
			was = &logTrace{}
		}
		log.watermarks = was.watermarks
		for _, broker := range p.Replicas {
			// What a replica lacked before it joined the ISR kept no write waiting.
			if log.ends[broker] = nil; slices.Contains(was.isr, broker) == p.InSync(broker) {
				log.ends[broker] = was.ends[broker]
			}
		}
		logs[p.TopicPartition] = log
	}
	t.logs = logs
}

func (t *trace) add(query cluster.EndsQuery, asked time.Time, ends cluster.Ends) {
	if ends.Took == 0 {
		return
	}
	answered := asked.Add(ends.Took)
	t.answers[query.Broker] = append(t.answers[query.Broker], answer{answered, max(ends.Took, ends.Greeted)})
	for i, offset := range ends.LogEnds {
		if log := t.logs[query.Held[i]]; log != nil && offset >= 0 {
			if known, holds := log.ends[query.Broker]; holds {
				log.ends[query.Broker] = append(known, point{asked, answered, offset})
			}
		}
	}
	for i, offset := range ends.HighWatermarks {
		if log := t.logs[query.Led[i]]; log != nil && offset >= 0 && log.leader == query.Broker {
			log.watermarks = append(log.watermarks, point{asked, answered, offset})
		}
	}
}

func (t *trace) forget(before time.Time) {
	for _, log := range t.logs {
		log.watermarks = log.watermarks.since(before)
		for broker, ends := range log.ends {
			log.ends[broker] = ends.since(before)
		}
	}
	for broker, answers := range t.answers {
		t.answers[broker] = slices.DeleteFunc(answers, func(a answer) bool { return a.at.Before(before) })
	}
}

// read sums the trace up. unanswered has how long each broker's latest poll has been out.
func (t *trace) read(since time.Time, unanswered map[int32]time.Duration) Reading {
	r := Reading{Commit: map[int32]Times{}, Follow: map[Pair]Times{}, Answer: unanswered, Still: t.still(since)}
	for broker, answers := range t.answers {
		for _, a := range answers {
			if !a.at.Before(since) {
				r.Answer[broker] = max(r.Answer[broker], a.took)
			}
		}
	}
	for _, log := range t.logs {
		written := log.ends[log.leader].uncommitted(log.watermarks, since.Add(-queueReach))
		if times, known := timesOf(commitWaits(written, log.watermarks), since); known {
			r.Commit[log.leader] = r.Commit[log.leader].Worse(times)
		}
		for _, follower := range log.isr {
			if follower == log.leader {
				continue
			}
			if times, known := timesOf(followWaits(written, log.ends[follower]), since); known {
				pair := Pair{log.leader, follower}
				r.Follow[pair] = r.Follow[pair].Worse(times)
			}
		}
	}
	for leader, times := range r.Commit {
		times.Delayed = delayedShare(t.answers[leader], since)
		r.Commit[leader] = times
	}
	return r
}

// delayedShare returns the share of the time since some moment in which answers took far longer than usual.
func delayedShare(answers []answer, since time.Time) float64 {
	const jitter = 3 * time.Millisecond
	if len(answers) == 0 {
		return 0
	}
	all := lists.Map(answers, func(a answer) time.Duration { return a.took })
	slices.Sort(all)
	// A full link holds all answers up alike. Those that are far quicker than that have met some other work.
	usual := max(2*all[0]+jitter, all[len(all)*95/100]/3)
	var total, delayed time.Duration
	for _, a := range answers {
		if a.at.Before(since) {
			continue
		}
		// The next poll waits for this one's answer, so a slow one stands for more time.
		weight := a.took.Truncate(shortestPeriod) + shortestPeriod
		if total += weight; a.took > usual {
			delayed += weight
		}
	}
	return float64(delayed) / float64(max(total, 1))
}

// still finds the followers that are behind a live log, and have appended nothing to any.
func (t *trace) still(since time.Time) map[Pair]time.Duration {
	still, grows := map[Pair]time.Duration{}, map[int32]bool{}
	for _, log := range t.logs {
		written := log.ends[log.leader].since(since)
		for broker, ends := range log.ends {
			if ends = ends.since(since); ends.grows() {
				grows[broker] = true
			} else if len(ends) > 0 && written.grows() && ends[0].offset < written[0].offset {
				pair := Pair{log.leader, broker}
				still[pair] = max(still[pair], ends[len(ends)-1].asked.Sub(ends[0].answered))
			}
		}
	}
	maps.DeleteFunc(still, func(pair Pair, _ time.Duration) bool { return grows[pair.Follower] })
	return still
}
