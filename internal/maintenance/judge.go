// Package maintenance makes stopping a node safe: it says whether one may stop, rolls a cluster, and retires brokers.
package maintenance

import (
	"fmt"
	"path"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/marks"
)

// The answers, from the best to the worst.
const (
	Yes   = "yes"
	Wait  = "wait"
	Never = "never" // until something is changed
)

// The kinds of reason. Scripts match on these names.
const (
	offline     = "offline"
	underMinISR = "under_min_isr"
	quorum      = "quorum"
	unseen      = "unseen"
)

// creditedFetch is how long after its death a voter may still be credited with a fetch that the leader was holding.
const creditedFetch = 600 * time.Millisecond

// Verdict says whether some nodes can stop.
type Verdict struct {
	Nodes   []int32  `json:"nodes"`
	OK      bool     `json:"ok"`
	Answer  string   `json:"answer"`
	Reasons []Reason `json:"reasons"`
	// Reserved says that others now count the nodes as gone. NotReserved says why a yes could not see to that.
	Reserved    bool   `json:"reserved"`
	NotReserved string `json:"not_reserved,omitempty"`
}

// Reason is one objection to a stop.
type Reason struct {
	Kind       string                   `json:"kind"`
	Answer     string                   `json:"answer"`
	Text       string                   `json:"text"`
	Cure       string                   `json:"cure"`
	Partitions []cluster.TopicPartition `json:"partitions,omitempty"`
}

func (r Reason) String() string { return r.Text + "; " + r.Cure }

// sight is a full observation, the reservations in force, and the quorum as it was a moment before, or nil.
type sight struct {
	*cluster.Cluster
	reserved []marks.Reservation
	earlier  *cluster.Quorum
}

// behind returns the voters that cannot be relied on. One look does not show one that has just been killed.
func (s sight) behind() []int32 {
	switch q := s.Quorum; {
	case q == nil || q.Now.IsZero():
		return nil
	case s.earlier == nil:
		return q.Behind()
	case s.earlier.Epoch != q.Epoch || s.earlier.Now.IsZero():
		return q.BehindSince(q.Now.Add(time.Hour)) // all of them, since the two times are by different clocks
	default:
		return lists.Distinct(q.Behind(), q.BehindSince(s.earlier.Now.Add(creditedFetch)))
	}
}

// stop is a question.
type stop struct {
	nodes []int32
	// rolling is for a restart, which needs our own topics. forced accepts what the stop of any one node would cost.
	rolling, forced bool
	// ignored holds the names or globs of topics that may go down.
	ignored []string
}

// of returns the same question for other nodes.
func (q stop) of(nodes ...int32) stop {
	q.nodes = nodes
	return q
}

func (q stop) ignores(topic string) bool {
	if cluster.IsOwnTopic(topic) { // which no glob means, and which a roll needs
		return !q.rolling && slices.Contains(q.ignored, topic)
	}
	return slices.ContainsFunc(q.ignored, func(pattern string) bool {
		matches, _ := path.Match(pattern, topic) // a bad glob was refused at the start
		return matches
	})
}

// concerned returns the partitions that have a replica on the nodes, and must stay available.
func (s sight) concerned(q stop) (partitions []*cluster.Partition) {
	stopping := lists.Set(q.nodes)
	for i := range s.Partitions {
		p := &s.Partitions[i]
		if slices.ContainsFunc(p.Replicas, func(id int32) bool { return stopping[id] }) && !q.ignores(p.Topic) {
			partitions = append(partitions, p)
		}
	}
	return partitions
}

// judge answers from one sight. It relies only on replicas whose broker has answered, and has shown their log.
func (s sight) judge(q stop) Verdict {
	v := Verdict{Nodes: q.nodes, Answer: Yes}
	v.Reasons = append([]Reason{}, slices.Concat(s.blindSpots(q), s.quorumReasons(q), s.partitionReasons(q))...)
	for _, r := range v.Reasons {
		if v.Answer != Never {
			v.Answer = r.Answer
		}
	}
	v.OK = v.Answer == Yes
	return v
}

