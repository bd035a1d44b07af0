package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

const extension = ".jsonl"

// Files is this host's directory for the cluster.
type Files interface {
	List() ([]string, error)
	ReadFile(name string) ([]byte, error)
	WriteFile(name string, data []byte) error
}

// FileName returns the name of a run's file.
func FileName(id string) string { return url.PathEscape(id) + extension }

// IDs returns the runs that have a file, oldest first.
func IDs(files Files) (ids []string, err error) {
	names, err := files.List()
	for _, name := range names {
		if id, isRun := strings.CutSuffix(name, extension); isRun && !strings.HasPrefix(id, ".") {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Read reads a run's file.
func Read(files Files, id string) (*Run, error) {
	data, err := files.ReadFile(FileName(id))
	if err != nil {
		return nil, err
	}
	run, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read the journal %s: %w", FileName(id), err)
	}
	return run, nil
}

// Save writes a run's file: what it takes to undo the run, and if that has ended, how. It follows no progress.
func Save(files Files, run *Run) error {
	header := *run
	header.Shared = true
	lines, err := encodeLine(header)
	if err == nil && run.State != Unfinished {
		ending := Event{Time: run.Updated, State: run.State, Reason: run.Reason}
		for i := range run.Moves {
			ending.Moves = append(ending.Moves, Update{Move: i, Status: run.Moves[i].Status})
		}
		var line []byte
		line, err = encodeLine(ending)
		lines = append(lines, line...)
	}
	if err == nil {
		err = files.WriteFile(FileName(run.ID), lines)
	}
	if err != nil {
		return fmt.Errorf("cannot write the journal: %w; point KAFKA_STATE_DIR at a writable directory", err)
	}
	return nil
}

// decode reads a run's file. A last line without its newline was torn by a crash, and never acted on.
func decode(data []byte) (run *Run, err error) {
	whole := bytes.LastIndexByte(data, '\n') + 1
	number := 0
	for line := range bytes.Lines(data[:whole]) {
		number++
		switch {
		case len(bytes.TrimSpace(line)) == 0:
		case run == nil:
			run, err = decodeHeader(line)
		default:
			err = decodeEvent(run, line)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if run == nil {
		return nil, errors.New("it has no header")
	}
	return run, nil
}

func decodeHeader(line []byte) (*Run, error) {
	var run Run
	err := json.Unmarshal(line, &run)
	switch {
	case run.Version > Version:
		return nil, fmt.Errorf("it has version %d, and this release reads up to %d; upgrade kafka",
			run.Version, Version)
	case err != nil:
		return nil, err
	case run.Version < 1 || run.ID == "":
		return nil, errors.New("it is not a run's header")
	}
	for _, m := range run.Moves {
		if len(m.From.Replicas) == 0 || len(m.To.Replicas) == 0 {
			return nil, fmt.Errorf("%s has no replicas", m.TopicPartition)
		}
	}
	run.Begin()
	return &run, nil
}

func decodeEvent(run *Run, line []byte) error {
	var event Event
	if err := json.Unmarshal(line, &event); err != nil {
		return err
	}
	for _, update := range event.Moves {
		if update.Move < 0 || update.Move >= len(run.Moves) {
			return fmt.Errorf("there is no move %d", update.Move)
		}
	}
	run.Apply(event)
	return nil
}

func encodeLine(v any) ([]byte, error) {
	line, err := json.Marshal(v)
	return append(line, '\n'), err
}
