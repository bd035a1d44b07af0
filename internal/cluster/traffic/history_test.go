package traffic

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sort"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/testkit/sketch"
)

const (
	day        = 24 * time.Hour
	recordSize = 36_000
)

// past is one broker's logs, as the dates of their records, and a clock that moves when it answers.
type past struct {
	now       time.Time
	logs      map[string]*datedLog
	groups    []cluster.Group
	groupsErr error
	delay     time.Duration
	slept     time.Duration
	lookups   int
	largest   int
}

type datedLog struct {
	start     int64
	dates     []time.Time
	retention cluster.Retention
	fails     bool
}

func newPast() *past {
	return &past{now: time.Date(2026, 3, 9, 14, 20, 0, 0, time.UTC), logs: map[string]*datedLog{}}
}

// write gives a topic's one partition so many records in each minute of its age.
func (p *past) write(topic string, age time.Duration, perMinute func(ago time.Duration) int) *datedLog {
	log := &datedLog{retention: cluster.Retention{Known: true, Millis: cluster.Forever, Bytes: cluster.Forever}}
	for ago := age; ago > 0; ago -= time.Minute {
		for i := range perMinute(ago) {
			log.dates = append(log.dates, p.now.Add(time.Duration(i)*time.Millisecond-ago))
		}
	}
	p.logs[topic] = log
	return log
}

func steady(time.Duration) int { return 1 }

// nightly is ten records a minute for an hour of each day, which ended that long ago.
func nightly(ended time.Duration) func(time.Duration) int {
	return func(ago time.Duration) int {
		if since := ago%day - ended; since > 0 && since <= time.Hour {
			return 10
		}
		return 0
	}
}

func (p *past) Now() time.Time { return p.now }

func (p *past) Sleep(_ context.Context, d time.Duration) error {
	p.now, p.slept = p.now.Add(d), p.slept+d
	return nil
}

func (p *past) Groups(context.Context) ([]cluster.Group, error) { return p.groups, p.groupsErr }

func (p *past) Retention(context.Context, []string) map[string]cluster.Retention {
	kept := map[string]cluster.Retention{}
	for topic, log := range p.logs {
		kept[topic] = log.retention
	}
	return kept
}

func (p *past) Offsets(_ context.Context, _ int32, queries []cluster.OffsetQuery) (answers []cluster.OffsetAnswer) {
	if p.lookups > 0 {
		p.now = p.now.Add(p.delay)
	}
	p.lookups, p.largest = p.lookups+len(queries), max(p.largest, len(queries))
	for _, query := range queries {
		log, answer := p.logs[query.Topic], cluster.OffsetAnswer{Offset: -1}
		switch i := sort.Search(len(log.dates), func(i int) bool { return log.dates[i].UnixMilli() >= query.Millis }); {
		case log.fails:
			answer.Failed = true
		case query.Millis == cluster.EndOffset:
			answer.Offset = log.start + int64(len(log.dates))
		case query.Millis < 0:
			answer.Offset = log.start
		case i < len(log.dates):
			answer.Offset, answer.Time = log.start+int64(i), log.dates[i]
		}
		answers = append(answers, answer)
	}
	return answers
}

// read returns the cluster with its rates, where every partition was sampled at live.
func (p *past) read(lookback time.Duration, live int64) *cluster.Cluster {
	c := sketch.Cluster("broker 1 /d=1TB:1TB")
	for topic, log := range p.logs {
		size := int64(len(log.dates)) * recordSize
		if log.retention.Tiered {
			size = 0
		}
		c.Topics[topic] = cluster.Topic{}
		c.Partitions = append(c.Partitions, cluster.Partition{
			TopicPartition: first(topic), Replicas: []int32{1}, Leader: 1, SizeBytes: size, BytesInPerSec: live,
			Logs: []cluster.Log{{Broker: 1, SizeBytes: size}},
		})
	}
	c.Sort()
	h := NewHistory(p, p, lookback)
	h.Read(context.Background(), c)
	h.Apply(c)
	return c
}

func first(topic string) cluster.TopicPartition { return cluster.TopicPartition{Topic: topic} }

func near(got, want int64, within float64) bool {
	return math.Abs(float64(got-want)) <= within*float64(want)
}

func TestTheBusiestHourIsFoundWhereverItStarts(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		p, ended, background := newPast(), time.Duration(r.IntN(23*60))*time.Minute, r.IntN(3)
		p.write("batch", 9*day, func(ago time.Duration) int { return background + nightly(ended)(ago) })
		got, want := p.read(DefaultLookback, 0).Partitions[0], int64(10+background)*recordSize/60
		if !near(got.BytesInPerSec, want, 0.05) || len(got.Writes.Hourly) != 169 {
			t.Errorf("a burst that ended %s ago: got %d, want %d: %+v", ended, got.BytesInPerSec, want, got.Writes)
		}
	}
}

