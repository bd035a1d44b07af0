package integration

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"

	"kafka/internal/testkit/localkafka"
)

// screenJob is the binary on a pseudo-terminal, whose output an emulator turns into a screen. Like many a terminal
// behind a jump host, it answers no query.
type screenJob struct {
	*shell
	cmd           *exec.Cmd
	keyboard, tty *os.File
	modes         term.State
	exited        chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
	raw      strings.Builder
}

func (s *shell) startOnScreen(columns, rows int, args ...string) *screenJob {
	s.t.Helper()
	keyboard, tty, err := pty.Open()
	must(s.t, err)
	j := &screenJob{shell: s, keyboard: keyboard, tty: tty, emulator: vt.NewEmulator(columns, rows),
		cmd: exec.Command(kafkaBinary(s.t), args...), exited: make(chan struct{})}
	j.resize(columns, rows)
	j.modes = j.currentModes()
	j.cmd.Dir, j.cmd.Env = s.home, append(s.environ(), "TERM=xterm-256color")
	j.cmd.Stdin, j.cmd.Stdout, j.cmd.Stderr = tty, tty, tty
	j.cmd.SysProcAttr = localkafka.DieWithParent()
	j.cmd.SysProcAttr.Setsid, j.cmd.SysProcAttr.Setctty = true, true
	must(s.t, j.cmd.Start())
	go func() { _, _ = io.Copy(io.Discard, j.emulator) }() // its answers
	go func() { _, _ = io.Copy(j, keyboard) }()
	go func() {
		defer close(j.exited)
		_ = j.cmd.Wait() // the exit code says it
	}()
	s.t.Cleanup(func() {
		_ = j.cmd.Process.Kill()
		<-j.exited
		_, _ = tty.Close(), keyboard.Close()
	})
	return j
}

func (j *screenJob) Write(output []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.raw.Write(output)
	return j.emulator.Write(output)
}

func (j *screenJob) currentModes() term.State {
	modes, err := term.GetState(int(j.tty.Fd()))
	must(j.t, err)
	return *modes
}

func (j *screenJob) resize(columns, rows int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.emulator.Resize(columns, rows)
	must(j.t, pty.Setsize(j.keyboard, &pty.Winsize{Cols: uint16(columns), Rows: uint16(rows)}))
}

func (j *screenJob) press(keys string) {
	_, err := j.keyboard.WriteString(keys)
	must(j.t, err)
}

// await waits until check accepts the screen, and all that was written to it.
func (j *screenJob) await(check func(screen, raw string) error) {
	j.t.Helper()
	eventually(j.t, func() error {
		j.mu.Lock()
		defer j.mu.Unlock()
		if err := check(j.emulator.String(), j.raw.String()); err != nil {
			return fmt.Errorf("%w:\n%s", err, j.emulator.String())
		}
		return nil
	})
}

// awaitScreen waits until the screen matches every pattern at once. One that starts with ! must not match.
func (j *screenJob) awaitScreen(patterns ...string) {
	j.t.Helper()
	j.await(func(screen, _ string) error {
		for _, pattern := range patterns {
			expression, absent := strings.CutPrefix(pattern, "!")
			if regexp.MustCompile("(?m)"+expression).MatchString(screen) == absent {
				return fmt.Errorf("the screen fails %s", pattern)
			}
		}
		j.t.Logf("the screen:\n%s", screen)
		return nil
	})
}

// wantEnd waits for the exit code, and for a terminal that is as it was.
func (j *screenJob) wantEnd(code int) {
	j.t.Helper()
	select {
	case <-j.exited:
	case <-time.After(patience):
		j.t.Fatal("it is still running")
	}
	must(j.t, same("exit code", j.cmd.ProcessState.ExitCode(), code))
	if j.currentModes() != j.modes {
		j.t.Error("the terminal was left in raw mode")
	}
	j.await(func(_, raw string) error {
		const hideCursor, showCursor = "\x1b[?25l", "\x1b[?25h"
		if j.emulator.IsAltScreen() || strings.LastIndex(raw, hideCursor) > strings.LastIndex(raw, showCursor) {
			return errors.New("the terminal was left on its other screen, or without a cursor")
		}
		return nil
	})
}
