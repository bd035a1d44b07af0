package preflight

import (
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/testkit/sketch"
)

const fourBrokers = "broker 1 /a=1TB:1TB\nbroker 2 /a=1TB:1TB\nbroker 3 /a=1TB:1TB\nbroker 4 /a=1TB:1TB\n"

func TestTakingAwayTheLastSpareReplicaNeedsForce(t *testing.T) {
	c := sketch.Cluster(fourBrokers + "ledger-0 1,2,3,4 minisr=3\nlogs-0 1,2,3 minisr=1\ntight-0 1,2 minisr=2\nnew-0 1,2")
	for plan, want := range map[string]string{
		"ledger-0 1,2,3": "force min.insync.replicas is 3, so stopping any of its brokers",
		"logs-0 1":       "force keep 2 replicas",
		"new-0 1":        "force keep 2 replicas",
		"logs-0 1,2":     "",
		"tight-0 1,3":    "",
	} {
		expect(t, c, "", plan, want)
	}
	c.Policy = &policy.Policy{Topics: []policy.Rule{{Match: []string{"*"}, ReplicationFactor: 3}}}
	expect(t, c, "file", "ledger-0 1,2,3", "force keep 4 replicas, or first lower min.insync.replicas")
}

func TestAPlanMayNotPassTheNetworkLimit(t *testing.T) {
	c := sketch.Cluster(fourBrokers + "a-0 1,3\nb-0 2,4")
	c.Policy = &policy.Policy{Limits: policy.Limits{Network: 100e6}}
	for i := range c.Partitions {
		c.Partitions[i].BytesInPerSec, c.Partitions[i].BytesOutPerSec = 10e6, 60e6
	}
	expect(t, c, "file", "a-0 1,4", "")
	expect(t, c, "file", "a-0 1,2", "force broker 2 would send 130 MB/s with broker 1 down")
	expect(t, c, "file", "a-0 2,3", "force broker 2 would send 140 MB/s, and the policy's limit is 100 MB/s")
}

func TestBytesThatCrossRacks(t *testing.T) {
	c := sketch.Cluster(`
		broker 1 rack=a
		broker 2 rack=a
		broker 3 rack=b
		broker 4 rack=b
		near-0 1,3 size=1GB
		far-0 1,3 size=20GB
		led-0 1,3 leader=3 size=300GB`)
	impact := Measure(c, sketch.Plan("near-0 2,3", "far-0 1,4", "led-0 1,4"))
	if impact.CrossRackBytes != 20e9 {
		t.Errorf("%d bytes cross", impact.CrossRackBytes)
	}
	c.Partitions[0].SizeBytes = cluster.Unknown
	if impact = Measure(c, sketch.Plan("far-0 1,4")); impact.CrossRackBytes != cluster.Unknown {
		t.Errorf("%d bytes of unknown size cross", impact.CrossRackBytes)
	}
}

func TestALaterStepSeesOwnSizesAndFreedRoom(t *testing.T) {
	c := sketch.Cluster("broker 1 /a=1TB:500GB\nbroker 2 /a=1TB:500GB\nbroker 3 /a=1TB:500GB\n" +
		"t-0 1,2 size=2GB log=2:/a:19GB")
	c.Partitions[0].Logs = c.Partitions[0].Logs[:1] // broker 1 did not list its log
	after := After(c, sketch.Plan("t-0 3,2"))
	for id, want := range map[int32]int64{1: 502e9, 2: 500e9, 3: 498e9} {
		if got := after.Broker(id).LogDirs[0].UsableBytes; got != want {
			t.Errorf("broker %d has %d free", id, got)
		}
	}
}
