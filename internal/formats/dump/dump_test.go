package dump

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/snapshot"
	"kafka/internal/lists"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture returns what a real cluster printed. The real-broker test saves them with -save-dumps.
func fixture(t *testing.T, version, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", version, name))
	must(t, err)
	return string(text)
}

func parse(racks map[int32]string, texts ...string) (Result, error) {
	var files []File
	for i, text := range texts {
		files = append(files, File{fmt.Sprint("file", i+1), []byte(text)})
	}
	return Parse(files, racks)
}

// written returns the snapshot of the texts, which must be one that can be read back.
func written(t *testing.T, racks map[int32]string, texts ...string) string {
	t.Helper()
	read, err := parse(racks, texts...)
	must(t, err)
	var out bytes.Buffer
	must(t, snapshot.Write(&out, read.Cluster))
	_, err = snapshot.Parse("written", out.Bytes())
	must(t, err)
	return out.String()
}

func TestRealDumpsGiveTheLiveSnapshot(t *testing.T) {
	type placement struct {
		Brokers []struct {
			ID      int32
			Rack    string
			LogDirs []struct{ Path string } `json:"log_dirs"`
		}
		Partitions []struct {
			Topic             string
			Partition, Leader int32
			Replicas, ISR     []int32
			LogDirs           []string `json:"log_dirs"`
			Size              int64    `json:"size_bytes"`
		}
	}
	for _, version := range []string{"2.8.2", "3.9.1", "4.4.0"} {
		made := written(t, map[int32]string{1: "a", 2: "b", 3: "c", 4: "d"},
			fixture(t, version, "topics.txt"), fixture(t, version, "dirs.txt"))
		var got, want placement
		must(t, json.Unmarshal([]byte(made), &got))
		must(t, json.Unmarshal([]byte(fixture(t, version, "live.json")), &want))
		if !reflect.DeepEqual(got, want) || len(got.Partitions) != 5 || got.Partitions[0].Size == 0 {
			t.Errorf("%s: got\n%+v\nwant\n%+v", version, got, want)
		}
		if strings.Count(made, `"min_insync_replicas":2`) != 2 || !strings.Contains(made, `"total_bytes":-1`) {
			t.Errorf("%s: min.insync.replicas is lost, or a disk's size is made up:\n%s", version, made)
		}
	}
}

func TestAPastedSessionReadsAsTheCleanFiles(t *testing.T) {
	topics, dirs := fixture(t, "4.4.0", "topics.txt"), fixture(t, "4.4.0", "dirs.txt")
	want := written(t, nil, topics, dirs)
	var pretty bytes.Buffer
	must(t, json.Indent(&pretty, []byte(strings.Split(dirs, "\n")[2]), "", "  "))
	each := func(change func(string) string) []string { return lists.Map([]string{topics, dirs}, change) }
	replace := func(old, fresh string) []string {
		return each(func(text string) string { return strings.ReplaceAll(text, old, fresh) })
	}
	const noise = `[ops@b1 ~]$ kafka-topics.sh --describe | awk '{"x" print}' | grep Topic:
[2026-01-05 10:00:00,123] WARN [AdminClient clientId=a] Node {id: 1, rack=null} disconnected (NetworkClient)
{"level":"INFO","version":"3.9.1","message":"Topic: x Partition: 1"}
SLF4J: Class path contains multiple SLF4J bindings.
`
	for name, texts := range map[string][]string{
		"the other order":     {dirs, topics},
		"one session":         {"Production\n\n```\n" + noise + topics + noise + dirs + "[ops@b1 ~]$ \n```\n"},
		"a log line within":   {strings.Replace(topics, "\n", "\n"+noise, 2), dirs},
		"given twice":         {topics, dirs, topics + dirs},
		"CRLF":                replace("\n", "\r\n"),
		"CR":                  replace("\n", "\r"),
		"blank lines":         replace("\n", "  \n\n"),
		"spaces for tabs":     replace("\t", "    "),
		"one space for a tab": replace("\t", " "),
		"no-break spaces":     replace("\t", "\u00a0"),
		"no space after keys": {strings.ReplaceAll(topics, ": ", ":"), dirs},
		"spaces after commas": {regexp.MustCompile(`(\d),(\d)`).ReplaceAllString(topics, "$1, $2"), dirs},
		"through jq":          {topics, pretty.String()},
		"quoted in a mail":    each(func(s string) string { return "> " + strings.ReplaceAll(s, "\n", "\n> ") }),
		"keys in upper case": each(func(s string) string {
			return regexp.MustCompile(`\b[A-Z]\w+: |"\w+":`).ReplaceAllStringFunc(s, strings.ToUpper)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			if got := written(t, nil, texts...); got != want {
				t.Errorf("got\n%swant\n%s", got, want)
			}
		})
	}
}

