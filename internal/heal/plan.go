package heal

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/marks"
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
	// left holds the partitions that a repair cannot see to.
	left []cluster.Setback
}

// plan makes the run for the steps, which are of one remedy.
func (j *judge) plan(steps []Step) (proposal, error) {
	step := steps[0]
	r, err := step.how.plan(j, steps)
	r.header.Request = "heal: " + strings.Join(lists.Map(steps, func(s Step) string { return s.Reason }), "; ")
	r.header.Remedy = &cluster.Remedy{Kind: step.Remedy, Causes: causesOf(steps), Replaces: step.run, Partial: r.partial}
	if step.how.urgency == repair || step.how.anyHour {
		r.header.Settings.Windows = nil
	}
	if err == nil && !step.how.mayFindNothing && !r.helps() {
		err = errors.New(strings.Join(append([]string{"no safe move would help"}, r.Unmet...), "; "))
	}
	return r, err
}

// helps reports whether the plan does anything for the users' topics, or is all that there is to do.
func (r proposal) helps() bool {
	return slices.ContainsFunc(r.Plan, func(a cluster.Assignment) bool {
		return !cluster.IsOwnTopic(a.Topic) || !slices.ContainsFunc(r.left, isUsers)
	})
}

func isUsers(s cluster.Setback) bool { return !cluster.IsOwnTopic(s.Topic) }

// check is the one gate of every remedy's plan, and the only source of the Review that a run needs. It fails on a plan
// that drops a replica or goes against a mark, and on any objection, even one that --force would lift.
func (j *judge) check(c *cluster.Cluster, plan []cluster.Assignment, settings journal.Settings) (*runs.Review, error) {
	for _, a := range plan {
		p := c.Partition(a.TopicPartition)
		if p != nil && len(a.Replicas) < len(p.Target()) && !cluster.IsOwnTopic(p.Topic) {
			return nil, fmt.Errorf("%s would have fewer replicas, and only a person may drop one", p.TopicPartition)
		}
		// Where every replica is on a demoted broker, one of them has to lead.
		mustLead := len(cluster.Without(a.Replicas, marks.BarsOf(j.marks).Leaders)) == 0
		for _, mark := range j.marks {
			if mark.IsOpposedBy(c, a) && (mark.Kind != marks.Demoted || !mustLead) {
				return nil, fmt.Errorf("%s, and %s would go against that; kafka release %d lifts the mark",
					mark, a.TopicPartition, mark.Broker)
			}
		}
	}
	return runs.Check(c, plan, settings)
}

func causesOf(steps []Step) []string { return lists.Map(steps, func(s Step) string { return s.cause }) }

// propose plans on c as much as fits, and checks the plan. It leaves out the topics that a person's undo protects,
// unless copies are at stake.
func (j *judge) propose(c *cluster.Cluster, o planner.Options, besides ...cluster.Assignment) (proposal, error) {
	o.MinFree, o.Tolerance, o.AsMuchAsFits = j.Settings.MinFree, cmp.Or(o.Tolerance, runs.DefaultTolerance), true
	r := proposal{header: journal.Run{Settings: j.Settings, Goal: runs.GoalOf(o)}}
	if r.header.Goal == nil {
		o.ExcludeTopics = slices.Sorted(maps.Keys(j.undoneTopics()))
	}
	result, err := runs.MakePlan(c, o)
	if err != nil {
		return r, err
	}
	plan, planned := result.Assignments, lists.Set(cluster.PartitionsIn(result.Assignments))
	plan = append(plan, lists.Filter(besides, func(a cluster.Assignment) bool { return !planned[a.TopicPartition] })...)
	if r.Review, err = j.check(c, plan, j.Settings); err == nil {
		r.Unmet, r.partial, r.left = result.Unmet, result.CutShort, result.Left
	}
	return r, err
}

// remainder names what a repair leaves for a person, or is "".
func (r proposal) remainder() string {
	groups := lists.Map(cluster.GroupSetbacks(r.left), cluster.SharedSetback.String)
	if len(groups) == 0 {
		return ""
	}
	return "the rest could not be rebuilt: " + strings.Join(groups, "; ")
}

// firstWhole returns the first of the proposals that leaves nothing undone and breaks no rule, or else the nearest.
// A rule can seem met where a rack has only a broker on probation, so it is judged without that bar.
func (j *judge) firstWhole(choices ...func() (proposal, error)) (best proposal, err error) {
	rules := placement.Of(j.withBars(j.observed.Barred))
	shortfall := func(r proposal) []int {
		broken := lists.Count(r.Plan, func(a cluster.Assignment) bool { return rules.Broken(a.Topic, a.Replicas) != nil })
		if !r.helps() {
			return []int{math.MaxInt}
		}
		return []int{len(r.left), broken}
	}
	for i, choose := range choices {
		r, problem := choose()
		if i == 0 || (problem == nil && (err != nil || slices.Compare(shortfall(r), shortfall(best)) < 0)) {
			best, err = r, problem
		}
		if err == nil && slices.Max(shortfall(best)) == 0 {
			break
		}
	}
	return best, err
}

func (j *judge) withBars(barred cluster.Barred) *cluster.Cluster {
	c := *j.Cluster
	c.Barred = barred
	return &c
}

// lastResorts returns the cluster as a repair would like it, and then as it will take it if nothing else fits: with the
// brokers on probation, and at last with those that an unfinished run is emptying. Marks and reservations always hold.
func (j *judge) lastResorts(c *cluster.Cluster) []*cluster.Cluster {
	avoiding, lenient, unfussy, firm := *c, *c, *c, j.observed.Barred
	firm.Replicas = lists.Distinct(firm.Replicas, marks.Nodes(j.reserved))
	avoiding.Retiring = slices.Concat(c.Retiring, j.draining())
	lenient.Retiring, lenient.Barred, unfussy.Barred = avoiding.Retiring, firm, firm
	choices := []*cluster.Cluster{&avoiding}
	if len(j.onProbation()) > 0 {
		choices = append(choices, &lenient)
	}
	if len(j.draining()) > 0 {
		choices = append(choices, &unfussy)
	}
	return choices
}
