package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/planfile"
	"kafka/internal/formats/units"
	"kafka/internal/formats/window"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/placement/preflight"
	"kafka/internal/planner"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/progress"
)

// proposal is a plan on its way to being run.
type proposal struct {
	Files
	unmet, warnings []string
	leaving         []int32 // the brokers that the balance score ignores
	// agreed marks the rest of a run. The executor waits out what would stop a
	// new one, such as a broker that is down, and keeps to the disks' floors.
	agreed bool
	// restores marks the way back to an old placement, which is no objection however many rules it broke.
	restores bool
	// acceptsLoss lets lost partitions come back empty.
	acceptsLoss bool
	// scored is the cluster that the plan was made for, and score its balance.
	scored   *cluster.Cluster
	score    int
	decision decision
}

// propose wraps a plan that came from no file.
func propose(plan []cluster.Assignment, agreed bool) *proposal {
	entries := lists.Map(plan, func(a cluster.Assignment) planfile.Entry { return planfile.Entry{Assignment: a} })
	return &proposal{Files: Files{Entries: entries}, agreed: agreed}
}

// MakePlan plans for an observed cluster.
func MakePlan(c *cluster.Cluster, o planner.Options) (planner.Result, error) {
	if c.PolicyUnread != nil {
		return planner.Result{}, fmt.Errorf("no plan was made, since it might break the policy: %w; "+
			"give the policy with --policy FILE", c.PolicyUnread)
	}
	for _, b := range c.Brokers {
		if b.LogDirsError != "" && !b.Down && !slices.Contains(leaving(o), b.ID) {
			return planner.Result{}, exit.Unreachable.Errorf("broker %d did not list its log dirs, and would look "+
				"empty to the planner: %s; try again when it answers", b.ID, b.LogDirsError)
		}
	}
	result, err := planner.Plan(c, o)
	return result, exit.With(exit.BadInput, err)
}

func leaving(o planner.Options) []int32 {
	return slices.AppendSeq(slices.Clone(o.Remove), maps.Keys(o.Replace))
}

// propose returns the job's plan, and the cluster without the marks that the job lifts.
func (j Job) propose(c *cluster.Cluster) (*proposal, *cluster.Cluster, error) {
	d := j.decide(c)
	c = d.on(c)
	if j.Files != nil {
		return &proposal{Files: *j.Files, acceptsLoss: j.Planning.AcceptLoss, decision: d}, c, nil
	}
	score := make(chan int, 1)
	go func() { score <- planner.Score(c, nil, nil) }() // most of planning leaves a core idle
	result, err := MakePlan(c, j.Planning)
	p := propose(result.Assignments, false)
	p.scored, p.score, p.decision = c, <-score, d
	p.unmet, p.warnings, p.leaving = result.Unmet, result.Warnings, result.Leaving
	p.acceptsLoss = j.Planning.AcceptLoss
	return p, c, err
}

// Plan makes the job's plan and holds it against the cluster, which it needs only as a value.
func Plan(c *cluster.Cluster, job Job) (*Review, error) {
	job = job.under(c.Policy)
	p, c, err := job.propose(c)
	if err != nil {
		return nil, err
	}
	return p.review(c, job.Options)
}

// PlanPlacementFix returns what --fix-placement would move.
func PlanPlacementFix(c *cluster.Cluster) (*Review, error) {
	return Plan(c, Job{
		Planning: planner.Options{FixPlacement: true, Tolerance: DefaultTolerance, MinFree: DefaultMinFree},
		Options:  Options{Settings: journal.Settings{Throttle: journal.ThrottleOff, MinFree: DefaultMinFree}},
	})
}

// Review is a plan held against the cluster. As JSON it is a plan file too.
type Review struct {
	Version   int              `json:"version"`
	Entries   []planfile.Entry `json:"partitions"`
	ClusterID string           `json:"cluster_id"`
	preflight.Impact
	ScoreBefore int `json:"score_before"`
	ScoreAfter  int `json:"score_after"`
	// Seconds is -1 without a throttle.
	Seconds int64    `json:"estimated_seconds"`
	Unmet   []string `json:"unmet"`
	Notes   []string `json:"notes"`
	// Lost holds the partitions that come back empty.
	Lost []cluster.TopicPartition `json:"lost,omitempty"`

	// Plan has every step of a partition that takes several, and Entries only its last.
	Plan  []cluster.Assignment `json:"-"`
	State *cluster.Cluster     `json:"-"`
	Pace  string               `json:"-"`

	steps    []checkedStep
	problems []preflight.Problem
	// work is how long the copying takes, or progress.Unknown.
	work time.Duration
}

