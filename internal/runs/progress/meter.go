package progress

import "time"

// Reading is what a progress bar shows.
type Reading struct {
	Done, Total             int // partitions
	InFlight                int
	CopiedBytes, TotalBytes int64
	BytesPerSec             int64         // or Unknown
	Left                    time.Duration // or Unknown
	// Work is Left without the hours in which the run's window is closed.
	Work time.Duration
	// Waiting is a word for why nothing advances, or "". Why is the reason in full.
	Waiting, Why string
	// Resting says that the run waits for its next window.
	Resting bool
	// Latency is the longest that a write took lately, and WorstLatency in the whole run. 0 is unknown.
	Latency, WorstLatency time.Duration
	// SlowedFor holds the brokers whose writes keep the run from going faster.
	SlowedFor []int32
}

// Speedometer averages a growing total over the last minute. The zero value is ready.
type Speedometer struct{ marks []mark }

// Complete fills in the reading's rate and time left. least is what the
// throttles allow, or Unknown: a first burst would promise more.
func (s *Speedometer) Complete(now time.Time, r *Reading, least time.Duration) {
	s.marks = append(s.marks, mark{Time: now, CopiedBytes: r.CopiedBytes})
	for len(s.marks) > 2 && now.Sub(s.marks[1].Time) >= 2*Window {
		s.marks = s.marks[1:]
	}
	r.BytesPerSec, r.Left = Unknown, least
	span := now.Sub(s.marks[0].Time)
	if span < 2*time.Second {
		return
	}
	r.BytesPerSec = int64(float64(max(r.CopiedBytes-s.marks[0].CopiedBytes, 0)) / span.Seconds())
	if r.BytesPerSec > 0 && (span >= Window || least == Unknown) {
		r.Left = max(least, Seconds(float64(r.TotalBytes-r.CopiedBytes)/float64(r.BytesPerSec)))
	}
}
