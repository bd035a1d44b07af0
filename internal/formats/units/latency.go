package units

import (
	"fmt"
	"strings"
	"time"
)

// Latency gives a short wait: "3ms", "250ms", "1.2s".
func Latency(d time.Duration) string {
	if rounded := d.Round(time.Millisecond); rounded < time.Second {
		return fmt.Sprintf("%dms", max(rounded.Milliseconds(), 1))
	}
	return d.Round(100 * time.Millisecond).String()
}

// ParseMaxLatency reads a time such as 250ms into milliseconds, and off as -1.
func ParseMaxLatency(text string) (millis int64, err error) {
	word := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if word == "off" {
		return -1, nil
	}
	d, err := time.ParseDuration(word)
	if err != nil || d < time.Millisecond || d > time.Minute {
		return 0, fmt.Errorf("%q is not a time from 1ms to 1m; give one with its unit, such as 250ms, or off", text)
	}
	return d.Milliseconds(), nil
}
