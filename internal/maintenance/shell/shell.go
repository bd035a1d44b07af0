// Package shell runs an operator's command so that it cannot outlive its use, not even if this process is killed.
package shell

import (
	"errors"
	"io"
	"os/exec"
	"syscall"
	"time"
)

// grace is how long a command has between SIGTERM and SIGKILL. The guard's script says the same.
const grace = 3 * time.Second

// guardScript leads the command's process group. Its stdin closes without a line only when this process has died.
const guardScript = `trap '' HUP INT TERM TTIN TTOU; read -r line || { kill -TERM 0; sleep 3; kill -KILL 0; }`

// Command is one that has been started, in a process group of its own.
type Command struct {
	guard *exec.Cmd
	leash io.WriteCloser
	done  chan struct{}
	err   error
}

// Start runs the text with sh. A failure to start is one that Ended returns.
func Start(text string, env []string, output io.Writer) *Command {
	c := &Command{guard: exec.Command("/bin/sh", "-c", guardScript), done: make(chan struct{})}
	c.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd := exec.Command("/bin/sh", "-c", text)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = env, output, output, time.Second
	if c.leash, c.err = c.guard.StdinPipe(); c.err == nil {
		c.err = c.guard.Start()
	}
	if c.err == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: c.guard.Process.Pid}
		c.err = cmd.Start()
	}
	if c.err != nil {
		close(c.done)
		return c
	}
	go func() {
		defer close(c.done)
		if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) { // a daemon may keep the output open
			c.err = err
		}
	}()
	return c
}

// Ended tells whether the shell has, and how.
func (c *Command) Ended() (bool, error) {
	select {
	case <-c.done:
		return true, c.err
	default:
		return false, nil
	}
}

// Close ends the whole process group. With spare, it lets what is left of that run on, such as a broker.
func (c *Command) Close(spare bool) {
	if c.guard.Process == nil {
		return
	}
	// The guard is not waited for until the end, so the group's id cannot have passed to another.
	if group := -c.guard.Process.Pid; spare {
		_, _ = io.WriteString(c.leash, "\n")
	} else {
		_ = syscall.Kill(group, syscall.SIGTERM)
		select {
		case <-c.done:
		case <-time.After(grace):
		}
		_ = syscall.Kill(group, syscall.SIGKILL)
	}
	_ = c.guard.Wait()
}
