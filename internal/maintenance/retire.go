package maintenance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
)

// mostDrains bounds the chase of topics that are created while a broker is emptied.
const mostDrains = 10

// Retirement is how far the retiring of some brokers has got.
type Retirement struct {
	ClusterID string `json:"cluster_id"`
	// Each broker is in one of these.
	Holding  []int32 `json:"holding_replicas"`
	CanStop  []int32 `json:"can_stop"`
	Gone     []int32 `json:"gone"`
	Restored []int32 `json:"restored,omitempty"`
	// Voting holds the nodes that have no replicas, and could not be taken out of the controller quorum.
	Voting []int32 `json:"voting,omitempty"`
	// Controllers holds those of the nodes that are no brokers, as far as that can still be told.
	Controllers []int32 `json:"-"`
	// Runs are those that this call held.
	Runs  []journal.Summary `json:"runs"`
	Notes []string          `json:"notes"`
	// Steps and Plan are a dry run's.
	Steps []string     `json:"steps,omitempty"`
	Plan  *runs.Review `json:"plan,omitempty"`
}

// Name gives "broker 3", or "node 9001" where one is no broker.
func (r Retirement) Name(ids []int32) string {
	if len(among(ids, r.Controllers)) > 0 {
		return "node " + units.IDs(ids)
	}
	return units.Brokers(ids)
}

// retirer is one call of Retire or Unretire.
type retirer struct {
	watch
	session *runs.Session
	nodes   Nodes
	ids     []int32
	job     runs.Job
	result  Retirement
	// marked holds the nodes that this call has marked.
	marked []int32
}

// agreed is the console of the runs that a retirement makes, which is previewed and agreed to as a whole.
type agreed struct {
	runs.Console
	review *runs.Review
}

func (*agreed) Confirm(string) (waited bool, err error) { return false, nil }

func (a *agreed) Preview(r *runs.Review) error {
	a.review = r
	return nil
}

func newRetirer(ctx context.Context, s *runs.Session, nodes Nodes, ids []int32, dryRun bool) (*retirer, sight, error) {
	r := &retirer{watch: newWatch(s, dryRun), session: s, nodes: nodes, ids: lists.Distinct(ids)}
	seen, err := r.observe(ctx)
	if err != nil {
		return nil, seen, err
	}
	r.result = Retirement{
		ClusterID: seen.ID, Holding: []int32{}, CanStop: []int32{}, Gone: []int32{},
		Runs: []journal.Summary{}, Notes: []string{},
	}
	if seen.Quorum != nil && len(seen.Quorum.Voters) == 0 {
		return nil, seen, exit.Unreachable.Errorf("nothing changed, since %s", seen.quorumReasons(stop{})[0])
	}
	known := slices.Concat(marks.Of(seen.Cluster).Gone, seen.retiring(), nodesOf(seen.Cluster))
	if unknown := cluster.Without(r.ids, known); len(unknown) > 0 {
		return nil, seen, exit.Refuse("the cluster lists no broker %d, and no such controller; its nodes are %s",
			unknown[0], units.IDs(nodesOf(seen.Cluster)))
	}
	r.result.Controllers = lists.Filter(r.ids, func(id int32) bool {
		return seen.Broker(id) == nil && (seen.Quorum.Voter(id) != nil || (seen.Quorum != nil && seen.Quorum.IsDynamic()))
	})
	return r, seen, nil
}

// Retire takes the brokers as far as they can go now: marked, empty, and once stopped, gone. The job gives the pace of
// their drain. Once anything has changed, a result comes beside any error.
func Retire(ctx context.Context, s *runs.Session, nodes Nodes, ids []int32, job runs.Job) (*Retirement, error) {
	r, seen, err := newRetirer(ctx, s, nodes, ids, job.DryRun)
	if err != nil {
		return nil, err
	}
	r.job, r.ids = job, slices.DeleteFunc(r.ids, func(id int32) bool {
		if slices.Contains(seen.retiring(), id) || slices.Contains(nodesOf(seen.Cluster), id) {
			return false
		}
		r.result.Gone = append(r.result.Gone, id)
		return true
	})
	if len(r.ids) == 0 {
		return &r.result, nil
	}
	steps, review, err := r.preview(ctx, seen)
	if err != nil {
		return nil, err
	}
	if job.DryRun {
		r.result.Steps, r.result.Plan = steps, review
		r.result.Holding = append(r.result.Holding, seen.holding(r.ids)...)
		return &r.result, nil
	}
	if err := r.ask(review, steps); err != nil {
		return nil, err
	}
	if seen, err = r.mark(ctx, seen); err != nil {
		return nil, err
	}
	seen, err = r.advance(ctx, seen)
	r.result.Holding = append(r.result.Holding, seen.holding(r.ids)...)
	return &r.result, err
}

// holding returns those of the brokers that have replicas.
func (s sight) holding(ids []int32) []int32 {
	return lists.Filter(ids, func(id int32) bool {
		return slices.ContainsFunc(s.Partitions, func(p cluster.Partition) bool { return slices.Contains(p.Replicas, id) })
	})
}

// drain previews or carries out the run that empties the brokers.
func (r *retirer) drain(ctx context.Context, seen sight, dryRun bool) (runs.Outcome, *runs.Review, error) {
	job, quiet := r.job, &agreed{Console: r.session.Console}
	job.Planning.Remove = lists.Filter(r.ids, func(id int32) bool { return seen.Broker(id) != nil })
	job.Words, job.DryRun = strings.TrimSpace("--remove "+units.IDs(job.Planning.Remove)+" "+job.Words), dryRun
	outcome, err := r.session.With(quiet).Reassign(ctx, job)
	if err == nil && dryRun {
		err = r.session.CheckJob(ctx, quiet.review.State, job)
	}
	return outcome, quiet.review, err
}

