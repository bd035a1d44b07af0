package top

import (
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/health"
	"kafka/internal/lists"
	"kafka/internal/load/latency"
	"kafka/internal/marks"
)

// trendLength is how many samples a trend keeps.
const trendLength = 20

// Observation is what one frame is made from.
type Observation struct {
	Time    time.Time
	Cluster *cluster.Cluster
	// WritesKnown and ReadsKnown say that the partitions' rates have been set.
	WritesKnown, ReadsKnown bool
	Latency                 latency.Reading
	// MinFree is the fraction of a disk under which it is filling.
	MinFree float64
	Notes   []string
}

// Builder remembers what a single observation cannot show: trends, and the pace of moves. The zero value is ready.
type Builder struct {
	writes        []int64
	brokerWrites  map[int32][]int64
	brokerCommits map[int32][]int64
	moves         moveMeter
}

// Add returns the frame after one more observation. The frame shares nothing that a later call changes.
func (b *Builder) Add(o Observation) Frame {
	c := o.Cluster
	report := health.Assess(c, o.Latency, 0, o.MinFree)
	load := measureLoad(o)
	f := Frame{
		ClusterID: c.ID, Time: o.Time, TopicCount: report.Topics, PartitionCount: report.Partitions,
		Rates: load.total, Hot: load.whole.hot(o), Runs: report.Runs, Notes: notesOn(o),
		hotOn: make(map[int32]Hot, len(c.Brokers)),
	}
	marked := marksOf(c)
	writes, commits := map[int32][]int64{}, map[int32][]int64{}
	f.Brokers = lists.Map(report.Brokers, func(row health.Broker) Broker {
		on := load.onBroker[row.ID]
		f.hotOn[row.ID] = on.hot(o)
		writes[row.ID] = extend(b.brokerWrites[row.ID], on.led.In)
		commits[row.ID] = extend(b.brokerCommits[row.ID], row.CommitMillis)
		return Broker{Broker: row, Rates: on.led, Marks: append([]string{}, marked[row.ID]...),
			CPUCores: coresOf(c.Broker(row.ID)), WriteTrend: writes[row.ID], CommitTrend: commits[row.ID]}
	})
	b.writes, b.brokerWrites, b.brokerCommits = extend(b.writes, f.In), writes, commits
	f.WriteTrend = b.writes
	stalls := b.moves.fill(&f, c)
	f.Advice = advise(c, f, report.Findings, stalls)
	return f
}

// marksOf returns each broker's marks: those of kafka retire, of the policy, and of earlier reassignments.
func marksOf(c *cluster.Cluster) map[int32][]string {
	words := map[int32][]string{}
	note := func(word string, brokers ...int32) {
		for _, id := range brokers {
			if !slices.Contains(words[id], word) {
				words[id] = append(words[id], word)
			}
		}
	}
	note("retiring", c.Retiring...)
	if c.Policy != nil {
		note("retired", c.Policy.Retired...)
		note("demoted", c.Policy.Demoted...)
	}
	for _, mark := range marks.Standing(c) {
		if mark.Dir == "" {
			note(mark.Kind, mark.Broker)
		} else {
			note("disk-"+mark.Kind, mark.Broker)
		}
	}
	return words
}

func coresOf(b *cluster.Broker) float64 {
	if b.CPU.Used == 0 {
		return float64(cluster.Unknown)
	}
	return float64(b.CPU.Used) / cluster.Core
}

func extend(trend []int64, sample int64) []int64 {
	return slices.Concat(trend[max(len(trend)-trendLength+1, 0):], []int64{sample})
}

func notesOn(o Observation) []string {
	notes, c := append([]string{}, o.Notes...), o.Cluster
	if c.ReadersUnread != "" {
		notes = append(notes, "reads may be missing: "+c.ReadersUnread)
	}
	if c.MetricsUnread != "" {
		notes = append(notes, c.MetricsUnread)
	}
	if c.RunsUnread != nil {
		notes = append(notes, "a run may be missing: "+c.RunsUnread.Error())
	}
	if len(c.HiddenTopics()) > 0 {
		notes = append(notes, "the brokers have logs of topics that this login cannot see; their traffic is missing")
	}
	return notes
}
