package heal

import (
	"cmp"
	"errors"
	"fmt"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/marks"
	"kafka/internal/planner"
	"kafka/internal/runs"
)

const (
	balance = "balance"
	// leastGain is the part of a share by which a rebalance must help, where it cannot bring every broker inside.
	leastGain = 0.01
)

func (j *judge) balancing() policy.Balance {
	return *cmp.Or(j.allows.Balance, &policy.Balance{Outside: policy.DefaultOutside})
}

// budget returns the bytes that a rebalance may still copy today, or a negative number for any.
func (j *judge) budget() int64 {
	left, count := j.balancing().MaxBytesPerDay, 0
	for _, deed := range j.Memory.Deeds {
		if deed.Remedy.Kind == balance && j.Now.Sub(deed.At) < cluster.Day {
			left, count = left-deed.Bytes, count+1
		}
	}
	switch {
	case count >= mostDeeds:
		return 0
	case j.balancing().MaxBytesPerDay == 0:
		return -1
	case left < j.balancing().MaxBytesPerDay/10: // what a run leaves over is not worth another
		return 0
	}
	return left
}

// findImbalance begins outside a wide band, and the remedy ends inside a narrow one. Jitter stays between the two.
func (j *judge) findImbalance() []Step {
	step := Step{Action: "rebalance"}
	step.Reason = planner.SkewOf(j.observed, nil,
		planner.Options{Disks: true, Tolerance: j.balancing().Outside}).Worst
	switch {
	case step.Reason != "":
	case j.Memory.Unsettled:
		step.Reason = "the last rebalance was cut short by max_bytes_per_day"
	case j.balancing().Traffic:
		step.Reason, step.Action = "traffic may be uneven", "measure it, and rebalance if it is"
	default:
		return nil
	}
	step.cause = fingerprint(balance, j.partitionsThat(func(*cluster.Partition) bool { return true }))
	switch probation := j.onProbation(); {
	case len(probation) > 0: // the others' shares would change again when it ends
		step.State, step.Why = Waiting, j.whyOnProbation(probation[0])
	case len(j.restoration()) > 0:
		step.State, step.Why = Waiting, "a slow broker has yet to get its leadership back"
	case j.budget() == 0:
		step.State, step.Why = Waiting, "the last day's rebalancing has used up max_bytes_per_day"
	}
	return []Step{step}
}

func (j *judge) rebalance([]Step) (proposal, error) {
	b := j.balancing()
	if b.Traffic && j.MetricsUnread != "" {
		return proposal{}, errors.New("the load is not known in full: " + j.MetricsUnread)
	}
	o := planner.Options{
		Rebalance: true, Disks: true, Traffic: b.Traffic, Tolerance: min(runs.DefaultTolerance, b.Outside/2),
		MaxBytes: max(j.budget(), 0), Keep: marks.Of(j.Cluster).Placed(j.Cluster, j.Now),
	}
	band := planner.Options{Disks: true, Traffic: b.Traffic, Tolerance: b.Outside}
	if j.Memory.Unsettled {
		band.Tolerance = o.Tolerance
	}
	before := planner.SkewOf(j.Cluster, nil, band).Sum
	if before == 0 {
		return proposal{}, nil
	}
	r, err := j.propose(j.Cluster, o)
	if err != nil {
		return r, err
	}
	switch after := planner.SkewOf(j.Cluster, r.Plan, band).Sum; {
	case r.partial && len(r.Plan) == 0 && j.budget() == b.MaxBytesPerDay:
		err = fmt.Errorf("no copy that would help fits in max_bytes_per_day; raise it")
	case len(r.Plan) == 0 || (!r.partial && after > max(before-leastGain, 0)):
		r.Review = nil
	}
	return r, err
}

func (j *judge) measuresTraffic(steps []Step) bool {
	return steps[0].Remedy == balance && j.balancing().Traffic
}
