package render

import (
	"fmt"

	"kafka/internal/formats/units"
	"kafka/internal/maintenance"
	"kafka/internal/runs/journal"
)

// StopVerdict writes the answer of kafka ok-to-stop. With all, it names every partition.
func StopVerdict(t Terminal, v maintenance.Verdict, all bool) {
	nodes := "node " + units.IDs(v.Nodes)
	switch v.Answer {
	case maintenance.Yes:
		if v.Reserved {
			t.paragraph("Yes: ", green, nodes+" can stop now, and the stop is reserved.")
		} else {
			t.paragraph("Yes: ", green, nodes+" can stop now.")
		}
		if v.NotReserved != "" {
			Warn(t, "the stop is not reserved, so another host may hear yes too: "+v.NotReserved)
		}
	case maintenance.Wait:
		t.paragraph("Not yet: ", yellow, nodes+" cannot stop now; --wait returns when it can.")
	default:
		t.paragraph("No: ", red, nodes+" cannot stop until you change something.")
	}
	for _, r := range v.Reasons {
		t.paragraph(fmt.Sprintf("  %-7s", r.Answer), bold, r.String())
		for i := 0; all && i < len(r.Partitions); i++ {
			t.line("           %s", Text(r.Partitions[i].String()))
		}
	}
}

// RestartOrder writes the preview of a rolling restart.
func RestartOrder(t Terminal, cluster string, r maintenance.Restart) {
	Say(t, cluster)
	if r.ID != "" {
		t.say("Resuming run %s, with %s done.", r.ID, units.Count(len(r.Done), "node"))
	}
	t.line("")
	var rows [][]string
	for i, turn := range r.Order {
		for _, n := range turn {
			role := "broker"
			if n.Controller && n.Broker {
				role = "broker and controller"
			} else if n.Controller {
				role = "controller"
			}
			if n.Active {
				role += " (active)"
			}
			rows = append(rows, []string{fmt.Sprint(i + 1), fmt.Sprint(n.ID), textOrDash(n.Host), textOrDash(n.Rack), role})
		}
	}
	Table(t, []string{"TURN", "NODE", "HOST", "RACK", "ROLE"}, rows)
	for _, cost := range r.Unspared {
		Warn(t, cost)
	}
	for _, note := range r.Notes {
		t.paragraph("note: ", yellow, note)
	}
}

// Restarted writes how a rolling restart ended. r is nil where there was none to resume.
func Restarted(t Terminal, r *maintenance.Restart) {
	switch {
	case r == nil:
		Say(t, "There is no unfinished restart to resume.")
	case r.State == journal.Finished:
		t.paragraph("Done: ", green, "restarted "+units.Count(len(r.Done), "node")+", and each is back in sync.")
	case r.State != "":
		t.say("Restarted %s so far.", units.Count(len(r.Done), "node"))
	}
}

// Retired writes how far a retirement has got. sound says that nothing failed.
func Retired(t Terminal, r maintenance.Retirement, sound bool) {
	for _, run := range r.Runs {
		if run.State == journal.Finished || run.State == journal.Incomplete {
			t.say("Run %s moved %s, %s.", run.ID, units.Count(run.Done, "partition"), units.Size(run.DoneBytes))
		} else {
			RunResult(t, run)
		}
	}
	for _, step := range r.Steps {
		t.say("It would %s.", step)
	}
	if ids := r.CanStop; len(ids) > 0 {
		t.paragraph("Empty: ", green, fmt.Sprintf("%s can be stopped. Then run kafka retire %s again.",
			r.Name(ids), units.IDs(ids)))
	}
	if ids := r.Gone; len(ids) > 0 {
		t.paragraph("Retired: ", green, "the cluster no longer has "+r.Name(ids)+".")
	}
	if ids := r.Restored; len(ids) > 0 {
		if len(r.Controllers) > 0 {
			t.say("Dropped the mark of %s.", r.Name(ids))
		} else {
			t.say("Put %s back in service; kafka reassign --onto %s refills it.", r.Name(ids), units.IDs(ids))
		}
	}
	if sound && len(r.Steps)+len(r.CanStop)+len(r.Gone)+len(r.Restored)+len(r.Holding) == 0 {
		Say(t, "There is nothing to do.")
	}
	for _, note := range r.Notes {
		t.paragraph("note: ", yellow, note)
	}
}
