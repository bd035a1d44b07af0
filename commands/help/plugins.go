package help

import (
	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/connect/plugin"
	"kafka/internal/lists"
	"kafka/render"
)

// listPlugins returns the plugins that `kafka NAME` runs. A built-in command wins over a plugin of its name.
func listPlugins(program *cli.App) []plugin.Plugin {
	reachable := func(p plugin.Plugin) bool { return program.Command(p.Name) == nil }
	return append([]plugin.Plugin{}, lists.Filter(plugin.List(), reachable)...)
}

// Plugins returns `kafka plugins`.
func Plugins(a *console.App) *cli.Command {
	return &cli.Command{
		Name:  "plugins",
		Usage: "list the plugins",
		Description: `Lists the programs named kafka-NAME or kafka-NAME.sh that you can run as kafka
NAME, such as Apache's kafka-topics.sh. A program that has the name of a
built-in command is left out, because the built-in command wins. No broker is
contacted.

Examples:
  kafka plugins`,
		Action: func(c *cli.Context) error {
			plugins := listPlugins(c.App)
			return a.Show(c, map[string]any{"plugins": plugins}, func(t render.Terminal) {
				if len(plugins) == 0 {
					render.Say(t, "There is no program named kafka-NAME on PATH or in a Kafka installation.")
					return
				}
				rows := lists.Map(plugins, func(p plugin.Plugin) []string { return []string{p.Name, p.Path} })
				render.Table(t, []string{"PLUGIN", "PATH"}, rows)
			})
		},
	}
}
