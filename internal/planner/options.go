package planner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// Disk names one log dir of one broker.
type Disk = cluster.BrokerDir

// Options are the planning flags.
type Options struct {
	// Topics and ExcludeTopics hold names or globs. No Topics means all.
	Topics, ExcludeTopics []string
	ExcludeInternal       bool
	// Partitions, if any, are the only ones that may change. Keep lists some that stay as they are, and count as load.
	Partitions, Keep []cluster.TopicPartition `json:",omitempty"`

	Onto, Remove, Demote []int32
	RemoveDisks          []Disk
	Replace              map[int32]int32 // old -> new
	ReplicationFactor    int             // 0 keeps each partition's own

	LeadersOnly, BytesOnly, FixRacks, Disks, Rebalance, Traffic bool

	// FixPlacement copies what the policy and the rack rule require.
	FixPlacement bool `json:",omitempty"`
	// SpreadTies is for plans that are made one after another and run together.
	SpreadTies bool `json:",omitempty"`

	// Relieve, unless 0, takes the fewest bytes off each disk under MinFree that leave it this fraction free.
	Relieve float64 `json:",omitempty"`

	// AsMuchAsFits empties brokers and log dirs as far as room and the rules allow, the least protected partitions
	// first, where the job would be refused. Result.Left has the rest. It includes KeepFactors.
	AsMuchAsFits bool `json:",omitempty"`
	// KeepFactors leaves a partition the replicas that it has beyond the policy's replication factor.
	KeepFactors bool `json:",omitempty"`

	// AcceptLoss lets a lost partition leave the brokers and disks that are being emptied.
	AcceptLoss bool

	IgnoreRacks bool
	Tolerance   float64 // a fraction
	MaxBytes    int64   // 0 is no limit
	MinFree     float64 // a fraction
}

// A job says which replicas may be copied beyond those that the flags require.
type job int

const (
	narrowJob    job = iota // none
	fillJob                 // those that fill the brokers in Onto
	rebalanceJob            // any
)

// requiresCopies reports whether the flags name changes to which brokers hold what.
func (o *Options) requiresCopies() bool {
	return o.drains() || o.ReplicationFactor > 0 || o.FixRacks || o.FixPlacement || o.Relieve > 0
}

// drains reports whether the flags name a broker or a log dir to be emptied.
func (o *Options) drains() bool { return len(o.Remove)+len(o.RemoveDisks)+len(o.Replace) > 0 }

func (o *Options) keepsFactors() bool { return o.KeepFactors || o.AsMuchAsFits }

// job keeps a narrow job narrow beside any flag but --rebalance.
func (o *Options) job() job {
	switch {
	case o.Rebalance && !o.LeadersOnly:
		return rebalanceJob
	case o.LeadersOnly || o.requiresCopies() || o.Disks || len(o.Demote) > 0:
		return narrowJob
	case len(o.Onto) > 0:
		return fillJob
	}
	return rebalanceJob
}

// Rebalances reports whether the job may copy any replica to any broker.
func (o *Options) Rebalances() bool { return o.job() == rebalanceJob }

// OnlyDemotes reports whether the job reorders replicas for Demote, and does nothing else.
func (o *Options) OnlyDemotes() bool {
	return len(o.Demote) > 0 && !o.Rebalance && !o.requiresCopies() && !o.Disks
}

func (o *Options) replaced() []int32 { return slices.Sorted(maps.Keys(o.Replace)) }

func (o *Options) check(c *cluster.Cluster) error {
	if err := cmp.Or(o.checkValues(), o.checkNames(c)); err != nil {
		return err
	}
	return o.checkRoles(c)
}

func (o *Options) checkValues() error {
	switch {
	case !(o.Tolerance >= 0 && o.Tolerance < 1):
		return errors.New("--tolerance must be at least 0 and under 100 percent")
	case !(o.MinFree >= 0 && o.MinFree < 1):
		return errors.New("--min-free must be at least 0 and under 100 percent")
	case o.MaxBytes < 0:
		return errors.New("--max-bytes must be more than 0")
	case o.ReplicationFactor < 0:
		return errors.New("--replication-factor must be 1 or more")
	case o.BytesOnly && o.Traffic:
		return errors.New("--bytes-only leaves traffic as it is, and --traffic evens it; drop one of them")
	case o.FixRacks && o.IgnoreRacks:
		return errors.New("--fix-racks cannot work while racks are ignored; drop one of them")
	case len(o.Demote) > 0 && (len(o.Onto) > 0 || o.BytesOnly) && !o.Rebalance && !o.requiresCopies() && !o.Disks &&
		!o.LeadersOnly:
		return errors.New("--demote copies nothing, so --onto and --bytes-only have nothing to narrow; " +
			"drop them, or add --rebalance")
	}
	for _, copying := range []struct {
		flag  string
		given bool
	}{
		{"--onto", len(o.Onto) > 0}, {"--remove", len(o.Remove)+len(o.RemoveDisks) > 0},
		{"--replace", len(o.Replace) > 0},
		{"--replication-factor", o.ReplicationFactor > 0}, {"--bytes-only", o.BytesOnly}, {"--fix-racks", o.FixRacks},
		{"--fix-placement", o.FixPlacement},
		{"--disks", o.Disks},
	} {
		if o.LeadersOnly && copying.given {
			return fmt.Errorf("--leaders-only keeps every replica where it is, and %s changes that; drop one of them",
				copying.flag)
		}
	}
	return nil
}

