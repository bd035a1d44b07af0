package integration

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"

	"kafka/internal/lists"
	"kafka/internal/testkit/localkafka"
)

// runbook is the cluster that a section of the manual starts from, and what must hold after its commands.
type runbook struct {
	before func(c *testCluster)
	after  func(c *testCluster) error
}

func onThreeBrokers(c *testCluster) {
	c.createTopic("orders", 200_000, ids{1, 2}, ids{2, 3}, ids{3, 1}, ids{1, 3}, ids{2, 1}, ids{3, 2},
		ids{1, 2}, ids{2, 3})
}

func replicasOn(c *testCluster, broker int32) (count int) {
	for _, replicas := range c.placement() {
		if slices.Contains(replicas, broker) {
			count++
		}
	}
	return count
}

func wantReplicas(counts ...int) func(*testCluster) error {
	return func(c *testCluster) error {
		return same("replicas on each broker",
			[]int{replicasOn(c, 1), replicasOn(c, 2), replicasOn(c, 3), replicasOn(c, 4)}, counts)
	}
}

// putApacheOnPath lets the shell find Apache's scripts, and jq.
func (c *testCluster) putApacheOnPath() {
	c.t.Helper()
	release, err := localkafka.Fetch(c.t.Context(), c.Version)
	must(c.t, err)
	bin := filepath.Join(c.home, "bin")
	must(c.t, release.WriteBin(bin, localkafka.Quick))
	jq, err := exec.LookPath("jq")
	must(c.t, err)
	c.env["PATH"] += ":" + bin + ":" + filepath.Dir(jq)
}

// inOneDir piles broker 2's replicas into its second log dir.
func inOneDir(c *testCluster) {
	c.createTopic("orders", 200_000, ids{2}, ids{2}, ids{2}, ids{2})
	var entries []string
	for partition := range 4 {
		entries = append(entries, fmt.Sprintf(`{"topic":"orders","partition":%d,"replicas":[2],"log_dirs":[%q]}`,
			partition, c.Node(2).LogDirs[1]))
	}
	c.kafka("reassign", c.writeFile("pile.json", `{"partitions":[`+strings.Join(entries, ",")+`]}`),
		"--yes").wantCode(0)
}

func wantInSecondDir(want int) func(*testCluster) error {
	return func(c *testCluster) error {
		count := 0
		for partition := range int32(4) {
			if c.copyOn(2, partitionName("orders", partition)).dir == c.Node(2).LogDirs[1] {
				count++
			}
		}
		return same("replicas in the second log dir", count, want)
	}
}

var runbooks = map[string]runbook{
	"Use":                            {onThreeBrokers, wantReplicas(5, 6, 0, 5)},
	"Add brokers":                    {onThreeBrokers, wantReplicas(4, 4, 4, 4)},
	"Spread a large job over nights": {onThreeBrokers, wantReplicas(4, 4, 4, 4)},
	"Review a plan first":            {onThreeBrokers, wantReplicas(4, 4, 4, 4)},
	"Retire a broker": {onThreeBrokers,
		func(c *testCluster) error { return same("replicas on 3", replicasOn(c, 3), 0) }},
	"Empty a broker for a while": {onThreeBrokers, func(c *testCluster) error {
		var status struct{ Marks []any }
		c.kafka("status", "--json").decode(&status)
		return cmp.Or(wantReplicas(5, 6, 0, 5)(c), same("marks", len(status.Marks), 0))
	}},
	"Replace a dead broker": {func(c *testCluster) { onThreeBrokers(c); c.stopBrokers(3) },
		wantReplicas(5, 6, 0, 5)},
	"Change the replication factor": {onThreeBrokers, wantReplicas(6, 6, 6, 6)},
	"Even the disks":                {inOneDir, wantInSecondDir(2)},
	"Replace a disk":                {inOneDir, wantInSecondDir(0)},
	"Stop a broker":                 {onThreeBrokers, wantReplicas(5, 6, 5, 0)},
	"Restart every broker":          {onThreeBrokers, wantReplicas(5, 6, 5, 0)},
	"Replace a failed disk": {
		func(c *testCluster) {
			onThreeBrokers(c)
			c.putApacheOnPath()
		},
		func(c *testCluster) error {
			refilled := slices.DeleteFunc(c.replicasOnDisk(), func(r replicaOnDisk) bool {
				return r.broker != 2 || r.size < 200_000
			})
			return cmp.Or(wantReplicas(5, 6, 5, 0)(c), same("full replicas on broker 2", len(refilled), 6))
		},
	},
	"Stop a bad move": {
		func(c *testCluster) {
			c.createTopic("orders", 0, ids{1, 2}, ids{3, 1})
			c.fill(6*mB, "orders-1")
			c.kafka("reassign", c.planFile(placement{"orders-0": {1, 4}, "orders-1": {4, 1}}), "--detach", "--throttle",
				"50kB/s", "--yes").wantCode(0)
			c.awaitMoving("orders-1")
		},
		func(c *testCluster) error {
			return same("placement", c.placement(), placement{"orders-0": {1, 2}, "orders-1": {3, 1}})
		},
	},
	"Clear throttles from cron": {
		func(c *testCluster) { c.setConfig(brokerScope(1), "leader.replication.throttled.rate", "1000000") },
		wantReplicas(0, 0, 0, 0),
	},
}

