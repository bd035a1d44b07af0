package commands

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"kafka/render"
)

func (a *app) connectionCommand() *cli.Command {
	return &cli.Command{
		Name:  "connection",
		Usage: "show the connection settings, and where each came from",
		Action: func(c *cli.Context) error {
			render.Say(a.out, cmp.Or(c.String("bootstrap-server"), os.Getenv("KAFKA_BOOTSTRAP_SERVERS")))
			return nil
		},
	}
}
