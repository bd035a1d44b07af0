// Package units reads and writes sizes, rates, ids and counts as people do.
package units

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxIDs is far above any cluster's brokers, and stops "1-2000000000" at once.
const maxIDs = 100_000

// mostDigits bounds each side of the point. As a repeat count in the pattern it would cost every command's start.
const mostDigits = 30

var (
	quantity    = regexp.MustCompile(`^([0-9]+(?:\.[0-9]*)?|\.[0-9]+)\s*([A-Za-z]*)$`)
	byteUnit    = regexp.MustCompile(`^(?i:([kmgtp])(i?))?(?i:b|bytes?)?$`)
	bitUnit     = regexp.MustCompile(`^[KMGTP]i?b$|(?i:bits?)$|bps$`)
	perSecond   = regexp.MustCompile(`(?i)\s*/\s*s(ec(ond)?)?$`)
	wholeDays   = regexp.MustCompile(`^(\d+)d(.*)$`)
	spacedRange = regexp.MustCompile(`\s*-\s*`)
)

// ParseSize reads "827MB" or "1.5GiB" as bytes. A bare number is bytes.
func ParseSize(text string) (int64, error) {
	n, err := parseBytes(strings.TrimSpace(text))
	if err != nil {
		return 0, fmt.Errorf("%q is not a size: %w; write it like 500GB or 1.5TiB", text, err)
	}
	return n, nil
}

// ParseRate reads "50MB/s" or "50MB" as bytes per second, and refuses zero.
func ParseRate(text string) (int64, error) {
	size := perSecond.ReplaceAllString(strings.TrimSpace(text), "")
	if strings.HasSuffix(size, "Bps") {
		size = strings.TrimSuffix(size, "ps")
	}
	n, err := parseBytes(size)
	if err == nil && n == 0 {
		err = errors.New("nothing would ever be copied at zero")
	}
	if err != nil {
		return 0, fmt.Errorf("%q is not a rate: %w; write it like 50MB/s or 1.5GiB/s", text, err)
	}
	return n, nil
}

func parseBytes(text string) (int64, error) {
	parts := quantity.FindStringSubmatch(text)
	switch {
	case text == "":
		return 0, errors.New("it is empty")
	case text[0] == '-':
		return 0, errors.New("it is negative")
	case strings.Contains(text, ","):
		return 0, errors.New("a comma could mean decimals or thousands")
	case parts == nil || hasTooManyDigits(parts[1]):
		return 0, errors.New("it should be a number and a unit")
	case bitUnit.MatchString(parts[2]):
		return 0, fmt.Errorf("%s reads as bits, and Kafka counts bytes", parts[2])
	}
	unit := byteUnit.FindStringSubmatch(parts[2])
	if unit == nil {
		return 0, fmt.Errorf("%s is not a unit", parts[2])
	}
	// Exact arithmetic: a float would round the largest values past the limit.
	value, _ := new(big.Rat).SetString(parts[1])
	if unit[1] == "" && !value.IsInt() {
		return 0, errors.New("a fraction needs a unit")
	}
	value.Mul(value, big.NewRat(multiplier(unit[1], unit[2] != ""), 1))
	whole := new(big.Int).Quo(value.Num(), value.Denom())
	if !whole.IsInt64() {
		return 0, errors.New("it is too large")
	}
	return whole.Int64(), nil
}

func hasTooManyDigits(number string) bool {
	whole, fraction, _ := strings.Cut(number, ".")
	return max(len(whole), len(fraction)) > mostDigits
}

func multiplier(prefix string, binary bool) int64 {
	power := strings.Index(" kmgtp", strings.ToLower(prefix)) // 0 for none
	if binary {
		return 1 << (10 * power)
	}
	return int64(math.Pow10(3 * power))
}

// ParseIDs reads "1,2,1001-1006" as a sorted list without repeats.
func ParseIDs(text string) ([]int32, error) {
	ids, err := ParseIDsInOrder(text)
	slices.Sort(ids)
	return ids, err
}

// ParseIDsInOrder is ParseIDs that leaves each id where it is first named.
func ParseIDsInOrder(text string) ([]int32, error) {
	items := strings.Fields(strings.ReplaceAll(spacedRange.ReplaceAllString(text, "-"), ",", " "))
	if len(items) == 0 {
		return nil, errors.New("the list of ids is empty; write it like 1,2,1001-1006")
	}
	var ids []int32
	for _, item := range items {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 31)
		last, errLast := strconv.ParseUint(to, 10, 31)
		switch {
		case errFirst != nil || errLast != nil:
			return nil, fmt.Errorf("%q is not an id or a range of ids; write them like 1,2,1001-1006", item)
		case last < first:
			return nil, fmt.Errorf("the range %s runs backwards; write %d-%d", item, last, first)
		case uint64(len(ids))+last-first >= maxIDs:
			return nil, fmt.Errorf("%s takes the list past the limit of %s", item, Count(maxIDs, "id"))
		}
		for id := first; id <= last; id++ {
			ids = append(ids, int32(id))
		}
	}
	named := map[int32]bool{}
	return slices.DeleteFunc(ids, func(id int32) bool {
		again := named[id]
		named[id] = true
		return again
	}), nil
}

// ParsePercent reads "5" or "5%" as 0.05.
func ParsePercent(text string) (float64, error) {
	parts := quantity.FindStringSubmatch(strings.TrimSuffix(strings.TrimSpace(text), "%"))
	if parts != nil && parts[2] == "" {
		if percent, err := strconv.ParseFloat(parts[1], 64); err == nil && percent <= 100 {
			return percent / 100, nil
		}
	}
	return 0, fmt.Errorf("%q is not a percentage from 0 to 100; write it like 5 or 2.5%%", text)
}

// ParseDuration reads "30m", "12h" or "2d12h".
func ParseDuration(text string) (time.Duration, error) {
	spelt, days := strings.ToLower(strings.ReplaceAll(text, " ", "")), 0
	if parts := wholeDays.FindStringSubmatch(spelt); parts != nil && len(parts[1]) <= 4 {
		days, _ = strconv.Atoi(parts[1])
		spelt = "0s" + parts[2]
	}
	d, err := time.ParseDuration(spelt)
	if err != nil || d < 0 || d > 10_000*24*time.Hour {
		return 0, fmt.Errorf("%.60q is not a length of time; write it like 30m, 12h or 2d", text)
	}
	return d + time.Duration(days)*24*time.Hour, nil
}
