package heal_test

import (
	"encoding/json"
	"flag"
	"os"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/planner"
	"kafka/internal/testkit/sim"
)

var writeStored = flag.String("write-stored", "", "a new file for what this release stores")

// stored is all that a cluster holds for us. A record's value is a string, since a digest covers its very bytes.
type stored struct {
	Topics  map[string][][2]string `json:"topics"`
	Digests map[string]int64       `json:"digests"`
}

func (s *site) ownTopics() map[string]*sim.OwnTopic {
	return map[string]*sim.OwnTopic{cluster.RunsTopic: s.hosts[0].Runs, cluster.PolicyTopic: s.hosts[0].Policy}
}

// leaveWork has a policy, a demotion, a placement, a snooze of an hour, and a queued drain of broker 9.
func leaveWork(t *testing.T) stored {
	s := newSite(t, 0, 9, "heal: {runs: true, leaders: true}\n")
	s.cron(minute, minute)
	first := s.users()[0]
	s.place(cluster.Assignment{TopicPartition: first.TopicPartition, Replicas: first.Replicas}).Exits(exit.OK)
	s.reassign(planner.Options{Remove: []int32{9}, Demote: []int32{2}}, queued).Exits(exit.OK)
	s.snooze(time.Hour).Exits(exit.OK)
	all := stored{Topics: map[string][][2]string{}, Digests: s.Quotas.Values}
	for name, topic := range s.ownTopics() {
		all.Topics[name] = lists.Map(topic.Records, func(r owntopic.Record) [2]string {
			return [2]string{r.Key, string(r.Value)}
		})
	}
	return all
}

func TestVersion2OfTheTopicsOpensWholeWithItsDigests(t *testing.T) {
	if *writeStored != "" {
		text, _ := json.MarshalIndent(leaveWork(t), "", " ")
		if err := os.WriteFile(*writeStored, append(text, '\n'), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile("testdata/stored-v2.json")
	if err != nil {
		t.Fatal(err)
	}
	s, all := newSite(t, 0, 9, ""), ledger.Decode[stored](text)
	s.Quotas.Values = all.Digests
	for name, topic := range s.ownTopics() {
		s.Add(name, 0, 0, 1, 2, 3)
		for _, r := range all.Topics[name] {
			topic.Put(owntopic.Record{Key: r[0], Value: []byte(r[1])})
		}
	}
	s.Want("suspects", s.suspects(), "[]")
	s.healOn(0).Exits(exit.Pending, "has snoozed the healers")
	s.cron(20*minute, 2*time.Hour)
	s.Want("history", s.history(), "[person:done]")
	s.Want("replicas on 9, and leaderships of 2", []int{s.Holds(9), s.leads(2)}, []int{0, 0})
	s.release(2, 9).Exits(exit.OK, "broker 2 was demoted by ops", "broker 9 was removed by ops")
}
