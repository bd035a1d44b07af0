package render

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"kafka/internal/formats/units"
	"kafka/internal/runs/progress"
)

// Progress shows a run as it goes: a live bar on a terminal, and elsewhere a
// line now and then, more seldom as the run gets long.
type Progress struct {
	t              Terminal
	drawn          bool
	begun, printed time.Time
}

// NewProgress returns a Progress that writes to t. End it before writing anything else there.
func NewProgress(t Terminal) *Progress { return &Progress{t: t, begun: time.Now()} }

// Progress shows a reading.
func (p *Progress) Progress(r progress.Reading) {
	fraction := float64(r.Done) / float64(max(r.Total, 1))
	figures := []string{fmt.Sprintf("%d/%d", r.Done, r.Total)}
	if r.TotalBytes > 0 {
		fraction = float64(r.CopiedBytes) / float64(r.TotalBytes)
		figures = []string{units.Size(r.CopiedBytes) + " of " + units.Size(r.TotalBytes), figures[0]}
	}
	switch {
	case r.Done == r.Total:
	case r.Waiting != "":
		figures = append(figures, r.Waiting)
	default:
		figures = append(figures, paceFigures(r.BytesPerSec, r.Left)...)
		figures = append(figures, latencyFigures(r)...)
	}
	text := fmt.Sprintf("%3d%%  %s", int(fraction*100), strings.Join(figures, "  "))
	if p.t.IsTTY {
		line := []rune(bar(p.t, fraction, min(20, p.t.Width-2-utf8.RuneCountInString(text))) + " " + text)
		_, _ = fmt.Fprint(p.t.W, "\r", string(line[:min(len(line), p.t.Width-1)]), "\x1b[K")
		p.drawn = true
		return
	}
	if now := time.Now(); now.Sub(p.printed) >= min(max(now.Sub(p.begun)/4, 5*time.Second), 10*time.Minute) {
		p.t.line("%s %s", now.Format(time.DateTime), text)
		p.printed = now
	}
}

func paceFigures(bytesPerSec int64, left time.Duration) (figures []string) {
	if bytesPerSec >= 0 {
		figures = append(figures, units.Rate(bytesPerSec))
	}
	if left >= 0 && left < progress.Never {
		figures = append(figures, units.Duration(max(left, time.Second))+" left")
	}
	return figures
}

func latencyFigures(r progress.Reading) (figures []string) {
	if r.Latency > 0 {
		figures = append(figures, "writes "+units.Latency(r.Latency))
	}
	if len(r.SlowedFor) > 0 {
		figures = append(figures, "slowed for "+units.Brokers(r.SlowedFor))
	}
	return figures
}

// Tell writes a message above the bar.
func (p *Progress) Tell(text string) {
	if !p.t.IsTTY {
		p.t.paragraph(time.Now().Format(time.DateTime)+" ", "", text)
		return
	}
	_, _ = fmt.Fprint(p.t.W, "\r\x1b[K")
	p.drawn = false
	p.t.paragraph(time.Now().Format(time.TimeOnly)+" ", dim, text)
}

// End leaves the bar as it stands, and moves below it.
func (p *Progress) End() {
	if p.drawn {
		p.t.line("")
		p.drawn = false
	}
}
