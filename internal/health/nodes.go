package health

import (
	"fmt"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// The kinds of finding that bear on stopping a node.
const (
	QuorumLost     = "quorum_lost"
	VotersBehind   = "controllers_behind"
	FragileTopics  = "fragile_partitions"
	StoppedBrokers = "stopped_brokers"
)

// Quorum is the KRaft controllers. With Lost or Unread, Active is -1 and the lists are empty.
type Quorum struct {
	Lost   bool    `json:"lost"`
	Unread string  `json:"unread,omitempty"`
	Active int32   `json:"active"`
	Voters []int32 `json:"voters"`
	// Behind holds the voters that are down or lag. Before Kafka 3.3 that cannot be told.
	Behind []int32 `json:"behind"`
}

func quorumOf(c *cluster.Cluster) *Quorum {
	q := c.Quorum
	if q == nil {
		return nil
	}
	shown := &Quorum{Lost: q.Lost != "", Unread: q.Unread, Active: -1, Behind: []int32{}}
	if shown.Voters = lists.Map(q.Voters, func(v cluster.Voter) int32 { return v.ID }); len(q.Voters) > 0 {
		shown.Active = q.Leader
	}
	if !q.Now.IsZero() {
		shown.Behind = append(shown.Behind, q.Behind()...)
	}
	return shown
}

func (q *Quorum) String() string {
	switch {
	case q.Lost:
		return "lost"
	case q.Unread != "":
		return "unknown: " + q.Unread
	}
	text := fmt.Sprintf("%s (%s), with %d active", units.Count(len(q.Voters), "controller"), units.IDs(q.Voters), q.Active)
	if len(q.Behind) > 0 {
		text += ", and " + units.IDs(q.Behind) + " down or behind"
	}
	return text
}

func (e *examination) quorumLost() Finding {
	if !e.c.QuorumLost() {
		return Finding{}
	}
	return Finding{
		Count: 1, Advice: "Start the controllers, then", Command: waitCommand,
		Text: "the controller quorum is lost, so no leader can change, and the rest is what the brokers last knew: " +
			e.c.Quorum.Lost,
	}
}

func (e *examination) votersBehind() Finding {
	q := quorumOf(e.c)
	if q == nil {
		return Finding{}
	}
	current := cluster.Without(q.Voters, q.Behind)
	return Finding{
		Count: len(q.Behind), Advice: "Check that it runs, and before any other stops",
		Command: "kafka ok-to-stop " + units.IDs(current[:min(1, len(current))]),
		Text: fmt.Sprintf("%s of %d down or behind: %s",
			units.Count(len(q.Behind), "controller"), len(q.Voters), units.IDs(q.Behind)),
	}
}

func (e *examination) fragileTopics() Finding {
	f := e.about(FragileTopics, "that would go offline or refuse acks=all without one broker", "Add a replica", "")
	if f.Count == 0 || len(e.brokers) < 2 {
		return Finding{}
	}
	command, factor := e.c.AddSpareReplica(cluster.TopicsIn(f.Partitions))
	if f.Command = command; factor > len(e.brokers) {
		f.Advice = "Lower min.insync.replicas, or add a broker and then a replica"
	}
	return f
}

func (e *examination) stoppedBrokers() Finding {
	ids := e.brokersThat(func(b *Broker) bool { return b.State == Down && b.Replicas == 0 })
	return Finding{
		Count: len(ids), Brokers: ids, Advice: "Unless it will be back", Command: "kafka retire " + units.IDs(ids),
		Text: units.Brokers(ids) + " stopped and empty but still registered, so new topics may get replicas there",
	}
}

// removal returns the command that empties the brokers, and the frozen topics that it has to leave there.
func (e *examination) removal(ids []int32) (command string, frozen []string) {
	for i := range e.c.Partitions {
		p := &e.c.Partitions[i]
		if len(cluster.Without(p.Replicas, ids)) < len(p.Replicas) && e.rules.Home(p.Topic, len(p.Target())).Frozen {
			frozen = append(frozen, p.Topic)
		}
	}
	command, frozen = "kafka reassign --remove "+units.IDs(ids), lists.Distinct(frozen)
	if len(frozen) > 0 {
		command += " --exclude-topics " + units.ShellWord(strings.Join(frozen, ","))
	}
	return command, frozen
}
