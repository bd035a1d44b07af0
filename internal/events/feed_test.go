package events

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"kafka/internal/cluster/owntopic"
	"kafka/internal/ledger"
	"kafka/internal/runs/admin"
	"kafka/internal/statedir"
)

// recorded is a log in memory, which can only be read.
type recorded struct {
	owntopic.Log
	records []owntopic.Record
}

func (r *recorded) End(context.Context) (int64, error) { return int64(len(r.records)), nil }

func (r *recorded) Read(ctx context.Context, from int64, each func(owntopic.Record)) (int64, error) {
	for _, record := range r.records[from:] {
		each(record)
	}
	return r.End(ctx)
}

// BenchmarkFeed makes 50,000 events of 5,000 runs and 40,000 failures, with no broker.
func BenchmarkFeed(b *testing.B) {
	b.Setenv("KAFKA_STATE_DIR", "testdata")
	var samples []owntopic.Record
	_, _ = statedir.Open("stored").Log().Read(ctx, 0, func(r owntopic.Record) { samples = append(samples, r) })
	failure, opening, end := samples[1], samples[4], samples[5]
	log := &recorded{}
	add := func(r owntopic.Record, old, fresh string) {
		r.Key, r.Value = strings.ReplaceAll(r.Key, old, fresh), []byte(strings.ReplaceAll(string(r.Value), old, fresh))
		r.Offset = int64(len(log.records))
		log.records = append(log.records, r)
	}
	for i := range 40_000 {
		add(failure, `"note":`, fmt.Sprintf(`"replaces":"%d","note":`, i))
		if i%8 == 0 {
			add(opening, "drain", fmt.Sprint("run", i))
			add(end, "drain", fmt.Sprint("run", i))
		}
	}
	summary := fmt.Sprintf(`{"version":2,"cluster_id":"abc","summary":{"through":%d}}`, len(log.records))
	add(owntopic.Record{Key: "summary", Value: []byte(summary), Time: end.Time}, "summary", "summary")
	for b.Loop() {
		all, err := NewFeed(&ledger.Ledger{Log: log, Admin: admin.New(nil), ClusterID: "abc"}).Next(ctx)
		if err != nil || len(all) != 50_000 {
			b.Fatalf("got %d events, and %v", len(all), err)
		}
	}
}
