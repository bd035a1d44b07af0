package render

import (
	"bufio"
	"encoding/json"
	"strings"
	"time"

	"kafka/internal/events"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/top"
)

var eventColors = map[events.Kind]string{
	events.BrokerDown: red, events.LogDirFailed: red, events.NeedsPerson: red, events.DataLoss: red, events.Outage: red,
	events.BrokerUp: green, events.LogDirBack: green, events.Resolved: green, events.OutageEnded: green,
}

// Events writes a timeline, which leaves out so many older events.
func Events(t Terminal, shown []events.Event, older int) {
	_ = (&EventTable{Terminal: t}).Print(shown)
	switch {
	case len(shown) > 0:
	case older > 0:
		t.say("No events in that time; --since 90d shows %s.", units.Count(older, "older one"))
	default:
		Say(t, "The cluster has no events yet.")
	}
}

// EventTable is a table to which rows are added as they come.
type EventTable struct {
	Terminal
	// JSON makes each row an object instead.
	JSON bool

	// byWidth is 0 until the heading has been written.
	byWidth int
}

// Print adds rows. It fails once nobody reads them.
func (t *EventTable) Print(batch []events.Event) error {
	const kindWidth, widestBy, leastMessage = 16, 32, 40
	out := bufio.NewWriterSize(t.W, 64<<10)
	if t.JSON {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		for _, e := range batch {
			_ = encoder.Encode(e) // out keeps the error
		}
		return out.Flush()
	}
	pad := func(cell string, width int) string {
		return cell + strings.Repeat(" ", max(width-cellWidth(cell), 0)) + columnGap
	}
	if t.byWidth == 0 && len(batch) > 0 {
		for _, e := range batch {
			t.byWidth = min(max(t.byWidth, len(e.User)+len("@")+len(e.Host), len("BY")), widestBy)
		}
		heading := pad("TIME", len(time.DateTime)) + pad("EVENT", kindWidth) + pad("BY", t.byWidth) + "WHAT"
		_, _ = out.WriteString(paint(t.Terminal, bold, heading) + "\n")
	}
	indent := len(time.DateTime) + kindWidth + t.byWidth + 3*len(columnGap)
	wraps := t.IsTTY && t.Width-indent >= leastMessage
	for _, e := range batch {
		message := e.Message // the feed has made all of it printable
		if wraps {
			message = units.Wrap(strings.Fields(message), indent, t.Width)
		}
		_, _ = out.WriteString(e.Time.Local().Format(time.DateTime) + columnGap +
			paint(t.Terminal, eventColors[e.Kind], pad(string(e.Kind), kindWidth)) +
			pad(e.User+"@"+e.Host, t.byWidth) + message + "\n")
		for _, change := range e.Changes {
			_, _ = out.WriteString(strings.Repeat(" ", indent) + change + "\n")
		}
	}
	return out.Flush()
}

// news writes those of a healer's events that its report does not show otherwise.
func news(t Terminal, told []events.Event) {
	labels := map[events.Kind]string{
		events.BrokerDown: "Failed: ", events.LogDirFailed: "Failed: ", events.BrokerUp: "Back: ",
		events.LogDirBack: "Back: ", events.Resolved: "Resolved: ", events.OutageEnded: "Resolved: ",
	}
	for _, e := range told {
		if label := labels[e.Kind]; label != "" {
			t.paragraph(label, eventColors[e.Kind], e.Message+".")
		}
	}
}

// eventPane has the latest events of a frame, the newest last.
func (s Screen) eventPane(f top.Frame) pane {
	if len(f.Events) == 0 {
		return pane{}
	}
	return pane{len(f.Events), 1, func(rows int) []string {
		lines := lists.Map(f.Events[len(f.Events)-rows:], func(e events.Event) string {
			return e.Time.Local().Format("Jan _2 15:04:05") + columnGap + paint(s.Terminal, eventColors[e.Kind], Text(e.Message))
		})
		return s.withBoldHeading(append([]string{"LATEST EVENTS"}, lines...))
	}}
}
