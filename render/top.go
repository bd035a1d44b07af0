package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/top"
)

const (
	reverse = "7"
	// From wideScreen columns on, the tables have more of them.
	wideScreen = 120
	// listedOnce is how many partitions, topics and moves a frame lists where no screen sets the limit.
	listedOnce = 10
)

// Screen is where a frame of kafka top is drawn.
type Screen struct {
	Terminal
	// Height is 0 for a frame that is printed once, which has no keys and takes the lines that it needs.
	Height int
	// Trouble says why the frame is out of date, or is "".
	Trouble string
}

// A pane is a table that can be cut to the lines that are left for it.
type pane struct {
	// weight is how many of its rows it gets in each turn.
	rows, weight int
	// draw returns a heading and so many rows.
	draw func(rows int) []string
}

// Top returns the lines of a frame. On a terminal none is wider than it, and there are no more than it has.
func Top(s Screen, f top.Frame) []string {
	above := s.summary(f)
	panes := lists.Filter(slices.Concat([]pane{s.brokerPane(f)}, s.hotPanes(f), []pane{s.movePane(f), s.eventPane(f)}),
		func(p pane) bool { return p.draw != nil })
	below := s.adviceLines(f)
	if len(below) > 0 {
		below = slices.Insert(below, 0, "")
	}
	if s.Height > 0 {
		below = append(below, s.keys(f))
	}
	lines := above
	for i, rows := range s.share(panes, len(above)+len(below)) {
		if rows >= 0 {
			lines = append(append(lines, ""), panes[i].draw(rows)...)
		}
	}
	if s.Height > 0 {
		// The keys stay on the last line, and advice outranks the tables above it.
		below = below[max(len(below)-s.Height+1, 0):]
		room := s.Height - len(below)
		lines = append(lines[:min(len(lines), room)], make([]string, max(room-len(lines), 0))...)
	}
	return lists.Map(append(lines, below...), s.fit)
}

// PrintTop writes one frame.
func PrintTop(t Terminal, f top.Frame) {
	t.line("%s", strings.Join(Top(Screen{Terminal: t}, f), "\n"))
}

// width is unlimited in a pipe, which gets every name whole.
func (s Screen) width() int {
	if !s.IsTTY {
		return math.MaxInt32
	}
	return max(s.Width, 1)
}

func (s Screen) wide() bool { return s.width() >= wideScreen }

func (s Screen) fit(line string) string { return ansi.Truncate(line, s.width(), "…") }

// share deals the free lines to the panes in turn. A pane that gets -1 is left out.
func (s Screen) share(panes []pane, taken int) []int {
	if s.Height == 0 {
		return lists.Map(panes, func(p pane) int { return p.rows })
	}
	const heading = 2 // with the blank line above it
	rows, free := slices.Repeat([]int{-1}, len(panes)), s.Height-taken
	for i, p := range panes {
		if least := min(p.rows, 1); free >= heading+least {
			rows[i], free = least, free-heading-least
		}
	}
	for dealt := true; dealt; {
		dealt = false
		for i, p := range panes {
			if more := min(p.weight, free, p.rows-rows[i]); rows[i] >= 0 && more > 0 {
				rows[i], free, dealt = rows[i]+more, free-more, true
			}
		}
	}
	return rows
}

// most limits a list where the screen does not.
func (s Screen) most(rows int) int {
	if s.Height == 0 {
		return min(rows, listedOnce)
	}
	return rows
}

func (s Screen) summary(f top.Frame) []string {
	title := Text(fmt.Sprintf("Cluster %s: %s, %s, %s", f.ClusterID, units.Count(len(f.Brokers), "broker"),
		units.Count(f.TopicCount, "topic"), units.Count(f.PartitionCount, "partition")))
	load := "Measuring traffic."
	if f.In >= 0 {
		load = "Writes " + strings.TrimSpace(units.Rate(f.In)+" "+s.spark(f.WriteTrend, peakOf(f.WriteTrend), 20)) +
			"  Reads " + units.Rate(f.Out)
	}
	lines := []string{paint(s.Terminal, bold, title), f.Time.Format(time.TimeOnly) + "  " + load}
	if s.Trouble != "" {
		lines = append(lines, s.message(red, s.Trouble, 2)...)
	}
	return lines
}

