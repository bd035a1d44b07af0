package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/runs/admin"
)

// whyVotersMustStay says why the quorum cannot do without those nodes, or is "". It relies on no voter that lags, is
// reserved, or is being retired too.
func (s sight) whyVotersMustStay(ids []int32) string {
	if len(s.voters()) == 0 {
		return s.quorumReasons(stop{})[0].String()
	}
	rest := cluster.Without(s.voters(), ids)
	if len(rest) == 0 {
		return "the quorum would have no voter; add a controller first"
	}
	retiring := among(rest, s.retiring())
	sound := cluster.Without(rest, slices.Concat(s.behind(), s.doomed(stop{nodes: ids}), retiring))
	need := len(rest)/2 + 1
	if len(sound) >= need {
		return ""
	}
	cure := s.voterCure(cluster.Without(rest, sound), stop{nodes: ids})
	if len(retiring) > 0 {
		cure = "another retirement has marked controller " + units.IDs(retiring) + ", so finish that first"
	}
	return fmt.Sprintf("without node %s the quorum needs %d of %s, and has %d caught up; %s",
		units.IDs(among(ids, s.voters())), need, units.Count(len(rest), "voter"), len(sound), cure)
}

// checkVoters refuses a retirement that the quorum could not bear, or of which nothing can be done.
func (r *retirer) checkVoters(ctx context.Context, seen sight) error {
	voters := among(r.ids, seen.voters())
	switch {
	case len(voters) == 0:
	case seen.Quorum.IsDynamic():
		if why := seen.whyVotersMustStay(r.ids); why != "" {
			return exit.Unsafe.Errorf("nothing changed, since %s", why)
		}
		return r.checkBrokersFindTheRest(ctx, seen)
	case !slices.ContainsFunc(r.ids, func(id int32) bool {
		return seen.Broker(id) != nil || slices.Contains(seen.retiring(), id)
	}):
		return seen.stillVoting(voters)
	}
	return nil
}

// checkBrokersFindTheRest refuses to cut a broker off. After an election it asks only the controllers that its
// properties name, and one that has been removed does not send it on.
func (r *retirer) checkBrokersFindTheRest(ctx context.Context, seen sight) error {
	if r.job.Forced {
		return nil
	}
	staying := lists.Map(cluster.Without(seen.voters(), r.ids), func(id int32) string {
		return strings.ToLower(seen.Quorum.Voter(id).Address)
	})
	var stranded []int32
	for _, id := range cluster.Without(seen.UpBrokers(), slices.Concat(r.ids, seen.voters())) {
		known, err := r.nodes.ControllersOf(ctx, id)
		if err != nil {
			return fmt.Errorf("nothing changed: %w", err)
		}
		if !slices.ContainsFunc(known, func(at string) bool { return slices.Contains(staying, strings.ToLower(at)) }) {
			stranded = append(stranded, id)
		}
	}
	if len(stranded) == 0 {
		return nil
	}
	return exit.Unsafe.Errorf("nothing changed, since %s would be cut off from the quorum: "+
		"controller.quorum.bootstrap.servers there names no voter that stays; set it to %s and restart, "+
		"or add --force if it names one by another address", units.Brokers(stranded), strings.Join(staying, ","))
}

// stillVoting says what to change for nodes that this program cannot take out of the quorum.
func (s sight) stillVoting(ids []int32) error {
	if s.Quorum.IsDynamic() {
		return exit.Stuck.Errorf("node %s has joined the quorum again; turn off its controller.quorum.auto.join.enable "+
			"or stop it, and run the command again", units.IDs(ids))
	}
	return exit.Stuck.Errorf("node %s still votes, and the quorum is static, so switching it off leaves a dead voter. "+
		"Keep it running with process.roles=controller, or move the controller to another host under the same node.id "+
		"and correct its address in every node's controller.quorum.voters. From Kafka 4.1 you can make the quorum "+
		"dynamic instead: upgrade the feature kraft.version to 1, replace controller.quorum.voters with "+
		"controller.quorum.bootstrap.servers, and run the command again", units.IDs(ids))
}

// removeVoters takes the nodes out of a dynamic quorum, one at a time. Those that are down go first, and the leader
// last.
func (r *retirer) removeVoters(ctx context.Context, seen sight) (sight, error) {
	voters := among(r.ids, seen.voters())
	if len(voters) == 0 || !seen.Quorum.IsDynamic() {
		return seen, nil
	}
	rank := func(id int32) int {
		return slices.Index([]bool{slices.Contains(seen.behind(), id), id != seen.Quorum.Leader, true}, true)
	}
	slices.SortFunc(voters, func(a, b int32) int { return rank(a) - rank(b) })
	for _, id := range voters {
		after, err := r.removeVoter(ctx, id)
		if why, ok := errors.AsType[gaveUp](err); ok {
			r.result.Voting = among(r.ids, seen.voters())
			err = exit.Stuck.Errorf("node %d was not seen to leave the quorum: %s; then run the command again", id, string(why))
		}
		if err != nil {
			return seen, err
		}
		seen = after
	}
	if left := len(seen.voters()); left < 3 {
		r.note("with %s, the quorum is lost whenever one stops; add a controller", units.Count(left, "voter"))
	}
	return seen, nil
}

// removeVoter reserves the node meanwhile, so that no other voter is told on its strength that it can stop.
func (r *retirer) removeVoter(ctx context.Context, id int32) (seen sight, err error) {
	topic := r.store.Topic
	err = r.await(ctx, 2*admin.WorstLag, 2, func(s sight) string {
		seen = s
		return s.whyVotersMustStay(r.ids)
	})
	if err != nil || seen.Quorum.Voter(id) == nil {
		return seen, err
	}
	if err := topic.Touch(ctx); err != nil {
		return seen, err
	}
	var why string
	if err := marks.Reserve(ctx, topic.Ledger, seen.Cluster, []int32{id}, func(all []marks.Reservation) bool {
		r.store.Show(seen.Cluster)
		seen.reserved = all
		why = seen.whyVotersMustStay(r.ids)
		return why == ""
	}); err != nil {
		return seen, err
	}
	if why != "" {
		return seen, gaveUp(why)
	}
	// A leader that removes itself may resign before it answers, so only the quorum tells whether it worked.
	failure := r.nodes.RemoveVoter(ctx, *seen.Quorum.Voter(id))
	if errors.Is(failure, cluster.ErrDenied) {
		return seen, failure
	}
	err = r.await(ctx, 3*admin.WorstLag, 2, func(s sight) string {
		seen = s
		if len(s.voters()) == 0 {
			return s.quorumReasons(stop{})[0].Text
		}
		if s.Quorum.Voter(id) != nil {
			return cmp.Or(textOf(failure), "the quorum lists it; if it has joined again by itself, stop it")
		}
		return ""
	})
	if err == nil {
		_ = marks.Release(ctx, topic.Ledger, []int32{id}) // else it runs out
	}
	return seen, err
}
