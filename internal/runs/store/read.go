package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
)

// latestFiles is how many of this host's latest runs are read from their files where no ledger shows them.
const latestFiles = 4

// Current returns the runs that are unfinished or may have moves in flight, oldest first. Each has the state that the
// observation shows, so one that was cancelled through a config is stopped. The error names those that it left out.
func (s *Store) Current(ctx context.Context, c *cluster.Cluster) ([]*journal.Run, error) {
	moving := len(c.Moving()) > 0
	return s.latest(ctx, c, func(state journal.State) bool {
		return state == journal.Unfinished || (state == journal.Detached && moving)
	})
}

// Latest is Current with the latest runs that have ended, too.
func (s *Store) Latest(ctx context.Context, c *cluster.Cluster) ([]*journal.Run, error) {
	return s.latest(ctx, c, func(journal.State) bool { return true })
}

func (s *Store) latest(
	ctx context.Context, c *cluster.Cluster, wanted func(journal.State) bool,
) ([]*journal.Run, error) {
	files, unread := s.readHost(ctx, c)
	var runs []*journal.Run
	problems := []error{unread}
	for _, home := range s.homes() {
		l := s.ledgerOf(&journal.Run{Home: home})
		entries := lists.Filter(l.State.Runs, func(e *ledger.Entry) bool {
			return e.Job == job && wanted(StateOf(e.Outcome))
		})
		ids := lists.Map(entries, func(e *ledger.Entry) string { return e.ID })
		loaded, err := verified(s.load(ctx, home, ids...))
		runs, problems = append(runs, loaded...), append(problems, err)
	}
	for _, run := range files {
		if wanted(run.State) && s.file.State.Find(run.ID) == nil && s.Topic.State.Find(run.ID) == nil {
			runs = append(runs, inferPhases(run, c))
		}
	}
	for _, run := range runs {
		s.showCancel(run, c)
	}
	slices.SortStableFunc(runs, func(a, b *journal.Run) int { return a.Started.Compare(b.Started) })
	return runs, errors.Join(problems...)
}

// homes returns the ledgers that can be read.
func (s *Store) homes() []journal.Home {
	if s.hasTopic() {
		return []journal.Home{journal.TopicLedger, journal.HostLedger}
	}
	return []journal.Home{journal.HostLedger}
}

// readHost reads this host's ledger, and returns the files of its latest runs and of those that have a marker.
func (s *Store) readHost(ctx context.Context, c *cluster.Cluster) (files []*journal.Run, err error) {
	if err := s.file.Refresh(ctx); err != nil {
		return nil, err
	}
	ids, err := journal.IDs(s.Dir)
	problems := []error{err}
	for i, id := range ids {
		isKept := s.file.State.Find(id) != nil || s.Topic.State.Find(id) != nil
		if isKept || (i < len(ids)-latestFiles && !marker.Has(c, id)) {
			continue
		}
		run, err := journal.Read(s.Dir, id)
		if err == nil && run.Job == "" {
			files = append(files, run)
			err = s.adoptOldJournal(ctx, run)
		}
		problems = append(problems, err)
	}
	return files, errors.Join(problems...)
}

// adoptOldJournal moves an unfinished run that an earlier release kept in its file into this host's ledger.
func (s *Store) adoptOldJournal(ctx context.Context, run *journal.Run) error {
	if run.State != journal.Unfinished || (run.Shared && !run.Marked) {
		return nil
	}
	claim := &Claim{store: s, run: run, adopted: true}
	holder, err := s.file.Open(ctx, claim, nil)
	if err != nil {
		return err
	}
	defer holder.Close()
	if err := holder.Leave(ctx, false); err != nil {
		return err
	}
	return journal.Save(s.Dir, run)
}

