package heal

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/formats/units"
	"kafka/internal/formats/window"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/load/latency"
	"kafka/internal/marks"
	"kafka/internal/planner"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
)

// The states of a step.
const (
	Due         = "due"
	Waiting     = "waiting"
	Off         = "off" // the policy does not name it
	NeedsPerson = "needs_person"
)

// mostTries is how many remedies a cause may outlive before a person is called.
const mostTries = 3

// View is all that a decision rests on.
type View struct {
	*cluster.Cluster
	Memory     Memory
	Restraints marks.Restraints
	// Turn is the ledger's, and Epoch tells whose clock its times are by.
	Turn  int64
	Epoch int32
	// Now is by a broker's clock wherever something is about to be done. Local is this host's, for windows.
	Now, Local time.Time
	// Unusable says why one of our topics cannot be relied on, beyond what the observation shows.
	Unusable error
	// Unverified says why they may not be obeyed on a cluster that has no digests, or is empty.
	Unverified string
	// Slow holds the brokers that the probe has just blamed.
	Slow []latency.Suspect
	// Loaded has the moves of the unfinished runs and the vetoed ones, where those have been read.
	Loaded   map[string]*journal.Run
	Settings journal.Settings
	// Trier is this healer's name, once it has won a try.
	Trier string
}

// Step is something wrong, and what is to be done about it.
type Step struct {
	Remedy string `json:"remedy"`
	Reason string `json:"reason"`
	// Action is what the remedy does. Why says what holds it back, unless it is due.
	Action string `json:"action"`
	State  string `json:"state"`
	Why    string `json:"why,omitempty"`

	cause string
	// grace is for how long the cause must have lasted. It is nil for a cause that has none.
	grace *time.Duration
	how   *remedy
	// Its subject: a broker, one of that broker's log dirs, or a run.
	broker int32
	dir    string
	run    string
}

// Assessment is a verdict on one view.
type Assessment struct {
	// Hold says why nothing at all is done, or is empty.
	Hold string `json:"hold,omitempty"`
	// NeedsPerson is set for a hold or a step that will not end by itself.
	NeedsPerson bool `json:"needs_person"`
	// Steps is in the order in which they are taken.
	Steps []Step `json:"steps"`
	// Notes holds what a person should know, though nothing waits for them.
	Notes []string `json:"notes,omitempty"`
	// Last is the latest run of any host's healer.
	Last *Deed `json:"last,omitempty"`
	// SnoozedUntil is zero unless a snooze is in force.
	SnoozedUntil time.Time `json:"snoozed_until,omitzero"`

	// blind is set where the view may be partial, and patience is how long that may take to pass by itself.
	blind    bool
	patience time.Duration
	findings findings
}

// judge makes one assessment.
type judge struct {
	View
	// observed is the View's cluster as it came. The judge's own has the racks that Kafka has forgotten, and bars
	// the brokers on probation.
	observed *cluster.Cluster
	allows   policy.Heal
	// dead holds the brokers that are down, and hold replicas.
	dead []int32
	// undone holds the runs that a person has cancelled or rolled back within a day.
	undone     []marks.Veto
	marks      []marks.Mark
	conditions map[int32]condition
	steadiness map[int32]Steadiness
	// slow has the evidence against the brokers that are slow just now. excused holds one whose silence is that.
	slow    map[int32]string
	excused []int32
	// reserved holds the stops that ok-to-stop has allowed.
	reserved []marks.Reservation
}

