package localkafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"kafka/internal/lists"
)

// controllers returns the KRaft controllers. In a migration those follow ZooKeeper.
func (c *Cluster) controllers() []*server {
	return lists.Filter(c.allServers(), func(s *server) bool {
		return s.ID > Controller || (s.ID == Controller && c.KRaft())
	})
}

// AddController starts one more controller for a dynamic quorum. It has no vote until it is added to that.
// A broker's properties name it from its next start.
func (c *Cluster) AddController(ctx context.Context) (Node, error) {
	s, err := c.addServer(Controller+int32(len(c.controllers())), "")
	if err != nil {
		return Node{}, err
	}
	if err := cmp.Or(c.writeFiles(s.Node), c.format(ctx, s, "--no-initial-controllers")); err != nil {
		return Node{}, err
	}
	for _, broker := range c.Brokers() {
		if err := writeProperties(broker.ConfigFile, c.properties(broker)); err != nil {
			return Node{}, err
		}
	}
	return s.Node, c.Restart(ctx, s.ID)
}

// BeginMigration gives a ZooKeeper cluster with that id a KRaft controller, and restarts the brokers to migrate to it.
// They stay in ZooKeeper mode.
func (c *Cluster) BeginMigration(ctx context.Context, clusterID string) (Node, error) {
	s, err := c.addServer(Controller+1, "")
	if err != nil {
		return Node{}, err
	}
	migration := map[string]string{
		"zookeeper.metadata.migration.enable": "true",
		"controller.quorum.voters":            fmt.Sprintf("%d@%s", s.ID, s.Addr()),
		"controller.listener.names":           "CONTROLLER",
		"listener.security.protocol.map":      "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
	}
	for _, node := range slices.Concat([]Node{s.Node}, c.Brokers()) {
		p := c.properties(node)
		maps.Copy(p, migration)
		if node.ID == s.ID {
			delete(p, "broker.id")
			p["node.id"], p["process.roles"], p["listeners"] = fmt.Sprint(s.ID), "controller", "CONTROLLER://"+s.Addr()
			p["inter.broker.listener.name"] = "PLAINTEXT"
		}
		if err := writeProperties(node.ConfigFile, p); err != nil {
			return Node{}, err
		}
	}
	c.id = clusterID
	err = c.format(ctx, s)
	for _, node := range slices.Concat([]Node{s.Node}, c.Brokers()) {
		if err == nil {
			err = c.Restart(ctx, node.ID)
		}
	}
	return s.Node, err
}
