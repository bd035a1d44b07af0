package runs_test

import (
	"context"
	"flag"
	"fmt"
	"reflect"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/runs"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sim"
)

var (
	faultSeed  = flag.Uint64("fault-seed", 1, "the first fault schedule to simulate")
	faultCount = flag.Uint64("faults", 300, "how many fault schedules to simulate")
)

// TestFaultSchedules carries a run through a random cluster, plan and faults, while other commands cancel it, roll it
// back, change its rate and verify it. The simulation objects at once to an unthrottled copy, a passed limit, a
// retarget, a resubmitted cancel or an unsafe one. How it all ends is checked here.
func TestFaultSchedules(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(2000)) // little lives long
	seen := map[string]int{}
	for seed := *faultSeed; seed < *faultSeed+*faultCount; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { newSchedule(t, seed).play(seen) })
	}
	t.Log(seen)
	for _, outcome := range []string{
		"move done", "move cancelled", "move deleted", "move queued", "resumed", "stopped by a cancel", "rolled back",
	} {
		if seen[outcome] == 0 && *faultCount >= 1000 {
			t.Errorf("no schedule had: %s", outcome)
		}
	}
}

type schedule struct {
	*sim.Simulation
	here, elsewhere host
	job             runs.Job
	policy          map[cluster.Resource]cluster.Settings
	// events holds the faults that were drawn, and what came of them.
	events    []string
	pending   int // faults that have yet to heal
	fragility float64
	interrupt func()
	err       error // with which the run ended
}

func newSchedule(t *testing.T, seed uint64) *schedule {
	dirs := []string{"/a", "/b"}[:1+seed%2]
	sc := &schedule{Simulation: sim.New(t, seed, 4+int(seed%3), dirs...)}
	sc.here.name, sc.elsewhere.name = "here", "elsewhere"
	settings := journal.Settings{
		Throttle: journal.ThrottleAuto, Headroom: 20 * mb, MaxMoves: 1 + sc.Random.IntN(3), Detach: sc.chance(10),
	}
	busy := sc.chance(2)
	if !busy && sc.chance(2) {
		settings.Throttle, settings.Rate = journal.ThrottleFixed, 30*mb
	}
	plan := sc.populate(busy && !settings.Detach)
	if !busy && !settings.Detach && len(dirs) == 1 {
		settings.MinFree = 0.2
		sc.tightenDisks(plan)
	}
	if sc.chance(4) {
		sc.Add("audit", 0, 0, 2)
		sc.Set(sim.TopicResource("audit"), cluster.LeaderListKey, "*")
		sc.Set(sim.BrokerResource(2), cluster.LeaderRateKey, "900000000")
	}
	if sc.chance(3) {
		sc.ZooKeeper, sc.HidesRates = true, sc.chance(5)
		most := []time.Duration{50 * time.Millisecond, 400 * time.Millisecond,
			1500 * time.Millisecond}[sc.Random.IntN(3)]
		for _, b := range sc.Brokers {
			b.Lateness = sc.within(most)
		}
	}
	if sc.Lagging, sc.MinFree = !sc.chance(4), settings.MinFree; !settings.Detach {
		sc.MaxMoves = settings.MaxMoves
	}
	sc.here.topic, sc.here.local = sc.OwnTopic(cluster.RunsTopic), seed%5 > 1
	sc.elsewhere.topic, sc.elsewhere.local = sc.here.topic, sc.here.local
	sc.job, sc.policy = jobFor(plan, settings), sc.configs()
	return sc
}

func (sc *schedule) chance(oneIn int) bool { return sc.Random.IntN(oneIn) == 0 }

func (sc *schedule) within(span time.Duration) time.Duration {
	return time.Duration(sc.Random.Int64N(int64(span)))
}

func (sc *schedule) someBrokers(count int) (ids []int32) {
	for _, i := range sc.Random.Perm(len(sc.Brokers))[:count] {
		ids = append(ids, int32(i+1))
	}
	return ids
}

