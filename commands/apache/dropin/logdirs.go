package dropin

import (
	"context"
	"errors"
	"fmt"
	"io"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/render"
	"kafka/wire"
)

// DescribeLogDirs prints what the brokers (nil: all) hold of the topics (nil: all).
func DescribeLogDirs(
	ctx context.Context, client *wire.Client, out, errs io.Writer, brokers []int32, topics []string,
) error {
	live := client.LiveBrokers()
	if absent := cluster.Without(brokers, live); len(absent) > 0 {
		fmt.Fprintf(errs, "ERROR: The given brokers do not exist from --broker-list: %s. "+
			"Current existent brokers: %s\n", units.IDs(absent), units.IDs(live))
		return exit.Silently(exit.Failed)
	}
	if brokers == nil {
		brokers = live
	}
	render.ApacheText(out, "Querying brokers for log directories information")
	state, err := client.ObserveLogs(ctx, brokers, topics)
	if err != nil {
		return err
	}
	for _, b := range state.Brokers {
		if b.LogDirsError != "" {
			err = errors.Join(err, fmt.Errorf("broker %d did not list its log dirs: %s; "+
				"leave it out with --broker-list", b.ID, b.LogDirsError))
		}
	}
	if err != nil {
		return err
	}
	return render.ApacheLogDirs(out, state)
}
