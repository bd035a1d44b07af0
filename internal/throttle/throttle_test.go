package throttle

import (
	"fmt"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/testkit/sketch"
)

const brokers = "broker 1 /a=9GB:9GB /b=8GB:8GB\nbroker 2 /a=9GB:9GB\nbroker 3 /a=9GB:9GB\nbroker 4 /a=9GB:9GB\n" +
	"broker 5 down\n"

func build(partitions string, configs ...string) *cluster.Cluster {
	return sketch.Configure(sketch.Cluster(brokers+partitions), configs...)
}

// spell writes edits as sketch.Configure reads configs; a deletion has no value.
func spell(edits []cluster.ConfigEdit) string {
	short := strings.NewReplacer(".replication.throttled.replicas", "", ".replication.throttled.rate", "",
		cluster.DiskRateKey, "disk",
		cluster.LentPrefix, "lent.", cluster.SentinelKey, "sentinel", "topic ", "", "broker ", "", "the cluster-wide ", "")
	var words []string
	for _, e := range edits {
		words = append(words, short.Replace(fmt.Sprintf("%s:%s=%s", e.Resource, e.Key, e.Value)))
	}
	return strings.Join(words, " ")
}

func wantEdits(t *testing.T, edits []cluster.ConfigEdit, want string) {
	t.Helper()
	if got := spell(edits); got != want {
		t.Errorf("got edits  %s\nwant edits %s", got, want)
	}
}

func TestAThrottleMayPrecedeItsMove(t *testing.T) {
	for config, want := range map[string]bool{
		"orders leader=0:1,0:2 follower=0:3": false, // the move has finished
		"orders leader=0:1,0:3 follower=0:4": true,
		"orders follower=7:4":                false,
		"1 leader=9":                         false,
		"1 disk=9":                           true,
	} {
		c := build("orders-0 1,3", config)
		if edits := Stale(c); len(edits) == 0 || MayPrecedeMove(c, edits) != want {
			t.Errorf("%s: the edits %s should be doubted: %t", config, spell(edits), want)
		}
	}
}

func TestWhatIsStale(t *testing.T) {
	for _, test := range []struct {
		name, partitions string
		configs          []string
		want             string
	}{
		{"a finished move", "orders-0 1,3", []string{"orders leader=0:1,0:2 follower=0:3", "1 leader=9 follower=9"},
			"orders:leader= orders:follower= 1:leader= 1:follower="},
		{
			"one of two moves has ended", "orders-0 1,4\norders-1 2,4,3 adding=4 removing=3",
			[]string{"orders leader=0:1,0:2,1:2,1:3 follower=0:4,1:4", "1 leader=9", "2 leader=9", "4 follower=9"},
			"orders:leader=1:2,1:3 orders:follower=1:4 1:leader=",
		},
		{"a refill", "orders-0 1,2 isr=1",
			[]string{"orders leader=0:1 follower=0:2", "1 leader=9", "2 follower=9"}, ""},
		{"a refill of a broker that is down", "orders-0 1,5",
			[]string{"orders leader=0:1 follower=0:5", "1 leader=9"}, ""},
		{"a lagging replica that no follower entry names", "orders-0 1,2 isr=1",
			[]string{"orders leader=0:2 follower=0:1"}, "orders:leader= orders:follower="},
		{"standing policy", "audit-0 2",
			[]string{"audit leader=*", "2 leader=9 follower=9", "3 leader=9", "default leader=5"}, "3:leader="},
		{"a rate lent beside a star", "audit-0 2", []string{"audit leader=*",
			"2 leader=9 " + cluster.LentPrefix + cluster.LeaderRateKey + "="}, "2:leader= 2:lent.leader="},
		{"an emptied list, and a partition that is gone", "orders-0 1", []string{"orders leader= follower=,7:1"},
			"orders:leader= orders:follower="},
		{"a list in another order", "orders-0 1,3,2 adding=3 removing=2",
			[]string{"orders leader=0:2,0:1 follower=0:3"}, ""},
		{"disk rates", "orders-0 1,2 future=1:/b:1GB", []string{"1 disk=9 leader=9", "2 disk=9"}, "1:leader= 2:disk="},
	} {
		t.Run(test.name, func(t *testing.T) { wantEdits(t, Stale(build(test.partitions, test.configs...)), test.want) })
	}
}

func TestASentinelThatWasLeftIsStaleEvenBesideAMove(t *testing.T) {
	c := build("orders-0 2,4,3 adding=4 removing=3")
	for _, id := range []int32{1, 2} {
		c.Configs.Brokers[id][cluster.SentinelKey] = "" // Kafka hides the value
	}
	wantEdits(t, Stale(c), "1:sentinel= 2:sentinel=")
	wantEdits(t, StaleWithin(c, Scope{Brokers: map[int32]bool{2: true}}), "2:sentinel=")
}

func TestADiskRateStaysWhereLogsAreUnknown(t *testing.T) {
	c := build("", "2 disk=9")
	c.Broker(2).LogDirs = nil
	wantEdits(t, Stale(c), "")
}

func TestCoverMergesAndLendSparesPolicy(t *testing.T) {
	c := build("orders-0 1,2\naudit-0 2,3", "orders leader=9:1", "audit follower=*", "2 leader=50")
	d := NewDraft(c)
	d.Cover(&c.PartitionsOf("orders")[0], []int32{4})
	for _, broker := range []int32{1, 2, 3, 5} {
		d.LendRate(broker, Leader, 10)
	}
	wantEdits(t, d.Edits(), "orders:leader=0:1,0:2,9:1 orders:follower=0:4 1:leader=10 3:leader=10 3:lent.leader=true")
}

