package executor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/cluster/traffic"
	"kafka/internal/formats/units"
	"kafka/internal/formats/window"
	"kafka/internal/lists"
	"kafka/internal/load/latency"
	"kafka/internal/runs/executor/steering"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

const (
	// electionsAtOnce spares clients a storm of leader changes.
	electionsAtOnce = 20
	electionRetry   = 2 * time.Second
	// detachSample is how long a detached run watches traffic, since it cannot adjust its rates later.
	detachSample = 2 * time.Second
)

// pilot makes a run's decisions. It does no I/O, and all that it remembers
// beyond the journal can be lost: resuming is the same as starting.
type pilot struct {
	run      *journal.Run
	trackers []tracker // one for each move
	scope    throttle.Scope
	literal  bool
	begun    time.Time
	meter    traffic.Meter
	lookout  lookout
	governor governor
	// helm is nil unless the run is steered by latency. times is what writes met until timed, for it.
	helm             *steering.Helm
	times            latency.Reading
	timed, baselined time.Time
	floors           map[diskKey]int64
	history          progress.History
	speed            progress.Speedometer
	// measured is the latest rate at which the run was seen to copy.
	measured int64
	orders   journal.Orders
	windows  window.Set
	window   window.Moment
	// last is the previous step, whose edits are looked at again.
	last step
}

// step is what to do about one observation.
type step struct {
	observed  *cluster.Cluster
	edits     []cluster.ConfigEdit
	starts    []start
	redirects []cluster.DirMove
	reorders  []cluster.Assignment
	elections []cluster.TopicPartition
	revivals  []cluster.TopicPartition // unclean elections

	// paused names the trouble for which nothing new starts, and withheld any other reason.
	paused, withheld string
	hindrances       []hindrance
	// standing and skipped hold the brokers in use whose rate the run does not set.
	standing, skipped []int32
	news              []string
}

func newPilot(run *journal.Run, now time.Time) *pilot {
	s := &pilot{
		run: run, trackers: make([]tracker, len(run.Moves)), begun: now, governor: newGovernor(), helm: newHelm(run),
		floors: map[diskKey]int64{},
		scope:  throttle.Scope{Topics: run.Topics(), Brokers: map[int32]bool{}},
	}
	for i := range run.Moves {
		m := &run.Moves[i]
		for _, broker := range slices.Concat(m.From.Replicas, m.To.Replicas) {
			s.scope.Brokers[broker] = true
		}
	}
	for _, chain := range journal.Chains(run.Moves) {
		for n, i := range chain[1:] {
			s.trackers[i].after = &run.Moves[chain[n]]
		}
	}
	return s
}

// decide returns the next step. track has seen c, and its updates are applied.
func (s *pilot) decide(now time.Time, c *cluster.Cluster) step {
	s.governor.recall(c)
	ours := map[cluster.TopicPartition]bool{}
	for i := range s.run.Moves {
		if m := &s.run.Moves[i]; m.Status.Phase.InFlight() {
			ours[m.TopicPartition] = true
		}
	}
	s.window = s.windows.At(now)
	next := step{observed: c, news: s.governor.listen(c, s.run, s.orders.Rates), withheld: s.withheld()}
	if !s.run.Settings.Detach {
		next.paused = s.lookout.assess(now, c, ours)
	}

	ready := s.steer(now, c) && !s.isSampling(now)

	draft := throttle.NewDraft(c)
	held := draft.HeldByOthers(func(tp cluster.TopicPartition) bool { return ours[tp] })
	draft.DropStale(s.scope)
	if s.last.observed != nil {
		draft.Repair(s.last.observed, s.last.edits, ours)
	}
	inUse := map[knob]bool{}
	for i := range s.run.Moves {
		if ours[s.run.Moves[i].TopicPartition] {
			s.follow(now, i, &next)
			s.cover(i, draft, inUse)
		}
	}
	if next.paused == "" && next.withheld == "" && ready {
		next.starts, next.hindrances = s.schedule(now, c, draft)
	}
	for _, begin := range next.starts {
		s.cover(begin.move, draft, inUse)
	}
	for _, dir := range next.redirects {
		inUse[knob{Broker: dir.Broker, Side: throttle.Disk}] = true
	}
	s.govern(c, draft, inUse, held)
	for _, begin := range next.starts {
		if len(inUse) > 0 {
			draft.Rewrite(begin.needs...)
		}
	}
	if c.Configs.DeniedFor(s.scope.Topics) == nil {
		next.edits = draft.Edits()
	}
	if s.literal {
		next.elections, next.edits = nil, slices.DeleteFunc(next.edits, s.isUnasked)
	}
	next.standing, next.skipped = unlent(c, draft, inUse)
	s.last = next
	return next
}

