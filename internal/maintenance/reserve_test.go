package maintenance_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/maintenance"
	"kafka/internal/marks"
	"kafka/internal/runs"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/simhost"
)

func (s *site) wantAnswer(id int32, want string) *maintenance.Verdict {
	v, p := s.okToStop(nodes(id))
	p.Exits(exit.OK)
	s.Want("the answer, and whether it is reserved", []any{id, v.Answer, v.Reserved}, []any{id, want, want == "yes"})
	return v
}

func (s *site) as(work func(context.Context, *runs.Session, *cluster.Cluster) error) {
	s.host().Start(func(ctx context.Context, session *runs.Session, _ *simhost.Process) error {
		c, err := session.Observe(ctx, cluster.Everything().WithQuorum())
		if err != nil {
			return err
		}
		return work(ctx, session, c)
	}).Exits(exit.OK)
}

func (s *site) reserved() (ids []int32) {
	s.as(func(_ context.Context, session *runs.Session, _ *cluster.Cluster) error {
		ids = marks.Nodes(marks.Recorded(session.Runs.Topic.Ledger))
		return nil
	})
	return ids
}

func (s *site) electPreferredLeaders() {
	s.as(func(ctx context.Context, session *runs.Session, c *cluster.Cluster) error {
		session.Elect(ctx, cluster.PartitionsIn(c.Partitions))
		return nil
	})
}

func TestAReservationEnds(t *testing.T) {
	unwatched := func(s *site, id int32) {
		s.stop(id)
		s.RunFor(5 * time.Second)
		s.start(id)
		s.RunFor(5 * time.Second)
	}
	for name, end := range map[string]func(s *site, id, other int32){
		"when the node is back": func(s *site, id, other int32) {
			s.stop(id)
			s.RunFor(5 * time.Second)
			s.wantAnswer(other, "wait")
			s.Skip(time.Hour)
			s.wantAnswer(other, "wait")
			s.Want("reserved while it is down", s.reserved(), []int32{id})
			s.start(id)
			s.RunFor(5 * time.Second)
		},
		"after a restart that nobody watched": func(s *site, id, _ int32) { unwatched(s, id) },
		"after that and an election": func(s *site, id, _ int32) {
			unwatched(s, id)
			s.electPreferredLeaders()
		},
		"if the node never goes": func(s *site, _, other int32) {
			s.Skip(4*time.Minute + 30*time.Second)
			s.wantAnswer(other, "wait")
			s.Skip(30 * time.Second)
		},
		"when it is released": func(s *site, id, _ int32) {
			s.as(func(ctx context.Context, session *runs.Session, _ *cluster.Cluster) error {
				released, err := maintenance.Release(ctx, session, []int32{id, 6}, false)
				s.Want("released", len(released.Reservations), 1)
				return err
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			for seed, pair := range [][2]int32{{2, 3}, {1, 2}, {101, 102}} {
				s := newSite(t, uint64(seed), false)
				s.wantAnswer(pair[0], "yes")
				s.wantAnswer(pair[0], "yes")
				s.wantAnswer(pair[1], "wait")
				end(s, pair[0], pair[1])
				s.wantAnswer(pair[1], "yes")
			}
		})
	}
}

func TestAReservationOutlastsWhatOnlyLooksLikeItsStop(t *testing.T) {
	for name, stage := range map[string]func(*site){
		"the node was starting when it was reserved": func(s *site) {
			s.stop(5)
			s.wantAnswer(5, "yes")
			s.wantAnswer(6, "wait")
			s.start(5)
			s.RunFor(5 * time.Second)
		},
		"the node did not answer for a moment": func(s *site) {
			s.wantAnswer(5, "yes")
			s.Broker(5).Dead = true
			s.wantAnswer(6, "wait")
			s.Broker(5).Dead = false
		},
		"a broker with a clock that is ahead has come to lead our topic": func(s *site) {
			s.wantAnswer(5, "yes")
			p := s.topic.Partition()
			p.Leader, p.LeaderEpoch = 2, p.LeaderEpoch+1
			s.RunFor(time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1, false)
			stage(s)
			s.wantAnswer(6, "wait")
			s.Skip(6 * time.Minute)
			s.wantAnswer(6, "yes")
		})
	}
}

// The host that asks for 6 sees node 5 down, and freezes. Meanwhile 5 comes back, and is reserved again.
func TestAnOldObservationEndsNoReservation(t *testing.T) {
	for delay := range 60 {
		s := newSite(t, 1, false)
		s.wantAnswer(5, "yes")
		s.stop(5)
		var v *maintenance.Verdict
		asking := s.ask(s.host(), nodes(6), &v)
		s.RunFor(time.Duration(delay) * 5 * time.Millisecond)
		asking.Frozen = time.Minute
		s.RunFor(time.Second)
		s.start(5)
		s.RunFor(5 * time.Second)
		s.wantAnswer(5, "yes")
		asking.Finish()
		s.wantAnswer(6, "wait")
	}
}

