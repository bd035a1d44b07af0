package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"kafka/internal/lists"
)

// The kinds of work, after those that a counter gives.
const (
	followedBytes = counters + iota
	followedProduces
	kindsOfWork
)

// work has a rate for each kind.
type work [kindsOfWork]float64

// usualCosts is in microseconds for each byte or request. Only their proportions matter, and only where the history
// cannot tell two kinds of work apart because they rise and fall together.
var usualCosts = work{
	bytesIn: 0.003, bytesOut: 0.001, produces: 100, fetches: 50, followedBytes: 0.002, followedProduces: 50,
}

const (
	// fewestSamples is for each broker.
	fewestSamples = 5
	// strayShare of the samples are left out as the worst: starts, compactions, reassignments and long collections.
	strayShare = 0.2
	// loyalty is the part of the CPU's variance that a cost must explain to be twice its usual proportion.
	loyalty = 2e-4
	// A good fit explains this much of the variance, and is not off by more than this part of the mean on any broker.
	leastExplained, mostBias = 0.7, 0.15
	// leastVariation is the part of the mean by which CPU must vary, for work to be told from an idle broker's CPU.
	leastVariation = 0.05
)

// A sample is one broker at one step. CPU is in microseconds a second.
type sample struct {
	broker int32
	step   int
	work   work
	cpu    float64
}

// A model says that a broker takes base, and for each unit of work its cost. It is the same for all brokers, since a
// partition takes its cost with it when it moves.
type model struct {
	base  float64
	costs work
}

func (m model) cost(w work) (sum float64) {
	for k, amount := range w {
		sum += m.costs[k] * amount
	}
	return sum
}

func (m model) miss(s sample) float64 { return s.cpu - m.base - m.cost(s.work) }

// fit returns the model, or why the samples have no good one.
func fit(all []sample) (m model, whyNot string) {
	kept := slices.Clone(all)
	m = solve(kept)
	for range 3 {
		copy(kept[:len(all)], all)
		slices.SortStableFunc(kept[:len(all)], func(a, b sample) int {
			return cmp.Compare(math.Abs(m.miss(a)), math.Abs(m.miss(b)))
		})
		kept = kept[:len(all)-int(strayShare*float64(len(all)))]
		m = solve(kept)
	}
	mean, variance := moments(kept)
	if math.Sqrt(variance) <= leastVariation*mean {
		return m, "it varies too little, between brokers and over the lookback, to tell what traffic costs"
	}
	missed := lists.Sum(kept, func(s sample) float64 { return m.miss(s) * m.miss(s) }) / float64(len(kept))
	if explained := 1 - missed/variance; explained < leastExplained {
		return m, fmt.Sprintf("requests and bytes explain only %.0f%% of it", 100*max(explained, 0))
	}
	for _, own := range lists.GroupBy(all, func(s sample) int32 { return s.broker }) {
		if bias := median(lists.Map(own, m.miss)) / mean; math.Abs(bias) > mostBias {
			return m, fmt.Sprintf("broker %d is %.0f%% of the mean away from what its requests and bytes would take",
				own[0].broker, 100*math.Abs(bias))
		}
	}
	return m, ""
}

func moments(samples []sample) (mean, variance float64) {
	count := float64(len(samples))
	mean = lists.Sum(samples, func(s sample) float64 { return s.cpu }) / count
	return mean, lists.Sum(samples, func(s sample) float64 { return (s.cpu - mean) * (s.cpu - mean) }) / count
}

// speed returns how many times the usual costs these brokers take, by a straight line.
func speed(samples []sample) float64 {
	const fastest, slowest = 0.2, 20
	usual := model{costs: usualCosts}
	meanCPU, _ := moments(samples)
	meanCost := lists.Sum(samples, func(s sample) float64 { return usual.cost(s.work) }) / float64(len(samples))
	var together, alone float64
	for _, s := range samples {
		off := usual.cost(s.work) - meanCost
		together += off * (s.cpu - meanCPU)
		alone += off * off
	}
	return min(max(together/max(alone, 1), fastest), slowest)
}

// solve is least squares with no negative cost, and a slight pull toward the usual proportions. It works in multiples
// of the expected costs, with the base as one more unknown, and improves each in turn.
func solve(samples []sample) model {
	const base, rounds = kindsOfWork, 20_000
	var expected work
	for k, times := 0, speed(samples); k < len(expected); k++ {
		expected[k] = times * usualCosts[k]
	}
	var products [base + 1][base + 1]float64
	var withCPU, multiples [base + 1]float64
	for _, s := range samples {
		terms := [base + 1]float64{base: 1}
		for k, amount := range s.work {
			terms[k] = expected[k] * amount
		}
		for j, term := range terms {
			withCPU[j] += term * s.cpu
			for k, other := range terms {
				products[j][k] += term * other
			}
		}
	}
	_, variance := moments(samples)
	pull := loyalty * max(variance, 1) * float64(len(samples))
	for k := range base {
		products[k][k] += pull
		withCPU[k] += pull
		multiples[k] = 1
	}
	for range rounds {
		for j := base; j >= 0; j-- {
			left := withCPU[j]
			for k, multiple := range multiples {
				left -= products[j][k] * multiple
			}
			multiples[j] = max(multiples[j]+left/products[j][j], 0)
		}
	}
	m := model{base: multiples[base]}
	for k := range m.costs {
		m.costs[k] = multiples[k] * expected[k]
	}
	return m
}
