package latency

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/formats/units"
	"kafka/internal/lists"
)

const (
	// These are above what distance or an ordinary pause of the JVM explains, and short enough to show in a Glance.
	slowFollow = 200 * time.Millisecond
	slowAnswer = 350 * time.Millisecond
	// standsOut is how many times longer than the others a slow broker takes.
	standsOut = 4
	// One broker in so many may be blamed. Where more are slow, the cause is one that they share.
	oneIn = 10
	// refillFetches is how many fetches behind a replica must be for its catching up to count as a copy.
	refillFetches = 16
)

// Suspect is a broker that makes writes slow.
type Suspect struct {
	Broker int32
	// Evidence is a clause about it, such as "it took 1.2s to answer, and the others 3ms".
	Evidence string
}

// Slow returns the brokers to blame, in order: those that stall, and those that the slow pairs have in common. It
// blames none when many are slow, when either end of a pair could be the cause, or for what a copy explains.
//
// One reading shows a moment, so whatever acts on it should wait until it has recurred.
func Slow(c *cluster.Cluster, r Reading) []Suspect {
	suspects, slow := stalling(r), judgePairs(c, r)
	for _, s := range suspects {
		slow.drop(s.Broker)
	}
	for {
		broker, found, ambiguous := slow.common()
		if ambiguous {
			return nil
		}
		if !found {
			break
		}
		suspects = append(suspects, Suspect{broker, slow.evidence(broker, r)})
		slow.drop(broker)
	}
	if len(suspects) > max(len(c.UpBrokers())/oneIn, 1) {
		return nil
	}
	slices.SortFunc(suspects, func(a, b Suspect) int { return cmp.Compare(a.Broker, b.Broker) })
	return suspects
}

// stalling returns the brokers that were far slower to answer than most.
func stalling(r Reading) (suspects []Suspect) {
	answers := slices.Sorted(maps.Values(r.Answer))
	for broker, took := range r.Answer {
		if usual := answers[(len(answers)-1)/2]; took >= max(slowAnswer, standsOut*usual) {
			suspects = append(suspects, Suspect{broker, fmt.Sprintf("it gave no answer for %s, while others took %s",
				units.Latency(took), units.Latency(usual))})
		}
	}
	return suspects
}

// pairs says of each pair that could be judged whether it is slow.
type pairs map[Pair]bool

func judgePairs(c *cluster.Cluster, r Reading) pairs {
	judged, lag := pairs{}, surveyLag(c)
	var usual time.Duration
	if len(r.Follow) > 0 {
		usual = slices.MinFunc(slices.Collect(maps.Values(r.Follow)),
			func(a, b Times) int { return cmp.Compare(a.Worst, b.Worst) }).Worst
	}
	if usual >= slowFollow {
		usual = 0 // none is quick, and only the pairs' shape can tell
	}
	for pair, times := range r.Follow {
		slow := times.Worst >= max(slowFollow, standsOut*usual)
		if !slow || (!lag.copying[pair.Leader] && !lag.copying[pair.Follower]) {
			judged[pair] = slow
		}
	}
	// A follower whose disk hangs leaves the ISR, and stays registered.
	for pair, still := range r.Still {
		if still >= slowAnswer && lag.unthrottled[pair] {
			judged[pair] = true
		}
	}
	// Followers leave the ISR too where their leader cannot send what it takes in.
	for leader, followers := range lag.onlyBehind {
		if _, live := r.Commit[leader]; live && len(followers) > 1 {
			for _, follower := range followers {
				judged[Pair{leader, follower}] = true
			}
		}
	}
	return judged
}

// lag is what the metadata says of replicas that are not in sync.
type lag struct {
	// copying holds the brokers that send or receive a move or a refill.
	copying map[int32]bool
	// unthrottled holds the pairs with a replica out of sync that no throttle can explain.
	unthrottled map[Pair]bool
	// onlyBehind has, for a leader, the followers that are out of sync with it and keep up with all other leaders.
	onlyBehind map[int32][]int32
}

