package integration

import (
	"fmt"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/store"
	"kafka/internal/testkit/sim"
)

// queueImaginaryRun puts a run in the topic whose partitions do not exist, since no cluster here could hold them.
func (c *testCluster) queueImaginaryRun(moves int) {
	ctx, client := c.t.Context(), c.dial()
	run := &journal.Run{
		Version: journal.Version, ID: journal.NewID(time.Now()), ClusterID: client.ClusterID(), Started: time.Now(),
		Settings: journal.Settings{Throttle: journal.ThrottleOff, MaxMoves: 1},
	}
	for i := range int32(moves) {
		run.Moves = append(run.Moves, journal.Move{
			TopicPartition: cluster.TopicPartition{Topic: fmt.Sprint("events.", i/50), Partition: i % 50},
			From:           journal.Placement{Replicas: ids{i % 97, 100 + i%89, 200 + i%83}},
			To:             journal.Placement{Replicas: ids{300 + i%79, 100 + i%89, 200 + i%83}},
			SizeBytes:      int64(i) * 7919,
		})
	}
	run.Begin()
	kept := store.New(ledger.Ledger{
		Log: client.OwnTopic(cluster.RunsTopic), Admin: admin.New(client), ClusterID: client.ClusterID(),
		By: ledger.Person{},
	}, new(sim.StateDir).For(nil), false)
	state, err := kept.Admin().Observe(ctx, cluster.Everything())
	must(c.t, err)
	e, err := kept.Begin(ctx, state, run, store.Holding{})
	must(c.t, err)
	must(c.t, e.Claim.Queue(ctx))
}

// BenchmarkTopicOfRuns sets verify and a paced run with the topic beside the same without it.
func BenchmarkTopicOfRuns(b *testing.B) {
	c := sharedCluster(b, preferably(kraft))
	old := c.createSized("orders", []ids{{1, 2}, {2, 3}, {3, 1}, {1, 3}, {2, 1}, {3, 2}},
		slotBytes, slotBytes, slotBytes, slotBytes, slotBytes, slotBytes)
	c.createTopic("bystander", 0, ids{1, 2, 3, 4})
	table := newMarkdownTable("The topic of runs", "Command", "Wall, ms", "CPU, ms")
	row := func(name string, costs []cost) {
		table.row(name, inMillis(medianCost(costs).wall), inMillis(medianCost(costs).cpu))
	}
	run := func(code int, args ...string) cost {
		ended, spent := c.measure(b.Context(), append([]string{kafkaBinary(b)}, args...)...)
		ended.wantCode(code)
		return spent
	}
	verify := func(name string, code int) {
		var costs []cost
		for range 31 {
			costs = append(costs, run(code, "verify", "--quiet"))
		}
		row(name, costs)
	}
	verify("verify, no topic", 0)
	for _, moves := range []int{100_000, 1_000_000} {
		c.queueImaginaryRun(moves)
		verify(fmt.Sprintf("verify, a run of %d moves in the topic", moves), 3)
		c.kafka("cancel", "--all", "--yes").wantCode(0).wantWords("Stopped run").wantNoWords("cannot be read")
	}

	target := placement{}
	for name, replicas := range old {
		target[name] = ids{4, replicas[1]}
	}
	costs := map[string][]cost{}
	for range 3 {
		for _, way := range []string{"local", "cluster"} {
			c.env["KAFKA_RUNS"] = way
			for _, plan := range []placement{target, old} {
				costs[way] = append(costs[way], run(0, "reassign", c.planFile(plan), "--max-moves", "1", "--yes"))
			}
		}
	}
	row("six paced moves, kept on the host", costs["local"])
	row("six paced moves, in the topic", costs["cluster"])
	fmt.Print(table)
}
