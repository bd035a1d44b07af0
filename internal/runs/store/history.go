package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"kafka/internal/ledger"
	"kafka/internal/lists"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/journal"
)

// History returns the runs in the cluster's topic, oldest first, or with an id that run and its moves.
func (s *Store) History(ctx context.Context, id string) ([]journal.Summary, error) {
	summaries, err := history(ctx, s.Topic.Ledger, id)
	for i := range summaries { // a restart's head does not say
		summaries[i].ClusterID = cmp.Or(summaries[i].ClusterID, s.Topic.ClusterID)
	}
	return summaries, err
}

func history(ctx context.Context, l *ledger.Ledger, id string) ([]journal.Summary, error) {
	if err := l.Refresh(ctx); err != nil {
		return nil, err
	}
	if id == "" {
		entries, err := l.History(ctx)
		return lists.Map(entries, func(e *ledger.Entry) journal.Summary { return summarize(l, e) }), err
	}
	found, err := l.Load(ctx, id)
	if len(found) == 0 {
		return nil, err
	}
	summary := summarize(l, found[0].Entry)
	if found[0].Job == job {
		run, err := assemble(found[0])
		if err != nil {
			return nil, fmt.Errorf("run %s cannot be read: %w", id, err)
		}
		whole := run.Summarize(true)
		summary.Partitions, summary.Lost = whole.Partitions, whole.Lost
	}
	return []journal.Summary{summary}, nil
}

// HostHistory is History for one of this host's directories, and needs no cluster. The error names what it left out.
func HostHistory(ctx context.Context, clock admin.Clock, dir Dir, id string) ([]journal.Summary, error) {
	file := &ledger.Ledger{Log: dir.Log(), Admin: admin.Admin{Clock: clock}, Locks: dir}
	summaries, unread := history(ctx, file, id)
	listed := map[string]bool{}
	for i := range summaries {
		summaries[i].Standing, listed[summaries[i].ID] = nil, true
	}
	ids, unlisted := journal.IDs(dir)
	problems := []error{unread, unlisted}
	for _, each := range ids {
		if listed[each] || (id != "" && each != id) {
			continue
		}
		run, err := journal.Read(dir, each)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		summary := run.Summarize(id != "")
		if run.State == journal.Unfinished && dir.AnyLocked(each) {
			summary.State = journal.Running
		} else if run.State == journal.Unfinished {
			summary.State = journal.Interrupted
		}
		summaries = append(summaries, summary)
	}
	return summaries, errors.Join(problems...)
}

// MergeHistories lists the topic's runs and a host's others, by cluster and then by age.
func MergeHistories(onHost, inTopic []journal.Summary) []journal.Summary {
	shared := lists.Set(lists.Map(inTopic, func(s journal.Summary) string { return s.ID }))
	merged := append([]journal.Summary{}, inTopic...)
	merged = append(merged, lists.Filter(onHost, func(s journal.Summary) bool { return !shared[s.ID] })...)
	slices.SortStableFunc(merged, func(a, b journal.Summary) int {
		return cmp.Or(cmp.Compare(a.ClusterID, b.ClusterID), a.Started.Compare(b.Started))
	})
	return merged
}
