package heal

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

// fingerprint names a cause by what it is about, so that tries at one state of things do not count against the next.
func fingerprint(remedy string, partitions []*cluster.Partition) string {
	sum := fnv.New64a()
	for _, p := range partitions {
		_, _ = sum.Write([]byte(p.String() + units.IDs(p.Replicas))) // a hash takes anything
	}
	return fmt.Sprintf("%s/%x", remedy, sum.Sum64())
}

// outlastsRun reports whether a sighting is one that a run in progress hides.
func (j *judge) outlastsRun(seen Sighting) bool {
	remedy, _, _ := strings.Cut(seen.Cause, "/")
	if remedy == unfinishedRuns {
		return len(j.Runs) > 0 && seen.Cause == runCause(j.Runs[0])
	}
	how := remedyOf(&cluster.Remedy{Kind: remedy})
	return how == nil || how.urgency == upkeep
}

func graceOf(repair *policy.Repair) *time.Duration {
	return &cmp.Or(repair, &policy.Repair{After: policy.DefaultAfter}).After
}

func (j *judge) partitionsThat(test func(*cluster.Partition) bool) (found []*cluster.Partition) {
	for i := range j.Partitions {
		if p := &j.Partitions[i]; test(p) {
			found = append(found, p)
		}
	}
	return found
}

// undoneTopics returns the topics of the runs that a person has cancelled or rolled back.
func (j *judge) undoneTopics() map[string]bool {
	topics := map[string]bool{}
	for _, veto := range j.undone {
		if run := j.Loaded[veto.Run]; run != nil {
			maps.Copy(topics, run.Topics())
		}
	}
	return topics
}

// aboutPartitions returns the step for some partitions, if any. Those that a person's undo protects wait.
func (j *judge) aboutPartitions(remedy, format, action string, found []*cluster.Partition) []Step {
	undone := j.undoneTopics()
	free := lists.Filter(found, func(p *cluster.Partition) bool { return !undone[p.Topic] })
	step := Step{Action: action, cause: fingerprint(remedy, free)}
	switch {
	case len(found) == 0:
		return nil
	case len(free) == 0:
		step.State, step.Why = Waiting, "a person cancelled or rolled back a run on them less than a day ago"
	default:
		found = free
	}
	step.Reason = fmt.Sprintf(format, units.Count(len(found), "partition"), units.Some(cluster.Names(found), 3))
	return []Step{step}
}
