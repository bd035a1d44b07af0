package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"kafka/internal/formats/units"
	"kafka/internal/health"
	"kafka/internal/lists"
	"kafka/internal/top"
)

// column is one column of a pane. A screen that is not wide leaves out the extra ones.
type column[T any] struct {
	heading string
	extra   bool
	cell    func(T) string
}

func tableOf[T any](s Screen, columns []column[T], items []T, width int) []string {
	columns = lists.Filter(columns, func(c column[T]) bool { return !c.extra || s.wide() })
	rows := lists.Map(items, func(item T) []string {
		return lists.Map(columns, func(c column[T]) string { return c.cell(item) })
	})
	return tableLines(lists.Map(columns, func(c column[T]) string { return c.heading }), rows, width)
}

func (s Screen) brokerPane(f top.Frame) pane {
	brokers := f.Ranked()
	chosen := slices.IndexFunc(brokers, func(b top.Broker) bool { return f.Only != nil && b.ID == *f.Only })
	return pane{len(brokers), 2, func(rows int) []string {
		cut := rows < len(brokers) && rows > 1
		if cut {
			rows-- // for the line that says so
		}
		first := max(min(chosen-rows/2, len(brokers)-rows), 0)
		shown := brokers[first : first+rows]
		lines := s.withBoldHeading(tableOf(s, s.brokerColumns(f), shown, s.width()))
		for i, b := range shown {
			if first+i == chosen {
				lines[i+1] = paint(s.Terminal, reverse, lines[i+1])
			} else if b.Troubled() {
				lines[i+1] = paint(s.Terminal, red, lines[i+1])
			}
		}
		if cut {
			lines = append(lines, paint(s.Terminal, dim,
				fmt.Sprintf("%d-%d of %s", first+1, first+rows, units.Count(len(brokers), "broker"))))
		}
		return lines
	}}
}

func (s Screen) brokerColumns(f top.Frame) []column[top.Broker] {
	// One scale for all brokers lets their trends be compared.
	var mostWrites, mostCommit int64
	for _, b := range f.Brokers {
		mostWrites = max(mostWrites, peakOf(b.WriteTrend))
		mostCommit = max(mostCommit, peakOf(b.CommitTrend))
	}
	const calmCommit = 100 // milliseconds, so that the jitter of a healthy cluster stays flat
	barWidth, sparkWidth := 5, 8
	hasCPU := slices.ContainsFunc(f.Brokers, func(b top.Broker) bool { return b.CPUCores >= 0 })
	if s.wide() {
		barWidth, sparkWidth = 8, 12
	} else if hasCPU {
		barWidth, sparkWidth = 4, 6
	}
	columns := []column[top.Broker]{
		{"BROKER", false, func(b top.Broker) string {
			if f.Only != nil && b.ID == *f.Only {
				return fmt.Sprint(b.ID, " <")
			}
			return fmt.Sprint(b.ID)
		}},
		{"RACK", true, func(b top.Broker) string { return textOrDash(b.Rack) }},
		{"STATE", false, s.stateAndMarks},
		{"SIZE", true, func(b top.Broker) string { return knownSize(b.SizeBytes) }},
		{"DISK", false, func(b top.Broker) string {
			if b.TotalBytes <= 0 {
				return knownSize(b.SizeBytes) // before Kafka 3.3, that is all there is
			}
			return strings.Join(usedCells(s.Terminal, b.TotalBytes, b.UsableBytes, barWidth), " ")
		}},
		{"WRITES", false, func(b top.Broker) string { return knownRate(b.In) }},
		{"", false, func(b top.Broker) string {
			if s.Height == 0 {
				return bar(s.Terminal, float64(b.In)/float64(mostWrites), sparkWidth)
			}
			return fmt.Sprintf("%*s", sparkWidth, s.spark(b.WriteTrend, mostWrites, sparkWidth))
		}},
		{"READS", false, func(b top.Broker) string { return knownRate(b.Out) }},
		{"LEADERS", false, func(b top.Broker) string { return units.Number(b.Leaders) }},
		{"COMMIT", false, func(b top.Broker) string {
			if b.CommitMillis < 0 {
				return "-"
			}
			return units.Latency(time.Duration(b.CommitMillis) * time.Millisecond)
		}},
		{"", true, func(b top.Broker) string { return s.spark(b.CommitTrend, max(mostCommit, calmCommit), sparkWidth) }},
	}
	if hasCPU {
		columns = slices.Insert(columns, len(columns)-2, column[top.Broker]{"CPU", false, func(b top.Broker) string {
			if b.CPUCores < 0 {
				return "-"
			}
			return fmt.Sprintf("%.1f", b.CPUCores)
		}})
	}
	return columns
}

// stateAndMarks has room for one word on a narrow screen: what is wrong, or else the first mark.
func (s Screen) stateAndMarks(b top.Broker) string {
	words := append([]string{brokerState(b.Broker)}, b.Marks...)
	switch {
	case s.wide():
		return strings.Join(words, ", ")
	case words[0] == health.Up && len(b.Marks) > 0:
		return b.Marks[0]
	}
	return words[0]
}

