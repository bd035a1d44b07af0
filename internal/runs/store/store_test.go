package store

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sim"
)

var (
	largeRun = flag.Int("moves", 30_000, "how many moves the large run has")
	ctx      = context.Background()
)

// world is a cluster that has the topic, and one process at a time.
type world struct {
	*sim.Actor
	topic *sim.OwnTopic
}

func inWorld(t *testing.T, story func(*world)) {
	s := sim.New(t, 1, 3, "/a")
	s.Do(func(a *sim.Actor) {
		w := &world{Actor: a, topic: s.OwnTopic(cluster.RunsTopic)}
		w.must(owntopic.Create(ctx, w.topic.For(a), s.State(), nil))
		story(w)
	})
}

func (w *world) must(err error) {
	if err != nil {
		w.Complain("%v", err)
	}
}

// newHost returns the store of a host with an empty state directory, and what that observes.
func (w *world) newHost(clusterID string) (*Store, *cluster.Cluster) {
	s := New(ledger.Ledger{Log: w.topic.For(w.Actor), Admin: w.Admin(), ClusterID: clusterID},
		new(sim.StateDir).For(w.Actor), false)
	c, err := s.Admin().Observe(ctx, cluster.Everything())
	w.must(err)
	return s, c
}

func (w *world) begin(moves int) *executor.Executor {
	run := &journal.Run{
		Version: journal.Version, ID: "run", ClusterID: sim.ClusterID,
		Settings: journal.Settings{Throttle: journal.ThrottleFixed, Rate: sim.MB, MaxMoves: 2},
	}
	for i := range int32(moves) {
		run.Moves = append(run.Moves, journal.Move{
			TopicPartition: cluster.TopicPartition{Topic: fmt.Sprint("orders.", i/100), Partition: i % 100},
			From:           journal.Placement{Replicas: []int32{1, 2}, LogDirs: []string{"/data/a", "/data/b"}},
			To:             journal.Placement{Replicas: []int32{3, 2}}, SizeBytes: 1000,
		})
	}
	run.Begin()
	s, c := w.newHost(sim.ClusterID)
	e, err := s.Begin(ctx, c, run, Holding{})
	w.must(err)
	return e
}

func (w *world) finish(e *executor.Executor, moves ...int) {
	e.Record(journal.Event{Moves: lists.Map(moves, func(i int) journal.Update {
		return journal.Update{Move: i, Status: journal.Status{Phase: journal.Done}}
	})})
	w.Want("the ledger has it", e.Claim.Permit(ctx), true)
}

func TestALargeRunFitsAndIsReportedFromTheTail(t *testing.T) {
	inWorld(t, func(w *world) {
		e := w.begin(*largeRun)
		half := make([]int, *largeRun/2)
		for i := range half {
			half[i] = 2 * i
		}
		w.finish(e, half...)
		w.finish(e, 1)
		w.finish(e, 3)
		w.topic.Fetched = 0
		s, c := w.newHost(sim.ClusterID)
		w.Want("moves", []int{c.Runs[0].Moves, c.Runs[0].Done}, []int{*largeRun, len(half) + 2})
		w.Want("it reads under 10 kB", w.topic.Fetched < 10_000, true)
		loaded, err := s.Find(ctx, c, "run")
		w.must(err)
		w.Want("it loads whole", reflect.DeepEqual(loaded.Moves, e.Run.Moves), true)
	})
}

