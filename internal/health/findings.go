package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
	"kafka/internal/runs/marker"
	"kafka/internal/throttle"
)

// The kinds of finding. Scripts and alerts match on these names.
const (
	OfflinePartitions  = "offline_partitions"
	UnderMinISR        = "under_min_isr"
	DeadBrokers        = "dead_brokers"
	SilentBrokers      = "silent_brokers"
	OfflineDirs        = "offline_log_dirs"
	UnderReplicated    = "under_replicated"
	FullDisks          = "full_disks"
	FillingDisks       = "filling_disks"
	BlockedMoves       = "blocked_moves"
	UnfinishedRuns     = "unfinished_runs"
	TooFewReplicas     = "too_few_replicas"
	RackViolations     = "rack_violations"
	RacklessBrokers    = "rackless_brokers"
	NotPreferredLeader = "not_preferred_leader"
	LeaderSkew         = "leader_skew"
	StaleThrottles     = "stale_throttles"
	UnreadConfigs      = "unread_configs"
)

const (
	// fullBelow is the share of free space under which a broker is about to lose the disk.
	fullBelow   = 0.05
	waitCommand = "kafka status --wait"
)

// Finding is one thing that needs attention.
type Finding struct {
	Kind   string `json:"kind"`
	AtRisk bool   `json:"at_risk"`
	// Count is in the kind's own unit: partitions, brokers, disks, runs or settings.
	Count int    `json:"count"`
	Text  string `json:"text"`
	// Advice leads up to Command, which can be run as it stands.
	Advice     string                   `json:"advice"`
	Command    string                   `json:"command"`
	Brokers    []int32                  `json:"brokers,omitempty"`
	Partitions []cluster.TopicPartition `json:"partitions,omitempty"`
}

// A check's finding counts nothing when all is well.
type check struct {
	kind   string
	atRisk bool
	find   func(*examination) Finding
}

// checks is in order of urgency.
var checks = []check{
	{QuorumLost, true, (*examination).quorumLost},
	{OfflinePartitions, true, (*examination).offlinePartitions},
	{UnderMinISR, true, (*examination).underMinISR},
	{DeadBrokers, true, (*examination).deadBrokers},
	{SilentBrokers, true, (*examination).silentBrokers},
	{OfflineDirs, true, (*examination).offlineDirs},
	{UnderReplicated, true, func(e *examination) Finding { return e.catchUp(UnderReplicated, "under-replicated") }},
	{FullDisks, true, func(e *examination) Finding { return e.disksWithFree(0, fullBelow) }},
	{FillingDisks, false, func(e *examination) Finding { return e.disksWithFree(fullBelow, e.minFree) }},
	{SlowBrokers, false, (*examination).slowBrokers},
	{UnverifiedRecords, false, (*examination).unverifiedRecords},
	{UnconfirmedRecords, false, (*examination).unconfirmedRecords},
	{VotersBehind, false, (*examination).votersBehind},
	{BlockedMoves, false, (*examination).blockedMoves},
	{UnfinishedRuns, false, (*examination).unfinishedRuns},
	{TooFewReplicas, false, (*examination).tooFewReplicas},
	{FragileTopics, false, (*examination).fragileTopics},
	{StoppedBrokers, false, (*examination).stoppedBrokers},
	{RackViolations, false, (*examination).rackViolations},
	{RacklessBrokers, false, (*examination).racklessBrokers},
	{OnRetiredBrokers, false, breaking(OnRetiredBrokers, "on retired brokers")},
	{PoolViolations, false, breaking(PoolViolations, "in the wrong pool")},
	{WrongRackCounts, false, breaking(WrongRackCounts, "with the wrong number of replicas in a rack")},
	{WrongFactors, false, breaking(WrongFactors, "with another replication factor than the policy's")},
	{OutsideLeaderRacks, false, breaking(OutsideLeaderRacks, "with a preferred leader outside leader_racks")},
	{DemotedLeaders, false, breaking(DemotedLeaders, "with a demoted broker as preferred leader")},
	{TooManyReplicas, false, (*examination).tooManyReplicas},
	{NotPreferredLeader, false, (*examination).notPreferredLeader},
	{LeaderSkew, false, (*examination).leaderSkew},
	{StaleThrottles, false, (*examination).staleThrottles},
	{UnreadConfigs, false, (*examination).unreadConfigs},
	{UnreadPolicy, false, (*examination).unreadPolicy},
}

