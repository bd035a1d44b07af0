package heal_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/lists"
	"kafka/internal/testkit/sim"
)

func TestABrokerThatReturnsLeadsOnlyOnceItIsSteadyAndLaterAfterEachRelapse(t *testing.T) {
	for _, watched := range []bool{true, false} {
		s := newSite(t, 1, 6, "heal: {leaders: true}")
		s.cron(minute, minute)
		var waits []time.Duration
		for range 3 {
			s.Fence(4)
			if watched {
				s.cron(minute, minute)
			}
			s.Revive(4)
			s.Skip(10 * time.Second)
			back := s.Now()
			for !slices.ContainsFunc(s.users(), func(p *sim.Partition) bool { return p.Leader == 4 }) {
				s.cron(minute, minute)
			}
			waits = append(waits, s.Now().Sub(back).Truncate(5*minute))
		}
		s.Want("the waits", waits, "[5m0s 10m0s 20m0s]")
	}
}

func TestABrokerThatIsSeenForTheFirstTimeIsNotOnProbation(t *testing.T) {
	s := newSite(t, 1, 6, healsAll)
	s.cron(minute, minute)
	added := s.AddBroker("a", "/a", "/b")
	s.cron(minute, minute)
	s.Want("it has replicas", s.Holds(added.ID) > 0, true)
}

func TestARepairUsesABrokerOnProbationOnlyIfNothingElseFits(t *testing.T) {
	for brokers, want := range map[int]int{9: 12, 6: 24} { // the one other broker of the dead one's rack, or one of two
		s := newSite(t, 1, brokers, repairs)
		s.Fence(1)
		s.cron(minute, 28*minute)
		s.Fence(4)
		s.cron(minute, minute)
		s.Revive(4)
		s.cron(minute, 3*minute)
		holds := owntopic.ReplicasAfter(s.State(), nil)
		s.Want("replicas on the dead broker, and on the one that was away", []int{holds[1], holds[4]}, []int{0, want})
	}
}

func TestWhatFitsIsRepairedAndAPersonIsCalledForTheRestByName(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	heir := s.Broker(1) // the only other one in the rack, with room for 5 of the 12
	heir.Dirs, heir.Capacity = []string{"/a"}, 2190*sim.MB
	s.Fence(4)
	s.cron(minute, 29*minute)
	s.Want("the exit code", s.cron(minute, 3*minute), exit.NeedsPerson)
	left := lists.Filter(s.users(), func(p *sim.Partition) bool { return slices.Contains(p.Replicas, 4) })
	s.Want("replicas left", len(left), 7)
	for range 10 {
		s.healOn(0).Exits(exit.NeedsPerson, left[0].String())
		s.Skip(minute)
	}
}

func TestWithNoBrokerToSpareItDoesNotClaimToHaveActed(t *testing.T) {
	s := newSite(t, 1, 3, repairs)
	s.cron(minute, minute)
	s.Fence(3)
	s.cron(minute, 40*minute)
	s.Want("history", s.history(), "[]")
}

func TestAnOfflinePartitionCallsAPersonWithinTheGrace(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	s.Add("lonely", sim.MB, 0, 4)
	s.Fence(4)
	s.healOn(0).Exits(exit.NeedsPerson, "lonely-0")
	s.Revive(4)
	s.Want("the exit code once it is back", s.cron(minute, 2*minute), exit.OK)
}

func TestABrokerThatReturnsAfterItsRepairIsToldOfItsOldLogsAndRefilled(t *testing.T) {
	s := newSite(t, 1, 6, healsAll)
	s.cron(minute, minute)
	s.Fence(4)
	s.cron(5*minute, time.Hour)
	s.Revive(4)
	s.cron(minute, 2*minute)
	s.Want("replicas during its probation", s.Holds(4), 0)
	notes := fmt.Sprint(s.last.Notes)
	if !strings.Contains(notes, "broker 4 is back") || !strings.Contains(notes, "-stray") {
		s.Complain("the notes are %s", notes)
	}
	s.cron(5*minute, 20*minute)
	s.Want("it has its share again", s.Holds(4) >= 10, true)
}

func TestAfterASecondDeathTheAdviceBeginsWithTheRunInTheWay(t *testing.T) {
	s := newSite(t, 1, 9, repairs)
	healer := s.beginRepair(4)
	s.Fence(8)
	healer.Finish()
	s.healOn(0).Exits(exit.NeedsPerson,
		"kafka cancel --all, and then move their replicas with kafka reassign --remove 4,8")
}

func TestAFollowersFailedDiskCallsNobody(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	s.cron(minute, minute)
	s.FailDir(5, "/a")
	for range 30 {
		s.healOn(0).Exits(exit.OK)
		s.RunFor(time.Second)
	}
}

func TestPlacementRaisesAFactorToThePolicysAndLowersNone(t *testing.T) {
	s := newSite(t, 1, 6, "")
	thin := s.Add("thin", sim.MB, 0, 1, 2)
	s.apply("topics: [{match: thin, replication_factor: 3}, {match: orders, replication_factor: 2}]\n" +
		"heal: {placement: true}")
	s.Want("the exit code", s.cron(minute, 10*minute), exit.NeedsPerson)
	s.Want("the replicas of thin-0, and the copies", []int{len(thin.Replicas), s.copies()}, []int{3, 1})
	s.wantWhole()
}
