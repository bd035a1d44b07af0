package store

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kafka/internal/cluster"
	"kafka/internal/formats/window"
	"kafka/internal/runs/journal"
	"kafka/internal/runs/marker"
)

// mostReplicas is beyond what a plan file can hold.
const mostReplicas = 1000

var (
	windowsPath = regexp.MustCompile(`^([A-Za-z]:|\\)\\`)

	phases = []journal.Phase{
		journal.Queued, journal.Starting, journal.Started, journal.Done,
		journal.Cancelled, journal.Changed, journal.Deleted, journal.Failed,
	}
)

// check gives a run that was read from a ledger the checks of a plan file and of the flags.
func check(run *journal.Run) error {
	type turn struct {
		cluster.TopicPartition
		stage int
	}
	seen := make(map[turn]bool, len(run.Moves))
	for i := range run.Moves {
		m := &run.Moves[i]
		if err := checkMove(m); err != nil {
			return err
		}
		if seen[turn{m.TopicPartition, m.Stage}] {
			return fmt.Errorf("%q is in it twice", m.TopicPartition)
		}
		seen[turn{m.TopicPartition, m.Stage}] = true
	}
	_, err := window.Parse(run.Settings.Windows)
	return cmp.Or(err, checkSettings(run.Settings), checkRates(run.Rates))
}

func require(holds bool, problem string) error {
	if holds {
		return nil
	}
	return errors.New(problem)
}

func checkSettings(s journal.Settings) error {
	return require((s.Throttle == journal.ThrottleOff || s.CopyRate() > 0) && s.DiskRate >= -1 && s.MaxMoves > 0 &&
		s.MinFree >= 0 && s.MinFree <= 1, "its settings are not ones that the flags could give")
}

func checkRates(rates journal.Rates) error {
	return require(!slices.ContainsFunc(rates, func(rate journal.Rate) bool {
		return rate.BytesPerSec <= 0 || rate.Broker < marker.AllBrokers
	}), "a rate is not above zero, or is for no broker")
}

func checkMove(m *journal.Move) error {
	const longestTopic = 249
	if m.Topic == "" || len(m.Topic) > longestTopic || m.Partition < 0 || m.Stage < 0 {
		return errors.New("a move names no partition")
	}
	if err := cmp.Or(checkPlacement(m.From), checkPlacement(m.To)); err != nil {
		return fmt.Errorf("%q: %w", m.TopicPartition, err)
	}
	return nil
}

func checkPlacement(p journal.Placement) error {
	if len(p.Replicas) == 0 || len(p.Replicas) > mostReplicas {
		return fmt.Errorf("a replica list must name from 1 to %d brokers", mostReplicas)
	}
	for i, id := range p.Replicas {
		if id < 0 || slices.Contains(p.Replicas[:i], id) {
			return fmt.Errorf("broker %d is no broker, or is in the replica list twice", id)
		}
	}
	illegal := func(dir string) bool {
		return dir != cluster.AnyDir && !strings.HasPrefix(dir, "/") && !windowsPath.MatchString(dir)
	}
	return require(len(p.LogDirs) == 0 ||
		(len(p.LogDirs) == len(p.Replicas) && !slices.ContainsFunc(p.LogDirs, illegal)),
		`log_dirs must have an absolute path or "any" for each replica`)
}
