package metrics

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/lists"
)

// A target is one exporter that Prometheus scrapes. It may be a broker of any cluster.
type target struct {
	labels
	dialect dialect
	// latest has each counter's rate by topic, and under "" for the whole broker.
	latest [counters]map[string]float64
	// logs has the sizes of its largest logs, if it exports them.
	logs map[cluster.TopicPartition]float64
	// busy and cores are in cores, and 0 where unknown.
	busy, cores float64
}

func (t *target) pod() string {
	return cmp.Or(t.labels["pod"], t.labels["kubernetes_pod_name"], t.labels["pod_name"])
}

func (t *target) String() string { return cmp.Or(t.pod(), t.labels["instance"], t.id()) }

// A likeness is how strongly a target's labels point at a broker.
type likeness int

const (
	unlike likeness = iota
	// byNumber is an id or a port, which the brokers of other clusters have too.
	byNumber
	byHost
	// byHostAndNumber tells apart the brokers of one host.
	byHostAndNumber
	byMapping
)

var (
	hostLabels = []string{"instance", "host", "hostname", "address", "broker", "node", "ip", "pod_ip", "dns_name"}
	idLabels   = []string{"broker_id", "brokerid", "brokerId", "broker", "kafka_broker_id", "node_id", "kafka_node_id"}
	portLabels = []string{"port", "broker_port", "kafka_port"}
)

func hostAndPort(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = address
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if host == "localhost" {
		host = "127.0.0.1"
	}
	return host, port
}

// sameHost takes kafka-1 for kafka-1.example.com, and not for kafka-10.
func sameHost(a, b string) bool {
	if net.ParseIP(a) != nil || net.ParseIP(b) != nil {
		return a == b
	}
	return a != "" && b != "" && (a == b || strings.HasPrefix(a, b+".") || strings.HasPrefix(b, a+"."))
}

func (t *target) likeness(b *cluster.Broker, mapping map[int32]string) likeness {
	if value, mapped := mapping[b.ID]; mapped {
		for _, each := range t.labels {
			if host, _ := hostAndPort(each); each == value || host == value {
				return byMapping
			}
		}
		return unlike
	}
	host, port := hostAndPort(b.Address)
	// In Kubernetes a broker is POD.SERVICE.NAMESPACE.svc, and another namespace may have a pod of its name.
	namespace := cmp.Or(t.labels["namespace"], t.labels["kubernetes_namespace"])
	parts := strings.Split(host, ".")
	if at := slices.Index(parts, "svc"); at > 1 && namespace != "" && namespace != parts[at-1] {
		return unlike
	}
	id := strconv.Itoa(int(b.ID))
	has := func(names []string, value string) bool {
		return value != "" && slices.ContainsFunc(names, func(name string) bool { return t.labels[name] == value })
	}
	onHost, numbered := sameHost(t.pod(), host), has(idLabels, id) || has(portLabels, port)
	for _, name := range hostLabels {
		itsHost, itsPort := hostAndPort(t.labels[name])
		onHost = onHost || sameHost(itsHost, host)
		numbered = numbered || port != "" && itsPort == port
	}
	switch {
	case onHost && numbered:
		return byHostAndNumber
	case onHost:
		return byHost
	case numbered || strings.HasSuffix(t.pod(), "-"+id):
		return byNumber
	}
	return unlike
}

// A witness holds what targets report against what the brokers themselves have told us.
type witness struct {
	*cluster.Cluster
	// window is the seconds that a rate is taken over, and stale the most by which a sample trails.
	window, stale float64
	hidden        map[string]bool
	led           map[int32][]*cluster.Partition
}

func newWitness(c *cluster.Cluster, window, stale int64) *witness {
	w := &witness{c, float64(window), float64(stale), lists.Set(c.HiddenTopics()), map[int32][]*cluster.Partition{}}
	for i := range c.Partitions {
		w.led[c.Partitions[i].Leader] = append(w.led[c.Partitions[i].Leader], &c.Partitions[i])
	}
	return w
}

// A verdict has an objection if the target cannot be the broker, and is confirmed if it hardly can be another.
type verdict struct {
	objection string
	confirmed bool
}

// Kafka's own topics, and ours, are in every cluster.
func telling(topic string) bool { return topic != "" && !strings.HasPrefix(topic, "_") }

func (w *witness) judge(t *target, b *cluster.Broker) verdict {
	var known, strange int
	var knownBytes, strangeBytes float64
	for topic, rate := range t.latest[bytesIn] {
		switch {
		case !telling(topic):
		case len(w.PartitionsOf(topic)) > 0 || w.hidden[topic]:
			known++
			knownBytes += rate
		default:
			strange++
			strangeBytes += rate
		}
	}
	if strange > known || strangeBytes > knownBytes {
		return verdict{objection: "has topics that this cluster lacks"}
	}
	switch agree, differ := w.compareLogs(t, b); {
	case differ > 0 && differ >= agree:
		return verdict{objection: "has other logs than that broker"}
	case agree > 0:
		return verdict{confirmed: true}
	case !w.couldTake(b, knownBytes):
		return verdict{objection: "has far other write rates than that broker's logs"}
	}
	return verdict{}
}

