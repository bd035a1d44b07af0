package maintenance_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/maintenance"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/simhost"
)

// site is six brokers in three racks, and the controllers 101 to 103 unless it runs on ZooKeeper.
type site struct {
	*sim.Simulation
	topic *sim.OwnTopic
	// commands lists the nodes that the restart's command was run for. command is what it does.
	commands []int32
	command  func(a *sim.Actor, id int32) error
	// forced lets a restart take what no stop can spare.
	forced bool
	// closed says of each command that was closed whether it was spared.
	closed []bool
	// prepare, unless nil, changes a restart's session. excluded is a retirement's --exclude-topics.
	prepare  func(*runs.Session)
	excluded []string
}

func newSite(t *testing.T, seed uint64, zooKeeper bool) *site {
	s := &site{Simulation: sim.New(t, seed, 6, "/a")}
	t.Cleanup(s.KillAll)
	s.topic, s.command, s.Throttled, s.Lagging = s.OwnTopic(cluster.RunsTopic), s.bounce, false, true
	if zooKeeper {
		s.OnZooKeeper(0)
	} else {
		s.AddVoters(101, 102, 103)
	}
	for i, b := range s.Brokers {
		b.Rack = string(rune('a' + i%3))
	}
	for i := range int32(12) {
		s.Add("orders", 10*sim.MB, 0, 1+i%6, 1+(i+1)%6, 1+(i+2)%6)
	}
	s.setMinISR("orders", 2)
	return s
}

// Add gives a new topic the default min.insync.replicas.
func (s *site) Add(topic string, size, traffic int64, replicas ...int32) *sim.Partition {
	p := s.Simulation.Add(topic, size, traffic, replicas...)
	s.setMinISR(topic, max(s.Topics[topic].MinISR, 1))
	return p
}

func (s *site) setMinISR(name string, least int) {
	topic := s.Topics[name]
	topic.MinISR = least
	s.Topics[name] = topic
}

func (s *site) host() *simhost.Host {
	skew := time.Duration(s.Random.IntN(41)-20) * time.Second
	return &simhost.Host{Sim: s.Simulation, Runs: s.topic, Skew: skew}
}

func (s *site) stop(id int32) {
	if s.Voter(id) != nil {
		s.KillVoter(id)
	}
	if int(id) <= len(s.Brokers) {
		s.Fence(id)
	}
}

func (s *site) start(id int32) {
	if s.Voter(id) != nil {
		s.ReviveVoter(id, 3*time.Second)
	}
	if int(id) > len(s.Brokers) {
		return
	}
	s.Revive(id)
	for _, p := range s.Partitions {
		if p.DirOn(id) != "" && !p.InSync(id) {
			p.SizeBytes += sim.MB
			p.Empty(id) // so that catching up takes a moment
		}
	}
}

// harm says what is unavailable as the cluster truly is, or is "".
func (s *site) harm(about func(*sim.Partition) bool) string {
	for _, p := range s.Partitions {
		alive := 0
		for _, id := range p.ISR {
			if !s.Broker(id).Dead {
				alive++
			}
		}
		if about(p) && alive < max(min(s.Topics[p.Topic].MinISR, len(p.Replicas)), 1) {
			return fmt.Sprint(p.TopicPartition, " has ", alive, " in sync of ", p.Replicas)
		}
	}
	if !s.HasMajority() {
		return "the quorum is lost"
	}
	return ""
}

// bounce is a sound command. The test fails if its stop does harm.
func (s *site) bounce(a *sim.Actor, id int32) error {
	a.Wait(time.Duration(s.Random.IntN(2000)) * time.Millisecond)
	s.stop(id)
	if harm := s.harm(func(p *sim.Partition) bool { return p.Topic != "fragile" || !s.forced }); harm != "" {
		s.Complain("node %d stopped, and %s", id, harm)
	}
	a.Wait(time.Duration(s.Random.IntN(8000)) * time.Millisecond)
	s.start(id)
	return nil
}

var errCommand = errors.New("exit status 1")

// command is one of the operator's.
type command struct {
	site  *site
	actor *sim.Actor
	err   error
}

func (s *site) run(work func(*sim.Actor) error) *command {
	c := &command{site: s}
	c.actor = s.Spawn(0, func(a *sim.Actor) { c.err = work(a) })
	return c
}

func (c *command) Ended() (bool, error) { return c.actor.Ended, c.err }
func (c *command) Close(spare bool)     { c.site.closed = append(c.site.closed, spare) }

func (s *site) restart(h *simhost.Host, o maintenance.RestartOptions) *simhost.Process {
	o.MaxWait, o.Preview = cmp.Or(o.MaxWait, 10*time.Minute), func(*maintenance.Restart) {}
	o.Start = func(n maintenance.Node) maintenance.Command {
		s.commands = append(s.commands, n.ID)
		return s.run(func(a *sim.Actor) error { return s.command(a, n.ID) })
	}
	return h.Start(func(ctx context.Context, session *runs.Session, p *simhost.Process) error {
		if s.prepare != nil {
			s.prepare(session)
		}
		_, err := maintenance.Roll(ctx, session, p.Actor, o)
		return err
	})
}

func (s *site) ask(h *simhost.Host, o maintenance.StopOptions, verdict **maintenance.Verdict) *simhost.Process {
	return h.Start(func(ctx context.Context, session *runs.Session, _ *simhost.Process) (err error) {
		*verdict, err = maintenance.OKToStop(ctx, session, o)
		return err
	})
}

func (s *site) okToStop(o maintenance.StopOptions) (verdict *maintenance.Verdict, p *simhost.Process) {
	p = s.ask(s.host(), o, &verdict).Finish()
	return verdict, p
}

func (s *site) retire(h *simhost.Host, result **maintenance.Retirement, ids ...int32) *simhost.Process {
	job := runs.Job{}
	job.Planning.Tolerance, job.Planning.ExcludeTopics = runs.DefaultTolerance, s.excluded
	job.Settings = journal.Settings{Throttle: journal.ThrottleFixed, Rate: 2 * sim.MB, MaxMoves: 1}
	return h.Start(func(ctx context.Context, session *runs.Session, p *simhost.Process) (err error) {
		*result, err = maintenance.Retire(ctx, session, p.Actor, ids, job)
		return err
	})
}

func (s *site) wantLeadersAsTheyBegan() {
	for _, p := range s.Partitions {
		s.Want("the leader and the replicas in sync of "+p.String(), []any{p.Leader, len(p.ISR)},
			[]any{p.Replicas[0], len(p.Replicas)})
	}
}

func (s *site) cancel() {
	s.host().Start(func(ctx context.Context, session *runs.Session, _ *simhost.Process) error {
		_, err := session.Cancel(ctx, runs.CancelOptions{})
		return err
	}).Exits(exit.OK)
}
