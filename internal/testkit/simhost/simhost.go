// Package simhost runs commands on the hosts of a simulated cluster, through the sessions that real commands use.
package simhost

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/ledger"
	"kafka/internal/policies"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/progress"
	"kafka/internal/runs/store"
	"kafka/internal/runs/undo"
	"kafka/internal/runs/verify"
	"kafka/internal/testkit/sim"
	"kafka/internal/trust"
)

// Host is one machine. All have the same name, which therefore proves nothing.
type Host struct {
	Sim *sim.Simulation
	// Policy may be nil.
	Runs, Policy *sim.OwnTopic
	Dir          sim.StateDir
	Skew         time.Duration
	// Local keeps new runs out of the topic.
	Local bool
	// Rights are those of its login on the cluster.
	Rights sim.Rights
	// Chill is the chance that a process freezes after any request, and Fragility that it dies around one.
	Chill, Fragility float64
}

// Process is one command.
type Process struct {
	*sim.Actor
	Interrupt context.CancelFunc
	// Frozen is the length of the freeze that follows its next request.
	Frozen time.Duration

	Said strings.Builder
	Err  error
	// Its work may leave these for the test.
	Outcome runs.Outcome
	Report  *verify.Report

	Host   *Host
	doomed bool
}

// Start begins a command. The person at it agrees to everything.
func (h *Host) Start(work func(context.Context, *runs.Session, *Process) error) *Process {
	ctx, interrupt := context.WithCancel(context.Background())
	p := &Process{Host: h, Interrupt: interrupt, Err: sim.ErrUnreachable}
	p.Actor = h.Sim.Spawn(0, func(a *sim.Actor) {
		a.Fragility, a.Rights = h.Fragility, h.Rights
		dir, world := h.Dir.For(a), seams{p}
		defer dir.Unlock()
		book := &trust.Book{Quotas: world, Clock: world}
		kept := store.New(ledger.Ledger{
			Log: chilledLog{h.Runs.For(a), p}, Admin: admin.Admin{Kafka: world, Clock: world}, Book: book,
			ClusterID: sim.ClusterID, By: ledger.Person{Host: "localhost", User: "ops"},
		}, dir, h.Local)
		s := &runs.Session{
			Admin: kept.Admin(), Console: world, CheckAccess: a.CheckAccess, Runs: kept, Policies: &policies.Source{},
		}
		if h.Policy != nil {
			s.Policies = policies.In(policies.Source{
				Log: h.Policy.For(a), Admin: s.Admin, Book: book, ClusterID: sim.ClusterID, Files: dir, Warn: world.Warn,
			})
		}
		p.Err = work(ctx, s, p)
		a.Log("exit %d: %v", exit.Code(p.Err), p.Err)
	})
	return p
}

// Finish runs the simulation until the command has ended.
func (p *Process) Finish() *Process {
	p.RunUntil("a command to end", func() bool { return p.Ended })
	return p
}

// Exits fails the test unless the command ends with that code, and has said those words.
func (p *Process) Exits(code int, words ...string) *Process {
	p.Want(fmt.Sprint("the exit code after ", p.Finish().Err), exit.Code(p.Err), code)
	return p.Says(words...)
}

// Says fails the test unless the command has said those words.
func (p *Process) Says(words ...string) *Process {
	for _, phrase := range words {
		if text := fmt.Sprint(&p.Said, p.Err); !strings.Contains(text, phrase) {
			p.Complain("%q is not in: %s", phrase, text)
		}
	}
	return p
}

// Kill ends the process after its next request.
func (p *Process) Kill() {
	p.doomed = true
	p.Finish()
}

// breathe follows each request.
func (p *Process) breathe() {
	if p.doomed {
		p.Crash()
	}
	if p.Host.Chill > 0 && p.Random.Float64() < p.Host.Chill {
		p.Frozen = time.Duration(p.Random.Int64N(int64(150 * time.Second)))
	}
	if span := p.Frozen; span > 0 {
		p.Frozen = 0
		p.Log("frozen for %s", span)
		p.Wait(span)
	}
}

// seams is a process's cluster, clock and console.
type seams struct{ *Process }

func (p seams) Now() time.Time { return p.Actor.Now().Add(p.Host.Skew) }

func (p seams) Observe(ctx context.Context, scope cluster.Scope) (*cluster.Cluster, error) {
	defer p.breathe()
	return p.Actor.Observe(ctx, scope)
}

func (p seams) Configure(ctx context.Context, edits []cluster.ConfigEdit) map[cluster.Resource]error {
	if len(edits) > 0 {
		defer p.breathe()
	}
	return p.Actor.Configure(ctx, edits)
}

func (p seams) Reassign(ctx context.Context, plan []cluster.Assignment) cluster.Failures {
	if len(plan) > 0 {
		defer p.breathe()
	}
	return p.Actor.Reassign(ctx, plan)
}

func (p seams) Cancel(ctx context.Context, partitions []cluster.TopicPartition) cluster.Failures {
	defer p.breathe()
	return p.Actor.Cancel(ctx, partitions)
}

func (p seams) Elect(ctx context.Context, partitions []cluster.TopicPartition) cluster.Failures {
	if len(partitions) > 0 {
		defer p.breathe()
	}
	return p.Actor.Elect(ctx, partitions)
}

func (p seams) WriteQuotas(ctx context.Context, quotas []cluster.Quota, validateOnly bool) error {
	defer p.breathe()
	return p.Actor.WriteQuotas(ctx, quotas, validateOnly)
}

type chilledLog struct {
	owntopic.Log
	p *Process
}

func (l chilledLog) Read(ctx context.Context, from int64, each func(owntopic.Record)) (int64, error) {
	defer l.p.breathe()
	return l.Log.Read(ctx, from, each)
}

func (l chilledLog) Append(ctx context.Context, records ...owntopic.Record) (int64, error) {
	defer l.p.breathe()
	return l.Log.Append(ctx, records...)
}

func (p seams) Tell(text string) {
	p.Log("says: %s", text)
	p.Said.WriteString(text + "\n")
}

func (p seams) Preview(r *runs.Review) error {
	p.Tell(strings.Join(slices.Concat(r.Unmet, r.Notes), "; "))
	return nil
}

func (p seams) Say(format string, args ...any)            { p.Tell(fmt.Sprintf(format, args...)) }
func (p seams) Warn(format string, args ...any)           { p.Say(format, args...) }
func (p seams) Confirm(string) (bool, error)              { return false, nil }
func (p seams) PreviewCancel(undo.Cancellation, []string) {}
func (p seams) Cancelled(admin.Cancelled)                 {}
func (p seams) Progress(progress.Reading)                 {}
func (p seams) Watch() (executor.Watcher, func())         { return p, func() {} }
