package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"kafka/internal/testkit/localkafka"
)

// shell is one user on one host: a home, a journal, and an environment that inherits nothing.
type shell struct {
	t     testing.TB
	home  string            // also the working directory
	env   map[string]string // change it freely between commands
	stdin string            // what the next commands read
	plans int               // how many planFile has written
}

// newShell returns a shell that knows the given bootstrap servers, or none if that is empty.
func newShell(t testing.TB, bootstrap string) *shell {
	t.Helper()
	home := t.TempDir()
	s := &shell{t: t, home: home, env: map[string]string{
		"HOME":            home,
		"PATH":            filepath.Dir(kafkaBinary(t)) + ":/usr/bin:/bin",
		"KAFKA_STATE_DIR": filepath.Join(home, "state"),
		"KAFKA_DISCOVERY": "off",

		"AWS_EC2_METADATA_DISABLED": "true",
	}}
	if bootstrap != "" {
		s.env["KAFKA_BOOTSTRAP_SERVERS"] = bootstrap
	}
	return s
}

func (s *shell) environ() (variables []string) {
	for key, value := range s.env {
		variables = append(variables, key+"="+value)
	}
	return variables
}

// writeFile saves a file under the home directory and returns its path.
func (s *shell) writeFile(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.home, name)
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// kafka runs the binary to its end.
func (s *shell) kafka(args ...string) result {
	s.t.Helper()
	return s.startKafka(args...).wait()
}

// startKafka runs the binary in the background.
func (s *shell) startKafka(args ...string) *job {
	s.t.Helper()
	return s.start(exec.Command(kafkaBinary(s.t), args...))
}

// start runs any command in the background, until it ends or the test does.
func (s *shell) start(cmd *exec.Cmd) *job {
	s.t.Helper()
	j := &job{t: s.t, cmd: cmd, done: make(chan struct{})}
	cmd.Env = append(cmd.Env, s.environ()...)
	cmd.Dir, cmd.SysProcAttr, cmd.WaitDelay = s.home, localkafka.DieWithParent(), 5*time.Second
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(s.stdin), &j.stdout, &j.stderr
	must(s.t, cmd.Start())
	go func() {
		defer close(j.done)
		_ = cmd.Wait() // the exit code says it
	}()
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-j.done
		j.log()
	})
	return j
}

// job is a command that may still be running. Its output goes to the test's log.
type job struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr sharedText
	done           chan struct{}
	logged         sync.Once
}

func (j *job) log() { j.logged.Do(func() { j.t.Log(j.result()) }) }

func (j *job) signal(signal os.Signal) {
	j.t.Helper()
	must(j.t, j.cmd.Process.Signal(signal))
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// awaitOutput waits until either stream holds text.
func (j *job) awaitOutput(text string) {
	j.t.Helper()
	eventually(j.t, func() error {
		ended := j.ended()
		if strings.Contains(j.stdout.String()+j.stderr.String(), text) {
			return nil
		}
		if ended {
			j.t.Fatalf("the command ended without printing %q", text)
		}
		return fmt.Errorf("the command has not printed %q", text)
	})
}

// awaitProgress waits for a line that begins with the date, which only a process that holds a run prints.
func (j *job) awaitProgress() {
	j.t.Helper()
	j.awaitOutput("\n20")
}

func (j *job) wait() result {
	j.t.Helper()
	select {
	case <-j.done:
	case <-time.After(2 * patience):
		must(j.t, errors.New("still running: "+j.commandLine()))
	}
	j.log()
	return j.result()
}

func (j *job) commandLine() string {
	args := j.cmd.Args[1:]
	if i := slices.Index(args, "-cp"); i >= 0 { // the main class says enough
		args = args[i+2:]
	}
	return filepath.Base(j.cmd.Path) + " " + strings.Join(args, " ")
}

func (j *job) result() result {
	return result{j.t, j.commandLine(), j.stdout.String(), j.stderr.String(), j.cmd.ProcessState.ExitCode()}
}

// result is how a command ended. Its want methods chain.
type result struct {
	t              testing.TB
	command        string
	stdout, stderr string
	code           int // -1 after a fatal signal
}

func (r result) String() string {
	return fmt.Sprintf("$ %s\n%s[stderr]\n%s[exit %d]", r.command, r.stdout, r.stderr, r.code)
}

// wantCode ends the test on any other exit code.
func (r result) wantCode(code int) result {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("%s: exit code %d, want %d", r.command, r.code, code)
	}
	return r
}

// mentions reports whether either stream holds the phrase, in any letter case.
func (r result) mentions(phrase string) bool {
	return strings.Contains(strings.ToLower(r.stdout+"\n"+r.stderr), strings.ToLower(phrase))
}

func (r result) wantWords(phrases ...string) result {
	r.t.Helper()
	for _, phrase := range phrases {
		if !r.mentions(phrase) {
			r.t.Errorf("%s: the output does not mention %q", r.command, phrase)
		}
	}
	return r
}

func (r result) wantNoWords(phrases ...string) result {
	r.t.Helper()
	for _, phrase := range phrases {
		if r.mentions(phrase) {
			r.t.Errorf("%s: the output mentions %q", r.command, phrase)
		}
	}
	return r
}

// decode reads stdout as one JSON document.
func (r result) decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		r.t.Fatalf("%s: stdout is not one JSON document: %v", r.command, err)
	}
}

// sharedText can be read while a command writes to it.
type sharedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *sharedText) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *sharedText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}
