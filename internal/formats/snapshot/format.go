// Package snapshot reads and writes a cluster as JSON. A snapshot is also a
// plan file, which restores the placement that it records.
package snapshot

// These types are what Write prints. entries.go reads the same keys.

type broker struct {
	ID      int32    `json:"id"`
	Rack    *string  `json:"rack"`
	Down    bool     `json:"down,omitempty"`
	LogDirs []logDir `json:"log_dirs"`
	// SkipsTiered is follower.fetch.last.tiered.offset.enable.
	SkipsTiered bool `json:"skips_tiered,omitempty"`

	CPUUsed  int64 `json:"cpu_used_micros_per_sec,omitempty"`
	CPUBase  int64 `json:"cpu_base_micros_per_sec,omitempty"`
	CPULimit int64 `json:"cpu_limit_micros_per_sec,omitempty"`
}

type logDir struct {
	Path        string `json:"path"`
	TotalBytes  int64  `json:"total_bytes"`
	UsableBytes int64  `json:"usable_bytes"`
	Offline     bool   `json:"offline,omitempty"`
	Cordoned    bool   `json:"cordoned,omitempty"`
}

type partition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Replicas and LogDirs say where the partition is once its moves have ended.
	Replicas  []int32  `json:"replicas"`
	LogDirs   []string `json:"log_dirs,omitempty"`
	Leader    int32    `json:"leader"`
	ISR       []int32  `json:"isr"`
	SizeBytes int64    `json:"size_bytes"`
	// ReplicaSizes has the size of each replica, or -1. It is written only where one differs from SizeBytes.
	ReplicaSizes  []int64 `json:"replica_size_bytes,omitempty"`
	BytesInPerSec int64   `json:"bytes_in_per_sec"`
	Adding        []int32 `json:"adding_replicas,omitempty"`
	Removing      []int32 `json:"removing_replicas,omitempty"`
	// Reassigning is written only for a move that adds and removes nothing.
	Reassigning bool `json:"reassigning,omitempty"`
	// LeavingLogDirs has, for each replica, the directory that it is being copied out of, or "any".
	LeavingLogDirs []string `json:"leaving_log_dirs,omitempty"`
	Offline        []int32  `json:"offline_replicas,omitempty"`
	Internal       bool     `json:"internal,omitempty"`
	MinISR         int      `json:"min_insync_replicas,omitempty"`
	// Constraints is the text of the topic's confluent.placement.constraints.
	Constraints string `json:"placement_constraints,omitempty"`
	load
}
