package cases

import (
	"fmt"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/testkit/sketch"
)

// Cluster builds the cluster of a case: brokers and partitions as package sketch reads them, and these lines.
//
//	controller 7 active          a voter; lag=10s says when it was last caught up
//	quorum lost                  or "quorum untimed", as before Kafka 3.3
//	policy heal: {runs: true}    one line of the policy
//	denied                       an ACL hides the configs
//	hidden audit broker=1        the broker holds a log of a topic that this login cannot see
func (c *Case) Cluster() *cluster.Cluster {
	var text strings.Builder
	for _, l := range c.Each("broker") {
		fmt.Fprintln(&text, l.From(0))
	}
	for _, l := range c.Lines {
		if l.isPartition() {
			fmt.Fprintln(&text, l.From(0))
		}
	}
	built := sketch.Cluster(text.String())
	built.Quorum, built.Policy = c.quorum(), c.policy()
	for range c.Each("denied") {
		built.Configs.Denied = fmt.Errorf("DescribeConfigs is %w", cluster.ErrDenied)
	}
	for _, l := range c.Each("hidden") {
		built.Strays = append(built.Strays, cluster.Stray{
			TopicPartition: cluster.TopicPartition{Topic: l.Word(1)}, Log: cluster.Log{Broker: l.IDs("broker")[0]},
		})
	}
	return built
}

func (c *Case) quorum() *cluster.Quorum {
	q := &cluster.Quorum{Now: Now}
	for _, l := range c.Each("controller") {
		id := IDs(l.Word(1))[0]
		q.Voters = append(q.Voters, cluster.Voter{ID: id, CaughtUp: Now.Add(-l.Span("lag"))})
		if l.Has("active") {
			q.Leader = id
		}
	}
	for _, l := range c.Each("quorum") {
		if l.Has("lost") {
			return &cluster.Quorum{Lost: "no controller is active"}
		}
		if l.Has("untimed") {
			q = &cluster.Quorum{Leader: q.Leader, Voters: q.Voters}
		}
	}
	if q.Voters == nil {
		return nil
	}
	return q
}

func (c *Case) policy() *policy.Policy {
	var text strings.Builder
	for _, l := range c.Each("policy") {
		fmt.Fprintln(&text, l.From(1))
	}
	return value(text.String(), func(text string) (*policy.Policy, error) {
		return policy.Parse("policy.yaml", []byte(text))
	})
}
