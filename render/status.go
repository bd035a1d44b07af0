package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka/internal/formats/units"
	"kafka/internal/health"
	"kafka/internal/lists"
)

// Status writes `kafka status`. The findings come last, where a long list of
// brokers cannot push them off the screen. With all, they name every partition.
func Status(t Terminal, r health.Report, all bool) {
	t.say("Cluster %s: %s, %s, %s", r.ClusterID,
		units.Count(len(r.Brokers), "broker"), units.Count(r.Topics, "topic"), units.Count(r.Partitions, "partition"))
	t.line("")
	printBrokerStates(t, r.Brokers)
	t.line("")
	printStatusSummary(t, r)
	t.line("")
	for _, f := range r.Findings {
		printFinding(t, f, all)
	}
	switch {
	case r.AtRisk:
		t.line("%s", paint(t, red, "Data or availability is at risk."))
	case len(r.Findings) > 0:
		t.line("%s", paint(t, green, "Nothing is at risk."))
	default:
		t.line("%s", paint(t, green, "Healthy: every replica is in sync, and nothing needs attention."))
	}
}

func printBrokerStates(t Terminal, brokers []health.Broker) {
	var rows [][]string
	for _, b := range brokers {
		rows = append(rows, append([]string{
			fmt.Sprint(b.ID), textOrDash(b.Rack), brokerState(b), units.Number(b.Replicas), units.Number(b.Leaders),
			knownSize(b.SizeBytes), knownSize(b.UsableBytes),
		}, usedCells(t, b.TotalBytes, b.UsableBytes, 8)...))
	}
	Table(t, []string{"BROKER", "RACK", "STATE", "REPLICAS", "LEADERS", "SIZE", "FREE", "USED", ""}, rows)
}

func brokerState(b health.Broker) string {
	switch {
	case b.State == health.Up && b.Slow:
		return "slow"
	case b.State == health.Up && b.OutOfSync > 0:
		return "behind"
	}
	return b.State
}

func knownSize(bytes int64) string {
	if bytes < 0 {
		return "-"
	}
	return units.Size(bytes)
}

func printStatusSummary(t Terminal, r health.Report) {
	if len(r.Racks) != len(r.Brokers) { // or the table has said it all
		t.field("Racks", lists.Map(r.Racks, func(rack health.Rack) string {
			return rack.Name + ": " + units.Count(len(rack.Brokers), "broker") + ", " + units.Size(rack.SizeBytes)
		})...)
	}
	if r.Quorum != nil {
		t.field("Quorum", r.Quorum.String())
	}
	balance := fmt.Sprintf("%d out of 100", r.BalanceScore)
	if r.BalanceScore < 100 && !r.AtRisk {
		balance += "; `kafka plan` previews a rebalance"
	}
	t.field("Balance", balance)
	t.field("Latency", commitTimes(r.Brokers))
	var moves []string
	if r.Moves.Partitions > 0 {
		moves = append(moves, units.Count(r.Moves.Partitions, "partition"))
	}
	if r.Moves.DirMoves > 0 {
		moves = append(moves, units.Count(r.Moves.DirMoves, "log dir move"))
	}
	text := "none in flight"
	if len(moves) > 0 {
		text = fmt.Sprintf("%s in flight, %s to go; see `kafka verify`",
			strings.Join(moves, " and "), units.Size(r.Moves.BytesLeft))
	}
	if r.Quorum != nil && r.Quorum.Lost {
		text = "unknown while the quorum is lost"
	}
	t.field("Moves", text)
	for _, run := range r.Runs {
		if run.Standing != nil {
			t.field("Run", fmt.Sprintf("%s (%s): %s. %s",
				run.ID, run.Request, runProgress(run.Standing), runHolder(run.Standing)))
		}
	}
	if len(r.Marks) > 0 {
		t.field("Marks", markLines(r.Marks)...)
	}
	if len(r.Reservations) > 0 {
		t.field("Reserved", reservationLines(r.Reservations)...)
	}
	if r.Heal != nil {
		t.field("Heal", healLines(*r.Heal)...)
	}
}

func commitTimes(brokers []health.Broker) string {
	timed := lists.Filter(brokers, func(b health.Broker) bool { return b.CommitMillis >= 0 })
	if len(timed) == 0 {
		return "unknown, since no write was seen"
	}
	worst := slices.MaxFunc(timed, func(a, b health.Broker) int { return cmp.Compare(a.CommitMillis, b.CommitMillis) })
	text := fmt.Sprintf("writes took up to %s to commit, on broker %d",
		units.Latency(time.Duration(worst.CommitMillis)*time.Millisecond), worst.ID)
	if len(timed) < len(brokers) {
		text += "; unknown on " + units.Count(len(brokers)-len(timed), "broker")
	}
	return text
}

func printFinding(t Terminal, f health.Finding, all bool) {
	const indent = "         "
	label, color := "Warning  ", yellow
	if f.AtRisk {
		label, color = "AT RISK  ", red
	}
	t.paragraph(label, color, f.Text)
	if all && len(f.Partitions) > 3 {
		for _, tp := range f.Partitions {
			t.line("%s  %s", indent, Text(tp.String()))
		}
	}
	t.paragraph(indent, "", f.Advice+":")
	t.line("%s  %s", indent, paint(t, bold, Text(f.Command))) // never wrapped, so that it can be pasted
	t.line("")
}
