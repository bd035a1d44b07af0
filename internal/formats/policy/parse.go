package policy

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/formats/window"
)

const (
	// MaxBytes is the largest policy file. It must fit in one record of a topic.
	MaxBytes = 256 << 10
	// maxEmbeddedBytes allows for ranges of ids and aliases that are written out.
	maxEmbeddedBytes = 16 * MaxBytes
	maxGlobs         = 10_000
	maxReplicas      = 1000
)

// What `heal` takes where the policy turns a repair on and says no more.
const (
	DefaultAfter     = 30 * time.Minute
	DefaultSlowAfter = 5 * time.Minute
	DefaultOutside   = 0.10
)

var sections = []string{"version", "cluster_id", "pools", "topics", "demoted", "retired", "limits", "runs", "heal"}

// Parse reads a policy from YAML or JSON. The error has a line for each problem, and the exit code for bad input.
func Parse(file string, text []byte) (*Policy, error) {
	return parse(&reader{file: file}, text, MaxBytes)
}

// ParseEmbedded reads a policy that starts on that line of a larger file.
func ParseEmbedded(file string, line int, text []byte) (*Policy, error) {
	return parse(&reader{file: file, above: line - 1}, text, maxEmbeddedBytes)
}

func parse(r *reader, text []byte, limit int) (*Policy, error) {
	text = bytes.ToValidUTF8(text, []byte("?")) // a comment may be in an older encoding
	if len(text) > limit {
		return nil, exit.Refuse("%s: the policy is larger than the limit of %d KiB", r.file, limit>>10)
	}
	p := &Policy{File: r.file, Text: string(text), Lines: map[string]int{}}
	if root := r.document(text); root != nil {
		r.policy(root, p)
	}
	if err := r.err(); err != nil {
		return nil, exit.With(exit.BadInput, err)
	}
	return p, nil
}

func (r *reader) policy(root *yaml.Node, p *Policy) {
	var later, topics *yaml.Node
	for pair := range slices.Chunk(root.Content, 2) {
		p.Lines[keySpelling(pair[0].Value)] = r.above + pair[0].Line
	}
	r.object(root, "the policy", fields{
		"version": func(n *yaml.Node) {
			if v := scalar(r, n, parseWhole); v > version {
				later = n
			} else if v == 0 && n.Value == "0" {
				r.problem(n, "there is no version 0; write `version: %d`", version)
			}
		},
		"cluster_id": into(r, &p.ClusterID, parseName),
		"pools":      func(n *yaml.Node) { p.Pools = r.pools(n, p.Lines) },
		"topics":     func(n *yaml.Node) { topics = n }, // they need the pools, which may come after them
		"demoted":    func(n *yaml.Node) { p.Demoted = r.ids(n) },
		"retired":    func(n *yaml.Node) { p.Retired = r.ids(n) },
		"limits":     func(n *yaml.Node) { r.limits(n, &p.Limits) },
		"runs":       func(n *yaml.Node) { r.runs(n, &p.Runs) },
		"heal":       func(n *yaml.Node) { r.heal(n, &p.Heal) },
	})
	if later != nil {
		r.problems, r.values = nil, 0 // its keys may be right in that version
		r.problem(later, "this is a version %s policy, and this release reads version %d; upgrade kafka",
			later.Value, version)
	} else if topics != nil {
		r.rules(topics, p)
	}
}

