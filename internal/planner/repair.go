package planner

import (
	"fmt"
	"slices"
	"strings"
)

// onFailedDisk reports whether the partition's replica is offline on a broker that is up, and has lost a log dir.
func (p *planning) onFailedDisk(each *part, n int32) bool {
	b := &p.cluster.Brokers[n]
	return slices.Contains(each.Offline, b.ID) && !b.Down && b.FailedDirs() != nil
}

// failedDisk names the broker's offline dirs as --remove does: "3:/b".
func (p *planning) failedDisk(n int32) string {
	prefix := fmt.Sprint(p.ids[n], ":")
	return prefix + strings.Join(p.cluster.Brokers[n].FailedDirs(), ","+prefix)
}

// wantsRepair reports whether the job is one of balancing, and the partition has a replica on a failed disk.
func (p *planning) wantsRepair(each *part) bool {
	return p.job != narrowJob &&
		slices.ContainsFunc(each.replicas, func(n int32) bool { return p.onFailedDisk(each, n) })
}

// repair takes a seed off failed disks.
func (s *seeder) repair(each *part, seed []int32) []int32 {
	if each.fragile || !s.wantsRepair(each) {
		return seed
	}
	return s.evict(each, seed, func(n int32) bool { return s.onFailedDisk(each, n) })
}

// evict takes a seed off the brokers that pass the test, as far as others have room and keep its rules.
func (s *seeder) evict(each *part, seed []int32, test func(n int32) bool) []int32 {
	for _, n := range slices.Clone(seed) {
		if !test(n) || slices.Contains(each.stays, n) {
			continue
		}
		before := each.evicted
		each.evicted = append(slices.Clip(before), n)
		repaired, err := s.seed(each, seed)
		if err != nil || len(repaired) < len(seed) || each.home.Lacks(repaired) > each.home.Lacks(seed) ||
			slices.ContainsFunc(repaired, func(to int32) bool { return !s.fitsOn(each, to) }) {
			each.evicted = before
		} else {
			seed = repaired
		}
	}
	return seed
}
