package maintenance

import (
	"cmp"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/testkit/cases"
)

// TestCases asks these of a cluster:
//
//	ok-to-stop 1,2
//	restart-order [brokers=1,2] [by-rack] [force]
//	restart-stops 1 [down-from-start=4] [force]     may a rolling restart stop the node now?
//	restart-goes-on-after 1                         is the node back, so that the next may stop?
//
// The line "restart stopping=2" is a rolling restart that is about to stop node 2. With "unheld", its process has died.
func TestCases(t *testing.T) {
	cases.Run(t, func(c *cases.Case) {
		s, q := sight{Cluster: c.Cluster()}, c.Question
		for _, l := range c.Each("restart") {
			roll := &cluster.Roll{Nodes: nodesOf(s.Cluster), Begun: l.IDs("stopping")}
			s.Runs = []cluster.Run{{ID: "r1", Standing: &cluster.Standing{Held: !l.Has("unheld"), Restart: roll}}}
		}
		switch {
		case q.Has("ok-to-stop"):
			verdict := s.judge(stop{nodes: cases.IDs(q.Word(1))})
			c.Say("%s", verdict.Answer)
			for _, reason := range verdict.Reasons {
				c.Say("  %s: %s", reason.Kind, reason)
			}
		case q.Has("restart-order"):
			sayOrder(c, s)
		case q.Has("restart-stops"):
			roll := cluster.Roll{Absent: q.IDs("down-from-start")}
			c.Say("%s", cmp.Or(s.whyNotStop(roll, cases.IDs(q.Word(1)), q.Has("force")), "yes"))
		case q.Has("restart-goes-on-after"):
			c.Say("%s", cmp.Or(s.whyNotBack(cases.IDs(q.Word(1))), "yes"))
		}
	})
}

func sayOrder(c *cases.Case, s sight) {
	roll, err := s.newRoll(c.Question.IDs("brokers"), c.Question.Has("by-rack"))
	if err != nil {
		c.Say("refused: %v", err)
		return
	}
	for _, turn := range s.turns(roll, c.Question.Has("force"), len(roll.Nodes)) {
		c.Say("restart %s", units.IDs(idsOf(turn)))
	}
	for _, cost := range s.unspared(roll.Nodes) {
		c.Say("needs --force: %s", cost)
	}
}
