package render

import (
	"fmt"
	"strings"

	"kafka/internal/formats/units"
	"kafka/internal/heal"
	"kafka/internal/lists"
	"kafka/internal/maintenance"
	"kafka/internal/marks"
)

func markLines(standing []marks.Mark) []string {
	return lists.Map(standing, func(mark marks.Mark) string {
		return fmt.Sprintf("%s, and gets no %s until `kafka release %d`", mark, mark.Bars(), mark.Broker)
	})
}

func reservationLines(stops []marks.Stop) []string {
	return lists.Map(stops, func(stop marks.Stop) string {
		if stop.Went {
			return stop.String() + ", and it is not back in sync yet"
		}
		return fmt.Sprintf("%s; if the stop is off, run `kafka release %d`", stop, stop.Node)
	})
}

// Released writes the result of kafka release.
func Released(t Terminal, r maintenance.Released) {
	for _, mark := range r.Marks {
		if r.Done {
			t.say("Released %s, which can get %s again.", mark.Subject(), mark.Bars())
		} else {
			t.say("Would release %s: %s.", mark.Subject(), mark)
		}
	}
	for _, stop := range r.Reservations {
		if r.Done {
			t.say("Released node %d, whose stop %s had reserved.", stop.Node, stop.By)
		} else {
			t.say("Would release node %d: %s.", stop.Node, stop)
		}
	}
	if len(r.Marks)+len(r.Reservations) == 0 {
		t.say("There is nothing to release on %s.", units.Brokers(r.Brokers))
	}
}

// ToConfirm writes what kafka heal --confirm asks a person to vouch for.
func ToConfirm(t Terminal, name string, r heal.Confirmation) {
	Say(t, name)
	if !r.Needed {
		Say(t, "There is nothing to confirm.")
		return
	}
	t.line("")
	for _, what := range r.Erased {
		t.paragraph("Erased: ", red, what+" is gone, and the healers would go on without it.")
	}
	if len(r.Marks) > 0 {
		t.field("Marks", markLines(r.Marks)...)
	}
	if len(r.Retiring) > 0 {
		t.field("Retiring", units.Brokers(r.Retiring))
	}
	for _, run := range r.Runs {
		t.field("Run", fmt.Sprintf("%s (%s) from %s on %s, with %s left; `kafka history %[1]s` lists its moves",
			run.ID, run.Request, run.User, run.Host, run.Remainder()))
	}
	if r.Policy != "" {
		Say(t, "The policy:")
		for line := range strings.Lines(r.Policy) {
			t.line("  %s", Text(strings.TrimRight(line, "\r\n")))
		}
	}
	t.line("")
}
