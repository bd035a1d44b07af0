package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/runs/admin"
	"kafka/internal/trust"
)

// Locks are this host's. A process keeps one for each of its claims, so that its death need not be waited out.
type Locks interface {
	Lock(name string) (unlock func(), err error)
	// Locked tells whether there is a lock of that name, and whether a process has it.
	Locked(name string) (exists, held bool)
}

// Ledger is one process's view of a log.
type Ledger struct {
	Log owntopic.Log
	admin.Admin
	Locks Locks
	// Book has the cluster's digests. It is nil for a file, which only this host can write.
	Book      *trust.Book
	ClusterID string
	By        Person
	// State is as of the last reading that worked.
	State State

	// inTopic is set where the log is the cluster's topic, which can be deleted, and be down when a cancel comes.
	inTopic bool
	// from is where the latest summary leaves off, and read when that was learnt.
	from     int64
	read     time.Time
	standIns map[string]standIn
}

// Refresh reads the log to its end, and holds what it says against the digests.
func (l *Ledger) Refresh(ctx context.Context) error {
	if err := l.readTail(ctx); err != nil {
		return err
	}
	if err := l.verify(ctx); err != nil {
		return err
	}
	if newest := l.State.newest; newest > 0 && l.Book.Admits(newest) {
		return ErrNewer
	}
	return nil
}

// Time returns that of the last record. Where no broker's clock gave it, its writer could have given any.
func (l *Ledger) Time() time.Time {
	if l.State.Epoch < 0 {
		return l.Now()
	}
	return l.State.Now
}

func (l *Ledger) newState() *State { return &State{clusterID: l.ClusterID, summarized: -1} }

func (l *Ledger) readTail(ctx context.Context) error {
	const lastWrites = 4
	from := l.from
	if l.read.IsZero() {
		end, err := l.Log.End(ctx)
		if err != nil {
			return l.forgetIfAbsent(err)
		}
		from = max(end-lastWrites, 0)
	}
	for reach := int64(4 * lastWrites); ; reach *= 8 {
		var tail []owntopic.Record
		end, err := l.Log.Read(ctx, from, func(raw owntopic.Record) {
			if kind, _ := splitKey(raw.Key); isBulk(kind) {
				raw.Value = nil
			}
			tail = append(tail, raw)
		})
		if err != nil {
			return l.forgetIfAbsent(err)
		}
		state := l.lastSummary(tail)
		switch {
		case (state == nil || !state.isUpgraded) && from > 0: // one of the old format counts only if there is no other
			from = max(min(from, end)-reach, 0)
			continue
		case state == nil:
			state = l.newState()
		case state.Through < from:
			from = state.Through
			continue
		}
		from = state.Through
		state.fold(tail)
		state.Through = max(state.Through, end)
		l.State, l.from, l.read = *state, from, l.Now()
		return nil
	}
}

func (l *Ledger) forgetIfAbsent(err error) error {
	if errors.Is(err, owntopic.ErrAbsent) {
		l.forget()
	}
	return err
}

func (l *Ledger) forget() { l.State, l.from, l.read, l.standIns = State{}, 0, time.Time{}, nil }

func (l *Ledger) lastSummary(tail []owntopic.Record) (last *State) {
	for _, raw := range slices.Backward(tail) {
		if raw.Key != kindSummary {
			continue
		}
		r, err := l.newState().decode(raw)
		if err != nil || (last != nil && r.Version != Version) {
			continue
		}
		last = r.Summary
		last.clusterID, last.summarized, last.isUpgraded = l.ClusterID, raw.Offset, r.Version == Version
		if last.isUpgraded {
			break
		}
	}
	return last
}

// put appends records and a summary, and reads the log through them.
func (l *Ledger) put(ctx context.Context, records ...record) error {
	const freshEnough = 2 * time.Second // for the topic not to have been deleted, made again and filled
	if l.read.IsZero() || !l.within(l.read, freshEnough) {
		if err := l.Refresh(ctx); err != nil {
			return err
		}
	}
	// The name tells the summaries of two writers who have read the same from one that someone has replayed.
	offset, err := l.append(ctx, append(records, record{kind: kindSummary, Claim: NewName(), Summary: &l.State})...)
	if err == nil {
		err = l.Refresh(ctx)
	}
	if err == nil && l.State.Through <= offset+int64(len(records)) {
		err = fmt.Errorf("the topic %s does not show yet what was written to it", cluster.RunsTopic)
	}
	return err
}

// append tries twice, since a first write is refused once the leader has changed. No record counts twice.
func (l *Ledger) append(ctx context.Context, records ...record) (int64, error) {
	batch := make([]owntopic.Record, len(records))
	for i, r := range records {
		r.After, r.Cluster = l.State.Through, l.ClusterID
		batch[i] = r.encode()
	}
	offset, err := l.Log.Append(ctx, batch...)
	if errors.Is(err, cluster.ErrRefused) && !errors.Is(err, cluster.ErrDenied) {
		offset, err = l.Log.Append(ctx, batch...)
	}
	return offset, l.forgetIfAbsent(err)
}

// within reports whether less than that has passed. A monotonic clock stands still while its machine is suspended,
// and a wall clock can be set back, so both must agree.
func (l *Ledger) within(since time.Time, span time.Duration) bool {
	now := l.Now()
	return now.Sub(since) < span && now.Round(0).Sub(since.Round(0)) < span
}

// Touch shows that the log can be written. It leaves a summary past all that the log holds, and State.Now is then now.
func (l *Ledger) Touch(ctx context.Context) error { return l.put(ctx) }
