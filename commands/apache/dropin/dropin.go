// Package dropin does what Apache's scripts do, in their order and their words, on top of package runs.
package dropin

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"kafka/internal/cluster"
	"kafka/internal/formats/planfile"
	"kafka/internal/lists"
	"kafka/internal/runs"
	"kafka/render"
)

// Tool is one call of a script.
type Tool struct {
	*runs.Session
	// Out gets Apache's text.
	Out io.Writer
}

// Failure is a failure for which scripts expect certain text on stdout.
type Failure struct {
	Text string
	// Cause is our own account of it, for stderr, or nil.
	Cause error
}

func (f *Failure) Error() string { return f.Text }

// sorted returns a plan's entries in the order that Apache's tool prints them.
func sorted(entries []planfile.Entry) []cluster.Assignment {
	plan := planfile.Assignments(entries)
	slices.SortStableFunc(plan, func(a, b cluster.Assignment) int { return a.Compare(b.TopicPartition) })
	return plan
}

func byPartition(setbacks []cluster.Setback) []cluster.Setback {
	slices.SortFunc(setbacks, func(a, b cluster.Setback) int { return a.Compare(b.TopicPartition) })
	return setbacks
}

func plannedBrokers(plan []cluster.Assignment) []int32 {
	return lists.Distinct(lists.Map(plan, func(a cluster.Assignment) []int32 { return a.Replicas })...)
}

// plannedDirs returns the log dirs that a sorted plan names, by broker and then partition.
func plannedDirs(plan []cluster.Assignment) []cluster.DirMove {
	var dirs []cluster.DirMove
	for _, a := range plan {
		for _, broker := range a.Replicas {
			if dir := a.DirOf(broker); dir != "" {
				dirs = append(dirs, cluster.DirMove{TopicPartition: a.TopicPartition, Broker: broker, Dir: dir})
			}
		}
	}
	return byBroker(dirs)
}

func byBroker(dirs []cluster.DirMove) []cluster.DirMove {
	slices.SortStableFunc(dirs, func(a, b cluster.DirMove) int { return cmp.Compare(a.Broker, b.Broker) })
	return dirs
}

// Apache's two ways of saying that a topic is missing.
const (
	topicNotFound = "Topic %s not found."
	topicIsGone   = "The topic '%s' does not exist."
)

// requireTopics fails, in those words, on the first topic that the cluster lacks.
func requireTopics(state *cluster.Cluster, topics []string, words string) error {
	for _, topic := range topics {
		if len(state.PartitionsOf(topic)) == 0 {
			failure := &Failure{Text: render.ApacheUnknownTopic(fmt.Sprintf(words, topic))}
			_, failure.Cause = state.MatchTopics([]string{topic})
			return failure
		}
	}
	return nil
}
