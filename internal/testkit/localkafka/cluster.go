// Package localkafka runs throwaway Apache Kafka clusters on loopback, and Apache's own
// command-line tools, for tests, benchmarks and the demo.
package localkafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"kafka/internal/lists"
)

// Controller is the id of the node that is not a broker: ZooKeeper, or the first KRaft controller. Others follow it.
const Controller int32 = 9000

// Options describe a cluster. The zero value is one broker of the latest version.
type Options struct {
	Version     string            // Latest if empty
	Brokers     int               // their ids count from 1
	Controllers int               // under KRaft; at least one
	Dynamic     bool              // a quorum that begins with one controller, to which AddController brings more
	Racks       []string          // dealt to the brokers in turn
	LogDirs     int               // on each broker
	Settings    map[string]string // for every broker and the KRaft controller
	ParentDir   string            // where the files go; the temporary directory if empty

	// Configure has the last word on the properties of each broker and of the KRaft controller.
	// It may use all of the node's Ports. Setting it, or JVMArgs, selects the JVM launcher.
	Configure  func(node Node, properties map[string]string)
	Ports      int      // how many free ports each node gets; at least one
	JVMArgs    []string // for every server
	Classpath  string   // more classes for every server, such as a login module
	FormatArgs []string // for the controller's `kafka-storage format`, such as --add-scram
}

// Node says where a broker or the controller lives. None of it changes on a restart.
type Node struct {
	ID         int32
	Rack       string
	Ports      []int // the first is the default listener's
	LogDirs    []string
	Dir        string // holds all of the node's files
	ConfigFile string // its server.properties
	LogFile    string
}

// Addr returns the address of the node's first port.
func (n Node) Addr() string { return loopback + ":" + strconv.Itoa(n.Ports[0]) }

// Cluster is a running cluster. Different nodes may be stopped and started at the same time.
type Cluster struct {
	Version string
	Dir     string // removed by Close

	options  Options
	id       string
	launcher launcher
	ports    portReservations

	mu      sync.Mutex
	servers map[int32]*server
}

// Start returns once every broker serves requests. ctx bounds the start only: the cluster
// runs until Close.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	options.Version = cmp.Or(options.Version, Latest)
	launcher, err := chooseLauncher(ctx, options)
	if err != nil {
		return nil, err
	}
	return startWith(ctx, options, launcher)
}

func startWith(ctx context.Context, options Options, launcher launcher) (*Cluster, error) {
	dir, err := os.MkdirTemp(options.ParentDir, "localkafka-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		Version: options.Version, Dir: dir, options: options, launcher: launcher,
		id: rand.Text()[:21] + "A", servers: map[int32]*server{}, // 16 bytes in base64
	}
	if err := c.boot(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start Kafka %s: %w", c.Version, err), c.Close())
	}
	return c, nil
}

