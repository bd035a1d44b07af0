package top

import (
	"cmp"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/lists"
	"kafka/internal/runs/progress"
	"kafka/internal/runs/verify"
)

// mostMoves is how many moves a frame lists. A paced run has fewer in flight, even on hundreds of brokers.
const mostMoves = 1000

// moveMeter follows the moves in flight as verify does. The zero value is ready.
type moveMeter struct {
	history progress.History
	tally   verify.Tally
	speeds  map[cluster.TopicPartition]*progress.Speedometer
}

// fill gives the frame its moves and their sum, and returns the stalls.
func (m *moveMeter) fill(f *Frame, c *cluster.Cluster) []progress.Stall {
	runs := lists.Map(f.Runs, func(run cluster.Run) verify.Run { return verify.Run{Run: run} })
	report := verify.Assess(f.Time, c, nil, runs, &m.history)
	f.Moves = m.measure(f.Time, c, report.Copies)
	if len(f.Moves) == 0 && !slices.ContainsFunc(f.Runs, func(run cluster.Run) bool { return !run.IsRestart() }) {
		m.tally = verify.Tally{} // the next moves start from nothing
		return report.Stalls
	}
	r := m.tally.Add(f.Time, report)
	f.Progress = &Progress{
		Moves: r.Total, Done: r.Done, InFlight: r.InFlight, TotalBytes: r.TotalBytes, CopiedBytes: r.CopiedBytes,
		Pace: paceOf(r), Waiting: r.Waiting,
	}
	// Copies take turns at a throttle, so one that crawls now speeds up as the others end.
	for i := range f.Moves {
		if whole := f.Progress.SecondsLeft; whole > 0 {
			f.Moves[i].SecondsLeft = min(f.Moves[i].SecondsLeft, whole)
		}
	}
	return report.Stalls
}

func paceOf(r progress.Reading) Pace {
	if r.Left < 0 || r.Left >= progress.Never {
		return Pace{r.BytesPerSec, progress.Unknown}
	}
	return Pace{r.BytesPerSec, int64(r.Left.Seconds())}
}

func (m *moveMeter) measure(now time.Time, c *cluster.Cluster, copies []progress.Copy) []Move {
	moves, index := []Move{}, map[cluster.TopicPartition]int{}
	moveOf := func(p *cluster.Partition) *Move {
		if _, listed := index[p.TopicPartition]; !listed {
			index[p.TopicPartition] = len(moves)
			moves = append(moves, Move{TopicPartition: p.TopicPartition, From: p.Original(), To: p.Target()})
		}
		return &moves[index[p.TopicPartition]]
	}
	for _, p := range c.Moving() {
		moveOf(p) // one that only drops a replica has no copy
	}
	for _, replica := range copies {
		move := moveOf(c.Partition(replica.TopicPartition))
		move.SizeBytes += replica.SizeBytes
		move.CopiedBytes += replica.CopiedBytes
	}
	slices.SortStableFunc(moves, func(a, b Move) int {
		return cmp.Compare(b.SizeBytes-b.CopiedBytes, a.SizeBytes-a.CopiedBytes)
	})
	moves = slices.Clone(moves[:min(len(moves), mostMoves)])
	speeds := make(map[cluster.TopicPartition]*progress.Speedometer, len(moves))
	for i := range moves {
		move := &moves[i]
		speeds[move.TopicPartition] = cmp.Or(m.speeds[move.TopicPartition], &progress.Speedometer{})
		reading := progress.Reading{CopiedBytes: move.CopiedBytes, TotalBytes: move.SizeBytes}
		speeds[move.TopicPartition].Complete(now, &reading, progress.Unknown)
		move.Pace = paceOf(reading)
	}
	m.speeds = speeds
	return moves
}
