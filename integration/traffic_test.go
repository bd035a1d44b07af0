package integration

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	kB = 1000
	mB = 1000 * kB
)

// fill writes about this many bytes to each of the named partitions.
func (c *testCluster) fill(bytes int, partitions ...string) {
	c.t.Helper()
	value := make([]byte, min(bytes, 10*kB))
	var records []*kgo.Record
	for _, name := range partitions {
		topic, partition := splitPartitionName(name)
		for range bytes / len(value) {
			records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: value})
		}
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	client := c.newClient()
	defer client.Close() // or it asks for its topics for ever once they are deleted, and keeps the brokers busy
	must(c.t, client.ProduceSync(ctx, records...).FirstErr())
}

// producer writes numbered records with acks=all, and remembers where each was acknowledged.
type producer struct {
	cluster *testCluster
	client  *kgo.Client
	topic   string
	stop    context.CancelFunc
	stopped chan struct{}

	mu     sync.Mutex
	acked  map[recordPosition]string // to the record's key
	failed error
}

type recordPosition struct {
	partition int32
	offset    int64
}

// startProducer writes to a topic's partitions in turn, at this many bytes a second in all.
func (c *testCluster) startProducer(topic string, bytesPerSecond int) *producer {
	c.t.Helper()
	partitions := 0
	for name := range c.partitions() {
		if t, _ := splitPartitionName(name); t == topic {
			partitions++
		}
	}
	ctx, stop := context.WithCancel(c.t.Context())
	p := &producer{
		cluster: c, client: c.newClient(), topic: topic, stop: stop, stopped: make(chan struct{}),
		acked: map[recordPosition]string{},
	}
	value := make([]byte, max(bytesPerSecond/50, 1))
	value = value[:min(len(value), 10*kB)]
	go func() {
		defer close(p.stopped)
		began := time.Now()
		for sent := 0; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			for ; float64(sent*len(value)) <= time.Since(began).Seconds()*float64(bytesPerSecond); sent++ {
				record := &kgo.Record{Topic: topic, Partition: int32(sent % partitions),
					Key: fmt.Append(nil, sent), Value: value}
				p.client.Produce(c.t.Context(), record, p.note)
			}
		}
	}()
	return p
}

func (p *producer) note(record *kgo.Record, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	position := recordPosition{record.Partition, record.Offset}
	if _, taken := p.acked[position]; err == nil && taken {
		err = fmt.Errorf("two records were acknowledged at %+v", position)
	}
	if err != nil {
		p.failed = err
		return
	}
	p.acked[position] = string(record.Key)
}

// stopAndCheck fails the test unless every record was acknowledged and can be read back.
func (p *producer) stopAndCheck() (written int) {
	t := p.cluster.t
	t.Helper()
	p.stop()
	<-p.stopped
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	must(t, p.client.Flush(ctx))
	p.mu.Lock()
	defer p.mu.Unlock()
	must(t, p.failed)
	total := len(p.acked)
	if total == 0 {
		t.Fatal("the producer wrote nothing")
	}

	consumer := p.cluster.newClient(kgo.ConsumeTopics(p.topic), kgo.FetchMaxWait(100*time.Millisecond))
	for len(p.acked) > 0 && ctx.Err() == nil {
		consumer.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
			if position := (recordPosition{record.Partition, record.Offset}); p.acked[position] == string(record.Key) {
				delete(p.acked, position)
			}
		})
	}
	if len(p.acked) > 0 {
		t.Fatalf("%d of %d acknowledged records cannot be read", len(p.acked), total)
	}
	t.Logf("read back all %d acknowledged records", total)
	return total
}
