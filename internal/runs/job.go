package runs

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"kafka/internal/cluster"
	"kafka/internal/formats/planfile"
	"kafka/internal/planner"
	"kafka/internal/runs/journal"
)

// Files is what some plan files hold.
type Files struct {
	Entries []planfile.Entry
	Stages  []int // of each entry; nil for one stage
	// Unreadable holds the problems that were found in the files alone.
	Unreadable error
}

func (f *Files) assignments() []cluster.Assignment { return planfile.Assignments(f.Entries) }

// Job is what a run is asked to do: the plan in Files, or without any the one that Planning makes.
type Job struct {
	// Words is the request as it was typed, and empty for a bare one.
	Words    string
	Files    *Files
	Planning planner.Options
	Options
}

// request is what history shows of the job.
func (j Job) request() string { return cmp.Or(j.Words, "--rebalance") }

// Key is the same when the same thing is asked again, which resumes the run: the same plan, or the same flags.
func (j Job) Key() string {
	text := []byte(j.request())
	if j.Files != nil {
		text, _ = json.Marshal(j.Files.assignments()) // a plan always encodes
	}
	sum := sha256.Sum256(append(text, '\n'))
	return hex.EncodeToString(sum[:12])
}

// isSameAs matches the runs that the job would carry on. Earlier releases made the key of flags in another way.
func (j Job) isSameAs(key string) func(*journal.Run) bool {
	return func(run *journal.Run) bool { return run.Key == key || (j.Files == nil && run.Request == j.request()) }
}
