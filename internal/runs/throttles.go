package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/marker"
	"kafka/internal/throttle"
)

// observeThrottles fails unless it saw the rates, and the brokers exist.
func observeThrottles(ctx context.Context, a admin.Admin, brokers []int32) (*cluster.Cluster, error) {
	c, err := a.Observe(ctx, admin.ThrottleScope())
	if err != nil {
		return nil, err
	}
	return c, cmp.Or(exit.With(exit.BadInput, c.CheckBrokers(brokers)), c.Configs.BrokersDenied())
}

// Throttles surveys the throttles that bear on these brokers (nil: all).
func Throttles(ctx context.Context, a admin.Admin, brokers []int32) (throttle.Survey, error) {
	c, err := observeThrottles(ctx, a, brokers)
	if err != nil {
		return throttle.Survey{}, err
	}
	return throttle.Take(c, brokers), c.Configs.Denied
}

// RateSet is the outcome of SetRate.
type RateSet struct {
	BytesPerSec int64 `json:"bytes_per_sec"`
	throttle.Effect
	Runs []marker.Run `json:"runs"`
}

// SetRate changes the rate of the moves in flight, and gives it to every unfinished run.
func (s *Session) SetRate(ctx context.Context, change throttle.Change) (RateSet, error) {
	c, err := observeThrottles(ctx, s.Admin, change.Brokers)
	if err != nil {
		return RateSet{}, err
	}
	draft := throttle.NewDraft(c)
	result := RateSet{BytesPerSec: change.Rate, Effect: draft.Apply(change), Runs: []marker.Run{}}
	if err := c.Configs.DeniedFor(result.Topics); err != nil {
		return result, err
	}
	if !change.CatchUp {
		result.Runs = marker.Runs(c)
	}
	// Tell the run first, or it would put its own rate back.
	for _, run := range result.Runs {
		switch err := s.Runs.GiveRate(ctx, c, run.ID, change); {
		case err != nil && (run.Standing == nil || ctx.Err() != nil):
			return result, err
		case err != nil:
			s.Warn("run %s is not told, and keeps this rate only on the brokers that it is using: %v", run.ID, err)
		}
		result.Idle = result.Idle[:0] // the run may use those brokers later
	}
	if c.RunsUnread != nil && len(result.Runs) == 0 && !change.CatchUp {
		s.Warn("%v, so a run that is kept there learns of this rate only from the brokers", c.RunsUnread)
	}
	edits := draft.Edits()
	if err := s.Edit(ctx, edits); err != nil {
		return result, fmt.Errorf("the rate is set only in part; kafka throttle shows where: %w", err)
	}
	if len(result.Awaited) > 0 && len(throttle.TouchedBy(edits, nil).Topics) == 0 {
		return s.setRateOnceUp(ctx, change, result.Awaited)
	}
	return result, nil
}

// startPatience is how long a broker that was just started gets to answer.
const startPatience = 30 * time.Second

// setRateOnceUp is for a refill whose sources were throttled earlier, so that only its brokers' own rates are left.
func (s *Session) setRateOnceUp(ctx context.Context, change throttle.Change, brokers []int32) (RateSet, error) {
	s.Say("Waiting for %s to start.", units.Brokers(brokers))
	up := func(c *cluster.Cluster) bool {
		return !slices.ContainsFunc(brokers, func(id int32) bool { return !c.Answers(id) })
	}
	c, err := s.Await(ctx, admin.ThrottleScope(), startPatience, up)
	if err == nil && !up(c) {
		err = exit.Partial.Errorf("the other brokers send at %s each, but no rate could be set on %s (down); "+
			"run this again once it has started", units.Rate(change.Rate), units.Brokers(brokers))
	}
	if err != nil {
		return RateSet{}, err
	}
	return s.SetRate(ctx, change)
}

// Unthrottled is the outcome of ClearThrottles.
type Unthrottled struct {
	Cleared    throttle.Touched         `json:"cleared"`
	Partitions []cluster.TopicPartition `json:"unthrottled"`
	// Skipped holds the brokers that are down or silent.
	Skipped []int32 `json:"-"`
}

// ClearThrottles removes the throttles of these brokers (nil: all), and asks first if a copy is using one.
func (s *Session) ClearThrottles(ctx context.Context, brokers []int32, policyToo bool) (result Unthrottled, err error) {
	c, err := observeThrottles(ctx, s.Admin, brokers)
	if err == nil {
		err = c.Configs.Denied
	}
	if err != nil {
		return result, err
	}
	draft := throttle.NewDraft(c)
	live := draft.Clear(brokers, policyToo)
	if len(live) > 0 {
		s.Say("%s", s.Name)
		s.Warn("a copy is still in flight for %s. Without its throttle it runs at full speed, "+
			"which can starve live traffic.", units.Some(cluster.Names(live), 5))
		if runs := marker.Runs(c); len(runs) > 0 {
			s.Warn("%s puts its throttles back while it is running; kafka throttle set RATE speeds it up.", runs[0])
		}
		if _, err := s.Confirm("Unthrottle " + units.Count(len(live), "partition") + "?"); err != nil {
			return result, err
		}
	}
	result.Partitions, result.Skipped = append([]cluster.TopicPartition{}, live...), throttle.Take(c, brokers).Unread
	result.Cleared, err = s.Clear(ctx, c, draft.Edits())
	return result, err
}
