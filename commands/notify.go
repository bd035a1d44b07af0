package commands

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/events"
	"kafka/internal/exit"
	"kafka/internal/heal"
	"kafka/internal/ledger"
	"kafka/internal/runs"
	"kafka/internal/statedir"
	"kafka/render"
)

// hostsDir holds what this host has said of each cluster, beside the clusters' own directories.
const hostsDir = "heal"

// notifier is the voice of one call of kafka heal: the timeline, the webhook, and under --quiet, cron's mail.
type notifier struct {
	*app
	c *cli.Context
	// hook is nil where there is none. unposted says why it cannot be used, or has failed.
	hook     *events.Webhook
	unposted error
	watch    events.Watch
	// own holds what the host has said for itself, once it has had its say.
	own    []events.Event
	spoken bool
}

// healAndTell heals, and prints the report unless it is to be quiet and has nothing new.
func (a *app) healAndTell(c *cli.Context, o heal.Options, show func(*runs.Session, *heal.Report) error) error {
	n := &notifier{app: a, c: c}
	// A file of secrets that is gone must not stop a repair.
	if n.hook, n.unposted = console.Webhook(c); exit.KindOf(n.unposted) == exit.Usage {
		return n.unposted
	}
	isNews := false
	err := a.OnLink(c, func(s *runs.Session, link *console.Link) error {
		report, err := n.heal(s, link, o)
		if report == nil {
			return err
		}
		isNews = len(report.Did) > 0 || len(report.Events) > 0 || (o.DryRun && report.Notable())
		if isNews || !o.Quiet {
			err = cmp.Or(err, show(s, report))
		}
		return cmp.Or(err, exit.Silently(report.ExitCode()))
	})
	if !n.spoken && !o.DryRun && exit.Code(err) == exit.Failed {
		if found, unfound := a.Discover(c); unfound == nil {
			n.speak(found.Bootstrap, err)
		}
	}
	isNews = isNews || slices.ContainsFunc(n.own, func(e events.Event) bool { return e.Kind == events.Outage })
	if o.Quiet && n.spoken && !isNews && exit.Code(err) == exit.Failed && !c.Bool("json") {
		return exit.Silently(exit.Failed)
	}
	return err
}

func (n *notifier) heal(s *runs.Session, link *console.Link, o heal.Options) (*heal.Report, error) {
	ctx := n.c.Context
	if o.DryRun {
		return heal.Heal(ctx, s, o)
	}
	n.watch = events.Watch{Topic: s.Runs.Topic, Posts: n.hook != nil}
	if n.hook != nil {
		n.hook.ClusterID = link.ClusterID()
	}
	o.Witness = func(ctx context.Context, sight events.Sight) {
		n.watch.See(ctx, sight)
		if sight.Healing {
			events.NoteObserved(s.Runs.Dir, time.Now())
		}
	}
	stop := n.accompany(link, s.Runs.Topic.Shunned)
	report, err := heal.Heal(ctx, s, o)
	stop()
	topic := s.Runs.Topic
	if n.unposted == nil && !topic.Shunned && topic.Unwritable == nil && events.MayOwe(topic.Ledger) {
		n.deliver(topic.Ledger)
	}
	n.speak(link.Found.Bootstrap, err)
	n.watch.Close(ctx, n.own)
	if report != nil {
		report.Events = slices.Concat(n.watch.Told, n.own)
	}
	return report, err
}

// accompany posts, and shows that a healer is at work, for as long as this one holds a run. It has a ledger of its own,
// so that the run never waits for it.
func (n *notifier) accompany(link *console.Link, shunned bool) (stop func()) {
	const every, afterFailure = 5 * time.Second, 30 * time.Second
	stopped, ended, kept := make(chan struct{}), make(chan struct{}), link.Apart().Runs(shunned)
	go func() {
		defer close(ended)
		for pause, noted := every, time.Now(); !shunned; {
			select {
			case <-stopped:
				return
			case <-time.After(pause):
			}
			if kept.Topic.Refresh(n.c.Context) != nil || kept.Topic.State.First() == nil {
				continue
			}
			if time.Since(noted) > time.Minute {
				noted = time.Now()
				events.NoteObserved(kept.Dir, noted)
			}
			n.deliver(kept.Topic.Ledger)
			pause = every
			if n.unposted != nil {
				pause = afterFailure
			}
		}
	}()
	return func() {
		close(stopped)
		<-ended
	}
}

func (n *notifier) deliver(l *ledger.Ledger) {
	if n.hook == nil {
		return
	}
	// The topic's own trouble is told as an outage, if it lasts.
	if n.unposted = events.Deliver(n.c.Context, l, n.hook.Post); !errors.Is(n.unposted, events.ErrWebhook) {
		n.unposted = nil
	}
}

// speak has the host say what the cluster cannot: that it is out of reach, or that the webhook is.
func (n *notifier) speak(bootstrap []string, failure error) {
	quiet := n.c.Bool("quiet")
	if n.c.Err() != nil || (n.hook == nil && n.unposted == nil && !quiet) {
		return
	}
	name := fmt.Sprintf("%.8x.json", sha256.Sum256(fmt.Append(nil, slices.Sorted(slices.Values(bootstrap)))))
	host, found := events.Host{Files: statedir.Open(hostsDir), File: name, By: console.Person()}, n.watch.Own
	if exit.Code(failure) == exit.Failed {
		found = append([]events.Fact{events.OfOutage(host.By.Host, failure)}, found...)
	}
	if n.unposted != nil {
		found = append(found, events.OfWebhook(n.unposted))
	}
	if n.hook != nil {
		host.Post = n.hook.Post
	}
	told, err := host.Tell(n.c.Context, found, n.watch.Verdict, time.Now())
	n.own = slices.DeleteFunc(slices.Clone(told), func(e events.Event) bool { return e.Kind == events.WebhookFailed })
	if err = cmp.Or(n.unposted, err); err != nil && (!quiet || len(told) > 0) {
		render.Warn(n.Err, err.Error())
	}
	n.spoken = true
}
