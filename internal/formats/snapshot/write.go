package snapshot

import (
	"bufio"
	"encoding/json"
	"io"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/jsonfile"
	"kafka/internal/lists"
)

// Write prints a sorted cluster, one broker or partition to a line.
func Write(w io.Writer, c *cluster.Cluster) error {
	out := lineWriter{w: bufio.NewWriter(w)}
	out.value(`{"version":`, jsonfile.Version)
	out.value(`,"cluster_id":`, c.ID)
	if c.Policy != nil {
		out.value(",\n \"policy\":", c.Policy)
	} else if c.PolicyUnread != nil {
		out.value(",\n \"policy_unread\":", c.PolicyUnread.Error())
	}
	if c.ReadersUnread != "" {
		out.value(",\n \"readers_unread\":", c.ReadersUnread)
	}
	if c.Metered {
		out.value(",\n \"metered\":", true)
	}
	if c.MetricsUnread != "" {
		out.value(",\n \"metrics_unread\":", c.MetricsUnread)
	}
	if c.CPUUnfit != "" {
		out.value(",\n \"cpu_unfit\":", c.CPUUnfit)
	}
	out.text(",\n \"brokers\":[")
	for i := range c.Brokers {
		out.item(i, brokerEntry(&c.Brokers[i]))
	}
	out.text("\n ],\n \"partitions\":[")
	for i := range c.Partitions {
		p := &c.Partitions[i]
		entry := partitionEntry(p, c.Topics[p.Topic])
		if !c.SizeKnown(p) {
			entry.SizeBytes = cluster.Unknown
		}
		out.item(i, entry)
	}
	out.text("\n ]}\n")
	if out.err != nil {
		return out.err
	}
	return out.w.Flush()
}

// lineWriter keeps the first error, and writes nothing after it.
type lineWriter struct {
	w   *bufio.Writer
	err error
}

func (l *lineWriter) text(s string) {
	if l.err == nil {
		_, l.err = l.w.WriteString(s)
	}
}

func (l *lineWriter) value(before string, v any) {
	if l.text(before); l.err != nil {
		return
	}
	var encoded []byte
	encoded, l.err = json.Marshal(v)
	l.text(string(encoded))
}

func (l *lineWriter) item(index int, v any) {
	if index > 0 {
		l.text(",")
	}
	l.value("\n  ", v)
}

func brokerEntry(b *cluster.Broker) broker {
	entry := broker{ID: b.ID, Down: b.Down, SkipsTiered: b.SkipsTiered}
	entry.CPUUsed, entry.CPUBase, entry.CPULimit = b.CPU.Used, b.CPU.Base, b.CPU.Limit
	if b.Rack != "" {
		entry.Rack = &b.Rack
	}
	for _, d := range b.LogDirs {
		entry.LogDirs = append(entry.LogDirs, logDir{d.Path, d.TotalBytes, d.UsableBytes, d.Offline, d.Cordoned})
	}
	return entry
}

func partitionEntry(p *cluster.Partition, topic cluster.Topic) partition {
	entry := partition{
		Topic: p.Topic, Partition: p.Partition, Replicas: p.Target(), Leader: p.Leader,
		ISR: append([]int32{}, p.ISR...), SizeBytes: p.SizeBytes, BytesInPerSec: p.BytesInPerSec,
		Adding: p.Adding, Removing: p.Removing, Offline: p.Offline,
		Reassigning: p.Reassigning && len(p.Adding)+len(p.Removing) == 0,
		Internal:    topic.Internal, MinISR: topic.MinISR, load: loadEntry(p, topic.Retention),
	}
	if topic.Constraints != nil {
		entry.Constraints = topic.Constraints.Text
	}
	entry.LogDirs = p.Placement(entry.Replicas).LogDirs
	entry.ReplicaSizes = replicaSizes(p, entry.Replicas)
	for i, id := range entry.Replicas {
		if future := p.FutureOn(id); future != nil {
			if entry.LeavingLogDirs == nil {
				entry.LeavingLogDirs = slices.Repeat([]string{cluster.AnyDir}, len(entry.Replicas))
			}
			entry.LeavingLogDirs[i], entry.LogDirs[i] = entry.LogDirs[i], future.Dir
		}
	}
	return entry
}

// replicaSizes returns nil where the partition's size says it all. How far a copy has come is not recorded.
func replicaSizes(p *cluster.Partition, replicas []int32) []int64 {
	sizeOn := func(id int32) int64 {
		if log := p.LogOn(id); log != nil && !slices.Contains(p.Adding, id) {
			return log.SizeBytes
		}
		return cluster.Unknown
	}
	differs := func(id int32) bool { return sizeOn(id) != cluster.Unknown && sizeOn(id) != max(p.SizeBytes, 0) }
	if !slices.ContainsFunc(replicas, differs) {
		return nil
	}
	return lists.Map(replicas, sizeOn)
}
