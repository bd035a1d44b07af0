// Package marks keeps what people have decided about brokers, as a note in the cluster's ledger.
package marks

import (
	"context"
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
)

const (
	note     = "marks"
	keptGone = 200
)

// Marks are all of a cluster's.
type Marks struct {
	Retiring map[int32]Retirement `json:"retiring,omitempty"`
	// Gone holds the brokers whose retirement has ended, the latest last. It only tells a command that is run again from
	// a slip of the finger.
	Gone []int32 `json:"gone,omitempty"`
}

// Retirement is the mark of a broker that kafka retire has begun with.
type Retirement struct {
	By   string    `json:"by"`
	Time time.Time `json:"time,omitzero"`
	// Cordon is the broker's own cordoned.log.dirs from before. It is nil where that has not been touched.
	Cordon *string `json:"cordon,omitempty"`
}

// Of returns the marks that an observation shows.
func Of(c *cluster.Cluster) Marks { return ledger.Decode[Marks](c.Ledger.Notes[note]) }

// Show tells an observation that has the notes what they mean for plans.
func Show(c *cluster.Cluster) { c.Retiring = slices.Sorted(maps.Keys(Of(c).Retiring)) }

// Update changes the marks, all at once or not at all. change may be called again, on the marks as they then are.
func Update(ctx context.Context, l *ledger.Ledger, change func(*Marks) error) error {
	return ledger.Update(ctx, l, note, func(m *Marks) error {
		if m.Retiring == nil {
			m.Retiring = map[int32]Retirement{}
		}
		return change(m)
	})
}

// EndRetirement drops the brokers' marks. gone says that they have left the cluster, and are not back in service.
func (m *Marks) EndRetirement(ids []int32, gone bool) {
	for _, id := range ids {
		delete(m.Retiring, id)
	}
	if gone {
		all := slices.Concat(cluster.Without(m.Gone, ids), ids)
		m.Gone = all[max(len(all)-keptGone, 0):]
	}
}
