// Package screen keeps the frames of kafka top on a terminal, and reads its keys.
package screen

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"kafka/internal/exit"
	"kafka/internal/formats/units"
	"kafka/internal/top"
	"kafka/render"
)

const (
	// overdue is how long after its time a frame is missed.
	overdue = 4 * time.Second
	page    = 10
)

// Show takes over the terminal, from the first frame until q or a signal, and then leaves it as it was.
func Show(ctx context.Context, in io.Reader, out render.Terminal, w *top.Watcher, first top.Frame, only *int32) error {
	m := model{ctx: ctx, watcher: w, screen: render.Screen{Terminal: out}, frame: first, only: only, due: w.Due()}
	// render has decided on colour already. Detecting it again would run tmux.
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(in), tea.WithOutput(out.W),
		tea.WithoutSignalHandler(), tea.WithColorProfile(colorprofile.ANSI), tea.WithFPS(20))
	_, err := program.Run()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, tea.ErrInterrupted):
		return exit.Silently(exit.Interrupted)
	}
	return err
}

// observed is the outcome of one call of the watcher.
type observed struct {
	frame top.Frame
	err   error
	due   time.Time
}

type tick struct{}

type model struct {
	ctx     context.Context
	watcher *top.Watcher
	screen  render.Screen
	frame   top.Frame
	// only is the broker that the keys have chosen, or nil.
	only *int32
	// failure is that of the latest observation, and due the time of the next.
	failure error
	due     time.Time
}

func (m model) Init() tea.Cmd { return tea.Batch(m.observe, nextTick()) }

func (m model) observe() tea.Msg {
	frame, err := m.watcher.Next(m.ctx)
	return observed{frame, err, m.watcher.Due()}
}

// nextTick keeps the age of a frame that is out of date running.
func nextTick() tea.Cmd { return tea.Tick(time.Second, func(time.Time) tea.Msg { return tick{} }) }

func (m model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.screen.Width, m.screen.Height = msg.Width, max(msg.Height, 1)
	case tick:
		return m, nextTick()
	case observed:
		m.failure, m.due = msg.err, msg.due
		if msg.err == nil {
			m.frame = msg.frame
		}
		return m, m.observe
	case tea.KeyPressMsg:
		return m.press(msg.String())
	}
	return m, nil
}

func (m model) press(key string) (tea.Model, tea.Cmd) {
	switch key {
	case "q", "Q":
		return m, tea.Quit
	case "ctrl+c":
		return m, tea.Interrupt
	case "ctrl+z":
		return m, tea.Suspend
	case "ctrl+l":
		return m, tea.ClearScreen
	case "down", "j", "tab":
		m.only = m.step(1)
	case "up", "k", "shift+tab":
		m.only = m.step(-1)
	case "pgdown":
		m.only = m.step(page)
	case "pgup":
		m.only = m.step(-page)
	case "esc", "a":
		m.only = nil
	}
	return m, nil
}

// step returns the broker so many rows on. Above the first row are all brokers, which is nil.
func (m model) step(rows int) *int32 {
	brokers := m.frame.Ranked()
	at := slices.IndexFunc(brokers, func(b top.Broker) bool { return m.only != nil && b.ID == *m.only })
	if at = min(at+rows, len(brokers)-1); at < 0 {
		return nil
	}
	return &brokers[at].ID
}

func (m model) View() tea.View {
	frame, screen := m.frame.NarrowedTo(m.only), m.screen
	age := units.Duration(time.Since(frame.Time))
	if m.failure != nil {
		screen.Trouble = fmt.Sprintf("This frame is %s old. Trying again: %v", age, m.failure)
	} else if time.Since(m.due) > overdue {
		screen.Trouble = fmt.Sprintf("This frame is %s old. Waiting for the cluster to answer.", age)
	}
	view := tea.View{AltScreen: true}
	if screen.Height > 0 { // the size is the first message
		view.SetContent(strings.Join(render.Top(screen, frame), "\n"))
	}
	return view
}
