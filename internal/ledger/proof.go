package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/lists"
	"kafka/internal/trust"
)

// The fold believes every record, so that all readers agree on it whatever their rights. This file holds its result
// against the digests. A run has one for what it does, and one for its terms for as long as it is open.

const (
	runSubject   = "run-"
	termsSubject = "terms-"
	// keptDigests is how many of the latest runs any host can verify, and so roll back.
	keptDigests = 50
	// openingPatience outlasts the time from a run's digest to its opening, and the skew of hosts' clocks.
	openingPatience = 10 * time.Minute
)

// provenNotes are those that can set something going, with what a person is told that each is.
var provenNotes = map[string]string{
	"marks": "the record of marks", "heal": "the healers' record", "restraints": "the record of snoozes",
}

// standIn is the last version of a note that has a digest, where the latest has none.
type standIn struct {
	// of is the sum of that latest version.
	of   string
	note *Note
}

// Proof is what the digests say of a run.
type Proof struct {
	// Unproven says that no login with rights on the cluster began it as it is, or that it has ended and been reopened.
	Unproven bool
	// Digested says that some run of its id has a digest.
	Digested bool
	// Halted says that only a person may carry it on.
	Halted bool
}

func (l *Ledger) headSum(e *Entry) string {
	// JSON replaces each byte that is no UTF-8, and so does this conversion.
	return trust.Sum(l.ClusterID, e.ID, e.Job, []rune(e.Request), e.Head, e.Started.UnixNano())
}

// runSum begins with the sum of the head, which can be checked without reading the parts.
func (l *Ledger) runSum(run Run) string {
	return l.headSum(run.Entry) + trust.Sum(lists.Map(run.Parts, func(part json.RawMessage) any { return part })...)
}

func (l *Ledger) termsSum(e *Entry, n Note) string {
	return trust.Sum(l.headSum(e), n.Version, n.Value)
}

// digestOf returns the subject and the sum of a version of a note. The subject is "" for a note that needs no proof.
func (l *Ledger) digestOf(name string, n Note) (subject, sum string) {
	if e := l.State.Find(name); e != nil {
		return termsSubject + name, l.termsSum(e, n)
	}
	if provenNotes[name] == "" {
		return "", ""
	}
	return name, trust.Sum(l.ClusterID, name, n.Version, n.Value)
}

func (l *Ledger) counts(name string, n Note) bool {
	if !l.Book.Enforced() {
		return true
	}
	subject, sum := l.digestOf(name, n)
	_, found := l.Book.Find(subject, sum)
	return found || subject == ""
}

// inForce returns the version of a note that counts, if one does.
func (l *Ledger) inForce(name string) (Note, bool) {
	if latest, _ := l.State.note(name); l.counts(name, latest) {
		return latest, true
	}
	if earlier := l.standIns[name].note; earlier != nil && l.counts(name, *earlier) {
		return *earlier, true
	}
	return Note{}, false
}

// unproven returns the sums of the latest versions that have no digest, by the name of their note.
func (l *Ledger) unproven() map[string]string {
	names := slices.Collect(maps.Keys(provenNotes))
	for _, e := range lists.Filter(l.State.Runs, (*Entry).IsOpen) {
		names = append(names, e.ID)
	}
	sums := map[string]string{}
	for _, name := range names {
		latest, _ := l.State.note(name)
		if _, committed := l.Book.Committed(name); (committed || latest.Version != "") && !l.counts(name, latest) {
			_, sums[name] = l.digestOf(name, latest)
		}
	}
	return sums
}

// unexamined returns those of them for which no stand-in has been sought.
func (l *Ledger) unexamined() map[string]string {
	sums := l.unproven()
	maps.DeleteFunc(sums, func(name, sum string) bool {
		known := l.standIns[name]
		return known.of == sum && (known.note == nil || l.counts(name, *known.note))
	})
	return sums
}

