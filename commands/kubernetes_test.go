package commands

import (
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"kafka/commands/help"
)

type podSpec struct {
	Grace      int `yaml:"terminationGracePeriodSeconds"`
	Containers []struct {
		Args      []string
		Lifecycle struct {
			PreStop struct{ Exec struct{ Command []string } } `yaml:"preStop"`
		}
	}
}

type manifest struct {
	Kind string
	Spec struct {
		KeepsFailed int `yaml:"failedJobsHistoryLimit"`
		Template    struct{ Spec podSpec }
		JobTemplate struct {
			Spec struct{ Template struct{ Spec podSpec } }
		} `yaml:"jobTemplate"`
	}
}

// example returns the manifest of that kind in the docs.
func example(t *testing.T, kind string) manifest {
	page, err := os.ReadFile("../docs/platforms.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1) {
		var m manifest
		if err := yaml.Unmarshal(block[1], &m); err != nil {
			t.Fatal(err)
		}
		if m.Kind == kind {
			return m
		}
	}
	t.Fatalf("the docs have no %s", kind)
	return manifest{}
}

func wantParses(t *testing.T, args []string) {
	if _, err := help.Arrange((&app{}).program(), args); err != nil {
		t.Error(err)
	}
}

func TestTheCronJobFailsOnlyForAPersonAndKeepsThosePods(t *testing.T) {
	job := example(t, "CronJob").Spec
	args := job.JobTemplate.Spec.Template.Spec.Containers[0].Args
	wantParses(t, args)
	if job.KeepsFailed < 2 || !slices.Contains(args, "--ok-while-moving") {
		t.Errorf("it keeps %d failed jobs of %q", job.KeepsFailed, args)
	}
}

func TestThePreStopHookLeavesTheBrokerTimeToShutDown(t *testing.T) {
	pod := example(t, "StatefulSet").Spec.Template.Spec
	args := pod.Containers[0].Lifecycle.PreStop.Exec.Command[1:]
	wantParses(t, args)
	wait, err := time.ParseDuration(args[slices.Index(args, "--max-wait")+1])
	if left := time.Duration(pod.Grace)*time.Second - wait; err != nil || left < 5*time.Minute {
		t.Errorf("%q leaves %s of the grace period (%v)", args, left, err)
	}
}
