package heal_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/planfile"
	"kafka/internal/lists"
	"kafka/internal/maintenance"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/simhost"
)

func (s *site) release(ids ...int32) *simhost.Process {
	return s.do(func(ctx context.Context, session *runs.Session) error {
		_, err := maintenance.Release(ctx, session, ids, false)
		return err
	})
}

// place runs a plan file.
func (s *site) place(plan ...cluster.Assignment) *simhost.Process {
	entries := lists.Map(plan, func(a cluster.Assignment) planfile.Entry { return planfile.Entry{Assignment: a} })
	return s.do(func(ctx context.Context, session *runs.Session) error {
		_, err := session.Reassign(ctx, runs.Job{Words: "plan.json", Files: &runs.Files{Entries: entries}, Options: pace})
		return err
	})
}

func (s *site) rollBack() *simhost.Process {
	return s.do(func(ctx context.Context, session *runs.Session) error {
		_, err := session.RollBack(ctx, "", pace)
		return err
	})
}

func (s *site) users() []*sim.Partition {
	return lists.Filter(s.Partitions, func(p *sim.Partition) bool { return !cluster.IsOwnTopic(p.Topic) })
}

// leads counts the partitions that a broker leads, or is the preferred leader of.
func (s *site) leads(id int32) int {
	return lists.Count(s.users(), func(p *sim.Partition) bool { return p.Leader == id || p.Target()[0] == id })
}

// swapped returns a plan that puts one broker in another's place.
func (s *site) swapped(from, to int32) (plan []cluster.Assignment) {
	for _, p := range s.users() {
		if i := slices.Index(p.Replicas, from); i >= 0 && !slices.Contains(p.Replicas, to) {
			replicas := slices.Clone(p.Replicas)
			replicas[i] = to
			plan = append(plan, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: replicas})
		}
	}
	return plan
}

func TestABrokerThatAPersonEmptiedStaysEmptyUntilOneReleasesIt(t *testing.T) {
	empty := map[string]func(*site){
		"--remove":  func(s *site) { s.reassign(planner.Options{Remove: []int32{9}}, asItIs).Exits(exit.OK) },
		"--replace": func(s *site) { s.reassign(planner.Options{Replace: map[int32]int32{9: 6}}, asItIs).Exits(exit.OK) },
		"a plan":    func(s *site) { s.place(s.swapped(9, 6)...).Exits(exit.OK) },
	}
	lift := map[string]func(*site){
		"release":     func(s *site) { s.release(9).Exits(exit.OK) },
		"a rebalance": func(s *site) { s.reassign(planner.Options{}, asItIs).Exits(exit.OK, "this releases it") },
		"--onto": func(s *site) {
			s.reassign(planner.Options{Onto: []int32{9}}, asItIs).Exits(exit.OK, "this releases it")
		},
		"a plan": func(s *site) { s.place(s.swapped(3, 9)[0]).Exits(exit.OK, "this releases it") },
	}
	for emptied := range empty {
		for lifted := range lift {
			t.Run(emptied+", "+lifted, func(t *testing.T) {
				s := newSite(t, 1, 9, healsAll)
				s.cron(minute, minute)
				empty[emptied](s)
				s.Fence(9) // to be wiped
				s.cron(10*minute, time.Hour)
				s.Revive(9)
				s.cron(cluster.Day, 8*cluster.Day)
				s.Want("replicas while it is marked", s.Holds(9), 0)
				lift[lifted](s)
				s.cron(30*minute, 3*time.Hour)
				s.Want("it has its share again", s.Holds(9) >= 10, true)
			})
		}
	}
}

func TestNeitherARepairNorAColleaguesDrainFillsAMarkedBroker(t *testing.T) {
	s := newSite(t, 1, 12, healsAll)
	s.reassign(planner.Options{Remove: []int32{12}}, asItIs).Exits(exit.OK, "Marked broker 12")
	s.reassign(planner.Options{Remove: []int32{9}}, asItIs).Exits(exit.OK)
	s.Fence(6)
	s.cron(5*minute, time.Hour)
	s.Want("replicas", []int{s.Holds(6), s.Holds(9), s.Holds(12)}, []int{0, 0, 0})
}

func TestARollbackLiftsTheMarkAndADrainOfSomeTopicsLeavesNone(t *testing.T) {
	s := newSite(t, 1, 9, "")
	barred := func() (barred cluster.Barred) {
		s.do(func(ctx context.Context, session *runs.Session) error {
			c, err := session.Survey(ctx, false)
			barred = c.Barred
			return err
		}).Exits(exit.OK)
		return barred
	}
	s.reassign(planner.Options{Remove: []int32{9}, Demote: []int32{1}}, asItIs).Exits(exit.OK)
	s.Want("bars", barred(), "{[9] [1] []}")
	s.rollBack().Exits(exit.OK, "this releases it")
	s.reassign(planner.Options{Remove: []int32{8}, Topics: []string{"orders"}}, asItIs).Exits(exit.OK)
	s.reassign(planner.Options{RemoveDisks: []planner.Disk{{Broker: 2, Dir: "/a"}}}, asItIs).Exits(exit.OK)
	s.Want("bars", barred(), "{[] [] [{2 /a}]}")
	s.reassign(planner.Options{Disks: true}, asItIs).Exits(exit.OK, "this releases it")
	s.Want("bars", barred(), "{[] [] []}")
}