func TestRecordsAreInput(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{`"replicas":[3,2]`, `"replicas":[3,3]`, "twice"},
		{`"replicas":[3,2]`, `"replicas":[]`, "from 1 to"},
		{`"replicas":[3,2]`, `"replicas":[-3]`, "no broker"},
		{`"/data/a"`, `"../a"`, "absolute path"},
		{`"partition":1`, `"partition":-1`, "no partition"},
		{`"partition":1`, `"partition":0`, "is in it twice"},
		{`"move":1`, `"move":2`, "no move 2"},
		{`"phase":"done"`, `"phase":"gone"`, "phase is unknown"},
		{`"moves":[{`, `"first":1,"moves":[{`, "0 of its 2 moves"},
		{`"moves":[{`, `"moves":{`, "record 1"},
		{`"max_moves":2`, `"max_moves":2,"windows":["soon"]`, "soon"},
		{`"max_moves":2`, `"max_moves":0`, "its settings"},
		{`"max_moves":2`, `"max_moves":2,"rates":[{"broker":1}]`, "not above zero"},
		{`"id":"run"`, `"id":"../run"`, "<nil>"}, // so it never began
	} {
		inWorld(t, func(w *world) {
			w.finish(w.begin(2), 1)
			for i, r := range w.topic.Records {
				w.topic.Records[i].Value = bytes.ReplaceAll(r.Value, []byte(test.from), []byte(test.to))
			}
			w.topic.Put(owntopic.Record{Key: "stray", Value: []byte("\xff")},
				owntopic.Record{Key: "summary", Value: []byte("{}")})
			s, c := w.newHost(sim.ClusterID)
			if run, err := s.Find(ctx, c, "run"); run != nil || !strings.Contains(fmt.Sprint(err), test.want) {
				t.Errorf("with %s: got a run: %t, and %v; want %q", test.to, run != nil, err, test.want)
			}
		})
	}
}

// replay puts a fixture's records in the topic.
func (w *world) replay(name string) {
	text, err := os.ReadFile("testdata/" + name)
	w.must(err)
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if value == "" {
			w.topic.Put(owntopic.Record{Key: key})
		} else {
			w.topic.Put(owntopic.Record{Key: key, Value: []byte(value)})
		}
	}
}

func (w *world) history(s *Store) []string {
	summaries, err := s.History(ctx, "")
	w.must(err)
	return lists.Map(summaries, func(s journal.Summary) string { return s.ID + " " + string(s.State) })
}

// eachReading calls check on a fixture as it was stored, and once this release has written to its topic.
func eachReading(t *testing.T, fixture, clusterID string, check func(*world, *Store, *cluster.Cluster)) {
	inWorld(t, func(w *world) {
		w.replay(fixture)
		for range 2 {
			s, c := w.newHost(clusterID)
			check(w, s, c)
			w.must(s.Topic.Touch(ctx))
			w.topic.Compact()
		}
	})
}

func TestVersion1OfHealingRetiringAndRestartingOpensWhole(t *testing.T) {
	eachReading(t, "v1-upkeep.tsv", sim.ClusterID, func(w *world, s *Store, c *cluster.Cluster) {
		notes := string(c.Ledger.Notes["heal"]) + string(c.Ledger.Notes["restraints"])
		for _, fact := range []string{`"snoozed_by":"ops on localhost"`, `"4":"a"`, `"causes":["dead_brokers/4"]`} {
			w.Want("the healers remember "+fact, strings.Contains(notes, fact), true)
		}
		w.Want("retiring, and gone", []any{c.Retiring, marks.Of(c).Gone}, "[[6] [4]]")
		roll := c.Runs[0].Restart
		w.Want("the restart", []any{roll.Nodes, roll.ByRack, roll.Done, roll.Begun, roll.Went, roll.Places, roll.Absent},
			"[[5 6] false [] [5] false map[5:{node5 b}] []]")
		w.Want("runs", len(w.history(s)), 2)
	})
}

func TestVersion1OpensWhole(t *testing.T) {
	eachReading(t, "v1.tsv", "shop", func(w *world, s *Store, c *cluster.Cluster) {
		w.Want("history", w.history(s), "[20260301-021500-9f3a done 20260302-220000-01bc paused]")
		w.Want("what else it carries", []any{s.Topic.State.Heeded, marks.Of(c).Retiring[3].By}, "[[KEY] ops]")
		run, err := s.Find(ctx, c, "20260302-220000-01bc")
		w.must(err)
		w.Want("the run", []any{run.Undoes, run.Settings.MaxMoves, run.Settings.Windows, run.Rates},
			"[20260301-021500-9f3a 1 [22:00-06:00 UTC] [{false -1 5000000}]]")
		w.Want("its moves", []any{run.Moves[0].To, run.Moves[0].Status, run.Moves[1].TopicID, run.Moves[1].Status},
			"[{[1 2] [/d1 any]} {done 0 } AAAAAAAAAAAAAAAAAAAAAQ {starting 7 }]")
		w.Want("its holder", s.Topic.State.First().Claim.By, "night on broker2")
	})
}
