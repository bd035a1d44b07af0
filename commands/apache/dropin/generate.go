package dropin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/render"
)

// Generate prints the topics' placement, and one that spreads them over just these brokers.
func (t Tool) Generate(ctx context.Context, topics []string, brokers []int32, ignoreRacks bool) error {
	slices.Sort(topics)
	// The planner evens the whole cluster's load, so it needs the other topics too.
	state, err := t.Observe(ctx, cluster.Everything())
	if err == nil {
		err = t.Policies.Load(ctx, state)
	}
	if err == nil {
		err = requireTopics(state, topics, topicNotFound)
	}
	if err != nil {
		return err
	}
	changed, err := t.propose(ctx, state, topics, brokers, ignoreRacks)
	if err != nil {
		return err
	}
	var current, proposed []cluster.Assignment
	var moving []string
	for _, topic := range topics {
		for _, p := range state.PartitionsOf(topic) {
			replicas, planned := changed[p.TopicPartition]
			if !planned {
				replicas = p.Target()
			}
			if p.Moving() {
				moving = append(moving, p.String())
			}
			current = append(current, p.Placement(p.Replicas))
			proposed = append(proposed, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: replicas})
		}
	}
	if len(moving) > 0 {
		t.Warn("the proposal keeps the target of each move in flight (%s), whatever --broker-list says",
			units.Some(moving, 5))
	}
	render.ApacheProposal(t.Out, current, proposed)
	return nil
}

// propose returns the new replicas of the partitions that change when the topics are spread over just these brokers.
func (t Tool) propose(
	ctx context.Context, state *cluster.Cluster, topics []string, brokers []int32, ignoreRacks bool,
) (map[cluster.TopicPartition][]int32, error) {
	if absent := cluster.Without(brokers, state.UpBrokers()); len(absent) > 0 {
		t.Warn("leaving out %s of --broker-list: down, or not in the cluster", units.Brokers(absent))
		brokers = cluster.Without(brokers, absent)
	}
	options := planner.Options{Topics: topics, Rebalance: true, IgnoreRacks: ignoreRacks,
		Tolerance: runs.DefaultTolerance,
		MinFree:   state.Policy.MinFree(runs.DefaultMinFree), SpreadTies: true}
	rackless := 0
	for _, b := range state.Brokers {
		if !slices.Contains(brokers, b.ID) {
			options.Remove = append(options.Remove, b.ID)
		} else if b.Rack == "" {
			rackless++
		}
	}
	if !options.IgnoreRacks && rackless > 0 && rackless < len(brokers) {
		return nil, &Failure{Text: render.ApacheMixedRacks}
	}
	for _, topic := range topics {
		for _, p := range state.PartitionsOf(topic) {
			if count := len(p.Target()); count > len(brokers) {
				return nil, &Failure{render.ApacheTooFewBrokers(count, len(brokers)),
					fmt.Errorf("name at least %s in --broker-list", units.Count(count, "live broker"))}
			}
		}
	}
	if len(topics) == 0 { // to the planner, none means all
		return nil, nil
	}
	planned, err := exit.UnlessInterrupted(ctx, func() (planner.Result, error) { return runs.MakePlan(state, options) })
	if err != nil {
		return nil, fmt.Errorf("the topics cannot be placed on --broker-list %s: %w%s", units.IDs(brokers), err,
			whoseFlags(err.Error()))
	}
	for _, unmet := range planned.Unmet {
		t.Warn("%s%s", unmet, whoseFlags(unmet))
	}
	changed := make(map[cluster.TopicPartition][]int32, len(planned.Assignments))
	for _, entry := range planned.Assignments {
		changed[entry.TopicPartition] = entry.Replicas
	}
	return changed, nil
}

// whoseFlags says where the planner's advice can be followed, since Apache's tool has none of the flags that it names.
func whoseFlags(advice string) string {
	if strings.Contains(advice, " --") || strings.Contains(advice, " flags") {
		return " (the flags are those of kafka plan)"
	}
	return ""
}
