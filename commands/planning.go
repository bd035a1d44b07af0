package commands

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/planner"
)

const planningCategory = "Planning:"

// planningFlags each ask for a plan to be made. --min-free is not among them: it also bears on plan files.
func planningFlags() []cli.Flag {
	const in = planningCategory
	return []cli.Flag{
		console.SwitchFlag(in, "rebalance", "balance fully, even beside --remove and the like"),
		listFlag(in, "topics", "move only these `TOPICS`: names or globs"),
		listFlag(in, "partitions", "move only these `PARTITIONS`: orders-3,orders-7"),
		listFlag(in, "exclude-topics", "leave these `TOPICS` where they are"),
		console.SwitchFlag(in, "exclude-internal", "leave Kafka's own topics where they are"),
		listFlag(in, "onto", "copy only to these brokers: `IDS`"),
		listFlag(in, "remove", "empty these `IDS`, or one disk: ID:/log/dir"),
		listFlag(in, "replace", "give one broker's replicas to another: `OLD=NEW`"),
		console.TextFlag(in, "replication-factor", "give every partition `N` replicas"),
		listFlag(in, "demote", "take leadership from these `IDS`"),
		console.SwitchFlag(in, "leaders-only", "even leaders, and copy nothing"),
		console.SwitchFlag(in, "bytes-only", "even disk use alone, in a few large moves"),
		console.SwitchFlag(in, "fix-racks", "only spread replicas over racks"),
		console.SwitchFlag(in, "fix-placement", "copy only what the policy and racks require",
			"replica-placement-only"),
		console.SwitchFlag(in, "disks", "even the log dirs inside each broker"),
		console.SwitchFlag(in, "traffic", "even writes and reads too"),
		console.LookbackFlag(in),
		console.PresetFlag(in, "tolerance", "`PERCENT` off the mean that is even", "5"),
		console.TextFlag(in, "max-bytes", "copy at most `SIZE`"),
	}
}

func minFreeFlag() cli.Flag {
	return console.PresetFlag(planningCategory, "min-free", "`PERCENT` of a disk to keep free", "20")
}

// lossFlag is not among the planning flags either.
func lossFlag() cli.Flag {
	return console.SwitchFlag(planningCategory, "accept-data-loss", "bring back empty what has lost every replica")
}

// planningWords returns the planning flags that were given, as they would be typed.
func planningWords(c *cli.Context) []string {
	var words []string
	for _, flag := range planningFlags() {
		name := flag.Names()[0]
		switch _, isList := flag.(*cli.StringSliceFlag); {
		case !c.IsSet(name):
		case isList:
			words = append(words, "--"+name, units.ShellWord(strings.Join(c.StringSlice(name), ",")))
		case console.TakesValue(flag):
			words = append(words, "--"+name, units.ShellWord(c.String(name)))
		case c.Bool(name):
			words = append(words, "--"+name)
		}
	}
	return words
}

func planningOptions(c *cli.Context) (planner.Options, error) {
	flags := flagReader{Context: c}
	o := planner.Options{
		Topics: flags.list("topics"), ExcludeTopics: flags.list("exclude-topics"),
		ExcludeInternal: c.Bool("exclude-internal"),
		Onto:            flags.ids("onto"), Demote: flags.ids("demote"),
		LeadersOnly: c.Bool("leaders-only"), BytesOnly: c.Bool("bytes-only"), FixRacks: c.Bool("fix-racks"),
		Disks: c.Bool("disks"), Rebalance: c.Bool("rebalance"), Traffic: c.Bool("traffic"),
		FixPlacement:      c.Bool("fix-placement"),
		AcceptLoss:        c.Bool("accept-data-loss"),
		ReplicationFactor: parsed(&flags, "replication-factor", parseCount),
		Tolerance:         parsed(&flags, "tolerance", units.ParsePercent),
		MinFree:           parsed(&flags, "min-free", units.ParsePercent),
		MaxBytes:          parsed(&flags, "max-bytes", units.ParseSize),
	}
	if c.IsSet("max-bytes") && o.MaxBytes == 0 {
		flags.fail("max-bytes", errors.New("0 allows no copy; use --leaders-only for that"))
	}
	for _, item := range flags.list("partitions") {
		tp, err := cluster.ParsePartition(item)
		flags.fail("partitions", err)
		o.Partitions = append(o.Partitions, tp)
	}
	slices.SortFunc(o.Partitions, cluster.TopicPartition.Compare)
	o.Partitions = slices.Compact(o.Partitions)
	for _, item := range flags.list("remove") {
		flags.fail("remove", addRemoval(&o, item))
	}
	for _, item := range flags.list("replace") {
		flags.fail("replace", addReplacement(&o, item))
	}
	slices.Sort(o.Remove)
	o.Remove = slices.Compact(o.Remove)
	return o, flags.err
}

func parseCount(text string) (int, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%q is not a whole number above zero", text)
	}
	return int(n), nil
}

func addRemoval(o *planner.Options, item string) error {
	brokers, dir, oneDisk := strings.Cut(item, ":")
	ids, err := units.ParseIDs(brokers)
	if !oneDisk {
		o.Remove = append(o.Remove, ids...)
		return err
	}
	if !path.IsAbs(dir) {
		return fmt.Errorf("%q names no log dir; write ID:/full/path, as kafka log-dirs shows it", item)
	}
	for _, id := range ids {
		o.RemoveDisks = append(o.RemoveDisks, planner.Disk{Broker: id, Dir: path.Clean(dir)})
	}
	return err
}

func addReplacement(o *planner.Options, item string) error {
	before, after, _ := strings.Cut(item, "=")
	old, badOld := units.ParseIDs(before)
	fresh, badFresh := units.ParseIDs(after)
	if badOld != nil || badFresh != nil || len(old) != len(fresh) {
		return fmt.Errorf("%q is not OLD=NEW, such as 3=7", item)
	}
	if o.Replace == nil {
		o.Replace = map[int32]int32{}
	}
	for i, id := range old {
		if _, twice := o.Replace[id]; twice {
			return fmt.Errorf("broker %d is replaced twice; name it once", id)
		}
		o.Replace[id] = fresh[i]
	}
	return nil
}
