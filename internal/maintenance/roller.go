package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/formats/window"
	"kafka/internal/lists"
	"kafka/internal/marks"
)

const (
	// goingTime is how long after its command a node may take to go, as when the command does not wait for that.
	goingTime = time.Minute
	// strayTime is given to the command of a process that was killed, to be ended and to show what it has done.
	strayTime = 15 * time.Second
)

var (
	errCancelled  = errors.New("someone cancelled the restart")
	errUnrecorded = errors.New("the topic " + cluster.RunsTopic + " does not take its records")
)

// roller takes a restart through its nodes. It records each turn before the command, after the nodes have gone, and
// at its end. Whoever takes over runs the command again unless the second of those records is there.
type roller struct {
	watch
	RestartOptions
	nodes    Nodes
	run      *record
	settings restartSettings
	windows  window.Set
	// blocked says why the topic lets no node stop now.
	blocked string
	// resting says why it is not meant to begin the next turn.
	resting string
}

func (r *roller) heedOrders(ctx context.Context, c *cluster.Cluster, obstacle string) (paused bool, err error) {
	rest := r.whyRest()
	orders, err := r.run.orders(ctx, c, cmp.Or(rest, obstacle))
	if orders.Stop {
		return false, errCancelled
	}
	r.blocked = cmp.Or(orders.Blocked, orders.Paused)
	if len(r.run.roll.Begun) == 0 {
		rest = cmp.Or(orders.Paused, rest)
	}
	r.resting = rest
	r.sayWaiting(rest)
	return rest != "", err
}

func (r *roller) roll(ctx context.Context) (err error) {
	if roll := r.run.roll; len(roll.Begun) > 0 && !roll.Went {
		err = r.recover(ctx)
	}
	for err == nil && len(r.run.roll.Left()) > 0 {
		if len(r.run.roll.Begun) == 0 {
			err = r.stopNext(ctx)
		}
		if err == nil {
			err = r.bringBack(ctx)
		}
	}
	return err
}

// recover is for a turn whose command may not have been run, or not to its end. Nodes that are up wait their turn
// again. For those that stay down it runs the command now, which costs nothing more.
func (r *roller) recover(ctx context.Context) error {
	var turn []Node
	err := r.await(ctx, strayTime, 1, func(s sight) string {
		turn = lists.Map(s.away(r.run.roll.Begun), func(id int32) Node { return s.node(r.run.roll, id) })
		return "an earlier command for node " + units.IDs(r.run.roll.Begun) + " may still be running"
	})
	if !hasGivenUp(err) {
		return err
	}
	if len(turn) == 0 {
		r.begin(ctx, nil) // the next turn's record carries it if this one fails
		return nil
	}
	for began := r.admin.Now(); !r.begin(ctx, turn); {
		// A cancel ends this wait.
		if err := r.await(ctx, r.timeLeft(began), 2, func(sight) string { return r.blocked }); err != nil {
			return err
		}
		if r.admin.Now().Sub(began) >= r.MaxWait {
			return errUnrecorded
		}
	}
	return r.command(ctx, turn, nil)
}

// begin records the nodes whose command is about to be run, and reports whether it may be.
func (r *roller) begin(ctx context.Context, turn []Node) bool {
	roll := r.run.roll
	roll.Begun, roll.Went, roll.Places = idsOf(turn), false, map[int32]cluster.Place{}
	for _, n := range turn {
		roll.Places[n.ID] = n.Place
	}
	return r.run.advance(ctx, roll)
}

// stopNext waits until the next nodes have passed every gate, reserves them, and runs their command.
func (r *roller) stopNext(ctx context.Context) error {
	for began := r.admin.Now(); ; {
		turn, seen, err := r.awaitGates(ctx, began)
		if err != nil {
			return err
		}
		held, release := context.WithCancel(ctx)
		defer release()
		tethers, err := r.tether(held, turn)
		if err == nil {
			err = r.reserveTurn(ctx, seen, turn)
		}
		if err == nil && r.begin(ctx, turn) {
			return r.command(ctx, turn, tethers)
		}
		release()
		r.sayWaiting(textOf(err))
		if err == nil {
			r.begin(ctx, nil)
			r.endReservations(ctx, idsOf(turn))
		}
		if r.timeLeft(began) <= time.Nanosecond && r.blocked == "" {
			return cmp.Or(err, errUnrecorded)
		}
	}
}

