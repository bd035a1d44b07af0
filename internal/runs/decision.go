package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/planner"
	"kafka/internal/runs/journal"
)

// decision is what a person's job says beyond its moves, and what therefore holds until a person releases it.
type decision struct {
	leaves, lifts []marks.Mark
	// places is set for plan files, whose partitions the healer's rebalancing leaves alone.
	places bool
}

// decide returns the decision that a job makes on c.
func (j Job) decide(c *cluster.Cluster) decision {
	if j.Files != nil {
		return decision{lifts: opposedBy(c, j.Files.assignments()), places: true}
	}
	o := j.Planning
	var d decision
	if len(o.Topics)+len(o.ExcludeTopics)+len(o.Partitions) == 0 && !o.ExcludeInternal {
		for _, id := range lists.Distinct(leaving(o)) {
			d.leaves = append(d.leaves, marks.Mark{Kind: marks.Removed, Broker: id})
		}
		for _, disk := range o.RemoveDisks {
			d.leaves = append(d.leaves, marks.Mark{Kind: marks.Removed, Broker: disk.Broker, Dir: disk.Dir})
		}
		for _, id := range o.Demote {
			d.leaves = append(d.leaves, marks.Mark{Kind: marks.Demoted, Broker: id})
		}
	}
	d.lifts = lists.Filter(marks.Standing(c), func(mark marks.Mark) bool { return lifts(o, c, mark) })
	return d
}

// lifts reports whether the flags ask for what the mark bars.
func lifts(o planner.Options, c *cluster.Cluster, mark marks.Mark) bool {
	id, ofLeaders := mark.Broker, mark.Kind == marks.Demoted
	switch {
	case slices.Contains(leaving(o), id) || (ofLeaders && slices.Contains(o.Demote, id)) ||
		slices.Contains(o.RemoveDisks, planner.Disk{Broker: id, Dir: mark.Dir}):
		return false
	case mark.Dir == "" && (slices.Contains(o.Onto, id) || slices.Contains(slices.Collect(maps.Values(o.Replace)), id)):
		return true
	case !c.IsUp(id) || (len(o.Onto) > 0 && !slices.Contains(o.Onto, id)): // the job could give it nothing
		return false
	case mark.Dir != "":
		return o.Disks || o.Rebalances()
	case ofLeaders && o.LeadersOnly:
		return o.Rebalance || len(o.Demote) == 0
	}
	return o.Rebalances() && (!ofLeaders || !o.BytesOnly)
}

// opposedBy returns the marks that a plan goes against.
func opposedBy(c *cluster.Cluster, plan []cluster.Assignment) []marks.Mark {
	return lists.Filter(marks.Standing(c), func(mark marks.Mark) bool {
		return slices.ContainsFunc(plan, func(a cluster.Assignment) bool { return mark.IsOpposedBy(c, a) })
	})
}

// undoing returns the decision of a rollback: it lifts the marks that the run's drain left, and any in its way.
func undoing(c *cluster.Cluster, run *journal.Run, plan []cluster.Assignment) decision {
	goal, opposed := cmp.Or(run.Goal, &journal.Goal{}), opposedBy(c, plan)
	return decision{lifts: lists.Filter(marks.Standing(c), func(mark marks.Mark) bool {
		drained := slices.Contains(goal.EmptyDirs, journal.Dir{Broker: mark.Broker, Dir: mark.Dir}) ||
			(mark.Dir == "" && slices.Contains(goal.EmptyBrokers, mark.Broker))
		return (drained && mark.Kind != marks.Demoted) || slices.Contains(opposed, mark)
	})}
}

// on returns the cluster as the job is to see it.
func (d decision) on(c *cluster.Cluster) *cluster.Cluster {
	if len(d.lifts) == 0 {
		return c
	}
	kept, lifted := marks.Marks{Bars: marks.Standing(c)}, *c
	kept.Lift(d.lifts)
	lifted.Barred = marks.BarsOf(kept.Bars)
	return &lifted
}

// notes are for the preview.
func (d decision) notes() (notes []string) {
	for _, mark := range d.lifts {
		notes = append(notes, fmt.Sprintf("%s; this releases it, so that it can get %s again", mark, mark.Bars()))
	}
	return notes
}

// record writes the decision to the cluster's ledger, ahead of any move. Where that cannot be used no healer works
// either, so the job goes on.
func (s *Session) record(
	ctx context.Context, c *cluster.Cluster, d decision, plan []cluster.Assignment, makesTopic bool,
) error {
	t := s.Runs.Topic
	var placed []cluster.TopicPartition
	if d.places {
		placed = cluster.PartitionsIn(plan)
	}
	mayUse := t.Exists || (!t.Shunned && (makesTopic || c.Policy != nil))
	if len(d.leaves)+len(d.lifts)+len(placed) == 0 || !mayUse {
		return nil
	}
	barred := marks.BarsOf(d.leaves)
	withDirs := lists.Map(barred.Dirs, func(dir cluster.BrokerDir) int32 { return dir.Broker })
	err := t.Prepare(ctx, c, slices.Concat(barred.Replicas, withDirs, owntopic.Emptied(c, plan)))
	if now := t.Time(); err == nil {
		err = marks.Update(ctx, t.Ledger, func(m *marks.Marks) error {
			m.Lift(d.lifts)
			for _, mark := range d.leaves {
				mark.By, mark.Time = t.By.String(), now
				m.Add(mark)
			}
			m.Place(placed, now)
			return nil
		})
	}
	switch {
	case err == nil:
		for _, mark := range d.leaves {
			s.Say("Marked %s as %s: it gets no %s until kafka release %d, or a rebalance.",
				mark.Subject(), mark.Kind, mark.Bars(), mark.Broker)
		}
	case ctx.Err() != nil:
		return ctx.Err()
	case t.Exists && (c.Policy != nil || !errors.Is(err, cluster.ErrDenied)) && len(d.leaves)+len(d.lifts) > 0:
		s.Warn("the brokers' marks stay as they are, so kafka heal does not know of this job: %v; "+
			"run the command again once that is mended", err)
	}
	return nil
}

// veto keeps the healers from redoing those runs of the observation. Only a cluster with a policy can have any.
func (s *Session) veto(ctx context.Context, c *cluster.Cluster, ids ...string) {
	ids = lists.Filter(ids, func(id string) bool {
		return !slices.ContainsFunc(c.Runs, func(run cluster.Run) bool { return run.ID == id && run.IsRestart() })
	})
	t := s.Runs.Topic
	if len(ids) > 0 && t.Exists && t.Unwritable == nil && len(c.PartitionsOf(cluster.PolicyTopic)) > 0 {
		_ = marks.RecordVetoes(ctx, t.Ledger, c, ids...) // else they learn it from the runs' records
	}
}
