package executor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/progress"
	"kafka/internal/testkit/sim"
)

const mb = sim.MB

// sweep is one call of verify.
func sweep(a *sim.Actor) {
	if c, err := a.Observe(context.Background(), admin.ThrottleScope()); err == nil {
		_, _ = a.Admin().Patrol(context.Background(), c)
	}
}

// operator runs one plan, and resumes it after each crash from what the journal holds.
type operator struct {
	*sim.Actor
	Unrecorded
	header    journal.Run
	events    []journal.Event
	told      []string
	readings  []progress.Reading
	err       error
	interrupt func()
}

func operate(s *sim.Simulation, id string, plan []cluster.Assignment, stages []int, pace journal.Settings) *operator {
	o := &operator{header: journal.Run{ID: id, Host: "host", Settings: pace,
		Moves: Moves(s.State(), plan, stages, nil)}}
	o.Actor = s.Spawn(0, func(a *sim.Actor) {
		for !a.Survives(o.attempt) || (o.run().State == journal.Unfinished && errors.Is(o.err, sim.ErrUnreachable)) {
			a.Wait(time.Duration(a.Random.IntN(8000)) * time.Millisecond)
		}
	})
	return o
}

func (o *operator) attempt() {
	run := o.run()
	if run.State != journal.Unfinished {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	o.interrupt = cancel
	var c *cluster.Cluster
	if c, o.err = o.Observe(ctx, cluster.Everything()); o.err == nil {
		o.err = (&Executor{Admin: o.Admin(), Run: run, Claim: o, Watcher: o, NeedsMarker: true}).Execute(ctx, c)
	}
}

// run reads the journal.
func (o *operator) run() *journal.Run {
	run := o.header
	run.Moves = slices.Clone(run.Moves)
	run.Begin()
	for _, event := range o.events {
		run.Apply(event)
	}
	return &run
}

func (o *operator) Append(event journal.Event) {
	o.Travel()
	o.events = append(o.events, event)
	o.Log("journal %v %v", event.State, event.Moves)
	o.Travel()
}

func (o *operator) Progress(r progress.Reading) {
	o.readings = append(o.readings, r)
	if r.CopiedBytes < 0 || r.CopiedBytes > r.TotalBytes || r.Done > r.Total {
		o.Complain("the progress bar reads %+v", r)
	}
}

func (o *operator) Tell(text string) {
	o.told = append(o.told, text)
	o.Log("told: %s", text)
}

func (o *operator) finish() *journal.Run {
	o.RunUntil("the run to end", func() bool { return o.Ended })
	return o.run()
}

func (o *operator) heard(words string) bool {
	return slices.ContainsFunc(o.told, func(text string) bool { return strings.Contains(text, words) })
}