func (s *pilot) isUnasked(edit cluster.ConfigEdit) bool {
	if edit.Key == cluster.DiskRateKey {
		return s.run.Settings.DiskRate < 0
	}
	return s.run.Settings.Rate == 0
}

func (s *pilot) isSampling(now time.Time) bool {
	return s.run.Settings.Detach && s.run.Settings.Throttle == journal.ThrottleAuto &&
		now.Sub(s.begun) < detachSample &&
		slices.ContainsFunc(s.run.Moves, func(m journal.Move) bool { return m.SizeBytes > 0 && len(m.Joining()) > 0 })
}

// follow adds what a move in flight needs besides its throttle.
func (s *pilot) follow(now time.Time, i int, next *step) {
	m, t := &s.run.Moves[i], &s.trackers[i]
	if t.needsRedirect(m) {
		t.redirected = true
		next.redirects = append(next.redirects, t.misplaced(m)...)
	}
	if m.AcceptsLoss && !s.literal && m.Underway(t.p) && next.observed.Lost(t.p) && !now.Before(t.notBefore) {
		t.notBefore = now.Add(electionRetry)
		next.revivals = append(next.revivals, m.TopicPartition)
	}
	inPlace := t.p != nil && !t.placedAt.IsZero() && !t.odd.Open() && !t.p.Moving()
	if reordered, yields := s.yielding(m); yields {
		if inPlace && !now.Before(t.notBefore) {
			t.notBefore = now.Add(electionRetry)
			next.reorders = append(next.reorders, reordered)
		}
	} else if inPlace && t.p.InSync(m.To.Replicas[0]) && !now.Before(t.notBefore) &&
		(len(next.elections) < electionsAtOnce || s.run.Settings.Detach) {
		t.notBefore = now.Add(electionRetry)
		next.elections = append(next.elections, m.TopicPartition)
	}
}

// cover lists a move's replicas as throttled, and notes the rates that it needs.
func (s *pilot) cover(i int, draft *throttle.Draft, inUse map[knob]bool) {
	m, p := &s.run.Moves[i], s.trackers[i].p
	if p == nil || (p.Moving() && !m.Underway(p)) {
		return
	}
	betweenBrokers := false
	for _, replica := range s.copiesLeft(i) {
		if replica.BetweenDirs {
			inUse[knob{Broker: replica.To, Side: throttle.Disk}] = true
		} else {
			betweenBrokers = true
		}
	}
	if !betweenBrokers || !s.throttles() {
		return
	}
	draft.Cover(p, m.Joining())
	// Any of the old replicas may become the leader, and so the source.
	for _, broker := range slices.Concat(p.Replicas, m.Joining()) {
		inUse[knob{Broker: broker, Side: throttle.Leader}] = true
		inUse[knob{Broker: broker, Side: throttle.Follower}] = true
	}
}

func unlent(c *cluster.Cluster, draft *throttle.Draft, inUse map[knob]bool) (standing, skipped []int32) {
	for k := range inUse {
		if _, answered := c.Configs.Brokers[k.Broker]; !answered {
			skipped = append(skipped, k.Broker)
		} else if draft.Standing(k.Broker, k.Side) {
			standing = append(standing, k.Broker)
		}
	}
	return lists.Distinct(standing), lists.Distinct(skipped)
}

