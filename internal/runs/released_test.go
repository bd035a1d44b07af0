package runs_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/formats/planfile"
	"kafka/internal/formats/snapshot"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/store"
	"kafka/internal/testkit/sim"
)

// released is a simulated cluster and a host as a release left them. See testdata/released.
type released struct {
	*site
	here *machine
	dir  string
}

func newReleased(t *testing.T, name string) *released {
	s := &site{Simulation: sim.New(t, 1, 4, "/data/1")}
	t.Cleanup(s.KillAll)
	s.topic, s.Throttled = s.OwnTopic(cluster.RunsTopic), false
	r := &released{site: s, here: s.host(), dir: filepath.Join("testdata", "released", name)}
	r.here.Skew = 30 * 365 * cluster.Day // so that new runs are later than the fixture's
	c, err := snapshot.Parse("snapshot.json", r.read("snapshot.json"))
	s.Want("the snapshot's error", err, nil)
	r.placeAsIn(c)
	var configs map[string]map[string]*string
	s.Want("the configs' error", json.Unmarshal(r.read("configs.json"), &configs), nil)
	for key := range configs["default"] {
		if strings.HasPrefix(key, "kafka.") {
			s.Set(sim.DefaultResource, key, "1")
		}
	}
	files, _ := filepath.Glob(filepath.Join(r.dir, "state", "*", "*"))
	for _, file := range files {
		_ = r.here.Dir.WriteFile(filepath.Base(file), r.read(strings.TrimPrefix(file, r.dir)))
	}
	if s.topic.Partition() != nil {
		for line := range bytes.Lines(r.read(cluster.RunsTopic + ".jsonl")) {
			record := ledger.Decode[struct {
				Key   string
				Value json.RawMessage
			}](line)
			s.topic.Put(owntopic.Record{Key: record.Key, Value: record.Value})
		}
		s.topic.Partition().LeaderEpoch++ // the fixture's times are by another clock
	}
	s.job.Settings = journal.Settings{Throttle: journal.ThrottleFixed, Rate: sim.MB, MaxMoves: 5}
	return r
}

// read returns a file of the fixture, as that of the simulated cluster, whose brokers have one log dir.
func (r *released) read(name string) []byte {
	text, err := os.ReadFile(filepath.Join(r.dir, name))
	r.Want("the error of reading "+name, err, nil)
	text = regexp.MustCompile(`"topic_id":"[^"]*",`).ReplaceAll(text, nil)
	if name != "snapshot.json" {
		text = bytes.ReplaceAll(text, []byte("/data/2"), []byte("/data/1"))
	}
	return bytes.ReplaceAll(text, []byte("KYKJHH2W77CD2QLUOAN5ZA"), []byte(sim.ClusterID))
}

func (r *released) placeAsIn(c *cluster.Cluster) {
	r.old, r.new = map[cluster.TopicPartition][]int32{}, map[cluster.TopicPartition][]int32{}
	for _, p := range c.Partitions {
		if p.Topic != "orders" {
			r.AddNumbered(p.TopicPartition, p.SizeBytes, 0, p.Replicas...)
			continue
		}
		r.old[p.TopicPartition], r.new[p.TopicPartition] = []int32{1, 2}, []int32{3, 2}
		if !p.Moving() {
			r.AddNumbered(p.TopicPartition, p.SizeBytes, 0, p.Replicas...)
			continue
		}
		moving := r.AddNumbered(p.TopicPartition, 70*sim.MB, 0, 1, 2)
		r.BeginThrottled(moving, 3)
		moving.Replicas, moving.Removing = []int32{3, 2, 1}, []int32{1}
	}
}

// history returns what kafka history shows, in the fields that the releases had.
func (r *released) history() (shown []journal.Summary) {
	r.here.Start(func(ctx context.Context, s *runs.Session, _ *process) error {
		inTopic, _ := s.Runs.History(ctx, "") // there may be no topic
		onHost, err := store.HostHistory(ctx, s.Clock, s.Runs.Dir, "")
		shown = store.MergeHistories(onHost, inTopic)
		return err
	}).Exits(exit.OK)
	return shown
}

func facts(runs []journal.Summary) []string {
	return lists.Map(runs, func(s journal.Summary) string {
		return string(ledger.JSON([]any{s.ID, s.ClusterID, s.State, s.Host, s.User, s.Request, s.Undoes, s.Started,
			s.Remedy, s.Restart, s.Moves, s.Done, s.InFlight, s.Bytes, s.DoneBytes, len(s.Unmet)}))
	})
}

func TestWhatEarlierReleasesStoredOpensWhole(t *testing.T) {
	for _, name := range []string{"6a4af5f", "8d60361-local", "8d60361-topic"} {
		t.Run(name, func(t *testing.T) {
			r := newReleased(t, name)
			want := ledger.Decode[struct{ Runs []journal.Summary }](r.read("history.json")).Runs
			r.Want("history", facts(r.history()), facts(want))

			r.here.resume().Exits(exit.OK, "3 of 5 moves left")
			r.wantAt(r.new)
			r.Want("moves begun", r.Submitted, "[orders-3 orders-4]")
			r.Want("runs", len(r.history()), len(want))
			r.here.rollBack().Exits(exit.OK)
			r.wantAt(r.old)

			unfinished := newReleased(t, name)
			unfinished.here.rollBack().Exits(exit.OK)
			unfinished.wantAt(unfinished.old)
		})
	}
}

func TestARunOfAnEarlierReleaseKeepsItsRateAndItsCommand(t *testing.T) {
	for _, name := range []string{"8d60361-local", "8d60361-topic"} {
		r := newReleased(t, name)
		entries, err := planfile.Parse("plan.json", r.read("plan.json"))
		r.Want("the plan's error", err, nil)
		r.job.Words, r.job.Files = "orders.json", &runs.Files{Entries: entries}
		resumed := r.here.reassign()
		r.RunFor(2 * time.Minute)
		resumed.Says("Resuming run")
		r.Want("the rate", r.Rate(3, cluster.FollowerRateKey), 100_000)
	}
}
