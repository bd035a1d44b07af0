package maintenance

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// harm is what a stop would do to a partition. disk says that it comes of a failed log dir on another broker.
type harm struct {
	kind, answer string
	disk         bool
}

// harms is in the order that reasons are given.
var harms = []harm{
	{offline, Never, false}, {underMinISR, Never, false}, {offline, Never, true}, {underMinISR, Never, true},
	{offline, Wait, false}, {underMinISR, Wait, false},
}

// serves reports whether the replica was seen to be there.
func (s sight) serves(p *cluster.Partition, id int32) bool {
	return s.Answers(id) && p.LogOn(id) != nil && !slices.Contains(p.Offline, id)
}

func (s sight) hasFailedDisk(id int32) bool {
	return s.Answers(id) && len(s.Broker(id).FailedDirs()) > 0
}

// harmTo returns the zero harm for none, and the brokers whose replicas it would take to avoid it.
// A move may end at any moment, so the partition must be safe before that and after.
func (s sight) harmTo(p *cluster.Partition, q stop, doomed []int32) (h harm, missing []int32) {
	failed := lists.Filter(p.Replicas, func(id int32) bool { return s.OnFailedDisk(p, id) })
	if len(failed) > 0 && len(among(cluster.Without(p.Replicas, failed), q.nodes)) == 0 {
		return harm{}, nil // it has already lost all that would stop
	}
	full := lists.Filter(p.Target(), func(id int32) bool { return !p.IsObserver(id) })
	kept, own := cluster.Without(full, q.nodes), cluster.IsOwnTopic(p.Topic)
	usable := cluster.Without(kept, failed)
	if slices.ContainsFunc(q.nodes, s.hasFailedDisk) { // such a restart is the cure, and cannot wait for another
		full = cluster.Without(full, failed)
	}
	need := func(replicas int) int {
		switch n := max(s.InSyncNeeded(p, replicas), 1); {
		case own && !q.rolling: // our topics never get in the way
			return min(n, len(usable))
		case own || q.forced:
			return min(n, len(full)-1)
		default:
			return n
		}
	}
	lacks := func(id int32) bool { return !s.serves(p, id) || slices.Contains(doomed, id) }
	now := lists.Filter(cluster.Without(p.ISR, q.nodes), func(id int32) bool { return !lacks(id) })
	later := lists.Filter(kept, func(id int32) bool {
		return slices.Contains(now, id) || (slices.Contains(p.Adding, id) && s.Answers(id) && !slices.Contains(doomed, id))
	})
	h, missing = harm{underMinISR, Wait, false}, cluster.Without(cluster.Without(p.Replicas, q.nodes), now)
	var left []int32
	switch {
	case len(kept) < need(len(p.Target())):
		left, h.answer = kept, Never
	case len(usable) < need(len(p.Target())):
		left, h.answer, h.disk, missing = usable, Never, true, cluster.Without(failed, q.nodes)
	case len(now) < need(len(p.Replicas)):
		left, missing = now, cluster.Without(missing, failed)
	case len(later) < need(len(p.Target())):
		left, missing = later, cluster.Without(missing, failed)
	default:
		return harm{}, nil
	}
	if len(left) == 0 {
		h.kind = offline
	}
	return h, missing
}

func (s sight) partitionReasons(q stop) (reasons []Reason) {
	harmed, missing, doomed := map[harm][]*cluster.Partition{}, map[harm]map[int32]bool{}, s.doomed(q)
	for _, p := range s.concerned(q) {
		h, brokers := s.harmTo(p, q, doomed)
		if harmed[h] = append(harmed[h], p); missing[h] == nil {
			missing[h] = map[int32]bool{}
		}
		for _, id := range brokers {
			missing[h][id] = true
		}
	}
	for _, h := range harms {
		if len(harmed[h]) == 0 {
			continue
		}
		r := Reason{Kind: h.kind, Answer: h.answer, Partitions: cluster.PartitionsIn(harmed[h])}
		fate := map[string]string{offline: "go offline", underMinISR: "be under min.insync.replicas"}[h.kind]
		r.Text = fmt.Sprintf("%s would %s: %s",
			units.Count(len(r.Partitions), "partition"), fate, units.Some(cluster.Names(r.Partitions), 5))
		switch brokers := slices.Sorted(maps.Keys(missing[h])); {
		case h.disk:
			r.Cure = s.diskCure(brokers) + s.whenAllHaveFailed(q, brokers)
		case h.answer == Never:
			r.Cure = s.changeCure(harmed[h])
		default:
			r.Cure = s.waitCure(brokers, doomed)
		}
		reasons = append(reasons, r)
	}
	return reasons
}

func (s sight) waitCure(missing, doomed []int32) string {
	away := lists.Filter(missing, func(id int32) bool { return !s.Answers(id) || slices.Contains(doomed, id) })
	var cures []string
	if len(away) > 0 {
		cures = append(cures, units.Brokers(away)+" to be back")
	}
	if lagging := cluster.Without(missing, away); len(lagging) > 0 {
		cures = append(cures, units.Brokers(lagging)+" to catch up")
	}
	return "wait for " + cmp.Or(strings.Join(cures, ", and for "), "the moves in flight to end") + s.whoReserved(away)
}

func (s sight) diskCure(brokers []int32) string {
	var dirs []string
	for _, id := range brokers {
		for _, dir := range s.Broker(id).FailedDirs() {
			dirs = append(dirs, fmt.Sprint(id, ":", dir))
		}
	}
	return fmt.Sprintf("mend the failed log dir %s, and restart %s first", units.Some(dirs, 5), units.Brokers(brokers))
}

// whenAllHaveFailed ends the cure for brokers that may each be waiting for the other's restart.
func (s sight) whenAllHaveFailed(q stop, others []int32) string {
	own := lists.Filter(q.nodes, s.hasFailedDisk)
	if len(own) == 0 {
		return ""
	}
	return fmt.Sprintf(", or if none can go first, accept this with kafka restart --brokers %s --force --exec COMMAND",
		units.IDs(slices.Concat(own, others)))
}

func (s sight) changeCure(partitions []*cluster.Partition) string {
	fragile := lists.Filter(partitions, func(p *cluster.Partition) bool { return s.SpareReplicas(p) < 1 })
	if len(fragile) == 0 {
		return "stop fewer brokers at once, or spread the replicas with kafka reassign --fix-placement"
	}
	command, factor := s.AddSpareReplica(cluster.TopicsIn(fragile))
	if factor > 2 {
		return "accept that with --ignore-topics, lower min.insync.replicas, or add a replica with " + command
	}
	return "accept that with --ignore-topics, or add a replica with " + command
}
