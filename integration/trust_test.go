package integration

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/lists"
	"kafka/internal/trust"
	"kafka/wire"
)

// dropDigests makes it a cluster that has never had one.
func (c *testCluster) dropDigests() {
	c.t.Helper()
	client := c.dial()
	eventually(c.t, func() error {
		quotas, err := client.ReadQuotas(c.t.Context(), true)
		if errors.Is(err, cluster.ErrNoQuotas) {
			return nil
		}
		names := lists.Filter(lists.Distinct(lists.Map(quotas, func(q cluster.Quota) string { return q.ClientID })),
			func(name string) bool { return strings.HasPrefix(name, trust.Prefix) })
		if len(names) > 0 {
			none := lists.Map(names, func(name string) cluster.Quota { return cluster.Quota{ClientID: name} })
			err = client.WriteQuotas(c.t.Context(), none, false)
		}
		return errors.Join(err, same("digests", len(names), 0))
	})
}

func recordsOf(t testing.TB, client *wire.Client, topic string) (records []owntopic.Record) {
	_, err := client.OwnTopic(topic).Read(t.Context(), 0, func(r owntopic.Record) { records = append(records, r) })
	must(t, err)
	return records
}

// produce writes records as any application could.
func produce(t testing.TB, client *kgo.Client, topic string, records ...owntopic.Record) {
	for _, r := range records {
		must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte(r.Key), Value: r.Value}).FirstErr())
	}
}

func altered(records []owntopic.Record, pattern, replacement string) []owntopic.Record {
	return lists.Map(records, func(r owntopic.Record) owntopic.Record {
		if r.Value != nil {
			r.Value = regexp.MustCompile(pattern).ReplaceAll(r.Value, []byte(replacement))
		}
		return r
	})
}

// testForger has a login with All on every topic, and nothing on the cluster, try all that it can.
func (s *secureCluster) testForger(t *testing.T) {
	s.grant(acl{kmsg.ACLOperationAll, true})
	forger, err := kgo.NewClient(kgo.SeedBrokers(s.address("SASL")), kgo.DisableIdempotentWrite(),
		kgo.SASL(plain.Auth{User: "limited", Pass: adminPassword}.AsMechanism()))
	must(t, err)
	defer forger.Close()
	admin, reader := newShell(t, s.Bootstrap()), s.dial()
	apply := func(text string) {
		admin.kafka("policy", "apply", admin.writeFile("policy.yaml", text), "--yes").wantCode(0)
	}
	s.createTopic("guarded", 10*kB, ids{1})
	const copies = "topics: [{match: guarded, replication_factor: 2}]\nheal: {placement: true}\n"
	apply(copies)
	earlier := recordsOf(t, reader, cluster.PolicyTopic)
	apply("heal: {runs: true, placement: true}\n")
	admin.kafka("reassign", admin.planFile(placement{"guarded-0": {2}}), "--throttle", "7MB/s", "--queue", "--yes").
		wantCode(0)
	admin.kafka("throttle", "set", "8MB/s").wantCode(0)
	queued := recordsOf(t, reader, cluster.RunsTopic)
	id := regexp.MustCompile(`open/([\w-]+)`).FindStringSubmatch(fmt.Sprint(lists.Map(queued,
		func(r owntopic.Record) string { return r.Key })))[1]
	admin.kafka("cancel", "--all", "--yes").wantCode(0)

	// Each of these is a whole ledger as the forger would have it, in a summary that passes for the latest.
	asLatest := func(records []owntopic.Record) []owntopic.Record {
		end := len(recordsOf(t, reader, cluster.RunsTopic)) + len(records)
		last := altered(records[len(records)-1:], `"through":\d+`, fmt.Sprintf(`"through":%d`, end))
		return slices.Concat(records, last)
	}
	renamed := func(records []owntopic.Record) []owntopic.Record {
		return lists.Map(altered(records, id, "20300101-000000-ffff"), func(r owntopic.Record) owntopic.Record {
			r.Key = strings.ReplaceAll(r.Key, id, "20300101-000000-ffff")
			return r
		})
	}
	oldFormat, _ := json.Marshal(map[string]any{"version": 1, "text": copies})
	for _, attempt := range []struct {
		name, topic string
		records     []owntopic.Record
	}{
		{"a replayed policy", cluster.PolicyTopic, earlier},
		{"an altered policy", cluster.PolicyTopic, altered(earlier, "placement", "runs: true, placement")},
		{"a policy in the old format", cluster.PolicyTopic, []owntopic.Record{{Key: "policy", Value: oldFormat}}},
		{"another cluster's policy", cluster.PolicyTopic, altered(earlier, reader.ClusterID(), "elsewhere")},
		{"a cancelled run", cluster.RunsTopic, queued},
		{"a run with another rate", cluster.RunsTopic, altered(queued, "[78]000000", "1")},
		{"a new run", cluster.RunsTopic, renamed(queued)},
		{"another cluster's run", cluster.RunsTopic, altered(renamed(queued), reader.ClusterID(), "elsewhere")},
	} {
		if attempt.topic == cluster.RunsTopic {
			attempt.records = asLatest(attempt.records)
		}
		produce(t, forger, attempt.topic, attempt.records...)
		t.Log(attempt.name)
		s.unchanged(func() {
			admin.kafka("status").wantWords("is not obeyed")
			admin.kafka("heal").wantNoWords("Acted")
			admin.kafka("resume", "--yes").wantNoWords("Resuming")
		})
		if attempt.topic == cluster.RunsTopic {
			admin.kafka("cancel", "--all", "--yes").wantCode(0)
		} else {
			apply("heal: {runs: true, placement: true}\n")
		}
	}

	digest := kmsg.NewPtrAlterClientQuotasRequest()
	digest.Entries = []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "client-id", Name: new(trust.Prefix + "policy.0")}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: "producer_byte_rate", Value: 2e15}},
	}}
	answer, err := digest.RequestWith(t.Context(), forger)
	must(t, errors.Join(err, same("a digest of its own was refused", answer.Entries[0].ErrorCode != 0, true)))

	s.grant(acl{kmsg.ACLOperationAll, true}, describeCluster)
	limited := s.shellFor(t, s.password("PLAIN", "limited", adminPassword))
	limited.kafka("plan").wantCode(0).wantWords("unverified")
	limited.kafka("policy", "apply", limited.writeFile("p.yaml", copies), "--yes").wantCode(1).
		wantWords("nothing changed", "on the cluster")

	produce(t, forger, cluster.PolicyTopic, lists.Map(recordsOf(t, reader, cluster.PolicyTopic),
		func(r owntopic.Record) owntopic.Record { return owntopic.Record{Key: r.Key} })...)
	newShell(t, s.Bootstrap()).kafka("heal", "--quiet").wantCode(4).wantWords("the policy has been erased")
	admin.kafka("heal", "--confirm", "--yes").wantCode(0)
	admin.kafka("heal").wantCode(0)
}

