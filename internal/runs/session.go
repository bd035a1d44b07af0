// Package runs owns the life of a run: start, resume, cancel and roll back, and what an operator does beside one.
// It works from plain values. The cluster, the clock, the journal and the person are all passed in, so that the
// simulation drives the same code as the commands.
package runs

import (
	"context"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/load"
	"kafka/internal/policies"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/undo"
)

// Store keeps one cluster's runs.
type Store interface {
	// Runs returns the runs, oldest first. The error names those that could not be read.
	Runs() ([]*journal.Run, error)
	// Create records a new run and claims it. Claim takes one over, waiting that long for its executor to let go.
	Create(context.Context, *journal.Run) (*journal.Log, error)
	Claim(ctx context.Context, id string, patience time.Duration) (*journal.Log, error)
	// Discard forgets a run that never began.
	Discard(id string)
	// Executor tells whether the store knows the run, and whether a process is executing it.
	Executor(id string) (known, running bool)
	// ReadFile and WriteFile keep caches beside the runs.
	ReadFile(name string) ([]byte, error)
	WriteFile(name string, data []byte) error
}

// Console is the person, or what stands in for one.
type Console interface {
	Say(format string, args ...any)
	Warn(format string, args ...any)
	// Confirm fails unless the answer is yes. It reports whether that took long enough to outdate an observation.
	Confirm(question string) (waited bool, err error)
	// Preview shows what a plan would do, and PreviewCancel what a cancel would.
	Preview(*Review) error
	PreviewCancel(decided undo.Cancellation, stopping []string)
	// Cancelled shows a cancel that was made on the way to something else.
	Cancelled(admin.Cancelled)
	// Watch shows progress until end is called.
	Watch() (watcher executor.Watcher, end func())
}

// Session is one command's dealings with one cluster.
type Session struct {
	admin.Admin
	Console
	// CheckAccess names the ACLs that a move lacks.
	CheckAccess func(ctx context.Context, throttled bool) error
	Store       Store
	Policies    policies.Source
	Load        load.Source
	// Name is the line that tells a person which cluster this is. Host and User go into the journal.
	Name, Host, User string

	// State is the latest observation.
	State *cluster.Cluster
	// runs are this host's, and some of the topic's. Those that are only there are foreign.
	runs    []*journal.Run
	foreign map[string]bool
	topic   *topicWay // nil unless UseTopic was called
	unasked *Unasked  // nil unless Unattended was
}

// Survey observes everything into State, and with traffic the rates too.
func (s *Session) Survey(ctx context.Context, traffic bool) (err error) {
	if traffic {
		s.State, err = s.Load.Observe(ctx, s.Admin, s.Say)
	} else {
		s.State, err = s.Observe(ctx, cluster.Everything())
	}
	if err == nil {
		s.State.PresumeDown()
		WarnOfHiddenTopics(s.Warn, s.State)
	}
	return err
}

// WarnOfHiddenTopics says so if the observation leaves out topics that have logs.
func WarnOfHiddenTopics(warn func(format string, args ...any), c *cluster.Cluster) {
	if hidden := c.HiddenTopics(); len(hidden) > 0 {
		warn("the brokers hold logs of topics that are left out here (%s): "+
			"either they were deleted, or this login needs the ACL Describe on them", units.Some(hidden, 3))
	}
}

// Open reads the cluster and the journal, unless that has been done. Each operation on runs begins with it.
func (s *Session) Open(ctx context.Context, traffic bool) error {
	if s.State != nil {
		return nil
	}
	if err := s.Survey(ctx, traffic); err != nil {
		return err
	}
	s.readRuns(ctx)
	return s.awaitNewMarkers(ctx)
}

// lookAgain replaces the observation.
func (s *Session) lookAgain(ctx context.Context) error {
	return s.lookUntil(ctx, 0, func(*cluster.Cluster) bool { return true })
}

// lookUntil replaces the observation with one that is as expected, or whose surprise has lasted.
func (s *Session) lookUntil(ctx context.Context, lag time.Duration, expected func(*cluster.Cluster) bool) error {
	state, err := s.Await(ctx, cluster.Everything(), lag, expected)
	if err == nil {
		state.PresumeDown()
		state.Policy, state.PolicyUnread = s.State.Policy, s.State.PolicyUnread
		s.State = state
	}
	return err
}

// agree asks, and observes again if the answer took a while.
func (s *Session) agree(ctx context.Context, question string) error {
	waited, err := s.Confirm(question)
	if err == nil && waited {
		return s.lookAgain(ctx)
	}
	return err
}

// record appends an event to a run that this process has claimed.
func (s *Session) record(log *journal.Log, event journal.Event) error {
	event.Time = s.Now()
	err := log.Append(event)
	log.Run.Apply(event)
	return err
}

// end records that a run which nobody is executing goes no further. A cancel needs no reason.
func (s *Session) end(ctx context.Context, id string, patience time.Duration, reason string) error {
	if s.retract(ctx, id); s.foreign[id] {
		return nil
	}
	log, err := s.Store.Claim(ctx, id, patience)
	if err != nil {
		return err
	}
	defer log.Close()
	if log.Run.State != journal.Unfinished && log.Run.State != journal.Detached {
		return nil
	}
	return s.record(log, journal.Event{State: log.Run.Outcome(), Reason: reason})
}

// OpenWithPolicy is Open for what plans or checks moves. Nothing that is needed in an outage reads the policy.
func (s *Session) OpenWithPolicy(ctx context.Context, traffic bool) error {
	if err := s.Open(ctx, traffic); err != nil {
		return err
	}
	return s.Policies.Load(ctx, s.State)
}
