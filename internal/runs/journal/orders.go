package journal

import (
	"slices"

	"kafka/internal/runs/marker"
)

// Rate is one that kafka throttle set gave to a run.
type Rate struct {
	Disk        bool  `json:"disk,omitempty"`
	Broker      int32 `json:"broker"` // or marker.AllBrokers
	BytesPerSec int64 `json:"bytes_per_sec"`
}

// Rates are those that operators have given a run since it began.
type Rates []Rate

// With returns the rates with one in place of those that it covers.
func (r Rates) With(rate Rate) Rates {
	return append(slices.DeleteFunc(slices.Clone(r), func(old Rate) bool {
		return old.Disk == rate.Disk && (old.Broker == rate.Broker || rate.Broker == marker.AllBrokers)
	}), rate)
}

// ByTarget returns the rates as the marker does.
func (r Rates) ByTarget() map[marker.Target]int64 {
	rates := map[marker.Target]int64{}
	for _, rate := range r {
		rates[marker.Target{Disk: rate.Disk, Broker: rate.Broker}] = rate.BytesPerSec
	}
	return rates
}

// Orders are what a run's executor must heed in its next step.
type Orders struct {
	// Stop says that someone has cancelled the run.
	Stop bool
	// Blocked says why the executor may change nothing for now, and Paused why it may start no move.
	Blocked, Paused string
	// Behind says that what blocks it is a repair, and no outage.
	Behind bool
	// Demoted lists the brokers that a person has barred from leading, perhaps since the run was planned.
	Demoted []int32
	// Rates came from kafka throttle set. It is nil when they cannot be told.
	Rates map[marker.Target]int64
}