func TestAPolicyOfTheLastReleaseIsObeyedAndAwaitsAPerson(t *testing.T) {
	t.Parallel()
	onEveryVersion(t, func(t *testing.T, c *testCluster) {
		c.createTopic("orders", 10*kB, ids{1, 2}, ids{2, 3})
		c.createTopic(cluster.PolicyTopic, 0, ids{1, 2, 3}) // with cleanup.policy=delete
		old := func(text string) owntopic.Record {
			value, _ := json.Marshal(map[string]any{"version": 1, "text": text, "user": "ops"})
			return owntopic.Record{Key: "policy", Value: value}
		}
		produce(t, c.client, cluster.PolicyTopic, old("retired: [3]\nheal: {placement: true}\n"))
		c.unchanged(func() { c.kafka("heal", "--quiet").wantCode(4).wantWords("unverified", "kafka heal --confirm") })
		c.kafka("reassign", "--demote", "1", "--yes").wantCode(0) // which writes the first digest
		c.awaitConfig(topicScope(cluster.PolicyTopic), "cleanup.policy", "compact")
		c.kafka("policy", "show").wantCode(0).wantWords("retired: [3]", "unverified")
		c.kafka("heal").wantCode(4).wantWords("kafka heal --confirm")

		c.kafka("heal", "--confirm", "--yes").wantCode(0).wantWords("retired: [3]", "broker 1 was demoted")
		c.kafka("events").wantCode(0).wantWords("confirmed the policy")
		eventually(t, func() error {
			c.kafka("heal")
			return same("on the retired broker", slices.Contains(c.placement()["orders-1"], 3), false)
		})
	})
}

func TestAnOversizedRecordIsSkipped(t *testing.T) {
	t.Parallel()
	onSomeVersion(t, kraft, func(t *testing.T, c *testCluster) {
		c.createTopic("orders", 0, ids{1, 2})
		c.kafka("policy", "apply", c.writeFile("policy.yaml", "heal: {leaders: true}"), "--yes").wantCode(0)
		c.kafka("heal").wantCode(0)
		reader := c.dial()
		for _, topic := range []string{cluster.PolicyTopic, cluster.RunsTopic} {
			before := len(recordsOf(t, reader, topic))
			_, err := reader.OwnTopic(topic).Append(t.Context(),
				owntopic.Record{Key: "policy", Value: bytes.Repeat([]byte(" "), 20*mB)}) // it packs into some kilobytes
			must(t, errors.Join(err, same("records", len(recordsOf(t, reader, topic)), before)))
		}
		c.kafka("heal", "--snooze", "1h").wantCode(0)
		c.kafka("heal").wantCode(0).wantWords("snoozed")
	})
}
