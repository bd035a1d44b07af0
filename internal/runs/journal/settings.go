package journal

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
	// Windows are the hours in which moves may start, each with its zone. None means always.
	Windows []string `json:"windows,omitempty"`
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
