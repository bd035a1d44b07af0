package console

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/ledger"
	"kafka/internal/load"
	"kafka/internal/runs"
	"kafka/internal/runs/admin"
	"kafka/internal/runs/executor"
	"kafka/internal/runs/store"
	"kafka/internal/runs/undo"
	"kafka/internal/statedir"
	"kafka/render"
)

// InSession connects, and calls work with a session that talks to the person at this terminal.
func (a *App) InSession(c *cli.Context, work func(*runs.Session) error) error {
	return a.OnLink(c, func(s *runs.Session, _ *Link) error { return work(s) })
}

// OnLink is InSession for work that needs the connection itself too.
func (a *App) OnLink(c *cli.Context, work func(*runs.Session, *Link) error) error {
	standIn, err := a.StandIn(c)
	if err != nil {
		return err
	}
	past, err := lookback(c)
	if err != nil {
		return err
	}
	keptIn := strings.ToLower(strings.TrimSpace(os.Getenv("KAFKA_RUNS")))
	if keptIn != "" && keptIn != "local" && keptIn != "cluster" {
		return exit.Settings.Errorf("KAFKA_RUNS is %q; set it to local or cluster, or unset it", keptIn)
	}
	link, err := a.Connect(c)
	if err != nil {
		return err
	}
	defer link.Close()
	kept := link.Runs(keptIn == "local")
	s := &runs.Session{
		Admin: kept.Admin(), Console: &person{App: a, c: c, cluster: link.Name}, CheckAccess: link.CheckAccess,
		Runs: kept, Name: link.Name,
		Policies: a.Policies(link, standIn), Load: load.Source{Past: link, Lookback: past},
	}
	return work(s, link)
}

// Runs returns where the cluster's runs are kept. With local, new ones keep out of its topic.
func (l *Link) Runs(local bool) *store.Store {
	host, _ := os.Hostname()
	return store.New(ledger.Ledger{
		Log: l.OwnTopic(cluster.RunsTopic), Admin: admin.New(l), Book: l.book, ClusterID: l.ClusterID(),
		By: ledger.Person{Host: host, User: userName()},
	}, statedir.Open(l.ClusterID()), local)
}

// Onlooker is a link whose full observations show the run in the cluster's topic too.
type Onlooker struct {
	admin.Kafka
	link *Link
}

// Close ends the link.
func (o Onlooker) Close() { o.link.Close() }

// Onlooker returns the link for a command that reports runs, and steers none.
func (l *Link) Onlooker() Onlooker {
	return Onlooker{l.Runs(true).Admin().Kafka, l}
}

func userName() string {
	if current, err := user.Current(); err == nil {
		return cmp.Or(os.Getenv("SUDO_USER"), current.Username)
	}
	return fmt.Sprint(os.Getuid())
}

// person is a session's console.
type person struct {
	*App
	c         *cli.Context
	cluster   string
	previewed bool
}

func (p *person) Confirm(question string) (waited bool, err error) {
	return !p.c.Bool("yes"), p.App.Confirm(p.c, question)
}

// Preview is the result of a dry run, and otherwise a message.
func (p *person) Preview(r *runs.Review) error {
	preview := Preview(p.c, p.cluster, r)
	if p.previewed = true; p.c.Bool("dry-run") {
		return p.Show(p.c, r, preview.Print)
	}
	preview.Print(p.Err)
	return nil
}

// Preview readies a review for printing, under a line that names the cluster.
func Preview(c *cli.Context, cluster string, r *runs.Review) render.Preview {
	return render.Preview{
		Cluster: cluster, State: r.State, Plan: r.Plan, Impact: r.Impact, Pace: r.Pace, All: c.Bool("verbose"),
		ScoreBefore: r.ScoreBefore, ScoreAfter: r.ScoreAfter, Notes: slices.Concat(r.Unmet, r.Notes),
	}
}

func (p *person) PreviewCancel(decided undo.Cancellation, stopping []string) {
	PreviewCancel(p.c, p.Err, decided, stopping)
}

// PreviewCancel writes what a cancel would do.
func PreviewCancel(c *cli.Context, t render.Terminal, decided undo.Cancellation, stopping []string) {
	render.CancelPreview(t, decided, c.Bool("verbose"))
	for _, id := range stopping {
		render.Say(t, "Run "+id+" stops, with the moves that it has queued.")
	}
}

func (p *person) Cancelled(result admin.Cancelled) { render.Cancelled(p.Err, result) }

func (p *person) Watch() (executor.Watcher, func()) {
	if p.previewed && p.Err.IsTTY {
		p.Say("")
	}
	bar := render.NewProgress(p.Err)
	return bar, bar.End
}