func TestAListStopsAtKafkasLimit(t *testing.T) {
	d := NewDraft(build(""))
	p := cluster.Partition{Replicas: []int32{1001, 1002}}
	for p.Topic = "huge"; d.Cover(&p, []int32{1003}); p.Partition++ {
	}
	if length := len(d.Edits()[0].Value); length > MaxListBytes || length < MaxListBytes-20 {
		t.Errorf("the full list has %d bytes", length)
	}
}

func TestRepairThrottlesOnlyNewMoves(t *testing.T) {
	before := build("orders-0 1,2\norders-1 3,4 adding=4", "orders leader=0:1,0:2 follower=0:4",
		"1 leader=9 follower=8")
	cleared := Stale(before)
	d := NewDraft(build("orders-0 1,4,2 adding=4 removing=2\norders-1 3,4 adding=4"))
	d.Repair(before, cleared, nil)
	wantEdits(t, d.Edits(), "orders:leader=0:1,0:2 orders:follower=0:4 1:leader=9 1:follower=8")
}

func TestTrafficCountsInSyncFollowers(t *testing.T) {
	c := build("orders-0 1,2,4,3 adding=4 removing=3\norders-1 1,2", "orders leader=0:1,0:2,0:3 follower=0:4")
	c.Partitions[0].BytesInPerSec, c.Partitions[1].BytesInPerSec = 10, 1000
	if got := fmt.Sprint(NewDraft(c).Traffic()); got != "[map[1:30] map[4:10] map[]]" {
		t.Error(got)
	}
}

func TestOperatorSetsARate(t *testing.T) {
	const partitions = "orders-0 1,3,5 adding=3 removing=5\nlogs-0 2,4 isr=2"
	for _, test := range []struct {
		change     Change
		want, idle string
	}{
		{Change{}, "orders:leader=0:1,0:5 orders:follower=0:3 1:leader=7 1:follower=7 3:leader=7 3:follower=7", "[]"},
		{Change{Brokers: []int32{3}}, "orders:leader=0:1,0:5 orders:follower=0:3 3:leader=7 3:follower=7", "[]"},
		{Change{Brokers: []int32{4}}, "4:leader=7 4:follower=7", "[4]"},
		{Change{Brokers: []int32{4}, CatchUp: true},
			"logs:leader=0:2 logs:follower=0:4 2:leader=7 2:follower=7 4:leader=7 4:follower=7", "[]"},
		{Change{DiskOnly: true}, "", "[]"},
	} {
		d := NewDraft(build(partitions))
		test.change.Rate = 7
		if effect := d.Apply(test.change); fmt.Sprint(effect.Idle) != test.idle {
			t.Errorf("%+v: idle brokers %v", test.change, effect.Idle)
		}
		wantEdits(t, d.Edits(), test.want)
	}
}

func TestOperatorClears(t *testing.T) {
	c := build("orders-0 1,3 adding=3\naudit-0 2", "orders leader=0:1 follower=0:3", "audit leader=*", "1 leader=9",
		"2 leader=9", "default follower=5")
	d := NewDraft(c)
	if live := d.Clear(nil, false); fmt.Sprint(live) != "[orders-0]" {
		t.Errorf("unthrottled %v", live)
	}
	wantEdits(t, d.Edits(), "orders:leader= orders:follower= 1:leader=")
	d.Clear(nil, true)
	wantEdits(t, d.Edits(), "audit:leader= orders:leader= orders:follower= 1:leader= 2:leader= default:follower=")
	if live := NewDraft(c).Clear([]int32{4}, false); len(live) > 0 {
		t.Errorf("an idle broker unthrottled %v", live)
	}
}

func TestSurveyTellsWhatEachIsFor(t *testing.T) {
	s := Take(build("orders-0 1,3 adding=3\naudit-0 2", "orders leader=0:1,4:1", "audit leader=*", "1 leader=9",
		"2 leader=9", "4 leader=9", "default leader=5"), nil)
	var statuses []string
	for _, rate := range s.Rates {
		statuses = append(statuses, rate.Status)
	}
	for _, list := range s.Lists {
		statuses = append(statuses, fmt.Sprint(list.Status, list.Stale))
	}
	if got := strings.Join(statuses, ","); got != "default,in use,standing,stale,standing0,in use1" ||
		fmt.Sprint(s.Unread) != "[5]" {
		t.Error(got, s.Unread)
	}
}

func TestADefaultRateStandsOnlyWhereItIsHeeded(t *testing.T) {
	d := NewDraft(build("broker 6 old\naudit-0 2,6", "audit leader=*", "default leader=5"))
	d.LendRate(2, Leader, 9)
	d.LendRate(6, Leader, 9)
	wantEdits(t, d.Edits(), "6:leader=9 6:lent.leader=true")
}

func TestARepairPutsBackADiskRateOnlyForACopyThatIsNew(t *testing.T) {
	const copying = "orders-0 1,2 future=1:/b:1GB"
	for before, want := range map[string]string{copying: "", "orders-0 1,2": "1:disk=9"} {
		c := build(before, "1 disk=9")
		cleared, repaired := NewDraft(c), NewDraft(build(copying))
		cleared.Clear(nil, false)
		repaired.Repair(c, cleared.Edits(), nil)
		wantEdits(t, repaired.Edits(), want)
	}
}
