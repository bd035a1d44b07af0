package ledger

import (
	"context"
	"errors"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/runs/admin"
)

var errFenced = errors.New("not sent, since this process cannot be sure that the run is still its own")

// fence stands in for the fencing that Kafka lacks: it lets a holder's changes through only while its lease lasts.
// Every request renews the claim when that is due, so that a long wait does not let it lapse.
type fence struct {
	admin.Kafka
	holder *Holder
}

// Fenced returns the cluster as the run's job is to use it.
func (h *Holder) Fenced() admin.Admin {
	return admin.Admin{Kafka: fence{h.ledger.Kafka, h}, Clock: h.ledger.Clock}
}

func (f fence) renew(ctx context.Context) {
	if h := f.holder; !h.left && !h.ledger.within(h.renewed, 2*renewEvery) {
		_ = h.sync(ctx) // the lease runs out, and Orders says why
	}
}

// allows reports whether a change may be sent. A cancelled run may take back its last moves, even in an outage,
// unless another run has begun since.
func (f fence) allows(ctx context.Context) bool {
	if h := f.holder; h.stopping {
		_ = h.ledger.Refresh(ctx)
		return h.isLatest()
	}
	f.renew(ctx)
	return f.holder.holds()
}

// fenced sends a request, or fails each of its items.
func fenced[T any, K comparable, F ~map[K]error](
	ctx context.Context, f fence, send func(context.Context, []T) F, items []T, key func(T) K,
) F {
	if len(items) == 0 || f.allows(ctx) {
		return send(ctx, items)
	}
	failures := F{}
	for _, item := range items {
		failures[key(item)] = errFenced
	}
	return failures
}

func (f fence) Observe(ctx context.Context, scope cluster.Scope) (*cluster.Cluster, error) {
	if !f.holder.stopping {
		f.renew(ctx)
	}
	c, err := f.Kafka.Observe(ctx, scope)
	if e := f.holder.ledger.State.First(); err == nil && e != nil && e != f.holder.entry() {
		c.Runs = []cluster.Run{{ID: e.ID, Host: e.By.Host}}
	}
	return c, err
}

func (f fence) Configure(ctx context.Context, edits []cluster.ConfigEdit) map[cluster.Resource]error {
	if f.holder.stopping { // it only clears throttles, as anyone may
		return f.Kafka.Configure(ctx, edits)
	}
	return fenced(ctx, f, f.Kafka.Configure, edits, func(e cluster.ConfigEdit) cluster.Resource { return e.Resource })
}

func (f fence) Reassign(ctx context.Context, plan []cluster.Assignment) cluster.Failures {
	partition := func(a cluster.Assignment) cluster.TopicPartition { return a.TopicPartition }
	return fenced(ctx, f, f.Kafka.Reassign, plan, partition)
}

func (f fence) MoveLogs(ctx context.Context, moves []cluster.DirMove) cluster.Failures {
	partition := func(m cluster.DirMove) cluster.TopicPartition { return m.TopicPartition }
	return fenced(ctx, f, f.Kafka.MoveLogs, moves, partition)
}

func itself(tp cluster.TopicPartition) cluster.TopicPartition { return tp }

func (f fence) Cancel(ctx context.Context, partitions []cluster.TopicPartition) cluster.Failures {
	return fenced(ctx, f, f.Kafka.Cancel, partitions, itself)
}

func (f fence) Elect(ctx context.Context, partitions []cluster.TopicPartition) cluster.Failures {
	return fenced(ctx, f, f.Kafka.Elect, partitions, itself)
}

func (f fence) ElectUnclean(ctx context.Context, partitions []cluster.TopicPartition) cluster.Failures {
	return fenced(ctx, f, f.Kafka.ElectUnclean, partitions, itself)
}

// isLatest reports whether no run has taken the cluster since this one, but for those that went ahead and have ended.
func (h *Holder) isLatest() bool {
	runs := h.ledger.State.Runs
	return !slices.ContainsFunc(runs[slices.Index(runs, h.entry())+1:],
		func(e *Entry) bool { return e.IsUnfinished() || !e.Ahead })
}
