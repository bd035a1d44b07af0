package snapshot

import (
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/jsonfile"
	"kafka/internal/lists"
)

// load is the keys of a partition that tell of its traffic, retention and tiers.
type load struct {
	BytesOutPerSec int64              `json:"bytes_out_per_sec,omitempty"`
	TieredBytes    int64              `json:"tiered_bytes,omitempty"`
	RetentionMs    *int64             `json:"retention_ms,omitempty"`
	RetentionBytes *int64             `json:"retention_bytes,omitempty"`
	SegmentMs      int64              `json:"segment_ms,omitempty"`
	SegmentBytes   int64              `json:"segment_bytes,omitempty"`
	CheckMs        int64              `json:"retention_check_ms,omitempty"`
	LeaderCPU      int64              `json:"leader_cpu_micros_per_sec,omitempty"`
	FollowerCPU    int64              `json:"follower_cpu_micros_per_sec,omitempty"`
	Compacted      bool               `json:"compacted,omitempty"`
	Sampled        cluster.WhySampled `json:"sampled,omitempty"`
	Mean           *int64             `json:"mean_bytes_in_per_sec,omitempty"`
	Hourly         []int64            `json:"hourly_bytes_in_per_sec,omitempty"`
}

func loadEntry(p *cluster.Partition, retention cluster.Retention) load {
	entry := load{BytesOutPerSec: p.BytesOutPerSec, Compacted: retention.Compacted}
	entry.SegmentMs, entry.SegmentBytes = retention.SegmentMillis, retention.SegmentBytes
	entry.CheckMs, entry.LeaderCPU, entry.FollowerCPU = retention.CheckMillis, p.CPU.Leader, p.CPU.Follower
	if p.Tier != nil {
		entry.TieredBytes = p.Tier.Bytes
	}
	if retention.Known {
		entry.RetentionMs, entry.RetentionBytes = new(retention.Millis), new(retention.Bytes)
	}
	if w := p.Writes; w != nil {
		entry.Sampled, entry.Mean, entry.Hourly = w.Sampled, &w.Mean, w.Hourly
	}
	return entry
}

// loadFields reads the same keys.
type loadFields struct {
	*jsonfile.Entry
	out, tiered, millis, bytes, compacted, sampled, mean, hourly     *jsonfile.Field
	segmentMillis, segmentBytes, checkMillis, leaderCPU, followerCPU *jsonfile.Field
}

func newLoadFields(e *jsonfile.Entry) loadFields {
	return loadFields{
		e, e.Field("bytes_out_per_sec"), e.Field("tiered_bytes"), e.Field("retention_ms"), e.Field("retention_bytes"),
		e.Field("compacted"), e.Field("sampled"), e.Field("mean_bytes_in_per_sec"), e.Field("hourly_bytes_in_per_sec"),
		e.Field("segment_ms"), e.Field("segment_bytes"), e.Field("retention_check_ms"),
		e.Field("leader_cpu_micros_per_sec"), e.Field("follower_cpu_micros_per_sec"),
	}
}

func (e *loadFields) retention() cluster.Retention {
	compacted := e.compacted.Bool()
	if e.millis.Absent() && e.bytes.Absent() && !compacted {
		return cluster.Retention{}
	}
	limit := func(f *jsonfile.Field) int64 { return max(f.Number(cluster.Forever), cluster.Forever) }
	setting := func(f *jsonfile.Field) int64 { return max(f.Number(0), 0) }
	return cluster.Retention{
		Known: true, Millis: limit(e.millis), Bytes: limit(e.bytes), Compacted: compacted,
		SegmentMillis: setting(e.segmentMillis), SegmentBytes: setting(e.segmentBytes), CheckMillis: setting(e.checkMillis),
	}
}

// amount reads a figure of CPU, for which 0 and -1 both stand for unknown.
func amount(f *jsonfile.Field) int64 {
	const millionCores = 1_000_000 * cluster.Core
	micros := f.Number(0)
	if micros < cluster.Unknown || micros > millionCores {
		f.Wrong("it should be microseconds of CPU time a second, such as 250000 for a quarter of a core")
	}
	return max(micros, 0)
}

func (e *loadFields) addTo(p *cluster.Partition, skippers []int32) {
	p.BytesOutPerSec = e.out.Number(0)
	p.CPU = cluster.CPUCost{Leader: amount(e.leaderCPU), Follower: amount(e.followerCPU)}
	tiered, mean, hourly, sampled := e.tiered.Number(0), e.mean.Number(0), e.hourly.Numbers(), e.sampled.Name()
	impossible := func(rate int64) bool { return rate < 0 || rate > maxSize }
	switch {
	case e.Failed:
	case p.BytesOutPerSec != cluster.Unknown && impossible(p.BytesOutPerSec) || impossible(mean) ||
		slices.ContainsFunc(hourly, impossible):
		e.Problem("it has a rate that is negative, or above the limit of 1 PiB; rates are in bytes a second")
	case p.CPU.Follower > p.CPU.Leader:
		e.Problem(`"leader_cpu_micros_per_sec" is the whole cost of the replica that leads, so no less than a follower's`)
	case tiered < 0 || tiered > max(p.SizeBytes, 0):
		e.Problem(`"tiered_bytes" is the part of "size_bytes" that is tiered, so it lies between 0 and that`)
	}
	if tiered > 0 {
		p.Tier = &cluster.Tier{Bytes: tiered, Skippers: skippers}
	}
	if e.mean.Absent() && len(hourly) == 0 && sampled == "" {
		return
	}
	p.Writes = &cluster.Writes{Mean: mean, Sampled: cluster.WhySampled(strings.ToLower(sampled))}
	if len(hourly) > 0 {
		p.Writes.Hourly, p.Writes.Sampled = hourly, ""
	}
	if e.mean.Absent() && len(hourly) > 0 {
		p.Writes.Mean = lists.Sum(hourly, func(rate int64) int64 { return rate }) / int64(len(hourly))
	} else if e.mean.Absent() {
		p.Writes.Mean = max(p.BytesInPerSec, 0)
	}
}
