package heal

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/marks"
	"kafka/internal/runs/journal"
	"kafka/internal/testkit/sketch"
)

const fourBrokers = "broker 1 /d=1TB:1TB\nbroker 2 /d=1TB:1TB\nbroker 3 /d=1TB:1TB\nbroker 4 /d=1TB:1TB\n" +
	"orders-0 1,2,3\n"

// The planner makes no such plan, so the gate is given them directly.
func TestNoRemedysPlanDropsAReplicaOrGoesAgainstAMark(t *testing.T) {
	j := newJudge(View{Cluster: sketch.Cluster(fourBrokers)})
	j.marks = []marks.Mark{{Kind: marks.Removed, Broker: 4}, {Kind: marks.Demoted, Broker: 2}}
	for plan, want := range map[string]string{
		"orders-0 1,2":   "only a person may drop one",
		"orders-0 1,2,4": "broker 4 was removed",
		"orders-0 2,1,3": "broker 2 was demoted",
		"orders-0 3,2,1": "<nil>",
	} {
		_, err := j.check(j.Cluster, sketch.Plan(plan), journal.Settings{Throttle: journal.ThrottleOff})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", plan, err, want)
		}
	}
}

func TestABrokerThatIsRecoveringItsLogsIsNotRebuilt(t *testing.T) {
	for _, observers := range [][]int32{{1, 2, 4}, {1, 2, 3, 4}} {
		c := sketch.Cluster(strings.Replace(fourBrokers, "broker 3 /d=1TB:1TB", "broker 3 down", 1))
		c.Policy = &policy.Policy{Heal: policy.Heal{DeadBrokers: &policy.Repair{AtMost: 1}}}
		c.Quorum = &cluster.Quorum{Observers: observers}
		v := View{Cluster: c, Memory: Memory{Sightings: []Sighting{{Cause: brokerCause(3)}}}}
		want := map[int]string{3: Due, 4: NeedsPerson}[len(observers)]
		if steps := newJudge(v).assess().Steps; len(steps) != 1 || steps[0].State != want {
			t.Errorf("with the observers %v, got %v, want %s", observers, steps, want)
		}
	}
}

func TestLoadThatIsKnownOnlyInPartStartsNoRebalance(t *testing.T) {
	c := sketch.Cluster(fourBrokers)
	c.Policy = &policy.Policy{Heal: policy.Heal{Balance: &policy.Balance{Outside: 0.1, Traffic: true}}}
	c.MetricsUnread = "Prometheus has no series of broker 2"
	if _, err := newJudge(View{Cluster: c}).rebalance(nil); !strings.Contains(fmt.Sprint(err), c.MetricsUnread) {
		t.Errorf("got %v", err)
	}
}

func TestAFollowersFailedDiskThatHoldsUpOurTopicIsWaitedOut(t *testing.T) {
	for _, failed := range []bool{true, false} {
		c := sketch.Cluster(fourBrokers + cluster.RunsTopic + "-0 1,2,3 isr=1,2")
		c.Policy = &policy.Policy{Heal: policy.Heal{FailedDisks: &policy.Repair{}}}
		c.Broker(3).LogDirs[0].Offline, c.Partitions[0].Logs = failed, nil
		a := newJudge(View{Cluster: c, Unusable: errors.New("the write got no answer")}).assess()
		if a.Hold == "" || (a.patience > 45*time.Second) != failed {
			t.Errorf("with a failed disk %t: %+v", failed, a)
		}
	}
}

func TestARepairsLastResortIsNoBrokerThatIsAboutToStop(t *testing.T) {
	c := sketch.Cluster(fourBrokers + "broker 5 /d=1TB:1TB")
	j := newJudge(View{Cluster: c})
	j.steadiness[5], j.reserved = Steadiness{Away: true}, []marks.Reservation{{Node: 4}}
	resorts := j.lastResorts(j.Cluster)
	if last := resorts[len(resorts)-1]; len(resorts) != 2 || fmt.Sprint(last.Barred.Replicas) != "[4]" {
		t.Errorf("the last of %d choices bars %v", len(resorts), last.Barred.Replicas)
	}
}
