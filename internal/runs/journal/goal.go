package journal

import "kafka/internal/cluster"

// Goal is what must hold when a run has ended, beyond its moves being made: partitions can appear meanwhile.
type Goal struct {
	EmptyBrokers []int32 `json:"empty_brokers,omitempty"`
	EmptyDirs    []Dir   `json:"empty_log_dirs,omitempty"`
	Factor       int     `json:"replication_factor,omitempty"`
	// It holds for these topics: names or globs, and none for all.
	Topics          []string `json:"topics,omitempty"`
	ExcludeTopics   []string `json:"exclude_topics,omitempty"`
	ExcludeInternal bool     `json:"exclude_internal,omitempty"`
	// Partitions, unless empty, narrows it further.
	Partitions []cluster.TopicPartition `json:"partitions,omitempty"`
	// Budgeted is set where the run was asked for only a part of the job.
	Budgeted bool `json:"budgeted,omitempty"`
}

// Dir is one log dir of one broker.
type Dir struct {
	Broker int32  `json:"broker"`
	Dir    string `json:"log_dir"`
}
