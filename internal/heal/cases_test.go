package heal

import (
	"cmp"
	"encoding/json"
	"slices"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/marks"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
	"kafka/internal/testkit/cases"
	"kafka/internal/testkit/sketch"
)

// TestCases asks "assess", or "plan" for the plan of the first remedy that is due. "assess all" also shows
// the remedies that the policy does not name. Beside a cluster, a case may have:
//
//	run r1                         an unfinished run whose process has died, unless it is held, queued or interrupted
//	  paused, forced, local        local is one that is kept on its host
//	  healer=REMEDY removes=4      a healer began it; it empties broker 4
//	  restart=1,2,3 unheld=20m     it is a rolling restart; nobody has held it for that long
//	  undone=2h                    it has ended: a person rolled it back that long ago
//	move r1 orders-0 from=1,2 to=1,3 [started] [done] [accepts-data-loss]
//	seen REMEDY for=40m [tries=3] [next-try=5m]      what the healers know of that remedy's causes
//	snoozed for=1h
//	reserved 3 ago=1m              ok-to-stop said yes for that broker
//	rebalanced bytes=9GB ago=2h
func TestCases(t *testing.T) {
	cases.Run(t, func(c *cases.Case) {
		j := newJudge(viewOf(c))
		a := j.assess()
		if a.Hold != "" {
			c.Say("nothing is done: %s", a.Hold)
		}
		shown := lists.Filter(a.Steps, func(step Step) bool { return step.State != Off || c.Question.Has("all") })
		for _, step := range shown {
			c.Say("%s: %s\n  %s: %s", step.Remedy, step.Reason, step.State, cmp.Or(step.Why, step.Action))
		}
		if a.NeedsPerson {
			c.Say("a person is called")
		} else if a.Hold == "" && len(shown) == 0 {
			c.Say("there is nothing to do")
		}
		if !c.Question.Has("assess") && c.Question.Has("plan") {
			sayPlan(c, j, a.next())
		}
	})
}

func sayPlan(c *cases.Case, j *judge, steps []Step) {
	r, err := j.plan(steps)
	if err != nil || r.Review == nil {
		c.Say("no plan: %v", err)
		return
	}
	for _, a := range r.Plan {
		c.Say("plan: %s %s -> %s", a.TopicPartition, units.IDs(j.Partition(a.TopicPartition).Replicas), units.IDs(a.Replicas))
	}
	for _, note := range r.Unmet {
		c.Say("note: %s", note)
	}
}

func viewOf(c *cases.Case) View {
	v := View{Cluster: c.Cluster(), Now: cases.Now, Local: cases.Now, Loaded: map[string]*journal.Run{}}
	v.Settings = runs.Options{Settings: journal.Settings{
		Throttle: journal.ThrottleFixed, Rate: 50e6, MaxMoves: 5, MinFree: 0.2,
	}}.Under(v.Cluster)
	for _, l := range c.Each("run") {
		addRun(&v, l)
	}
	for _, l := range c.Each("move") {
		run := v.Loaded[l.Word(1)]
		run.Moves = append(run.Moves, moveOf(l))
	}
	for _, l := range c.Each("reserved") {
		since := v.Now.Add(-l.Span("ago"))
		stop := marks.Reservation{Node: cases.IDs(l.Word(1))[0], By: "ops", Stage: marks.Up, Since: since, Counted: since}
		v.Ledger.Notes = map[string]json.RawMessage{"reservations": ledger.JSON(map[string]any{"nodes": []any{stop}})}
	}
	h := &v.Memory
	for _, l := range c.Each("snoozed") {
		v.Restraints.SnoozedUntil, v.Restraints.SnoozedBy = v.Now.Add(l.Span("for")), "ops"
	}
	for _, l := range c.Each("rebalanced") {
		h.Deeds = append(h.Deeds, Deed{
			Remedy: cluster.Remedy{Kind: balance}, Bytes: l.Bytes("bytes"), At: v.Now.Add(-l.Span("ago")),
		})
	}
	for _, l := range c.Each("seen") {
		for _, step := range lists.Filter(newJudge(v).steps(), func(s Step) bool { return s.Remedy == l.Word(1) }) {
			h.Sightings = append(h.Sightings, Sighting{
				Cause: step.cause, Since: v.Now.Add(-l.Span("for")), Watched: l.Span("for"),
				Seen: v.Now, Tries: l.Int("tries"), Rests: v.Now.Add(l.Span("next-try")),
			})
		}
	}
	return v
}

func addRun(v *View, l *cases.Line) {
	st := &cluster.Standing{
		Request: "reassign", Held: l.Has("held"), Queued: l.Has("queued"), Paused: l.Has("paused"),
		LetGo: l.Has("queued") || l.Has("interrupted"), Neglected: l.Span("unheld"),
	}
	if st.Held {
		st.Lapses = v.Now.Add(time.Minute)
	}
	if nodes := l.IDs("restart"); nodes != nil {
		st.Restart = &cluster.Roll{Nodes: nodes}
	}
	if kind := l.Text("healer"); kind != "" {
		st.Request, st.Remedy = "heal", &cluster.Remedy{Kind: kind, Causes: lists.Map(l.IDs("removes"), brokerCause)}
	}
	run := &journal.Run{ID: l.Word(1), Settings: v.Settings, Remedy: st.Remedy}
	run.Settings.Forced = l.Has("forced")
	if removed := l.IDs("removes"); removed != nil {
		run.Goal = &journal.Goal{EmptyBrokers: removed}
	}
	v.Loaded[run.ID] = run
	switch shown := (cluster.Run{ID: run.ID, Host: "broker-1", Standing: st}); {
	case l.Span("undone") > 0:
		v.Restraints.Vetoes = append(v.Restraints.Vetoes, marks.Veto{Run: run.ID, At: v.Now.Add(-l.Span("undone"))})
	case l.Has("local"):
		v.Configs.Default = cluster.Settings{marker.Add(shown)[0].Key: "1"}
	default:
		v.Runs = slices.Insert(v.Runs, 0, shown)
	}
}

func moveOf(l *cases.Line) journal.Move {
	m := journal.Move{
		TopicPartition: sketch.Plan(l.Word(2) + " 0")[0].TopicPartition, AcceptsLoss: l.Has("accepts-data-loss"),
		From: journal.Placement{Replicas: l.IDs("from")}, To: journal.Placement{Replicas: l.IDs("to")},
		Status: journal.Status{Phase: journal.Queued},
	}
	for _, phase := range []journal.Phase{journal.Started, journal.Done} {
		if l.Has(string(phase)) {
			m.Status.Phase = phase
		}
	}
	return m
}
