package latency

import (
	"context"
	"fmt"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/testkit/sketch"
)

const ms = time.Millisecond

// script is a cluster whose offsets are functions of the time. By default each is the time in milliseconds.
type script struct {
	elapsed time.Duration
	// follows returns the time that a follower has got to, and written the same for the leader.
	follows func(leader, follower int32, now time.Duration) time.Duration
	written func(now time.Duration) time.Duration
	took    func(now time.Duration) time.Duration
	frozen  int32
	state   *cluster.Cluster

	requests, largest int
}

func (s *script) Now() time.Time { return time.Unix(0, 0).Add(s.elapsed) }

func (s *script) Sleep(_ context.Context, d time.Duration) error {
	s.elapsed += d
	return nil
}

func (s *script) logEnd(p *cluster.Partition, broker int32) int64 {
	at := s.elapsed
	if broker != p.Leader && s.follows != nil {
		at = s.follows(p.Leader, broker, at)
	}
	if s.written != nil {
		at = s.written(at)
	}
	return (time.Hour + at).Milliseconds()
}

func (s *script) ReadEnds(_ context.Context, q cluster.EndsQuery) <-chan cluster.Ends {
	s.requests, s.largest = s.requests+2, max(s.largest, len(q.Held))
	answer := make(chan cluster.Ends, 1)
	ends := cluster.Ends{Took: ms}
	if s.took != nil {
		ends.Took = s.took(s.elapsed)
	}
	for _, tp := range q.Held {
		ends.LogEnds = append(ends.LogEnds, s.logEnd(s.state.Partition(tp), q.Broker))
	}
	for _, tp := range q.Led {
		p := s.state.Partition(tp)
		mark := s.logEnd(p, q.Broker)
		for _, broker := range p.ISR {
			mark = min(mark, s.logEnd(p, broker))
		}
		ends.HighWatermarks = append(ends.HighWatermarks, mark)
	}
	if q.Broker != s.frozen {
		answer <- ends
	}
	return answer
}

