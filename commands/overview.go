package commands

import "github.com/urfave/cli/v2"

// overview is what a bare `kafka` prints.
func (a *app) overview(c *cli.Context) error { return cli.ShowAppHelp(c) }
