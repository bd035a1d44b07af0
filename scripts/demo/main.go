// Demo starts a real local cluster with lopsided data. With the binary named by its argument it applies a policy,
// rebalances under a producer, loses a broker, heals and shows the timeline. Then it cleans up.
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"kafka/internal/exit"
	"kafka/internal/testkit/localkafka"
)

// topics all live on brokers 1 and 2, as if 3 and 4 had just joined.
var topics = []struct {
	name                  string
	partitions, megabytes int
}{
	{"orders", 8, 96},
	{"payments", 4, 32},
	{"clicks", 12, 48},
}

const longest = 30 * time.Minute

const policy = `topics:
  - match: [payments]
    leader_racks: [east]
runs:
  headroom: 5MB/s
heal:
  dead_brokers: {after: 10s, at_most: 1}
  leaders: true
`

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: demo PATH-OF-KAFKA-BINARY")
		os.Exit(exit.BadInput)
	}
	os.Exit(run(os.Args[1]))
}

func run(binary string) int {
	interruptible, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP,
		syscall.SIGPIPE)
	defer stop()
	ctx, cancel := context.WithTimeout(interruptible, longest)
	defer cancel()
	err := demo(ctx, binary)
	switch {
	case interruptible.Err() != nil:
		return exit.Interrupted
	case err != nil:
		fmt.Fprintln(os.Stderr, "demo:", err)
		return exit.Failed
	}
	return exit.OK
}

func demo(ctx context.Context, binary string) (err error) {
	fmt.Printf("Starting four brokers of Apache Kafka %s in two racks. The first run downloads it.\n",
		localkafka.Latest)
	release, err := localkafka.Fetch(ctx, localkafka.Latest)
	if err != nil {
		return err
	}
	cluster, err := localkafka.Start(ctx, localkafka.Options{
		Brokers: 4, Racks: []string{"east", "west"},
		// Small fetches and a short window make a throttle smooth at the demo's small scale.
		Settings: map[string]string{"replica.fetch.max.bytes": "262144", "replica.fetch.backoff.ms": "100",
			"replication.quota.window.num": "2"},
	})
	if err != nil {
		return err
	}
	defer func() {
		fmt.Println("\nStopping the cluster and removing its files.")
		err = errors.Join(err, cluster.Close())
	}()

	fmt.Println("Writing topics to brokers 1 and 2 only, with Apache's tools.")
	if err := seed(ctx, release, cluster.Bootstrap()); err != nil {
		return err
	}
	writer, err := startProducer(ctx, release, cluster.Bootstrap())
	if err != nil {
		return err
	}
	defer writer.stop()
	return tell(ctx, binary, cluster, writer)
}

// tell runs the story's commands.
func tell(ctx context.Context, binary string, cluster *localkafka.Cluster, writer *producer) (err error) {
	// kafka goes on after a finding, and does nothing once anything has failed.
	kafka := func(args ...string) {
		if err == nil {
			err = runKafka(ctx, binary, cluster, args)
		}
		if exited, ok := errors.AsType[*exec.ExitError](err); ok && args[0] == "status" &&
			exited.ExitCode() == exit.NeedsPerson {
			err = nil
		}
	}
	say := func(text string) {
		if err == nil {
			fmt.Printf("\n== %s\n", text)
		}
	}
	listen := func(more int) (reports []report) {
		if err == nil {
			reports, err = writer.await(more)
		}
		return reports
	}
	text, file := policy, filepath.Join(cluster.Dir, "policy.yaml")
	if !localkafka.Roomy(cluster.Dir) {
		text += "limits: {min_free: 0%}\n" // or it rightly refuses to add to this disk
	}
	err = os.WriteFile(file, []byte(text), 0o600)
	say("The cluster is lopsided.")
	kafka("log-dirs")
	say("A policy says what we want of it:\n\n" + strings.TrimSpace(text))
	kafka("policy", "apply", file, "--yes")
	say("Apache's producer is writing to orders, with acks=all. We note its latency before anything moves.")
	listen(2) // its JVM is still warming up
	before := listen(3)
	say("A rebalance obeys the policy.")
	began := time.Now()
	if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())) {
		kafka("reassign")
		if exited, ok := errors.AsType[*exec.ExitError](err); ok && exited.ExitCode() == exit.BadInput {
			return nil // declined
		}
	} else {
		kafka("reassign", "--rebalance", "--yes")
	}
	ended := time.Now()
	since := listen(3)
	writer.stop()
	say("This is the latency that the producer saw.")
	if err == nil {
		printLatency(slices.Concat(before, since), began, ended)
	}
	say("Broker 4 is killed, for good.")
	err = cmp.Or(err, cluster.Kill(4), pause(ctx, err, localkafka.SessionTimeout))
	kafka("status")
	say("Cron runs kafka heal on every broker. It waits as long as the policy says, and then acts.")
	kafka("heal")
	err = cmp.Or(err, pause(ctx, err, 11*time.Second))
	kafka("heal")
	say("Every replica is back.")
	kafka("status")
	say("The cluster keeps the timeline, for whoever asks in the morning.")
	kafka("events")
	return err
}

// pause waits, unless the story has failed.
func pause(ctx context.Context, failure error, span time.Duration) error {
	if failure == nil {
		select {
		case <-ctx.Done():
		case <-time.After(span):
		}
	}
	return ctx.Err()
}

func seed(ctx context.Context, release *localkafka.Release, bootstrap string) error {
	group, ctx := errgroup.WithContext(ctx)
	tool := func(name string, args ...string) error {
		args = append([]string{"--bootstrap-server", bootstrap}, args...)
		if output, err := release.Tool(ctx, localkafka.Quick, name, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("kafka-%s.sh: %w\n%s", name, err, bytes.TrimSpace(output))
		}
		return nil
	}
	for _, topic := range topics {
		group.Go(func() error {
			layout := strings.Join(slices.Repeat([]string{"1:2"}, topic.partitions), ",")
			if err := tool("topics", "--create", "--topic", topic.name, "--replica-assignment", layout); err != nil {
				return err
			}
			return tool("producer-perf-test", "--topic", topic.name,
				"--num-records", fmt.Sprint(topic.megabytes*20), "--record-size", "50000", "--throughput", "-1")
		})
	}
	return group.Wait()
}

// runKafka hides the user's own KAFKA_ variables, which may point at a cluster that matters.
func runKafka(ctx context.Context, binary string, cluster *localkafka.Cluster, args []string) error {
	line := "kafka " + strings.Join(args, " ")
	fmt.Printf("\n$ %s\n", line)
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = localkafka.DieWithParent()
	cmd.Cancel, cmd.WaitDelay = nil, 3*time.Second // time to act on the same Ctrl-C, before it is killed
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "KAFKA_") })
	cmd.Env = append(cmd.Env, "KAFKA_BOOTSTRAP_SERVERS="+cluster.Bootstrap(), "KAFKA_DISCOVERY=off",
		"KAFKA_STATE_DIR="+filepath.Join(cluster.Dir, "state"))
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", line, err)
	}
	return nil
}
