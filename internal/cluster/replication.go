package cluster

import (
	"cmp"
	"time"
)

// Replication holds a broker's settings that decide how a copy and live writes get in each other's way.
// A field is 0 where it was not read.
type Replication struct {
	// Fetchers is num.replica.fetchers, and FetchBytes is replica.fetch.max.bytes.
	Fetchers   int
	FetchBytes int64
	// QuotaWindow is the time over which the broker averages what its throttles count.
	QuotaWindow time.Duration
}

// ReplicationOf returns a broker's settings, with Kafka's defaults for those that were not read.
func (c *Cluster) ReplicationOf(id int32) Replication {
	var r Replication
	if b := c.Broker(id); b != nil {
		r = b.Replication
	}
	return Replication{cmp.Or(r.Fetchers, 1), cmp.Or(r.FetchBytes, 1<<20), cmp.Or(r.QuotaWindow, 11*time.Second)}
}

// Fetcher is one of the threads through which a follower fetches from a leader. Its partitions share each response.
type Fetcher struct {
	Leader, Follower int32
	Thread           int
}

// FetcherOf returns the thread through which a broker follows the partition, or would.
func (c *Cluster) FetcherOf(p *Partition, follower int32) Fetcher {
	return Fetcher{p.Leader, follower, p.FetcherThread(c.ReplicationOf(follower).Fetchers)}
}

// FetcherThread is Kafka's choice among so many threads, which rests on Java's hash of the topic's name.
func (tp TopicPartition) FetcherThread(threads int) int {
	var hash int32
	for _, letter := range tp.Topic {
		hash = 31*hash + letter
	}
	hash = 31*hash + tp.Partition
	return int(max(hash, -hash, 0)) % threads
}

// EndsQuery asks one broker how far some of its logs reach.
type EndsQuery struct {
	Broker int32
	// Held are asked for their log end offsets, and Led for their high watermarks.
	Held, Led []TopicPartition
}

// Ends answers an EndsQuery in its order. An offset that the broker did not give is Unknown.
type Ends struct {
	LogEnds, HighWatermarks []int64
	// Took is how long the broker took to answer, or was waited for. It is 0 if it could not be asked.
	Took time.Duration
	// Greeted is the longest that it took to say its first word on a new connection, since it was last asked.
	Greeted time.Duration
}
