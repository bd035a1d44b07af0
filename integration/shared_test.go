package integration

import (
	"cmp"
	"context"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/twmb/franz-go/pkg/kgo"

	"kafka/internal/lists"
	"kafka/internal/testkit/localkafka"
)

const (
	kraft     = localkafka.Latest
	zooKeeper = localkafka.LastZooKeeper
)

var (
	testedVersions = strings.FieldsFunc(cmp.Or(os.Getenv("KAFKA_TEST_VERSIONS"), kraft+","+zooKeeper),
		func(r rune) bool { return r == ',' || r == ' ' })
	soaking = os.Getenv("KAFKA_TEST_SOAK") == "1"
)

// quickSettings make a throttle bite within 100 kB and a second, so that a few megabytes hold a
// move for as long as a test needs.
var quickSettings = map[string]string{
	"replica.fetch.max.bytes":                     "65536",
	"replica.fetch.backoff.ms":                    "100",
	"replication.quota.window.num":                "2",
	"alter.log.dirs.replication.quota.window.num": "2",
}

// onEveryVersion runs test on the shared cluster of each tested version, side by side.
func onEveryVersion(t *testing.T, test func(t *testing.T, c *testCluster)) {
	for _, version := range testedVersions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, sharedCluster(t, version))
		})
	}
}

// onSomeVersion is onEveryVersion when versions are asked for by name, as by make test-all.
// Otherwise it runs on that one, which keeps make test within its time on two cores.
func onSomeVersion(t *testing.T, version string, test func(t *testing.T, c *testCluster)) {
	if os.Getenv("KAFKA_TEST_VERSIONS") != "" {
		onEveryVersion(t, test)
		return
	}
	test(t, sharedCluster(t, version))
}

// preferably returns version if it is tested, and otherwise one that is. It is for tests that
// any version can serve.
func preferably(version string) string {
	if slices.Contains(testedVersions, version) {
		return version
	}
	return testedVersions[0]
}

// sharedCluster lends the test an empty cluster until it ends: brokers 1 to 4, each in a rack of
// its own (a to d) and with two log directories. Call t.Parallel first, and take only one.
func sharedCluster(t testing.TB, version string) *testCluster {
	t.Helper()
	if !slices.Contains(testedVersions, version) {
		t.Skipf("KAFKA_TEST_VERSIONS leaves out %s", version)
	}
	racks := []string{"a", "b", "c", "d"}
	return leaseCluster(t, "shared", localkafka.Options{Version: version, Brokers: 4, Racks: racks, LogDirs: 2})
}

// oldCluster is sharedCluster for what only one old version shows, whichever versions are tested:
// brokers 1 to 3, with no racks and two log directories each.
func oldCluster(t testing.TB, version string) *testCluster {
	t.Helper()
	return leaseCluster(t, "small", localkafka.Options{Version: version, Brokers: 3, LogDirs: 2})
}

// soak skips a long test, except under make soak.
func soak(t testing.TB) {
	t.Helper()
	if !soaking {
		t.Skip("make soak runs this test")
	}
}

// leaseCluster waits for the test's turn on a cluster of that kind and version, and resets it.
func leaseCluster(t testing.TB, kind string, options localkafka.Options) *testCluster {
	t.Helper()
	kafkaBinary(t)
	p := takePlace(t, kind+" cluster of "+options.Version)
	began := time.Now()
	if p.cluster == nil {
		p.cluster = launchCluster(t, options)
	}
	// A cluster that cannot be reset goes, so that it fails one test only.
	var ready time.Time
	t.Cleanup(func() {
		if ready.IsZero() {
			p.vacate()
			return
		}
		t.Logf("held the %s for %.1fs, after %.1fs to ready it",
			p.kind, time.Since(ready).Seconds(), ready.Sub(began).Seconds())
	})
	c := attach(t, p.cluster)
	c.reset()
	ready = time.Now()
	return c
}

