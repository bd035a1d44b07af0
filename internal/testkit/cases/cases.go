// Package cases runs the text cases in a package's testdata/cases, so that a new case needs no Go:
//
//	given
//	broker 1 /d=1TB:500GB
//	broker 2 /d=1TB:500GB
//	orders-0 1,2
//	----
//
//	# Why the answer below is right.
//	ok-to-stop 1
//	broker 2 down
//	----
//	wait
//
// The lines of "given" hold for the cases after it. A case's own line replaces the given one about the same thing.
// go test -rewrite records the answers anew; read the difference before you keep it.
package cases

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"kafka/internal/formats/units"
)

// Now is the time at which every case takes place: a Monday noon.
var Now = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

// Case is a question, and the lines that it is asked of.
type Case struct {
	Question *Line
	Lines    []*Line
	answer   strings.Builder
}

// Say adds a line to the answer.
func (c *Case) Say(format string, args ...any) { fmt.Fprintf(&c.answer, format+"\n", args...) }

// Each returns the lines that begin with the verb.
func (c *Case) Each(verb string) (lines []*Line) {
	for _, l := range c.Lines {
		if l.words[0] == verb {
			l.read[0], lines = true, append(lines, l)
		}
	}
	return lines
}

// Run answers every case. A word that answer did not read fails its case, so a misspelling cannot pass unseen.
func Run(t *testing.T, answer func(*Case)) {
	datadriven.Walk(t, "testdata/cases", func(t *testing.T, path string) {
		var given string
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "given" {
				given = d.Input
				return ""
			}
			c := newCase(d, given)
			answer(c)
			for _, l := range append(c.Lines, c.Question) {
				if i := slices.Index(l.read, false); i >= 0 {
					d.Fatalf(t, "%q means nothing in %q", l.words[i], l.From(0))
				}
			}
			return c.answer.String()
		})
	})
}

func newCase(d *datadriven.TestData, given string) *Case {
	question := d.Cmd
	for _, arg := range d.CmdArgs {
		question += " " + strings.TrimSuffix(arg.Key+"="+strings.Join(arg.Vals, ","), "=")
	}
	own := parse(d.Input)
	kept := slices.DeleteFunc(parse(given), func(old *Line) bool {
		return slices.ContainsFunc(own, func(l *Line) bool { return l.subject() == old.subject() })
	})
	return &Case{Question: parse(question)[0], Lines: append(kept, own...)}
}

func parse(text string) (lines []*Line) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, &Line{words, make([]bool, len(words))})
		}
	}
	return lines
}

// Line is a verb, and then words that are bare or of the form key=value. A value that cannot be read panics.
type Line struct {
	words []string
	read  []bool
}

var partitionName = regexp.MustCompile(`-\d+$`)

func (l *Line) isPartition() bool { return partitionName.MatchString(l.words[0]) }

func (l *Line) subject() string {
	if l.isPartition() || len(l.words) == 1 {
		return l.words[0]
	}
	return l.words[0] + " " + l.words[1]
}

// Word returns the word in that place. The verb is in place 0.
func (l *Line) Word(i int) string {
	l.read[i] = true
	return l.words[i]
}

// From returns the words from that place on.
func (l *Line) From(i int) string {
	for at := i; at < len(l.read); at++ {
		l.read[at] = true
	}
	return strings.Join(l.words[i:], " ")
}

// Has reports whether the line has the bare word.
func (l *Line) Has(word string) bool {
	i := slices.Index(l.words, word)
	return i >= 0 && l.Word(i) != ""
}

// Text returns a key's value, or "".
func (l *Line) Text(key string) string {
	if i := slices.IndexFunc(l.words, func(word string) bool { return strings.HasPrefix(word, key+"=") }); i >= 0 {
		return l.Word(i)[len(key)+1:]
	}
	return ""
}

// Int returns a key's number, or 0.
func (l *Line) Int(key string) int { return value(l.Text(key), strconv.Atoi) }

// Span returns a key's duration, or 0.
func (l *Line) Span(key string) time.Duration { return value(l.Text(key), time.ParseDuration) }

// Bytes returns a key's size, or 0.
func (l *Line) Bytes(key string) int64 { return value(l.Text(key), units.ParseSize) }

// IDs returns a key's node ids, or nil.
func (l *Line) IDs(key string) []int32 { return IDs(l.Text(key)) }

// IDs reads node ids with commas between them.
func IDs(text string) (ids []int32) {
	for id := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		ids = append(ids, int32(value(id, strconv.Atoi)))
	}
	return ids
}

func value[T any](text string, parse func(string) (T, error)) (v T) {
	if text == "" {
		return v
	}
	v, err := parse(text)
	if err != nil {
		panic(err)
	}
	return v
}
