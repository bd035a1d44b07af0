package heal_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
	"kafka/internal/heal"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/simhost"
)

const emptiesOne = "retired: [1]\nheal: {placement: true}\n"

func asItIs(*runs.Options) {}

func queued(o *runs.Options) { o.Queue = true }

func (s *site) wantSuspect(words string) {
	if text := s.suspects(); !strings.Contains(text, words) {
		s.Complain("status does not say %q: %s", words, text)
	}
}

func TestAPolicyCountsOnlyWithItsDigest(t *testing.T) {
	for name, forge := range map[string]func(*site){
		"invented":      func(s *site) { s.forgePolicy(2, sim.ClusterID, emptiesOne) },
		"an old format": func(s *site) { s.forgePolicy(1, "", emptiesOne) },
		"a new format":  func(s *site) { s.forgePolicy(3, sim.ClusterID, emptiesOne) },
		"foreign":       func(s *site) { s.forgePolicy(2, "elsewhere", emptiesOne) },
		"replayed": func(s *site) {
			s.apply(emptiesOne)
			old := slices.Clone(s.hosts[0].Policy.Records)
			s.apply(healsAll)
			s.hosts[0].Policy.Put(old...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1, 6, healsAll)
			forge(s)
			s.hosts[0].Policy.Compact()
			s.Want("the exit code", s.cron(minute, 10*minute), exit.OK)
			s.Want("copies", s.copies(), 0)
			s.wantSuspect("is not obeyed")
			s.apply(healsAll)
			s.Want("suspects after the next apply", s.suspects(), "[]")
		})
	}
}

func TestAForgedRunMovesNothingAndCallsAPerson(t *testing.T) {
	s := newSite(t, 1, 6, healsAll)
	s.cron(minute, minute)
	s.forgeRun(6)
	s.cron(minute, 5*minute)
	s.healOn(0).Exits(exit.NeedsPerson, "is unverified", "kafka cancel --all")
	s.wantSuspect("(forged) is unverified")
	s.do(func(ctx context.Context, session *runs.Session) error {
		_, _, err := session.Resume(ctx, pace)
		return err
	}).Exits(exit.BadInput, "is unverified")
	s.pause().Exits(exit.OK)
	s.wantSuspect("(forged) is unverified")
	s.cancel().Exits(exit.OK)
	s.Want("the exit code", s.cron(minute, 5*minute), exit.OK)
	s.Want("copies", s.Submitted, "[]")
}

func TestARunThatAPersonStoppedCannotBeForgedBackToLife(t *testing.T) {
	for name, stop := range map[string]func(*site){
		"paused":    func(s *site) { s.pause().Exits(exit.OK); s.forgeTerms() },
		"cancelled": func(s *site) { s.cancel().Exits(exit.OK) },
		"interrupted": func(s *site) {
			person := s.do(func(ctx context.Context, session *runs.Session) error {
				o := pace
				o.Windows, o.Given.Windows = []string{"12:00-12:01 UTC"}, true
				_, _, err := session.Resume(ctx, o)
				return err
			})
			s.RunFor(5 * time.Second)
			person.Interrupt()
			person.Exits(exit.Interrupted)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1, 9, "heal: {runs: true}")
			s.reassign(planner.Options{Remove: []int32{9}}, queued).Exits(exit.OK)
			s.snooze(0).Exits(exit.OK) // which leaves a summary that has the run as queued
			before := slices.Clone(s.hosts[0].Runs.Records)
			stop(s)
			s.cron(minute, 2*minute)
			s.rewind(before)
			s.cron(20*minute, 13*time.Hour)
			s.Want("copies", s.copies(), 0)
		})
	}
}

func TestAForgedRateIsNotSetAndAForgedPauseIsHeeded(t *testing.T) {
	s := newSite(t, 1, 9, "")
	s.Meanwhile = func(_ *sim.Actor, _ string, items any) {
		if edits, ok := items.([]cluster.ConfigEdit); ok && slices.ContainsFunc(edits, func(e cluster.ConfigEdit) bool {
			return e.Key == cluster.LeaderRateKey && e.Value == "1"
		}) {
			s.Complain("the forged rate was set")
		}
	}
	person := s.reassign(planner.Options{Remove: []int32{9}}, func(o *runs.Options) { o.MaxMoves = 1 })
	s.RunUntil("a copy", func() bool { return s.copies() > 0 })
	s.forgeTerms()
	s.wantSuspect("a change of the settings")
	s.forge(func(ctx context.Context, session *runs.Session, _ *cluster.Cluster) error {
		_, err := session.Pause(ctx, false)
		return err
	})
	begun := s.copies()
	s.RunFor(minute)
	s.Want("copies while paused", s.copies(), begun)
	s.do(func(ctx context.Context, session *runs.Session) error {
		_, _, err := session.Resume(ctx, runs.Options{})
		return err
	}).Exits(exit.OK)
	person.Exits(exit.OK)
}

