package capacity

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// MostAdded bounds the brokers that are asked for or supposed.
const MostAdded = 2000

// fleet is a cluster, and what each of its brokers may hold.
type fleet struct {
	*cluster.Cluster
	minFree float64
	// room is by id: the bytes of replicas that leave minFree. It lacks the brokers whose disks have no size.
	room    map[int32]int64
	storage map[int32]*disks.Broker
}

func newFleet(c *cluster.Cluster, minFree float64) *fleet {
	f := &fleet{c, minFree, map[int32]int64{}, disks.Survey(c)}
	held := map[int32]int64{}
	for i := range c.Partitions {
		p := &c.Partitions[i]
		for _, id := range cluster.Without(p.Replicas, p.Offline) {
			held[id] += disks.Holding(c, p, id).SizeBytes
		}
	}
	for id, storage := range f.storage {
		if total, usable := storage.Space(); total > 0 {
			f.room[id] = max(placement.Room(disks.Disk{TotalBytes: total, UsableBytes: usable}, minFree)+held[id], 0)
		}
	}
	return f
}

// serving returns the brokers of a pool that can hold replicas, the smallest first.
func (f *fleet) serving(pool string) (brokers []cluster.Broker) {
	rules := placement.Of(f.Cluster)
	for n, b := range f.Brokers {
		if rules.Serves(int32(n)) && rules.Pool(int32(n)) == pool {
			brokers = append(brokers, b)
		}
	}
	slices.SortStableFunc(brokers, func(a, b cluster.Broker) int { return cmp.Compare(f.room[a.ID], f.room[b.ID]) })
	return brokers
}

func inRack(brokers []cluster.Broker, rack string) []cluster.Broker {
	return lists.Filter(brokers, func(b cluster.Broker) bool { return b.Rack == rack })
}

// with returns the fleet with new, empty brokers in a pool. Each is like the middling one of its rack.
func (f *fleet) with(pool string, added map[string]int) *fleet {
	c, peers := *f.Cluster, f.serving(pool)
	more := &fleet{&c, f.minFree, maps.Clone(f.room), maps.Clone(f.storage)}
	c.Brokers = slices.Clone(c.Brokers)
	if len(peers) == 0 {
		peers = c.Brokers
	}
	id := c.Brokers[len(c.Brokers)-1].ID
	if c.Policy != nil { // it may name brokers that are yet to come
		id = slices.Max(slices.Concat([]int32{id}, c.Retired(), c.Policy.Demoted,
			slices.Concat(slices.Collect(maps.Values(c.Policy.Pools))...)))
		c.Policy = new(*c.Policy)
		c.Policy.Pools = maps.Clone(c.Policy.Pools)
	}
	for _, rack := range slices.Sorted(maps.Keys(added)) {
		like := peers[len(peers)/2]
		if mates := inRack(peers, rack); len(mates) > 0 {
			like = mates[len(mates)/2]
		}
		for range added[rack] {
			id++
			b := cluster.Broker{ID: id, Rack: rack, LogDirs: f.emptyDirs(like)}
			c.Brokers = append(c.Brokers, b)
			more.storage[id] = disks.Survey(&cluster.Cluster{Brokers: []cluster.Broker{b}})[id]
			if room, known := f.room[like.ID]; known {
				more.room[id] = room
			}
			if pool != "" {
				c.Policy.Pools[pool] = append(slices.Clip(c.Policy.Pools[pool]), id)
			}
		}
	}
	return more
}

