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
	// Runs are those that this call held.
	Runs  []journal.Summary `json:"runs"`
	Notes []string          `json:"notes"`
	// Steps and Plan are a dry run's.
	Steps []string     `json:"steps,omitempty"`
	Plan  *runs.Review `json:"plan,omitempty"`
}

// retirer is one call of Retire or Unretire.
type retirer struct {
	watch
	session *runs.Session
	nodes   Nodes
	ids     []int32
	job     runs.Job
	result  Retirement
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

func newRetirer(ctx context.Context, s *runs.Session, nodes Nodes, ids []int32) (*retirer, sight, error) {
	r := &retirer{watch: watch{admin: s.Admin, say: s.Say}, session: s, nodes: nodes, ids: lists.Distinct(ids)}
	seen, err := r.observe(ctx)
	if err != nil {
		return nil, seen, err
	}
	r.result = Retirement{
		ClusterID: seen.ID, Holding: []int32{}, CanStop: []int32{}, Gone: []int32{},
		Runs: []journal.Summary{}, Notes: []string{},
	}
	for _, id := range cluster.Without(r.ids, slices.Concat(marks.Of(seen.Cluster).Gone, seen.Retiring)) {
		if seen.Broker(id) == nil {
			return nil, seen, exit.Refuse("the cluster lists no broker %d; its brokers are %s", id,
				units.IDs(lists.Map(seen.Brokers, func(b cluster.Broker) int32 { return b.ID })))
		}
	}
	if seen.QuorumLost() {
		return nil, seen, exit.Unreachable.Errorf("nothing changed, since %s", seen.quorumReasons(stop{})[0])
	}
	return r, seen, nil
}

// Retire takes the brokers as far as they can go now: marked, empty, and once stopped, gone. The job gives the pace of
// their drain. Once anything has changed, a result comes beside any error.
func Retire(ctx context.Context, s *runs.Session, nodes Nodes, ids []int32, job runs.Job) (*Retirement, error) {
	r, seen, err := newRetirer(ctx, s, nodes, ids)
	if err != nil {
		return nil, err
	}
	r.job, r.ids = job, slices.DeleteFunc(r.ids, func(id int32) bool {
		if slices.Contains(seen.Retiring, id) || seen.Broker(id) != nil {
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
	job.Words, job.DryRun = "--remove "+units.IDs(job.Planning.Remove), dryRun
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
	step := func(ids []int32, text string) {
		if len(ids) > 0 {
			steps = append(steps, strings.Replace(text, "BROKERS", units.Brokers(ids), 1))
		}
	}
	mark := "mark BROKERS as retiring, so that no plan refills it, and cordon it where Kafka can"
	if !topic.Exists {
		mark += "; this makes the topic " + cluster.RunsTopic
	}
	step(cluster.Without(r.ids, seen.Retiring), mark)
	holding := seen.holding(r.ids)
	step(holding, "empty BROKERS, and then whatever lands there meanwhile")
	if len(holding) > 0 {
		_, review, err = r.drain(ctx, seen, true)
	} else {
		err = r.session.CheckAccess(ctx, false)
	}
	stopped := lists.Filter(r.ids, func(id int32) bool { return !seen.Answers(id) })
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
	_, err := r.session.Confirm("Retire " + units.Brokers(r.ids) + "?")
	return err
}

// advance marks the brokers, empties them and releases them. It returns the last that it saw of the cluster.
func (r *retirer) advance(ctx context.Context, seen sight) (sight, error) {
	failure := r.mark(ctx, seen)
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
		if drains == mostDrains {
			return seen, exit.Stuck.Errorf("replicas keep landing on %s; stop what creates topics, and run the command again",
				units.Brokers(seen.holding(r.ids)))
		}
		outcome, _, err := r.drain(ctx, seen, false)
		if outcome.Run != nil {
			r.result.Runs = append(r.result.Runs, *outcome.Run)
		}
		// A run that ends short of its goal may have met a new topic. One that cannot move anything says why.
		if outcome.Run == nil || outcome.Run.State != journal.Incomplete {
			failure = err
		}
	}
}

// mark records the retirement, and each broker's own cordon before it replaces that.
func (r *retirer) mark(ctx context.Context, seen sight) error {
	topic, ownCordons := r.session.Runs.Topic, map[int32]*string{}
	var cordons []cluster.ConfigEdit
	for _, id := range lists.Filter(r.ids, seen.Answers) {
		own, supported, err := r.nodes.Cordon(ctx, id)
		if err != nil {
			return fmt.Errorf("nothing changed: %w", err)
		}
		if supported && own != "*" {
			ownCordons[id], cordons = &own, append(cordons, cordonEdit(id, "*"))
		}
	}
	if err := topic.Prepare(ctx, seen.Cluster, r.ids); err != nil {
		return err
	}
	if err := marks.Update(ctx, topic.Ledger, func(m *marks.Marks) error {
		for _, id := range r.ids {
			mark, marked := m.Retiring[id]
			if !marked {
				mark = marks.Retirement{By: topic.By.String(), Time: r.admin.Now()}
			}
			mark.Cordon = cmp.Or(mark.Cordon, ownCordons[id])
			m.Retiring[id] = mark
		}
		return nil
	}); err != nil {
		return err
	}
	if err := r.admin.Write(ctx, cordons); err != nil {
		r.session.Warn("new topics may still land there, and will be moved off again: %v", err)
	}
	return ctx.Err()
}

func (r *retirer) unmark(ctx context.Context, ids []int32, gone bool) error {
	if !r.session.Runs.Topic.Exists {
		return nil
	}
	return marks.Update(ctx, r.session.Runs.Topic.Ledger, func(m *marks.Marks) error {
		m.EndRetirement(ids, gone)
		return nil
	})
}

func cordonEdit(id int32, value string) cluster.ConfigEdit {
	return cluster.ConfigEdit{Resource: cluster.BrokerResource(id), Key: cluster.CordonKey, Value: value}
}

func (r *retirer) note(format string, args ...any) {
	r.result.Notes = append(r.result.Notes, fmt.Sprintf(format, args...))
}
