package planner

import (
	"slices"
	"sort"

	"kafka/internal/lists"
	"kafka/internal/placement"
)

// relieve takes logs off each disk that is under its floor: to their broker's other disks, or else to other brokers.
// A disk that all of its movable logs would not relieve is full of something else, and is left alone.
func (s *seeder) relieve(seeds [][]int32) {
	if s.options.Relieve == 0 {
		return
	}
	byNode := s.logsByNode(func(each *part, n int32) bool {
		return each.hold == free && each.sizeOn(n) > 0 && !each.fragile && !each.own && !each.UnderReplicated()
	})
	for _, n := range slices.Concat(s.all, s.barred) {
		store := &s.stores[n]
		for d, disk := range store.Disks {
			if !disk.Known() || placement.Room(disk, s.options.MinFree) >= 0 {
				continue
			}
			logs := lists.Filter(byNode[n], func(log logOf) bool {
				dir := s.dirOf(&s.parts[log.part], n)
				return dir != noDir && store.Dirs[dir].Disk == d && seeds[log.part] == nil
			})
			need := -placement.Room(disk, s.options.Relieve)
			loose := lists.Filter(logs, func(log logOf) bool { return !s.parts[log.part].home.Pinned })
			if s.bytesOf(loose) >= need {
				logs = loose
			}
			for enough := s.bytesOf(logs) >= need; enough && need > 0 && len(logs) > 0; {
				k := firstOfCover(s.sizesOf(logs), need)
				if s.takeOff(logs[k], seeds) {
					need -= s.sizeOf(logs[k])
				}
				logs = slices.Delete(logs, k, k+1)
			}
		}
	}
}

// takeOff finds a log another place, and reports whether there was one.
func (s *seeder) takeOff(log logOf, seeds [][]int32) bool {
	each, n := &s.parts[log.part], log.node
	if s.movesLogs(n) && each.Steerable() {
		if dir := s.stores[n].put(s.sizeOf(log)); dir != noDir {
			s.dirs[log] = dir
			s.nodes[n].room -= s.sizeOf(log)
			return true
		}
	}
	seed := s.evict(each, each.replicas, func(other int32) bool { return other == n })
	if slices.Contains(seed, n) {
		return false
	}
	s.book(log.part, seed, seeds)
	return true
}

// firstOfCover returns the largest of the sizes, which fall, that sum to need with the least over.
// It tries a few starts. From each it takes whatever stays short, and notes what would close the gap.
func firstOfCover(sizes []int64, need int64) (best int) {
	const starts = 32
	short := sort.Search(len(sizes), func(i int) bool { return sizes[i] < need })
	least := int64(unlimited)
	for start := max(short-1, 0); start < min(short+starts, len(sizes)); start++ {
		var sum int64
		for _, size := range sizes[start:] {
			if sum+size < need {
				sum += size
			} else if sum+size < least {
				best, least = start, sum+size
			}
		}
	}
	return best
}
