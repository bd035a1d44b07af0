// Package jsonfile reads JSON files as people save them: a version, and long
// lists of entries. Plans and snapshots get their leniency and their limits here.
package jsonfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kafka/internal/exit"
	"kafka/internal/formats/units"
)

// Version is the one version of every kind of file.
const Version = 1

const maxProblems = 50

// Kind describes a kind of file for messages.
type Kind struct{ Name, Example string }

// File is one input while it is read, with the problems found so far.
type File struct {
	// Top has the values of the keys that Open was asked for.
	Top map[string]Value
	// Line is where the document starts.
	Line int

	name     string
	kind     Kind
	text     []byte
	problems []error
	found    int // problems, listed or not

	counted, breaks int // there are that many line breaks in text[:counted]
}

// Open finds the document in decoded text, checks its version, and looks up keys in any letter case.
func Open(name string, data []byte, kind Kind, keys ...string) (*File, error) {
	f := &File{name: name, kind: kind, text: bytes.Clone(data), Top: map[string]Value{}}
	root, err := f.locate()
	if err != nil {
		return nil, err
	}
	if f.Line = f.LineOf(root); !root.is('{') {
		return nil, f.Refuse(f.Line, "this is a bare list; expected %s", kind.Example)
	}
	if err := f.enter(root, keys); err != nil {
		return nil, err
	}
	return f, nil
}

// Each is Open for a text with any number of documents, such as a pasted session. It calls read for each that has
// one of the keys, unless Apache's --generate labelled it as proposed, and returns the problems of them all.
// It overwrites comments in data.
func Each(name string, data []byte, kind Kind, keys []string, read func(*File)) error {
	f := &File{name: name, kind: kind, text: data, Top: map[string]Value{}}
	_, _ = f.scan(func(doc document) bool { // f keeps the error too
		if !doc.proposed && doc.is('{') && doc.hasAnyOf(keys) {
			f.Line = f.LineOf(doc.Value)
			if f.enter(doc.Value, keys) == nil {
				read(f)
			}
		}
		return f.found == 0
	})
	return f.Err()
}

func (v Value) hasAnyOf(keys []string) bool {
	for key := range v.members() {
		if slices.Contains(keys, keyName(key)) {
			return true
		}
	}
	return false
}

// enter fills Top from a document, and checks its version.
func (f *File) enter(root Value, keys []string) error {
	clear(f.Top)
	for raw, value := range root.members() {
		key := keyName(raw)
		if _, twice := f.Top[key]; twice {
			return f.Refuse(f.LineOf(value), "%q is given twice; merge the two", key)
		}
		if key == "version" || slices.Contains(keys, key) {
			f.Top[key] = value
		}
	}
	value := f.Top["version"]
	switch v, ok := value.ID(); {
	case ok && v > Version:
		return f.Refuse(f.LineOf(value),
			"this is a version %d file, and this release reads version %d; upgrade kafka", v, Version)
	case v != Version && value.Raw != nil:
		return f.Refuse(f.LineOf(value), "version is %s; the only version is %d", value, Version)
	}
	return nil
}

// List returns the list under a key of Top.
func (f *File) List(key string) (Value, error) {
	switch list, found := f.Top[key]; {
	case !found:
		return list, f.Refuse(f.Line, "there is no %q list; expected %s", key, f.kind.Example)
	case !list.is('['):
		return list, f.Refuse(f.LineOf(list), "%q is not a list; expected %s", key, f.kind.Example)
	default:
		return list, nil
	}
}

// Err has a line for each problem, and the exit code for bad input.
func (f *File) Err() error {
	problems := f.problems
	if more := f.found - len(problems); more > 0 {
		problems = append(problems, fmt.Errorf("%s: and %s", f.name, units.Count(more, "more problem")))
	}
	return exit.With(exit.BadInput, errors.Join(problems...))
}

// Refuse records a problem that ends the reading, and returns Err.
func (f *File) Refuse(line int, format string, args ...any) error {
	f.Problem(line, format, args...)
	return f.Err()
}

// Problem records a problem on a line, or with 0 of the whole file.
func (f *File) Problem(line int, format string, args ...any) {
	if f.found++; f.found <= maxProblems {
		f.problems = append(f.problems, fmt.Errorf("%s: %s", Where(f.name, line), fmt.Sprintf(format, args...)))
	}
}

// Where gives "plan.json:12", or as much of that as is known.
func Where(name string, line int) string {
	if name == "" || line == 0 {
		return name
	}
	return name + ":" + strconv.Itoa(line)
}

// LineOf is cheap for values that come in order.
func (f *File) LineOf(v Value) int {
	if v.at < f.counted {
		f.counted, f.breaks = 0, 0
	}
	f.breaks += bytes.Count(f.text[f.counted:v.at], []byte("\n"))
	f.counted = v.at
	return f.breaks + 1
}

func (f *File) refuseAt(offset int, format string, args ...any) error {
	return f.Refuse(f.LineOf(Value{at: offset}), format, args...)
}

// Excerpt shows a short, harmless piece of the user's text.
func Excerpt(text []byte) string {
	const most = 60
	short := strings.ToValidUTF8(strings.Join(strings.Fields(string(text[:min(len(text), most)])), " "), "")
	if len(text) > most {
		short += "..."
	}
	return "`" + strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return '?'
		}
		return r
	}, short) + "`"
}
