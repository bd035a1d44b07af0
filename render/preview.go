package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement/preflight"
)

const (
	previewMoves   = 10
	previewBrokers = 30
)

// Preview is what a plan would do, shown before anything changes.
type Preview struct {
	// Cluster is a line that names the cluster.
	Cluster string
	State   *cluster.Cluster
	Plan    []cluster.Assignment
	// Impact is Plan measured against State.
	Impact                  preflight.Impact
	ScoreBefore, ScoreAfter int
	// Pace tells of the throttle and the time that the plan will take.
	Pace  string
	Notes []string
	// All lists every move and every broker.
	All bool
}

// Print writes the preview. The totals come last, next to the question that follows.
func (p Preview) Print(t Terminal) {
	if p.Cluster != "" {
		Say(t, p.Cluster)
		t.line("")
	}
	if p.Impact.Partitions > 0 {
		p.printMoves(t)
		p.printBrokers(t)
	}
	p.printTotals(t)
}

func (p Preview) printMoves(t Terminal) {
	changes := slices.Clone(p.Impact.Changes)
	slices.SortFunc(changes, func(a, b preflight.Change) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Entry, b.Entry))
	})
	hidden := 0
	if !p.All && len(changes) > previewMoves+1 {
		changes, hidden = changes[:previewMoves], len(changes)-previewMoves
	}
	rows := make([][]string, 0, len(changes))
	for _, change := range changes {
		a := p.Plan[change.Entry]
		if now := cmp.Or(change.From, p.State.Partition(a.TopicPartition)); now != nil {
			rows = append(rows, moveRows(now, a, change)...)
		}
	}
	fittedTable(t, []string{"PARTITION", "MOVE", "TO COPY", ""}, rows, 0)
	if hidden > 0 {
		t.line("%s", paint(t, dim, "... and "+units.Number(hidden)+" more; --verbose lists all"))
	}
	t.line("")
}

func moveRows(now *cluster.Partition, a cluster.Assignment, change preflight.Change) [][]string {
	before := now.Original()
	replicas, size, note := units.IDs(before)+" -> "+units.IDs(a.Replicas), units.Size(change.Bytes), ""
	switch {
	case now.Moving():
		note = "under way"
	case slices.Equal(before, a.Replicas):
		replicas = units.IDs(before)
	case cluster.SameBrokers(before, a.Replicas) && len(change.DirMoves) == 0:
		size, note = "-", "order only"
		if before[0] != a.Replicas[0] {
			note = "leader only"
		}
	}
	rows := [][]string{{a.String(), replicas, size, note}}
	for _, id := range a.Replicas {
		dir := a.DirOf(id)
		if dir == "" || slices.Contains(before, id) && !slices.Contains(change.DirMoves, id) {
			continue
		}
		rows = append(rows, []string{"", fmt.Sprintf("  to %d:%s", id, dir)})
	}
	return rows
}

func (p Preview) printBrokers(t Terminal) {
	brokers := p.Impact.Brokers
	if !p.All && len(brokers) > previewBrokers {
		brokers = mostAffected(brokers, previewBrokers)
	}
	resized := func(b preflight.BrokerImpact) bool { return b.BytesAfter != b.BytesBefore }
	if p.Impact.Copies+p.Impact.DirMoves > 0 || slices.ContainsFunc(brokers, resized) {
		printFills(t, brokers)
		t.line("")
	}
	rows := lists.Map(brokers, func(b preflight.BrokerImpact) []string {
		return []string{
			brokerLabel(b.ID, b.Down),
			units.Number(b.ReplicasBefore), units.Number(b.ReplicasPeak), units.Number(b.ReplicasAfter), "",
			units.Number(b.LeadersBefore), units.Number(b.LeadersPeak), units.Number(b.LeadersAfter), "",
			sizeOrDash(b.InBytes), sizeOrDash(b.OutBytes),
		}
	})
	header := []string{"BROKER", "REPLICAS", "PEAK", "AFTER", "", "LEADERS", "PEAK", "AFTER", "", "RECEIVES", "SENDS"}
	Table(t, header, rows)
	if hidden := len(p.Impact.Brokers) - len(brokers); hidden > 0 {
		t.line("%s", paint(t, dim, "... and "+units.Count(hidden, "less affected broker")+"; --verbose lists all"))
	}
	t.line("")
}

func mostAffected(brokers []preflight.BrokerImpact, most int) []preflight.BrokerImpact {
	brokers = slices.Clone(brokers)
	slices.SortStableFunc(brokers, func(a, b preflight.BrokerImpact) int {
		return cmp.Or(
			cmp.Compare(2*b.BytesPeak-b.BytesBefore-b.BytesAfter, 2*a.BytesPeak-a.BytesBefore-a.BytesAfter),
			cmp.Compare(2*b.LeadersPeak-b.LeadersBefore-b.LeadersAfter, 2*a.LeadersPeak-a.LeadersBefore-a.LeadersAfter),
		)
	})
	slices.SortFunc(brokers[:most], func(a, b preflight.BrokerImpact) int { return cmp.Compare(a.ID, b.ID) })
	return brokers[:most]
}

