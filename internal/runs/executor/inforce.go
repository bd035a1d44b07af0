package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/runs/admin"
	"kafka/internal/throttle"
)

// awaitThrottle waits until the throttle of a step's starts is in force, and returns the starts that still stand.
// Under KRaft a move cannot overtake a config, but a copy between log dirs can, so its rate must show.
//
// A ZooKeeper broker applies configs in order, but seconds late if many have changed in the last 15 minutes, and it
// shows a topic's before it has applied them. So a sentinel key is set on the sender and the receivers after the
// throttle: once a broker shows that, the throttle is in force. The key is deleted again, on Ctrl-C too. Where it is
// refused, a wait of admin.LongLag stands in.
func (e *Executor) awaitThrottle(ctx context.Context, edits []cluster.ConfigEdit, starts []start) []start {
	needed := neededBy(starts, edits)
	if len(needed) == 0 {
		return starts
	}
	if !e.appliesLate() {
		rates := lists.Filter(needed, func(edit cluster.ConfigEdit) bool { return edit.Kind == cluster.BrokerConfig })
		if c, err := e.AwaitEdits(ctx, rates, admin.UsualLag); err != nil || !c.Configs.ShowsAll(rates) {
			return nil
		}
		return starts
	}
	// A sentinel that an earlier try left would show at once, so it must go first.
	left := lists.Filter(edits, func(e cluster.ConfigEdit) bool { return e.Key == cluster.SentinelKey })
	if len(left) > 0 {
		_, _ = e.AwaitEdits(ctx, left, admin.WorstLag)
	}
	starts = without(starts, e.sentinel(ctx, throttle.TouchedBy(needed, nil).Brokers))
	// That took time, in which someone may have stopped the run, cleared a throttle or changed a partition.
	topics := lists.Distinct(lists.Map(starts, func(s start) string { return s.was.Topic }))
	c, err := e.Observe(ctx, cluster.Scope{Topics: topics, Configs: true})
	if err != nil || e.unmarked(c) || !c.Configs.ShowsAll(neededBy(starts, needed)) {
		return nil
	}
	return slices.DeleteFunc(starts, func(s start) bool { return s.outdatedBy(e.Run.Moves[s.move].In(c)) })
}

// sentinel waits until the brokers have applied all that was written, and returns those that have not. A busy ZooKeeper
// broker takes seconds over that, and shows a topic's config before it has. But it applies configs in order, and shows
// a key of its own only then. The key goes at once, since kafka-configs.sh cannot alter a broker that has it.
func (e *Executor) sentinel(ctx context.Context, brokers []int32) map[cluster.Resource]error {
	late := map[cluster.Resource]error{}
	for _, value := range []string{"true", ""} {
		sentinels := throttle.Sentinels(brokers, value)
		unwritten := e.Configure(context.WithoutCancel(ctx), sentinels)
		refused := admin.ConfigError(unwritten)
		if errors.Is(refused, cluster.ErrRefused) {
			e.tellOnce("sentinel", fmt.Sprintf("Warning: each move waits %s for brokers to apply its throttle, "+
				"since they cannot be asked: %v.", units.Duration(admin.LongLag), refused))
			_ = e.Sleep(ctx, admin.LongLag)
		}
		sentinels = slices.DeleteFunc(sentinels, func(sentinel cluster.ConfigEdit) bool {
			if err := unwritten[sentinel.Resource]; err != nil && !errors.Is(err, cluster.ErrRefused) {
				late[sentinel.Resource] = err
			}
			return unwritten[sentinel.Resource] != nil
		})
		c, err := e.AwaitEdits(ctx, sentinels, admin.WorstLag)
		for i, sentinel := range sentinels {
			if err != nil {
				late[sentinel.Resource] = err
			} else if !c.Configs.ShowsAll(sentinels[i : i+1]) {
				late[sentinel.Resource] = errLate
				e.tellOnce(sentinel.String(), fmt.Sprintf("Broker %d has not applied its throttle within %s, "+
					"so its moves wait until it has.", sentinel.Broker, units.Duration(admin.WorstLag)))
			}
		}
	}
	return late
}

var errLate = errors.New("not applied")

// neededBy returns the settings that are about the starts' topics and brokers.
func neededBy(starts []start, edits []cluster.ConfigEdit) []cluster.ConfigEdit {
	used := map[cluster.Resource]bool{}
	for _, s := range starts {
		for _, resource := range s.needs {
			used[resource] = true
		}
	}
	return lists.Filter(edits, func(edit cluster.ConfigEdit) bool { return edit.Value != "" && used[edit.Resource] })
}

// without drops the starts that need a config which failed.
func without(starts []start, failed map[cluster.Resource]error) []start {
	return slices.DeleteFunc(starts, func(s start) bool {
		return slices.ContainsFunc(s.needs, func(r cluster.Resource) bool { return failed[r] != nil })
	})
}

// outdatedBy reports whether the partition has changed since the start was decided.
func (s start) outdatedBy(now *cluster.Partition) bool {
	return now == nil || now.LeaderEpoch != s.was.LeaderEpoch || now.Moving() != s.was.Moving() ||
		!slices.Equal(now.Replicas, s.was.Replicas)
}
