package commands

import (
	"context"
	"errors"
	"time"

	"github.com/urfave/cli/v2"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/events"
	"kafka/internal/formats/units"
	"kafka/internal/heal"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/policies"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/undo"
	"kafka/internal/throttle"
)

// This file adds to the timeline the requests that have been carried out, and that no other record shows.

const mostNamed = 20

// record never makes the topic, and holds up no command that is needed in an outage.
func (a *app) record(c *cli.Context, topic *ledger.Topic, f events.Fact) {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(c.Context, patience)
	defer cancel()
	err := events.Record(ctx, topic, f)
	if err != nil && !errors.Is(err, cluster.ErrDenied) && !errors.Is(err, owntopic.ErrAbsent) {
		a.Warn("kafka events may not show this: %v", err)
	}
}

// recordPolicy makes the topic if need be, since a policy's earlier versions are kept nowhere else.
func (a *app) recordPolicy(c *cli.Context, topic *ledger.Topic, state *cluster.Cluster, change policies.Change) {
	if !topic.Exists && !topic.Shunned {
		_ = topic.Prepare(c.Context, state, nil) // a login may be meant for the policy alone
	}
	a.record(c, topic, events.OfPolicy(change.First, change.Reordered, change.Removed, change.Added))
}

func (a *app) recordConfirmation(c *cli.Context, topic *ledger.Topic, r heal.Confirmation) {
	message := "confirmed the policy, marks and runs that were stored"
	if len(r.Erased) > 0 {
		message += ", and accepted the loss of " + units.Some(r.Erased, mostNamed)
	}
	a.record(c, topic, events.Fact{Kind: events.Confirmed, Subject: "policy", Message: message})
}

func (a *app) recordRate(c *cli.Context, topic *ledger.Topic, change throttle.Change) {
	what := "the throttle"
	switch {
	case change.DiskOnly:
		what = "the throttle between log directories"
	case change.CatchUp:
		what = "the throttle of replicas that catch up"
	}
	a.recordThrottle(c, topic, what+" was set to "+units.Rate(change.Rate), change.Brokers)
}

func (a *app) recordThrottle(c *cli.Context, topic *ledger.Topic, message string, brokers []int32) {
	if len(brokers) > 0 {
		message += " on " + units.Brokers(brokers)
	}
	a.record(c, topic, events.Fact{Kind: events.ThrottleChanged, Subject: "throttle", Message: message})
}

func (a *app) recordCancel(c *cli.Context, topic *ledger.Topic, result admin.Cancelled) {
	names := append(lists.Map(result.Moves, func(m undo.Reversal) string { return m.String() }),
		lists.Map(result.Dirs, func(m cluster.DirMove) string { return m.String() })...)
	if len(names) > 0 {
		a.record(c, topic, events.Fact{Kind: events.MovesCancelled, Subject: "moves",
			Message: "cancelled " + units.Count(len(names), "move") + " in flight: " + units.Some(names, mostNamed)})
	}
}

func (a *app) recordElection(c *cli.Context, topic *ledger.Topic, e admin.Election) {
	if len(e.Moved) == 0 {
		return
	}
	names := units.Some(lists.Map(e.Moved, func(m admin.NewLeader) string { return m.String() }), mostNamed)
	f := events.Fact{Kind: events.LeadersElected, Subject: "leaders", Message: "elected the preferred leader of " + names}
	if c.Bool("unclean") {
		f.Kind, f.Message = events.DataLoss, "elected uncleanly, which may have lost records: "+names
	}
	a.record(c, topic, f)
}