// preview checks all that is to be done, and lists it.
func (r *retirer) preview(ctx context.Context, seen sight) (steps []string, review *runs.Review, err error) {
	topic := r.session.Runs.Topic
	if err := topic.Check(ctx, seen.Cluster, "a retirement", r.ids); err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(seen.checkOtherMarks(r.ids), r.checkVoters(ctx, seen)); err != nil {
		return nil, nil, err
	}
	step := func(ids []int32, text string) {
		if len(ids) > 0 {
			steps = append(steps, strings.Replace(text, "BROKERS", r.result.Name(ids), 1))
		}
	}
	mark := "mark BROKERS as retiring, so that no plan refills it, and cordon it where Kafka can"
	if !topic.Exists {
		mark += "; this makes the topic " + cluster.RunsTopic
	}
	brokers := lists.Filter(r.ids, func(id int32) bool { return seen.Broker(id) != nil })
	step(cluster.Without(brokers, seen.retiring()), mark)
	holding := seen.holding(r.ids)
	step(holding, "empty BROKERS, and then whatever lands there meanwhile")
	if len(holding) > 0 {
		_, review, err = r.drain(ctx, seen, true)
	} else {
		err = r.session.CheckAccess(ctx, false)
	}
	if voters := among(r.ids, seen.voters()); len(voters) > 0 && seen.Quorum.IsDynamic() {
		steps = append(steps, fmt.Sprintf("take node %s out of the controller quorum, which leaves %s",
			units.IDs(voters), units.Count(len(seen.voters())-len(voters), "voter")))
	} else if len(voters) > 0 {
		steps = append(steps, "leave node "+units.IDs(voters)+" in the controller quorum, since that is static")
	}
	stopped := lists.Filter(r.ids, func(id int32) bool { return !seen.runs(id) })
	if seen.Quorum != nil {
		step(stopped, "unregister BROKERS, once it is seen to be stopped and empty")
	}
	step(stopped, "drop the mark of BROKERS")
	return steps, review, err
}

func (r *retirer) ask(review *runs.Review, steps []string) error {
	if len(steps) == 0 {
		return nil
	}
	if review == nil {
		r.say("%s", r.session.Name)
	} else if err := r.session.Preview(review); err != nil {
		return err
	}
	for _, step := range steps {
		r.say("It will %s.", step)
	}
	_, err := r.session.Confirm("Retire " + r.result.Name(r.ids) + "?")
	return err
}

// advance empties the brokers and releases them. It returns the last that it saw of the cluster.
func (r *retirer) advance(ctx context.Context, seen sight) (sight, error) {
	var failure error
	for drains := 0; ; drains++ {
		fresh, err := r.observe(ctx)
		if err == nil {
			seen = fresh
		}
		if err = cmp.Or(failure, err); err != nil {
			return seen, err
		}
		if len(seen.holding(r.ids)) == 0 {
			if seen, err = r.release(ctx, seen); err != nil || len(seen.holding(r.ids)) == 0 {
				return seen, err
			}
		}
		if drains > 0 && r.onlyExcludedStay(seen) {
			return seen, exit.Stuck.Errorf("%s still holds the topics in --exclude-topics; move or delete them, "+
				"and run the command again", units.Brokers(seen.holding(r.ids)))
		}
		if drains == mostDrains {
			return seen, exit.Stuck.Errorf("replicas keep landing on %s; stop what creates topics, and run the command again",
				units.Brokers(seen.holding(r.ids)))
		}
		if err := r.awaitReservedStops(ctx, seen); err != nil {
			return seen, err
		}
		outcome, _, err := r.drain(ctx, seen, false)
		if drains == 0 && outcome.Run == nil && exit.Code(err) == exit.BadInput {
			return seen, cmp.Or(r.takeMarksBack(ctx), err)
		}
		if outcome.Run != nil {
			r.result.Runs = append(r.result.Runs, *outcome.Run)
		}
		// A run that ends short of its goal may have met a new topic. One that cannot move anything says why.
		if outcome.Run == nil || outcome.Run.State != journal.Incomplete {
			failure = err
		}
	}
}

func (r *retirer) onlyExcludedStay(seen sight) bool {
	moves, _ := planner.Selection(seen.Cluster, &r.job.Planning) // the drain has checked the globs
	return !slices.ContainsFunc(seen.concerned(stop{nodes: r.ids}), func(p *cluster.Partition) bool {
		return moves(p.TopicPartition)
	})
}

// awaitReservedStops keeps a drain from being planned onto a broker that is about to stop.
func (r *retirer) awaitReservedStops(ctx context.Context, seen sight) error {
	obstacle := func(s sight) string {
		pending := lists.Filter(s.reserved, func(other marks.Reservation) bool {
			return other.Stage != marks.Went && s.Answers(other.Node)
		})
		if ids := cluster.Without(marks.Nodes(pending), r.ids); len(ids) > 0 {
			return units.Brokers(ids) + " may stop at any moment" + s.whoReserved(ids)
		}
		return ""
	}
	if obstacle(seen) == "" {
		return nil
	}
	return r.await(ctx, -1, 1, obstacle)
}

func (r *retirer) note(format string, args ...any) {
	r.result.Notes = append(r.result.Notes, fmt.Sprintf(format, args...))
}
