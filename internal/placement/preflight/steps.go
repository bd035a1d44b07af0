package preflight

import (
	"cmp"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/lists"
)

// After returns the cluster as a sound plan would leave it, for judging a later step. c is not modified.
func After(c *cluster.Cluster, plan []cluster.Assignment) *cluster.Cluster {
	after := *c
	after.Partitions, after.Brokers = slices.Clone(c.Partitions), slices.Clone(c.Brokers)
	for i := range after.Brokers {
		after.Brokers[i].LogDirs = slices.Clone(after.Brokers[i].LogDirs)
	}
	storage := disks.Survey(c)
	book := func(log cluster.Log, bytes int64) {
		b := storage[log.Broker]
		if i := b.DirIndex(log.Dir); i >= 0 && b.Dirs[i].UsableBytes >= 0 && !b.Dirs[i].Offline {
			for _, path := range b.Disks[b.Dirs[i].Disk].Paths {
				dir := after.Broker(log.Broker).LogDir(path)
				dir.UsableBytes = max(dir.UsableBytes-bytes, 0)
			}
		}
	}
	for _, a := range plan {
		p := after.Partition(a.TopicPartition)
		for _, log := range p.Logs {
			book(log, -log.SizeBytes)
		}
		for _, id := range p.Replicas {
			if log := disks.Holding(c, p, id); p.LogOn(id) == nil {
				book(log, -log.SizeBytes)
			}
		}
		p.Logs = lists.Map(a.Replicas, func(id int32) cluster.Log {
			current, _ := c.DirsOf(a.TopicPartition, id)
			log := cluster.Log{Broker: id, Dir: cmp.Or(a.DirOf(id), current), SizeBytes: p.BytesOn(id)}
			if dirs := c.Broker(id).LogDirs; log.Dir == "" && len(dirs) == 1 {
				log.Dir = dirs[0].Path
			}
			book(log, log.SizeBytes)
			return log
		})
		p.Replicas, p.Adding, p.Removing, p.Reassigning = a.Replicas, nil, nil, false
		p.Offline = lists.Filter(p.Offline, func(id int32) bool { return slices.Contains(a.Replicas, id) })
		if p.ISR = cluster.Without(a.Replicas, p.Offline); len(p.ISR) > 0 {
			p.Leader = p.ISR[0]
		}
	}
	return &after
}

// Then adds the impact of a later step, which begins from c. Its entries are those of plan from first on.
func (impact *Impact) Then(c *cluster.Cluster, plan []cluster.Assignment, first int) {
	later := Measure(c, plan[first:])
	for _, change := range later.Changes {
		change.Entry += first
		change.From = c.Partition(plan[change.Entry].TopicPartition)
		impact.Changes = append(impact.Changes, change)
	}
	changed := map[cluster.TopicPartition]bool{}
	for _, change := range impact.Changes {
		changed[plan[change.Entry].TopicPartition] = true
	}
	impact.Partitions = len(changed)
	impact.Copies += later.Copies
	impact.DirMoves += later.DirMoves
	impact.LeaderChanges += later.LeaderChanges
	impact.UnsizedCopies.add(later.UnsizedCopies)
	impact.UnsizedDirMoves.add(later.UnsizedDirMoves)
	add := func(total *int64, bytes int64) { sum(total, transfer{bytes: bytes, unsized: bytes == cluster.Unknown}) }
	add(&impact.CopyBytes, later.CopyBytes)
	add(&impact.CrossRackBytes, later.CrossRackBytes)
	add(&impact.DirMoveBytes, later.DirMoveBytes)
	for i, then := range later.Brokers {
		b := &impact.Brokers[i]
		b.BytesPeak, b.BytesAfter = max(b.BytesPeak, then.BytesPeak), then.BytesAfter
		b.ReplicasPeak, b.ReplicasAfter = max(b.ReplicasPeak, then.ReplicasPeak), then.ReplicasAfter
		b.LeadersPeak, b.LeadersAfter = max(b.LeadersPeak, then.LeadersPeak), then.LeadersAfter
		b.Dirs = nil // each step has its own
		add(&b.InBytes, then.InBytes)
		add(&b.OutBytes, then.OutBytes)
		add(&b.DirMoveBytes, then.DirMoveBytes)
	}
}