// populate makes partitions of every size, and a plan that swaps, grows, shrinks, reorders and changes log dirs.
func (sc *schedule) populate(busy bool) (plan []cluster.Assignment) {
	for range 4 + sc.Random.IntN(8) {
		size, traffic := []int64{0, 300_000, 10 * mb, 40 * mb, 150 * mb}[sc.Random.IntN(5)], int64(0)
		if busy && size > executor.TinyBytes {
			traffic = sc.Random.Int64N(3 * mb)
		}
		p := sc.Add(fmt.Sprint("topic", sc.Random.IntN(3)), size, traffic, sc.someBrokers(2+sc.Random.IntN(2))...)
		if sc.chance(5) {
			continue // a bystander
		}
		a := cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: sc.someBrokers(2 + sc.Random.IntN(2))}
		if dirs := sc.Brokers[0].Dirs; len(dirs) > 1 && sc.chance(3) {
			if sc.chance(2) {
				a.Replicas = p.Replicas
			}
			for range a.Replicas {
				a.LogDirs = append(a.LogDirs, []string{dirs[0], dirs[1], cluster.AnyDir}[sc.Random.IntN(3)])
			}
		}
		plan = append(plan, a)
	}
	return plan
}

// tightenDisks leaves one broker room only for what it holds before or after, so that it must shed before it takes.
func (sc *schedule) tightenDisks(plan []cluster.Assignment) {
	before := sc.Used(1, "/a")
	after := before
	for _, a := range plan {
		p := sc.Find(a.TopicPartition)
		if slices.Contains(a.Replicas, 1) {
			after += p.SizeBytes
		}
		if slices.Contains(p.Replicas, 1) {
			after -= p.SizeBytes
		}
	}
	sc.Broker(1).Capacity = int64(float64(max(before, after)+mb) / 0.8)
}

// configs leaves out those of our own topic, which stay.
func (sc *schedule) configs() map[cluster.Resource]cluster.Settings {
	all := sc.Configs()
	delete(all, sim.TopicResource(cluster.RunsTopic))
	return all
}

func (sc *schedule) note(event string) {
	sc.Log("%s", event)
	sc.events = append(sc.events, event)
}

func (sc *schedule) had(events ...string) bool {
	return slices.ContainsFunc(events, func(event string) bool { return slices.Contains(sc.events, event) })
}

// operate starts the run, and resumes it after each crash, Ctrl-C or lost connection.
func (sc *schedule) operate(a *sim.Actor) {
	a.Fragility = sc.fragility
	sc.here.repeat(a, func(ctx context.Context, s *runs.Session) bool {
		ctx, sc.interrupt = context.WithCancel(ctx)
		defer sc.interrupt()
		sc.steady(a)
		job := sc.job
		if job.Resume = sc.here.latest() != nil; job.Resume {
			if sc.had("rolling back") {
				sc.err = nil
				return true
			}
			sc.note("resumed")
		}
		_, sc.err = s.Reassign(ctx, job)
		a.Log("the run returns: %v", sc.err)
		// A run is locked for a moment by a cancel on its host.
		return !isPassing(sc.err) && (!job.Resume || exit.Code(sc.err) != exit.BadInput)
	})
}

// steady ends a process's crashes after a while, since giving up on a full disk takes minutes without one.
func (sc *schedule) steady(a *sim.Actor) {
	if sc.Elapsed() > 2*time.Minute {
		a.Fragility = 0
	}
}

func isPassing(err error) bool {
	return exit.Code(err) == exit.Failed || exit.Code(err) == exit.Interrupted
}

func (sc *schedule) play(seen map[string]int) {
	defer sc.KillAll()
	// Nothing is left to mend the throttle of a detached run that dies within a cleaner's race.
	if !sc.job.Detach && !sc.chance(4) {
		sc.fragility = []float64{0.003, 0.02, 0.05}[sc.Random.IntN(3)]
		sc.note("crashes")
	}
	operator := sc.Spawn(0, sc.operate)
	sc.RunUntil("the run to begin", func() bool { return operator.Ended || sc.here.hasBegun() })
	if sc.here.latest() == nil {
		sc.Want("configs after a run that did not begin", sc.configs(), sc.policy)
		seen["not begun"]++
		return
	}
	sc.injectFaults(operator)
	sc.RunUntil("the run and the faults to end", func() bool { return operator.Ended && sc.pending == 0 })
	sc.RunUntil("the copies to end",
		func() bool { return !slices.ContainsFunc(sc.Partitions, (*sim.Partition).Copying) })
	sc.KillAll()
	sc.outlastOutage()
	run := sc.here.latest()
	sc.checkEnd(run)
	for _, event := range slices.Compact(slices.Sorted(slices.Values(sc.events))) {
		seen[event]++
	}
	for _, m := range run.Moves {
		seen["move "+string(m.Status.Phase)]++
	}
}

