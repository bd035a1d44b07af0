package integration

import (
	"slices"
	"strings"
	"testing"
)

func TestAFirstPolicyIsAppliedAndKeptInGit(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, preferably(zooKeeper))
	c.createTopic("orders", 10*kB, slices.Repeat([]ids{{1, 2}, {2, 1}}, 2)...)
	c.createTopic("audit", 10*kB, ids{1, 2})
	c.createTopic("pay", 10*kB, slices.Repeat([]ids{{3, 4}, {4, 3}}, 2)...)

	first := c.kafka("policy", "init").wantCode(0).wantWords("pay: [3, 4]", "pool: pay", "cluster_id: ").stdout
	c.writeFile("cluster.json", c.kafka("snapshot").wantCode(0).stdout)
	must(t, same("from a snapshot", c.kafka("policy", "init", "--snapshot", "cluster.json").wantCode(0).stdout, first))
	file := c.writeFile("policy.yaml", first)
	c.kafka("policy", "diff", file).wantCode(4).wantWords("+ pools.pay: [3,4]", "No policy is stored")

	elsewhere := c.writeFile("other.yaml", "cluster_id: another\n")
	for _, command := range []string{"policy apply --yes", "policy diff", "plan --policy"} {
		c.kafka(append(strings.Fields(command), elsewhere)...).wantCode(2).wantWords(`cluster_id is "another"`)
	}
	must(t, same("a policy is stored", slices.Contains(c.topics(), policyTopic), false))

	c.kafka("policy", "apply", file, "--yes").wantCode(0)
	must(t, same("moves", plannedIn(t, c.kafka("plan", "--fix-placement").wantCode(0)), placement{}))
	c.otherHost().kafka("policy", "diff", file).wantCode(0)
	c.kafka("policy", "diff", c.writeFile("policy.yaml", first+"# reviewed\n")).wantCode(0).wantWords("Only comments")
	var difference struct {
		Added, Removed []string
	}
	changed := c.writeFile("policy.yaml", strings.Replace(first, "full_disks: true", "leaders: true", 1))
	c.kafka("policy", "diff", changed, "--json").wantCode(4).decode(&difference)
	must(t, same("the difference", slices.Concat(difference.Removed, difference.Added),
		[]string{"heal.full_disks: true", "heal.leaders: true"}))
	c.kafka("policy", "init").wantCode(0).wantWords("has a policy already")
}