func TestAFrozenHostGetsNoYesThatHasRunOut(t *testing.T) {
	for delay := range 60 {
		s := newSite(t, 0, false)
		var first *maintenance.Verdict
		asking := s.ask(s.host(), nodes(5), &first)
		s.RunFor(1600*time.Millisecond + time.Duration(delay)*10*time.Millisecond)
		if asking.Ended {
			continue
		}
		asking.Frozen = 6 * time.Minute
		s.RunFor(5*time.Minute + 30*time.Second)
		if asking.Ended { // it made no further request
			continue
		}
		second, _ := s.okToStop(nodes(6))
		asking.Finish()
		s.Want("both heard yes", first.OK && second.OK, false)
	}
}

func TestADryRunOnlyAsks(t *testing.T) {
	s := newSite(t, 1, false)
	v, _ := s.okToStop(maintenance.StopOptions{Nodes: []int32{1}, DryRun: true})
	s.Want("yes, reserved, and topics", []any{v.OK, v.Reserved, len(s.Topics)}, "[true false 1]")
	s.wantAnswer(2, "yes")
	records := len(s.topic.Records)
	v, _ = s.okToStop(maintenance.StopOptions{Nodes: []int32{1}, DryRun: true})
	s.Want("the answer, and records", []any{v.Answer, len(s.topic.Records)}, []any{"wait", records})
}

func TestAYesThatCannotBeReservedSaysSo(t *testing.T) {
	for words, stage := range map[string]func(*site){
		"denied":     func(s *site) { s.topic.Refused = true },
		"offline":    func(s *site) { s.Add(cluster.RunsTopic, 0, 0, 2); s.stop(2) },
		"be written": func(s *site) { s.Add(cluster.RunsTopic, 0, 0, 1, 2); s.setMinISR(cluster.RunsTopic, 2); s.stop(2) },
		"be used":    func(s *site) { s.topic.Flaky = 1 },
	} {
		s := newSite(t, 1, false)
		stage(s)
		s.RunFor(time.Second)
		v, _ := s.okToStop(nodes(5))
		s.Want(v.NotReserved, []bool{v.OK, v.Reserved, strings.Contains(v.NotReserved, words)}, "[true false true]")
	}
}

func TestARollAndARetirementWaitForAReservedStop(t *testing.T) {
	s := newSite(t, 1, false)
	s.wantAnswer(2, "yes")
	roll := s.restart(s.host(), maintenance.RestartOptions{Nodes: []int32{1}})
	s.RunFor(4 * time.Minute)
	s.Want("commands", s.commands, "[]")
	roll.Exits(exit.OK, "kafka release 2")
	s.Want("reserved", s.reserved(), "[]")

	s.wantAnswer(2, "yes")
	var r *maintenance.Retirement
	drain := s.retire(s.host(), &r, 5)
	s.RunFor(4 * time.Minute)
	s.Want("moves", s.Submitted, "[]")
	drain.Exits(exit.OK, "broker 2 may stop")
}

// Each host loops over "ok-to-stop && stop && start" for a node of its own, and on some seeds one rolls the rest.
func TestHostsThatLoopOverTheirStopsDoNoHarm(t *testing.T) {
	stops := 0
	for seed := range 12 * *seeds {
		s := newSite(t, seed, seed%3 == 0)
		s.topic.Flaky = float64(seed%2) * 0.03
		ids := []int32{1, 2, 3, 4, 5, 6, 101, 102}
		if s.ZooKeeper {
			ids = ids[:6]
		}
		if seed%4 == 1 {
			s.restart(s.host(), maintenance.RestartOptions{Nodes: ids[:2], MaxWait: time.Hour})
			ids = ids[2:]
		}
		looping := len(ids)
		for _, id := range ids {
			host := s.host()
			host.Skew, host.Chill, host.Fragility = time.Duration(s.Random.IntN(21)-10)*time.Minute, 0.01, 0.002
			s.Spawn(0, func(a *sim.Actor) {
				stops += s.loop(a, host, id)
				looping--
			})
		}
		s.RunUntil("the loops to end", func() bool { return looping == 0 })
		s.KillAll()
	}
	if t.Log(stops, "stops"); stops < 100 {
		t.Error("the seeds try too little")
	}
}

func (s *site) loop(a *sim.Actor, host *simhost.Host, id int32) (stops int) {
	for until := a.Now().Add(20 * time.Minute); stops < 2 && a.Now().Before(until); {
		var v *maintenance.Verdict
		for p := s.ask(host, nodes(id), &v); !p.Ended; {
			a.Wait(500 * time.Millisecond)
		}
		if v != nil && v.OK && v.Reserved {
			a.Wait(time.Duration(s.Random.IntN(30)) * time.Second)
			_ = s.bounce(a, id)
			stops++
		} else if v != nil && v.OK {
			s.Log("node %d is not reserved: %s", id, v.NotReserved)
		}
		a.Wait(time.Duration(s.Random.IntN(20_000)) * time.Millisecond)
	}
	return stops
}
