package runs_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/planfile"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/sketch"
	"kafka/internal/throttle"
)

func queued(job *runs.Job) { job.Queue = true }

func TestARunPassesFromHostToHost(t *testing.T) {
	s := newSite(t, 1)
	first := s.host().reassign()
	s.awaitSubmitted(2)
	s.RunFor(6 * time.Second)
	run := s.host().verify().Exits(exit.Pending).Report.Runs[0]
	s.Want("from elsewhere", []any{run.Held, run.Done, run.Left, run.SecondsLeft / 10}, "[true 1 5 4]")
	s.Want("the default config", s.Configs()[sim.DefaultResource], "map[]")
	s.host().reassign().Exits(exit.BadInput, "going on in another process")
	first.Says("makes the topic").Kill()

	killed, second := s.Now(), s.host().resume()
	s.awaitSubmitted(3)
	s.Want("it waited for the claim to lapse", s.Now().Sub(killed).Round(20*time.Second), time.Minute)
	s.host().pause().Exits(exit.OK)
	s.RunFor(time.Hour)
	s.Want("moves begun, and in flight, while paused", []int{len(s.Submitted), len(s.moving())}, "[3 0]")
	s.Want("history", s.host().history(), "[paused 3]")
	s.host().resume().Exits(exit.OK)
	second.Exits(exit.OK, "paused the run")
	s.wantAt(s.new)

	s.at(first).resume().Exits(exit.OK)
	s.Want("moves begun", len(s.Submitted), 6)
	s.host().rollBack().Exits(exit.OK)
	s.wantAt(s.old)
	s.Want("history", s.host().history(), "[done 6 done 6]")
}

func TestTheSameCommandResumesAtOnceWhereTheLockShowsTheHolderDead(t *testing.T) {
	s := newSite(t, 2)
	host := s.host()
	first := host.reassign()
	s.awaitSubmitted(1)
	first.Kill()
	s.Want("interrupted", host.verify().Report.Runs[0].Interrupted, true)
	began, second := s.Now(), host.reassign()
	s.awaitSubmitted(2)
	second.Interrupt()
	second.Exits(exit.Interrupted)
	s.host().resume().Exits(exit.OK) // a holder that lets go is not waited for either
	s.Want("the whole run took about a minute", s.Now().Sub(began) < 80*time.Second, true)
}

func TestOfEightHostsThatResumeAtOnceOneDoes(t *testing.T) {
	for seed := range uint64(20) {
		s := newSite(t, seed)
		if first := s.host().reassign(func(job *runs.Job) { job.Queue = seed%4 > 0 }); seed%4 == 0 {
			s.awaitSubmitted(1)
			first.Kill()
		} else {
			first.Exits(exit.OK)
		}
		var all []*process
		for i := range 8 {
			host := s.host()
			host.Skew = time.Duration(i-4) * time.Hour
			all = append(all, host.reassign())
		}
		var codes []int
		for _, p := range all {
			codes = append(codes, exit.Code(p.Finish().Err))
		}
		s.Want("exit codes", slices.Sorted(slices.Values(codes)), "[0 2 2 2 2 2 2 2]")
		s.wantAt(s.new)
	}
}

func TestAHolderThatIsReplacedWhileFrozenStops(t *testing.T) {
	s := newSite(t, 3)
	first := s.host().reassign()
	s.awaitSubmitted(1)
	first.Frozen = 90 * time.Second
	s.RunFor(2 * time.Second)
	second := s.host().resume()
	s.Meanwhile = func(sender *sim.Actor, verb string, _ any) {
		if sender == first.Actor {
			s.Complain("the old holder sent: %s", verb)
		}
	}
	first.Exits(exit.NeedsPerson, "has taken the run over")
	second.Exits(exit.OK)
	s.wantAt(s.new)
}

func TestAMoveThatSlipsPastACancelIsTakenBack(t *testing.T) {
	s := newSite(t, 4)
	s.Throttled = false // the cancel has cleared the throttle of the move that slips
	holder := s.host().reassign()
	s.awaitSubmitted(1)
	s.Meanwhile = func(sender *sim.Actor, verb string, _ any) {
		if verb == "reassign" {
			s.Meanwhile = nil
			s.host().cancel()
			sender.Wait(time.Minute)
		}
	}
	s.awaitSubmitted(2)
	s.Want("history as it slips", s.host().history(), "[cancelled 1]")
	holder.Exits(exit.NeedsPerson)
	s.Want("in flight", s.moving(), "[]")
}

