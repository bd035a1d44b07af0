package heal

import (
	"context"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/runs"
)

// remedy is one kind of thing that a healer does. To add one, add its row, its file and its key in the policy.
type remedy struct {
	// name is its key in the policy. allowed tells whether the policy has that.
	name    string
	allowed func(policy.Heal) bool
	urgency urgency
	// find returns a step for each thing that is wrong.
	find func(*judge) []Step
	// plan makes one run for those that are due. A remedy that begins no run has act instead.
	plan func(*judge, []Step) (proposal, error)
	act  func(*healer, context.Context, *judge, Step) (runs.Outcome, error)
	// anyHour lets upkeep ignore the window, and despiteLag replicas that are out of sync.
	anyHour, despiteLag bool
	// mayFindNothing says that an empty plan is no failure.
	mayFindNothing bool
}

// urgency says what a remedy waits for.
type urgency int

const (
	// upkeep waits for the window, and for a cluster that is whole and at rest.
	upkeep urgency = iota
	// repair restores copies or room, and so goes ahead of other runs at any hour.
	repair
	// relief spares clients and copies nothing, and so goes beside other runs at any hour.
	relief
	// ofRun is about the run that is unfinished, and waits for what that would.
	ofRun
)

// remedies returns them in the order in which they are seen to. A repair comes before any run but another repair, or a
// host that took a long run over would keep it waiting.
func remedies() []*remedy {
	runsAllowed := func(h policy.Heal) bool { return h.Runs }
	slowAllowed := func(h policy.Heal) bool { return h.SlowBrokers != nil }
	isOn := func(h policy.Heal) bool { return h != policy.Heal{} }
	return []*remedy{
		{name: offlinePartitions, allowed: isOn, urgency: repair, find: (*judge).findOfflinePartitions},
		{name: slowBrokers, allowed: slowAllowed, urgency: relief,
			find: (*judge).findSlowBrokers, plan: (*judge).demoteSlowBroker},
		{name: slowBrokers, allowed: slowAllowed, urgency: relief,
			find: (*judge).findRecoveredBroker, plan: (*judge).restoreBroker},
		{name: refills, allowed: func(h policy.Heal) bool { return h.Refills }, urgency: relief,
			find: (*judge).findRefills, act: (*healer).pace},
		{name: unfinishedRuns, allowed: runsAllowed, urgency: ofRun,
			find: (*judge).findStalledRemedy, act: (*healer).withdraw},
		{name: unfinishedRuns, allowed: runsAllowed, urgency: ofRun,
			find: (*judge).findVacantRepair, act: (*healer).carryOn},
		{name: deadBrokers, allowed: func(h policy.Heal) bool { return h.DeadBrokers != nil }, urgency: repair,
			find: (*judge).findDeadBrokers, plan: (*judge).rebuild},
		{name: failedDisks, allowed: func(h policy.Heal) bool { return h.FailedDisks != nil }, urgency: repair,
			find: (*judge).findFailedDisks, plan: (*judge).rebuild},
		{name: fullDisks, allowed: func(h policy.Heal) bool { return h.FullDisks }, urgency: repair,
			find: (*judge).findFullDisks, plan: (*judge).relieve},
		{name: unfinishedRuns, allowed: runsAllowed, urgency: ofRun, mayFindNothing: true,
			find: (*judge).findStalledRun, plan: (*judge).replan},
		{name: unfinishedRuns, allowed: runsAllowed, urgency: ofRun,
			find: (*judge).findVacantRun, act: (*healer).carryOn},
		{name: ownTopics, allowed: isOn, anyHour: true, despiteLag: true,
			find: (*judge).findUntendedTopics, act: (*healer).tend},
		{name: leaders, allowed: func(h policy.Heal) bool { return h.Leaders }, anyHour: true, despiteLag: true,
			mayFindNothing: true, find: (*judge).findDemotedLeaders, plan: (*judge).demote},
		{name: misplacement, allowed: func(h policy.Heal) bool { return h.Placement },
			find: (*judge).findMisplacement, plan: (*judge).fixPlacement},
		{name: leaders, allowed: func(h policy.Heal) bool { return h.Leaders }, despiteLag: true,
			find: (*judge).findWrongLeaders, plan: (*judge).elect},
		{name: balance, allowed: func(h policy.Heal) bool { return h.Balance != nil }, mayFindNothing: true,
			find: (*judge).findImbalance, plan: (*judge).rebalance},
	}
}

// Names returns the remedies that a policy can name, in order.
func Names() (names []string) {
	for _, r := range remedies() {
		if r.name != ownTopics && r.name != offlinePartitions && !slices.Contains(names, r.name) {
			names = append(names, r.name)
		}
	}
	return names
}

// remedyOf returns the one that began a run. It is nil for a person's run, and for one that this release does not know.
func remedyOf(mark *cluster.Remedy) *remedy {
	for _, r := range remedies() {
		if mark != nil && r.name == mark.Kind {
			return r
		}
	}
	return nil
}

func isRepair(mark *cluster.Remedy) bool {
	r := remedyOf(mark)
	return r != nil && r.urgency == repair
}

// isOwn reports whether a run's purpose is the healer's, and not a person's that was planned again.
func isOwn(mark *cluster.Remedy) bool { return mark != nil && mark.Kind != unfinishedRuns }

// steps returns all that is wrong. Upkeep cannot be judged on a cluster in flux, and only relief beside a broker that
// does not answer.
func (j *judge) steps() (steps []Step) {
	inFlux := j.isBusy() || len(j.dead) > 0
	for _, r := range remedies() {
		if (r.urgency == upkeep && inFlux) || (j.excused != nil && r.urgency != relief) {
			continue
		}
		for _, step := range r.find(j) {
			step.Remedy, step.how = r.name, r
			steps = append(steps, step)
		}
	}
	return steps
}
