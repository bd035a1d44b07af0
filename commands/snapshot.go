package commands

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/cluster"
	"kafka/internal/cluster/traffic"
	"kafka/internal/exit"
	"kafka/internal/formats/dump"
	"kafka/internal/formats/snapshot"
	"kafka/internal/formats/units"
	"kafka/internal/policies"
	"kafka/internal/runs"
)

func (a *app) snapshotCommand() *cli.Command {
	return &cli.Command{
		Name:      "snapshot",
		Usage:     "print the cluster as JSON, live or from Apache's output",
		ArgsUsage: "[FILE...]",
		UsageText: "kafka snapshot [FLAGS] [--from FILE...]",
		Description: `Prints the brokers, log directories, partitions and policy as one JSON document.
Give it to --snapshot to plan with no cluster at hand. It is also a reassignment
file, which puts every replica back where it is now.

With --from, no cluster is contacted. The files hold what kafka-topics
--describe and kafka-log-dirs --describe printed, or the current assignment from
kafka-reassign-partitions. Prompts and log lines may stay in them. Those tools
do not print racks, so name each with --rack. Notes on stderr say what else is
unknown.

Examples:
  kafka snapshot > before.json
  kafka snapshot --traffic > busy.json
  kafka snapshot --from topics.txt dirs.txt --rack a=1-3 --rack b=4-6 > c.json`,
		Flags: append([]cli.Flag{
			console.SwitchFlag("", "traffic", "record writes, reads and retention too"), console.LookbackFlag(""),
			repeatedFlag("from", "read the output of Apache's tools from each `FILE`"),
			repeatedFlag("rack", "with --from, a rack and its brokers: `NAME=IDS`"),
			console.PolicyFlag(""),
		}, console.MetricsFlags()...),
		Action: a.snapshot,
	}
}

// repeatedFlag keeps each use whole. A listFlag would split it at commas.
func repeatedFlag(name, usage string) cli.Flag {
	return &cli.GenericFlag{Name: name, Usage: usage, Value: &repeated{}}
}

func (a *app) snapshot(c *cli.Context) error {
	read := a.snapshotOfCluster
	switch {
	case c.IsSet("from") && c.Bool("traffic"):
		return exit.Usage.Errorf("Apache's tools print no rates, so --traffic needs a live cluster; drop it or --from")
	case c.IsSet("from"):
		read = a.snapshotOfDumps
	case c.Args().Present():
		return exit.Usage.Errorf("snapshot takes files only after --from, but got %q", c.Args().First())
	case c.IsSet("rack"):
		return exit.Usage.Errorf("--rack goes with --from; a live cluster reports its own racks")
	}
	state, err := read(c)
	if err != nil {
		return err
	}
	if state.PolicyUnread != nil {
		a.Warn("the policy is missing, so plans from this snapshot need --policy FILE: %v", state.PolicyUnread)
	}
	return snapshot.Write(a.Out.W, state)
}

func (a *app) snapshotOfCluster(c *cli.Context) (*cluster.Cluster, error) {
	_, state, err := a.survey(c, c.Bool("traffic"))
	if err != nil {
		return nil, err
	}
	for _, b := range state.Brokers {
		if b.LogDirsError != "" {
			a.Warn("broker %d did not list its log dirs, so their sizes are missing: %s", b.ID, b.LogDirsError)
		}
	}
	a.SayNotes(traffic.Notes(state))
	return state, nil
}

func (a *app) snapshotOfDumps(c *cli.Context) (*cluster.Cluster, error) {
	racks, err := parseRacks(*c.Generic("rack").(*repeated))
	if err != nil {
		return nil, exit.Usage.Errorf("--rack: %w", err)
	}
	standIn, err := a.StandIn(c)
	if err != nil {
		return nil, err
	}
	read, err := exit.UnlessInterrupted(c.Context, func() (dump.Result, error) {
		files, err := a.readDumps(slices.Concat(*c.Generic("from").(*repeated), c.Args().Slice()))
		if err != nil {
			return dump.Result{}, err
		}
		return dump.Parse(files, racks)
	})
	if err != nil {
		return nil, err
	}
	a.SayNotes(read.Notes)
	return read.Cluster, (&policies.Source{StandIn: standIn, Warn: a.Warn}).Load(c.Context, read.Cluster)
}

func (a *app) readDumps(paths []string) (files []dump.File, _ error) {
	total := 0
	for _, path := range paths {
		name, text, err := a.ReadText(path)
		if err != nil {
			return nil, err
		}
		total += len(text)
		if total > dump.MaxBytes {
			return nil, exit.Refuse("%s takes the files past the limit of %d MiB together", name, dump.MaxBytes>>20)
		}
		files = append(files, dump.File{Name: name, Text: text})
	}
	return files, nil
}

// parseRacks returns each broker's rack, from values like "east=1,2,5-8".
func parseRacks(values []string) (map[int32]string, error) {
	racks := map[int32]string{}
	for _, value := range values {
		name, list, _ := strings.Cut(value, "=")
		name = strings.TrimSpace(name)
		if name == "" || strings.Count(value, "=") != 1 {
			return nil, fmt.Errorf("%q is not NAME=IDS; give the flag once for each rack, as in --rack a=1,2", value)
		}
		ids, err := units.ParseIDs(list)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			if other, taken := racks[id]; taken && other != name {
				return nil, fmt.Errorf("broker %d is in both %q and %q, and a broker has one rack", id, other, name)
			}
			racks[id] = name
		}
	}
	return racks, nil
}

// parseSnapshot reads the file of --snapshot. Output of Apache's tools gets the command that converts it.
func parseSnapshot(name string, text []byte) (*cluster.Cluster, error) {
	state, err := snapshot.Parse(name, text)
	if err != nil && dump.Recognize(text) {
		return nil, exit.Refuse("%s is not a snapshot, but the output of Apache's tools or a plan; make a snapshot "+
			"with `kafka snapshot --from %s > cluster.json`", name, units.ShellWord(name))
	}
	return state, exit.With(exit.BadInput, err)
}

// survey observes everything, and if asked the rates too.
func (a *app) survey(c *cli.Context, rates bool) (name string, state *cluster.Cluster, err error) {
	err = a.InSession(c, func(s *runs.Session) error {
		name = s.Name
		state, err = s.SurveyWithPolicy(c.Context, rates)
		return err
	})
	return name, state, err
}