func TestAForgerShortensNoWaitAndLiftsNoRestraint(t *testing.T) {
	t.Run("the grace", func(t *testing.T) {
		s := newSite(t, 1, 6, healsAll)
		s.Fence(4)
		for range 25 {
			s.cron(minute, minute)
			s.forgeLongWait()
		}
		s.Want("copies", s.copies(), 0)
		s.wantSuspect("the healers' record is unverified")
		s.cron(minute, 10*minute)
		s.wantWhole()
	})
	t.Run("a mark", func(t *testing.T) {
		s := newSite(t, 1, 9, healsAll)
		s.reassign(planner.Options{Remove: []int32{9}}, asItIs).Exits(exit.OK)
		s.cron(10*minute, time.Hour)
		begun := s.copies()
		s.forgeMarks(func(m *marks.Marks) { m.Bars, m.Retiring = nil, map[int32]marks.Retirement{1: {}} })
		s.hosts[0].Runs.Compact()
		s.cron(10*minute, time.Hour)
		s.Want("copies", s.copies(), begun)
		s.wantSuspect("marks is unverified")
	})
	t.Run("a snooze", func(t *testing.T) {
		s := newSite(t, 1, 6, healsAll)
		s.cron(minute, minute)
		before := slices.Clone(s.hosts[0].Runs.Records)
		s.snooze(cluster.Day).Exits(exit.OK)
		s.Fence(4)
		s.rewind(before)
		s.Want("the exit code", s.cron(10*minute, 2*time.Hour), exit.OK)
		s.Want("copies", s.copies(), 0)
	})
}

func TestASnoozeWithNoDigestHoldsUntilAFaultIsOverdue(t *testing.T) {
	s := newSite(t, 1, 6, healsAll)
	s.hosts[0].Rights = sim.DescribesConfigs
	s.snooze(cluster.Day).Exits(exit.OK)
	s.hosts[0].Rights = sim.AltersConfigs
	s.Fence(4)
	s.Want("the exit code within the grace", s.cron(5*minute, 20*minute), exit.OK)
	s.Want("the exit code after it", s.cron(5*minute, 20*minute), exit.NeedsPerson)
	s.Want("copies", s.copies(), 0)
	s.snooze(cluster.Day + time.Hour).Exits(exit.OK)
	s.hosts[0].Rights = sim.DescribesConfigs
	s.snooze(0).Exits(exit.Failed, "denied")
}

func TestAnotherClustersTopicsAreNotObeyedAndBlockNothing(t *testing.T) {
	other := newSite(t, 2, 9, emptiesOne)
	other.reassign(planner.Options{Remove: []int32{9}}, queued).Exits(exit.OK)
	s := newSite(t, 1, 9, "")
	s.Add(cluster.RunsTopic, 0, 0, 1, 2, 3)
	s.Add(cluster.PolicyTopic, 0, 0, 1, 2, 3)
	mirror(other.hosts[0].Runs.Records, s.hosts[0].Runs)
	mirror(other.hosts[0].Policy.Records, s.hosts[0].Policy)
	s.Want("the exit code", s.cron(minute, 5*minute), exit.OK)
	s.Want("copies", s.copies(), 0)
	s.wantSuspect("topic _kafka_reassign is another cluster's")
	s.wantSuspect("topic _kafka_reassign_policy is another cluster's")
	s.reassign(planner.Options{Remove: []int32{8}}, asItIs).Exits(exit.OK)
}

func TestAStrayRecordStopsNothing(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	s.cron(minute, minute)
	s.Fence(4)
	for _, key := range []string{"summary", "orders/17", "policy"} {
		for _, value := range []string{`{"version":2,"order":17}`, `{"version":9,"cluster_id":"simulated"}`, "junk"} {
			s.hosts[0].Runs.Put(owntopic.Record{Key: key, Value: []byte(value)})
			s.hosts[0].Policy.Put(owntopic.Record{Key: key, Value: []byte(value)})
		}
	}
	s.Want("the exit code", s.cron(5*minute, 45*minute), exit.OK)
	s.wantWhole()
}

