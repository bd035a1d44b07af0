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
	"kafka/internal/marks"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/store"
)

const (
	// betweenObservations outlasts the time for which a killed voter looks caught up, and lets a sound one fetch twice.
	betweenObservations = 1600 * time.Millisecond
	// longestPause is for a cluster that takes long to observe. A restart's claim must be renewed within its lease.
	longestPause = 8 * time.Second
	// sayEvery is the least time between two lines of progress.
	sayEvery = 5 * time.Second
	// tendEvery is how often a wait asks the brokers' clock whether a reservation has run out.
	tendEvery = 15 * time.Second
)

// Nodes is what the wire does to single nodes.
type Nodes interface {
	// Tether holds a connection while ctx lasts. Without login it sends nothing.
	Tether(ctx context.Context, address string, login bool) (broken func() bool, err error)
	Cordon(ctx context.Context, id int32) (own string, supported bool, err error)
	Unregister(ctx context.Context, id int32) error
	ControllersOf(ctx context.Context, id int32) (addresses []string, err error)
	RemoveVoter(ctx context.Context, voter cluster.Voter) error
	UnregisterController(ctx context.Context, id int32) error
}

// gaveUp ends a wait that has reached its limit. It is what was still awaited.
type gaveUp string

func (g gaveUp) Error() string { return "gave up waiting: " + string(g) }

func hasGivenUp(err error) bool { return errors.As(err, new(gaveUp)) }

// watch observes a cluster whose nodes come and go.
type watch struct {
	admin admin.Admin
	say   func(format string, args ...any)
	store *store.Store
	// writes says that it may write to our topic. tended is when it last tried to bring the reservations up to date.
	writes     bool
	tended     time.Time
	cannotTend bool
	// heed, unless nil, is told after each observation what is awaited. While it says paused, no wait runs out.
	heed   func(ctx context.Context, c *cluster.Cluster, obstacle string) (paused bool, err error)
	said   string
	saidAt time.Time
	// rested is when a wait was last paused.
	rested time.Time
}

func newWatch(s *runs.Session, dryRun bool) watch {
	return watch{admin: s.Admin, say: s.Say, store: s.Runs, writes: !dryRun && !s.Runs.Topic.Shunned}
}

func (w *watch) observe(ctx context.Context) (sight, error) {
	c, err := w.admin.Observe(ctx, cluster.Everything().WithQuorum())
	if err != nil {
		return sight{}, err
	}
	return sight{Cluster: c, reserved: w.reservations(ctx, c)}, nil
}

// reservations returns those in force. Whoever can write goes by the record, which no host's clock bears on.
func (w *watch) reservations(ctx context.Context, c *cluster.Cluster) []marks.Reservation {
	topic, now := w.store.Topic, w.admin.Now()
	canWrite := w.writes && topic.Unwritable == nil && len(marks.Recorded(topic.Ledger)) > 0
	if canWrite && (now.Sub(w.tended) >= tendEvery || marks.NeedTending(topic.Ledger, c)) {
		w.tended, w.cannotTend = now, marks.Tend(ctx, topic.Ledger) != nil
	}
	if !canWrite || w.cannotTend {
		return marks.Reserved(c, now)
	}
	return marks.Recorded(topic.Ledger)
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
			began, w.rested = w.admin.Now(), w.admin.Now()
		case why != "" && limit >= 0 && w.admin.Now().Sub(began) >= limit:
			return gaveUp(why)
		}
		if !paused {
			w.sayWaiting(why)
		}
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
	unknown := cluster.Without(ids, slices.Concat(nodesOf(c), c.UnseenVoters))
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

// checkIgnored refuses a name or a glob that matches no topic, not even one of which only the logs can be seen.
func checkIgnored(c *cluster.Cluster, patterns []string) error {
	_, err := c.MatchTopics(lists.Filter(patterns, func(pattern string) bool {
		return !slices.ContainsFunc(c.HiddenTopics(), stop{ignored: []string{pattern}}.ignores)
	}))
	if err != nil {
		return exit.Refuse("--ignore-topics: %w", err)
	}
	return nil
}
