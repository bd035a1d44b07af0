// Package heal mends what the policy allows, unasked, from the cron of any number of hosts.
//
// An Assessment is the pure verdict on one observation. A call that finds a step due then goes through three gates in
// the ledger, each decided by the log's order. It records its findings, which gives it a broker's time and lets the
// grace count. It bids for the try, which one healer wins. That one observes again, plans, and opens its run, which
// counts only in the turn of the bid: if no run, cancel or snooze has come since, and no broker has come or gone.
package heal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/events"
	"kafka/internal/exit"
	"kafka/internal/ledger"
	"kafka/internal/marks"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/verify"
)

// Options say how to heal.
type Options struct {
	// Options has the pace of a new run, and DryRun.
	runs.Options
	// Quiet says nothing on the way.
	Quiet bool
	// TrustTopics obeys our topics on a cluster that has no digests.
	TrustTopics bool
	// ByPerson reports whether a person has interrupted the process.
	ByPerson func() bool
	// Witness, unless nil, is told what each observation has shown.
	Witness func(context.Context, events.Sight)
}

// Report is the outcome of one call.
type Report struct {
	ClusterID string `json:"cluster_id"`
	Assessment
	// Did holds the steps that this call took, and Run the run that it held.
	Did []Step           `json:"did"`
	Run *journal.Summary `json:"run,omitempty"`
	// Plan is a dry run's, for the first step that is due.
	Plan *runs.Review `json:"plan,omitempty"`
	// Verify is nil while the quorum is lost.
	Verify *verify.Report `json:"verify,omitempty"`
	// Events are those that this call was the first to tell.
	Events []events.Event `json:"events,omitempty"`
}

// ExitCode returns the code that the outcome calls for.
func (r *Report) ExitCode() int {
	if r.NeedsPerson || r.Verify == nil {
		return exit.NeedsPerson
	}
	return r.Verify.ExitCode()
}

// Notable reports whether it acted, or needs a person.
func (r *Report) Notable() bool { return len(r.Did) > 0 || r.ExitCode() == exit.NeedsPerson }

// healer is one call of Heal.
type healer struct {
	session *runs.Session
	topic   *ledger.Topic
	options Options
	report  Report
	// witnessed counts the steps in Did of which the witness has heard.
	witnessed int
}

// Heal observes, does what verify does, and starts at most one run, which it then holds.
// A report can come beside an error.
func Heal(ctx context.Context, s *runs.Session, o Options) (*Report, error) {
	s = s.With(unattended{s.Console, o.Quiet})
	s.Policies.Warn = s.Warn
	h := &healer{session: s, topic: s.Runs.Topic, options: o, report: Report{Did: []Step{}}}
	j, err := h.round(ctx)
	if err != nil {
		return nil, err
	}
	if o.DryRun {
		return &h.report, h.preview(ctx, j)
	}
	for steps := h.report.next(); steps != nil; steps = h.report.next() {
		did := len(h.report.Did)
		won, err := h.take(ctx, j, steps)
		if !won || ctx.Err() != nil {
			return &h.report, err
		}
		var failure error
		if j, failure = h.round(ctx); err != nil || failure != nil {
			return &h.report, cmp.Or(err, failure)
		}
		// Only a step that began no run leaves room for another.
		seen := j.Memory.sighting(steps[0].cause)
		isResting := seen != nil && seen.Rests.After(j.Ledger.Now)
		if h.report.Run != nil || (len(h.report.Did) == did && !isResting) {
			break
		}
	}
	return &h.report, nil
}

// tendReservations records that a reserved stop has begun or is over, so that a later death does not pass for it.
func (h *healer) tendReservations(ctx context.Context, j *judge) (*judge, error) {
	_ = marks.Tend(ctx, h.topic.Ledger) // the next call tries again
	if h.topic.State.Turn == j.Turn {
		return j, nil
	}
	return h.observe(ctx, false, "", 0)
}

// round observes, tells the other healers what it has found, and verifies.
func (h *healer) round(ctx context.Context) (j *judge, err error) {
	defer func(began time.Time) { h.witness(ctx, j, began) }(h.session.Now())
	for doubt := (admin.Doubt{}); ; {
		if j, err = h.observe(ctx, false, "", 0); err != nil {
			return nil, err
		}
		if j.isOn() && !h.report.blind && !h.options.DryRun {
			j = h.remember(ctx, j)
		}
		a := h.report.Assessment
		if !a.NeedsPerson || h.options.DryRun || doubt.Lasts(h.session.Now(), true, a.patience) {
			break
		}
		if err := h.session.Sleep(ctx, admin.LongLag); err != nil {
			return nil, err
		}
	}
	if j.isOn() && !h.report.blind && !h.options.DryRun && len(marks.Recorded(h.topic.Ledger)) > 0 {
		if j, err = h.tendReservations(ctx, j); err != nil {
			return nil, err
		}
	}
	if h.report.Verify = nil; j.QuorumLost() { // with the moves unread, every throttle would look stale
		return j, nil
	}
	h.report.Verify, err = h.session.Verify(ctx, runs.VerifyOptions{
		Seen: j.observed, Quiet: h.options.Quiet, PreserveThrottles: h.options.DryRun,
	})
	if errors.Is(err, cluster.ErrDenied) && h.report.Verify != nil && h.report.NeedsPerson {
		return j, nil // the report names the ACL
	}
	return j, err
}

