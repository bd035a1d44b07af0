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
	"kafka/internal/runs/store"
	"kafka/internal/runs/undo"
)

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

// Session is what one command works with. It remembers nothing of the cluster: each step gets an observation.
type Session struct {
	// Admin is that of Runs, whose full observations show the runs in the topic.
	admin.Admin
	Console
	// CheckAccess names the ACLs that a move lacks.
	CheckAccess func(ctx context.Context, throttled bool) error
	Runs        *store.Store
	Policies    *policies.Source
	Load        load.Source
	// Name is the line that tells a person which cluster this is.
	Name string
}

// With returns the session with another console.
func (s Session) With(console Console) *Session {
	s.Console = console
	return &s
}

// Survey observes everything, and with traffic the rates too.
func (s *Session) Survey(ctx context.Context, traffic bool) (c *cluster.Cluster, err error) {
	if traffic {
		c, err = s.Load.Observe(ctx, s.Admin, s.Say)
	} else {
		c, err = s.Observe(ctx, cluster.Everything())
	}
	if err != nil {
		return nil, err
	}
	c.PresumeDown()
	WarnOfHiddenTopics(s.Warn, c)
	return c, nil
}

// SurveyWithPolicy is Survey for what plans or checks moves. Nothing that is needed in an outage reads the policy.
func (s *Session) SurveyWithPolicy(ctx context.Context, traffic bool) (*cluster.Cluster, error) {
	c, err := s.Survey(ctx, traffic)
	if err != nil {
		return nil, err
	}
	return c, s.Policies.Load(ctx, c)
}

// SurveyToPlan is SurveyWithPolicy for a job that copies. The policy's limits.network binds only where there are rates,
// so it reads those too. Should that fail, the preview says that the limit was not checked.
func (s *Session) SurveyToPlan(ctx context.Context, traffic bool) (*cluster.Cluster, error) {
	c, err := s.SurveyWithPolicy(ctx, traffic)
	if err != nil || traffic || c.Policy == nil || c.Policy.Limits.Network == 0 {
		return c, err
	}
	if measured, err := s.SurveyWithPolicy(ctx, true); err == nil {
		return measured, nil
	}
	return c, ctx.Err()
}

// WarnOfHiddenTopics says so if the observation leaves out topics that have logs.
func WarnOfHiddenTopics(warn func(format string, args ...any), c *cluster.Cluster) {
	if hidden := c.HiddenTopics(); len(hidden) > 0 {
		warn("the brokers hold logs of topics that are left out here (%s): "+
			"either they were deleted, or this login needs the ACL Describe on them", units.Some(hidden, 3))
	}
}

// observeAgain returns an observation to replace an earlier one, whose policy it keeps.
func observeAgain(ctx context.Context, a admin.Admin, earlier *cluster.Cluster) (*cluster.Cluster, error) {
	return observeUntil(ctx, a, earlier, 0, func(*cluster.Cluster) bool { return true })
}

// observeUntil is observeAgain for one that is as expected, or whose surprise has lasted.
func observeUntil(
	ctx context.Context, a admin.Admin, earlier *cluster.Cluster, lag time.Duration,
	expected func(*cluster.Cluster) bool,
) (*cluster.Cluster, error) {
	c, err := a.Await(ctx, cluster.Everything(), lag, expected)
	if err != nil {
		return nil, err
	}
	c.PresumeDown()
	c.Policy, c.PolicyUnread = earlier.Policy, earlier.PolicyUnread
	return c, nil
}

// agree asks, and observes again if the answer took a while.
func (s *Session) agree(ctx context.Context, c *cluster.Cluster, question string) (*cluster.Cluster, error) {
	waited, err := s.Confirm(question)
	if err == nil && waited {
		return observeAgain(ctx, s.Admin, c)
	}
	return c, err
}
