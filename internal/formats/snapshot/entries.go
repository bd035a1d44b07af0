package snapshot

import (
	"math"
	"slices"
	"unique"

	"kafka/internal/cluster"
	"kafka/internal/formats/jsonfile"
)

// maxSize, a pebibyte, is far above any real partition, and keeps sums within 64 bits.
const maxSize = 1 << 50

// dirFields reads the objects of a broker's "log_dirs".
type dirFields struct {
	*jsonfile.Entry
	path, total, usable, offline, cordoned *jsonfile.Field
}

func newDirFields(e *jsonfile.Entry) dirFields {
	return dirFields{
		e, e.Field("path"), e.Field("total_bytes"), e.Field("usable_bytes"), e.Field("offline"), e.Field("cordoned"),
	}
}

func (e dirFields) addTo(b *cluster.Broker) {
	dir := cluster.LogDir{
		Path: jsonfile.CleanDir(e.path.Name()), Offline: e.offline.Bool(), Cordoned: e.cordoned.Bool(),
		TotalBytes: e.total.Number(cluster.Unknown), UsableBytes: e.usable.Number(cluster.Unknown),
	}
	switch {
	case e.Failed:
	case dir.Path == "":
		e.Problem(`it has no "path", on broker %d`, b.ID)
	case b.LogDir(dir.Path) != nil:
		e.Problem("broker %d lists %.80q twice; keep one entry", b.ID, dir.Path)
	case min(dir.TotalBytes, dir.UsableBytes) < cluster.Unknown:
		e.Problem("%.80q of broker %d has a negative size; write -1 if it is unknown", dir.Path, b.ID)
	case dir.TotalBytes <= 0:
		dir.TotalBytes, dir.UsableBytes = cluster.Unknown, cluster.Unknown
	case dir.UsableBytes > dir.TotalBytes:
		e.Problem(`%.80q of broker %d has more "usable_bytes" than "total_bytes"`, dir.Path, b.ID)
	}
	if !e.Failed {
		b.LogDirs = append(b.LogDirs, dir)
	}
}

// partitionFields reads the objects of "partitions".
type partitionFields struct {
	*jsonfile.Entry
	topic, number, replicas, logDirs, leader, isr, size, rate *jsonfile.Field
	adding, removing, reassigning, leavingDirs, offline       *jsonfile.Field
	internal, minISR, constraints, sizes                      *jsonfile.Field
	load                                                      loadFields
}

func newPartitionFields(e *jsonfile.Entry) *partitionFields {
	return &partitionFields{
		Entry: e, topic: e.Field("topic"), number: e.Field("partition"), replicas: e.Field("replicas"),
		logDirs: e.Field("log_dirs"), leader: e.Field("leader"), isr: e.Field("isr"),
		size: e.Field("size_bytes"), rate: e.Field("bytes_in_per_sec"),
		adding: e.Field("adding_replicas"), removing: e.Field("removing_replicas"),
		reassigning: e.Field("reassigning"), leavingDirs: e.Field("leaving_log_dirs"),
		offline: e.Field("offline_replicas"), internal: e.Field("internal"),
		minISR: e.Field("min_insync_replicas"), constraints: e.Field("placement_constraints"),
		sizes: e.Field("replica_size_bytes"), load: newLoadFields(e),
	}
}

func (e *partitionFields) settings() cluster.Topic {
	return cluster.Topic{
		Internal: e.internal.Bool(), MinISR: int(min(max(e.minISR.Number(0), 0), math.MaxInt32)),
		Retention: e.load.retention(),
	}
}

func (e *partitionFields) partition() cluster.Partition {
	p := cluster.Partition{
		TopicPartition: cluster.TopicPartition{Topic: e.topic.Topic(), Partition: e.number.Index()},
		Replicas:       e.replicas.Replicas(), Adding: e.adding.IDs(), Removing: e.removing.IDs(),
		ISR: e.isr.IDs(), Offline: e.offline.IDs(), SizeBytes: e.size.Number(cluster.Unknown),
		BytesInPerSec: e.rate.Number(0),
	}
	p.Reassigning = e.reassigning.Bool() || p.Moving()
	leader := e.leader.Number(0)
	dirs, leavingDirs := e.logDirs.Dirs(p.Replicas), e.leavingDirs.Dirs(p.Replicas)
	sizes := e.sizes.Numbers()
	isReplica := func(id int32) bool { return slices.Contains(p.Replicas, id) }
	switch {
	case e.Failed:
	case slices.ContainsFunc(p.Removing, isReplica):
		e.Problem(`"removing_replicas" names a broker of "replicas", which are those that stay`)
	case len(cluster.Without(cluster.Without(p.Adding, p.Replicas), p.Removing)) > 0:
		e.Problem(`"adding_replicas" names a broker that "replicas" does not`)
	case leader > math.MaxInt32:
		e.leader.Wrong("it should be a broker's id, or -1")
	case min(p.SizeBytes, p.BytesInPerSec) < cluster.Unknown:
		e.Problem("it has a negative size or rate; write -1 if that is unknown")
	case max(p.SizeBytes, p.BytesInPerSec) > maxSize:
		e.Problem("it has a size or rate above the limit of 1 PiB; both are in bytes")
	case len(sizes) > 0 && len(sizes) != len(p.Replicas):
		e.Problem(`"replica_size_bytes" needs one size for each of "replicas"; write -1 for one that is unknown`)
	case len(sizes) > 0 && (slices.Min(sizes) < cluster.Unknown || slices.Max(sizes) > maxSize):
		e.Problem(`"replica_size_bytes" has a size that is negative, or above the limit of 1 PiB`)
	default:
		p.Leader, p.Logs = int32(max(leader, int64(cluster.NoLeader))), logs(&p, dirs, leavingDirs)
		resize(&p, sizes)
		// During a move Kafka lists the target, then those that leave.
		p.Replicas = append(p.Replicas, p.Removing...)
	}
	return p
}

func logs(p *cluster.Partition, dirs, leavingDirs []string) (logs []cluster.Log) {
	for i, dir := range dirs {
		if dir == cluster.AnyDir {
			continue
		}
		// A million logs lie in a few directories.
		log := cluster.Log{Broker: p.Replicas[i], Dir: unique.Make(dir).Value(), SizeBytes: max(p.SizeBytes, 0)}
		if slices.Contains(p.Adding, log.Broker) {
			log.SizeBytes = 0 // how far a copy has come is not recorded
		}
		if len(leavingDirs) > 0 && leavingDirs[i] != cluster.AnyDir {
			logs = append(logs, cluster.Log{Broker: log.Broker, Dir: dir, Future: true})
			log.Dir = leavingDirs[i]
		}
		logs = append(logs, log)
	}
	return logs
}

// resize gives each replica its own size. A log whose dir is not named gets none.
func resize(p *cluster.Partition, sizes []int64) {
	for i, size := range sizes {
		switch log := p.LogOn(p.Replicas[i]); {
		case size == cluster.Unknown:
		case log == nil:
			p.Logs = append(p.Logs, cluster.Log{Broker: p.Replicas[i], SizeBytes: size})
		default:
			log.SizeBytes = size
		}
	}
}

// fillState supplies what a file written by hand leaves out: every replica
// that is online is in sync, and the first one leads.
func (e *partitionFields) fillState(p *cluster.Partition) {
	if p.ISR == nil {
		p.ISR = slices.Clone(cluster.Without(p.Original(), p.Offline))
	}
	switch {
	case !e.leader.Absent():
	case len(p.ISR) > 0:
		p.Leader = p.ISR[0]
	default:
		p.Leader = cluster.NoLeader
	}
}
