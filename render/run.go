package render

import (
	"fmt"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/runs/journal"
)

// RunResult writes how a run ended.
func RunResult(t Terminal, s journal.Summary) {
	var setbacks []cluster.Setback
	moved := map[cluster.TopicPartition]bool{}
	for _, m := range s.Partitions {
		if m.Phase == journal.Done && moved[m.TopicPartition] { // it took several steps
			s.Done, s.Moves = s.Done-1, s.Moves-1
		}
		moved[m.TopicPartition] = true
		if m.Reason != "" {
			setbacks = append(setbacks, cluster.Setback{TopicPartition: m.TopicPartition, Reason: m.Reason})
		}
	}
	printSetbacks(t, "note: ", yellow, setbacks)
	tally := fmt.Sprintf("%s of %s", units.Number(s.Done), units.Count(s.Moves, "partition"))
	switch s.State {
	case journal.Finished:
		what := fmt.Sprintf("moved %s, %s,", units.Count(s.Done, "partition"), units.Size(s.DoneBytes))
		if s.DoneBytes == 0 {
			what = "changed " + units.Count(s.Done, "partition")
		}
		t.paragraph("Done: ", green, what+" in "+units.Duration(max(s.Updated.Sub(s.Started), time.Second))+".")
	case journal.Detached:
		t.say("Started %s, %s. kafka verify shows progress, and clears the throttles once they end; "+
			"kafka leader-elect then puts the new leaders in place.", units.Count(s.Moves, "move"), units.Size(s.Bytes))
	case journal.InQueue:
		worker := "kafka reassign --resume"
		if s.Remedy != nil {
			worker = "A later kafka heal"
		}
		t.say("Queued run %s: %s, %s. %s does the work.", s.ID, units.Count(s.Moves, "move"), units.Size(s.Bytes), worker)
	case journal.Stopped:
		if s.Reason == "" {
			t.paragraph("Stopped: ", red, "someone cancelled the run after "+tally+".")
		} else {
			t.paragraph("Stopped: ", red, "after "+tally+", "+s.Reason+"; "+retryCommand(s)+" tries the rest afresh.")
		}
	case journal.Incomplete:
		t.paragraph("Incomplete: ", red, "moved "+tally+"; "+retryCommand(s)+" tries the rest afresh.")
	default:
		t.say("Moved %s so far. Kafka goes on with %s in flight, still throttled.",
			tally, units.Count(s.InFlight, "move"))
		t.line("  to carry on:  kafka reassign --resume")
		t.line("  to stop:      kafka cancel --all")
	}
	if s.WorstLatencyMillis > 0 {
		t.say("The slowest write took %s.", worstLatency(s))
	}
	if len(s.Lost) > 0 {
		t.paragraph("Data loss was accepted: ", red, "the run brings "+strings.Join(s.Lost, ", ")+
			" back empty, and no rollback restores their records.")
	} else if s.Done+s.InFlight > 0 && s.Undoes == "" {
		t.line("To undo it: kafka rollback %s", Text(s.ID))
	}
}

func worstLatency(s journal.Summary) string {
	if s.WorstLatencyMillis == 0 {
		return "-"
	}
	return units.Latency(time.Duration(s.WorstLatencyMillis) * time.Millisecond)
}

func retryCommand(s journal.Summary) string {
	if s.Remedy != nil {
		return "kafka heal"
	}
	if s.Undoes != "" {
		return "kafka " + s.Request
	}
	return "kafka reassign " + s.Request
}

// History lists runs, newest last.
func History(t Terminal, runs []journal.Summary) {
	if len(runs) == 0 {
		Say(t, "No run has been made on this host, or is kept in the cluster.")
	}
	for len(runs) > 0 {
		id := runs[0].ClusterID
		var rows [][]string
		for ; len(runs) > 0 && runs[0].ClusterID == id; runs = runs[1:] {
			s := runs[0]
			moved := fmt.Sprintf("%d/%d", s.Done, s.Moves)
			if s.Restart != nil {
				moved = fmt.Sprintf("%d/%d", len(s.Restart.Done), len(s.Restart.Nodes))
			}
			rows = append(rows,
				[]string{s.ID, string(s.State), moved, units.Size(s.Bytes), worstLatency(s), s.User, s.Host, s.Request})
		}
		t.paragraph("Cluster ", bold, id)
		fittedTable(t, []string{"RUN", "STATE", "MOVED", "SIZE", "LATENCY", "USER", "HOST", "REQUEST"}, rows, 7)
		if len(runs) > 0 {
			t.line("")
		}
	}
}

// RunDetail writes one run, and each of its moves.
func RunDetail(t Terminal, s journal.Summary, all bool) {
	t.field("Run", fmt.Sprintf("%s (%s), cluster %s", s.ID, s.State, s.ClusterID))
	t.field("Started", fmt.Sprintf("%s by %s on %s", s.Started.Local().Format(time.DateTime), s.User, s.Host))
	t.field("Request", s.Request)
	if s.Restart != nil {
		t.field("Nodes", rollProgress(s.Restart))
	} else if s.Standing != nil {
		t.field("Moves", runProgress(s.Standing))
	}
	if s.Standing != nil {
		t.field("Process", runHolder(s.Standing))
	}
	if s.WorstLatencyMillis > 0 {
		t.field("Latency", "the slowest write took "+worstLatency(s))
	}
	if s.Reason != "" {
		t.field("Stopped", s.Reason)
	}
	if len(s.Lost) > 0 {
		t.field("Emptied", strings.Join(s.Lost, ", ")+", whose records were given up")
	}
	t.line("")
	header := []string{"PARTITION", "REPLICAS", "SIZE", "PHASE"}
	shortTable(t, header, s.Partitions, all, func(m journal.MoveSummary) []string {
		replicas := units.IDs(m.OldReplicas) + " -> " + units.IDs(m.Replicas)
		return []string{m.String(), replicas, units.Size(m.SizeBytes), string(m.Phase)}
	})
}