// troubled has broker 4 down, a failed disk on 3, a reassignment, and a move between two log dirs.
const (
	troubled = `Topic: __consumer_offsets	PartitionCount: 1	ReplicationFactor: 2	Configs: compression.type=producer
	Topic: __consumer_offsets	Partition: 0	Leader: 1	Replicas: 1,4	Isr: 1
Topic: t	PartitionCount: 3	ReplicationFactor: 2	Configs: leader.replication.throttled.replicas=0:1,0:2
	Topic: t	Partition: 0	Leader: 1	Replicas: 1,3,2	Isr: 1,2	Adding Replicas: 3	Removing Replicas: 2
	Topic: t	Partition: 1	Leader: none	Replicas: 4	Isr: 4	Elr: N/A	LastKnownElr: N/A
	Topic: t	Partition: 2	Leader: 2	Replicas: 3,2	Isr: 2
`
	troubledDirs = `{"version":1,"brokers":[
{"broker":1,"logDirs":[
 {"logDir":"/a","error":null,"partitions":[{"partition":"t-0","size":90,"offsetLag":0,"isFuture":false},
  {"partition":"__consumer_offsets-0","size":7,"offsetLag":0,"isFuture":false}]},
 {"logDir":"/b","error":null,"partitions":[{"partition":"t-0","size":10,"offsetLag":5,"isFuture":true}]}]},
{"broker":2,"logDirs":[{"logDir":"/a","error":null,"partitions":[{"partition":"t-0","size":95},
  {"partition":"t-2","size":30},{"partition":"gone-0","size":1}]}]},
{"broker":3,"logDirs":[{"logDir":"/a","error":null,"partitions":[{"partition":"t-0","size":20}]},
 {"logDir":"/b","error":"org.apache.kafka.common.errors.KafkaStorageException","partitions":[]}]},
{"broker":5,"logDirs":[]}]}`
	generated = `Current partition replica assignment
{"version":1,"partitions":[{"topic":"t","partition":1,"replicas":[2,1],"log_dirs":["/a","any"]}]}

Proposed partition reassignment configuration
{"version":1,"partitions":[{"topic":"t","partition":1,"replicas":[3,4],"log_dirs":["any","any"]}]}
`
)

func wantNotes(t *testing.T, read Result, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if notes := strings.Join(read.Notes, "\n"); !strings.Contains(notes, phrase) {
			t.Errorf("no note says %q:\n%s", phrase, notes)
		}
	}
}

