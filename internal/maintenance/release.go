package maintenance

import (
	"context"
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/runs"
)

// Released is the outcome of Release.
type Released struct {
	ClusterID string       `json:"cluster_id"`
	Brokers   []int32      `json:"brokers"`
	Marks     []marks.Mark `json:"marks"`
	// Reservations holds those that nobody had ended.
	Reservations []marks.Stop `json:"reservations"`
	// Done is false after a dry run, and where there was nothing to release.
	Done bool `json:"released"`
}

// Release ends the reservations of those nodes. It lifts the marks on them and on their log dirs once the person has
// agreed.
func Release(ctx context.Context, s *runs.Session, ids []int32, dryRun bool) (Released, error) {
	c, err := s.Observe(ctx, cluster.Everything().WithQuorum())
	if err != nil {
		return Released{}, err
	}
	topic, all := s.Runs.Topic, marks.Of(c)
	if topic.Unwritable != nil {
		return Released{}, fmt.Errorf("nothing was released: %w", topic.Unwritable)
	}
	all.MarkEmptied(c, topic.Time())
	// This host's clock must not hide a reservation that others still count.
	reserved := among(ids, marks.Nodes(marks.Recorded(topic.Ledger)))
	stops := lists.Filter(marks.Stops(marks.Recorded(topic.Ledger)), func(stop marks.Stop) bool {
		return slices.Contains(ids, stop.Node)
	})
	freed := cluster.Without(ids, among(reserved, c.Retiring))
	named := lists.Filter(all.Bars, func(mark marks.Mark) bool { return slices.Contains(freed, mark.Broker) })
	r := Released{
		ClusterID: c.ID, Brokers: ids, Marks: append([]marks.Mark{}, named...),
		Reservations: append([]marks.Stop{}, stops...),
	}
	unknown := lists.Filter(cluster.Without(ids, reserved), func(id int32) bool {
		isMarked := slices.ContainsFunc(named, func(mark marks.Mark) bool { return mark.Broker == id })
		return !isMarked && c.Quorum.Voter(id) == nil
	})
	if err := c.CheckBrokers(unknown); err != nil {
		return r, exit.With(exit.BadInput, err)
	}
	if retiring := among(freed, c.Retiring); retiring != nil {
		return r, exit.Refuse("kafka retire has begun with %s, and nothing was released; to keep it, run "+
			"kafka retire --undo %s", units.Brokers(retiring), units.IDs(retiring))
	}
	if len(named)+len(reserved) == 0 || dryRun {
		return r, nil
	}
	if len(named) > 0 {
		err = liftMarks(ctx, s, ids, named)
	}
	if err == nil && len(reserved) > 0 {
		err = marks.Release(ctx, topic.Ledger, reserved)
	}
	r.Done = err == nil
	return r, err
}

func liftMarks(ctx context.Context, s *runs.Session, ids []int32, named []marks.Mark) error {
	s.Say("%s", s.Name)
	for _, mark := range named {
		s.Say("To be released: %s.", mark)
	}
	if _, err := s.Confirm("Release " + units.Brokers(ids) + "?"); err != nil {
		return err
	}
	return marks.Update(ctx, s.Runs.Topic.Ledger, func(m *marks.Marks) error {
		m.Lift(named)
		return nil
	})
}
