package preflight

import (
	"cmp"
	"fmt"
	"slices"

	"kafka/internal/formats/units"
)

// Severity says what a problem does to a run.
type Severity int

// The severities, mildest first.
const (
	Warning    Severity = iota // the run goes on
	NeedsForce                 // it stops, unless --force is given
	Fatal                      // it stops
)

// Problem is one objection to a plan.
type Problem struct {
	Severity Severity
	// Where is a place in a file, a disk, or "".
	Where, Text string
	// LacksRoom marks a disk that the plan takes under its floor.
	LacksRoom bool
	// StopsWrites marks harm that comes of the copy or of an outage, where other objections are to the placement.
	StopsWrites bool
	// LosesRecords marks a partition that can come back only empty.
	LosesRecords bool
	// OverNetwork marks a broker that the plan takes over limits.network.
	OverNetwork bool
	// PolicyUnread marks the lack of a check, where other objections are findings.
	PolicyUnread bool
}

func (p Problem) String() string {
	if p.Where == "" {
		return p.Text
	}
	return p.Where + ": " + p.Text
}

// mostOfAKind keeps one mistake, repeated through a large plan, from burying the others.
const mostOfAKind = 20

// report collects problems. Those with the same format are of a kind.
type report struct {
	counts map[string]int // by kind
	// lastOfKind holds the kind of each problem after which the rest of that kind is only counted.
	lastOfKind map[int]string
	problems   []Problem
}

// add returns the problem, for marking.
func (r *report) add(severity Severity, where, format string, args ...any) *Problem {
	if r.counts == nil {
		r.counts, r.lastOfKind = map[string]int{}, map[int]string{}
	}
	if r.counts[format]++; r.counts[format] > mostOfAKind {
		return &Problem{}
	}
	if r.counts[format] == mostOfAKind {
		r.lastOfKind[len(r.problems)] = format
	}
	r.problems = append(r.problems, Problem{Severity: severity, Where: where, Text: fmt.Sprintf(format, args...)})
	return &r.problems[len(r.problems)-1]
}

// list returns the problems, worst first.
func (r *report) list() []Problem {
	for i, kind := range r.lastOfKind {
		if more := r.counts[kind] - mostOfAKind; more > 0 {
			r.problems[i].Text += " (and " + units.Number(more) + " more like this)"
		}
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(b.Severity, a.Severity) })
	return r.problems
}
