package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/ledger"
	"kafka/internal/lists"
)

const webhookSecret = "s3cr3t"

type toldEvent struct{ Key, Kind, Run, Message, Text string }

// endpoint is a webhook that can be down.
type endpoint struct {
	url   string
	down  atomic.Bool
	mu    sync.Mutex
	taken []toldEvent
}

func newEndpoint(t testing.TB) *endpoint {
	e := &endpoint{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var post toldEvent
		if e.down.Load() || json.NewDecoder(r.Body).Decode(&post) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.taken = append(e.taken, post)
	}))
	t.Cleanup(server.Close)
	e.url = server.URL + "/hooks/" + webhookSecret
	return e
}

func (e *endpoint) posts() []toldEvent {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.taken)
}

// storyOf leaves out the care of our own topics, which depends on where they lie.
func storyOf(all []toldEvent) []string {
	all = lists.Filter(all, func(e toldEvent) bool { return e.Kind != "healer_acted" })
	return lists.Map(all, func(e toldEvent) string { return e.Kind })
}

func (s *shell) events() []toldEvent {
	var result struct{ Events []toldEvent }
	s.kafka("events", "--json").wantCode(0).decode(&result)
	return result.Events
}

// tellADeath has three healers see a broker die, be repaired and return. The endpoint is down from the death on, for at
// least that long.
func tellADeath(c *testCluster, lose func(...int32), outage time.Duration) {
	hook := newEndpoint(c.t)
	c.createTopic("orders", 20*kB, ids{1, 2, 3}, ids{2, 3, 4}, ids{3, 4, 1}, ids{4, 1, 2})
	c.applyHealing(2*time.Second, "")
	follower := c.otherHost().startKafka("events", "--follow", "--json")
	follower.awaitOutput("policy_changed")
	h := c.startHealers("--notify-url", hook.url)

	hook.down.Store(outage > 0)
	ends := time.Now().Add(outage)
	lose(4)
	c.awaitRebuilt(4)
	time.Sleep(time.Until(ends))
	hook.down.Store(false)
	c.restartNodes(4)
	const story = "broker_down run_started run_ended broker_up"
	follower.awaitOutput("broker_up")
	eventually(c.t, func() error { return same("the posts", storyOf(hook.posts()), "["+story+"]") })
	h.stop()

	timeline, posts := c.otherHost().events(), hook.posts()
	must(c.t, same("the timeline", storyOf(timeline), "[policy_changed "+story+"]"))
	keys := func(all []toldEvent) []string { return lists.Map(all, func(e toldEvent) string { return e.Key }) }
	must(c.t, same("the keys", keys(posts), keys(timeline[1:])))
	must(c.t, same("the text", strings.HasSuffix(posts[0].Text, ": "+posts[0].Message), true))
	must(c.t, same("lines that were followed", strings.Count(follower.result().stdout, "}\n"), len(timeline)))
	mail := h.output.String()
	must(c.t, same("deaths, returns and secrets in the mail",
		[]int{strings.Count(mail, "Failed: "), strings.Count(mail, "Back: "), strings.Count(mail, webhookSecret)}, "[1 1 0]"))
	c.kafka("events").wantCode(0).wantWords("broker 4 is down", "+ heal.dead_brokers", "broker 4 is back")
	c.kafka("top", "--once", "--interval", "1s").wantCode(0).wantWords("LATEST EVENTS", "broker 4 is back")

	const metric = "kafka_status_heal_last_observed_timestamp_seconds{"
	c.kafka("status", "--prometheus").wantNoWords(metric)
	c.kafka("heal", "--quiet").wantCode(0)
	c.kafka("status", "--prometheus").wantWords(metric)
}

func TestADeathIsToldOnceForTheCluster(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, preferably(kraft))
	tellADeath(c, c.stopBrokers, 0)
}

func TestSoakNothingIsLostWhileTheWebhookIsDown(t *testing.T) {
	soak(t)
	t.Parallel()
	onEveryVersion(t, func(_ *testing.T, c *testCluster) { tellADeath(c, c.killBrokers, time.Minute) })
}

