package render

import (
	"bufio"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

const (
	columnGap = "  "
	// Longer tables are padded directly: BenchmarkTable shows what tablewriter would cost.
	mostTablewriterRows = 500
	// mostRows is how many partitions a table lists without --verbose.
	mostRows = 20
)

// Few cells are measured twice, and the cache would hold 0.7 MB in every command.
func init() { twwidth.SetCacheCapacity(0) }

// nameHeadings head columns that may look like numbers, and are not.
var nameHeadings = []string{"BROKER", "BROKERS", "RACK", "TOPIC", "MOVE"}

// Table writes rows under a header, which may be nil, in borderless columns.
// Columns of numbers are right-aligned, except under a heading that names things.
func Table(t Terminal, header []string, rows [][]string) {
	columns := measureColumns(header, rows)
	if len(header) > 0 {
		rows = append([][]string{header}, rows...)
	}
	layOut := tablewriterLines
	if len(rows) > mostTablewriterRows {
		layOut = paddedLines
	}
	out := bufio.NewWriterSize(t.W, 64<<10)
	inHeader := len(header) > 0
	layOut(columns, rows, func(line string) {
		line = strings.TrimRight(line, " \n")
		if inHeader {
			line, inHeader = paint(t, bold, line), false
		}
		_, _ = out.WriteString(line)
		_ = out.WriteByte('\n')
	})
	_ = out.Flush()
}

// shortTable has a row for the first of many items, or for all of them.
func shortTable[T any](t Terminal, header []string, items []T, all bool, row func(T) []string) {
	if len(items) == 0 {
		return
	}
	if all || len(items) <= mostRows+1 {
		Table(t, header, lists.Map(items, row))
	} else {
		Table(t, header, lists.Map(items[:mostRows], row))
		t.line("and %s more; --verbose lists all", units.Number(len(items)-mostRows))
	}
	t.line("")
}

// spare returns the columns of the terminal that a table leaves free.
func (t Terminal) spare(header []string, rows [][]string) int {
	taken := lists.Sum(measureColumns(header, rows), func(c tableColumn) int { return c.width + len(columnGap) })
	return cmp.Or(t.Width, defaultWidth) + len(columnGap) - taken
}

// fittedTable cuts the middle out of one column's long names where the table would
// wrap on a terminal. A pipe gets them whole.
func fittedTable(t Terminal, header []string, rows [][]string, column int) {
	const shortest = 20
	if t.IsTTY {
		width := max(measureColumns(header, rows)[column].width+t.spare(header, rows), shortest)
		for _, row := range rows {
			row[column] = withoutMiddle(row[column], width)
		}
	}
	Table(t, header, rows)
}

// withoutMiddle shortens a name that is wider than that. Its end tells most, as in a partition's number.
func withoutMiddle(text string, width int) string {
	name := []rune(text)
	if min(len(name), cellWidth(text)) <= width {
		return text
	}
	return string(name[:width/3]) + "…" + string(name[len(name)-(width-width/3-1):])
}

type tableColumn struct {
	width   int
	numbers bool // some cell is a number
	words   bool // some cell is not
}

func (c tableColumn) alignRight() bool { return c.numbers && !c.words }

func measureColumns(header []string, rows [][]string) []tableColumn {
	var columns []tableColumn
	widen := func(row []string) {
		for i, cell := range row {
			if i == len(columns) {
				columns = append(columns, tableColumn{})
			}
			columns[i].width = max(columns[i].width, cellWidth(Text(cell)))
		}
	}
	widen(header)
	for i, heading := range header {
		columns[i].words = slices.Contains(nameHeadings, heading)
	}
	for _, row := range rows {
		widen(row)
		for i, cell := range row {
			switch {
			case columns[i].words, cell == "", cell == "-", cell == "unknown":
			case isQuantity(cell):
				columns[i].numbers = true
			default:
				columns[i].words = true
			}
		}
	}
	return columns
}

// isQuantity accepts "1,204", "+3", "45%", "827 MB", "5 MB/s" and "10 -> 12", but not the list "1,2".
func isQuantity(cell string) bool {
	if before, after, ok := strings.Cut(cell, " -> "); ok {
		return isQuantity(before) && isQuantity(strings.TrimLeft(after, " "))
	}
	number, unit, _ := strings.Cut(strings.TrimLeft(cell, "+-"), " ")
	if unit = strings.TrimSuffix(unit, "/s"); unit != "" && (len(unit) > 3 || !strings.HasSuffix(unit, "B")) {
		return false
	}
	whole, _, _ := strings.Cut(strings.TrimSuffix(number, "%"), ".")
	grouped := strings.Contains(whole, ",")
	for i := range len(whole) {
		if grouped && (len(whole)-i)%4 == 0 {
			if whole[i] != ',' {
				return false
			}
		} else if whole[i] < '0' || whole[i] > '9' {
			return false
		}
	}
	return whole != "" && strings.Count(number, ".") <= 1
}

func cellWidth(cell string) int {
	if utf8.RuneCountInString(cell) == len(cell) {
		return len(cell)
	}
	return twwidth.Width(cell)
}

func tablewriterLines(columns []tableColumn, rows [][]string, emit func(string)) {
	alignment := make(tw.Alignment, len(columns))
	for i, column := range columns {
		alignment[i] = tw.AlignLeft
		if column.alignRight() {
			alignment[i] = tw.AlignRight
		}
	}
	var text strings.Builder
	table := tablewriter.NewTable(&text,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone},
		})),
		tablewriter.WithPadding(tw.Padding{Right: columnGap, Overwrite: true}),
		tablewriter.WithTrimSpace(tw.Off),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
		tablewriter.WithAlignment(alignment),
	)
	for _, row := range rows {
		cells := append(lists.Map(row, Text), make([]string, len(columns)-len(row))...)
		_ = table.Append(cells) // strings into memory cannot fail
	}
	_ = table.Render()
	for line := range strings.Lines(text.String()) {
		emit(line)
	}
}

func paddedLines(columns []tableColumn, rows [][]string, emit func(string)) {
	var line []byte
	for _, row := range rows {
		line = line[:0]
		for i, cell := range row {
			cell = Text(cell)
			first, second := cell, strings.Repeat(" ", columns[i].width-cellWidth(cell))
			if columns[i].alignRight() {
				first, second = second, first
			}
			line = append(line, first+second+columnGap...)
		}
		emit(string(line))
	}
}
