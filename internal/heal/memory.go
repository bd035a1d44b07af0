package heal

import (
	"maps"
	"slices"
	"time"

	"kafka/internal/cluster"
	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs/journal"
)

// memoryNote is the healers' note in the ledger. Its times are a broker's.
const memoryNote = "heal"

const (
	// blindAfter is the longest time without an observation across which a fault is believed to have lasted,
	// unless they have been that rare before.
	blindAfter = 15 * time.Minute
	// remindEvery is how often the memory is written while nothing changes but the age of a fault.
	remindEvery = 4 * time.Minute
	// These bound the notes.
	mostCauses     = 200
	mostDeeds      = 24
	longestProblem = 700
	// LongestSnooze keeps a slip of units from switching the healers off for good.
	LongestSnooze = 30 * cluster.Day
)

// Memory is what the healers of all hosts remember together.
type Memory struct {
	// Trier is the healer that alone may plan a remedy: until Trying, and only in the ledger's turn TryTurn.
	Trier   string    `json:"trier,omitempty"`
	Trying  time.Time `json:"trying,omitzero"`
	TryTurn int64     `json:"try_turn,omitempty"`

	Sightings []Sighting `json:"sightings,omitempty"`
	// Epoch tells whose clock those were last seen by.
	Epoch int32 `json:"epoch,omitempty"`
	// Circumstances stands for the brokers and the policy. When it changes, what has failed is worth a new try.
	Circumstances string `json:"circumstances,omitempty"`
	// Racks has each broker's rack, which Kafka may forget once the broker is down.
	Racks   map[int32]string     `json:"racks,omitempty"`
	Brokers map[int32]Steadiness `json:"brokers,omitempty"`

	// Deeds holds the healers' latest runs, oldest first. Learnt names the ledger's runs that have been taken in.
	Deeds    []Deed   `json:"deeds,omitempty"`
	Learnt   []string `json:"learnt,omitempty"`
	Demotion Demotion `json:"demotion,omitzero"`
	// Unsettled says that a rebalance was cut short, and is to go on.
	Unsettled bool `json:"unsettled,omitempty"`
}

// Sighting is something wrong that every observation since the first has shown.
type Sighting struct {
	Cause string    `json:"cause"`
	Since time.Time `json:"since"`
	// Watched is for how long it has surely lasted, as of Seen. Gap is the longest time between two records of it.
	Watched time.Duration `json:"watched,omitempty"`
	Seen    time.Time     `json:"seen"`
	Gap     time.Duration `json:"gap,omitempty"`
	// Tries counts the remedies that it has outlived. The next waits until Rests. Problem is why the last had no plan.
	Tries   int       `json:"tries,omitempty"`
	Rests   time.Time `json:"rests,omitzero"`
	Problem string    `json:"problem,omitempty"`
}

// Deed is a healer's run.
type Deed struct {
	Run     string         `json:"run"`
	Remedy  cluster.Remedy `json:"remedy"`
	Request string         `json:"request"`
	State   string         `json:"state"`
	// Bytes is what it set out to copy, or more if its partitions have grown.
	Bytes int64     `json:"bytes"`
	At    time.Time `json:"at"`
}

// findings are what one healer has seen wrong.
type findings struct {
	// faults are the causes that have a grace, and causes the others.
	faults, causes []string
	circumstances  string
	racks          map[int32]string
	conditions     map[int32]condition
}

func (m *Memory) sighting(cause string) *Sighting {
	if i := slices.IndexFunc(m.Sightings, func(s Sighting) bool { return s.Cause == cause }); i >= 0 {
		return &m.Sightings[i]
	}
	return nil
}

// at returns the sighting once it has been seen again. Across two brokers' clocks the time between is unknown.
func (s Sighting) at(now time.Time, sameClock bool) Sighting {
	gap := max(now.Sub(s.Seen), 0)
	switch {
	case gap > max(blindAfter, 2*s.Gap):
		s.Watched = 0 // the broker may have been back meanwhile
	case sameClock:
		s.Watched += gap
	}
	if sameClock || gap > blindAfter {
		s.Gap = max(s.Gap, gap)
	}
	s.Seen = now
	return s
}

// isNews reports whether the findings differ from the last that any healer recorded.
func (m *Memory) isNews(found findings) bool {
	causes := slices.Concat(found.faults, found.causes)
	return found.circumstances != m.Circumstances || !maps.Equal(found.racks, m.Racks) ||
		len(causes) != len(m.Sightings) ||
		slices.ContainsFunc(causes, func(cause string) bool { return m.sighting(cause) == nil })
}