func (s *script) measure(t *testing.T, span time.Duration) Reading {
	t.Helper()
	r, err := Measure(t.Context(), s, s.state, span)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

const threeBrokers = "broker 1\nbroker 2\nbroker 3\n"

const ring = threeBrokers + "t-0 1,2,3\nt-1 2,3,1\nt-2 3,1,2\n"

// behind makes the pairs that pass the test trail by so long.
func behind(by time.Duration, is func(leader, follower int32) bool) func(_, _ int32, _ time.Duration) time.Duration {
	return func(leader, follower int32, now time.Duration) time.Duration {
		if is(leader, follower) {
			return now - by
		}
		return now
	}
}

func wantNear(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if got > want+2*ms || got < want-2*shortestPeriod {
		t.Errorf("%s is %s, want up to %s", what, got, want)
	}
}

func TestASlowFollowerShowsInItsPairsAndTheirLeaders(t *testing.T) {
	s := script{state: sketch.Cluster(ring), follows: behind(300*ms, func(_, f int32) bool { return f == 3 })}
	r := s.measure(t, 3*time.Second)
	wantNear(t, "commit time on 1", r.Commit[1].Median, 300*ms)
	wantNear(t, "commit time on 3", r.Commit[3].Worst, 0)
	wantNear(t, "follow time of 3", r.Follow[Pair{1, 3}].Worst, 300*ms)
	wantNear(t, "follow time of 2", r.Follow[Pair{1, 2}].Worst, 0)
	wantNear(t, "five requests in turn", r.Commit[1].Queued, 5*300*ms)
}

func TestStallsWithPausesBetweenThemDoNotAddUp(t *testing.T) {
	s := script{state: sketch.Cluster(ring), follows: func(_, _ int32, now time.Duration) time.Duration {
		if into := now % (500 * ms); into < 200*ms {
			return now - into
		}
		return now
	}}
	times := s.measure(t, 5*time.Second).Commit[1]
	wantNear(t, "the worst", times.Worst, 200*ms)
	wantNear(t, "five requests in turn", times.Queued, 200*ms)
	wantNear(t, "the median", times.Median, 0)
}

func TestASampleWeighsAsMuchAsTheTimeItStandsFor(t *testing.T) {
	var all []wait
	for i := range 20 {
		all = append(all, wait{begun: time.UnixMilli(int64(25 * i)), length: ms, live: true})
	}
	all = append(all, wait{begun: time.UnixMilli(500), length: time.Second}, wait{begun: time.UnixMilli(1500)})
	if times, _ := timesOf(all, time.Time{}); times.Median != time.Second {
		t.Errorf("with a stall for two thirds of the time, the median is %s", times.Median)
	}
}

func TestWithoutTrafficOrAnAnswerNothingIsKnown(t *testing.T) {
	idle := script{state: sketch.Cluster(ring), written: func(time.Duration) time.Duration { return 0 }}
	if r := idle.measure(t, Glance); len(r.Commit)+len(r.Follow) > 0 {
		t.Errorf("an idle cluster reads %+v", r)
	}
	frozen := script{state: sketch.Cluster(ring), frozen: 2}
	r := frozen.measure(t, Glance)
	_, commits := r.Commit[2]
	if _, follows := r.Follow[Pair{1, 2}]; commits || follows || r.Answer[2] != Glance {
		t.Errorf("a frozen broker reads %+v", r)
	}
}

// Its high watermark stands still however quick the brokers are, and writes with acks=1 still arrive.
func TestAPartitionUnderMinISRIsNotTimed(t *testing.T) {
	s := script{state: sketch.Cluster(threeBrokers + "short-0 1,2 minisr=2 isr=1\nt-0 2,3")}
	r := s.measure(t, Glance)
	if _, timed := r.Commit[1]; timed || len(r.Commit) != 1 {
		t.Errorf("it reads %+v", r)
	}
}

func TestTheCostDoesNotGrowWithThePartitions(t *testing.T) {
	few, many := script{state: sketch.Large(30, 6_000), frozen: -1}, script{state: sketch.Large(30, 60_000), frozen: -1}
	few.measure(t, Glance)
	if r := many.measure(t, Glance); len(r.Commit) != 30 {
		t.Errorf("%d of 30 leaders were timed", len(r.Commit))
	}
	if many.requests != few.requests || many.requests > requestsPerSec/2 || many.largest > 3*mostBlind {
		t.Errorf("%d requests of up to %d partitions, and %d for a tenth", many.requests, many.largest, few.requests)
	}
}

func TestEveryLiveFetcherThreadIsSampled(t *testing.T) {
	c := sketch.Large(3, 3000)
	for i := range c.Brokers {
		c.Brokers[i].Replication.Fetchers = 20
	}
	live := map[cluster.Fetcher]bool{}
	for i := range c.Partitions {
		p := &c.Partitions[i]
		p.BytesInPerSec, live[c.FetcherOf(p, p.Replicas[1])] = int64(1+i), true
	}
	for _, p := range choose(c, nil) {
		delete(live, c.FetcherOf(p, p.Replicas[1]))
	}
	if len(live) > 0 {
		t.Errorf("left out: %v", live)
	}
}

func TestWhoIsBlamed(t *testing.T) {
	follower := func(id int32) func(_, _ int32) bool { return func(_, f int32) bool { return f == id } }
	leader := func(id int32) func(_, _ int32) bool { return func(l, _ int32) bool { return l == id } }
	hung := func(_, f int32, now time.Duration) time.Duration {
		if f == 3 {
			return -time.Minute
		}
		return now
	}
	const without3 = threeBrokers + "t-0 1,2,3 isr=1,2\nt-1 2,3,1 isr=2,1\n"
	for name, c := range map[string]struct {
		script
		text, want string
	}{
		"nobody":                {script{}, ring, "[]"},
		"a distant follower":    {script{follows: behind(120*ms, follower(3))}, ring, "[]"},
		"a slow follower":       {script{follows: behind(time.Second, follower(3))}, ring, "[3]"},
		"a leader's slow link":  {script{follows: behind(time.Second, leader(2))}, ring, "[2]"},
		"a frozen broker":       {script{frozen: 2}, ring, "[2]"},
		"a hung disk":           {script{follows: hung}, ring, "[3]"},
		"the same, out of sync": {script{follows: hung}, without3, "[3]"},
		"one that catches up":   {script{follows: behind(time.Minute, follower(3))}, without3, "[]"},
		"all":                   {script{follows: behind(time.Second, func(_, _ int32) bool { return true })}, ring, "[]"},
		"two of three":          {script{follows: behind(time.Second, func(_, f int32) bool { return f != 1 })}, ring, "[]"},
		"one link": {script{follows: behind(time.Second, func(l, f int32) bool { return l+f == 3 })},
			ring, "[]"},
		"either end": {script{follows: behind(time.Second, leader(1))}, threeBrokers + "t-0 1,2", "[]"},
		"the sender of a move": {script{follows: behind(time.Second, leader(1))},
			"broker 4\n" + ring + "t-3 1,4 adding=4", "[]"},
		"a leader that outruns all": {script{follows: behind(time.Minute, leader(1))},
			threeBrokers + "t-0 1,2,3 isr=1\nt-1 2,3,1\nt-2 3,1,2", "[1]"},
	} {
		c.state = sketch.Cluster(c.text)
		suspects := Slow(c.state, c.measure(t, Glance))
		if got := fmt.Sprint(lists.Map(suspects, func(s Suspect) int32 { return s.Broker })); got != c.want {
			t.Errorf("%s: blamed %v, want %s", name, suspects, c.want)
		}
	}
}

func TestAThrottledRefillThatStandsStillIsNotAHungDisk(t *testing.T) {
	s := script{state: sketch.Cluster(threeBrokers + "t-0 1,2,3 isr=1,2\nt-1 2,3,1 isr=2,1\n")}
	s.state.Configs.Topics = map[string]cluster.Settings{"t": {cluster.FollowerListKey: "*"}}
	s.follows = func(_, follower int32, now time.Duration) time.Duration {
		return map[int32]time.Duration{1: now, 2: now, 3: -time.Minute}[follower]
	}
	if suspects := Slow(s.state, s.measure(t, Glance)); len(suspects) > 0 {
		t.Errorf("blamed %v", suspects)
	}
}

func TestALargeClusterCanHaveTwoSlowBrokers(t *testing.T) {
	s := script{state: sketch.Large(30, 300), frozen: -1}
	s.follows = behind(time.Second, func(_, follower int32) bool { return follower == 4 || follower == 20 })
	if got := Slow(s.state, s.measure(t, Glance)); len(got) != 2 || got[0].Broker != 4 || got[1].Broker != 20 {
		t.Errorf("blamed %v", got)
	}
}

func TestAnswersThatAreHeldUpShowHowLongALinkIsFull(t *testing.T) {
	for name, c := range map[string]struct {
		first, second, rest time.Duration // each for a part of every second: two fifths, one fifth, two fifths
		want                float64
	}{
		"a full link":           {20 * ms, ms, ms, 0.4},
		"other work besides":    {24 * ms, 6 * ms, ms, 0.4},
		"a broker that is far":  {20 * ms, 22 * ms, 18 * ms, 0},
		"a broker that jitters": {3 * ms, 4 * ms, ms, 0},
	} {
		s := script{state: sketch.Cluster(ring), took: func(now time.Duration) time.Duration {
			return []time.Duration{c.first, c.first, c.second, c.rest, c.rest}[now%time.Second/(200*ms)]
		}}
		if got := s.measure(t, 3*time.Second).Commit[1].Delayed; got < c.want-0.02 || got > c.want+0.02 {
			t.Errorf("%s: delayed for %.2f of the time, want %.2f", name, got, c.want)
		}
	}
}
