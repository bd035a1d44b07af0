package planner

import (
	"cmp"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/lists"
)

// logOf names the log of a part on a broker.
type logOf struct {
	part int
	node int32
}

// dirOf returns the dir that holds the partition's log, or will once its moves have ended, or noDir.
func (p *planning) dirOf(each *part, n int32) int {
	if each.isNewOn(n) {
		return noDir
	}
	if future := each.FutureOn(p.ids[n]); future != nil {
		return p.stores[n].DirIndex(future.Dir)
	}
	return p.stores[n].DirIndex(disks.Holding(p.cluster, each.Partition, p.ids[n]).Dir)
}

// reserveForMoves takes the room that copies already under way will need.
func (p *planning) reserveForMoves() {
	for i := range p.parts {
		each := &p.parts[i]
		if !each.Moving() && !each.MovingDirs() {
			continue
		}
		for _, n := range each.origin {
			id, s := p.ids[n], &p.stores[n]
			log := each.FutureOn(id)
			if log == nil && slices.Contains(each.Adding, id) {
				if log = each.LogOn(id); log == nil {
					s.put(each.size)
				}
			}
			if log != nil {
				s.reserve(s.DirIndex(log.Dir), max(0, each.sizeOn(n)-log.SizeBytes))
			}
		}
	}
}

// inEmptiedDir reports whether the partition's log on the broker is in a dir that --remove names.
func (p *planning) inEmptiedDir(each *part, n int32) bool {
	s := &p.stores[n]
	if each.isNewOn(n) || !slices.Contains(s.emptied, true) {
		return false
	}
	if dir := p.dirOf(each, n); dir != noDir {
		return s.emptied[dir]
	}
	// A dir that is offline lists no logs, but its replicas show as offline.
	return p.isDead(each, n) &&
		slices.ContainsFunc(s.Dirs, func(d disks.Dir) bool { return d.Offline && p.options.empties(p.ids[n], d.Path) })
}

func (p *planning) largestFirst(logs []logOf) {
	slices.SortStableFunc(logs, func(a, b logOf) int { return cmp.Compare(p.sizeOf(b), p.sizeOf(a)) })
}

// logsWhere lists the logs of the plan so far that pass the test.
func (p *planning) logsWhere(test func(each *part, n int32) bool) (logs []logOf) {
	for i := range p.parts {
		for _, n := range p.parts[i].replicas {
			if test(&p.parts[i], n) {
				logs = append(logs, logOf{i, n})
			}
		}
	}
	return logs
}

// emptyDirs sends the logs of the dirs in --remove to their broker's other dirs,
// and evicts from the broker those that cannot go there.
func (p *planning) emptyDirs() {
	if len(p.options.RemoveDisks) == 0 {
		return
	}
	logs := p.logsWhere(func(each *part, n int32) bool {
		return each.hold == free && !p.leaving[n] && p.inEmptiedDir(each, n)
	})
	p.largestFirst(logs)
	local := make([][]logOf, len(p.nodes))
	for _, log := range logs {
		switch each := &p.parts[log.part]; {
		case p.sizeOf(log) > p.budget:
			p.cutShort = true
		case p.isDead(each, log.node) || !p.movesLogs(log.node) || !each.Steerable():
			each.evicted = append(each.evicted, log.node)
		default:
			local[log.node], p.budget = append(local[log.node], log), p.budget-p.sizeOf(log)
		}
	}
	for n, logs := range local {
		dirs, over := p.putAll(n, logs)
		if len(over) == 0 {
			continue
		}
		p.stores[n].bookAll(dirs, p.sizesOf(logs), -1)
		// Some must go to other brokers, so those that cannot have first call on the room here.
		for _, mayLeave := range []bool{false, true} {
			_, over := p.putAll(n, lists.Filter(logs, func(log logOf) bool {
				return p.hasRoomElsewhere(&p.parts[log.part]) == mayLeave
			}))
			for _, log := range over {
				each := &p.parts[log.part]
				each.evicted, p.budget = append(each.evicted, log.node), p.budget+p.sizeOf(log)
			}
		}
	}
}

// movesLogs reports whether logs may be copied between the broker's own dirs.
func (p *planning) movesLogs(n int32) bool {
	// Such a move gives the broker no new replica, so a bar on those is none on it.
	barred := p.rules.Barred(n) && p.stores[n].isOpen() && len(p.options.Onto) == 0
	return (p.nodes[n].receives || barred) && p.cluster.Brokers[n].FailedDirs() == nil
}

func (p *planning) hasRoomElsewhere(each *part) bool {
	return slices.ContainsFunc(p.all, func(n int32) bool {
		_, fits := p.stores[n].space()
		return p.nodes[n].receives && each.isNewOn(n) && each.size <= fits
	})
}

func (p *planning) sizeOf(log logOf) int64 { return p.parts[log.part].sizeOn(log.node) }

func (p *planning) sizesOf(logs []logOf) []int64 { return lists.Map(logs, p.sizeOf) }

func (p *planning) bytesOf(logs []logOf) int64 { return lists.Sum(logs, p.sizeOf) }

// putAll chooses dirs for logs of one broker, and returns them with the logs that fit in none.
func (p *planning) putAll(n int, logs []logOf) (dirs []int, over []logOf) {
	dirs = p.stores[n].putAll(p.sizesOf(logs))
	for i, log := range logs {
		if p.dirs[log] = dirs[i]; dirs[i] == noDir {
			delete(p.dirs, log)
			over = append(over, log)
		}
	}
	return dirs, over
}

// chooseDirs gives a dir to each new replica on a broker that has several. For
// any broker whose copies do not all fit, it returns the bytes that do.
func (p *planning) chooseDirs() (packed map[int32]int64) {
	packed = map[int32]int64{}
	for n, logs := range p.logsByNode(func(each *part, n int32) bool {
		return len(p.stores[n].Dirs) > 1 && each.isNewOn(n)
	}) {
		if _, over := p.putAll(n, logs); len(over) > 0 {
			packed[int32(n)] = p.bytesOf(logs) - p.bytesOf(over)
		}
	}
	return packed
}

// logsByNode is logsWhere for each broker, largest first.
func (p *planning) logsByNode(test func(each *part, n int32) bool) [][]logOf {
	byNode := make([][]logOf, len(p.nodes))
	for _, log := range p.logsWhere(test) {
		byNode[log.node] = append(byNode[log.node], log)
	}
	for _, logs := range byNode {
		p.largestFirst(logs)
	}
	return byNode
}

// dirsOf returns the log dirs for a part's entry in the plan, or nil if none is chosen.
func (p *planning) dirsOf(i int) []string {
	var paths []string
	each := &p.parts[i]
	for k, n := range each.replicas {
		if dir, chosen := p.dirs[logOf{i, n}]; chosen && dir != p.dirOf(each, n) && each.Steerable() {
			if paths == nil {
				paths = slices.Repeat([]string{cluster.AnyDir}, len(each.replicas))
			}
			paths[k] = p.stores[n].Dirs[dir].Path
		}
	}
	return paths
}

func (p *planning) plannedDir(log logOf) int {
	if dir, chosen := p.dirs[log]; chosen {
		return dir
	}
	return p.dirOf(&p.parts[log.part], log.node)
}