// printFills draws every bar to one scale, so that balance shows as equal lengths.
func printFills(t Terminal, brokers []preflight.BrokerImpact) {
	var rows [][]string
	var fills []preflight.Fill
	var scale int64 = 1
	add := func(label string, f preflight.Fill) {
		full := "-"
		if f.CapacityBytes > 0 && f.FreeBytes >= 0 && f.BytesPeak != cluster.Unknown {
			usedAtPeak := f.CapacityBytes - f.FreeBytes + f.BytesPeak - f.BytesBefore
			full = percentText(float64(usedAtPeak) / float64(f.CapacityBytes))
		}
		rows = append(rows,
			[]string{label, units.Size(f.BytesBefore), "", units.Size(f.BytesPeak), full, units.Size(f.BytesAfter), ""})
		fills, scale = append(fills, f), max(scale, f.BytesBefore, f.BytesAfter)
	}
	for _, b := range brokers {
		label := brokerLabel(b.ID, b.Down)
		if b.Rack != "" {
			label += " (" + b.Rack + ")"
		}
		add(label, b.Fill)
		for _, dir := range b.Dirs {
			add("  "+dir.Path, dir.Fill)
		}
	}
	header := []string{"BROKER", "BEFORE", "", "PEAK", "OF DISK", "AFTER", ""}
	width := min(max(t.spare(header, rows)/2, 6), 20)
	for i, f := range fills {
		rows[i][2] = bar(t, float64(max(f.BytesBefore, 0))/float64(scale), width)
		rows[i][6] = bar(t, float64(max(f.BytesAfter, 0))/float64(scale), width)
	}
	fittedTable(t, header, rows, 0)
}

func (p Preview) printTotals(t Terminal) {
	impact := p.Impact
	var work []string
	if impact.Copies > 0 {
		work = append(work, bytesIn(impact.CopyBytes, impact.Copies, "copy", impact.UnsizedCopies))
	}
	if impact.DirMoves > 0 {
		work = append(work, bytesIn(impact.DirMoveBytes, impact.DirMoves, "log dir move", impact.UnsizedDirMoves))
	}
	if len(work) == 0 {
		work = append(work, "nothing to copy")
	}
	if impact.LeaderChanges > 0 {
		work = append(work, units.Count(impact.LeaderChanges, "leader change"))
	}
	summary := units.Count(impact.Partitions, "partition") + ": " + strings.Join(work, ", ")
	score := fmt.Sprintf("%d -> %d out of 100", p.ScoreBefore, p.ScoreAfter)
	if impact.Partitions == 0 {
		summary, score = "none", fmt.Sprintf("%d out of 100", p.ScoreBefore)
	}
	if impact.Unchanged > 0 {
		summary += "; " + units.Count(impact.Unchanged, "partition") + " already in place"
	}
	t.field("Changes", summary)
	if racked := slices.ContainsFunc(impact.Brokers, hasRack); racked && impact.Copies > 0 {
		t.field("Racks", crossingRacks(impact.CrossRackBytes))
	}
	t.field("Balance", score)
	if p.Pace != "" {
		t.field("Pace", strings.Split(strings.TrimSuffix(p.Pace, "\n"), "\n")...)
	}
	for _, note := range p.Notes {
		t.paragraph("Note     ", yellow, note)
	}
}

func hasRack(b preflight.BrokerImpact) bool { return b.Rack != "" }

func crossingRacks(bytes int64) string {
	switch bytes {
	case 0:
		return "no bytes cross from one rack to another"
	case cluster.Unknown:
		return "copies of unknown size cross from one rack to another"
	}
	return units.Size(bytes) + " cross from one rack to another"
}

func bytesIn(bytes int64, count int, noun string, unsized preflight.Unsized) string {
	switch unsized.Copies {
	case 0:
		return units.Size(bytes) + " in " + units.Count(count, noun)
	case count:
		return units.Count(count, noun) + " of unknown size"
	}
	return fmt.Sprintf("at least %s in %s, %s of unknown size",
		units.Size(unsized.KnownBytes), units.Count(count, noun), units.Number(unsized.Copies))
}

func brokerLabel(id int32, down bool) string {
	if down {
		return strconv.Itoa(int(id)) + " down"
	}
	return strconv.Itoa(int(id))
}

func sizeOrDash(bytes int64) string {
	if bytes == 0 {
		return "-"
	}
	return units.Size(bytes)
}

func percentText(fraction float64) string {
	return strconv.FormatFloat(fraction*100, 'f', 0, 64) + "%"
}
