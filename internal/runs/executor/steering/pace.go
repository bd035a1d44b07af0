package steering

import (
	"math"
	"time"

	"kafka/internal/load/latency"
	"kafka/internal/runs/progress"
)

const (
	// trial is how long a pace that writes hold down is watched before it is raised. With none to time it is longer.
	trial      = 500 * time.Millisecond
	blindTrial = 2 * time.Second
	mostGrowth = 4
	// duty is the share of the time for which a copy keeps writes waiting. In the rest, producers empty their queues.
	// At the full one, the queues stay.
	duty, fullDuty = 0.64, 0.8
	// The start of a copy stalls writes too, so that short fetches seem longer by up to earlyBias in its first seconds.
	earlyBias, early = 0.4, 4 * time.Second
	// A flow is left alone unless writes allow more than the first of these parts of it, or less than the second.
	// Each change makes it uneven for longer than a quota's window.
	worthRaising, worthLowering = 1.15, 0.75
	// Short fetches leave pauses in which a producer cannot empty its queue. They come no more often than this, down to
	// the least duty.
	roundsPerSec, leastDuty = 27, 0.44
	// settling is how long after the end of a move its partition may stall writes, whatever the flow.
	settling = 2 * time.Second
	// pileUp is how many rounds a write takes behind a copy that never pauses: two for each request of its producer.
	pileUp = 2 * (latency.InFlight + 1)
	cutTo  = 0.7
	// Stalls that go on at this part of the flow are not its.
	futilePart = 0.4
	// recurs is how soon a stall must come again to be more than chance.
	recurs = 20 * time.Second
	// After a cut the flow gains half in the first patience, which doubles each time that this hurts again.
	firstPatience, longestPatience = 30 * time.Second, 8 * time.Minute

	unlimited = math.MaxInt32
)

// pace is how fast one side of one broker may copy.
type pace struct {
	// flow is in bytes per second. copies is how many may run at once, and perThread on a thread with live traffic.
	flow              float64
	copies, perThread int
	// inPairs says that two copies share a thread, for which few writes wait or none. So they end together, and the
	// writes of neither come to wait for the other.
	inPairs bool
	// round is the bytes of a response that writes wait for, and ceiling the flow that leaves the least pause between
	// two. Both are 0 where writes wait for none.
	round, ceiling float64
	// paced says that the flow is under the limit, and held that writes keep it there.
	paced, held bool

	baseline baseline
	gauge    gauge
	// age is the time for which it has been watched since it first copied, and ended when a live partition's move did.
	age   time.Duration
	ended time.Time
	// blocked says that such an end has stopped the other copies along with the writes.
	blocked bool
	// proven is set once writes have shared a thread with a copy. Until then, all that is known is its fastest
	// speed, and whether that is so low that they would pile up behind it.
	proven, slowLink bool
	fastest          float64

	// The trial of the present pace began at since. Until then, what is seen is left over from the last.
	since  time.Time
	seen   latency.Times
	known  bool
	copied float64

	// hurt is when writes last took too long, and felt when they were last not well.
	hurt, felt time.Time
	retreat    retreat
	patience   time.Duration
}

// retreat is a series of cuts. The zero value is none.
type retreat struct {
	from, to float64
	at       time.Time
	worst    time.Duration
}

// steer adjusts the pace to one more observation.
func (p *pace) steer(now time.Time, s sight) {
	if s.ended {
		p.ended = now
	}
	p.blocked = now.Sub(p.ended) < settling && s.copied == 0 && s.times.Stalled > fullDuty
	switch {
	case p.baseline.pausing:
		if p.baseline.watch(now, s) {
			p.gauge = gauge{}
			p.giveUp()
		}
		p.restart(now)
	case now.Sub(p.ended) < settling && s.times.Worst > p.gauge.roundTime()*3/2+100*time.Millisecond:
		p.restart(now.Add(trial))
	case (s.copies == 0 && s.copied == 0) || s.excused:
		p.restart(now)
	default:
		p.measure(now, s)
		if !now.Before(p.since) {
			p.judge(now, s)
		}
	}
	p.flow = max(p.flow, s.floor)
	p.sizeRounds(s)
	p.paced = p.flow < s.limit
}

// sizeRounds follows from the time that one fetch takes.
func (p *pace) sizeRounds(s sight) {
	p.round, p.ceiling = 0, 0
	if p.gauge.bytes < 3*s.fetch {
		// The later the second copy starts, the later it ends, so on a quiet thread one harmless fetch is enough.
		harmless := p.gauge.bytes > 0 && s.span < Look*3/2 && s.isHarmless(progress.Seconds(p.gauge.longest))
		p.inPairs = !p.proven && !s.fixed && (p.inPairs || harmless)
		return
	}
	fetchTime := progress.Seconds(s.fetch / p.gauge.capacity())
	if p.inPairs = false; p.proven && s.isHarmless(fetchTime) {
		return
	}
	p.inPairs = !s.fixed && (!p.proven || !p.gauge.stallsMost) && 4*fetchTime < s.budget
	// A flow that has just leapt to the limit is not yet held, though its link has no room for that.
	if s.sharing > 0 && (p.held || duty*p.gauge.capacity() < s.limit) && p.flow > s.floor {
		p.round, p.ceiling = s.round(), max(roundsPerSec*s.round(), leastDuty*p.gauge.capacity())
	}
}