func TestCancelAndRateFromAnotherHost(t *testing.T) {
	s := newSite(t, 5)
	holder := s.host().reassign()
	s.awaitSubmitted(1)
	s.host().Start(func(ctx context.Context, s *runs.Session, _ *process) error {
		_, err := s.SetRate(ctx, throttle.Change{Rate: 5 * sim.MB})
		return err
	}).Exits(exit.OK)
	holder.Kill()
	holder = s.host().resume()
	s.awaitSubmitted(2)
	s.Want("the rate under the next holder", s.Rate(4, cluster.FollowerRateKey), 5*sim.MB)
	holder.Kill()
	cancelled := s.State().Moving()[0].TopicPartition
	s.host().cancel().Exits(exit.OK)
	s.wantAt(map[cluster.TopicPartition][]int32{cancelled: s.old[cancelled]})
	s.at(holder).resume().Exits(exit.OK, "was cancelled")
	s.Want("moves begun", len(s.Submitted), 2)
}

// moveTopicTo leaves our topic on brokers that the job does not need.
func (s *site) moveTopicTo(brokers ...int32) {
	p := s.topic.Partition()
	p.Replicas, p.ISR, p.Leader = brokers, brokers, brokers[0]
	p.LeaderEpoch++
}

func TestAnOutageOfTheTopic(t *testing.T) {
	for _, story := range []string{"waited out", "cancelled", "cancelled with its holder dead"} {
		s := newSite(t, 6)
		holder := s.host().reassign()
		s.awaitSubmitted(1)
		s.moveTopicTo(5)
		s.Fence(5)
		s.RunFor(5 * time.Second)
		if story == "waited out" {
			s.RunFor(5 * time.Minute)
			s.Want("moves begun", len(s.Submitted), 1)
			s.Revive(5)
			holder.Exits(exit.OK, "Waiting: ", "Going on")
			s.wantAt(s.new)
			continue
		}
		if story != "cancelled" {
			holder.Kill()
			s.at(holder).reassign().Exits(exit.Failed, "offline")
		}
		s.host().verify().Exits(exit.Pending, "offline")
		s.host().cancel().Exits(exit.OK, "default broker config")
		s.RunFor(20 * time.Second)
		s.Want("the holder has ended", holder.Ended, true)
		s.Revive(5)
		s.at(holder).resume().Exits(exit.OK)
		s.host().resume().Exits(exit.OK)
		s.host().verify().Exits(exit.OK)
		s.wantAt(s.old)
		s.Want("history", s.host().history(), "[cancelled 0]")
	}
}

func TestARepairDuringAnOutageIsKeptOnItsHostAndGoesFirst(t *testing.T) {
	s := newSite(t, 7)
	holder := s.host().reassign()
	s.awaitSubmitted(1)
	s.moveTopicTo(5)
	s.Fence(5)
	s.Add("other", 600*sim.MB, 0, 1)
	repair := s.host().reassign(func(job *runs.Job) {
		job.Files = &runs.Files{Entries: slices.Clone(job.Files.Entries[:1])}
		job.Files.Entries[0].Topic, job.Files.Entries[0].Replicas = "other", []int32{2}
	})
	s.awaitSubmitted(2)
	s.Revive(5)
	s.RunUntil("the repair's move", func() bool { return !s.Find(cluster.TopicPartition{Topic: "other"}).Moving() })
	s.Want("moves begun meanwhile", s.Submitted[1:], "[other-0]")
	repair.Exits(exit.OK, "only this host")
	holder.Exits(exit.OK, "goes first")
}

func TestARunThatDiesAsItWritesItsMarkerDoesNotWaitForItself(t *testing.T) {
	s := newSite(t, 7)
	s.host().reassign().Exits(exit.OK)
	s.moveTopicTo(5)
	s.Fence(5)
	s.Add("other", 600*sim.MB, 0, 1)
	here, job := s.host(), func(job *runs.Job) { job.Files = jobFor(sketch.Plan("other-0 2"), job.Settings).Files }
	s.Meanwhile = func(sender *sim.Actor, _ string, items any) {
		if edits, _ := items.([]cluster.ConfigEdit); len(edits) > 0 && edits[0].Kind == cluster.DefaultConfig {
			s.Meanwhile, sender.Fragility = nil, 1
		}
	}
	here.reassign(job).Finish()
	s.Revive(5)
	s.RunFor(time.Minute)
	here.reassign(job).Exits(exit.OK, "Resuming")
	s.Want("replicas", s.Find(cluster.TopicPartition{Topic: "other"}).Replicas, "[2]")
}

