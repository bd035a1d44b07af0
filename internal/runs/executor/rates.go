package executor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
	"kafka/internal/runs/executor/steering"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

type knob = progress.Knob

// setting is a knob at one value.
type setting struct {
	knob
	rate int64
}

// governor chooses the rates of the brokers that a run is using.
type governor struct {
	// given came from kafka throttle set. deaf says that none could since the last step.
	given map[marker.Target]int64
	deaf  bool
	// pinned came from any other tool that changed a rate under us.
	pinned map[knob]int64
	// familiar holds every value that we wrote or found, so that a lagging
	// read or a cleaner's repair is not taken for an operator's change.
	familiar map[setting]bool
	inUse    map[knob]bool
	// displaced holds the rates of other people's moves that a fixed rate replaced.
	displaced map[knob]int64
	// lowered holds the rates that the latency keeps under the headroom.
	lowered map[knob]bool
	// written holds the rates that we set last, for brokers that hide them.
	written map[int32]cluster.Settings
}

func newGovernor() governor {
	return governor{
		pinned: map[knob]int64{}, familiar: map[setting]bool{}, displaced: map[knob]int64{},
		lowered: map[knob]bool{}, written: map[int32]cluster.Settings{},
	}
}

// lowers reports whether the latency keeps some rate that is in use under the headroom.
func (g *governor) lowers() bool {
	for k := range g.lowered {
		if g.inUse[k] {
			return true
		}
	}
	return false
}

// wrote notes the edits that brokers took.
func (g *governor) wrote(edits []cluster.ConfigEdit, unwritten map[cluster.Resource]error) {
	for _, edit := range edits {
		if edit.Kind == cluster.BrokerConfig && unwritten[edit.Resource] == nil &&
			!strings.HasPrefix(edit.Key, cluster.LentPrefix) {
			if g.written[edit.Broker] == nil {
				g.written[edit.Broker] = cluster.Settings{}
			}
			g.written[edit.Broker][edit.Key] = edit.Value
		}
	}
}

// recall fills in the hidden rates that we set, which every step would otherwise write again.
func (g *governor) recall(c *cluster.Cluster) {
	for id, written := range g.written {
		for key, value := range written {
			if shown, set := c.Configs.Brokers[id][key]; set && shown == "" {
				c.Configs.Brokers[id][key] = value
			}
		}
	}
}

// listen takes note of rates that operators have set, and returns what is news.
func (g *governor) listen(c *cluster.Cluster, run *journal.Run, given map[marker.Target]int64) (news []string) {
	// Where kafka throttle set could not reach the run, a broker's new rate is all that shows of it.
	deaf := g.deaf || (given == nil && !run.Marked && !run.Settings.Detach)
	if g.deaf = false; given != nil && !maps.Equal(given, g.given) {
		news = describeGiven(g.given, given)
		g.given = given
		clear(g.pinned)
	}
	for id := range c.Configs.Brokers {
		for _, side := range throttle.Sides {
			k := knob{Broker: id, Side: side}
			rate, set := throttle.OwnRate(c, id, side)
			if !set || g.familiar[setting{k, rate}] {
				continue
			}
			g.familiar[setting{k, rate}] = true
			if given, _ := g.operatorRate(k); !g.inUse[k] || rate == given || rate <= 0 ||
				steering.Lowered(rate) {
				continue
			}
			g.pinned[k] = rate
			if deaf {
				g.pinned[knob{Broker: marker.AllBrokers, Side: side}] = rate
			}
			news = append(news, fmt.Sprintf("Adopted the rate of %s that someone set on broker %d.",
				units.Rate(rate), id))
		}
	}
	return news
}

