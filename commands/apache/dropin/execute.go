package dropin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/planfile"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
	"kafka/render"
)

// Execution holds the flags of --execute. A negative rate is none.
type Execution struct {
	File                  string
	Rate, DiskRate        int64
	Additional, KeepCount bool
	// DirPatience is how long moves between log dirs may take to begin.
	DirPatience time.Duration
}

// Execute submits a plan as a detached run.
func (t Tool) Execute(ctx context.Context, entries []planfile.Entry, e Execution) error {
	job := runs.Job{Words: "reassign-partitions " + e.File, Files: &runs.Files{Entries: entries}}
	job.Settings = journal.Settings{
		Throttle: journal.ThrottleOff, DiskRate: max(e.DiskRate, -1), MaxMoves: 1,
		Detach: true, Forced: true,
	}
	if e.Rate > 0 {
		job.Throttle, job.Rate = journal.ThrottleFixed, e.Rate
	}
	plan := sorted(entries)
	state, err := t.SurveyWithPolicy(ctx, false)
	if err != nil {
		return err
	}
	job.MinFree = state.Policy.MinFree(runs.DefaultMinFree)
	if err := checkAsApache(state, plan, e.Additional); err != nil {
		return err
	}
	reviewed, err := t.CheckLiteral(ctx, state, job)
	if err != nil {
		return err
	}
	t.printCurrent(state, plan)
	if refused := changedCounts(state, plan); e.KeepCount && len(refused) > 0 {
		return &Failure{render.ApacheNotReassigned(refused),
			errors.New("the plan changes a replica count, and nothing changed")}
	}
	for _, note := range reviewed.Notes {
		t.Warn("%s", note)
	}
	if len(reviewed.Lost) > 0 {
		t.Warn("those moves end only after kafka leader-elect --unclean, and then this command again with --additional")
	}
	refused, err := t.Submit(ctx, job, reviewed)
	if err != nil {
		return err
	}
	render.ApacheThrottles(t.Out, e.Rate, e.DiskRate)
	if len(refused) > 0 {
		return &Failure{Text: render.ApacheNotReassigned(byPartition(refused))}
	}
	render.ApacheStarted(t.Out, plan)
	return t.awaitDirs(ctx, plan, e.DirPatience)
}

// checkAsApache makes Apache's checks, in its order and words.
func checkAsApache(state *cluster.Cluster, plan []cluster.Assignment, additional bool) error {
	if !additional && isReassigning(state) {
		return &Failure{Text: render.ApacheBusy}
	}
	if absent := cluster.Without(plannedBrokers(plan), state.UpBrokers()); len(absent) > 0 {
		return &Failure{fmt.Sprint("Error: Unknown broker id ", absent[0]), fmt.Errorf(
			"the plan names %s, and the live ones are %s; nothing changed",
			units.Brokers(absent), units.IDs(state.UpBrokers()))}
	}
	if err := requireTopics(state, cluster.TopicsIn(plan), topicNotFound); err != nil {
		return err
	}
	absent := func(a cluster.Assignment) bool { return state.Partition(a.TopicPartition) == nil }
	if missing := cluster.Names(lists.Filter(plan, absent)); len(missing) > 0 {
		return &Failure{Text: render.ApacheUnknownTopic("Unable to find partition: " + strings.Join(missing, ", "))}
	}
	return nil
}

// isReassigning leaves out moves between log dirs, as Apache's tool does.
func isReassigning(state *cluster.Cluster) bool {
	return slices.ContainsFunc(state.Moving(), (*cluster.Partition).Moving)
}

func (t Tool) printCurrent(state *cluster.Cluster, plan []cluster.Assignment) {
	current := make([]cluster.Assignment, len(plan))
	var moving []string
	for i, a := range plan {
		p := state.Partition(a.TopicPartition)
		if current[i] = p.Placement(p.Replicas); p.Moving() {
			moving = append(moving, a.String())
		}
	}
	render.ApacheRollbackPlan(t.Out, current)
	if len(moving) > 0 {
		t.Warn("that assignment lists both the old and the new replicas of %s, so it is no way back; "+
			"keep the first one, or use kafka rollback", units.Some(moving, 5))
	}
}

// changedCounts objects as Kafka 4's controller would, but on any version and before anything moves.
func changedCounts(state *cluster.Cluster, plan []cluster.Assignment) (refused []cluster.Setback) {
	for _, a := range plan {
		if before := len(state.Partition(a.TopicPartition).Target()); before != len(a.Replicas) {
			reason := fmt.Sprintf("The replication factor is changed from %d to %d", before, len(a.Replicas))
			refused = append(refused, a.Because(reason))
		}
	}
	return refused
}

// awaitDirs reports the plan's log dirs once each replica is in its own, or on the way there.
func (t Tool) awaitDirs(ctx context.Context, plan []cluster.Assignment, patience time.Duration) error {
	dirs := plannedDirs(plan)
	if len(dirs) == 0 {
		return nil
	}
	scope := cluster.Scope{Topics: cluster.TopicsIn(plan), Logs: cluster.AllLogs, SkipMoves: true}
	var begun, late []cluster.DirMove
	_, err := t.Await(ctx, scope, patience, func(state *cluster.Cluster) bool {
		begun, late = nil, nil
		for _, move := range dirs {
			if current, future := state.DirsOf(move.TopicPartition, move.Broker); cmp.Or(future, current) == move.Dir {
				begun = append(begun, move)
			} else {
				late = append(late, move)
			}
		}
		return len(late) == 0
	})
	if err != nil {
		return fmt.Errorf("the plan was submitted, but its log dirs could not be read; follow it with --verify: %w",
			err)
	}
	render.ApacheDirsStarted(t.Out, begun)
	if len(late) > 0 {
		return &Failure{Text: render.ApacheDirsLate(late)}
	}
	return nil
}