func TestAHolderThatIsFrozenThroughAnOutageSeesItsCancel(t *testing.T) {
	s := newSite(t, 4)
	s.Throttled = false // the cancel clears the throttle that the holder has just set
	holder := s.host().reassign()
	s.awaitSubmitted(1)
	s.Meanwhile = func(sender *sim.Actor, verb string, _ any) {
		if verb == "configure" && len(s.moving()) == 0 { // for the next move
			s.Meanwhile = nil
			s.moveTopicTo(5)
			s.Fence(5)
			s.host().cancel()
			sender.Wait(time.Minute)
			s.Revive(5)
		}
	}
	holder.Exits(exit.NeedsPerson)
	s.Want("moves begun", s.begun(), 1)
}

func TestAHostsFileNeverOutranksTheTopic(t *testing.T) {
	s := newSite(t, 5)
	here := s.host()
	here.reassign(queued).Exits(exit.OK)
	s.host().cancel().Exits(exit.OK)
	here.resume().Exits(exit.OK, "was cancelled")
	s.Want("moves begun", s.begun(), 0)
}

func TestADeletedTopicIsMadeAgainByTheHolder(t *testing.T) {
	s := newSite(t, 8)
	holder := s.host().reassign()
	s.awaitSubmitted(3)
	s.host().pause().Exits(exit.OK)
	s.RunFor(20 * time.Second)
	s.topic.Delete()
	s.RunFor(5 * time.Second)
	s.Want("history", s.host().history(), "[paused 3]")
	s.host().resume().Exits(exit.OK)
	holder.Exits(exit.OK)
	s.host().rollBack().Exits(exit.OK)
	s.wantAt(s.old)
}

func TestARunWhoseTopicAndHolderAreGoneIsPlannedAfreshOrUndone(t *testing.T) {
	for _, undo := range []bool{false, true} {
		s := newSite(t, 8)
		here := s.host()
		holder := here.reassign()
		s.awaitSubmitted(3)
		holder.Kill()
		s.topic.Delete()
		here.resume().Exits(exit.NeedsPerson, "has been deleted")
		if undo {
			here.rollBack().Exits(exit.OK)
			s.wantAt(s.old)
		} else {
			here.reassign().Exits(exit.OK)
			s.wantAt(s.new)
		}
	}
}

func TestARunThatItsHostKeepsCanBePausedThere(t *testing.T) {
	s := newSite(t, 8)
	here := s.host()
	here.Local = true
	holder := here.reassign()
	s.awaitSubmitted(1)
	here.pause().Exits(exit.OK)
	s.RunFor(time.Minute)
	s.Want("moves begun", s.begun(), 1)
	here.resume().Exits(exit.OK)
	holder.Exits(exit.OK, "paused the run")
	s.wantAt(s.new)
}

func TestARunInEitherLedgerSeesOneInTheOther(t *testing.T) {
	another := func(job *runs.Job) { job.Files = &runs.Files{Entries: job.Files.Entries[5:]} }
	for _, firstIsLocal := range []bool{true, false} {
		s := newSite(t, 9)
		first, second := s.host(), s.host()
		first.Local, second.Local = firstIsLocal, !firstIsLocal
		holder := first.reassign()
		s.awaitSubmitted(1)
		second.reassign(another).Exits(exit.BadInput, "is unfinished")
		s.Want("there is a topic", s.topic.Partition() != nil, !firstIsLocal)
		second.cancel().Exits(exit.OK)
		holder.Exits(exit.NeedsPerson)
		s.wantAt(s.old)
	}
}

func TestARunThatIsCancelledDropsAMarkerThatWasSetAgain(t *testing.T) {
	s := newSite(t, 9)
	here := s.host()
	here.Local = true
	holder := here.reassign()
	s.awaitSubmitted(1)
	markers, cancel := maps.Clone(s.Configs()[sim.DefaultResource]), here.cancel()
	s.RunUntil("the marker to go", func() bool { return len(s.Configs()[sim.DefaultResource]) == 0 })
	for key, value := range markers { // as a resume does at that moment
		s.Set(sim.DefaultResource, key, value)
	}
	cancel.Finish()
	holder.Exits(exit.NeedsPerson)
	s.Want("markers", len(s.Configs()[sim.DefaultResource]), 0)
}

