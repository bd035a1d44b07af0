// Package dump makes a cluster from what Apache's tools print: kafka-topics --describe, kafka-log-dirs --describe,
// and the current assignment of kafka-reassign-partitions. The text may be a pasted session, with prompts and log
// lines. Whatever it does not show stays unknown.
package dump

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/jsonfile"
)

// MaxBytes is the limit for all files together: some four million replicas.
const MaxBytes = 512 << 20

// These are a snapshot's limits too.
const (
	maxBrokers    = 10_000
	maxPartitions = 4_000_000
	maxPerList    = 1000 // replicas of a partition, and log dirs of a broker
	maxSize       = 1 << 50
)

const shortestRow = len("Topic:t Partition:0 Leader:1 Replicas:1 Isr:1")

// File is decoded text, with its name for messages.
type File struct {
	Name string
	Text []byte
}

// Result is a sorted cluster, and what its reader should know of it.
type Result struct {
	Cluster *cluster.Cluster
	// Notes say what the files lack, and what was assumed in its place.
	Notes []string
}

// place is a line of a file.
type place struct {
	file string
	line int
}

func (p place) String() string { return jsonfile.Where(p.file, p.line) }

func (p place) refuse(format string, args ...any) error {
	return exit.Refuse("%s: %s", p, fmt.Sprintf(format, args...))
}

// row is one mention of a partition.
type row struct {
	cluster.Partition
	at place
	// bare is set for an entry of an assignment, which has no leader or ISR, and may have dirs.
	bare bool
	dirs []string
}

// reading is what the files say, before one part is held against another.
type reading struct {
	rows    []row
	headers map[string]header
	dirs    map[int32][]cluster.LogDir
	logs    []cluster.Stray
	// found counts the lines and documents that were understood.
	found int
	// onlyInRacks are the brokers that no file names.
	onlyInRacks []int32
}

// Parse reads the files, in any order. racks has the rack of each broker for which one is known.
func Parse(files []File, racks map[int32]string) (Result, error) {
	r := &reading{headers: map[string]header{}, dirs: map[int32][]cluster.LogDir{}}
	for _, file := range files {
		if err := r.readFile(file); err != nil {
			return Result{}, err
		}
	}
	return r.assemble(racks)
}

// Recognize reports whether a text that is no snapshot holds something for Parse.
func Recognize(text []byte) bool {
	r := &reading{headers: map[string]header{}, dirs: map[int32][]cluster.LogDir{}}
	_ = r.readFile(File{Text: text}) // a broken dump is still a dump, and --from says what is wrong with it
	return r.found > 0
}

func (r *reading) readFile(file File) error {
	before := r.found
	// Growing the list as it is read would take five times its memory.
	r.rows = slices.Grow(r.rows, min(bytes.Count(file.Text, []byte("Isr:")), len(file.Text)/shortestRow))
	// What is left for the JSON reader has the file's line numbers.
	rest := make([]byte, 0, len(file.Text)/8)
	at, afterRow := place{file: file.Name}, false
	for line := range lines(file.Text) {
		at.line++
		described, err := r.readDescription(at, line, afterRow)
		if err != nil {
			return err
		}
		if !described && !isProseWithBraces(line) {
			rest = append(rest, line...)
		}
		rest, afterRow = append(rest, '\n'), described
	}
	if err := r.readDocuments(file.Name, rest); err != nil {
		return err
	}
	switch {
	case r.found > before:
		return nil
	case len(bytes.TrimSpace(file.Text)) == 0:
		return exit.Refuse("%s: the file is empty; check that the command which wrote it succeeded", file.Name)
	}
	return exit.Refuse("%s: found no output of kafka-topics --describe or kafka-log-dirs --describe, and no current "+
		"assignment; it starts with %s", file.Name, jsonfile.Excerpt(bytes.TrimSpace(file.Text)))
}

// lines yields the lines of a text, however they end.
func lines(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for long := range bytes.Lines(text) {
			for line := range bytes.SplitSeq(bytes.TrimRight(long, "\r\n"), []byte("\r")) {
				if !yield(line) {
					return
				}
			}
		}
	}
}

// isProseWithBraces picks out log lines and prompts whose braces would pass for the start of broken JSON.
func isProseWithBraces(line []byte) bool {
	line = bytes.TrimSpace(line)
	return bytes.ContainsRune(line, '{') && !strings.ContainsRune(`{}"],`, rune(line[0])) &&
		!bytes.Contains(line, []byte(`"partitions"`))
}
