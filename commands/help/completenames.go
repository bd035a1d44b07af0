package help

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/lists"
	"kafka/internal/runs/journal"
	"kafka/internal/statedir"
	"kafka/render"
)

// completionPatience is how long a person waits at the prompt for a cluster that is away.
const completionPatience = time.Second

// observe reads the cluster that the line names. On any failure it returns an empty one.
func (c completer) observe() *cluster.Cluster {
	ctx, cancel := context.WithTimeout(c.ctx, completionPatience)
	defer cancel()
	// Reading files and logging in to a KDC do not watch the context.
	state, _ := exit.UnlessInterrupted(ctx, func() (*cluster.Cluster, error) { return c.tryToObserve(ctx), nil })
	return cmp.Or(state, &cluster.Cluster{})
}

func (c completer) tryToObserve(ctx context.Context) *cluster.Cluster {
	set := flag.NewFlagSet("", flag.ContinueOnError)
	for _, global := range console.GlobalFlags() {
		name := global.Names()[0]
		_ = global.Apply(set) // these have no default that could be wrong
		if value, given := c.given[name]; given && name != "timeout" {
			_ = set.Set(name, value) // any text will do
		}
	}
	line := cli.NewContext(c.program, set, nil)
	line.Context = ctx
	silent := console.App{Err: render.NewTerminal(io.Discard)}
	link, err := silent.Connect(line)
	if err != nil {
		return nil
	}
	defer link.Close()
	state, _ := link.Observe(ctx, cluster.Scope{SkipMoves: true})
	if state != nil { // nobody moves our own topics by hand
		state.Partitions = lists.Filter(state.Partitions,
			func(p cluster.Partition) bool { return !cluster.IsOwnTopic(p.Topic) })
	}
	return state
}

// partitions offers "orders-" first, and its partitions once that has been typed.
func (c completer) partitions() []candidate {
	var names []string
	for _, p := range c.observe().Partitions {
		name := p.Topic + "-"
		if strings.HasPrefix(c.stem, name) {
			name += fmt.Sprint(p.Partition)
		}
		names = append(names, name)
	}
	return plainWords(slices.Compact(names)...)
}

func (c completer) brokers(suffix string) []candidate {
	var ids []candidate
	for _, b := range c.observe().Brokers {
		note := b.Address
		if b.Rack != "" {
			note += " in rack " + b.Rack
		}
		if b.Down {
			note = "down"
		}
		ids = append(ids, candidate{fmt.Sprint(b.ID, suffix), render.Text(note)})
	}
	return ids
}

// runIDs lists each cluster's runs, newest first.
func runIDs() []candidate {
	var ids []candidate
	dirs, _ := statedir.All()
	for _, dir := range dirs {
		runs, _ := journal.IDs(dir)
		for _, id := range slices.Backward(runs) {
			if run, err := journal.Read(dir, id); err == nil {
				ids = append(ids, candidate{run.ID, render.Text(run.Request)})
			}
		}
	}
	return ids
}
