package apache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kafka/commands/apache/dropin"
	"kafka/commands/internal/console"
	"kafka/internal/cluster"
	"kafka/internal/formats/planfile"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/render"
	"kafka/wire"
)

const (
	planFileFlag     = "reassignment-json-file"
	topicsFileFlag   = "topics-to-move-json-file"
	diskThrottleFlag = "replica-alter-log-dirs-throttle"
	keepCountFlag    = "disallow-replication-factor-change"
	controllerFlag   = "bootstrap-controller"
)

// ReassignPartitions returns the stand-in for kafka-reassign-partitions.sh.
func ReassignPartitions(a *console.App) *cli.Command {
	const actions = "Actions:"
	return tool(a, reassignPartitions, &cli.Command{
		Name:  "reassign-partitions",
		Usage: "stand in for Apache's kafka-reassign-partitions.sh",
		Description: `Takes Apache's flags, prints its lines and keeps its exit codes, so that old
runbooks work. --execute never asks or paces, and throttles only when told;
kafka history lists it and kafka rollback undoes it. --verify exits 0 whether
the plan is moving, done or not met. Every error exits 1.

Examples:
  kafka reassign-partitions --list
  kafka reassign-partitions --execute --reassignment-json-file plan.json
  kafka reassign-partitions --verify --reassignment-json-file plan.json`,
		Flags: []cli.Flag{
			console.SwitchFlag(actions, "generate", "print the current and a proposed assignment"),
			console.SwitchFlag(actions, "execute", "submit a plan and return"),
			console.SwitchFlag(actions, "verify", "compare with a plan, and clear throttles when done"),
			console.SwitchFlag(actions, "cancel", "cancel a plan's moves, and clear their throttles"),
			console.SwitchFlag(actions, "list", "show the moves in flight"),
			console.TextFlag("", planFileFlag, "the plan's `FILE`"),
			console.TextFlag("", topicsFileFlag, "`FILE` of topics to generate for"),
			console.TextFlag("", "broker-list", "brokers to generate for: `IDS`"),
			console.SwitchFlag("", "disable-rack-aware", "generate without regard to racks"),
			console.SwitchFlag("", "additional", "execute beside moves, or change the rate"),
			numberFlag("throttle", "`BYTES` a second between brokers", -1),
			numberFlag(diskThrottleFlag, "`BYTES` a second between disks", -1),
			numberFlag("timeout", "`MS` for log dir moves to begin", 10000),
			console.SwitchFlag("", keepCountFlag, "refuse a changed replica count"),
			console.SwitchFlag("", "preserve-throttles", "clear no throttle"),
			console.PolicyFlag(""),
			console.TextFlag(console.ConnectionFlags, controllerFlag, "controllers to --list from: `HOST:PORT,...`"),
			zooKeeperFlag(),
		},
	})
}

// reassignMode is one action of kafka-reassign-partitions, with the flags that it takes.
type reassignMode struct {
	name          string
	needs, allows []string
	run           func(*call) error
}

var reassignModes = []reassignMode{
	{"generate", []string{topicsFileFlag, "broker-list"}, []string{"disable-rack-aware", "policy"}, (*call).generate},
	{"execute", []string{planFileFlag},
		[]string{"additional", "throttle", diskThrottleFlag, "timeout", keepCountFlag, "policy"}, (*call).execute},
	{"verify", []string{planFileFlag}, []string{"preserve-throttles"}, (*call).verify},
	{"cancel", []string{planFileFlag}, []string{"preserve-throttles", "timeout", controllerFlag}, (*call).cancel},
	{"list", nil, []string{controllerFlag}, (*call).list},
}

// call is one call of kafka reassign-partitions.
type call struct {
	*console.App
	c *cli.Context
	// dirPatience is how long moves between log dirs may take to begin.
	dirPatience time.Duration
}

func reassignPartitions(a *console.App, c *cli.Context) error {
	mode, err := chooseReassignMode(c)
	if err != nil {
		return usage(c, "%v", err)
	}
	patience := time.Duration(min(number(c, "timeout"), math.MaxInt32)) * time.Millisecond
	return failOnStdout(a, c, mode.run(&call{App: a, c: withRequestTimeout(c), dirPatience: patience}))
}

