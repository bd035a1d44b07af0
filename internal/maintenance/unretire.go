package maintenance

import (
	"context"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/marks"
	"kafka/internal/runs"
)

// Unretire takes a retirement back: the cordon, the drain and the mark. Replicas that have left stay where they are.
func Unretire(ctx context.Context, s *runs.Session, nodes Nodes, ids []int32, dryRun bool) (*Retirement, error) {
	r, seen, err := newRetirer(ctx, s, nodes, ids, dryRun)
	if err != nil {
		return nil, err
	}
	if err := s.Runs.Topic.Check(ctx, seen.Cluster, "a retirement", nil); err != nil {
		return nil, err
	}
	edits, err := r.uncordon(ctx, seen, r.ids)
	if err != nil {
		return nil, err
	}
	marked := among(r.ids, seen.retiring())
	if err := s.Policies.Load(ctx, seen.Cluster); err != nil {
		return nil, err
	}
	drain, plan, err := s.Drain(ctx, seen.Cluster, marked)
	if err != nil {
		return nil, err
	}
	var steps []string
	if len(edits) > 0 {
		steps = append(steps, "lift the cordon")
	}
	if drain != "" {
		steps = append(steps, "cancel run "+drain+", which is emptying it")
	}
	if len(marked) > 0 {
		steps = append(steps, "drop the mark of "+r.result.Name(marked))
	}
	for _, id := range r.ids {
		if seen.Policy != nil && slices.Contains(seen.Policy.Retired, id) {
			r.note("the policy still lists broker %d as retired", id)
		}
		if seen.Quorum != nil && seen.Quorum.IsDynamic() && seen.Quorum.Voter(id) == nil && len(seen.holding(r.ids)) == 0 {
			r.note("if node %d was a voter, Apache's kafka-metadata-quorum.sh add-controller makes it one again", id)
		}
	}
	if dryRun || len(steps) == 0 {
		r.result.Steps = steps
		return &r.result, nil
	}
	s.Say("%s", s.Name)
	for _, step := range steps {
		s.Say("It will %s.", step)
	}
	if _, err := s.Confirm("Put " + r.result.Name(r.ids) + " back in service?"); err != nil {
		return nil, err
	}
	if err := s.Write(ctx, edits); err != nil {
		return nil, err
	}
	if drain != "" {
		cancelled, err := s.With(&agreed{Console: s.Console}).Cancel(ctx, runs.CancelOptions{Plan: plan})
		if err != nil {
			return nil, err
		}
		s.Cancelled(cancelled.Cancelled)
	}
	if len(marked) > 0 {
		err = r.unmark(ctx, marked, false)
	}
	if err == nil {
		r.result.Restored = r.ids
	}
	return &r.result, err
}

// uncordon returns the edits that put back what retire has changed, also for a new broker with a retired one's id.
func (r *retirer) uncordon(ctx context.Context, seen sight, ids []int32) (edits []cluster.ConfigEdit, err error) {
	all := marks.Of(seen.Cluster)
	for _, id := range ids {
		mark, marked := all.Retiring[id]
		if mark.Cordon == nil && (marked || !slices.Contains(all.Gone, id)) {
			continue
		}
		if !seen.Answers(id) {
			return nil, exit.Unsafe.Errorf("nothing changed, since only broker %d itself can lift its cordon; start it", id)
		}
		own, _, err := r.nodes.Cordon(ctx, id)
		if err != nil {
			return nil, err
		}
		if edit := cordonEdit(id, ""); own == "*" {
			if mark.Cordon != nil {
				edit.Value = *mark.Cordon
			}
			edits = append(edits, edit)
		}
	}
	return edits, nil
}
