package ledger

import (
	"context"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/cluster/owntopic"
	"kafka/internal/runs/admin"
	"kafka/internal/testkit/sim"
)

const everyChange = "[configure reassign cancel move-logs elect elect-unclean]"

// behindFence notes the changes that reach it, and makes none.
type behindFence struct {
	admin.Kafka
	reached []string
}

func (k *behindFence) note(change string) cluster.Failures {
	k.reached = append(k.reached, change)
	return nil
}

func (k *behindFence) Configure(context.Context, []cluster.ConfigEdit) map[cluster.Resource]error {
	k.note("configure")
	return nil
}

func (k *behindFence) Reassign(context.Context, []cluster.Assignment) cluster.Failures {
	return k.note("reassign")
}

func (k *behindFence) Cancel(context.Context, []cluster.TopicPartition) cluster.Failures {
	return k.note("cancel")
}

func (k *behindFence) MoveLogs(context.Context, []cluster.DirMove) cluster.Failures {
	return k.note("move-logs")
}

func (k *behindFence) Elect(context.Context, []cluster.TopicPartition) cluster.Failures {
	return k.note("elect")
}

func (k *behindFence) ElectUnclean(context.Context, []cluster.TopicPartition) cluster.Failures {
	return k.note("elect-unclean")
}

// changesThatPass tries each kind of change, and returns those that the holder's fence let through.
func changesThatPass(h *Holder) []string {
	behind := &behindFence{}
	kafka, one := fence{behind, h}, []cluster.TopicPartition{{}}
	kafka.Configure(ctx, []cluster.ConfigEdit{{}})
	kafka.Reassign(ctx, []cluster.Assignment{{}})
	kafka.Cancel(ctx, one)
	kafka.MoveLogs(ctx, []cluster.DirMove{{}})
	kafka.Elect(ctx, one)
	kafka.ElectUnclean(ctx, one)
	return behind.reached
}

func TestTheFenceStopsAHolderThatWasReplaced(t *testing.T) {
	inWorld(t, func(w *world) {
		h := w.open("run")
		w.Want("what passes under the claim", changesThatPass(h), everyChange)
		w.Wait(Lapse) // the holder is frozen
		_, err := w.take(w.reader(), "run")
		w.must(err)
		w.Want("what passes after the takeover", changesThatPass(h), "[]")
	})
}

// A holder that is cut off from the topic cannot learn of a takeover, so it must stop before one is allowed.
func TestTheLeaseEndsBeforeAnotherMayClaimTheRun(t *testing.T) {
	inWorld(t, func(w *world) {
		h := w.open("run")
		log := h.ledger.Log
		w.Want("what passes under the claim", changesThatPass(h), everyChange)
		h.ledger.Log = unreachable{log}
		w.Wait(Lease / 2)
		w.Want("what passes within the lease", changesThatPass(h), everyChange)
		w.Wait(Lapse/2 - Lease/2)
		w.Want("what passes halfway to a takeover", changesThatPass(h), "[]")
		h.ledger.Log = log
		w.Want("what passes once the claim is renewed", changesThatPass(h), everyChange)
	})
}

type unreachable struct{ owntopic.Log }

func (unreachable) Read(context.Context, int64, func(owntopic.Record)) (int64, error) {
	return 0, sim.ErrUnreachable
}

func (unreachable) Append(context.Context, ...owntopic.Record) (int64, error) {
	return 0, sim.ErrUnreachable
}
