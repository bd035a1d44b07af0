package jsonfile

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

const (
	maxItems       = 1000 // of each list inside an entry
	maxTopicLength = 249  // Kafka's limit
)

// Entry is a cursor over the objects of a list. Keys that no Field was made for are ignored.
type Entry struct {
	// Number counts from 1. Failed is set once the object has a problem.
	Number, Line int
	Failed       bool

	file   *File
	noun   string
	fields map[string]*Field
	all    []*Field
}

// Field is one key's value in the current object.
type Field struct {
	Value
	name  string
	entry *Entry
}

// Entry returns a cursor. Messages call an object by the noun and its number.
func (f *File) Entry(noun string) *Entry {
	return &Entry{file: f, noun: noun, fields: map[string]*Field{}}
}

// Field makes the cursor read a key, which is given in lower case.
func (e *Entry) Field(name string) *Field {
	field := &Field{name: name, entry: e}
	e.fields[name], e.all = field, append(e.all, field)
	return field
}

// Over moves the cursor to each object of a list in turn.
func (e *Entry) Over(list Value) func(yield func() bool) {
	return func(yield func() bool) {
		e.Number = 0
		for item := range list.items() {
			if e.read(item) && !yield() {
				return
			}
		}
	}
}

func (e *Entry) read(item Value) bool {
	e.Number, e.Line, e.Failed = e.Number+1, e.file.LineOf(item), false
	for _, field := range e.all {
		field.Raw = nil
	}
	if !item.is('{') {
		if !e.onlyCounted() {
			e.Problem("%s is not an object; expected %s", item, e.file.kind.Example)
		}
		return false
	}
	var twice *Field
	for key, value := range item.members() {
		field := e.fields[string(key.Raw[1:len(key.Raw)-1])]
		if field == nil {
			field = e.fields[keyName(key)]
		}
		switch {
		case field == nil:
		case field.Raw != nil:
			twice = field
		default:
			field.Value = value
		}
	}
	if twice != nil {
		e.Problem("%q is given twice", twice.name)
	}
	return true
}

var legalTopic = regexp.MustCompile(`^[\w.-]+$`)

// Problem records a problem of the current object.
func (e *Entry) Problem(format string, args ...any) {
	if e.onlyCounted() {
		return
	}
	e.Failed = true
	name := e.noun + " " + strconv.Itoa(e.Number)
	if topic, partition := e.fields["topic"], e.fields["partition"]; topic != nil && partition != nil {
		text, _ := topic.Text()
		if number, ok := partition.ID(); ok && len(text) <= maxTopicLength && legalTopic.MatchString(text) {
			name += " (" + cluster.TopicPartition{Topic: text, Partition: number}.String() + ")"
		}
	}
	e.file.Problem(e.Line, "%s: "+format, append([]any{name}, args...)...)
}

// onlyCounted counts a problem that comes too late to be listed, and reports whether it did.
func (e *Entry) onlyCounted() bool {
	if e.file.found < maxProblems {
		return false
	}
	e.Failed = true
	e.file.found++
	return true
}

// Wrong records that the field is missing, or is not what it should be.
func (f *Field) Wrong(should string) {
	switch {
	case f.entry.onlyCounted():
	case f.Raw == nil:
		f.entry.Problem("%q is missing", f.name)
	default:
		f.entry.Problem("%s is %s; %s", f.name, f.Value, should)
	}
}

// Topic reads a topic's name, which must be there.
func (f *Field) Topic() string {
	topic, _ := f.Text()
	if topic == "" || len(topic) > maxTopicLength || !utf8.ValidString(topic) {
		f.Wrong("it should be a topic's name, in quotes")
	}
	return topic
}

// Index reads a partition's number or a broker's id, which must be there.
func (f *Field) Index() int32 {
	n, ok := f.ID()
	if !ok {
		f.Wrong("it should be a whole number from 0")
	}
	return n
}

// Number reads an optional whole number.
func (f *Field) Number(absent int64) int64 {
	if f.Absent() {
		return absent
	}
	n, ok := f.number()
	if !ok {
		f.Wrong("it should be a whole number, in plain digits")
	}
	return n
}