func (o *Options) checkNames(c *cluster.Cluster) error {
	withDisks := lists.Map(o.RemoveDisks, func(d Disk) int32 { return d.Broker })
	for _, named := range []struct {
		flag string
		ids  []int32
	}{
		{"--onto", o.Onto}, {"--remove", o.Remove}, {"--remove", withDisks}, {"--demote", o.Demote},
		{"--replace", o.replaced()}, {"--replace", slices.Sorted(maps.Values(o.Replace))},
	} {
		for _, id := range named.ids {
			if c.Broker(id) == nil {
				return fmt.Errorf("%s names broker %d, which the cluster does not have; "+
					"`kafka status` lists those that it has", named.flag, id)
			}
		}
	}
	for _, tp := range o.Partitions {
		switch existing := c.PartitionsOf(tp.Topic); {
		case len(existing) == 0:
			return fmt.Errorf("--partitions names %s, and there is no topic %q; %s",
				tp, tp.Topic, c.HintFor(tp.Topic, c.TopicNames()))
		case c.Partition(tp) == nil:
			return fmt.Errorf("--partitions names %s, and the topic's last is %s; name another",
				tp, existing[len(existing)-1].TopicPartition)
		}
	}
	for _, d := range o.RemoveDisks {
		b := c.Broker(d.Broker)
		if b.LogDirs == nil {
			return fmt.Errorf("--remove names a log dir of broker %d, whose log dirs are unknown; "+
				"bring it up, or empty it whole with --remove %d", b.ID, b.ID)
		}
		if b.LogDir(d.Dir) == nil {
			paths := lists.Map(b.LogDirs, func(dir cluster.LogDir) string { return dir.Path })
			return fmt.Errorf("--remove names log dir %q, which broker %d does not have; it has %s",
				d.Dir, b.ID, units.Some(paths, 12))
		}
	}
	return nil
}

// checkRoles refuses brokers that are told to receive, and cannot.
func (o *Options) checkRoles(c *cluster.Cluster) error {
	rules := placement.Of(c)
	canReceive := func(flag string, id int32) error {
		_, replaced := o.Replace[id]
		switch b := c.Broker(id); {
		case replaced || slices.Contains(o.Remove, id):
			return fmt.Errorf("%s sends replicas to broker %d, which is also to be emptied; name it once", flag, id)
		case c.Policy != nil && slices.Contains(c.Policy.Retired, id):
			return fmt.Errorf("%s sends replicas to broker %d, which the policy has retired; name another", flag, id)
		case slices.Contains(c.Retiring, id):
			return fmt.Errorf("%s sends replicas to broker %d, which is being retired; name another, "+
				"or take that back with kafka retire --undo %[2]d", flag, id)
		case b.Down:
			return fmt.Errorf("%s sends replicas to broker %d, which is down; start it, or name another", flag, id)
		case b.LogDirs != nil &&
			!slices.ContainsFunc(b.LogDirs, func(d cluster.LogDir) bool { return o.isOpen(id, d) }):
			return fmt.Errorf("%s sends replicas to broker %d, whose log dirs are all cordoned, "+
				"offline or to be emptied; name another", flag, id)
		case slices.ContainsFunc(rules.Nodes(nil, []int32{id}), rules.Barred):
			return fmt.Errorf("%s sends replicas to broker %d, which is marked to get none; name another, "+
				"or lift the mark with kafka release %[2]d", flag, id)
		}
		return nil
	}
	for _, id := range o.Onto {
		if err := canReceive("--onto", id); err != nil {
			return err
		}
	}
	for _, old := range o.replaced() {
		id := o.Replace[old]
		if err := canReceive("--replace", id); err != nil {
			return err
		}
		if slices.Contains(o.Remove, old) {
			return fmt.Errorf("broker %d is in both --remove and --replace; name it once", old)
		}
		if len(o.Onto) > 0 && !slices.Contains(o.Onto, id) {
			return fmt.Errorf("--replace sends replicas to broker %d, which --onto leaves out; add it there", id)
		}
	}
	return nil
}

func (o *Options) empties(broker int32, dir string) bool {
	return slices.Contains(o.RemoveDisks, Disk{Broker: broker, Dir: dir})
}

// isOpen reports whether a log dir may receive logs.
func (o *Options) isOpen(broker int32, d cluster.LogDir) bool {
	return placement.TakesLogs(d) && !o.empties(broker, d.Path)
}

// internalTopics serves for snapshots that do not mark them.
var internalTopics = []string{"__consumer_offsets", "__transaction_state", "__share_group_state"}

// SelectedTopics says of each topic whether the topic flags let it change.
func SelectedTopics(c *cluster.Cluster, o *Options) (map[string]bool, error) {
	chosen, err := c.MatchTopics(o.Topics)
	if err != nil {
		return nil, fmt.Errorf("--topics: %w", err)
	}
	for _, pattern := range o.ExcludeTopics {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("--exclude-topics: %q is not a name or a glob; check its brackets", pattern)
		}
	}
	// An exclusion that matches nothing gets only a warning, since one runbook serves many clusters.
	excluded, _ := c.MatchTopics(o.ExcludeTopics)
	for _, name := range c.TopicNames() {
		internal := c.Topics[name].Internal || slices.Contains(internalTopics, name)
		chosen[name] = (len(o.Topics) == 0 || chosen[name]) && !excluded[name] && (!o.ExcludeInternal || !internal)
	}
	return chosen, nil
}

// Selection returns the test of whether the topic flags and Partitions let a partition change.
func Selection(c *cluster.Cluster, o *Options) (func(cluster.TopicPartition) bool, error) {
	topics, err := SelectedTopics(c, o)
	named := lists.Set(o.Partitions)
	return func(tp cluster.TopicPartition) bool { return topics[tp.Topic] && (len(named) == 0 || named[tp]) }, err
}

// selection says in words what the job is narrowed to, and by which flags.
func (o *Options) selection() (what, flags string) {
	if len(o.Partitions) > 0 {
		return "partitions", "--partitions"
	}
	return "topics", "the topic flags"
}
