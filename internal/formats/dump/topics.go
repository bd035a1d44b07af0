package dump

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unique"

	"kafka/internal/cluster"
	"kafka/internal/formats/jsonfile"
	"kafka/internal/formats/policy"
)

const (
	// maxLineBytes is far above a header with two full throttle lists.
	maxLineBytes = 1 << 20
	saveAgain    = "if a terminal wrapped or cut the line, redirect the command's output to a file"
)

// header is the line that kafka-topics prints above a topic's partitions.
type header struct {
	at                 place
	id                 string
	partitions, minISR int
	constraints        string
}

// field is one "Key: value" of a line. Tabs often become spaces on the way, so a value runs up to the next key.
type field struct{ key, value string }

type fields []field

func (f fields) get(key string) (value string, found bool) {
	for _, each := range f {
		if strings.EqualFold(each.key, key) {
			return each.value, true
		}
	}
	return "", false
}

// splitFields reads a line from its first "Topic:" on, so that a prefix such as a time or "> " does no harm.
func splitFields(line string) fields {
	f, value := make(fields, 0, 9), make([]string, 0, 2)
	for word := range strings.FieldsSeq(line) {
		key, rest, isKey := strings.Cut(word, ":")
		switch {
		case len(f) == 0 && (!isKey || !strings.EqualFold(key, "Topic")):
			continue
		case !isKey || isLast(f, "Configs"):
			value = append(value, word)
			continue
		case strings.EqualFold(key, "Replicas") && len(value) > 0 && isMoveWord(value[len(value)-1]):
			key, value = value[len(value)-1], value[:len(value)-1]
		}
		if len(f) > 0 {
			f[len(f)-1].value = strings.Join(value, " ")
		}
		f, value = append(f, field{key: key}), value[:0]
		if rest != "" {
			value = append(value, rest)
		}
	}
	if len(f) > 0 {
		f[len(f)-1].value = strings.Join(value, " ")
	}
	return f
}

func isLast(f fields, key string) bool { return len(f) > 0 && strings.EqualFold(f[len(f)-1].key, key) }

func isMoveWord(word string) bool {
	return strings.EqualFold(word, "Adding") || strings.EqualFold(word, "Removing")
}

// readDescription reads a line if it is one of kafka-topics. afterRow says that the line before it was.
func (r *reading) readDescription(at place, line []byte, afterRow bool) (described bool, _ error) {
	line = bytes.TrimSpace(line)
	if len(line) == 0 || line[0] == '{' || len(line) > maxLineBytes {
		return false, nil
	}
	text := string(line)
	f := splitFields(text)
	_, isHeader := f.get("PartitionCount")
	_, isRow := f.get("Partition")
	if !isHeader && !isRow {
		if isFragment(text, afterRow) {
			return false, at.refuse("%s is part of a partition's line; %s", jsonfile.Excerpt(line), saveAgain)
		}
		return false, nil
	}
	r.found++
	topic := f[0].value
	if !policy.IsTopicName(topic) {
		return true, at.refuse("%s is not the name of a topic", jsonfile.Excerpt([]byte(topic)))
	}
	if slices.ContainsFunc(f[1:], func(each field) bool { return strings.EqualFold(each.key, "Topic") }) ||
		isHeader && hasRowInConfigs(f) {
		return true, at.refuse("several lines of kafka-topics have run together; save its output with its line breaks")
	}
	topic = unique.Make(topic).Value() // which frees the line
	if isHeader {
		return true, r.readHeader(at, topic, f)
	}
	p, err := parsePartition(topic, f)
	if err != nil {
		return true, at.refuse("%v; %s", err, saveAgain)
	}
	r.rows = append(r.rows, row{Partition: p, at: at})
	return true, nil
}

func hasRowInConfigs(f fields) bool {
	configs, _ := f.get("Configs")
	return strings.Contains(configs, " Partition: ")
}

// isFragment tells the tail of a partition's line, which must not pass for a prompt: "Isr: 1" may go on as "2,3".
func isFragment(line string, afterRow bool) bool {
	first, rest, _ := strings.Cut(strings.Join(strings.Fields(line[:min(len(line), 200)]), " "), " ")
	if afterRow && strings.Trim(first, "0123456789,") == "" && (rest == "" || strings.Contains(rest, "Elr:")) {
		return true
	}
	return strings.Contains(line, "Adding Replicas:") || strings.Contains(line, "Removing Replicas:") ||
		strings.Contains(line, "Replicas:") && strings.Contains(line, "Isr:")
}