// boot starts all nodes at once: brokers wait for their controller unaided.
func (c *Cluster) boot(ctx context.Context) error {
	controllers := 1
	if c.KRaft() {
		controllers = max(c.options.Controllers, 1)
	}
	for i := range int32(controllers) {
		if _, err := c.addServer(Controller+i, ""); err != nil {
			return err
		}
	}
	for i := range max(c.options.Brokers, 1) {
		rack := ""
		if racks := c.options.Racks; len(racks) > 0 {
			rack = racks[i%len(racks)]
		}
		if _, err := c.addServer(int32(i+1), rack); err != nil {
			return err
		}
	}
	for _, s := range c.allServers() {
		if err := cmp.Or(c.writeFiles(s.Node), c.formatController(ctx, s)); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range c.allServers() {
		group.Go(func() error { return c.Restart(ctx, s.ID) })
	}
	return group.Wait()
}

// addServer gives a new node its ports.
func (c *Cluster) addServer(id int32, rack string) (*server, error) {
	ports, err := c.ports.reserve(max(c.options.Ports, 1))
	if err != nil {
		return nil, err
	}
	name, logDirs := fmt.Sprint("broker-", id), max(c.options.LogDirs, 1)
	if id == Controller {
		name, logDirs = "controller", 1
	} else if id > Controller {
		name, logDirs = fmt.Sprint("controller-", id), 1
	}
	dir := filepath.Join(c.Dir, name)
	s := &server{Node: Node{
		ID: id, Rack: rack, Ports: ports, Dir: dir,
		ConfigFile: filepath.Join(dir, "config", "server.properties"),
		LogFile:    filepath.Join(dir, "server.log"),
	}}
	for i := range logDirs {
		s.LogDirs = append(s.LogDirs, filepath.Join(dir, fmt.Sprint("data", i+1)))
	}
	c.mu.Lock()
	c.servers[id] = s
	c.mu.Unlock()
	return s, nil
}

// AddBroker starts one more broker, with the next id and empty disks. rack may be empty.
func (c *Cluster) AddBroker(ctx context.Context, rack string) (Node, error) {
	s, err := c.addServer(int32(len(c.Brokers())+1), rack)
	if err == nil {
		err = c.writeFiles(s.Node)
	}
	if err != nil {
		return Node{}, err
	}
	return s.Node, c.Restart(ctx, s.ID)
}

// KRaft reports whether the cluster runs without ZooKeeper.
func (c *Cluster) KRaft() bool { return usesKRaft(c.Version) }

// Node returns a broker or the Controller. Like every method that takes an id, it panics on
// one that the cluster never had.
func (c *Cluster) Node(id int32) Node { return c.server(id).Node }

// Brokers returns every broker, running or not, in order of id.
func (c *Cluster) Brokers() []Node {
	nodes := lists.Map(c.allServers(), func(s *server) Node { return s.Node })
	return lists.Filter(nodes, func(n Node) bool { return n.ID < Controller })
}

// Bootstrap returns the addresses of all brokers, separated by commas.
func (c *Cluster) Bootstrap() string { return strings.Join(lists.Map(c.Brokers(), Node.Addr), ",") }

// Running reports whether the node's process is alive.
func (c *Cluster) Running(id int32) bool { return c.server(id).live() != nil }

// Stop shuts a node down cleanly, so the cluster knows at once, and waits for it to exit.
func (c *Cluster) Stop(ctx context.Context, id int32) error {
	return c.server(id).end(ctx, syscall.SIGTERM)
}

// Kill ends a node as a power cut would. The cluster notices after SessionTimeout.
func (c *Cluster) Kill(id int32) error {
	return c.server(id).end(context.Background(), syscall.SIGKILL)
}

// Pause freezes a node: it accepts connections and answers nothing. After SessionTimeout the
// cluster counts it as down.
func (c *Cluster) Pause(id int32) error { return c.server(id).signal(syscall.SIGSTOP) }

// Resume thaws a paused node.
func (c *Cluster) Resume(id int32) error { return c.server(id).signal(syscall.SIGCONT) }

// Restart starts a node with its data and ports, first stopping it if it runs, and waits until
// it serves requests.
func (c *Cluster) Restart(ctx context.Context, id int32) error {
	s := c.server(id)
	if err := s.end(ctx, syscall.SIGTERM); err != nil {
		return err
	}
	program := kafkaServer
	if !c.KRaft() && id == Controller {
		program = zooKeeperServer
	} else if !c.KRaft() {
		// A broker exits if ZooKeeper still holds the session of its killed predecessor.
		select {
		case <-time.After(time.Until(time.UnixMilli(s.killedAt.Load()).Add(SessionTimeout + time.Second))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return s.start(ctx, c.launcher, program)
}

// Close kills every node and removes the cluster's files.
func (c *Cluster) Close() error {
	errs := lists.Map(c.allServers(), func(s *server) error { return c.Kill(s.ID) })
	c.ports.release()
	return errors.Join(append(errs, os.RemoveAll(c.Dir))...)
}

func (c *Cluster) server(id int32) *server {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, ok := c.servers[id]
	if !ok {
		panic(fmt.Sprint("localkafka: no node has the id ", id))
	}
	return s
}

func (c *Cluster) allServers() []*server {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Values(c.servers), func(a, b *server) int { return cmp.Compare(a.ID, b.ID) })
}

// Roomy reports whether dir's file system has 2 GB and a quarter of its space free. Local brokers
// report that file system as their disk, and a move onto a disk that is nearly full is refused.
func Roomy(dir string) bool {
	var fs syscall.Statfs_t
	return syscall.Statfs(dir, &fs) == nil && fs.Bavail >= fs.Blocks/4 && fs.Bavail*uint64(fs.Bsize) >= 2e9
}
