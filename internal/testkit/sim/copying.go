package sim

import (
	"slices"
	"time"

	"kafka/internal/cluster"
)

const (
	// Tick is the step in which bytes are copied. Metadata trails by up to two.
	Tick      = 100 * time.Millisecond
	wireSpeed = 500 * MB
	// repairTime is how long a copy may lack a throttle that someone else's write took from it: one look of a run.
	repairTime = time.Second + 2*Tick
)

// lane is the load on one side of one broker's throttle.
type lane struct{ used, sharing int64 }

func perTick(rate int64) int64 { return rate / int64(time.Second/Tick) }

func (s *Simulation) fetches(p *Partition, follower int32) bool {
	return p.Leader != cluster.NoLeader && follower != p.Leader && !s.Broker(p.Leader).Dead && !s.Broker(follower).Dead &&
		!s.isOffline(p, follower)
}

// ends returns the brokers on each side of a follower's fetch.
func (p *Partition) ends(follower int32) [2]int32 {
	return [2]int32{leaderSide: p.Leader, followerSide: follower}
}

// pass lets one tick go by.
func (s *Simulation) pass() {
	s.ticked = s.ticked.Add(Tick)
	for _, b := range s.Brokers {
		s.applyConfigs(b, s.ticked)
	}
	copying := false
	for _, p := range s.Partitions {
		p.past = [2]metadata{p.metadata(), p.past[0]}
		if s.network == nil {
			p.SizeBytes += perTick(p.BytesInPerSec)
		}
		copying = copying || p.Copying()
	}
	if s.network != nil {
		s.findThreads()
	}
	if !copying {
		return
	}
	s.loadLanes()
	for _, p := range s.Partitions {
		bare := false
		for id := range p.copies {
			if p.copies[id].lagging && s.network == nil {
				bare = s.fetch(p, int32(id)) || bare
			}
			if p.copies[id].future != "" {
				bare = s.copyBetweenDirs(p, int32(id)) || bare
			}
		}
		if p.bare += Tick; !bare || s.Outage { // nobody can mend a throttle without the controller
			p.bare = 0
		}
		if p.bare > repairTime && p.bare > repairTime+2*s.lateness() {
			s.Complain("%s has been copied without a throttle for %s", p.TopicPartition, p.bare)
		}
		s.finish(p)
	}
	s.checkDisks()
}

// lateness is how late the slowest broker applies a config. It delays both the sight of a lost rate and its repair.
func (s *Simulation) lateness() (most time.Duration) {
	for _, b := range s.Brokers {
		if s.ZooKeeper {
			most = max(most, 2*b.Lateness)
		}
	}
	return most
}

// loadLanes charges each fetch. In-sync followers are never held back, but use up their lanes.
func (s *Simulation) loadLanes() {
	clear(s.lanes)
	for _, p := range s.Partitions {
		for _, follower := range p.Replicas {
			if (p.BytesInPerSec == 0 && !p.copies[follower].lagging) || !s.fetches(p, follower) {
				continue
			}
			for n, broker := range p.ends(follower) {
				if in := &s.lanes[broker][n]; limit(s.inForce(broker, side(n)), p, broker, side(n)) > 0 {
					if in.used += p.BytesInPerSec; p.copies[follower].lagging {
						in.sharing++
					}
				}
			}
		}
	}
}

// fetch lets a follower catch up, and reports whether it lacks a throttle that it must have.
func (s *Simulation) fetch(p *Partition, follower int32) (bare bool) {
	r := &p.copies[follower]
	if !s.fetches(p, follower) {
		r.behind += perTick(p.BytesInPerSec)
		return false
	}
	gain := int64(wireSpeed)
	for n, broker := range p.ends(follower) {
		if rate := limit(s.inForce(broker, side(n)), p, broker, side(n)); rate > 0 {
			in := s.lanes[broker][n]
			gain = min(gain, max((rate-in.used)/max(in.sharing, 1), -p.BytesInPerSec))
		}
	}
	if bare = s.Throttled && gain == wireSpeed && slices.Contains(p.Adding, follower); bare {
		gain = 0 // or it would end before anyone could notice
	}
	if r.behind -= perTick(gain); r.behind <= 0 {
		r.lagging, r.behind, p.ISR = false, 0, append(slices.Clone(p.ISR), follower)
	}
	return bare
}

func (s *Simulation) copyBetweenDirs(p *Partition, id int32) (bare bool) {
	r, rate := &p.copies[id], limit(s.inForce(id, diskSide), p, id, diskSide)
	if s.Broker(id).Dead {
		return false
	}
	if rate == 0 && !s.Throttled {
		rate = wireSpeed
	}
	if r.futureBehind -= perTick(rate); r.futureBehind <= 0 {
		r.dir, r.future, r.futureBehind = r.future, "", 0
	}
	return rate == 0
}

func (s *Simulation) checkDisks() {
	if s.MinFree == 0 {
		return
	}
	for _, b := range s.Brokers {
		for _, dir := range b.Dirs {
			if float64(s.Used(b.ID, dir)) > (1-s.MinFree)*float64(b.Capacity)+MB {
				s.Complain("%s of broker %d has passed its floor", dir, b.ID)
			}
		}
	}
}

// checkThrottle runs as a copy begins. Both of its ends must be throttled, unless another process has written
// their configs since the one that begins it. Our own topics are small, and go with no throttle.
func (a *Actor) checkThrottle(p *Partition, broker int32, side side) {
	if !a.Throttled || broker == cluster.NoLeader || a.Broker(broker).Dead || cluster.IsOwnTopic(p.Topic) {
		return
	}
	for _, resource := range []cluster.Resource{BrokerResource(broker), TopicResource(p.Topic)} {
		if c := a.stored[resource]; c != nil && c.writer != a && c.writer != nil {
			return
		}
	}
	if a.applyConfigs(a.Broker(broker), a.clock); limit(a.inForce(broker, side), p, broker, side) == 0 {
		a.Complain("a copy of %s began before broker %d had its throttle", p.TopicPartition, broker)
	}
}

func (p *Partition) busyOn(id int32) bool {
	sends := p.Leader == id && len(p.Adding) > 0
	return p.SizeBytes >= 2*MB && (sends || slices.Contains(p.Adding, id) || p.copies[id].future != "")
}

// checkLoad runs as a copy begins. A failover can still pile moves on a new leader.
func (s *Simulation) checkLoad(begun *Partition) {
	for _, b := range s.Brokers {
		if s.MaxMoves == 0 || !begun.busyOn(b.ID) {
			continue
		}
		moves := 0
		for _, p := range s.Partitions {
			if p.busyOn(b.ID) && (p.Leader != b.ID || s.ticked.Sub(p.leaderSince) > repairTime+2*s.lateness()) {
				moves++
			}
		}
		if moves > s.MaxMoves {
			s.Complain("broker %d has %d moves in flight, over the limit of %d", b.ID, moves, s.MaxMoves)
		}
	}
}
