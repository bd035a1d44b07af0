package ledger

import (
	"context"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/runs/marker"
)

// Cancel ends a run without its holder. It reports whether that may be submitting changes all the same.
func (l *Ledger) Cancel(ctx context.Context, id string, how Cancel) (submitting bool, err error) {
	how.Reason = Clip(how.Reason, mostText)
	err = l.put(ctx, l.cancel(id, how))
	if err == nil {
		l.Prune(ctx)
	}
	e := l.State.Find(id)
	return e != nil && e.Progress.Submitting, err
}

func (l *Ledger) cancel(id string, how Cancel) record {
	return record{By: l.By, Cancel: &how}.about(kindCancel, id)
}

// owed returns the cancels that were left in the default broker config, and that the log does not have yet.
func (l *Ledger) owed(c *cluster.Cluster) []marker.Cancel {
	return lists.Filter(marker.Cancels(c), func(left marker.Cancel) bool {
		return l.inTopic && !slices.Contains(l.State.Heeded, left.Name)
	})
}

// IsCancelledIn reports whether the observation shows a cancel of that run which could not be written to the topic.
func (l *Ledger) IsCancelledIn(c *cluster.Cluster, id string) bool {
	return slices.ContainsFunc(l.owed(c), func(left marker.Cancel) bool { return left.Run == "" || left.Run == id })
}

// Heed records the cancels that were left in the default broker config, and then deletes them there.
// Each counts once, since a broker that lags may show it again to a later run.
func (l *Ledger) Heed(ctx context.Context, c *cluster.Cluster) error {
	if !l.inTopic || len(marker.Cancels(c)) == 0 {
		return nil
	}
	if err := l.Refresh(ctx); err != nil {
		return err
	}
	records := lists.Map(l.owed(c), func(left marker.Cancel) record {
		return record{kind: kindHeeded, subject: left.Name}
	})
	for _, e := range l.State.Runs {
		if e.IsUnfinished() && l.IsCancelledIn(c, e.ID) {
			records = append(records, l.cancel(e.ID, Cancel{}))
		}
	}
	if len(records) > 0 {
		if err := l.put(ctx, records...); err != nil {
			return err
		}
	}
	_ = l.Edit(ctx, marker.ForgetCancels(c)) // they no longer count, and the next command tries again
	return nil
}
