package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/marks"
)

// mostPreviews bounds the tries of a retirement that others keep coming before.
const mostPreviews = 5

var errMarksChanged = exit.Changed.Errorf(
	"other hosts keep retiring brokers, and nothing changed; run the command again")

func (s sight) retiring() []int32 { return slices.Sorted(maps.Keys(marks.Of(s.Cluster).Retiring)) }

// checkOtherMarks refuses to mark a broker while another is being emptied, since that one's plan may need it.
func (s sight) checkOtherMarks(ids []int32) error {
	others := s.holding(cluster.Without(s.retiring(), ids))
	isNew := func(id int32) bool { return s.Broker(id) != nil && !slices.Contains(s.retiring(), id) }
	if len(others) == 0 || !slices.ContainsFunc(ids, isNew) {
		return nil
	}
	return exit.RunActive.Errorf("nothing changed, since %s has begun to retire %s, which still holds replicas; "+
		"wait until that is empty, plan for all at once with kafka retire %s, or take it back with kafka retire --undo %s",
		marks.Of(s.Cluster).Retiring[others[0]].By, units.Brokers(others), units.IDs(lists.Distinct(others, ids)),
		units.IDs(others))
}

// mark marks all of the nodes or none. Where another host's mark comes first, it checks everything again beside that.
func (r *retirer) mark(ctx context.Context, seen sight) (sight, error) {
	for range mostPreviews {
		err := r.markAsJudged(ctx, seen)
		if !errors.Is(err, errMarksChanged) {
			return seen, err
		}
		if seen, err = r.observe(ctx); err != nil {
			return seen, err
		}
		if _, _, err := r.preview(ctx, seen); err != nil {
			return seen, err
		}
	}
	return seen, errMarksChanged
}

// markAsJudged records the retirement, and each broker's own cordon before it replaces that.
func (r *retirer) markAsJudged(ctx context.Context, seen sight) error {
	topic, ownCordons := r.store.Topic, map[int32]*string{}
	var cordons []cluster.ConfigEdit
	for _, id := range lists.Filter(r.ids, seen.Answers) {
		own, supported, err := r.nodes.Cordon(ctx, id)
		if err != nil {
			return fmt.Errorf("nothing changed: %w", err)
		}
		if supported && own != "*" {
			ownCordons[id], cordons = &own, append(cordons, cordonEdit(id, "*"))
		}
	}
	if err := topic.Prepare(ctx, seen.Cluster, r.ids); err != nil {
		return err
	}
	judged := lists.Distinct(seen.retiring(), r.ids)
	if err := marks.Update(ctx, topic.Ledger, func(m *marks.Marks) error {
		if len(cluster.Without(slices.Collect(maps.Keys(m.Retiring)), judged)) > 0 {
			return errMarksChanged
		}
		r.marked = nil
		for _, id := range r.ids {
			mark, marked := m.Retiring[id]
			if !marked {
				mark, r.marked = marks.Retirement{By: topic.By.String(), Time: r.admin.Now()}, append(r.marked, id)
			}
			mark.Cordon = cmp.Or(mark.Cordon, ownCordons[id])
			m.Retiring[id] = mark
		}
		return nil
	}); err != nil {
		return err
	}
	if err := r.admin.Write(ctx, cordons); err != nil {
		r.session.Warn("new topics may still land there, and will be moved off again: %v", err)
	}
	return ctx.Err()
}

// takeMarksBack is for a drain that was refused after all. It leaves the marks to one that another host has begun.
func (r *retirer) takeMarksBack(ctx context.Context) error {
	if len(r.marked) == 0 {
		return nil
	}
	seen, err := r.observe(ctx)
	if err != nil {
		return err
	}
	if drain, _, err := r.session.Drain(ctx, seen.Cluster, r.marked); drain != "" || err != nil {
		return err
	}
	edits, err := r.uncordon(ctx, seen, r.marked)
	if err == nil {
		err = r.admin.Write(ctx, edits)
	}
	if err != nil {
		return err
	}
	return r.unmark(ctx, r.marked, false)
}

func (r *retirer) unmark(ctx context.Context, ids []int32, gone bool) error {
	if !r.store.Topic.Exists {
		return nil
	}
	return marks.Update(ctx, r.store.Topic.Ledger, func(m *marks.Marks) error {
		m.EndRetirement(ids, gone)
		return nil
	})
}

func cordonEdit(id int32, value string) cluster.ConfigEdit {
	return cluster.ConfigEdit{Resource: cluster.BrokerResource(id), Key: cluster.CordonKey, Value: value}
}
