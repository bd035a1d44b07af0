// Command kafka moves Apache Kafka partitions safely.
package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"kafka/commands"
	"kafka/internal/exit"
)

// version is set by the linker; without it, Go's build information serves.
var version string

func main() {
	// A run must outlive its reader. Unlike Ignore, Notify leaves plugins the default.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	streams := commands.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	err := commands.Run(interruptible(), os.Args, streams, version)
	if write, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(write, syscall.EPIPE) {
		os.Exit(128 + int(syscall.SIGPIPE)) // a plan or a snapshot was cut short
	}
	commands.PrintError(os.Stderr, err)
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
