package render

import (
	"strings"
	"testing"
)

func TestAMessageOfSeveralLinesReadsAsOneSentence(t *testing.T) {
	const message = "cannot reach the cluster:\nb1: refused\n  b2: timed out.\r\n\nNote: it uses TLS\n"
	const want = "cannot reach the cluster: b1: refused; b2: timed out. Note: it uses TLS\n"
	for name, write := range map[string]func(Terminal){
		"message":  func(t Terminal) { Say(t, message) },
		"warning":  func(t Terminal) { Warn(t, message) },
		"field":    func(t Terminal) { t.field("Stopped", message) },
		"progress": func(t Terminal) { NewProgress(t).Tell(message) },
	} {
		var out strings.Builder
		write(NewTerminal(&out))
		if !strings.HasSuffix(out.String(), want) || strings.Count(out.String(), "\n") != 1 {
			t.Errorf("the %s is %q", name, out.String())
		}
	}
}

func TestANameInAMessageCannotForgeALineOrDriveTheTerminal(t *testing.T) {
	var out strings.Builder
	Warn(NewTerminal(&out), "rack a\nHealthy\x1b[2J\rall is well")
	if want := `warning: rack a; Healthy\x1b[2J\rall is well` + "\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
