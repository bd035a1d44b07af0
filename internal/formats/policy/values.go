package policy

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"kafka/internal/formats/units"
	"kafka/internal/formats/window"
)

var globLetters = regexp.MustCompile(`^([\w.*?-]|\[[!^]?[\w.-]+\])+$`)

func parseName(text string) (string, error) {
	if len(text) > 255 || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "", fmt.Errorf("%.60q is not a name: it is too long, or not printable", text)
	}
	return text, nil
}

func parseNames(text string) ([]string, error) {
	var names []string
	for item := range strings.SplitSeq(text, ",") {
		name, err := parseName(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		if name != "" {
			names = append(names, name)
		}
	}
	return names, nil
}

func parseGlobs(text string) ([]string, error) {
	globs, err := parseNames(text)
	for _, glob := range globs {
		if _, bad := path.Match(glob, ""); bad != nil || !globLetters.MatchString(glob) {
			return nil, fmt.Errorf(`%.60q can match no topic; write a name, or a glob with *, ? and [a-z], `+
				"not a regular expression", glob)
		}
	}
	return globs, err
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%.60q is neither true nor false", text)
}

// parseWhole reads 7, or 7.0 as data frames write it. 4.000 may mean thousands.
func parseWhole(text string) (int, error) {
	n, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%.60q is not a whole number; write it in plain digits", text)
	}
	return int(n), nil
}

func parseCount(text string) (int, error) {
	n, err := parseWhole(text)
	if err == nil && n == 0 {
		err = errors.New("0 would allow nothing; give a number above zero, or remove the key")
	}
	return n, err
}

func parseIDs(text string) ([]int32, error) { return units.ParseIDs(strings.TrimSuffix(text, ".0")) }

func parsePercent(text string) (float64, error) {
	fraction, err := units.ParsePercent(text)
	if fraction > 0 && fraction < 0.01 && !strings.HasSuffix(text, "%") {
		return 0, fmt.Errorf("%s may mean %s or %s%%; write it with a %% sign", text, percent(fraction*100), text)
	}
	return fraction, err
}

func parseBudget(text string) (int64, error) {
	size, err := units.ParseSize(text)
	if err == nil && size == 0 {
		err = errors.New("0 would allow no copy; give a size such as 2TB, or remove the key")
	}
	return size, err
}

func parseWindow(text string) ([]string, error) {
	_, err := window.Check(text)
	return []string{text}, err
}

// rateFlag checks the text of a flag that takes a rate, or one of some words.
func rateFlag(words ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		for _, word := range words {
			if strings.EqualFold(text, word) {
				return word, nil
			}
		}
		_, err := units.ParseRate(text)
		return text, err
	}
}

func latencyFlag(text string) (string, error) {
	_, err := units.ParseMaxLatency(text)
	return strings.ToLower(text), err
}

func percent(fraction float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(fraction*100, 'f', 10, 64), "0"), ".") + "%"
}
