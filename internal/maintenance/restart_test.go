package maintenance_test

import (
	"slices"
	"testing"
	"time"

	"kafka/internal/exit"
	"kafka/internal/lists"
	"kafka/internal/maintenance"
	"kafka/internal/testkit/sim"
)

var resume = maintenance.RestartOptions{Resume: true}

func TestARollTakesEachNodeOnceAndTheActiveControllerLast(t *testing.T) {
	for _, byRack := range []bool{false, true} {
		s := newSite(t, 1, false)
		mostDown := 0
		s.command = func(a *sim.Actor, id int32) error {
			s.Spawn(2100*time.Millisecond, func(*sim.Actor) {
				mostDown = max(mostDown, len(lists.Filter(s.Brokers, func(b *sim.Broker) bool { return b.Dead })))
			})
			return s.bounce(a, id)
		}
		s.restart(s.host(), maintenance.RestartOptions{ByRack: byRack}).Exits(exit.OK)
		s.Want("the order", s.commands, "[1 4 2 5 3 6 102 103 101]")
		s.Want("two were down at once", mostDown == 2, byRack)
		s.wantLeadersAsTheyBegan()
	}
}

func TestARackIsSplitWhereItCannotStopAsOne(t *testing.T) {
	s := newSite(t, 1, true)
	s.Add("narrow", 0, 0, 1, 4)
	s.restart(s.host(), maintenance.RestartOptions{ByRack: true}).Exits(exit.OK)
	s.Want("nodes", len(s.commands), 6)
}

func TestWhatNoStopCanSpareNeedsForce(t *testing.T) {
	s := newSite(t, 1, false)
	s.Add("fragile", 0, 0, 2)
	s.restart(s.host(), maintenance.RestartOptions{}).Exits(exit.BadInput, "fragile", "--force")
	s.Want("commands and topics", []int{len(s.commands), len(s.Topics)}, []int{0, 2})
	s.restart(s.host(), maintenance.RestartOptions{Nodes: []int32{1}}).Exits(exit.OK)
	s.forced = true
	s.restart(s.host(), maintenance.RestartOptions{Force: true}).Exits(exit.OK)
	s.wantLeadersAsTheyBegan()
}

func TestARollHaltsOnABadCommandAndGoesOnWithAGoodOne(t *testing.T) {
	for words, bad := range map[string]func(*site, int32) error{
		"failed: exit status 1": func(s *site, id int32) error { s.stop(id); return errCommand },
		"has not restarted":     func(*site, int32) error { return nil },
		"is not back":           func(s *site, id int32) error { s.stop(id); return nil },
	} {
		s := newSite(t, 1, false)
		s.command = func(a *sim.Actor, id int32) error {
			if id == 2 {
				return bad(s, id)
			}
			return s.bounce(a, id)
		}
		s.restart(s.host(), maintenance.RestartOptions{}).Exits(exit.NeedsPerson, words, "--resume")
		s.restart(s.host(), maintenance.RestartOptions{ByRack: true}).Exits(exit.BadInput, "is unfinished")
		if s.command = s.bounce; words == "is not back" {
			s.start(2)
		}
		s.restart(s.host(), resume).Exits(exit.OK)
		s.Want("the order", slices.Compact(s.commands), "[1 4 2 5 3 6 102 103 101]")
		s.wantLeadersAsTheyBegan()
	}
}

func TestABrokerThatDiesUnaskedHaltsTheRoll(t *testing.T) {
	s := newSite(t, 1, false)
	s.AddBroker("c", "/a") // it holds nothing, so no partition objects
	roll := s.restart(s.host(), maintenance.RestartOptions{})
	s.RunUntil("the first command", func() bool { return len(s.commands) == 1 })
	s.Broker(7).Dead = true
	s.RunFor(5 * time.Minute)
	s.Want("commands", s.commands, "[1]")
	s.restart(s.host(), resume).Exits(exit.BadInput, "another process")
	s.Revive(7)
	roll.Exits(exit.OK, "node 7 is down")
}

func TestACancelEndsTheRoll(t *testing.T) {
	s := newSite(t, 1, false)
	roll := s.restart(s.host(), maintenance.RestartOptions{})
	s.RunUntil("the second command", func() bool { return len(s.commands) == 2 })
	s.cancel()
	roll.Exits(exit.NeedsPerson, "cancelled")
	s.restart(s.host(), resume).Exits(exit.OK)
	s.Want("commands", s.commands, "[1 4]")
}

func TestARollIsKilledAtRandomAndCarriedOnElsewhere(t *testing.T) {
	for seed := range 50 * *seeds {
		s := newSite(t, seed, seed%3 == 0)
		o, kills := maintenance.RestartOptions{ByRack: seed%2 == 0}, 0
		for host := s.host(); ; kills++ {
			if s.Random.IntN(2) == 0 {
				host = s.host()
			}
			host.Fragility = 0.004
			if p := s.restart(host, o).Finish(); p.Err == nil {
				break
			} else if p.Err != sim.ErrUnreachable { //nolint:errorlint // that very value marks a crash
				s.Complain("%v", p.Err)
			}
			o.Resume = len(s.commands) > 0
		}
		nodes := len(s.Brokers) + len(s.Voters)
		s.Want("nodes restarted", len(lists.Distinct(s.commands)), nodes)
		s.Want("only nodes that were begun are restarted again", len(s.commands) <= nodes+2*kills, true)
		s.wantLeadersAsTheyBegan()
		s.KillAll()
	}
}
