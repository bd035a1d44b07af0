package steering

import (
	"math"
	"testing"
	"time"
)

const window = 11 * time.Second

// pass lets so many bytes a second be copied for a while under a grant, and returns the time afterwards.
func (q *quota) pass(from time.Time, lasts time.Duration, grant, speed float64) time.Time {
	end := from.Add(lasts)
	for q.grant, q.steady = grant, true; from.Before(end); from = from.Add(Look) {
		q.add(from, from.Add(Look), speed*Look.Seconds(), 0, window)
	}
	return end
}

func TestWhatAHigherGrantLeftUnusedDoesNotPassAfterACut(t *testing.T) {
	var q quota
	now := q.pass(time.Unix(0, 0), window, 50e6, 6e6)
	q.setGrant(4e6)
	if rate := q.rate(now, window, true, 50e6, math.Inf(1)); rate > 6e6 {
		t.Errorf("after 6 MB/s and a cut to 4, the rate is %.0f", rate)
	}
}

func TestAFollowersWindowBeginsWithItsOldestFetch(t *testing.T) {
	var q quota
	idle := q.pass(time.Unix(0, 0), 5*time.Second, 1e6, 0)
	now := q.pass(idle, 5*time.Second, 4e6, 4e6)
	follower, leader := q.rate(now, window, false, 4e6, math.Inf(1)), q.rate(now, window, true, 4e6, math.Inf(1))
	if math.Abs(follower-4e6) > 1 || leader > 3e6 {
		t.Errorf("for 4 MB/s after five idle seconds, a follower gets %.0f and a leader %.0f", follower, leader)
	}
}
