package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/internal/connect/discovery"
	"kafka/internal/connect/security"
	"kafka/internal/exit"
	"kafka/internal/runs/admin"
	"kafka/internal/trust"
	"kafka/wire"
)

// Link is an open connection. The caller closes it.
type Link struct {
	*wire.Client
	// Name is the line that tells which cluster a preview is about.
	Name  string
	Found *discovery.Connection

	book *trust.Book
}

// Connect finds the cluster from the global flags, and dials it.
func (a *App) Connect(c *cli.Context) (*Link, error) {
	found, err := a.Discover(c)
	if err != nil {
		return nil, err
	}
	config, err := a.WireConfig(c, found)
	if err != nil {
		return nil, err
	}
	client, err := wire.Dial(c.Context, config)
	if err != nil {
		if c.Err() != nil {
			return nil, err
		}
		return nil, fmt.Errorf("%w\n%s", err, whereFrom(found))
	}
	return &Link{
		Client: client, Found: found, Name: fmt.Sprintf("Cluster %s at %s", client.ClusterID(), found),
		book: &trust.Book{Quotas: client, Clock: admin.New(client).Clock},
	}, nil
}

// Discover finds the cluster from the global flags, without the network.
func (a *App) Discover(c *cli.Context) (*discovery.Connection, error) {
	flags, err := DiscoveryFlags(c)
	if err != nil {
		return nil, err
	}
	return discovery.Find(discovery.ThisHost(), flags)
}

// DiscoveryFlags refuses an empty flag: an unset shell variable must not come to mean the local cluster.
func DiscoveryFlags(c *cli.Context) (flags discovery.Flags, err error) {
	get := func(name string) string {
		if c.IsSet(name) && strings.TrimSpace(c.String(name)) == "" {
			err = exit.Usage.Errorf("--%s needs a value", name)
		}
		return c.String(name)
	}
	flags = discovery.Flags{Bootstrap: get("bootstrap-server"), CommandConfig: get("command-config"),
		ServerConfig: get("server-config"), Cluster: get("cluster")}
	return flags, err
}

// SayConnection tells where we are about to connect.
func (a *App) SayConnection(found *discovery.Connection) {
	a.Say("Connecting to %s", found)
	a.SayNotes(found.Notes)
}

// SayNotes writes each note on stderr.
func (a *App) SayNotes(notes []string) {
	for _, note := range notes {
		a.Say("Note: %s", note)
	}
}

func whereFrom(found *discovery.Connection) string {
	text := fmt.Sprintf("The address is from %s; `kafka connection` shows the other settings.", found.Source)
	for _, note := range slices.Concat(found.Notes, found.Settings.Notes()) {
		text += "\nNote: " + note
	}
	return text
}

// WireConfig opens the key stores and readies the login.
func (a *App) WireConfig(c *cli.Context, found *discovery.Connection) (config wire.Config, err error) {
	config = wire.Config{Bootstrap: found.Bootstrap, Username: found.Settings.Username(),
		Timeout: c.Duration("timeout"), ClientID: found.Settings.Get(security.KeyClientName),
		CanonicalNames: found.Settings.WantsCanonicalNames()}
	if !c.IsSet("timeout") {
		config.Timeout = cmp.Or(found.Settings.Timeout(), config.Timeout)
	}
	if config.TLS, err = found.Settings.TLS(); err == nil {
		config.SASL, err = found.Settings.SASL()
	}
	if c.Bool("verbose") {
		config.Trace = a.Err.W
		a.SayConnection(found)
	}
	return config, exit.Settings.Wrap(err)
}
