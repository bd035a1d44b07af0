package maintenance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/runs/admin"
)

// release is for empty nodes. It takes them out of the quorum, clears the rates of those that run, and takes the others
// out of the cluster. It returns the last that it saw of the cluster, where replicas may have landed on them.
func (r *retirer) release(ctx context.Context, seen sight) (_ sight, err error) {
	if blind := seen.blindSpots(stop{}); len(blind) > 0 {
		return seen, exit.Stuck.Errorf("%s may not be empty, since %s", r.result.Name(r.ids), blind[0])
	}
	running := lists.Filter(r.ids, seen.runs)
	if seen, err = r.removeVoters(ctx, seen); err != nil {
		return seen, err
	}
	var edits []cluster.ConfigEdit
	for _, id := range running {
		for _, key := range slices.Sorted(maps.Keys(seen.Configs.Brokers[id])) {
			rates := []string{cluster.LeaderRateKey, cluster.FollowerRateKey, cluster.DiskRateKey}
			if slices.Contains(rates, strings.TrimPrefix(key, cluster.LentPrefix)) {
				edits = append(edits, cluster.ConfigEdit{Resource: cluster.BrokerResource(id), Key: key})
			}
		}
	}
	if err := r.admin.Edit(ctx, edits); err != nil {
		return seen, err
	}
	if stopped := cluster.Without(r.ids, running); len(stopped) > 0 {
		if seen, err = r.remove(ctx, seen, stopped); err != nil || len(seen.holding(r.ids)) > 0 {
			return seen, err
		}
	}
	voting := among(r.ids, seen.voters())
	r.result.CanStop = append(r.result.CanStop, cluster.Without(running, voting)...)
	if r.result.Voting = voting; len(voting) > 0 {
		return seen, seen.stillVoting(voting)
	}
	return seen, nil
}

// runs reports whether the node answers as a broker, or else reads the controllers' log.
func (s sight) runs(id int32) bool {
	if s.Broker(id) != nil || s.Quorum == nil {
		return s.Answers(id)
	}
	return slices.Contains(s.Quorum.Observers, id) || len(s.away([]int32{id})) == 0
}

// whyRunning gives any sign that one of the brokers runs. One that is fenced may be starting, or cut off.
func (r *retirer) whyRunning(ctx context.Context, s sight, ids []int32) string {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	for _, id := range ids {
		switch b, q := s.Broker(id), s.Quorum; {
		case s.IsUp(id):
			return fmt.Sprintf("the cluster lists broker %d as up", id)
		case q != nil && len(q.Voters) == 0:
			return s.quorumReasons(stop{})[0].Text
		case q != nil && slices.Contains(q.Observers, id):
			return r.result.Name([]int32{id}) + " still reads from the controllers"
		case b != nil && b.Address != "" && !slices.ContainsFunc(s.Brokers, func(other cluster.Broker) bool {
			return !other.Down && other.Address == b.Address
		}):
			if _, err := r.nodes.Tether(ctx, b.Address, true); err == nil {
				return fmt.Sprintf("broker %d answers at %s", id, b.Address)
			}
		}
	}
	return ""
}

// remove unregisters brokers that are stopped and empty, looks once more for replicas, and drops their marks.
func (r *retirer) remove(ctx context.Context, seen sight, ids []int32) (sight, error) {
	err := r.await(ctx, 2*admin.WorstLag, 2, func(s sight) string {
		seen = s
		return r.whyRunning(ctx, s, ids)
	})
	if why, ok := errors.AsType[gaveUp](err); ok {
		return seen, exit.Stuck.Errorf("nothing was unregistered, since %s; stop it, and run the command again", string(why))
	}
	if err != nil || len(seen.holding(r.ids)) > 0 {
		return seen, err
	}
	if err := r.unregister(ctx, seen, ids); err != nil {
		return seen, err
	}
	err = r.await(ctx, admin.WorstLag, 2, func(s sight) string {
		seen = s
		listed := lists.Filter(ids, func(id int32) bool { return s.Broker(id) != nil })
		if len(listed) > 0 && len(s.holding(r.ids)) == 0 {
			return "the cluster still lists " + units.Brokers(listed)
		}
		return ""
	})
	if why, ok := errors.AsType[gaveUp](err); ok {
		return seen, exit.Stuck.Errorf("%s; see that it is stopped, and run the command again", string(why))
	}
	if err != nil || len(seen.holding(r.ids)) > 0 {
		return seen, err
	}
	retiring := marks.Of(seen.Cluster).Retiring
	if err := r.unmark(ctx, ids, true); err != nil {
		return seen, err
	}
	if r.store.Topic.Exists {
		_ = marks.Release(ctx, r.store.Topic.Ledger, ids) // else they run out
	}
	r.result.Gone = append(r.result.Gone, cluster.Without(ids, seen.voters())...)
	for _, id := range ids {
		if retiring[id].Cordon != nil {
			r.note("the cordon outlives the id: a new broker %d takes no replica until kafka retire --undo %[1]d", id)
		}
	}
	return seen, nil
}

func (r *retirer) unregister(ctx context.Context, seen sight, ids []int32) error {
	if seen.Quorum == nil {
		return nil
	}
	for _, id := range ids {
		if err := r.nodes.Unregister(ctx, id); err != nil {
			return err
		}
		if seen.Quorum.IsDynamic() && seen.Quorum.Voter(id) == nil {
			if err := r.nodes.UnregisterController(ctx, id); err != nil {
				return err
			}
		}
	}
	return nil
}
