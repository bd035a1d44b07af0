package executor

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/placement/preflight"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/sketch"
)

var steeringSeeds = flag.Uint64("layouts", 1, "how many seeds of each layout and link the steering is tried on")

func byDefault() journal.Settings {
	return journal.Settings{Throttle: journal.ThrottleAuto, Headroom: 50 * mb, MaxMoves: 5}
}

func unsteered() journal.Settings {
	s := byDefault()
	s.MaxLatencyMillis = journal.LatencyOff
	return s
}

// routes gives the replicas of the nth partition of a plan, before and after. In "narrow" the receiver's own link is
// as slow as each sender's.
var routes = map[string]func(n int32) (from, to []int32){
	"pair":   func(int32) (from, to []int32) { return []int32{1, 3}, []int32{1, 2} },
	"fill":   func(n int32) (from, to []int32) { return []int32{1 + n%3, 1 + (n+1)%3}, []int32{1 + n%3, 4} },
	"narrow": func(n int32) (from, to []int32) { return []int32{1 + n%3, 1 + (n+1)%3}, []int32{1 + n%3, 4} },
	"drain": func(n int32) (from, to []int32) {
		return []int32{1, 2 + n%3}, []int32{2 + (n+1)%3, 2 + n%3}
	},
}

// scene is a plan beside live traffic on brokers 1 to 3. Half of a link carries it in so many seconds.
type scene struct {
	seed    uint64
	route   string
	link    int64
	seconds int64
}

func (sc scene) stage(t *testing.T) (*sim.Simulation, []cluster.Assignment) {
	s := sim.New(t, sc.seed, 4, "/a")
	t.Cleanup(s.KillAll)
	s.UseLinks(sc.link)
	if sc.route == "narrow" {
		s.Broker(4).Receives = sc.link
	}
	live := min(sc.link, 20*mb) / (20 + s.Random.Int64N(40))
	for n := range int32(3) {
		s.Add("live", 10*mb, live, 1+n, 1+(n+1)%3, 1+(n+2)%3)
	}
	var plan []cluster.Assignment
	partitions := 5 + s.Random.Int64N(8)
	for n := range int32(partitions) {
		from, to := routes[sc.route](n)
		p := s.Add("orders", sc.link/2*sc.seconds/partitions*(50+s.Random.Int64N(100))/100, live/20, from...)
		plan = append(plan, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: to})
	}
	s.RunFor(12 * time.Second)
	return s, plan
}

type outcome struct {
	*operator
	p99, took time.Duration
}

func (o outcome) String() string {
	return fmt.Sprintf("p99 %s in %s", o.p99, o.took.Round(100*time.Millisecond))
}

// move carries the plan out, and calls each of the others as it begins.
func (sc scene) move(t *testing.T, settings journal.Settings, others ...func(*sim.Simulation)) outcome {
	s, plan := sc.stage(t)
	for _, other := range others {
		other(s)
	}
	began := s.Now()
	o := operate(s, "run", plan, nil, settings)
	s.RunUntil("the copies", func() bool { return o.Ended && len(s.State().Moving()) == 0 })
	return outcome{o, s.P99(began), s.Now().Sub(began)}
}

// By hand is how Apache's tool is used: everything at once, at half the link. Here it takes no time to start.
func TestClientsFeelLessThanByHandAndItTakesNoLonger(t *testing.T) {
	for route := range routes {
		for _, link := range []int64{6 * mb, 50 * mb} {
			for seed := range *steeringSeeds {
				t.Run(fmt.Sprint(route, link/mb, "/", seed), func(t *testing.T) {
					sc, byHand := scene{seed, route, link, 60}, fixed(link/2, 1)
					byHand.Detach = true
					ours, most := sc.move(t, byDefault()), sc.move(t, byHand)
					t.Logf("%v: %v; by hand %v", sc, ours, most)
					if route == "fill" || route == "narrow" {
						// By hand, three senders share half a link, so writes seldom wait for more than a fetch or two.
						fetch := time.Second << 20 / time.Duration(link)
						most.p99, most.took = max(most.p99, journal.DefaultMaxLatency+4*fetch), most.took*5/4
					}
					if ours.p99 > most.p99 || ours.took > most.took+2*time.Second {
						t.Errorf("%v, and at most %v", ours, most)
					}
				})
			}
		}
	}
}

