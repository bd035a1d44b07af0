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
	"kafka/internal/ledger"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
)

// RestartOptions say what to restart, and how.
type RestartOptions struct {
	// Nodes is nil for all.
	Nodes                         []int32
	ByRack, Force, DryRun, Resume bool
	// MaxWait bounds each wait.
	MaxWait time.Duration
	// Start starts the operator's command for a node. ended tells whether that has, and how.
	Start func(Node) (ended func() (bool, error))
	// Preview shows the order before the question.
	Preview func(*Restart)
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
	r, topic := &roller{watch: watch{admin: s.Admin, say: s.Say}, nodes: nodes, RestartOptions: o}, s.Runs.Topic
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
	var vacancy ledger.Vacancy
	r.Force = r.Force || (id != "" && ledger.Decode[restartSettings](topic.Terms(id).Settings).Forced)
	if id != "" && !o.DryRun {
		if vacancy, err = topic.AwaitVacancy(ctx, id, s.Say); err != nil {
			return nil, err
		}
	}
	result := plan(seen, *roll, !topic.Exists)
	result.ID = id
	free := s.CheckFree(ctx, seen.Cluster, id, journal.Settings{Throttle: journal.ThrottleOff})
	if err := cmp.Or(seen.Configs.Denied, free); err != nil {
		return nil, err
	}
	if o.Preview(result); len(result.Unspared) > 0 && !r.Force {
		return nil, exit.Unsafe.Errorf("nothing was restarted; mend this, or add --force to accept it:\n%s",
			strings.Join(result.Unspared, "\n"))
	}
	if o.DryRun {
		return result, nil
	}
	if _, err := s.Confirm("Restart " + units.Count(len(roll.Left()), "node") + "?"); err != nil {
		return nil, err
	}
	if id == "" {
		r.run, err = openRecord(ctx, topic, seen.Cluster, o.request(), *roll, restartSettings{r.Force})
	} else {
		r.run, err = takeRecord(ctx, topic.Ledger, id, vacancy, restartSettings{r.Force})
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

func plan(seen sight, roll cluster.Roll, makesTopic bool) *Restart {
	result := &Restart{
		ClusterID: seen.ID, Order: append([][]Node{}, seen.turns(roll, true, len(roll.Nodes))...), Done: roll.Done,
		Unspared: append([]string{}, seen.unspared(roll.Left())...), Notes: []string{},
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
		return journal.Unfinished, exit.With(exit.Interrupted, errors.New("interrupted"+advice))
	}
	return journal.Unfinished, exit.With(exit.NeedsPerson, fmt.Errorf("the restart has halted: %w"+advice, err))
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
