package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"kafka/internal/testkit/localkafka"
)

const (
	policyTopic = "_kafka_reassign_policy"
	vipPolicy   = `# Agreed with the billing team.
version: 1
pools:
  vip: 3-4
topics:
  - match: ["vip*"]
    pool: vip
  - match: [legacy]
    frozen: true
runs: {max_moves: 7}
`
)

// wantPolicyKept fails unless vip alone is on brokers 3 and 4, and legacy is where it began.
func wantPolicyKept(now placement) error {
	for name, replicas := range now {
		topic, _ := splitPartitionName(name)
		astray := slices.ContainsFunc(replicas, func(id int32) bool { return (id == 3 || id == 4) != (topic == "vip") })
		switch {
		case strings.HasPrefix(topic, "_"):
		case topic == "legacy" && !slices.Equal(replicas, ids{1, 2}), astray:
			return fmt.Errorf("%s is on %v", name, replicas)
		}
	}
	return nil
}

func TestAPolicyHoldsOnEveryHost(t *testing.T) {
	t.Parallel()
	c := ownCluster(t, localkafka.Options{Version: preferably(kraft), Brokers: 4})
	c.createTopic("vip", 20*kB, ids{3, 4}, ids{1, 3})
	c.createTopic("legacy", 20*kB, ids{1, 2}, ids{1, 2}, ids{1, 2})
	c.createTopic("orders", 20*kB, slices.Repeat([]ids{{1, 2}, {2, 4}}, 3)...)
	file, other := c.writeFile("policy.yaml", vipPolicy), c.otherHost()

	c.kafka("policy", "show").wantCode(0).wantWords("No policy is stored")
	c.kafka("policy", "apply", file, "--dry-run").wantCode(0).wantWords("+ pools.vip: [3,4]", "4 copies", "ACL Read")
	c.kafka("policy", "apply", file).wantCode(2).wantWords("--yes")
	must(t, same("topics after looking", slices.Contains(c.topics(), policyTopic), false))
	before := c.placement()
	c.kafka("policy", "apply", file, "--yes").wantCode(0).wantWords("Stored the policy")
	c.awaitSettled(before)

	bad := c.writeFile("bad.yaml", strings.Replace(vipPolicy, "frozen", "frozn", 1))
	c.kafka("policy", "apply", bad, "--yes").wantCode(2).wantWords("bad.yaml:9", `did you mean "frozen"`)
	bad = c.writeFile("bad.yaml", strings.Replace(vipPolicy, "3-4", "4", 1))
	c.kafka("policy", "apply", bad, "--yes").wantCode(2).wantWords("bad.yaml:6", "no placement can meet")
	must(t, same("the stored policy", other.kafka("policy", "show").wantCode(0).stdout, vipPolicy))

	other.kafka("status").wantCode(0).wantWords("4 partitions in the wrong pool", "kafka reassign --fix-placement")
	other.kafka("plan", "--replica-placement-only").wantCode(0).wantWords("4 copies", "7 at a time")
	other.kafka("plan", "--max-moves", "2").wantCode(0).wantWords("2 at a time")
	other.kafka("plan", "--remove", "1").wantCode(2).wantWords("legacy", "frozen")
	other.kafka("reassign", other.planFile(placement{"vip-0": {3, 2}, "legacy-0": {2, 1}}), "--yes").wantCode(2).
		wantWords("vip-0", "pool", "legacy-0", "frozen", "--force")
	other.kafka("reassign", "--rebalance", "--yes").wantCode(0)
	eventually(t, func() error { return wantPolicyKept(c.placement()) })

	added, err := c.AddBroker(t.Context(), "")
	must(t, err)
	c.awaitBrokers()
	c.otherHost().kafka("reassign", "--rebalance", "--yes").wantCode(0)
	c.awaitPartition("orders-0", func(partitionState) error {
		now, onAdded := c.placement(), 0
		for name, replicas := range now {
			if strings.HasPrefix(name, "orders") && slices.Contains(replicas, added.ID) {
				onAdded++
			}
		}
		if onAdded < 4 {
			return fmt.Errorf("the new broker has %d of the 12 replicas of orders", onAdded)
		}
		return wantPolicyKept(now)
	})
	c.awaitSettled(c.placement())
	other.kafka("status").wantCode(0).wantNoWords("--fix-placement")
	snapshot := other.writeFile("snapshot.json", other.kafka("snapshot").wantCode(0).stdout)
	must(t, same("a second plan", plannedIn(t, other.kafka("plan", "--snapshot", snapshot).wantCode(0)), placement{}))

	// The topic goes offline.
	c.submit(placement{policyTopic + "-0": {added.ID}})
	c.setConfig(topicScope(policyTopic), minInSync, "1")
	c.awaitReplicas(placement{policyTopic + "-0": {added.ID}})
	c.stopBrokers(added.ID)
	other.kafka("plan", "--topics", "vip").wantCode(0).wantWords("this host's copy of the policy")
	fresh := c.otherHost()
	fresh.kafka("plan", "--topics", "vip").wantCode(2).wantWords("no copy", "--policy FILE")
	fresh.kafka("plan", "--topics", "vip", "--policy", fresh.writeFile("policy.yaml", vipPolicy)).wantCode(0)
	fresh.kafka("status").wantCode(4).wantWords("the policy was not checked")
	blind := fresh.writeFile("snapshot.json", fresh.kafka("snapshot").wantCode(0).stdout)
	fresh.kafka("plan", "--snapshot", blind).wantCode(2).wantWords("without the cluster's policy")
	fresh.kafka("verify").wantCode(0).wantNoWords("copy of the policy")
	fresh.kafka("cancel", "--all", "--yes").wantCode(0)
}