func TestWhereNobodyIsHurtARunIsHardlySlower(t *testing.T) {
	quickLinks := func(s *sim.Simulation) {
		for _, b := range s.Brokers {
			b.Sends = 500 * mb
		}
	}
	noClients := func(s *sim.Simulation) {
		for _, p := range s.Partitions {
			p.BytesInPerSec = 0
		}
	}
	for _, route := range []string{"pair", "fill", "drain"} {
		for name, change := range map[string]func(*sim.Simulation){"quick links": quickLinks, "no clients": noClients} {
			for seed := range *steeringSeeds {
				sc := scene{seed, route, 100 * mb, 20}
				ours, before := sc.move(t, byDefault(), change), sc.move(t, unsteered(), change)
				t.Logf("%v with %s: %v; unsteered %v", sc, name, ours, before)
				if ours.took > before.took+max(before.took/10, 5*time.Second) {
					t.Errorf("%v with %s: %v, and unsteered %v", sc, name, ours, before)
				}
			}
		}
	}
}

// longCopy is one large partition that goes from broker 1 to 2, behind which the live ones wait.
func longCopy(t *testing.T, seed uint64, link int64, settings journal.Settings) (*sim.Simulation, *operator) {
	s, _ := scene{seed, "pair", link, 1}.stage(t)
	s.Add("large", 1e12, 0, 1, 3)
	return s, operate(s, "run", sketch.Plan("large-0 1,2"), nil, settings)
}

// speedOver lets time pass, and returns what broker 2 gained in a second.
func speedOver(s *sim.Simulation, span time.Duration) int64 {
	before := s.Used(2, "/a")
	s.RunFor(span)
	return (s.Used(2, "/a") - before) / int64(span.Seconds())
}

func TestTheSteeringSettles(t *testing.T) {
	for seed := range *steeringSeeds {
		for _, link := range []int64{6 * mb, 30 * mb} {
			s, o := longCopy(t, seed, link, byDefault())
			s.RunFor(2 * time.Minute)
			writes, since := 0, s.Now()
			s.Meanwhile = func(*sim.Actor, string, any) { writes++ }
			var speeds []int64
			for range 4 {
				speeds = append(speeds, speedOver(s, 30*time.Second))
			}
			t.Logf("seed %d at %d: speeds %v, %d writes, p99 %s", seed, link, speeds, writes, s.P99(since))
			slowest, fastest := slices.Min(speeds), slices.Max(speeds)
			s.Want(fmt.Sprint("steady and over half the link at ", speeds), slowest > link/2 && fastest < slowest*5/4, true)
			s.Want(fmt.Sprint("few changes of config in two minutes: ", writes), writes < 40, true)
			s.Want(fmt.Sprint("a p99 near the budget: ", s.P99(since)), s.P99(since) < 2*journal.DefaultMaxLatency, true)
			last := o.readings[len(o.readings)-1]
			s.Want("slowed for", last.SlowedFor[0], 1)
			s.Want("progress has the latency", last.Latency > 0 && last.WorstLatency >= last.Latency, true)
			s.Want(fmt.Sprint("time left: ", last.Left), last.Left > 1e12/time.Duration(link)*time.Second, true)
			s.Want("told why", o.heard("where writes wait behind the copies"), true)
		}
	}
}

func TestBacksOffWithinSecondsAndRecovers(t *testing.T) {
	for seed := range 2 + *steeringSeeds {
		backsOffAndRecovers(t, seed)
	}
}

func backsOffAndRecovers(t *testing.T, seed uint64) {
	s, _ := longCopy(t, seed, 400*mb, byDefault())
	s.RunFor(30*time.Second + time.Duration(s.Random.IntN(1000))*time.Millisecond)
	s.Want("at first it has the headroom", speedOver(s, 20*time.Second) > 45*mb, true)
	s.Broker(1).Sends = 8 * mb
	s.RunFor(4 * time.Second)
	s.Want("backed off", speedOver(s, 4*time.Second) < 4*mb, true)
	// With no pause a write would take 1.6 s.
	since := s.Now()
	speed := speedOver(s, time.Minute)
	t.Logf("on the slow link, p99 %s at %d", s.P99(since), speed)
	s.Want(fmt.Sprint("on the slow link, p99 ", s.P99(since), " at ", speed),
		s.P99(since) < time.Second && speed > 4*mb, true)
	s.Broker(1).Sends = 400 * mb
	s.RunFor(2 * time.Minute)
	s.Want("it has the headroom again", speedOver(s, 20*time.Second) > 45*mb, true)
}

