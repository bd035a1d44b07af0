package heal_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/heal"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/simhost"
)

const (
	minute  = time.Minute
	repairs = "heal: {dead_brokers: {after: 30m, at_most: 1}, failed_disks: {after: 30m}, full_disks: true}\n"
)

func slowly(o *heal.Options) { o.Rate = 2 * sim.MB }

// beginRepair kills a broker, and returns the healer that has begun to rebuild it.
func (s *site) beginRepair(id int32) *simhost.Process {
	s.Fence(id)
	s.cron(5*minute, 29*minute)
	before, healer := s.copies(), s.healOn(1, slowly)
	s.RunUntil("the repair to begin", func() bool { return s.copies() > before || healer.Ended })
	return healer
}

func TestADeadBrokerIsRebuiltByOneRunAfterItsGrace(t *testing.T) {
	for dead := int32(1); dead <= 6; dead++ { // some of these hold our topics
		s := newSite(t, uint64(dead), 6, repairs)
		s.cron(minute, minute)
		s.Fence(dead)
		s.Want("the exit code", s.cron(minute, 29*minute), exit.OK)
		s.Want("copies within the grace", s.copies(), 0)
		s.cron(minute, 10*minute)
		s.Want("history", s.history(), "[dead_brokers:done]")
		s.Want("copies, and replicas left", []int{s.copies(), s.Holds(dead)}, []int{12, 0})
		s.wantWhole()
	}
}

func TestAnEmptyBrokerInTheRackIsTheFirstChoice(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	other, heir := s.AddBroker("a", "/a"), s.AddBroker("b", "/a")
	s.Fence(5)
	s.cron(5*minute, 40*minute)
	s.Want("replicas on the spares", []int{s.Holds(other.ID), s.Holds(heir.ID)}, []int{0, 12})
}

func TestTheGraceStartsAgainWhenTheBrokerReturns(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	for range 3 {
		s.Fence(4)
		s.cron(minute, 25*minute)
		s.Revive(4)
		s.cron(minute, 2*minute)
	}
	s.Want("copies", s.copies(), 0)
}

func TestTimeThatNoHealerWatchedIsNoGrace(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	s.Fence(4)
	s.cron(minute, 5*minute)
	s.Skip(3 * time.Hour)
	s.cron(minute, 5*minute)
	s.Want("copies", s.copies(), 0)
}

func TestInDoubtNothingMovesAndAPersonIsCalled(t *testing.T) {
	for words, harm := range map[string]func(*site){
		"at most 1":           func(s *site) { s.Fence(4); s.Fence(5) },
		`whole rack "a"`:      func(s *site) { s.apply(strings.Replace(repairs, "1}", "2}", 1)); s.Fence(1); s.Fence(4) },
		"quorum is lost":      func(s *site) { s.Fence(4); s.Outage = true },
		"too few replicas":    func(s *site) { s.apply(strings.Replace(repairs, "1}", "2}", 1)); s.Fence(1); s.Fence(2) },
		"view may be partial": func(s *site) { s.Fence(4); s.Broker(5).Dead = true },
		"denied":              func(s *site) { s.Fence(4); s.Unreadable = "orders" },
	} {
		t.Run(words, func(t *testing.T) {
			s := newSite(t, 1, 6, repairs)
			s.cron(minute, minute)
			harm(s)
			s.cron(10*minute, 2*time.Hour)
			s.healOn(0).Exits(exit.NeedsPerson, words)
			s.Want("copies", s.Submitted, "[]")
		})
	}
}

func TestWithNoPolicyOrInADryRunItOnlyTalks(t *testing.T) {
	s := newSite(t, 1, 6, "")
	s.Fence(4)
	s.cron(10*minute, time.Hour)
	s.healOn(0).Exits(exit.OK, "broker 4 is dead", "there is no policy")
	s.Want("topics", len(s.Topics), 1)

	s.apply(repairs)
	s.cron(5*minute, 24*minute)
	s.healOn(0, func(o *heal.Options) { o.DryRun = true }).Exits(exit.OK)
	s.healOn(0, func(o *heal.Options) { o.Rate, o.DryRun = 1, true }).Exits(exit.OK, "broker 4 is dead")
	s.Want("copies", s.Submitted, "[]")
}

func TestASnoozeHoldsEveryHostBack(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	s.do(func(ctx context.Context, session *runs.Session) error {
		_, err := heal.Snooze(ctx, session.Admin, session.Runs.Topic, 2*time.Hour)
		return err
	}).Exits(exit.OK)
	s.Fence(4)
	s.Want("the exit code", s.cron(5*minute, 100*minute), exit.OK)
	s.Want("copies", s.copies(), 0)
	s.cron(5*minute, 40*minute)
	s.wantWhole()
}

func TestAnotherHostFinishesWhatAKilledHealerBegan(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	s.beginRepair(4).Kill()
	s.hosts[1] = s.hosts[0]
	s.cron(minute, 10*minute)
	s.Want("history", s.history(), "[dead_brokers:done]")
	s.wantWhole()
}