func TestLookbackAndTheLiveSampleBoundTheRate(t *testing.T) {
	p := newPast()
	p.write("once", 5*day, func(ago time.Duration) int { return 1 + 9*int(ago/(4*day)) })
	for _, test := range []struct {
		lookback   time.Duration
		live, want int64
	}{{7 * day, 0, 6000}, {2 * day, 0, 600}, {7 * day, 9000, 9000}, {0, 5, 5}} {
		if got := p.read(test.lookback, test.live).Partitions[0].BytesInPerSec; got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}

func TestWhatTheLogCannotTellIsSampledAndCounted(t *testing.T) {
	p := newPast()
	p.write("good", day, steady)
	p.write(string(cluster.Compacted), day, steady).retention.Compacted = true
	p.write(string(cluster.NoConfig), day, steady).retention = cluster.Retention{}
	p.write(string(cluster.Unanswered), day, steady).fails = true
	p.write(string(cluster.TooYoung), 50*time.Minute, steady)
	p.write(string(cluster.PastDated), 9*day, func(ago time.Duration) int { return int(ago / (8 * day)) })
	p.write(string(cluster.AllTiered), day, steady).retention.Tiered = true
	future := p.write(string(cluster.FutureDated), day, steady)
	future.dates = append(future.dates, p.now.Add(time.Hour))
	c := p.read(DefaultLookback, 7)
	for _, got := range c.Partitions {
		if got.Topic != "good" && (got.BytesInPerSec != 7 || string(got.Writes.Sampled) != got.Topic) {
			t.Errorf("%s: got %d, %+v", got.Topic, got.BytesInPerSec, got.Writes)
		}
	}
	if notes := Notes(c); len(notes) != 1 || !strings.Contains(notes[0], "7 partitions of 8") {
		t.Errorf("got %q", notes)
	}
}

func TestTheMeanOfAFullGrownLogRefillsItOverItsRetention(t *testing.T) {
	for _, days := range []time.Duration{1, 3, 7} {
		p := newPast()
		log := p.write("batch", days*day, nightly(2*time.Hour))
		log.start, log.retention.Millis = 5000, (days * day).Milliseconds()
		got := p.read(DefaultLookback, 0).Partitions[0]
		if !near(got.Writes.Mean*log.retention.Millis/1000, got.SizeBytes, 0.01) ||
			len(got.Writes.Hourly) > int(days)*24 {
			t.Errorf("%d days: %d bytes, %+v", days, got.SizeBytes, got.Writes)
		}
	}
}

func TestIdleLogsCostOneLookupAndEmptyOnesNone(t *testing.T) {
	p := newPast()
	p.write("idle", 9*day, func(ago time.Duration) int { return int(ago / (8 * day)) })
	p.write("empty", 0, steady)
	if c := p.read(DefaultLookback, 0); p.lookups != 1 || Notes(c) != nil || c.Partitions[1].BytesInPerSec != 0 {
		t.Errorf("%d lookups: %q", p.lookups, Notes(c))
	}
}

func TestLookupsAreBoundedAndTheBusiestLogsGoFirst(t *testing.T) {
	p := newPast()
	log := p.write("quiet", 7*day, steady)
	for i := range 3000 {
		p.logs[fmt.Sprint("quiet", i)] = log
	}
	p.write("the busiest", 7*day, func(time.Duration) int { return 2 })
	c := p.read(DefaultLookback, 0)
	if p.lookups > mostLookups+largestBatch || p.largest > largestBatch || p.slept > 0 {
		t.Errorf("%d lookups, %d at once", p.lookups, p.largest)
	}
	if c.Partition(first("the busiest")).Writes.Hourly == nil || !strings.Contains(Notes(c)[0], "limit on lookups") {
		t.Errorf("got %q", Notes(c))
	}
	for _, got := range c.Partitions[:3001] {
		if !near(got.BytesInPerSec, 600, 0.02) {
			t.Fatalf("%s: got %d, %+v", got.Topic, got.BytesInPerSec, got.Writes)
		}
	}
}

func TestASlowBrokerIsSpared(t *testing.T) {
	p := newPast()
	log := p.write("t", 7*day, steady)
	for i := range 500 {
		p.logs[fmt.Sprint("t", i)] = log
	}
	began := p.now
	p.delay = time.Second
	p.read(DefaultLookback, 0)
	if took := p.now.Sub(began); took > mostTime+p.delay || p.slept < took*4/10 || p.largest > 2*firstBatch {
		t.Errorf("took %s, rested %s, and asked %d at once", took, p.slept, p.largest)
	}
}

func TestReadsAreWritesTimesTheGroupsThatFollow(t *testing.T) {
	p := newPast()
	end := int64(len(p.write("t", day, steady).dates))
	commit := func(offset int64) cluster.Group {
		return cluster.Group{Committed: map[cluster.TopicPartition]int64{first("t"): offset}}
	}
	member := cluster.Group{Assigned: []cluster.TopicPartition{first("t"), first("t"), first("deleted")}}
	p.groups, p.groupsErr = []cluster.Group{member, commit(end), commit(end - 5), commit(end - 60)}, errors.New("no ACL")
	c := p.read(DefaultLookback, 0)
	if got := c.Partitions[0].BytesOutPerSec; got != 3*600 || !strings.Contains(Notes(c)[0], "no ACL") {
		t.Errorf("got %d: %q", got, Notes(c))
	}
}

func TestAYoungLogTellsItsOwnMean(t *testing.T) {
	for _, deleted := range []int64{0, 5000} {
		p := newPast()
		p.write("bursts", 20*time.Minute, steady).start = deleted
		if got := p.read(DefaultLookback, 0).Partitions[0].Writes; !near(got.Mean, 600, 0.02) {
			t.Errorf("with a live sample that fell between two bursts, got %+v", got)
		}
	}
}
