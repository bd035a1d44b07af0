// Package executor carries a run out. It repeats one step until every move has
// ended: observe the cluster, note how far each move got, decide, and apply.
//
// Within a step the order keeps a crash harmless anywhere. Throttles are
// written first, then the ledger says "starting", then the moves are
// submitted, and then the ledger says "started".
package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/window"
	"kafka/internal/lists"
	"kafka/internal/load/latency"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/progress"
)

const (
	// Poll is the time between looks at a cluster that answers quickly.
	Poll = time.Second
	// firstPause follows a change. The pause then doubles up to Poll.
	firstPause = 40 * time.Millisecond
	// restFactor keeps us from spending more than a fifth of the time on a large cluster.
	restFactor = 4
	// patience is how long a request that keeps failing is tried again.
	patience = 20 * time.Second
	// roomPatience outlasts the minute for which a broker keeps a removed replica's files.
	roomPatience = 5 * time.Minute
	idlePatience = 2 * time.Minute
)

// ErrIdle ends an impatient executor.
var ErrIdle = errors.New("the run is waiting")

// Watcher is told how a run is going.
type Watcher interface {
	Progress(progress.Reading)
	Tell(text string)
}

// Executor carries out one run.
type Executor struct {
	admin.Admin
	Run     *journal.Run
	Claim   Claim
	Watcher Watcher
	// NeedsMarker is set for a run that other hosts can see only through a marker.
	NeedsMarker bool
	// Literal keeps to what the settings name, as Apache's tool does. It elects nobody, and it leaves alone
	// each kind of throttle that was not asked for, which a runbook may have set by hand just before.
	Literal bool
	// Impatient ends with ErrIdle once the run has waited a while, so that its process can look at the cluster again.
	Impatient bool

	pilot *pilot
	probe *latency.Probe
	// told holds the notices that still stand, and paused whether one of them said so.
	told   map[string]string
	paused bool
	// withheld and blocked say that the operator was told of such a wait.
	withheld, blocked bool
	// justSubmitted holds the moves submitted since the run was last seen not to be cancelled.
	justSubmitted []int
	appliesLate   func() bool
	// unawaited is when a missing throttle was last set with no wait for the brokers to show it.
	unawaited time.Time
	// Each of these times a wait that can run out.
	unmarking, blocking, refusal, cleanUp, crowding, submitting, detaching, idling admin.Doubt
}

// Execute goes on until the run has ended, is detached, or must stop. A run
// that it leaves Unfinished can be resumed. c is a fresh, full observation.
func (e *Executor) Execute(ctx context.Context, c *cluster.Cluster) error {
	e.pilot, e.told = newPilot(e.Run, e.Now()), map[string]string{}
	e.pilot.literal = e.Literal
	e.appliesLate = sync.OnceValue(func() bool { return e.AppliesConfigsLate(ctx) })
	var err error
	if e.pilot.windows, err = window.Parse(e.Run.Settings.Windows); err != nil {
		return err
	}
	if _, err := e.observe(ctx, c); err != nil {
		return err
	}
	if outdated, err := e.show(ctx, c); err != nil {
		return err
	} else if outdated {
		c = nil
	}
	for pause := firstPause; ; pause, c = min(2*pause, Poll), nil {
		began := e.Now()
		c, err := e.observe(ctx, c)
		if err != nil {
			return err
		}
		acted, ended, err := e.advance(ctx, c)
		if ended || err != nil {
			return err
		}
		least := restFactor * min(e.Now().Sub(began), 4*Poll)
		if acted {
			pause, least = firstPause, 0
		}
		if err := e.rest(ctx, pause, least); err != nil {
			return err
		}
	}
}

// observe returns c if there is one, and otherwise waits for the cluster to answer.
func (e *Executor) observe(ctx context.Context, c *cluster.Cluster) (*cluster.Cluster, error) {
	scope := cluster.Everything()
	scope.Configs = !e.Literal || e.Run.Settings.Rate > 0 || e.Run.Settings.DiskRate > 0
	for failing := false; c == nil; failing = true {
		var err error
		switch c, err = e.Observe(ctx, scope); {
		case err == nil:
			continue
		case ctx.Err() != nil || errors.Is(err, cluster.ErrDenied) || e.Run.Settings.Detach:
			return nil, err
		case !failing:
			e.Watcher.Tell(fmt.Sprintf("Waiting for the cluster: %v.", err))
		}
		if err := e.Sleep(ctx, Poll); err != nil {
			return nil, err
		}
	}
	if e.Run.Settings.Throttle != journal.ThrottleOff {
		return c, c.Configs.DeniedFor(e.pilot.scope.Topics)
	}
	if e.Run.Marked {
		return c, c.Configs.BrokersDenied()
	}
	return c, nil
}

// advance takes one step.
func (e *Executor) advance(ctx context.Context, c *cluster.Cluster) (acted, ended bool, err error) {
	now := e.Now()
	orders, err := e.orders(ctx, c)
	if err != nil || e.isBlocked(now, orders) {
		return false, false, cmp.Or(err, e.tires(now, orders.Behind), e.checkDetaching(now, orders))
	}
	e.pilot.orders = orders
	updates := e.pilot.track(now, c)
	// A cancelled move gets its order back before the journal closes it, so that a crash cannot skip that.
	cancelled := lists.Filter(updates, func(u journal.Update) bool { return u.Phase == journal.Cancelled })
	after, err := e.restoreOrder(ctx, c, lists.Map(cancelled, func(u journal.Update) int { return u.Move }))
	if err != nil {
		return false, false, ctx.Err() // the next look says what is wrong with the cluster
	}
	e.update(updates)
	if e.unmarking.Lasts(now, orders.Stop && e.Run.Open() > 0, e.stopLag(now)) {
		return false, true, e.stop(ctx, c)
	}
	if e.unmarking.Open() {
		return false, false, nil
	}
	e.justSubmitted = nil
	if after != c {
		return true, false, nil // reordering took time, so look again
	}

	e.measure(now, c)
	next := e.pilot.decide(now, c)
	reading := e.report(now, next)
	if ended, err := e.conclude(ctx, next); ended || err != nil {
		return false, true, err
	}
	hindered := reading.Why != "" && reading.InFlight == 0 && !reading.Resting && !e.crowding.Open()
	if err := e.tires(now, reading.Waiting != "" || hindered); err != nil {
		return false, true, err
	}
	acted, err = e.apply(ctx, next)
	return acted, false, err
}

