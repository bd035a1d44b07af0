package integration

import (
	"testing"

	"kafka/internal/testkit/localkafka"
)

func TestOnePartitionIsMovedAndTheLastSpareReplicaIsKept(t *testing.T) {
	t.Parallel()
	onSomeVersion(t, localkafka.Latest, func(t *testing.T, c *testCluster) {
		c.createTopic("orders", 64*kB, ids{1, 2, 3}, ids{1, 2, 3})
		c.setConfig(topicScope("orders"), minInSync, "2")
		c.unchanged(func() {
			c.kafka("reassign", "--partitions", "orders-2", "--yes").wantCode(2).wantWords("last is orders-1")
			c.kafka("reassign", "--partitions", ",", "--remove", "3", "--yes").wantCode(2)
			c.kafka("reassign", "--topics", "orders", "--replication-factor", "2", "--yes").
				wantCode(2).wantWords("min.insync.replicas is 2", "--force")
		})
		c.kafka("reassign", "--partitions", "orders-1", "--replace", "3=4", "--yes").
			wantCode(0).wantWords("cross from one rack to another")
		c.awaitSettled(placement{"orders-0": {1, 2, 3}, "orders-1": {1, 2, 4}})
	})
}
