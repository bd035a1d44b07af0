package heal

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
)

const unfinishedRuns = "runs"

func (j *judge) standing(id string) *cluster.Standing {
	if i := slices.IndexFunc(j.Runs, func(run cluster.Run) bool { return run.ID == id }); i >= 0 {
		return j.Runs[i].Standing
	}
	return nil
}

// runCause changes as the run advances, so that only takeovers which achieve nothing count as tries.
func runCause(run cluster.Run) string {
	return fmt.Sprint(unfinishedRuns, "/", run.ID, "/", run.Done)
}

// isVacant reports whether the run was left for someone to carry on, or its process has died.
func isVacant(run cluster.Run, v View) bool {
	return run.Queued || (!run.LetGo && !v.Now.Before(run.Lapses))
}

// runStep returns the step for the run that goes first, if a dead broker has stalled it or no process holds it.
func (j *judge) runStep(stalled bool, matches func(*cluster.Remedy) bool, action string) []Step {
	if len(j.Runs) == 0 || j.Runs[0].IsRestart() || !matches(j.Runs[0].Remedy) {
		return nil
	}
	run := j.Runs[0]
	step := Step{
		Reason: fmt.Sprintf("run %s (%s)", run.ID, run.Request), Action: action, run: run.ID, cause: runCause(run),
	}
	switch dead := j.stalling(j.Loaded[run.ID]); {
	case stalled != (len(dead) > 0):
		return nil
	case stalled:
		step.Reason += " is stalled by " + units.Brokers(dead)
	case run.Queued:
		step.Reason += " is queued"
	case isVacant(run, j.View):
		step.Reason += " has lost its process"
	default:
		return nil
	}
	step.State, step.Why = j.obstacleToRun(run, stalled)
	return []Step{step}
}

func (j *judge) findStalledRemedy() []Step { return j.runStep(true, isOwn, "end it, and plan afresh") }

func (j *judge) findStalledRun() []Step {
	return j.runStep(true, func(mark *cluster.Remedy) bool { return !isOwn(mark) }, "plan its rest again")
}

func (j *judge) findVacantRepair() []Step { return j.runStep(false, isRepair, "carry it on") }

func (j *judge) findVacantRun() []Step {
	return j.runStep(false, func(mark *cluster.Remedy) bool { return !isRepair(mark) }, "carry it on")
}

func (h *healer) withdraw(ctx context.Context, _ *judge, step Step) (runs.Outcome, error) {
	return runs.Outcome{}, runs.Withdraw(ctx, h.topic.Ledger, step.run)
}

func (h *healer) carryOn(ctx context.Context, j *judge, step Step) (runs.Outcome, error) {
	outcome, err := h.session.CarryOn(ctx, j.Cluster, step.run, h.unattended(j))
	if isOwn(j.standing(step.run).Remedy) {
		h.withdrawIfBroken(ctx, step.run, err)
	}
	return outcome, err
}

// obstacleToRun says why a run is left as it is.
func (j *judge) obstacleToRun(run cluster.Run, stalled bool) (state, why string) {
	moves := j.Loaded[run.ID]
	switch {
	case run.Paused:
		return Waiting, "a person has paused it"
	case run.LetGo && !run.Queued:
		return Waiting, "a person has interrupted it"
	case stalled && isOwn(run.Remedy):
		return "", ""
	case run.OutsideWindow && !stalled:
		return Waiting, run.Waiting
	case len(marker.Marked(j.Cluster)) > 0:
		return Waiting, marker.Marked(j.Cluster)[0].String() + " goes first"
	case moves == nil:
		return "", "" // they are read before anything is done
	}
	open := lists.Filter(moves.Moves, func(m journal.Move) bool { return !m.Status.Phase.Ended() })
	drastic := func(m journal.Move) bool {
		return m.AcceptsLoss || (len(m.To.Replicas) < len(m.From.Replicas) && !cluster.IsOwnTopic(m.Topic))
	}
	canEnd := func(m journal.Move) bool { return len(lists.Filter(m.To.Replicas, j.IsUp)) == len(m.To.Replicas) }
	switch lagging := j.lagging(lists.Set(cluster.PartitionsIn(open))); {
	case moves.Settings.Forced || slices.ContainsFunc(open, drastic):
		return NeedsPerson, "it was forced, drops replicas or gives up records, which only a person may carry on: " +
			"kafka resume"
	case lagging != nil && !isRepair(run.Remedy):
		return Waiting, lagging.String() + " is out of sync"
	case !stalled && len(open) > 0 && !slices.ContainsFunc(open, canEnd):
		return Waiting, "each of its moves waits for a broker that is down"
	}
	return "", ""
}

func isUnmade(m *journal.Move) bool {
	return m.Status.Phase != journal.Done && m.Status.Phase != journal.Deleted
}

// downIn returns the brokers that are down, and that the run's unmade moves name.
func (j *judge) downIn(run *journal.Run) []int32 {
	return j.brokersOf(run, func(m *journal.Move, id int32) bool { return true })
}

// stalling returns those of them that have been dead for the grace, and that keep a move from being made: they are
// in its target, or a repair has taken the partition off them.
func (j *judge) stalling(run *journal.Run) []int32 {
	return j.brokersOf(run, func(m *journal.Move, id int32) bool {
		p := m.In(j.Cluster)
		repaired := p != nil && !slices.Contains(p.Replicas, id) && !cluster.SameBrokers(p.Target(), m.To.Replicas)
		return p != nil && (repaired || slices.Contains(m.To.Replicas, id)) &&
			j.isRipe(brokerCause(id), *graceOf(j.allows.DeadBrokers)) && !j.isStarting(id)
	})
}

func (j *judge) brokersOf(run *journal.Run, test func(m *journal.Move, down int32) bool) []int32 {
	found := map[int32]bool{}
	for i := 0; run != nil && i < len(run.Moves); i++ {
		m := &run.Moves[i]
		for _, id := range slices.Concat(m.From.Replicas, m.To.Replicas) {
			if isUnmade(m) && !j.IsUp(id) && !found[id] && test(m, id) {
				found[id] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// draining returns the brokers that unfinished runs are emptying.
func (j *judge) draining() (ids []int32) {
	for _, each := range j.Runs {
		if run := j.Loaded[each.ID]; run != nil && run.Goal != nil && len(run.Goal.Partitions) == 0 {
			ids = append(ids, run.Goal.EmptyBrokers...)
		}
	}
	return ids
}