// emptyDirs returns one log dir for each of the broker's disks, with what is not Kafka's still on them.
func (f *fleet) emptyDirs(like cluster.Broker) (dirs []cluster.LogDir) {
	storage := f.storage[like.ID]
	total, _ := storage.Space()
	for _, disk := range storage.Disks {
		dir := cluster.LogDir{Path: disk.Paths[0], TotalBytes: disk.TotalBytes, UsableBytes: cluster.Unknown}
		if total > 0 {
			// Two disks that look alike could be taken for one.
			dir.TotalBytes += int64(len(dirs))
			dir.UsableBytes = int64((float64(f.room[like.ID])/float64(total) + f.minFree) * float64(disk.TotalBytes))
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

// grown returns the fleet with every size and rate that many times as large.
func (f *fleet) grown(times float64) *fleet {
	c := *f.Cluster
	c.Brokers, c.Partitions, c.Topics = slices.Clone(c.Brokers), slices.Clone(c.Partitions), maps.Clone(c.Topics)
	scaled := func(n int64) int64 { return min(n, 0) + int64(float64(max(n, 0))*times) }
	for id, storage := range f.storage {
		b := c.Broker(id)
		b.LogDirs = slices.Clone(b.LogDirs)
		for i, dir := range storage.Dirs {
			bytes := lists.Sum(lists.Filter(storage.Dirs, func(d disks.Dir) bool { return d.Disk == dir.Disk }),
				func(d disks.Dir) int64 { return d.Bytes })
			unplaced := storage.Bytes - lists.Sum(storage.Dirs, func(d disks.Dir) int64 { return d.Bytes })
			if bytes += unplaced / int64(max(len(storage.Disks), 1)); dir.UsableBytes >= 0 {
				b.LogDirs[i].UsableBytes = max(dir.UsableBytes+bytes-scaled(bytes), 0)
			}
		}
	}
	for i := range c.Partitions {
		p := &c.Partitions[i]
		p.Logs = f.logsOf(p)
		p.SizeBytes, p.Tier = scaled(p.SizeBytes), nil
		p.CPU = cluster.CPUCost{Leader: scaled(p.CPU.Leader), Follower: scaled(p.CPU.Follower)}
		p.BytesInPerSec, p.BytesOutPerSec = scaled(p.BytesInPerSec), scaled(p.BytesOutPerSec)
		p.Logs = lists.Map(p.Logs, func(log cluster.Log) cluster.Log {
			log.SizeBytes = scaled(log.SizeBytes)
			return log
		})
		if w := p.Writes; w != nil {
			p.Writes = &cluster.Writes{Hourly: lists.Map(w.Hourly, scaled), Mean: scaled(w.Mean), Sampled: w.Sampled}
		}
	}
	return &fleet{&c, f.minFree, f.room, disks.Survey(&c)}
}

// logsOf returns a partition's logs, with a guess at those that were not listed: they are dealt over the disks.
func (f *fleet) logsOf(p *cluster.Partition) []cluster.Log {
	logs := slices.Clip(p.Logs)
	for _, id := range p.Replicas {
		if storage := f.storage[id]; p.LogOn(id) == nil && storage != nil && len(storage.Disks) > 0 && f.SizeKnown(p) {
			log := disks.Holding(f.Cluster, p, id)
			log.Dir = storage.Disks[int(p.Partition)%len(storage.Disks)].Paths[0]
			logs = append(logs, log)
		}
	}
	return logs
}

// racksFor returns the racks that a pool's new brokers would stand in: its own, or the cluster's if it has no broker.
func (f *fleet) racksFor(pool string) []string {
	if brokers := f.serving(pool); len(brokers) > 0 {
		return racksOf(brokers)
	}
	return racksOf(lists.Filter(f.Brokers, func(b cluster.Broker) bool { return !b.Down }))
}

// racksOf is never empty.
func racksOf(brokers []cluster.Broker) []string {
	if len(brokers) == 0 {
		return []string{""}
	}
	return lists.Distinct(lists.Map(brokers, func(b cluster.Broker) string { return b.Rack }))
}

// Counts spells brokers by rack, as in "2 in a, 1 in b".
func Counts(byRack map[string]int) string {
	total, words := 0, []string(nil)
	for _, rack := range slices.Sorted(maps.Keys(byRack)) {
		if total += byRack[rack]; rack != "" {
			words = append(words, units.Number(byRack[rack])+" in "+rack)
		}
	}
	if words == nil {
		return units.Count(total, "broker")
	}
	return units.Count(total, "broker") + " (" + strings.Join(words, ", ") + ")"
}