func TestWhatHasBeenErasedCallsAPersonUntilOneAnswers(t *testing.T) {
	erase := func(topic *sim.OwnTopic) {
		for _, r := range slices.Clone(topic.Records) {
			topic.Put(owntopic.Record{Key: r.Key})
		}
		topic.Compact()
	}
	for name, harm := range map[string]func(*site){
		"the policy's topic":  func(s *site) { s.hosts[0].Policy.Delete() },
		"the policy's record": func(s *site) { erase(s.hosts[0].Policy) },
		"the topic of runs":   func(s *site) { s.hosts[0].Runs.Delete() },
		"its records":         func(s *site) { erase(s.hosts[0].Runs) },
		"and then more marks": func(s *site) {
			erase(s.hosts[0].Runs)
			s.reassign(planner.Options{Demote: []int32{1}}, asItIs).Exits(exit.OK)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1, 9, healsAll)
			s.reassign(planner.Options{Remove: []int32{9}}, asItIs).Exits(exit.OK)
			harm(s)
			s.cron(10*minute, time.Hour)
			why := map[bool]string{false: "has been erased", true: "is unverified"}[name == "and then more marks"]
			s.healOn(2).Exits(exit.NeedsPerson, why, heal.ConfirmCommand)
			s.Want("replicas on the broker that was drained", s.Holds(9), 0)
			s.confirm().Exits(exit.OK)
			s.Want("the exit code", s.cron(10*minute, time.Hour), exit.OK)
		})
	}
}

func TestWhatPredatesDigestsIsObeyedByPeopleAndAwaitsOneForTheHealer(t *testing.T) {
	for _, typedFirst := range []bool{false, true} {
		s := newSite(t, 1, 9, "")
		s.Add(cluster.PolicyTopic, 0, 0, 1, 2, 3)
		s.forgePolicy(1, "", "demoted: [2]\nheal: {runs: true}")
		s.Quotas.Unsupported = true
		s.reassign(planner.Options{Remove: []int32{9}}, queued).Exits(exit.OK)
		s.Quotas.Unsupported = false
		if typedFirst { // which writes the cluster's first digest
			s.pause().Exits(exit.OK)
			s.do(func(ctx context.Context, session *runs.Session) error {
				c, err := session.SurveyWithPolicy(ctx, false)
				s.Want("the policy", c.Policy.Demoted, "[2]")
				o := pace
				o.Queue = true
				_, _, failure := session.Resume(ctx, o)
				return cmp.Or(err, failure)
			}).Exits(exit.OK)
		}
		s.cron(minute, 3*minute)
		s.healOn(1).Exits(exit.NeedsPerson, "unverified", heal.ConfirmCommand)
		s.Want("copies", s.copies(), 0)
		s.confirm().Exits(exit.OK, "demoted: [2]", "removed")
		s.Want("the exit code", s.cron(minute, 5*minute), exit.OK)
		s.Want("history", s.history(), "[person:done]")
	}
}

func TestWithNoDigestsItActsOnlyWithNoAuthorizerOrOnTheHostsWord(t *testing.T) {
	s := newSite(t, 1, 6, "")
	s.Quotas = sim.Quotas{Unsupported: true, Authorizer: true}
	s.apply(repairs)
	s.Fence(4)
	s.cron(5*minute, time.Hour)
	s.healOn(0).Exits(exit.NeedsPerson, "kafka heal --trust-topics")
	s.Want("copies", s.copies(), 0)
	for range 8 {
		s.healOn(0, func(o *heal.Options) { o.TrustTopics = true }).Exits(exit.OK)
		s.Skip(5 * minute)
	}
	s.wantWhole()

	s.Quotas.Authorizer = false
	s.Want("the exit code with no authorizer", s.cron(minute, minute), exit.OK)
	s.hosts[0].Policy.Delete()
	s.cron(minute, 3*minute)
	s.healOn(0).Exits(exit.NeedsPerson, "the policy has been erased")
	s.confirm().Exits(exit.OK)
	s.healOn(0).Exits(exit.OK)
}