// review checks the whole plan. It fails on what no flag can override, listing every problem.
func (p *proposal) review(c *cluster.Cluster, o Options) (*Review, error) {
	r := &Review{Version: 1, ClusterID: c.ID, State: c, Unmet: append([]string{}, p.unmet...)}
	steps := p.steps(c)
	if err := checkSteps(steps, o); err != nil {
		return nil, err
	}
	// Each pass takes some tenths of a second on a million replicas, so they go side by side.
	var passes sync.WaitGroup
	if p.scored == c {
		r.ScoreBefore = p.score
	} else {
		passes.Go(func() { r.ScoreBefore = planner.Score(c, nil, nil) })
	}
	for i, files := range steps {
		step := checkedStep{from: c, stages: files.Stages}
		if i > 0 {
			step.from = preflight.After(r.steps[i-1].from, r.steps[i-1].plan)
		}
		passes.Go(func() { step.plan = preflight.Steer(step.from, planfile.Assignments(files.Entries), o.MinFree) })
		r.problems = append(r.problems, lists.Map(preflight.Check(step.from, files.Entries, o.MinFree), p.weigh)...)
		if passes.Wait(); p.Unreadable != nil || r.isFatal() {
			return nil, hasProblems(errors.Join(p.Unreadable, r.Objections(o.Forced)))
		}
		r.steps = append(r.steps, step)
	}
	r.Plan = r.steps[0].plan
	end := r.Plan
	for _, step := range r.steps[1:] {
		end = outlook(&cluster.Cluster{}, slices.Concat(end, step.plan))
	}
	var scoreNotes []string
	passes.Go(func() { r.ScoreAfter, scoreNotes = p.scoreAfter(c, end) })
	r.Entries, r.Impact = planfile.Entries(c, end), preflight.Measure(c, r.Plan)
	for _, step := range r.steps[1:] {
		r.Plan = slices.Concat(r.Plan, step.plan)
		r.Then(step.from, r.Plan, len(r.Plan)-len(step.plan))
	}
	passes.Wait()
	forecast := executor.Foresee(c, end, r.Impact, o.Settings)
	if !p.agreed || o.Given.Throttle || o.Given.Detach {
		r.problems = append(r.problems, forecast.Problems...)
	}
	r.Pace, r.Seconds = forecast.Pace, int64(math.Floor(forecast.Duration.Seconds()))
	r.work = forecast.Duration
	r.Notes = append([]string{}, slices.Concat(p.warnings, p.decision.notes(), scoreNotes, forecast.Notes)...)
	for _, problem := range r.problems {
		if !stops(problem, o.Forced) && !problem.LosesRecords {
			r.Notes = append(r.Notes, problem.String())
		}
	}
	if p.acceptsLoss {
		r.nameLost()
	}
	return r, nil
}

func (r *Review) nameLost() {
	for _, a := range r.steps[0].plan {
		if r.State.Abandons(r.State.Partition(a.TopicPartition), a.Replicas) {
			r.Lost = append(r.Lost, a.TopicPartition)
		}
	}
	if len(r.Lost) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("all records are lost for good, and %s will come back empty: %s",
			units.Count(len(r.Lost), "partition"), strings.Join(cluster.Names(r.Lost), ", ")))
	}
}

// weigh makes a warning of what is no obstacle to this kind of proposal.
func (p *proposal) weigh(problem preflight.Problem) preflight.Problem {
	ofPlacement := problem.Severity == preflight.NeedsForce && !problem.LacksRoom && !problem.StopsWrites
	if p.acceptsLoss && problem.LosesRecords || p.restores && ofPlacement ||
		p.agreed && (problem.Severity == preflight.Fatal || problem.LacksRoom || problem.PolicyUnread ||
			problem.OverNetwork) {
		problem.Severity = preflight.Warning
	}
	return problem
}

