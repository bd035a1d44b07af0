package policies

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"kafka/internal/cluster"
	"kafka/internal/exit"
	"kafka/internal/formats/policy"
)

const withPolicyTopic = brokers + cluster.PolicyTopic + "-0 1,2,3\n"

// storing returns a source whose topic holds the text, and that topic.
func storing(t *testing.T, text string) (*Source, *topic) {
	t.Helper()
	log, c := &topic{}, governed(t, withPolicyTopic, text)
	s := source(log, files{})
	change, err := s.Compare(t.Context(), c)
	if err == nil {
		err = s.Store(t.Context(), c, change, Stored{User: "ana"})
	}
	if err != nil {
		t.Fatal(err)
	}
	return s, log
}

func TestOnlyWhatAPolicyAsksForMakesItDiffer(t *testing.T) {
	const stored = "topics:\n- {match: orders, frozen: true}\n- {match: vip}\ndemoted: 1-2\n"
	s, _ := storing(t, stored)
	for text, differs := range map[string]bool{
		stored: false,
		"# why\r\nDemoted: [2, 1]\r\ntopics: [{match: [orders], frozen: yes}, {match: vip}]": false,
		"topics:\n- {match: vip}\n- {match: orders, frozen: true}\ndemoted: 1-2\n":           true,
		stored + "cluster_id: sketch":          true,
		strings.Replace(stored, "1-2", "1", 1): true,
	} {
		c := governed(t, withPolicyTopic, text)
		d, err := s.Diff(t.Context(), c, c.Policy)
		if err != nil || d.Differs != differs || d.Same != (text == stored) || d.First {
			t.Errorf("%q: %+v, %v", text, d, err)
		}
	}
}

func TestAHostsCopyOfThePolicyIsNoGroundForSayingItIsTheSame(t *testing.T) {
	s, log := storing(t, "demoted: 1")
	log.readErr = errors.New("no leader")
	c := governed(t, withPolicyTopic, "demoted: 1")
	if d, err := s.Diff(t.Context(), c, c.Policy); err == nil {
		t.Errorf("got %+v", d)
	}
}

func TestAPolicyForAnotherClusterIsRefused(t *testing.T) {
	c := governed(t, withPolicyTopic, "version: 1\ncluster_id: -Other")
	file := c.Policy
	s, _ := storing(t, "demoted: 1")
	_, atApply := s.Review(t.Context(), c)
	_, atDiff := s.Diff(t.Context(), c, file)
	asStandIn := (&Source{StandIn: file}).Load(t.Context(), c)
	for _, err := range []error{atApply, atDiff, asStandIn} {
		if exit.Code(err) != exit.BadInput ||
			!strings.Contains(err.Error(), `p.yaml:2: cluster_id is "-Other", and this cluster is "sketch"`) {
			t.Errorf("got %v", err)
		}
	}

	c.ID = "-Other"
	if warnings, err := Check(c); err != nil || len(warnings) > 0 {
		t.Errorf("its own cluster: %q, %v", warnings, err)
	}
	c.ID = ""
	if warnings, err := Check(c); err != nil || len(warnings) != 1 {
		t.Errorf("a snapshot without an id: %q, %v", warnings, err)
	}
	inSnapshot, _ := json.Marshal(file)
	if again, err := policy.Parse("snapshot", inSnapshot); err != nil || again.ClusterID != "-Other" {
		t.Errorf("%s: %v", inSnapshot, err)
	}
}

func TestAStoredPolicyForAnotherClusterIsNotObeyed(t *testing.T) {
	s, log := storing(t, "cluster_id: sketch\nretired: 4")
	mirror := governed(t, withPolicyTopic, "version: 1")
	mirror.ID = "mirror"
	for _, log.readErr = range []error{nil, errors.New("offline, so that this host's copy is read")} {
		if err := s.Load(t.Context(), mirror); err != nil || mirror.Policy != nil || mirror.PolicyUnread == nil {
			t.Errorf("with the topic's error %v: %v, %+v, %v", log.readErr, err, mirror.Policy, mirror.PolicyUnread)
		}
	}
}
