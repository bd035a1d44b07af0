package runs_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/planfile"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/simhost"
)

// site is a simulated cluster that several hosts work on, and a job for them.
type site struct {
	*sim.Simulation
	topic    *sim.OwnTopic
	job      runs.Job
	old, new map[cluster.TopicPartition][]int32
}

// newSite has five brokers, and a job that moves each of six partitions to broker 4 in ten seconds, one at a time.
// Our topic goes on brokers 1 to 3.
func newSite(t *testing.T, seed uint64) *site {
	s := &site{Simulation: sim.New(t, seed, 5, "/a"), old: map[cluster.TopicPartition][]int32{}}
	t.Cleanup(s.KillAll)
	s.topic, s.new = s.OwnTopic(cluster.RunsTopic), map[cluster.TopicPartition][]int32{}
	s.job = runs.Job{Words: "plan.json", Files: &runs.Files{}}
	s.job.Settings = journal.Settings{Throttle: journal.ThrottleFixed, Rate: 10 * sim.MB, Headroom: sim.MB, MaxMoves: 1}
	s.Add("bystander", 0, 0, 1, 2, 3)
	for i := range int32(6) {
		from, to := []int32{1 + i%3, 1 + (i+1)%3}, []int32{4, 1 + (i+1)%3}
		tp := s.Add("orders", 100*sim.MB, 0, from...).TopicPartition
		s.old[tp], s.new[tp] = from, to
		entry := planfile.Entry{Assignment: cluster.Assignment{TopicPartition: tp, Replicas: to}}
		s.job.Files.Entries = append(s.job.Files.Entries, entry)
	}
	return s
}

func (s *site) moving() (names []string) {
	for _, p := range s.Partitions {
		if p.Moving() {
			names = append(names, p.String())
		}
	}
	return names
}

// begun counts the job's moves that have been submitted.
func (s *site) begun() int { return strings.Count(fmt.Sprint(s.Submitted), "orders-") }

func (s *site) awaitSubmitted(count int) {
	s.RunUntil(fmt.Sprint(count, " moves to begin"), func() bool { return len(s.Submitted) >= count })
}

// wantAt checks that the partitions are there, led by the first, with no config left.
func (s *site) wantAt(placement map[cluster.TopicPartition][]int32) {
	for tp, replicas := range placement {
		p := s.Find(tp)
		s.Want(tp.String(), []any{p.Replicas, p.Leader}, []any{replicas, replicas[0]})
	}
	configs := s.Configs()
	if ours := sim.TopicResource(cluster.RunsTopic); len(configs[ours]) == 1 &&
		configs[ours]["min.insync.replicas"] != "" {
		delete(configs, ours)
	}
	s.Want("configs", configs, "map[]")
}

// machine is a host that knows the site's job.
type machine struct {
	*site
	*simhost.Host
}

type process = simhost.Process

func (s *site) host() *machine { return &machine{s, &simhost.Host{Sim: s.Simulation, Runs: s.topic}} }

func (h *machine) reassign(change ...func(*runs.Job)) *process {
	job := h.job
	for _, apply := range change {
		apply(&job)
	}
	return h.Start(func(ctx context.Context, s *runs.Session, p *process) (err error) {
		p.Outcome, err = s.Reassign(ctx, job)
		return err
	})
}

func (h *machine) resume() *process {
	return h.Start(func(ctx context.Context, s *runs.Session, p *process) (err error) {
		_, p.Outcome, err = s.Resume(ctx, runs.Options{})
		return err
	})
}

func (h *machine) pause() *process {
	return h.Start(func(ctx context.Context, s *runs.Session, _ *process) error {
		_, err := s.Pause(ctx, false)
		return err
	})
}

func (h *machine) cancel() *process {
	return h.Start(func(ctx context.Context, s *runs.Session, _ *process) error {
		_, err := s.Cancel(ctx, runs.CancelOptions{})
		return err
	})
}

func (h *machine) rollBack() *process {
	return h.Start(func(ctx context.Context, s *runs.Session, p *process) (err error) {
		p.Outcome, err = s.RollBack(ctx, "", runs.Options{Settings: h.job.Settings})
		return err
	})
}

func (h *machine) verify() *process {
	return h.Start(func(ctx context.Context, s *runs.Session, p *process) (err error) {
		if p.Report, err = s.Verify(ctx, runs.VerifyOptions{}); err != nil {
			return err
		}
		return exit.Silently(p.Report.ExitCode())
	}).Finish()
}

// history returns the state and the moves done of each run in the topic.
func (h *machine) history() (lines []string) {
	h.Start(func(ctx context.Context, s *runs.Session, _ *process) error {
		summaries, err := s.Runs.History(ctx, "")
		for _, run := range summaries {
			lines = append(lines, fmt.Sprint(run.State, " ", run.Done))
		}
		return err
	}).Exits(exit.OK)
	return lines
}

// at returns the host that the process ran on.
func (s *site) at(p *process) *machine { return &machine{s, p.Host} }
