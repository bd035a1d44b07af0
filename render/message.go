package render

import (
	"strconv"

	"kafka/internal/cluster"
	"kafka/internal/units"
)

// Say writes a message, wrapped on a terminal.
func Say(t Terminal, text string) { t.paragraph("", "", text) }

// Warn writes a warning.
func Warn(t Terminal, text string) { t.paragraph("warning: ", yellow, text) }

// mostNamed is how many partitions or topics a sentence names.
const mostNamed = 5

func somePartitions(partitions []cluster.TopicPartition) string {
	return units.Some(cluster.Names(partitions), mostNamed)
}

func someBrokers(ids []int32) string {
	if len(ids) == 1 {
		return "broker " + strconv.Itoa(int(ids[0]))
	}
	return "brokers " + units.IDs(ids)
}

// printSetbacks writes one line for each reason, with the partitions that share it.
func printSetbacks(t Terminal, prefix, color string, setbacks []cluster.Setback) {
	for _, group := range cluster.GroupSetbacks(setbacks) {
		t.paragraph(prefix, color, group.String())
	}
}
