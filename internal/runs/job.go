package runs

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"kafka/internal/formats/planfile"
	"kafka/internal/planner"
)

// Files is what some plan files hold.
type Files struct {
	Entries []planfile.Entry
	Stages  []int // of each entry; nil for one stage
	// Unreadable holds the problems that were found in the files alone.
	Unreadable error
}

// Job is what a run is asked to do: the plan in Files, or without any the one that Planning makes.
type Job struct {
	// Words is the request as it was typed, and empty for a bare one.
	Words    string
	Files    *Files
	Planning planner.Options
	Options
}

// Key is the same when the same thing is asked again, which resumes the run. Journals store it, so it never changes.
func (j Job) Key() string {
	if j.Files != nil {
		return hash(encode(planfile.Assignments(j.Files.Entries)))
	}
	o := j.Planning
	o.MinFree = 0
	o.Rebalance = o.Rebalance || encodeOptions(o) == encodeOptions(planner.Options{Tolerance: o.Tolerance})
	return hash(encodeOptions(o))
}

// firstOptions are the fields that the first release hashed, in its order. Any other counts only when it is set.
var firstOptions = strings.Fields(`Topics ExcludeTopics ExcludeInternal Onto Remove Demote RemoveDisks Replace
	ReplicationFactor LeadersOnly BytesOnly FixRacks Disks Rebalance Traffic IgnoreRacks Tolerance MaxBytes MinFree`)

func encodeOptions(o planner.Options) string {
	value, names := reflect.ValueOf(o), slices.Clone(firstOptions)
	for field, set := range value.Fields() {
		if field.IsExported() && !set.IsZero() && !slices.Contains(names, field.Name) {
			names = append(names, field.Name)
		}
	}
	slices.Sort(names[len(firstOptions):])
	for i, name := range names {
		names[i] = encode(name) + ":" + encode(value.FieldByName(name).Interface())
	}
	return "{" + strings.Join(names, ",") + "}"
}

func encode(value any) string {
	text, _ := json.Marshal(value) // plans and options always encode
	return string(text)
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text + "\n"))
	return hex.EncodeToString(sum[:12])
}
