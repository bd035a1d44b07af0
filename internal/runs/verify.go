package runs

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/marker"
	"kafka/internal/runs/progress"
	"kafka/internal/runs/verify"
	"kafka/internal/throttle"
)

// sampleFile is where one verify leaves its sample for the next.
const sampleFile = "verify.json"

// VerifyOptions say what to verify, and how.
type VerifyOptions struct {
	// Plan is nil when none was given.
	Plan                           []cluster.Assignment
	Wait, Quiet, PreserveThrottles bool
	// Seen, unless nil, is a full observation of a moment ago, which spares the first.
	Seen *cluster.Cluster
}

// verifier is one call of Verify.
type verifier struct {
	session *Session
	VerifyOptions
	history *progress.History
	cleared throttle.Touched
	// doubted is set once a surprise has lasted.
	doubted bool
	// warned is set once the person knows that the topic of runs could not be read.
	warned bool
}

// Verify judges the moves in flight, and clears stale throttles. A report can come beside an error.
func (s *Session) Verify(ctx context.Context, o VerifyOptions) (*verify.Report, error) {
	sample, _ := s.Runs.Dir.ReadFile(sampleFile)
	v := verifier{session: s, VerifyOptions: o, history: progress.ParseHistory(sample)}
	hadSample := !v.history.Empty()
	report, err := v.check(ctx)
	if o.Wait && report != nil {
		report, err = v.follow(ctx, report, err)
	}
	if report != nil && (hadSample || !v.history.Empty()) {
		sample, _ := json.Marshal(v.history)
		if err := s.Runs.Dir.WriteFile(sampleFile, sample); err != nil && !o.Quiet {
			s.Warn("the next call cannot tell rates or stalls: %v; set KAFKA_STATE_DIR", err)
		}
	}
	return report, err
}

// check observes, judges and sweeps. A report comes back even if the sweep fails.
func (v *verifier) check(ctx context.Context) (*verify.Report, error) {
	// A move that has just ended looks like a refill, or unlike its plan. No later call follows one that waits.
	lag := admin.UsualLag
	if v.Wait && !v.doubted {
		lag = admin.LongLag
	}
	expected := func(c *cluster.Cluster) bool {
		return (v.doubted || len(throttle.Refills(c)) == 0) &&
			!verify.DiffersFrom(c, v.Plan, v.unfinishedRuns(ctx, c))
	}
	state, err := v.Seen, error(nil)
	if v.Seen = nil; state == nil || !expected(state) {
		if state, err = v.session.Await(ctx, admin.ThrottleScope(), lag, expected); err != nil {
			return nil, err
		}
	}
	v.doubted = v.doubted || (v.Wait && !expected(state))
	runs := v.unfinishedRuns(ctx, state)
	report := verify.Assess(v.session.Now(), state, outlook(state, v.Plan), runs, v.history)
	if state.RunsUnread != nil && !v.Quiet && !v.warned {
		v.warned = true
		v.session.Warn("%v, so a run that is kept there, and its queued moves, may be missing here", state.RunsUnread)
	}
	v.session.Runs.CatchUp(ctx, state)
	var cleared throttle.Touched
	if !v.PreserveThrottles {
		cleared, err = v.session.Patrol(ctx, state)
	}
	v.cleared = v.cleared.With(cleared)
	report.Cleared = v.cleared
	return &report, err
}

func (v *verifier) unfinishedRuns(ctx context.Context, c *cluster.Cluster) []verify.Run {
	return lists.Map(marker.Runs(c), func(run marker.Run) verify.Run {
		if run.Standing != nil {
			return verify.Run{Run: run, Interrupted: !run.Held}
		}
		unfinished, running := v.session.Runs.OnHost(ctx, c, run.ID)
		return verify.Run{Run: run, Interrupted: unfinished && !running}
	})
}

// follow checks until nothing can advance. It says when a move gets stuck, and outlasts a cluster that is away.
func (v *verifier) follow(ctx context.Context, report *verify.Report, err error) (*verify.Report, error) {
	bar, end := v.session.Watch()
	defer end()
	var tally verify.Tally
	var told []string
	for failing := false; !errors.Is(err, cluster.ErrDenied); failing = err != nil {
		if !v.Quiet && (report.MayAdvance() || tally.Begun()) {
			bar.Progress(tally.Add(v.session.Now(), *report))
		}
		if !report.MayAdvance() {
			break
		}
		for _, stall := range report.Stalls {
			if !slices.Contains(told, stall.Key()) {
				bar.Tell(stall.String())
			}
		}
		told = lists.Map(report.Stalls, progress.Stall.Key)
		if err := v.session.Sleep(ctx, executor.Poll); err != nil {
			return nil, err
		}
		var fresh *verify.Report
		if fresh, err = v.check(ctx); fresh != nil {
			report = fresh
		} else if !failing && ctx.Err() == nil {
			bar.Tell("Waiting for the cluster: " + err.Error())
		}
	}
	return report, err
}