// shellLines returns what each section types: the lines of its sh blocks, and the commands and comments of its
// console blocks.
func shellLines(t *testing.T, file string) map[string][]string {
	text, err := os.ReadFile("../" + file)
	must(t, err)
	sections, heading, fence := map[string][]string{}, "", ""
	for _, line := range strings.Split(string(text), "\n") {
		switch {
		case strings.HasPrefix(line, "```"):
			fence = line[3:]
		case fence == "sh", fence == "console" && (strings.HasPrefix(line, "$ ") || strings.HasPrefix(line, "# ")):
			sections[heading] = append(sections[heading], strings.TrimPrefix(line, "$ "))
		case strings.HasPrefix(line, "## "):
			heading = line[3:]
		}
	}
	return sections
}

// TestTheManualsCommands types each command of the README and the runbooks at an 80-column terminal, and answers yes.
func TestTheManualsCommands(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"README.md", "docs/runbooks.md"} {
		for heading, lines := range shellLines(t, file) {
			if heading == "" {
				continue // the README's make commands, which have a test of their own
			}
			t.Run(heading, func(t *testing.T) {
				t.Parallel()
				book, known := runbooks[heading]
				if !known {
					t.Fatalf("%s has no cluster to run %q on", file, heading)
				}
				version := kraft
				if len(heading)%2 == 0 && !strings.Contains(strings.Join(lines, ""), "Start broker") {
					version = zooKeeper // shares the work between the two clusters
				}
				c := sharedCluster(t, preferably(version))
				book.before(c)
				for _, line := range lines {
					follow(c, line)
				}
				c.awaitNoMoves()
				c.awaitThrottles(nil)
				eventually(t, func() error { return book.after(c) })
			})
		}
	}
}

// TestTheGuidesCommands follows the guide's numbered steps on one cluster.
func TestTheGuidesCommands(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, preferably(kraft))
	c.createTopic("orders", 200_000, slices.Repeat([]ids{{1, 2}, {2, 3}, {3, 1}, {1, 3}, {2, 1}, {3, 2}}, 2)...)
	c.putApacheOnPath()
	steps, before := shellLines(t, "docs/guide.md"), c.placement()
	headings := slices.Sorted(maps.Keys(steps))
	untouched := func(c *testCluster) error { return same("placement", c.placement(), before) }
	holding := func(want ...int) func(*testCluster) error {
		return func(c *testCluster) error {
			return same("replicas of orders on each broker", lists.Map(ids{1, 2, 3, 4}, func(broker int32) int {
				replicas, _ := c.ordersOn(broker)
				return replicas
			}), want)
		}
	}
	outcomes := []func(*testCluster) error{
		untouched, untouched, untouched, holding(6, 6, 6, 6), holding(6, 6, 6, 6), holding(8, 8, 0, 8),
	}
	must(t, same("steps", len(headings), len(outcomes)))
	for i, heading := range headings {
		for _, line := range steps[heading] {
			follow(c, line)
		}
		eventually(t, func() error { return outcomes[i](c) })
	}
}

// TestTheReadmesFirstCommands runs the demo. The other command is what runs this test.
func TestTheReadmesFirstCommands(t *testing.T) {
	soak(t)
	t.Parallel()
	must(t, same("commands", shellLines(t, "README.md")[""], []string{"make demo", "make test"}))
	takeOwnPlace(t)
	// Other tests are running bin/kafka, so it must not be built again.
	demo := result{t: t, command: "make demo",
		stdout: developer(t, "..", "make", "--assume-old=build", "demo", "BINARY="+kafkaBinary(t))}
	demo.wantWords("Stored the policy", "Done: moved", "rebalancing", "the policy waits", "Acted: broker 4 is dead",
		"Nothing is at risk", "$ kafka events", "removing its files")
}

var (
	manualStep   = regexp.MustCompile(`^# (Stop|Start) broker (\d)\.$`)
	expectedExit = regexp.MustCompile(`# exits (\d)$`)
	ansiCode     = regexp.MustCompile(`\x1b\[[0-9;]*[a-zA-Z]`)
)

func follow(c *testCluster, line string) {
	c.t.Helper()
	if step := manualStep.FindStringSubmatch(line); step != nil {
		id, _ := strconv.Atoi(step[2])
		map[string]func(...int32){"Stop": c.stopBrokers, "Start": c.restartNodes}[step[1]](int32(id))
		return
	}
	if line == "# Swap its disk." {
		must(c.t, os.RemoveAll(c.Node(2).LogDirs[1]))
		must(c.t, os.Mkdir(c.Node(2).LogDirs[1], 0o755))
		return
	}
	if strings.HasPrefix(line, "kafka storage") && !c.KRaft() {
		return
	}
	want := 0
	if code := expectedExit.FindStringSubmatch(line); code != nil {
		want, _ = strconv.Atoi(code[1])
	}
	local := strings.NewReplacer("/srv/kafka/data2", c.Node(2).LogDirs[1],
		"/etc/kafka/server.properties", c.Node(2).ConfigFile, "broker1:9092", c.Bootstrap())
	cmd := exec.CommandContext(c.t.Context(), "sh", "-c", local.Replace(line))
	cmd.Dir, cmd.Env = c.home, append(c.environ(), "TERM=xterm")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	must(c.t, err)
	defer func() { _ = terminal.Close() }()
	_, err = io.WriteString(terminal, "y\n")
	must(c.t, err)
	screen, _ := io.ReadAll(terminal) // it ends with an error when the command closes its side
	_ = cmd.Wait()
	c.t.Logf("$ %s\n%s", line, ansiCode.ReplaceAll(screen, nil))
	must(c.t, same("exit code of "+line, cmd.ProcessState.ExitCode(), want))
}
