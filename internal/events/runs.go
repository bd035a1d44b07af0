package events

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/ledger"
	"kafka/internal/runs/store"
)

// retellAfter keeps a run that healers keep putting back and taking up again from filling the timeline.
const retellAfter = 6 * time.Hour

// runTeller turns the changes of runs into facts.
type runTeller struct {
	// since has, by key, when a node's restart began, and when a run was last said to be queued or taken from the queue.
	since map[string]time.Time
	// isRestarting says that a process holds a rolling restart.
	isRestarting bool
}

func (t *runTeller) tell(c *ledger.Change) (facts []Fact, by ledger.Person) {
	if t.since == nil {
		t.since = map[string]time.Time{}
	}
	e, recap := c.Run, store.RecapOf(c.Run)
	add := func(kind Kind, message string) *Fact {
		facts = append(facts, Fact{Kind: kind, Subject: "run/" + e.ID, Message: message, Run: e.ID, Remedy: recap.Remedy})
		return &facts[len(facts)-1]
	}
	t.isRestarting = e.Job == cluster.RestartJob && e.IsUnfinished() && !e.Claim.Left
	name := "run " + e.ID
	by = cmp.Or(c.By, e.Claim.By)
	switch {
	case c.Kind == ledger.Opened:
		by = e.By
		add(RunStarted, name+" started"+size(e, recap)+": "+request(e))
		if lost := store.Losses(c.Parts); len(lost) > 0 {
			names := make([]string, len(lost))
			for i, tp := range lost {
				names[i] = tp.String()
			}
			add(DataLoss, name+" may bring back empty, with --accept-data-loss: "+units.Some(names, 20))
		}
	case c.Kind == ledger.Claimed && (!c.Before.Claim.Queued || t.isNews(RunTakenOver, c)):
		add(RunTakenOver, name+" is carried on from "+c.By.Host)
	case c.Kind == ledger.Updated:
		t.tellNodes(c, add)
	case c.Kind == ledger.NewTerms && isPaused(e) && !isPaused(&c.Before):
		add(RunPaused, name+" was paused")
	case c.Kind == ledger.NewTerms && !isPaused(e) && isPaused(&c.Before):
		add(RunResumed, name+" was resumed")
	case c.Kind != ledger.Left || !e.IsUnfinished():
	case !e.Claim.Queued:
		add(RunInterrupted, name+" was interrupted, with "+progress(e, recap))
	case t.isNews(RunQueued, c):
		add(RunQueued, name+" waits for kafka heal or kafka resume to carry it on")
	}
	if !e.IsUnfinished() && e.Outcome != c.Before.Outcome {
		add(RunEnded, name+" "+ending(c, recap)).Outcome = string(e.Outcome)
	}
	return facts, by
}

func (t *runTeller) isNews(kind Kind, c *ledger.Change) bool {
	key := c.Run.ID + "/" + string(kind)
	if c.At.Sub(t.since[key]) < retellAfter {
		return false
	}
	t.since[key] = c.At
	return true
}

// tellNodes reads an update of a rolling restart.
func (t *runTeller) tellNodes(c *ledger.Change, add func(Kind, string) *Fact) {
	step := ledger.Decode[cluster.RollStep](c.Detail)
	for _, id := range step.Nodes[:min(len(step.Nodes), mostInRecord)] {
		key := fmt.Sprint(c.Run.ID, "/", id)
		switch step.Step {
		case cluster.StepBegun:
			t.since[key] = c.At
			add(NodeRestarting, fmt.Sprintf("node %d is being restarted", id)).Broker = &id
		case cluster.StepBack:
			message := fmt.Sprintf("node %d is back and in sync", id)
			if began := t.since[key]; !began.IsZero() && !c.At.Before(began) {
				message += ", after " + units.Duration(c.At.Sub(began))
			}
			add(NodeRestarted, message).Broker = &id
		}
	}
}

func isPaused(e *ledger.Entry) bool { return ledger.Decode[ledger.Terms](e.Terms.Value).Paused }

func request(e *ledger.Entry) string {
	if e.Job != cluster.RestartJob && strings.HasPrefix(e.Request, "-") {
		return "reassign " + e.Request
	}
	return e.Request
}

func size(e *ledger.Entry, r store.Recap) string {
	if e.Job == cluster.RestartJob {
		return ", to restart " + units.Count(len(ledger.Decode[cluster.Roll](e.Progress.Detail).Nodes), "node")
	}
	return ", with " + units.Count(r.Moves, "move") + " of " + units.Size(r.Bytes)
}

func progress(e *ledger.Entry, r store.Recap) string {
	if e.Job == cluster.RestartJob {
		roll := ledger.Decode[cluster.Roll](e.Progress.Detail)
		return units.Number(len(roll.Done)) + " of " + units.Count(len(roll.Nodes), "node") + " restarted"
	}
	return units.Number(r.Done) + " of " + units.Count(r.Moves, "move") + " made"
}

func ending(c *ledger.Change, r store.Recap) string {
	e := c.Run
	figures := progress(e, r)
	if c.Kind != ledger.Opened && c.At.After(e.Started) {
		figures += " in " + units.Duration(c.At.Sub(e.Started))
	}
	switch {
	case e.Outcome == ledger.Done:
		return "is done: " + figures
	case e.Outcome == ledger.Detached:
		return "has left its moves to Kafka"
	case e.Outcome == ledger.Incomplete:
		return strings.TrimSuffix("is incomplete: "+figures+"; "+r.Unmet, "; ")
	case e.Cancel != nil && e.Cancel.Withdrawn:
		return "was withdrawn, having lost its use: " + figures
	}
	return "was cancelled: " + figures
}
