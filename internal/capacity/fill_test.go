package capacity_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"kafka/internal/capacity"
	"kafka/internal/cluster"
	"kafka/internal/testkit/sketch"
)

const (
	minute, day = 60_000, 86_400_000
	forever     = cluster.Forever
)

func keeping(millis, bytes, segmentMillis, segmentBytes int64) cluster.Retention {
	return cluster.Retention{
		Known: true, Millis: millis, Bytes: bytes, SegmentMillis: segmentMillis, SegmentBytes: segmentBytes,
		CheckMillis: 1000,
	}
}

func TestADiskGrowsUntilRetentionStopsIt(t *testing.T) {
	compacted, seldom := keeping(forever, forever, 7*day, 2*gB), keeping(10*minute, forever, minute, gB)
	compacted.Compacted, seldom.CheckMillis = true, 5*minute
	for name, tc := range map[string]struct {
		keeps cluster.Retention
		size  int64
		want  string
	}{
		"for ever":          {keeping(forever, forever, 7*day, gB), 100 * gB, "fills 300000 500000 -"},
		"by time":           {keeping(3*day, forever, 7*day, gB), 100 * gB, "levels_off - - 339799000000"},
		"by size":           {keeping(forever, 450*gB, 7*day, gB), 100 * gB, "levels_off 300000 - 148999000000"},
		"nearly full-grown": {keeping(30*day, 105*gB, 7*day, gB), 100 * gB, "not_growing - - -"},
		"past retention":    {keeping(day, forever, 7*day, gB), 100 * gB, "not_growing - - -"},

		"a large segment, by time": {keeping(10*minute, forever, 7*day, 2*gB), gB, "levels_off - - 498399000000"},
		"a large segment, by size": {keeping(forever, gB/2, 7*day, 2*gB), gB, "levels_off - - 498499000000"},
		"one that rolls by time":   {keeping(10*minute, forever, 20*minute, 2*gB), gB, "levels_off - - 499199000000"},
		"deletion that waits":      {seldom, gB / 2, "levels_off - - 499540000000"},
		"a compacted topic":        {compacted, gB, "levels_off - - 499000000000"},
		"a snapshot without segments": {cluster.Retention{Known: true, Millis: minute, Bytes: forever}, gB / 2,
			"levels_off - - 499066258176"},
	} {
		c := sketch.Cluster(fmt.Sprintf("broker 1 /d=1000GB:500GB\nt-0 1 size=%dB", tc.size))
		c.Partitions[0].Writes = &cluster.Writes{Mean: 1e6}
		c.Topics["t"] = cluster.Topic{Retention: tc.keeps}
		d := assess(t, c, capacity.Options{}).Disks[0]
		got := d.Outlook
		for _, figure := range []*int64{d.SecondsToMinFree, d.SecondsToFull, d.FinalUsableBytes} {
			if figure == nil {
				got += " -"
			} else {
				got += fmt.Sprint(" ", *figure)
			}
		}
		want(t, name, got, tc.want)
	}
}

// Each log swings between 100 MB and 1.1 GB.
func TestLogsPeakTogetherOnlyIfTheyRollTogether(t *testing.T) {
	const logs = 400
	random := rand.New(rand.NewPCG(1, 1))
	for name, tc := range map[string]struct {
		sizeAndRate func() (int64, int64)
		reaches     float64
	}{
		"made together": {func() (int64, int64) { return 0.15 * gB, 99_000 + random.Int64N(2000) }, logs * 1.1 * gB},
		"out of step": {func() (int64, int64) { return 0.1*gB + random.Int64N(gB), 10_000 + random.Int64N(90_000) },
			logs * 0.6 * gB},
	} {
		c, held := sketch.Cluster("broker 1 /d=9TB:8TB"), int64(0)
		for i := range logs {
			p := cluster.Partition{Replicas: []int32{1}, ISR: []int32{1}, Leader: 1, Writes: &cluster.Writes{}}
			p.Topic = fmt.Sprint("t", i)
			p.SizeBytes, p.Writes.Mean = tc.sizeAndRate()
			c.Partitions = append(c.Partitions, p)
			c.Topics[p.Topic] = cluster.Topic{Retention: keeping(forever, 0.1*gB, 7*day, gB)}
			held += p.SizeBytes
		}
		c.Sort()
		d := assess(t, c, capacity.Options{}).Disks[0]
		if d.FinalUsableBytes == nil {
			t.Fatalf("%s: got %+v", name, d)
		}
		if got := float64(held + d.UsableBytes - *d.FinalUsableBytes); math.Abs(got/tc.reaches-1) > 0.2 {
			t.Errorf("%s: the logs reach %.3g bytes, want about %.3g", name, got, tc.reaches)
		}
	}
}
