package executor

import (
	"cmp"
	"time"

	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

const (
	openingLayout = "Mon 15:04 MST"
	overruns      = "its copy would not end before the window closes"
)

// withheld says why the run starts nothing although the cluster is well, or is "".
func (s *pilot) withheld() string {
	if s.orders.Paused == "" && !s.window.Open {
		return "it is outside its window, which opens " + s.window.Opens.Local().Format(openingLayout)
	}
	return s.orders.Paused
}

// allowedRate is the most that the operator lets one side of a broker copy, or 0 for no limit.
func (s *pilot) allowedRate(k knob) int64 {
	if rate, asked := s.governor.operatorRate(k); asked {
		return rate
	}
	if k.Side == throttle.Disk {
		return s.run.Settings.DiskCopyRate()
	}
	return s.run.Settings.CopyRate()
}

// copyRate is the present rate of one side of a broker.
// With no throttle it is the whole run's, or 0 until that is known.
func (s *pilot) copyRate(k knob) int64 {
	if s.governor.lowered[k] && s.helm.Held(k) > 0 {
		return s.helm.Held(k)
	}
	return cmp.Or(s.allowedRate(k), s.measured)
}

// book counts copies against the time that the window has left.
func (sc *scheduler) book(copies []progress.Copy) {
	if sc.booked == nil {
		return
	}
	for _, replica := range copies {
		for _, k := range replica.Knobs() {
			sc.booked[k] += replica.Left()
		}
	}
}

// fitsWindow reports whether copies would end before the window closes, beside those that share their rates.
// Copies that no window is long enough for go as soon as their brokers have nothing else.
func (sc *scheduler) fitsWindow(copies []progress.Copy) bool {
	if sc.booked == nil {
		return true
	}
	own := map[knob]int64{}
	for _, replica := range copies {
		for _, k := range replica.Knobs() {
			own[k] += replica.Left()
		}
	}
	var alone, together time.Duration
	for k, bytes := range own {
		if rate := float64(sc.copyRate(k)); rate > 0 {
			alone = max(alone, progress.Seconds(float64(bytes)/rate))
			together = max(together, progress.Seconds(float64(bytes+sc.booked[k])/rate))
		}
	}
	if together == alone {
		return sc.window.Admits(alone)
	}
	return together <= sc.window.Closes.Sub(sc.now)
}