func (s *Store) load(ctx context.Context, home journal.Home, ids ...string) (runs []*journal.Run, err error) {
	found, err := s.ledgerOf(&journal.Run{Home: home}).Load(ctx, ids...)
	if err != nil {
		return nil, err
	}
	var problems []error
	for _, stored := range found {
		run, err := assemble(stored)
		if err != nil && stored.Unproven && !stored.IsUnfinished() {
			continue
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("run %s cannot be read: %w", stored.ID, err))
			continue
		}
		run.Home, run.Sum, run.Unverified = home, stored.Sum, stored.Unproven
		if stored.Unproven && !stored.Digested {
			s.verifyByFile(run)
		}
		runs = append(runs, run)
	}
	return runs, errors.Join(problems...)
}

// verifyByFile lets the host that began a run stand in for its digest, as for a login that may write none.
func (s *Store) verifyByFile(run *journal.Run) {
	own, err := journal.Read(s.Dir, run.ID)
	if err == nil && slices.EqualFunc(own.Moves, run.Moves, func(a, b journal.Move) bool {
		return reflect.DeepEqual([]any{a.Source(), a.Target(), a.Stage, a.AcceptsLoss},
			[]any{b.Source(), b.Target(), b.Stage, b.AcceptsLoss})
	}) {
		run.Unverified, run.Settings, run.Rates, run.Goal, run.Remedy = false, own.Settings, nil, own.Goal, own.Remedy
	}
}

// Unverified is the refusal of a run that has no digest.
func Unverified(run *journal.Run) error {
	return fmt.Errorf("run %s is unverified: no login with rights on this cluster is known to have begun it as it is",
		run.ID)
}

// verified returns the runs that may be acted on. The error names the unfinished ones among the others.
func verified(runs []*journal.Run, unread error) ([]*journal.Run, error) {
	problems := []error{unread}
	for _, run := range runs {
		if run.Unverified && run.State == journal.Unfinished {
			problems = append(problems, Unverified(run))
		}
	}
	return lists.Filter(runs, func(run *journal.Run) bool { return !run.Unverified }), errors.Join(problems...)
}