func TestWhatAPersonStoppedIsLeftAlone(t *testing.T) {
	t.Run("interrupted", func(t *testing.T) {
		s := newSite(t, 1, 6, repairs)
		healer := s.beginRepair(4)
		healer.Interrupt()
		healer.Exits(exit.Interrupted)
		begun := s.copies()
		s.cron(5*minute, time.Hour)
		s.Want("copies", s.copies(), begun)
	})
	t.Run("cancelled", func(t *testing.T) {
		s := newSite(t, 1, 6, repairs)
		healer := s.beginRepair(4)
		s.do(func(ctx context.Context, session *runs.Session) error {
			_, err := session.Cancel(ctx, runs.CancelOptions{})
			return err
		}).Exits(exit.OK)
		healer.Finish()
		begun := s.copies()
		s.cron(10*minute, 23*time.Hour)
		s.Want("copies within a day", s.copies(), begun)
		for _, p := range s.Partitions {
			p.WasCancelled = false
		}
		s.cron(10*minute, 2*time.Hour)
		s.wantWhole()
	})
}

func TestARepairGoesAheadOfAPausedRunAndIgnoresTheWindow(t *testing.T) {
	s := newSite(t, 1, 9, repairs+`runs: {window: ["12:00-12:01 UTC"]}`)
	s.reassign(planner.Options{Remove: []int32{9}}, func(o *runs.Options) { o.Queue, o.Given.Windows = true, true }).
		Exits(exit.OK)
	s.do(func(ctx context.Context, session *runs.Session) error {
		_, err := session.Pause(ctx, false)
		return err
	}).Exits(exit.OK)
	s.Fence(4)
	s.cron(5*minute, 45*minute)
	s.Want("history", s.history(), "[person:paused dead_brokers:done]")
	s.Want("replicas on 4 and 9", []int{s.Holds(4), s.Holds(9)}, []int{0, 12})
}

func TestAQueuedRunIsCarriedOnOnlyWhereThePolicySaysSo(t *testing.T) {
	s := newSite(t, 1, 9, repairs)
	s.reassign(planner.Options{Remove: []int32{9}}, func(o *runs.Options) { o.Queue = true }).Exits(exit.OK)
	s.cron(minute, 3*minute)
	s.Want("copies", s.copies(), 0)
	s.apply("heal: {runs: true}")
	s.cron(minute, 3*minute)
	s.Want("history", s.history(), "[person:done]")
}

func TestARunThatADeadBrokerStallsIsPlannedAgain(t *testing.T) {
	s := newSite(t, 1, 9, strings.Replace(repairs, "{", "{runs: true, ", 1))
	person := s.reassign(planner.Options{Remove: []int32{9}}, func(o *runs.Options) { o.Rate, o.MaxMoves = sim.MB, 1 })
	s.RunUntil("a copy to broker 6", func() bool {
		return slices.ContainsFunc(s.Partitions, func(p *sim.Partition) bool { return slices.Contains(p.Adding, 6) })
	})
	s.Fence(6)
	s.cron(5*minute, 2*time.Hour)
	person.Finish()
	s.Want("replicas on 6 and 9", []int{s.Holds(6), s.Holds(9)}, []int{0, 0})
	s.wantWhole()
}

func TestAFailedDiskIsRebuilt(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	s.FailDir(5, "/a")
	s.cron(5*minute, 25*minute)
	s.Want("copies within the grace", s.copies(), 0)
	s.cron(5*minute, 20*minute)
	s.Want("history", s.history(), "[failed_disks:done]")
	s.wantWhole()
}

func TestAFullDiskIsRelievedWithTheFewestBytes(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	s.Broker(5).Dirs, s.Broker(5).Capacity = []string{"/a"}, 1550*sim.MB
	s.Add("small", 30*sim.MB, 0, 5)
	s.Add("small", 45*sim.MB, 0, 5) // 1,275 MB in all, 35 past the floor
	s.cron(minute, 10*minute)
	s.Want("copies", s.Submitted, "[small-1]")
}

func TestPlacementLeadersAndBalanceAreMendedInTurnWithinTheWindow(t *testing.T) {
	s := newSite(t, 1, 6, healsAll+`runs: {window: ["04:00-06:00 UTC"]}`)
	fresh := s.Add("fresh", sim.MB, 0, 1, 4, 2)
	s.Fence(6)
	s.Revive(6)
	added := s.AddBroker("a", "/a", "/b")
	s.cron(10*minute, 2*time.Hour) // until 03:46
	s.Want("history outside the window", s.history(), "[]")
	s.cron(10*minute, time.Hour)
	s.Want("history", s.history(), "[placement:done leaders:done balance:done]")
	s.Want("it is in rack c", slices.ContainsFunc(fresh.Replicas, func(id int32) bool { return id%3 == 0 }), true)
	s.Want("the new broker has a share", s.Holds(added.ID) >= 8, true)
}

func TestARebalanceKeepsToItsDailyBytes(t *testing.T) {
	s := newSite(t, 1, 6, "heal: {balance: {outside: 10%, max_bytes_per_day: 350MB}}")
	added := s.AddBroker("a", "/a", "/b")
	for _, want := range []int{3, 6, 8} {
		s.cron(time.Hour, cluster.Day-2*time.Hour)
		s.Want("copies", s.copies(), want)
		s.Skip(3 * time.Hour)
	}
	s.Want("replicas on the new broker", s.Holds(added.ID), 8)
}

func TestARemedyThatFailsBacksOffAndCallsAPerson(t *testing.T) {
	s := newSite(t, 1, 3, repairs) // no broker is left to take a replica
	s.Fence(3)
	s.cron(minute, 35*minute)
	s.healOn(0).Exits(exit.NeedsPerson, "the next try is in")
	s.Want("copies", s.copies(), 0)
	s.AddBroker("c", "/a")
	s.cron(minute, 3*minute)
	s.wantWhole()
}