func surveyLag(c *cluster.Cluster) lag {
	l := lag{copying: map[int32]bool{}, unthrottled: map[Pair]bool{}, onlyBehind: map[int32][]int32{}}
	behind, keepsUp := map[int32][]int32{}, map[Pair]bool{}
	for i := range c.Partitions {
		p := &c.Partitions[i]
		for _, follower := range p.Replicas {
			pair := Pair{p.Leader, follower}
			if follower == p.Leader || p.InSync(follower) {
				keepsUp[pair] = true
				continue
			}
			if !c.IsUp(follower) || !c.IsUp(p.Leader) || slices.Contains(p.Offline, follower) || p.IsObserver(follower) {
				continue
			}
			if log := p.LogOn(follower); !p.Lags(follower) || log == nil ||
				p.SizeBytes-log.SizeBytes > refillFetches*c.ReplicationOf(follower).FetchBytes {
				l.copying[p.Leader], l.copying[follower] = true, true
			}
			if p.Lags(follower) && len(c.Configs.Topics[p.Topic]) == 0 && !l.unthrottled[pair] {
				l.unthrottled[pair], behind[follower] = true, append(behind[follower], p.Leader)
			}
		}
	}
	for follower, leaders := range behind {
		if len(leaders) == 1 && slices.ContainsFunc(c.Brokers, func(b cluster.Broker) bool {
			return b.ID != follower && b.ID != leaders[0] && keepsUp[Pair{b.ID, follower}]
		}) {
			l.onlyBehind[leaders[0]] = append(l.onlyBehind[leaders[0]], follower)
		}
	}
	return l
}

func (ps pairs) drop(broker int32) {
	maps.DeleteFunc(ps, func(pair Pair, _ bool) bool { return pair.Leader == broker || pair.Follower == broker })
}

// common returns the broker that is in most slow pairs, among those with more slow pairs than quick ones as leader or
// as follower. It is ambiguous if all of them are with one other such broker, which has no more.
func (ps pairs) common() (broker int32, found, ambiguous bool) {
	leading, following, partners := map[int32]int{}, map[int32]int{}, map[int32][]int32{}
	for pair, slow := range ps {
		vote := -1
		if slow {
			vote = 1
			partners[pair.Leader] = append(partners[pair.Leader], pair.Follower)
			partners[pair.Follower] = append(partners[pair.Follower], pair.Leader)
		}
		leading[pair.Leader] += vote
		following[pair.Follower] += vote
	}
	isCandidate := func(id int32) bool { return leading[id] > 0 || following[id] > 0 }
	candidates := lists.Filter(slices.Sorted(maps.Keys(partners)), isCandidate)
	if len(candidates) == 0 {
		return 0, false, false
	}
	broker = slices.MaxFunc(candidates, func(a, b int32) int { return cmp.Compare(len(partners[a]), len(partners[b])) })
	others := lists.Distinct(partners[broker])
	return broker, true, len(others) == 1 && isCandidate(others[0])
}

func (ps pairs) evidence(broker int32, r Reading) string {
	var leaders, followers []int32
	var following, leading, still time.Duration
	for pair, slow := range ps {
		if slow && pair.Follower == broker {
			leaders, following = append(leaders, pair.Leader), max(following, r.Follow[pair].Worst)
			still = max(still, r.Still[pair])
		} else if slow && pair.Leader == broker {
			followers, leading = append(followers, pair.Follower), max(leading, r.Follow[pair].Worst)
		}
	}
	from, to := units.Brokers(lists.Distinct(leaders)), units.Brokers(lists.Distinct(followers))
	switch {
	case len(leaders) >= len(followers) && following >= slowFollow:
		return fmt.Sprintf("writes on %s waited at least %s for it to fetch them", from, units.Latency(following))
	case len(leaders) >= len(followers):
		return fmt.Sprintf("it is out of sync with %s, and appended nothing in %s", from, units.Latency(still))
	case leading >= slowFollow:
		return fmt.Sprintf("its writes took at least %s to reach %s", units.Latency(leading), to)
	}
	return to + " are out of sync with it, and with no other leader"
}
