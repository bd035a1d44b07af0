// Package health says how a cluster is doing, and what to type about it.
package health

import (
	"cmp"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/heal"
	"kafka/internal/lists"
	"kafka/internal/load/latency"
	"kafka/internal/marks"
	"kafka/internal/runs/marker"
)

// The states of a broker.
const (
	Up       = "up"
	Cordoned = "cordoned"
	Silent   = "silent" // registered, and not answering
	Down     = "down"
)

// Report is a cluster's health at one moment.
type Report struct {
	ClusterID string `json:"cluster_id"`
	// AtRisk is set when some finding puts data or availability at risk.
	AtRisk bool `json:"at_risk"`
	// InSync is set when every replica is in sync and its broker answers.
	InSync       bool         `json:"in_sync"`
	BalanceScore int          `json:"balance_score"`
	Topics       int          `json:"topics"`
	Partitions   int          `json:"partitions"`
	Brokers      []Broker     `json:"brokers"`
	Racks        []Rack       `json:"racks"`
	Moves        Moves        `json:"moves"`
	Runs         []marker.Run `json:"runs"`
	Marks        []marks.Mark `json:"marks"`
	// Reservations is for the caller to fill in, since they run out with time.
	Reservations []marks.Stop `json:"reservations"`
	Findings     []Finding    `json:"findings"`
	// Quorum is nil under ZooKeeper, and Heal unless the policy has a heal part.
	Quorum *Quorum          `json:"quorum,omitempty"`
	Heal   *heal.Assessment `json:"heal,omitempty"`
	// HealObserved is when a healer on this host last observed the cluster, where one has and may heal.
	HealObserved time.Time `json:"heal_last_observed,omitzero"`
}

// Broker is one broker's state and load. Sizes that it does not report are cluster.Unknown.
type Broker struct {
	ID               int32  `json:"id"`
	Rack             string `json:"rack"`
	Address          string `json:"address"`
	State            string `json:"state"`
	Replicas         int    `json:"replicas"`
	OutOfSync        int    `json:"out_of_sync_replicas"`
	Leaders          int    `json:"leaders"`
	PreferredLeaders int    `json:"preferred_leaders"`
	SizeBytes        int64  `json:"size_bytes"`
	TotalBytes       int64  `json:"total_bytes"`
	UsableBytes      int64  `json:"usable_bytes"`
	Dirs             []Dir  `json:"log_dirs"`
	Latency
}

// Dir is one log dir.
type Dir struct {
	Path        string `json:"path"`
	SizeBytes   int64  `json:"size_bytes"`
	TotalBytes  int64  `json:"total_bytes"`
	UsableBytes int64  `json:"usable_bytes"`
	Offline     bool   `json:"offline"`
}

// Rack is the brokers of one rack.
type Rack struct {
	Name      string  `json:"name"`
	Brokers   []int32 `json:"brokers"`
	SizeBytes int64   `json:"size_bytes"`
}

// Moves sums up the moves in flight.
type Moves struct {
	Partitions int   `json:"partitions"`
	DirMoves   int   `json:"dir_moves"`
	BytesLeft  int64 `json:"bytes_left"`
}

// Assess judges a full observation, and what a probe read of it, which may be nothing.
// A disk with less than minFree of its size free is filling.
func Assess(c *cluster.Cluster, times latency.Reading, balanceScore int, minFree float64) Report {
	e := examine(c)
	e.minFree = minFree
	e.time(times)
	r := Report{
		ClusterID: c.ID, BalanceScore: balanceScore, Topics: len(c.TopicNames()), Partitions: len(c.Partitions),
		Brokers: e.brokers, Racks: racksOf(e.brokers), Moves: e.moves, Runs: marker.Runs(c),
		InSync: e.waitingFor() == "", Findings: e.findings(), Quorum: quorumOf(c), Marks: marks.Standing(c),
	}
	r.AtRisk = slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.AtRisk })
	return r
}

// WaitingFor says what keeps the cluster from being in sync, or "" if nothing
// does. The replicas that a move is adding do not count.
func WaitingFor(c *cluster.Cluster) string { return examine(c).waitingFor() }

func newBroker(c *cluster.Cluster, b *cluster.Broker, storage *disks.Broker) Broker {
	row := Broker{ID: b.ID, Rack: b.Rack, Address: b.Address, State: Up, SizeBytes: storage.Bytes, Dirs: []Dir{}}
	row.TotalBytes, row.UsableBytes = storage.Space()
	switch {
	case b.Down:
		row.State = Down
	case !c.Answers(b.ID):
		row.State = Silent
	case b.Cordoned():
		row.State = Cordoned
	}
	if b.LogDirs == nil {
		row.SizeBytes = cluster.Unknown
	}
	for _, d := range storage.Dirs {
		row.Dirs = append(row.Dirs, Dir{d.Path, d.Bytes, d.TotalBytes, d.UsableBytes, d.Offline})
	}
	return row
}

func racksOf(brokers []Broker) []Rack {
	racked := lists.Filter(brokers, func(b Broker) bool { return b.Rack != "" })
	racks := lists.Map(lists.GroupBy(racked, func(b Broker) string { return b.Rack }), func(in []Broker) Rack {
		ids := lists.Map(in, func(b Broker) int32 { return b.ID })
		return Rack{in[0].Rack, ids, lists.Sum(in, func(b Broker) int64 { return max(b.SizeBytes, 0) })}
	})
	slices.SortFunc(racks, func(a, b Rack) int { return cmp.Compare(a.Name, b.Name) })
	return racks
}
