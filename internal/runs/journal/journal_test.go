package journal

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/statedir"
)

const fixtureID = "20260301-021500-9f3a"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fixture(t *testing.T) []byte {
	data, err := os.ReadFile("testdata/v1.jsonl")
	must(t, err)
	return data
}

func TestVersion1OpensWhole(t *testing.T) {
	at := func(clock string) time.Time {
		parsed, err := time.Parse(time.RFC3339, "2026-03-01T"+clock+"Z")
		must(t, err)
		return parsed
	}
	want := &Run{
		Version: 1, ID: fixtureID, ClusterID: "shop", Host: "broker1.example.org", User: "ops", Started: at("02:15:00"),
		Request: "first.json second.json", Key: "5d41402abc4b2a76b9719d91", Undoes: "20260228-230000-01bc",
		Settings: Settings{Throttle: ThrottleAuto, Headroom: 20e6, MaxMoves: 2, MinFree: 0.1, Detach: true},
		State:    Unfinished, Marked: true, Updated: at("03:05:00"),
		Moves: []Move{
			{
				TopicPartition: cluster.TopicPartition{Topic: "orders"}, Leader: 3, SizeBytes: 30e9,
				Status: Status{Phase: Done},
				From:   Placement{[]int32{3, 1, 2}, []string{"/d1", "/d1", "any"}},
				To:     Placement{[]int32{4, 2, 1}, []string{"/d2", "any", "any"}},
			},
			{
				TopicPartition: cluster.TopicPartition{Topic: "orders", Partition: 1}, Leader: 1, SizeBytes: 5,
				Stage: 1, Status: Status{Phase: Starting, Epoch: 7},
				From: Placement{Replicas: []int32{1, 2}}, To: Placement{Replicas: []int32{1, 4}},
			},
			{
				TopicPartition: cluster.TopicPartition{Topic: "audit"}, Leader: 1, Stage: 1,
				Status: Status{Phase: Deleted, Reason: "the topic was deleted"},
				From:   Placement{Replicas: []int32{1}}, To: Placement{Replicas: []int32{2}},
			},
		},
	}
	for name, data := range map[string][]byte{"as written": fixture(t),
		"with CRLF and blank lines": bytes.ReplaceAll(fixture(t), []byte("\n"), []byte("\r\n\r\n"))} {
		if got, err := decode(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	header, _, _ := bytes.Cut(fixture(t), []byte("\n"))
	run, err := decodeHeader(header)
	must(t, err)
	if again, _ := encodeLine(run); string(again) != string(header)+"\n" {
		t.Errorf("the header is now written as\n%s", again)
	}
}

func TestACrashAtAnyByteLosesOnlyThatLine(t *testing.T) {
	data := fixture(t)
	for cut := bytes.IndexByte(data, '\n') + 1; cut < len(data); cut++ {
		want, err := decode(data[:bytes.LastIndexByte(data[:cut], '\n')+1])
		must(t, err)
		if got, err := decode(data[:cut]); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("cut at %d: %v", cut, err)
		}
	}
}

func dirWith(t *testing.T, journal []byte) statedir.Dir {
	t.Setenv("KAFKA_STATE_DIR", t.TempDir())
	dir := statedir.Open("shop")
	must(t, dir.WriteFile(FileName(fixtureID), journal))
	return dir
}

func TestABadJournalIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		`{"version":2,"id":"x","moves":7}`:                             "upgrade kafka",
		`{"partitions":[]}`:                                            "not a run's header",
		strings.Replace(string(fixture(t)), `"move":2`, `"move":3`, 1): "line 6: there is no move 3",
	} {
		_, err := Read(dirWith(t, []byte(content+"\n")), fixtureID)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), fixtureID+".jsonl") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFileKeepsTheEndingOfARunAndNoProgress(t *testing.T) {
	dir := dirWith(t, fixture(t))
	run, err := Read(dir, fixtureID)
	must(t, err)
	for state, done := range map[State]int{Unfinished: 0, Stopped: 1} {
		run.State = state
		must(t, Save(dir, run))
		saved, err := Read(dir, fixtureID)
		must(t, err)
		if saved.State != state || saved.Count(Done) != done || !reflect.DeepEqual(saved.Moves[0].From, run.Moves[0].From) {
			t.Errorf("%s: got %+v", state, saved)
		}
	}
}