// needsReminder reports whether a fault's age, or a change in a broker's steadiness, is due to be recorded.
func (m *Memory) needsReminder(found findings, now time.Time, epoch int32) bool {
	hasChanged := !maps.Equal(steadinessAfter(m.Brokers, found.conditions, now), m.Brokers)
	return hasChanged || slices.ContainsFunc(found.faults, func(cause string) bool {
		seen := m.sighting(cause)
		return seen != nil && (now.Sub(seen.Seen) >= remindEvery || epoch != m.Epoch)
	})
}

// see keeps the sightings that the findings have, and begins those that are new.
func (m *Memory) see(found findings, now time.Time, epoch int32) {
	m.Sightings = lists.Map(slices.Concat(found.faults, found.causes), func(cause string) Sighting {
		seen := Sighting{Cause: cause, Since: now, Seen: now}
		if old := m.sighting(cause); old != nil {
			seen = old.at(now, m.Epoch == epoch)
		}
		if found.circumstances != m.Circumstances {
			seen.Tries, seen.Rests, seen.Problem = 0, time.Time{}, ""
		}
		return seen
	})
	m.Racks, m.Circumstances, m.Epoch = found.racks, found.circumstances, epoch
	m.Brokers = steadinessAfter(m.Brokers, found.conditions, now)
}

// attempt is a healer's bid to plan a remedy.
type attempt struct {
	trier  string
	causes []string
	// rest is how long the causes then wait for the next.
	rest time.Duration
	// problem is empty where there was nothing to gain, which is no failure. settled ends a rebalance in parts.
	problem string
	settled bool
}

func (m *Memory) isTrying(now time.Time, turn int64) bool {
	return now.Before(m.Trying) && turn == m.TryTurn
}

// bid gives the attempt the right to plan, unless another has that. Writing the memory begins the next turn.
func (m *Memory) bid(a attempt, now time.Time, turn int64) {
	if m.Trier == a.trier || m.isTrying(now, turn) {
		return
	}
	m.Trier, m.Trying, m.TryTurn = a.trier, now.Add(ledger.Lapse), turn+1
	for _, cause := range a.causes {
		if seen := m.sighting(cause); seen != nil {
			seen.Tries, seen.Rests, seen.Problem = seen.Tries+1, now.Add(a.rest), ""
		}
	}
}

// giveUp records that no run came of the attempt.
func (m *Memory) giveUp(a attempt, now time.Time) {
	if m.Trier != a.trier {
		return
	}
	m.Trier, m.Trying, m.Unsettled = "", time.Time{}, m.Unsettled && !a.settled
	for _, cause := range a.causes {
		if seen := m.sighting(cause); seen != nil {
			seen.Rests, seen.Problem = now.Add(a.rest), ledger.Clip(a.problem, longestProblem)
			if a.problem == "" {
				seen.Tries = 0
			}
		}
	}
}

// learn takes in the runs that the ledger shows, which will soon have left it: those that have ended, or all.
func (m *Memory) learn(recent []cluster.RecentRun, unfinishedToo bool) {
	var learnt []string
	for _, run := range recent {
		isUndoing := run.Undoes != "" || !run.Opposed.IsZero()
		if (run.Remedy == nil && !isUndoing) || (run.State == string(journal.Unfinished) && !unfinishedToo) {
			continue
		}
		learnt = append(learnt, run.ID)
		if slices.Contains(m.Learnt, run.ID) {
			continue
		}
		if run.Remedy != nil {
			m.addDeed(Deed{run.ID, *run.Remedy, run.Request, run.State, run.Bytes, run.Updated})
		}
		m.Unsettled = m.Unsettled && !isUndoing
	}
	if slices.ContainsFunc(learnt, func(id string) bool { return !slices.Contains(m.Learnt, id) }) {
		m.Learnt = learnt
	}
}

func (m *Memory) addDeed(deed Deed) {
	if deed.Remedy.Kind == balance {
		m.Unsettled = deed.Remedy.Partial
	}
	if deed.Remedy.Kind == slowBrokers {
		m.Demotion = m.Demotion.after(deed)
	}
	m.Deeds = slices.DeleteFunc(m.Deeds, func(old Deed) bool {
		// Only a rebalance has a budget, for which each of the day's counts.
		replaced := old.Remedy.Kind == deed.Remedy.Kind && old.Remedy.Kind != balance
		return old.Run == deed.Run || replaced || deed.At.Sub(old.At) > cluster.Day
	})
	deed.Request = ledger.Clip(deed.Request, 500)
	m.Deeds = append(m.Deeds[max(len(m.Deeds)-2*mostDeeds, 0):], deed)
}
