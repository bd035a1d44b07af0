package runs

import (
	"context"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
)

// unmade returns where the run has yet to put partitions.
func unmade(c *cluster.Cluster, run *journal.Run) []cluster.Assignment {
	plan, _ := executor.Remaining(run, c)
	return outlook(&cluster.Cluster{}, plan)
}

// leavingBrokers returns those that our topics must keep off, given a run.
func leavingBrokers(c *cluster.Cluster, run *journal.Run) []int32 {
	leaving := owntopic.Emptied(c, unmade(c, run))
	if run.Goal != nil {
		leaving = append(leaving, run.Goal.EmptyBrokers...)
		ours := c.Partition(cluster.TopicPartition{Topic: cluster.RunsTopic})
		for _, dir := range run.Goal.EmptyDirs { // a new replica could land in just that dir
			if ours == nil || !slices.Contains(ours.Replicas, dir.Broker) {
				leaving = append(leaving, dir.Broker)
			}
		}
	}
	return append(leaving, c.Retired()...)
}

func hasOwnTopic(c *cluster.Cluster) bool {
	return len(c.PartitionsOf(cluster.RunsTopic))+len(c.PartitionsOf(cluster.PolicyTopic)) > 0
}

// Untended reports whether our topics lack replicas that the cluster could give them, or have the wrong minimum.
func Untended(c *cluster.Cluster) bool {
	edits, moves := owntopic.Upkeep(c, nil, c.Retired())
	return len(edits)+len(moves) > 0
}

// Tend mends that through a, and returns the cluster afterwards.
func (s *Session) Tend(ctx context.Context, c *cluster.Cluster, a admin.Admin) *cluster.Cluster {
	return s.tend(ctx, c, a, &journal.Run{})
}

// tend makes our topics fit the cluster as the run will leave it. They are small, and so move at once and with no
// throttle. What fails here is left for the next run, since it must not stand in this one's way.
func (s *Session) tend(ctx context.Context, c *cluster.Cluster, a admin.Admin, run *journal.Run) *cluster.Cluster {
	if !hasOwnTopic(c) {
		return c
	}
	plan, leaving := unmade(c, run), leavingBrokers(c, run)
	for range 2 { // min.insync.replicas rises only after a topic has grown
		edits, moves := owntopic.Upkeep(c, plan, leaving)
		if len(edits)+len(moves) == 0 || a.Write(ctx, edits) != nil {
			break
		}
		failures := a.Reassign(ctx, moves)
		_, _ = a.Await(ctx, cluster.Scope{}, admin.LongLag, func(c *cluster.Cluster) bool {
			return !slices.ContainsFunc(moves, func(m cluster.Assignment) bool {
				p := c.Partition(m.TopicPartition)
				return failures[m.TopicPartition] == nil && p != nil &&
					(p.Moving() || !slices.Equal(p.Replicas, m.Replicas))
			})
		})
		after, err := observeAgain(ctx, s.Admin, c)
		if err != nil {
			break
		}
		if c = after; len(moves) == len(failures) {
			break
		}
	}
	return c
}

func movesOwnTopic(run *journal.Run) bool {
	return slices.ContainsFunc(run.Moves, func(m journal.Move) bool { return cluster.IsOwnTopic(m.Topic) })
}
