package steering

import (
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/runs/progress"
)

// copyKey names a copy from one observation to the next.
type copyKey struct {
	cluster.TopicPartition
	to          int32
	betweenDirs bool
}

func keyOf(replica progress.Copy) copyKey {
	return copyKey{replica.TopicPartition, replica.To, replica.BetweenDirs}
}

// advance is how far a copy has got, and since when.
type advance struct {
	bytes int64
	since time.Time
}

// advancing returns everyone's copies but those that lack a broker or stand still, which would hold a place for ever.
func (h *Helm) advancing() []progress.Copy {
	copies := slices.DeleteFunc(progress.Copies(h.c.Moving()), func(replica progress.Copy) bool {
		return !h.c.Answers(replica.From) || !h.c.Answers(replica.To)
	})
	advances := make(map[copyKey]advance, len(copies))
	for _, replica := range copies {
		last, known := h.advances[keyOf(replica)]
		if !known || last.bytes != replica.CopiedBytes {
			last = advance{replica.CopiedBytes, h.now}
		}
		advances[keyOf(replica)] = last
	}
	h.advances = advances
	return slices.DeleteFunc(copies, func(replica progress.Copy) bool {
		return h.now.Sub(advances[keyOf(replica)].since) >= progress.Window
	})
}
