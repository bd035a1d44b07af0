package integration

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestReadersOutsideAConsumerGroupsMembersCount(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, kraft)
	client, once := c.newClient(), func(time.Time) int { return 1 }
	written, value := 0, func() []byte { return make([]byte, kB) }
	for _, topic := range []string{"assigned", "shared"} {
		c.createTopic(topic, 0, ids{1})
		written = len(c.backdate(client, topic+"-0", 2*time.Hour, time.Minute, once, value))
	}
	// The group had a member, and its application now chooses its own partitions.
	c.follow("migrated", "assigned").Close()
	c.commit("migrated", "assigned", written)

	queue := c.newClient(kgo.ShareGroup("queue"), kgo.ConsumeTopics("shared"))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for ctx.Err() == nil {
			queue.PollFetches(ctx)
		}
	}()
	eventually(t, func() error {
		rates := ratesIn(c.kafka("snapshot", "--traffic").wantCode(0))
		assigned, shared := rates["assigned"], rates["shared"]
		return same("readers", []float64{assigned.Out / assigned.In, shared.Out / shared.In}, []float64{1, 1})
	})
}
