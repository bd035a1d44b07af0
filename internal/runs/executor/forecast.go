package executor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement/preflight"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

// Forecast is how a plan will go under some settings.
type Forecast struct {
	// Duration is the busiest broker's bytes over its rate, or progress.Unknown without a throttle or a size.
	Duration time.Duration
	Pace     string
	Notes    []string
	// Problems holds a rate that looks like a slip of units, and lists that a detached run would overfill.
	Problems []preflight.Problem
}

const (
	// LeastSensibleRate is in bytes per second. Below it, someone meant megabytes.
	LeastSensibleRate = 1000
	longestSensible   = 90 * 24 * time.Hour
)

// Foresee works out the pace of a plan with that impact.
func Foresee(c *cluster.Cluster, plan []cluster.Assignment, impact preflight.Impact, s journal.Settings) Forecast {
	f := Forecast{Duration: progress.Unknown}
	if impact.Copies+impact.DirMoves == 0 {
		return Forecast{}
	}
	planned := lists.Set(cluster.PartitionsIn(plan))
	draft := throttle.NewDraft(c)
	held := draft.HeldByOthers(func(tp cluster.TopicPartition) bool { return planned[tp] })
	var standing, shared []int32
	for _, b := range impact.Brokers {
		for side, bytes := range []int64{throttle.Leader: b.OutBytes, throttle.Follower: b.InBytes,
			throttle.Disk: b.DirMoveBytes} {
			side, rate := throttle.Side(side), s.CopyRate()
			inForce, _ := throttle.RateInForce(c, b.ID, side)
			switch {
			case bytes == 0:
				continue
			case side == throttle.Disk:
				rate = s.DiskCopyRate()
			case rate == 0:
			case draft.Standing(b.ID, side):
				rate, standing = inForce, append(standing, b.ID)
			case held[b.ID] && inForce > 0 && inForce != rate:
				if shared = append(shared, b.ID); s.Throttle == journal.ThrottleAuto {
					rate = inForce
				}
			}
			if rate > 0 {
				f.Duration = max(f.Duration, progress.Seconds(float64(bytes)/float64(rate)))
			}
		}
	}
	if impact.CopyBytes == cluster.Unknown || impact.DirMoveBytes == cluster.Unknown {
		f.Duration = progress.Unknown
	}
	f.Pace = describePace(impact, s, f.Duration)
	if len(standing) > 0 {
		f.Notes = append(f.Notes, "a standing throttle for a topic listed with * stays as it is on "+
			units.Brokers(slices.Compact(standing))+", and the copies move under it")
	}
	if len(shared) > 0 {
		verb := "changes their rate too"
		if s.Throttle == journal.ThrottleAuto {
			verb = "keeps their rate"
		}
		f.Notes = append(f.Notes,
			"other throttled moves share "+units.Brokers(slices.Compact(shared))+", and this run "+verb)
	}
	f.Notes = append(f.Notes, adviseFetchers(c, plan)...)
	f.checkRates(impact, s)
	if s.Detach && s.Throttle != journal.ThrottleOff {
		f.checkLists(c, draft, plan)
	}
	return f
}

func describePace(impact preflight.Impact, s journal.Settings, d time.Duration) string {
	var pace string
	switch {
	case impact.Copies == 0 && s.DiskCopyRate() > 0:
		pace = units.Rate(s.DiskCopyRate()) + " between each broker's disks"
	case impact.Copies == 0 || s.Throttle == journal.ThrottleOff:
		pace = "no throttle"
	case s.Throttle == journal.ThrottleAuto:
		pace = "live traffic + " + units.Rate(s.Headroom) + " for each broker"
	default:
		pace = units.Rate(s.Rate) + " for each broker"
	}
	if s.Detach {
		pace += ", all at once"
	} else {
		pace += fmt.Sprintf(", %d at a time", s.MaxMoves)
	}
	if d != progress.Unknown {
		pace += ": about " + units.Duration(max(d, time.Second))
	}
	if budget := s.LatencyBudget(); budget > 0 && impact.CopyBytes+impact.DirMoveBytes > harmlessBytes {
		pace += ", slower if it adds " + units.Latency(budget) + " to writes"
	}
	return pace
}

func (f *Forecast) checkRates(impact preflight.Impact, s journal.Settings) {
	rate := s.CopyRate()
	if disk := s.DiskCopyRate(); impact.DirMoves > 0 && disk > 0 && (rate == 0 || disk < rate || impact.Copies == 0) {
		rate = disk
	}
	if rate > 0 && (rate < LeastSensibleRate || f.Duration > longestSensible) {
		f.Problems = append(f.Problems, preflight.Problem{Severity: preflight.NeedsForce, Text: fmt.Sprintf(
			"at a throttle of %s this would take %s; a bare number is bytes, so give a unit, such as 10MB/s",
			units.Rate(rate), units.Duration(f.Duration))})
	}
}

// checkLists fills the lists as a detached run would, largest partition first.
func (f *Forecast) checkLists(c *cluster.Cluster, draft *throttle.Draft, plan []cluster.Assignment) {
	draft.DropStale(throttle.Scope{})
	size := func(a cluster.Assignment) int64 { return c.Partition(a.TopicPartition).SizeBytes }
	plan = slices.Clone(plan)
	slices.SortStableFunc(plan, func(a, b cluster.Assignment) int { return cmp.Compare(size(b), size(a)) })
	full, unlisted, bytes := map[string]bool{}, 0, int64(0)
	for _, a := range plan {
		p := c.Partition(a.TopicPartition)
		joining := cluster.Without(a.Replicas, p.Original())
		if draft.Cover(p, joining) {
			continue
		}
		if p.SizeBytes >= TinyBytes && !full[a.Topic] {
			f.Problems = append(f.Problems, preflight.Problem{Severity: preflight.Fatal, Text: fmt.Sprintf(
				"Kafka's list of throttled replicas cannot hold so many partitions of %s at once; "+
					"split the plan, or let kafka reassign pace it without --detach", a.Topic)})
		}
		full[a.Topic], unlisted, bytes = true, unlisted+1, bytes+max(p.SizeBytes, 0)*int64(len(joining))
	}
	if unlisted > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("%s in %s will be copied unthrottled, since the list of throttled "+
			"replicas of %s is full; a paced run, kafka reassign without --detach, throttles them all",
			units.Size(bytes), units.Count(unlisted, "small partition"), units.Some(slices.Sorted(maps.Keys(full)), 3)))
	}
}
