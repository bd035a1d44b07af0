package commands

import (
	"cmp"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

// The first release made the fixture. Were the key to change, the same plan would no longer resume its run.
func TestTheSamePlanHasTheKeyThatItAlwaysHad(t *testing.T) {
	var keys map[string]string
	text, err := os.ReadFile("testdata/keys-v1.json")
	if err = cmp.Or(err, json.Unmarshal(text, &keys)); err != nil || len(keys) == 0 {
		t.Fatal(err)
	}
	for line, want := range keys {
		a := &app{}
		program := cli.App{Flags: a.reassignCommand().Flags, Action: func(c *cli.Context) error {
			job, err := jobOf(c)
			if c.Args().Present() {
				job.Files = a.readPlans(c.Args().Slice())
			}
			if got := job.Key(); got != want {
				t.Errorf("kafka reassign %s has the key %s, want %s", line, got, want)
			}
			return err
		}}
		if err := program.Run(strings.Fields("kafka " + line)); err != nil {
			t.Error(err)
		}
	}
}
