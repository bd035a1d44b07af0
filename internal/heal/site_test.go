package heal_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
	"kafka/internal/heal"
	"kafka/internal/planner"
	"kafka/internal/policies"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/simhost"
)

const healsAll = `heal:
  runs: true
  dead_brokers: {after: 30m, at_most: 1}
  failed_disks: {after: 30m}
  full_disks: true
  placement: true
  leaders: true
  balance: {outside: 10%}
`

var pace = runs.Options{Settings: journal.Settings{
	Throttle: journal.ThrottleFixed, Rate: 50 * sim.MB, Headroom: sim.MB, MaxMoves: 5, MinFree: 0.2,
}}

// site is a simulated cluster in three racks, with three hosts that run cron.
type site struct {
	*sim.Simulation
	hosts  []*simhost.Host
	policy *policy.Policy
	// last is the latest report of any healer.
	last *heal.Report
}

// newSite has an even load of partitions with three replicas, and that policy unless it is "".
func newSite(t *testing.T, seed uint64, brokers int, text string) *site {
	s := &site{Simulation: sim.New(t, seed, brokers, "/a", "/b")}
	t.Cleanup(s.KillAll)
	s.Throttled = false // our own topics move with none
	runsTopic, policyTopic := s.OwnTopic(cluster.RunsTopic), s.OwnTopic(cluster.PolicyTopic)
	for i := range 3 {
		skew := time.Duration(i-1) * time.Duration(seed%3) * 10 * time.Second
		s.hosts = append(s.hosts, &simhost.Host{Sim: s.Simulation, Runs: runsTopic, Policy: policyTopic, Skew: skew})
	}
	for i, b := range s.Brokers {
		b.Rack = string(rune('a' + i%3))
	}
	for i := range 4 * brokers {
		on := func(n int) int32 { return int32(1 + (i+n)%brokers) }
		s.Add("orders", 100*sim.MB, 0, on(0), on(1), on(2))
	}
	if text != "" {
		s.apply(text)
	}
	return s
}

func (s *site) apply(text string) { s.applying(0, text).Exits(exit.OK) }

func (s *site) applying(host int, text string) *simhost.Process {
	return s.hosts[host].Start(func(ctx context.Context, session *runs.Session, _ *simhost.Process) error {
		p, err := policy.Parse("policy.yaml", []byte(text))
		if err != nil {
			return err
		}
		c, err := session.Survey(ctx, false)
		if err != nil {
			return err
		}
		c.Policy, s.policy = p, p
		review, err := session.Policies.Review(ctx, c)
		if err != nil {
			return err
		}
		return session.Policies.Store(ctx, c, review.Change, policies.Stored{User: "ops", Time: s.Now()})
	})
}

// do starts a person's command.
func (s *site) do(work func(context.Context, *runs.Session) error) *simhost.Process {
	return s.hosts[0].Start(func(ctx context.Context, session *runs.Session, _ *simhost.Process) error {
		return work(ctx, session)
	})
}

func (s *site) reassign(o planner.Options, change func(*runs.Options)) *simhost.Process {
	o.Tolerance = runs.DefaultTolerance
	job := runs.Job{Words: fmt.Sprint(o), Planning: o, Options: pace}
	change(&job.Options)
	return s.do(func(ctx context.Context, session *runs.Session) error {
		_, err := session.Reassign(ctx, job)
		return err
	})
}

func (s *site) healOn(host int, change ...func(*heal.Options)) *simhost.Process {
	return s.hosts[host].Start(func(ctx context.Context, session *runs.Session, p *simhost.Process) error {
		o := heal.Options{Options: pace, ByPerson: func() bool { return ctx.Err() != nil }}
		for _, apply := range change {
			apply(&o)
		}
		report, err := heal.Heal(ctx, session, o)
		if report == nil {
			return err
		}
		s.last = report
		fmt.Fprintln(&p.Said, report.Hold, report.Steps)
		p.Log("report: %s", fmt.Sprint(report.Hold, report.Steps))
		if err != nil {
			return err
		}
		return exit.Silently(report.ExitCode())
	})
}

// cron has every host heal at once, every so often, for that long. It returns the worst exit code of the last round.
func (s *site) cron(every, span time.Duration) (code int) {
	for end := s.Now().Add(span); s.Now().Before(end); s.Skip(every) {
		code = exit.OK
		for _, p := range []*simhost.Process{s.healOn(0), s.healOn(1), s.healOn(2)} {
			code = max(code, exit.Code(p.Finish().Err))
		}
	}
	return code
}

// history returns the remedy and the state of each run.
func (s *site) history() (lines []string) {
	for _, run := range s.runs() {
		kind := "person"
		if run.Remedy != nil {
			kind = run.Remedy.Kind
		}
		lines = append(lines, kind+":"+string(run.State))
	}
	return lines
}

func (s *site) runs() (all []journal.Summary) {
	s.do(func(ctx context.Context, session *runs.Session) error {
		all, _ = session.Runs.History(ctx, "") // there may be no topic
		return nil
	}).Finish()
	return all
}

// copies counts those begun, but for our own topics'.
func (s *site) copies() int {
	return len(slices.DeleteFunc(slices.Clone(s.Submitted), func(name string) bool { return name[0] == '_' }))
}

func (s *site) wantWhole() {
	for _, p := range s.Partitions {
		if !cluster.IsOwnTopic(p.Topic) && (len(p.ISR) != 3 || p.Moving()) {
			s.Complain("%s is on %v, in sync on %v", p.TopicPartition, p.Replicas, p.ISR)
		}
	}
}
