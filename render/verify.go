package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/runs/progress"
	"kafka/internal/runs/verify"
	"kafka/internal/throttle"
)

// Verification writes a verify report.
func Verification(t Terminal, r verify.Report, all bool) {
	copies := slices.Clone(r.Copies)
	slices.SortStableFunc(copies, func(a, b progress.Copy) int { return cmp.Compare(b.Left(), a.Left()) })
	shortTable(t, []string{"PARTITION", "COPY", "COPIED", "SIZE", ""}, copies, all, func(c progress.Copy) []string {
		route := fmt.Sprintf("%s -> %d", leaderName(c.From), c.To)
		if c.BetweenDirs {
			route = fmt.Sprintf("%d -> %s", c.To, c.Dir)
		}
		fraction := float64(c.CopiedBytes) / float64(max(c.SizeBytes, 1))
		share := fmt.Sprintf("%s %3d%%", bar(t, fraction, 12), int(fraction*100))
		return []string{c.String(), route, units.Size(c.CopiedBytes), units.Size(c.SizeBytes), share}
	})
	Say(t, verdict(r))
	for _, run := range r.Runs {
		if run.Standing != nil {
			Say(t, standing(run.Run))
		} else if run.Interrupted {
			t.say("Run %s was interrupted; kafka reassign --resume carries on, and kafka cancel --all ends it.", run.ID)
		} else {
			t.say("Run %s from %s is unfinished, and may have moves queued.", run.ID, run.Host)
		}
	}
	if r.ListsFull {
		t.say("No throttle limits %s, and Kafka's lists of throttled replicas are too full to take them all. "+
			"To slow them, cancel, and move them with kafka reassign without --detach.",
			units.Count(r.Unthrottled, "copy"))
	} else {
		t.sayCount(r.Unthrottled, "copy", "No throttle limits %s; kafka throttle set RATE sets one.")
	}
	if len(r.WrongLeader) > 0 {
		t.say("The leader is not the preferred one for %s; kafka leader-elect mends that.",
			units.Some(cluster.Names(r.WrongLeader), 5))
	}
	if r.Moving+r.OtherMoves+r.Refilling > 0 {
		sayCleared(t, "Dropped what the remaining copies do not need from the throttles of ", r.Cleared)
	} else {
		Cleared(t, r.Cleared)
	}
	t.sayOf(r.Unread, "Skipped %s (down); a later kafka verify clears any throttle there.")
	Alarms(t, r)
}

// Alarms writes only what needs a person.
func Alarms(t Terminal, r verify.Report) {
	for _, stall := range r.Stalls {
		t.paragraph("stuck: ", red, stall.String())
	}
	printSetbacks(t, "differs: ", red, r.Differences[:min(len(r.Differences), mostRows)])
	t.sayCount(len(r.Differences), "partition",
		"The plan is not met for %s; kafka reassign with the plan carries it out.")
}

func verdict(r verify.Report) string {
	var sentences []string
	add := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	var doing []string
	if r.Moving > 0 {
		doing = append(doing, "Moving "+units.Count(r.Moving, "partition"))
	}
	refills := slices.ContainsFunc(r.Copies, func(c progress.Copy) bool { return c.Refill })
	if refills {
		doing = append(doing, []string{"Refilling ", "refilling "}[len(doing)]+units.Count(r.Refilling, "replica"))
	}
	if len(doing) > 0 {
		figures := []string{units.Size(r.CopiedBytes) + " of " + units.Size(r.TotalBytes) + " copied"}
		figures = append(figures, paceFigures(r.BytesPerSec, time.Duration(r.SecondsLeft)*time.Second)...)
		add("%s: %s.", strings.Join(doing, " and "), strings.Join(figures, ", "))
	}
	switch {
	case r.State == verify.Done && r.InPlace > 0:
		add("The plan is complete: %s in place.", units.Count(r.InPlace, "partition"))
	case r.InPlace+r.Waiting > 0:
		add("Of the plan, %s in place and %s queued.", units.Number(r.InPlace), units.Number(r.Waiting))
	case r.Moving+r.OtherMoves+r.Refilling == 0:
		add("Nothing is moving.")
	case len(doing) == 0:
		add("Nothing in the plan is moving.")
	}
	if r.OtherMoves > 0 {
		add("Outside the plan, %s still moving.", units.Count(r.OtherMoves, "partition"))
	}
	if r.Refilling > 0 && !refills {
		add("Outside the plan, %s still being refilled.", units.Count(r.Refilling, "replica"))
	}
	return strings.Join(sentences, " ")
}

// Cleared says where throttles were cleared, if anywhere.
func Cleared(t Terminal, touched throttle.Touched) { sayCleared(t, "Cleared throttles on ", touched) }

func sayCleared(t Terminal, opening string, touched throttle.Touched) {
	var places []string
	if len(touched.Brokers) > 0 {
		places = append(places, units.Brokers(touched.Brokers))
	}
	if len(touched.Topics) == 1 {
		places = append(places, "topic "+touched.Topics[0])
	} else if len(touched.Topics) > 1 {
		places = append(places, "topics "+units.Some(touched.Topics, 5))
	}
	if touched.Default {
		places = append(places, "the cluster-wide default")
	}
	if len(places) > 0 {
		Say(t, opening+strings.Join(places, "; ")+".")
	}
}
