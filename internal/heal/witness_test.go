package heal_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/events"
	"kafka/internal/exit"
	"kafka/internal/heal"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/testkit/simhost"
)

// watched is a site whose healers record events, and post them.
type watched struct {
	*site
	// posts are those that the endpoint has taken, and mail what each process was the first to tell.
	posts, mail []events.Event
	own         []events.Fact
	// fault, unless nil, comes before the endpoint takes a post.
	fault func(*simhost.Process, events.Event) error
}

func newWatched(t *testing.T, seed uint64, brokers int, policy string) *watched {
	w := &watched{site: newSite(t, seed, brokers, policy)}
	w.cron(minute, minute)
	return w
}

func (w *watched) healOn(host int) *simhost.Process {
	return w.hosts[host].Start(func(ctx context.Context, session *runs.Session, p *simhost.Process) error {
		watch := events.Watch{Topic: session.Runs.Topic, Posts: true}
		o := heal.Options{Options: pace, ByPerson: func() bool { return false }, Witness: watch.See}
		_, err := heal.Heal(ctx, session, o)
		w.mail, w.own = append(w.mail, watch.Told...), watch.Own
		if l := session.Runs.Topic.Ledger; events.MayOwe(l) {
			_ = events.Deliver(ctx, l, func(_ context.Context, e events.Event) error {
				p.Wait(200 * time.Millisecond)
				if w.fault != nil {
					if err := w.fault(p, e); err != nil {
						return err
					}
				}
				w.posts = append(w.posts, e)
				return nil
			})
		}
		watch.Close(ctx, nil)
		return err
	})
}

func (w *watched) cron(every, span time.Duration) {
	for end := w.Now().Add(span); w.Now().Before(end); w.Skip(every) {
		for _, p := range []*simhost.Process{w.healOn(0), w.healOn(1), w.healOn(2)} {
			p.Finish()
		}
	}
}

func (w *watched) timeline() (all []events.Event) {
	w.do(func(ctx context.Context, session *runs.Session) (err error) {
		all, err = events.NewFeed(session.Runs.Topic.Ledger).Next(ctx)
		return err
	}).Exits(exit.OK)
	return all
}

// kinds leaves out the care of our own topics, which depends on where they lie.
func kinds(all []events.Event) []events.Kind {
	all = lists.Filter(all, func(e events.Event) bool { return e.Kind != events.HealerActed })
	return lists.Map(all, func(e events.Event) events.Kind { return e.Kind })
}

func keys(all []events.Event) []string {
	return lists.Map(all, func(e events.Event) string { return e.Key })
}

func withoutRuns(all []events.Event) []events.Event {
	return lists.Filter(all, func(e events.Event) bool { return e.Run == "" })
}

const deathAndReturn = "[broker_down run_started run_ended broker_up]"

func TestADeathItsRepairAndTheReturnArePostedOnceEach(t *testing.T) {
	for dead := int32(1); dead <= 6; dead++ {
		w := newWatched(t, uint64(dead), 6, repairs)
		w.Fence(dead)
		w.cron(minute, 45*minute)
		w.Revive(dead)
		w.cron(minute, 15*minute)
		w.Want("the posts", kinds(w.posts), deathAndReturn)
		w.Want("the mail", kinds(w.mail), "[broker_down broker_up]")
		w.Want("the return tells of its leftovers", strings.Contains(w.mail[len(w.mail)-1].Message, "-stray"), true)
		w.hosts[0].Runs.Compact()
		w.Want("the timeline", keys(w.timeline()), keys(w.posts))

		records := len(w.hosts[0].Runs.Records)
		w.cron(time.Hour, 24*time.Hour)
		w.Want("records after an idle day", len(w.hosts[0].Runs.Records), records)
	}
}

func TestAnEndpointThatIsDownLosesNothingAndDelaysNoRepair(t *testing.T) {
	w := newWatched(t, 2, 6, repairs)
	w.fault = func(p *simhost.Process, _ events.Event) error {
		p.Wait(10 * time.Second)
		return errors.New("it did not answer")
	}
	w.Fence(4)
	w.cron(minute, 34*minute)
	w.Want("replicas left", w.Holds(4), 0)
	w.Revive(4)
	w.cron(minute, 2*minute)
	w.fault = nil
	w.cron(minute, 2*minute)
	w.Want("the posts", kinds(w.posts), deathAndReturn)
}

