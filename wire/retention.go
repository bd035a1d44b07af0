package wire

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

const retentionCheckKey = "log.retention.check.interval.ms"

var retentionKeys = map[cluster.ResourceKind][]string{
	cluster.TopicConfig: {
		"cleanup.policy", "retention.ms", "retention.bytes", "local.retention.ms", "local.retention.bytes",
		"remote.storage.enable", "segment.ms", "segment.bytes",
	},
	cluster.BrokerConfig: {retentionCheckKey},
}

// Retention reads what the topics keep. It leaves out those whose config cannot be read.
func (c *Client) Retention(ctx context.Context, topics []string) map[string]cluster.Retention {
	if len(topics) == 0 {
		return nil
	}
	answers, _ := c.describeConfigs(ctx, lists.Map(topics, cluster.TopicResource), retentionKeys)
	kept := make(map[string]cluster.Retention, len(topics))
	check := c.retentionCheck(ctx)
	for _, topic := range answers {
		if topic.err == nil {
			retention := retentionOf(topic)
			retention.CheckMillis = check
			kept[topic.Topic] = retention
		}
	}
	return kept
}

// retentionCheck returns the longest interval, in milliseconds, of the brokers that tell theirs.
func (c *Client) retentionCheck(ctx context.Context) int64 {
	return slices.Max(append(inParallel(c.LiveBrokers(), func(id int32) (millis int64) {
		answers, err := c.describeConfigs(ctx, []cluster.Resource{cluster.BrokerResource(id)}, retentionKeys)
		if err == nil {
			millis, _ = strconv.ParseInt(answers[0].value(retentionCheckKey), 10, 64)
		}
		return millis
	}), 0))
}

func retentionOf(topic configAnswer) cluster.Retention {
	const asTheWholeLog = -2
	cleanup := topic.value("cleanup.policy")
	r := cluster.Retention{
		Known: true, Compacted: strings.Contains(cleanup, "compact"),
		Tiered: topic.value("remote.storage.enable") == "true",
	}
	limit := func(key string) int64 {
		n, err := strconv.ParseInt(topic.value("local."+key), 10, 64)
		if err != nil || !r.Tiered || n == asTheWholeLog {
			n, err = strconv.ParseInt(topic.value(key), 10, 64)
		}
		if err != nil || !strings.Contains(cleanup, "delete") {
			return cluster.Forever
		}
		return max(n, cluster.Forever)
	}
	r.Millis, r.Bytes = limit("retention.ms"), limit("retention.bytes")
	r.SegmentMillis, _ = strconv.ParseInt(topic.value("segment.ms"), 10, 64) // 0 is unknown
	r.SegmentBytes, _ = strconv.ParseInt(topic.value("segment.bytes"), 10, 64)
	return r
}
