package units

import (
	"fmt"
	"time"
)

// Latency gives a short wait: "3ms", "250ms", "1.2s".
func Latency(d time.Duration) string {
	if rounded := d.Round(time.Millisecond); rounded < time.Second {
		return fmt.Sprintf("%dms", max(rounded.Milliseconds(), 1))
	}
	return d.Round(100 * time.Millisecond).String()
}