// Numbers reads an optional list of whole numbers. It is nil when absent or wrong.
func (f *Field) Numbers() []int64 {
	return listOf(f, Value.number, "it should be a list of whole numbers, like [0,1200]")
}

func listOf[T any](f *Field, read func(Value) (T, bool), should string) []T {
	if !f.IsList(should) {
		return nil
	}
	list := make([]T, 0, min(bytes.Count(f.Raw, []byte(",")), maxItems)+1)
	for item := range f.items() {
		value, ok := read(item)
		if !ok {
			f.Wrong(should)
			return nil
		}
		list = append(list, value)
	}
	return list
}

// Name reads optional text. A number counts as its digits.
func (f *Field) Name() string {
	name, ok := f.Text()
	if _, isNumber := f.ID(); isNumber && !ok {
		return string(f.Raw)
	}
	if !ok && !f.Absent() {
		f.Wrong("it should be text, in quotes")
	}
	return name
}

// Bool reads an optional true or false.
func (f *Field) Bool() bool {
	isTrue := bytes.EqualFold(f.bare(), []byte("true"))
	if !isTrue && !f.Absent() && !bytes.EqualFold(f.bare(), []byte("false")) {
		f.Wrong("it should be true or false")
	}
	return isTrue
}

// IsList reports whether an optional list is there, and is within the limit.
func (f *Field) IsList(should string) bool {
	if !f.is('[') {
		if !f.Absent() {
			f.Wrong(should)
		}
		return false
	}
	if len(f.Raw) < 2*maxItems { // too short to hold so many
		return true
	}
	count := 0
	for range f.items() {
		if count++; count > maxItems {
			f.entry.Problem("%s is longer than the limit of %s", f.title(), units.Number(maxItems))
			return false
		}
	}
	return true
}

// IsLongList reports whether a list of any length is there, as it must be.
func (f *Field) IsLongList() bool {
	if !f.is('[') {
		f.Wrong("it should be a list")
	}
	return f.is('[')
}

func (f *Field) title() string {
	if f.name == "replicas" {
		return "the replica list"
	}
	return f.name
}

const shouldBeIDs = "it should be a list of broker ids, like [1,2]"

// IDs reads an optional list of distinct brokers. It is nil when absent or wrong.
func (f *Field) IDs() []int32 {
	if !f.IsList(shouldBeIDs) {
		return nil
	}
	ids := make([]int32, 0, min(bytes.Count(f.Raw, []byte(",")), maxItems)+1)
	for item := range f.items() {
		switch id, ok := item.ID(); {
		case !ok:
			f.Wrong("each should be a broker id, a whole number from 0")
			return nil
		case slices.Contains(ids, id):
			f.entry.Problem("broker %d is in %s twice", id, f.title())
			return nil
		default:
			ids = append(ids, id)
		}
	}
	return ids
}

// Replicas is IDs for a list that must name a broker.
func (f *Field) Replicas() []int32 {
	ids := f.IDs()
	switch {
	case f.Absent():
		f.Wrong(shouldBeIDs)
	case ids != nil && len(ids) == 0:
		f.entry.Problem("the replica list is empty; name at least one broker")
		return nil
	}
	return ids
}

// Dirs reads an optional list with a path or "any" for each replica.
func (f *Field) Dirs(replicas []int32) []string {
	dirs := listOf(f, Value.Text, `it should be a list like ["any","/data/2"]`)
	if len(dirs) == 0 {
		return nil
	}
	if replicas != nil && len(dirs) != len(replicas) {
		f.entry.Problem(`replicas has %d items and %s has %d; give a path or "any" for each replica`,
			len(replicas), f.name, len(dirs))
	}
	return lists.Map(dirs, CleanDir)
}

// CleanDir spells a log dir as brokers do.
func CleanDir(dir string) string {
	switch {
	case strings.EqualFold(dir, cluster.AnyDir):
		return cluster.AnyDir
	case strings.HasPrefix(dir, "/"):
		return dir[:max(len(strings.TrimRight(dir, "/")), 1)]
	}
	return dir
}
