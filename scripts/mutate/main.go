// Mutate removes each safety rule in mutations.yaml, one at a time, and checks that a test then fails.
// Run it from the top of the tree, which it does not change. An argument picks the rules whose names contain it.
package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

//go:embed mutations.yaml
var list []byte

type mutation struct {
	Rule, File, Text, Becomes, Package, Run string
}

var errSurvived = errors.New("the tests pass without the rule")

func main() {
	if err := run(strings.Join(os.Args[1:], " ")); err != nil {
		fmt.Fprintln(os.Stderr, "mutate:", err)
		os.Exit(1)
	}
}

func run(only string) error {
	var mutations []mutation
	decoder := yaml.NewDecoder(bytes.NewReader(list))
	decoder.KnownFields(true)
	if err := decoder.Decode(&mutations); err != nil {
		return fmt.Errorf("mutations.yaml: %w", err)
	}
	tried, killed := 0, 0
	for _, m := range mutations {
		if !strings.Contains(m.Rule, only) {
			continue
		}
		tried++
		switch err := m.try(); {
		case err == nil:
			killed++
			fmt.Println("killed  ", m.Rule)
		case errors.Is(err, errSurvived):
			fmt.Println("SURVIVED", m.Rule)
		default:
			fmt.Printf("BROKEN   %s: %v\n", m.Rule, err)
		}
	}
	if tried == 0 {
		return fmt.Errorf("no rule's name contains %q", only)
	}
	if killed < tried {
		return fmt.Errorf("only %d of %d mutations were killed", killed, tried)
	}
	fmt.Printf("%d of %d mutations were killed.\n", killed, tried)
	return nil
}

// try returns nil if the tests pass with the rule and fail without it. Code that does not compile proves nothing.
func (m mutation) try() error {
	scratch, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // it is in the temporary directory
	overlay, err := m.writeOverlay(scratch)
	if err != nil {
		return err
	}
	if output, err := m.test(""); err != nil {
		return fmt.Errorf("its tests fail with the rule in place: %w\n%s", err, output)
	}
	switch output, err := m.test("-overlay=" + overlay); {
	case err == nil:
		return errSurvived
	case !bytes.Contains(output, []byte("--- FAIL")):
		return fmt.Errorf("no test ran to a failure: %w\n%s", err, output)
	}
	return nil
}

// writeOverlay returns the path of a file that makes the go command see the mutated source.
func (m mutation) writeOverlay(dir string) (string, error) {
	file, err := filepath.Abs(m.File)
	if err != nil {
		return "", err
	}
	source, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	if count := strings.Count(string(source), m.Text); count != 1 {
		return "", fmt.Errorf("%s has its text %d times, and not once; update scripts/mutate/mutations.yaml", m.File, count)
	}
	mutated, overlay := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	replacements, err := json.Marshal(map[string]any{"Replace": map[string]string{file: mutated}})
	return overlay, errors.Join(err,
		os.WriteFile(mutated, []byte(strings.Replace(string(source), m.Text, m.Becomes, 1)), 0o600),
		os.WriteFile(overlay, replacements, 0o600))
}

// test gives the flag through GOFLAGS, so that it also holds for a binary that a test builds.
func (m mutation) test(flag string) ([]byte, error) {
	test := exec.Command("go", "test", "-count=1", "-vet=off", "-failfast", "-timeout=5m", "-run", m.Run, m.Package)
	test.Env = append(os.Environ(), "GOFLAGS="+os.Getenv("GOFLAGS")+" "+flag, "KAFKA_TEST_BINARY=")
	return test.CombinedOutput()
}
