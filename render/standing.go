package render

import (
	"fmt"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
)

// runProgress sums a whole run up, queued moves included.
func runProgress(s *cluster.Standing) string {
	if s.Restart != nil {
		return rollProgress(s.Restart)
	}
	figures := []string{units.Number(s.Done) + " of " + units.Count(s.Moves, "move") + " done",
		units.Number(s.Left) + " left"}
	if s.Bytes > 0 {
		figures = append(figures, units.Size(s.CopiedBytes)+" of "+units.Size(s.Bytes)+" copied")
	}
	if s.SecondsLeft > 0 && s.Left > 0 {
		figures = append(figures, "about "+units.Duration(time.Duration(s.SecondsLeft)*time.Second)+" to go")
	}
	return strings.Join(figures, ", ")
}

func rollProgress(r *cluster.Roll) string {
	text := units.Number(len(r.Done)) + " of " + units.Count(len(r.Nodes), "node") + " restarted"
	if len(r.Begun) > 0 {
		text += ", and " + units.IDs(r.Begun) + " begun"
	}
	return text
}

// runHolder says whether a process holds a run, and why it waits.
func runHolder(s *cluster.Standing) string {
	const late = 20 * time.Second
	var text string
	switch silence := time.Since(s.Heard); {
	case s.Held && silence > late:
		text = fmt.Sprintf("A process on %s is running it, but has been silent for %s.", s.Holder, units.Duration(silence))
	case s.Held:
		text = fmt.Sprintf("A process on %s is running it.", s.Holder)
	case s.Restart != nil:
		text = "No process is running it; " + cluster.ResumeRestart + " carries on, on any host, " +
			"and kafka cancel --all ends it."
	case s.Queued:
		text = "It is queued, and no process is running it; kafka reassign --resume begins it, on any host."
	default:
		text = "It was interrupted, and no process is running it; " +
			"kafka reassign --resume carries on, on any host, and kafka cancel --all ends it."
	}
	if s.Waiting != "" {
		text += " It waits: " + strings.TrimSuffix(s.Waiting, ".") + "."
	}
	return text
}

// standing writes all that is known of an unfinished run in the cluster.
func standing(run cluster.Run) string {
	return fmt.Sprintf("Run %s (%s), begun by %s on %s, is unfinished: %s. %s",
		run.ID, run.Request, run.User, run.Host, runProgress(run.Standing), runHolder(run.Standing))
}

// Paused writes the result of kafka pause. run is nil when there is none.
func Paused(t Terminal, run *cluster.Run, inFlight int) {
	switch {
	case run == nil:
		t.say("There is no run to pause.")
	case run.Paused:
		t.say("Paused run %s: %s. Nothing new starts until kafka resume.", run.ID, runProgress(run.Standing))
	default:
		t.say("Would pause run %s: %s.", run.ID, runProgress(run.Standing))
	}
	t.sayCount(inFlight, "move",
		"Kafka cannot pause a copy, so it goes on with %s in flight; kafka throttle set RATE slows that.")
}

// Resumed writes the result of a kafka resume that a process has heard. run is nil if it has ended since.
func Resumed(t Terminal, run *cluster.Run) {
	switch {
	case run == nil:
		t.say("The run has ended; kafka history shows how.")
	case run.Paused:
		t.say("Would resume run %s: %s. %s", run.ID, runProgress(run.Standing), runHolder(run.Standing))
	default:
		t.say("Run %s goes on: %s. %s", run.ID, runProgress(run.Standing), runHolder(run.Standing))
	}
}