func newJudge(v View) *judge {
	c := *v.Cluster
	c.Brokers = slices.Clone(c.Brokers)
	for i := range c.Brokers {
		if b := &c.Brokers[i]; b.Down && b.Rack == "" {
			b.Rack = v.Memory.Racks[b.ID]
		}
	}
	j := &judge{View: v, observed: v.Cluster}
	if j.Cluster = &c; c.Policy != nil {
		j.allows = c.Policy.Heal
	}
	j.marks, j.slow = marks.Standing(v.Cluster), suspects(v)
	j.conditions = conditionsIn(&c, j.slow)
	if silent := silentIn(&c); len(silent) == 1 && j.slow[silent[0]] != "" {
		j.excused = silent
	}
	j.steadiness = steadinessAfter(v.Memory.Brokers, j.conditions, v.Now)
	j.reserved = marks.Reserved(v.Cluster, v.Now)
	probation := j.onProbation()
	c.Barred.Replicas = lists.Distinct(c.Barred.Replicas, probation, marks.Nodes(j.reserved))
	c.Barred.Leaders = lists.Distinct(c.Barred.Leaders, probation)
	holders := map[int32]bool{}
	for i := range c.Partitions {
		for _, id := range c.Partitions[i].Replicas {
			if !c.IsUp(id) {
				holders[id] = true
			}
		}
	}
	j.dead = slices.Sorted(maps.Keys(holders))
	for _, veto := range v.Restraints.Vetoes {
		if run := v.Loaded[veto.Run]; run != nil {
			veto.Remedy = run.Remedy
		}
		if v.Now.Sub(veto.At) < cluster.Day {
			j.undone = append(j.undone, veto)
		}
	}
	return j
}

// isOn reports whether the policy lets a healer do anything.
func (j *judge) isOn() bool { return j.allows != policy.Heal{} }

func (j *judge) assess() Assessment {
	a := j.restrain()
	a.NeedsPerson = a.NeedsPerson && (j.isOn() || j.PolicyUnread != nil)
	if distrust := j.distrust(); distrust != "" {
		a = Assessment{Hold: distrust, NeedsPerson: true, blind: true}
	}
	if deeds := j.Memory.Deeds; len(deeds) > 0 {
		a.Last = &deeds[len(deeds)-1]
	}
	if a.Steps = []Step{}; a.blind {
		return a
	}
	a.Steps = append(a.Steps, j.steps()...)
	a.Steps = a.Steps[:min(len(a.Steps), mostCauses/2)]
	for i := range a.Steps {
		step := &a.Steps[i]
		step.State, step.Why = j.gate(*step, a.Hold)
		// Anyone may snooze the healers, but a fault that outlasts its grace then needs a person.
		overdue := step.State == Waiting && step.grace != nil && j.isRipe(step.cause, *step.grace)
		if overdue && !a.SnoozedUntil.IsZero() && j.Restraints.Unverified {
			step.State, step.Why = NeedsPerson, "the snooze is unverified; end it with kafka heal --snooze 0"
		}
		a.NeedsPerson = a.NeedsPerson || step.State == NeedsPerson
	}
	a.findings, a.Notes = j.findingsOf(a.Steps), j.leftovers()
	return a
}

// next returns the steps of the one remedy to start, or none.
func (a Assessment) next() (steps []Step) {
	for _, step := range a.Steps {
		if step.State == Due && (steps == nil || step.how == steps[0].how) {
			steps = append(steps, step)
		}
	}
	return steps
}

// permits reports whether the policy allows a step. A healer's own run goes on while its remedy is named.
func (j *judge) permits(step Step) bool {
	r := step.how
	if run := j.standing(step.run); run != nil && run.Remedy != nil {
		r = remedyOf(run.Remedy)
	}
	return r != nil && r.allowed(j.allows)
}

