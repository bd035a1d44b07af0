package policies

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
	"kafka/internal/testkit/sketch"
)

const brokers = `
	broker 1 rack=east
	broker 2 rack=east
	broker 3 rack=west
	broker 4 rack=west
	orders-0 1,2,3
	vip-0 1,3
`

// topic is a log that fails when it is told to. The real one is tested on brokers.
type topic struct {
	owntopic.Log
	records         []owntopic.Record
	readErr, endErr error
	reads           int
}

func (l *topic) End(context.Context) (int64, error) { return int64(len(l.records)), l.endErr }

func (l *topic) Read(_ context.Context, _ int64, each func(owntopic.Record)) (int64, error) {
	if l.reads++; l.readErr != nil {
		return 0, l.readErr
	}
	for _, r := range l.records {
		each(r)
	}
	return int64(len(l.records)), nil
}

func (l *topic) Append(_ context.Context, records ...owntopic.Record) (int64, error) {
	l.records = append(l.records, records...)
	return int64(len(l.records) - len(records)), nil
}

type files map[string][]byte

func (f files) ReadFile(name string) ([]byte, error) { return f[name], nil }

func (f files) WriteFile(name string, data []byte) error {
	f[name] = data
	return nil
}

func source(log *topic, dir files) *Source {
	return &Source{Log: log, ClusterID: "c", Files: dir, Warn: func(string, ...any) {}}
}

