package steering

import (
	"cmp"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/load/latency"
	"kafka/internal/runs/progress"
	"kafka/internal/throttle"
)

// sight is what one observation shows of one side of a broker.
type sight struct {
	times latency.Times
	known bool
	// copied is the bytes in the span since the last observation, and speed their rate over the last seconds.
	span          time.Duration
	copied, speed float64
	// burst is that rate over a moment.
	burst float64
	// copies are in flight, sharing of them on the fullest thread that has live traffic.
	copies, sharing int
	// joins says that a copy with live writes is about to join the ISR.
	joins bool
	// stallsMost says that a copy is on a thread with a good part of its sender's writes.
	stallsMost bool
	// repairs says that a copy is of an under-replicated partition.
	repairs bool
	// ended says that a copy with live writes has just ended.
	ended bool
	// excused says that its writes wait for a receiver that other senders keep busy.
	excused bool
	// fetch is the bytes of one partition in one response.
	fetch float64
	// The flow is of use between floor and limit, and has no effect where the rate is fixed.
	floor, limit float64
	fixed        bool
	budget       time.Duration
}

// round is the bytes in one response of the fullest thread.
func (s sight) round() float64 { return s.fetch * float64(max(s.sharing, 1)) }

// isHarmless reports whether such rounds would keep writes well within the budget even with no pause.
func (s sight) isHarmless(round time.Duration) bool { return 2*pileUp*round <= s.budget }

// sights measures each side's copies against those of the last observation.
func (h *Helm) sights(before []progress.Copy) map[knob]sight {
	sights, copied, sharing := map[knob]sight{}, map[copyKey]int64{}, map[cluster.Fetcher]int{}
	for _, replica := range h.copies {
		copied[keyOf(replica)] = replica.CopiedBytes
		p := h.c.Partition(replica.TopicPartition)
		thread, fetched := h.threadOf(replica)
		if fetched && h.writes[thread] > 0 && replica.Left() > 0 {
			sharing[thread]++
		}
		for _, k := range replica.Knobs() {
			s := sights[k]
			s.copies, s.sharing = s.copies+1, max(s.sharing, sharing[thread])
			if to := h.sides[knob{Broker: replica.To, Side: throttle.Follower}]; to != nil && k.Side == throttle.Leader {
				s.excused = s.excused || (to.narrow && to.senders > 1)
			}
			s.stallsMost = s.stallsMost || (fetched && 4*h.writes[thread] > h.mostWrites[replica.From])
			s.repairs = s.repairs || p.UnderReplicated()
			if side := h.sides[k]; side != nil && fetched && k.Side == throttle.Leader && p.BytesInPerSec > 0 {
				s.joins = s.joins || side.endsWithin(h.now, replica, joinsWithin)
			}
			sights[k] = s
		}
	}
	for _, was := range before {
		has, goesOn := copied[keyOf(was)]
		p := h.c.Partition(was.TopicPartition)
		if !goesOn && p != nil && p.InSync(was.To) {
			has = was.SizeBytes
		}
		for _, k := range was.Knobs() {
			s := sights[k]
			s.copied += float64(max(has-was.CopiedBytes, 0))
			s.ended = s.ended || (!goesOn && p != nil && p.BytesInPerSec > 0)
			sights[k] = s
		}
	}
	return sights
}

// followTimes returns what most of each follower's pairs have in common. One slow pair is its leader's to mend.
func followTimes(r latency.Reading) map[int32]latency.Times {
	all := map[int32][]latency.Times{}
	for pair, times := range r.Follow {
		all[pair.Follower] = append(all[pair.Follower], times)
	}
	common := make(map[int32]latency.Times, len(all))
	for follower, times := range all {
		slices.SortFunc(times, func(a, b latency.Times) int {
			return cmp.Or(cmp.Compare(a.Queued, b.Queued), cmp.Compare(a.Pending, b.Pending))
		})
		common[follower] = times[(len(times)-1)/2]
	}
	return common
}

// timesAt returns the waits that one side of a broker answers for: a sender's commits, and a receiver's following.
func timesAt(k knob, r latency.Reading, follows map[int32]latency.Times) (latency.Times, bool) {
	commit, leads := r.Commit[k.Broker]
	follow, isFollower := follows[k.Broker]
	switch {
	case k.Side == throttle.Leader && leads:
		return commit, true
	case k.Side == throttle.Follower && isFollower:
		return follow, true
	}
	return commit.Worse(follow), leads || isFollower
}
