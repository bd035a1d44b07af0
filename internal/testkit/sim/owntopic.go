package sim

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
)

// OwnTopic holds the records of one of the program's own topics. Its partition is one of the cluster's.
type OwnTopic struct {
	Records []owntopic.Record
	// Refused makes the cluster deny every request about it.
	Refused bool
	// Flaky is the chance that a write gets no answer. It may arrive all the same, and later than the next.
	Flaky float64
	// Fetched counts the bytes that have been read.
	Fetched int

	s    *Simulation
	name string
	end  int64
	late []owntopic.Record
}

// OwnTopic returns a topic that does not exist yet.
func (s *Simulation) OwnTopic(name string) *OwnTopic { return &OwnTopic{s: s, name: name} }

// Partition returns the topic's partition, or nil.
func (t *OwnTopic) Partition() *Partition { return t.s.Find(cluster.TopicPartition{Topic: t.name}) }

// Delete deletes the topic.
func (t *OwnTopic) Delete() {
	t.s.DeleteTopic(t.name)
	t.Records, t.end, t.late = nil, 0, nil
}

// Compact keeps only the last record of each key, and not that if it erases the key.
func (t *OwnTopic) Compact() {
	last := map[string]int64{}
	for _, r := range t.Records {
		last[r.Key] = r.Offset
	}
	t.Records = slices.DeleteFunc(slices.Clone(t.Records), func(r owntopic.Record) bool {
		return last[r.Key] != r.Offset || r.Value == nil
	})
}

// Put appends records at once. Each broker's clock is minutes from the next one's.
func (t *OwnTopic) Put(records ...owntopic.Record) {
	p := t.Partition()
	for _, r := range records {
		r.Offset, r.Epoch, r.Time = t.end, p.LeaderEpoch, t.s.clock.Add(time.Duration(p.Leader%3-1)*t.s.brokerSkew())
		t.Records, t.end = append(t.Records, r), t.end+1
	}
}

func (s *Simulation) brokerSkew() time.Duration { return time.Duration(s.seed%2) * 5 * time.Minute }

// For returns a process's handle on the topic.
func (t *OwnTopic) For(a *Actor) owntopic.Log { return topicHandle{t, a} }

// AtOnce returns a handle through which the test itself reads the records, whatever has become of the brokers.
func (t *OwnTopic) AtOnce() owntopic.Log { return topicHandle{OwnTopic: t} }

type topicHandle struct {
	*OwnTopic
	a *Actor
}

// ask makes a round trip to the topic's leader.
func (h topicHandle) ask(ctx context.Context, serve func(*Partition) error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if h.a == nil {
		return serve(nil)
	}
	h.a.Travel()
	defer h.a.Travel()
	switch p := h.Partition(); {
	case h.Refused:
		return fmt.Errorf("%w: %w", cluster.ErrRefused, cluster.ErrDenied)
	case p == nil:
		return owntopic.ErrAbsent
	case p.Leader == cluster.NoLeader:
		return owntopic.ErrOffline
	case h.s.Broker(p.Leader).Dead:
		return ErrUnreachable
	default:
		return serve(p)
	}
}

func (h topicHandle) MayCreate(ctx context.Context, _ []int32, _ map[string]string) error {
	if _, err := h.End(ctx); h.Refused {
		return err
	}
	return nil
}

func (h topicHandle) Create(ctx context.Context, replicas []int32, configs map[string]string) error {
	if err := h.MayCreate(ctx, replicas, configs); err != nil || h.Partition() != nil {
		return err
	}
	h.a.Log("create %s on %v", h.name, replicas)
	h.s.Add(h.name, 0, 0, replicas...)
	topic := h.s.Topics[h.name]
	topic.MinISR, _ = strconv.Atoi(configs["min.insync.replicas"])
	h.s.Topics[h.name] = topic
	return nil
}

func (h topicHandle) End(ctx context.Context) (end int64, err error) {
	err = h.ask(ctx, func(*Partition) error {
		end = h.end
		return nil
	})
	return end, err
}

func (h topicHandle) Read(ctx context.Context, from int64, each func(owntopic.Record)) (end int64, err error) {
	err = h.ask(ctx, func(*Partition) error {
		first, _ := slices.BinarySearchFunc(h.Records, from, func(r owntopic.Record, offset int64) int {
			return int(r.Offset - offset)
		})
		for _, r := range h.Records[first:] {
			h.Fetched += len(r.Value)
			each(r)
		}
		end = h.end
		return nil
	})
	return end, err
}

func (h topicHandle) Append(ctx context.Context, records ...owntopic.Record) (offset int64, err error) {
	bytes, keys := 0, ""
	for _, r := range records {
		if bytes += len(r.Key) + len(r.Value); len(keys) < 200 {
			keys += " " + r.Key
		}
	}
	if bytes > owntopic.MaxAppendBytes {
		h.s.Complain("a write of %d bytes is past the broker's limit", bytes)
	}
	err = h.ask(ctx, func(p *Partition) error {
		if len(p.ISR) < min(h.s.Topics[h.name].MinISR, len(p.Replicas)) {
			return fmt.Errorf("too few replicas: %w", cluster.ErrRefused)
		}
		if h.Flaky > 0 && h.s.Random.Float64() < h.Flaky {
			h.a.Log("append%s, unanswered", keys)
			if fate := h.s.Random.IntN(3); fate == 0 {
				h.Put(records...)
			} else if fate == 1 {
				h.late = append(h.late, records...)
			}
			return ErrUnreachable
		}
		h.a.Log("append%s at %d", keys, h.end)
		offset = h.end
		h.Put(slices.Concat(records, h.late)...)
		h.late = nil
		return nil
	})
	return offset, err
}
