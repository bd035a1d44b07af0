package dropin

import (
	"context"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/planfile"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/marker"
	"kafka/internal/runs/undo"
	"kafka/internal/throttle"
	"kafka/render"
)

// Verify reads only the plan's topics, unless there is a throttle to clear.
func (t Tool) Verify(ctx context.Context, entries []planfile.Entry, preserveThrottles bool) error {
	plan := sorted(entries)
	dirs := plannedDirs(plan)
	scope := cluster.Scope{Topics: cluster.TopicsIn(plan)}
	if len(dirs) > 0 {
		scope.Logs = cluster.AllLogs
	}
	state, err := t.Await(ctx, scope, admin.UsualLag, func(c *cluster.Cluster) bool { return !mayTrail(c, plan) })
	if err != nil {
		return err
	}
	statuses, busy := make([]render.ApacheDirStatus, len(dirs)), isReassigning(state)
	for i, move := range dirs {
		statuses[i].DirMove = move
		statuses[i].Current, statuses[i].Future = state.DirsOf(move.TopicPartition, move.Broker)
		busy = busy || statuses[i].Future != "" || statuses[i].Current == ""
	}
	render.ApacheStatus(t.Out, state, plan, statuses)
	if busy || preserveThrottles {
		return nil
	}
	// Scripts take Apache's closing lines to mean that nothing moves anywhere.
	if state, err = t.Observe(ctx, admin.ThrottleScope()); err != nil || isReassigning(state) {
		return err
	}
	t.noteRuns(state)
	if _, err := t.Sweep(ctx, state, throttle.Scope{Topics: lists.Set(scope.Topics)}); err != nil {
		return err
	}
	return t.printCleared(state, plan)
}

// mayTrail reports whether a partition that is not moving looks like its move in flight, [1,3,2] for [1,3].
func mayTrail(state *cluster.Cluster, plan []cluster.Assignment) bool {
	return slices.ContainsFunc(plan, func(a cluster.Assignment) bool {
		p := state.Partition(a.TopicPartition)
		return p != nil && !p.Moving() && len(p.Replicas) > len(a.Replicas) &&
			slices.Equal(p.Replicas[:len(a.Replicas)], a.Replicas)
	})
}

func (t Tool) noteRuns(state *cluster.Cluster) {
	for _, run := range marker.Runs(state) {
		t.Say("Note: %s has queued moves that Kafka does not list; "+
			"kafka verify shows it, and kafka cancel --all stops it.", run)
	}
}

// printCleared prints Apache's closing lines, and fails as it does on a topic that is gone.
func (t Tool) printCleared(state *cluster.Cluster, plan []cluster.Assignment) error {
	brokers := lists.Distinct(state.UpBrokers(), plannedBrokers(plan))
	render.ApacheCleared(t.Out, brokers, cluster.TopicsIn(plan))
	if skipped := slices.DeleteFunc(brokers, state.Answers); len(skipped) > 0 {
		t.Warn("no answer from %s; kafka verify clears any throttle there later", units.Brokers(skipped))
	}
	return requireTopics(state, cluster.TopicsIn(plan), topicIsGone)
}

// Cancel cancels a plan's moves, and clears their throttles.
func (t Tool) Cancel(ctx context.Context, entries []planfile.Entry, preserveThrottles bool) error {
	plan := sorted(entries)
	result, err := t.Session.Cancel(ctx,
		runs.CancelOptions{Plan: plan, PreserveThrottles: preserveThrottles, Literal: true})
	if result == nil {
		return err
	}
	render.ApacheCancelled(t.Out, result.Moves,
		len(result.Moves)+len(result.Refused)+len(result.Failed) == 0 && err == nil)
	if err != nil {
		return err
	}
	var thin []string
	for _, objection := range result.Decided.Refused {
		if _, forced := slices.BinarySearchFunc(result.Moves, objection.TopicPartition, undo.Reversal.Compare); forced {
			thin = append(thin, objection.String())
		}
	}
	if len(thin) > 0 {
		t.Warn("the cancel leaves %s under min.insync.replicas, so producers with acks=all fail; see kafka status",
			units.Some(thin, 5))
	}
	t.noteRuns(result.After)
	if left := slices.Concat(result.Refused, result.Failed); len(left) > 0 {
		return &Failure{Text: render.ApacheNotCancelled(byPartition(left))}
	}
	render.ApacheDirsCancelled(t.Out, byBroker(result.Dirs))
	if preserveThrottles {
		return nil
	}
	return t.printCleared(result.After, plan)
}
