package policies

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
	"kafka/internal/formats/units"
	"kafka/internal/formats/window"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// mostListed keeps one mistake, made in hundreds of rules, from filling the screen.
const mostListed = 20

// checker holds a policy against the brokers as they would be with none down or cordoned.
type checker struct {
	*policy.Policy
	c     *cluster.Cluster
	rules *placement.Rules
	// forgetful is set if a broker that is down may stand in any rack.
	forgetful bool

	warnings, refusals []string
}

// Check refuses a c.Policy that no placement on the cluster can meet. What may yet come, a topic or
// a broker, gets a warning.
func Check(c *cluster.Cluster) (warnings []string, err error) {
	if err := checkCluster(c.Policy, c); err != nil {
		return nil, err // its other problems would only distract
	}
	k := &checker{Policy: c.Policy, c: c}
	if k.ClusterID != "" && c.ID == "" {
		k.report(false, k.Lines["cluster_id"], "cluster_id cannot be checked, since the snapshot has none")
	}
	whole := &cluster.Cluster{Policy: c.Policy}
	for _, b := range c.Brokers {
		whole.Brokers = append(whole.Brokers, cluster.Broker{ID: b.ID, Rack: b.Rack})
		k.forgetful = k.forgetful || b.Down && b.Rack == ""
	}
	k.rules = placement.Of(whole)
	k.checkBrokers()
	k.checkTopics()
	k.checkHealing()
	for _, text := range k.Runs.Windows {
		if hasZone, _ := window.Check(text); !hasZone {
			k.report(false, k.Lines["runs"],
				"the window %s names no zone, so each run takes that of its first host", text)
		}
	}
	refusals := lists.Map(capped(k.refusals), errors.New)
	return capped(k.warnings), exit.With(exit.BadInput, errors.Join(refusals...))
}

func capped(texts []string) []string {
	if len(texts) <= mostListed {
		return texts
	}
	return append(texts[:mostListed], "and "+units.Number(len(texts)-mostListed)+" more")
}

func (k *checker) report(refuse bool, line int, format string, args ...any) {
	list := &k.warnings
	if refuse {
		list = &k.refusals
	}
	*list = append(*list, fmt.Sprintf("%s:%d: %s", k.File, max(line, 1), fmt.Sprintf(format, args...)))
}

func (k *checker) absent(ids []int32) []int32 {
	return lists.Filter(ids, func(id int32) bool { return k.c.Broker(id) == nil })
}

func (k *checker) checkBrokers() {
	check := func(line int, what string, ids []int32) {
		if absent := k.absent(ids); absent != nil {
			k.report(false, line, "%s names %s, which the cluster does not have", what, units.Brokers(absent))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(k.Pools)) {
		check(k.Lines["pools."+name], fmt.Sprintf("the pool %q", name), k.Pools[name])
	}
	check(k.Lines["demoted"], "demoted", k.Demoted)
	check(k.Lines["retired"], "retired", k.Retired)
}

// checkHealing warns of a healer that would take a restart, or a split network, for a death.
func (k *checker) checkHealing() {
	const aRestart = 5 * time.Minute
	repair := k.Heal.DeadBrokers
	if repair != nil && repair.After < aRestart {
		k.report(false, k.Lines["heal"], "dead_brokers waits only %s, so a broker that is just restarting may have all "+
			"of its replicas copied elsewhere", units.Duration(repair.After))
	}
	if brokers := len(k.c.Brokers); repair != nil && repair.AtMost > 1 && 2*repair.AtMost >= brokers {
		k.report(false, k.Lines["heal"], "dead_brokers repairs up to %d of the %d brokers at once, so an outage of half "+
			"the cluster would be copied onto the rest", repair.AtMost, brokers)
	}
}

func (k *checker) checkTopics() {
	// widest has a partition with the most replicas for each rule, and under nil for the topics that have none.
	widest, topics := map[*policy.Rule]*cluster.Partition{}, lists.Filter(k.c.TopicNames(), isUsers)
	for _, topic := range topics {
		rule, partitions := k.RuleFor(topic), k.c.PartitionsOf(topic)
		if rule == nil && k.c.Topics[topic].Constraints != nil {
			continue
		}
		for i := range partitions {
			if p := &partitions[i]; widest[rule] == nil || len(p.Target()) > len(widest[rule].Target()) {
				widest[rule] = p
			}
		}
	}
	for i := range k.Topics {
		rule := &k.Topics[i]
		if k.checkMatches(rule, topics, widest[rule] != nil); !rule.Frozen && k.checkRackNames(rule) {
			k.checkRoom(rule, rule.Line, widest[rule])
		}
	}
	if line := max(k.Lines["pools"], k.Lines["retired"], k.Lines["demoted"]); line > 0 && widest[nil] != nil {
		k.checkRoom(nil, line, widest[nil])
	}
}

func isUsers(topic string) bool { return !cluster.IsOwnTopic(topic) }

// checkMatches warns of each name that stands for nothing, since one typo in a list would leave its topic unruled.
func (k *checker) checkMatches(rule *policy.Rule, topics []string, applies bool) {
	idle := lists.Filter(rule.Match, func(pattern string) bool {
		return (len(k.c.PartitionsOf(pattern)) == 0 || !isUsers(pattern)) &&
			!slices.ContainsFunc(topics, func(topic string) bool { return policy.Matches(pattern, topic) })
	})
	for _, pattern := range idle {
		hint := ""
		if len(k.warnings) < mostListed {
			hint = "; " + k.c.HintFor(pattern, topics)
		}
		k.report(false, rule.Line, "%q matches no topic%s", pattern, hint)
	}
	if !applies && len(idle) < len(rule.Match) {
		k.report(false, rule.Line, "this rule applies to no topic: each that it matches has an earlier rule")
	}
}

func (k *checker) checkRackNames(rule *policy.Rule) (known bool) {
	for _, rack := range slices.Concat(slices.Sorted(maps.Keys(rule.Racks)), rule.LeaderRacks) {
		if !slices.Contains(k.rules.Racks, rack) {
			k.report(!k.mayChange(rule), rule.Line,
				"no broker is in the rack %q; %s", rack, policy.Nearest(rack, k.rules.Racks))
			return false
		}
	}
	return true
}

// mayChange reports whether the rule may be met by brokers that have yet to come, or to come back.
func (k *checker) mayChange(rule *policy.Rule) bool {
	if rule == nil {
		return false
	}
	return k.absent(k.Pools[rule.Pool]) != nil || k.forgetful && len(rule.Racks)+len(rule.LeaderRacks) > 0
}

func (k *checker) checkRoom(rule *policy.Rule, line int, widest *cluster.Partition) {
	factor, subject := 1, "this rule"
	if widest != nil {
		factor, subject = len(widest.Target()), "the policy for "+widest.Topic
	}
	if obstacle := k.rules.Obstacle(rule, factor); obstacle != "" {
		k.report(!k.mayChange(rule), line, "no placement can meet %s: %s", subject, obstacle)
	}
}
