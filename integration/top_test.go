package integration

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const arrowDown, arrowUp, escape = "\x1b[B", "\x1b[A", "\x1b"

type topRates struct {
	In  int64 `json:"bytes_in_per_sec"`
	Out int64 `json:"bytes_out_per_sec"`
}

type topFrame struct {
	Brokers []struct {
		ID     int32
		Marks  []string
		Commit int64 `json:"commit_ms"`
		topRates
	}
	Partitions []struct {
		Topic string
		topRates
	}
	Moves []struct {
		Topic    string
		From, To ids
	}
	Advice []struct{ Kind, Command string }
}

func TestTopShowsTheHotPartitionAndTheRun(t *testing.T) {
	t.Parallel()
	const rate = 400 * kB
	c := sharedCluster(t, preferably(kraft))
	c.createOrders("orders-0")
	c.createTopic("clicks", 20*kB, ids{4, 3})
	c.startProducer("clicks", rate)
	reader := c.newClient(kgo.ConsumerGroup("reader"), kgo.ConsumeTopics("clicks"))
	must(t, reader.PollFetches(t.Context()).Err())
	run := c.startKafka("reassign", c.planFile(placement{"orders-0": {1, 3}}), "--throttle", heldRate, "--yes")
	c.awaitMoving("orders-0")

	var frame topFrame
	c.unchanged(func() {
		screen := c.startOnScreen(80, 24, "top", "--interval", "1s")
		once := c.startKafka("top", "--interval", "2s")
		c.kafka("top", "--json").wantCode(0).decode(&frame)
		once.wait().wantCode(0).wantWords("4 brokers", "clicks-0", "1,2 -> 1,3").wantNoWords("\x1b", "q quit")

		screen.awaitScreen(`^4 +up .* [1-9]\d\d kB/s .* \d+(ms|\.\ds|s)$`, `^PARTITION .*\nclicks-0 +4 `,
			`^Run \S+ by `, `^orders-0 +1,2 -> 1,3 .*%`, "!kafka reassign --partitions", "q quit")
		screen.press(arrowDown)
		screen.awaitScreen("Only broker 1", `^orders-0 +1 +0 B`, `!^clicks-0 +4`)
		screen.press(escape)
		screen.resize(140, 40)
		screen.awaitScreen(`^BROKER +RACK`, `^clicks-0 +4 +4,3`, `\A(.*\n){39}.*narrow to a broker`)
		screen.press("q")
		screen.wantEnd(0)
	})

	hottest, leader := frame.Partitions[0], frame.Brokers[3]
	if hottest.Topic != "clicks" || hottest.In < rate/2 || hottest.In > 2*rate || hottest.Out != hottest.In ||
		leader.topRates != hottest.topRates || leader.Commit < 0 || frame.Brokers[1].In != 0 {
		t.Errorf("%+v", frame)
	}
	must(t, same("moves", fmt.Sprint(frame.Moves), "[{orders [1 2] [1 3]}]"))
	c.kafka("throttle", "set", releaseRate).wantCode(0)
	run.wait().wantCode(0)

	c.kafka("top", "--json", "--interval", "1s").wantCode(0).decode(&frame)
	must(t, same("advice", len(frame.Advice) > 0 && frame.Advice[len(frame.Advice)-1].Kind == "hot_partition", true))
	relief := strings.Fields(frame.Advice[len(frame.Advice)-1].Command)
	c.kafka(append(relief[1:], "--yes")...).wantCode(0)
	c.awaitSettled(placement{"clicks-0": {3, 4}})

	// Relieving one partition decides nothing about its broker. Demoting a whole broker does.
	c.kafka("reassign", "--demote", "2", "--yes").wantCode(0)
	c.kafka("top", "--json", "--interval", "1s").wantCode(0).decode(&frame)
	must(t, same("marks", fmt.Sprint(frame.Brokers[1].Marks, frame.Brokers[3].Marks), "[demoted] []"))
}

