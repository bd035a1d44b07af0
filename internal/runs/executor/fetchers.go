package executor

import (
	"fmt"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

const (
	// enoughFetchers is where each further thread spares few more writes, and costs a connection to every leader.
	enoughFetchers = 4
	// feltFetches is the size from which a copy keeps its thread for long enough to matter.
	feltFetches = 8
)

// adviseFetchers returns a note if twice the fetcher threads would take live partitions off those of the plan's
// copies. Kafka lets a running broker double them, and no more. Where the rates are unknown, any partition may be live.
func adviseFetchers(c *cluster.Cluster, plan []cluster.Assignment) []string {
	// For each thread that carries a copy, this has one of the two threads that it would become.
	copying, planned := map[cluster.Fetcher][]int{}, lists.Set(cluster.PartitionsIn(plan))
	for _, a := range plan {
		p := c.Partition(a.TopicPartition)
		for _, id := range cluster.Without(a.Replicas, p.Original()) {
			b := c.Broker(id)
			if b == nil || b.Replication.Fetchers == 0 || b.Replication.Fetchers >= enoughFetchers ||
				p.BytesToCopy(id) < feltFetches*c.ReplicationOf(id).FetchBytes {
				continue
			}
			thread := c.FetcherOf(p, id)
			copying[thread] = lists.Distinct(copying[thread], []int{p.FetcherThread(2 * b.Replication.Fetchers)})
		}
	}
	rated := slices.ContainsFunc(c.Partitions, func(p cluster.Partition) bool { return p.Writes != nil || isLive(p) })
	helped := map[int32]bool{}
	for i := 0; i < len(c.Partitions) && len(copying) > 0; i++ {
		p := &c.Partitions[i]
		if planned[p.TopicPartition] || cluster.IsOwnTopic(p.Topic) || (rated && p.BytesInPerSec == 0) {
			continue
		}
		for _, id := range p.ISR {
			own := p.FetcherThread(2 * c.ReplicationOf(id).Fetchers)
			helped[id] = helped[id] || slices.ContainsFunc(copying[c.FetcherOf(p, id)], func(t int) bool { return t != own })
		}
	}
	brokers := lists.Filter(c.UpBrokers(), func(id int32) bool { return helped[id] })
	if len(brokers) == 0 {
		return nil
	}
	first, each := c.Broker(brokers[0]), ""
	if len(brokers) > 1 {
		each = ", for each in turn"
	}
	return []string{fmt.Sprintf("on %s, writes to other partitions wait in the same fetcher thread as the copies. "+
		"More threads would spare about half of them%s: kafka-configs.sh --bootstrap-server %s --alter "+
		"--entity-type brokers --entity-name %d --add-config num.replica.fetchers=%d",
		units.Brokers(brokers), each, first.Address, first.ID, 2*first.Replication.Fetchers)}
}