func (r *reader) ids(n *yaml.Node) (ids []int32) {
	list(r, &ids, parseIDs)(n)
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (r *reader) pools(n *yaml.Node, lines map[string]int) map[string][]int32 {
	pools, poolOf := map[string][]int32{}, map[int32]string{}
	r.named(n, "pools", func(name string, key, value *yaml.Node) {
		before := len(r.problems)
		lines["pools."+scalar(r, key, parseName)] = r.above + key.Line
		if pools[name] = r.ids(value); len(pools[name]) == 0 && len(r.problems) == before {
			r.problem(key, "pool %q has no brokers; give their ids, like 13-18", name)
		}
		for _, id := range pools[name] {
			if other, taken := poolOf[id]; taken {
				r.problem(key, "pools %q and %q overlap in broker %d; a broker is in one pool at most", other, name, id)
				break
			}
			poolOf[id] = name
		}
	})
	if len(pools) == 0 {
		return nil
	}
	return pools
}

func (r *reader) rules(n *yaml.Node, p *Policy) {
	globs := 0
	for _, item := range r.items(n) {
		rule, before := Rule{Line: r.above + item.Line}, len(r.problems)
		r.object(item, "a rule", fields{
			"match":        list(r, &rule.Match, parseGlobs),
			"pool":         func(n *yaml.Node) { rule.Pool = r.poolName(n, p) },
			"racks":        func(n *yaml.Node) { rule.Racks = r.racks(n) },
			"leader_racks": func(n *yaml.Node) { rule.LeaderRacks = r.leaderRacks(n) },
			"frozen":       into(r, &rule.Frozen, parseBool),
			"pinned":       into(r, &rule.Pinned, parseBool),

			"replication_factor": into(r, &rule.ReplicationFactor, parseCount),
		})
		if len(r.problems) == before {
			r.checkRule(item, &rule, p)
		}
		if globs += len(rule.Match); globs > maxGlobs {
			r.problem(item, "the rules have more than the limit of %s names and globs", units.Number(maxGlobs))
			return
		}
		p.Topics = append(p.Topics, rule)
	}
}

func (r *reader) poolName(n *yaml.Node, p *Policy) string {
	name := scalar(r, n, parseName)
	if _, known := p.Pools[name]; !known && name != "" && len(r.problems) <= maxProblems {
		r.problem(n, "there is no pool %q under `pools`; %s", name, Nearest(name, slices.Sorted(maps.Keys(p.Pools))))
	}
	return name
}

func (r *reader) racks(n *yaml.Node) map[string]int {
	racks, before := map[string]int{}, len(r.problems)
	r.named(n, "racks", func(_ string, key, value *yaml.Node) {
		if name, count := scalar(r, key, parseName), scalar(r, value, parseWhole); count > 0 {
			racks[name] = count
		}
	})
	if len(racks) == 0 && len(r.problems) == before {
		r.problem(n, "racks asks for no replica; write it like {east: 2, west: 1}")
	}
	return racks
}

func (r *reader) leaderRacks(n *yaml.Node) (racks []string) {
	before := len(r.problems)
	if list(r, &racks, parseNames)(n); len(racks) == 0 && len(r.problems) == before {
		r.problem(n, "leader_racks is empty, so no broker could lead; name a rack, or remove the key")
	}
	return racks
}

// checkRule refuses a rule that no cluster could meet.
func (r *reader) checkRule(n *yaml.Node, rule *Rule, p *Policy) {
	holders, leaders := 0, 0
	for _, id := range p.Pools[rule.Pool] {
		if _, retired := slices.BinarySearch(p.Retired, id); !retired {
			holders++
			if _, demoted := slices.BinarySearch(p.Demoted, id); !demoted {
				leaders++
			}
		}
	}
	holds := func(rack string) bool { return rule.Racks[rack] > 0 }
	switch inPool := len(p.Pools[rule.Pool]) > 0 && !rule.Frozen; {
	case len(rule.Match) == 0:
		r.problem(n, "a rule needs `match`, with the names or globs of its topics")
	case rule.ReplicationFactor > 0 && rule.ReplicationFactor != rule.Factor():
		r.problem(n, "replication_factor is %d, and racks adds up to %d; keep one of them",
			rule.ReplicationFactor, rule.Factor())
	case rule.ReplicationFactor > maxReplicas:
		r.problem(n, "replication_factor is over the limit of %s", units.Count(maxReplicas, "replica"))
	case rule.Factor() > maxReplicas:
		r.problem(n, "racks adds up to more than the limit of %s", units.Count(maxReplicas, "replica"))
	case rule.Racks != nil && rule.LeaderRacks != nil && !slices.ContainsFunc(rule.LeaderRacks, holds):
		r.problem(n, "no placement can meet this rule: its racks put no replica in leader_racks %s; %s",
			strings.Join(rule.LeaderRacks, ", "), Nearest(rule.LeaderRacks[0], slices.Sorted(maps.Keys(rule.Racks))))
	case inPool && holders < max(rule.Factor(), 1):
		r.problem(n, "no placement can meet this rule: it needs %s, and pool %q has %d that are not retired",
			units.Count(max(rule.Factor(), 1), "broker"), rule.Pool, holders)
	case inPool && leaders == 0:
		r.problem(n, "no placement can meet this rule: every broker of pool %q is demoted or retired, so none may lead",
			rule.Pool)
	}
}

func (r *reader) limits(n *yaml.Node, limits *Limits) {
	r.object(n, "limits", fields{
		"min_free": func(n *yaml.Node) { limits.MinFree = new(scalar(r, n, parsePercent)) },
		"replicas": into(r, &limits.Replicas, parseCount),
		"network":  into(r, &limits.Network, units.ParseRate),
	})
}

func (r *reader) runs(n *yaml.Node, runs *Runs) {
	r.object(n, "runs", fields{
		"window":        list(r, &runs.Windows, parseWindow),
		"throttle":      into(r, &runs.Throttle, rateFlag("auto", "off")),
		"headroom":      into(r, &runs.Headroom, rateFlag()),
		"disk_throttle": into(r, &runs.DiskThrottle, rateFlag("auto", "off")),
		"max_moves":     into(r, &runs.MaxMoves, parseCount),
		"max_latency":   into(r, &runs.MaxLatency, latencyFlag),
	})
	if len(runs.Windows) > window.MaxWindows {
		r.problem(n, "there are more windows than the limit of %d", window.MaxWindows)
	}
}

func (r *reader) heal(n *yaml.Node, heal *Heal) {
	dead, failed := &Repair{After: DefaultAfter, AtMost: 1}, &Repair{After: DefaultAfter}
	slow, balance := &Repair{After: DefaultSlowAfter}, &Balance{Outside: DefaultOutside}
	r.object(n, "heal", fields{
		"runs":       into(r, &heal.Runs, parseBool),
		"full_disks": into(r, &heal.FullDisks, parseBool),
		"placement":  into(r, &heal.Placement, parseBool),
		"leaders":    into(r, &heal.Leaders, parseBool),
		"dead_brokers": optional(r, &heal.DeadBrokers, dead, "dead_brokers", fields{
			"after":   into(r, &dead.After, units.ParseDuration),
			"at_most": into(r, &dead.AtMost, parseCount),
		}),
		"failed_disks": optional(r, &heal.FailedDisks, failed, "failed_disks", fields{
			"after": into(r, &failed.After, units.ParseDuration),
		}),
		"slow_brokers": optional(r, &heal.SlowBrokers, slow, "slow_brokers", fields{
			"after": into(r, &slow.After, units.ParseDuration),
		}),
		"refills": into(r, &heal.Refills, parseBool),
		"balance": optional(r, &heal.Balance, balance, "balance", fields{
			"outside":           into(r, &balance.Outside, parsePercent),
			"max_bytes_per_day": into(r, &balance.MaxBytesPerDay, parseBudget),
			"traffic":           into(r, &balance.Traffic, parseBool),
		}),
	})
}

// optional reads a part that is false, true for its defaults, or its settings. It sets target if the part is on.
func optional[T any](r *reader, target **T, settings *T, what string, known fields) func(*yaml.Node) {
	return func(n *yaml.Node) {
		if n.Kind != yaml.ScalarNode {
			r.object(n, what, known)
		} else if !scalar(r, n, parseBool) {
			return
		}
		*target = settings
	}
}
