package dump

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/jsonfile"
	"kafka/internal/formats/planfile"
	"kafka/internal/formats/units"
)

var kind = jsonfile.Kind{Name: "dump", Example: "the JSON of kafka-log-dirs --describe, or an assignment"}

// readDocuments reads the JSON in a file: kafka-log-dirs' has "brokers", and an assignment "partitions".
func (r *reading) readDocuments(name string, text []byte) error {
	return jsonfile.Each(name, text, kind, []string{"brokers", "partitions"}, func(f *jsonfile.File) {
		key, read := "brokers", r.readBrokers
		switch {
		case f.Top["brokers"].Absent():
			key, read = "partitions", func(f *jsonfile.File, list jsonfile.Value) { r.readAssignment(name, f, list) }
		case !f.Top["partitions"].Absent():
			f.Problem(f.Line, "this is a snapshot already; give it to --snapshot")
			return
		}
		if list, err := f.List(key); err == nil {
			read(f, list)
		}
	})
}

func (r *reading) readAssignment(name string, f *jsonfile.File, list jsonfile.Value) {
	r.found++
	for _, entry := range planfile.ReadEntries(name, f, list) {
		p := cluster.Partition{TopicPartition: entry.TopicPartition, Replicas: entry.Replicas}
		r.rows = append(r.rows, row{Partition: p, at: place{name, entry.Line}, bare: true, dirs: entry.LogDirs})
	}
}

func (r *reading) readBrokers(f *jsonfile.File, list jsonfile.Value) {
	r.logs = slices.Grow(r.logs, bytes.Count(list.Raw, []byte(`{"partition":`)))
	e, dirs := f.Entry(`"brokers" entry`), newDirFields(f)
	broker, logDirs := e.Field("broker"), e.Field("logdirs")
	for range e.Over(list) {
		if !broker.Absent() {
			r.found++
		}
		id := broker.Index()
		if !logDirs.IsLongList() || e.Failed {
			continue
		}
		// A broker that lists no dirs is up, and its dirs are unknown.
		r.dirs[id] = slices.Clip(r.dirs[id])
		if len(r.dirs) > maxBrokers {
			f.Problem(e.Line, "the files list more than the limit of %s", units.Count(maxBrokers, "broker"))
			return
		}
		for range dirs.Over(logDirs.Value) {
			if !r.readDir(id, dirs) {
				break
			}
		}
	}
}

// dirFields reads the objects of "logDirs", and logs those of their "partitions".
type dirFields struct {
	*jsonfile.Entry
	path, failure, partitions *jsonfile.Field
	logs                      *jsonfile.Entry
	name, size, lag, future   *jsonfile.Field
}

func newDirFields(f *jsonfile.File) dirFields {
	dir, logs := f.Entry("log directory"), f.Entry("log")
	return dirFields{
		Entry: dir, path: dir.Field("logdir"), failure: dir.Field("error"), partitions: dir.Field("partitions"),
		logs: logs, name: logs.Field("partition"), size: logs.Field("size"), lag: logs.Field("offsetlag"),
		future: logs.Field("isfuture"),
	}
}

func (r *reading) readDir(broker int32, e dirFields) (ok bool) {
	path := jsonfile.CleanDir(e.path.Name())
	known := slices.IndexFunc(r.dirs[broker], func(dir cluster.LogDir) bool { return dir.Path == path })
	switch {
	case path == "":
		e.Problem(`it has no "logDir", on broker %d`, broker)
	case known < 0 && len(r.dirs[broker]) == maxPerList:
		e.Problem("broker %d has more than the limit of %d log directories", broker, maxPerList)
	case known < 0:
		known = len(r.dirs[broker])
		r.dirs[broker] = append(r.dirs[broker],
			cluster.LogDir{Path: path, TotalBytes: cluster.Unknown, UsableBytes: cluster.Unknown})
	}
	if e.Failed || !e.partitions.IsLongList() {
		return false
	}
	if e.failure.Name() != "" {
		r.dirs[broker][known].Offline = true
	}
	for range e.logs.Over(e.partitions.Value) {
		log := cluster.Log{Broker: broker, Dir: path, SizeBytes: e.size.Number(cluster.Unknown),
			OffsetLag: e.lag.Number(0), Future: e.future.Bool()}
		tp, named := splitName(e.name.Name())
		switch {
		case e.logs.Failed:
		case !named:
			e.name.Wrong("it should be a topic and a number, like orders-0")
		case log.SizeBytes < 0 || log.SizeBytes > maxSize:
			e.size.Wrong("it should be bytes, from 0 to the limit of 1 PiB")
		default:
			r.logs = append(r.logs, cluster.Stray{TopicPartition: tp, Log: log})
		}
	}
	return true
}

// splitName reads "orders-eu-12".
func splitName(name string) (_ cluster.TopicPartition, ok bool) {
	dash := strings.LastIndexByte(name, '-')
	number, err := strconv.ParseUint(name[dash+1:], 10, 31)
	if dash < 1 || err != nil {
		return cluster.TopicPartition{}, false
	}
	return cluster.TopicPartition{Topic: name[:dash], Partition: int32(number)}, true
}
