package heal

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/load/latency"
	"kafka/internal/maintenance"
	"kafka/internal/placement"
	"kafka/internal/runs/journal"
)

const (
	slowBrokers = "slow_brokers"
	// closeWatch is how long the probe runs once there is a suspicion. A stall of the observation itself is one.
	closeWatch = 6 * time.Second
	// slowLingers bridges the readings in which a broker that stalls now and then seems well.
	slowLingers = 3 * time.Minute
	// demotionSettles is how long clients get to find the new leaders.
	demotionSettles = time.Minute
	// mostDemotions bounds the runs that it takes to demote one broker, as when topics are made meanwhile.
	mostDemotions = 8
)

// Demotion is that of a slow broker, which the healers will take back. Its runs know the old replica orders.
type Demotion struct {
	Broker int32     `json:"broker"`
	Runs   []string  `json:"runs"`
	At     time.Time `json:"at"`
}

func slowCause(id int32) string { return fmt.Sprint(slowBrokers, "/", id) }

const restoreCause = slowBrokers + "/restore"

// after returns the demotion once a run of this remedy has been seen.
func (d Demotion) after(deed Deed) Demotion {
	var broker int32
	if _, err := fmt.Sscanf(strings.Join(deed.Remedy.Causes, ""), slowBrokers+"/%d", &broker); err != nil {
		if deed.State == string(journal.Finished) { // else the replica orders show what is left to restore
			return Demotion{}
		}
		return d
	}
	if broker != d.Broker {
		d.Runs = nil
	}
	runs := append(lists.Filter(d.Runs, func(id string) bool { return id != deed.Run }), deed.Run)
	return Demotion{broker, runs[max(len(runs)-mostDemotions, 0):], deed.At}
}

// measure returns the brokers that make writes slow, where the policy asks for that.
func (h *healer) measure(ctx context.Context, v View, observing time.Duration) ([]latency.Suspect, error) {
	if v.Policy == nil || v.Policy.Heal.SlowBrokers == nil {
		return nil, nil
	}
	isSuspected := observing > time.Second
	for _, s := range v.Memory.Brokers {
		isSuspected = isSuspected || v.Now.Sub(s.SlowSeen) < slowLingers
	}
	span := latency.Glance
	if isSuspected {
		span = closeWatch
	}
	reading, err := latency.Measure(ctx, h.session.Admin, v.Cluster, span)
	return latency.Slow(v.Cluster, reading), err
}

// suspects returns the evidence against each broker that is slow just now.
func suspects(v View) map[int32]string {
	evidence := map[int32]string{}
	if v.Policy == nil || v.Policy.Heal.SlowBrokers == nil {
		return evidence
	}
	if silent := silentIn(v.Cluster); len(silent) == 1 {
		evidence[silent[0]] = "it does not answer"
	}
	for _, s := range v.Slow {
		evidence[s.Broker] = s.Evidence
	}
	return evidence
}

// restoration returns the plan that takes the demotion back. It leaves out what anyone has changed since.
func (j *judge) restoration() (plan []cluster.Assignment) {
	restored := map[cluster.TopicPartition]bool{}
	for _, id := range slices.Backward(j.Memory.Demotion.Runs) {
		for i := 0; j.Loaded[id] != nil && i < len(j.Loaded[id].Moves); i++ {
			m := &j.Loaded[id].Moves[i]
			p := m.In(j.Cluster)
			if p != nil && !restored[m.TopicPartition] && m.From.Replicas[0] == j.Memory.Demotion.Broker && !p.Moving() &&
				slices.Equal(p.Replicas, m.To.Replicas) {
				restored[m.TopicPartition] = true
				plan = append(plan, cluster.Assignment{TopicPartition: m.TopicPartition, Replicas: m.From.Replicas})
			}
		}
	}
	if slices.Contains(j.observed.Barred.Leaders, j.Memory.Demotion.Broker) { // a person has made it their decision
		return nil
	}
	return plan
}

// mayReorder is false where ZooKeeper would hold the reorder as a move without end.
func (j *judge) mayReorder(p *cluster.Partition) bool {
	return !p.Moving() && (j.Quorum != nil || !p.UnderReplicated())
}

