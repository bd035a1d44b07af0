package maintenance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/store"
)

// mostNodes keeps the ledger's summary small.
const mostNodes = 2000

var plainPlace = regexp.MustCompile(`^([\w/:][\w/:. -]*)?$`)

// restartSettings are those of a restart's terms.
type restartSettings struct {
	Forced  bool          `json:"forced,omitempty"`
	Ignored []string      `json:"ignored_topics,omitempty"`
	Pause   time.Duration `json:"pause,omitempty"`
	Windows []string      `json:"windows,omitempty"`
	// Checked says that it has a check, whose text may hold a secret, and so is not kept.
	Checked bool `json:"checked,omitempty"`
}

// record is a rolling restart as a run in the cluster's ledger.
type record struct {
	opening ledger.Opening
	holder  *ledger.Holder
	// roll is as it was last recorded, and waiting what it waits for.
	roll    cluster.Roll
	waiting string
}

func (r *record) Opening() ledger.Opening { return r.opening }

func (r *record) Progress() ledger.Progress {
	roll := r.roll
	roll.Places = maps.Clone(roll.Places)
	maps.DeleteFunc(roll.Places, func(_ int32, p cluster.Place) bool { return !isPlain(p) })
	// It never has a move in flight, and verify must not take that for idleness.
	p := ledger.Progress{Waiting: r.waiting, Resting: true, Detail: ledger.JSON(roll)}
	if len(roll.Left()) == 0 {
		p.Outcome = ledger.Done
	}
	return p
}

// isPlain reports whether a record may hold the place, which reaches a command's environment.
func isPlain(p cluster.Place) bool {
	const longest = 253 // a counted repeat would cost every command a millisecond to compile
	return max(len(p.Host), len(p.Rack)) <= longest &&
		plainPlace.MatchString(p.Host) && !strings.Contains(p.Host, " ") && plainPlace.MatchString(p.Rack)
}

// checkRoll is for one that was read from the ledger.
func checkRoll(id string, r cluster.Roll) error {
	named := slices.Concat(r.Done, r.Begun)
	if len(r.Nodes) == 0 || len(r.Nodes)+len(r.Absent) > mostNodes || len(lists.Distinct(r.Nodes)) != len(r.Nodes) ||
		len(lists.Distinct(named)) != len(named) || len(cluster.Without(named, r.Nodes)) > 0 ||
		slices.ContainsFunc(slices.Collect(maps.Values(r.Places)), func(p cluster.Place) bool { return !isPlain(p) }) {
		return exit.RunActive.Errorf("the nodes of run %s do not add up; end it with kafka cancel --all", id)
	}
	return nil
}

// openRecord makes a new restart hold the cluster.
func openRecord(
	ctx context.Context, topic *ledger.Topic, c *cluster.Cluster, request string, roll cluster.Roll, s restartSettings,
) (*record, error) {
	now := topic.Now()
	r := &record{roll: roll, opening: ledger.Opening{
		ID: journal.NewID(now), Job: cluster.RestartJob, Request: request, By: topic.By, Started: now,
		Terms: ledger.Terms{Settings: ledger.JSON(s)}, Exclusive: true,
	}}
	err := topic.Prepare(ctx, c, nil)
	if err == nil {
		r.holder, err = topic.Open(ctx, r, nil)
	}
	if other := topic.State.First(); errors.Is(err, ledger.ErrOutrun) && other != nil {
		return nil, executor.Busy(store.Report(topic.Ledger, other))
	}
	if err != nil {
		return nil, fmt.Errorf("no node was restarted: %w", err)
	}
	return r, nil
}

// takeRecord takes over a restart that no process holds. That ends a pause.
func takeRecord(
	ctx context.Context, l *ledger.Ledger, id string, v ledger.Vacancy, s restartSettings,
) (*record, error) {
	r := &record{}
	var err error
	if r.holder, err = l.Take(ctx, v, r, true); err != nil {
		return nil, err
	}
	e := l.State.Find(id)
	r.roll = ledger.Decode[cluster.Roll](e.Progress.Detail)
	r.opening = ledger.Opening{ID: id, Job: e.Job, Request: e.Request, By: e.By, Started: e.Started, Exclusive: true}
	if err = checkRoll(id, r.roll); err == nil {
		err = l.SetTerms(ctx, id, func(t *ledger.Terms) { t.Paused, t.Settings = false, ledger.JSON(s) })
	}
	if err != nil {
		r.close(ctx)
		return nil, err
	}
	return r, nil
}

// advance writes how far the roll has got. It reports whether the ledger has that, and lets this process stop a node.
func (r *record) advance(ctx context.Context, roll cluster.Roll) bool {
	r.roll = roll
	r.holder.Record()
	return r.holder.Permit(ctx)
}

// step keeps the time at which the nodes reached a step. The next advance writes it.
func (r *record) step(nodes []int32, step string, at time.Time) {
	r.holder.Record(ledger.JSON(cluster.RollStep{Nodes: nodes, Step: step, At: at.UTC()}))
}

// orders renews the claim, tells other hosts what the roll waits for, and returns what they ask of it.
func (r *record) orders(ctx context.Context, c *cluster.Cluster, waiting string) (ledger.Orders, error) {
	if (waiting == "") != (r.waiting == "") {
		r.holder.Record()
	}
	r.waiting = waiting
	return r.holder.Orders(ctx, c)
}

// close lets go of the restart. One that has not ended goes on holding the cluster.
func (r *record) close(ctx context.Context) {
	r.waiting = ""
	_ = r.holder.Leave(context.WithoutCancel(ctx), false) // else its claim lapses
	r.holder.Close()
}
