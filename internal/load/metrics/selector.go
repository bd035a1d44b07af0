package metrics

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kafka/internal/lists"
)

// A Selector is PromQL's label matchers, each as it is written between the braces.
type Selector []string

const (
	labelName = `[a-zA-Z_]\w*`
	matcher   = `^\s*(` + labelName + `)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"|'[^']*'|[^\s,"'{}=]+)\s*(?:,|$)`
)

// ParseSelector reads `cluster="prod", env=~"eu.*"`. The braces are optional, and so are quotes around a plain word.
func ParseSelector(text string) (s Selector, err error) {
	rest := strings.TrimSpace(text)
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		rest = rest[1 : len(rest)-1]
	}
	pattern := regexp.MustCompile(matcher)
	for strings.TrimSpace(rest) != "" || s == nil {
		parts := pattern.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf(`%q is not a list of label matchers, such as 'namespace="prod",job="kafka"'`, text)
		}
		name, operator, value := parts[1], parts[2], strings.Trim(parts[3], "'")
		if strings.HasPrefix(parts[3], `"`) {
			value, err = strconv.Unquote(parts[3])
		}
		if err == nil && strings.HasSuffix(operator, "~") {
			_, err = regexp.Compile(value)
		}
		if err != nil {
			return nil, fmt.Errorf("the value of %s: %w", name, err)
		}
		s, rest = append(s, name+operator+strconv.Quote(value)), rest[len(parts[0]):]
	}
	return s, nil
}

// labels are a series' own, or a target's.
type labels map[string]string

// ofTarget returns the labels that all series of one exporter share.
func (l labels) ofTarget() labels {
	shared := maps.Clone(l)
	for _, own := range []string{"__name__", "name", "topic", "partition"} {
		delete(shared, own)
	}
	return shared
}

// key is equal for series that are equal in these labels.
func (l labels) key(names []string) string {
	return strings.Join(lists.Map(names, func(name string) string { return l[name] }), "\x00")
}

// id is equal for the series of one target.
func (l labels) id() string { return fmt.Sprintf("%q", map[string]string(l.ofTarget())) }

func (l labels) names() []string { return slices.Sorted(maps.Keys(l)) }

// labelNames returns those that any target has, and that a query can name.
func labelNames(targets []*target) []string {
	plain := regexp.MustCompile("^" + labelName + "$")
	all := lists.Distinct(lists.Map(targets, func(t *target) []string { return t.names() })...)
	return lists.Filter(all, plain.MatchString)
}

// selecting returns a selector for series that have one of the targets' values in each of these labels.
func selecting(targets []*target, names []string) Selector {
	return lists.Map(names, func(name string) string {
		values := lists.Distinct(lists.Map(targets, func(t *target) string { return t.labels[name] }))
		if len(values) == 1 {
			return name + "=" + strconv.Quote(values[0])
		}
		return name + "=~" + strconv.Quote(strings.Join(lists.Map(values, regexp.QuoteMeta), "|"))
	})
}

// identifying returns labels that tell our targets from each other and from the rest, or nil. Where it can, it leaves
// out those that change when a pod restarts, so that a broker's history reaches back past that.
func identifying(ours, others []*target) []string {
	all := labelNames(slices.Concat(ours, others))
	fleeting := regexp.MustCompile(`hash|revision|version|generation|chart|image|uid|container_id|(^|_)ip$`)
	placed := regexp.MustCompile(`^(instance|node|node_name|kubernetes_node|host|hostname)$`)
	inPods := !slices.ContainsFunc(ours, func(t *target) bool { return t.pod() == "" })
	lasting := lists.Filter(all, func(name string) bool {
		return !fleeting.MatchString(name) && (!inPods || !placed.MatchString(name))
	})
	for _, names := range [][]string{lasting, all} {
		selected := func(other *target) bool {
			return !slices.ContainsFunc(names, func(name string) bool {
				return !slices.ContainsFunc(ours, func(t *target) bool { return t.labels[name] == other.labels[name] })
			})
		}
		keys := lists.Distinct(lists.Map(ours, func(t *target) string { return t.key(names) }))
		if len(names) > 0 && len(keys) == len(ours) && !slices.ContainsFunc(others, selected) {
			return names
		}
	}
	return nil
}
