package heal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs"
	"kafka/internal/throttle"
)

const (
	refills = "refills"
	// worthPacing is how long the catching up must take at a run's rate. A shorter one is over before a throttle bites.
	worthPacing = 10 * time.Second
	// writeSample is how long the writes to a broker's partitions are watched.
	writeSample = 5 * time.Second
)

// errNoNeed means that a step turned out to have nothing to do.
var errNoNeed = errors.New("there is no need")

// refilling returns the partitions in which a broker is catching up, and the bytes that it lacks.
func refilling(c *cluster.Cluster, id int32) (partitions []*cluster.Partition, behind int64) {
	for i := range c.Partitions {
		p := &c.Partitions[i]
		if p.InSync(id) || p.Moving() || !slices.Contains(p.Replicas, id) || slices.Contains(p.Offline, id) ||
			!c.IsUp(p.Leader) {
			continue
		}
		partitions, behind = append(partitions, p), behind+max(p.SizeBytes, 0)
		if log := p.LogOn(id); log != nil {
			behind -= min(log.SizeBytes, max(p.SizeBytes, 0))
		}
	}
	return partitions, behind
}

// findRefills leaves alone a broker whose rate a person has set, changed or cleared.
func (j *judge) findRefills() (steps []Step) {
	// While a broker was down, only its sources could get a rate.
	listed := lists.Distinct(slices.Collect(maps.Values(throttle.Refills(j.Cluster)))...)
	for _, id := range j.UpBrokers() {
		if !j.conditions[id].lags || !j.Answers(id) || j.Settings.CopyRate() == 0 {
			continue
		}
		partitions, behind := refilling(j.Cluster, id)
		rate, hasRate := throttle.OwnRate(j.Cluster, id, throttle.Follower)
		isThrottled := hasRate || slices.Contains(listed, id)
		step := Step{
			Reason: fmt.Sprintf("broker %d is %s behind", id, units.Size(behind)), Action: "pace its catching up",
			cause: fmt.Sprint(refills, "/", id), broker: id,
		}
		stopsWrites := func(p *cluster.Partition) bool { return len(p.ISR) < j.Topics[p.Topic].MinISR }
		switch paced := j.steadiness[id].Paced; {
		case paced > 0 && rate == paced:
			step.Action = "keep its rate above the writes"
		case paced > 0 || isThrottled || behind < j.Settings.CopyRate()*int64(worthPacing/time.Second):
			continue
		case slices.ContainsFunc(partitions, stopsWrites):
			step.State, step.Why = Waiting, "some of its partitions take no writes until it has caught up"
		case len(j.Moving()) > 0:
			step.State, step.Why = Waiting, "moves in flight are using the brokers' rates"
		case len(throttle.NewDraft(j.Cluster).Apply(catchUp(id, 1)).Standing) > 0:
			step.State, step.Why = Waiting, "that would change a standing throttle"
		}
		steps = append(steps, step)
	}
	return steps
}

func catchUp(id int32, rate int64) throttle.Change {
	return throttle.Change{Rate: rate, Brokers: []int32{id}, CatchUp: true}
}

// countedWrites returns the most live traffic that a refill's throttle counts on any one broker. A leader's counts what
// it sends to every follower, and replicas that have caught up stay listed for a while.
func countedWrites(c *cluster.Cluster, id int32) int64 {
	var received int64
	sent := map[int32]int64{}
	for i := range c.Partitions {
		if p := &c.Partitions[i]; slices.Contains(p.Replicas, id) {
			received += p.BytesInPerSec
			sent[p.Leader] += p.BytesInPerSec * int64(len(p.Replicas)-1)
		}
	}
	return slices.Max(slices.AppendSeq([]int64{received}, maps.Values(sent)))
}

// refillRate returns the rate for a refill beside those writes, or 0 where the one in force will do.
// Kafka counts the writes against the throttle, so only what is left over closes the gap.
func refillRate(inForce, writes, headroom int64) int64 {
	if inForce >= writes+max(headroom, writes/2)/2 {
		return 0
	}
	return writes + max(headroom, writes/2)
}

// pace sets the rate, and then records it. After a kill between the two, the rate passes for a person's.
func (h *healer) pace(ctx context.Context, j *judge, step Step) (runs.Outcome, error) {
	c, err := h.session.Sample(ctx, cluster.Everything(), writeSample)
	if err != nil {
		return runs.Outcome{}, err
	}
	inForce, _ := throttle.OwnRate(c, step.broker, throttle.Follower)
	rate := refillRate(inForce, countedWrites(c, step.broker), j.Settings.CopyRate())
	if _, behind := refilling(c, step.broker); rate == 0 || behind == 0 || inForce != j.steadiness[step.broker].Paced {
		return runs.Outcome{}, errNoNeed
	}
	// Brokers that refill at once may share a source, whose rate must serve them all.
	for id, other := range j.steadiness {
		if id != step.broker && other.Paced > 0 {
			rate += other.Paced
		}
	}
	if _, err := h.session.SetRate(ctx, catchUp(step.broker, rate)); err != nil {
		return runs.Outcome{}, err
	}
	return runs.Outcome{}, ledger.Update(ctx, h.topic.Ledger, memoryNote, func(m *Memory) error {
		if s, isKnown := m.Brokers[step.broker]; isKnown {
			s.Paced = rate
			m.Brokers[step.broker] = s
		}
		return nil
	})
}
