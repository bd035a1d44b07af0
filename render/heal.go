package render

import (
	"fmt"
	"slices"
	"time"

	"kafka/internal/events"
	"kafka/internal/formats/units"
	"kafka/internal/heal"
)

// Healing writes the outcome of kafka heal. With quiet, it keeps to what was done and what needs a person.
func Healing(t Terminal, r heal.Report, quiet, all bool) {
	news(t, r.Events)
	for _, step := range r.Did {
		t.paragraph("Acted: ", green, step.Reason+": "+step.Action+".")
	}
	if r.Run != nil {
		RunResult(t, *r.Run)
	}
	if r.Hold != "" && r.NeedsPerson {
		t.paragraph("Needs a person: ", red, r.Hold+".")
	} else if r.Hold != "" && !quiet {
		t.paragraph("Not acting: ", yellow, r.Hold+".")
	}
	for _, step := range r.Steps {
		switch {
		case step.State == heal.NeedsPerson:
			t.paragraph("Needs a person: ", red, healStep(step, r.Hold)+".")
		case !quiet:
			label := map[string]string{heal.Due: "Due: ", heal.Waiting: "Waiting: ", heal.Off: "Not allowed: "}[step.State]
			t.paragraph(label, yellow, healStep(step, r.Hold)+".")
		}
	}
	for _, note := range r.Notes {
		if !slices.ContainsFunc(r.Events, func(e events.Event) bool { return e.Repeats(note) }) {
			t.paragraph("Note: ", yellow, note+".")
		}
	}
	switch {
	case r.Verify == nil:
	case quiet:
		Alarms(t, *r.Verify)
	default:
		if r.Hold == "" && len(r.Steps)+len(r.Did) == 0 {
			Say(t, "Nothing needs healing.")
		}
		Verification(t, *r.Verify, all)
	}
}

func healStep(step heal.Step, hold string) string {
	text := step.Reason + "; would " + step.Action
	if step.Why != "" && step.Why != hold {
		text += ", but " + step.Why
	}
	return text
}

// healLines is the healers' part of status.
func healLines(a heal.Assessment) (lines []string) {
	if a.Hold != "" {
		lines = append(lines, "not acting: "+a.Hold)
	}
	for _, step := range a.Steps {
		if step.State != heal.Off {
			lines = append(lines, healStep(step, a.Hold))
		}
	}
	if lines == nil {
		lines = []string{"nothing to do"}
	}
	lines = append(lines, a.Notes...)
	if last := a.Last; last != nil {
		lines = append(lines, fmt.Sprintf("last did, at %s: run %s (%s), %s",
			last.At.Local().Format(time.DateTime), last.Run, last.Request, last.State))
	}
	return lines
}

// Snoozed writes the result of kafka heal --snooze.
func Snoozed(t Terminal, span time.Duration) {
	if span == 0 {
		Say(t, "The healers are not snoozed any more.")
	} else {
		t.say("No host's healer starts a move for %s; kafka heal --snooze 0 ends that.", units.Duration(span))
	}
}

func (g *gauges) healing(a heal.Assessment) {
	g.single("heal_needs_person", "1 when kafka heal cannot mend something.", oneIf(a.NeedsPerson))
	g.single("heal_held_back", "1 when kafka heal starts nothing at all, as when it is snoozed.", oneIf(a.Hold != ""))
	counts := map[[2]string]int64{}
	for _, step := range a.Steps {
		counts[[2]string{step.Remedy, step.State}]++
	}
	g.family("heal_steps", "Causes that each remedy has in each state.")
	for _, remedy := range heal.Names() {
		for _, state := range []string{heal.Due, heal.Waiting, heal.Off, heal.NeedsPerson} {
			g.sample(counts[[2]string{remedy, state}], "remedy", remedy, "state", state)
		}
	}
	if last := a.Last; last != nil {
		g.family("heal_last_run_timestamp_seconds", "When the latest run of any host's healer last spoke.")
		g.sample(last.At.Unix(), "remedy", last.Remedy.Kind, "state", last.State)
	}
}