// gate returns the state of a step, and why. Its finder may have given it one already.
func (j *judge) gate(step Step, hold string) (state, why string) {
	seen := cmp.Or(j.Memory.sighting(step.cause), &Sighting{Since: j.Now})
	mine := j.Trier != "" && j.Trier == j.Memory.Trier
	switch veto := j.vetoOf(step); {
	case j.Policy == nil:
		return Off, "there is no policy"
	case !j.permits(step):
		return Off, "the policy's heal part does not name " + step.Remedy
	case hold != "":
		return Waiting, hold
	case step.State != "":
		return step.State, step.Why
	case step.grace != nil && !j.isRipe(step.cause, *step.grace):
		return Waiting, fmt.Sprintf("it has lasted %s, and the policy waits %s",
			units.Duration(j.lasted(step.cause)), units.Duration(*step.grace))
	case veto != nil && step.grace != nil && seen.Since.After(veto.At):
		return NeedsPerson, fmt.Sprintf("a person undid run %s less than a day ago, and the fault is back", veto.Run)
	case veto != nil:
		return Waiting, fmt.Sprintf("a person cancelled or rolled back run %s, so it is not redone for another %s",
			veto.Run, units.Duration(veto.At.Add(cluster.Day).Sub(j.Now)))
	}
	if state, why = j.obstacleTo(step); state != "" {
		return state, why
	}
	rest := units.Duration(seen.Rests.Sub(j.Now))
	switch rests := j.Now.Before(seen.Rests); {
	case mine:
	case j.Memory.isTrying(j.Now, j.Turn):
		return Waiting, "a healer is making a plan"
	case rests && seen.Problem != "":
		return NeedsPerson, fmt.Sprintf("%s; the next try is in %s", seen.Problem, rest)
	case rests && seen.Tries >= mostTries:
		return NeedsPerson, fmt.Sprintf("%d tries have not mended it, as kafka history shows; the next is in %s",
			seen.Tries, rest)
	case rests && seen.Tries == 0 && step.how.plan == nil:
		return Waiting, "it has just been seen to"
	case rests && seen.Tries == 0:
		return Waiting, "the last plan would have gained too little; the next is in " + rest
	case rests:
		return Waiting, "it was tried a moment ago; the next try is in " + rest
	}
	return Due, ""
}

// lasted returns for how long a cause has surely lasted.
func (j *judge) lasted(cause string) time.Duration {
	if seen := j.Memory.sighting(cause); seen != nil {
		return seen.at(j.Now, j.Memory.Epoch == j.Epoch).Watched
	}
	return 0
}

func (j *judge) isRipe(cause string, grace time.Duration) bool {
	return j.Memory.sighting(cause) != nil && j.lasted(cause) >= grace
}

// obstacleTo says what keeps a step from beginning something new.
func (j *judge) obstacleTo(step Step) (state, why string) {
	if step.how.urgency == ofRun || step.how.urgency == relief {
		return "", ""
	}
	for _, run := range j.Runs {
		if run.Remedy != nil && slices.Contains(run.Remedy.Causes, step.cause) {
			return Waiting, "run " + run.ID + " is seeing to it"
		}
	}
	if step.how.urgency == repair {
		return j.obstacleToRepair(step)
	}
	windows, err := window.Parse(j.Settings.Windows)
	switch moment := windows.At(j.Local); {
	case j.isBusy():
		return Waiting, "other moves are going on, or a run is unfinished"
	case len(j.dead) > 0:
		return Waiting, units.Brokers(j.dead) + " must be back first, or be emptied"
	case len(j.reserved) > 0:
		return Waiting, fmt.Sprintf("%s has reserved the stop of node %d", j.reserved[0].By, j.reserved[0].Node)
	case !step.how.despiteLag && j.lagging(nil) != nil:
		return Waiting, j.lagging(nil).String() + " is out of sync"
	case step.how.anyHour:
	case err != nil:
		return NeedsPerson, err.Error()
	case !moment.Open:
		return Waiting, "the policy's window opens in " + units.Duration(moment.Opens.Sub(j.Local))
	}
	return "", ""
}

// vetoOf returns the veto that holds a step back, or nil. A rebalance could redo any run, and so heeds them all.
func (j *judge) vetoOf(step Step) *marks.Veto {
	for i, veto := range slices.Backward(j.undone) {
		same := veto.Remedy != nil && veto.Remedy.Kind == step.Remedy &&
			(!isRepair(veto.Remedy) || slices.Contains(veto.Remedy.Causes, step.cause))
		if step.how.urgency != ofRun && (same || step.Remedy == balance || empties(j.Loaded[veto.Run], step)) {
			return &j.undone[i]
		}
	}
	return nil
}

