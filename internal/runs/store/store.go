// Package store keeps runs of moves. Each lives in one ledger: the cluster's topic, or where that cannot be used, a
// file on its host, and then it has a marker in the cluster. The host also keeps a file from which to undo it.
package store

import (
	"context"
	"errors"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/ledger"
	"kafka/internal/marks"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
)

// Dir is this host's directory for the cluster.
type Dir interface {
	journal.Files
	ledger.Locks
	AnyLocked(prefix string) bool
	Log() owntopic.Log
}

// Store is one command's view of a cluster's runs.
type Store struct {
	Topic *ledger.Topic
	Dir   Dir
	file  *ledger.Ledger
}

// New returns the store over that topic and directory. With local, new runs keep out of the topic.
func New(inTopic ledger.Ledger, dir Dir, local bool) *Store {
	inTopic.Locks = dir
	onHost := inTopic
	onHost.Log, onHost.Book = dir.Log(), nil
	return &Store{Topic: ledger.InTopic(inTopic, local), file: &onHost, Dir: dir}
}

// Admin returns the cluster, with the topic's runs and notes added to each observation that would show a marker.
func (s *Store) Admin() admin.Admin {
	return admin.Admin{Kafka: withRuns{s.Topic.Kafka, s}, Clock: s.Topic.Clock}
}

type withRuns struct {
	admin.Kafka
	store *Store
}

func (k withRuns) Observe(ctx context.Context, scope cluster.Scope) (*cluster.Cluster, error) {
	c, err := k.Kafka.Observe(ctx, scope)
	if err == nil && scope.Configs && scope.Topics == nil {
		k.store.Topic.Read(ctx, c)
		k.store.Show(c)
	}
	return c, err
}

// Show gives an observation what the topic said when it was last read.
func (s *Store) Show(c *cluster.Cluster) {
	t := s.Topic
	c.Runs = nil
	c.Ledger = cluster.Ledger{Now: t.Time(), Epoch: t.State.Epoch, Turn: t.State.Turn}
	c.Ledger.AwaitsDigests = t.Book != nil && t.Book.Unread == nil && !t.Book.Enforced()
	c.Ledger.Notes, c.Ledger.Unproven = t.Notes()
	if t.Unread == nil {
		c.Ledger.Suspects = t.Suspects()
	}
	if !errors.Is(t.Unread, cluster.ErrDenied) {
		c.RunsUnread = t.Unread
	}
	for _, e := range t.State.Holding() {
		if !t.IsCancelledIn(c, e.ID) {
			c.Runs = append(c.Runs, Report(t.Ledger, e))
		}
	}
	for _, e := range t.State.Runs {
		if e.Job == job {
			c.Ledger.Recent = append(c.Ledger.Recent, recent(t.Ledger, e))
		}
	}
	marks.Show(c)
}

// ledgerOf returns the ledger in which a run lives.
func (s *Store) ledgerOf(run *journal.Run) *ledger.Ledger {
	if run.Home == journal.HostLedger {
		return s.file
	}
	return s.Topic.Ledger
}

// hasTopic reports whether the topic is there, and was read.
func (s *Store) hasTopic() bool { return s.Topic.Exists && s.Topic.Unread == nil }
