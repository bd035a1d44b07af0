package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/formats/window"
	"kafka/internal/ledger"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
)

// RestartOptions say what to restart, and how.
type RestartOptions struct {
	// Nodes is in order, or nil for all.
	Nodes                         []int32
	ByRack, Force, DryRun, Resume bool
	// IgnoreTopics holds the names or globs of topics that may go down.
	IgnoreTopics []string
	// MaxWait bounds each wait. Pause is the time between one turn and the next.
	MaxWait, Pause time.Duration
	Windows        []string
	// PauseGiven and WindowsGiven make those replace what a resumed restart has, and the policy's windows.
	PauseGiven, WindowsGiven bool
	// Start starts the operator's command for a node. Check, unless nil, starts the one that must succeed before that.
	Start, Check func(Node) Command
	// Preview shows the order before the question.
	Preview func(*Restart)
}

// Command is one of the operator's, once it has been started.
type Command interface {
	// Ended tells whether it has, and how.
	Ended() (bool, error)
	// Close returns once all that the command has started has ended too. With spare, it lets that run on.
	Close(spare bool)
}

// request is what history shows. It never holds the command, which may hold a secret.
func (o RestartOptions) request() string {
	words := []string{"restart"}
	if o.Nodes != nil {
		words = append(words, "--brokers", units.IDs(o.Nodes))
	}
	if o.ByRack {
		words = append(words, "--by-rack")
	}
	return strings.Join(words, " ")
}

// Restart is a rolling restart as planned, or as far as it has got.
type Restart struct {
	ClusterID string `json:"cluster_id"`
	// ID and State are empty before it has begun.
	ID    string        `json:"id,omitempty"`
	State journal.State `json:"state,omitempty"`
	// Order has the groups of nodes that were left to stop. It changes if the active controller does.
	Order [][]Node `json:"order"`
	Done  []int32  `json:"done"`
	// Unspared says what needs --force.
	Unspared []string `json:"unspared"`
	Notes    []string `json:"notes"`
}

// Roll previews a rolling restart, asks, and carries it out, or carries on the one that is unfinished.
// It returns nil where there is none to resume. Once the restart has begun, a result comes beside any error.
func Roll(ctx context.Context, s *runs.Session, nodes Nodes, o RestartOptions) (*Restart, error) {
	r, topic := &roller{watch: newWatch(s, o.DryRun), nodes: nodes, RestartOptions: o}, s.Runs.Topic
	seen, err := r.observe(ctx)
	// The node that an earlier process stopped may have led the topic, which then needs a moment to elect another.
	for until := s.Now().Add(admin.WorstLag); err == nil && seen.RunsUnread != nil && s.Now().Before(until); {
		if err = s.Sleep(ctx, time.Second); err == nil {
			seen, err = r.observe(ctx)
		}
	}
	if err == nil {
		err = topic.Check(ctx, seen.Cluster, "a rolling restart", nil)
	}
	if err != nil {
		return nil, err
	}
	roll, id, err := r.choose(seen)
	if err != nil || roll == nil {
		return nil, err
	}
	if err := r.settle(ctx, s, seen, id); err != nil {
		return nil, err
	}
	var vacancy ledger.Vacancy
	if id != "" && !o.DryRun {
		if vacancy, err = topic.AwaitVacancy(ctx, id, s.Say); err != nil {
			return nil, err
		}
	}
	result := r.plan(seen, *roll, !topic.Exists)
	result.ID = id
	free := s.CheckFree(ctx, seen.Cluster, id, journal.Settings{Throttle: journal.ThrottleOff})
	if err := cmp.Or(seen.Configs.Denied, free); err != nil {
		return nil, err
	}
	o.Preview(result)
	if err := r.checkPlan(seen, *roll, result); err != nil {
		return nil, err
	}
	if o.DryRun {
		return result, nil
	}
	if _, err := s.Confirm("Restart " + units.Count(len(roll.Left()), "node") + "?"); err != nil {
		return nil, err
	}
	if id == "" {
		r.run, err = openRecord(ctx, topic, seen.Cluster, o.request(), *roll, r.settings)
	} else {
		r.run, err = takeRecord(ctx, topic.Ledger, id, vacancy, r.settings)
	}
	if err != nil {
		return nil, err
	}
	defer r.run.close(ctx)
	if id == "" {
		s.Tend(ctx, seen.Cluster, r.run.holder.Fenced())
	}
	result.State, err = r.carryOut(ctx)
	result.ID, result.Done = r.run.opening.ID, r.run.roll.Done
	return result, err
}

// choose returns the roll to carry out, and its id if that is an unfinished one's.
func (o RestartOptions) choose(seen sight) (roll *cluster.Roll, id string, err error) {
	at := slices.IndexFunc(seen.Runs, cluster.Run.IsRestart)
	switch {
	case at < 0 && o.Resume:
		return nil, "", nil
	case at < 0:
		roll, err := seen.newRoll(o.Nodes, o.ByRack)
		if len(roll.Nodes)+len(roll.Absent) > mostNodes {
			err = exit.Refuse("a restart takes at most %d nodes; name fewer with --brokers", mostNodes)
		}
		return &roll, "", err
	}
	run, asksForAny := seen.Runs[at], o.Resume && o.Nodes == nil && !o.ByRack
	if !asksForAny && run.Request != o.request() {
		return nil, "", exit.RunActive.Errorf("%s (%s) is unfinished; carry it on with %s, "+
			"or end it with kafka cancel --all", run, run.Request, cluster.ResumeRestart)
	}
	return run.Restart, run.ID, checkRoll(run.ID, *run.Restart)
}

