package render

import (
	"kafka/internal/cluster"
)

// Say writes a message, wrapped on a terminal.
func Say(t Terminal, text string) { t.paragraph("", "", text) }

// Warn writes a warning.
func Warn(t Terminal, text string) { t.paragraph("warning: ", yellow, text) }

// printSetbacks writes one line for each reason, with the partitions that share it.
func printSetbacks(t Terminal, prefix, color string, setbacks []cluster.Setback) {
	for _, group := range cluster.GroupSetbacks(setbacks) {
		t.paragraph(prefix, color, group.String())
	}
}
