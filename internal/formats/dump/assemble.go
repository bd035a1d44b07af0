package dump

import (
	"maps"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
	"kafka/internal/formats/units"
)

const oneTime = "give the files of one cluster at one time"

// internalTopics are those that metadata marks as internal. kafka-topics does not print the mark.
var internalTopics = []string{"__consumer_offsets", "__transaction_state", "__share_group_state"}

// assemble holds the parts against each other, and makes the cluster.
func (r *reading) assemble(racks map[int32]string) (Result, error) {
	if len(r.rows) == 0 && len(r.headers) == 0 {
		return Result{}, exit.Refuse("the files do not say which replica leads, or the order of the replicas; " +
			"add the output of kafka-topics --describe")
	}
	c := &cluster.Cluster{Topics: map[string]cluster.Topic{}}
	if err := r.mergeRows(); err != nil {
		return Result{}, err
	}
	if len(r.rows) > maxPartitions {
		return Result{}, exit.Refuse("the files list more than the limit of %s", units.Count(maxPartitions, "partition"))
	}
	c.Partitions = make([]cluster.Partition, len(r.rows))
	for i := range r.rows {
		c.Partitions[i] = r.rows[i].Partition
	}
	if err := r.addTopics(c); err != nil {
		return Result{}, err
	}
	if err := r.addLogs(c); err != nil {
		return Result{}, err
	}
	if err := r.addBrokers(c, racks); err != nil {
		return Result{}, err
	}
	r.addState(c)
	if len(c.PartitionsOf(cluster.PolicyTopic)) > 0 {
		c.PolicyUnread = exit.Unsafe.Errorf("Apache's tools do not print the policy in %s", cluster.PolicyTopic)
	}
	return Result{Cluster: c, Notes: r.notes(c)}, nil
}

// mergeRows sorts the rows and leaves one for each partition. Rows that disagree are refused.
func (r *reading) mergeRows() error {
	byPartition := func(a, b row) int { return a.Compare(b.TopicPartition) }
	slices.SortFunc(r.rows, byPartition)
	merged := r.rows[:0]
	for _, next := range r.rows {
		if len(merged) == 0 || byPartition(merged[len(merged)-1], next) != 0 {
			merged = append(merged, next)
			continue
		}
		kept := &merged[len(merged)-1]
		switch {
		case !slices.Equal(kept.Replicas, next.Replicas):
			return next.at.refuse("%s has the replicas %s here, and %s at %s; %s", next.TopicPartition,
				units.IDs(next.Replicas), units.IDs(kept.Replicas), kept.at, oneTime)
		case !kept.bare && !next.bare && (kept.Leader != next.Leader || !cluster.SameBrokers(kept.ISR, next.ISR)):
			return next.at.refuse("%s has another leader or ISR at %s; %s", next.TopicPartition, kept.at, oneTime)
		case kept.bare && !next.bare:
			kept.Partition, kept.at, kept.bare = next.Partition, next.at, false
		}
		if kept.dirs == nil {
			kept.dirs = next.dirs
		}
	}
	r.rows = merged
	return nil
}

// addTopics refuses a topic that lacks some partitions: a plan would take their brokers for emptier than they are.
func (r *reading) addTopics(c *cluster.Cluster) error {
	const whole = "save the whole output of kafka-topics --describe, with no filter but --topic"
	for _, name := range slices.Sorted(maps.Keys(r.headers)) {
		if h, listed := r.headers[name], len(c.PartitionsOf(name)); listed != h.partitions {
			return h.at.refuse("%s has %s, and the files list %d; %s",
				name, units.Count(h.partitions, "partition"), listed, whole)
		}
	}
	known, first := policy.ConstraintsReader{}, 0
	for i, entry := range r.rows {
		if entry.Topic != r.rows[first].Topic {
			first = i
		}
		if !entry.bare && int(entry.Partition.Partition) != i-first {
			return entry.at.refuse("%s-%d is missing before this line; %s", entry.Topic, i-first, whole)
		}
		if i == first {
			h := r.headers[entry.Topic]
			c.Topics[entry.Topic] = cluster.Topic{
				ID: h.id, MinISR: h.minISR, Internal: slices.Contains(internalTopics, entry.Topic),
			}
			c.Constrain(entry.Topic, known.Read(h.constraints))
		}
	}
	return nil
}