func chooseReassignMode(c *cli.Context) (mode reassignMode, err error) {
	chosen := lists.Filter(reassignModes, func(m reassignMode) bool { return c.IsSet(m.name) })
	if len(chosen) != 1 {
		return mode,
			errors.New("the command must include exactly one action: --generate, --execute, --verify, --cancel, --list")
	}
	mode = chosen[0]
	for _, name := range mode.needs {
		if strings.TrimSpace(c.String(name)) == "" {
			return mode, fmt.Errorf("--%s needs --%s, with a value", mode.name, name)
		}
	}
	for _, other := range reassignModes {
		for _, name := range slices.Concat(other.needs, other.allows) {
			if c.IsSet(name) && !slices.Contains(mode.needs, name) && !slices.Contains(mode.allows, name) {
				return mode, fmt.Errorf("--%s cannot be used with --%s", name, mode.name)
			}
		}
	}
	switch {
	case !c.IsSet(controllerFlag):
	case c.IsSet("bootstrap-server") || c.IsSet("zookeeper"):
		err = errors.New("--bootstrap-controller cannot go with --bootstrap-server or --zookeeper; give one of them")
	case strings.TrimSpace(c.String(controllerFlag)) == "":
		err = errors.New("--bootstrap-controller needs a value")
	case mode.name == "cancel":
		err = errors.New("--bootstrap-controller cannot cancel, since controllers do not show whether that is safe; " +
			"use --bootstrap-server")
	}
	return mode, err
}

func (r *call) list() error {
	moves, err := r.moves()
	if err == nil {
		render.ApacheMoves(r.Out.W, moves)
	}
	return err
}

func (r *call) moves() ([]cluster.Partition, error) {
	if r.c.IsSet(controllerFlag) {
		return r.movesFromController()
	}
	link, err := r.Connect(r.c)
	if err != nil {
		return nil, err
	}
	defer link.Close()
	return link.Moves(r.c.Context)
}

func (r *call) movesFromController() ([]cluster.Partition, error) {
	// Discovery then treats the address as any that a flag names, and keeps other clusters' credentials from it.
	if err := r.c.Set("bootstrap-server", r.c.String(controllerFlag)); err != nil {
		return nil, err
	}
	found, err := r.Discover(r.c)
	if err != nil {
		return nil, err
	}
	config, err := r.WireConfig(r.c, found)
	if err != nil {
		return nil, err
	}
	return wire.MovesFromController(r.c.Context, config)
}

func (r *call) execute() error {
	e := dropin.Execution{
		File: r.c.String(planFileFlag), Rate: number(r.c, "throttle"), DiskRate: number(r.c, diskThrottleFlag),
		Additional: r.c.Bool("additional"), KeepCount: r.c.Bool(keepCountFlag), DirPatience: r.dirPatience,
	}
	if e.Rate == 0 || e.DiskRate == 0 {
		return errors.New("nothing would ever be copied at a throttle of 0; give bytes a second, or -1 for none")
	}
	entries, err := console.ReadWith(r.App, e.File, planfile.Parse)
	if err != nil || len(entries) == 0 {
		return cmp.Or(err,
			errors.New("Partition reassignment list cannot be empty")) //nolint:staticcheck // Apache's words
	}
	return inSession(r.App, r.c, func(t dropin.Tool) error { return t.Execute(r.c.Context, entries, e) })
}

func (r *call) verify() error { return r.withPlan(dropin.Tool.Verify) }
func (r *call) cancel() error { return r.withPlan(dropin.Tool.Cancel) }

func (r *call) withPlan(do func(dropin.Tool, context.Context, []planfile.Entry, bool) error) error {
	entries, err := console.ReadWith(r.App, r.c.String(planFileFlag), planfile.Parse)
	if err != nil {
		return err
	}
	return inSession(r.App, r.c, func(t dropin.Tool) error {
		return do(t, r.c.Context, entries, r.c.Bool("preserve-throttles"))
	})
}

func (r *call) generate() error {
	brokers, err := units.ParseIDs(r.c.String("broker-list"))
	if err != nil {
		return fmt.Errorf("--broker-list: %w", err)
	}
	topics, err := console.ReadWith(r.App, r.c.String(topicsFileFlag), planfile.ParseTopics)
	if err != nil {
		return err
	}
	return inSession(r.App, r.c, func(t dropin.Tool) error {
		return t.Generate(r.c.Context, topics, brokers, r.c.Bool("disable-rack-aware"))
	})
}