func (r *reading) readHeader(at place, topic string, f fields) error {
	count, _ := f.get("PartitionCount")
	partitions, err := strconv.ParseUint(count, 10, 31)
	if err != nil {
		return at.refuse("PartitionCount is %s, and not a number; %s", jsonfile.Excerpt([]byte(count)), saveAgain)
	}
	h := header{at: at, partitions: int(partitions)}
	h.id, _ = f.get("TopicId")
	configs, _ := f.get("Configs")
	minISR := configFrom(configs, "min.insync.replicas")
	h.minISR, _ = strconv.Atoi(minISR[:len(minISR)-len(strings.TrimLeft(minISR, "0123456789"))])
	if text := configFrom(configs, policy.ConstraintsKey); strings.HasPrefix(text, "{") {
		var constraints json.RawMessage
		if json.NewDecoder(strings.NewReader(text)).Decode(&constraints) != nil {
			return at.refuse("the %s of %s are cut short; %s", policy.ConstraintsKey, topic, saveAgain)
		}
		h.constraints = string(constraints)
	}
	earlier, twice := r.headers[topic]
	if twice && (earlier.partitions != h.partitions || cmp.Or(earlier.id, h.id) != cmp.Or(h.id, earlier.id)) {
		return at.refuse("%s has another TopicId or PartitionCount at %s; give the files of one cluster at one time",
			topic, earlier.at)
	}
	h.minISR = max(h.minISR, earlier.minISR)
	r.headers[topic] = h
	return nil
}

// configFrom returns the configs from a key's value on. Values hold commas too, so only the caller knows its end.
func configFrom(configs, key string) string {
	_, value, _ := strings.Cut(","+configs, ","+key+"=")
	return value
}

func parsePartition(topic string, f fields) (p cluster.Partition, err error) {
	// list keeps the first error, so that the fields read as a table.
	list := func(key string, required bool) []int32 {
		text, found := f.get(key)
		if !found && required {
			err = cmp.Or(err, fmt.Errorf("the line has no %s", key))
		}
		if key == "Leader" && (strings.EqualFold(text, "none") || text == "-1") {
			return []int32{cluster.NoLeader}
		}
		ids, bad := parseIDs(text)
		if bad != nil {
			err = cmp.Or(err, fmt.Errorf("%s is %s: %w", key, jsonfile.Excerpt([]byte(text)), bad))
		}
		return ids
	}
	number, leader := list("Partition", true), list("Leader", true)
	p.Replicas, p.ISR = list("Replicas", true), list("Isr", true)
	p.Adding, p.Removing, p.Offline = list("Adding", false), list("Removing", false), list("Offline", false)
	_, p.Reassigning = f.get("Adding")
	_, endOfMove := f.get("Removing")
	switch {
	case err != nil:
		return p, err
	case len(number) != 1 || len(leader) != 1:
		return p, errors.New("Partition and Leader should be one number each") //nolint:staticcheck // Kafka's keys
	case p.Reassigning && !endOfMove:
		return p, errors.New("the line has Adding Replicas, and no Removing Replicas")
	}
	p.TopicPartition, p.Leader = cluster.TopicPartition{Topic: topic, Partition: number[0]}, leader[0]
	strangers := cluster.Without(slices.Concat(p.ISR, p.Adding, p.Removing, p.Offline), p.Replicas)
	switch {
	case len(p.Target()) == 0:
		return p, fmt.Errorf("%s has no replicas", p.TopicPartition)
	case len(strangers) > 0:
		return p, fmt.Errorf("%s names broker %d, which is not among its Replicas", p.TopicPartition, strangers[0])
	case p.Leader != cluster.NoLeader && !p.InSync(p.Leader):
		return p, fmt.Errorf("the leader of %s, broker %d, is not in its Isr", p.TopicPartition, p.Leader)
	}
	return p, nil
}

// parseIDs reads "1,2,3", or nothing.
func parseIDs(text string) (ids []int32, _ error) {
	if text == "" {
		return nil, nil
	}
	for item := range strings.SplitSeq(text, ",") {
		id, err := strconv.ParseUint(strings.TrimSpace(item), 10, 31)
		switch {
		case err != nil:
			return nil, errors.New("it should be whole numbers, with commas between them")
		case slices.Contains(ids, int32(id)):
			return nil, fmt.Errorf("it has broker %d twice", id)
		case len(ids) == maxPerList:
			return nil, fmt.Errorf("it is longer than the limit of %d", maxPerList)
		}
		ids = append(ids, int32(id))
	}
	return ids, nil
}
