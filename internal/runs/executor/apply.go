package executor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/progress"
)

const (
	// A refusal can be passing, as when a target died a moment ago.
	mostRefusals = 3
	refusalPause = 2 * time.Second
)

// apply sends a step's requests, and reports whether any of them took effect.
func (e *Executor) apply(ctx context.Context, next step) (acted bool, err error) {
	unwritten := e.Configure(ctx, next.edits)
	e.pilot.governor.wrote(next.edits, unwritten)
	if err := e.heedConfigErrors(unwritten); err != nil {
		return false, err
	}
	if len(next.starts) == 0 && slices.ContainsFunc(next.edits, func(edit cluster.ConfigEdit) bool {
		unset := []cluster.ConfigEdit{{Resource: edit.Resource, Key: edit.Key}}
		return edit.Value != "" && next.observed.Configs.ShowsAll(unset)
	}) {
		e.unawaited = e.Now()
	}
	starts := e.awaitThrottle(ctx, next.edits, without(next.starts, unwritten))
	if err := ctx.Err(); err != nil {
		return false, err
	}
	if err := e.submit(ctx, starts); err != nil {
		return false, err
	}
	// A failure of these shows in the next observation, which decides what follows.
	e.MoveLogs(ctx, next.redirects)
	if len(next.reorders) > 0 {
		e.Reassign(ctx, next.reorders)
	}
	failures := slices.Collect(maps.Values(e.Elect(ctx, next.elections)))
	if len(next.revivals) > 0 {
		failures = slices.AppendSeq(failures, maps.Values(e.ElectUnclean(ctx, next.revivals)))
	}
	for _, err := range failures {
		if errors.Is(err, cluster.ErrDenied) {
			return false, err
		}
	}
	return len(starts)+len(next.elections) > 0 || (len(next.edits) > 0 && len(unwritten) == 0), nil
}

// heedConfigErrors gives up on a throttle that the cluster keeps refusing.
// One that merely gets no answer is tried again.
func (e *Executor) heedConfigErrors(unwritten map[cluster.Resource]error) error {
	err := admin.ConfigError(unwritten)
	refused := e.Run.Open() > 0 && (errors.Is(err, cluster.ErrRefused) || (err != nil && e.Run.Settings.Detach))
	if errors.Is(err, cluster.ErrDenied) || e.refusal.Lasts(e.Now(), refused, patience) {
		return err
	}
	return nil
}

func (e *Executor) submit(ctx context.Context, starts []start) error {
	var intents []journal.Update
	var dirs []cluster.DirMove
	for _, s := range starts {
		intents = append(intents,
			journal.Update{Move: s.move, Status: journal.Status{Phase: journal.Starting, Epoch: s.was.LeaderEpoch}})
		dirs = append(dirs, s.dirs...)
		e.justSubmitted = append(e.justSubmitted, s.move)
	}
	e.update(slices.Clone(intents))
	if len(starts) > 0 && !e.Claim.Permit(ctx) {
		for i := range intents {
			intents[i].Status = journal.Status{Phase: journal.Queued}
		}
		e.update(intents)
		return nil
	}
	// Let Ctrl-C wait for the answers, so that the journal knows what was submitted.
	ctx = context.WithoutCancel(ctx)
	failures := e.MoveLogs(ctx, dirs) // first, so that a new replica is created where it belongs
	var plan []cluster.Assignment
	for _, s := range starts {
		m, p := &e.Run.Moves[s.move], s.was
		if failures[m.TopicPartition] == nil &&
			(progress.IsOverdue(p) || (!p.Moving() && !slices.Equal(p.Replicas, m.To.Replicas))) {
			plan = append(plan, m.Target())
		}
	}
	unsent := maps.Clone(failures)
	maps.Copy(failures, e.Reassign(ctx, plan))

	var outcomes []journal.Update
	var denied error
	for _, s := range starts {
		m, t := &e.Run.Moves[s.move], &e.pilot.trackers[s.move]
		status := journal.Status{Phase: journal.Started}
		switch err := failures[m.TopicPartition]; {
		case err == nil:
		case errors.Is(err, cluster.ErrDenied):
			status.Phase, denied = journal.Queued, fmt.Errorf("cannot move %s: %w", m.TopicPartition, err)
		case errors.Is(err, cluster.ErrRefused):
			status.Phase, t.notBefore = journal.Queued, e.Now().Add(refusalPause)
			if t.refusals++; t.refusals >= mostRefusals || e.Run.Settings.Detach {
				status = journal.Status{Phase: journal.Failed, Reason: "Kafka refused the move: " + err.Error()}
			}
		case unsent[m.TopicPartition] != nil:
			status.Phase = journal.Queued
		default:
			continue // it may have arrived; the next observations will tell
		}
		outcomes = append(outcomes, journal.Update{Move: s.move, Status: status})
	}
	e.update(outcomes)
	return denied
}