// empties reports whether the run was asked to take everything off the step's dead broker or failed disk.
func empties(run *journal.Run, step Step) bool {
	return run != nil && run.Goal != nil && step.grace != nil && (slices.Contains(run.Goal.EmptyBrokers, step.broker) ||
		slices.Contains(run.Goal.EmptyDirs, journal.Dir(planner.Disk{Broker: step.broker, Dir: step.dir})))
}

// findingsOf returns what the other healers are to know of this observation.
func (j *judge) findingsOf(steps []Step) findings {
	found, sum := findings{racks: map[int32]string{}, conditions: j.conditions}, fnv.New64a()
	for _, step := range steps {
		switch {
		case step.cause == "" || (step.State == Off && (step.grace == nil || !j.allows.Runs)):
		case step.grace != nil:
			found.faults = append(found.faults, step.cause)
		default:
			found.causes = append(found.causes, step.cause)
		}
	}
	// What a run is working on cannot be judged until it has ended, and its tries must not be forgotten meanwhile.
	isBusy := len(j.Memory.Sightings) > 0 && j.isBusy()
	for _, seen := range j.Memory.Sightings {
		if isBusy && j.outlastsRun(seen) && !slices.Contains(found.causes, seen.Cause) {
			found.causes = append(found.causes, seen.Cause)
		}
	}
	found.causes = found.causes[:min(len(found.causes), mostCauses/2)]
	for _, b := range j.Brokers {
		if b.Rack != "" {
			found.racks[b.ID] = b.Rack
		}
		if !b.Down {
			fmt.Fprint(sum, b.ID, b.FailedDirs(), b.Cordoned())
		}
	}
	if j.Policy != nil {
		fmt.Fprint(sum, j.Policy.Text, j.Retiring, j.observed.Barred)
	}
	found.circumstances = fmt.Sprintf("%x", sum.Sum64())
	return found
}

// restAfter is how long a cause waits for another try, once it has had that many more.
func restAfter(tries int) time.Duration { return min(time.Minute<<(2*min(tries, 3)), time.Hour) }

// Outlook is the assessment that status shows, or nil where the policy has no heal part.
func Outlook(c *cluster.Cluster, now time.Time, minFree float64) *Assessment {
	if (c.Policy == nil || c.Policy.Heal == (policy.Heal{})) && !isPolicyErased(c) {
		return nil
	}
	return new(onlooker(c, now, minFree).assess())
}

// onlooker returns the judge of a command that only reports what the healers would do.
func onlooker(c *cluster.Cluster, now time.Time, minFree float64) *judge {
	v := remembered(c)
	v.Now, v.Local = now, now
	v.Settings = runs.Options{Settings: journal.Settings{MinFree: minFree}}.Under(c)
	return newJudge(v)
}

// Intentions says what the healers would do under c.Policy, now or once they have waited.
func Intentions(c *cluster.Cluster, now time.Time) []string {
	j, intentions := onlooker(c, now, runs.DefaultMinFree), []string{}
	for _, step := range j.steps() {
		if j.permits(step) && step.how.plan != nil && step.State != NeedsPerson {
			intentions = append(intentions, step.Reason+"; it will "+step.Action)
		}
	}
	return intentions
}

// remembered returns the view that an observation gives with the healers' notes, to which it adds the latest runs.
func remembered(c *cluster.Cluster) View {
	v := View{
		Cluster: c, Turn: c.Ledger.Turn, Epoch: c.Ledger.Epoch,
		Memory:     ledger.Observed[Memory](c, memoryNote),
		Restraints: ledger.Observed[marks.Restraints](c, marks.RestraintsNote),
	}
	v.Memory.learn(c.Ledger.Recent, true)
	v.Restraints.Learn(c.Ledger.Recent, c.Ledger.Now)
	return v
}
