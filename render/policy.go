package render

import (
	"kafka/internal/cluster"
	"kafka/internal/policies"
)

const rulesReordered = "The rules change their order, and a topic's rule is the first that matches."

func printStatements(t Terminal, change policies.Change) {
	for _, statement := range change.Removed {
		t.paragraph("- ", red, statement)
	}
	for _, statement := range change.Added {
		t.paragraph("+ ", green, statement)
	}
}

// PolicyDifference writes `kafka policy diff`: - for what only the stored policy says, and + for the file.
func PolicyDifference(t Terminal, d policies.Difference) {
	printStatements(t, d.Change)
	if d.Reordered {
		Say(t, rulesReordered)
	}
	switch {
	case d.First && d.Differs:
		Say(t, "No policy is stored yet.")
	case d.First:
		Say(t, "No policy is stored, and the file asks for nothing.")
	case d.Differs:
		t.say("The file (+) differs from the policy (-) that %s.", d.Origin)
	case d.Same:
		Say(t, "The file is the stored policy.")
	default:
		Say(t, "The file asks for the same as the stored policy. Only comments or layout differ.")
	}
}

// PolicyChange writes what a policy changes, before it is stored. toMove is nil if that could not be planned.
func PolicyChange(t Terminal, name string, change policies.Change, toMove *Preview, healing, warnings []string) {
	Say(t, name)
	t.line("")
	printStatements(t, change)
	switch differs := len(change.Removed)+len(change.Added) > 0; {
	case change.Reordered:
		Say(t, rulesReordered)
	case change.Same:
		Say(t, "This policy is in force already.")
	case change.First && !differs:
		Say(t, "This policy asks for nothing.")
	case !differs:
		Say(t, "Only comments or spelling change.")
	}
	t.line("")
	switch {
	case toMove == nil:
	case toMove.Impact.Partitions+len(toMove.Notes) == 0 && len(healing) > 0:
		Say(t, "Every partition meets its rules.")
	case toMove.Impact.Partitions+len(toMove.Notes) == 0:
		Say(t, "Nothing has to move.")
	default:
		Say(t, "To meet it, kafka reassign --fix-placement would do this:")
		t.line("")
		toMove.Print(t)
	}
	for _, intention := range healing {
		t.say("Under it, kafka heal will act: %s.", intention)
	}
	for _, warning := range warnings {
		Warn(t, warning)
	}
	if change.First {
		t.say("The policy goes in the topic %s, which is made if need be. From then on, whoever plans needs the ACL "+
			"Read on that topic.", cluster.PolicyTopic)
	}
}
