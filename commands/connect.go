package commands

import (
	"cmp"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/internal/exit"
	"kafka/wire"
)

// link is an open connection. The caller closes it.
type link struct {
	*wire.Client
	// name is the line that tells which cluster a preview is about.
	name string
}

// connect finds the cluster from the global flags, and dials it.
func (a *app) connect(c *cli.Context) (*link, error) {
	servers := cmp.Or(c.String("bootstrap-server"), os.Getenv("KAFKA_BOOTSTRAP_SERVERS"))
	if servers == "" {
		return nil, exit.Refuse("no cluster found; give --bootstrap-server HOST:PORT, or set KAFKA_BOOTSTRAP_SERVERS")
	}
	config := wire.Config{Bootstrap: strings.Split(servers, ","), Timeout: c.Duration("timeout")}
	if c.Bool("verbose") {
		config.Trace = a.err.W
	}
	client, err := wire.Dial(c.Context, config)
	if err != nil {
		return nil, err
	}
	return &link{Client: client, name: "Cluster " + client.ClusterID() + " at " + servers}, nil
}
