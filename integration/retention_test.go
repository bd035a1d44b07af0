package integration

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"kafka/internal/lists"
	"kafka/internal/testkit/localkafka"
)

// finalSizeOf returns what capacity foresees for a broker that holds only one topic of a snapshot.
func (c *testCluster) finalSizeOf(topic string, taken result) float64 {
	var snapshot map[string]any
	taken.decode(&snapshot)
	snapshot["partitions"] = lists.Filter(snapshot["partitions"].([]any), func(p any) bool {
		return p.(map[string]any)["topic"] == topic
	})
	text, err := json.Marshal(snapshot)
	must(c.t, err)
	var report struct {
		Disks []struct {
			Final float64 `json:"final_size_bytes"`
		}
	}
	c.kafka("capacity", "--json", "--snapshot", c.writeFile(topic+".json", string(text))).decode(&report)
	return report.Disks[0].Final
}

func TestCapacityForeseesWhatRealLogsReach(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, localkafka.Options{Settings: map[string]string{"log.retention.check.interval.ms": "500"}})
	topics := map[string]map[string]string{
		"by-time":       {"retention.ms": "4000", "segment.bytes": fmt.Sprint(6 * mB)},
		"by-size":       {"retention.bytes": fmt.Sprint(2 * mB), "segment.bytes": fmt.Sprint(6 * mB)},
		"rolls-by-time": {"retention.ms": "4000", "segment.ms": "12000"},
	}
	for topic, settings := range topics {
		c.createTopic(topic, 0, ids{1})
		for key, value := range settings {
			c.setConfig(topicScope(topic), key, value)
		}
	}
	client, value := c.newClient(kgo.ProducerLinger(0)), make([]byte, 25*kB)
	for topic := range topics {
		c.steadily(20, func(int) { client.Produce(t.Context(), &kgo.Record{Topic: topic, Value: value}, nil) })
	}
	time.Sleep(time.Second)
	snapshot := c.startKafka("snapshot", "--traffic")
	reached, deleted := map[string]int64{}, map[string]bool{}
	eventually(t, func() error {
		for topic := range topics {
			size := c.copyOn(1, topic+"-0").size
			if size < reached[topic] {
				deleted[topic] = true
			}
			reached[topic] = max(reached[topic], size)
		}
		return same("topics that have lost a segment", len(deleted), len(topics))
	})
	taken := snapshot.wait().wantCode(0)
	for topic, truth := range reached {
		foreseen := c.finalSizeOf(topic, taken)
		t.Logf("%s: foresaw %.0f bytes, and it reached %d", topic, foreseen, truth)
		if math.Abs(foreseen/float64(truth)-1) > 0.2 {
			t.Errorf("%s is more than 20%% off", topic)
		}
	}
}
