package capacity_test

import (
	"fmt"
	"strings"
	"testing"

	"kafka/internal/capacity"
	"kafka/internal/cluster"
	"kafka/internal/testkit/sketch"
)

// padded adds so many empty partitions that the cluster is a large one.
func padded(c *cluster.Cluster) *cluster.Cluster {
	for i := range int32(30_000) {
		id := c.Brokers[int(i)%len(c.Brokers)].ID
		c.Partitions = append(c.Partitions, cluster.Partition{
			TopicPartition: cluster.TopicPartition{Topic: "zero", Partition: i},
			Replicas:       []int32{id}, ISR: []int32{id}, Leader: id,
		})
	}
	return c
}

func TestRightSizedNeedsGrounds(t *testing.T) {
	sizeless, hidden := build("abcabc", 6, 3, even(60, 10)...), build("abcabc", 6, 3, even(60, 10)...)
	sizeless.Partitions[0].SizeBytes = cluster.Unknown
	hidden.Strays = []cluster.Stray{{TopicPartition: cluster.TopicPartition{Topic: "secret"},
		Log: cluster.Log{Broker: 1, Dir: "/d", SizeBytes: 100 * gB}}}
	hot := func(in, out int64) *cluster.Cluster {
		c := under(t, build("------", 6, 1, even(6, 600)[:1]...), "limits: {network: 100MB/s}")
		c.Partitions[0].BytesInPerSec, c.Partitions[0].BytesOutPerSec = in, out
		return c
	}
	for name, tc := range map[string]struct {
		c    *cluster.Cluster
		want string
	}{
		"room in pieces, among many replicas": {padded(build("------", 6, 1, even(6, 450)...)), capacity.Under},
		"room on two disks": {padded(sketch.Cluster(`broker 1 /d=1000GB:500GB
			broker 2 /a=500GB:500GB /b=501GB:501GB
			broker 3 /a=500GB:500GB /b=501GB:501GB
			broker 4 /a=500GB:500GB /b=501GB:501GB
			big-0 1 size=500GB`)), capacity.Under},
		"room on cordoned disks": {sketch.Cluster(`broker 1 /d=1000GB:500GB
			broker 2 /a=100GB:100GB /b=1000GB:1000GB:cordoned
			big-0 1 size=500GB`), capacity.Under},
		"one partition's writes above the limit": {hot(150e6, 0), capacity.Under},
		"one partition's reads above the limit":  {hot(50e6, 150e6), capacity.Under},
		"a partition of unknown size":            {sizeless, capacity.Unknown},
		"a topic that the login cannot see":      {hidden, capacity.Unknown},
	} {
		want(t, name, assess(t, tc.c, capacity.Options{}).Verdict, tc.want)
	}
}

func TestAddNamesWhatTheClusterHas(t *testing.T) {
	const rules = "pools: {pay: 1-6}\ntopics: [{match: ['t*'], pool: pay}]"
	pooled := func(racks string) *cluster.Cluster { return under(t, build(racks, 6, 3, even(90, 10)...), rules) }
	for _, tc := range []struct {
		c    *cluster.Cluster
		add  map[string]int
		want string
	}{
		{pooled("abcabcabc"), map[string]int{"pay": 3}, "right_sized map[a:1 b:1 c:1] 9"},
		{pooled("abcabcabc"), map[string]int{"pay/a": 1, "pay/b": 1, "pay": 1}, "right_sized map[a:1 b:1 c:1] 9"},
		{pooled("abcabcabc"), map[string]int{"a": 1}, "under_provisioned map[a:1] 6"},
		{pooled("abcabcabc"), map[string]int{"pay/+d": 2}, "right_sized map[d:2] 8"},
		{pooled("abcabc"), map[string]int{"": 3}, "right_sized map[a:1 b:1 c:1] 9"},
		{pooled("---------"), map[string]int{"pay": 1}, "over_provisioned map[:1] 7"},
		{pooled("abcabcabc"), map[string]int{"pai": 3}, `"pai", which is no rack or pool (did you mean pay?)`},
		{pooled("abcabcabc"), map[string]int{"pay/d": 3}, "The racks are a, b and c"},
		{build("abcabc", 6, 3, gB), map[string]int{"d": 1}, "write +d=1"},
		{build("---", 3, 3, gB), map[string]int{"a": 1}, "the brokers have none"},
		{under(t, build("abcabc", 6, 3, gB), "pools: {a: 1-3}"), map[string]int{"a": 1}, "both a rack and a pool"},
	} {
		o := capacity.Options{Add: tc.add}
		r, err := capacity.Assess(tc.c, withPace(o))
		got := fmt.Sprint(err)
		if err == nil {
			pay := r.Pools[len(r.Pools)-1]
			got = fmt.Sprint(pay.Verdict, " ", r.WhatIf.Added, " ", len(pay.Brokers))
		}
		if !strings.Contains(got, tc.want) {
			t.Errorf("%v: got %s, want %s", tc.add, got, tc.want)
		}
	}
}

func TestAWhatIfFreesDisksInASnapshotWithoutLogDirs(t *testing.T) {
	c := build("abcabc", 6, 3, even(90, 10)...)
	for i := range c.Partitions {
		c.Partitions[i].Logs = nil
	}
	r := assess(t, c, capacity.Options{Add: map[string]int{"": 3}})
	if d := r.Disks[0]; r.Verdict != capacity.RightSized || d.UsableBytes < 680*gB {
		t.Errorf("got %s and %+v, want 300 GB on each broker", r.Verdict, d)
	}
}