func TestALoginThatMayNotUseTheTopicKeepsItsRunOnItsHost(t *testing.T) {
	s := newSite(t, 10)
	s.topic.Refused = true
	holder := s.host().reassign()
	s.awaitSubmitted(1)
	s.Want("markers", len(s.Configs()[sim.DefaultResource]), 1)
	s.host().pause().Exits(exit.BadInput, "cannot be paused")
	s.Want("what it said", holder.Exits(exit.OK).Said.String(), "\n")
	s.wantAt(s.new)
}

// windowFrom returns a daily window that opens so long from now.
func (s *site) windowFrom(opens, length time.Duration) func(*runs.Job) {
	start := s.Now().UTC().Add(opens)
	text := start.Format("15:04-") + start.Add(length).Format("15:04") + " UTC"
	return func(job *runs.Job) { job.Windows = []string{text} }
}

func TestCronTellsOfARunThatNobodyHolds(t *testing.T) {
	s := newSite(t, 12)
	cron := s.host()
	s.host().reassign(queued, s.windowFrom(30*time.Minute, 40*time.Minute)).Exits(exit.OK)
	s.Want("history", cron.history(), "[queued 0]")
	s.RunFor(20 * time.Minute)
	left := cron.verify().Exits(exit.Pending).Report.Runs[0].SecondsLeft
	s.Want("minutes left, of which one is copying", left/60, 10)
	s.RunFor(20 * time.Minute)
	cron.verify().Exits(exit.Pending) // the window opened only ten minutes ago
	s.RunFor(6 * time.Minute)
	s.Want("the cause", cron.verify().Exits(exit.NeedsPerson).Report.Stalls[0].Cause, "run_unheld")
	s.host().pause().Exits(exit.OK)
	cron.verify().Exits(exit.Pending)
	s.host().resume().Exits(exit.OK)
	s.Want("moves begun", len(s.Submitted), 6)
}

func TestCopiesKeepToTheWindow(t *testing.T) {
	s := newSite(t, 14)
	s.RunFor(20 * time.Second) // to a whole minute
	s.job.Rate = sim.MB        // 100 s a copy
	s.Find(s.job.Files.Entries[5].TopicPartition).SizeBytes = 400 * sim.MB
	s.job.Files.Entries = s.job.Files.Entries[2:]
	cron, holder := s.host(), s.host().reassign(s.windowFrom(20*time.Minute, 4*time.Minute))
	for range 19 {
		s.RunFor(time.Minute)
		cron.verify().Exits(exit.Pending)
	}
	s.Want("moves begun before it opens", s.Submitted, "[]")
	s.RunFor(30 * time.Minute)
	// A third would overrun, and no window is long enough for the large one.
	s.Want("moves begun in it", slices.Sorted(slices.Values(s.Submitted)), "[orders-2 orders-3 orders-5]")
	holder.Says("outside its window", "would not end before the window closes")
	hours := cron.verify().Exits(exit.Pending).Report.Runs[0].SecondsLeft / 3600
	s.Want("hours left", hours, 23)
}

func TestOurTopicLeavesAndShrinksWithAPlanThatForgotIt(t *testing.T) {
	s := newSite(t, 16)
	s.Throttled = false // our topic moves without one
	s.host().reassign(queued).Exits(exit.OK)
	s.host().cancel().Exits(exit.OK)
	s.DeleteTopic("bystander")
	for i := range s.job.Files.Entries {
		s.job.Files.Entries[i].Replicas = []int32{4, 1}
	}
	s.host().reassign().Exits(exit.OK)
	s.Want("its replicas", s.topic.Partition().Replicas, "[1 4]")
	s.Want("its minimum", s.Configs()[sim.TopicResource(cluster.RunsTopic)], "map[min.insync.replicas:1]")
}

func TestOurTopicKeepsOffADirThatIsBeingEmptied(t *testing.T) {
	s := newSite(t, 17)
	s.Broker(1).Dirs = []string{"/a", "/b"}
	s.host().reassign(func(job *runs.Job) {
		job.Files, job.Planning = nil, planner.Options{RemoveDisks: []planner.Disk{{Broker: 1, Dir: "/a"}}}
	}).Exits(exit.OK)
	s.Want("its replicas", s.topic.Partition().Replicas, "[2 3 4]")
}

