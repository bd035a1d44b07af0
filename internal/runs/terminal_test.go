package runs_test

import (
	"context"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/planfile"
	"kafka/internal/ledger"
	"kafka/internal/policies"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/progress"
	"kafka/internal/runs/store"
	"kafka/internal/runs/undo"
	"kafka/internal/testkit/sim"
	"kafka/internal/trust"
)

const mb = sim.MB

// host is a machine on which commands are typed.
type host struct {
	name string
	sim.StateDir
	topic *sim.OwnTopic
	// local keeps new runs out of the topic.
	local bool
}

// session returns what one command on the host works with. The person agrees to everything.
func (h *host) session(a *sim.Actor) *runs.Session {
	kept := store.New(ledger.Ledger{
		Log: h.topic.For(a), Admin: a.Admin(), Book: &trust.Book{Quotas: a, Clock: a}, ClusterID: sim.ClusterID,
		By: ledger.Person{Host: h.name},
	}, h.For(a), h.local)
	return &runs.Session{
		Admin: kept.Admin(), Console: console{a}, CheckAccess: a.CheckAccess, Runs: kept, Policies: &policies.Source{},
	}
}

// latest returns the host's latest run, rollbacks aside, or nil. It takes no time.
func (h *host) latest() *journal.Run {
	kept := store.New(ledger.Ledger{Log: h.topic.AtOnce(), Admin: admin.New(nil), ClusterID: sim.ClusterID},
		h.For(nil), h.local)
	kept.Topic.Exists = kept.Topic.Refresh(context.Background()) == nil
	all, _ := kept.Latest(context.Background(), &cluster.Cluster{Configs: cluster.Configs{Denied: cluster.ErrDenied}})
	for _, run := range slices.Backward(all) {
		if run.Undoes == "" {
			return run
		}
	}
	return nil
}

// hasBegun reports whether the host has the file of a run.
func (h *host) hasBegun() bool {
	ids, _ := journal.IDs(&h.StateDir)
	return len(ids) > 0
}

// repeat types a command again after each crash, and until it reports that it is through.
func (h *host) repeat(a *sim.Actor, command func(context.Context, *runs.Session) (through bool)) {
	for through := false; ; a.Wait(time.Duration(a.Random.IntN(8000)) * time.Millisecond) {
		s := h.session(a)
		survived := a.Survives(func() { through = command(context.Background(), s) })
		if s.Runs.Dir.(*sim.Dir).Unlock(); survived && through {
			return
		}
	}
}

func jobFor(plan []cluster.Assignment, settings journal.Settings) runs.Job {
	files := &runs.Files{}
	for _, a := range plan {
		files.Entries = append(files.Entries, planfile.Entry{Assignment: a})
	}
	return runs.Job{Words: "plan.json", Files: files, Options: runs.Options{Settings: settings}}
}

type console struct{ *sim.Actor }

func (c console) Say(format string, args ...any)            { c.Log(format, args...) }
func (c console) Warn(format string, args ...any)           { c.Log(format, args...) }
func (c console) Tell(text string)                          { c.Log("%s", text) }
func (c console) Preview(*runs.Review) error                { return nil }
func (c console) PreviewCancel(undo.Cancellation, []string) {}
func (c console) Cancelled(admin.Cancelled)                 {}
func (c console) Watch() (executor.Watcher, func())         { return c, func() {} }

// Confirm sometimes takes a while, as at a prompt.
func (c console) Confirm(string) (waited bool, err error) {
	if waited = c.Random.IntN(4) == 0; waited {
		c.Wait(time.Duration(c.Random.IntN(3000)) * time.Millisecond)
	}
	return waited, nil
}

func (c console) Progress(r progress.Reading) {
	if r.CopiedBytes < 0 || r.CopiedBytes > r.TotalBytes || r.Done > r.Total {
		c.Complain("the progress bar reads %+v", r)
	}
}
