package dropin

import (
	"context"
	"errors"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/render"
)

// ElectLeaders holds an election of a kind, PREFERRED or UNCLEAN, for the partitions (nil: all that need it).
func (t Tool) ElectLeaders(ctx context.Context, kind string, partitions []cluster.TopicPartition) error {
	elect, needs := t.Elect, func(p *cluster.Partition) bool { return p.Leader != p.Replicas[0] }
	if kind == "UNCLEAN" {
		elect, needs = t.ElectUnclean, func(p *cluster.Partition) bool { return p.Leader == cluster.NoLeader }
	}
	everything := partitions == nil
	if everything {
		state, err := t.Observe(ctx, cluster.Scope{SkipMoves: true})
		if err != nil {
			return err
		}
		for i := range state.Partitions {
			if p := &state.Partitions[i]; len(p.Replicas) > 0 && needs(p) {
				partitions = append(partitions, p.TopicPartition)
			}
		}
	}
	failures := elect(ctx, partitions)
	outcome := render.ApacheElection{Kind: kind, Errors: failures}
	for _, tp := range partitions {
		switch err := failures[tp]; {
		case err == nil:
			outcome.Elected = append(outcome.Elected, tp)
		case errors.Is(err, cluster.ErrDenied):
			render.ApacheText(t.Out, "Not authorized to perform leader election")
			return err
		case !errors.Is(err, cluster.ErrNotNeeded):
			outcome.Failed = append(outcome.Failed, tp)
		case !everything:
			outcome.NotNeeded = append(outcome.NotNeeded, tp)
		}
	}
	outcome.Print(t.Out)
	if len(outcome.Failed) > 0 {
		t.Say("%d replica(s) could not be elected", len(outcome.Failed))
		return exit.Silently(exit.Failed)
	}
	return nil
}
