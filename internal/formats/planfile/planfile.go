// Package planfile reads Apache Kafka's reassignment, topics-to-move and
// election files as people save them, and writes plans.
package planfile

import (
	"bufio"
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/jsonfile"
	"kafka/internal/lists"
)

// MaxBytes is the largest file that is read: some four million entries.
const MaxBytes = 512 << 20

var (
	planKind = jsonfile.Kind{
		Name: "plan", Example: `{"version":1,"partitions":[{"topic":"orders","partition":0,"replicas":[1,2]}]}`,
	}
	topicsKind   = jsonfile.Kind{Name: "topics-to-move list", Example: `{"version":1,"topics":[{"topic":"orders"}]}`}
	electionKind = jsonfile.Kind{
		Name: "list of partitions", Example: `{"partitions":[{"topic":"orders","partition":0}]}`,
	}
)

// Entry is one partition of a plan, and where it was written. File is "" when the planner made it.
type Entry struct {
	cluster.Assignment
	// From is the partition's replicas when the plan was made, if the file says. Apache's tool ignores the key.
	From []int32 `json:"planned_from,omitempty"`
	File string  `json:"-"`
	Line int     `json:"-"`
}

// Where gives "plan.json:12", or as much of that as is known.
func (e Entry) Where() string { return jsonfile.Where(e.File, e.Line) }

// open finds a file's one list.
func open(name string, data []byte, kind jsonfile.Kind, key string) (f *jsonfile.File, list jsonfile.Value, err error) {
	if f, err = jsonfile.Open(name, data, kind, key, "topics"); err != nil {
		return nil, list, err
	}
	if f.Top[key].Raw == nil && f.Top["topics"].Raw != nil {
		return nil, list, f.Refuse(f.Line,
			"this is a topics-to-move file, not a %s; name those topics with --topics instead", kind.Name)
	}
	list, err = f.List(key)
	return f, list, err
}

var windowsPath = regexp.MustCompile(`^([A-Za-z]:|\\)\\`)

// Parse reads a plan from decoded text. The error has a line for each problem
// and the exit code for bad input. When only some entries are at fault the
// others are returned with it, so that they can be checked in the same go.
func Parse(name string, data []byte) ([]Entry, error) {
	f, list, err := open(name, data, planKind, "partitions")
	if err != nil {
		return nil, err
	}
	entries := ReadEntries(name, f, list)
	return entries, f.Err()
}

// ReadEntries returns the sound entries of a plan's "partitions". f keeps the problems of the others.
func ReadEntries(name string, f *jsonfile.File, list jsonfile.Value) (entries []Entry) {
	e := f.Entry("entry")
	partition, replicas, dirs := partitionOf(e), e.Field("replicas"), e.Field("log_dirs")
	plannedFrom := e.Field("planned_from")
	// Ignoring these near misses would put data on the wrong disk.
	singular, camel, dashed := e.Field("log_dir"), e.Field("logdirs"), e.Field("log-dirs")
	for range e.Over(list) {
		a := cluster.Assignment{TopicPartition: partition(), Replicas: replicas.Replicas()}
		if singular.Raw != nil || camel.Raw != nil || dashed.Raw != nil {
			e.Problem(`the key for directories is spelt "log_dirs"`)
		}
		a.LogDirs = dirs.Dirs(a.Replicas)
		for _, dir := range a.LogDirs {
			if dir != cluster.AnyDir && !strings.HasPrefix(dir, "/") && !windowsPath.MatchString(dir) {
				e.Problem(`log dir %s is neither "any" nor an absolute path`, jsonfile.Excerpt([]byte(dir)))
			}
		}
		if from := plannedFrom.IDs(); !e.Failed {
			entries = append(entries, Entry{Assignment: a, From: from, File: name, Line: e.Line})
		}
	}
	return entries
}

// partitionOf returns a function that reads the cursor's topic and partition.
func partitionOf(e *jsonfile.Entry) func() cluster.TopicPartition {
	topic, partition := e.Field("topic"), e.Field("partition")
	return func() cluster.TopicPartition {
		return cluster.TopicPartition{Topic: topic.Topic(), Partition: partition.Index()}
	}
}

// ParseTopics reads Apache's topics-to-move file.
func ParseTopics(name string, data []byte) ([]string, error) {
	topicOf := func(e *jsonfile.Entry) func() string { return e.Field("topic").Topic }
	return readDistinct(name, data, topicsKind, "topics", topicOf)
}

// ParsePartitions reads Apache's election file. A plan is one too.
func ParsePartitions(name string, data []byte) ([]cluster.TopicPartition, error) {
	return readDistinct(name, data, electionKind, "partitions", partitionOf)
}

func readDistinct[T comparable](
	name string, data []byte, kind jsonfile.Kind, key string, reader func(*jsonfile.Entry) func() T,
) ([]T, error) {
	f, list, err := open(name, data, kind, key)
	if err != nil {
		return nil, err
	}
	var values []T
	e, first := f.Entry("entry"), map[T]int{}
	value := reader(e)
	for range e.Over(list) {
		switch v := value(); {
		case e.Failed:
		case first[v] > 0:
			e.Problem("duplicate of entry %d; remove one", first[v])
		default:
			first[v] = e.Number
			values = append(values, v)
		}
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	return values, nil
}

// Assignments drops the entries' places in their files.
func Assignments(entries []Entry) []cluster.Assignment {
	return lists.Map(entries, func(e Entry) cluster.Assignment { return e.Assignment })
}

// Entries is a plan as it is written for a cluster, with what each partition is planned from.
func Entries(c *cluster.Cluster, plan []cluster.Assignment) []Entry {
	entries := make([]Entry, len(plan))
	for i, a := range plan {
		entries[i].Assignment = a
		if p := c.Partition(a.TopicPartition); p != nil {
			entries[i].From = p.Target()
		}
	}
	return entries
}

// Write prints a plan in Apache's format, one partition a line.
func Write(w io.Writer, plan []Entry) error {
	out := bufio.NewWriterSize(w, 64<<10) // it keeps the first error for Flush
	_, _ = out.WriteString(`{"version":` + strconv.Itoa(jsonfile.Version) + `,"partitions":[`)
	for i := range plan {
		line, err := json.Marshal(&plan[i])
		if err != nil {
			return err
		}
		if i > 0 {
			_ = out.WriteByte(',')
		}
		_, _ = out.WriteString("\n  ")
		_, _ = out.Write(line)
	}
	if len(plan) > 0 {
		_ = out.WriteByte('\n')
	}
	_, _ = out.WriteString("]}\n")
	return out.Flush()
}