// hotPanes puts the partitions and the topics side by side on a screen, and otherwise one above the other.
func (s Screen) hotPanes(f top.Frame) []pane {
	partitions := func(rows, width int) []string {
		return tableOf(s, []column[top.Partition]{
			{"PARTITION", false, func(p top.Partition) string { return p.String() }},
			{"LEADER", false, func(p top.Partition) string { return leaderName(p.Leader) }},
			{"BROKERS", true, func(p top.Partition) string { return units.IDs(p.Replicas) }},
			{"SIZE", true, func(p top.Partition) string { return knownSize(p.SizeBytes) }},
			{"WRITES", false, func(p top.Partition) string { return knownRate(p.In) }},
			{"READS", false, func(p top.Partition) string { return knownRate(p.Out) }},
		}, f.Partitions[:rows], width)
	}
	topics := func(rows, width int) []string {
		return tableOf(s, []column[top.Topic]{
			{"TOPIC", false, func(t top.Topic) string { return t.Name }},
			{"WRITES", false, func(t top.Topic) string { return knownRate(t.In) }},
			{"READS", true, func(t top.Topic) string { return knownRate(t.Out) }},
		}, f.Topics[:min(rows, len(f.Topics))], width)
	}
	switch {
	case len(f.Partitions) == 0:
		return nil
	case s.Height == 0:
		return []pane{
			{s.most(len(f.Partitions)), 1, func(rows int) []string { return s.withBoldHeading(partitions(rows, s.width())) }},
			{s.most(len(f.Topics)), 1, func(rows int) []string { return s.withBoldHeading(topics(rows, s.width())) }},
		}
	}
	return []pane{{len(f.Partitions), 1, func(rows int) []string {
		const gap = 4
		lines := partitions(rows, s.width()*5/8-gap/2)
		left := slices.Max(lists.Map(lines, ansi.StringWidth)) + gap
		for i, right := range topics(rows, s.width()-left) {
			lines[i] += strings.Repeat(" ", left-ansi.StringWidth(lines[i])) + right
		}
		return s.withBoldHeading(lines)
	}}}
}

// movePane has the run as its heading, and then the moves in flight.
func (s Screen) movePane(f top.Frame) pane {
	summary := s.runLines(f)
	if len(summary) == 0 {
		return pane{}
	}
	rows := len(summary) - 1
	if len(f.Moves) > 0 {
		rows += 1 + s.most(len(f.Moves))
	}
	return pane{rows, 2, func(rows int) []string {
		if moves := rows - len(summary); moves > 0 {
			return append(summary, s.withBoldHeading(tableOf(s, s.moveColumns(), f.Moves[:moves], s.width()))...)
		}
		return summary[:min(len(summary), 1+rows)]
	}}
}

func (s Screen) runLines(f top.Frame) (lines []string) {
	for _, run := range f.Runs {
		text := "Run " + run.ID + " from " + run.Host
		switch {
		case run.Standing == nil:
		case run.Restart != nil:
			text = fmt.Sprintf("Run %s: %s", run.ID, rollProgress(run.Restart))
		case !run.Held && !run.Queued && !run.Paused:
			text = fmt.Sprintf("Run %s was interrupted; kafka reassign --resume carries on", run.ID)
		default:
			text = fmt.Sprintf("Run %s by %s: %s", run.ID, run.User, run.Request)
		}
		lines = append(lines, paint(s.Terminal, bold, Text(text)))
	}
	p := f.Progress
	if p == nil {
		return lines
	}
	fraction := float64(p.Done) / float64(max(p.Moves, 1))
	figures := []string{units.Number(p.Done) + " of " + units.Count(p.Moves, "move")}
	if p.TotalBytes > 0 {
		fraction = float64(p.CopiedBytes) / float64(p.TotalBytes)
		figures = append(figures, units.Size(p.CopiedBytes)+" of "+units.Size(p.TotalBytes))
	}
	if p.Waiting != "" {
		figures = append(figures, oneLine(p.Waiting))
	} else {
		figures = append(figures, paceFigures(p.BytesPerSec, time.Duration(p.SecondsLeft)*time.Second)...)
	}
	return append(lines,
		fmt.Sprintf("%s %d%%  %s", bar(s.Terminal, fraction, 10), int(fraction*100), Text(strings.Join(figures, "  "))))
}

func (s Screen) moveColumns() []column[top.Move] {
	return []column[top.Move]{
		{"MOVING", false, func(m top.Move) string { return m.String() }},
		{"BROKERS", false, func(m top.Move) string {
			if slices.Equal(m.From, m.To) {
				return units.IDs(m.To)
			}
			return units.IDs(m.From) + " -> " + units.IDs(m.To)
		}},
		{"SIZE", false, func(m top.Move) string { return units.Size(m.SizeBytes) }},
		{"COPIED", false, func(m top.Move) string {
			fraction := float64(m.CopiedBytes) / float64(max(m.SizeBytes, 1))
			return fmt.Sprintf("%s %3d%%", bar(s.Terminal, fraction, 6), int(fraction*100))
		}},
		{"RATE", false, func(m top.Move) string { return knownRate(m.BytesPerSec) }},
		{"LEFT", false, func(m top.Move) string { return cmp.Or(secondsLeft(m.SecondsLeft), "-") }},
	}
}