// verify holds the State against the digests. A digest is written before its record, and dropped only after the next
// one. So a version has none if it was the latest both before and after every broker was asked.
func (l *Ledger) verify(ctx context.Context) error {
	if err := l.Book.ReadOnce(ctx); err != nil {
		return err
	}
	for _, everyBroker := range []bool{false, true, true, true} {
		before := l.unexamined()
		if len(before) == 0 {
			return nil
		}
		if err := l.Book.Read(ctx, everyBroker); err != nil || len(l.unexamined()) == 0 {
			return err
		}
		if err := l.readTail(ctx); err != nil && !errors.Is(err, owntopic.ErrAbsent) {
			return err
		}
		if everyBroker && maps.Equal(before, l.unexamined()) {
			break
		}
	}
	return l.seekStandIns(ctx, l.unexamined())
}

// reverify is verify by the digests as they are now.
func (l *Ledger) reverify(ctx context.Context) error {
	if err := l.Book.Read(ctx, false); err != nil {
		return err
	}
	return l.verify(ctx)
}

// seekStandIns reads the whole log for the last versions of those notes that have a digest.
func (l *Ledger) seekStandIns(ctx context.Context, sums map[string]string) error {
	found := map[string]*Note{}
	consider := func(name string, n Note) {
		if sums[name] != "" && l.counts(name, n) {
			found[name] = &n
		}
	}
	_, err := l.Log.Read(ctx, 0, func(raw owntopic.Record) {
		kind, _ := splitKey(raw.Key)
		if isBulk(kind) || kind == kindAlive {
			return
		}
		switch r, err := l.newState().decode(raw); {
		case err != nil:
		case r.kind == kindNote || r.kind == kindTerms:
			consider(r.subject, *r.Note)
		case r.kind == kindOpen:
			consider(r.subject, r.Run.Terms)
		case r.kind == kindSummary:
			for name := range sums {
				note, _ := r.Summary.note(name)
				consider(name, note)
			}
		}
	})
	if err != nil && !errors.Is(err, owntopic.ErrAbsent) {
		return err
	}
	if l.standIns == nil {
		l.standIns = map[string]standIn{}
	}
	for name, sum := range sums {
		l.standIns[name] = standIn{sum, found[name]}
	}
	return nil
}

// runDigest returns the digest of the run whose sum begins so.
func (l *Ledger) runDigest(id, sum string) (trust.Digest, bool) {
	for _, d := range l.Book.Of(runSubject + id) {
		if strings.HasPrefix(d.Sum, sum) {
			return d, true
		}
	}
	return trust.Digest{}, false
}

// Proof judges a run by what the State has of it. Load judges all of it.
func (l *Ledger) Proof(e *Entry) Proof { return l.proof(e, l.headSum(e)) }

func (l *Ledger) proof(e *Entry, sum string) Proof {
	if !l.Book.Enforced() {
		return Proof{}
	}
	d, found := l.runDigest(e.ID, sum)
	if found && e.IsOpen() && e == l.State.Find(e.ID) {
		_, found = l.inForce(e.ID)
	}
	return Proof{Unproven: !found, Digested: len(l.Book.Of(runSubject+e.ID)) > 0, Halted: d.Halted}
}

// vouchForRun announces a run that is about to open.
func (l *Ledger) vouchForRun(ctx context.Context, run Run) error {
	digests := []trust.Digest{{Subject: runSubject + run.ID, Sum: l.runSum(run), Seq: l.Now().Unix()}}
	if run.IsOpen() {
		digests = append(digests, l.Book.Next(termsSubject+run.ID, l.termsSum(run.Entry, run.Entry.Terms)))
	}
	return l.Book.Announce(ctx, "", digests...)
}

// halt says of a run whether only a person may carry it on. Lifting that confirms an inherited run too.
func (l *Ledger) halt(ctx context.Context, id string, halted bool) error {
	var changed []trust.Digest
	for _, d := range slices.Concat(l.Book.Of(runSubject+id), l.Book.Of(termsSubject+id)) {
		was := d
		d.Halted, d.Inherited = halted && d.Subject == runSubject+id, d.Inherited && halted
		if d != was {
			changed = append(changed, d)
		}
	}
	return l.Book.Change(ctx, changed, nil)
}

// Confirm gives a run the word of the person who is taking it over.
func (l *Ledger) Confirm(ctx context.Context, id string) error { return l.halt(ctx, id, false) }

