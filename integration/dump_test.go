package integration

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var saveDumps = flag.String("save-dumps", "", "keep the dumps and the live snapshot in this directory, as fixtures")

// placed is the part of a snapshot that Apache's tools can tell too.
type placed struct {
	Brokers []struct {
		ID      int32
		Rack    string
		Down    bool
		LogDirs []struct{ Path string } `json:"log_dirs"`
	}
	Partitions []struct {
		Topic             string
		Partition, Leader int32
		Replicas, ISR     ids
		LogDirs           []string `json:"log_dirs"`
		Size              int64    `json:"size_bytes"`
		Sizes             []int64  `json:"replica_size_bytes"`
		Offline           ids      `json:"offline_replicas"`
	}
}

func TestDumpsOfApachesToolsGiveTheLiveSnapshot(t *testing.T) {
	t.Parallel()
	onSomeVersion(t, preferably(kraft), func(t *testing.T, c *testCluster) {
		c.createTopic("orders", 20*kB, ids{1, 2}, ids{2, 3}, ids{3, 1})
		c.createTopic("audit.eu-1", 5*kB, ids{3, 2, 1}, ids{2, 1, 3})
		c.fill(300*kB, "orders-1")
		c.setConfig(topicScope("audit.eu-1"), minInSync, "2")
		topics := c.apache("topics", "--describe").wantCode(0).stdout
		dirs := c.apache("log-dirs", "--describe").wantCode(0).stdout
		live := c.kafka("snapshot").wantCode(0)

		offline := newShell(t, "")
		offline.writeFile("topics.txt", topics)
		offline.writeFile("dirs.txt", dirs)
		made := offline.kafka("snapshot", "--from", "topics.txt", "dirs.txt",
			"--rack", "a=1", "--rack", "b=2", "--rack", "c=3", "--rack", "d=4").wantCode(0).wantWords("are unknown")
		var got, want placed
		made.decode(&got)
		live.decode(&want)
		must(t, same("the snapshot", got, want))
		must(t, same("partitions", len(got.Partitions), 5))

		offline.writeFile("cluster.json", made.stdout)
		if len(plannedIn(t, offline.kafka("plan", "--snapshot", "cluster.json").wantCode(0))) == 0 {
			t.Error("the plan gives nothing to broker 4, which only kafka-log-dirs shows")
		}
		for _, file := range []string{"topics.txt", "dirs.txt"} {
			offline.kafka("plan", "--snapshot", file).wantCode(2).wantWords("kafka snapshot --from " + file)
		}

		if *saveDumps != "" {
			dir := filepath.Join(*saveDumps, c.Version)
			must(t, os.MkdirAll(dir, 0o755))
			for name, text := range map[string]string{"topics.txt": topics, "dirs.txt": dirs, "live.json": live.stdout} {
				text = strings.ReplaceAll(text, filepath.Dir(c.Node(1).Dir), "/srv/kafka")
				must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
			}
		}
	})
}
