package maintenance

import (
	"cmp"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/marks"
	"kafka/internal/testkit/cases"
)

// TestCases asks these of a cluster:
//
//	ok-to-stop 1,2 [ignore=logs]
//	restart-order [brokers=1,2] [by-rack] [force]
//	restart-stops 1 [down-from-start=4] [force]     may a rolling restart stop the node now?
//	remove-voters 7,8
//	restart-goes-on-after 1                         is the node back, so that the next may stop?
//
// The line "restart stopping=2" is a rolling restart that is about to stop node 2. With "unheld", its process has died.
// "reserved 2" is another host's reservation, and "unread logs" a topic whose min.insync.replicas is not told.
// "migrating unseen=7,8,9" is a migration from ZooKeeper whose controllers cannot be asked.
func TestCases(t *testing.T) {
	cases.Run(t, func(c *cases.Case) {
		s, q := sight{Cluster: c.Cluster()}, c.Question
		for _, l := range c.Each("restart") {
			roll := &cluster.Roll{Nodes: nodesOf(s.Cluster), Begun: l.IDs("stopping")}
			s.Runs = []cluster.Run{{ID: "r1", Standing: &cluster.Standing{Held: !l.Has("unheld"), Restart: roll}}}
		}
		for _, l := range c.Each("reserved") {
			s.reserved = append(s.reserved, marks.Reservation{Node: cases.IDs(l.Word(1))[0], By: "ann on b2"})
		}
		for name, topic := range s.Topics {
			s.Topics[name] = cluster.Topic{MinISR: max(topic.MinISR, 1)}
		}
		for _, l := range c.Each("unread") {
			delete(s.Topics, l.Word(1))
		}
		for _, l := range c.Each("migrating") {
			s.Quorum, s.UnseenVoters = nil, l.IDs("unseen")
		}
		asked := stop{rolling: !q.Has("ok-to-stop"), forced: q.Has("force"), ignored: strings.Fields(q.Text("ignore"))}
		switch {
		case q.Has("ok-to-stop"):
			verdict := s.judge(asked.of(cases.IDs(q.Word(1))...))
			c.Say("%s", verdict.Answer)
			for _, reason := range verdict.Reasons {
				c.Say("  %s: %s", reason.Kind, reason)
			}
		case q.Has("remove-voters"):
			c.Say("%s", cmp.Or(s.whyVotersMustStay(cases.IDs(q.Word(1))), "yes"))
		case q.Has("restart-order"):
			sayOrder(c, s, asked)
		case q.Has("restart-stops"):
			roll := cluster.Roll{Absent: q.IDs("down-from-start")}
			c.Say("%s", cmp.Or(s.whyNotStop(roll, asked.of(cases.IDs(q.Word(1))...)), "yes"))
		case q.Has("restart-goes-on-after"):
			c.Say("%s", cmp.Or(s.whyNotBack(cases.IDs(q.Word(1))), "yes"))
		}
	})
}

func sayOrder(c *cases.Case, s sight, asked stop) {
	roll, err := s.newRoll(c.Question.IDs("brokers"), c.Question.Has("by-rack"))
	if err != nil {
		c.Say("refused: %v", err)
		return
	}
	for _, turn := range s.turns(roll, asked, len(roll.Nodes)) {
		c.Say("restart %s", units.IDs(idsOf(turn)))
	}
	for _, cost := range s.unspared(asked.of(roll.Nodes...)) {
		c.Say("needs --force: %s", cost)
	}
}