func TestFaultsAndMovesShow(t *testing.T) {
	read, err := parse(map[int32]string{1: "a"}, troubled, troubledDirs)
	must(t, err)
	c := read.Cluster
	got := lists.Map(c.Partitions, func(p cluster.Partition) string {
		return fmt.Sprint(p.TopicPartition, p.Target(), p.Leader, p.Offline, p.SizeBytes, p.Moving(), p.MovingDirs())
	})
	want := []string{"__consumer_offsets-0 [1 4] 1 [4] 7 false false", "t-0 [1 3] 1 [] 90 true true",
		"t-1 [4] -1 [4] -1 false false", "t-2 [3 2] 2 [3] 30 false false"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if !slices.Equal(c.UpBrokers(), []int32{1, 2, 3, 5}) || c.Broker(5).LogDirs != nil ||
		!slices.Equal(c.Broker(3).FailedDirs(), []string{"/b"}) || !c.Topics["__consumer_offsets"].Internal {
		t.Errorf("brokers %+v, topics %+v", c.Brokers, c.Topics)
	}
	wantNotes(t, read, "broker 4, which the snapshot therefore records as down", "rack of brokers 2, 3, 4 and 5",
		"size of 1 partition is unknown", "log directories of broker 5", "the logs of gone", "min.insync.replicas")
	written(t, nil, troubled, troubledDirs)
}

func TestWithoutLogDirsSizesAreUnknownAndNotZero(t *testing.T) {
	racks := map[int32]string{1: "a", 2: "a", 3: "b", 9: "b"}
	topics := fixture(t, "3.9.1", "topics.txt")
	if made := written(t, racks, topics); strings.Count(made, `"size_bytes":-1`) != 5 ||
		!strings.Contains(made, `{"id":9,"rack":"b","log_dirs":null}`) {
		t.Error(made)
	}
	read, _ := parse(racks, topics)
	wantNotes(t, read, "sizes and log directories are unknown", "only --rack names broker 9")
}

func TestOfGeneratedOutputTheCurrentAssignmentCounts(t *testing.T) {
	const want = `"replicas":[2,1],"log_dirs":["/a","any"],"leader":2,"isr":[2,1],"size_bytes":-1`
	if made := written(t, nil, generated); !strings.Contains(made, want) {
		t.Error(made)
	}
	read, _ := parse(nil, generated)
	wantNotes(t, read, "leader and ISR of 1 partition are unknown", "racks are unknown", "partition count of t")
}

func TestObserversAndAStoredPolicyAreNotOverlooked(t *testing.T) {
	read, err := parse(nil, `Topic: t PartitionCount: 1 Configs: confluent.placement.constraints={"version":1,`+
		`"replicas":[{"count":1,"constraints":{"rack":"a"}}],"observers":[{"count":1}]},min.insync.replicas=1
		Topic: t Partition: 0 Leader: 1 Replicas: 1,2 Isr: 1 Offline:  Observers: 2
		Topic: _kafka_reassign_policy Partition: 0 Leader: 1 Replicas: 1 Isr: 1`)
	must(t, err)
	if c := read.Cluster; !c.RuleOf("t").Frozen || !c.IsUp(2) || c.Topics["t"].MinISR != 1 || c.PolicyUnread == nil {
		t.Errorf("%+v", c)
	}
}

func TestWhatIsBrokenOrAmbiguousIsRefusedByItsCause(t *testing.T) {
	const row = "Topic: t Partition: 0 Leader: 1 Replicas: 1,2,12 Isr: 1"
	change := func(old, fresh string) []string { return []string{strings.Replace(troubled, old, fresh, 1)} }
	dirs := func(old, fresh string) []string {
		return []string{troubled, strings.Replace(troubledDirs, old, fresh, 1)}
	}
	for _, test := range []struct {
		texts []string
		want  string
	}{
		{[]string{" \n"}, "file1: the file is empty"},
		{[]string{troubled, "Error while executing topic command : Timed out"}, "file2: found no output"},
		{[]string{strings.Split(generated, "\n\n")[1]}, "no current assignment"},
		{[]string{troubledDirs}, "add the output of kafka-topics --describe"},
		{[]string{`{"brokers":[{"id":1}],"partitions":[]}`}, "a snapshot already"},
		{change("\tTopic: t\tPartition: 2\tLeader: 2\tReplicas: 3,2\tIsr: 2\n", ""), "file1:3: t has 3 partitions"},
		{[]string{strings.Replace(row, "n: 0", "n: 4", 1)}, "t-0 is missing"},
		{change("1,3,2\tIsr", "1,3\n,2\tIsr"), "file1:4: the line has no Isr"},
		{change("Isr: 1,2\tAdding", "Isr: 1,2\nAdding"), "file1:5: `Adding Replicas"},
		{change("Adding Replicas", "Adding Rep\nlicas"), "file1:4: Isr is"},
		{change("\tRemoving", "\nRemoving"), "no Removing Replicas"},
		{[]string{row + "\n2,2\n"}, "file1:2: `2,2` is part of a partition's line"},
		{[]string{strings.TrimSuffix(row, "1")}, "is not in its Isr"},
		{[]string{row + ",7"}, "broker 7, which is not among its Replicas"},
		{[]string{strings.Replace(row, "1,2,12", "1.2", 1)}, "Replicas is `1.2`"},
		{[]string{strings.ReplaceAll(troubled, "\n", " ")}, "run together"},
		{[]string{strings.Replace(row, ": t", ": \x1b[1mt", 1)}, "`?[1mt` is not the name of a topic"},
		{[]string{row, strings.Replace(row, "1,2,12", "1,3", 1)}, "one cluster at one time"},
		{[]string{row, row + ",2"}, "another leader or ISR"},
		{[]string{troubled, generated}, "t-1 has the replicas"},
		{[]string{troubled, strings.Replace(troubled, "Count: 3", "Count: 4", 1)}, "another TopicId or PartitionCount"},
		{[]string{troubled, troubledDirs[:200]}, "cut short"},
		{dirs(`"offsetLag"`, "\"offset\nLag\""), "file2:3: broken JSON"},
		{dirs(`"size":90`, `"size":-3`), "size is `-3`"},
		{dirs(`"size":90,`, ``), `"size" is missing`},
		{dirs(`"t-0"`, `"t"`), "a topic and a number"},
		{dirs(`"isFuture":true`, `"isFuture":false`), `t-0 both in "/a" and in "/b"`},
		{dirs(`"version":1`, `"version":2`), "version 2"},
		{[]string{strings.ReplaceAll(row, ": t", ": other"), troubledDirs}, "no log that kafka-log-dirs lists"},
	} {
		_, err := parse(nil, test.texts...)
		if exit.Code(err) != exit.BadInput || !strings.Contains(err.Error(), test.want) {
			t.Errorf("want a refusal with %q, got: %v", test.want, err)
		}
	}
	_, err := parse(map[int32]string{40: "a"}, troubled, troubledDirs)
	if err == nil || !strings.Contains(err.Error(), "--rack names broker 40") {
		t.Errorf("a rack with an unknown broker: %v", err)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	numbered := func(format string, count int, separator string) string {
		return strings.Join(lists.Map(lists.Indexes(make([]bool, count)),
			func(i int) string { return fmt.Sprintf(format, i) }), separator)
	}
	for _, text := range []string{
		"Topic: t Partition: 0 Leader: 1 Isr: 1 Replicas: " + numbered("%d", maxPerList+1, ","),
		numbered("Topic: t Partition: %[1]d Leader: %[1]d Replicas: %[1]d Isr: %[1]d", maxBrokers+1, "\n"),
		`{"brokers":[` + numbered(`{"broker":%d,"logDirs":[]}`, maxBrokers+1, ",") + "]}",
		`{"brokers":[{"broker":1,"logDirs":[` + numbered(`{"logDir":"/%d","partitions":[]}`, maxPerList+1, ",") + "]}]}",
	} {
		if _, err := parse(nil, text); err == nil || !strings.Contains(err.Error(), "the limit of") {
			t.Errorf("%.60s: %v", text, err)
		}
	}
}

func TestOnlyADumpIsRecognized(t *testing.T) {
	for text, want := range map[string]bool{
		troubled: true, troubledDirs: true, generated: true, "Topic: t Partition: 0 Lea": true,
		"": false, "hello": false, `{"brokers":[{"id":1}]}`: false, `{"brokers":[{"id":1}],"partitions":[7]}`: false,
	} {
		if Recognize([]byte(text)) != want {
			t.Errorf("%.40q: want %v", text, want)
		}
	}
}

// largeDump has three replicas a partition on 200 brokers, as Kafka 4.4 prints them.
func largeDump(replicas int) []File {
	const brokers, width = 200, 50
	var topics, dirs bytes.Buffer
	logs := make([][]string, brokers)
	for i := range replicas / 3 / width * width {
		topic := fmt.Sprint("com.example.events.", i/width)
		if i%width == 0 {
			fmt.Fprintf(&topics, "Topic: %s\tPartitionCount: %d\tReplicationFactor: 3\tConfigs: \n", topic, width)
		}
		ids := []int{i % brokers, (i + 1) % brokers, (i + 2) % brokers}
		fmt.Fprintf(&topics, "\tTopic: %s\tPartition: %d\tLeader: %d\tReplicas: %[3]d,%d,%d\tIsr: %[3]d,%d,%d\t"+
			"Elr: \tLastKnownElr: \n", topic, i%width, ids[0], ids[1], ids[2])
		for _, id := range ids {
			logs[id] = append(logs[id],
				fmt.Sprintf(`{"partition":"%s-%d","size":%d,"offsetLag":0,"isFuture":false}`, topic, i%width, i*1000))
		}
	}
	separator := `{"version":1,"brokers":[`
	for id := range logs {
		fmt.Fprintf(&dirs, `%s{"broker":%d,"logDirs":[{"logDir":"/data","error":null,"partitions":[%s]}]}`,
			separator, id, strings.Join(logs[id], ","))
		separator = ","
	}
	return []File{{"topics", topics.Bytes()}, {"dirs", append(dirs.Bytes(), "]}\n"...)}}
}

// BenchmarkParse reports the time for each replica, which stays level if reading is linear.
func BenchmarkParse(b *testing.B) {
	for _, replicas := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(replicas), func(b *testing.B) {
			files := largeDump(replicas)
			b.ReportAllocs()
			for b.Loop() {
				_, err := Parse(files, nil)
				must(b, err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*replicas), "ns/replica")
		})
	}
}