func TestADemotedBrokerLeadsNothingUntilItIsReleased(t *testing.T) {
	s := newSite(t, 1, 6, healsAll)
	s.reassign(planner.Options{Demote: []int32{3}}, asItIs).Exits(exit.OK)
	s.Add("fresh", sim.MB, 0, 3, 4, 5)
	s.cron(10*minute, 5*time.Hour)
	s.Want("leaderships", s.leads(3), 0)
	s.release(3).Exits(exit.OK)
	s.cron(10*minute, 2*time.Hour)
	s.Want("it leads again", s.leads(3) > 0, true)
}

func TestNoRunStandsInTheWayOfADemotion(t *testing.T) {
	for _, paused := range []bool{false, true} {
		s := newSite(t, 1, 9, "")
		plan := s.swapped(9, 6) // and 6 leads where 9 did
		drain := s.do(func(ctx context.Context, session *runs.Session) error {
			o := pace
			o.Rate, o.MaxMoves = 5*sim.MB, 2
			entries := lists.Map(plan, func(a cluster.Assignment) planfile.Entry { return planfile.Entry{Assignment: a} })
			_, err := session.Reassign(ctx, runs.Job{Words: "plan.json", Files: &runs.Files{Entries: entries}, Options: o})
			return err
		})
		s.RunUntil("a move that gives 6 a leadership", func() bool {
			return slices.ContainsFunc(s.users(), func(p *sim.Partition) bool { return p.Moving() && p.Target()[0] == 6 })
		})
		if paused {
			s.pause().Exits(exit.OK)
		}
		s.reassign(planner.Options{Demote: []int32{6}}, asItIs).Exits(exit.OK)
		s.Want("the demotion ended first", drain.Ended, false)
		s.Meanwhile = func(_ *sim.Actor, _ string, items any) {
			if plan, ok := items.([]cluster.Assignment); ok && slices.ContainsFunc(plan, func(a cluster.Assignment) bool {
				return a.Replicas[0] == 6 && !cluster.IsOwnTopic(a.Topic)
			}) {
				s.Complain("a queued move goes against the mark")
			}
		}
		if paused {
			s.do(func(ctx context.Context, session *runs.Session) error {
				_, _, err := session.Resume(ctx, runs.Options{})
				return err
			}).Exits(exit.OK)
		}
		drain.Exits(exit.OK)
		s.Want("leaderships of 6, and replicas on 9", []int{s.leads(6), s.Holds(9)}, []int{0, 0})
	}
}

func TestWhatAPersonPlacedIsNotBalancedForAWeek(t *testing.T) {
	s := newSite(t, 1, 9, healsAll)
	plan := slices.Concat(s.swapped(9, 6)[:8])
	for _, p := range s.users() { // and nothing else could even them out
		if slices.Contains(p.Replicas, 6) {
			plan = append(plan, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: p.Replicas})
		}
	}
	s.place(plan...).Exits(exit.OK)
	isAsPlaced := func() bool {
		return !slices.ContainsFunc(plan, func(a cluster.Assignment) bool {
			return !slices.Equal(s.Find(a.TopicPartition).Replicas, a.Replicas)
		})
	}
	s.cron(6*time.Hour, 7*cluster.Day-time.Hour)
	s.Want("as placed, within the week", isAsPlaced(), true)
	s.cron(time.Hour, 5*time.Hour)
	s.Want("as placed, after it", isAsPlaced(), false)
}

func TestAPinnedTopicIsNotBalancedAndIsRepaired(t *testing.T) {
	s := newSite(t, 1, 6, healsAll+"topics: [{match: orders, pinned: true}]")
	s.AddBroker("a", "/a", "/b")
	s.cron(30*minute, 3*time.Hour)
	s.Want("copies", s.copies(), 0)
	s.Fence(5)
	s.cron(5*minute, time.Hour)
	s.wantWhole()
}

func TestPlanningAStalledRunAgainLowersNoFactor(t *testing.T) {
	s := newSite(t, 1, 9, strings.Replace(repairs, "{", "{runs: true, ", 1))
	person := s.reassign(planner.Options{Remove: []int32{9}}, func(o *runs.Options) { o.Rate, o.MaxMoves = sim.MB, 1 })
	s.RunUntil("a copy to broker 6", func() bool {
		return slices.ContainsFunc(s.Partitions, func(p *sim.Partition) bool { return slices.Contains(p.Adding, 6) })
	})
	s.apply(strings.Replace(repairs, "{", "{runs: true, ", 1) + "topics: [{match: orders, racks: {a: 1, b: 1}}]")
	s.Fence(6)
	s.cron(5*minute, 3*time.Hour)
	person.Finish()
	for _, p := range s.users() {
		s.Want("the replicas of "+p.String(), len(p.Target()), 3)
	}
}