// Kinds returns every kind of finding, most urgent first.
func Kinds() []string { return lists.Map(checks, func(c check) string { return c.kind }) }

func (e *examination) findings() []Finding {
	findings := []Finding{}
	for _, check := range checks {
		if f := check.find(e); f.Count > 0 {
			f.Kind, f.AtRisk = check.kind, check.atRisk
			findings = append(findings, f)
		}
	}
	return findings
}

// about starts a finding on the partitions of a kind.
func (e *examination) about(kind, trouble, advice, command string) Finding {
	found := cluster.PartitionsIn(e.partitions[kind])
	text := fmt.Sprintf("%s %s: %s", units.Count(len(found), "partition"), trouble, units.Some(cluster.Names(found), 3))
	return Finding{Count: len(found), Partitions: found, Text: text, Advice: advice, Command: command}
}

// holders returns the brokers that some partition of a kind has among the given replicas.
func (e *examination) holders(kind string, replicas func(*cluster.Partition) []int32) []int32 {
	holds := map[int32]bool{}
	for _, p := range e.partitions[kind] {
		for _, id := range replicas(p) {
			holds[id] = true
		}
	}
	return e.brokersThat(func(b *Broker) bool { return holds[b.ID] })
}

func (e *examination) offlinePartitions() Finding {
	lost := func(p *cluster.Partition) []int32 {
		return lists.Filter(p.Replicas, func(id int32) bool { return !e.c.IsUp(id) || slices.Contains(p.Offline, id) })
	}
	f := e.about(OfflinePartitions, "offline, with no leader", "Wait for the election", waitCommand)
	if f.Brokers = e.holders(OfflinePartitions, lost); len(f.Brokers) > 0 {
		f.Advice = "Bring back " + units.Brokers(f.Brokers) + ", then"
	}
	if len(f.Brokers) > 0 && slices.ContainsFunc(e.partitions[OfflinePartitions], e.c.Lost) {
		removal, _ := e.removal(f.Brokers)
		f.Advice = fmt.Sprintf("If the records are gone for good, `%s --accept-data-loss` "+
			"brings the partitions back empty. Otherwise bring back %s, then", removal, units.Brokers(f.Brokers))
	}
	for _, p := range e.partitions[OfflinePartitions] {
		if gone := lost(p); len(gone) > 0 && len(gone) < len(p.Replicas) {
			f.Advice = fmt.Sprintf("Bring back %s. Only if that is impossible, "+
				"elect an out-of-sync replica for each partition, which loses records", units.Brokers(f.Brokers))
			f.Command = "kafka leader-elect --unclean --partitions " + units.ShellWord(p.String())
			break
		}
	}
	return f
}

func (e *examination) underMinISR() Finding {
	f := e.catchUp(UnderMinISR, "under min.insync.replicas, refusing writes with acks=all")
	if f.Count > 0 && len(f.Brokers) == 0 { // only replicas being added are out of sync
		f.Advice = "A replica being added counts toward the minimum. Lower that until the copy ends, or stop the copy"
		f.Command = cancelCommand(f.Partitions)
	}
	return f
}

func (e *examination) catchUp(kind, trouble string) Finding {
	behind := e.holders(kind, func(p *cluster.Partition) []int32 { return cluster.Without(p.Original(), p.ISR) })
	f := e.about(kind, trouble, "Wait for "+units.Brokers(behind)+" to catch up", waitCommand)
	failed := e.holders(kind, func(p *cluster.Partition) []int32 { return p.Offline })
	switch down := slices.DeleteFunc(slices.Clone(behind), e.c.IsUp); {
	case len(down) > 0:
		f.Advice = "Start " + units.Brokers(down) + ", then"
	case len(failed) > 0:
		f.Advice = "Mend the failed disk of " + units.Brokers(failed) + ", then"
	case e.moves.Partitions > 0:
		f.Advice, f.Command = "The moves in flight may be crowding out "+units.Brokers(behind)+"; see their rates",
			"kafka throttle"
	}
	f.Brokers = behind
	return f
}

