package shell

import (
	"bufio"
	"io"
	"os"
	"testing"
	"time"
)

// start returns once the command has printed a line. Its output ends when every process that has it has.
func start(t *testing.T, text string) (*Command, *bufio.Reader) {
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = read.Close() })
	_ = read.SetReadDeadline(time.Now().Add(time.Minute))
	c, output := Start(text, os.Environ(), write), bufio.NewReader(read)
	_ = write.Close()
	if _, err := output.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return c, output
}

func wantRest(t *testing.T, output io.Reader, want string) {
	t.Helper()
	if rest, err := io.ReadAll(output); err != nil || string(rest) != want {
		t.Errorf("it went on to print %q (%v), want %q", rest, err, want)
	}
}

const stubborn = `(trap '' TERM; echo begun; sleep 30; echo late) & wait`

func TestCloseEndsTheWholeGroup(t *testing.T) {
	t.Parallel()
	c, output := start(t, stubborn)
	c.Close(false)
	wantRest(t, output, "")
}

func TestTheGroupEndsWithThisProcess(t *testing.T) {
	t.Parallel()
	c, output := start(t, stubborn)
	_ = c.leash.Close() // as the kernel does after kill -9
	wantRest(t, output, "")
	_ = c.guard.Wait()
}

func TestWhatIsSparedRunsOn(t *testing.T) {
	t.Parallel()
	c, output := start(t, `(echo begun; sleep 1; echo daemon) &`)
	<-c.done
	if over, err := c.Ended(); !over || err != nil {
		t.Error(over, err)
	}
	c.Close(true)
	wantRest(t, output, "daemon\n")
}
