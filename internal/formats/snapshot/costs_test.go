package snapshot_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/formats/snapshot"
)

func costs(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("testdata/v1-costs.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestOwnSizesSegmentsAndCPUOpenWholeAndAreWrittenBack(t *testing.T) {
	c := parse(t, costs(t))
	p := &c.Partitions[0]
	if p.SizeBytes != 2 || p.LogOn(2).SizeBytes != 19 || p.LogOn(3) != nil ||
		p.CPU != (cluster.CPUCost{Leader: 900, Follower: 300}) {
		t.Errorf("got %+v", p)
	}
	if r := c.Topics["t"].Retention; r.SegmentMillis != 3600000 || r.SegmentBytes != 1<<20 || r.CheckMillis != 300000 {
		t.Errorf("got %+v", r)
	}
	if cpu := c.Broker(1).CPU; cpu != (cluster.BrokerCPU{Used: 700000, Base: 50000, Limit: 2 * cluster.Core}) {
		t.Errorf("got %+v", cpu)
	}
	var out bytes.Buffer
	if err := snapshot.Write(&out, c); err != nil || out.String() != costs(t) {
		t.Errorf("wrote %s: %v", &out, err)
	}
}

func TestOwnSizesNeedNoOtherKey(t *testing.T) {
	text := strings.NewReplacer(`"log_dirs":["/d","/d","any"],`, "", `"size_bytes":2,`, "").Replace(costs(t))
	p := &parse(t, text).Partitions[0]
	if p.SizeBytes != 2 || *p.LogOn(2) != (cluster.Log{Broker: 2, Dir: "/d", SizeBytes: 19}) {
		t.Errorf("got %+v", p)
	}
}

func TestImpossibleSizesAndCostsAreRefused(t *testing.T) {
	for _, tc := range [][3]string{
		{"[2,19,-1]", "[2,19]", "one size for each"},
		{"[2,19,-1]", "[2,19,-7]", "negative"},
		{`per_sec":900`, `per_sec":200`, "no less than a follower's"},
		{"700000", "-5", "microseconds"},
	} {
		_, err := snapshot.Parse("s.json", []byte(strings.Replace(costs(t), tc[0], tc[1], 1)))
		if err == nil || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("%s gives %v", tc[1], err)
		}
	}
}
