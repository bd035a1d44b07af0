package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/marker"
	"kafka/internal/throttle"
)

// ThrottleScope is what must be observed to tell which throttles are in use.
func ThrottleScope() cluster.Scope { return cluster.Scope{Configs: true, Logs: cluster.LogsIfMoving} }

// submitGap is longer than a run takes between throttling a move and submitting it.
const submitGap = 500 * time.Millisecond

// Sweep clears the throttles within scope that c shows to be stale. It then
// looks again, and throttles any move that began on them meanwhile.
func (a Admin) Sweep(ctx context.Context, c *cluster.Cluster, scope throttle.Scope) (throttle.Touched, error) {
	nothing := throttle.TouchedBy(nil, nil)
	if c.Configs.Denied != nil {
		return nothing, c.Configs.Denied
	}
	edits := throttle.StaleWithin(c, scope)
	if len(edits) > 0 && len(marker.Runs(c)) > 0 {
		// A run may be about to use them, so clear only what stays stale.
		staleBefore := map[cluster.ConfigEdit]bool{}
		for _, edit := range edits {
			staleBefore[edit] = true
		}
		err := a.Sleep(ctx, submitGap)
		if err == nil {
			c, err = a.Observe(ctx, ThrottleScope())
		}
		if err != nil {
			return nothing, err
		}
		edits = slices.DeleteFunc(throttle.StaleWithin(c, scope), func(e cluster.ConfigEdit) bool { return !staleBefore[e] })
	}
	if len(edits) == 0 {
		return nothing, nil
	}
	// Once we have written, Ctrl-C must not skip the second look.
	ctx = context.WithoutCancel(ctx)
	failures := a.Configure(ctx, edits)
	return throttle.TouchedBy(edits, failures), errors.Join(ConfigError(failures), a.repair(ctx, c, edits))
}

func (a Admin) repair(ctx context.Context, before *cluster.Cluster, edits []cluster.ConfigEdit) error {
	after, err := a.Await(ctx, ThrottleScope(), metadataPatience, func(*cluster.Cluster) bool { return true })
	if err != nil {
		return fmt.Errorf("stale throttles were cleared, but a move that began meanwhile would now lack one; check with kafka throttle: %w", err)
	}
	draft := throttle.NewDraft(after)
	draft.Repair(before, edits)
	return a.Write(ctx, draft.Edits())
}

// Edit writes config edits, and waits a moment for the brokers to show them, so that the next command sees them too.
func (a Admin) Edit(ctx context.Context, edits []cluster.ConfigEdit) error {
	if len(edits) == 0 {
		return nil
	}
	if err := a.Write(ctx, edits); err != nil {
		return err
	}
	_, err := a.awaitEdits(ctx, edits)
	return err
}

func (a Admin) awaitEdits(ctx context.Context, edits []cluster.ConfigEdit) (*cluster.Cluster, error) {
	scope := cluster.Scope{Topics: throttle.TouchedBy(edits, nil).Topics, Configs: true, SkipMoves: true}
	return a.Await(ctx, scope, 3*time.Second, func(c *cluster.Cluster) bool {
		return !slices.ContainsFunc(edits, func(e cluster.ConfigEdit) bool { return !c.Configs.Shows(e) })
	})
}
