package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/lists"
	"kafka/internal/testkit/sim"
	"kafka/internal/trust"
)

var ctx = context.Background()

// world is a cluster that has the topic, and one process at a time.
type world struct {
	*sim.Actor
	t     *testing.T
	topic *sim.OwnTopic
	// clusterID is set where records name their cluster, and have digests.
	clusterID string
}

func (w *world) book() *trust.Book {
	if w.clusterID == "" {
		return nil
	}
	return &trust.Book{Quotas: w.Actor, Clock: w.Actor}
}

func inWorld(t *testing.T, story func(*world)) {
	s := sim.New(t, 1, 3, "/a")
	s.Do(func(a *sim.Actor) {
		w := &world{Actor: a, t: t, topic: s.OwnTopic(cluster.RunsTopic)}
		w.must(owntopic.Create(ctx, w.topic.For(a), s.State(), nil))
		story(w)
	})
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.Complain("%v", err)
	}
}

// reader returns a ledger that has just read the topic for the first time.
func (w *world) reader() *Ledger {
	w.t.Helper()
	l := InTopic(Ledger{
		Log: w.topic.For(w.Actor), Admin: w.Admin(), Locks: new(sim.StateDir).For(w.Actor), Book: w.book(),
		ClusterID: w.clusterID,
	}, false)
	w.must(l.Refresh(ctx))
	return l.Ledger
}

// errand is a job with one part.
type errand string

func (e errand) Opening() Opening {
	return Opening{ID: string(e), Job: "errand", Parts: []json.RawMessage{JSON(e)}, Exclusive: true}
}

func (errand) Progress() Progress { return Progress{} }

func (w *world) open(id string) *Holder {
	w.t.Helper()
	h, err := w.reader().Open(ctx, errand(id), nil)
	w.must(err)
	return h
}

// take claims a run whether or not its holder is alive.
func (w *world) take(l *Ledger, id string) (*Holder, error) {
	return l.Take(ctx, Vacancy{id, l.State.Find(id).Claim.Spoke}, errand(id), true)
}

func (w *world) record(h *Holder, update string) {
	w.t.Helper()
	h.Record(JSON(update))
	w.must(h.sync(ctx))
}

func (w *world) load(id string) string {
	w.t.Helper()
	runs, err := w.reader().Load(ctx, id)
	w.must(err)
	if len(runs) == 0 {
		return "none"
	}
	return fmt.Sprintf("%s %s", runs[0].Parts, runs[0].Updates)
}

func (w *world) history() []string {
	entries, err := w.reader().History(ctx)
	w.must(err)
	return lists.Map(entries, func(e *Entry) string { return e.ID + " " + cmp.Or(string(e.Outcome), "unfinished") })
}

func TestTheFirstClaimWinsThoughTheLogIsCompacted(t *testing.T) {
	inWorld(t, func(w *world) {
		old := w.open("run")
		w.record(old, "before")
		early, late := w.reader(), w.reader()
		first, err := w.take(early, "run")
		w.must(err)
		_, err = w.take(late, "run")
		w.Want("the second is refused", errors.Is(err, ErrHeld), true)
		w.record(old, "too late")
		w.record(first, "after")
		w.topic.Compact()
		w.Want("the run", w.load("run"), `["run"] ["before" "after"]`)
		_, err = old.Orders(ctx, w.State())
		w.Want("the old holder is told", errors.Is(err, ErrReplaced), true)
	})
}

func TestOneRunHoldsTheCluster(t *testing.T) {
	inWorld(t, func(w *world) {
		late := w.reader()
		w.open("first")
		_, err := late.Open(ctx, errand("late"), nil)
		w.Want("the late one is refused", errors.Is(err, ErrOutrun), true)
		w.Want("history", w.history(), "[first unfinished]")
		_, err = late.Cancel(ctx, "first", Cancel{})
		w.must(err)
		w.record(w.open("late"), "step")
		w.Want("history", w.history(), "[first cancelled late unfinished]")
		w.Want("the run", w.load("late"), `["late"] ["step"]`)
	})
}

