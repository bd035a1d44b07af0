package journal

import "time"

// The ways to throttle.
const (
	ThrottleAuto  = "auto"
	ThrottleFixed = "fixed"
	ThrottleOff   = "off"
)

// Settings are the running flags.
type Settings struct {
	Throttle string  `json:"throttle"`
	Rate     int64   `json:"bytes_per_sec,omitempty"` // of ThrottleFixed
	Headroom int64   `json:"headroom_bytes_per_sec"`
	DiskRate int64   `json:"disk_bytes_per_sec,omitempty"` // 0 follows the throttle, -1 is none
	MaxMoves int     `json:"max_moves"`
	MinFree  float64 `json:"min_free"` // a fraction
	Detach   bool    `json:"detach,omitempty"`
	Forced   bool    `json:"forced,omitempty"`
	// MaxLatencyMillis is 0 for the default, as in the runs of releases that lacked it, and LatencyOff for none.
	MaxLatencyMillis int64 `json:"max_latency_ms,omitempty"`
	// Windows are the hours in which moves may start, each with its zone. None means always.
	Windows []string `json:"windows,omitempty"`
}

// The most that a run adds to the time of a write, unless told otherwise, and the setting for no limit.
const (
	DefaultMaxLatency = 250 * time.Millisecond
	LatencyOff        = -1
)

// LatencyBudget returns the most that the run may add to the time of a write, or 0 if it is not steered by that.
func (s Settings) LatencyBudget() time.Duration {
	switch {
	case s.Detach || s.MaxLatencyMillis < 0:
		return 0
	case s.MaxLatencyMillis == 0:
		return DefaultMaxLatency
	}
	return time.Duration(s.MaxLatencyMillis) * time.Millisecond
}

// CopyRate returns the bytes per second that a broker is allowed for copying, or 0 for no limit.
func (s Settings) CopyRate() int64 {
	switch s.Throttle {
	case ThrottleAuto:
		return s.Headroom
	case ThrottleFixed:
		return s.Rate
	}
	return 0
}

// DiskCopyRate is CopyRate for copies between one broker's disks.
func (s Settings) DiskCopyRate() int64 {
	if s.DiskRate == 0 {
		return s.CopyRate()
	}
	return max(s.DiskRate, 0)
}
