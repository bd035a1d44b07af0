package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
)

// Topic is the ledger in the cluster's topic, and what the latest observation said of that.
type Topic struct {
	*Ledger
	// Shunned keeps new runs out of it. Those that are there are still seen and steered.
	Shunned bool

	Exists bool
	// Unread says why it cannot be read, and Unwritable why not written.
	Unread, Unwritable error
}

// InTopic returns the ledger of a log that is the cluster's topic.
func InTopic(l Ledger, shunned bool) *Topic {
	l.inTopic = true
	l.Book.Inherit(l.inheritance)
	return &Topic{Ledger: &l, Shunned: shunned}
}

// Read brings the State up to date. The observation spares it every request that could only fail, so that an outage
// of the topic costs no time.
func (t *Topic) Read(ctx context.Context, c *cluster.Cluster) {
	p := c.Partition(cluster.TopicPartition{Topic: cluster.RunsTopic})
	switch err := t.Book.Read(ctx, false); {
	case p == nil && !c.HasLogsOf(cluster.RunsTopic):
		t.Unread = owntopic.ErrAbsent
	case p != nil && !c.Answers(p.Leader):
		t.Unread = fmt.Errorf("the topic %s is offline", cluster.RunsTopic)
	case err != nil:
		t.Unread = err
	default:
		t.Unread = t.Refresh(ctx)
	}
	t.Exists = !errors.Is(t.Unread, owntopic.ErrAbsent)
	if !t.Exists {
		t.Unread = nil
		t.forget()
	}
	t.Unwritable = t.Unread
	if t.Unread == nil && p != nil && len(p.ISR) < min(c.Topics[p.Topic].MinISR, len(p.Replicas)) {
		t.Unwritable = fmt.Errorf("the topic %s has too few replicas in sync to be written", cluster.RunsTopic)
	}
}

// Check fails unless the topic can be used for that job, which would make it if need be.
func (t *Topic) Check(ctx context.Context, c *cluster.Cluster, job string, leaving []int32) error {
	if t.Shunned {
		return exit.Settings.Errorf("%s is kept in the topic %s, which KAFKA_RUNS=local forbids; unset that",
			job, cluster.RunsTopic)
	}
	err := t.Unwritable
	if err == nil && !t.Exists {
		err = owntopic.MayCreate(ctx, t.Log, c, leaving)
	}
	if err != nil {
		return fmt.Errorf("nothing changed, since %s is kept in the cluster: %w", job, err)
	}
	return nil
}

// Prepare sees to it that the topic is there, can be written, and owes no cancel that would hit a new run.
// A new topic keeps off the brokers that are leaving.
func (t *Topic) Prepare(ctx context.Context, c *cluster.Cluster, leaving []int32) error {
	if t.Unwritable != nil {
		return t.Unwritable
	}
	if !t.Exists {
		if err := owntopic.Create(ctx, t.Log, c, slices.Concat(leaving, c.Retired())); err != nil {
			return err
		}
		t.Exists = true
	}
	if p := c.Partition(cluster.TopicPartition{Topic: cluster.RunsTopic}); p != nil && t.State.Through == 0 {
		_ = t.Write(ctx, owntopic.Adopt(p)) // an administrator who made it may have locked its settings too
	}
	if err := t.Touch(ctx); err != nil {
		return err
	}
	return t.Heed(ctx, c)
}

// MayHideRun reports whether the topic is there, is unread, and could hold a run.
func (t *Topic) MayHideRun(ctx context.Context) bool {
	if !errors.Is(t.Unread, cluster.ErrDenied) {
		return t.Unread != nil
	}
	end, err := t.Log.End(ctx) // which needs only Describe
	return err != nil || end > 0
}

// remake makes the topic again, after it was deleted under a run.
func (l *Ledger) remake(ctx context.Context, leaving []int32) error {
	c, err := l.Observe(ctx, cluster.Scope{})
	if err != nil {
		return err
	}
	if err := owntopic.Create(ctx, l.Log, c, leaving); err != nil {
		return err
	}
	return l.Refresh(ctx)
}