func (p *pace) restart(since time.Time) {
	p.since, p.seen, p.known, p.copied = since, latency.Times{}, false, 0
}

func (p *pace) measure(now time.Time, s sight) {
	if p.age > 0 || s.copied > 0 {
		p.age += s.span
	}
	p.fastest = max(p.fastest, s.speed, s.burst)
	p.slowLink = p.fastest < s.limit && 2*pileUp*s.fetch > p.fastest*s.budget.Seconds()
	moreWait := (s.sharing > 0 && !p.proven) || (s.stallsMost && !p.gauge.stallsMost)
	// A flow that rose while few writes waited behind it, as before a new broker joins its first ISR, has reached what
	// its link carries.
	atLink := (moreWait || (s.joins && !p.proven)) && p.slowLink && p.gauge.rounds > 2 && !p.held
	if p.proven = p.proven || s.sharing > 0; s.stallsMost && !p.gauge.stallsMost {
		p.gauge, p.age = gauge{stallsMost: true}, 0 // what it has seen would promise too much
	}
	if atLink {
		p.flow, p.copies, p.perThread, p.held = min(p.flow, duty*p.fastest), 1, 1, true
		p.restart(now.Add(trial))
	}
	if atLink && moreWait {
		p.gauge = saturated(s, p.fastest, progress.Seconds(s.round()/p.fastest))
	}
	if s.known && s.copied == 0 {
		p.baseline.lower(s.times)
	}
	if s.known {
		p.gauge.add(s, p.baseline.Times)
	}
}

func (p *pace) judge(now time.Time, s sight) {
	p.seen, p.known, p.copied = p.seen.Worse(s.times), p.known || s.known, p.copied+s.copied
	if !p.writesAreWell(s) {
		p.felt = now
	}
	switch tried := now.Sub(p.since); {
	case p.copied == 0 && s.speed == 0:
		p.seen = latency.Times{}
	case p.seen.Queued > p.baseline.Queued+max(s.budget, 2*p.gauge.roundTime()): // no rate makes a fetch shorter
		p.backOff(now, s, p.seen.Queued > 2*p.seen.Worst)
	case tried >= trial && p.leavesNoPause(s):
		p.backOff(now, s, true)
	case p.copied > 0 && (tried >= blindTrial || (p.known && (tried >= trial || (p.paced && !p.held)))):
		p.speedUp(now, s)
	}
	if (p.held || p.baseline.raised) && !s.fixed && p.doubtsBaseline(now) {
		p.baseline.pause(now)
		p.gauge.best = 0
	}
}

// doubtsBaseline reports whether writes do not behave as the flow would have it, and the last pause is long enough ago.
// A baseline that was raised would hide what the run adds once the cause has gone. And a flow that has sunk may have
// done so because the gauge takes noise for ever longer rounds as they get fewer.
func (p *pace) doubtsBaseline(now time.Time) bool {
	age := now.Sub(p.baseline.measured)
	return age >= p.baseline.interval && (p.gauge.neverRests() || (p.baseline.raised && age > forgetting) ||
		p.flow < p.gauge.best/2 || (p.flow < worthLowering*p.gauge.best && age >= longestInterval))
}

// leavesNoPause foresees the queues of producers from the share of the time in which writes wait. The probe sees
// only the head of a queue, and misses much of it where it polls seldom.
func (p *pace) leavesNoPause(s sight) bool {
	return !p.needsNoPauses(s) && p.gauge.rounds > 2 && pileUp*p.gauge.roundTime() > s.budget &&
		min(p.flow, s.speed) > fullDuty*p.gauge.capacity()
}

// needsNoPauses reports whether writes wait only in the short queue of a fast link, and for no fetch.
func (p *pace) needsNoPauses(s sight) bool {
	return p.isQuietAndFast() && !s.joins && p.writesAreWell(s)
}

// isQuietAndFast reports whether no write has shared a thread with a copy, and fetches are short enough for pairs.
func (p *pace) isQuietAndFast() bool { return !p.proven && p.inPairs }

func (p *pace) writesAreWell(s sight) bool { return p.seen.Queued-p.baseline.Queued <= s.budget/4 }

// isFree reports whether a flow that needs no pauses has reached its limit.
func (p *pace) isFree() bool { return p.isQuietAndFast() && !p.paced }