func (e *examination) deadBrokers() Finding {
	dead := e.brokersThat(func(b *Broker) bool { return b.State == Down && b.Replicas > 0 })
	replicas := lists.Sum(dead, func(id int32) int { return e.byID[id].Replicas })
	f := Finding{
		Count: len(dead), Brokers: dead,
		Text: fmt.Sprintf("%s down, holding %s",
			units.Brokers(dead), units.Count(replicas, "replica")),
		Advice: "Start " + units.Brokers(dead) + ", or move the replicas away for good",
	}
	var frozen []string
	if f.Command, frozen = e.removal(dead); len(frozen) > 0 {
		f.Advice += ", but for those of the frozen " + units.Some(frozen, 3)
	}
	if short := e.mostReplicas - len(e.c.UpBrokers()); short > 0 {
		f.Advice = fmt.Sprintf("Start %s. Too few are left to take the replicas; to give up, add %s and",
			units.Brokers(dead), units.Count(short, "broker"))
	}
	return f
}

func (e *examination) silentBrokers() Finding {
	silent := e.brokersThat(func(b *Broker) bool { return b.State == Silent })
	if len(silent) == 0 {
		return Finding{}
	}
	first := e.c.Broker(silent[0])
	cause := cmp.Or(first.LogDirsError, e.c.Configs.Silent[first.ID])
	return Finding{
		Count: len(silent), Brokers: silent, Command: waitCommand,
		Text: fmt.Sprintf("%s registered but not answering: %s",
			units.Brokers(silent), cause),
		Advice: fmt.Sprintf("Check that broker %d runs and that %s can be reached from here, then",
			first.ID, first.Address),
	}
}

func (e *examination) offlineDirs() Finding {
	var names []string
	brokers := e.brokersThat(func(b *Broker) bool {
		failed := e.c.Broker(b.ID).FailedDirs()
		for _, path := range failed {
			names = append(names, fmt.Sprintf("%d:%s", b.ID, path))
		}
		return len(failed) > 0
	})
	return Finding{
		Count: len(names), Brokers: brokers,
		Text: fmt.Sprintf("%s offline: %s",
			units.Count(len(names), "log dir"), units.Some(names, 3)),
		Advice:  "Mend or replace the disk and restart " + units.Brokers(brokers) + "; to limit the refill",
		Command: "kafka throttle set 50MB/s --catch-up --brokers " + units.IDs(brokers),
	}
}

// disksWithFree finds the disks whose free share is at least from, and less than below.
func (e *examination) disksWithFree(from, below float64) Finding {
	var names []string
	floor := max(e.minFree, fullBelow)
	all := disks.Disk{}
	roomNextDoor := true
	brokers := e.brokersThat(func(b *Broker) bool {
		before, own := len(names), disks.Disk{TotalBytes: b.TotalBytes, UsableBytes: b.UsableBytes}
		if !own.Known() {
			return false
		}
		all.TotalBytes += own.TotalBytes
		all.UsableBytes += own.UsableBytes
		for _, disk := range e.storage[b.ID].Disks {
			if placement.Room(disk, from) >= 0 && placement.Room(disk, below) < 0 {
				names = append(names, fmt.Sprintf("%d:%s (%s left)", b.ID, disk.Paths[0], units.Size(disk.UsableBytes)))
				roomNextDoor = roomNextDoor && placement.Room(own, floor) > 0
			}
		}
		return len(names) > before
	})
	f := Finding{
		Count: len(names), Brokers: brokers,
		Text: fmt.Sprintf("%s under %.4g%% free: %s", units.Count(len(names), "disk"), below*100, units.Some(names, 3)),
	}
	switch {
	case roomNextDoor:
		f.Advice, f.Command = "Use the room on the same broker's other disks", "kafka reassign --disks"
	case placement.Room(all, floor) > 0:
		f.Advice, f.Command = "Use the room on other brokers", "kafka reassign --bytes-only"
	default:
		f.Advice, f.Command = "The whole cluster is this full: "+
			"add disks, or shorten the retention of the largest topics", "kafka log-dirs --by topic"
	}
	return f
}

func (e *examination) blockedMoves() Finding {
	down := slices.DeleteFunc(e.holders(BlockedMoves, func(p *cluster.Partition) []int32 { return p.Adding }), e.c.IsUp)
	f := e.about(BlockedMoves, "moving to a broker that is down",
		"Start "+units.Brokers(down)+", or put the replicas back", "")
	f.Brokers, f.Command = down, cancelCommand(f.Partitions)
	return f
}

