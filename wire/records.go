package wire

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/cluster/owntopic"
)

// From version 13 these two name a topic only by an id, which older clusters do not give it.
type (
	fetchByName   struct{ *kmsg.FetchRequest }
	produceByName struct{ *kmsg.ProduceRequest }
)

func (fetchByName) MaxVersion() int16   { return 12 }
func (produceByName) MaxVersion() int16 { return 12 }

// mostBatchBytes is over twice what we write at once. A larger batch or record is somebody else's, and is skipped.
const mostBatchBytes = 2 << 20

func (t *ownTopic) Read(ctx context.Context, from int64, each func(owntopic.Record)) (int64, error) {
	const earliest, logAppendTime = -2, 1
	for {
		page, next, err := t.fetch(ctx, from)
		if errors.Is(err, kerr.OffsetOutOfRange) {
			if next, err = t.offset(ctx, earliest); err == nil && next <= from {
				end, err := t.End(ctx) // it ends before from, so it is not the topic that it was
				return min(end, from), err
			}
			page.HighWatermark = next + 1
		}
		if err != nil {
			return 0, t.cannot("read", err)
		}
		for _, r := range page.Records {
			if len(r.Key)+len(r.Value) > mostBatchBytes {
				continue
			}
			if r.Attrs.TimestampType() != logAppendTime {
				r.LeaderEpoch = -1
			}
			each(owntopic.Record{
				Key: string(r.Key), Value: r.Value, Offset: r.Offset, Time: r.Timestamp, Epoch: r.LeaderEpoch,
			})
		}
		if next >= page.HighWatermark {
			return next, nil
		}
		if next == from {
			return 0, t.cannot("read", errNoAnswer)
		}
		from = next
	}
}

func (t *ownTopic) fetch(ctx context.Context, from int64) (page kgo.FetchPartition, next int64, err error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.FetchOffset, partition.PartitionMaxBytes = from, 1<<20
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.name, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	err = t.retrying(ctx, func() error {
		response, err := askBroker[*kmsg.FetchResponse](ctx, t.client, t.leader, fetchByName{request})
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return errNoAnswer // as when a quota holds the answer back
		}
		answer := &response.Topics[0].Partitions[0]
		if err := failure(answer.ErrorCode, nil, t.acl("Read")); err != nil {
			return err
		}
		bounded := t.client.kafka.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
		page, next = kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Offset: from}, answer, bounded, nil)
		if oversized, ok := errors.AsType[*kgo.ErrDecompressTooLarge](page.Err); ok {
			next, page.Err = oversized.NextOffset, nil
		}
		return page.Err
	})
	return page, next, err
}

func (t *ownTopic) Append(ctx context.Context, records ...owntopic.Record) (offset int64, err error) {
	request := kmsg.NewPtrProduceRequest()
	request.Acks, request.TimeoutMillis = -1, t.client.timeoutMillis()
	request.Topics = []kmsg.ProduceRequestTopic{
		{Topic: t.name, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: encodeBatch(records)}}},
	}
	err = t.once(ctx, func() error {
		leader := t.client.kafka.Broker(int(t.leader))
		response, err := send[*kmsg.ProduceResponse](ctx, t.client, leader, produceByName{request})
		if err != nil {
			return err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return errNoAnswer
		}
		answer := response.Topics[0].Partitions[0]
		offset = answer.BaseOffset
		return failure(answer.ErrorCode, answer.ErrorMessage, t.acl("Write"))
	})
	return offset, t.cannot("write to", err)
}

// encodeBatch returns the records as one batch of Kafka's format 2.
func encodeBatch(records []owntopic.Record) []byte {
	const (
		lengthEnd, checksumEnd = 12, 21 // where those two fields of the header end
		worthPacking           = 4096
	)
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		Magic: 2, PartitionLeaderEpoch: -1, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		FirstTimestamp: now, MaxTimestamp: now, NumRecords: int32(len(records)),
		LastOffsetDelta: int32(len(records) - 1),
	}
	for i, r := range records {
		record := kmsg.Record{OffsetDelta: int32(i), Key: []byte(r.Key), Value: r.Value}
		record.Length = int32(len(record.AppendTo(nil)) - 1) // a length of zero takes one byte
		batch.Records = record.AppendTo(batch.Records)
	}
	if len(batch.Records) >= worthPacking {
		// Of the codecs only gzip needs no native library on the broker. Writing to memory cannot fail.
		var packed bytes.Buffer
		packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = packer.Write(batch.Records)
		_ = packer.Close()
		batch.Records, batch.Attributes = packed.Bytes(), int16(kgo.CodecGzip)
	}
	raw := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(raw[lengthEnd-4:], uint32(len(raw)-lengthEnd))
	binary.BigEndian.PutUint32(raw[checksumEnd-4:],
		crc32.Checksum(raw[checksumEnd:], crc32.MakeTable(crc32.Castagnoli)))
	return raw
}