// Prune drops the digests that could reopen a run which has ended, and those of old runs. It mostly sends nothing.
func (l *Ledger) Prune(ctx context.Context) {
	var doomed []trust.Digest
	opened, kept := map[string]time.Time{}, 0
	for _, d := range slices.Backward(l.Book.All()) {
		if id, isRun := strings.CutPrefix(d.Subject, runSubject); isRun {
			opened[id] = time.Unix(d.Seq, 0)
			if kept++; kept > keptDigests && l.State.Find(id) == nil {
				doomed = append(doomed, d)
			}
		}
	}
	for _, d := range l.Book.All() {
		id, isTerms := strings.CutPrefix(d.Subject, termsSubject)
		if e := l.State.Find(id); isTerms && !e.IsOpen() && (e != nil || l.Now().Sub(opened[id]) > openingPatience) {
			doomed = append(doomed, d)
		}
	}
	_ = l.Book.Change(ctx, nil, doomed) // the next command tries again
}

// inheritance returns the digests of what the topic holds, for a cluster that is about to get its first. The healers'
// record is left out: it could shorten a wait, and they soon see again all that it says.
func (l *Ledger) inheritance(ctx context.Context) (digests []trust.Digest, err error) {
	switch err := l.readTail(ctx); {
	case errors.Is(err, owntopic.ErrAbsent) || errors.Is(err, cluster.ErrDenied):
		return nil, nil
	case err != nil:
		return nil, err
	}
	inherit := func(name string, n Note, needsPerson bool) {
		if subject, sum := l.digestOf(name, n); n.Version != "" {
			digests = append(digests, trust.Digest{Subject: subject, Sum: sum, Inherited: needsPerson})
		}
	}
	inherit("marks", l.State.Notes["marks"], true)
	inherit("restraints", l.State.Notes["restraints"], false)
	runs, err := l.Load(ctx, lists.Map(l.State.Runs, func(e *Entry) string { return e.ID })...)
	for _, run := range runs {
		digests = append(digests, trust.Digest{
			Subject: runSubject + run.ID, Sum: l.runSum(run), Seq: max(min(run.Started.Unix(), l.Now().Unix()), 0),
			Inherited: true, Halted: run.Claim.Left && !run.Claim.Queued,
		})
		if run.IsOpen() {
			inherit(run.ID, run.Entry.Terms, true)
		}
	}
	return digests, err
}

// Suspects names what the State holds that cannot be traced to a login with rights on the cluster.
func (l *Ledger) Suspects() (suspects []cluster.Suspect) {
	add := func(flaw cluster.Flaw, subject, what string) {
		suspects = append(suspects, cluster.Suspect{Flaw: flaw, What: what, Subject: subject})
	}
	if stray := l.State.stray; stray.Flaw != 0 {
		suspects = append(suspects, stray)
	}
	unproven := l.unproven()
	for _, name := range slices.Sorted(maps.Keys(provenNotes)) {
		note, found := l.inForce(name)
		d, _ := l.Book.Find(l.digestOf(name, note))
		_, committed := l.Book.Committed(name)
		switch latest := l.State.Notes[name]; {
		case committed && !found:
			add(cluster.Erased, name, provenNotes[name])
		case unproven[name] != "" && (committed || latest.Version != versionOfSummaryV1):
			add(cluster.Forged, name, "the latest version of "+provenNotes[name])
		}
		if d.Inherited {
			add(cluster.Inherited, name, provenNotes[name])
		}
	}
	for _, e := range l.State.Runs {
		what := fmt.Sprintf("run %s (%s)", e.ID, Clip(e.Request, 100))
		switch d, _ := l.runDigest(e.ID, l.headSum(e)); {
		case !e.IsUnfinished():
		case l.Proof(e).Unproven:
			add(cluster.Forged, runSubject+e.ID, what)
		case d.Inherited:
			add(cluster.Inherited, d.Subject, what)
		case unproven[e.ID] != "":
			add(cluster.Forged, termsSubject+e.ID, "a change of the settings of "+what)
		}
	}
	return suspects
}
