// Package policy reads and writes what the operators want of a cluster: pools of
// brokers, rules for topics, limits, and defaults for runs.
package policy

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"time"

	"kafka/internal/formats/units"
)

const version = 1

// Policy is a policy file's content. Nil stands for none. Lists of ids are sorted.
type Policy struct {
	// ClusterID names the only cluster that takes this policy, or is "".
	ClusterID string
	// Pools sets brokers apart: only topics that name a pool live there.
	Pools  map[string][]int32
	Topics []Rule
	// Demoted brokers are nobody's preferred leader, and Retired ones are to hold nothing.
	Demoted, Retired []int32
	Limits           Limits
	Runs             Runs
	Heal             Heal

	// File names the policy in messages, and Text is how it was written, comments and all.
	File, Text string
	// Lines has the line of each key at the top, and of each pool as "pools.NAME".
	Lines map[string]int
}

// Rule says where some topics live.
type Rule struct {
	// Match holds names and globs. It is empty for a rule that a topic's own config sets.
	Match []string `json:"match"`
	Pool  string   `json:"pool,omitempty"`
	// Racks has the replicas in each rack, none of them zero.
	Racks       map[string]int `json:"racks,omitempty"`
	LeaderRacks []string       `json:"leader_racks,omitempty"`
	// ReplicationFactor is 0 unless the rule states it. Factor also reads Racks.
	ReplicationFactor int `json:"replication_factor,omitempty"`
	// Pinned topics are never balanced, but are repaired, drained and demoted like any other.
	Pinned bool `json:"pinned,omitempty"`
	// Frozen topics are never moved or reordered, but count as load.
	Frozen bool `json:"frozen,omitempty"`
	Line   int  `json:"-"`
}

// Limits hold for each broker. Zero or nil means that the policy sets none.
type Limits struct {
	MinFree  *float64 // a fraction of each disk
	Replicas int
	Network  int64 // bytes per second, each way
}

// Runs has defaults for the flags of the same names. The texts are as they would be typed.
type Runs struct {
	Windows      []string
	Throttle     string
	Headroom     string
	DiskThrottle string
	MaxMoves     int
	MaxLatency   string
}

// Heal says what may be mended unasked. False or nil is off.
type Heal struct {
	Runs, FullDisks, Placement, Leaders, Refills bool
	DeadBrokers, FailedDisks, SlowBrokers        *Repair
	Balance                                      *Balance
}

// Repair says when the replicas of dead brokers or failed disks are made again elsewhere, or when a slow
// broker is demoted.
type Repair struct {
	After  time.Duration
	AtMost int // brokers that may be dead at once; 0 for disks
}

// Balance says when a cluster is rebalanced unasked.
type Balance struct {
	Outside        float64 // the fraction by which a broker may be off its share
	MaxBytesPerDay int64   // 0 for no limit
	Traffic        bool
}

// MinFree returns the fraction of each disk to keep free, or the default if the policy names none.
func (p *Policy) MinFree(otherwise float64) float64 {
	if p == nil || p.Limits.MinFree == nil {
		return otherwise
	}
	return *p.Limits.MinFree
}

// RuleFor returns the first rule that matches a topic, or nil.
func (p *Policy) RuleFor(topic string) *Rule {
	if p == nil {
		return nil
	}
	for i := range p.Topics {
		for _, pattern := range p.Topics[i].Match {
			if Matches(pattern, topic) {
				return &p.Topics[i]
			}
		}
	}
	return nil
}

// Matches reports whether a name or glob of a rule stands for the topic.
func Matches(pattern, topic string) bool {
	// Every topic meets every rule, and most differ in the plain text at one end.
	for i := 0; i < len(pattern) && !isWild(pattern[i]); i++ {
		if i == len(topic) || pattern[i] != topic[i] {
			return false
		}
	}
	for i := 1; i <= len(pattern) && !isWild(pattern[len(pattern)-i]); i++ {
		if i > len(topic) || pattern[len(pattern)-i] != topic[len(topic)-i] {
			return false
		}
	}
	matches, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), topic)
	return matches
}

func isWild(c byte) bool { return c == '*' || c == '?' || c == '[' || c == ']' }

// Factor returns the replication factor that the rule states or its racks add up to, or 0 if it has neither.
func (r *Rule) Factor() (sum int) {
	if r == nil {
		return 0
	}
	for _, count := range r.Racks {
		sum += count
	}
	return cmp.Or(sum, r.ReplicationFactor)
}

// String names the rule in a message.
func (r *Rule) String() string {
	if len(r.Match) == 0 {
		return "the topic's " + ConstraintsKey
	}
	name := "the rule for " + units.Some(r.Match, 2)
	if r.Line > 0 {
		name += fmt.Sprintf(" (line %d)", r.Line)
	}
	return name
}
