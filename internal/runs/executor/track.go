package executor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/progress"
)

// electionPatience is how long a moved partition may wait for its preferred leader.
const electionPatience = time.Minute

// tracker is what a run knows of one move beyond the journal.
type tracker struct {
	p *cluster.Partition // in the latest observation
	// ready is set while a queued move's partition is as the run expects it.
	ready      bool
	odd        admin.Doubt   // a move that has just ended can look cancelled or changed
	placedAt   time.Time     // when its replicas were first seen in place
	notBefore  time.Time     // of its next submit or election
	after      *journal.Move // the partition's move in an earlier plan file, or nil
	refusals   int
	redirected bool
}

// track compares each open move with the cluster, and returns the statuses that change.
func (s *pilot) track(now time.Time, c *cluster.Cluster) []journal.Update {
	s.heedDemotions(c)
	var updates []journal.Update
	for i := range s.run.Moves {
		m, t := &s.run.Moves[i], &s.trackers[i]
		if m.Status.Phase.Ended() {
			t.p = nil
			continue
		}
		if t.awaitsTurn() {
			if t.after.Status.Phase.Ended() {
				updates = append(updates, journal.Update{Move: i, Status: skippedAfter(t.after.Status)})
			}
			continue
		}
		t.p, t.ready = m.In(c), false
		status, odd := t.judge(now, m)
		if _, yields := s.yielding(m); yields && status.Phase == journal.Done && now.Sub(t.placedAt) < electionPatience {
			status = journal.Status{Phase: journal.Started}
		}
		odd = odd && (t.p != nil || c.Partition(m.TopicPartition) == nil) // no lag explains a topic with a new id
		if believed := t.odd.Lasts(now, odd, admin.LongLag) || !odd; believed && status != m.Status {
			updates = append(updates, journal.Update{Move: i, Status: status})
		}
	}
	return updates
}

func (t *tracker) awaitsTurn() bool { return t.after != nil && t.after.Status.Phase != journal.Done }

func skippedAfter(earlier journal.Status) journal.Status {
	if earlier.Phase == journal.Deleted {
		return earlier
	}
	return journal.Status{Phase: journal.Changed,
		Reason: "its move in an earlier plan file was not made, so it was left alone"}
}

// judge returns the status that the observation suggests, and whether that is a surprise.
func (t *tracker) judge(now time.Time, m *journal.Move) (status journal.Status, odd bool) {
	p := t.p
	switch {
	case p == nil:
		return journal.Status{Phase: journal.Deleted, Reason: "the topic was deleted"}, true
	case m.Underway(p) && m.Status.Phase == journal.Queued && len(t.misplaced(m))+len(t.unseen(m)) > 0:
		t.ready = true // someone else began it, but not its moves between log dirs
		return m.Status, false
	case m.Underway(p) && m.Status.Phase == journal.Queued && progress.IsOverdue(p):
		t.ready = true // Kafka ends it when it is submitted again
		return m.Status, false
	case m.Underway(p) && m.AcceptsLoss && progress.IsOverdue(p): // an election does not end a move on KRaft
		return journal.Status{Phase: journal.Queued}, false
	case m.Underway(p):
		return journal.Status{Phase: journal.Started}, false
	case !p.Moving() && slices.Equal(p.Replicas, m.To.Replicas):
		// [1,2] -> [1,2,3] has these replicas while it moves, and in lagging metadata after a cancel.
		believed := !t.placedAt.IsZero() || t.odd.Lasted(now, admin.LongLag)
		awaited := m.Joining()
		if len(awaited) > 0 && len(cluster.Without(m.From.Replicas, m.To.Replicas)) == 0 {
			awaited = m.To.Replicas
		}
		if !believed && len(cluster.Without(awaited, p.ISR)) > 0 {
			return m.Status, true
		}
		return t.judgeDirs(now, m)
	case p.Moving() || !cluster.SameBrokers(p.Replicas, m.From.Replicas):
		return journal.Status{Phase: journal.Changed,
			Reason: fmt.Sprintf("someone else has moved it to %s, so it was left alone", units.IDs(p.Target()))}, true
	}
	// Submitting and cancelling a copy raises the leader epoch. If it has
	// risen we cannot rule that out, and must not submit again.
	return t.judgeUnmoved(m, len(m.Joining()) == 0 || p.LeaderEpoch == m.Status.Epoch)
}

