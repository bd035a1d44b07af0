package heal

import (
	"context"
	"time"

	"kafka/internal/ledger"
	"kafka/internal/marks"
	"kafka/internal/runs/admin"
)

// Snooze holds back every host's healer for that long, or with 0 lets them go. It returns the end by a broker's clock.
func Snooze(ctx context.Context, a admin.Admin, topic *ledger.Topic, span time.Duration) (time.Time, error) {
	c, err := a.Observe(ctx, admin.ThrottleScope())
	if err == nil {
		err = topic.Prepare(ctx, c, nil)
	}
	if err != nil {
		return time.Time{}, err
	}
	until := topic.Time().Add(span)
	return until, ledger.Update(ctx, topic.Ledger, marks.RestraintsNote, func(r *marks.Restraints) error {
		if !r.SnoozedUntil.Equal(until) {
			r.SnoozedUntil, r.SnoozedBy, r.Unverified = until, topic.By.String(), false
		}
		return nil
	})
}