// Find returns the run with that id from the ledger that has it, or else from its file. It may find none.
func (s *Store) Find(ctx context.Context, c *cluster.Cluster, id string) (*journal.Run, error) {
	_, _ = s.readHost(ctx, c) // what is wrong with this run shows below
	run, err := journal.Read(s.Dir, id)
	for _, home := range slices.Backward(s.homes()) {
		runs, unread := s.load(ctx, home, id)
		if unread != nil {
			return nil, unread
		}
		if len(runs) > 0 && (!runs[0].Unverified || err != nil) {
			s.showCancel(runs[0], c)
			return runs[0], nil
		}
	}
	if errors.Is(err, fs.ErrNotExist) || (err == nil && run.Job != "") {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	s.showCancel(inferPhases(run, c), c)
	return run, nil
}

// InTopic returns verified runs from the topic, by id.
func (s *Store) InTopic(ctx context.Context, ids ...string) (map[string]*journal.Run, error) {
	runs, err := verified(s.load(ctx, journal.TopicLedger, ids...))
	byID := map[string]*journal.Run{}
	for _, run := range runs {
		byID[run.ID] = run
	}
	return byID, err
}

// inferPhases is for the file of a run that had not ended, which does not say how far it got. Any first move of a
// partition may have begun, and a later one has if the partition is on its way there.
func inferPhases(run *journal.Run, c *cluster.Cluster) *journal.Run {
	if run.State != journal.Unfinished || run.Count(journal.Queued) < len(run.Moves) {
		return run
	}
	for _, chain := range journal.Chains(run.Moves) {
		for n, i := range chain {
			m := &run.Moves[i]
			p := m.In(c)
			if p != nil && (n == 0 || slices.Equal(p.Target(), m.To.Replicas)) {
				m.Status.Phase = journal.Started
			}
		}
	}
	return run
}

// showCancel stops a run that was cancelled where its ledger could not be written.
func (s *Store) showCancel(run *journal.Run, c *cluster.Cluster) {
	switch {
	case run.State != journal.Unfinished:
	case run.Home == journal.HostLedger && lostMarker(run, c):
		run.State, run.Reason = journal.Stopped, WhyStopped(run, c)
	case run.Home != journal.HostLedger && s.Topic.IsCancelledIn(c, run.ID):
		run.State = journal.Stopped
	}
}

func lostMarker(run *journal.Run, c *cluster.Cluster) bool {
	return run.Marked && c.Configs.BrokersDenied() == nil && !marker.Has(c, run.ID) && run.Open() > 0
}

// WhyStopped explains a marker that has gone. It returns "" where c shows a cancel.
func WhyStopped(run *journal.Run, c *cluster.Cluster) string {
	if !run.Marked || slices.ContainsFunc(run.Moves, func(m journal.Move) bool {
		p := m.In(c)
		takenBack := p != nil && !p.Moving() && len(m.Joining()) > 0 && cluster.SameBrokers(p.Replicas, m.From.Replicas)
		return m.Status.Phase == journal.Cancelled || (m.Status.Phase == journal.Started && takenBack)
	}) {
		return ""
	}
	return "its marker was removed, either by kafka cancel or rollback, " +
		"or by a tool that rewrote the cluster-wide default broker config"
}

// LateMarker returns the run on this host whose marker a broker may not show yet, or nil.
func (s *Store) LateMarker(ctx context.Context, c *cluster.Cluster) *ledger.Entry {
	_ = s.file.Refresh(ctx) // whoever reads the runs says what is wrong
	e := s.file.State.First()
	if e == nil || !tallyOf(e).Marked || c.Configs.BrokersDenied() != nil || marker.Has(c, e.ID) {
		return nil
	}
	return e
}

// OnHost tells whether this host's ledger has the run as unfinished, and whether a process here is carrying it out.
func (s *Store) OnHost(ctx context.Context, c *cluster.Cluster, id string) (unfinished, running bool) {
	_, _ = s.readHost(ctx, c) // what cannot be read is not known
	e := s.file.State.Find(id)
	return e.IsUnfinished(), e != nil && s.file.LivesHere(e)
}

// First returns the run that goes first and its ledger, where that can be reached from this host. Else both are nil.
func (s *Store) First(ctx context.Context, c *cluster.Cluster) (*ledger.Ledger, *ledger.Entry) {
	if marked := marker.Marked(c); len(marked) > 0 {
		if unfinished, _ := s.OnHost(ctx, c, marked[0].ID); unfinished {
			return s.file, s.file.State.Find(marked[0].ID)
		}
	} else if len(c.Runs) > 0 {
		return s.Topic.Ledger, s.Topic.State.Find(c.Runs[0].ID)
	}
	return nil, nil
}

// LatestByHand returns the latest run that a person began, rollbacks aside: this host's, and only without one the
// cluster's. It may find none.
func (s *Store) LatestByHand(ctx context.Context, c *cluster.Cluster) (*journal.Run, error) {
	ids, err := journal.IDs(s.Dir)
	if err != nil {
		return nil, err
	}
	var own []*journal.Run
	for _, id := range ids {
		if run, err := journal.Read(s.Dir, id); err == nil && run.Job == "" && run.Undoes == "" && run.Remedy == nil {
			own = append(own, run)
		}
	}
	slices.SortStableFunc(own, func(a, b *journal.Run) int { return a.Started.Compare(b.Started) })
	for _, file := range slices.Backward(own) {
		run, err := s.Find(ctx, c, file.ID)
		if err != nil || run.State == journal.Unfinished || run.Count(journal.Queued) < len(run.Moves) {
			return run, err
		}
	}
	if !s.hasTopic() {
		return nil, nil
	}
	entries, err := s.Topic.History(ctx)
	for _, e := range slices.Backward(entries) {
		h, t := headOf(e), tallyOf(e)
		byHand := e.Job == job && h.Undoes == "" && h.Remedy == nil && !s.Topic.Proof(e).Unproven
		if byHand && (e.IsUnfinished() || t.Left-t.InFlight < t.Moves) {
			return s.Find(ctx, c, e.ID)
		}
	}
	return nil, err
}
