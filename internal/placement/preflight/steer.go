package preflight

import (
	"cmp"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// Steer names a log dir for new replicas that Kafka might put in the wrong
// one. Kafka picks the directory with the fewest logs, whatever its free space,
// and so favours one that is being emptied. The plan itself is not modified.
func Steer(c *cluster.Cluster, plan []cluster.Assignment, minFree float64) []cluster.Assignment {
	moves := movesOf(c, plan)
	newLedger(c, moves, minFree)
	steered := slices.Clone(plan)
	for _, m := range moves {
		for _, t := range m.transfers {
			if !m.p.Steerable() {
				t.dir = ""
			}
			if t.kind == copyIn && !t.started && t.dir != m.to.DirOf(t.broker) {
				steered[m.entry] = withDir(steered[m.entry], t.broker, cmp.Or(t.dir, cluster.AnyDir))
			}
		}
	}
	return steered
}

func withDir(a cluster.Assignment, broker int32, dir string) cluster.Assignment {
	dirs := slices.Repeat([]string{cluster.AnyDir}, len(a.Replicas))
	copy(dirs, a.LogDirs)
	dirs[slices.Index(a.Replicas, broker)] = dir
	a.LogDirs = dirs
	return a
}

// candidate is a directory that Kafka may choose.
type candidate struct {
	index   int
	account *account
	emptied bool
}

// steer places the undecided copies, largest first, until the rest would fit wherever they land.
func (b *brokerLedger) steer() {
	var candidates []candidate
	for i, dir := range b.Dirs {
		if placement.TakesLogs(dir.LogDir) {
			candidates = append(candidates, candidate{i, &b.accounts[dir.Disk], dir.Logs > 0 && b.logsAfter[i] <= 0})
		}
	}
	// A plan that names a broker whose dirs are all barred has to use one.
	open := lists.Filter(candidates, func(c candidate) bool { return !slices.Contains(b.barred, b.Dirs[c.index].Path) })
	avoidsBar := len(open) > 0 && len(open) < len(candidates)
	if avoidsBar {
		candidates = open
	}
	if len(candidates) == 0 {
		return
	}
	emptying := slices.ContainsFunc(candidates, func(c candidate) bool { return c.emptied }) &&
		slices.ContainsFunc(candidates, func(c candidate) bool { return !c.emptied })
	oneDisk := !slices.ContainsFunc(candidates, func(c candidate) bool { return c.account != candidates[0].account })
	left := lists.Sum(b.undecided, func(t *transfer) int64 { return t.bytes })
	tight := func(c candidate) bool { return c.account.Known() && c.account.roomAtPeak() < left }
	slices.SortStableFunc(b.undecided, func(x, y *transfer) int { return cmp.Compare(y.bytes, x.bytes) })
	for _, t := range b.undecided {
		switch {
		case emptying, avoidsBar, !oneDisk && slices.ContainsFunc(candidates, tight):
			t.dir = b.Dirs[b.best(candidates, t.bytes).index].Path
			b.book(t)
		case oneDisk:
			settled := *t
			settled.dir = b.Dirs[candidates[0].index].Path
			b.book(&settled)
		default:
			return
		}
		left -= t.bytes
	}
	overfilled := func(c candidate) bool { return c.account.Known() && c.account.roomAfter() < 0 }
	if !oneDisk && slices.ContainsFunc(candidates, overfilled) {
		b.repack(candidates)
	}
}

// repack takes back copies that were spread and overfilled a disk, and packs them tightly if they then fit.
func (b *brokerLedger) repack(candidates []candidate) {
	var sizes, rooms []int64
	for _, t := range b.undecided {
		sizes = append(sizes, t.bytes)
		b.unbook(t)
	}
	for i, c := range candidates {
		rooms = append(rooms, 0)
		if !slices.ContainsFunc(candidates[:i], func(other candidate) bool { return other.account == c.account }) {
			rooms[i] = c.account.roomAfter()
		}
	}
	packed := disks.Pack(sizes, rooms)
	for i, t := range b.undecided {
		if packed != nil {
			t.dir = b.Dirs[candidates[packed[i]].index].Path
		}
		b.book(t)
	}
}

// best prefers a directory with room, then one that is not being emptied, then the roomiest.
func (b *brokerLedger) best(candidates []candidate, bytes int64) candidate {
	rank := func(c candidate) (tier int, room int64) {
		if !c.emptied {
			tier++
		}
		if !c.account.Known() {
			return tier + 2, c.account.out - c.account.in - b.Dirs[c.index].Bytes
		}
		if room = c.account.roomAfter(); room >= bytes {
			return tier + 2, room
		}
		return 0, room
	}
	return slices.MaxFunc(candidates, func(x, y candidate) int {
		xTier, xRoom := rank(x)
		yTier, yRoom := rank(y)
		return cmp.Or(cmp.Compare(xTier, yTier), cmp.Compare(xRoom, yRoom),
			cmp.Compare(b.logsAfter[y.index], b.logsAfter[x.index]))
	})
}