func (s sight) blindSpots(q stop) (reasons []Reason) {
	unread := lists.Filter(s.concerned(q), func(p *cluster.Partition) bool {
		return s.Topics[p.Topic].MinISR < 1 && !cluster.IsOwnTopic(p.Topic)
	})
	if err := s.Configs.Denied; err != nil {
		reasons = append(reasons, Reason{Kind: unseen, Answer: Never,
			Text: "min.insync.replicas cannot be read: " + err.Error(), Cure: "grant that ACL"})
	} else if len(unread) > 0 {
		reasons = append(reasons, Reason{Kind: unseen, Answer: Wait,
			Text: "the cluster does not tell the min.insync.replicas of " + units.Some(cluster.TopicsIn(unread), 3),
			Cure: "try again, since a topic may be new or just deleted, or accept the risk with --ignore-topics"})
	}
	hidden := lists.Filter(s.HiddenTopics(), func(topic string) bool {
		return !cluster.IsOwnTopic(topic) && !q.ignores(topic)
	})
	if len(hidden) > 0 {
		reasons = append(reasons, Reason{Kind: unseen, Answer: Wait,
			Text: "the brokers hold logs of topics that cannot be seen (" + units.Some(hidden, 3) + ")",
			Cure: "give this login the ACL Describe on them, or if they were deleted, let their logs go or remove them"})
	}
	if ids := among(q.nodes, s.UnseenVoters); len(ids) > 0 {
		reasons = append(reasons, Reason{Kind: unseen, Answer: Never, Text: s.whyVotersUnseen(), Cure: "check them by hand"})
	}
	return reasons
}

func (s sight) whyVotersUnseen() string {
	return "the cluster is migrating from ZooKeeper, and neither its brokers nor its controllers (" +
		units.IDs(s.UnseenVoters) + ") tell this login which of those are caught up"
}

// among returns those of the ids that are in the other list too.
func among(ids, others []int32) []int32 {
	return lists.Filter(ids, func(id int32) bool { return slices.Contains(others, id) })
}

func (s sight) voters() []int32 {
	if s.Quorum == nil {
		return nil
	}
	return lists.Map(s.Quorum.Voters, func(v cluster.Voter) int32 { return v.ID })
}

func (s sight) quorumReasons(q stop) []Reason {
	if s.Quorum == nil {
		return nil
	}
	voters := s.voters()
	left, need := cluster.Without(voters, q.nodes), s.Quorum.Majority()
	if q.forced {
		need = min(need, len(voters)-1)
	}
	r, sound := Reason{Kind: quorum, Answer: Wait}, cluster.Without(left, s.behind())
	if len(left) < len(voters) {
		sound = cluster.Without(sound, s.doomed(q))
	}
	switch {
	case s.Quorum.Lost != "":
		r.Text, r.Cure = "the controller quorum is lost: "+s.Quorum.Lost, "start the controllers"
	case s.Quorum.Unread != "":
		r.Kind, r.Text, r.Cure = unseen, "the controller quorum cannot be read: "+s.Quorum.Unread, "try again"
	case len(left) < need:
		r.Answer, r.Cure = Never, "stop fewer controllers at once, or add some"
		r.Text = fmt.Sprintf("the quorum needs %d of its %s, and would keep %d",
			need, units.Count(len(voters), "controller"), len(left))
	case s.Quorum.Now.IsZero() && len(left) < len(voters):
		r.Kind, r.Answer = unseen, Never
		r.Text, r.Cure = "before Kafka 3.3 the quorum does not tell which controllers are caught up", "check them by hand"
	case len(sound) < need:
		r.Text = fmt.Sprintf("the quorum needs %d of its %s, and would keep %d that are caught up",
			need, units.Count(len(voters), "controller"), len(sound))
		r.Cure = s.voterCure(cluster.Without(left, sound), q)
	default:
		return nil
	}
	return []Reason{r}
}

func (s sight) voterCure(missing []int32, q stop) string {
	if unasked := cluster.Without(missing, s.doomed(q)); len(unasked) > 0 {
		return "start controller " + units.IDs(unasked) + ", or let it catch up"
	}
	return "wait for controller " + units.IDs(missing) + " to be back" + s.whoReserved(missing)
}

// whoReserved ends a cure that waits for those nodes.
func (s sight) whoReserved(ids []int32) string {
	reserved := lists.Filter(s.reserved, func(r marks.Reservation) bool { return slices.Contains(ids, r.Node) })
	if len(reserved) == 0 {
		return ""
	}
	nodes, by := units.IDs(marks.Nodes(reserved)), lists.Map(reserved, func(r marks.Reservation) string { return r.By })
	return fmt.Sprintf(" (the stop of %s is reserved by %s; if it is off, run kafka release %[1]s)",
		nodes, units.Some(lists.Distinct(by), 3))
}

// doomed returns the other nodes that count as gone: those that are reserved, or that a rolling restart is stopping.
func (s sight) doomed(q stop) []int32 {
	ids := marks.Nodes(s.reserved)
	for _, run := range s.Runs {
		if run.IsRestart() && run.Held && !q.rolling {
			ids = append(ids, run.Restart.Begun...)
		}
	}
	return cluster.Without(ids, q.nodes)
}
