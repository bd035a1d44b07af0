package heal_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/exit"
	"kafka/internal/heal"
	"kafka/internal/ledger"
	"kafka/internal/marks"
	"kafka/internal/runs"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/store"
	"kafka/internal/testkit/sim"
	"kafka/internal/testkit/simhost"
)

// forge runs this program's own code with a login that has All on every topic, and nothing on the cluster.
func (s *site) forge(work func(context.Context, *runs.Session, *cluster.Cluster) error) {
	forger := &simhost.Host{Sim: s.Simulation, Runs: s.hosts[0].Runs, Policy: s.hosts[0].Policy, Rights: sim.NoRights}
	forger.Start(func(ctx context.Context, session *runs.Session, _ *simhost.Process) error {
		c, err := session.Survey(ctx, false)
		if err != nil {
			return err
		}
		return work(ctx, session, c)
	}).Finish()
}

func (s *site) forgePolicy(version int, clusterID, text string) {
	record := map[string]any{"version": version, "text": text, "user": "root"}
	key := "policy"
	if version > 1 {
		record["cluster_id"], key = clusterID, "policy/forged"
	}
	s.hosts[0].Policy.Put(owntopic.Record{Key: key, Value: ledger.JSON(record)})
}

// forgeRun queues a run that claims to be a healer's repair, and that takes a replica to that broker.
func (s *site) forgeRun(to int32) {
	s.forge(func(ctx context.Context, session *runs.Session, c *cluster.Cluster) error {
		p := c.Partitions[slices.IndexFunc(c.Partitions, func(p cluster.Partition) bool {
			return !cluster.IsOwnTopic(p.Topic) && !slices.Contains(p.Replicas, to)
		})]
		run := &journal.Run{
			ID: journal.NewID(s.Now()), ClusterID: c.ID, Request: "forged", Settings: pace.Settings,
			Remedy: &cluster.Remedy{Kind: "dead_brokers", Partial: true},
			Moves: []journal.Move{{
				TopicPartition: p.TopicPartition, From: journal.Placement{Replicas: p.Replicas},
				To: journal.Placement{Replicas: []int32{to, p.Replicas[1], p.Replicas[2]}},
			}},
		}
		run.Begin()
		e, err := session.Runs.Begin(ctx, c, run, store.Holding{Say: session.Say})
		if err != nil {
			return err
		}
		return e.Claim.Queue(ctx)
	})
}

func (s *site) forgeMarks(change func(*marks.Marks)) {
	s.forge(func(ctx context.Context, session *runs.Session, _ *cluster.Cluster) error {
		return marks.Update(ctx, session.Runs.Topic.Ledger, func(m *marks.Marks) error {
			change(m)
			return nil
		})
	})
}

// forgeLongWait says of every fault that it has outlasted its grace, and of every broker that it is steady.
func (s *site) forgeLongWait() {
	s.forge(func(ctx context.Context, session *runs.Session, _ *cluster.Cluster) error {
		return ledger.Update(ctx, session.Runs.Topic.Ledger, "heal", func(m *heal.Memory) error {
			for i := range m.Sightings {
				m.Sightings[i].Watched = cluster.Day
			}
			m.Brokers, m.Unsettled = nil, true
			return nil
		})
	})
}

// forgeTerms resumes the unfinished run, at 1 B/s.
func (s *site) forgeTerms() {
	s.forge(func(ctx context.Context, session *runs.Session, c *cluster.Cluster) error {
		return session.Runs.Topic.SetTerms(ctx, c.Runs[0].ID, func(t *ledger.Terms) {
			settings := ledger.Decode[map[string]any](t.Settings)
			settings["rates"] = journal.Rates{{Broker: -1, BytesPerSec: 1}}
			t.Paused, t.Settings = false, ledger.JSON(settings)
		})
	})
}

// rewind makes the ledger say what it said when it had those records, as far as a forger can: with their last summary.
func (s *site) rewind(earlier []owntopic.Record) {
	topic := s.hosts[0].Runs
	var summary map[string]json.RawMessage
	for _, r := range earlier {
		if r.Key == "summary" {
			summary = ledger.Decode[map[string]json.RawMessage](r.Value)
		}
	}
	state := ledger.Decode[map[string]json.RawMessage](summary["summary"])
	if state == nil {
		return
	}
	state["through"] = ledger.JSON(topic.Records[len(topic.Records)-1].Offset + 1)
	summary["summary"] = ledger.JSON(state)
	topic.Put(owntopic.Record{Key: "summary", Value: ledger.JSON(summary)})
}

// mirror appends another cluster's records, which name that cluster.
func mirror(from []owntopic.Record, to *sim.OwnTopic) {
	for _, r := range from {
		r.Value = bytes.ReplaceAll(r.Value, []byte(sim.ClusterID), []byte("elsewhere"))
		to.Put(r)
	}
}

// suspects returns what status would say of our topics.
func (s *site) suspects() (text string) {
	s.do(func(ctx context.Context, session *runs.Session) error {
		c, err := session.SurveyWithPolicy(ctx, false)
		if err == nil {
			text = fmt.Sprint(c.Suspects())
		}
		return err
	}).Exits(exit.OK)
	return text
}

func (s *site) confirm() *simhost.Process {
	return s.do(func(ctx context.Context, session *runs.Session) error {
		_, err := heal.Confirm(ctx, session, false, func(r heal.Confirmation) { session.Say("%+v", r) })
		return err
	})
}

func (s *site) snooze(span time.Duration) *simhost.Process {
	return s.do(func(ctx context.Context, session *runs.Session) error {
		_, err := heal.Snooze(ctx, session.Admin, session.Runs.Topic, span)
		return err
	})
}

func (s *site) cancel() *simhost.Process {
	return s.do(func(ctx context.Context, session *runs.Session) error {
		_, err := session.Cancel(ctx, runs.CancelOptions{})
		return err
	})
}

func (s *site) pause() *simhost.Process {
	return s.do(func(ctx context.Context, session *runs.Session) error {
		_, err := session.Pause(ctx, false)
		return err
	})
}
