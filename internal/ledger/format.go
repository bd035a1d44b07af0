// Package ledger keeps runs in a log, where any process can see, steer and take over any of them. The log is a
// compacted topic, or a file that acts as one. The ledger knows no kind of job: what a run does, and what a note says,
// is JSON that its owner reads.
//
// The log's order decides. Every reader folds the same records into the same State, so a writer learns whether its
// claim won by reading it back. Whatever decides has a key of its own, which compaction cannot erase. Each write ends
// with a summary of the State so far, and so a reader needs only the tail.
package ledger

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
)

// Version is the format that this release writes.
const Version = 2

// ErrNewer means that the log holds what this release could misread.
var ErrNewer = errors.New("a newer release has written to the topic " + cluster.RunsTopic + "; upgrade kafka")

var (
	errMisplaced = errors.New("it was meant for a topic that has been deleted")
	errForeign   = errors.New("it is another cluster's")
	errOutdated  = errors.New("it is in the format of a release that can no longer write here")
)

// A key is KIND, KIND/SUBJECT or KIND/SUBJECT/NAME. The subject of a run's record is its id.
const (
	kindPart   = "part"   // some of a run's description, ahead of its opening
	kindOpen   = "open"   // a run begins, under its first claim
	kindClaim  = "claim"  // a process takes it over
	kindUpdate = "update" // how far some of its work has got
	kindAlive  = "alive"  // the holder renews its claim
	kindLeave  = "leave"  // the holder lets go
	kindTerms  = "terms"  // someone pauses or resumes the run, or changes its settings
	kindPing   = "ping"   // someone asks the holder for a sign of life
	kindCancel = "cancel"

	kindNote    = "note"
	kindSummary = "summary"
	kindHeeded  = "heeded" // a cancel that was left in the default broker config has been recorded
	kindSwept   = "swept"  // old records have been erased
)

// These bound a summary, whoever wrote what is in it.
const (
	mostText = 2000
	// MostNoteBytes is the limit of a note, of a run's terms, and of its head and its progress.
	MostNoteBytes = 100_000
)

// A name becomes part of a file's name, and of a config key.
var legalName = regexp.MustCompile(`^[\w-]{1,64}$`)

// record is one record of the log. Its kind says which fields it has.
type record struct {
	kind, subject, name string

	Version int    `json:"version"`
	Cluster string `json:"cluster_id"`
	// After is how far the writer had read. A record that lies before that was meant for a topic since deleted.
	After int64  `json:"after"`
	By    Person `json:"by,omitzero"`

	// Claim is the one that the record makes, or is written under. Seq counts the records under it.
	Claim string `json:"claim,omitempty"`
	Seq   int    `json:"seq,omitempty"`
	// Replaces is the claim, or the version of a note, that this one follows.
	Replaces  string `json:"replaces,omitempty"`
	Exclusive bool   `json:"exclusive,omitempty"`

	Run *Entry `json:"run,omitempty"`
	// Turn is the one in which the run was decided on, where it must not open in a later one.
	Turn     *int64          `json:"turn,omitempty"`
	Detail   json.RawMessage `json:"detail,omitempty"`
	Progress *Progress       `json:"progress,omitempty"`
	Outcome  Outcome         `json:"outcome,omitempty"`
	Queued   bool            `json:"queued,omitempty"`
	Cancel   *Cancel         `json:"cancel,omitempty"`
	Note     *Note           `json:"note,omitempty"`
	Summary  *State          `json:"summary,omitempty"`
}

// Person is a user on a host. It serves reports, and proves nothing.
type Person struct {
	Host string `json:"host"`
	User string `json:"user"`
}

func (p Person) String() string { return p.User + " on " + p.Host }

// NewName returns a name that nothing else has.
func NewName() string { return rand.Text()[:16] }

// about returns the record with a key that no other has.
func (r record) about(kind, subject string) record {
	r.kind, r.subject, r.name = kind, subject, NewName()
	return r
}

