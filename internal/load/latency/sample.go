package latency

import (
	"cmp"
	"maps"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

const (
	// A leader's sample is small where the rates tell which partitions are live, and otherwise wide, to meet some.
	mostLive  = 16
	mostBlind = 128
	// perFetcher partitions stand for a fetcher thread. One alone may get too few writes to show each stall.
	perFetcher = 4
)

// choose returns a bounded sample of each leader's partitions, spread over its followers' threads and over topics.
func choose(c *cluster.Cluster, brokers map[int32]bool) (sample []*cluster.Partition) {
	led, rated := map[int32][]*cluster.Partition{}, false
	for i := range c.Partitions {
		p := &c.Partitions[i]
		// Under min.insync.replicas the high watermark stands still, however quick the brokers are.
		refusesWrites := len(p.ISR) < min(c.Topics[p.Topic].MinISR, len(p.Replicas))
		concerned := brokers == nil || slices.ContainsFunc(p.Replicas, func(id int32) bool { return brokers[id] })
		if concerned && c.IsUp(p.Leader) && !refusesWrites && !cluster.IsOwnTopic(p.Topic) {
			led[p.Leader], rated = append(led[p.Leader], p), rated || p.BytesInPerSec > 0
		}
	}
	for _, leader := range slices.Sorted(maps.Keys(led)) {
		if rated {
			sample = append(sample, busiest(c, led[leader])...)
		} else {
			sample = append(sample, largestOfEachTopic(led[leader])...)
		}
	}
	return sample
}

// busiest takes the busiest live partition of every thread, then their second busiest, and so on.
func busiest(c *cluster.Cluster, led []*cluster.Partition) []*cluster.Partition {
	live := lists.Filter(led, func(p *cluster.Partition) bool { return p.BytesInPerSec > 0 })
	slices.SortStableFunc(live, func(a, b *cluster.Partition) int { return cmp.Compare(b.BytesInPerSec, a.BytesInPerSec) })
	var ranks [perFetcher][]*cluster.Partition
	taken := map[cluster.Fetcher]int{}
	for _, p := range live {
		rank := perFetcher
		for _, broker := range p.ISR {
			fetcher := c.FetcherOf(p, broker)
			rank = min(rank, taken[fetcher])
			taken[fetcher]++
		}
		if rank < perFetcher {
			ranks[rank] = append(ranks[rank], p)
		}
	}
	sample := slices.Concat(ranks[:]...)
	return sample[:min(len(sample), max(mostLive, len(ranks[0])), mostBlind)]
}

// largestOfEachTopic takes the largest partition of every topic, then their second largest, and so on.
func largestOfEachTopic(led []*cluster.Partition) []*cluster.Partition {
	slices.SortStableFunc(led, func(a, b *cluster.Partition) int { return cmp.Compare(b.SizeBytes, a.SizeBytes) })
	var ranks [mostBlind][]*cluster.Partition
	taken := map[string]int{}
	for _, p := range led {
		if rank := taken[p.Topic]; rank < mostBlind {
			ranks[rank] = append(ranks[rank], p)
		}
		taken[p.Topic]++
	}
	return slices.Concat(ranks[:]...)[:min(len(led), mostBlind)]
}

// queriesFor returns what to ask each broker, in order. No write waits for a replica that a move is still filling.
func queriesFor(c *cluster.Cluster, sample []*cluster.Partition) []cluster.EndsQuery {
	queries := map[int32]cluster.EndsQuery{}
	for _, p := range sample {
		for _, broker := range p.Replicas {
			if !c.IsUp(broker) || slices.Contains(p.Offline, broker) || (!p.InSync(broker) && !p.Lags(broker)) {
				continue
			}
			query := queries[broker]
			query.Broker, query.Held = broker, append(query.Held, p.TopicPartition)
			if broker == p.Leader {
				query.Led = append(query.Led, p.TopicPartition)
			}
			queries[broker] = query
		}
	}
	return lists.Map(slices.Sorted(maps.Keys(queries)), func(broker int32) cluster.EndsQuery { return queries[broker] })
}
