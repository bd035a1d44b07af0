package heal

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/marker"
	"kafka/internal/runs/store"
)

// restrain returns an assessment with only the reason to do nothing at all, if there is one.
func (j *judge) restrain() (a Assessment) {
	doubt := j.doubt()
	if doubt != nil {
		a.Hold, a.NeedsPerson, a.blind = doubt.Error(), true, true
		a.patience = j.patienceWith(doubt)
	}
	// Planned work comes first: a rack that is down for it alarms nobody.
	switch h := j.Restraints; {
	case len(j.Runs) > 0 && j.Runs[0].IsRestart():
		restart := j.Runs[0]
		a.Hold, a.patience = "the rolling restart, "+restart.String()+", is unfinished", 0
		if a.NeedsPerson = restart.Neglected >= store.Patience; a.NeedsPerson {
			a.Hold += ", and it has had no process for " + units.Duration(restart.Neglected) +
				"; carry on with kafka restart --resume, or end it with kafka cancel --all"
		}
	case j.Now.Before(h.SnoozedUntil):
		a.Hold = fmt.Sprintf("%s has snoozed the healers for %s more",
			h.SnoozedBy, units.Duration(h.SnoozedUntil.Sub(j.Now)))
		a.SnoozedUntil, a.NeedsPerson, a.patience = h.SnoozedUntil, false, 0
	case doubt == nil:
		a.Hold = j.disaster()
		a.NeedsPerson = a.Hold != ""
	}
	return a
}

// patienceWith returns how long a doubt may take to pass by itself. A killed broker looks up for some seconds. A leader
// waits for a follower whose disk has failed until replica.lag.time.max.ms is over, even once that has left the ISR.
func (j *judge) patienceWith(doubt error) time.Duration {
	p := j.Partition(cluster.TopicPartition{Topic: cluster.RunsTopic})
	switch {
	case errors.Is(doubt, cluster.ErrDenied):
		return 0
	case p != nil && errors.Is(doubt, j.Unusable) && j.Answers(p.Leader) &&
		slices.ContainsFunc(p.Replicas, func(id int32) bool { return id != p.Leader && j.OnFailedDisk(p, id) }):
		return time.Minute
	}
	return admin.WorstLag
}

func silentIn(c *cluster.Cluster) []int32 {
	return lists.Filter(c.UpBrokers(), func(id int32) bool { return !c.Answers(id) || c.Broker(id).LogDirs == nil })
}

// doubt says why the view may be partial, or why healers could not agree through the topic.
func (j *judge) doubt() error {
	silent := cluster.Without(silentIn(j.Cluster), j.excused)
	switch hidden := j.HiddenTopics(); {
	case j.QuorumLost():
		return errors.New("the controller quorum is lost: " + j.Quorum.Lost)
	case j.Configs.Denied != nil:
		return j.Configs.Denied
	case len(silent) > 0:
		return fmt.Errorf("the view may be partial: the cluster lists %s as up, but no answer came",
			units.Brokers(silent))
	case len(hidden) > 0:
		return fmt.Errorf("the view may be partial: brokers hold logs of topics that cannot be seen (%s); "+
			"give this login the ACL Describe on them, or remove the logs if they were deleted", units.Some(hidden, 3))
	}
	for _, topic := range []string{cluster.RunsTopic, cluster.PolicyTopic} {
		if p := j.Partition(cluster.TopicPartition{Topic: topic}); p != nil &&
			len(lists.Filter(p.ISR, j.IsUp)) < max(min(j.Topics[topic].MinISR, len(p.Original())), 1) {
			return fmt.Errorf("the topic %s has too few replicas in sync to be used; start %s",
				topic, units.Brokers(lists.Filter(p.Replicas, func(id int32) bool { return !p.InSync(id) || !j.IsUp(id) })))
		}
	}
	for _, err := range []error{j.PolicyUnread, j.RunsUnread, j.Unusable} {
		if err != nil {
			return err
		}
	}
	return nil
}

// disaster names a loss that is too large to be mended unasked: it may be a network that has split, or a site that
// will be back, and the copies would fill what is left.
func (j *judge) disaster() string {
	if repair := j.allows.DeadBrokers; repair != nil && len(j.dead) > repair.AtMost {
		return fmt.Sprintf("%s are dead and hold replicas, and the policy repairs at most %d; start them, or %s",
			units.Brokers(j.dead), repair.AtMost, j.howToEmpty(j.dead))
	}
	racked := slices.ContainsFunc(j.Brokers, func(b cluster.Broker) bool { return b.Rack != "" })
	for _, id := range j.dead {
		rack := j.Broker(id).Rack
		mates := lists.Filter(j.Brokers, func(b cluster.Broker) bool { return b.Rack == rack })
		if len(mates) < 2 || !racked || slices.ContainsFunc(mates, func(b cluster.Broker) bool { return !b.Down }) {
			continue
		}
		ids := lists.Map(mates, func(b cluster.Broker) int32 { return b.ID })
		if rack == "" {
			return units.Brokers(ids) + " are down, and may be a whole rack: no healer saw them while they were up"
		}
		return fmt.Sprintf("the whole rack %q is down (%s); start its brokers, or %s",
			rack, units.Brokers(ids), j.howToEmpty(ids))
	}
	return ""
}

// howToEmpty advises a person. An unfinished run would refuse their drain, and its moves may wait for those brokers.
func (j *judge) howToEmpty(ids []int32) string {
	advice := "move their replicas with kafka reassign --remove " + units.IDs(ids)
	if j.isBusy() {
		return "stop the unfinished moves with kafka cancel --all, and then " + advice
	}
	return advice
}

// obstacleToRepair says what keeps a repair from going ahead of the unfinished runs.
func (j *judge) obstacleToRepair(step Step) (state, why string) {
	if marked := marker.Marked(j.Cluster); len(marked) > 0 {
		return NeedsPerson, marked[0].String() + " is kept on that host, where it cannot be told to wait; " +
			"stop it with kafka cancel --all"
	}
	if len(j.Runs) >= ledger.MostUnfinished {
		return NeedsPerson, "too many runs are unfinished; resume them, or stop them with kafka cancel --all"
	}
	if len(j.Runs) > 0 && j.Runs[0].Held && !j.Runs[0].Resting && empties(j.Loaded[j.Runs[0].ID], step) {
		return Waiting, "run " + j.Runs[0].ID + " is seeing to it"
	}
	return "", ""
}

func (j *judge) isBusy() bool { return len(marker.Runs(j.Cluster))+len(j.Moving()) > 0 }

// lagging returns a partition that is out of sync, other than ours and those that the run moves, or nil.
func (j *judge) lagging(moved map[cluster.TopicPartition]bool) *cluster.Partition {
	for i := range j.Partitions {
		if p := &j.Partitions[i]; p.UnderReplicated() && !moved[p.TopicPartition] && !cluster.IsOwnTopic(p.Topic) {
			return p
		}
	}
	return nil
}
