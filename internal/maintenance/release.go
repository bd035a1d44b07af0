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
	// Done is false after a dry run, and where there was nothing to release.
	Done bool `json:"released"`
}

// Release lifts the marks of those brokers and of their log dirs, once the person has agreed.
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
	named := lists.Filter(all.Bars, func(mark marks.Mark) bool { return slices.Contains(ids, mark.Broker) })
	r := Released{ClusterID: c.ID, Brokers: ids, Marks: append([]marks.Mark{}, named...)}
	unknown := lists.Filter(ids, func(id int32) bool {
		isMarked := slices.ContainsFunc(named, func(mark marks.Mark) bool { return mark.Broker == id })
		return !isMarked && c.Quorum.Voter(id) == nil
	})
	if err := c.CheckBrokers(unknown); err != nil {
		return r, exit.With(exit.BadInput, err)
	}
	if retiring := lists.Filter(ids, func(id int32) bool { return slices.Contains(c.Retiring, id) }); retiring != nil {
		return r, exit.Refuse("kafka retire has begun with %s, and nothing was released; to keep it, run "+
			"kafka retire --undo %s", units.Brokers(retiring), units.IDs(retiring))
	}
	if len(named) == 0 || dryRun {
		return r, nil
	}
	s.Say("%s", s.Name)
	for _, mark := range named {
		s.Say("To be released: %s.", mark)
	}
	if _, err := s.Confirm("Release " + units.Brokers(ids) + "?"); err != nil {
		return r, err
	}
	err = marks.Update(ctx, topic.Ledger, func(m *marks.Marks) error {
		m.Lift(named)
		return nil
	})
	r.Done = err == nil
	return r, err
}
