package snapshot

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/jsonfile"
	"kafka/internal/formats/policy"
	"kafka/internal/formats/units"
)

// These are several times what the largest clusters have.
const (
	maxBrokers    = 10_000
	maxPartitions = 4_000_000
)

const nextStep = "`kafka snapshot > FILE` makes a new one"

var kind = jsonfile.Kind{Name: "snapshot", Example: `{"version":1,"brokers":[...],"partitions":[...]}; ` + nextStep}

// reader builds a cluster from a file.
type reader struct {
	*jsonfile.File
	c    *cluster.Cluster
	down map[int32]bool // has a key for every broker seen so far
	// constraints has the text of each topic that has some.
	constraints map[string]string
}

// Parse reads a snapshot from UTF-8 text, by the rules of plan files; name is for
// messages. A broker that holds replicas but is not listed is down.
func Parse(name string, data []byte) (*cluster.Cluster, error) {
	f, err := jsonfile.Open(name, data, kind, "cluster_id", "policy", "policy_unread", "readers_unread",
		"metered", "metrics_unread", "cpu_unfit", "brokers", "partitions")
	if err != nil {
		return nil, err
	}
	c := &cluster.Cluster{Topics: map[string]cluster.Topic{}}
	r := &reader{File: f, c: c, down: map[int32]bool{}, constraints: map[string]string{}}
	c.ID, _ = f.Top["cluster_id"].Text()
	c.ReadersUnread, _ = f.Top["readers_unread"].Text()
	c.Metered = bytes.EqualFold(f.Top["metered"].Raw, []byte("true"))
	c.MetricsUnread, _ = f.Top["metrics_unread"].Text()
	c.CPUUnfit, _ = f.Top["cpu_unfit"].Text()
	if why, unread := f.Top["policy_unread"].Text(); unread {
		c.PolicyUnread = exit.Unsafe.Errorf("the snapshot was taken without the cluster's policy (%.300s)", why)
	}
	var badPolicy error
	if text := f.Top["policy"]; !text.Absent() {
		c.Policy, badPolicy = policy.ParseEmbedded(name, f.LineOf(text), text.Raw)
	}
	if err := errors.Join(r.read(), badPolicy); err != nil {
		return nil, err
	}
	known := policy.ConstraintsReader{}
	for topic, text := range r.constraints {
		c.Constrain(topic, known.Read(text))
	}
	return c, nil
}

func (r *reader) read() error {
	if !r.Top["brokers"].Absent() {
		list, err := r.List("brokers")
		if err != nil {
			return err
		}
		r.readBrokers(list)
	}
	if len(r.c.Brokers) == 0 && r.Err() == nil {
		return r.Refuse(r.Line, `it lists no "brokers", so it may be a plan and not a snapshot; %s`, nextStep)
	}
	list, err := r.List("partitions")
	if err != nil {
		return err
	}
	if r.readPartitions(list); len(r.c.Brokers) > maxBrokers {
		return r.Refuse(0, "it names more than the limit of %s", units.Count(maxBrokers, "broker"))
	}
	r.c.Sort()
	for i := 1; i < len(r.c.Partitions); i++ {
		if tp := r.c.Partitions[i].TopicPartition; tp == r.c.Partitions[i-1].TopicPartition {
			r.Problem(0, "%q partition %d is listed twice; keep one entry", tp.Topic, tp.Partition)
		}
	}
	r.complete()
	return r.Err()
}

// complete supplies what follows from the replicas' own sizes: the dir, where a broker has only one, and the size of
// a partition that states none.
func (r *reader) complete() {
	for i := range r.c.Partitions {
		p := &r.c.Partitions[i]
		for k := range p.Logs {
			if log := &p.Logs[k]; log.Dir == "" && len(r.c.Broker(log.Broker).LogDirs) == 1 {
				log.Dir = r.c.Broker(log.Broker).LogDirs[0].Path
			}
		}
		if p.SizeBytes == cluster.Unknown && p.SizeOfLogs() > 0 {
			p.SizeBytes = p.SizeOfLogs()
		}
	}
}

func (r *reader) readBrokers(list jsonfile.Value) {
	e, dirs := r.Entry(`"brokers" entry`), newDirFields(r.Entry("log dir"))
	id, rack, down, logDirs := e.Field("id"), e.Field("rack"), e.Field("down"), e.Field("log_dirs")
	skipsTiered := e.Field("skips_tiered")
	used, base := e.Field("cpu_used_micros_per_sec"), e.Field("cpu_base_micros_per_sec")
	limit := e.Field("cpu_limit_micros_per_sec")
	for range e.Over(list) {
		b := cluster.Broker{ID: id.Index(), Rack: rack.Name(), Down: down.Bool(), SkipsTiered: skipsTiered.Bool()}
		b.CPU = cluster.BrokerCPU{Used: amount(used), Base: amount(base), Limit: amount(limit)}
		if logDirs.IsList(`it should be a list like [{"path":"/data"}]`) {
			for range dirs.Over(logDirs.Value) {
				dirs.addTo(&b)
			}
		}
		switch _, seen := r.down[b.ID]; {
		case e.Failed:
		case seen:
			e.Problem("broker %d is listed twice; keep one entry", b.ID)
		case !r.add(b):
			return
		}
	}
}

// add reports whether the broker is within the limit.
func (r *reader) add(b cluster.Broker) bool {
	r.down[b.ID], r.c.Brokers = b.Down, append(r.c.Brokers, b)
	return len(r.c.Brokers) <= maxBrokers
}

func (r *reader) readPartitions(list jsonfile.Value) {
	// Growing the list as it is read would take a third of the time.
	const shortestEntry = len(`{"topic":"t","partition":0,"replicas":[1]},`)
	expected := min(bytes.Count(list.Raw, []byte("{")), len(list.Raw)/shortestEntry, maxPartitions)
	e, skippers := newPartitionFields(r.Entry("entry")), r.c.TierSkippers()
	for range e.Over(list) {
		if e.Number > maxPartitions {
			r.Problem(e.Line, "it has more than the limit of %s", units.Count(maxPartitions, "partition"))
			return
		}
		p, topic, constraints := e.partition(), e.settings(), e.constraints.Name()
		if e.load.addTo(&p, skippers); e.Failed {
			continue
		}
		for _, id := range p.Replicas {
			if _, listed := r.down[id]; !listed && !r.add(cluster.Broker{ID: id, Down: true}) {
				return
			}
			if r.down[id] && !slices.Contains(p.Offline, id) {
				p.Offline = append(p.Offline, id)
			}
		}
		e.fillState(&p)
		if topic != (cluster.Topic{}) {
			known := r.c.Topics[p.Topic]
			known.Internal, known.MinISR = known.Internal || topic.Internal, max(known.MinISR, topic.MinISR)
			known.Retention = cmp.Or(known.Retention, topic.Retention)
			r.c.Topics[p.Topic] = known
		}
		if constraints != "" {
			r.constraints[p.Topic] = constraints
		}
		if r.c.Partitions == nil {
			r.c.Partitions = make([]cluster.Partition, 0, expected)
		}
		r.c.Partitions = append(r.c.Partitions, p)
	}
}
