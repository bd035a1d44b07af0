package policies

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/policy"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

const (
	firstLines = `# A first policy, made by kafka policy init from where the replicas are today.
# Check each proposal, remove what you did not intend, then: kafka policy apply FILE
version: 1
`
	ruleExamples = `# More rules can follow. A topic obeys the first one that matches it.
#  - match: ["payments.*"]
#    replication_factor: 3
#  - match: ["archive-*"]
#    frozen: true                # never moved, not even off a dead broker
`
	lastLines = `
# Uncomment to change these defaults.
# limits:
#   min_free: 20%                # no plan fills a disk beyond this
# runs:
#   window: ["22:00-06:00 UTC"]  # reassignments start only in these hours; the default is any time

# What kafka heal may do unasked, once you run it from a timer. These are repairs only.
heal:
  dead_brokers: {after: 30m, at_most: 1}  # rebuild a dead broker's replicas on the others
  failed_disks: {after: 30m}              # the same for an offline log directory
  full_disks: true                        # move replicas off a disk that is under min_free
# Allow more as you come to trust it. kafka heal --dry-run --policy FILE shows the effect.
#  runs: true                             # finish a reassignment whose process has died
#  leaders: true                          # elect preferred leaders
#  placement: true                        # move replicas that break this policy or rack awareness
#  balance: {outside: 10%, max_bytes_per_day: 2TB}
`
)

// Propose returns a commented first policy for the cluster. No replica breaks a rule of it, and it allows only repairs.
func Propose(c *cluster.Cluster) (*policy.Policy, error) {
	const name = "the proposed policy"
	p, err := policy.Parse(name, []byte(firstPolicy(c, readLayout(c), "")))
	if err == nil {
		return p, nil
	}
	const tooMany = "# The placement suggests more rules than a policy can hold, so none is proposed.\n"
	return policy.Parse(name, []byte(firstPolicy(c, layout{}, tooMany)))
}

func firstPolicy(c *cluster.Cluster, l layout, remark string) string {
	var text strings.Builder
	text.WriteString(firstLines + "\n")
	if c.ID == "" {
		text.WriteString("# Add the id that kafka status prints, and any other cluster refuses this file.\n# cluster_id:\n")
	} else {
		fmt.Fprintf(&text, "# Any other cluster refuses this file.\ncluster_id: %s\n", yamlWord(c.ID))
	}
	text.WriteString("\n" + remark)
	writePlacement(&text, l, c.TopicNames())
	text.WriteString(ruleExamples)
	if crowded := countCrowded(c); crowded > 0 {
		fmt.Fprintf(&text, "\n# With or without this policy, the replicas of %s could be spread over more racks.\n"+
			"# kafka reassign --fix-placement does that.\n", units.Count(crowded, "partition"))
	}
	return text.String() + lastLines
}

func writePlacement(text *strings.Builder, l layout, topics []string) {
	names, namer := poolNames(l.pools), newNamer(topics)
	if len(l.pools) > 0 {
		text.WriteString("# These brokers share no topic with the others. Only topics that name a pool live on it.\npools:\n")
	}
	for i, pool := range l.pools {
		fmt.Fprintf(text, "  %s: [%s]\n", yamlWord(names[i]), spacedIDs(pool.topics.brokers()))
	}
	switch {
	case len(l.pools) > 0:
		text.WriteString("\ntopics:\n")
	case len(l.rest.pinned) > 0:
		text.WriteString("topics:\n")
	default:
		text.WriteString("# The placement suggests no pool of brokers, and no topic that was placed by hand.\n# topics:\n")
	}
	rule := func(g group, pool string) {
		fmt.Fprintf(text, "  - match: [%s]\n", strings.Join(lists.Map(namer.patterns(g.topics()), strconv.Quote), ", "))
		if pool != "" {
			fmt.Fprintf(text, "    pool: %s\n", yamlWord(pool))
		}
	}
	pin := func(pinned group, pool string) {
		for _, same := range lists.GroupBy(pinned, func(f footprint) string { return units.IDs(f.brokers) }) {
			fmt.Fprintf(text, "  # Only on %s, as if placed by hand. A pinned topic is repaired, and never balanced.\n",
				units.Brokers(same[0].brokers))
			rule(same, pool)
			text.WriteString("    pinned: true\n")
		}
	}
	for i, pool := range l.pools {
		pin(pool.pinned, names[i])
		rule(pool.topics, names[i])
	}
	pin(l.rest.pinned, "")
}

func spacedIDs(ids []int32) string { return strings.ReplaceAll(units.IDs(ids), ",", ", ") }

// yamlWord quotes a name unless YAML can only read it as itself.
func yamlWord(name string) string {
	if policy.IsTopicName(name) && name[0] != '-' && name[0] != '.' && !strings.EqualFold(name, "null") {
		return name
	}
	return strconv.Quote(name)
}

// poolNames calls each pool after the first word of its largest topic.
func poolNames(pools []region) (names []string) {
	uses := map[string]int{}
	for _, pool := range pools {
		largest := slices.MaxFunc(pool.topics, func(a, b footprint) int { return len(a.factors) - len(b.factors) })
		words := append(strings.FieldsFunc(largest.topic, isSeparator), "pool")
		name := words[0]
		uses[name]++
		if uses[name] > 1 {
			name += "-" + strconv.Itoa(uses[name])
		}
		names = append(names, name)
	}
	return names
}

func isSeparator(c rune) bool { return c == '.' || c == '-' || c == '_' }

// namer counts the cluster's topics under each prefix that ends in a separator, such as "billing.".
type namer map[string]int

func newNamer(topics []string) namer {
	n := namer{}
	for _, topic := range topics {
		for _, prefix := range prefixes(topic) {
			n[prefix]++
		}
	}
	return n
}

// prefixes leaves out those without a word: "_*" would catch Kafka's own topics, once they exist.
func prefixes(topic string) (all []string) {
	for i, c := range topic {
		if isSeparator(c) && strings.TrimFunc(topic[:i], isSeparator) != "" {
			all = append(all, topic[:i+1])
		}
	}
	return all
}

// patterns returns names and globs that match just these topics. A glob stands for at least two.
func (n namer) patterns(topics []string) []string {
	own := newNamer(topics)
	return lists.Distinct(lists.Map(topics, func(topic string) string {
		glob := ""
		for _, prefix := range prefixes(topic) {
			if own[prefix] > 1 && own[prefix] == n[prefix] {
				glob = cmp.Or(glob, prefix+"*")
			}
		}
		return cmp.Or(glob, topic)
	}))
}

// countCrowded returns how many partitions break rack awareness with no policy at all.
func countCrowded(c *cluster.Cluster) int {
	bare := *c
	bare.Policy = nil
	rules := placement.Of(&bare)
	isSpread := func(b placement.Breach) bool { return b.Rule == placement.RackSpread }
	return lists.Count(c.Partitions, func(p cluster.Partition) bool {
		return slices.ContainsFunc(rules.Broken(p.Topic, p.Target()), isSpread)
	})
}
