package heal

import (
	"context"
	"errors"

	"kafka/internal/runs"
)

const ownTopics = "own_topics"

func (j *judge) findUntendedTopics() []Step {
	if !j.isOn() || !runs.Untended(j.Cluster) {
		return nil
	}
	return []Step{{
		Reason: "the topics that hold the runs and the policy do not fit the cluster",
		Action: "give them up to three replicas", cause: ownTopics,
	}}
}

func (h *healer) tend(ctx context.Context, j *judge, _ Step) (runs.Outcome, error) {
	if runs.Untended(h.session.Tend(ctx, j.Cluster, h.session.Admin)) {
		return runs.Outcome{}, errors.New("the cluster did not take the change")
	}
	return runs.Outcome{}, nil
}