func splitKey(key string) (kind, subject string) {
	kind, rest, _ := strings.Cut(key, "/")
	subject, _, _ = strings.Cut(rest, "/")
	return kind, subject
}

// isBulk reports whether a kind of record is large, and no part of the State.
func isBulk(kind string) bool {
	return kind == kindPart || kind == kindUpdate || kind == kindMovesV1 || kind == kindEventV1
}

func (r record) encode() owntopic.Record {
	r.Version = Version
	key := strings.TrimRight(r.kind+"/"+r.subject+"/"+r.name, "/")
	return owntopic.Record{Key: key, Value: JSON(r)}
}

// JSON encodes a value that has nothing in it but plain data.
func JSON(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

// decode reads and checks a record that follows the State. Anyone who may write to the log may have written it.
func (s *State) decode(raw owntopic.Record) (r record, err error) {
	err = json.Unmarshal(raw.Value, &r)
	r.kind, r.subject = splitKey(raw.Key)
	switch {
	case r.Version == 1 && s.isUpgraded:
		return r, errOutdated
	case r.Version == 1:
		r, err = s.fromVersion1(raw)
	case r.Version < 1 || (r.Cluster == "" && s.clusterID != ""):
		return r, errors.New("it has no version, or names no cluster")
	case s.isForeign(r.Cluster):
		return r, errForeign
	case r.Version > Version:
		return r, ErrNewer
	}
	switch {
	case err != nil:
		return r, err
	case r.After > raw.Offset || (r.Summary != nil && r.Summary.Through > raw.Offset):
		return r, errMisplaced
	case !r.isWhole():
		return r, errors.New("it lacks something, or is too long")
	}
	return r, nil
}

// isForeign is false for a reader that does not know its cluster, which has only a host's own file.
func (s *State) isForeign(clusterID string) bool {
	return s.clusterID != "" && clusterID != s.clusterID
}

func (r *record) isWhole() bool {
	claimed := legalName.MatchString(r.Claim)
	switch {
	case !r.By.isShort():
		return false
	case r.kind == kindSummary:
		return r.Summary.isWhole()
	case r.kind == kindOpen:
		return claimed && r.Run.isWhole() && r.Run.ID == r.subject
	case r.kind == kindAlive || r.kind == kindLeave:
		return claimed && r.Progress.isWhole() && r.Outcome.isKnown()
	case r.kind == kindTerms || r.kind == kindNote:
		return legalName.MatchString(r.subject) && r.Note.isWhole() && r.Note.Version != ""
	case r.kind == kindClaim:
		return claimed && (r.Note == nil || r.Note.isWhole())
	case r.kind == kindCancel:
		return r.Cancel != nil && len(r.Cancel.Reason) <= mostText
	}
	return len(r.subject)+len(r.Claim) <= mostText
}

func (p Person) isShort() bool { return len(p.Host)+len(p.User) <= mostText }

func (s *State) isWhole() bool {
	if s == nil || s.Through < 0 || len(s.Runs) > MostUnfinished+mostKept+1 || len(s.Notes) > mostNotes {
		return false
	}
	for _, e := range s.Runs {
		if !e.isWhole() {
			return false
		}
	}
	return true
}

func (e *Entry) isWhole() bool {
	return e != nil && legalName.MatchString(e.ID) && e.Outcome.isKnown() && e.By.isShort() && e.Terms.isWhole() &&
		len(e.Job)+len(e.Request) <= 2*mostText && len(e.Head) <= MostNoteBytes && e.Progress.isWhole()
}

func (p *Progress) isWhole() bool {
	return p != nil && p.Outcome.isKnown() && len(p.Waiting) <= mostText && len(p.Detail) <= MostNoteBytes
}

func (n *Note) isWhole() bool {
	return n != nil && len(n.Version) <= mostText && len(n.Value) <= MostNoteBytes
}

// Clip shortens a text that goes into a record.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most-3], "") + "..."
}
