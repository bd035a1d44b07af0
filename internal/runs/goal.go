package runs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/planner"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
)

// GoalOf returns what must hold when the job is done, or nil if it only balances.
func GoalOf(o planner.Options) *journal.Goal {
	if len(leaving(o))+len(o.RemoveDisks)+o.ReplicationFactor == 0 {
		return nil
	}
	return &journal.Goal{
		EmptyBrokers: slices.Sorted(slices.Values(leaving(o))), Factor: o.ReplicationFactor, Budgeted: o.MaxBytes > 0,
		EmptyDirs: lists.Map(o.RemoveDisks, func(d planner.Disk) journal.Dir { return journal.Dir(d) }),
		Topics:    o.Topics, ExcludeTopics: o.ExcludeTopics, ExcludeInternal: o.ExcludeInternal, Partitions: o.Partitions,
	}
}

// shortOf says what c lacks of the goal. With inFlight, a move that has begun counts as made.
func shortOf(g *journal.Goal, c *cluster.Cluster, inFlight bool) (left []string) {
	covered, lost := coverage(g, c), false
	report := func(format string, subject any, lacks func(p *cluster.Partition, replicas []int32) bool) {
		var names []string
		for i := range c.Partitions {
			p, replicas := &c.Partitions[i], c.Partitions[i].Replicas
			if inFlight {
				replicas = p.Target()
			}
			if covered(p.TopicPartition) && lacks(p, replicas) {
				names, lost = append(names, p.String()), lost || c.Lost(p)
			}
		}
		if len(names) > 0 {
			left = append(left,
				fmt.Sprintf(format, subject, units.Count(len(names), "partition"), units.Some(names, 10)))
		}
	}
	hidden := c.HiddenTopics()
	for _, id := range g.EmptyBrokers {
		report("broker %d still holds %s: %s", id, func(_ *cluster.Partition, replicas []int32) bool {
			return slices.Contains(replicas, id)
		})
		if i := slices.IndexFunc(c.Strays, func(log cluster.Stray) bool {
			_, isHidden := slices.BinarySearch(hidden, log.Topic)
			return log.Broker == id && isHidden
		}); i >= 0 && len(g.Topics)+len(g.Partitions) == 0 {
			left = append(left, fmt.Sprintf("broker %d still holds logs of a topic that was deleted, "+
				"or that this login may not describe: %s", id, c.Strays[i].Topic))
		}
	}
	for _, d := range g.EmptyDirs {
		b := c.Broker(d.Broker)
		unseen := b == nil || b.LogDir(d.Dir) == nil || b.LogDir(d.Dir).Offline
		report("%s still holds, or may hold, %s: %s",
			fmt.Sprint(d.Broker, ":", d.Dir), func(p *cluster.Partition, replicas []int32) bool {
				current, future := c.DirsOf(p.TopicPartition, d.Broker)
				stays := current == d.Dir && (!inFlight || future == "") || future == d.Dir
				return slices.Contains(replicas, d.Broker) && (stays || current == "" && unseen)
			})
	}
	report("the replication factor is not %d for %s: %s", g.Factor, func(p *cluster.Partition, replicas []int32) bool {
		return g.Factor > 0 && len(replicas) != g.Factor && !cluster.IsOwnTopic(p.Topic)
	})
	if lost {
		left = append(left, "some of those have no live replica; if their records are gone for good, "+
			"--accept-data-loss brings them back empty")
	}
	return left
}

// coverage returns the test of whether the goal holds for a partition.
func coverage(g *journal.Goal, c *cluster.Cluster) func(cluster.TopicPartition) bool {
	o := planner.Options{ExcludeTopics: g.ExcludeTopics, ExcludeInternal: g.ExcludeInternal, Partitions: g.Partitions}
	named, _ := c.MatchTopics(g.Topics) // some may have been deleted since
	selected, _ := planner.Selection(c, &o)
	return func(tp cluster.TopicPartition) bool { return selected(tp) && (len(g.Topics) == 0 || named[tp.Topic]) }
}

// judgeGoal is the verdict on what is left, which a script may act on by wiping a broker.
func judgeGoal(g *journal.Goal, left []string) error {
	if len(left) == 0 || g.Budgeted {
		return nil
	}
	return exit.Stuck.Errorf("the job is not done:\n%s\nrun the command again; "+
		"its preview names what stands in the way", strings.Join(lists.Map(left, units.Printable), "\n"))
}

// meetGoal looks at the cluster once a run has ended, and records what the run leaves undone.
func meetGoal(ctx context.Context, a admin.Admin, e *executor.Executor) error {
	run := e.Run
	if run.Goal == nil {
		return nil
	}
	var left []string
	scope := cluster.Scope{Logs: cluster.AllLogs}
	if _, err := a.Await(ctx, scope, admin.LongLag, func(c *cluster.Cluster) bool {
		left = shortOf(run.Goal, c, run.State == journal.Detached)
		return len(left) == 0 || run.Goal.Budgeted
	}); err != nil {
		return fmt.Errorf("the moves have ended, but what is left could not be read; run the command again: %w", err)
	}
	if len(left) == 0 {
		return nil
	}
	verdict, event := judgeGoal(run.Goal, left), journal.Event{Unmet: left}
	if verdict != nil && run.State == journal.Finished {
		event.State = journal.Incomplete
	}
	e.Record(event)
	return verdict
}

// Drain returns the unfinished run that is emptying any of these brokers, and its plan.
func (s *Session) Drain(ctx context.Context, c *cluster.Cluster, ids []int32) (string, []cluster.Assignment, error) {
	c, known, err := s.current(ctx, c)
	if err != nil {
		return "", nil, err
	}
	run := s.resumable(c, known, goesFirst(c))
	if run == nil || run.Goal == nil || len(cluster.Without(ids, run.Goal.EmptyBrokers)) == len(ids) {
		return "", nil, nil
	}
	return run.ID, lists.Map(run.Moves, func(m journal.Move) cluster.Assignment { return m.Target() }), nil
}