// allowed is the flow that leaves writes their pauses.
func (p *pace) allowed(s sight) float64 {
	capacity := p.gauge.capacity()
	if p.hasShortFetches(s) {
		capacity *= 1 + earlyBias*max(1-p.age.Seconds()/early.Seconds(), 0)
	}
	return duty * capacity
}

func (p *pace) hasShortFetches(s sight) bool {
	return 3*s.fetch < p.gauge.capacity()*s.budget.Seconds()
}

// bearsLongerRounds reports whether twice the copies may share a thread. Under a low rate, a trial often meets no
// fetch and seems well, however slow the link is.
func (p *pace) bearsLongerRounds(now time.Time, s sight) bool {
	round := 2 * float64(p.perThread) * s.fetch
	return now.Sub(p.felt) > forgetting || round <= max(p.fastest, s.limit)*s.budget.Seconds()
}

func (p *pace) speedUp(now time.Time, s sight) {
	if p.flow >= s.limit && p.writesAreWell(s) && p.gauge.seldomStalls() {
		p.copies = min(2*p.copies, unlimited)
		if s.sharing > 0 && p.bearsLongerRounds(now, s) {
			p.perThread = min(2*p.perThread, unlimited)
		}
	}
	flow := p.allowed(s)
	if !p.known || s.isHarmless(p.gauge.roundTime()) || p.needsNoPauses(s) {
		flow = mostGrowth * p.flow
	}
	// A flow that rose on too little evidence comes down before it hurts.
	lowest := worthLowering
	if p.age < early && p.hasShortFetches(s) {
		lowest /= 1 + earlyBias
	} else if p.age < early {
		lowest = 1 / worthRaising
	}
	overshot := flow < lowest*p.flow && p.gauge.rounds > 1.5 && p.gauge.roundTime() > s.budget/latency.InFlight
	if r := p.retreat; r.to > 0 {
		waited := float64(now.Sub(r.at)) / float64(p.patience)
		flow = min(flow, r.to*(1+waited*waited/2))
	}
	p.held = flow < worthRaising*p.flow && p.flow < s.limit
	if flow >= worthRaising*p.flow || overshot {
		p.flow = min(flow, mostGrowth*p.flow)
	}
	p.flow = min(p.flow, beyondLimit*s.limit)
	p.baseline.forget(p.seen.Queued, now.Sub(p.since))
	p.restart(now)
}

// backOff answers a trial in which writes took too long. queued says that they waited behind each other.
func (p *pace) backOff(now time.Time, s sight, queued bool) {
	wait, worst, again := p.seen.Queued, p.seen.Worst, now.Sub(p.hurt) < recurs
	// What was seen may go on for as long again.
	p.restart(now.Add(min(max(wait, trial), 2*time.Second)))
	p.hurt = now
	if !again && !queued {
		return
	}
	if queued && s.copied > 0 && p.flow > 2*s.speed {
		if !p.held && s.speed < 0.8*s.limit {
			p.gauge = saturated(s, p.fastest, worst) // the flow has outgrown the link
		} else if s.speed < p.gauge.speed()/2 {
			p.gauge = saturated(s, s.speed, worst) // the link has slowed down
		}
	}
	p.copies, p.perThread = max(min(p.copies, s.copies)/2, 1), max(min(p.perThread, s.sharing)/2, 1)
	p.held = true
	was := min(p.flow, max(p.gauge.speed(), s.speed, s.floor))
	if p.gauge.roundTime() < s.budget/4 && was < p.gauge.capacity()/3 {
		p.cut(now, s, was, wait)
		return
	}
	// The fetches explain it, so the flow follows from the time that they take.
	p.flow = min(duty*p.gauge.capacity(), 2*p.flow)
}

// cut answers stalls that are too long or too few to be the fetches. The copy may still cause them, as by filling a
// disk's queue, and only less of it can tell.
func (p *pace) cut(now time.Time, s sight, was float64, wait time.Duration) {
	r := &p.retreat
	if now.Sub(r.at) >= recurs {
		*r = retreat{from: was}
		p.patience = min(max(2*p.patience, firstPatience), longestPatience)
	}
	r.worst = max(r.worst, wait)
	if r.to > 0 && (was < futilePart*r.from || was <= s.floor) && !s.fixed {
		p.baseline.Queued, p.baseline.raised = r.worst, true
		p.giveUp()
		return
	}
	p.flow = max(cutTo*was, s.floor)
	r.to, r.at = p.flow, now
}

// giveUp undoes the cuts, once the cause has proved to be elsewhere.
func (p *pace) giveUp() {
	p.flow = max(p.flow, p.retreat.from)
	p.hurt, p.retreat, p.patience, p.held = time.Time{}, retreat{}, 0, false
}