// Broker 3 follows the live partitions and takes no part in the copy, so its slowness is nothing to do with the run.
func TestANoisyBaselineCannotStallARun(t *testing.T) {
	noises := map[string]func(*sim.Simulation) (slowness, span time.Duration){
		"a little": func(*sim.Simulation) (_, _ time.Duration) { return 30 * time.Millisecond, time.Hour },
		"steady":   func(*sim.Simulation) (_, _ time.Duration) { return 700 * time.Millisecond, time.Hour },
		"jitter": func(s *sim.Simulation) (_, _ time.Duration) {
			return time.Duration(s.Random.ExpFloat64() * float64(80*time.Millisecond)), 200 * time.Millisecond
		},
		"bursts": func(s *sim.Simulation) (_, _ time.Duration) {
			if s.Random.IntN(8) > 0 {
				return 0, 500 * time.Millisecond
			}
			return time.Duration(300+s.Random.IntN(1500)) * time.Millisecond, 500 * time.Millisecond
		},
	}
	for name, noise := range noises {
		for _, begins := range []time.Duration{0, 1500 * time.Millisecond} {
			for seed := range *steeringSeeds {
				t.Run(fmt.Sprint(name, "/", begins, "/", seed), func(t *testing.T) {
					s, _ := longCopy(t, seed, 400*mb, byDefault())
					s.Spawn(begins, func(a *sim.Actor) {
						for {
							slowness, span := noise(s)
							s.Broker(3).Slowness = slowness
							a.Wait(span)
						}
					})
					speed := speedOver(s, 90*time.Second)
					t.Logf("%d MB/s", speed/mb)
					s.Want(fmt.Sprint("over half of the headroom at ", speed), speed > 25*mb, true)
				})
			}
		}
	}
}

func TestAFixedRateStaysAndOnlyTheCopiesAtOnceAreSteered(t *testing.T) {
	sc := scene{1, "pair", 6 * mb, 40}
	rates := map[int64]bool{}
	watch := func(s *sim.Simulation) {
		s.Meanwhile = func(*sim.Actor, string, any) {
			rates[s.Rate(1, cluster.LeaderRateKey)], rates[s.Rate(2, cluster.FollowerRateKey)] = true, true
		}
	}
	atOnce := fixed(3*mb, 5)
	atOnce.MaxLatencyMillis = journal.LatencyOff
	ours, before := sc.move(t, fixed(3*mb, 5), watch), sc.move(t, atOnce)
	ours.Want("rates", rates, map[int64]bool{0: true, 3 * mb: true})
	ours.Want(fmt.Sprintf("%v is gentler than %v", ours, before), ours.p99 < before.p99, true)
}

func TestMaxMovesStaysACeiling(t *testing.T) {
	settings := byDefault()
	settings.MaxMoves = 1
	o := scene{1, "pair", 15 * mb, 30}.move(t, settings, func(s *sim.Simulation) { s.MaxMoves = 1 })
	o.Want("state", o.run().State, journal.Finished)
}

func TestARepairHasAHigherFloor(t *testing.T) {
	speeds := map[bool]int64{}
	for _, repair := range []bool{false, true} {
		s, _ := scene{1, "pair", 6 * mb, 1}.stage(t)
		if s.Add("large", 1e12, 0, 1, 4); repair {
			s.Fence(4)
		}
		operate(s, "run", sketch.Plan("large-0 1,2"), nil, byDefault())
		s.RunFor(20 * time.Second)
		speeds[repair] = speedOver(s, 40*time.Second)
	}
	if speeds[false] > 4500_000 || speeds[true] < 4500_000 {
		t.Errorf("a move and a repair went at %v", speeds)
	}
}

func TestThreadsWithNoLiveWritesGoFirst(t *testing.T) {
	s := fourBrokers(t)
	s.UseLinks(6 * mb)
	s.Broker(2).Fetchers = 2
	live := s.Add("live", mb, 100_000, 1, 2)
	var plan []cluster.Assignment
	for size := range int64(4) {
		p := s.Add("orders", (10+size)*mb, 0, 1)
		plan = append(plan, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: []int32{1, 2}})
	}
	operate(s, "run", plan, nil, byDefault()).finish()
	// By Java's hashCode, live-0 and the even partitions of orders fall on different threads.
	s.Want("the threads", []int{live.FetcherThread(2), plan[0].FetcherThread(2)}, []int{0, 1})
	s.Want("order", s.Submitted, []string{"orders-0", "orders-2", "orders-1", "orders-3"})
}

func TestThePreviewAdvisesMoreFetchersOnlyWhereTheyHelp(t *testing.T) {
	const advice = "--entity-name 2 --add-config num.replica.fetchers=2"
	for text, advised := range map[string]bool{
		"orders-0 1 size=9GB\nlive-0 1,2\nlive-1 1,2": true,
		"orders-0 1 size=1MB\nlive-0 1,2\nlive-1 1,2": false,
		"orders-0 1 size=9GB\nlive-0 2,1\nlive-1 2,1": false,
		"orders-0 1 size=9GB\norders-2 1,2":           false,
	} {
		c, plan := sketch.Cluster("broker 1\nbroker 2\n"+text), sketch.Plan("orders-0 1,2")
		c.Broker(2).Replication.Fetchers = 1
		notes := Foresee(c, plan, preflight.Measure(c, plan), byDefault()).Notes
		if strings.Contains(fmt.Sprint(notes), advice) != advised {
			t.Errorf("%q has the notes %q", text, notes)
		}
	}
}