func TestALoginThatMayWriteNoDigestStoresNoPolicy(t *testing.T) {
	s := newSite(t, 1, 6, "")
	s.hosts[0].Rights = sim.DescribesConfigs
	s.applying(0, repairs).Exits(exit.Failed, "nothing changed", "denied")
	s.Want("topics", len(s.Topics), 1)
}

func TestAppliesThatRaceOrDieLeaveOnePolicyAndCallNobody(t *testing.T) {
	text := func(n int) string { return fmt.Sprintf("runs: {max_moves: %d}\n%s", n, repairs) }
	for seed := range uint64(20) {
		s := newSite(t, seed, 3, "")
		s.Lagging = true
		allowed := []int{0}
		for round := 1; round < 30; round += 2 {
			s.hosts[0].Fragility, s.hosts[1].Fragility = 0.02, 0.01
			both := []*simhost.Process{s.applying(0, text(round)), s.applying(1, text(round+1))}
			s.RunFor(time.Duration(s.Random.IntN(500)) * time.Millisecond)
			s.healOn(2).Exits(exit.OK)
			if both[0].Finish().Err == nil || both[1].Finish().Err == nil {
				allowed = nil
			}
			both[1].Finish()
			allowed = append(allowed, round, round+1)
			s.hosts[0].Policy.Compact()
			s.hosts[0].Fragility = 0
			s.do(func(ctx context.Context, session *runs.Session) error {
				c, err := session.SurveyWithPolicy(ctx, false)
				if inForce := cmp.Or(c.Policy, &policy.Policy{}).Runs.MaxMoves; !slices.Contains(allowed, inForce) {
					s.Complain("policy %d is in force, and not one of %v", inForce, allowed)
				}
				return err
			}).Exits(exit.OK)
		}
		if len(s.Quotas.Values) > 15 {
			s.Complain("there are %d digests", len(s.Quotas.Values))
		}
	}
}

func TestDigestsAreBoundedAndAnIdleHealerWritesNone(t *testing.T) {
	s := newSite(t, 1, 6, "heal: {leaders: true}")
	for i := range 80 {
		s.reassign(planner.Options{Demote: []int32{int32(1 + i%2)}, Topics: []string{"orders"}}, asItIs).Exits(exit.OK)
	}
	s.cron(10*minute, time.Hour)
	writes, records := s.Quotas.Writes, len(s.hosts[0].Runs.Records)
	s.cron(6*time.Hour, 40*cluster.Day)
	s.Want("writes", []int{s.Quotas.Writes, len(s.hosts[0].Runs.Records)}, []int{writes, records})
	if len(s.Quotas.Values) > 56 {
		s.Complain("there are %d digests", len(s.Quotas.Values))
	}
}

func TestAForgedRunIsRolledBackOnlyByItsIDAndByForce(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	s.cron(minute, minute)
	s.forgeRun(6)
	rollBack := func(id string) *simhost.Process {
		return s.do(func(ctx context.Context, session *runs.Session) error {
			_, err := session.RollBack(ctx, id, pace)
			return err
		})
	}
	rollBack("").Exits(exit.BadInput, "has no run")
	rollBack(s.runs()[0].ID).Finish().Says("is unverified", "--force")
}

func TestStatusNamesARecordThatWasReplayed(t *testing.T) {
	for _, withSummaries := range []bool{false, true} {
		s := newSite(t, 1, 9, "heal: {runs: true}")
		s.reassign(planner.Options{Remove: []int32{9}}, queued).Exits(exit.OK)
		topic := s.hosts[0].Runs
		replayed := lists.Filter(topic.Records, func(r owntopic.Record) bool { return withSummaries || r.Key != "summary" })
		s.cancel().Exits(exit.OK)
		s.Want("suspects before", s.suspects(), "[]")
		topic.Put(replayed...)
		s.wantSuspect("is not obeyed")
		s.Want("the exit code", s.cron(minute, 3*minute), exit.OK)
		s.Want("copies", s.copies(), 0)
	}
}

func TestACancelCannotBeForgedAwayBeforeAHealerHasSeenIt(t *testing.T) {
	s := newSite(t, 1, 6, repairs)
	s.cron(minute, minute)
	before := slices.Clone(s.hosts[0].Runs.Records)
	s.beginRepair(4).Kill()
	s.cancel().Exits(exit.OK)
	s.rewind(before)
	for _, p := range s.Partitions {
		p.WasCancelled = false
	}
	begun := s.copies()
	s.cron(10*minute, 5*time.Hour)
	s.Want("copies", s.copies(), begun)
}
