package runs

import (
	"cmp"
	"context"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/store"
	"kafka/internal/runs/undo"
)

// Check holds a plan against a cluster, and fails on any objection, even one that --force would lift.
func Check(c *cluster.Cluster, plan []cluster.Assignment, settings journal.Settings) (*Review, error) {
	r, err := propose(plan, false).review(c, Options{Settings: settings})
	if err == nil {
		err = r.Objections(false)
	}
	return r, err
}

// Begin carries out a checked plan as a run with that header, unless the turn in which it was decided has passed.
func (s *Session) Begin(
	ctx context.Context, c *cluster.Cluster, header journal.Run, r *Review, u store.Unattended,
) (Outcome, error) {
	c, known, err := s.current(ctx, c)
	if err == nil {
		err = s.CheckAccess(ctx, header.Settings.Throttle != journal.ThrottleOff)
	}
	if err != nil {
		return Outcome{}, err
	}
	header.Key, header.Moves, header.Unmet = Job{Words: header.Request}.Key(), r.moves(known), r.Unmet
	return s.launch(ctx, c, header, r, Options{Unattended: &u})
}

// CarryOn takes over a run in the topic, as it is.
func (s *Session) CarryOn(ctx context.Context, c *cluster.Cluster, id string, u store.Unattended) (Outcome, error) {
	found, err := s.Runs.InTopic(ctx, id)
	if found[id] == nil {
		return Outcome{}, cmp.Or(err, ledger.Ended(id))
	}
	return s.resume(ctx, c, found[id], Options{Resume: true, Unattended: &u})
}

// Withdraw ends a run that is of no more use, which is no person's cancel. Its moves in flight go on.
func Withdraw(ctx context.Context, l *ledger.Ledger, id string) error {
	_, err := l.Cancel(ctx, id, ledger.Cancel{Withdrawn: true})
	l.AwaitSubmits(ctx, id)
	return err
}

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

// clearObstacles is what a healer's run does before its moves, under its claim, so that no other healer does it too.
// It ends the run that it replaces, and cancels the stranded moves of the partitions that it is about to move.
func (s *Session) clearObstacles(
	ctx context.Context, c *cluster.Cluster, own *executor.Executor,
) (*cluster.Cluster, error) {
	run, l := own.Run, s.Runs.Topic.Ledger
	if id := run.Remedy.Replaces; l.State.Find(id).IsUnfinished() {
		if err := Withdraw(ctx, l, id); err != nil {
			return nil, err
		}
	}
	for _, e := range l.State.Holding() {
		if e.ID != run.ID {
			l.AwaitSubmits(ctx, e.ID)
		}
	}
	c, err := observeAgain(ctx, s.Admin, c)
	if err != nil {
		return nil, err
	}
	queued := map[cluster.TopicPartition]bool{}
	for i := range run.Moves {
		m := &run.Moves[i]
		queued[m.TopicPartition] = m.Status.Phase == journal.Queued && !m.Underway(m.In(c))
	}
	request := Stranded(c, func(p *cluster.Partition, id int32) bool {
		return queued[p.TopicPartition] && (!c.IsUp(id) || slices.Contains(p.Offline, id))
	})
	if len(request.Plan) == 0 {
		return c, nil
	}
	latest, _ := s.Runs.Latest(ctx, c) // only the order of replicas is at stake
	request.Known = journal.LastMoves(lists.Filter(latest, func(other *journal.Run) bool { return other.ID != run.ID }))
	cancelled, _, err := own.CancelMoves(ctx, c, request)
	if err != nil {
		return nil, err
	}
	s.Cancelled(cancelled)
	return observeAgain(ctx, s.Admin, c)
}