// message wraps a text, and on a screen cuts it to so many lines.
func (s Screen) message(color, text string, most int) []string {
	lines := strings.Split(ansi.Wrap(Text(oneLine(text)), s.width(), ""), "\n")
	if s.Height > 0 && len(lines) > most {
		lines = append(lines[:most-1], s.fit(strings.Join(lines[most-1:], " ")))
	}
	return lists.Map(lines, func(line string) string { return paint(s.Terminal, color, line) })
}

// command breaks a long command as a shell allows. Cut short, it could name another partition.
func (s Screen) command(text string) (lines []string) {
	rest := []rune("  " + Text(text))
	for width := max(s.width(), 2); len(rest) > width; rest = rest[width-1:] {
		lines = append(lines, string(rest[:width-1])+`\`)
	}
	return lists.Map(append(lines, string(rest)), func(line string) string { return paint(s.Terminal, bold, line) })
}

// adviceLines has all advice where there is no screen, and otherwise what fits in a quarter of it, or the first.
func (s Screen) adviceLines(f top.Frame) (lines []string) {
	var blocks [][]string
	for _, a := range f.Advice {
		color := yellow
		if a.AtRisk {
			color = red
		}
		if a.Command == "" {
			blocks = append(blocks, s.message(color, a.Text+".", 3))
		} else {
			blocks = append(blocks, append(s.message(color, a.Text+":", 2), s.command(a.Command)...))
		}
	}
	for _, note := range f.Notes {
		blocks = append(blocks, s.message(dim, "Note: "+note, 1))
	}
	for i, block := range blocks {
		if s.Height > 0 && i > 0 && len(lines)+len(block) > s.Height/4 {
			return append(lines, paint(s.Terminal, dim, fmt.Sprintf("and %d more; kafka top --once lists all", len(blocks)-i)))
		}
		lines = append(lines, block...)
	}
	return lines
}

func (s Screen) keys(f top.Frame) string {
	if f.Only != nil {
		return paint(s.Terminal, dim, fmt.Sprintf("Only broker %d   ↑↓ another broker   esc all brokers   q quit", *f.Only))
	}
	return paint(s.Terminal, dim, "↑↓ narrow to a broker   q quit")
}

// spark draws the last samples of a trend against a peak. An unknown sample is a gap.
func (s Screen) spark(trend []int64, peak int64, width int) string {
	if s.Height == 0 {
		return "" // a single frame has no past
	}
	levels := []rune("▁▂▃▄▅▆▇█")
	return string(lists.Map(trend[max(len(trend)-width, 0):], func(sample int64) rune {
		if sample < 0 {
			return ' '
		}
		return levels[int(math.Ceil(float64(min(sample, peak))/float64(max(peak, 1))*float64(len(levels)-1)))]
	}))
}

func peakOf(trend []int64) int64 { return slices.Max(append([]int64{0}, trend...)) }

func knownRate(bytesPerSec int64) string {
	if bytesPerSec < 0 {
		return "-"
	}
	return units.Rate(bytesPerSec)
}

// tableLines lays a table out within a width, at the cost of the middle of the names in its first column.
func tableLines(header []string, rows [][]string, width int) (lines []string) {
	const shortest = 12
	columns := measureColumns(header, rows)
	over := lists.Sum(columns, func(c tableColumn) int { return c.width + len(columnGap) }) - len(columnGap) - width
	if fitted := max(columns[0].width-over, shortest, cellWidth(header[0])); fitted < columns[0].width {
		for _, row := range rows {
			row[0] = withoutMiddle(Text(row[0]), fitted)
		}
		columns = measureColumns(header, rows)
	}
	for i, heading := range header {
		// A column that has only dashes so far must not jump sides when its first figure comes.
		columns[i].numbers = columns[i].numbers || slices.Contains(figureHeadings, heading)
		columns[i].words = columns[i].words && !slices.Contains(figureHeadings, heading)
	}
	paddedLines(columns, append([][]string{header}, rows...), func(line string) {
		lines = append(lines, strings.TrimRight(line, " "))
	})
	return lines
}

var figureHeadings = []string{"DISK", "WRITES", "READS", "CPU", "COMMIT", "RATE", "LEFT"}

func (s Screen) withBoldHeading(lines []string) []string {
	lines[0] = paint(s.Terminal, bold, lines[0])
	return lines
}

func secondsLeft(seconds int64) string {
	if seconds < 0 {
		return ""
	}
	return units.Duration(time.Duration(cmp.Or(seconds, 1)) * time.Second)
}
