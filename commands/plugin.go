package commands

import (
	"github.com/urfave/cli/v2"

	"kafka/internal/exit"
)

// runPlugin handles a name that is no command of ours. c holds the global flags before it.
func (a *app) runPlugin(_ *cli.Context, name string, _ []string) error {
	return exit.Refuse("there is no command %q; run kafka for the list", name)
}
