package preflight

import (
	"kafka/internal/cluster"
	"kafka/internal/cluster/disks"
	"kafka/internal/lists"
	"kafka/internal/placement"
)

// account is the bytes that come to and go from one disk.
type account struct {
	disks.Disk
	broker int32
	room   int64 // above the floor now

	in, out               int64 // with the moves in flight
	plannedIn, plannedOut int64 // of those, what has not started
}

// roomAtPeak is what lies above the floor if everything arrives before anything leaves.
func (a *account) roomAtPeak() int64 { return a.room - a.in }

func (a *account) roomAfter() int64 { return a.roomAtPeak() + a.out }

// brokerLedger is one broker's accounts.
type brokerLedger struct {
	*disks.Broker
	accounts  []account // as Disks
	logsAfter []int     // as Dirs
	undecided []*transfer
	// barred lists the paths that Kafka would use, and no copy may go to.
	barred []string
}

// ledger books the moves of a plan to disks.
type ledger map[int32]*brokerLedger

// newLedger books every transfer whose disk is settled, and steers the others.
// It writes the directory of each steered copy into moves.
func newLedger(c *cluster.Cluster, moves []move, minFree float64) ledger {
	l := ledger{}
	for id, storage := range disks.Survey(c) {
		open := func(disk disks.Disk) account {
			return account{Disk: disk, broker: id, room: placement.Room(disk, minFree)}
		}
		logs := lists.Map(storage.Dirs, func(dir disks.Dir) int { return dir.Logs })
		l[id] = &brokerLedger{Broker: storage, accounts: lists.Map(storage.Disks, open), logsAfter: logs}
	}
	for _, dir := range c.Barred.Dirs {
		if b := l[dir.Broker]; b != nil {
			b.barred = append(b.barred, dir.Dir)
		}
	}
	for i := range moves {
		for j := range moves[i].transfers {
			t := &moves[i].transfers[j]
			switch b := l[t.broker]; {
			case b == nil:
			case t.kind == copyIn && t.dir == "" && !t.started && len(b.Dirs) > 1:
				b.undecided = append(b.undecided, t)
			default:
				b.book(t)
			}
		}
	}
	for _, b := range l {
		b.steer()
	}
	return l
}

// accountOf returns the disk that a transfer touches, or nil if that is not known.
func (b *brokerLedger) accountOf(t *transfer) *account {
	if b == nil {
		return nil
	}
	switch i := b.DirIndex(t.dir); {
	case i >= 0 && !b.Dirs[i].Offline:
		return &b.accounts[b.Dirs[i].Disk]
	case t.dir == "" && len(b.accounts) == 1 && (t.kind != release || len(b.accounts[0].Paths) == len(b.Dirs)):
		return &b.accounts[0]
	}
	return nil
}

func (b *brokerLedger) book(t *transfer)   { b.enter(t, 1) }
func (b *brokerLedger) unbook(t *transfer) { b.enter(t, -1) }

func (b *brokerLedger) enter(t *transfer, times int) {
	a := b.accountOf(t)
	if a == nil {
		return
	}
	total, planned, logs := &a.in, &a.plannedIn, times
	if t.kind == release {
		total, planned, logs = &a.out, &a.plannedOut, -times
	}
	*total += int64(times) * t.bytes
	if !t.started {
		*planned += int64(times) * t.bytes
	}
	// A copy that has started is on disk, and was counted there.
	if i := b.DirIndex(t.dir); i >= 0 && (t.kind == release || !t.started) {
		b.logsAfter[i] += logs
	}
}
