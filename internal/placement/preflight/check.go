package preflight

import (
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/planfile"
	"kafka/internal/formats/suggest"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

type checker struct {
	report
	c             *cluster.Cluster
	rules         *placement.Rules
	saidRackless  bool
	brokerList    string
	unknownTopics map[string]bool
}

// Check returns every objection to a plan, worst first. It judges disks as
// Steer would fill them. Past twenty problems of a kind, the rest are counted.
func Check(c *cluster.Cluster, entries []planfile.Entry, minFree float64) []Problem {
	k := &checker{c: c, rules: placement.Of(c), unknownTopics: map[string]bool{}}
	k.brokerList = units.Some(lists.Map(c.Brokers, func(b cluster.Broker) string { return fmt.Sprint(b.ID) }), 12)

	moves := movesOf(c, planfile.Assignments(entries))
	first := make(map[*cluster.Partition]int, len(entries))
	find, next := finderIn(c), 0 // moves come in the order of the entries
	for i := range entries {
		e := &entries[i]
		p := find(e.TopicPartition)
		switch earlier, repeated := first[p]; {
		case p == nil:
			k.noSuchPartition(e)
			k.checkBrokersExist(e)
		case len(e.Replicas) == 0:
			k.object(Fatal, e, "the replica list is empty; name at least one broker")
		case repeated:
			k.object(Fatal, e, "duplicate of the entry at %s; keep one of them", entries[earlier].Where())
		default:
			first[p] = i
			k.checkMove(e, &moves[next])
			next++
		}
	}
	k.checkPolicy(moves)
	k.checkSpace(moves, minFree)
	return k.list()
}

func (k *checker) object(severity Severity, e *planfile.Entry, format string, args ...any) *Problem {
	return k.add(severity, e.Where(), "%s: "+format, append([]any{e.TopicPartition}, args...)...)
}

func (k *checker) noSuchPartition(e *planfile.Entry) {
	if existing := k.c.PartitionsOf(e.Topic); len(existing) > 0 {
		k.object(Fatal, e, "unknown partition; the topic's last is %d", existing[len(existing)-1].Partition)
		return
	}
	if k.unknownTopics[e.Topic] {
		return
	}
	k.unknownTopics[e.Topic] = true
	advice := "check the name, and that this user may describe it"
	if len(k.unknownTopics) <= mostOfAKind {
		if near := suggest.Nearest(e.Topic, k.c.TopicNames()); near != "" {
			advice = fmt.Sprintf("did you mean %q?", near)
		}
	}
	k.add(Fatal, e.Where(), "unknown topic %q; %s", e.Topic, advice)
}

func (k *checker) checkBrokersExist(e *planfile.Entry) bool {
	sound := true
	for i, id := range e.Replicas {
		switch {
		case slices.Contains(e.Replicas[:i], id):
			k.object(Fatal, e, "broker %d is in the replica list twice", id)
		case k.c.Broker(id) == nil:
			k.object(Fatal, e, "unknown broker %d; the cluster has %s", id, k.brokerList)
		default:
			continue
		}
		sound = false
	}
	return sound
}

func (k *checker) checkMove(e *planfile.Entry, m *move) {
	if !m.changes() {
		return
	}
	p, sound := m.p, k.checkBrokersExist(e)
	switch {
	case p.Moving() && !slices.Equal(p.Target(), e.Replicas):
		k.object(Fatal, e, "it is already moving to %s, not %s; wait for that with `kafka verify --wait`, "+
			"or stop it with `kafka cancel --topics %s`", units.IDs(p.Target()),
			units.IDs(e.Replicas), units.ShellWord(p.Topic))
		return
	case p.Moving():
		for _, id := range e.Replicas {
			if !k.c.IsUp(id) {
				k.object(Warning, e, "its move in flight may wait for broker %d, which is down", id)
			}
		}
	case !slices.Equal(p.Replicas, e.Replicas):
		k.checkOutdated(e, p)
		k.checkBrokers(e, p)
		k.checkReplicaCount(e, p)
		if sound {
			k.checkRules(e, p)
		}
	}
	for _, t := range m.transfers {
		if t.kind != release && !t.started && t.dir != "" {
			k.checkDir(e, p, t)
		}
	}
}

func (k *checker) checkBrokers(e *planfile.Entry, p *cluster.Partition) {
	copies := false
	for i, id := range e.Replicas {
		b, isNew := k.c.Broker(id), !slices.Contains(p.Replicas, id)
		copies = copies || isNew
		switch {
		case b == nil:
		case b.Down && isNew:
			k.object(Fatal, e, "broker %d is down and cannot take a new replica; start it, or choose another", id)
		case b.Down && !cluster.SameBrokers(p.Replicas, e.Replicas):
			k.object(Warning, e, "it keeps a replica on broker %d, which is down, and the move may wait for it to "+
				"return", id)
		case b.Down && i == 0:
			k.object(Warning, e, "its new preferred leader, broker %d, is down and cannot be elected", id)
		case b.Cordoned():
			k.object(Fatal, e, "broker %d is cordoned, and Kafka refuses any target that names it; leave it out, "+
				"or clear its cordoned.log.dirs", id)
		case isNew && len(b.LogDirs) > 0 && !slices.ContainsFunc(b.LogDirs, placement.TakesLogs):
			k.object(Fatal, e, "every log dir of broker %d is offline or cordoned; choose another broker", id)
		}
	}
	if copies && k.c.CopyStopsWrites(p) && !cluster.IsOwnTopic(p.Topic) {
		k.object(NeedsForce, e, "it would refuse writes with acks=all for the whole copy, since a replica being added "+
			"counts toward min.insync.replicas=%d; first set min.insync.replicas=%d on the topic, and raise it again "+
			"afterwards", k.c.Topics[p.Topic].MinISR, len(p.ISR)).StopsWrites = true
	}
	if copies && k.c.Abandons(p, e.Replicas) {
		k.object(Fatal, e, "it has no leader to copy from; bring back one of brokers %s, or if they are gone for "+
			"good, --accept-data-loss brings it back empty", units.IDs(p.Replicas)).LosesRecords = true
	} else if copies && p.Leader == cluster.NoLeader {
		k.object(Fatal, e, "it has no leader to copy from; bring back one of brokers %s, or see `kafka status`",
			units.IDs(p.Replicas))
	}
}

func (k *checker) checkReplicaCount(e *planfile.Entry, p *cluster.Partition) {
	before, after := len(p.Replicas), len(e.Replicas)
	minISR, objected := max(k.c.Topics[p.Topic].MinISR, 1), false
	switch {
	case cluster.IsOwnTopic(p.Topic): // its count, and its min.insync.replicas, follow the cluster's size
		return
	case e.File == "": // the planner changes the count only when asked to
	case after == k.rules.Home(p.Topic, before).Factor: // as before, or as the policy asks
	case after < before:
		k.object(NeedsForce, e, "it would fall from %s to %d (%s -> %s); is a broker missing from the list?",
			units.Count(before, "replica"), after, units.IDs(p.Replicas), units.IDs(e.Replicas))
		objected = minISR == 1 // that one replica is none to spare goes without saying
	case after > before:
		k.object(Warning, e, "it would rise from %s to %d", units.Count(before, "replica"), after)
	}
	notDown := func(id int32) bool { return k.c.Broker(id) == nil || k.c.IsUp(id) }
	live := func(ids []int32) int { return len(lists.Filter(cluster.Without(ids, p.Offline), notDown)) }
	if left := live(e.Replicas); left < minISR && (left < live(p.Replicas) || after < min(before, minISR)) {
		k.object(NeedsForce, e, "it would have %s, fewer than min.insync.replicas=%d, so writes with acks=all may fail",
			units.Count(left, "live replica"), minISR).StopsWrites = left < after
	} else if after <= minISR && before > minISR && !objected {
		k.object(NeedsForce, e, "it would fall from %s to %d, and min.insync.replicas is %d, so stopping any of its "+
			"brokers would stop writes with acks=all; keep %d replicas%s", units.Count(before, "replica"), after, minISR,
			minISR+1, orLowerMinISR(minISR))
	}
}

func orLowerMinISR(minISR int) string {
	if minISR == 1 {
		return ""
	}
	return ", or first lower min.insync.replicas"
}

func (k *checker) checkDir(e *planfile.Entry, p *cluster.Partition, t transfer) {
	b := k.c.Broker(t.broker)
	if b == nil || b.Down || t.kind == copyIn && b.Cordoned() {
		return // reported with the broker
	}
	switch dir, future := b.LogDir(t.dir), p.FutureOn(b.ID); {
	case len(b.LogDirs) == 0:
		k.object(Warning, e, "broker %d did not list its log dirs, so %q is not checked", b.ID, t.dir)
	case dir == nil:
		paths := lists.Map(b.LogDirs, func(d cluster.LogDir) string { return d.Path })
		k.object(Fatal, e, "broker %d has no log dir %q; it has %s", b.ID, t.dir, units.Some(paths, 4))
	case !p.Steerable() && t.kind == dirIn:
		k.object(Fatal, e, "its name is too long for Kafka to move it between log dirs; move it to another broker")
	case !p.Steerable():
		k.object(Warning, e, "its name is too long for Kafka to take a log dir, so broker %d chooses one", b.ID)
	case dir.Offline:
		k.object(Fatal, e, "log dir %q of broker %d is offline; choose another, or \"any\"", t.dir, b.ID)
	case dir.Cordoned:
		k.object(Fatal, e, "log dir %q of broker %d is cordoned; choose another, or \"any\"", t.dir, b.ID)
	case t.kind == dirIn && slices.Contains(p.Offline, b.ID):
		k.object(Fatal, e, "its replica on broker %d is on a failed disk and cannot be copied from there; "+
			"move it to another broker", b.ID)
	case t.kind == dirIn && b.FailedDirs() != nil:
		k.object(Fatal, e, "Kafka moves no log between the dirs of broker %d while %s is offline; "+
			"mend that disk and restart the broker, or move the replica to another broker", b.ID, b.FailedDirs()[0])
	case future != nil:
		k.object(Warning, e, "broker %d is copying it to %q; that copy will be dropped", b.ID, future.Dir)
	}
}