func cancelCommand(partitions []cluster.TopicPartition) string {
	if topics := cluster.TopicsIn(partitions); len(topics) <= mostTopicsInACommand {
		return "kafka cancel --topics " + units.ShellWord(strings.Join(topics, ","))
	}
	return "kafka cancel --all"
}

const mostTopicsInACommand = 10

func (e *examination) unfinishedRuns() Finding {
	runs := marker.Runs(e.c)
	if len(runs) == 0 {
		return Finding{}
	}
	run := runs[0]
	f := Finding{
		Count: len(runs), Text: run.String() + " has not finished",
		Advice:  "If it is no longer running, drop it with `kafka cancel --all`, or carry on from " + run.Host,
		Command: "kafka reassign --resume",
	}
	switch {
	case run.Standing == nil:
	case run.IsRestart() && !run.Held:
		f.Advice = "Carry it on from any host with `" + cluster.ResumeRestart + "`, or end it"
		f.Command = "kafka cancel --all"
	case run.Held && !run.Paused:
		f.Advice, f.Command = "A process is carrying it out. Follow it", "kafka verify --wait"
	default:
		f.Advice, f.Command = "Drop it with `kafka cancel --all`, or let it go on, from any host", "kafka resume"
	}
	return f
}

func (e *examination) tooFewReplicas() Finding {
	f := e.about(TooFewReplicas, "with fewer replicas than min.insync.replicas",
		"Lower that setting, or add replicas", "")
	if f.Count == 0 {
		return f
	}
	topics := cluster.TopicsIn(f.Partitions)
	need := e.c.Topics[topics[0]].MinISR
	topics = slices.DeleteFunc(topics, func(topic string) bool { return e.c.Topics[topic].MinISR != need })
	f.Command = fmt.Sprintf("kafka reassign --topics %s --replication-factor %d",
		units.ShellWord(strings.Join(topics[:min(len(topics), mostTopicsInACommand)], ",")), need)
	if i := slices.IndexFunc(e.partitions[TooFewReplicas], e.c.CopyStopsWrites); i >= 0 {
		p := e.partitions[TooFewReplicas][i]
		f.Advice = "Adding a replica would stop writes with acks=all until it is in sync. So lower that setting, " +
			"add replicas with --replication-factor, and then raise it again; to begin"
		f.Command = fmt.Sprintf(
			"kafka configs --alter --entity-type topics --entity-name %s --add-config min.insync.replicas=%d",
			units.ShellWord(p.Topic), len(p.ISR))
	}
	return f
}

func (e *examination) rackViolations() Finding {
	return e.about(RackViolations, "less even over racks than possible", "Spread the replicas",
		"kafka reassign --fix-racks")
}

func (e *examination) racklessBrokers() Finding {
	ids := e.rules.Rackless
	return Finding{
		Count: len(ids), Brokers: ids, Text: "no rack is set on " + units.Brokers(ids) + ", so racks are ignored",
		Advice: "Set broker.rack there and restart, then", Command: "kafka reassign --fix-racks",
	}
}

func (e *examination) notPreferredLeader() Finding {
	return e.about(NotPreferredLeader, "not led by the preferred replica", "Hand leadership back",
		"kafka leader-elect --all")
}

func (e *examination) staleThrottles() Finding {
	if e.c.Configs.Denied != nil || e.c.QuorumLost() {
		return Finding{} // what is hidden may be using them
	}
	edits := throttle.Stale(e.c)
	touched := throttle.TouchedBy(edits, nil)
	var places []string
	if len(touched.Brokers) > 0 {
		places = append(places, units.Brokers(touched.Brokers))
	}
	if len(touched.Topics) > 0 {
		places = append(places, units.Count(len(touched.Topics), "topic")+" ("+units.Some(touched.Topics, 3)+")")
	}
	return Finding{
		Count: len(edits), Brokers: touched.Brokers, Text: "stale throttles on " + strings.Join(places, ", and on "),
		Advice: "Clear them before they slow a recovery", Command: "kafka verify",
	}
}

func (e *examination) unreadConfigs() Finding {
	if e.c.Configs.Denied == nil {
		return Finding{}
	}
	return Finding{
		Count: 1, Text: "throttles and min.insync.replicas were not checked in full: " + e.c.Configs.Denied.Error(),
		Advice: "Grant the ACL, or see which login is in use", Command: "kafka connection",
	}
}