// judgeUnmoved is for a move of which the cluster shows no trace.
func (t *tracker) judgeUnmoved(m *journal.Move, neverBegun bool) (status journal.Status, odd bool) {
	switch {
	case m.Status.Phase == journal.Queued:
		t.ready = true
		return m.Status, false
	case m.Status.Phase == journal.Starting && neverBegun:
		return journal.Status{Phase: journal.Queued}, true
	case m.Status.Phase == journal.Starting:
		return journal.Status{Phase: journal.Cancelled,
			Reason: "someone may have cancelled the move while the run was away, so it was not submitted again"}, true
	}
	return journal.Status{Phase: journal.Cancelled, Reason: journal.CancelledByOther}, true
}

// judgeDirs is for a move whose brokers are right.
func (t *tracker) judgeDirs(now time.Time, m *journal.Move) (status journal.Status, odd bool) {
	if misplaced := t.misplaced(m); len(misplaced) > 0 {
		if t.needsRedirect(m) {
			return journal.Status{Phase: journal.Started}, false
		}
		return t.judgeUnmoved(m, true)
	}
	if len(t.unseen(m)) > 0 {
		t.ready = m.Status.Phase == journal.Queued // so that the scheduler says what it waits for
		return m.Status, false
	}
	if slices.ContainsFunc(t.p.Logs,
		func(log cluster.Log) bool { return log.Future && m.Target().DirOf(log.Broker) != "" }) {
		return journal.Status{Phase: journal.Started}, false
	}
	if t.placedAt.IsZero() {
		t.placedAt = now
	}
	preferred, waited := m.To.Replicas[0], now.Sub(t.placedAt)
	switch {
	case t.p.Leader == preferred:
		return journal.Status{Phase: journal.Done}, false
	case waited >= electionPatience || (waited >= admin.LongLag && !t.p.InSync(preferred)):
		return journal.Status{Phase: journal.Done, Reason: fmt.Sprintf("moved, but its preferred leader, broker %d, "+
			"does not lead; run kafka leader-elect once it is in sync", preferred)}, false
	}
	return journal.Status{Phase: journal.Started}, false
}

// misplaced returns the replicas that are neither in the log dir asked for nor on their way there.
func (t *tracker) misplaced(m *journal.Move) []cluster.DirMove {
	var moves []cluster.DirMove
	for _, broker := range m.To.Replicas {
		dir, log := m.Target().DirOf(broker), cmp.Or(t.p.FutureOn(broker), t.p.LogOn(broker))
		if dir != "" && log != nil && log.Dir != dir {
			moves = append(moves, cluster.DirMove{TopicPartition: m.TopicPartition, Broker: broker, Dir: dir})
		}
	}
	return moves
}

// unseen returns the replicas that have a log dir asked for, and whose broker did not say where they are.
func (t *tracker) unseen(m *journal.Move) []int32 {
	return slices.DeleteFunc(slices.Clone(t.p.Original()), func(broker int32) bool {
		return m.Target().DirOf(broker) == "" || t.p.LogOn(broker) != nil
	})
}

// needsRedirect reports whether a new replica arrived in the wrong log dir. A
// broker forgets the one that we named if it restarts before the replica comes.
func (t *tracker) needsRedirect(m *journal.Move) bool {
	if t.redirected || t.p == nil || t.p.Moving() || !slices.Equal(t.p.Replicas, m.To.Replicas) ||
		m.Status.Phase == journal.Queued {
		return false
	}
	misplaced := t.misplaced(m)
	return len(misplaced) > 0 && !slices.ContainsFunc(misplaced,
		func(d cluster.DirMove) bool { return slices.Contains(m.From.Replicas, d.Broker) })
}
