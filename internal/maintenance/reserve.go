package maintenance

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
	"kafka/internal/marks"
)

// longestReserving is how old a yes may be when it is given. A process that was frozen for longer asks again.
const longestReserving = 30 * time.Second

var (
	errOutrun  = errors.New("the stop could not be reserved in time")
	errShunned = errors.New("KAFKA_RUNS=local keeps it out of the topic " + cluster.RunsTopic)
	errUnseen  = errors.New("the brokers do not list the topic " + cluster.RunsTopic)
)

func isOutrun(err error) bool { return errors.Is(err, errOutrun) }

// reserve judges the stop once more, with the newest reservations, and reserves it if the answer is still yes.
// The order of the log decides between two that ask at once.
func (w *watch) reserve(ctx context.Context, seen sight, q stop) (verdict Verdict, err error) {
	topic, began := w.store.Topic, w.admin.Now()
	if topic.Shunned {
		return verdict, errShunned
	}
	if err := topic.Prepare(ctx, seen.Cluster, nil); err != nil {
		return verdict, fmt.Errorf("the topic %s cannot be used: %w", cluster.RunsTopic, err)
	}
	if len(seen.PartitionsOf(cluster.RunsTopic)) == 0 { // so the answer has not seen to it that the topic stays up
		return verdict, errUnseen
	}
	tries := 0
	err = marks.Reserve(ctx, topic.Ledger, seen.Cluster, q.nodes, func(reserved []marks.Reservation) bool {
		tries++
		w.store.Show(seen.Cluster)
		seen.reserved = reserved
		verdict = seen.judge(q)
		return verdict.OK
	})
	// A monotonic clock stands still while its machine is suspended.
	took := max(w.admin.Now().Sub(began), w.admin.Now().Round(0).Sub(began.Round(0)))
	switch {
	case (err != nil && tries > 1) || (err == nil && verdict.OK && took > longestReserving):
		return verdict, errOutrun
	case err != nil:
		return verdict, fmt.Errorf("the topic %s cannot be written: %w", cluster.RunsTopic, err)
	}
	verdict.Reserved = verdict.OK
	return verdict, nil
}

// mayPass reports whether a failure to reserve may be over in a moment, as when the topic's leader is changing.
func (w *watch) mayPass(seen sight, err error) bool {
	if errors.Is(err, errShunned) || errors.Is(err, cluster.ErrDenied) || errors.Is(err, ledger.ErrNewer) {
		return false
	}
	p := seen.Partition(cluster.TopicPartition{Topic: cluster.RunsTopic})
	if p == nil {
		return !errors.Is(err, cluster.ErrRefused)
	}
	return p.Leader != cluster.NoLeader && len(p.ISR) >= seen.InSyncNeeded(p, len(p.Replicas))
}
