package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"kafka/internal/capacity"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// mostDisks keeps the report on one screen.
const mostDisks = 6

// Capacity writes `kafka capacity`. With all, it lists every disk.
func Capacity(t Terminal, cluster string, r capacity.Report, all bool) {
	Say(t, cluster)
	if r.WhatIf != nil {
		t.field("What if", whatIf(*r.WhatIf))
	}
	for _, p := range r.Pools {
		t.line("")
		printPool(t, p, r)
	}
	if r.Rebalance {
		t.field("Balance", "the load lies unevenly, which takes no new broker to mend: run `kafka reassign`")
	}
	t.line("")
	printLosses(t, r)
	t.line("")
	if r.CPU != nil {
		printCPU(t, *r.CPU, all)
		t.line("")
	}
	printOutlooks(t, r.Disks, all)
	t.line("")
	t.field("Unseen", r.Unseen...)
}

func whatIf(w capacity.WhatIf) string {
	var changes []string
	if len(w.Added) > 0 {
		more := capacity.Counts(w.Added) + " more"
		for _, pool := range slices.Sorted(maps.Keys(w.AddedToPools)) {
			more += fmt.Sprintf(", %d of them in the pool %s", w.AddedToPools[pool], pool)
		}
		changes = append(changes, more)
	}
	if len(w.Removed) > 0 {
		changes = append(changes, "without "+units.Brokers(w.Removed))
	}
	if w.GrowthPercent != 0 {
		changes = append(changes, fmt.Sprintf("%.4g%% growth", w.GrowthPercent))
	}
	cost := "the rebalance copies " + units.Size(w.CopyBytes)
	if w.Problem != "" {
		cost = "there is no plan: " + w.Problem
	} else if w.Seconds > 0 {
		cost += " in about " + units.Duration(time.Duration(w.Seconds)*time.Second)
	}
	return strings.Join(changes, ", ") + ": " + cost
}

func printPool(t Terminal, p capacity.Pool, r capacity.Report) {
	if len(r.Pools) > 1 {
		t.field("Pool", cmp.Or(p.Name, "the other brokers")+": "+units.Count(len(p.Brokers), "broker"))
	}
	text := strings.ReplaceAll(p.Verdict, "_", "-") + ": " + p.Why
	if len(p.Add) > 0 {
		text += ". Add " + capacity.Counts(p.Add)
	} else if len(p.Remove) > 0 {
		text += ". Up to " + capacity.Counts(p.Remove) + " could go"
	}
	color := map[string]string{capacity.Under: red, capacity.RightSized: green}[p.Verdict]
	t.paragraph("Verdict  ", cmp.Or(color, yellow), text)
	if p.RoomBytes > 0 {
		share := func(room int64) string {
			fraction := float64(p.Bytes) / float64(max(room, 1))
			return fmt.Sprintf("%s %3.0f%% of %s", bar(t, fraction, 20), 100*min(fraction, 9.99), units.Size(room))
		}
		t.line("%s%s, keeping %.4g%% free", paint(t, bold, "Data     "), share(p.RoomBytes), 100*r.MinFree)
		if p.RoomAfterLoss > 0 { // or else the verdict has said that no room would do
			t.line("         %s, with one broker lost", share(p.RoomAfterLoss))
		}
	}
}