// settle decides the settings: the flags, and then those of the restart that is resumed, or else the policy's.
func (r *roller) settle(ctx context.Context, s *runs.Session, seen sight, id string) (err error) {
	if err := checkIgnored(seen.Cluster, r.IgnoreTopics); err != nil {
		return err
	}
	set := &r.settings
	if id != "" {
		*set = ledger.Decode[restartSettings](s.Runs.Topic.Terms(id).Settings)
	}
	if set.Checked && r.Check == nil && !r.DryRun {
		return exit.Unsafe.Errorf("run %s was begun with --check, whose command is stored nowhere; "+
			"give it again, or go on without one with --check true", id)
	}
	set.Checked, set.Forced = r.Check != nil, set.Forced || r.Force
	if r.IgnoreTopics != nil {
		set.Ignored = r.IgnoreTopics
	}
	if r.PauseGiven {
		set.Pause = r.Pause
	}
	if r.WindowsGiven {
		set.Windows = r.Windows
	} else if id == "" {
		if err := s.Policies.Load(ctx, seen.Cluster); err != nil {
			return err
		}
		set.Windows = runs.Options{}.Under(seen.Cluster).Windows
	}
	if r.windows, err = window.Parse(set.Windows); err != nil {
		return exit.Refuse("%w; give another with --window", err)
	}
	return nil
}

// question is whether the roll can stop those nodes.
func (r *roller) question(ids ...int32) stop {
	return stop{nodes: ids, rolling: true, forced: r.settings.Forced, ignored: r.settings.Ignored}
}

// checkPlan refuses a restart that needs --force and lacks it, or whose first nodes could never stop.
func (r *roller) checkPlan(seen sight, roll cluster.Roll, planned *Restart) error {
	if len(planned.Unspared) > 0 && !r.settings.Forced {
		return exit.Unsafe.Errorf("nothing was restarted; mend this, name topics that may go down in --ignore-topics, "+
			"or add --force to accept it all:\n%s", strings.Join(planned.Unspared, "\n"))
	}
	if len(planned.Order) == 0 || len(roll.Begun) > 0 {
		return nil
	}
	if v := seen.judge(r.question(idsOf(planned.Order[0])...)); v.Answer == Never {
		return exit.Unsafe.Errorf("nothing was restarted, since %s", v.objection())
	}
	return nil
}

func (r *roller) plan(seen sight, roll cluster.Roll, makesTopic bool) *Restart {
	forced := r.question()
	forced.forced = true
	result := &Restart{
		ClusterID: seen.ID, Order: append([][]Node{}, seen.turns(roll, forced, len(roll.Nodes))...), Done: roll.Done,
		Unspared: append([]string{}, seen.unspared(r.question(roll.Left()...))...), Notes: []string{},
	}
	note := func(format string, args ...any) { result.Notes = append(result.Notes, fmt.Sprintf(format, args...)) }
	if len(roll.Absent) > 0 {
		note("node %s was down from the start, and is left alone", units.IDs(roll.Absent))
	}
	for _, n := range slices.Concat(result.Order...) {
		if n.Host == "" {
			note("the cluster does not tell where node %d is, so its KAFKA_BROKER_HOST is empty", n.ID)
		}
	}
	if ignored := r.settings.Ignored; len(ignored) > 0 {
		note("these topics may go offline or refuse writes meanwhile: %s", units.Some(ignored, 20))
	}
	if windows := r.settings.Windows; len(windows) > 0 {
		note("a node stops only within %s; --window off lifts that", strings.Join(windows, " or "))
	} else if err := seen.PolicyUnread; err != nil {
		note("the policy's window, if it has one, does not apply: %v", err)
	}
	if makesTopic {
		note("the restart makes the topic %s, so that every host can see it and carry it on", cluster.RunsTopic)
	}
	return result
}

// carryOut rolls to the end, and gives any other end its message and exit code.
func (r *roller) carryOut(ctx context.Context) (journal.State, error) {
	r.heed = r.heedOrders
	err := r.roll(ctx)
	if err == nil {
		r.heed, r.run.waiting = nil, ""
		err = r.await(ctx, r.MaxWait, 1, func(sight) string { return textOf(r.run.holder.End(ctx, ledger.Done)) })
	}
	if begun := r.run.roll.Begun; len(begun) > 0 && ctx.Err() != nil {
		err = fmt.Errorf("interrupted; see that node %s comes back", units.IDs(begun))
	} else if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	const advice = "; " + cluster.ResumeRestart + " carries on, and kafka cancel --all ends it"
	switch {
	case err == nil:
		return journal.Finished, nil
	case errors.Is(err, errCancelled):
		_ = r.run.holder.End(ctx, ledger.Cancelled) // the cancel has ended it in the topic
		if begun := r.run.roll.Begun; len(begun) > 0 {
			err = fmt.Errorf("%w; see that node %s comes back", err, units.IDs(begun))
		}
		return journal.Stopped, exit.Stuck.Wrap(err)
	case ctx.Err() != nil:
		return journal.Unfinished, exit.With(exit.Interrupted, fmt.Errorf("%w"+advice, err))
	}
	return journal.Unfinished, exit.With(exit.NeedsPerson, fmt.Errorf("the restart has halted: %w"+advice, err))
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