func TestATopicThatSomeoneElseMadeIsCompactedFromThenOn(t *testing.T) {
	s := newSite(t, 18)
	s.Add(cluster.RunsTopic, 0, 0, 1, 2, 3)
	s.host().reassign(queued).Exits(exit.OK)
	s.Want("its policy", s.Configs()[sim.TopicResource(cluster.RunsTopic)]["cleanup.policy"], "compact")
}

func TestRollbackLeavesOurTopicToFindItsOwnPlace(t *testing.T) {
	s := newSite(t, 19)
	s.Throttled = false
	s.Add(cluster.RunsTopic, 0, 0, 1, 2, 3)
	ours := cluster.Assignment{TopicPartition: s.topic.Partition().TopicPartition, Replicas: []int32{1, 2, 4}}
	s.job.Files.Entries = append(s.job.Files.Entries, planfile.Entry{Assignment: ours})
	s.host().reassign().Exits(exit.OK)
	s.moveTopicTo(1, 4)
	s.host().rollBack().Exits(exit.OK)
	s.Want("its replicas", s.topic.Partition().Replicas, "[1 2 3]")
}

var (
	firstSeed = flag.Uint64("first-seed", 1, "the first schedule of several hosts to simulate")
	schedules = flag.Uint64("schedules", 40, "how many schedules of several hosts to simulate")
)

// TestHostSchedules has hosts with skewed clocks keep resuming one run, while they freeze between any two requests
// and crash, and the topic loses answers, is compacted, and goes offline. The simulation objects at once to a move
// that is retargeted, or submitted again after a cancel.
func TestHostSchedules(t *testing.T) {
	endings := map[journal.State]int{}
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		endings[playHosts(newSite(t, seed))]++
	}
	if t.Log(endings); *schedules >= 100 && min(endings[journal.Finished], endings[journal.Stopped]) < 10 {
		t.Errorf("too few schedules had each ending: %v", endings)
	}
}

func playHosts(s *site) journal.State {
	defer s.KillAll()
	within := func(span time.Duration) time.Duration { return time.Duration(s.Random.Int64N(int64(span))) }
	s.Lagging = true
	s.host().reassign(queued).Exits(exit.OK)
	s.Throttled, s.topic.Flaky = false, []float64{0, 0.05}[s.Random.IntN(2)]
	s.Meanwhile = func(*sim.Actor, string, any) { s.topic.Compact() }
	var hosts []*machine
	var all []*process
	for range 3 {
		host := s.host()
		host.Skew, host.Chill = within(48*time.Hour)-24*time.Hour, []float64{0.005, 0.03}[s.Random.IntN(2)]
		host.Fragility = []float64{0, 0.002}[s.Random.IntN(2)]
		hosts = append(hosts, host)
	}
	resumeAny := func(job *runs.Job) { job.Resume, job.Words = true, "" }
	for range 2 + s.Random.IntN(12) {
		all = append(all, hosts[s.Random.IntN(len(hosts))].reassign(resumeAny))
		s.RunFor(within(40 * time.Second))
	}
	ending := []string{"finish", "cancel", "cancel in an outage", "roll back"}[s.Random.IntN(4)]
	s.Log("now: %s", ending)
	calm := func() {
		for _, host := range hosts {
			host.Chill = 0
		}
		for _, p := range all {
			p.Finish()
		}
	}
	s.topic.Flaky = 0
	begun := -1
	switch ending {
	case "finish":
		calm()
		s.host().resume().Exits(exit.OK)
	case "roll back":
		s.host().rollBack().Exits(exit.OK)
	default:
		if ending != "cancel" {
			s.moveTopicTo(5)
			s.Fence(5)
		}
		s.host().cancel().Exits(exit.OK)
		s.RunFor(within(time.Minute))
		s.Revive(5)
		s.RunFor(25 * time.Second) // a lease
		begun = s.begun()
	}
	calm()
	s.Want("in flight", s.moving(), "[]")
	for _, host := range hosts {
		host.Fragility = 0
		host.reassign(resumeAny).Exits(exit.OK)
	}
	s.Lagging = false
	s.host().verify().Exits(exit.OK)
	switch ending {
	case "finish":
		s.wantAt(s.new)
	case "roll back":
		s.wantAt(s.old)
	default:
		s.Want("moves begun", s.begun(), begun)
		s.wantAt(nil)
	}
	var state journal.State
	_, _ = fmt.Sscan(s.host().history()[0], &state)
	return state
}