// addLogs gives each partition the logs of its replicas. The others are strays.
func (r *reading) addLogs(c *cluster.Cluster) error {
	partitionsOf := make(map[string][]cluster.Partition, len(c.Topics))
	for topic := range c.Topics {
		partitionsOf[topic] = c.PartitionsOf(topic)
	}
	for _, log := range r.logs {
		p := numbered(partitionsOf[log.Topic], log.TopicPartition)
		if p == nil || !slices.Contains(p.Replicas, log.Broker) {
			c.Strays = append(c.Strays, log)
			continue
		}
		earlier := p.LogOn(log.Broker)
		if log.Future {
			earlier = p.FutureOn(log.Broker)
		}
		switch {
		case earlier == nil:
			p.Logs = append(p.Logs, log.Log)
		case earlier.Dir != log.Dir:
			return exit.Refuse("broker %d has %s both in %q and in %q; %s",
				log.Broker, log.TopicPartition, earlier.Dir, log.Dir, oneTime)
		default: // listed twice, moments apart
			earlier.SizeBytes = max(earlier.SizeBytes, log.SizeBytes)
		}
	}
	if len(r.logs) > 0 && len(c.Strays) == len(r.logs) {
		return exit.Refuse("no log that kafka-log-dirs lists, such as %q on broker %d, belongs to a replica in the "+
			"other files; %s", r.logs[0].String(), r.logs[0].Broker, oneTime)
	}
	return nil
}

// numbered finds a partition among those of its topic. Only an assignment may have gaps.
func numbered(ofTopic []cluster.Partition, tp cluster.TopicPartition) *cluster.Partition {
	if n := int(tp.Partition); n < len(ofTopic) && ofTopic[n].Partition == tp.Partition {
		return &ofTopic[n]
	}
	return (&cluster.Cluster{Partitions: ofTopic}).Partition(tp)
}

// addBrokers lists every broker that the files name. One that should be in some ISR, is in none, and did not
// answer kafka-log-dirs is down.
func (r *reading) addBrokers(c *cluster.Cluster, racks map[int32]string) error {
	alive := map[int32]bool{}
	for id := range r.dirs {
		alive[id] = true
	}
	for i := range c.Partitions {
		p := &c.Partitions[i]
		for _, id := range p.Replicas {
			// The last replica stays in the ISR of a partition that has no leader.
			inSync := p.InSync(id) && p.Leader != cluster.NoLeader
			unjudged := r.rows[i].bare || p.IsObserver(id) || len(r.dirs) == 0 && slices.Contains(p.Adding, id)
			alive[id] = alive[id] || inSync || unjudged
		}
		if len(alive) > maxBrokers {
			return exit.Refuse("the files name more than the limit of %s", units.Count(maxBrokers, "broker"))
		}
	}
	var unnamed []int32
	for _, id := range slices.Sorted(maps.Keys(racks)) {
		if _, named := alive[id]; !named {
			unnamed = append(unnamed, id)
		}
	}
	switch {
	case len(unnamed) > 0 && len(r.dirs) > 0:
		return exit.Refuse("--rack names %s, which neither holds a replica nor answered kafka-log-dirs; check the ids",
			units.Brokers(unnamed))
	case len(alive)+len(unnamed) > maxBrokers:
		return exit.Refuse("--rack takes the cluster past the limit of %s", units.Count(maxBrokers, "broker"))
	}
	for _, id := range unnamed { // only kafka-log-dirs shows a broker that is empty
		alive[id] = true
	}
	r.onlyInRacks = unnamed
	for id, up := range alive {
		c.Brokers = append(c.Brokers, cluster.Broker{ID: id, Rack: racks[id], Down: !up, LogDirs: r.dirs[id]})
	}
	brokers := cluster.Cluster{Brokers: c.Brokers} // the partitions are in order already
	brokers.Sort()
	return nil
}

// addState fills in what follows from the brokers and logs: sizes, and replicas that are offline.
func (r *reading) addState(c *cluster.Cluster) {
	failedDir := map[int32]bool{}
	for _, b := range c.Brokers {
		failedDir[b.ID] = len(b.FailedDirs()) > 0
	}
	for i := range c.Partitions {
		p, entry := &c.Partitions[i], &r.rows[i]
		for _, id := range p.Replicas {
			lost := failedDir[id] && p.LogOn(id) == nil && (!p.InSync(id) || p.Leader == cluster.NoLeader)
			if (lost || !c.IsUp(id)) && !slices.Contains(p.Offline, id) {
				p.Offline = append(p.Offline, id)
			}
		}
		if entry.bare {
			p.ISR, p.Leader = slices.Clone(cluster.Without(p.Replicas, p.Offline)), cluster.NoLeader
			if len(p.ISR) > 0 {
				p.Leader = p.ISR[0]
			}
		}
		if len(p.Logs) > 0 {
			p.SizeBytes = p.SizeOfLogs()
			continue
		}
		p.SizeBytes = cluster.Unknown
		for n, dir := range entry.dirs {
			if dir != cluster.AnyDir {
				p.Logs = append(p.Logs, cluster.Log{Broker: p.Replicas[n], Dir: dir})
			}
		}
	}
}
