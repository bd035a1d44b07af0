package marks

import (
	"fmt"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
)

func TestPlacementsOfAnySizeFitTheNoteAndCoverWhatWasPlaced(t *testing.T) {
	now := time.Unix(1e9, 0)
	for _, size := range []struct{ topics, partitions, wantKept int }{{2, 4, 4}, {2, 40_000, 80_000}, {9000, 2, 18_000}} {
		c := &cluster.Cluster{}
		var placed []cluster.TopicPartition
		for n := range size.topics * size.partitions {
			tp := cluster.TopicPartition{Topic: fmt.Sprint("topic-", n/size.partitions), Partition: int32(n % size.partitions)}
			if c.Partitions = append(c.Partitions, cluster.Partition{TopicPartition: tp}); n%2 == 0 {
				placed = append(placed, tp)
			}
		}
		var m Marks
		m.Place(placed, now)
		text := ledger.JSON(m)
		m = ledger.Decode[Marks](text)
		kept, later := len(m.Placed(c, now.Add(PlacedFor))), len(m.Placed(c, now.Add(PlacedFor+time.Hour)))
		if kept != size.wantKept || later != 0 || len(text) > ledger.MostNoteBytes/2 {
			t.Errorf("%+v: %d bytes keep %d, and %d after a week", size, len(text), kept, later)
		}
	}
}
