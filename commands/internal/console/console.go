// Package console is what every command shares: the streams, the global flags, and the way to a cluster.
package console

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"kafka/internal/exit"
	"kafka/internal/formats/planfile"
	"kafka/internal/formats/textfile"
	"kafka/render"
)

// App is one invocation. Results go to Out; progress and messages to Err.
type App struct {
	In       io.Reader
	Out, Err render.Terminal
	Version  string
}

// ReadsTerminal reports whether somebody can type an answer or a key.
func (a *App) ReadsTerminal() bool {
	file, ok := a.In.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Confirm asks, unless --yes has answered.
func (a *App) Confirm(c *cli.Context, question string) error {
	if c.Bool("yes") {
		return nil
	}
	if !a.ReadsTerminal() {
		return exit.Unconfirmed.Errorf("there is no terminal to ask on, and nothing changed; add --yes to go ahead")
	}
	if _, err := fmt.Fprintf(a.Err.W, "\n%s [y/N] ", render.Text(question)); err != nil {
		return exit.Unconfirmed.Errorf("cannot ask, since stderr is closed; nothing changed")
	}
	answer, err := exit.UnlessInterrupted(c.Context, func() (string, error) {
		line, _ := bufio.NewReader(a.In).ReadString('\n')
		return strings.ToLower(strings.TrimSpace(line)), nil
	})
	if err != nil {
		fmt.Fprintln(a.Err.W)
	} else if answer != "y" && answer != "yes" {
		return exit.Unconfirmed.Errorf("declined; nothing changed")
	}
	return err
}

// Show prints a result on stdout: as JSON with --json, else as text.
func (a *App) Show(c *cli.Context, result any, text func(render.Terminal)) error {
	if c.Bool("json") {
		return render.JSON(a.Out.W, result)
	}
	text(a.Out)
	return nil
}

// Say writes a message on stderr.
func (a *App) Say(format string, args ...any) { render.Say(a.Err, fmt.Sprintf(format, args...)) }

// Warn writes a warning on stderr.
func (a *App) Warn(format string, args ...any) { render.Warn(a.Err, fmt.Sprintf(format, args...)) }

// ReadText reads a file, or stdin for "-". It returns the name to use in messages.
func (a *App) ReadText(path string) (name string, text []byte, err error) {
	return a.readUpTo(path, planfile.MaxBytes)
}

// ReadWith is ReadText, and then what parse makes of the text.
func ReadWith[T any](a *App, path string, parse func(name string, text []byte) (T, error)) (none T, _ error) {
	name, text, err := a.ReadText(path)
	if err != nil {
		return none, err
	}
	return parse(name, text)
}

func (a *App) readUpTo(path string, limit int64) (name string, text []byte, err error) {
	if path == "-" {
		text, err = textfile.ReadFrom("stdin", a.In, limit)
		return "stdin", text, exit.With(exit.BadInput, err)
	}
	text, err = textfile.Read(path, limit)
	return path, text, exit.With(exit.BadInput, err)
}