func (r *roller) reserveTurn(ctx context.Context, seen sight, turn []Node) error {
	verdict, err := r.reserve(ctx, seen, r.question(idsOf(turn)...))
	if err == nil && !verdict.OK {
		return gaveUp(verdict.objection())
	}
	return err
}

func (r *roller) endReservations(ctx context.Context, ids []int32) {
	_ = marks.Release(ctx, r.store.Topic.Ledger, ids) // else they end by themselves
}

// tether holds a connection to each node, but for a controller that cannot be reached from here.
func (r *roller) tether(ctx context.Context, turn []Node) (map[int32]func() bool, error) {
	tethers := map[int32]func() bool{}
	for _, n := range turn {
		if broken, err := r.nodes.Tether(ctx, n.address, n.Broker); err == nil {
			tethers[n.ID] = broken
		} else if n.Broker {
			return nil, fmt.Errorf("cannot hold a connection to broker %d: %w", n.ID, err)
		} else {
			r.say("Controller %d cannot be reached from here, so its command is trusted to restart it.", n.ID)
		}
	}
	return tethers, nil
}

// command runs the command for each node at once, and sees that those with a tether have really gone. Whatever else
// happens ends the command, with all that it has started. One that has done its work may have left a broker running.
func (r *roller) command(ctx context.Context, turn []Node, tethers map[int32]func() bool) error {
	roll := r.run.roll
	r.say("Restarting node %s (%d of %d done).", units.IDs(roll.Begun), len(roll.Done), len(roll.Nodes))
	r.run.step(roll.Begun, cluster.StepBegun, r.admin.Now())
	commands := lists.Map(turn, r.Start)
	stays := func(id int32) bool { return tethers[id] != nil && !tethers[id]() }
	var failure error
	err := r.await(ctx, r.MaxWait, 1, func(sight) (obstacle string) {
		for i, command := range commands {
			if over, err := command.Ended(); !over {
				obstacle = fmt.Sprintf("the command for node %d is still running", turn[i].ID)
			} else if err != nil {
				failure = fmt.Errorf("the command for node %d failed: %w", turn[i].ID, err)
			}
		}
		return obstacle
	})
	if err = cmp.Or(err, failure); err == nil && slices.ContainsFunc(roll.Begun, stays) {
		err = r.await(ctx, min(r.MaxWait, goingTime), 1, func(sight) string {
			if ids := lists.Filter(roll.Begun, stays); len(ids) > 0 {
				return "the command has ended, but has not restarted node " + units.IDs(ids) +
					": a connection to it is still open"
			}
			return ""
		})
	}
	for i, command := range commands {
		over, failed := command.Ended()
		if !over {
			r.say("Ending the command for node %d, which may leave that node down.", turn[i].ID)
		}
		command.Close(over && failed == nil && !stays(turn[i].ID))
	}
	if roll.Went = true; err == nil {
		r.run.step(roll.Begun, cluster.StepWent, r.admin.Now())
		r.run.advance(ctx, roll) // a later word carries it if this one fails
	}
	return err
}

// bringBack waits until the nodes of this turn are in sync and not slow, and gives them back what they should lead.
func (r *roller) bringBack(ctx context.Context) error {
	roll := r.run.roll
	if err := r.await(ctx, r.MaxWait, 2, func(s sight) string {
		if why := s.whyNotBack(roll.Begun); why != "" {
			return why
		}
		if why := r.whySlow(ctx, s, roll.Begun); why != "" {
			return why
		}
		election, err := r.run.holder.Fenced().ElectLeaders(ctx, s.Cluster, s.unled(roll.Begun), false)
		if err == nil && len(election.Failed) > 0 {
			return "the election fails for " + cluster.GroupSetbacks(election.Failed)[0].String()
		}
		return textOf(err)
	}); err != nil {
		return err
	}
	r.say("Node %s is back and in sync.", units.IDs(roll.Begun))
	r.endReservations(ctx, roll.Begun)
	roll.LastBack = r.admin.Now().UTC()
	r.run.step(roll.Begun, cluster.StepBack, roll.LastBack)
	roll.Done, roll.Begun, roll.Went, roll.Places = slices.Concat(roll.Done, roll.Begun), nil, false, nil
	r.run.advance(ctx, roll) // no other node stops until the topic has it
	return nil
}