// demotion returns the plan that takes leadership off a broker, and gives it to replicas in sync that may have it.
func (j *judge) demotion(id int32) (plan []cluster.Assignment) {
	rules := placement.Of(j.observed)
	for _, p := range j.partitionsThat(func(p *cluster.Partition) bool {
		return len(p.Replicas) > 0 && (p.Replicas[0] == id || p.Leader == id) && j.mayReorder(p)
	}) {
		home := rules.Home(p.Topic, len(p.Replicas))
		unfit := lists.Filter(p.Replicas, func(other int32) bool {
			return other == id || !p.InSync(other) || !j.Answers(other) || slices.Contains(j.observed.Barred.Leaders, other) ||
				!slices.ContainsFunc(rules.Nodes(nil, []int32{other}), home.Leader.Admits)
		})
		if len(unfit) < len(p.Replicas) && !home.Frozen {
			plan = append(plan, cluster.Assignment{TopicPartition: p.TopicPartition, Replicas: p.Replicas}.Yielding(unfit))
		}
	}
	return plan
}

func (j *judge) findSlowBrokers() (steps []Step) {
	demoted := j.Memory.Demotion
	isDemoted := len(j.restoration()) > 0
	for _, id := range j.UpBrokers() {
		if j.allows.SlowBrokers == nil || j.Now.Sub(j.steadiness[id].SlowSeen) >= slowLingers {
			continue
		}
		step := Step{
			Reason: fmt.Sprintf("broker %d is slow", id), Action: "take leadership off it",
			cause: slowCause(id), grace: &j.allows.SlowBrokers.After, broker: id,
		}
		evidence, canDemote := j.slow[id], len(j.demotion(id)) > 0
		switch {
		case evidence == "":
			step.State, step.Why = Waiting, "it seemed well just now"
		case !j.isRipe(step.cause, *step.grace):
		case canDemote && isDemoted && demoted.Broker != id:
			step.State, step.Why = NeedsPerson, fmt.Sprintf("broker %d is demoted already, and only one may be", demoted.Broker)
		case canDemote:
		case demoted.Broker == id && j.Now.Sub(demoted.At) < demotionSettles:
			step.State, step.Why = Waiting, "that has just been done"
		default:
			step.State, step.Why = NeedsPerson, "it has none to give up, and writes are still slow; "+j.whetherToStop(id)
		}
		if evidence != "" {
			step.Reason += ": " + evidence
		}
		if step.State == "" && slices.ContainsFunc(steps, func(other Step) bool { return other.State == "" }) {
			step.State, step.Why = Waiting, "only one broker is demoted at a time"
		}
		steps = append(steps, step)
	}
	return steps
}

func (j *judge) whetherToStop(id int32) string {
	verdict := maintenance.Judge(j.observed, j.Now, id)
	if verdict.OK {
		return fmt.Sprintf("it can be stopped safely, as kafka ok-to-stop %d will confirm", id)
	}
	return "it cannot be stopped safely, since " + verdict.Reasons[0].Text
}

// reorder is a run of reorders. It is detached, so that it neither waits for another run nor for the slow broker.
func (j *judge) reorder(plan []cluster.Assignment) (r proposal, err error) {
	r.header.Settings = journal.Settings{
		Throttle: journal.ThrottleOff, DiskRate: -1, MaxMoves: j.Settings.MaxMoves, Detach: true,
	}
	r.Review, err = j.check(j.Cluster, plan, r.header.Settings)
	return r, err
}

func (j *judge) demoteSlowBroker(steps []Step) (proposal, error) {
	return j.reorder(j.demotion(steps[0].broker))
}

func (j *judge) findRecoveredBroker() []Step {
	id, plan := j.Memory.Demotion.Broker, j.restoration()
	if len(plan) == 0 || !j.IsUp(id) || j.Now.Sub(j.steadiness[id].SlowSeen) < slowLingers {
		return nil
	}
	step := Step{
		Reason: fmt.Sprintf("broker %d was slow, and gave up the leadership of %s", id, units.Count(len(plan), "partition")),
		Action: "give it back", cause: restoreCause, broker: id,
	}
	if slices.Contains(j.onProbation(), id) {
		step.State, step.Why = Waiting, j.whyOnProbation(id)
	}
	return []Step{step}
}

func (j *judge) restoreBroker([]Step) (proposal, error) {
	return j.reorder(lists.Filter(j.restoration(), func(a cluster.Assignment) bool {
		return j.mayReorder(j.Partition(a.TopicPartition))
	}))
}
