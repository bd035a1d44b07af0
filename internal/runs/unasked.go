package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/lists"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/ledger"
	"kafka/internal/runs/undo"
)

// Unasked is a session that nobody attends. Its runs are always kept in the topic. It never lifts a pause, and it
// leaves a run queued when that cannot advance, or when anything but a person ends the process.
type Unasked struct {
	*Session
	// byPerson reports whether a person has interrupted the process.
	byPerson func() bool
	// turn is the one in which the run to begin was decided.
	turn int64
}

// Unattended makes the session one that nobody attends.
func (s *Session) Unattended(byPerson func() bool) *Unasked {
	s.unasked = &Unasked{Session: s, byPerson: byPerson}
	return s.unasked
}

// Inspect observes everything into State, the policy included. Unlike Survey it presumes no broker down.
func (u *Unasked) Inspect(ctx context.Context, traffic bool) (err error) {
	if traffic {
		err = u.Survey(ctx, true)
	} else {
		u.State, err = u.Observe(ctx, cluster.Everything().WithQuorum())
	}
	if err != nil {
		return err
	}
	return u.Policies.Load(ctx, u.State)
}

// Unusable says why one of our topics could not be relied on at the last look, or is nil.
func (u *Unasked) Unusable() error {
	if u.topic.shunned {
		return errors.New("KAFKA_RUNS=local keeps this host out of the topic " + cluster.RunsTopic)
	}
	return cmp.Or(u.topic.unwritable, u.Policies.Offline)
}

// Find reads a run and its moves from the topic. It may find none.
func (u *Unasked) Find(ctx context.Context, id string) (*journal.Run, error) {
	run, _, err := u.topic.ledger.Load(ctx, id)
	return run, err
}

// Note writes to the topic, which it makes if need be, and brings what State shows of the topic up to date.
func (u *Unasked) Note(ctx context.Context, write func(*ledger.Ledger) error) error {
	w := u.topic
	if !w.exists {
		if err := w.prepare(ctx, &journal.Run{}); err != nil {
			return err
		}
		w.exists = true
	}
	err := write(w.ledger)
	w.show(u.State)
	return err
}

// Check holds a plan against a cluster, and fails on any objection, even one that --force would lift.
func Check(c *cluster.Cluster, plan []cluster.Assignment, settings journal.Settings) (*Review, error) {
	r, err := propose(plan, false).review(c, Options{Settings: settings})
	if err == nil {
		err = r.Objections(false)
	}
	return r, err
}

// Begin carries out a checked plan as a run with that header, unless the turn in which it was decided has passed.
func (u *Unasked) Begin(ctx context.Context, header journal.Run, r *Review, turn int64) (Outcome, error) {
	u.turn = turn
	u.readRuns(ctx)
	header.Key, header.Moves, header.Unmet = header.Request, u.moves(r), r.Unmet
	if err := u.CheckAccess(ctx, header.Settings.Throttle != journal.ThrottleOff); err != nil {
		return Outcome{}, err
	}
	return u.launch(ctx, header, r, Options{})
}

// CarryOn takes over the cluster's run, as it is.
func (u *Unasked) CarryOn(ctx context.Context, id string) (Outcome, error) {
	if u.readRuns(ctx); u.find(id) == nil {
		return Outcome{}, ended(id)
	}
	return u.resume(ctx, u.find(id), Options{Resume: true})
}

// Withdraw ends a run that is of no more use, which is no person's cancel. Its moves in flight go on.
func (u *Unasked) Withdraw(ctx context.Context, id string) error {
	err := u.topic.wish(ctx, id, ledger.Wish{Cancel: true, Unasked: true})
	u.awaitSubmits(ctx)
	return err
}

// Untended reports whether our topics lack replicas that the cluster could give them, or have the wrong minimum.
func Untended(c *cluster.Cluster) bool {
	edits, moves := owntopic.Upkeep(c, nil, c.Retired())
	return len(edits)+len(moves) > 0
}

// Tend mends that.
func (u *Unasked) Tend(ctx context.Context) { u.tend(ctx, u.Admin, &journal.Run{}) }

// Stranded returns the request that cancels the moves in flight which have one of those replicas in their target.
func Stranded(c *cluster.Cluster, lost func(p *cluster.Partition, broker int32) bool) undo.Request {
	request := undo.Request{Plan: map[cluster.TopicPartition]cluster.Assignment{}}
	for _, p := range c.Moving() {
		if p.Moving() && slices.ContainsFunc(p.Target(), func(id int32) bool { return lost(p, id) }) {
			request.Plan[p.TopicPartition] = cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: p.Target()}
		}
	}
	return request
}

// clearTheWay is what a healer's run does before its moves, under its claim, so that no other healer does it too.
// It ends the run that it replaces, and cancels the stranded moves of the partitions that it is about to move.
func (s *Session) clearTheWay(ctx context.Context, own *executor.Executor) error {
	run, w := own.Run, s.topic
	if id := run.Remedy.Replaces; w.unfinished(id) != nil {
		if err := w.wish(ctx, id, ledger.Wish{Cancel: true, Unasked: true}); err != nil {
			return err
		}
	}
	for _, e := range w.ledger.State.Runs {
		if e.Head.ID != run.ID && e.IsUnfinished() && e.Progress.Starting > 0 {
			w.submitting = e.Head.ID
			s.awaitSubmits(ctx)
		}
	}
	if err := s.lookAgain(ctx); err != nil {
		return err
	}
	queued := map[cluster.TopicPartition]bool{}
	for i := range run.Moves {
		m := &run.Moves[i]
		queued[m.TopicPartition] = m.Status.Phase == journal.Queued && !m.Underway(m.In(s.State))
	}
	request := Stranded(s.State, func(p *cluster.Partition, id int32) bool {
		return queued[p.TopicPartition] && (!s.State.IsUp(id) || slices.Contains(p.Offline, id))
	})
	if len(request.Plan) == 0 {
		return nil
	}
	request.Known = journal.LastMoves(lists.Filter(s.runs, func(other *journal.Run) bool { return other.ID != run.ID }))
	cancelled, _, err := own.CancelMoves(ctx, s.State, request)
	if err != nil {
		return err
	}
	s.Cancelled(cancelled)
	return s.lookAgain(ctx)
}

// outbid is the end of a healer's run that did not open. It leaves no trace, since every broker's healer may try.
func (s *Session) outbid(log *journal.Log, cause error) error {
	s.Store.Discard(log.Run.ID)
	if cause == nil {
		return exit.RunActive.Errorf("another host has acted meanwhile")
	}
	return fmt.Errorf("no partition was moved: %w", cause)
}
