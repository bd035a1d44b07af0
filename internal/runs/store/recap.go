package store

import (
	"encoding/json"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
)

// LossMark is in each part of a run that has a move which accepts data loss.
const LossMark = `"accepts_loss":true`

// Losses returns the partitions in those parts that are to be brought back empty.
func Losses(parts []json.RawMessage) (lost []cluster.TopicPartition) {
	for _, text := range parts {
		for _, m := range ledger.Decode[part](text).Moves {
			if m.AcceptsLoss {
				lost = append(lost, m.TopicPartition)
			}
		}
	}
	return lost
}

// Recap is a run of moves in a few figures.
type Recap struct {
	// Remedy is its key in the policy, for a run that kafka heal began.
	Remedy           string
	Moves, Done      int
	Bytes, DoneBytes int64
	// Unmet is the last thing that it says it has left undone.
	Unmet string
}

// RecapOf reads one from a ledger's entry.
func RecapOf(e *ledger.Entry) Recap {
	t := tallyOf(e)
	r := Recap{Moves: t.Moves, Done: t.Done, Bytes: t.Bytes, DoneBytes: t.DoneBytes}
	if remedy := headOf(e).Remedy; remedy != nil {
		r.Remedy = remedy.Kind
	}
	if len(t.Unmet) > 0 {
		r.Unmet = t.Unmet[len(t.Unmet)-1]
	}
	return r
}