func (w *witness) compareLogs(t *target, b *cluster.Broker) (agree, differ int) {
	if b.LogDirs == nil {
		return 0, 0
	}
	for tp, size := range t.logs {
		p := w.Partition(tp)
		switch {
		case w.hidden[tp.Topic] || size == 0:
		case p == nil || p.LogOn(b.ID) == nil:
			differ++
		default:
			ours := float64(p.LogOn(b.ID).SizeBytes)
			rate := cmp.Or(float64(p.BytesInPerSec), t.latest[bytesIn][tp.Topic]) // ours may not be sampled yet
			if math.Abs(size-ours) <= ours/10+1.5*rate*w.stale {
				agree++
			} else {
				differ++
			}
		}
	}
	return agree, differ
}

// couldTake reports whether the logs that a broker leads allow for that many bytes a second. Both figures swing.
func (w *witness) couldTake(b *cluster.Broker, rate float64) bool {
	const swing, trickle = 4, 10_000
	var now, most float64
	for _, p := range w.led[b.ID] {
		if telling(p.Topic) {
			now += float64(writesNow(p))
			most += max(float64(p.BytesInPerSec), float64(p.SizeBytes)/w.window)
		}
	}
	return rate >= now/swing-trickle && rate <= most*swing+trickle
}

func writesNow(p *cluster.Partition) int64 {
	switch w := p.Writes; {
	case w == nil:
		return p.BytesInPerSec
	case len(w.Hourly) > 0:
		return w.Hourly[len(w.Hourly)-1]
	default:
		return w.Mean
	}
}

// leadsAlike reports whether the target takes writes for just the topics that the broker leads.
func (w *witness) leadsAlike(t *target, b *cluster.Broker) bool {
	led := lists.Set(cluster.TopicsIn(w.led[b.ID]))
	for topic, rate := range t.latest[bytesIn] {
		if telling(topic) && rate > 0 && !led[topic] && !w.hidden[topic] {
			return false
		}
	}
	return !slices.ContainsFunc(w.led[b.ID], func(p *cluster.Partition) bool {
		_, seen := t.latest[bytesIn][p.Topic]
		return telling(p.Topic) && writesNow(p) > 0 && !seen
	})
}

// match gives each broker that is up its target, or a reason why it has none.
func (w *witness) match(targets []*target, s Settings) (found map[int32]*target, missing map[int32]string) {
	found, missing = map[int32]*target{}, map[int32]string{}
	claims := map[*target][]int32{}
	for _, id := range w.UpBrokers() {
		if t, why := w.choose(targets, w.Broker(id), s); t != nil {
			claims[t] = append(claims[t], id)
		} else {
			missing[id] = why
		}
	}
	for t, ids := range claims {
		if len(ids) == 1 {
			found[ids[0]] = t
			continue
		}
		for _, id := range ids {
			missing[id] = "one target fits several brokers"
		}
	}
	return found, missing
}

func (w *witness) choose(targets []*target, b *cluster.Broker, s Settings) (_ *target, whyNot string) {
	whyNot = "no label has the broker's host, pod or port"
	if _, mapped := s.Brokers[b.ID]; mapped {
		whyNot = "no label has the value in --metrics-brokers"
	}
	var best []*target
	strongest, confirmed := byNumber, map[*target]bool{}
	for _, t := range targets {
		like := t.likeness(b, s.Brokers)
		if like == unlike {
			continue
		}
		v := w.judge(t, b)
		switch {
		case v.objection != "":
			whyNot = fmt.Sprintf("the target %s %s, so it may be another cluster's", t, v.objection)
		case like == byNumber && !v.confirmed && s.Selector == nil:
			whyNot = "a target has only the broker's id or port, which another cluster's may have too"
		case like > strongest:
			best, strongest = []*target{t}, like
		case like == strongest:
			best = append(best, t)
		}
		confirmed[t] = v.confirmed
	}
	if len(best) > 1 {
		if alike := lists.Filter(best, func(t *target) bool { return w.leadsAlike(t, b) }); alike != nil {
			best = alike
		}
	}
	scrapedTwice := !slices.ContainsFunc(best, func(t *target) bool {
		return !confirmed[t] || t.labels["instance"] != best[0].labels["instance"] || !sameWrites(t, best[0])
	})
	switch {
	case len(best) == 0:
		return nil, whyNot
	case len(best) > 1 && !scrapedTwice:
		return nil, "several targets fit"
	}
	return best[0], ""
}

// sameWrites reports whether two targets take about the same writes, as one broker does that two jobs scrape.
func sameWrites(a, b *target) bool {
	x, y := a.latest[bytesIn][""], b.latest[bytesIn][""]
	return math.Abs(x-y) <= max(x, y)/5
}
