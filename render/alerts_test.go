package render

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"kafka/internal/heal"
	"kafka/internal/health"
)

const alertRules = "../scripts/packaging/kafka-alerts.yml"

func TestEachAlertFiresWhenItShould(t *testing.T) {
	for _, args := range [][]string{{"check", "rules", alertRules}, {"test", "rules", "testdata/alerts.yml"}} {
		if output, err := exec.Command("promtool", args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v (it is in Debian's package prometheus)\n%s", args, err, output)
		}
	}
}

func TestAlertsNameOnlyWhatStatusPublishes(t *testing.T) {
	var metrics bytes.Buffer
	_ = Prometheus(&metrics, health.Report{Quorum: &health.Quorum{}, Heal: &heal.Assessment{}, HealObserved: time.Now()})
	rules, err := os.ReadFile(alertRules)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range regexp.MustCompile(`kafka_status_\w+`).FindAllString(string(rules), -1) {
		if !strings.Contains(metrics.String(), "# TYPE "+name+" gauge") {
			t.Errorf("there is no metric %s", name)
		}
	}
	for _, match := range regexp.MustCompile(`kind=~?"(.*?)"`).FindAllStringSubmatch(string(rules), -1) {
		for kind := range strings.SplitSeq(match[1], "|") {
			if !slices.Contains(health.Kinds(), kind) {
				t.Errorf("there is no kind of finding %s", kind)
			}
		}
	}
}
