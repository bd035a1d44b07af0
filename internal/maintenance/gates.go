package maintenance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"kafka/internal/lists"
	"kafka/internal/load/latency"
)

const (
	// checkEvery is the time between a check that has failed and the next.
	checkEvery = 5 * time.Second
	// timingSpan is how long each observation of a node that has come back times the writes.
	timingSpan = time.Second
)

// whyRest says why no further node is to stop now although the cluster may be well, or is "".
func (r *roller) whyRest() string {
	roll, now := r.run.roll, r.admin.Now()
	if len(roll.Begun) > 0 || len(roll.Left()) == 0 {
		return ""
	}
	if moment := r.windows.At(now); !moment.Open {
		return "the restart is outside its window, which opens " + moment.Opens.Local().Format("Mon 15:04 MST")
	}
	if now.Before(roll.LastBack.Add(r.settings.Pause)) && r.settings.Pause > 0 {
		return "the pause between nodes lasts until " + roll.LastBack.Add(r.settings.Pause).Local().Format(time.TimeOnly)
	}
	return ""
}

// timeLeft returns what is left of MaxWait, which begins anew after a rest. It is never 0, the limit of no wait at all.
func (r *roller) timeLeft(began time.Time) time.Duration {
	if r.rested.After(began) {
		began = r.rested
	}
	return max(r.MaxWait-r.admin.Now().Sub(began), time.Nanosecond)
}

func (r *roller) nextTurn(s sight) []Node { return s.turns(r.run.roll, r.question(), 1)[0] }

// awaitGates returns the next nodes once their check has succeeded, and their stop has been found safe right after it.
func (r *roller) awaitGates(ctx context.Context, began time.Time) (turn []Node, seen sight, err error) {
	for {
		var checked []int32
		if r.Check != nil {
			if checked, err = r.awaitCheck(ctx, r.timeLeft(began)); err != nil {
				return nil, seen, err
			}
		}
		rested, hindrance := r.rested, ""
		err = r.await(ctx, r.timeLeft(began), 2, func(s sight) string {
			turn, seen = r.nextTurn(s), s
			why := cmp.Or(s.whyNotStop(r.run.roll, r.question(idsOf(turn)...)), r.blocked)
			hindrance = cmp.Or(why, hindrance)
			return why
		})
		isFresh := hindrance == "" && r.rested.Equal(rested) && slices.Equal(checked, idsOf(turn))
		if err != nil || r.Check == nil || isFresh {
			return turn, seen, err
		}
	}
}

// check is the operator's check for one node.
type check struct {
	Command
	node Node
}

// awaitCheck runs the check for each of the next nodes until it has succeeded for them all, and returns their ids.
func (r *roller) awaitCheck(ctx context.Context, limit time.Duration) (ids []int32, err error) {
	var running []check
	var failure string
	var failedAt time.Time
	end := func() {
		for _, c := range running {
			c.Close(false)
		}
		running = nil
	}
	defer end()
	err = r.await(ctx, limit, 1, func(s sight) string {
		if rest := cmp.Or(r.whyRest(), r.resting); rest != "" {
			end()
			return rest
		}
		if running == nil && r.admin.Now().Sub(failedAt) < checkEvery {
			return failure
		}
		if running == nil {
			turn := r.nextTurn(s)
			ids, running = idsOf(turn), lists.Map(turn, func(n Node) check { return check{r.Check(n), n} })
			_ = r.admin.Sleep(ctx, 250*time.Millisecond) // most checks have ended by then; await notices a signal
		}
		for _, c := range running {
			if over, err := c.Ended(); !over {
				return cmp.Or(failure, fmt.Sprintf("the check for node %d is still running", c.node.ID))
			} else if err != nil {
				end()
				failure, failedAt = fmt.Sprintf("the check for node %d failed: %v", c.node.ID, err), r.admin.Now()
				return failure
			}
		}
		return ""
	})
	return ids, err
}

// whySlow says which of the brokers makes writes wait, or is "".
func (r *roller) whySlow(ctx context.Context, s sight, ids []int32) string {
	if !slices.ContainsFunc(ids, s.IsUp) {
		return ""
	}
	reading, err := latency.Measure(ctx, r.admin, s.Cluster, timingSpan)
	for _, suspect := range latency.Slow(s.Cluster, reading) {
		if slices.Contains(ids, suspect.Broker) {
			return fmt.Sprintf("broker %d is in sync, but slow: %s", suspect.Broker, suspect.Evidence)
		}
	}
	return textOf(err)
}
