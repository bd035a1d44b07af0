package integration

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// detachArgs submit a plan under a throttle.
func detachArgs(plan string) []string {
	return []string{"reassign", plan, "--detach", "--throttle", "50MB/s", "--yes"}
}

func TestChangesAboveTheRecordCapAreSplit(t *testing.T) {
	t.Parallel()
	const partitions = recordCap + 500
	// Two lists for each topic put the throttle above the cap too.
	f := newFake(t, fakeSize{brokers: 12, topics: partitions / 2, partitions: partitions, logDirs: 1})
	before := f.placement()

	f.kafka(detachArgs(f.planFile(f.swaps(1)))...).wantCode(0)
	must(t, same("moves", len(f.moving()), partitions))
	must(t, same("throttled topics and brokers", f.configured(), f.size.topics+f.size.brokers))

	f.kafka("cancel", "--all", "--yes").wantCode(0)
	must(t, same("throttled topics and brokers", f.configured(), 0))
	if !maps.EqualFunc(f.placement(), before, slices.Equal) {
		t.Error("the cancel did not put every replica back in its place")
	}

	f.misplaceLeaders()
	f.kafka("leader-elect").wantCode(0)
	must(t, same("partitions with the wrong leader", len(f.misled()), 0))
}

func TestIdleVerifyAsksLittle(t *testing.T) {
	t.Parallel()
	const brokers = 8
	// Only a broker with several log dirs can be copying between them, and nothing else shows that.
	for logDirs, listings := range map[int]int{1: 0, 2: brokers} {
		f := newFake(t, fakeSize{brokers: brokers, topics: 100, partitions: 1000, logDirs: logDirs})
		f.kafka("verify", "--quiet").wantCode(0).wantSilence()
		want := requestCounts{"Metadata": 1, "DescribeCluster": 1, "ListPartitionReassignments": 1,
			"DescribeConfigs": 1 + brokers, "DescribeClientQuotas": 1}
		if listings > 0 {
			want["DescribeLogDirs"] = listings
		}
		must(t, same("requests", f.requests.take().work(), want))
	}
}

// The fake shows each change at once, so no command has to look twice for its result, and the
// counts are exact. A paced run is left out, since it polls by the clock.
// BenchmarkBesideApache counts on real brokers.
func TestRequestsDoNotGrowWithTopics(t *testing.T) {
	t.Parallel()
	few, many := requestsOfEveryCommand(t, 10), requestsOfEveryCommand(t, 1000)
	// Clearing more than admin.manyEdits takes one light look more, however many there are.
	for _, clearing := range []string{"moving: cancel PLAN --yes", "moved: verify PLAN",
		"rolling back: throttle clear --yes", "drop-in: " + apacheCommands["cancel"]} {
		few[clearing]["Metadata"]++
		few[clearing]["DescribeCluster"]++
		few[clearing]["DescribeConfigs"] += 1 + 8 // the topic, and each broker
	}
	// How often status polls offsets depends on how quickly they come, up to a limit for its half second.
	for _, counts := range []requestCounts{few["idle: status"], few["moving: status"], many["idle: status"],
		many["moving: status"]} {
		if counts["ListOffsets"] > 250 {
			t.Errorf("status polled offsets %d times", counts["ListOffsets"])
		}
		delete(counts, "ListOffsets")
	}
	for command, counts := range many {
		t.Log(command, counts)
		if err := same(command+" with 1,000 topics", counts.work(), few[command].work()); err != nil {
			t.Error(err)
		}
		if connecting := counts.total() - counts.work().total(); connecting > 30 {
			t.Errorf("%s: %d requests only to connect: %v", command, connecting, counts)
		}
	}
}

func requestsOfEveryCommand(t *testing.T, topics int) map[string]requestCounts {
	f := newFake(t, fakeSize{brokers: 8, topics: topics, partitions: 1000, logDirs: 2})
	plan, back := f.planFile(f.swaps(1)), f.planFile(f.placement())
	counts := map[string]requestCounts{}
	run := func(state string, code int, commands ...string) {
		for _, command := range commands {
			f.kafka(strings.Fields(strings.ReplaceAll(command, "PLAN", plan))...).wantCode(code)
			counts[state+": "+command] = f.requests.take()
		}
	}
	detach := strings.Join(detachArgs("PLAN"), " ")

	run("idle", 0, "verify", "status", "log-dirs", "log-dirs --topics topic*", "throttle", "snapshot",
		"plan --rebalance", "reassign PLAN --dry-run", detach)
	must(t, same("moves", len(f.moving()), 1000))
	run("moving", 3, "verify", "verify PLAN")
	run("moving", 0, "status", "throttle set 80MB/s", "cancel PLAN --yes")
	must(t, same("moves", len(f.moving()), 0))
	run("cancelled", 0, detach)
	f.finishMoves()
	run("moved", 0, "verify PLAN")
	must(t, same("throttled topics and brokers", f.configured(), 0))
	f.misplaceLeaders()
	run("moved", 0, "leader-elect", "rollback --detach --throttle 50MB/s --yes")
	run("rolling back", 0, "throttle clear --yes", "cancel --all --yes")

	plan = back
	f.misplaceLeaders()
	run("drop-in", 0, apacheCommands["elect"], apacheCommands["execute"])
	must(t, same("moves", len(f.moving()), 1000))
	run("drop-in", 0, apacheCommands["list"], apacheCommands["verify"], apacheCommands["log dirs"],
		apacheCommands["cancel"])
	must(t, same("moves", len(f.moving()), 0))
	return counts
}
