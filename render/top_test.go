package render

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"kafka/internal/cluster"
	"kafka/internal/testkit/sketch"
	"kafka/internal/top"
)

// busyFrame is the third frame of a cluster whose first partition is hot, during a run.
func busyFrame(c *cluster.Cluster) (f top.Frame) {
	c.Runs = []cluster.Run{{ID: "20260105-120000-ab12", Host: "ops-1", Standing: &cluster.Standing{
		User: "ana", Request: "reassign --remove 1002", Held: true, Moves: 12, Done: 3, Left: 9, Bytes: 400e9,
		CopiedBytes: 100e9, SecondsLeft: 6000}}}
	c.Retiring = []int32{1002, 1004}
	var builder top.Builder
	for i := range int64(3) {
		c.Partitions[0].BytesInPerSec, c.Partitions[1].BytesInPerSec = (i+1)*4e6, 3e6
		f = builder.Add(top.Observation{Time: time.Date(2026, 1, 5, 12, 0, int(i), 0, time.UTC), Cluster: c,
			WritesKnown: true, ReadsKnown: true, MinFree: 0.2})
	}
	return f
}

func TestTopOnAnOrdinaryTerminal(t *testing.T) {
	sameAsSaved(t, "top", func(term Terminal) {
		frame := busyFrame(sketch.Cluster(troubledCluster))
		term.line("%s", strings.Join(Top(Screen{Terminal: term, Height: 24}, frame), "\n"))
	})
}

func TestTopFillsAnyScreenAndNoMore(t *testing.T) {
	hostile := sketch.Cluster(troubledCluster)
	hostile.ID, hostile.Brokers[0].Rack = "id\x1b[2J\n", strings.Repeat("東京\x1b]0;x\a", 30)
	for _, c := range []*cluster.Cluster{hostile, sketch.Large(200, 2000)} {
		whole := busyFrame(c)
		for _, f := range []top.Frame{whole, whole.NarrowedTo(&c.Brokers[len(c.Brokers)-1].ID), {}} {
			for _, width := range []int{1, 20, 79, 80, 120, 300} {
				for _, height := range []int{1, 2, 5, 9, 24, 60, 300} {
					term := Terminal{W: io.Discard, IsTTY: true, Width: width}
					lines := Top(Screen{Terminal: term, Height: height, Trouble: "lost:\nb1\x1b[H"}, f)
					if len(lines) != height {
						t.Fatalf("%dx%d: %d lines", width, height, len(lines))
					}
					for _, line := range lines {
						if ansi.StringWidth(line) > width || strings.ContainsAny(line, "\x1b\n\a") {
							t.Fatalf("%dx%d: %q", width, height, line)
						}
					}
				}
			}
		}
	}
}

func TestTopNeverCutsACommandShort(t *testing.T) {
	name := strings.Repeat("long.", 30) + "topic-12"
	c := sketch.Cluster("broker 1 /d=unknown\nbroker 2 /d=unknown\n" + name + " 1,2\nz-0 1,2")
	c.Partitions[0].BytesInPerSec, c.Partitions[1].BytesInPerSec = 4e6, 3e6
	f := new(top.Builder).Add(top.Observation{Cluster: c, WritesKnown: true})
	screen := strings.Join(Top(Screen{Terminal: Terminal{IsTTY: true, Width: 80}, Height: 24}, f), "\n")
	if !strings.Contains(strings.ReplaceAll(screen, "\\\n", ""), "kafka reassign --partitions "+name+" --traffic") {
		t.Error(screen)
	}
	var pipe strings.Builder
	PrintTop(NewTerminal(&pipe), f)
	if !strings.Contains(pipe.String(), "\n"+name+"  ") || strings.Contains(pipe.String(), "…") {
		t.Errorf("a pipe gets names whole:\n%s", pipe.String())
	}
}
