package commands

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"kafka/internal/exit"
)

// Each is refused before any cluster is looked for. A first word with = in it sets a variable.
func TestBadMetricsSettingsAreRefusedWithoutTheirSecrets(t *testing.T) {
	const url = " --metrics-url http://me:s3cr3t@prometheus.invalid"
	missing := filepath.Join(t.TempDir(), "missing")
	for line, want := range map[string]string{
		"plan" + url:                       "add --traffic",
		"capacity --snapshot c.json" + url: "a snapshot's rates are fixed",
		"status --metrics-url=http://me:s3cr3t@prometheus.invalid": "has no flag --metrics-url",
		"capacity --metrics-url me:s3cr3t@prometheus.invalid":      "not an http or https URL",
		"KAFKA_METRICS_URL=s3cr3t capacity":                        "KAFKA_METRICS_URL",
		"capacity --metrics-selector env=prod":                     "need --metrics-url",
		"capacity --metrics-selector prod" + url:                   "label matchers",
		"snapshot --traffic --metrics-brokers 1=a,1=b" + url:       "named twice",
		"reassign --traffic --metrics-brokers kafka-1" + url:       "ID=VALUE",
		"KAFKA_METRICS_TOKEN=s3cr3t capacity" + url:                "both a bearer token and a user",
		"KAFKA_METRICS_TOKEN_FILE=" + missing + " capacity" + url:  "KAFKA_METRICS_TOKEN_FILE",
		"KAFKA_METRICS_CA=" + missing + " plan --traffic" + url:    "KAFKA_METRICS_CA",
	} {
		t.Run(want, func(t *testing.T) {
			t.Setenv("KAFKA_DISCOVERY", "off")
			t.Setenv("KAFKA_BOOTSTRAP_SERVERS", "")
			words := strings.Fields(line)
			for ; strings.HasPrefix(words[0], "KAFKA_"); words = words[1:] {
				name, value, _ := strings.Cut(words[0], "=")
				t.Setenv(name, value)
			}
			streams := Streams{In: strings.NewReader(""), Out: io.Discard, Err: io.Discard}
			err := Run(t.Context(), append([]string{"kafka"}, words...), streams, "")
			if exit.Code(err) != exit.BadInput || !strings.Contains(err.Error(), want) ||
				strings.Contains(err.Error(), "s3cr3t") {
				t.Errorf("%s: exit %d, %v; want %q", line, exit.Code(err), err, want)
			}
		})
	}
}
