// Command kafka moves Apache Kafka partitions safely.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"kafka/commands"
	"kafka/internal/exit"
	"kafka/render"
)

// version is set by the linker; without it, Go's build information serves.
var version string

func main() {
	err := commands.Run(interruptible(), os.Args, commands.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}, version)
	if err != nil && err.Error() != "" {
		lines := strings.Split(err.Error(), "\n")
		for i := range lines {
			lines[i] = render.Text(lines[i])
		}
		fmt.Fprintln(os.Stderr, "kafka:", strings.Join(lines, "\n"))
	}
	os.Exit(exit.Code(err))
}

// interruptible returns a context that ends on Ctrl-C, a kill or a dropped session.
func interruptible() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // listening would undo nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop) // a second Ctrl-C does not wait for a request's answer
	return ctx
}
