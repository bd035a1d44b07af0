package runs_test

import (
	"context"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sim"
	"kafka/internal/throttle"
)

// fault makes something happen at a random time, in one schedule out of so many.
func (sc *schedule) fault(name string, oneIn int, happen func(*sim.Actor)) {
	if !sc.chance(oneIn) {
		return
	}
	sc.pending++
	span := []time.Duration{500 * time.Millisecond, 5 * time.Second, 20 * time.Second}[sc.Random.IntN(3)]
	sc.Spawn(sc.within(span), func(a *sim.Actor) {
		sc.note(name)
		happen(a)
		sc.pending--
	})
}

func (sc *schedule) injectFaults(operator *sim.Actor) {
	if sc.chance(2) {
		sc.note("cron")
		sc.Spawn(0, sc.cron)
	}
	if sc.job.Detach {
		sc.RunUntil("the run to detach", func() bool { return operator.Ended })
	} else {
		sc.injectBreakage()
	}
	sc.fault("throttle set", 6, sc.setRate)
	sc.fault("throttle clear", 10, sc.clearThrottles)
	if sc.chance(2) {
		sc.fault("cancel", 3, sc.cancel)
	} else {
		sc.fault("rollback", 3, sc.rollBack)
	}
}

func (sc *schedule) injectBreakage() {
	sc.fault("broker dies", 2, func(a *sim.Actor) {
		id := sc.someBrokers(1)[0]
		sc.Log("broker %d dies", id)
		sc.Broker(id).Dead = true
		a.Wait(sc.within(8 * time.Second))
		sc.Fence(id)
		a.Wait(sc.within(25 * time.Second))
		sc.Log("broker %d is back", id)
		sc.Revive(id)
	})
	sc.fault("controller dies", 3, func(a *sim.Actor) {
		sc.Outage = true
		a.Wait(sc.within(12 * time.Second))
		sc.Log("the controller is back")
		sc.Outage = false
	})
	sc.fault("interrupt", 4, func(*sim.Actor) { sc.interrupt() })
	sc.fault("topic deleted", 5, func(a *sim.Actor) {
		run := sc.here.latest()
		sc.DeleteTopic("topic0")
		a.Wait(time.Second + sc.within(8*time.Second))
		for _, m := range run.Moves {
			if m.Topic == "topic0" && sc.chance(2) &&
				!slices.ContainsFunc(sc.Brokers, func(b *sim.Broker) bool { return b.Dead }) {
				sc.AddNumbered(m.TopicPartition, 0, 0, m.From.Replicas...)
			}
		}
	})
	sc.fault("cancel one", 4, func(*sim.Actor) { // as another tool would
		for _, p := range sc.Partitions {
			if len(p.Adding) > 0 && !cluster.IsOwnTopic(p.Topic) &&
				slices.ContainsFunc(p.Original(), p.InSync) && !sc.had("rolling back") {
				_ = sc.CancelMove(p.TopicPartition)
				return
			}
		}
	})
}

// cron verifies from another host: at first in a tight loop, to run into every race.
func (sc *schedule) cron(a *sim.Actor) {
	for {
		_, _ = sc.elsewhere.session(a).Verify(context.Background(), runs.VerifyOptions{Quiet: true})
		a.Wait(sc.within(max(1500*time.Millisecond, sc.Elapsed()/10)))
	}
}

func (sc *schedule) anyHost() *host { return []*host{&sc.here, &sc.elsewhere}[sc.Random.IntN(2)] }

func (sc *schedule) setRate(a *sim.Actor) {
	change := throttle.Change{Rate: 45 * mb}
	if len(sc.policy) > 0 { // which it would rightly change
		change.Brokers = []int32{1, 3, 4}
	}
	_, err := sc.anyHost().session(a).SetRate(context.Background(), change)
	a.Log("throttle set returns: %v", err)
}

func (sc *schedule) clearThrottles(a *sim.Actor) {
	sc.Throttled = false // that is what the person asks for
	_, err := sc.anyHost().session(a).ClearThrottles(context.Background(), nil, false)
	if sc.job.Detach && !sc.had("rollback", "throttle set") {
		sc.Want("the error of throttle clear", err, nil)
		sc.Want("configs after throttle clear", sc.configs(), sc.policy)
	}
}

func (sc *schedule) cancel(a *sim.Actor) {
	a.Fragility = sc.fragility
	var options runs.CancelOptions
	if sc.chance(4) {
		options.Topics = []string{"topic1"}
	}
	var result *runs.Cancelled
	var err error
	var marked bool
	sc.anyHost().repeat(a, func(ctx context.Context, s *runs.Session) bool {
		marked = sc.here.latest().Marked || !sc.here.local
		result, err = s.Cancel(ctx, options)
		a.Log("cancel returns: %+v %v", result, err)
		return !isPassing(err) && (result == nil || len(result.Failed) == 0)
	})
	// A run that died as it set its marker cannot tell that from one that was never set, and has begun nothing.
	if err != nil || len(result.StoppedRuns) == 0 || options.Topics != nil || !marked {
		return
	}
	sc.note("stopped by a cancel")
	if len(result.Refused) == 0 {
		sc.Want("in flight after the cancel", slices.ContainsFunc(sc.Partitions, (*sim.Partition).Moving), false)
	}
	begun := len(sc.Submitted)
	a.Wait(30 * time.Second)
	sc.Want("copies begun after the cancel", sc.Submitted[begun:], "[]")
}

func (sc *schedule) rollBack(a *sim.Actor) {
	sc.note("rolling back")
	a.Fragility = sc.fragility
	options := runs.Options{Settings: sc.job.Settings}
	if options.Detach = false; sc.job.Detach {
		sc.MaxMoves = 0
	}
	id := sc.here.latest().ID
	sc.here.repeat(a, func(ctx context.Context, s *runs.Session) bool {
		sc.steady(a)
		outcome, err := s.RollBack(ctx, id, options)
		a.Log("rollback returns: %v", err)
		// A person waits out a broker that is down, and tries again what that kept from being undone.
		unsure := outcome.Run != nil && outcome.Run.State == journal.Incomplete
		if exit.Code(err) == exit.NeedsPerson && !unsure && !sc.had("broker dies") {
			sc.Complain("the rollback left something alone that nobody had changed")
		}
		return err == nil
	})
	sc.note("rolled back")
}