func stops(p preflight.Problem, forced bool) bool {
	return p.Severity == preflight.Fatal || (p.Severity == preflight.NeedsForce && !forced)
}

func (r *Review) isFatal() bool {
	return slices.ContainsFunc(r.problems, func(p preflight.Problem) bool { return p.Severity == preflight.Fatal })
}

// Objections lists the problems that stop a run, one on each line.
func (r *Review) Objections(forced bool) error {
	var objections []error
	for _, problem := range r.problems {
		if stops(problem, forced) {
			objections = append(objections, errors.New(units.Printable(problem.String())))
		}
	}
	return errors.Join(objections...)
}

// verdict fails unless the plan may run.
func (r *Review) verdict(forced bool) error {
	switch objections := r.Objections(forced); {
	case objections == nil:
		return nil
	case r.isFatal():
		return hasProblems(objections)
	default:
		return exit.Unsafe.Errorf("the plan is not safe, and nothing changed; add --force to run it all the same:\n%w",
			objections)
	}
}

func hasProblems(problems error) error {
	return exit.Refuse("the plan has problems, and nothing changed:\n%w", problems)
}

// consent drops the floor of a run that was forced past it, or the executor would wait for room.
func (r *Review) consent(settings journal.Settings) journal.Settings {
	if settings.Forced && slices.ContainsFunc(r.problems, func(p preflight.Problem) bool { return p.LacksRoom }) {
		settings.MinFree = 0
	}
	return settings
}

// preview checks and shows a plan, and fails unless it may run.
func (s *Session) preview(ctx context.Context, c *cluster.Cluster, p *proposal, o Options) (*Review, error) {
	r, err := p.review(c, o)
	if err != nil {
		return nil, err
	}
	t := s.Runs.Topic
	if !t.Exists && !o.Detach && r.Partitions > 0 && t.Check(ctx, c, "the run", nil) == nil {
		r.Notes = append(r.Notes, "the run makes the topic "+cluster.RunsTopic+
			", so that every host can see, pause and take it over; KAFKA_RUNS=local keeps it on this host")
	}
	r.noteWindows(s.Now(), o.Settings)
	return r, cmp.Or(s.Preview(r), r.verdict(o.Forced))
}

// noteWindows adds to a review when its moves may start, and counts the closed hours.
func (r *Review) noteWindows(now time.Time, settings journal.Settings) {
	windows, err := window.Parse(settings.Windows)
	if len(settings.Windows) == 0 || err != nil || settings.Detach || r.Partitions == 0 {
		return
	}
	note := "moves start only within " + strings.Join(settings.Windows, " and ")
	if moment := windows.At(now); !moment.Open {
		note += ", next in " + units.Duration(moment.Opens.Sub(now))
	}
	if work := r.work; work >= 0 && work < progress.Never {
		left := windows.Finish(now, work).Sub(now)
		r.Seconds, note = int64(left.Seconds()), note+"; with the closed hours this takes about "+units.Duration(left)
	}
	r.Notes = append(r.Notes, note)
}

// check is preview without the showing.
func (p *proposal) check(c *cluster.Cluster, o Options) (*Review, error) {
	r, err := p.review(c, o)
	if err != nil {
		return nil, err
	}
	return r, r.verdict(o.Forced)
}

// scoreAfter leaves out the brokers that are being emptied, and says so where `kafka status` will count them.
func (p *proposal) scoreAfter(c *cluster.Cluster, plan []cluster.Assignment) (score int, notes []string) {
	score = planner.Score(c, plan, p.leaving)
	unmarked := cluster.Without(p.leaving, marks.BarsOf(p.decision.leaves).Replicas)
	if up := lists.Filter(unmarked, c.IsUp); len(up) > 0 && len(plan) > 0 {
		if meanwhile := planner.Score(c, plan, nil); meanwhile != score {
			notes = []string{fmt.Sprintf("the balance of %d is for the cluster without %s; `kafka status` counts an "+
				"empty broker until it is stopped or retired, and will say %d", score, units.Brokers(up), meanwhile)}
		}
	}
	return score, notes
}
