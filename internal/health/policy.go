package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/formats/units"
	"kafka/internal/placement"
)

// The kinds of finding about the policy.
const (
	OnRetiredBrokers   = "on_retired_brokers"
	PoolViolations     = "pool_violations"
	WrongRackCounts    = "wrong_rack_counts"
	WrongFactors       = "wrong_replication_factors"
	OutsideLeaderRacks = "outside_leader_racks"
	DemotedLeaders     = "demoted_leaders"
	TooManyReplicas    = "too_many_replicas"
	UnreadPolicy       = "unread_policy"
)

var kindOfRule = map[placement.Rule]string{
	placement.RackSpread: RackViolations, placement.Retired: OnRetiredBrokers, placement.Pool: PoolViolations,
	placement.RackCounts: WrongRackCounts, placement.LeaderRacks: OutsideLeaderRacks, placement.Demoted: DemotedLeaders,
	placement.Factor: WrongFactors,
}

const fixPlacement = "kafka reassign --fix-placement"

// breaking returns the check for one kind of rule.
func breaking(kind, trouble string) func(*examination) Finding {
	return func(e *examination) Finding {
		f := e.about(kind, trouble, "Move only what the policy requires", fixPlacement)
		blamed, obstacle := map[int32]bool{}, ""
		for i, p := range e.partitions[kind] {
			for _, breach := range e.rules.Broken(p.Topic, p.Target()) {
				if kindOfRule[breach.Rule] != kind {
					continue
				}
				if i == 0 {
					f.Text += fmt.Sprintf(" (%s: %s)", p, breach.Text)
				}
				for _, id := range breach.Brokers {
					blamed[id] = true
				}
			}
			if obstacle == "" {
				obstacle = e.rules.Home(p.Topic, len(p.Target())).Obstacle
			}
		}
		if f.Brokers = slices.Sorted(maps.Keys(blamed)); obstacle != "" {
			f.Advice = strings.ToUpper(obstacle[:1]) + obstacle[1:] + ". Add brokers or change the policy, then"
		}
		return f
	}
}

func (e *examination) tooManyReplicas() Finding {
	limit, held := e.rules.MostReplicas(), owntopic.ReplicasAfter(e.c, nil)
	over := e.brokersThat(func(b *Broker) bool { return limit > 0 && held[b.ID] > limit })
	return Finding{
		Count: len(over), Brokers: over, Advice: "Move only what the policy requires", Command: fixPlacement,
		Text: fmt.Sprintf("%s over the policy's limit of %s", units.Brokers(over), units.Count(limit, "replica")),
	}
}

func (e *examination) unreadPolicy() Finding {
	if e.c.PolicyUnread == nil {
		return Finding{}
	}
	return Finding{
		Count: 1, Text: "the policy was not checked: " + e.c.PolicyUnread.Error(), Command: "kafka policy show",
		Advice: "Until the topic " + cluster.PolicyTopic + " can be read, plans need --policy FILE. Try it with",
	}
}
