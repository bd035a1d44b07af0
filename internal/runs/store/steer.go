package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
	"kafka/internal/throttle"
)

// Stopping is a request that runs start nothing more.
type Stopping struct {
	store *Store
	say   func(format string, args ...any)
	// Indirect is set where a holder learns of it late, through a config. Such a one may submit moves after it.
	Indirect bool
	// submitting holds the runs whose holders were about to submit moves.
	submitting []string
	// leftForAll is set once a config holds a cancel of whatever the topic has.
	leftForAll bool
}

// Stop begins such a request.
func (s *Store) Stop(say func(format string, args ...any)) *Stopping {
	return &Stopping{store: s, say: say}
}

// Run stops the run with that id, wherever it is kept.
func (r *Stopping) Run(ctx context.Context, c *cluster.Cluster, id string) error {
	s := r.store
	if e := s.file.State.Find(id); e != nil || marker.Has(c, id) {
		return r.local(ctx, c, id, e)
	}
	err := s.Topic.Unwritable
	if err == nil && s.Topic.State.Find(id).IsOpen() {
		var submitting bool
		if submitting, err = s.Topic.Cancel(ctx, id, ledger.Cancel{}); submitting {
			r.submitting = append(r.submitting, id)
		}
	}
	if err != nil {
		return r.leave(ctx, c, id, err)
	}
	return nil
}

// local stops a run that its host keeps. e is nil on any other host.
func (r *Stopping) local(ctx context.Context, c *cluster.Cluster, id string, e *ledger.Entry) error {
	file := r.store.file
	if e.HoldsCluster() && !marker.Has(c, id) { // a late broker may not show it yet
		r.Indirect = true
		_ = file.Write(ctx, marker.Remove(c, id, e.By.Host)) // a cluster may refuse markers altogether
	}
	edits := marker.Remove(c, id)
	slices.SortFunc(edits, func(a, b cluster.ConfigEdit) int { return strings.Compare(a.Key, b.Key) })
	if marker.Has(c, id) {
		r.Indirect = true
		if err := file.Edit(ctx, edits); err != nil {
			return err
		}
	}
	if e.IsOpen() {
		_, _ = file.Cancel(ctx, id, ledger.Cancel{}) // a cancel must work with no state directory to write
	}
	return ctx.Err()
}

// Unseen stops whatever run the topic holds, although that could not be read.
func (r *Stopping) Unseen(ctx context.Context, c *cluster.Cluster, cause error) error {
	return r.leave(ctx, c, "", cause)
}

// leave cancels a run of the topic's without the topic. With no id it cancels them all.
func (r *Stopping) leave(ctx context.Context, c *cluster.Cluster, id string, cause error) error {
	if r.leftForAll {
		return nil
	}
	if err := r.store.Topic.Edit(ctx, marker.LeaveCancel(c, marker.Cancel{Name: ledger.NewName(), Run: id})); err != nil {
		return fmt.Errorf("cannot stop the cluster's run: %w, and %w", cause, err)
	}
	stopped := "run " + id
	r.Indirect, r.leftForAll = true, id == ""
	if r.leftForAll {
		stopped = "any run that is kept in that topic"
	}
	r.say("Note: %s. So the cancel waits in the default broker config, where it stops %s. "+
		"kafka verify clears it from there, once it can write to the topic.", whyNot(cause), stopped)
	return nil
}

// AwaitSubmits waits for the moves that a holder recorded before it was stopped. It reports whether there were any.
func (r *Stopping) AwaitSubmits(ctx context.Context) bool {
	for _, id := range r.submitting {
		r.store.Topic.AwaitSubmits(ctx, id)
	}
	return len(r.submitting) > 0
}

// AwaitRelease gives the holder of a run that was stopped the time to let go.
func (s *Store) AwaitRelease(ctx context.Context, run *journal.Run) {
	if run.Home != journal.OwnFile && (run.Home == journal.HostLedger || s.Topic.Unwritable == nil) {
		s.ledgerOf(run).AwaitRelease(ctx, run.ID)
	}
	// Without the topic, only a process on this host can be waited for.
	clock := s.file.Clock
	for began := clock.Now(); s.Dir.AnyLocked(run.ID) && clock.Now().Sub(began) < ledger.Lease; {
		if clock.Sleep(ctx, 100*time.Millisecond) != nil {
			return
		}
	}
}

// Retract records that the moves of a detached run were cancelled. Only its history is at stake.
func (s *Store) Retract(ctx context.Context, run *journal.Run) {
	if run.Home == journal.HostLedger || (run.Home == journal.TopicLedger && s.Topic.Unwritable == nil) {
		_, _ = s.ledgerOf(run).Cancel(ctx, run.ID, ledger.Cancel{})
	}
}

// CloseFile adds the ending of a run that was stopped to its file, if this host has one that no process is to end.
func (s *Store) CloseFile(run *journal.Run) {
	if _, err := s.Dir.ReadFile(journal.FileName(run.ID)); err == nil && !s.Dir.AnyLocked(run.ID) {
		ended := *run
		ended.State, ended.Updated = run.Outcome(), s.file.Now()
		_ = journal.Save(s.Dir, &ended) // only what history shows with no cluster is at stake
	}
}

// GiveRate tells a run of a new rate.
func (s *Store) GiveRate(ctx context.Context, c *cluster.Cluster, id string, change throttle.Change) error {
	if marker.Has(c, id) {
		edits := marker.SetRate(c, id, true, change.Brokers, change.Rate)
		if !change.DiskOnly {
			edits = append(edits, marker.SetRate(c, id, false, change.Brokers, change.Rate)...)
		}
		return s.file.Write(ctx, edits)
	}
	if s.Topic.Unwritable != nil {
		return s.Topic.Unwritable
	}
	brokers := change.Brokers
	if brokers == nil {
		brokers = []int32{marker.AllBrokers}
	}
	if e := s.Topic.State.Find(id); e == nil || e.Job != job {
		return nil
	}
	return s.Topic.SetTerms(ctx, id, func(terms *ledger.Terms) {
		stored := ledger.Decode[settings](terms.Settings)
		for _, broker := range brokers {
			stored.Rates = stored.Rates.With(journal.Rate{Disk: true, Broker: broker, BytesPerSec: change.Rate})
			if !change.DiskOnly {
				stored.Rates = stored.Rates.With(journal.Rate{Broker: broker, BytesPerSec: change.Rate})
			}
		}
		terms.Settings = ledger.JSON(stored)
	})
}
