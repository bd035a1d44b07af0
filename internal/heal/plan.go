package heal

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/placement"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
)

// proposal is a checked plan, and the header of its run. Review is nil where there is too little to gain.
type proposal struct {
	*runs.Review
	header journal.Run
	// partial is set where the day's bytes held something back.
	partial bool
}

// plan makes the run for the steps, which are of one remedy.
func (j *judge) plan(steps []Step) (proposal, error) {
	step := steps[0]
	r, err := step.how.plan(j, steps)
	r.header.Request = "heal: " + strings.Join(lists.Map(steps, func(s Step) string { return s.Reason }), "; ")
	r.header.Remedy = &cluster.Remedy{Kind: step.Remedy, Causes: causesOf(steps), Replaces: step.run, Partial: r.partial}
	if step.how.urgency == repair {
		r.header.Settings.Windows = nil
	}
	if err == nil && !step.how.mayFindNothing && len(r.Plan) == 0 {
		err = errors.New(strings.Join(append([]string{"no safe move would help"}, r.Unmet...), "; "))
	}
	return r, err
}

// check is the one gate of every remedy's plan, and the only source of the Review that a run needs. It fails on any
// objection, even one that --force would lift.
func (j *judge) check(c *cluster.Cluster, plan []cluster.Assignment, settings journal.Settings) (*runs.Review, error) {
	return runs.Check(c, plan, settings)
}

func causesOf(steps []Step) []string { return lists.Map(steps, func(s Step) string { return s.cause }) }

// propose plans on c, and checks the plan. It leaves out the topics that a person's undo protects, unless copies are
// at stake, and those that the planner would refuse the whole job for, or would give fewer replicas.
func (j *judge) propose(c *cluster.Cluster, o planner.Options, besides ...cluster.Assignment) (proposal, error) {
	o.MinFree, o.Tolerance = j.Settings.MinFree, cmp.Or(o.Tolerance, runs.DefaultTolerance)
	r := proposal{header: journal.Run{Settings: j.Settings, Goal: runs.GoalOf(o)}}
	spared, notes := spare(c, o, r.header.Goal)
	if r.header.Goal == nil {
		maps.Copy(spared, j.undoneTopics())
	}
	o.ExcludeTopics = slices.Sorted(maps.Keys(spared))
	result, err := runs.MakePlan(c, o)
	if err != nil {
		return r, err
	}
	plan, planned := result.Assignments, lists.Set(cluster.PartitionsIn(result.Assignments))
	plan = append(plan, lists.Filter(besides, func(a cluster.Assignment) bool { return !planned[a.TopicPartition] })...)
	if r.Review, err = j.check(c, plan, j.Settings); err == nil {
		r.Unmet, r.partial = slices.Concat(notes, result.Unmet), result.CutShort
	}
	return r, err
}

// spare returns the topics that a job must leave out, and a note for each reason.
func spare(c *cluster.Cluster, o planner.Options, goal *journal.Goal) (topics map[string]bool, notes []string) {
	topics = map[string]bool{}
	rules := placement.Of(c)
	var setbacks []cluster.Setback
	for i := range c.Partitions {
		p, why := &c.Partitions[i], ""
		hit := goal != nil && slices.ContainsFunc(p.Replicas, func(id int32) bool {
			return slices.Contains(goal.EmptyBrokers, id) || (len(goal.EmptyDirs) > 0 && slices.Contains(p.Offline, id))
		})
		switch home := rules.Home(p.Topic, len(p.Target())); {
		case cluster.IsOwnTopic(p.Topic):
		case hit && home.Frozen:
			why = "frozen"
		case hit && home.Obstacle != "":
			why = home.Obstacle
		case hit && len(goal.EmptyDirs) > 0 && !hasSpareBroker(c, home, p):
			why = "every broker that may hold it has a replica already"
		case hit && c.CopyStopsWrites(p):
			why = "a copy would stop its writes"
		case (o.FixPlacement || o.Rebalance) && home.Factor < len(p.Target()) && !home.Frozen:
			why = "its rule has fewer replicas, and only a person may drop one; run kafka reassign --fix-placement"
		}
		if why != "" {
			topics[p.Topic], setbacks = true, append(setbacks, p.Because(why))
		}
	}
	return topics, lists.Map(cluster.GroupSetbacks(setbacks), func(s cluster.SharedSetback) string {
		return "left alone: " + s.String()
	})
}

func hasSpareBroker(c *cluster.Cluster, home *placement.Home, p *cluster.Partition) bool {
	for n, b := range c.Brokers {
		if home.Takes(int32(n)) && !slices.Contains(p.Replicas, b.ID) {
			return true
		}
	}
	return false
}