// ownCluster starts a cluster for this test alone, which costs some seconds of CPU for each
// broker. Take only one. The client options let the test's own client into a secured cluster.
func ownCluster(t testing.TB, options localkafka.Options, clientOptions ...kgo.Opt) *testCluster {
	t.Helper()
	kafkaBinary(t)
	takeOwnPlace(t)
	began := time.Now()
	cluster := launchCluster(t, options)
	t.Cleanup(func() {
		_ = cluster.Close()
		t.Logf("held a cluster of its own for %.1fs", time.Since(began).Seconds())
	})
	c := attach(t, cluster, clientOptions...)
	c.awaitBrokers()
	return c
}

// launchCluster starts a cluster with quickSettings. The caller closes it.
func launchCluster(t testing.TB, options localkafka.Options) *localkafka.Cluster {
	t.Helper()
	settings := maps.Clone(quickSettings)
	maps.Copy(settings, options.Settings)
	options.Settings, options.ParentDir = settings, cmp.Or(options.ParentDir, roomyDir(t))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute) // the first start downloads Kafka
	defer cancel()
	cluster, err := localkafka.Start(ctx, options)
	must(t, err)
	return cluster
}

// roomyDir returns a place for brokers' data where the binary's free-space check passes.
func roomyDir(t testing.TB) string {
	t.Helper()
	for _, dir := range []string{os.Getenv("TMPDIR"), "/dev/shm", os.TempDir()} {
		if localkafka.Roomy(dir) {
			return dir
		}
	}
	t.Fatal("the brokers need a file system with 2 GB and a quarter of its space free: point TMPDIR at one")
	return ""
}

// reset undoes whatever the last test did.
func (c *testCluster) reset() {
	c.t.Helper()
	down := ids{}
	for _, node := range append(c.Brokers(), c.Node(localkafka.Controller)) {
		if !c.Running(node.ID) {
			down = append(down, node.ID)
		}
	}
	c.dropStrays(down)
	c.restartNodes(down...)

	for where, values := range c.configs() {
		if where.isTopic() {
			continue
		}
		for key := range values {
			if where == clusterScope && key == minInSync {
				c.setConfig(where, key, "1") // Kafka 4 refuses to delete it
			} else {
				c.setConfig(where, key, "")
			}
		}
	}
	// Unthrottled, moves end at once. That is safer than a cancel, which can wedge a controller.
	c.awaitNoMoves()
	eventually(c.t, func() error {
		topics := c.topics()
		if len(topics) > 0 {
			ctx, cancel := c.requestContext()
			defer cancel()
			_, _ = c.admin.DeleteTopics(ctx, topics...) // the next look tells
		}
		return same("topics", topics, []string{})
	})
	c.dropDigests()
	deleted := time.Now()
	eventually(c.t, func() error {
		left := c.replicasOnDisk()
		if len(left) > 0 && time.Since(deleted) > 15*time.Second { // the last test restarted a broker with strays
			holder := ids{left[0].broker}
			c.stopBrokers(holder...)
			c.dropStrays(holder)
			c.restartNodes(holder...)
		}
		return same("replicas on disk", left, []replicaOnDisk{})
	})
	if !c.KRaft() {
		eventually(c.t, c.dropConfigNotices)
	}
}

// dropConfigNotices deletes ZooKeeper's notices of changed configs. After each change every broker reads all those
// of the last 15 minutes, so each test would be slower than the one before.
func (c *testCluster) dropConfigNotices() error {
	const notices = "/config/changes"
	keeper, _, err := zk.Connect([]string{c.Node(localkafka.Controller).Addr()}, localkafka.SessionTimeout,
		zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return err
	}
	defer keeper.Close()
	names, _, err := keeper.Children(notices)
	if err != nil || len(names) == 0 {
		return err
	}
	_, err = keeper.Multi(lists.Map(names, func(name string) any {
		return &zk.DeleteRequest{Path: notices + "/" + name, Version: -1}
	})...)
	return err
}

// dropStrays empties the disks of stopped brokers. Under ZooKeeper, a broker keeps for good the
// replicas that were moved off it while it was down.
func (c *testCluster) dropStrays(stopped ids) {
	c.t.Helper()
	for _, id := range stopped {
		if c.KRaft() || id == localkafka.Controller {
			continue
		}
		logs, err := filepath.Glob(filepath.Join(c.Node(id).Dir, "data*", "*-[0-9]*"))
		must(c.t, err)
		for _, dir := range logs {
			must(c.t, os.RemoveAll(dir))
		}
	}
}
