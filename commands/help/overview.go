package help

import (
	"errors"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/commands/internal/console"
	"kafka/internal/connect/discovery"
	"kafka/internal/connect/plugin"
	"kafka/internal/lists"
	"kafka/render"
)

// overviewReport is the JSON of a bare `kafka`.
type overviewReport struct {
	Commands []commandSummary `json:"commands"`
	Plugins  []plugin.Plugin  `json:"plugins"`
	// Connection is null if there is none, and Problem then says why.
	Connection *discovery.Report `json:"connection"`
	Problem    string            `json:"problem,omitempty"`

	cluster string
}

type commandSummary struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
}

// Overview is what a bare `kafka` prints. Having no cluster is no error here.
func Overview(a *console.App, c *cli.Context) error {
	flags, err := console.DiscoveryFlags(c)
	if err != nil {
		return err
	}
	var report overviewReport
	for _, command := range c.App.VisibleCommands() {
		if command.Name != "help" {
			report.Commands = append(report.Commands, commandSummary{command.Name, command.Usage})
		}
	}
	report.Plugins = listPlugins(c.App)

	found, err := discovery.Find(discovery.ThisHost(), flags)
	if err == nil {
		report.Connection, report.cluster = new(found.Report()), found.String()
	} else if _, none := errors.AsType[*discovery.NotFoundError](err); none {
		report.Problem = "none found; give --bootstrap-server HOST:PORT. `kafka connection` lists where it looked."
	} else {
		report.Problem = err.Error()
	}
	return a.Show(c, report, report.print)
}

func (r overviewReport) print(t render.Terminal) {
	render.Say(t, "kafka moves Apache Kafka partitions safely.")
	render.Say(t, "")
	rows := lists.Map(r.Commands, func(c commandSummary) []string { return []string{c.Name, c.Summary} })
	render.Table(t, []string{"COMMAND", "JOB"}, rows)
	render.Say(t, "")
	if len(r.Plugins) > 0 {
		names := lists.Map(r.Plugins, func(p plugin.Plugin) string { return p.Name })
		render.Say(t, "Plugins: "+strings.Join(names, ", "))
		render.Say(t, "")
	}
	for line := range strings.SplitSeq("Cluster: "+r.cluster+r.Problem, "\n") {
		render.Say(t, line)
	}
	render.Say(t, "Usage: kafka COMMAND [FLAGS]. `kafka COMMAND --help` lists the flags.")
}
