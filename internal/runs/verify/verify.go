// Package verify judges the moves in flight: how far they are, whether they
// are stuck, and whether the cluster matches a plan.
package verify

import (
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/runs/marker"
	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

// The states of a report, mildest first.
const (
	Done    = "done"
	Queued  = "queued"
	Moving  = "moving"
	Differs = "differs"
	Stuck   = "stuck"
)

// idlePatience is how long a run may have nothing in flight before a person should look.
const idlePatience = 15 * time.Minute

// The causes of a stall of a whole run.
const (
	IdleRun   = "run_idle"
	UnheldRun = "run_unheld"
)

// Report is the verdict on one observation.
type Report struct {
	State  string          `json:"state"`
	Moving int             `json:"moving_partitions"`
	Copies []progress.Copy `json:"copies"`
	// Refilling counts the throttled replicas that catch up outside any move. With no plan they are among the copies.
	Refilling int `json:"refilling_replicas"`

	TotalBytes  int64 `json:"total_bytes"`
	CopiedBytes int64 `json:"copied_bytes"`
	// BytesPerSec and SecondsLeft are -1 until they can be told.
	BytesPerSec int64 `json:"bytes_per_sec"`
	SecondsLeft int64 `json:"seconds_left"`
	Unthrottled int   `json:"unthrottled_copies"`

	Stalls []progress.Stall `json:"stalls"`
	Runs   []Run            `json:"runs"`

	// The rest of a plan's entries, and the moves outside it.
	InPlace     int                      `json:"in_place"`
	Waiting     int                      `json:"queued"`
	Differences []cluster.Setback        `json:"differences"`
	WrongLeader []cluster.TopicPartition `json:"not_led_by_preferred"`
	OtherMoves  int                      `json:"other_moves"`

	Cleared throttle.Touched `json:"cleared"`
	// Unread holds the brokers that are down or silent. A later call clears their rates.
	Unread []int32 `json:"unread_brokers"`

	// ListsFull is set when some copy cannot be throttled, since its topic's lists hold no more.
	ListsFull bool `json:"-"`
	// Throttled is the least time that the throttles allow, or progress.Unknown.
	Throttled time.Duration `json:"-"`
}

// Run is an unfinished run.
type Run struct {
	marker.Run
	// Interrupted is set when no process is executing it. Of a marked run, only its own host can tell.
	Interrupted bool `json:"interrupted"`
}

// Assess judges the plan's moves, or with a nil plan all moves. It adds the observation to the history.
func Assess(
	now time.Time, c *cluster.Cluster, plan []cluster.Assignment, runs []Run, history *progress.History,
) Report {
	r := Report{
		Runs: runs, Stalls: []progress.Stall{}, Differences: []cluster.Setback{},
		WrongLeader: []cluster.TopicPartition{},
		Cleared:     throttle.TouchedBy(nil, nil), Unread: []int32{},
	}
	all := c.Moving()
	refills := progress.Refills(c)
	everyCopy := append(progress.Copies(all), refills...)
	r.Refilling = len(refills)
	history.Add(now, c, everyCopy)
	history.EstimateTraffic(now, everyCopy)
	moving := all
	if plan != nil {
		moving, refills = r.compare(c, plan), nil
	}
	r.Moving, r.OtherMoves, r.Copies = len(moving), len(all)-len(moving), append(progress.Copies(moving), refills...)
	r.Stalls = append(r.Stalls, progress.Diagnose(now, c, moving, history, refills...)...)
	r.measure(now, c, history)
	r.watchRuns(now, len(all) == 0, plan == nil || r.Waiting > 0, history)
	for _, b := range c.Brokers {
		if !c.Answers(b.ID) {
			r.Unread = append(r.Unread, b.ID)
		}
	}
	switch {
	case len(r.Stalls) > 0:
		r.State = Stuck
	case len(r.Differences) > 0:
		r.State = Differs
	case r.Moving+len(refills) > 0:
		r.State = Moving
	case r.Waiting > 0 || (plan == nil && len(runs) > 0):
		r.State = Queued
	default:
		r.State = Done
	}
	return r
}

// ExitCode returns the code that the state calls for.
func (r Report) ExitCode() int {
	switch r.State {
	case Stuck, Differs:
		return exit.NeedsPerson
	case Moving, Queued:
		return exit.Pending
	}
	return exit.OK
}

// MayAdvance reports whether waiting could change anything.
func (r Report) MayAdvance() bool {
	queued := r.State == Queued || r.Waiting > 0 ||
		slices.ContainsFunc(r.Stalls, func(s progress.Stall) bool { return s.Cause == IdleRun })
	return r.Moving+len(r.Copies) > 0 ||
		(queued && slices.ContainsFunc(r.Runs, func(run Run) bool { return !run.Interrupted }))
}

// DiffersFrom reports whether Assess would find differences from the plan.
func DiffersFrom(c *cluster.Cluster, plan []cluster.Assignment, runs []Run) bool {
	r := Report{Runs: runs}
	r.compare(c, plan)
	return len(r.Differences) > 0
}

// compare sorts a plan's entries, and returns the partitions that are moving as it says.
func (r *Report) compare(c *cluster.Cluster, plan []cluster.Assignment) (moving []*cluster.Partition) {
	var missing []cluster.TopicPartition
	for _, a := range plan {
		p := c.Partition(a.TopicPartition)
		if p == nil {
			missing = append(missing, a.TopicPartition)
			continue
		}
		difference := differenceFrom(p, a)
		switch {
		case slices.Equal(p.Target(), a.Replicas) && (p.Moving() || p.MovingDirs()):
			moving = append(moving, p)
		case difference == "":
			r.InPlace++
			if p.Leader != a.Replicas[0] {
				r.WrongLeader = append(r.WrongLeader, a.TopicPartition)
			}
		case len(r.Runs) > 0 && !p.Moving():
			r.Waiting++
		default:
			r.Differences = append(r.Differences, a.Because(difference))
		}
	}
	if len(missing) > 0 {
		r.Stalls = append(r.Stalls, progress.Stall{
			Cause: progress.TopicDeleted, Broker: -1, Partitions: missing,
			Why: "the topic was deleted, or never had that partition",
			Fix: "take it out of the plan, or run kafka verify without one",
		})
	}
	return moving
}

func differenceFrom(p *cluster.Partition, a cluster.Assignment) string {
	switch {
	case p.Moving() && !slices.Equal(p.Target(), a.Replicas):
		return fmt.Sprintf("it is moving to %s, and the plan says %s", units.IDs(p.Target()), units.IDs(a.Replicas))
	case !slices.Equal(p.Target(), a.Replicas):
		return fmt.Sprintf("its replicas are %s, and the plan says %s", units.IDs(p.Replicas), units.IDs(a.Replicas))
	}
	for _, broker := range a.Replicas {
		if dir, log := a.DirOf(broker), p.LogOn(broker); dir != "" && log != nil && log.Dir != dir {
			return fmt.Sprintf("broker %d keeps it in %s, and the plan says %s", broker, log.Dir, dir)
		}
	}
	return ""
}

func (r *Report) measure(now time.Time, c *cluster.Cluster, history *progress.History) {
	for _, replica := range r.Copies {
		r.TotalBytes, r.CopiedBytes = r.TotalBytes+replica.SizeBytes, r.CopiedBytes+replica.CopiedBytes
	}
	r.Throttled, r.Unthrottled = progress.Throttled(c, r.Copies)
	r.ListsFull = r.Unthrottled > 0 && throttle.NewDraft(c).Apply(throttle.Change{Rate: 1}).Unlisted > 0
	var left time.Duration
	r.BytesPerSec, left = history.Pace(now, r.Copies)
	r.SecondsLeft = progress.Unknown
	if left = max(left, r.Throttled); len(r.Stalls) == 0 && left >= 0 && left < progress.Never {
		r.SecondsLeft = int64(left.Seconds())
	}
}

// watchRuns raises a run that has had nothing in flight for long: it is paused, or its executor is gone.
func (r *Report) watchRuns(now time.Time, idle, matters bool, history *progress.History) {
	for _, run := range r.Runs {
		if run.Standing != nil && run.Neglected >= idlePatience && matters {
			left, carryOn := units.Count(run.Left, "move"), "kafka resume"
			if run.IsRestart() {
				left, carryOn = run.Remainder(), cluster.ResumeRestart
			}
			r.Stalls = append(r.Stalls, progress.Stall{
				Cause: UnheldRun, Broker: -1, Partitions: []cluster.TopicPartition{},
				Why: fmt.Sprintf("%s has %s left, and it has had no process for %s",
					run.Run, left, units.Duration(now.Sub(run.Heard))),
				Fix: "carry on with " + carryOn + ", pause it with kafka pause, or stop it with kafka cancel --all",
			})
		}
	}
	if !idle || len(r.Runs) == 0 || (r.Runs[0].Standing != nil && (r.Runs[0].Resting || !r.Runs[0].Held)) {
		history.IdleSince = time.Time{}
		return
	}
	if history.IdleSince.IsZero() || history.IdleRun != r.Runs[0].ID {
		history.IdleSince, history.IdleRun = now, r.Runs[0].ID
	}
	if span := now.Sub(history.IdleSince); span >= idlePatience && matters {
		fix := "look for trouble with kafka status, run kafka reassign --resume on that host, " +
			"or stop it with kafka cancel --all"
		if run := r.Runs[0]; run.Standing != nil {
			fix = "see why with kafka history " + run.ID + ", or stop it with kafka cancel --all"
		}
		r.Stalls = append(r.Stalls, progress.Stall{
			Cause: IdleRun, Broker: -1, Partitions: []cluster.TopicPartition{},
			Why: fmt.Sprintf("%s has had nothing in flight for %s", r.Runs[0].Run, units.Duration(span)),
			Fix: fix,
		})
	}
}
