package integration

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"
)

// BenchmarkStart measures what every command pays before its work begins. It takes turns with
// KAFKA_TEST_OLD_BINARY, if that is set.
func BenchmarkStart(b *testing.B) {
	const runs = 300
	names, binaries := []string{"this build"}, []string{kafkaBinary(b)}
	if old := os.Getenv("KAFKA_TEST_OLD_BINARY"); old != "" {
		names, binaries = append(names, "the earlier release"), append(binaries, old)
	}
	costs := make([][]cost, len(binaries))
	for range runs {
		for i, binary := range binaries {
			cmd, began := exec.CommandContext(b.Context(), binary, "--version"), time.Now()
			must(b, cmd.Run())
			costs[i] = append(costs[i],
				cost{wall: time.Since(began), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()})
		}
	}
	table := newMarkdownTable("`kafka --version`", "Binary", "Wall, µs", "CPU, µs", "MB on disk")
	for i, binary := range binaries {
		info, err := os.Stat(binary)
		must(b, err)
		median := medianCost(costs[i])
		table.row(names[i], median.wall.Microseconds(), median.cpu.Microseconds(), inMegabytes(info.Size()))
	}
	fmt.Println(table)
}