func TestAPostThatAKillHidesIsMadeAgainWithItsKey(t *testing.T) {
	w := newWatched(t, 2, 6, repairs)
	w.fault = func(p *simhost.Process, e events.Event) error {
		w.posts, w.fault = append(w.posts, e), nil
		p.Crash()
		return nil
	}
	w.Fence(4)
	w.cron(minute, 5*minute)
	w.Want("the posts", kinds(w.posts), "[broker_down broker_down]")
	w.Want("their keys", len(lists.Distinct(keys(w.posts))), 1)
}

func TestACallForAPersonIsRepeatedHourlyUntilItsCauseIsGone(t *testing.T) {
	w := newWatched(t, 2, 3, repairs) // no broker is left to take a replica, so each try fails
	w.Fence(3)
	w.cron(minute, 3*time.Hour)
	const calls = "broker_down needs_person needs_person needs_person"
	w.Want("the posts", kinds(withoutRuns(w.posts)), "["+calls+"]")
	w.do(func(ctx context.Context, session *runs.Session) error {
		_, err := heal.Snooze(ctx, session.Admin, session.Runs.Topic, 2*time.Hour)
		return err
	}).Exits(exit.OK)
	w.cron(5*minute, 100*minute)
	w.Want("posts after a snooze", kinds(withoutRuns(w.posts)), "["+calls+"]")
	w.Revive(3)
	w.cron(minute, 3*minute)
	w.Want("the end", kinds(withoutRuns(w.timeline())), "["+calls+" snoozed resolved broker_up]")
	w.Want("the mail", kinds(w.mail), kinds(withoutRuns(w.posts)))
}

func TestAForgedNoteSilencesACallForAnHourAtMost(t *testing.T) {
	const later = `"2999-01-01T00:00:00Z"`
	for _, ended := range []bool{false, true} {
		w := newWatched(t, 2, 9, repairs)
		w.do(func(ctx context.Context, session *runs.Session) error {
			l := session.Runs.Topic.Ledger
			board := fmt.Sprintf(`{"conditions":[{"kind":"needs_person","subject":"hold/loss","ended":%t,`+
				`"since":%s,"said":%[2]s,"gone":%[2]s,"returns":99}]}`, ended, later)
			posts := `{"next":9000000000000,"posting":` + later + `}`
			err := l.Refresh(ctx)
			for name, value := range map[string]string{"board": board, "posts": posts} {
				_, failure := l.ReplaceAside(ctx, ledger.Aside+name, ledger.Decode[any]([]byte(value)), nil)
				err = errors.Join(err, failure)
			}
			return err
		}).Exits(exit.OK)
		w.Fence(4)
		w.Fence(5)
		w.cron(10*minute, 61*minute)
		w.Want("a person was called", slices.Contains(kinds(w.posts), events.NeedsPerson), true)
	}
}

func TestWithoutTheTopicEachHostSpeaksForItself(t *testing.T) {
	w := newWatched(t, 2, 6, strings.Replace(repairs, "1}", "2}", 1))
	w.Fence(1)
	w.Fence(2)
	w.healOn(0).Finish()
	w.Want("what it has to say", len(w.own) == 1 && w.own[0].Kind == events.Outage, true)
}

func TestADiskAndAPersonsRunAreInTheTimeline(t *testing.T) {
	w := newWatched(t, 2, 9, repairs)
	w.reassign(planner.Options{Remove: []int32{9}}, func(o *runs.Options) { o.Queue = true }).Exits(exit.OK)
	w.do(func(ctx context.Context, session *runs.Session) error {
		if _, err := session.Pause(ctx, false); err != nil {
			return err
		}
		_, err := session.Cancel(ctx, runs.CancelOptions{})
		return err
	}).Exits(exit.OK)
	w.FailDir(5, "/a")
	w.cron(minute, 2*minute)
	all := lists.Filter(w.timeline(), func(e events.Event) bool { return !strings.HasSuffix(string(e.Kind), "marked") })
	w.Want("the timeline", kinds(all), "[run_started run_queued run_paused run_ended log_dir_failed]")
	w.Want("the cancel", []string{all[3].Outcome, all[3].User, all[3].Host}, "[cancelled ops localhost]")
	w.Want("the posts", kinds(w.posts), "[run_ended log_dir_failed]")
}
