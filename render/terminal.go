// Package render turns finished results into tables, bars and JSON.
package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/term"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
)

const defaultWidth = 80

// The styles that paint takes, as ANSI parameters.
const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

// Terminal is a stream and what it can show.
type Terminal struct {
	W io.Writer
	// IsTTY is set where a line can be redrawn.
	IsTTY, Color bool
	// Width is in columns, and 80 where the stream has none.
	Width int
}

// NewTerminal finds out what w can show. It honours NO_COLOR and TERM=dumb.
func NewTerminal(w io.Writer) Terminal {
	t := Terminal{W: w, Width: defaultWidth}
	file, ok := w.(interface{ Fd() uintptr })
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return t
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		t.Width = width
	}
	t.IsTTY = os.Getenv("TERM") != "dumb"
	t.Color = t.IsTTY && os.Getenv("NO_COLOR") == ""
	return t
}

// Text spells out control characters, so that a name cannot drive the terminal or forge a line.
func Text(text string) string { return units.Printable(text) }

// bar draws a fraction in width columns, in ASCII unless on a terminal.
func bar(t Terminal, fraction float64, width int) string {
	full, empty := "#", "."
	if t.IsTTY {
		full, empty = "█", "░"
	}
	width = max(width, 0)
	filled := 0
	if fraction > 0 { // false for NaN too
		filled = int(math.Round(min(fraction, 1) * float64(width)))
	}
	return strings.Repeat(full, filled) + strings.Repeat(empty, width-filled)
}

// paint colours text where the terminal takes colour.
func paint(t Terminal, color, text string) string {
	if !t.Color || color == "" || text == "" {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

// line writes one line. A reader that went away is not worth an error.
func (t Terminal) line(format string, args ...any) {
	_, _ = fmt.Fprintf(t.W, format+"\n", args...)
}

// unbreakable is a word, or a command in backquotes.
var unbreakable = regexp.MustCompile("(?:`[^`]*`|[^ ])+")

// paragraph writes harmless text after a prefix. On a terminal it wraps under
// the prefix; in a pipe it stays one line, for grep.
func (t Terminal) paragraph(prefix, color, text string) {
	width := math.MaxInt
	if t.IsTTY {
		width = cmp.Or(t.Width, defaultWidth)
	}
	words := unbreakable.FindAllString(Text(oneLine(text)), -1)
	t.line("%s%s", paint(t, color, prefix), units.Wrap(words, utf8.RuneCountInString(prefix), width))
}

// oneLine joins the lines of a message, such as an error with several causes. Keeping the breaks would let a name
// with one in it forge a line.
func oneLine(message string) string {
	var joined strings.Builder
	separator := ""
	for line := range strings.Lines(message) {
		line = strings.Trim(line, " \r\n")
		if line == "" {
			continue
		}
		joined.WriteString(separator + line)
		separator = "; "
		if strings.ContainsAny(line[len(line)-1:], ":;,.") {
			separator = " "
		}
	}
	return joined.String()
}

// Say writes a message, wrapped on a terminal.
func Say(t Terminal, text string) { t.paragraph("", "", text) }

// Warn writes a warning.
func Warn(t Terminal, text string) { t.paragraph("warning: ", yellow, text) }

// Failure writes the program's last words, with a line for each problem.
func Failure(w io.Writer, message string) { writeLines(w, strings.Split("kafka: "+message, "\n")) }

func (t Terminal) say(format string, args ...any) { Say(t, fmt.Sprintf(format, args...)) }

// sayOf writes a sentence about some brokers, unless there are none.
func (t Terminal) sayOf(brokers []int32, format string) {
	if len(brokers) > 0 {
		t.say(format, units.Brokers(brokers))
	}
}

// sayCount writes a sentence about so many of something, unless there are none.
func (t Terminal) sayCount(count int, noun, format string) {
	if count > 0 {
		t.say(format, units.Count(count, noun))
	}
}

// field writes a summary's label and its text. More texts line up under the first.
func (t Terminal) field(label string, texts ...string) {
	for _, text := range texts {
		t.paragraph(fmt.Sprintf("%-9s", label), bold, text)
		label = ""
	}
}

// printSetbacks writes one line for each reason, with the partitions that share it.
func printSetbacks(t Terminal, prefix, color string, setbacks []cluster.Setback) {
	for _, group := range cluster.GroupSetbacks(setbacks) {
		t.paragraph(prefix, color, group.String())
	}
}

// JSON writes v as one indented document. A reader that went away is not worth an error.
func JSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}