// conclude ends the run if the step leaves nothing to do, or nothing that can be done.
func (e *Executor) conclude(ctx context.Context, next step) (ended bool, err error) {
	settled := len(next.edits)+len(next.starts)+len(next.redirects)+len(next.elections) == 0
	if e.Run.Settings.Detach && e.Run.Open() > 0 {
		return e.concludeDetached(ctx, next, settled)
	}
	if e.Run.Open() == 0 && e.Now().Sub(e.unawaited) < admin.LongLag && e.appliesLate() {
		return false, nil // a throttle that does not show yet would be left behind
	}
	if over := e.Run.Open() == 0; over && (settled || e.cleanUp.Lasts(e.Now(), over, patience)) {
		if !settled {
			e.Watcher.Tell("Some throttles could not be cleared; kafka verify will clear them.")
		}
		return true, e.end(ctx, next.observed, e.Run.Outcome())
	}
	full := len(next.hindrances) > 0 && settled && len(next.observed.Moving()) == 0 &&
		!slices.ContainsFunc(next.hindrances, func(h hindrance) bool { return !h.lacksRoom })
	if e.crowding.Lasts(e.Now(), full, roomPatience) {
		return true, exit.Stuck.Errorf("%s; free some space, or resume with a lower --min-free", next.hindrances[0])
	}
	return false, nil
}

// concludeDetached ends a detached run once all is submitted and a later look has found its throttles in place.
func (e *Executor) concludeDetached(ctx context.Context, next step, settled bool) (ended bool, err error) {
	if len(next.hindrances) > 0 && len(next.starts) == 0 {
		return true, fmt.Errorf("%s; kafka reassign without --detach would wait for that", next.hindrances[0])
	}
	submitted := e.Run.Count(journal.Queued, journal.Starting) == 0
	// A reorder shows in a moment, and its election is worth waiting for.
	pending := slices.ContainsFunc(e.pilot.trackers,
		func(t tracker) bool { return t.p != nil && !t.p.Moving() && !t.p.MovingDirs() })
	if e.detaching.Lasts(e.Now(), submitted, 2*admin.UsualLag) || (submitted && settled && !pending) {
		return true, e.end(ctx, next.observed, journal.Detached)
	}
	if e.submitting.Lasts(e.Now(), !submitted, 3*patience) {
		return true, errors.New("the cluster did not take every move in time")
	}
	return false, nil
}

// Record changes the run, and has its ledger follow.
func (e *Executor) Record(event journal.Event) {
	event.Time = e.Now()
	e.Run.Apply(event)
	e.Claim.Append(event)
}

// update records new statuses, and tells of the moves that end badly.
func (e *Executor) update(updates []journal.Update) {
	if len(updates) == 0 {
		return
	}
	var setbacks []cluster.Setback
	for _, u := range updates {
		if u.Phase.Ended() && u.Phase != journal.Done {
			setbacks = append(setbacks, e.Run.Moves[u.Move].Because(u.Reason))
		}
	}
	for _, group := range cluster.GroupSetbacks(setbacks) {
		e.Watcher.Tell(group.String() + ".")
	}
	e.Record(journal.Event{Moves: updates})
}

func (e *Executor) tellOnce(key, text string) {
	if e.told[onceKey+key] == "" {
		e.told[onceKey+key] = text
		e.Watcher.Tell(text)
	}
}

// report tells each notice when it first appears, and updates the progress bar.
func (e *Executor) report(now time.Time, next step) progress.Reading {
	notices := e.pilot.notices(now, next)
	reading := e.pilot.reading(now, next.observed)
	if e.paused && next.paused == "" {
		e.Watcher.Tell("The cluster has healed; going on.")
		e.paused = false
	}
	if e.withheld && next.withheld == "" {
		e.Watcher.Tell("Going on.")
	}
	e.withheld = notices[withheldKey+next.withheld] != ""
	for _, key := range slices.Sorted(maps.Keys(notices)) {
		if e.told[key] == "" {
			e.Watcher.Tell(notices[key])
		}
		if strings.HasPrefix(key, pausedKey) {
			e.paused, reading.Waiting, reading.Why = true, "paused", next.paused
		} else if strings.HasPrefix(key, stalledKey) && reading.Waiting == "" {
			reading.Waiting, reading.Why = "stalled", notices[key]
		}
	}
	if idle := reading.InFlight+len(next.starts) == 0; reading.Why == "" && e.withheld {
		if reading.Why = next.withheld; idle {
			reading.Waiting = "waiting"
		}
	} else if reading.Why == "" && idle && len(next.hindrances) > 0 {
		reading.Why, reading.Resting = next.hindrances[0].String(), next.hindrances[0].reason == overruns
	}
	e.Claim.Report(reading)
	maps.DeleteFunc(e.told, func(key, _ string) bool { return !strings.HasPrefix(key, onceKey) })
	maps.Copy(e.told, notices)
	if !e.Run.Settings.Detach {
		e.Watcher.Progress(reading)
	}
	return reading
}
