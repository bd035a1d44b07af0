// Package fakeprom answers the queries that package metrics sends to Prometheus, from made-up series.
package fakeprom

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const scrapeInterval = 15

// Labels include the metric's name, as __name__.
type Labels map[string]string

// With returns the labels and these pairs of a name and a value.
func (l Labels) With(pairs ...string) Labels {
	more := Labels{}
	maps.Copy(more, l)
	for pair := range slices.Chunk(pairs, 2) {
		if more[pair[0]] = pair[1]; pair[1] == "" {
			delete(more, pair[0])
		}
	}
	return more
}

// A Series gives a gauge's value or a counter's rate at so many seconds ago, and NaN where it did not exist.
type Series struct {
	Labels
	At func(ago int64) float64
}

// A Server is an http.Handler. Now is in Unix seconds.
type Server struct {
	Now    int64
	Series []Series
}

// Add adds a series.
func (s *Server) Add(metric string, l Labels, at func(ago int64) float64) {
	s.Series = append(s.Series, Series{l.With("__name__", metric), at})
}

// Steady is a series that never changes.
func Steady(value float64) func(int64) float64 { return func(int64) float64 { return value } }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(r.FormValue(name), 10, 64)
		return n
	}
	query, raw := strings.CutSuffix(r.FormValue("query"), "[10m]")
	start, end, step := number("start"), number("end"), number("step")
	instant := path.Base(r.URL.Path) == "query"
	if instant {
		start, end, step = s.Now, s.Now, scrapeInterval
	}
	if raw {
		start -= 600
	}
	results := []map[string]any{}
	for _, each := range s.evaluate(query) {
		var values [][2]any
		for at := start; at <= end; at += step {
			if value := each.At(s.Now - at); raw && !math.IsNaN(value) {
				values = append(values, [2]any{at, fmt.Sprint(at)}) // all that is asked of raw samples is that they rise
			} else if !math.IsNaN(value) {
				values = append(values, [2]any{at, fmt.Sprint(value)})
			}
		}
		if len(values) > 0 && instant && !raw {
			results = append(results, map[string]any{"metric": each.Labels, "value": values[0]})
		} else if len(values) > 0 {
			results = append(results, map[string]any{"metric": each.Labels, "values": values})
		}
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"status": "success", "data": map[string]any{"result": results}})
}

var (
	aggregation = regexp.MustCompile(`^(count|sum|max|topk)(?: (by|without) \(([^)]*)\) )?\((?:\d+, )?(.*)\)$`)
	selection   = regexp.MustCompile(`^(rate\()?(\w+)\{(.*)\}(?:\[\d+s\]\))?( / 1e9)?$`)
	matcher     = regexp.MustCompile(`(\w+)(=~|!~|!=|=)("(?:[^"\\]|\\.)*")`)
)

func (s *Server) evaluate(query string) (found []Series) {
	if parts := aggregation.FindStringSubmatch(query); parts != nil {
		if parts[1] == "topk" {
			return s.evaluate(parts[4])
		}
		return aggregate(parts[1], parts[2] == "without", strings.Split(parts[3], ", "), s.evaluate(parts[4]))
	}
	for term := range strings.SplitSeq(query, " or ") {
		parts := selection.FindStringSubmatch(term)
		if parts == nil {
			panic("fakeprom: cannot evaluate " + term)
		}
		matches := compile(parts[3])
		for _, each := range s.Series {
			if each.Labels["__name__"] != parts[2] || !matches(each.Labels) {
				continue
			}
			if parts[1] != "" {
				each.Labels = each.With("__name__", "")
			}
			if at := each.At; parts[4] != "" {
				each.At = func(ago int64) float64 { return at(ago) / 1e9 }
			}
			found = append(found, each)
		}
	}
	return found
}

func compile(matchers string) func(Labels) bool {
	var tests []func(Labels) bool
	for _, m := range matcher.FindAllStringSubmatch(matchers, -1) {
		value, _ := strconv.Unquote(m[3])
		if !strings.HasSuffix(m[2], "~") {
			value = regexp.QuoteMeta(value)
		}
		pattern := regexp.MustCompile("^(?:" + value + ")$")
		tests = append(tests, func(l Labels) bool { return pattern.MatchString(l[m[1]]) != (m[2][0] == '!') })
	}
	return func(l Labels) bool {
		return !slices.ContainsFunc(tests, func(passes func(Labels) bool) bool { return !passes(l) })
	}
}

func aggregate(how string, without bool, names []string, all []Series) (groups []Series) {
	members, labels := map[string][]Series{}, map[string]Labels{}
	for _, each := range all {
		kept := each.With("__name__", "")
		maps.DeleteFunc(kept, func(name, _ string) bool { return slices.Contains(names, name) == without })
		key := fmt.Sprint(kept)
		members[key], labels[key] = append(members[key], each), kept
	}
	for key, group := range members {
		groups = append(groups, Series{labels[key], func(ago int64) float64 {
			var count, sum, most float64
			for _, each := range group {
				if value := each.At(ago); !math.IsNaN(value) {
					count, sum, most = count+1, sum+value, max(most, value)
				}
			}
			switch {
			case count == 0:
				return math.NaN()
			case how == "count":
				return count
			case how == "sum":
				return sum
			}
			return most
		}})
	}
	return groups
}
