package sim

import (
	"context"
	"slices"
	"strings"

	"kafka/internal/cluster"
)

// Holds counts the partitions that have a replica on the broker.
func (s *Simulation) Holds(id int32) (count int) {
	for _, p := range s.Partitions {
		if slices.Contains(p.Replicas, id) {
			count++
		}
	}
	return count
}

// Tether holds a connection to a broker or a controller. It breaks when that process ends.
func (a *Actor) Tether(ctx context.Context, address string, _ bool) (broken func() bool, err error) {
	a.Travel()
	defer a.Travel()
	for _, b := range a.Brokers {
		if starts := b.starts; nodeAddress(b.ID) == address && !b.Dead {
			return func() bool { return b.Dead || b.starts != starts }, ctx.Err()
		}
	}
	for _, v := range a.Voters {
		if starts := v.starts; nodeAddress(v.ID) == address && !v.Dead {
			return func() bool { return v.Dead || v.starts != starts }, ctx.Err()
		}
	}
	return nil, ErrUnreachable
}

// Cordon returns a broker's own cordon. A ZooKeeper cluster has none.
func (a *Actor) Cordon(_ context.Context, id int32) (own string, supported bool, err error) {
	a.Travel()
	defer a.Travel()
	if a.Broker(id).Dead {
		return "", false, ErrUnreachable
	}
	return a.stored[BrokerResource(id)].all()[cluster.CordonKey], !a.ZooKeeper, nil
}

func (s *Simulation) cordon(b *Broker, value string) {
	if s.ZooKeeper {
		s.Complain("broker %d was cordoned, which it would store and not understand", b.ID)
	}
	if b.Cordoned = strings.FieldsFunc(value, func(r rune) bool { return r == ',' }); value == "*" {
		b.Cordoned = b.Dirs
	}
}

// Unregister takes a broker off the cluster's list. It fails the test if that one runs.
func (a *Actor) Unregister(ctx context.Context, id int32) error {
	return Change(ctx, a, "unregister", []int32{id}, func(id int32) error {
		if int(id) > len(a.Brokers) {
			return nil
		}
		if !a.Broker(id).Dead || a.ZooKeeper {
			a.Complain("broker %d was unregistered while it ran, or under ZooKeeper", id)
		}
		a.Broker(id).Unregistered = true
		return nil
	}, func(id int32) int32 { return id })[id]
}
