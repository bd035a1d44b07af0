package runs

import (
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/planner"
	"kafka/internal/testkit/sketch"
)

func TestADrainOfSomePartitionsIsJudgedByThoseAlone(t *testing.T) {
	c := sketch.Cluster(`
		broker 1 /a=1TB:1TB
		broker 3 /a=1TB:1TB
		orders-0 3
		orders-1 1
		orders-2 3`)
	c.Strays = []cluster.Stray{{TopicPartition: cluster.TopicPartition{Topic: "hidden"}, Log: cluster.Log{Broker: 3}}}
	left := func(partitions ...cluster.TopicPartition) string {
		return strings.Join(shortOf(GoalOf(planner.Options{Remove: []int32{3}, Partitions: partitions}), c, false), "; ")
	}
	if got := left(cluster.TopicPartition{Topic: "orders", Partition: 1}); got != "" {
		t.Errorf("the partition has left, and yet: %s", got)
	}
	if got := left(cluster.TopicPartition{Topic: "orders"}); got != "broker 3 still holds 1 partition: orders-0" {
		t.Errorf("the partition has stayed, and what is left is: %s", got)
	}
	if got := left(); !strings.Contains(got, "2 partitions") || !strings.Contains(got, "hidden") {
		t.Errorf("a whole drain has left: %s", got)
	}
}
