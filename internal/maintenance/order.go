package maintenance

import (
	"cmp"
	"fmt"
	"net"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// Node is one that a restart's command is run for.
type Node struct {
	ID int32 `json:"id"`
	cluster.Place
	Broker     bool `json:"broker"`
	Controller bool `json:"controller"`
	Active     bool `json:"active_controller"`

	address string
}

// node describes a node. A roll remembers the place of one that is down.
func (s sight) node(roll cluster.Roll, id int32) Node {
	n := Node{ID: id, Place: roll.Places[id], Active: s.IsActiveController(id)}
	if voter := s.Quorum.Voter(id); voter != nil {
		n.Controller, n.address = true, voter.Address
	}
	if b := s.Broker(id); b != nil {
		n.Broker, n.address, n.Rack = true, b.Address, cmp.Or(b.Rack, n.Rack)
	}
	host, _, _ := net.SplitHostPort(n.address) // an unknown address has none
	n.Host = cmp.Or(host, n.Host)
	return n
}

// away returns those of the nodes that are down, do not answer, or lag behind the quorum.
func (s sight) away(ids []int32) []int32 {
	behind := s.behind()
	return lists.Filter(ids, func(id int32) bool {
		onlyVotes := s.Broker(id) == nil && s.Quorum.Voter(id) != nil
		return slices.Contains(behind, id) || (!onlyVotes && !s.Answers(id))
	})
}

// newRoll returns the roll of those nodes, or of all that are up.
func (s sight) newRoll(named []int32, byRack bool) (cluster.Roll, error) {
	all := nodesOf(s.Cluster)
	roll := cluster.Roll{Nodes: named, Ordered: named != nil, ByRack: byRack, Done: []int32{}, Absent: s.away(all)}
	if named == nil {
		roll.Nodes = cluster.Without(all, roll.Absent)
	}
	hasRack := func(id int32) bool { return s.node(roll, id).Rack != "" }
	switch down := cluster.Without(roll.Nodes, cluster.Without(all, roll.Absent)); {
	case s.Quorum != nil && len(s.Quorum.Voters) == 0:
		return roll, exit.Unsafe.Errorf("nothing was restarted, since %s", s.quorumReasons(stop{})[0])
	case len(s.UnseenVoters) > 0 && (named == nil || len(among(named, s.UnseenVoters)) > 0):
		return roll, exit.Unsafe.Errorf("nothing was restarted, since %s; restart the controllers by hand, and the brokers "+
			"with --brokers %s", s.whyVotersUnseen(), units.IDs(cluster.Without(all, roll.Absent)))
	case len(cluster.Without(named, all)) > 0:
		return roll, exit.Refuse("the cluster has no node %s; its nodes are %s",
			units.IDs(cluster.Without(named, all)), units.IDs(all))
	case len(down) > 0:
		return roll, exit.Unsafe.Errorf("node %s is down or does not answer; start it, or leave it out", units.IDs(down))
	case byRack && !slices.ContainsFunc(roll.Nodes, hasRack):
		return roll, exit.Refuse("--by-rack needs brokers with a rack, and these have none; leave it out")
	}
	return roll, nil
}

// turns returns the nodes that are left, in the groups that stop together. Unless the order was given, brokers with a
// failed disk go first, then the others by rack, and the active controller last. A rack is split where its stop could
// never be safe.
func (s sight) turns(roll cluster.Roll, q stop, most int) (turns [][]Node) {
	left := lists.Map(roll.Left(), func(id int32) Node { return s.node(roll, id) })
	rank := func(n Node) int {
		if s.hasFailedDisk(n.ID) {
			return 3
		}
		return slices.Index([]bool{n.Active, !n.Broker, true}, true)
	}
	if !roll.Ordered {
		slices.SortFunc(left, func(a, b Node) int {
			return cmp.Or(rank(b)-rank(a), cmp.Compare(a.Rack, b.Rack), cmp.Compare(a.ID, b.ID))
		})
	}
	for len(left) > 0 && len(turns) < most {
		turn, rest := left[:1:1], []Node(nil)
		for _, n := range left[1:] {
			with := append(slices.Clip(turn), n)
			if roll.ByRack && n.Rack != "" && n.Rack == turn[0].Rack && !n.Active &&
				s.judge(q.of(idsOf(with)...)).Answer != Never {
				turn = with
			} else {
				rest = append(rest, n)
			}
		}
		turns, left = append(turns, turn), rest
	}
	return turns
}

func idsOf(nodes []Node) []int32 { return lists.Map(nodes, func(n Node) int32 { return n.ID }) }

// unspared says what the stop of one of these nodes costs, however long it waits.
func (s sight) unspared(q stop) (costs []string) {
	rolled := lists.Set(q.nodes)
	fragile := lists.Filter(s.concerned(q), func(p *cluster.Partition) bool {
		return s.SpareReplicas(p) < 1 && !cluster.IsOwnTopic(p.Topic) &&
			slices.ContainsFunc(p.Target(), func(id int32) bool { return rolled[id] })
	})
	if topics := cluster.TopicsIn(fragile); len(topics) > 0 {
		costs = append(costs, fmt.Sprintf("%s would go offline or refuse acks=all while a broker is down (%s); %s",
			units.Count(len(topics), "topic"), units.Some(topics, 50), s.changeCure(fragile)))
	}
	if cost := s.costOfMending(q); cost != "" {
		costs = append(costs, cost)
	}
	if q := s.Quorum; q != nil && len(q.Voters) <= q.Majority() &&
		slices.ContainsFunc(q.Voters, func(v cluster.Voter) bool { return rolled[v.ID] }) {
		costs = append(costs, fmt.Sprintf("a quorum of %s is lost while one is down; leave it out with --brokers",
			units.Count(len(q.Voters), "controller")))
	}
	return costs
}

// costOfMending is for brokers with failed disks, none of which can stop since it holds what another has lost.
func (s sight) costOfMending(q stop) string {
	failed := lists.Filter(q.nodes, s.hasFailedDisk)
	for _, id := range failed {
		unforced, forced := q.of(id), q.of(id)
		unforced.forced, forced.forced = false, true
		for _, p := range s.concerned(unforced) {
			harmed, _ := s.harmTo(p, unforced, nil)
			if spared, _ := s.harmTo(p, forced, nil); harmed.disk && !spared.disk {
				return fmt.Sprintf("%s have failed log dirs, so partitions such as %s would go offline or refuse "+
					"acks=all while broker %d restarts", units.Brokers(lists.Filter(p.Replicas, s.hasFailedDisk)), p, id)
			}
		}
	}
	return ""
}

// whyNotStop says what keeps a roll from stopping those nodes, or is "".
func (s sight) whyNotStop(roll cluster.Roll, q stop) string {
	if away := s.away(cluster.Without(lists.Distinct(nodesOf(s.Cluster), roll.Nodes), roll.Absent)); len(away) > 0 {
		return "node " + units.IDs(away) + " is down or behind, and must be back first"
	}
	return s.judge(q).objection()
}

// objection is the first of the reasons, as a roll says it, or "".
func (v Verdict) objection() string {
	if v.OK {
		return ""
	}
	return "without node " + units.IDs(v.Nodes) + ", " + v.Reasons[0].String()
}

// whyNotBack says what keeps those nodes from being back and in sync, or is "".
func (s sight) whyNotBack(ids []int32) string {
	if s.Quorum != nil && len(s.Quorum.Voters) == 0 {
		return s.quorumReasons(stop{})[0].Text
	}
	if away := s.away(ids); len(away) > 0 {
		return "node " + units.IDs(away) + " is not back yet"
	}
	behind := 0
	for i := range s.Partitions {
		p := &s.Partitions[i]
		for _, id := range ids {
			if slices.Contains(p.Replicas, id) && s.OnFailedDisk(p, id) {
				return fmt.Sprintf("node %d runs, but its replicas are offline; %s", id, s.diskCure([]int32{id}))
			}
			if p.Leader != cluster.NoLeader && slices.Contains(p.Replicas, id) && p.Lags(id) {
				behind++
			}
		}
	}
	if behind > 0 {
		return fmt.Sprintf("node %s has %s to catch up", units.IDs(ids), units.Count(behind, "replica"))
	}
	return ""
}

// unled returns the partitions that one of the brokers should lead, and could.
func (s sight) unled(ids []int32) (partitions []cluster.TopicPartition) {
	for i := range s.Partitions {
		if p := &s.Partitions[i]; len(p.Replicas) > 0 && slices.Contains(ids, p.Replicas[0]) &&
			p.Leader != p.Replicas[0] && p.InSync(p.Replicas[0]) && !p.Moving() {
			partitions = append(partitions, p.TopicPartition)
		}
	}
	return partitions
}
