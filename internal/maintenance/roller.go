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
	"kafka/internal/lists"
)

const (
	// goingTime is how long after its command a node may take to go, as when the command does not wait for that.
	goingTime = time.Minute
	// strayTime is given to a command that an earlier process may have left running.
	strayTime = 15 * time.Second
)

var errCancelled = errors.New("someone cancelled the restart")

// roller takes a restart through its nodes. It records each turn before the command, after the nodes have gone, and
// at its end. Whoever takes over runs the command again unless the second of those records is there.
type roller struct {
	watch
	RestartOptions
	nodes Nodes
	run   *record
	// blocked says why the topic lets no node stop now.
	blocked string
}

func (r *roller) heedOrders(ctx context.Context, c *cluster.Cluster, obstacle string) (paused bool, err error) {
	orders, err := r.run.orders(ctx, c, obstacle)
	if orders.Stop {
		return false, errCancelled
	}
	r.blocked = cmp.Or(orders.Blocked, orders.Paused)
	paused = orders.Paused != "" && len(r.run.roll.Begun) == 0
	if paused {
		r.sayWaiting(orders.Paused)
	}
	return paused, err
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
	if r.begin(ctx, turn); len(turn) == 0 {
		return nil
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

// stopNext waits until the next nodes can stop, and runs their command.
func (r *roller) stopNext(ctx context.Context) error {
	for began := r.admin.Now(); ; {
		var turn []Node
		if err := r.await(ctx, max(r.MaxWait-r.admin.Now().Sub(began), time.Nanosecond), 2, func(s sight) string {
			turn = s.turns(r.run.roll, r.Force, 1)[0]
			return cmp.Or(s.whyNotStop(r.run.roll, idsOf(turn), r.Force), r.blocked)
		}); err != nil {
			return err
		}
		held, release := context.WithCancel(ctx)
		defer release()
		tethers, err := r.tether(held, turn)
		if err == nil && r.begin(ctx, turn) {
			return r.command(ctx, turn, tethers)
		}
		release()
		if r.begin(ctx, nil); r.admin.Now().Sub(began) >= r.MaxWait && r.blocked == "" {
			return cmp.Or(err, errors.New("the topic "+cluster.RunsTopic+" does not take its records"))
		}
	}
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

// command runs the command for each node at once, and sees that those with a tether have really gone.
func (r *roller) command(ctx context.Context, turn []Node, tethers map[int32]func() bool) error {
	roll := r.run.roll
	r.say("Restarting node %s (%d of %d done).", units.IDs(roll.Begun), len(roll.Done), len(roll.Nodes))
	commands := lists.Map(turn, r.Start)
	var failure error
	err := r.await(ctx, r.MaxWait, 1, func(sight) (obstacle string) {
		for i, ended := range commands {
			if over, err := ended(); !over {
				obstacle = fmt.Sprintf("the command for node %d is still running", turn[i].ID)
			} else if err != nil {
				failure = fmt.Errorf("the command for node %d failed: %w", turn[i].ID, err)
			}
		}
		return obstacle
	})
	if err = cmp.Or(err, failure); err != nil {
		return err
	}
	stayed := func() []int32 {
		return lists.Filter(roll.Begun, func(id int32) bool { return tethers[id] != nil && !tethers[id]() })
	}
	if len(stayed()) > 0 {
		err = r.await(ctx, min(r.MaxWait, goingTime), 1, func(sight) string {
			if ids := stayed(); len(ids) > 0 {
				return "the command has ended, but has not restarted node " + units.IDs(ids) +
					": a connection to it is still open"
			}
			return ""
		})
	}
	if roll.Went = true; err == nil {
		r.run.advance(ctx, roll) // a later word carries it if this one fails
	}
	return err
}

// bringBack waits until the nodes of this turn are in sync, and gives them back the partitions that they should lead.
func (r *roller) bringBack(ctx context.Context) error {
	roll := r.run.roll
	if err := r.await(ctx, r.MaxWait, 2, func(s sight) string {
		if why := s.whyNotBack(roll.Begun); why != "" {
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
	roll.Done, roll.Begun, roll.Went, roll.Places = slices.Concat(roll.Done, roll.Begun), nil, false, nil
	r.run.advance(ctx, roll) // no other node stops until the topic has it
	return nil
}