func TestTopFitsTwoHundredBrokersAndOutlastsALostCluster(t *testing.T) {
	t.Parallel()
	f := newFake(t, fakeSize{brokers: 200, topics: 10, partitions: 400, logDirs: 1})
	f.env["NO_COLOR"] = "1"
	screen := f.startOnScreen(80, 24, "top", "--interval", "1s")
	// A silent broker comes first, so the keys go in the order of ids only while every broker answers.
	screen.awaitScreen(`\ACluster .*200 brokers`, `^BROKER .*\n1 +up`, `^1-\d+ of 200 brokers`, "^PARTITION",
		`\A(.*\n){23}.*q quit`)
	screen.press(strings.Repeat(arrowDown, 201) + arrowUp)
	screen.awaitScreen("Only broker 199", "^199 <", `-200 of 200 brokers`)

	f.unplugged.Store(true)
	screen.awaitScreen("This frame is .* old. Trying again", "^199 <")
	screen.resize(10, 3)
	screen.resize(100, 30)
	f.unplugged.Store(false)
	screen.awaitScreen("!This frame is", `\A(.*\n){29}Only broker 199`)
	screen.await(func(_, raw string) error {
		if regexp.MustCompile(`\x1b\[[0-9;]*[1-9][0-9;]*m`).MatchString(strings.ReplaceAll(raw, "\x1b[>", "")) {
			return errors.New("there are colours in spite of NO_COLOR")
		}
		return nil
	})
	screen.press("\x03")
	screen.wantEnd(130)
	for kind := range f.requests.take() {
		if strings.Contains(kind, "Alter") || strings.Contains(kind, "Create") || kind == "Produce" {
			t.Errorf("top has sent %s", kind)
		}
	}
}

func TestTopRestoresTheTerminalWhenItIsKilled(t *testing.T) {
	t.Parallel()
	f := newFake(t, fakeSize{brokers: 3, topics: 1, partitions: 3, logDirs: 1})
	screen := f.startOnScreen(80, 24, "top", "--broker", "2")
	screen.awaitScreen("Only broker 2")
	must(t, screen.cmd.Process.Signal(syscall.SIGTERM))
	screen.wantEnd(130)

	f.kafka("top", "--broker", "9", "--interval", "1s").wantCode(2).wantWords("no broker 9")
	f.kafka("top", "--interval", "10ms").wantCode(2).wantWords("1s or more")
	f.unplugged.Store(true)
	f.startOnScreen(80, 24, "top", "--timeout", "1s").wantEnd(1)
}

// BenchmarkTop measures frames beside status, on 200,000 partitions of fake brokers.
func BenchmarkTop(b *testing.B) {
	f := fakeBench{fakeCluster: newFake(b, fakeSize{brokers: 200, topics: 20_000, partitions: 200_000, logDirs: 2}),
		plans: strings.NewReplacer(), costs: map[string]cost{}}
	go func() { // one partition in ten is written to
		for ; b.Context().Err() == nil; time.Sleep(5 * time.Second) {
			f.changeEach(func(p *fakePartition) { p.size += max(1-int64(p.number), 0) * mB })
		}
	}()
	shows := func(size fakeSize) string { return thousands(size.partitions) + " partitions" }
	f.measureJobs([]fakeJob{{"status", "status", 0, shows}, {"once", "top --once --interval 1s", 0, shows}})

	// One frame is the difference between a long watch and a short one.
	watch := func(frames int) time.Duration {
		ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
		defer cancel()
		screen := f.startOnScreen(80, 24, "top", "--interval", "1s")
		for ctx.Err() == nil && f.requests.count("ListPartitionReassignments") <= frames {
			time.Sleep(5 * time.Millisecond)
		}
		screen.press("q")
		screen.wantEnd(0)
		f.requests.take()
		return screen.cmd.ProcessState.UserTime() + screen.cmd.ProcessState.SystemTime()
	}
	const few, more = 2, 8
	short, long := watch(few), watch(few+more)

	table := newMarkdownTable("200 fake brokers, 200,000 partitions", "Command", "CPU ms", "MB")
	table.row("`status`", inMillis(f.costs["status"].cpu), inMegabytes(f.costs["status"].peak))
	table.row("one frame of `top`", inMillis((long-short)/more), "")
	table.row("`top --once`, which observes twice", inMillis(f.costs["once"].cpu), inMegabytes(f.costs["once"].peak))
	fmt.Println(table)
}
