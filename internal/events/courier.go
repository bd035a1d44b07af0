package events

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/ledger"
	"kafka/internal/lists"
)

const (
	postsNote = ledger.Aside + "posts"
	// A courier begins no post after postingTime, and the others leave the posts to it for postingLease.
	postingTime  = 10 * time.Second
	postingLease = time.Minute
	// Nothing older than staleAfter is posted, or where nothing has been posted before, than firstReach.
	staleAfter = cluster.Day
	firstReach = 5 * time.Minute
)

// Post sends one event.
type Post func(context.Context, Event) error

// posts is how far the timeline has been posted.
type posts struct {
	// Next is the position of the first event that may be owed.
	Next int64 `json:"next"`
	// Settled is the digest of a State as of which nothing was owed.
	Settled string `json:"settled,omitempty"`
	// Posting is when a courier began that has not ended.
	Posting time.Time `json:"posting,omitzero"`
}

// isPosted reports whether the webhook hears of an event of the timeline.
func isPosted(e Event) bool {
	always := []Kind{
		BrokerDown, BrokerUp, LogDirFailed, LogDirBack, NeedsPerson, Resolved, HealerActed, RunTakenOver, RunEnded,
	}
	return slices.Contains(always, e.Kind) || (e.Kind == RunStarted && e.Remedy != "")
}

// digest changes with each event that is posted, so that the log need not be read to learn that there is none.
func digest(l *ledger.Ledger) string {
	told := ledger.Read[board](l, boardNote).Told
	if told == "" && len(l.State.Runs) == 0 {
		return ""
	}
	sum := fnv.New64a()
	fmt.Fprint(sum, told)
	for _, e := range l.State.Runs {
		fmt.Fprint(sum, e.ID, e.Claim.Name, e.Outcome)
	}
	return fmt.Sprintf("%x", sum.Sum64())
}

// MayOwe reports whether there may be something to post, as of the last reading of the ledger.
func MayOwe(l *ledger.Ledger) bool { return digest(l) != ledger.Read[posts](l, postsNote).Settled }

// Deliver posts what the webhook is owed, in order, unless another process is at it. A post is recorded after it is
// made, so a failure or a kill repeats it and never loses it. It writes only notes that outdate no healer's decision.
func Deliver(ctx context.Context, l *ledger.Ledger, post Post) error {
	err := l.Refresh(ctx)
	if errors.Is(err, owntopic.ErrAbsent) {
		return nil
	}
	c := courier{ledger: l, feed: NewFeed(l), post: post, until: l.Now().Add(postingTime)}
	for goesOn := true; goesOn && err == nil && MayOwe(l) && l.Now().Before(c.until); {
		goesOn, err = c.round(ctx)
	}
	return err
}

type courier struct {
	ledger *ledger.Ledger
	feed   *Feed
	post   Post
	until  time.Time
	// read holds the events so far that are of a kind to be posted.
	read []Event
}

func (c *courier) round(ctx context.Context) (goesOn bool, err error) {
	l := c.ledger
	if err := l.Touch(ctx); err != nil { // for a broker's time
		return false, err
	}
	isTaken := func() bool { return isWithin(ledger.Read[posts](l, postsNote).Posting, l.Time(), postingLease) }
	if isTaken() {
		return false, nil
	}
	began := l.Now()
	fresh, err := c.feed.Next(ctx)
	if err != nil {
		return false, err
	}
	c.read, c.until = append(c.read, lists.Filter(fresh, isPosted)...), c.until.Add(l.Now().Sub(began))
	if isTaken() {
		return false, nil
	}
	owed, done := c.owed(), posts{Next: positionOf(l.State.Through), Settled: digest(l)}
	if len(owed) > 0 {
		if won, err := l.ReplaceAside(ctx, postsNote, posts{Next: owed[0].position, Posting: l.Time()}, nil); !won {
			return false, err
		}
	}
	var failure error
	for i, e := range owed {
		if i == 0 || l.Now().Before(c.until) {
			if failure = c.post(ctx, e); failure == nil {
				continue
			}
		}
		done = posts{Next: e.position}
		break
	}
	// This loses if another has taken over meanwhile, whose record then stands.
	won, err := l.ReplaceAside(ctx, postsNote, done, nil)
	return won, errors.Join(failure, err)
}

func (c *courier) owed() []Event {
	l := c.ledger
	next, reach := ledger.Read[posts](l, postsNote).Next, staleAfter
	if next <= 0 || next > positionOf(l.State.Through) {
		next, reach = 0, firstReach
	}
	return lists.Filter(c.read, func(e Event) bool { return e.position >= next && l.Time().Sub(e.Time) < reach })
}