// notices returns what the operator should know about the step, keyed so that each is told once.
func (s *pilot) notices(now time.Time, st step) map[string]string {
	notices := map[string]string{}
	for _, text := range st.news {
		notices[text] = text
	}
	if st.paused != "" && s.lookout.sure && s.run.Count(journal.Queued) > 0 {
		kind, _, _ := strings.Cut(st.paused, ":") // the partitions after the colon come and go
		notices[pausedKey+kind] = "Paused: " + st.paused +
			". Moves in flight go on, and new ones start when that heals."
	}
	if st.withheld != "" && s.run.Count(journal.Queued) > 0 {
		notices[withheldKey+st.withheld] = "Nothing new starts: " + st.withheld + "."
	}
	if n := s.lookout.halvings; n > 0 && s.run.Settings.Throttle == journal.ThrottleAuto {
		notices[fmt.Sprint("headroom", n)] = "The headroom is " + units.Rate(s.run.Settings.Headroom>>n) +
			" until other partitions have stayed in sync for a while."
	}
	s.latencyNotices(notices)
	orHidden := ""
	if st.observed.Configs.Denied != nil {
		orHidden = ", or for one that this login cannot read"
	}
	for _, broker := range st.standing {
		rate, set := throttle.RateInForce(st.observed, broker, throttle.Leader)
		if !set {
			rate, _ = throttle.RateInForce(st.observed, broker, throttle.Follower)
		}
		notices[fmt.Sprint(onceKey, "standing", broker)] = fmt.Sprintf("Broker %d has a standing throttle for a "+
			"topic listed with *%s, so it moves under its own rate (%s).", broker, orHidden, units.Rate(rate))
	}
	for _, broker := range st.skipped {
		notices[fmt.Sprint(onceKey, "skipped", broker)] = fmt.Sprintf("Broker %d is down, "+
			"so its throttle is skipped; kafka verify clears any that it has once it is back.", broker)
	}
	for _, h := range st.hindrances {
		if _, told := notices[h.reason]; !told && !h.lacksRoom {
			notices[h.reason] = fmt.Sprintf("%s waits: %s.", h.partition, h.reason)
		} else if _, told := notices["room"]; !told && h.lacksRoom {
			notices["room"] = fmt.Sprintf("%s waits: %s.", h.partition, h.reason)
		}
	}
	var moving []*cluster.Partition
	for i := range s.run.Moves {
		if p := s.trackers[i].p; p != nil && s.run.Moves[i].Status.Phase == journal.Started &&
			!s.run.Moves[i].AcceptsLoss && (p.Moving() || p.MovingDirs()) {
			moving = append(moving, p)
		}
	}
	s.history.Add(now, st.observed, progress.Copies(st.observed.Moving()))
	for _, stall := range progress.Diagnose(now, st.observed, moving, &s.history) {
		notices[stalledKey+stall.Key()] = stall.String()
	}
	return notices
}

// The keys, or their beginnings, of the notices that are treated apart.
const (
	pausedKey   = "paused "
	withheldKey = "withheld "
	stalledKey  = "stalled "
	onceKey     = "once "
)

// reading sums the run up for the progress bar.
func (s *pilot) reading(now time.Time, c *cluster.Cluster) progress.Reading {
	r := progress.Reading{Total: len(s.run.Moves), Done: len(s.run.Moves) - s.run.Open(),
		InFlight: s.run.Count(journal.Starting, journal.Started)}
	var inFlight []progress.Copy
	for i := range s.run.Moves {
		m, t := &s.run.Moves[i], &s.trackers[i]
		// What is tiered after a copy has ended takes nothing from what it copied.
		if t.p != nil && (t.p.Tier == nil || len(cluster.Without(m.Joining(), t.p.ISR)) > 0) {
			m.SizeBytes = t.p.MostToCopy(m.Joining())
		}
		if m.Status.Phase.Ended() && m.Status.Phase != journal.Done {
			continue
		}
		if m.Underway(t.p) {
			inFlight = append(inFlight, progress.Copies([]*cluster.Partition{t.p})...)
		}
		var left int64
		for _, replica := range s.copiesLeft(i) {
			left += replica.Left()
		}
		total := max(m.CopyBytes(), left)
		if !m.Status.Phase.Ended() && t.odd.Open() &&
			(t.p == nil || len(cluster.Without(m.Joining(), t.p.Replicas)) > 0) {
			total, left = m.CopyBytes(), m.CopyBytes() // it looks cancelled, changed or deleted
		}
		if t.p == nil && m.Status.Phase == journal.Queued { // it awaits its turn
			left = total
		}
		r.TotalBytes, r.CopiedBytes = r.TotalBytes+total, r.CopiedBytes+total-left
	}
	least, _ := progress.Throttled(c, inFlight)
	if s.helm != nil {
		r.Latency, r.WorstLatency = s.helm.Latency()
		r.WorstLatency = max(r.WorstLatency, s.run.WorstLatency)
		s.run.WorstLatency = r.WorstLatency
		r.SlowedFor, _ = s.helm.Brokers()
	}
	rate, asked := s.governor.operatorRate(knob{Broker: marker.AllBrokers, Side: throttle.Leader})
	if !asked {
		rate = s.run.Settings.CopyRate()
	}
	if _, bytes := s.busiest(); rate > 0 && len(s.governor.pinned) == 0 {
		least = max(least, progress.Seconds(float64(bytes)/float64(rate)))
	}
	if r.InFlight > 0 && s.governor.lowers() {
		least = progress.Unknown // a rate that follows the latency says less than the speed so far
	}
	s.speed.Complete(now, &r, least)
	if r.InFlight > 0 && r.BytesPerSec > 0 {
		s.measured = r.BytesPerSec
	}
	if r.Work = r.Left; r.InFlight == 0 && least >= 0 {
		r.Work = least // the average falls for as long as it waits
	}
	if r.Work >= 0 && r.Work < progress.Never {
		r.Left = s.windows.Finish(now, r.Work).Sub(now)
	}
	return r
}