func printLosses(t Terminal, r capacity.Report) {
	losses := []capacity.Loss{{Peak: r.Peak}}
	withCPU := r.CPU != nil && r.CPU.AfterLoss != nil
	if withCPU {
		losses[0].CPU = r.CPU.Now
	}
	if r.WorstBroker != nil {
		losses = append(losses, *r.WorstBroker)
	}
	losses = append(losses, r.Racks...)
	scale := cmp.Or(r.NetworkLimit, slices.Max(lists.Map(losses, func(l capacity.Loss) int64 { return l.Peak.Most() })))
	rows := lists.Map(losses, func(l capacity.Loss) []string {
		name := "nothing"
		if l.Rack != "" {
			name = "rack " + l.Rack
		} else if l.Brokers != nil {
			name = units.Brokers(l.Brokers) + ", the worst"
		}
		row := []string{name, units.Number(l.Offline), units.Number(l.Unwritable), "-", "-", ""}
		if l.Peak != nil {
			row[3], row[4] = units.Rate(l.Peak.InBytesPerSec), units.Rate(l.Peak.OutBytesPerSec)
			row[5] = bar(t, float64(l.Peak.Most())/float64(max(scale, 1)), 10)
		}
		if withCPU {
			row[5] = cores(l.CPU)
		}
		return row
	})
	header := []string{"IF LOST", "OFFLINE", "NO WRITES", "PEAK IN", "PEAK OUT", ""}
	if withCPU {
		header[5] = "MOST CPU"
	}
	Table(t, header, rows)
}

// cores spells a broker's CPU, with its share of the broker's processors where those are known.
func cores(c *capacity.CPU) string {
	switch {
	case c == nil:
		return "-"
	case c.OfCores > 0:
		return fmt.Sprintf("%.2f of %.4g cores", c.Cores, c.OfCores)
	}
	return fmt.Sprintf("%.2f cores", c.Cores)
}

func printCPU(t Terminal, r capacity.CPUReport, all bool) {
	brokers := slices.Clone(r.Brokers)
	slices.SortStableFunc(brokers, func(a, b capacity.CPU) int { return cmp.Compare(b.Cores, a.Cores) })
	shown := brokers
	if !all {
		shown = brokers[:min(len(brokers), mostDisks)]
	}
	Table(t, []string{"BROKER", "CPU", ""}, lists.Map(shown, func(c capacity.CPU) []string {
		scale := cmp.Or(c.OfCores, brokers[0].Cores, 1)
		return []string{fmt.Sprint(c.Broker), cores(&c), bar(t, c.Cores/scale, 10)}
	}))
	if rest := len(brokers) - len(shown); rest > 0 {
		t.say("And %s, none of them busier; --verbose lists them.", units.Count(rest, "more broker"))
	}
	if len(r.Unknown) > 0 {
		t.say("The CPU of %s is unknown.", units.Brokers(r.Unknown))
	}
	if r.AfterLoss != nil {
		t.say("The loss of broker %d costs most: broker %d then takes %s.", *r.Lost, r.AfterLoss.Broker, cores(r.AfterLoss))
	}
}

func printOutlooks(t Terminal, disks []capacity.Disk, all bool) {
	never := int64(1) << 62
	disks = slices.Clone(disks)
	slices.SortStableFunc(disks, func(a, b capacity.Disk) int {
		return cmp.Or(cmp.Compare(*cmp.Or(a.SecondsToFull, &never), *cmp.Or(b.SecondsToFull, &never)),
			cmp.Compare(float64(a.UsableBytes)/float64(a.TotalBytes), float64(b.UsableBytes)/float64(b.TotalBytes)))
	})
	shown := disks
	if !all {
		shown = disks[:min(len(disks), mostDisks)]
	}
	fittedTable(t, []string{"DISK", "USED", "", "OUTLOOK"}, lists.Map(shown, func(d capacity.Disk) []string {
		outlook := strings.ReplaceAll(d.Outlook, "_", " ")
		if d.SecondsToFull != nil {
			outlook = "full in " + units.Duration(time.Duration(*d.SecondsToFull)*time.Second)
		} else if d.FinalUsableBytes != nil {
			outlook += fmt.Sprintf(" at %.0f%%", 100-100*float64(*d.FinalUsableBytes)/float64(d.TotalBytes))
		}
		name := fmt.Sprint(d.Broker, ":", d.Path)
		return slices.Concat([]string{name}, usedCells(t, d.TotalBytes, d.UsableBytes, 10), []string{outlook})
	}), 0)
	if rest := len(disks) - len(shown); rest > 0 {
		t.say("And %s, none of which fills sooner; --verbose lists them.", units.Count(rest, "more disk"))
	}
}
