package localkafka

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kafka/internal/lists"
)

// SessionTimeout is the longest that a killed or paused broker still looks alive. KRaft takes half
// of it. ZooKeeper needs it all: on an overloaded machine, a broker that loses its session while
// it starts exits.
const SessionTimeout = 10 * time.Second

// baseSettings make servers small, quick to notice things, and free of surprises.
var baseSettings = map[string]string{
	"auto.create.topics.enable":    "false",
	"auto.leader.rebalance.enable": "false",

	"background.threads":             "2",
	"num.io.threads":                 "2",
	"num.network.threads":            "1",
	"log.cleaner.dedupe.buffer.size": "2097152",
	"log.index.size.max.bytes":       "65536",

	"group.initial.rebalance.delay.ms": "0",
	"offsets.topic.num.partitions":     "1",
	"offsets.topic.replication.factor": "1",
	"log.initial.task.delay.ms":        "1000",
	"log.segment.delete.delay.ms":      "1000",
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// properties returns the contents of a node's configuration file.
func (c *Cluster) properties(node Node) map[string]string {
	if node.ID == Controller && !c.KRaft() {
		return map[string]string{
			"dataDir":            node.LogDirs[0],
			"clientPortAddress":  loopback,
			"clientPort":         strconv.Itoa(node.Ports[0]),
			"tickTime":           "500",
			"forceSync":          "no",
			"admin.enableServer": "false",
		}
	}
	p := maps.Clone(baseSettings)
	p["log.dirs"] = strings.Join(node.LogDirs, ",")
	p["listeners"] = "PLAINTEXT://" + node.Addr()
	if node.Rack != "" {
		p["broker.rack"] = node.Rack
	}
	if controller := c.Node(Controller); c.KRaft() {
		p["node.id"] = fmt.Sprint(node.ID)
		p["process.roles"] = "broker"
		p["controller.listener.names"] = "CONTROLLER"
		if c.options.Dynamic {
			p["controller.quorum.bootstrap.servers"] = strings.Join(lists.Map(c.controllers(), (*server).Addr), ",")
		} else {
			p["controller.quorum.voters"] = strings.Join(lists.Map(c.controllers(), func(s *server) string {
				return fmt.Sprintf("%d@%s", s.ID, s.Addr())
			}), ",")
		}
		p["controller.quorum.retry.backoff.ms"] = "250" // or brokers spin while the controller starts
		p["broker.session.timeout.ms"] = milliseconds(SessionTimeout / 2)
		p["broker.heartbeat.interval.ms"] = "500"
		p["initial.broker.registration.timeout.ms"] = "300000"
		p["metadata.max.idle.interval.ms"] = "0"
		if node.ID >= Controller {
			p["process.roles"] = "controller"
			p["listeners"] = "CONTROLLER://" + node.Addr()
		}
	} else {
		p["broker.id"] = fmt.Sprint(node.ID)
		p["zookeeper.connect"] = controller.Addr()
		p["zookeeper.session.timeout.ms"] = milliseconds(SessionTimeout)
		p["zookeeper.connection.timeout.ms"] = "300000"
		p["controlled.shutdown.retry.backoff.ms"] = "200"
	}
	maps.Copy(p, c.options.Settings)
	if c.options.Configure != nil {
		c.options.Configure(node, p)
	}
	return p
}

func (c *Cluster) writeFiles(node Node) error {
	if err := writeProperties(node.ConfigFile, c.properties(node)); err != nil {
		return err
	}
	if !c.KRaft() || node.ID >= Controller {
		return nil
	}
	// This is all that a broker needs from `kafka-storage format`, and it saves a JVM.
	identity := map[string]string{"version": "1", "cluster.id": c.id, "node.id": fmt.Sprint(node.ID)}
	for _, dir := range node.LogDirs {
		if err := writeProperties(filepath.Join(dir, "meta.properties"), identity); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) formatController(ctx context.Context, controller *server) error {
	if !c.KRaft() || controller.ID < Controller {
		return nil
	}
	if c.options.Dynamic {
		return c.format(ctx, controller, "--standalone")
	}
	return c.format(ctx, controller)
}

func (c *Cluster) format(ctx context.Context, controller *server, more ...string) error {
	args := []string{"format", "--cluster-id", c.id, "--config", controller.ConfigFile}
	return controller.runToEnd(ctx, c.launcher, "kafka.tools.StorageTool", slices.Concat(args, more, c.options.FormatArgs))
}

var escapeValue = strings.NewReplacer(`\`, `\\`, "\n", `\n`)

func writeProperties(path string, properties map[string]string) error {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(&text, "%s=%s\n", key, escapeValue.Replace(properties[key]))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text.String()), 0o644)
}
