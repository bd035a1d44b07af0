package marks

import (
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
	"kafka/internal/lists"
)

const (
	// PlacedFor is how long the healer's rebalancing leaves alone what a person has placed by a plan file.
	PlacedFor = 7 * cluster.Day
	// mostPlacementBytes leaves most of the note to the marks.
	mostPlacementBytes = ledger.MostNoteBytes / 3
)

// Placement is the partitions that people placed by plan files within one hour.
type Placement struct {
	Time time.Time `json:"time"`
	// Topics has their numbers. Where those take too much room, it has only the topics, and at last none, for all.
	Topics map[string][]int32 `json:"topics,omitempty"`
}

// Place records that a person has placed these partitions.
func (m *Marks) Place(partitions []cluster.TopicPartition, now time.Time) {
	if len(partitions) == 0 {
		return
	}
	now = now.Truncate(time.Hour).Add(time.Hour).UTC()
	m.Placements = lists.Filter(m.Placements, func(p Placement) bool { return now.Sub(p.Time) <= PlacedFor })
	at := slices.IndexFunc(m.Placements, func(p Placement) bool { return p.Time.Equal(now) })
	if at < 0 {
		at, m.Placements = len(m.Placements), append(m.Placements, Placement{now, map[string][]int32{}})
	}
	placed := &m.Placements[at]
	added := map[string][]int32{}
	for _, tp := range partitions {
		added[tp.Topic] = append(added[tp.Topic], tp.Partition)
	}
	for topic, numbers := range added {
		if earlier, named := placed.Topics[topic]; placed.Topics != nil && (!named || earlier != nil) {
			placed.Topics[topic] = lists.Distinct(earlier, numbers)
		}
	}
	if len(ledger.JSON(m.Placements)) > mostPlacementBytes {
		for _, topic := range slices.Collect(maps.Keys(placed.Topics)) {
			placed.Topics[topic] = nil
		}
	}
	if len(ledger.JSON(m.Placements)) > mostPlacementBytes {
		placed.Topics = nil
	}
}

// Placed returns the partitions that people have placed within the last week.
func (m Marks) Placed(c *cluster.Cluster, now time.Time) (placed []cluster.TopicPartition) {
	recent := lists.Filter(m.Placements, func(p Placement) bool { return now.Sub(p.Time) <= PlacedFor })
	for i := 0; len(recent) > 0 && i < len(c.Partitions); i++ {
		if tp := c.Partitions[i].TopicPartition; slices.ContainsFunc(recent, func(p Placement) bool { return p.has(tp) }) {
			placed = append(placed, tp)
		}
	}
	return placed
}

func (p Placement) has(tp cluster.TopicPartition) bool {
	numbers, named := p.Topics[tp.Topic]
	_, numbered := slices.BinarySearch(numbers, tp.Partition)
	return len(p.Topics) == 0 || numbered || (named && numbers == nil)
}