func TestAnOutdatedPlanNeedsForceAndApacheIgnoresItsRecord(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, preferably(kraft))
	c.createTopic("orders", 20*kB, ids{1, 2})
	made := c.kafka("plan", "--replace", "2=3").wantCode(0).wantWords(`"planned_from":[1,2]`)
	plan := c.writeFile("plan.json", made.stdout)

	c.apacheReassign(plan, "--execute")
	c.awaitSettled(placement{"orders-0": {1, 3}})
	c.kafka("reassign", plan, "--yes").wantCode(0).wantWords("Nothing to move")

	c.submit(placement{"orders-0": {1, 4}})
	c.awaitSettled(placement{"orders-0": {1, 4}})
	c.unchanged(func() { c.kafka("reassign", plan, "--yes").wantCode(2).wantWords("moved from 1,2 to 1,4", "--force") })
	c.kafka("reassign", plan, "--yes", "--force").wantCode(0)
	c.awaitSettled(placement{"orders-0": {1, 3}})
}

// testPolicyACLs is the part of docs/security.md about the policy.
func (s *secureCluster) testPolicyACLs(t *testing.T) {
	sh := s.shellFor(t, s.password("PLAIN", "limited", adminPassword))
	file := sh.writeFile("policy.yaml", "limits: {replicas: 5000}\n")
	look := []acl{describeCluster, describeTopics}
	grant := func(more ...acl) { s.grant(slices.Concat(look, more)...) }

	grant()
	sh.kafka("policy", "apply", file, "--yes").wantWords("needs the ACL Create on topic " + policyTopic)
	grant(acl{kmsg.ACLOperationCreate, true}, readClusterConfigs)
	sh.kafka("policy", "apply", file, "--yes").wantWords("nothing changed", "needs the ACL AlterConfigs on the cluster")
	grant(acl{kmsg.ACLOperationCreate, true}, setClusterConfigs)
	sh.kafka("policy", "apply", file, "--yes").wantWords("needs the ACL Write on topic " + policyTopic)
	sh.kafka("plan").wantCode(0) // the topic is there, but empty
	grant(acl{kmsg.ACLOperationWrite, true}, setClusterConfigs)
	sh.kafka("policy", "apply", file, "--yes").wantCode(0)

	sh.kafka("plan").wantCode(1).wantWords("needs the ACL Read on topic "+policyTopic, "--policy FILE")
	sh.kafka("plan", "--policy", file).wantCode(0)
	s.grant(describeCluster) // Kafka now hides the topic
	s.shellFor(t, s.password("PLAIN", "limited", adminPassword)).kafka("plan").wantCode(1).wantWords(policyTopic, "ACL")
	grant(acl{kmsg.ACLOperationRead, true})
	sh.kafka("plan").wantCode(0)

	eventually(t, func() error {
		_, _ = s.admin.DeleteTopics(t.Context(), policyTopic) // the next look tells
		return same("the topic is there", slices.Contains(s.topics(), policyTopic), false)
	})
	grant()
	sh.kafka("plan").wantCode(0).wantWords("the policy has been removed")
}
