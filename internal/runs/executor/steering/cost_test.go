package steering

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/load/latency"
	"kafka/internal/testkit/sketch"
	"kafka/internal/throttle"
)

// BenchmarkAStep steers live partitions that are all in flight at once, as when a detached run is resumed.
func BenchmarkAStep(b *testing.B) {
	for _, brokers := range []int{6, 200} {
		for _, moves := range []int{500, 5_000, 20_000} {
			b.Run(fmt.Sprintf("%d brokers, %d moves", brokers, moves), func(b *testing.B) {
				c, h, now := allMoving(brokers, moves), New(250*time.Millisecond), time.Unix(0, 0)
				h.Steer(now, c, latency.Reading{}, func(knob) int64 { return 50e6 })
				now = now.Add(speedSpan)
				for b.Loop() {
					now = now.Add(time.Millisecond)
					h.Steer(now, c, latency.Reading{}, func(knob) int64 { return 50e6 })
					h.Slots()
					for _, broker := range c.Brokers {
						h.Rate(knob{Broker: broker.ID, Side: throttle.Leader}, 0, 50e6, 50e6)
						h.Rate(knob{Broker: broker.ID, Side: throttle.Follower}, 0, 50e6, 50e6)
					}
					h.Hurries()
					h.Coasts()
					h.Brokers()
				}
			})
		}
	}
}

func allMoving(brokers, moves int) *cluster.Cluster {
	c, random := sketch.Large(brokers, moves), rand.New(rand.NewPCG(1, 1))
	for i := range c.Partitions {
		p := &c.Partitions[i]
		to := p.Leader
		for slices.Contains(p.Replicas, to) {
			to = c.Brokers[random.IntN(brokers)].ID
		}
		p.Replicas, p.Adding, p.BytesInPerSec = append(slices.Clone(p.Replicas), to), []int32{to}, 1000
		p.Logs = append(slices.Clone(p.Logs), cluster.Log{Broker: to, SizeBytes: p.SizeBytes / 2})
	}
	return c
}
