package health

import (
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/heal"
	"kafka/internal/lists"
)

// The kinds of finding about what our topics hold.
const (
	UnverifiedRecords  = "unverified_records"
	UnconfirmedRecords = "unconfirmed_records"
)

func (e *examination) flawed(flaws ...cluster.Flaw) Finding {
	found := lists.Filter(e.c.Suspects(), func(s cluster.Suspect) bool { return slices.Contains(flaws, s.Flaw) })
	return Finding{Count: len(found), Text: strings.Join(lists.Map(found, cluster.Suspect.String), "; ")}
}

func (e *examination) unverifiedRecords() Finding {
	f := e.flawed(cluster.Forged, cluster.Foreign)
	f.Advice = "Only those who move partitions need Write on the topics " + cluster.RunsTopic + " and " +
		cluster.PolicyTopic + ", and MirrorMaker should skip them. See what is in force"
	f.Command = "kafka policy show"
	if slices.ContainsFunc(e.c.Runs, func(run cluster.Run) bool { return run.Unverified }) {
		f.Advice, f.Command = "No host carries that run on. Stop it", "kafka cancel --all"
	}
	return f
}

func (e *examination) unconfirmedRecords() Finding {
	f := e.flawed(cluster.Erased, cluster.Inherited)
	if f.Count == 0 && e.c.Policy != nil && e.c.PolicyStored && e.c.Ledger.AwaitsDigests {
		f.Count, f.Text = 1, "the policy is unverified, since the cluster has no digest of it"
	}
	f.Advice, f.Command = "See what is stored, and confirm it", heal.ConfirmCommand
	return f
}
