package commands

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"kafka/internal/exit"
	"kafka/render"
)

// canAsk fails when a question could not be answered.
func (a *app) canAsk(c *cli.Context) error {
	if file, ok := a.in.(*os.File); c.Bool("yes") || (ok && term.IsTerminal(int(file.Fd()))) {
		return nil
	}
	return exit.Refuse("there is no terminal to ask on, and nothing changed; add --yes to go ahead")
}

// confirm asks, unless --yes has answered.
func (a *app) confirm(c *cli.Context, question string) error {
	if err := a.canAsk(c); err != nil || c.Bool("yes") {
		return err
	}
	fmt.Fprintf(a.err.W, "\n%s [y/N] ", render.Text(question))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.in).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-c.Done():
		fmt.Fprintln(a.err.W)
		return c.Err()
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
		return exit.Refuse("declined; nothing changed")
	}
}

// show prints a result on stdout: as JSON with --json, else as text.
func (a *app) show(c *cli.Context, result any, text func(render.Terminal)) error {
	if c.Bool("json") {
		return render.JSON(a.out.W, result)
	}
	text(a.out)
	return nil
}

// say writes a message on stderr.
func (a *app) say(format string, args ...any) { render.Say(a.err, fmt.Sprintf(format, args...)) }

// warn writes a warning on stderr.
func (a *app) warn(format string, args ...any) { render.Warn(a.err, fmt.Sprintf(format, args...)) }
