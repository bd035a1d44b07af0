package health

import (
	"fmt"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/load/latency"
)

// SlowBrokers is the kind of finding for brokers that make writes wait.
const SlowBrokers = "slow_brokers"

// Latency is what writes met on a broker while it was watched. Each time is the longest that was seen, in
// milliseconds, or cluster.Unknown without traffic or an answer.
type Latency struct {
	// CommitMillis is for the writes that it leads, and FollowMillis for those that it fetches.
	CommitMillis int64 `json:"commit_ms"`
	FollowMillis int64 `json:"follow_ms"`
	AnswerMillis int64 `json:"answer_ms"`
	Slow         bool  `json:"slow"`
}

// Known reports whether there was anything to judge the broker by.
func (l Latency) Known() bool { return l.Slow || l.CommitMillis >= 0 || l.FollowMillis >= 0 }

// time notes a reading on each broker.
func (e *examination) time(r latency.Reading) {
	for i := range e.brokers {
		e.brokers[i].Latency = Latency{cluster.Unknown, cluster.Unknown, cluster.Unknown, false}
	}
	note := func(millis *int64, d time.Duration) { *millis = max(*millis, d.Milliseconds()) }
	for id, times := range r.Commit {
		note(&e.byID[id].CommitMillis, times.Worst)
	}
	for pair, times := range r.Follow {
		note(&e.byID[pair.Follower].FollowMillis, times.Worst)
	}
	for id, took := range r.Answer {
		note(&e.byID[id].AnswerMillis, took)
	}
	e.suspects = latency.Slow(e.c, r)
	for _, s := range e.suspects {
		e.byID[s.Broker].Slow = true
	}
}

func (e *examination) slowBrokers() Finding {
	f := Finding{Count: len(e.suspects)}
	var texts []string
	for _, s := range e.suspects {
		f.Brokers = append(f.Brokers, s.Broker)
		texts = append(texts, fmt.Sprintf("broker %d is slow: %s", s.Broker, s.Evidence))
	}
	f.Text = strings.Join(texts, "; ")
	f.Advice = "If that lasts, check its disks, network and garbage collection. Writes with acks=all wait for a slow " +
		"follower too, but to take its leadership away"
	f.Command = "kafka reassign --demote " + units.IDs(f.Brokers)
	return f
}