// outlastOutage does what is left after an outage of our topic. A verify records a cancel that waits in a config.
// A rollback that was told that it had not begun may be in the topic all the same, and a person cancels that.
func (sc *schedule) outlastOutage() {
	if !sc.had("broker dies") || !sc.had("cancel", "rolling back") {
		return
	}
	sc.RunFor(3 * time.Second)
	sc.Do(func(a *sim.Actor) {
		s := sc.elsewhere.session(a)
		report, err := s.Verify(context.Background(), runs.VerifyOptions{})
		if err == nil && sc.had("rolled back") && report.ExitCode() == exit.Pending &&
			sc.here.latest().State != journal.Unfinished {
			sc.note("a rollback that never began")
			_, err = s.Cancel(context.Background(), runs.CancelOptions{})
		}
		sc.Want("the error after the outage", err, nil)
	})
}

func (sc *schedule) checkEnd(run *journal.Run) {
	// Room for the rest of a plan may have hung on a move that was not made.
	if exit.Code(sc.err) == exit.NeedsPerson && run.State == journal.Unfinished && sc.MinFree > 0 &&
		slices.ContainsFunc(run.Moves, func(m journal.Move) bool {
			return m.Status.Phase == journal.Cancelled &&
				slices.Contains(cluster.Without(m.From.Replicas, m.To.Replicas), 1)
		}) {
		sc.note("out of room")
		return
	}
	if run.State == journal.Unfinished || (sc.err != nil && exit.Code(sc.err) != exit.NeedsPerson) {
		sc.Complain("the run ended as %s with: %v", run.State, sc.err)
	}
	// A run clears up after itself. What these leave, such as a copy between log dirs past its cancel, is for verify.
	if sc.job.Detach || sc.had("cancel one", "broker dies", "cancel", "throttle set", "rolling back") {
		sc.RunFor(3 * time.Second)
		sc.Do(func(a *sim.Actor) {
			report, err := sc.elsewhere.session(a).Verify(context.Background(), runs.VerifyOptions{})
			sc.Want("the last verify's error", err, nil)
			sc.Want("the last verify's exit code", report.ExitCode(), exit.OK)
		})
	}
	if !reflect.DeepEqual(sc.configs(), sc.policy) {
		sc.Complain("the configs ended as %v, not %v", sc.configs(), sc.policy)
	}
	for i := range run.Moves {
		m := &run.Moves[i]
		switch p := sc.Find(m.TopicPartition); {
		case p == nil:
		case sc.Topics[m.Topic].ID != m.TopicID:
			sc.Want("the replicas of a topic that was made again", p.Replicas, m.From.Replicas)
		case sc.had("rolled back"):
			sc.checkUndone(m, p)
		default:
			sc.checkMoved(run, m, p)
		}
	}
}

func isPlaced(p *sim.Partition, a cluster.Assignment) bool {
	return slices.Equal(p.Replicas, a.Replicas) && !slices.ContainsFunc(a.Replicas, func(id int32) bool {
		return a.DirOf(id) != "" && a.DirOf(id) != p.DirOn(id)
	})
}

func (sc *schedule) checkUndone(m *journal.Move, p *sim.Partition) {
	if !isPlaced(p, m.Source()) {
		sc.Complain("%s was rolled back to %v, not %v", p.TopicPartition,
			sc.State().Partition(p.TopicPartition).Logs, m.From)
	}
}

func (sc *schedule) checkMoved(run *journal.Run, m *journal.Move, p *sim.Partition) {
	// After a crash or an outage around a submit, and then an election, the run cannot rule out a cancel.
	unsure := m.Status.Phase == journal.Cancelled && sc.had("broker dies") && sc.had("crashes", "controller dies")
	stayed := cluster.SameBrokers(p.Replicas, m.From.Replicas)
	if p.WasCancelled && !sc.had("broker dies", "cancel") { // either may rightly leave Kafka's order
		stayed = slices.Equal(p.Replicas, m.From.Replicas)
	}
	switch {
	case sc.had("cancel") && (stayed || slices.Equal(p.Replicas, m.To.Replicas)):
	case p.WasCancelled || unsure:
		if !stayed || m.Status.Phase != journal.Cancelled {
			sc.Complain("%s was cancelled, but ended on %v as %+v", p.TopicPartition, p.Replicas, m.Status)
		}
	case !isPlaced(p, m.Target()) || (run.State != journal.Detached && m.Status.Phase != journal.Done):
		sc.Complain("%s ended on %v as %+v, and its target is %v", p.TopicPartition, p.Replicas, m.Status, m.To)
	case p.Leader != p.Replicas[0] && !sc.had("broker dies") && run.State != journal.Detached:
		sc.Complain("%s is led by %d, not its first replica", p.TopicPartition, p.Leader)
	}
}