func TestWhatPeopleAskForIsInTheTimeline(t *testing.T) {
	t.Parallel()
	c := sharedCluster(t, preferably(kraft))
	c.kafka("events").wantCode(0).wantWords("no events yet")
	c.createTopic("orders", heldBytes, ids{1, 2}, ids{2, 3})
	c.kafka("heal", "--snooze", "2h").wantCode(0)
	run := c.startKafka("reassign", "--remove", "1", "--partitions", "orders-0", "--throttle", heldRate, "--yes")
	eventually(t, func() error { return same("moving", len(c.moving()), 1) })
	c.kafka("pause").wantCode(0)
	c.kafka("resume", "--yes").wantCode(0)
	c.kafka("throttle", "set", releaseRate).wantCode(0)
	run.wait().wantCode(0)
	c.kafka("reassign", "--demote", "2", "--yes").wantCode(0)
	story := storyOf(c.otherHost().events())
	must(t, same("the beginning", story[:6], "[snoozed run_started run_paused run_resumed throttle_changed run_ended]"))
	c.kafka("events").wantWords("snoozed for 2h", "broker 2 is marked as demoted")
	c.kafka("events", "--since", "2999-01-01").wantCode(0).wantWords("No events in that time")
	c.kafka("events", "--since", "tuesday").wantCode(2).wantWords("--since", "12h")
}

func TestAHostThatCannotReachTheClusterSaysSoOnce(t *testing.T) {
	t.Parallel()
	hook, host := newEndpoint(t), newShell(t, closedAddress(t))
	host.env["KAFKA_NOTIFY_URL_FILE"] = host.writeFile("url", hook.url+"\r\n")
	host.kafka("heal", "--quiet").wantCode(1).wantWords("refused")
	for range 2 {
		host.kafka("heal", "--quiet").wantCode(1).wantSilence()
	}
	host.kafka("heal").wantCode(1).wantWords("refused")
	must(t, same("the posts", storyOf(hook.posts()), "[outage]"))
	host.kafka("heal", "--notify-url", webhookSecret+".example").wantCode(2).wantWords("--notify-url", "https://")
}

// BenchmarkEvents reads 50,000 events from a real broker: 5,000 runs, and 40,000 of a broker's deaths and returns.
// The records are copies of those that the commands wrote.
func BenchmarkEvents(b *testing.B) {
	c := sharedCluster(b, preferably(kraft))
	c.createTopic("orders", 0, ids{1, 2}, ids{4, 1})
	c.applyHealing(time.Hour, "")
	c.kafka("reassign", c.planFile(placement{"orders-0": {1, 3}}), "--yes").wantCode(0)
	c.stopBrokers(4)
	c.kafka("heal", "--quiet").wantWords("broker 4 is down")
	c.restartNodes(4)

	log, id := c.dial().OwnTopic(cluster.RunsTopic), c.events()[1].Run
	var run, copies []owntopic.Record
	var fault owntopic.Record
	_, err := log.Read(b.Context(), 0, func(r owntopic.Record) {
		if strings.Contains(r.Key, id) { // as compaction leaves them
			run = append(slices.DeleteFunc(run, func(old owntopic.Record) bool { return old.Key == r.Key }), r)
		} else if strings.HasPrefix(r.Key, "note/"+ledger.Aside) {
			fault = r
		}
	})
	must(b, err)
	note := ledger.Decode[map[string]json.RawMessage](fault.Value)
	for i := range 5000 {
		for _, r := range run {
			other := fmt.Sprint(id, "-", i)
			copies = append(copies, owntopic.Record{
				Key: strings.ReplaceAll(r.Key, id, other), Value: bytes.ReplaceAll(r.Value, []byte(id), []byte(other)),
			})
		}
		for range 8 {
			version := ledger.Decode[ledger.Note](note["note"])
			note["replaces"], version.Version = ledger.JSON(version.Version), ledger.NewName()
			note["note"] = ledger.JSON(version)
			copies = append(copies, owntopic.Record{Key: fault.Key + version.Version, Value: ledger.JSON(note)})
		}
	}
	for batch := range slices.Chunk(copies, 500) {
		_, err := log.Append(b.Context(), batch...)
		must(b, err)
	}
	for _, span := range []string{"1h", "0"} { // which leaves a summary
		c.kafka("heal", "--snooze", span).wantCode(0)
	}

	table := newMarkdownTable("A long timeline", "Command", "Events", "Wall, ms", "CPU, ms", "Memory, MB")
	for _, command := range []string{"events", "events --json", "history"} {
		var costs []cost
		var ended result
		for range 7 {
			var spent cost
			ended, spent = c.measure(b.Context(), append([]string{kafkaBinary(b)}, strings.Fields(command)...)...)
			costs = append(costs, spent)
		}
		shown := strings.Count(ended.wantCode(0).stdout, "broker_down") + strings.Count(ended.stdout, "run_")
		typical := medianCost(costs)
		table.row(command, shown, inMillis(typical.wall), inMillis(typical.cpu), inMegabytes(typical.peak))
	}
	fmt.Print(table)
}