// describeGiven tells of the rates that are new, with the brokers that each is for.
func describeGiven(before, now map[marker.Target]int64) (news []string) {
	brokers := map[int64][]int32{}
	for target, rate := range now {
		if before[target] != rate {
			brokers[rate] = append(brokers[rate], target.Broker)
		}
	}
	for rate, ids := range brokers {
		where := ""
		if slices.Min(ids) != marker.AllBrokers {
			where = " on " + units.Brokers(lists.Distinct(ids))
		}
		news = append(news, fmt.Sprintf("Adopted the rate of %s%s from kafka throttle set.", units.Rate(rate), where))
	}
	return news
}

// operatorRate returns the rate that an operator has asked for, the most particular first.
func (g *governor) operatorRate(k knob) (int64, bool) {
	for _, broker := range []int32{k.Broker, marker.AllBrokers} {
		if rate, set := g.pinned[knob{Broker: broker, Side: k.Side}]; set {
			return rate, true
		}
		if rate, set := g.given[marker.Target{Disk: k.Side == throttle.Disk, Broker: broker}]; set {
			return rate, true
		}
	}
	return 0, false
}

// throttles reports whether copies between brokers are to be listed.
func (s *pilot) throttles() bool {
	return s.run.Settings.Throttle != journal.ThrottleOff || len(s.governor.given) > 0
}

// govern sets the rates that the knobs in use need. held tells the brokers whose rate other people's moves rely on.
func (s *pilot) govern(c *cluster.Cluster, draft *throttle.Draft, inUse map[knob]bool, held map[int32]bool) {
	g, traffic := &s.governor, draft.Traffic()
	for k := range inUse {
		current, isSet := throttle.OwnRate(c, k.Broker, k.Side)
		shared := isSet && held[k.Broker] && k.Side != throttle.Disk && !steering.Lowered(current)
		rate, asked := g.operatorRate(k)
		switch {
		case asked:
		case k.Side == throttle.Disk:
			rate = s.run.Settings.DiskCopyRate()
			if s.run.Settings.Throttle == journal.ThrottleAuto && s.run.Settings.DiskRate == 0 {
				rate = s.autoRate(k, diskTraffic(c, k.Broker), current)
			}
		case s.run.Settings.Throttle != journal.ThrottleAuto:
			rate = s.run.Settings.CopyRate()
		case shared:
			rate = current
		case draft.Standing(k.Broker, k.Side):
			continue
		default:
			rate = s.autoRate(k, traffic[k.Side][k.Broker], current)
		}
		if rate == 0 {
			delete(inUse, k)
			continue
		}
		if _, noted := g.displaced[k]; shared && !g.inUse[k] && !noted && rate != current {
			g.displaced[k] = current
		}
		g.familiar[setting{k, rate}] = true
		draft.LendRate(k.Broker, k.Side, rate)
	}
	for k, rate := range g.displaced {
		if _, asked := g.operatorRate(k); !inUse[k] {
			if held[k.Broker] && !asked {
				draft.LendRate(k.Broker, k.Side, rate)
			}
			delete(g.displaced, k)
		}
	}
	g.inUse = inUse
}

// autoRate is the traffic plus the headroom, or as much of that as writes allow. It keeps the current rate while
// that is near, since each change is a record in the cluster's metadata log.
func (s *pilot) autoRate(k knob, traffic, current int64) int64 {
	headroom := max(s.run.Settings.Headroom>>s.lookout.halvings, 1)
	most := traffic + headroom
	if rate := s.steered(k, traffic, current, most); rate < most {
		s.governor.lowered[k] = true
		return rate
	}
	lowered := s.governor.lowered[k]
	delete(s.governor.lowered, k)
	if current > 0 && !lowered && max(most-current, current-most) <= headroom/5 {
		return current
	}
	return most
}

// diskTraffic is what producers add to the replicas that a broker is copying between its disks.
func diskTraffic(c *cluster.Cluster, broker int32) (bytesPerSec int64) {
	for i := range c.Partitions {
		if p := &c.Partitions[i]; p.BytesInPerSec > 0 && p.FutureOn(broker) != nil {
			bytesPerSec += p.BytesInPerSec
		}
	}
	return bytesPerSec
}