func fixture(t *testing.T) []byte {
	t.Helper()
	value, err := os.ReadFile("testdata/record-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func governed(t *testing.T, layout, text string) *cluster.Cluster {
	t.Helper()
	c, err := sketch.Cluster(layout), error(nil)
	if c.Policy, err = policy.Parse("p.yaml", []byte(text)); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestRecordVersion1Opens(t *testing.T) {
	stored, err := decode(fixture(t))
	if err != nil || stored.User != "ana" || stored.Host != "ops-1" || stored.Time.Hour() != 10 ||
		len(stored.Policy.Pools["vip"]) != 2 || string(stored.encode()) != string(fixture(t)) {
		t.Errorf("got %+v: %v", stored, err)
	}
}

func TestWhereThePolicyComesFrom(t *testing.T) {
	const listed, hidden = cluster.PolicyTopic + "-0 1\n", "other-0 1 stray=2:/d:1B\n"
	record, denied := fixture(t), fmt.Errorf("needs Read: %w", cluster.ErrDenied)
	stray := owntopic.Record{Key: recordKey + "/x", Value: []byte(`{"version":3,"order":17}`)}
	holding := func(values ...[]byte) (records []owntopic.Record) {
		for _, value := range values {
			records = append(records, owntopic.Record{Key: recordKey, Value: value})
		}
		return records
	}
	for _, tc := range []struct {
		name, seen string
		log        topic
		copied     []byte
		// want is "policy", "none", or a piece of the reason why it is unread.
		want, warning string
		keeps         []byte
	}{
		{"the last record", listed, topic{records: holding([]byte("junk"), record)}, nil, "policy", "", record},
		{"seen only on a disk", hidden, topic{records: holding(record)}, nil, "policy", "", record},
		{"no topic and no ACL", "", topic{readErr: denied, endErr: denied}, nil, "none", "", nil},
		{"offline", listed, topic{readErr: owntopic.ErrOffline}, record, "policy", "which ana applied", record},
		{"offline with no copy", listed, topic{readErr: owntopic.ErrOffline}, nil, "has no copy", "", nil},
		{"denied", listed, topic{records: holding(record), readErr: denied}, record, "needs Read", "", record},
		{"hidden and denied", hidden, topic{readErr: denied, endErr: denied}, nil, "needs Read", "", nil},
		{"denied but empty", listed, topic{readErr: denied}, nil, "none", "", nil},
		{"deleted", "", topic{readErr: owntopic.ErrAbsent}, record, "none", lostFile, nil},
		{"deleted, and no ACL", "", topic{readErr: denied, endErr: denied}, record, "none", lostFile, nil},
		{"junk", listed, topic{records: holding([]byte("junk"))}, nil, "is not a policy", "", nil},
		{"newer", listed, topic{records: holding([]byte(`{"version":3,"cluster_id":"c"}`))}, record, "upgrade kafka", "",
			record},
		{"a stray record", listed, topic{records: append(holding(record), stray)}, nil, "policy", "", record},
	} {
		c, dir := sketch.Cluster(brokers+tc.seen), files{copyFile: tc.copied}
		for i := range c.Strays {
			c.Strays[i].Topic = cluster.PolicyTopic
		}
		s := source(&tc.log, dir)
		if err := s.Load(t.Context(), c); err != nil {
			t.Fatal(err)
		}
		got, warned := map[bool]string{true: "policy", false: "none"}[c.Policy != nil], strings.Join(s.warned, "")
		if c.PolicyUnread != nil {
			got = "unread: " + c.PolicyUnread.Error()
		}
		if got != tc.want && (len(tc.want) <= len("policy") || !strings.Contains(got, tc.want)) ||
			!strings.Contains(warned, tc.warning) || (warned == "") != (tc.warning == "") ||
			string(dir[copyFile]) != string(tc.keeps) {
			t.Errorf("%s: got %s, warned %q, kept %q", tc.name, got, warned, dir[copyFile])
		}
		if tc.warning == lostFile && !strings.Contains(string(dir[lostFile]), "vip: 3-4") {
			t.Errorf("%s: the text was not set aside", tc.name)
		}
		if tc.seen == "" && tc.copied == nil && tc.log.reads > 0 {
			t.Errorf("%s: a cluster with no policy was asked for one", tc.name)
		}
	}
}

func TestOfTwoAppliesAtOnceTheLaterIsRefused(t *testing.T) {
	log, layout := &topic{}, brokers+cluster.PolicyTopic+"-0 1"
	ours, theirs := governed(t, layout, "demoted: 1"), governed(t, layout, "demoted: 2")
	s := source(log, files{})
	previewed, err := s.Compare(t.Context(), ours)
	if err = errors.Join(err, source(log, files{}).Store(t.Context(), theirs, previewed, Stored{})); err != nil {
		t.Fatal(err)
	}
	if err := s.Store(t.Context(), ours, previewed, Stored{}); exit.KindOf(err) != exit.Changed {
		t.Errorf("got %v", err)
	}
	if again, err := s.Compare(t.Context(), theirs); err != nil || !again.Same || again.First || !previewed.First {
		t.Errorf("got %+v: %v", again, err)
	}
}

func TestAChangeListsWhatDiffersInMeaning(t *testing.T) {
	old := governed(t, brokers,
		"pools: {a: 1-2}\ntopics: [{match: x}, {match: y, pool: a}]\nruns: {max_moves: 2}").Policy
	for text, want := range map[string]Change{
		"# new\nRuns: {max-moves: 2}\npools: {a: [2, 1]}\ntopics: [{match: [x]}, {pool: a, match: y}]": {},
		"pools: {a: 1-2}\ntopics: [{match: y, pool: a}, {match: x}]\nruns: {max_moves: 2}": {
			Reordered: true,
		},
		"pools: {a: 1-3}\ntopics: [{match: w}, {match: x}, {match: y, pool: a}]": {
			Removed: []string{"pools.a: [1,2]", "runs.max_moves: 2"},
			Added:   []string{"pools.a: [1,2,3]", `topics: {"match":["w"]}`},
		},
	} {
		if got := diff(old, governed(t, brokers, text).Policy); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s\ngot %+v", text, got)
		}
	}
}

func TestAPolicyAgainstTheCluster(t *testing.T) {
	for _, tc := range []struct{ more, text, refusal, warning string }{
		{"", "topics:\n- {match: vip, racks: {east: 2, west: 1}, leader_racks: west}", "", ""},
		{"", "topics:\n- {match: vip, racks: {eats: 1}}", `2: no broker is in the rack "eats"; did you mean`, ""},
		{"", "topics:\n- {match: vip, leader_racks: [wes]}", `did you mean "west"?`, ""},
		{"", "topics:\n- {match: vip, racks: {east: 3}}", `2: no placement can meet the policy for vip: rack`, ""},
		{"", "pools: {p: 4}\ntopics:\n- {match: vip, pool: p}", `3: no placement can meet the policy for vip`, ""},
		{"", "version: 1\npools: {p: 3-4}", "p.yaml:2: no placement can meet the policy for orders", ""},
		{"", "demoted: 1-2\ntopics:\n- {match: vip, leader_racks: east}", "may lead", ""},
		{"", "pools: {p: 4}\ntopics:\n- {match: vip, pool: p, frozen: true}", "", ""},
		{"", "pools: {p: 4-5}\ntopics:\n- {match: vip, pool: p}", "", `p.yaml:1: the pool "p" names broker 5`},
		{"", "retired: 9", "", "p.yaml:1: retired names broker 9"},
		{"", "topics:\n- {match: [vip, ordrs]}", "", `p.yaml:2: "ordrs" matches no topic; did you mean orders?`},
		{"", "topics:\n- {match: \"*\"}\n- {match: vip}", "", "p.yaml:3: this rule applies to no topic"},
		{"", "heal: {dead_brokers: {after: 0s, at_most: 1}}", "", "a broker that is just restarting"},
		{"", "heal: {dead_brokers: {after: 1h, at_most: 4}}", "", "up to 4 of the 4 brokers"},
		{"", "runs: {window: 22:00-06:00}", "", "names no zone"},
		{"broker 5 rack=east down\n", "topics:\n- {match: vip, racks: {east: 3}}", "", ""},
		{"broker 5 down\n", "topics:\n- {match: vip, racks: {north: 1}}", "", `no broker is in the rack "north"`},
	} {
		warnings, err := Check(governed(t, tc.more+brokers, tc.text))
		if (err != nil) != (tc.refusal != "") || !strings.Contains(fmt.Sprint(err), tc.refusal) ||
			(warnings != nil) != (tc.warning != "") || !strings.Contains(strings.Join(warnings, "\n"), tc.warning) {
			t.Errorf("%s\ngot %v, and warnings %q", tc.text, err, warnings)
		}
	}
}