func TestSilenceIsNeverMeasuredAcrossTwoClocks(t *testing.T) {
	inWorld(t, func(w *world) {
		w.open("run")
		waitForLapse := func() time.Duration {
			began := w.Now()
			_, err := w.reader().AwaitVacancy(ctx, "run", w.Log)
			w.must(err)
			return w.Now().Sub(began).Round(10 * time.Second)
		}
		w.Wait(40 * time.Second)
		w.Want("the wait under one leader", waitForLapse(), 20*time.Second)
		_, err := w.take(w.reader(), "run")
		w.must(err)
		w.Fence(1) // the next leader's clock is five minutes ahead
		w.Want("the wait under another", waitForLapse(), Lapse)
	})
}

func TestNoChangeOfANoteIsLost(t *testing.T) {
	inWorld(t, func(w *world) {
		var writers []*sim.Actor
		for i := range 8 {
			writers = append(writers, w.Spawn(0, func(a *sim.Actor) {
				l := (&world{Actor: a, t: t, topic: w.topic}).reader()
				w.must(Update(ctx, l, "list", func(list *[]int) error {
					*list = lists.Distinct(*list, []int{i})
					return nil
				}))
			}))
		}
		for slices.ContainsFunc(writers, func(a *sim.Actor) bool { return !a.Ended }) {
			w.Wait(10 * time.Millisecond)
			w.topic.Compact()
		}
		w.Want("the note", Read[[]int](w.reader(), "list"), "[0 1 2 3 4 5 6 7]")
	})
}

func TestOldRunsAndReplacedNotesExpire(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, value := range []string{"replaced", "in force"} {
			w.must(Update(ctx, w.reader(), "note", func(text *string) error { *text = value; return nil }))
		}
		for i := range mostKept + 2 {
			w.must(w.open(fmt.Sprint("run", i)).End(ctx, Done))
			if i == 0 {
				for j := range w.topic.Records {
					w.topic.Records[j].Time = w.Now().Add(-keepFor - time.Hour)
				}
			}
		}
		l := w.reader()
		w.must(l.Expire(ctx))
		w.Want("before a sweep is due", len(w.history()), mostKept+2)
		l.State.Swept = l.State.Swept.Add(-sweepEvery)
		w.must(l.Expire(ctx))
		for range 2 {
			w.Want("the oldest run", w.history()[0], "run1 done")
			w.Want("the expired run", w.load("run0"), "none")
			w.topic.Compact()
		}
		left := fmt.Sprint(lists.Map(w.topic.Records, func(r owntopic.Record) string { return r.Key + string(r.Value) }))
		w.Want("what is left", []int{strings.Count(left, "/run0/"), strings.Count(left, "note/note/")}, "[0 1]")
		w.Want("the note", Read[string](w.reader(), "note"), "in force")
	})
}

func TestWhatIsTooLargeForASummaryCountsForNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		huge := JSON(strings.Repeat("x", MostNoteBytes))
		w.topic.Put(record{Note: &Note{Version: "a", Value: huge}}.about(kindNote, "big").encode(),
			record{Claim: "a", Run: &Entry{ID: "run", Head: huge}}.about(kindOpen, "run").encode())
		state := w.reader().State
		w.Want("notes and runs", len(state.Notes)+len(state.Runs), 0)
	})
}

// BenchmarkHistory shows that the time to list runs grows with their number, and no faster.
func BenchmarkHistory(b *testing.B) {
	for _, runs := range []int{5_000, 50_000} {
		b.Run(fmt.Sprint(runs), func(b *testing.B) {
			s := sim.New(b, 1, 3, "/a")
			s.Do(func(a *sim.Actor) {
				w := &world{Actor: a, topic: s.OwnTopic(cluster.RunsTopic)}
				_ = owntopic.Create(ctx, w.topic.For(a), s.State(), nil)
				for i := range runs {
					id := fmt.Sprint("run", i)
					w.topic.Put(record{Claim: "a", Run: &Entry{ID: id, Exclusive: true}}.about(kindOpen, id).encode(),
						record{Claim: "a", Seq: 1, Progress: &Progress{}, Outcome: Done}.about(kindLeave, id).encode())
				}
				l := &Ledger{Log: w.topic.For(a), Admin: a.Admin(), State: State{Through: int64(2 * runs)}}
				for b.Loop() {
					if entries, err := l.History(ctx); err != nil || len(entries) != runs {
						b.Errorf("got %d runs, and %v", len(entries), err)
					}
				}
			})
		})
	}
}