// observe assesses the cluster as it is. A healer that has won a try gives its name, and how far a broker's clock is
// ahead of its own. Unlike a person's command it presumes no broker down.
func (h *healer) observe(ctx context.Context, traffic bool, trier string, skew time.Duration) (*judge, error) {
	s := h.session
	var c *cluster.Cluster
	var err error
	began := s.Now()
	if traffic {
		c, err = s.Survey(ctx, true)
	} else {
		c, err = s.Observe(ctx, cluster.Everything().WithQuorum())
	}
	if err == nil {
		err = s.Policies.Load(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	v := remembered(c)
	v.Now, v.Settings, v.Trier = s.Now().Add(skew), h.options.Under(c), trier
	if !traffic {
		if v.Slow, err = h.measure(ctx, v, s.Now().Sub(began)); err != nil {
			return nil, err
		}
	}
	v.Unusable = cmp.Or(h.topic.Unwritable, s.Policies.Offline)
	if h.topic.Shunned {
		v.Unusable = errors.New("KAFKA_RUNS=local keeps this host out of the topic " + cluster.RunsTopic)
	}
	v.Unverified = h.whyUnverified(ctx, c)
	if v.Unusable == nil {
		v.Loaded, v.Unusable = s.Runs.InTopic(ctx, runsToRead(v)...)
	}
	return h.assess(v), ctx.Err()
}

// runsToRead returns those on whose moves a step could depend.
func runsToRead(v View) (ids []string) {
	anyFault := len(v.UpBrokers()) < len(v.Brokers) || len(v.Memory.Sightings) > 0
	for _, run := range v.Runs {
		if !run.IsRestart() && (v.Trier != "" || anyFault || run.Waiting != "" && !run.Resting || isVacant(run, v)) {
			ids = append(ids, run.ID)
		}
	}
	for _, veto := range v.Restraints.Vetoes {
		if v.Now.Sub(veto.At) < cluster.Day {
			ids = append(ids, veto.Run)
		}
	}
	return append(ids, v.Memory.Demotion.Runs...)
}

func (h *healer) assess(v View) *judge {
	v.Local = h.session.Now()
	j := newJudge(v)
	h.report.ClusterID, h.report.Assessment = v.ID, j.assess()
	return j
}

// reassess judges the same observation by the ledger as it now is, and by the time of its last record.
func (h *healer) reassess(j *judge, unusable error) *judge {
	h.session.Runs.Show(j.observed)
	v := remembered(j.observed)
	v.Now, v.Settings, v.Loaded, v.Unusable = h.topic.Time(), j.Settings, j.Loaded, unusable
	v.Slow = j.Slow
	return h.assess(v)
}

// remember writes what the other healers must know. With nothing wrong and nothing new, it sends nothing.
func (h *healer) remember(ctx context.Context, j *judge) *judge {
	found, l := h.report.findings, h.topic.Ledger
	change := func(m *Memory) error {
		now, epoch := l.Time(), l.State.Epoch
		m.learn(j.Ledger.Recent, false)
		if m.isNews(found) || (m.needsReminder(found, now, epoch) && !m.isTrying(now, l.State.Turn)) {
			m.see(found, now, epoch)
		}
		return nil
	}
	restrain := func(r *marks.Restraints) error {
		r.Learn(j.Ledger.Recent, l.Time())
		return nil
	}
	mark := func(m *marks.Marks) error {
		if l.State.Turn == j.Turn { // or a person may have released a broker since it was seen
			j.noteHolders(m, l.Time())
		}
		return nil
	}
	changes := ledger.WouldChange(l, memoryNote, change) || ledger.WouldChange(l, marks.RestraintsNote, restrain) ||
		marks.WouldChange(l, mark)
	if !changes && len(found.faults) == 0 && h.report.next() == nil {
		return j
	}
	err := h.topic.Prepare(ctx, j.Cluster, nil)
	if err == nil {
		err = cmp.Or(marks.Update(ctx, l, mark), ledger.Update(ctx, l, marks.RestraintsNote, restrain),
			ledger.Update(ctx, l, memoryNote, change))
	}
	return h.reassess(j, err)
}

// preview plans the first step that is due.
func (h *healer) preview(ctx context.Context, j *judge) (err error) {
	steps := h.report.next()
	if steps == nil || steps[0].how.plan == nil {
		return nil
	}
	if j.measuresTraffic(steps) {
		if j, err = h.observe(ctx, true, "", 0); err != nil {
			return err
		}
	}
	r, err := j.plan(steps)
	for i, step := range h.report.Steps {
		switch at := &h.report.Steps[i]; {
		case !slices.Contains(causesOf(steps), step.cause):
		case err != nil:
			at.State, at.Why, h.report.NeedsPerson = NeedsPerson, err.Error(), true
		case r.Review == nil:
			at.State, at.Why = Waiting, "a plan would gain too little"
		default:
			h.report.Plan = r.Review
		}
	}
	return nil
}
