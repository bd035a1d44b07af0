package maintenance

import (
	"context"
	"errors"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/runs/admin"
)

const (
	// betweenObservations outlasts the time for which a killed voter looks caught up, and lets a sound one fetch twice.
	betweenObservations = 1600 * time.Millisecond
	// longestPause is for a cluster that takes long to observe. A restart's claim must be renewed within its lease.
	longestPause = 8 * time.Second
	// sayEvery is the least time between two lines of progress.
	sayEvery = 5 * time.Second
)

// Nodes is what the wire does to single nodes.
type Nodes interface {
	// Tether holds a connection while ctx lasts. Without login it sends nothing.
	Tether(ctx context.Context, address string, login bool) (broken func() bool, err error)
	Cordon(ctx context.Context, id int32) (own string, supported bool, err error)
	Unregister(ctx context.Context, id int32) error
}

// gaveUp ends a wait that has reached its limit. It is what was still awaited.
type gaveUp string

func (g gaveUp) Error() string { return "gave up waiting: " + string(g) }

func hasGivenUp(err error) bool { return errors.As(err, new(gaveUp)) }

// watch observes a cluster whose nodes come and go.
type watch struct {
	admin admin.Admin
	say   func(format string, args ...any)
	// heed, unless nil, is told after each observation what is awaited. While it says paused, no wait runs out.
	heed   func(ctx context.Context, c *cluster.Cluster, obstacle string) (paused bool, err error)
	said   string
	saidAt time.Time
}

func (w *watch) observe(ctx context.Context) (sight, error) {
	c, err := w.admin.Observe(ctx, cluster.Everything().WithQuorum())
	return sight{Cluster: c}, err
}

// await returns once obstacle has found none in that many observations running. It gives up at the first obstacle after
// limit, unless that is negative. A cluster that does not answer is an obstacle too.
func (w *watch) await(ctx context.Context, limit time.Duration, times int, obstacle func(sight) string) error {
	var earlier *cluster.Quorum
	latest := &cluster.Cluster{}
	for began, clear := w.admin.Now(), 0; ; {
		var why string
		asked := w.admin.Now()
		switch seen, err := w.observe(ctx); {
		case err == nil:
			seen.earlier = earlier
			why, earlier, latest = obstacle(seen), seen.Quorum, seen.Cluster
		case ctx.Err() != nil || limit == 0 || errors.Is(err, cluster.ErrDenied):
			return err
		default:
			why, earlier = "the cluster does not answer: "+err.Error(), nil
		}
		took, paused := w.admin.Now().Sub(asked), false
		if w.heed != nil {
			var err error
			if paused, err = w.heed(ctx, latest, why); err != nil {
				return err
			}
		}
		if clear++; why != "" || paused {
			clear = 0
		}
		switch {
		case clear >= times:
			return nil
		case paused:
			began = w.admin.Now()
		case why != "" && limit >= 0 && w.admin.Now().Sub(began) >= limit:
			return gaveUp(why)
		}
		w.sayWaiting(why)
		if err := w.admin.Sleep(ctx, min(max(betweenObservations, 3*took), longestPause)); err != nil {
			return err
		}
	}
}

func (w *watch) sayWaiting(obstacle string) {
	if now := w.admin.Now(); obstacle != "" && obstacle != w.said && now.Sub(w.saidAt) >= sayEvery {
		w.say("Waiting: %s.", obstacle)
		w.said, w.saidAt = obstacle, now
	}
}

// nodesOf returns the ids of the brokers and the controllers, in order.
func nodesOf(c *cluster.Cluster) []int32 {
	ids := lists.Map(c.Brokers, func(b cluster.Broker) int32 { return b.ID })
	if c.Quorum == nil {
		return ids
	}
	return lists.Distinct(ids, lists.Map(c.Quorum.Voters, func(v cluster.Voter) int32 { return v.ID }))
}

// checkKnown refuses an id that is no node's. With the quorum unread, any may be a controller's.
func checkKnown(c *cluster.Cluster, ids []int32) error {
	unknown := cluster.Without(ids, nodesOf(c))
	if q := c.Quorum; q != nil {
		unknown = slices.DeleteFunc(slices.Clone(unknown), func(id int32) bool {
			return len(q.Voters) == 0 || slices.Contains(q.Observers, id)
		})
	}
	if len(unknown) > 0 {
		return exit.Refuse("the cluster has no node %s; its nodes are %s", units.IDs(unknown), units.IDs(nodesOf(c)))
	}
	return nil
}
